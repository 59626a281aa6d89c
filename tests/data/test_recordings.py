"""The same recordings, however they are kept, are read as the same samples, edges and labels."""

import wave

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy.io import savemat, wavfile

from qednet._support.errors import QedError, QedWarning
from qednet.data import ReadOptions, block
from qednet.data.block import Request
from qednet.data.pieces import PieceReader
from qednet.data.recordings import Recordings, read_recordings
from qednet.model import Columns

pytestmark = pytest.mark.filterwarnings("error")
WINDOW, LENGTHS, LABELS = 8, (30, 41, 25, 36), ("run", "run", "walk", "walk")
PARTS = [np.random.default_rng(n).integers(-100, 100, (n, 2)).astype(np.int16) for n in LENGTHS]
X, Y, NAMES = np.concatenate(PARTS), np.repeat(LABELS, LENGTHS), np.repeat(range(4), LENGTHS)
COUNT = np.concatenate([np.arange(n) for n in LENGTHS])
TIMES = (np.arange(len(X)) + 100 * NAMES) / 50


def table(path, header, *columns, separator=","):
    path.parent.mkdir(exist_ok=True)
    lines = [separator.join(map(str, row)) for row in zip(*columns, strict=True)]
    path.write_text("\n".join([header] * bool(header) + lines) + "\n")
    return path


def read(path, window=WINDOW, test=None, **options):
    return read_recordings(path, ReadOptions(**options), window, test)


def in_folders(suffix, save):
    def keep(folder):
        for i, (label, part) in enumerate(zip(LABELS, PARTS, strict=True)):
            (folder / label).mkdir(exist_ok=True)
            save(folder / label / f"{i}{suffix}", part)
        return folder, {}

    return keep


def as_npz(folder):
    np.savez(folder / "a.npz", X=X, y=Y, recording=NAMES)
    return folder, {}


def with_a_named_array(folder):
    np.savez(folder / "a.npz", X=X, y=Y, take=NAMES)
    return folder, {"recording": "take"}


def as_padded_array(folder):
    padded = np.full((4, 2, max(LENGTHS)), np.nan)
    for row, part in zip(padded, PARTS, strict=True):
        row[:, : len(part)] = part.T
    np.savez(folder / "a.npz", X=padded, y=LABELS)
    return folder, {}


def as_ts(folder):
    lines = [":".join(",".join(map(str, channel)) for channel in part.T) for part in PARTS]
    return table(folder / "a.ts", "#a\n@classLabel true run walk\n@data", lines, LABELS, separator=":"), {}


def with_intervals(folder):
    spans = table(folder / "spans.csv", "label,start,end", ["walk", "run"], [5.42, 0], [9, 5.42])
    return table(folder / "log.csv", "time,a,b", TIMES, *X.T), {"intervals": str(spans)}


def with_intervals_by_file(folder):
    for i, part in enumerate(PARTS):
        table(folder / "data" / f"r{i}.csv", "a,b", *part.T)
    spans = table(
        folder / "s.csv", "start,end,label,file", [0] * 4, LENGTHS, LABELS, ["r0", "r1.csv", "r2", "r3"]
    )
    return folder / "data", {"intervals": str(spans)}


def as_parquet(folder):
    stamps = pa.array(np.rint(TIMES * 1000).astype("datetime64[ms]"))
    pq.write_table(pa.table({"when": stamps, "a": X[:, 0], "b": X[:, 1], "label": Y}), folder / "a.parquet")
    return folder, {}


STAMPS = np.datetime64("2024-01-31T23:59:59") + np.rint(TIMES * 1000).astype("timedelta64[ms]")
KEPT = {
    "WAV in folders": in_folders(".wav", lambda path, part: wavfile.write(path, 50, part)),
    "CSV in folders": in_folders(".csv", lambda path, part: table(path, "x,y", *part.T)),
    "npy in folders": in_folders(".npy", np.save),
    "npz in folders": in_folders(".npz", lambda path, part: np.savez(path, X=part)),
    "MATLAB in folders": in_folders(".mat", lambda path, part: savemat(path, {"signal": part})),
    "npz": as_npz,
    "named array": with_a_named_array,
    "padded array": as_padded_array,
    "ts": as_ts,
    "named recordings": lambda d: (
        table(d / "a.csv", "take,a,b,label", NAMES, *X.T, Y),
        {"recording": "take"},
    ),
    "no header": lambda d: (table(d / "a.csv", "", *X.T, NAMES, Y), {"recording": "3"}),
    "groups": lambda d: (table(d / "a.csv", "who,a,b,label", NAMES, *X.T, Y), {"group": "who"}),
    "gaps": lambda d: (table(d / "a.csv", "Time (s),a,b,activity", TIMES, *X.T, Y), {}),
    "time with no header": lambda d: (table(d / "a.csv", "", TIMES, *X.T, Y), {}),
    "a count that restarts": lambda d: (table(d / "a.csv", "t,a,b,label", COUNT, *X.T, Y), {}),
    "dates": lambda d: (table(d / "a.csv", "timestamp,a,b,label", STAMPS, *X.T, Y), {}),
    "dates with slashes": lambda d: (
        table(d / "a.csv", "date,a,b,label", [str(t).replace("-", "/") for t in STAMPS], *X.T, Y),
        {},
    ),
    "dates in Parquet": as_parquet,
    "intervals": with_intervals,
    "intervals by file": with_intervals_by_file,
}


