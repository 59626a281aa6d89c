"""What is proved of a reloadable design's loader, and of the shift registers that it writes.

Names pair the loader's registers with the reference's, and they must step alike from any state. A table's
entries are then found by what feeds them, and each must take its neighbour just when the reference shifts. So
every bit of every load has the place that `Format.contents` gives it.

Two things are then proved of the reference by induction. `ready` is high only with a whole model, and nothing
is written until every row that was taken has its answer. So the rest of the proof holds the contents still.
"""

from collections.abc import Sequence
from typing import NamedTuple

from qednet.verify.proof.contents import CONTENTS, READY, Contents
from qednet.verify.proof.deciders import Answer, Decider, Solver
from qednet.verify.proof.equivalence import Undecided
from qednet.verify.proof.logic import FALSE, TRUE, Logic, Word, constant
from qednet.verify.proof.module import Module, Net, Unrolling

INPUTS, OUTPUTS = {"clk": 1, "load": 1, "load_valid": 1, "load_bit": 1}, {"ready": 1, "model_id": 32}

_WORD, _POLYNOMIAL, _COLUMN_BITS = 32, 0xAF, 7
_ID, _SETTINGS = slice(32, 64), 64  # in the chain
_CONFLICTS = 10**6

State = dict[str, Word]


class Format(NamedTuple):
    """Of a load. A wrong one can only make the proof fail."""

    wiring_id: int
    tables: int
    depth: int
    setting_bits: int
    chain_bits: int
    column_bits: int

    def contents(self, words: Sequence[int]) -> tuple[Contents, int]:
        """What a load that is accepted leaves, and the ID of its model."""
        bits = [word >> place & 1 for word in words for place in reversed(range(_WORD))]
        # The last bit of a column is the chain's lowest, and a table's last entry to come is its first.
        chain, *entries, _ = (
            bits[end - self.column_bits : end][::-1] for end in range(len(bits), 0, -self.column_bits)
        )
        values = [column[table] for table in range(self.tables) for column in entries]
        return self.holding(values + chain[_SETTINGS:][: self.setting_bits]), _number(chain[_ID])

    def holding(self, values: Sequence[int] | None) -> Contents:
        return Contents(self.tables, self.depth, self.setting_bits, None if values is None else tuple(values))


