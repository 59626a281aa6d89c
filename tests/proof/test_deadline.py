import subprocess
import sys

# With no cache to speak of, this one operation would walk all 2**60 paths.
ENDLESS = """
import time
from oxidd.bcdd import BCDDManager
from qednet.verify.proof.deciders import Decider, OutOfTime
from qednet.verify.proof.logic import Logic

manager = BCDDManager(100_000, 1, 1)
variables = [manager.var(number) for number in manager.add_vars(60)]

def ones_are_a_multiple_of(count):
    rests = [manager.true()] + [manager.false()] * (count - 1)
    for variable in reversed(variables):
        rests = [variable.ite(rests[i - 1], rests[i]) for i in range(count)]
    return rests[0]

a, b = ones_are_a_multiple_of(3), ones_are_a_multiple_of(5)
try:
    Decider(Logic(), time.monotonic() + 0.2)._in_time(lambda: a ^ b)
except OutOfTime:
    print("stopped")
"""


def test_the_deadline_holds_within_one_operation_on_a_bdd():
    run = subprocess.run([sys.executable, "-c", ENDLESS], capture_output=True, text=True, timeout=60)
    assert (run.returncode, run.stdout, run.stderr) == (0, "stopped\n", "")
