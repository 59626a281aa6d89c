"""The time and memory that `qed prove` takes on each of these models.

python benchmarks/proofs.py [MODEL ...]

With no model, it takes a seeded net of MNIST's shape: 784 pixels, 10 classes and about 2,048 LUTs.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
from commands import cost_of, qed

sys.path.insert(0, str(Path(__file__).parents[1]))

from qednet.model import Ballot, Expert, Field, Net, SampleType, Term, Unit, Vote
from qednet.model.storage import dumps
from tests.random_nets import as_model


def seeded_net(size: int = 850) -> Net:
    rng = np.random.default_rng(0)
    pixels = zip(
        np.sort(rng.permutation(784)[: size * 2 // 3]).tolist(),
        rng.integers(1, 4, 700).tolist(),
        strict=False,
    )
    fields, units = tuple(Field(column, bits, bits - 8, 0) for column, bits in pixels), []
    for _ in range(size):
        read = np.sort(rng.permutation(len(fields))[: rng.choice([1, 1, 2, 3])]).tolist()
        drops = [max(0, fields[f].bits - 6 // len(read)) for f in read]
        terms = tuple(
            Term(f, int(rng.choice([-1, 1]) * rng.integers(1, 4)), d)
            for f, d in zip(read, drops, strict=True)
        )
        ends = np.array([t.weight * (fields[t.field].max_code >> t.drop) for t in terms])
        units.append(Unit(terms, int(rng.integers(ends[ends < 0].sum() + 1, ends[ends > 0].sum() + 1))))
    experts = tuple(
        Expert(tuple(rng.permutation(size)[:6].tolist()), tuple(rng.integers(2, size=64).tolist()))
        for _ in range(size)
    )
    ballots = tuple(Ballot(i, i % 10, int(rng.choice([1, 1, 2]))) for i in range(size))
    vote = Vote(ballots, tuple(rng.integers(5, size=10).tolist()), tuple(range(10)))
    return Net(10, 3, fields, tuple(units), experts, vote, samples=(SampleType(8, False),) * 784)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("models", nargs="*", type=Path, metavar="MODEL")
    print("| Model | LUTs | Input bits | Seconds | Peak MB |\n|---|--:|--:|--:|--:|")
    for model in parser.parse_args().models or [None]:
        with tempfile.TemporaryDirectory() as scratch:
            if model is None:
                model = Path(scratch, "seeded.json")
                model.write_text(dumps(as_model(seeded_net())))
            facts, design = qed("inspect", model), Path(scratch, "design")
            qed("export", model, "-o", design)
            cost = cost_of("prove", design)  # any answer but a proof stops the run
        size = f"{facts['luts']:,} | {facts['input_width']:,}"
        print(f"| {model.stem} | {size} | {cost.seconds:.1f} | {cost.peak_mb:.0f} |", flush=True)


if __name__ == "__main__":
    main()