class LoaderReference:
    """The loader as gates. The low bits of `column` count up from `idle`'s, and its top bit ends a load."""

    def __init__(self, logic: Logic, form: Format) -> None:
        self._logic, self._form = logic, form
        self.idle: State = {
            "place": constant(0, (form.column_bits - 1).bit_length()),
            "column": constant((1 << _COLUMN_BITS - 1) - (form.depth + 2), _COLUMN_BITS),
            "remainder": constant(0, _WORD),
            "ended": [FALSE],
            "heading": [TRUE],
            "writing": [FALSE],
        }
        self.running = self.idle | {"whole": [TRUE], "ready": [TRUE]}

    def any_state(self) -> State:
        widths = {name: len(word) for name, word in self.running.items()} | {
            "armed": 1,
            "staged": self._form.chain_bits,
        }
        return {name: [self._logic.variable() for _ in range(width)] for name, width in widths.items()}

    def may_write(self, state: State) -> int:
        return self._logic.all_of([*state["writing"], state["column"][-1] ^ 1])

    def shifts(self, state: State) -> int:
        """Whether each table takes its bit of the chain."""
        return self._logic.all_of([self.may_write(state), *state["ended"]])

    def step(self, state: State, pin: int, valid: int, bit: int) -> State:
        logic, form = self._logic, self._form
        [ended], [heading], [writing], [whole] = (state[n] for n in ("ended", "heading", "writing", "whole"))
        place, column, remainder = state["place"], state["column"], state["remainder"]
        load = logic.all_of([pin, *state["armed"]])
        takes = logic.all_of([load, valid, column[-1] ^ 1])
        ends = logic.all_of([takes, self._equals(place, form.column_bits - 1)])
        fits = self._equals(remainder, form.wiring_id)
        opens = logic.all_of([load, ended, heading, fits])
        divided = [
            logic.xor(lower, remainder[-1] * tap)
            for lower, tap in zip([bit, *remainder], constant(_POLYNOMIAL, _WORD), strict=False)
        ]
        loading = {
            "place": self._choose(ends, logic.add(place, constant(0, len(place)), takes), self.idle["place"]),
            "column": logic.add(column, constant(0, len(column)), ends),
            "remainder": self._choose(takes, remainder, divided),
            "ended": [ends],
            "heading": [logic.all_of([heading, ended ^ 1])],
            "writing": [logic.any_of([writing, opens])],
        }
        closes = logic.all_of([writing, column[-1], fits])
        moves = logic.all_of([takes, self.may_write(state)])
        return {name: self._choose(load, self.idle[name], word) for name, word in loading.items()} | {
            "armed": [logic.any_of([pin ^ 1, *state["armed"]])],
            "whole": [logic.all_of([opens ^ 1, logic.any_of([whole, closes])])],
            "ready": [logic.all_of([whole, load ^ 1])],
            "staged": self._choose(moves, state["staged"], [bit, *state["staged"][:-1]]),
        }

    def is_safe(self, state: State) -> int:
        """A model that may be written is not whole, and with `ready` one is whole and no load has begun."""
        logic = self._logic
        runs = logic.any_of(logic.differ(state[name], word) for name, word in self.running.items()) ^ 1
        is_spoilt = logic.all_of([self.may_write(state), *state["whole"]])
        return logic.all_of([is_spoilt ^ 1, logic.any_of([state["ready"][0] ^ 1, runs])])

    def _equals(self, word: Word, value: int) -> int:
        return self._logic.differ(word, constant(value, len(word))) ^ 1

    def _choose(self, select: int, low: Word, high: Word) -> Word:
        return [self._logic.mux(select, *pair) for pair in zip(low, high, strict=True)]


