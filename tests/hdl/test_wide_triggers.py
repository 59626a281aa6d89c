"""Triggers and latches on the widest and narrowest samples, in every back end."""

import numpy as np
import pytest
from msgspec.structs import replace

from qednet.backends.engine.front_end import FrontEndRunner
from qednet.model import SampleType, stream_oracle
from qednet.model.front_end import Comparator, Delay, Extreme, FrontEnd, Latch, Tap, Trigger
from tests.export.test_c_stream import check
from tests.hdl_tools import assert_passes, need, write
from tests.random_front_ends import random_samples, random_stream_model


@pytest.mark.slow
@pytest.mark.parametrize(("name", "language"), [("u32", "verilog"), ("s32", "vhdl"), ("s1", "verilog")])
def test_they_equal_the_oracle(tmp_path, name, language):
    need("ghdl" if language == "vhdl" else "iverilog")
    kind = SampleType.named(name)
    jumps = Comparator((Tap(0), Tap(1, -1)), (kind.highest - kind.lowest) // 4 + 1)
    above = Comparator((Tap(0), Tap(3, -1)), 1)
    signals = Delay(signal=0), jumps, Latch(signal=1), above, Latch(signal=4), Extreme(4, signal=0)
    front_end = FrontEnd(6, 5, (kind,), signals, (3, 5, 6), Trigger(2, 2, 1))
    samples, model = (
        random_samples(front_end, 300),
        replace(random_stream_model(0, 3, front_end), background=0),
    )
    found, due = FrontEndRunner(front_end).feed(samples), stream_oracle.windows(front_end, samples)
    assert len(due[1]) > 20 and all(map(np.array_equal, found, due))
    check(tmp_path, [model])
    assert assert_passes(write(tmp_path / "design", model, [samples], language=language)).answers > 20
