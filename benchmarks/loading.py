"""What one seeded committee takes on each target, fixed and reloadable.

python benchmarks/loading.py

It exits with 1 if synthesis takes more than the stated count.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))

from qednet.flow.design import export
from qednet.model import Ballot, Expert, Field, Net, SampleType, Term, Unit, Vote
from qednet.model.wiring import with_room
from qednet.targets import FPGAS
from tests.random_nets import as_model

UNITS, EXPERTS, CLASSES, COLUMNS = 24, 24, 4, 8


def committee(inputs: int) -> Net:
    """Each unit cuts the top bits of a sample, and reads as many bits as each expert."""
    rng = np.random.default_rng(0)
    fields = tuple(Field(column, inputs, inputs - 8, 0) for column in range(COLUMNS))
    units = tuple(Unit((Term(i % COLUMNS, 1),), 1 + 2 * (i // COLUMNS)) for i in range(UNITS))
    experts = tuple(
        Expert(
            tuple(rng.permutation(UNITS)[:inputs].tolist()), tuple(rng.integers(2, size=1 << inputs).tolist())
        )
        for _ in range(EXPERTS)
    )
    vote = Vote(tuple(Ballot(i, i % CLASSES) for i in range(EXPERTS)), (0,) * CLASSES, tuple(range(CLASSES)))
    return Net(CLASSES, 2, fields, units, experts, vote, (SampleType(8),) * COLUMNS)


def main() -> None:
    print("| Target | Inputs | Fixed | Reloadable | Synthesized | Flip-flops |\n|---|--:|--:|--:|--:|--:|")
    is_over = False
    for name, target in FPGAS.items():
        for inputs in (5,) if name == "xilinx" else (3, 4, 5):
            net = target.adopt(committee(inputs))
            with tempfile.TemporaryDirectory() as folder:
                design = export(as_model(with_room(net, 1)), folder, {"name": "net"})
                stated, found = design.luts or 0, design.synthesize(seeds=0)
            counts = " | ".join(f"{n:,}" for n in (inputs, target.size(net), stated, found.luts, found.ffs))
            print(f"| `{name}` | {counts} |", flush=True)
            is_over |= found.luts > stated
    sys.exit(int(is_over))


if __name__ == "__main__":
    main()
