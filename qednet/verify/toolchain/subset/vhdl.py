"""The subset of VHDL-2008. GHDL checks the types, so this keeps of each value only its `bits`.

That is `_INTEGER` for a whole number, or else how many bits, short of any sign, a vector is sure to have.
Every whole number is a constant, so no index or range can fail in simulation and wrap in synthesis.
"""

import re
from collections import ChainMap

from qednet.backends.hdl.names import VHDL_KEYWORDS
from qednet.verify.toolchain.subset.reader import ATTRIBUTES, Block, Kind, Reader, Symbol

_INTEGER = -1
_NUMBER = re.compile(r"[0-9][0-9_]*")
_BITS = re.compile(r"""'[01]'|"[01]+"|\d*(b"[01_]+"|o"[0-7_]+"|x"[0-9a-f_]+"|d"[0-9_]+")|true|false""")
_ATTRIBUTE, _STRING = re.compile(ATTRIBUTES), re.compile(r'"\w*"|true|false|\d+')
_OWNER, _ATTRIBUTE_TYPE = re.compile("signal|architecture|label"), re.compile("string|boolean|integer")
_LIBRARY, _SHAPE = re.compile("numeric_std|std_logic_1164"), re.compile("range|length|high|low|left|right")
_TYPES = dict.fromkeys(["integer", "natural", "positive", "integer_vector"], _INTEGER) | dict.fromkeys(
    ["std_logic", "std_ulogic", "std_logic_vector", "std_ulogic_vector", "signed", "unsigned", "boolean"], 0
)
_FUNCTIONS = ("resize", "shift_left", "shift_right", "to_signed", "to_unsigned", "to_integer")
_BUILT_IN = {*_TYPES, *_FUNCTIONS, "rising_edge", "is_x", "true", "false"}
_HIDING = r"-- synthesis translate_(off|on)(?=[ \t\r]*\n)"
_LOGICAL = ("and", "or", "xor", "nand", "nor", "xnor")
_RELATIONAL = ("=", "/=", "<", "<=", ">", ">=", "?=", "?/=", "?<", "?<=", "?>", "?>=")


