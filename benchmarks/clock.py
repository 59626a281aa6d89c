"""The routed clock of magic at --luts 256 on an ECP5 25k, speed grade 8, by number of pipeline stages.

    python benchmarks/clock.py --data DIR

Exits with 1 unless some design of at most 6 stages reaches 200 MHz, as the median of three placements.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from commands import qed

GOAL_MHZ = 200
MOST_STAGES = 6


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--data", type=Path, help="the folder that holds magic.npz")
    source.add_argument("--model", type=Path, help="a model that is already trained")
    parser.add_argument("--stages", type=int, nargs="+", default=[0, MOST_STAGES])
    args = parser.parse_args()

    reached = False
    with tempfile.TemporaryDirectory() as scratch:
        model = args.model or Path(scratch, "build")
        if args.data:
            qed("build", args.data / "magic.npz", "--luts", 256, "--holdout", 0, "-o", model)
        print(f"{'stages':>6} {'LUT4s':>6} {'FFs':>5} {'MHz':>6} {'ns':>6}  by seed")
        for stages in args.stages:
            design = Path(scratch, str(stages))
            qed("export", model, "--pipeline", stages, "-o", design)
            result = qed("synth", design, "--target", "ecp5", "--device", "25k", "--speed", 8, "--seeds", 3)
            row = "{luts:6} {ffs:5} {fmax_mhz:6.1f} {latency_ns:6.1f}  {fmax_mhz_by_seed}".format_map(result)
            print(f"{stages:6} {row}", flush=True)
            reached |= stages <= MOST_STAGES and result["fmax_mhz"] >= GOAL_MHZ
    print(", ".join(result["tools"]))
    return 0 if reached else 1


if __name__ == "__main__":
    sys.exit(main())
