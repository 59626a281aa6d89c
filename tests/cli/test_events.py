"""`--events`, from a file to a proved design."""

import json

import numpy as np
import pytest

import qednet
from qednet import QEDClassifier
from qednet._support.errors import QedError
from qednet.flow.streams import TRIGGER_SAW
from qednet.model import oracle, stream_oracle
from qednet.model.storage import read_model
from tests.event_signals import bursts, pulses
from tests.hdl_tools import need, qed

slow = pytest.mark.slow
EVENTS = ["--window", 24, "--events", "--background", 0, "--input-type", "u12", "--target", "ice40"]
QUICK = ["--effort", 0.01, "--luts", 350, "-j", 1]


def run(*arguments):
    result = qed(*arguments, "--json")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def save(path, samples, labels):
    lines = (f"{value},{label}\n" for value, label in zip(samples[:, 0].tolist(), labels, strict=True))
    path.write_text("adc,label\n" + "".join(lines))
    return path


def answers(folder, data):
    lines = [line.split("\t") for line in qed("predict", folder, data, "--positions").stdout.splitlines()]
    return np.array([int(line[1]) for line in lines]), np.array([float(line[2]) for line in lines])


@pytest.fixture(scope="module")
def counter(tmp_path_factory):
    """It finds pulses of one class, which fall from a high pedestal."""
    folder = tmp_path_factory.mktemp("counter")
    data = save(folder / "scope.csv", *pulses(20_000, 0, -1, 3600, n_classes=1)[:2])
    return folder / "out", data, run("build", data, "-o", folder / "out", *EVENTS)


