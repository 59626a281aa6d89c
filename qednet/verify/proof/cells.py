"""What each of Yosys's cells computes, as its simlib.v and simcells.v define it."""

from collections.abc import Callable, Mapping

from qednet.verify.proof.logic import FALSE, TRUE, Logic, Word, inverse

# The inputs of each one-bit cell, and its truth table.
_GATES = {
    "$_BUF_": ("A", 0b10),
    "$_NOT_": ("A", 0b01),
    "$_AND_": ("AB", 0b1000),
    "$_OR_": ("AB", 0b1110),
    "$_XOR_": ("AB", 0b0110),
    "$_XNOR_": ("AB", 0b1001),
    "$_MUX_": ("ABS", 0b1100_1010),
}


def _multiply(logic: Logic, a: Word, b: Word) -> Word:
    a, b = (b, a) if max(a) <= TRUE else (a, b)
    if max(b) <= TRUE and b[-1] == TRUE:  # a negative constant, whose many ones would each take an adder
        product = _partial_products(logic, a, logic.add(inverse(b), [FALSE] * len(b), TRUE))
        return logic.add([FALSE] * len(a), inverse(product), TRUE)
    return _partial_products(logic, a, b)


def _partial_products(logic: Logic, a: Word, b: Word) -> Word:
    product = [FALSE] * len(a)
    for shift, factor in enumerate(b):
        if factor != FALSE:
            row = [FALSE] * shift + [logic.all_of([bit, factor]) for bit in a[: len(a) - shift]]
            product = logic.add(product, row) if any(product) else row
    return product


_ARITHMETIC: dict[str, Callable[[Logic, Word, Word], Word]] = {
    "$add": Logic.add,
    "$sub": lambda logic, a, b: logic.add(a, inverse(b), TRUE),
    "$mul": _multiply,
}
_COMPARISONS: dict[str, Callable[[Logic, Word, Word], int]] = {
    "$gt": Logic.exceeds,
    "$ge": lambda logic, a, b: logic.exceeds(a, b, TRUE),
    "$lt": lambda logic, a, b: logic.exceeds(b, a),
    "$le": lambda logic, a, b: logic.exceeds(b, a, TRUE),
    "$eq": lambda logic, a, b: logic.differ(a, b) ^ 1,
    "$ne": Logic.differ,
}

KINDS = frozenset([*_GATES, *_ARITHMETIC, *_COMPARISONS, "$bmux", "$reduce_or", "$shr"])


def evaluate(logic: Logic, kind: str, inputs: Mapping[str, Word], signed: bool, width: int) -> Word:
    """The output Y, which has `width` bits. `signed` says that both operands are."""
    if kind in _GATES:
        ports, truth = _GATES[kind]
        return [logic.gate(truth, [inputs[port][0] for port in ports])]
    if kind == "$bmux":
        return [logic.look_up(inputs["A"][i::width], inputs["S"]) for i in range(width)]
    if kind == "$reduce_or":
        return _resized([logic.any_of(inputs["A"])], width, False)
    if kind in _ARITHMETIC:
        return _ARITHMETIC[kind](logic, *(_resized(inputs[port], width, signed) for port in "AB"))
    a, b = (_resized(inputs[port], max(len(inputs["A"]), len(inputs["B"])), signed) for port in "AB")
    if signed:
        a[-1], b[-1] = a[-1] ^ 1, b[-1] ^ 1
    return _resized([_COMPARISONS[kind](logic, a, b)], width, False)


def shifted_bit(logic: Logic, inputs: Mapping[str, Word], signed: bool, width: int, position: int) -> int:
    """One bit of a $shr, which is how VHDL looks up a table. `signed` says that A is."""
    word, amount = _resized(inputs["A"], max(width, len(inputs["A"])), signed)[position:], inputs["B"]
    places = max(1, (len(word) - 1).bit_length())
    bit = logic.look_up(_resized(word, 1 << places, False), _resized(amount, places, False))
    return logic.all_of([bit, logic.any_of(amount[places:]) ^ 1])


def taint(logic: Logic, kind: str, inputs: Mapping[str, Word], taints: Mapping[str, Word]) -> int:
    """Whether the output may be x. Only a known select, or a known input that decides a gate, stops one."""
    if kind == "$_MUX_":
        return logic.any_of([*taints["S"], logic.mux(*inputs["S"], *taints["A"], *taints["B"])])
    reached = [logic.any_of(bit for word in taints.values() for bit in word)]
    if kind in ("$_AND_", "$_OR_"):
        reached += [logic.any_of([*taints[port], inputs[port][0] ^ (kind == "$_OR_")]) for port in "AB"]
    return logic.all_of(reached)


def _resized(word: Word, width: int, signed: bool) -> Word:
    return (word + [word[-1] if signed else FALSE] * width)[:width]
