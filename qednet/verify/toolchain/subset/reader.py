"""What the two languages share: tokens, scopes, and the rules for an always block, process or function."""

import re
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import ClassVar, Literal, NoReturn, Self

from qednet.verify.proof.equivalence import Undecided

# These guide optimization, and change no logic.
ATTRIBUTES = "keep|keep_hierarchy|dont_touch|mark_debug|preserve|syn_keep|syn_preserve|max_fanout|use_dsp"

_PRAGMA = re.compile(
    r"[-/*\s$]*(verilator\s(?!\s*lint_(on|off)\b)|(rtl_)?(synthesis|synopsys|pragma|altera|xilinx|cadence|ambit|exemplar"
    rf"|psl)[\s_]+(?!({ATTRIBUTES})\b)(on\b|off\b|translate|attribute|[a-z]+_))",
    re.IGNORECASE,
)
# Some tools end a comment at these, and some do not.
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]|\r(?!\n)")

Kind = Literal["constant", "input", "signal", "variable", "genvar", "function", "type", "label"]
# What must come next: these tokens, one token that matches, or a rule of the grammar.
Step = str | re.Pattern[str] | Callable[[], object]


@dataclass(eq=False)
class Symbol:
    kind: Kind
    at: int  # the place of a token
    bits: int = 0  # as each language counts them
    is_signed: bool = False
    writer: "Block | None" = None
    readers: "set[Block | None]" = field(default_factory=set)


@dataclass(eq=False)
class Block:
    kind: Literal["clocked", "logic", "function"]
    known: set[Symbol] = field(default_factory=set)  # those given a value on every path to here
    inputs: dict[Symbol, int] = field(default_factory=dict)  # those read when not known, and where
    temporaries: dict[Symbol, int] = field(default_factory=dict)  # those that must be known when read
    registers: set[Symbol] = field(default_factory=set)
    doubtful: set[Symbol] = field(default_factory=set)  # inputs that may not wake the block


