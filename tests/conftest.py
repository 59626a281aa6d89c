"""Parts the quick suite, which plain `pytest` runs, from the slow one."""

import os
from collections import Counter

import pytest

# Idle threads sleep at once. By default they spin, on the cores that the other test processes need.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")


@pytest.hookimpl(tryfirst=True)  # before -m selects
def pytest_collection_modifyitems(items):
    cases = Counter()
    for item in items:
        if mark := item.get_closest_marker("quick_one_in"):
            if cases[item.function] % mark.args[0]:
                item.add_marker(pytest.mark.slow)
            cases[item.function] += 1
