"""Compiled code is reused until anything that it was compiled from changes."""

import importlib
import os
import sys

import pytest

SOURCES = {
    "main": """
from numba.extending import intrinsic
from qednet._support.jit import kernel
from toy import constants
from toy.callees import Pair, Shade, compiled, inlined, overloaded
from toy.constants import DERIVED, TABLE
from toy.emitting import emit

@intrinsic
def primitive(context, x):
    return x(x), lambda context, builder, signature, args: emit(builder, args[0])

@kernel
def total(pair):
    x = pair.first
    called = compiled(x) + inlined(x) + primitive(x) + overloaded(x) + later(x)
    return called + constants.DOTTED + DERIVED + TABLE[1500] + Shade.DARK.value

@kernel
def later(x):
    return x + 100
""",
    "callees": """
from enum import Enum
from typing import NamedTuple
from numba.extending import overload
from qednet._support.jit import helper, kernel
from toy.constants import DEFAULT, FOR_CALLEE, FOR_OVERLOAD

class Pair(NamedTuple):
    first: int; other: int

class Shade(Enum):
    DARK = 200

@kernel
def compiled(x, step=DEFAULT):
    return x + 300 + FOR_CALLEE + step

@helper
def inlined(x):
    return x + 400

def overloaded(x): ...

@overload(overloaded)
def implementation(x):
    return lambda x: x + FOR_OVERLOAD
""",
    "emitting": """
def emit(builder, x):
    return builder.add(x, x.type(500))
""",
    "constants": """
import numpy as np
from toy.base import BASE
DOTTED, FOR_CALLEE, FOR_OVERLOAD, DEFAULT = 600, 700, 800, 900
DERIVED = BASE + 1
TABLE = np.zeros(3000, int)
TABLE[1500] = 1000
""",
    "base": "BASE = 1100",
    "unrelated": "VALUE = 1300",
}


class Toy:
    def __init__(self, folder):
        self.folder = folder

    def edit(self, module, old, new):
        path = self.folder / f"{module}.py"
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))

    def forget(self):
        for name in [name for name in sys.modules if name.partition(".")[0] == "toy"]:
            del sys.modules[name]

    def load(self):
        """As a new process would."""
        self.forget()
        importlib.invalidate_caches()
        return importlib.import_module("toy.main")

    def run(self, main=None):
        """The kernel's result, and whether it had to be compiled."""
        main = main or self.load()
        return main.total(main.Pair(first=0, other=1)), bool(main.total.stats.cache_misses)


@pytest.fixture
def toy(tmp_path, monkeypatch):
    (tmp_path / "toy").mkdir()
    for module, source in SOURCES.items():
        (tmp_path / f"toy/{module}.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr("numba.config.CACHE_DIR", "")
    toy = Toy(tmp_path / "toy")
    yield toy
    toy.forget()


@pytest.mark.slow
def test_every_edit_that_the_kernel_reaches_takes_effect(toy):
    expected, _ = toy.run()
    numbers = {"main": [100], "callees": [200, 300, 400], "emitting": [500]}
    for module, values in ({"constants": [600, 700, 800, 900, 1000], "base": [1100]} | numbers).items():
        for value in values:
            toy.edit(module, str(value), str(value + 1))
            expected += 1
            assert toy.run() == (expected, True), value
    assert len(list(toy.folder.glob("__pycache__/main.total.*.nbc"))) == 1


def test_edits_to_files_that_it_does_not_import_compile_nothing(toy):
    result, _ = toy.run()
    toy.edit("unrelated", "1300", "1301")
    os.utime(toy.folder / "callees.py")
    assert toy.run() == (result, False)


def test_an_edit_between_the_import_and_the_first_call_is_not_lost(toy):
    main = toy.load()
    toy.edit("emitting", "500", "501")
    result, _ = toy.run(main)
    assert toy.run() == (result + 1, True)


def test_with_nowhere_to_write_each_process_compiles(toy, monkeypatch):
    blocked = toy.folder / "__pycache__"
    blocked.touch()  # a file in the way stops even root, whom permissions do not
    for variable in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(variable, str(blocked))
    first, second = toy.run(), toy.run()
    assert first == second and second[1]


def test_a_full_disk_loses_no_result(toy, monkeypatch):
    def full(*arguments):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "replace", full)
    assert toy.run()[0] == sum(range(100, 1200, 100)) + 1