class Reader:
    """Reads one file, or raises `Undecided`. `units` has the file and place of each module or entity."""

    TOKEN: ClassVar[re.Pattern[str]]  # with the groups `comment` and `token`
    KEYWORDS: ClassVar[frozenset[str]]
    NAME: ClassVar[re.Pattern[str]]
    UNIT: ClassVar[str]

    def __init__(self, path: str, text: str) -> None:
        self.path, self.text, self.at = path, text, 0
        self.tokens: list[str] = []
        self.offsets: list[int] = []
        self.units: Mapping[str, tuple[Self, int]] = {}
        self.declared: dict[tuple[str, str], int] = {}  # by unit and name
        self.unit, self.block = "", Block("logic")
        self.scope: ChainMap[str, Symbol] = ChainMap()
        self.powers_up = False  # whether the proof rests on the registers' first values
        self.reads = 0  # an expression is constant if it leaves this as it was
        self._interfaces: dict[str, Mapping[str, Symbol]] = {}
        if text.startswith("\xef\xbb\xbf"):
            self._refuse_at(0, "it starts with a byte-order mark. Save it as UTF-8 without one")
        if found := _CONTROL.search(text):
            self._refuse_at(found.start(), f"it holds the character {found[0]!r}")
        for found in self.TOKEN.finditer(text):
            if found["token"]:
                self.tokens.append(found["token"])
                self.offsets.append(found.start())
            elif _PRAGMA.match(found["comment"]):
                self._refuse_at(found.start(), "a comment gives orders to one kind of tool")
        self.tokens += [""] * 4
        self.offsets += [len(text.rstrip())] * 4

    def starts(self) -> dict[str, int]:
        """Where each module or entity is defined."""
        places = (at for at, token in enumerate(self.tokens) if token == self.UNIT)
        return {self.tokens[at + 1]: at for at in places if self.tokens[at - 1] not in ("end", ":")}

    def read_file(self) -> None:
        try:
            while self.next:
                self.scope = ChainMap()
                self.design_unit()
        except RecursionError:
            self.refuse("the code is nested too deeply")

    def design_unit(self) -> None:
        raise NotImplementedError

    def interface(self) -> None:
        """Reads a module or an entity from after its name to the end of its ports."""
        raise NotImplementedError

    def expression(self) -> object:
        raise NotImplementedError

    def header(self) -> None:
        self.expect(self.UNIT)
        self.unit = self.name()
        self.interface()

    def place(self, at: int) -> str:
        return self._line_at(self.offsets[at])

    def _line_at(self, offset: int) -> str:
        return f"{self.path}, line {self.text.count(chr(10), 0, offset) + 1}"

    def _refuse_at(self, offset: int, reason: str) -> NoReturn:
        raise Undecided(f"{self._line_at(offset)} is outside the subset that can be proved: {reason}")

    def refuse(self, reason: str = "", at: int | None = None) -> NoReturn:
        """`{}` in the reason stands for the token."""
        at = self.at if at is None else at
        token = ascii(self.tokens[at][:40]) if self.tokens[at] else "the end of the file"
        self._refuse_at(self.offsets[at], (reason or "{} is not allowed here").replace("{}", token))

    @property
    def next(self) -> str:
        return self.tokens[self.at]

    def accept(self, *choices: str) -> str:
        if (token := self.tokens[self.at]) not in choices:
            return ""
        self.at += 1
        return token

    def accept_match(self, pattern: re.Pattern[str]) -> str:
        return self.accept(self.next) if pattern.fullmatch(self.next) else ""

    def accept_all(self, words: str, *steps: Step) -> bool:
        """If these tokens come next, the steps must follow them."""
        tokens = words.split()
        if found := self.tokens[self.at : self.at + len(tokens)] == tokens:
            self.expect(words, *steps)
        return found

    def expect(self, *steps: Step) -> None:
        for step in steps:
            if callable(step):
                step()
            elif isinstance(step, str):
                for word in step.split():
                    if not self.accept(word):
                        self.refuse(f"{{}} stands where '{word}' should")
            elif not self.accept_match(step):
                self.refuse()

    def items(self, separators: str, end: str) -> Iterator[None]:
        """One turn for each item of a list."""
        yield
        while self.accept(*separators.split()):
            yield
        self.expect(end)

    def commas(self, *steps: Step, end: str) -> None:
        for _ in self.items(",", end):
            self.expect(*steps)

    def name(self) -> str:
        return (self.next not in self.KEYWORDS and self.accept_match(self.NAME)) or self.refuse()

    def declare(self, at: int, kind: Kind, bits: int = 0, is_signed: bool = False) -> Symbol:
        if (name := self.tokens[at]) in self.scope.maps[0]:
            self.refuse("{} is declared twice", at)
        self.scope[name] = Symbol(kind, at, bits, is_signed)
        self.declared.setdefault((self.unit, name), at)
        return self.scope[name]

    def new_name(self) -> int:
        self.name()
        return self.at - 1

    def symbol(self, *kinds: Kind) -> Symbol:
        if (symbol := self.scope.get(self.name())) is None:
            self.refuse("{} is not declared above", self.at - 1)
        if kinds and symbol.kind not in kinds:
            self.refuse(f"{{}} is not a {' or a '.join(kinds)}", self.at - 1)
        return symbol

    @contextmanager
    def inner_scope(self) -> Iterator[None]:
        self.scope = self.scope.new_child()
        yield
        self.scope = self.scope.parents

    def interface_of(self, name: str) -> Mapping[str, Symbol]:
        """The parameters and ports of the unit just named, which may lie further on or in another file."""
        if name not in self.units:
            self.refuse(f"no file that the design lists holds the {self.UNIT} {{}}", self.at - 1)
        owner, start = self.units[name]
        if name not in owner._interfaces:
            state = owner.at, owner.scope, owner.unit
            owner.at, owner.scope = start, ChainMap()
            owner.header()
            owner._interfaces[name] = owner.scope
            owner.at, owner.scope, owner.unit = state
        return owner._interfaces[name]

    def constant(self, parse: Callable[[], object] | None = None) -> None:
        at, reads = self.at, self.reads
        (parse or self.expression)()
        if self.reads != reads:
            self.refuse("what starts at {} must be constant", at)

    def read(self, symbol: Symbol, at: int) -> None:
        if symbol.kind in ("input", "signal", "variable"):
            self.reads += 1
            symbol.readers.add(self.block)
            if symbol not in self.block.known:
                self.block.inputs.setdefault(symbol, at)
        elif symbol.kind != "constant":
            self.refuse(at=at)

    def write(self, symbol: Symbol, at: int, at_once: bool, whole: bool) -> None:
        block = self.block
        if symbol.writer is not block and (symbol.writer or block.kind == "function"):
            self.refuse("{} is also assigned elsewhere, or belongs to other code", at)
        symbol.writer = block
        if at_once or block.kind == "logic":
            block.temporaries.setdefault(symbol, at)
        else:
            block.registers.add(symbol)
        if symbol in block.registers and symbol in block.temporaries:
            self.refuse("{} is set by both = and <=", at)
        if at_once and whole:
            block.known.add(symbol)

    @contextmanager
    def new_block(self, block: Block, sensitivity: list[Symbol] | None = None) -> Iterator[Block]:
        """Synthesis builds no memory of a temporary, and takes no notice of a sensitivity list."""
        outer, self.block, reads = self.block, block, self.reads
        with self.inner_scope():
            yield block
        for symbol, at in block.inputs.items():
            if symbol in block.temporaries:
                self.refuse("{} is read where it may not yet have been given its value", at)
            if block.kind == "function":
                self.refuse("a function reads {}, which is neither its argument nor given a value in it", at)
            if block.kind == "logic" and sensitivity is not None and symbol not in sensitivity:
                self.refuse("{} is not in the sensitivity list", at)
        self.block, self.reads = outer, reads

    def branch(self, parse: Callable[[], object]) -> set[Symbol]:
        """Reads code that may not run, and returns what is known if it does."""
        before = self.block.known.copy()
        parse()
        after, self.block.known = self.block.known, before
        return after
