"""Output is whole, whatever ends the process that writes it."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from qednet._support.files import write_file, write_files

EARLIER = {"a": "old", "b": "old", "stale": "old"}
SIGNALLED_AMONG_RENAMES = """
import itertools, os, signal, sys
from qednet._support.files import write_files
folder, ending, moves, is_ignored = sys.argv[1], *map(int, sys.argv[2:])
signal.signal(ending, signal.SIG_IGN if is_ignored else signal.SIG_DFL)
replace, count = os.replace, itertools.count()
def signalled_replace(source, target):
    replace(source, target)
    if next(count) >= moves:
        os.kill(os.getpid(), ending)
os.replace = signalled_replace
write_files(folder, dict.fromkeys("abc", "new"), ["stale"])
"""


def write_and_signal(folder, ending, moves, is_ignored=0):
    write_files(folder, EARLIER)
    command = [sys.executable, "-c", SIGNALLED_AMONG_RENAMES, folder, *map(str, (ending, moves, is_ignored))]
    status = subprocess.run(command).returncode
    return status, {path.name: path.read_text() for path in folder.iterdir()}


@pytest.mark.quick_one_in(5)
@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize("moves", range(4))
def test_a_signal_among_the_renames_ends_the_process_with_the_earlier_files(tmp_path, ending, moves):
    assert write_and_signal(tmp_path, ending, moves) == (-ending, EARLIER)


def test_a_signal_that_is_ignored_stays_so(tmp_path):
    assert write_and_signal(tmp_path, signal.SIGHUP, 1, is_ignored=1) == (0, dict.fromkeys("abc", "new"))


def test_any_thread_can_write_and_no_handler_is_left(tmp_path):
    handler = signal.getsignal(signal.SIGTERM)
    write_file(tmp_path / "a", "main")
    with ThreadPoolExecutor(1) as pool:
        pool.submit(write_file, tmp_path / "a", "other").result()
    assert (tmp_path / "a").read_text() == "other" and signal.getsignal(signal.SIGTERM) == handler


def test_no_output_is_made_in_a_private_folder(tmp_path, monkeypatch):
    """On Windows, a file keeps the permissions of the folder in which it was made."""
    (tmp_path / "plain").mkdir()
    replace, modes = os.replace, []

    def watched_replace(source, target):
        modes.append(source.parent.stat().st_mode)
        replace(source, target)

    monkeypatch.setattr(os, "replace", watched_replace)
    write_files(tmp_path, EARLIER)
    assert set(modes) == {(tmp_path / "plain").stat().st_mode}
