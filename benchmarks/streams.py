"""Accuracy, area, clock and proof time of streams on the iCE40 UP5K.

    python benchmarks/streams.py DATA.npz WINDOW TYPE [--luts 1024] [--background LABEL]

The file holds X (time, channels), y, recording and groups, and the same with _test. The design is built on
the training recordings. One that is already in --builds is measured as it stands, and is then not timed.
With --background, the other labels mark events. recording and groups may be left out.
"""

import argparse
from pathlib import Path

import numpy as np
from commands import Cost, cost_of, qed

ARRAYS = ("X", "y", "recording", "groups")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("window", type=int)
    parser.add_argument("type")
    parser.add_argument("--luts", type=int, default=1024)
    parser.add_argument("--background")
    parser.add_argument("--builds", type=Path, default=Path("build/benchmarks"))
    args = parser.parse_args()
    args.builds.mkdir(parents=True, exist_ok=True)
    folder, arrays = args.builds / f"{args.data.stem}_{args.luts}", np.load(args.data)
    train, test = (args.builds / f"{args.data.stem}_{part}.npz" for part in ("train", "test"))
    np.savez(test, **{name: arrays[f"{name}_test"] for name in ARRAYS if name in arrays})
    build = Cost(np.nan, np.nan, np.nan)
    if not folder.exists():
        np.savez(train, **{name: arrays[name] for name in ARRAYS if name in arrays})
        flags = "--window", args.window, "--input-type", args.type, "--target", "ice40", "--luts", args.luts
        events = () if args.background is None else ("--events", "--background", args.background)
        build = cost_of("build", train, *flags, *events, "--holdout", 0, "-o", folder)
    measured = qed("eval", folder, test, "--unseen")
    routed = qed("synth", folder, "--device", "up5k", "--seeds", 1)
    print(f"accuracy     {measured['accuracy']:.2%}")
    if "events" in measured:
        print(f"events       {measured['events']}")
    print(f"certificate  {measured['certificate']}")
    print(f"packed       {routed['luts']:,} cells, routed at {routed['fmax_mhz']:.1f} MHz")
    print(f"build        {build.cpu_seconds:.0f} CPU seconds, {build.peak_mb:.0f} MB")
    print(f"proof        {cost_of('prove', folder).cpu_seconds:.0f} CPU seconds")


if __name__ == "__main__":
    main()
