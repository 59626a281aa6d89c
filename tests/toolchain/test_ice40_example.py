import json
import os
import pty
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.hdl_tools import SCRIPTS, need, warm_up

EXAMPLE = Path(__file__).parents[2] / "examples/ice40_uart"


@pytest.mark.slow
def test_from_a_table_to_a_simulated_board_and_a_bitstream(tmp_path, monkeypatch):
    need("make", "iverilog")
    warm_up("yosys", "nextpnr-ice40")
    monkeypatch.setenv("PATH", str(SCRIPTS), prepend=os.pathsep)
    folder = shutil.copytree(EXAMPLE, tmp_path / "example", ignore=shutil.ignore_patterns("build"))
    quick = "SEARCH=-m 2 -k 2 --input-bits 2 --no-refine"
    output = subprocess.check_output(["make", "sim", "all", quick], cwd=folder, text=True)
    assert "agrees with the model on every row" in output
    answers = (folder / "build/board.txt").read_text().split()
    assert len(answers) == 178 and len(set(answers)) == 3
    assert "PASS at 12.00 MHz" in (folder / "build/route.log").read_text()
    synchronization_word = bytes.fromhex("7eaa997e")
    assert synchronization_word in (folder / "build/top.bin").read_bytes()[:100]


@pytest.mark.slow
def test_from_recordings_to_a_simulated_board_that_names_the_notes(tmp_path, monkeypatch):
    need("make", "iverilog")
    monkeypatch.setenv("PATH", str(SCRIPTS), prepend=os.pathsep)
    folder = shutil.copytree(EXAMPLE, tmp_path / "example", ignore=shutil.ignore_patterns("build"))
    assert "on every window" in subprocess.check_output(["make", "sim", "STREAM=1"], cwd=folder, text=True)
    answers = (folder / "build/stream/board.txt").read_text().split()
    assert len(answers) == 8 and set(answers) == {"low", "middle", "high"}


def test_the_host_speaks_the_protocol_on_a_serial_line(tmp_path):
    (tmp_path / "manifest.json").write_text(json.dumps({"stream": {"beats": 2}, "classes": ["a", "b"]}))
    (tmp_path / "rows.hex").write_text("0d0a\n0311\n")
    board, line = pty.openpty()
    command = [sys.executable, EXAMPLE / "host.py", tmp_path / "manifest.json", "--port", os.ttyname(line)]
    with (
        (tmp_path / "rows.hex").open() as rows,
        subprocess.Popen(command, stdin=rows, stdout=subprocess.PIPE) as host,
    ):
        for row, answer in ((b"\x0a\x0d", b"\x01"), (b"\x11\x03", b"\x00")):
            assert os.read(board, 2) == row
            os.write(board, answer)
        assert host.stdout.read() == b"b\na\n"
    os.close(board)
    os.close(line)
