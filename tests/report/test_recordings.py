import re
from types import SimpleNamespace

import numpy as np
import pytest
from msgspec.structs import replace

from qednet.backends.engine.front_end import window_rows
from qednet.backends.hdl.options import HardwareOptions
from qednet.backends.hdl.ports import Ports
from qednet.data.recordings import Recordings
from qednet.flow.report.page import report_html
from qednet.flow.report.recordings import COLUMNS, draw_stream, traces
from qednet.flow.report.signals import signal_names, stretch_of
from qednet.model import Column, Columns, SampleType, oracle, stream_oracle
from qednet.model.front_end import Comparator, Counter, Extreme, FrontEnd, Hold, Tap
from tests.random_front_ends import random_front_end, random_samples, random_stream_model
from tests.report.test_page import HOSTILE, SECTIONS, Page


def recordings_of(model, windows=6):
    """One of each class."""
    front_end, count = model.front_end, len(model.classes)
    length = front_end.window + (windows - 1) * front_end.hop
    samples = np.vstack([random_samples(front_end, length, seed) for seed in range(count)])
    y, edges = np.arange(count).repeat(length), np.arange(count + 1) * length
    classes = np.array(model.classes)
    return Recordings(samples, classes, y, edges, classes, False, model.columns)


def render(model):
    data, ports = recordings_of(model), Ports(model, HardwareOptions("core"))
    rows, last = window_rows(model.front_end, data.samples, data.edges)
    pictures = draw_stream(model, data, data)
    return report_html(model, ports.manifest(), rows, data.y[last], ports.area(), pictures)


def columns_of(path):
    return [column for span in re.findall(r"M(\d+) 0H(\d+)", path) for column in range(*map(int, span))]


@pytest.mark.parametrize("seed", range(30))
def test_a_register_holds_what_its_shaded_stretch_gave_it(seed):
    front_end = random_front_end(seed)
    blocks = [n for n, signal in front_end.numbered.items() if isinstance(signal, Counter | Extreme)]
    front_end = replace(front_end, features=(*blocks, *front_end.features))
    samples = random_samples(front_end, front_end.window + 30 * front_end.hop, seed)
    given, row = (
        traces(front_end, front_end.features, samples),
        stream_oracle.features(front_end, samples)[-1],
    )
    for column, feature in enumerate(front_end.features):
        register, later, length = stretch_of(front_end, feature)
        taken = given[::-1, column][later : later + length]
        if isinstance(register, Counter | Extreme):
            value = taken[:-1].sum()
            if isinstance(register, Extreme):
                value = taken.min() if register.lowest else taken.max()
        elif isinstance(register, Hold):
            value = np.clip(taken[0] - register.offset, 0, 2**register.bits - 1)
        else:
            continue
        holds, signal = [], front_end.numbered[feature]
        while signal is not register:
            holds, signal = [signal, *holds], front_end.numbered[signal.signal]
        for hold in holds:
            value = np.clip((value >> hold.drop) - hold.offset, 0, 2**hold.bits - 1)
        assert value == row[column]


def test_a_count_that_is_held_for_hops_is_told_by_its_place_in_the_window():
    signals = (Comparator((Tap(0),), 5), Counter(16, signal=1), Hold(15, 4, signal=2), Hold(15, 4, signal=3))
    front_end = FrontEnd(64, 16, (SampleType(8, True),), signals, (2, 3, 4))
    names = signal_names(SimpleNamespace(front_end=front_end, columns=Columns.numeric(1)))
    assert names[2:] == [
        f"how often x0 >= 5, in {part}" for part in ("the last quarter", "quarter 3 of 4", "quarter 2 of 4")
    ]


@pytest.mark.parametrize("seed", [0, 3, 5, 6])
def test_the_strips_show_the_oracles_answers_and_mistakes(seed):
    model = random_stream_model(seed)
    front_end, data = model.front_end, recordings_of(model)
    played = draw_stream(model, data, data).recordings
    assert len(played) == 3
    for label, (piece, drawn) in enumerate(zip(data.pieces(), played, strict=True)):
        answers = oracle.predict(model.net, stream_oracle.features(front_end, piece.samples))
        ends = front_end.window - 1 + front_end.hop * np.arange(len(answers))
        moments = np.arange(COLUMNS // 3) * len(piece.samples) // (COLUMNS // 3)
        expected = answers[ends.searchsorted(moments)]
        assert {c: answer for answer, path in drawn.answers.items() for c in columns_of(path)} == dict(
            enumerate(expected)
        )
        assert columns_of(drawn.mistakes) == np.flatnonzero(expected != label).tolist()
        assert drawn.labels == {label: f"M0 0H{COLUMNS // 3}"}


def test_a_lone_answer_at_the_start_of_a_long_hop_is_drawn():
    model = random_stream_model(0)
    data = recordings_of(model, windows=500)
    model = replace(model, front_end=replace(model.front_end, hop=5_000))
    for drawn in draw_stream(model, data, data).recordings:
        assert list(drawn.answers.values()) == ["M0 0H1"]


@pytest.mark.parametrize("seed, n_classes", [(1, 2), (4, 30), (7, 3), (8, 10), (9, 3)])
def test_a_stream_gives_a_whole_small_page(seed, n_classes):
    html = render(random_stream_model(seed, n_classes))
    found = {value for key, value in Page(html).attributes if key == "id"}
    assert found == SECTIONS - {"certificate", "confusion"} | {"answers"}
    assert not re.search(r"\b(nan|inf|None)\b", html) and len(html) < 200_000


def test_names_of_classes_channels_and_recordings_stay_text():
    def page(text):
        model = random_stream_model(3)
        inputs = tuple(Column(f"{text}{i}", i) for i in range(len(model.front_end.channels)))
        classes = tuple(f"{text}{i}" for i in range(3))
        return Page(render(replace(model, classes=classes, columns=Columns(inputs, len(inputs)))))

    hostile = page(HOSTILE)
    assert hostile.tags == page("plain").tags and HOSTILE in hostile.text
