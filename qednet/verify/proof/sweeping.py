"""Replaces the gates of a netlist by those of its source, in which the proof can see the adders."""

from qednet.verify.proof.deciders import Answer, Decider
from qednet.verify.proof.module import Unrolling

# How often to look behind the wires that are proved so far, for a wire that synthesis has changed more.
_OPENINGS = 3


def sweep(decider: Decider, source: Unrolling, netlist: Unrolling) -> None:
    """Names only suggest pairs. A gate of the netlist gives way once it is proved to equal the source's."""
    logic, theirs = decider.logic, source.named()
    pairs = {(theirs[key], mine) for key, mine in netlist.named().items() if key in theirs}
    proved: set[int] = set()
    for earlier, literal in sorted(pairs, key=lambda pair: (pair[1] >> 1, pair)):
        if literal == earlier:
            proved.add(earlier >> 1)
        elif literal >> 1 > earlier >> 1 and len(logic.fanins[literal >> 1]) > 1:
            goal, stops = logic.xor(literal, earlier), proved - {earlier >> 1}
            for _ in range(_OPENINGS + 1):
                if not isinstance(answer := decider.decide(goal, stops), dict):
                    break
                sides = [set(logic.cone([side], stops).leaves) for side in (literal, earlier)]
                stops = stops - ((sides[0] ^ sides[1]) & stops or sides[0])
            if answer is Answer.NEVER:
                logic.merge(literal, earlier)
                proved.add(earlier >> 1)