class VhdlReader(Reader):
    # After a name, a tick starts an attribute or a qualified expression.
    TOKEN = re.compile(
        rf"(?P<comment>(?!{_HIDING})--[^\n]*|/\*.*?\*/)|(?P<token>{_HIDING}|"
        r"""\w*"[^"\n]*"|\w+|(?<!\w)'.'|'\w'|=>|:=|\*\*|\??[<>/]?=|\?[<>]|\S)""",
        re.DOTALL | re.ASCII,
    )
    KEYWORDS, NAME, UNIT = VHDL_KEYWORDS, re.compile(r"[a-z]\w*", re.ASCII), "entity"

    def __init__(self, path: str, text: str) -> None:
        super().__init__(path, text)
        self.tokens = [token.lower() for token in self.tokens]
        self._result = Symbol("variable", 0)  # known once a function has returned
        self._started: list[Symbol] = []  # the signals that have a first value

    def declare(self, at: int, kind: Kind, bits: int = 0, is_signed: bool = False) -> Symbol:
        if self.tokens[at] in _BUILT_IN:
            self.refuse("{} would hide the standard one", at)
        return super().declare(at, kind, bits, is_signed)

    def design_unit(self) -> None:
        if self.accept_all("library", "ieee ;") or self.accept_all("use", "ieee .", _LIBRARY, ". all ;"):
            return
        if self.next == "entity":
            self.header()
            self._end("entity")
        else:
            self.expect("architecture", self.name, "of")
            self.unit = self.name()
            self.scope = ChainMap(dict(self.interface_of(self.unit)))
            self.expect("is")
            self._declarations("signal")
            self._concurrent(may_hold_process=True)
            self._end("architecture")
            for symbol in self._started * self.powers_up:
                # Synthesis would hand the value to the register behind it, and a simulator does not.
                if not symbol.writer or symbol.writer.kind != "clocked":
                    self.refuse("{} has a first value, but is no register", symbol.at)

    def interface(self) -> None:
        self.expect("is", self._clauses)

    def _end(self, word: str) -> None:
        self.expect("end")
        self.accept(word)
        self.accept_match(self.NAME)
        self.expect(";")

    def _clauses(self) -> None:
        if self.accept_all("generic ("):
            for _ in self.items(";", ") ;"):
                self._objects(self._names(), "constant")
        if self.accept_all("port ("):
            for _ in self.items(";", ") ;"):
                names = self._names()
                kind: Kind = "signal" if self.accept("in", "out") == "out" else "input"
                self._objects(names, kind, may_start=False)

    def _names(self) -> list[int]:
        return [self.new_name() for _ in self.items(",", ":")]

    def _objects(self, names: list[int], kind: Kind, may_start: bool = True) -> list[Symbol]:
        at, (bits, is_signed) = self.at, self._subtype()
        if bits == _INTEGER and kind != "constant":
            if kind != "input" or self.block.kind != "function":
                self.refuse("only a constant may be of the type {}. Use unsigned or signed", at)
            kind = "constant"
        starts = may_start and self.accept_all(":=", self.constant)
        symbols = [self.declare(name, kind, bits, is_signed) for name in names]
        self._started += symbols if starts and kind == "signal" else []
        return symbols

    def _subtype(self) -> tuple[int, bool]:
        if self.next in _TYPES:
            bits, is_signed = _TYPES[self.next], self.accept(self.next) == "signed"
        else:
            named = self.symbol("type")
            bits, is_signed = named.bits, named.is_signed
        if self.accept("("):
            width = self._range()
            self.expect(")")
            return bits or max(0, width - is_signed), is_signed
        self.accept_all("range", self._range)
        return bits, is_signed

    def _range(self) -> int:
        """Or an index. Returns its width, if that is in plain numbers."""
        at = self.at
        self.constant()
        if self.accept("downto", "to"):
            self.constant()
        ends = self.tokens[at : self.at : 2]
        is_plain = self.at == at + 3 and self.tokens[at + 1] == "downto" and "".join(ends).isdigit()
        return int(ends[0]) - int(ends[1]) + 1 if is_plain else 0

    def _declarations(self, kind: Kind) -> None:
        """`kind` is what may be declared here: a signal or a variable."""
        while not self.accept("begin"):
            if word := self.accept(kind, "constant"):
                for symbol in self._objects(self._names(), "constant" if word == "constant" else kind):
                    if word == "variable":  # that of a function starts afresh in each call
                        symbol.writer = self.block
                        self.write(symbol, symbol.at, True, whole=self.block.kind == "function")
            elif self.accept("subtype"):
                at = self.new_name()
                self.expect("is")
                self.declare(at, "type", *self._subtype())
            elif self.accept("alias"):
                at, subtype = self.new_name(), self.accept(":") and self._subtype()
                self.expect("is")
                of = self.symbol("input", "constant")
                self.declare(at, of.kind, *(subtype or (of.bits, of.is_signed)))
                if of in self.block.known:
                    self.block.known.add(self.scope[self.tokens[at]])
            elif kind == "signal" and self.accept("function"):
                self._function()
                continue
            elif kind == "signal" and self.accept("component"):
                self.interface_of(self.name())
                self.accept("is")
                with self.inner_scope():
                    self._clauses()
                self._end("component")
                continue
            else:
                self._attribute()
            self.expect(";")

    def _attribute(self) -> None:
        if not (self.accept("attribute") and self.accept_match(_ATTRIBUTE)):
            self.refuse()
        if not self.accept_all("of", self._names, _OWNER, "is", _STRING):
            self.expect(":", _ATTRIBUTE_TYPE)

    def _function(self) -> None:
        at = self.new_name()
        with self.new_block(Block("function")) as block:
            if self.accept("("):
                for _ in self.items(";", ")"):
                    names = self._names()
                    self.accept("in")
                    block.known.update(self._objects(names, "input", may_start=False))
            self.expect("return")
            if (subtype := self._subtype())[0] == _INTEGER:
                self.refuse("a function may not return the type {}", self.at - 1)
            self.expect("is")
            self._declarations("variable")
            self._statements()
            if self._result not in block.known:
                self.refuse("{} does not return a value on every path", at)
        self._end("function")
        self.declare(at, "function", *subtype)

    def _concurrent(self, may_hold_process: bool) -> None:
        while self.next not in ("end", "elsif", "else"):
            has_label = self.tokens[self.at + 1] == ":" and self.name() and self.accept(":")
            if may_hold_process and self.accept("process"):
                self._process()
            elif has_label and self.accept("for"):
                with self.inner_scope():
                    self._counter()
                    self._generated(may_hold_process=False)  # each copy would drive all of a signal
                self._end("generate")
            elif has_label and self.accept("if"):
                while self.tokens[self.at - 1] == "if" or self.accept("elsif"):
                    self.constant()
                    self._generated(may_hold_process)
                if self.accept("else"):
                    self._generated(may_hold_process)
                self._end("generate")
            elif has_label and (self.accept_all("entity work .") or self.next not in self.scope):
                self._instance()
            elif self.accept("with"):
                self.expect(self.expression, "select", self._driven, "<=")
                self.commas(self.expression, "when", self._choices, end=";")
            else:
                self.expect(self._driven, "<=", self._waveform)

    def _generated(self, may_hold_process: bool) -> None:
        self.expect("generate")
        with self.inner_scope():
            if self.next in ("signal", "constant", "begin"):
                self._declarations("signal")
            self._concurrent(may_hold_process)

    def _counter(self) -> None:
        at = self.new_name()
        self.expect("in", self._range)
        self.declare(at, "constant", _INTEGER)

    def _instance(self) -> None:
        interface = self.interface_of(self.name())
        if self.accept_all("generic map ("):
            self.commas(self.name, "=>", self.constant, end=")")
        self.expect("port map (")
        for _ in self.items(",", ") ;"):
            if (port := interface.get(name := self.name())) is None:
                self.refuse("the entity has no port {}", self.at - 1)
            self._select(port)
            self.expect("=>")
            if name == "clk":
                self._clock()
            elif port.kind == "input":
                self.expression()
            elif not self.accept("open"):
                self._driven()

    def _clock(self) -> Symbol:
        """A copy of the clock would rise one delta cycle late, after the registers that it should read."""
        clock = self.scope.get("clk")
        if self.next != "clk" or not clock or clock is not self.interface_of(self.unit).get("clk"):
            self.refuse("the clock must be the input port clk, and not {}")
        return self.symbol("input")

    def _driven(self) -> None:
        """A process drives a signal even where it never assigns it, so it may share none."""
        at, symbol = self.at, self.symbol("signal")
        self._select(symbol)
        self.write(symbol, at, at_once=False, whole=False)

    def _waveform(self) -> None:
        self.expression()
        while self.accept("when"):
            self.expect(self.expression, "else", self.expression)
        self.expect(";")

    def _process(self) -> None:
        at, sensitivity = self.at, None
        if not self.accept_all("( all )"):
            self.expect("(")
            sensitivity = [self.symbol() for _ in self.items(",", ")")]
        self.accept("is")
        with self.new_block(Block("logic"), sensitivity) as block:
            self._declarations("variable")
            if self.accept_all("if rising_edge ("):
                clock, ending = self._clock(), ") then"
            elif self.tokens[self.at + 2 : self.at + 4] == ["'", "event"] and self.accept("if"):
                clock, ending = self._clock(), "' event and clk = '1' then"
            else:
                self._statements()
                ending = ""
            if ending:
                if sensitivity is not None and clock not in sensitivity:
                    self.refuse("the sensitivity list lacks the clock", at)
                block.kind = "clocked"
                self.expect(ending, self._statements, "end if ;")
        self._end("process")

    def _statements(self) -> None:
        block = self.block
        while self.next not in ("end", "elsif", "else", "when"):
            if block.kind == "function" and self.accept("-- synthesis translate_off"):
                # All that may be hidden: it passes on an unknown value, which the proof rules out.
                self.expect("if is_x (", lambda: self.symbol("input"), ") then return 'x' ; end if ;")
                if not self.accept("-- synthesis translate_on"):
                    self.refuse()
            elif self.accept("if"):
                paths: list[set[Symbol]] = []
                while not paths or self.accept("elsif"):
                    self.expect(self.expression, "then")
                    paths.append(self.branch(self._statements))
                if self.accept("else"):
                    block.known = self.branch(self._statements).intersection(*paths)
                self.expect("end if ;")
            elif self.accept_all("case", self.expression, "is when"):
                paths = []
                for _ in self.items("when", "end case ;"):
                    self.expect(self._choices, "=>")
                    paths.append(self.branch(self._statements))
                block.known = set.intersection(*paths)
            elif self.accept("for"):
                with self.inner_scope():
                    self.expect(self._counter, "loop")
                    self.branch(self._statements)
                self.expect("end loop ;")
            elif self.accept_all("return", self._waveform):
                block.known.add(self._result)
            elif not self.accept_all("null ;"):
                at, symbol = self.at, self.symbol("signal", "variable")
                whole = self.next != "("
                self._select(symbol)
                self.expect(":=" if symbol.kind == "variable" else "<=", self._waveform)
                self.write(symbol, at, symbol.kind == "variable", whole)

    def _choices(self) -> None:
        while not self.accept("others"):
            self._range()
            if not self.accept("|"):
                return

    def _select(self, symbol: Symbol) -> int:
        bits = symbol.bits
        while self.accept("("):
            width = self._range()
            self.expect(")")
            bits = bits if bits == _INTEGER else max(0, width - symbol.is_signed)
        return bits

    def expression(self) -> int:
        bits = self._relation()
        while self.accept(*_LOGICAL):
            bits = 0 * self._relation()
        return bits

    def _relation(self) -> int:
        start, reads, left = self.at, self.reads, self._sum()
        if not self.accept(*_RELATIONAL):
            return left
        middle, right = self.at, self._sum()
        if self.reads != reads and _INTEGER in (left, right):
            # GHDL's synthesis cuts the number down to the vector's width, and its simulator does not.
            side = slice(start, middle - 1) if left == _INTEGER else slice(middle, self.at)
            number = "".join(self.tokens[side])
            if not number.isdigit() or int(number).bit_length() > max(left, right):
                self.refuse(
                    "{} compares with a number that may not fit. Use to_unsigned or to_signed", middle - 1
                )
        return 0

    def _sum(self) -> int:
        reads = self.reads
        is_plain = not self.accept("+", "-")
        parts, operators = [self._operand()], {}
        while operator := self.accept("+", "-", "&", "*", "/", "mod", "rem", "**"):
            operators[operator] = self.at - 1
            parts.append(self._operand())
        for operator, at in operators.items():
            if self.reads != reads and operator not in ("+", "-", "&", "*"):
                self.refuse("{} is only for constants", at)
        return parts[0] if (is_plain and not operators) or set(parts) == {_INTEGER} else 0

    def _operand(self) -> int:
        if self.accept("not", *_LOGICAL):
            return 0 * self._operand()
        if self.accept_match(_NUMBER):
            return _INTEGER
        if self.accept_match(_BITS):
            return 0
        if self.next == "(":
            return self._bracketed()
        if self.accept_all("to_integer", "(", self.constant, ")"):
            return _INTEGER
        if function := self.accept(*_FUNCTIONS):
            self.expect(
                "(", self.expression, ",", self._amount if "shift" in function else self.constant, ")"
            )
            return 0
        if self.next in _TYPES or (self.next in self.scope and self.scope[self.next].kind == "type"):
            name = self.accept(self.next)
            self.accept("'")
            bits = self._bracketed()
            return bits if name == "unsigned" or bits == _INTEGER else max(0, bits - 1)
        at, symbol = self.at, self.symbol()
        if self.accept_all("'", _SHAPE):
            return _INTEGER
        if symbol.kind != "function":
            self.read(symbol, at)
            return self._select(symbol)
        if self.accept("("):
            self.commas(self.expression, end=")")
        return 0

    def _amount(self) -> None:
        if not self.accept_all("to_integer ( unsigned"):
            return self.constant()
        at, bits = self.at, self._bracketed()
        is_argument = self.block.kind == "function" and self.at == at + 3
        if bits > 31 or not (bits or is_argument):
            self.refuse("the amount of the shift may not fit an integer", at)
        self.expect(")")

    def _bracketed(self) -> int:
        """An expression, or an aggregate."""
        self.expect("(")
        parts = []
        for _ in self.items(",", ")"):
            parts.append(0 if self.accept("others") else self.expression())
            if self.accept("downto", "to"):
                self.expression()
            if self.accept("=>"):
                parts.append(self.expression())
        return parts[0] if len(parts) == 1 else 0