class Loader:
    """A design whose loader is proved. Making one raises `Undecided` if that fails."""

    def __init__(self, module: Module, form: Format, latency: int, deadline: float) -> None:
        self._module, self._form, self._logic = module, form, Logic()
        self._decider, self._reference = Decider(self._logic, deadline), LoaderReference(self._logic, form)
        self._places, self._state = module.registers(), self._reference.any_state()
        self._pairs = {name: self._named(f"load_{name}", len(word)) for name, word in self._state.items()}
        self._tables = self._find_tables()
        self._prove_steps()
        self._prove_safety(latency)

    @property
    def parts(self) -> dict[str, int]:
        return {"the loader": len(self._pairs), "the shift registers": sum(map(bool, self._tables))}

    def at_power_up(self) -> tuple[Contents, int]:
        """The contents, and the ID. An entry that the design lacks counts as 0."""
        first = self._module.first_values()
        for net in self._paired:
            if net not in first:
                raise Undecided(f"a register in {self._places[net]} has no value at power-up")
        for name, word in self._reference.running.items():
            if [first[net] for net in self._pairs[name]] != word:
                raise Undecided(f"the register load_{name} powers up as if the first model were not running")
        values = [first.get(net, 0) for net in self._contents]
        return self._form.holding(values), _number([first[net] for net in self._pairs["staged"][_ID]])

    def rest(self) -> Module:
        """The design with inputs in place of all these registers."""
        return self._module.with_inputs(self._paired, {CONTENTS: self._contents, READY: self._pairs["ready"]})

    @property
    def _paired(self) -> list[Net]:
        return [net for nets in (*self._pairs.values(), *self._tables) for net in nets]

    @property
    def _contents(self) -> list[Net]:
        entries = [
            nets[entry] if entry < len(nets) else f"entry {entry} of table {table}"
            for table, nets in enumerate(self._tables)
            for entry in range(self._form.depth)
        ]
        return entries + self._pairs["staged"][_SETTINGS:][: self._form.setting_bits]

    def _named(self, name: str, width: int) -> list[Net]:
        for path, wire in sorted(self._module.netnames.items()):
            if (
                path.rpartition(".")[2] == name
                and len(self._places.keys() & wire.bits) == len(wire.bits) == width
            ):
                return wire.bits
        raise Undecided(f"the loader has no register {name} of {width} bits")

    def _find_tables(self) -> list[list[Net]]:
        """The entries of each. An entry's next value reads the loader's controls, itself and one bit more."""
        wires, chain = Unrolling(self._logic, self._module, 0, {}), self._pairs["staged"]
        nets = dict(zip((bit >> 1 for bit in wires.values(list(self._places), 0)), self._places, strict=True))
        controls = {net for name, own in self._pairs.items() if name != "staged" for net in own}
        others, follower = [net for net in self._places if net not in controls], dict[Net | None, Net]()
        for net in sorted(set(others).difference(chain), key=str):
            reads = {nets.get(leaf) for leaf in self._logic.cone(wires.values([net], 1)).leaves}
            if reads & controls and len(sources := reads - controls - {net}) == 1:
                follower.setdefault(sources.pop(), net)
        tables: list[list[Net]] = [[] for _ in range(self._form.tables)]
        for entries, net in zip(tables, chain, strict=False):
            while net in follower and len(entries) < self._form.depth:
                entries.append(net := follower[net])
        return tables

    def _prove_steps(self) -> None:
        logic, state, wires = self._logic, self._state, Unrolling(self._logic, self._module, 0, {})
        if len(set(self._paired)) < len(self._paired):
            raise Undecided("two of the loader's registers are one")
        for name, nets in self._pairs.items():
            wires.assume(nets, state[name])
        held = [[logic.variable() for _ in nets] for nets in self._tables]
        for nets, entries in zip(self._tables, held, strict=True):
            wires.assume(nets, entries)

        def require(nets: list[Net], clock: int, due: Word, fault: str) -> None:
            for net, bit in zip(nets, due, strict=True):
                [found] = wires.values([net], clock)
                if not self._never(logic.any_of([logic.xor(found, bit), wires.taint([net], clock)])):
                    raise Undecided(fault.format(self._places.get(net)))

        after = self._reference.step(state, *(wires.input(port, 0)[0] for port in list(INPUTS)[1:]))
        for name, nets in self._pairs.items():
            require(
                nets, 1, after[name], f"the register load_{name} in {{}} does not step as a loader's must"
            )
        for port, due in (("ready", state["ready"]), ("model_id", state["staged"][_ID])):
            require(self._module.ports[port].bits, 0, due, f"the port {port} is not the loader's")
        shifts = self._reference.shifts(state)
        for table, (nets, entries) in enumerate(zip(self._tables, held, strict=True)):
            moved = [state["staged"][table], *entries]
            due = [logic.mux(shifts, *pair) for pair in zip(entries, moved, strict=False)]
            require(nets, 1, due, f"table {table}, in {{}}, does not shift as a load needs")

    def _prove_safety(self, latency: int) -> None:
        logic, reference, state = self._logic, self._reference, self._state

        def step(state: State) -> State:
            return reference.step(state, *(logic.variable() for _ in range(3)))

        fails = [logic.all_of([reference.is_safe(state), reference.is_safe(step(state)) ^ 1])]
        state = state | reference.running
        fails.append(reference.is_safe(state) ^ 1)
        for _ in range(latency + 1):
            fails.append(reference.may_write(state))
            state = step(state)
        goal = logic.any_of(fails)
        if Solver(self._decider, logic.cone([goal])).find(goal, _CONFLICTS) is not Answer.NEVER:
            raise Undecided("a load may change the tables under a row that has no answer yet")

    def _never(self, goal: int) -> bool:
        return goal == FALSE or self._decider.decide(goal, ()) is Answer.NEVER


def _number(bits: Sequence[int]) -> int:
    return sum(bit << place for place, bit in enumerate(bits))
