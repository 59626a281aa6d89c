"""The C header of a stream's model, on this machine and on a simulated ATmega328P."""

import numpy as np
import pytest
from msgspec.structs import replace

from benchmarks.microcontroller import run, run_stream
from qednet.model import Columns, Model, SampleType, oracle, stream_oracle
from qednet.model.front_end import Comparator, Counter, Delay, Filter, FrontEnd, Hold, Leak, Pattern, Tap
from tests.c_programs import Program
from tests.hdl_tools import need
from tests.random_front_ends import GATES, random_event_model, random_samples, random_stream_model
from tests.random_nets import random_net
from tests.wide_front_ends import WIDE_TYPES, wide_stream_model

# The stream starts as rubbish, and is reset again in the middle of a window.
_PLAY = """static net_stream_t stream;
    if (n == 0) for (size_t i = 0; i != sizeof stream; i++) ((unsigned char *)&stream)[i] = 0xa5;
    if (n == 0 || n == %d) net_reset(&stream);
    const int index = net_step(&stream, row);
    if (index >= 0) {
        PUT(n) PUT(index)
        net_encode_window(&stream, codes);
        for (int i = 0; i != NET_CODES; i++) PUT(codes[i])
    }"""


def codes_of(model, samples):
    return oracle.codes_of(model.net, stream_oracle.features(model.front_end, samples))


def expect(program, model, given, samples):
    window, hop = model.front_end.window, model.front_end.hop
    cut, lines = window + 3 * hop + hop // 2, []
    for start, stop in ((0, cut), (cut, len(samples))):
        rows, lasts = stream_oracle.windows(model.front_end, samples[start:stop])
        codes = oracle.codes_of(model.net, rows)
        said = oracle.classify(model.net, codes)
        lines.append(np.c_[start + lasts, said, codes][said != model.veto])
    program.expect(model, "net_sample_t", given, _PLAY % cut, np.vstack(lines))


def check(folder, models, **options):
    program = Program()
    for model in models:
        samples = random_samples(model.front_end, 25 * max(model.front_end.hop, 10))
        expect(program, model, samples, samples)
    program.check(folder, **options)


def test_it_equals_the_oracle(tmp_path):
    check(tmp_path, [random_stream_model(3), random_stream_model(5, 2), wide_stream_model("u32,s32")])


def test_events_equal_the_oracles(tmp_path):
    check(tmp_path, [random_event_model(seed) for seed in range(len(GATES))])


@pytest.mark.slow
def test_it_equals_the_oracle_for_every_timing_and_width(tmp_path):
    models = [random_stream_model(seed, 2 + seed % 3) for seed in range(10, 20)]
    check(tmp_path, [*models, *map(wide_stream_model, WIDE_TYPES)])


@pytest.mark.slow
def test_it_is_also_cpp(tmp_path):
    models = [random_stream_model(4), wide_stream_model("u16,s16")]
    check(tmp_path, models, compiler="c++", flags="-x c++ -std=c++11 -O2")


def test_samples_saturate_and_are_packed_as_the_port_takes_them(tmp_path):
    model, program = wide_stream_model("s17,u3"), Program()
    rng = np.random.default_rng(0)
    given = rng.integers(-(2**31), 2**31, (200, 2)) >> rng.integers(32, size=(200, 2))
    samples = given.clip((-(2**16), 0), (2**16 - 1, 7))
    expect(program, model, given, samples)
    pack = "uint8_t x[NET_SAMPLES_BYTES]; net_pack_samples(row, x); PUT(x[0] | x[1] << 8 | x[2] << 16)"
    program.expect(model, "net_sample_t", given, pack, samples[:, 0] % 2**17 + (samples[:, 1] << 17))
    program.check(tmp_path, flags="-std=c99")


@pytest.mark.slow
@pytest.mark.parametrize("design", [*WIDE_TYPES[:4], "u32,s32", 3, 4, 8])
def test_it_is_right_where_int_has_16_bits(tmp_path, design):
    need("avr-gcc", "simavr")
    model = wide_stream_model(design) if isinstance(design, str) else random_stream_model(design)
    samples = random_samples(model.front_end, 150)
    digest = """__extension__({ uint16_t codes[NET_CODES], sum = 0; int index = net_step(&stream, row);
        net_encode_window(&stream, codes);
        for (unsigned i = 0; i != NET_CODES; i++) sum += (2 * i + 1) * codes[i];
        index < 0 ? -1 : (int)((sum ^ index) % 32749u); })"""
    codes, expected = codes_of(model, samples), np.full(len(samples), -1)
    sums = codes @ (2 * np.arange(codes.shape[1]) + 1) % 2**16
    expected[model.front_end.window - 1 :: model.front_end.hop] = (
        sums ^ oracle.classify(model.net, codes)
    ) % 32749
    assert run(model, samples, "net_sample_t", digest, tmp_path).answers == expected.tolist()


def motion_model(rng):
    """As large as the 1,024 iCE40 cells that tell six activities from a phone's six channels."""
    signals = []

    def add(signal):
        signals.append(signal)
        return 5 + len(signals)

    bands = [add(Filter((Tap(c), Tap(add(Leak(2, signal=c)), -1, 2)))) for c in range(2)]
    bits = [
        add(Comparator((Tap([*range(6), *bands][i % 8]),), int(rng.integers(-60, 60)))) for i in range(26)
    ]
    for i in range(33):
        bits.append(add(Delay(signal=bits[-1] if i % 4 else bits[i // 4])))
    for _ in range(25):
        inputs = tuple(rng.choice(bits[:59], 3, replace=False).tolist())
        bits.append(add(Pattern(inputs, tuple(rng.permutation([0, 1] * 4).tolist()))))
    counters = [add(Counter(16 << i % 4, signal=bit)) for i, bit in enumerate(bits[:17] + bits[59:])]
    features = (*counters[3:], *(add(Hold(63, 4, signal=counter)) for counter in counters[:17]))
    front_end = FrontEnd(128, 128, (SampleType(8, True),) * 6, tuple(signals), features)
    net = random_net(3, "vote", [4] * 72, n_units=250, n_experts=100, n_classes=6)
    fields = tuple(replace(f, column=i % 56, shift=0, offset=0) for i, f in enumerate(net.fields))
    net = replace(net, fields=fields, samples=front_end.feature_types)
    return Model(tuple(range(6)), Columns.numeric(6), net, front_end=front_end)


def test_a_design_of_1024_cells_runs_in_200_bytes_of_ram(tmp_path):
    need("avr-gcc", "simavr")
    model = motion_model(np.random.default_rng(0))
    result = run_stream(model, random_samples(model.front_end, 4 * 128), tmp_path)
    assert len(model.front_end.features) < result.ram <= 200
