"""The commands on recordings. Most tests put a fixed design in the search's place, to test all around it."""

import json
import tracemalloc

import numpy as np
import pytest
from msgspec.structs import replace

from qednet.bounds.excerpts import Excerpts
from qednet.data import block
from qednet.flow.report.signals import signal_names
from qednet.model import (
    Columns,
    Direct,
    Evidence,
    Expert,
    Field,
    Model,
    Net,
    SampleType,
    Term,
    Unit,
    oracle,
    stream_oracle,
)
from qednet.model.front_end import Comparator, Counter, Delay, FrontEnd, Hold, Pattern, Tap
from qednet.model.storage import dumps, read_model
from tests.hdl_tools import qed
from tests.random_front_ends import random_samples, random_stream_model
from tests.stream_signals import recordings

FLAGS = ("--window", 16, "--input-type", "s10", "--target", "ice40")
S10 = (SampleType(10, True),)
FRONT_END = FrontEnd(16, 16, S10, (Comparator((Tap(0),), 0), Counter(signal=1, span=16)), (2,))
UNIT, TABLE = Unit((Term(0, 1),), 8), Expert((0,), (0, 1))
NET = Net(2, 2, (Field(0, 4, 0, 0),), (UNIT,), (TABLE,), Direct(), FRONT_END.feature_types)


@pytest.fixture
def searches(monkeypatch):
    """The samples and the settings of each search."""
    calls = []

    def search(samples, types, runs, class_weights, fit_net, settings, progress):
        calls.append((samples, settings))
        return FRONT_END, NET, Evidence()

    monkeypatch.setattr("qednet.learn.streams.fit.fit_stream", search)
    return calls


def arrays(count, seed=0, length=160):
    """The class is the sign of the level."""
    y = np.arange(count).repeat(length) % 2
    samples = np.random.default_rng(seed).integers(-200, 200, len(y)) + 300 * y - 150
    return {"X": samples[:, None], "y": y, "recording": np.arange(count).repeat(length)}


def saved(path, **arrays):
    np.savez(path, **arrays)
    return path


def run(*arguments):
    result = qed(*arguments)
    assert result.exit_code == 0, result.output
    return result


def build(folder, data, *flags):
    result = run("build", saved(folder / "a.npz", **data), "-o", folder / "out", *FLAGS, *flags, "--json")
    return json.loads(result.stdout), result.stderr


@pytest.mark.parametrize("seed", [1, 4, 5, 6])
def test_predict_gives_the_oracle_s_answers_whole_or_in_pieces(seed, tmp_path, monkeypatch):
    model, lengths = random_stream_model(seed), (90, 2, 57)
    front_end = model.front_end
    (tmp_path / "model.json").write_text(dumps(model))
    parts = [random_samples(front_end, length, length) for length in lengths]
    data = saved(tmp_path / "a.npz", X=np.concatenate(parts), recording=np.repeat(["a", "b", "c"], lengths))
    expected = []
    for name, part in zip("ac", parts[::2], strict=True):
        said = oracle.classify(model.net, oracle.codes_of(model.net, stream_oracle.features(front_end, part)))
        expected += [f"{name}\t{front_end.window - 1 + i * front_end.hop}\t{c}" for i, c in enumerate(said)]
    for cells in (2**19, 7):
        monkeypatch.setattr(block, "_BLOCK_CELLS", cells)
        result = run("predict", tmp_path, data, "--positions")
        assert result.stdout.splitlines() == expected and "get no answer: 1 of 3 ('b')" in result.stderr
    labels = [int(line.split()[2]) for line in expected]
    assert json.loads(run("predict", tmp_path, data, "--json").stdout) == labels
    found = json.loads(run("predict", tmp_path, data, "--json", "--positions").stdout)
    assert ["{recording}\t{sample}\t{label}".format(**answer) for answer in found] == expected


@pytest.mark.slow
@pytest.mark.parametrize("command", ["predict", "eval"])
def test_memory_does_not_grow_with_the_recording(command, tmp_path, monkeypatch):
    monkeypatch.setattr(block, "_BLOCK_CELLS", 2**14)
    front_end = replace(FRONT_END, hop=256)
    (tmp_path / "model.json").write_text(dumps(Model((0, 1), Columns.numeric(1), NET, front_end=front_end)))
    peaks = []
    for length in (10**4, 12 * 10**5, 30 * 10**5):  # the first run pays for imports
        samples = np.random.default_rng(0).integers(-200, 200, (length, 1), np.int16)
        data = saved(tmp_path / "a.npz", X=samples, y=np.zeros(length, np.int8))
        tracemalloc.start()
        run(command, tmp_path, data)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.3 * peaks[1]


