import json

import numpy as np
import pytest
from cocotb_tools.check_results import get_results
from cocotb_tools.runner import get_runner

from qednet.model import oracle
from tests.hdl_tools import need, write
from tests.random_nets import random_net


@pytest.mark.quick_one_in(3)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"pipeline": 5, "scores": True},
        {"pipeline": 2, "bus_width": 8, "scores": True, "style": "threshold"},
    ],
    ids=str,
)
def test_an_independent_client_loses_and_repeats_nothing(tmp_path, options):
    need("iverilog")
    net = random_net(7, "vote", field_bits=[8, 8, 5], n_units=12, n_experts=12, n_classes=3)
    write(tmp_path, net, interface="axis", **options)
    manifest = json.loads((tmp_path / "manifest.json").read_text())
    stream, scores = manifest["stream"], manifest["scores"]

    def pair(sent):
        """The bytes of a row and of its result. Each field is one byte, and the last has three spare bits."""
        codes = np.array([[*sent, 0, 0][:3]]) & [255, 255, 31]
        result = int(oracle.classify(net, codes)[0])
        for c, score in enumerate(oracle.scores(net, codes)[0].tolist() if scores else []):
            result += (score - scores["offset"]) << (stream["scores_lsb"] + c * scores["width"])
        return bytes(sent).hex(), result.to_bytes(stream["result_width"] // 8, "little").hex()

    rows = np.random.default_rng(0).integers(256, size=(200, 3)).tolist()
    pairs = [pair(row) for row in rows]
    assert len({result for _, result in pairs}) > 1
    short_pairs = [pair(row[: 1 + i % 2]) for i, row in enumerate(rows[:10])]
    (tmp_path / "case.json").write_text(
        json.dumps({"stream": stream, "pairs": pairs, "short_pairs": short_pairs})
    )

    runner = get_runner("icarus")
    sources = sorted(tmp_path.glob("rtl/*.v"))
    runner.build(sources=sources, hdl_toplevel=manifest["top"], build_dir=tmp_path, timescale=("1ns", "1ps"))
    results = runner.test("tests.hdl.stream_client", hdl_toplevel=manifest["top"], build_dir=tmp_path, seed=0)
    assert get_results(results) == (4, 0)
