import subprocess
import sys

import pytest

LATE = """
import time
from oxidd.bcdd import BCDDManager
from qednet.verify.proof import deciders
from qednet.verify.proof.logic import Logic

manager = BCDDManager(100_000, 1, 1)
variables = [manager.var(number) for number in manager.add_vars(60)]

def ones_are_a_multiple_of(count):
    rests = [manager.true()] + [manager.false()] * (count - 1)
    for variable in reversed(variables):
        rests = [variable.ite(rests[i - 1], rests[i]) for i in range(count)]
    return rests[0]

a, b = ones_are_a_multiple_of(3), ones_are_a_multiple_of(5)
deciders.LAST_WAIT = {wait}

def short_operations(until):
    while time.monotonic() < until:
        a ^ variables[0]

try:
    deciders.Decider(Logic(), time.monotonic() + 0.2)._in_time(lambda: {work})
except deciders.OutOfTime:
    print("stopped")
"""


# With no cache to speak of, a ^ b would walk all 2**60 paths. The others would return as Python shuts down.
@pytest.mark.parametrize(("work", "wait"), [("a ^ b", 0), ("short_operations(time.monotonic() + 0.8)", 50)])
def test_the_deadline_holds_within_work_on_a_bdd_and_the_process_ends_well(work, wait):
    script = LATE.format(work=work, wait=wait)
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=60)
    assert (run.returncode, run.stdout, run.stderr) == (0, "stopped\n", "")