@pytest.mark.parametrize("cells", [2**19, 150])
@pytest.mark.parametrize("form", KEPT)
def test_every_form_gives_the_same_recordings(form, cells, tmp_path, monkeypatch):
    monkeypatch.setattr(block, "_BLOCK_CELLS", cells)
    path, options = KEPT[form](tmp_path)
    found = read(path, **options)
    assert np.array_equal(found.samples, X) and np.array_equal(found.classes[found.y], Y)
    assert np.diff(found.edges).tolist() == list(LENGTHS)
    # A model remembers its columns, and so needs no flag.
    pieces = list(PieceReader(path, Request(ReadOptions(), found.columns, False, window=WINDOW)))
    assert np.array_equal(np.concatenate([piece.samples for piece in pieces]), X)
    assert np.array_equal(np.concatenate([p.start + np.arange(len(p.samples)) for p in pieces]), COUNT)


def test_later_files_may_bring_a_time_or_a_recording_s_name(tmp_path):
    request = Request(ReadOptions(), Columns.numeric(2, "ab"), False, window=WINDOW)
    for header, column in (("time,a,b", TIMES), ("recording,a,b", NAMES)):
        pieces = PieceReader(table(tmp_path / "a.csv", header, column, *X.T), request)
        assert [len(piece.samples) for piece in pieces] == list(LENGTHS)


def test_a_ucr_table_has_a_recording_in_each_row(tmp_path):
    values = np.arange(60.0).reshape(3, 20) / 4
    values[1, 15:] = np.nan
    found = read(table(tmp_path / "Toy_TRAIN.tsv", "", [1, 2, 1], *values.T, separator="\t"))
    assert np.array_equal(found.samples[:, 0], values[~np.isnan(values)])
    assert found.edges.tolist() == [0, 20, 35, 55] and found.classes[found.y[[0, 20, 35]]].tolist() == [
        1,
        2,
        1,
    ]


@pytest.mark.parametrize("width", [1, 2, 3, 4])
def test_wav_gives_the_signed_numbers_that_were_recorded(width, tmp_path):
    half = 1 << 8 * width - 1
    values = [-half, -1, 0, 1, half - 1]
    with wave.open(str(tmp_path / "a.wav"), "wb") as file:
        file.setparams((1, width, 8000, 0, "NONE", ""))
        stored = [v + half if width == 1 else v % (2 * half) for v in values]
        file.writeframes(b"".join(v.to_bytes(width, "little") for v in stored))
    [piece] = PieceReader(tmp_path, Request(ReadOptions(), Columns.numeric(1), False, window=2))
    assert piece.samples[:, 0].tolist() == values


