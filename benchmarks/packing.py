"""The stated count and clock beside nextpnr's, on seeded nets of every shape.

    python benchmarks/packing.py --device hx8k
    python benchmarks/packing.py --device up5k --clock-mhz 36 --seeds 3

It exits with 1 if a count is under the packed one or over it by more than a tenth, or a clock is missed.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import pandas as pd

sys.path.insert(0, str(Path(__file__).parents[1]))
from qednet._support.errors import CheckFailed
from qednet.flow.design import export
from qednet.model import Model
from qednet.targets import DEVICES
from tests.random_nets import as_model, sized_net


def measure(model: Model, clock_mhz: float | None, stages: int, seeds: int) -> dict:
    with tempfile.TemporaryDirectory() as folder:
        pipeline = "auto" if clock_mhz else stages
        design = export(model, folder, {"name": "net", "pipeline": pipeline, "clock_mhz": clock_mhz})
        try:
            found = design.synthesize(seeds=seeds)
        except CheckFailed as failure:
            found = failure.result
        return {
            "stated": design.luts,
            "packed": found.luts,
            "stages": found.latency,
            "estimated": found.estimated_fmax_mhz,
            "routed": found.fmax_mhz,
            "slowest seed": min(found.fmax_mhz_by_seed or [], default=None),
            "missed": found.meets_clock is False,
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--device", choices=DEVICES, required=True)
    parser.add_argument("--nets", type=int, default=24)
    parser.add_argument("--stages", type=int, default=0)
    parser.add_argument("--clock-mhz", type=float, help="pipeline each net for this clock")
    parser.add_argument("--seeds", type=int, default=0, help="placements to take the median clock of")
    arguments = parser.parse_args()
    target = DEVICES[arguments.device].with_device(arguments.device)
    results = pd.DataFrame(
        measure(as_model(sized_net(seed, target)), arguments.clock_mhz, arguments.stages, arguments.seeds)
        for seed in range(arguments.nets)
    )
    results["over, %"] = (100 * (results.stated / results.packed - 1)).round(1)
    print(results.dropna(axis=1).to_string())
    sys.exit(int(results.missed.any() or not results["over, %"].between(0, 10).all()))


if __name__ == "__main__":
    main()
