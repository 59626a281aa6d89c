"""The subset of Verilog-2001. A wire is a "signal" and a reg a "variable".

`bits` is 1 for a vector, and `is_signed` marks an integer.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice

from qednet.backends.hdl.names import VERILOG_KEYWORDS
from qednet.verify.toolchain.subset.reader import ATTRIBUTES, Block, Kind, Reader, Symbol

DIRECTIVE = re.compile(
    r"`(timescale +10{0,2} *[munpf]?s */ *10{0,2} *[munpf]?s|default_nettype +(none|wire))"
)

_SETTING = rf'\s*({ATTRIBUTES})\s*(=\s*("\w*"|\d+)\s*)?'
_ATTRIBUTE = re.compile(rf"\(\*{_SETTING}(,{_SETTING})*\*\)", re.IGNORECASE)
# Tools give a long number with no size different widths.
_UNSIZED = re.compile(r"[0-9]{1,9}|'s?(b[01]{1,31}|d[0-9]{1,9}|h[0-9a-f]{1,7})", re.IGNORECASE)
_SIZED = re.compile(
    r"[1-9][0-9]* *'s?(b *[01][01_]*|o *[0-7][0-7_]*|d *[0-9][0-9_]*|h *[0-9a-f][0-9a-f_]*)", re.IGNORECASE
)
_UNARY = ("+", "-", "!", "~", "&", "|", "^", "~&", "~|", "~^", "^~")
_BINARY = "+ - * / % ** << >> <<< >>> < <= > >= == != & | ^ ~^ ^~ && ||".split()  # noqa: SIM905
_SHIFTS, _COMPARISONS = {"<<", ">>", "<<<", ">>>"}, {"<", "<=", ">", ">=", "==", "!="}


class VerilogReader(Reader):
    TOKEN = re.compile(
        rf"(?P<comment>//[^\n]*|/\*.*?\*/)|(?P<token>[A-Za-z_$][\w$]*|{DIRECTIVE.pattern}\b|`\w*|\(\*\s*\w[^)]*\)"
        r"|(\d+ *)?'[sS]?[a-zA-Z] *[\w?]+|\w+|[=!]==?|<<<?|>>>?|[<>]=|[-+]:"
        r"|\+\+|--|\*\*|&&&?|\|\||~[&|^]|\^~|\S)",
        re.DOTALL | re.ASCII,
    )
    KEYWORDS, NAME, UNIT = VERILOG_KEYWORDS, re.compile(r"[A-Za-z_][\w$]*", re.ASCII), "module"

    _unsized = 0  # the place of the latest number with no size that sets the width of its expression
    _sums = 0  # how many operators there have been whose result can outgrow their operands

    def design_unit(self) -> None:
        if self.accept_match(DIRECTIVE):
            return
        self._attributes()
        self._clocked: list[Block] = []
        self.header()
        while not self.accept("endmodule"):
            self._item(generating=False)
        for block in self._clocked:
            for symbol, at in block.temporaries.items():
                if symbol.readers - {block}:
                    self.refuse("{} is set by = on a clock edge, in a race with its readers. Use <=", at)

    def interface(self) -> None:
        if self.accept_all("# ("):
            self._parameters("parameter", ")")
        self.expect("(")
        kind: Kind | None = None
        bits = 0
        for _ in self.items(",", ") ;"):
            self._attributes()
            if self.accept("input"):
                self.accept("wire")
                kind, bits = "input", self._range()
            elif self.accept("output"):
                kind, bits = "variable" if self.accept("wire", "reg") == "reg" else "signal", self._range()
            self.declare(self.new_name(), kind or self.refuse(), bits).readers.add(None)

    def _attributes(self) -> None:
        while self.accept_match(_ATTRIBUTE):
            pass

    def _range(self) -> int:
        self.accept("signed")
        return self.accept_all("[", self.constant, ":", self.constant, "]")

    def _parameters(self, keyword: str, end: str) -> None:
        self.expect(keyword)
        has_width = self._integer_or_range()
        for _ in self.items(",", end):
            if end == ")" and self.tokens[self.at - 1] == "," and self.accept(keyword):
                has_width = self._integer_or_range()
            at = self.new_name()
            self.expect("=")
            is_integer = self._setting(has_width)
            is_integer &= not has_width or self.tokens[at - 1] == "integer"
            self.declare(at, "constant", 1, is_integer)

    def _setting(self, has_width: int = 0) -> bool:
        """Reads a parameter's value, and returns whether it is made of integers alone."""
        at, sums = self.at, self._sums
        self.constant()
        tokens = self.tokens[at : self.at]
        is_integer = not any("'" in t or (t in self.scope and not self.scope[t].is_signed) for t in tokens)
        if self._sums != sums and not (has_width or is_integer):
            self.refuse("tools give the sum at {} different widths. Put it in a localparam with a range", at)
        return is_integer

    def _item(self, generating: bool) -> None:
        self._attributes()
        if self.next == "localparam" or (self.next == "parameter" and not generating):
            self._parameters(self.next, ";")
        elif self.next in ("wire", "reg", "integer", "genvar"):
            self._declaration()
        elif self.accept("assign"):
            self.commas(lambda: self._target("signal"), "=", self.expression, end=";")
        elif self.accept("always"):
            self._always()
        elif not generating and self.accept("function"):
            self._function()
        elif not generating and self.accept("generate"):
            while not self.accept("endgenerate"):
                self._item(generating=True)
        elif generating and self.accept_all("if (", self.constant, ")", self._generated):
            self.accept_all("else", self._generated)
        elif generating and self.accept("for"):
            with self.inner_scope():
                self._loop("genvar")
                self._generated()
        else:
            self._instance()

    def _generated(self) -> None:
        with self.inner_scope():
            if not self.accept("begin"):
                return self._item(generating=True)
            self.accept_all(":", self.name)
            while not self.accept("end"):
                self._item(generating=True)

    def _declaration(self, may_start: bool = True) -> None:
        word = self.accept(self.next)
        bits = self._range() if word in ("wire", "reg") else 1
        for _ in self.items(",", ";"):
            kind: Kind = "signal" if word == "wire" else "genvar" if word == "genvar" else "variable"
            symbol = self.declare(self.new_name(), kind, bits, is_signed=word == "integer")
            if not may_start:
                symbol.writer = self.block
            elif word == "wire":
                self.accept_all("=", self.expression)
            elif word == "reg":  # the proof lets it start at any value
                self.accept_all("=", self.constant)

    def _locals(self) -> None:
        while self.next in ("reg", "integer"):
            self._declaration(may_start=False)

    def _instance(self) -> None:
        ports, named = self.interface_of(self.name()), set[str]()
        if self.accept_all("# ("):
            self.commas(lambda: self._formal(named), self._setting, ")", end=")")
        self.declare(self.new_name(), "label")
        self.expect("(")
        for _ in self.items(",", ") ;"):
            if (port := ports.get(self._formal(named))) is None:
                self.refuse("the module has no port {}", self.at - 2)
            if port.kind == "input":
                self.expression()
            elif self.next != ")":
                self._target("signal")
            self.expect(")")

    def _formal(self, named: set[str]) -> str:
        self.expect(".")
        if self.next in named:
            self.refuse("{} is named twice")
        named.add(name := self.name())
        self.expect("(")
        return name

    def _always(self) -> None:
        at, sensitivity = self.at - 1, None
        self.expect("@")
        if self.accept_all("( posedge", self._operand, ")"):
            with self.new_block(Block("clocked")) as block:
                self._clocked.append(block)
                self._statement()
            return
        if self.powers_up:  # what it reads may keep its first value for ever
            self.refuse("in a reloadable design, this block may never run. Use assign", at)
        if not (self.accept("*") or self.accept_all("( * )")):
            self.expect("(")
            sensitivity = [self.symbol() for _ in self.items("or ,", ")")]
        with self.new_block(Block("logic"), sensitivity) as block:
            self._statement()
        if block.doubtful.issuperset(block.inputs):
            self.refuse("this block may never run, as it is not sure to read a signal. Use assign", at)

    def _function(self) -> None:
        self.accept("automatic")
        bits, at = self._integer_or_range(), self.new_name()
        with self.new_block(Block("function")) as block:
            result = self.declare(at, "variable", bits)
            result.writer = block
            after_each, after_all = ("", ") ;") if self.accept("(") else (";", "")
            self.expect(after_each)
            while self.accept("input"):
                bits = self._integer_or_range()
                while True:
                    block.known.add(self.declare(self.new_name(), "input", bits))
                    if not self.accept(",") or self.next == "input":
                        break
                self.expect(after_each)
            self.expect(after_all, self._locals, self._statement, "endfunction")
            if result not in block.known:
                self.refuse("{} is not given a whole value on every path", at)
        self.declare(at, "function")

    def _integer_or_range(self) -> int:
        return 1 if self.accept("integer") else self._range()

    def _statement(self) -> None:
        block, reads = self.block, self.reads
        if self.accept("begin"):
            with self.inner_scope():
                self.accept_all(":", self.name, self._locals)
                while not self.accept("end"):
                    self._statement()
        elif self.accept_all("if (", self.expression, ")"):
            with self._guarded(reads):
                known = self.branch(self._statement)
                if self.accept("else"):
                    block.known = known & self.branch(self._statement)
        elif self.accept_all("case (", self.expression, ")"):
            with self._guarded(reads):
                self._cases()
        elif self.accept("for"):
            with self.inner_scope():
                self._loop("variable")
                self.branch(self._statement)
        elif not self.accept(";"):
            targets = self._target("variable")
            operator = self.accept("=") or (block.kind == "clocked" and self.accept("<=")) or self.refuse()
            self.expect(self.expression, ";")
            for symbol, at, whole in targets:
                self.write(symbol, at, operator == "=", whole)

    @contextmanager
    def _guarded(self, reads: int) -> Iterator[None]:
        """A simulator may drop what a constant condition rules out, and then never wake the block for it."""
        before = set(self.block.inputs) if self.reads == reads else None
        yield
        if before is not None:
            self.block.doubtful |= self.block.inputs.keys() - before

    def _cases(self) -> None:
        paths, has_default = list[set[Symbol]](), False
        while not (paths and self.accept("endcase")):
            if has_default:  # Yosys would take it before the cases that follow
                self.refuse("{} follows the default, which must come last")
            if has_default := bool(self.accept("default")):
                self.accept(":")
            else:
                self.commas(self.expression, end=":")
            paths.append(self.branch(self._statement))
        if has_default:
            self.block.known = set.intersection(*paths)

    def _loop(self, kind: Kind) -> None:
        """Within the loop its counter is a constant."""
        self.expect("(")
        at, counter = self.at, self.symbol(kind)
        if kind == "variable":
            if not counter.is_signed:
                self.refuse("the counter {} is not an integer", at)
            self.write(counter, at, at_once=True, whole=False)
        self.expect("=", self.constant)
        self.declare(at, "constant", 1, is_signed=True)
        # The condition is left to Yosys, which refuses a loop that it cannot unroll.
        self.expect(";", self.expression, ";", self.tokens[at], "=", self.constant, ")")

    def _target(self, kind: Kind) -> list[tuple[Symbol, int, bool]]:
        """Each symbol, with its place and whether all of it is assigned."""
        if self.accept("{"):
            return [target for _ in self.items(",", "}") for target in self._target(kind)]
        at, symbol = self.at, self.symbol()
        if symbol.kind != kind:
            self.refuse(f"{{}} is assigned here, but is not a {'wire' if kind == 'signal' else 'reg'}", at)
        self.constant(lambda: self._select(symbol))
        return [(symbol, at, self.at == at + 1)]

    def _select(self, symbol: Symbol) -> None:
        if symbol.bits and self.accept("["):
            unsized, sums = self._unsized, self._sums
            self.expression()
            if self.accept(":", "+:", "-:"):
                self.constant()
            self.expect("]")
            self._unsized, self._sums = unsized, sums

    def expression(self) -> None:
        reads, inputs, operators, has_constant = self.reads, len(self.block.inputs), set[str](), False
        while True:
            before = self.reads
            self._operand()
            has_constant |= self.reads == before
            if not (operator := self.accept(*_BINARY)):
                break
            operators.add(operator)
        self._sums += not operators.isdisjoint(("+", "-", "*", "**", "<<", "<<<"))
        if has_constant and operators & {*_SHIFTS, "&", "&&", "||", "*"}:  # a simulator may fold these too
            self.block.doubtful.update(islice(reversed(self.block.inputs), len(self.block.inputs) - inputs))
        if self.accept("?"):
            with self._guarded(reads):
                self.expression()
                self.expect(":")
                self.expression()

    def _operand(self) -> None:
        self.accept(*_UNARY)
        if self.next in self.scope:
            at, symbol = self.at, self.symbol()
            if symbol.kind == "function":
                self.expect("(")
                self.commas(self.expression, end=")")
            else:
                self.read(symbol, at)
                self._select(symbol)
        elif self.accept_match(_UNSIZED):
            if self.tokens[self.at - 2] not in _SHIFTS | _COMPARISONS and self.next not in _COMPARISONS:
                self._unsized = self.at - 1
        elif self.accept("{"):
            self._concatenation()
        elif self.accept("$signed", "$unsigned", "$clog2") or self.next == "(":
            self.expect("(")
            self.expression()
            self.expect(")")
        elif not self.accept_match(_SIZED):
            self.symbol()

    def _concatenation(self) -> None:
        first, unsized = self.at, self._unsized
        for _ in self.items(",", "}"):
            at = self.at
            self.expression()
            if at == first and self.accept("{"):
                self._unsized = unsized
                return self.expect(self._concatenation, "}")
            if self._unsized >= at:
                self.refuse("{} needs a size, as it is concatenated", self._unsized)