def test_rates_may_not_be_mixed_now_or_later(tmp_path):
    KEPT["WAV in folders"](tmp_path)
    columns = read(tmp_path).columns
    wavfile.write(other := tmp_path / "walk" / "9.wav", 55, PARTS[0])
    with pytest.raises(QedError, match=r"9.wav: .*a rate of 55.*earlier ones.*a rate of 50"):
        read(tmp_path)
    with pytest.raises(QedError, match=r"a rate of 55.*the model's recordings.*a rate of 50"):
        list(PieceReader(other, Request(ReadOptions(), columns, False, window=WINDOW)))
    log = table(tmp_path / "a.csv", "recording,time,a,b,label", NAMES, COUNT * (1 + NAMES // 3), *X.T, Y)
    with pytest.raises(QedError, match="resample"):
        read(log)
    assert read(log, time="none").samples.shape == X.shape


def test_a_coarse_or_jittery_clock_makes_no_gap(tmp_path):
    count = np.arange(3_000)
    for times in (count // 20, count * 20 + np.random.default_rng(0).integers(-4, 5, len(count))):
        found = read(table(tmp_path / "a.csv", "time,a,label", times, count % 7, count // 1_500))
        assert len(found.units) == 1 and found.columns.period == pytest.approx(times[-1] / 3_000, 0.03)


def test_short_recordings_and_unlabelled_samples_are_told_of(tmp_path):
    log = table(tmp_path / "a.csv", "recording,a,b,label", NAMES, *X.T, np.where(COUNT < 3, "", Y))
    with pytest.warns(QedWarning, match=r"shorter than the window of 28 .* 1 of 4 \('2'\)"):
        found = read(log, 28)
    assert np.array_equal(found.y < 0, COUNT < 3) and "12 samples with no label" in found.notes
    with pytest.raises(QedError, match="every recording is shorter than the window of 50"):
        read(log, 50)


@pytest.mark.parametrize(
    ("spans", "message"),
    [
        ("0,50,a\n40,90,b", "from 40 to 90 overlaps"),
        ("50,10,a\n60,90,b", "must end after it starts"),
        ("500,600,a\n700,900,b", "no sample has a label. An interval's ends"),
    ],
)
def test_bad_intervals_are_refused(spans, message, tmp_path):
    (tmp_path / "s.csv").write_text(f"start,end,label\n{spans}\n")
    with pytest.raises(QedError, match=message):
        read(table(tmp_path / "a.csv", "a,b", *X.T), intervals=str(tmp_path / "s.csv"))


def test_what_is_no_stream_is_refused_with_the_remedy(tmp_path):
    with pytest.raises(QedError, match=r"no labels.*--intervals"):
        read(table(tmp_path / "a.csv", "a,b", *X.T))
    with pytest.raises(QedError, match=r"'who' holds text.*--recording"):
        read(table(tmp_path / "a.csv", "who,a,label", Y, X[:, 0], Y))
    with pytest.raises(QedError, match=r"line 133 .*'Total' cannot be read as a time"):
        read(table(tmp_path / "a.csv", "time,a,label", [*STAMPS[1:], "Total"], X[:, 0], Y))
    np.savez(tmp_path / "a.npz", X=np.zeros((4, 20, 3)), y=LABELS)
    with pytest.raises(QedError, match=r"\(recordings, channels, time\)"):
        read(tmp_path / "a.npz")


def numbered(y, lengths, units=None):
    """Each sample is its own number."""
    y, edges = np.array(y, np.int16), np.r_[0, np.cumsum(lengths)]
    units = np.arange(len(lengths)) if units is None else np.array(units)
    return Recordings(
        np.arange(len(y))[:, None], np.arange(y.max() + 1), y, edges, units, False, Columns.numeric(1)
    )


@pytest.mark.parametrize("seed", range(30))
def test_no_sample_is_on_both_sides_and_no_class_is_lost(seed):
    rng = np.random.default_rng(seed)
    lengths = rng.integers(200, 400, rng.choice([1, 2, 3, 12]))
    y = np.sort(np.arange(lengths.sum()) % 3) if seed % 2 else np.arange(lengths.sum()) // 30 % 3
    data = numbered(y, lengths, np.arange(len(lengths)) // (1 + seed % 3))
    split = data.split(0.25, WINDOW, rng)
    kept, held = split.samples[:, 0], split.test.samples[:, 0]
    assert not np.isin(held, kept).any() and set(split.y) == {0, 1, 2}
    for part in (split, split.test):
        assert np.array_equal(part.y, y[part.samples[:, 0]])
        assert all((np.diff(piece.samples[:, 0]) == 1).all() for piece in part.pieces())
    if split.test.is_cut:
        owner = np.searchsorted(data.edges, np.arange(len(y)), "right")
        distances = abs(held[:, None] - kept)[owner[held, None] == owner[kept]]
        assert split.test_doubt and distances.min(initial=99) > WINDOW
    else:
        assert not {*split.units} & {*split.test.units} and len(kept) + len(held) == len(y)


def test_one_recording_is_tested_on_its_last_part():
    split = numbered(np.arange(1_000) // 50 % 2, [1_000]).split(0.2, WINDOW, np.random.default_rng(0))
    assert (split.samples.max(), split.test.samples.min()) == (789, 800)
    assert split.test_doubt == "there is only one recording"


def test_the_parts_of_a_log_with_gaps_stay_together_unless_vouched_for(tmp_path):
    path, _ = KEPT["gaps"](tmp_path)
    assert len({*read(path).units}) == 1 and "3 gaps in time" in read(path).notes
    assert len({*read_recordings(path, ReadOptions(), WINDOW, independent=True).units}) == 4