def test_a_build_counts_recordings_and_trains_once(searches, tmp_path):
    data = saved(tmp_path / "a.npz", **arrays(40))
    result = run("build", data, "-o", tmp_path / "out", *FLAGS)
    assert "Warning" not in result.stderr and [len(samples) for samples, _ in searches] == [32 * 160]
    for text in (
        "320 training windows and 80 held out",
        "512 LUTs, the default",
        "from 8 held-out recordings",
    ):
        assert text in result.stdout
    for text in (
        result.stdout,
        run("inspect", tmp_path / "out").stdout,
        run("eval", tmp_path / "out", data).stdout,
    ):
        assert " row" not in text
    report = (tmp_path / "out/report.html").read_text()
    assert "how often x0 &gt;= 0, in the window" in report and "held-out rows" not in report


def test_groups_are_counted_and_folds_are_run_if_asked_for(searches, tmp_path):
    data = arrays(40)
    built, _ = build(tmp_path, data | {"groups": data["recording"] // 4}, "--folds", 2)
    assert "for a new group" in built["certificate"]["sentence"] and built["certificate"]["groups"] == 2
    assert built["cross_validation"]["groups"] == 10
    assert [len(samples) // 640 for samples, _ in searches] == [8, 5, 5]
    new = arrays(40, 1)
    for groups, doubt in (({}, "name none"), ({"groups": new["recording"] // 4}, "names of training groups")):
        assert (
            doubt
            in run("eval", tmp_path / "out", saved(tmp_path / "b.npz", **new, **groups), "--unseen").stdout
        )


@pytest.mark.parametrize(
    ("count", "flags", "reason"),
    [
        (1, (), "there is only one recording"),
        (2, (), "a class needs each recording"),
        (20, ("--holdout", 0), "no recording was held out"),
        (20, ("--ordered",), "in time order"),
    ],
)
def test_some_builds_get_only_an_estimate(count, flags, reason, searches, tmp_path):
    data = arrays(20)
    order = np.argsort(data["y"], kind="stable") if count == 2 else slice(None)
    data = {"X": data["X"][order], "y": data["y"][order], "recording": data["recording"] * count // 20}
    certificate = build(tmp_path, data, *flags)[0]["certificate"]
    assert certificate["error_bound"] is None and reason in certificate["withheld"]


def test_samples_that_were_trained_on_are_not_certified_wherever_they_are_cut(searches, tmp_path):
    old, new = arrays(20), arrays(20, 1)
    mixed = new | {"X": np.r_[old["X"][5:150], new["X"][145:]]}
    built, warnings = build(tmp_path, old | {f"{name}_test": values for name, values in mixed.items()})
    assert built["certificate"]["error_bound"] is None and "share samples" in warnings
    for data, is_certified in ((mixed, False), (new, True)):
        result = run("eval", tmp_path / "out", saved(tmp_path / "b.npz", **data), "--unseen", "--json")
        assert json.loads(result.stdout)["certified_here"] == is_certified
    del new["recording"]
    assert (
        "only one recording"
        in run("eval", tmp_path / "out", saved(tmp_path / "b.npz", **new), "--unseen").stdout
    )


def test_silence_and_a_steady_tone_are_no_copies():
    tone = np.r_[np.zeros(500), np.tile([0, 90, 0, -90], 500)].astype(int)[:, None]
    trained, offered = Excerpts(), Excerpts()
    for excerpts, samples in ((trained, tone[600:]), (trained, tone[:400]), (offered, tone)):
        excerpts.add(samples, True, np.arange(len(samples)) > 70)
    assert not offered.shares_any(trained)


def test_a_smooth_recording_is_known_as_a_whole_however_it_is_fed():
    steps, trained = np.arange(900)[:, None] // 70, Excerpts()
    trained.add(steps, True, np.ones(900, bool))
    for samples, is_copy in ((steps, True), (steps + 1, False)):
        offered = Excerpts()
        for start in range(0, 900, 30):
            offered.add(samples[start : start + 30], start == 0, np.ones(30, bool))
        assert offered.shares_any(Excerpts.loads(trained.dumps())) == is_copy


def test_a_window_across_two_labels_is_scored_by_its_last_sample(tmp_path):
    (tmp_path / "model.json").write_text(dumps(Model((0, 1), Columns.numeric(1), NET, front_end=FRONT_END)))
    data = saved(tmp_path / "a.npz", X=np.full((32, 1), -5), y=np.arange(32) // 31)
    assert json.loads(run("eval", tmp_path, data, "--json").stdout)["confusion"] == [[1, 0], [1, 0]]


def test_an_automatic_budget_is_chosen_without_the_held_out_recordings(searches, tmp_path):
    built, _ = build(tmp_path, arrays(40), "--luts", "auto")
    assert [(len(samples) // 160, s.luts, s.effort) for samples, s in searches] == [
        (24, 128, 0.1),
        (32, 128, 1),
    ]
    assert built["curve"] == [{"area": 128, "accuracy": 1.0}]


def test_a_sweep_keeps_recordings_whole_and_resumes(searches, tmp_path):
    flags = (
        "sweep",
        saved(tmp_path / "a.npz", **arrays(50)),
        "-o",
        tmp_path / "s",
        *FLAGS,
        "--luts",
        "128,256",
    )
    for _ in range(2):
        assert "if recordings are independent draws" in run(*flags, "-j", 1).stdout
    assert [len(samples) // 160 for samples, _ in searches] == [32, 32]


def test_what_is_for_rows_refuses_a_stream_by_name(tmp_path):
    (tmp_path / "model.json").write_text(dumps(Model((0, 1), Columns.numeric(1), NET, front_end=FRONT_END)))
    data = saved(tmp_path / "a.npz", **arrays(4))
    for arguments in (
        ("encode", tmp_path, data),
        ("bounds", "model", tmp_path),
        ("compare", data, "--window", 8),
    ):
        result = qed(*arguments)
        assert result.exit_code == 1 and f"qed {arguments[0]}" in result.stderr and "stream" in result.stderr
    assert "--window" in qed("build", data, "--recording", "recording").stderr


@pytest.mark.parametrize("quality", ["frequency", "energy", None])
def test_a_table_of_samples_draws_a_warning(quality, recwarn):
    from qednet.bounds.dependence.samples import doubt_samples

    samples, y = recordings(quality or "level", 12, 0, 256)
    y = y.repeat(256)
    doubt_samples(samples.reshape(-1, 1), y if quality else np.sort(y))
    assert ["window" in str(warning.message) for warning in recwarn] == [True] * bool(quality)


def test_a_signal_is_said_in_words():
    delays = tuple(Delay(signal=n) for n in (1, 2, 3))
    signals = (Comparator((Tap(0),), 12), *delays, Pattern((1, 4), (0, 1, 1, 0)), Counter(signal=5, span=4))
    front_end = FrontEnd(16, 16, S10, (*signals, Hold(signal=6, left=7, bits=2)), (6, 7))
    net = replace(
        NET, fields=(Field(0, 2, 0, 0),), q_layer=(Unit((Term(0, 1),), 2),), samples=front_end.feature_types
    )
    names = signal_names(Model((0, 1), Columns.numeric(1, ["ax"]), net, front_end=front_end))
    said = "how often ax >= 12 differs from itself 3 samples before"
    assert names[6:] == [f"{said}, in the last quarter", f"{said}, in quarter 2 of 4"]
    for seed in range(10):
        assert all(signal_names(random_stream_model(seed)))


@pytest.mark.slow
def test_from_recordings_to_a_simulated_design(tmp_path):
    samples, y = recordings("frequency", 60, 0, 128)
    data = saved(tmp_path / "a.npz", X=samples.transpose(0, 2, 1), y=y)
    flags = "--window", 64, "--input-type", "s10", "--target", "ice40", "--luts", 128, "--effort", 0.05
    built = json.loads(run("build", data, "-o", tmp_path / "out", *flags, "--json").stdout)
    assert built["accuracy"] > 0.85 and built["luts"] <= 128 and built["certificate"]["groups"] == 12
    assert read_model(tmp_path / "out").front_end.window == 64
    run("export", tmp_path / "out", "-o", tmp_path / "export", "--data", data)
    assert "PASS" in run("sim", tmp_path / "export", "--data", data, "--simulator", "icarus").stdout
