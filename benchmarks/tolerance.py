"""How often the bound on a number's error is false, on sources whose true law is known."""

import argparse
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.bounds.error_laws import SOURCES

CASES = [
    ("rows", 59),
    ("rows", 2000),
    ("weighted rows", 2000),
    ("groups", 20),
    ("groups", 100),
    ("weighted groups", 100),
    ("groups of equal rows", 100),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=600)
    parser.add_argument("--delta", type=float, default=0.05)
    arguments = parser.parse_args()

    print("| Source | Draws | Share | False | False if taken as plain rows |")
    print("|---|--:|--:|--:|--:|")
    for name, draws in CASES:
        failures, certificate = SOURCES[name].failures(draws, arguments.delta, arguments.trials)
        plain = "-"
        if name != "rows":
            plain = f"{SOURCES[name].failures(draws, arguments.delta, arguments.trials // 5, False)[0]:.0%}"
        print(f"| {name} | {draws:,} | {certificate.share:.0%} | {failures:.1%} | {plain} |", flush=True)


if __name__ == "__main__":
    main()
