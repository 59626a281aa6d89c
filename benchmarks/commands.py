"""Running `qed` as a user does, for the scripts beside this one."""

import json
import os
import subprocess
import sys
import tempfile
import time
from typing import NamedTuple

QED = [sys.executable, "-m", "qednet"]


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mb: float


def qed(*arguments: object, check: bool = True) -> dict:
    """What the command prints with --json."""
    command = [*QED, *map(str, arguments), "--json"]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=check).stdout)


def cost_of(*arguments: object) -> Cost:
    with tempfile.TemporaryFile("w+") as output:
        started = time.perf_counter()
        child = subprocess.Popen([*QED, *map(str, arguments)], stdout=output, stderr=output)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - started
        if status:
            output.seek(0)
            sys.exit(output.read())
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(seconds, usage.ru_utime + usage.ru_stime, peak_bytes / 1e6)
