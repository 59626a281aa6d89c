"""What the hardware tests share."""

import fcntl
import functools
import os
import shutil
import subprocess
import sysconfig
import tempfile
import warnings
from pathlib import Path

import pytest
from click.testing import CliRunner

from qednet._support.errors import QedWarning
from qednet.backends.hdl.design import HardwareOptions, design_files
from qednet.backends.hdl.folder import write_design
from qednet.cli import main
from qednet.model import Net
from qednet.model.storage import dumps
from qednet.verify.toolchain.simulation import simulate
from tests.random_nets import as_model

SCRIPTS = Path(sysconfig.get_path("scripts"))


def need(*tools):
    """Skips the test where a tool is missing, except in CI, which must have them all."""
    for tool in tools:
        if not shutil.which(tool):
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{tool} is not installed")


@functools.cache
def warm_up(*tools):
    """YoWASP compiles a tool on first use, and two test processes must not do so at once."""
    with open(Path(tempfile.gettempdir(), f"qednet-yowasp-{os.getuid()}.lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for tool in tools:
            subprocess.run([SCRIPTS / f"yowasp-{tool}", "--version"], check=True, capture_output=True)


def write(folder, model, codes=None, **options):
    """Writes the design of a model or a bare net."""
    model = as_model(model) if isinstance(model, Net) else model
    with warnings.catch_warnings():
        # Random nets have fields that few integer samples reach.
        warnings.simplefilter("ignore", QedWarning)
        files = design_files(model, HardwareOptions(**options), codes)
    write_design(folder, files | {"model.json": dumps(model)})
    return folder


def assert_passes(folder, stimuli=None):
    need("iverilog")
    result = simulate(folder, stimuli)
    assert result.passed, result
    return result


def assert_lint_clean(*folders):
    need("verilator")
    sources = [path for folder in folders for path in sorted(folder.glob("rtl/*.v"))]
    waivers = ["-Wno-MULTITOP"] if len(folders) > 1 else []
    run = subprocess.run(["verilator", "--lint-only", "-Wall", *waivers, *sources], capture_output=True)
    # Later versions report on a clean run too, but only a warning or an error starts with %.
    assert run.returncode == 0 and b"%" not in run.stderr, run.stderr.decode()


def qed(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def replace_in(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))
