"""Edits exported designs at random, and simulates on every input each one that is still proved.

python benchmarks/edits.py [--edits N] [--seed S]
"""

import argparse
import sys
import tempfile
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.proof.edits import DESIGNS, outcomes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--edits", type=int, default=100, help="for each design in each language")
    parser.add_argument("--seed", type=int, default=0)
    arguments, is_sound = parser.parse_args(), True
    for language in ("verilog", "vhdl"):
        counts: Counter[str] = Counter()
        for design in DESIGNS:
            with tempfile.TemporaryDirectory() as folder:
                for verdict, edit in outcomes(
                    Path(folder), design, language, arguments.edits, arguments.seed
                ):
                    counts[verdict] += 1
                    if verdict == "falsely proved":
                        print(design, edit, flush=True)
                        is_sound = False
        print(language, dict(counts), flush=True)
    sys.exit(not is_sound)


if __name__ == "__main__":
    main()