@pytest.fixture(scope="module")
def sorter(tmp_path_factory):
    """It tells two classes apart, among glitches."""
    folder = tmp_path_factory.mktemp("sorter")
    (X, y, _), (X_test, y_test, _) = (
        pulses(n, seed, glitches=n // 600) for seed, n in enumerate([90_000, 40_000])
    )
    np.savez(folder / "data.npz", X=X, y=y, X_test=X_test, y_test=y_test)
    return (
        folder / "out",
        X_test,
        y_test,
        run("build", folder / "data.npz", "-o", folder / "out", *EVENTS, *QUICK),
    )


def test_one_class_needs_only_a_trigger(counter):
    folder, _, built = counter
    assert built["classes"] == [1] and built["luts"] < 60 and built["measured_on"] == "held-out"
    assert built["events"]["found"] == built["events"]["right"] > 0.9
    assert "only one recording" in built["certificate"]["withheld"]
    assert "false answers in a million samples" in (folder / "report.html").read_text()
    assert "fires when - (adc" in qed("inspect", folder).stdout


@pytest.mark.parametrize("pedestal", [1500, 3900])
def test_it_follows_another_pedestal(counter, tmp_path, pedestal):
    samples, y, _ = pulses(20_000, 1, -1, pedestal, n_classes=1)
    data = save(tmp_path / "new.csv", samples, y)
    events, (places, _) = run("eval", counter[0], data)["events"], answers(counter[0], data)
    assert events["marks"] == np.count_nonzero(y) and events["found"] == len(places) / events["marks"] > 0.95
    assert events["false_per_million"] == 0 and 0 < events["delay"] <= events["longest_delay"] < 8


def test_marks_may_be_intervals_spans_or_lone_labels(counter, tmp_path):
    samples, y, _ = pulses(20_000, 1, -1, 3600, n_classes=1, least=12)
    marks, due = np.flatnonzero(y), run("eval", counter[0], save(tmp_path / "a.csv", samples, y))["events"]
    assert run("eval", counter[0], save(tmp_path / "b.csv", samples, np.where(y, "1", "")))["events"] == due
    spans = np.convolve(y, np.ones(10, int))[: len(y)]
    assert run("eval", counter[0], save(tmp_path / "c.csv", samples, spans))["events"] == due
    np.savetxt(tmp_path / "d.csv", samples, "%d", header="adc", comments="")
    for length in (0, 40):  # instants, and intervals that overlap
        (tmp_path / "marks.csv").write_text(
            "start,end,label\n" + "".join(f"{m},{m + length},1\n" for m in marks)
        )
        assert (
            run("eval", counter[0], tmp_path / "d.csv", "--intervals", tmp_path / "marks.csv")["events"]
            == due
        )


def test_answers_with_no_mark_are_false(counter, tmp_path):
    samples, y, _ = pulses(10_000, 1, -1, 3600, n_classes=1)
    data = save(tmp_path / "unmarked.csv", samples, 0 * y)
    events = run("eval", counter[0], data, "--unseen")["events"]
    assert (
        events["found"] is None and events["false_per_million"] == 100 * len(answers(counter[0], data)[0]) > 0
    )
    assert "in a million samples" in qed("eval", counter[0], data).stdout
    silent = run("eval", counter[0], save(tmp_path / "flat.csv", 0 * samples + 3600, y))
    assert silent["events"]["found"] == 0 and silent["error"] == 1 and silent["recall"] == [0]


def test_many_recordings_earn_a_certificate(counter, tmp_path):
    parts = [pulses(1_500, seed, -1, 3600, n_classes=1) for seed in range(10, 50)]
    X, y, _ = map(np.concatenate, zip(*parts, strict=True))
    np.savez(tmp_path / "runs.npz", X=X, y=y, recording=np.arange(len(y)) // 1_500)
    found = run("eval", counter[0], tmp_path / "runs.npz", "--unseen")
    certificate = found["certificate"]
    assert certificate["groups"] == 40 and found["group_error"] < certificate["error_bound"] < 0.25
    assert "events missed or misclassed" in certificate["sentence"] and not certificate["vacuous"]
    assert "false answers are not covered" in certificate["sentence"]


@pytest.mark.parametrize(("seed", "is_withheld"), [(0, True), (1, False)])
def test_recordings_that_taught_a_kept_trigger_earn_no_certificate(counter, tmp_path, seed, is_withheld):
    X, y, _ = (part[:15_000] for part in pulses(20_000, seed, -1, 3600, n_classes=1))
    np.savez(tmp_path / "runs.npz", X=X, y=y, recording=np.arange(len(y)) // 1_000)
    built = run("build", tmp_path / "runs.npz", "-o", tmp_path / "out", *EVENTS, "--trigger", counter[0])
    assert built["certificate"]["withheld"] == (TRIGGER_SAW if is_withheld else None)


def test_python_gives_the_commands_answers(counter):
    folder, data, _ = counter
    model, recording = qednet.load(folder), np.loadtxt(data, delimiter=",", skiprows=1, usecols=0)[None]
    (places, labels), _ = model.predict_positions([recording, recording[:, :500]])
    assert np.array_equal([places, labels], answers(folder, data))
    stream, fed = model.stream(), []
    for piece in np.split(recording, [places[0], places[0] + 1, 7_000], axis=1):
        assert len(stream.feed(piece)) == len(stream.positions)
        fed += stream.positions.tolist()
    assert fed == places.tolist()
    with pytest.raises(QedError, match="predict_positions"):
        model.predict([recording])


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        (["--events", "--background", 0], "--window"),
        (["--window", 24, "--input-type", "u12", "--events"], "--background"),
        (["--window", 24, "--input-type", "u12", "--trigger", "x"], "--events"),
        ([*EVENTS, "--hop", 4], "--hop"),
        ([*EVENTS, "--max-fpr", 0.1], "--max-fpr"),
        ([*EVENTS, "--positive", 1], "--positive"),
        ([*EVENTS, "--anomaly"], "--anomaly"),
        ([*EVENTS, "--reloadable"], "--reloadable"),
        ([*EVENTS, "--threshold-port"], "--threshold-port"),
        ([*EVENTS, "--background", 7], "--background"),
        ([*EVENTS, "--luts", 20], "--luts"),
    ],
)
def test_what_makes_no_sense_is_refused_by_name(counter, tmp_path, flags, named):
    result = qed("build", counter[1], "-o", tmp_path / "out", *flags)
    assert result.exit_code and named in result.output and not (tmp_path / "out").exists()


@slow
def test_marks_that_no_signal_shows_are_refused(tmp_path):
    samples, y, _ = pulses(8_000)
    data = save(tmp_path / "noise.csv", np.random.default_rng(0).integers(400, 420, samples.shape), y)
    assert "no trigger finds" in qed("build", data, "-o", tmp_path / "out", *EVENTS, *QUICK).output


@slow
def test_classes_are_told_apart_and_glitches_vetoed(sorter):
    folder, samples, y, built = sorter
    events, model = built["events"], read_model(folder)
    assert built["classes"] == [1, 2, 0] and built["luts"] <= 350 and events["marks"] == np.count_nonzero(y)
    assert events["found"] > 0.9 and events["right"] > 0.8 and events["false_answers"] < 15
    rows, lasts = stream_oracle.windows(model.front_end, samples)
    said = oracle.predict(model.net, rows)
    [(places, labels)] = qednet.load(folder).predict_positions([samples.T])
    assert 2 in said and np.array_equal([places, labels], [lasts[said < 2], 1 + said[said < 2]])
    assert len(places) == round(events["found"] * events["marks"]) + events["false_answers"]


@slow
def test_the_design_is_simulated_and_proved(sorter):
    need("yosys", "iverilog")
    assert run("sim", sorter[0])["answers"] > 30 and run("prove", sorter[0])["verdict"] == "proved"


@slow
def test_an_energy_comes_with_the_class_that_shares_its_trigger(sorter, tmp_path):
    need("iverilog")
    samples, _, heights = pulses(60_000, 2)
    data, flags = (
        save(tmp_path / "heights.csv", samples, heights),
        ("--output-type", "u11", "--trigger", sorter[0]),
    )
    built = run("build", data, "-o", tmp_path / "energy", *EVENTS, *QUICK, *flags)
    assert built["events"]["found"] > 0.9 and built["events"]["right"] is None
    assert built["rmse"] < built["deviation"] / 2 and run("sim", tmp_path / "energy")["answers"] > 30
    assert {*answers(sorter[0], data)[0]} <= {*answers(tmp_path / "energy", data)[0]}
    assert "another window" in qed("build", data, "-o", tmp_path / "x", *EVENTS, *flags, "--window", 9).output


@slow
def test_bursts_are_found_by_their_energy_and_classed_by_their_pitch():
    (samples, y), (new, new_y) = bursts(50_000, 0, periods=(5, 17)), bursts(30_000, 1, periods=(5, 17))
    options = {"window": 256, "input_type": "s8", "luts": 300, "effort": 0.01, "random_state": 0, "n_jobs": 1}
    classifier = QEDClassifier(events=True, background=0, **options).fit([samples.T], [y])
    assert classifier.score([new.T], [new_y]) > 0.85 > 0.2 > classifier.score([new.T], [np.roll(new_y, 300)])


@slow
def test_pulses_are_found_on_whichever_channel_they_come():
    (samples, y, _), (new, new_y, _) = (pulses(20_000, seed, n_classes=1, channels=3) for seed in (0, 1))
    classifier = QEDClassifier(window=24, events=True, background=0, input_type="u12", effort=0.01)
    assert classifier.fit([samples.T], [y]).q_nodes_ == 0
    assert classifier.score([new.T], [new_y]) > 0.95


@slow
def test_a_sweep_ranks_designs_by_the_events_that_they_find(counter, tmp_path):
    points = run("sweep", counter[1], "-o", tmp_path, *EVENTS, "--luts", 100, "--jobs", 1)["designs"]
    assert 0.9 < points[0]["validation_accuracy"] <= 1


def test_it_learns_from_intervals_whose_background_has_any_name(tmp_path):
    samples, y, _ = pulses(12_000, n_classes=1)
    np.savetxt(tmp_path / "adc.csv", samples, "%d", header="adc", comments="")
    marks = "".join(f"{mark},{mark + 30},hit\n" for mark in np.flatnonzero(y))
    (tmp_path / "marks.csv").write_text("start,end,label\n" + marks)
    flags = "--intervals", tmp_path / "marks.csv", "--background", "quiet"
    built = run("build", tmp_path / "adc.csv", "-o", tmp_path / "out", *EVENTS, *QUICK, *flags)
    assert built["classes"] == ["hit"] and built["events"]["right"] > 0.85
    assert json.loads((tmp_path / "out/manifest.json").read_text())["background"] == "quiet"
