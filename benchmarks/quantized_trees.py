"""Boosted trees with quantized leaves, by qxgb and alkaid, on the samples that frontier.py gives to qednet.

    pip install qxgb
    python benchmarks/quantized_trees.py --data DIR

Settings are compared on a fifth of the training rows. Of those that no smaller one beats, each budget takes
the last that fits, when it is trained on all rows and counted by Yosys from the pins to the class index.
"""

import argparse
import itertools
import json
import subprocess
import tempfile
from bisect import bisect
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from alkaid.codegen import RTLModel
from alkaid.converter import trace_model
from alkaid.trace import FVArray, trace
from gates import SETS
from qxgb import QXGBClassifier
from samples import save_as_samples
from sklearn.model_selection import train_test_split
from xgboost import Booster, DMatrix

from qednet.targets.xilinx import XILINX

BUDGETS = [128, 256, 512, 1024]
DEPTHS, ROUNDS = (2, 3, 4, 6), (1, 2, 3, 5, 8, 12, 20, 32, 50)
# A leaf is a whole number of steps above a floor: steps to a logit, and the floor in logits.
LEAF_CODES = ((1, -1), (2, -1), (3, -2))
MOST_SPLITS = 1_200


class Setting(NamedTuple):
    depth: int
    steps: int
    floor: int
    rounds: int

    def booster(self, rows: np.ndarray, y: np.ndarray) -> Booster:
        """Large steps and a price on each split suit so few trees."""
        shape = {"n_estimators": self.rounds, "max_depth": self.depth, "learning_rate": 0.8, "gamma": 4}
        # For two classes, qxgb needs one output whose base score is a logit. For more, it sets both itself.
        trees = QXGBClassifier(self.steps, self.floor, objective="binary:logitraw", num_class=1, **shape)
        return trees.fit(rows, y).ibooster()


def decide(scores):
    """Takes numbers or traced wires, with a class on each row."""
    return scores[0] > 0 if len(scores) == 1 else np.argmax(scores, axis=0)


def leaf_sums(booster: Booster, rows: np.ndarray) -> np.ndarray:
    return booster.predict(DMatrix(rows), output_margin=True).reshape(len(rows), -1).T


def best_settings(rows: np.ndarray, y: np.ndarray) -> list[Setting]:
    """Ever larger, and ever more accurate."""
    known, unseen, y_known, y_unseen = train_test_split(rows, y, test_size=0.2, stratify=y, random_state=0)
    trials = []
    for depth, code in itertools.product(DEPTHS, LEAF_CODES):
        for setting in (Setting(depth, *code, rounds) for rounds in ROUNDS):
            booster = setting.booster(known, y_known)
            splits = sum(tree.count("<") for tree in booster.get_dump())
            if splits > MOST_SPLITS:
                break
            trials.append((splits, np.mean(decide(leaf_sums(booster, unseen)) != y_unseen), setting))
    front, least_error = [], 1.0
    for _, error, setting in sorted(trials):
        if error < least_error:
            front, least_error = [*front, setting], error
    return front


def circuit_of(booster: Booster, input_type: str):
    signed, width = input_type[0] == "s", int(input_type[1:])
    pins = FVArray.new(booster.num_features()).quantize(signed, width - signed, 0).as_new()
    return trace(pins, decide(trace_model(booster, inputs=pins, mode="mux")[1]))


def luts_of(circuit) -> int:
    with tempfile.TemporaryDirectory() as folder:
        RTLModel(circuit, folder, "trees").write()
        sources = " ".join(map(str, Path(folder).glob("src/**/*.v")))
        script = f"read_verilog -sv {sources}; {XILINX.yosys.command} -top trees; write_json cells.json"
        subprocess.run(["yosys", "-qq", "-p", script], cwd=folder, check=True)
        cells = json.loads(Path(folder, "cells.json").read_text())["modules"]["trees"]["cells"]
    return sum(cell["type"].startswith(("LUT", "INV")) for cell in cells.values())


def measure(table: Path) -> dict[int, float]:
    with tempfile.TemporaryDirectory() as scratch:
        input_type = save_as_samples(table, Path(scratch, table.name))
        data = dict(np.load(Path(scratch, table.name)))
    classes, y = np.unique(data["y"], return_inverse=True)
    front = best_settings(data["X"], y)

    @cache
    def design(setting: Setting) -> tuple[int, float]:
        circuit = circuit_of(setting.booster(data["X"], y), input_type)
        luts, says = luts_of(circuit), circuit.predict(data["X_test"].astype(float)).ravel().astype(int)
        accuracy = 100 * np.mean(classes[says] == data["y_test"])
        print(f"{table.stem}: {setting}, {luts} LUTs, {accuracy:.2f}%", flush=True)
        return luts, accuracy

    # Synthesis is slow, and LUTs rise with splits, so halving finds the last that fits.
    fitting = {budget: bisect(front, budget, key=lambda setting: design(setting)[0]) for budget in BUDGETS}
    return {budget: design(front[count - 1])[1] if count else np.nan for budget, count in fitting.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, help="a folder of NAME.npz")
    parser.add_argument("--sets", nargs="+", default=SETS)
    arguments = parser.parse_args()
    results = pd.DataFrame({name: measure(arguments.data / f"{name}.npz") for name in arguments.sets})
    print(results.assign(mean=results.mean(axis=1, skipna=False)).T.round(2).to_string())


if __name__ == "__main__":
    main()
