"""The proof that a design's gates equal its model, with more effort each time that it falls short."""

from collections.abc import Callable
from contextlib import suppress

from qednet._support.progress import Progress
from qednet._support.wording import arg
from qednet.verify.proof.deciders import Answer, Decider, OutOfTime, Solver
from qednet.verify.proof.logic import Patterns, Word
from qednet.verify.proof.matching import Matcher
from qednet.verify.proof.reference import Layers
from qednet.verify.proof.search import Differs, Search

# The last lets a BDD take about a gigabyte.
LEVELS = (1, 2, 3, 4)


class Undecided(Exception):
    """There is neither a proof nor a counterexample. The message says why."""


def prove_equal(
    decider: Decider,
    outputs: Word,
    reference: Callable[[Layers], Word],
    probes: tuple[Patterns, int],
    progress: Progress,
) -> dict[str, int]:
    """Returns how many parts of each layer were proved apart, or else raises `Differs` or `Undecided`."""
    logic = decider.logic
    search = Search(decider, outputs, logic.differ(outputs, reference(Layers())), *probes)
    cause, unproved = f"the time ran out. Raise {arg('timeout')}", []
    with suppress(OutOfTime):
        search.try_probes()
        for decider.level in LEVELS:
            matcher = Matcher(decider, search, outputs, progress)
            due = reference(matcher)
            progress("Proving the outputs", 0)
            answer = matcher.compare_outputs(due)
            if answer is Answer.NEVER:
                return matcher.proved
            if isinstance(answer, dict):
                raise Differs(answer)
            unproved = matcher.unproved
            progress("Seeking a counterexample", 0)
            search.follow_leads()
            search.widen()
            is_wrong = logic.differ(outputs, due)
            answer = Solver(decider, logic.cone([is_wrong])).find(is_wrong, 2_000 << 2 * decider.level)
            if answer is Answer.NEVER:
                return matcher.proved
            if isinstance(answer, dict):
                raise Differs(answer)
        cause = "the provers reached their limits"
    raise Undecided(f"{cause}. What remains is {', '.join(unproved[:5]) or 'the logic that joins the parts'}")
