"""Sends the lines of its input to the board, and prints the label of each answer.

A line is a row as `qed encode` prints it, or for a stream one whole number for each channel, between commas.
"""

import argparse
import json
import os
import subprocess
import sys
import termios
import time
import tty
from itertools import pairwise
from pathlib import Path


def sample_word(line: str, channels: list[dict]) -> int:
    word = 0
    for text, channel in zip(line.split(","), channels, strict=True):
        size = 1 << channel["bits"]
        lowest = -size // 2 if channel["type"].startswith("s") else 0
        word |= min(max(int(text), lowest), lowest + size - 1) % size << channel["lsb"]
    return word


def questions(lines: list[str], manifest: dict) -> list[bytes]:
    """The bytes to send before each answer: a row, or the samples that complete a window."""
    beats = manifest["stream"]["beats"]
    if "window" not in manifest:
        return [int(line, 16).to_bytes(beats, "little") for line in lines]
    samples = [sample_word(line, manifest["inputs"]).to_bytes(beats, "little") for line in lines]
    ends = range(manifest["window"], len(samples) + 1, manifest["hop"])
    return [b"".join(samples[start:end]) for start, end in pairwise([0, *ends])]


def ask_board(port: str, rows: list[bytes]) -> list[int]:
    line = os.open(port, os.O_RDWR | os.O_NOCTTY)
    tty.setraw(line)
    settings = termios.tcgetattr(line)
    settings[tty.ISPEED] = settings[tty.OSPEED] = termios.B115200
    settings[tty.CC][termios.VMIN], settings[tty.CC][termios.VTIME] = 0, 20  # a read gives up after 2 s
    time.sleep(0.2)  # long enough for the board to drop any half-sent row
    termios.tcsetattr(line, termios.TCSAFLUSH, settings)
    answers = []
    for row in rows:
        os.write(line, row)
        if not (answer := os.read(line, 1)):
            sys.exit(f"No answer on {port}. Is the board programmed, and is this its second serial port?")
        answers.append(answer[0])
    return answers


def ask_simulation(board: str, rows: list[bytes]) -> list[int]:
    sent = " ".join(str(byte) for row in rows for byte in row)
    return [
        int(word) for word in subprocess.check_output(["vvp", "-n", board], input=sent, text=True).split()
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=Path)
    link = parser.add_mutually_exclusive_group(required=True)
    link.add_argument("--port", help="the board's serial port, such as /dev/ttyUSB1")
    link.add_argument("--simulate", metavar="VVP", help="board_tb.v as Icarus compiled it")
    args = parser.parse_args()

    manifest = json.loads(args.manifest.read_text())
    rows = questions([line for line in sys.stdin if line.strip()], manifest)
    for index in ask_board(args.port, rows) if args.port else ask_simulation(args.simulate, rows):
        print(manifest["classes"][index])


if __name__ == "__main__":
    main()
