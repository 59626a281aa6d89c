"""The self-checking test bench and its vectors."""

from enum import IntEnum

import numpy as np

from qednet.backends.hdl.languages import Language
from qednet.backends.hdl.load_file import WORD_BITS
from qednet.backends.hdl.loads import id_of
from qednet.backends.hdl.ports import Ports
from qednet.backends.hdl.recordings import windows_in
from qednet.backends.hdl.registers import BusWord, RegisterMap
from qednet.backends.hdl.templates import render
from qednet.model import SampleType, oracle
from qednet.model.scrambled import scrambled

VECTORS = "sim/vectors.hex"
MODELS_IN_TURN = 3  # the first, a random one, and the design's own
# Several times what the bench's pauses make an AXI4-Lite access take on average.
_CLOCKS_AN_ACCESS = 32


class Order(IntEnum):
    """To the loader. It stands in a line of the vectors where a row has its 1."""

    BEGIN = 2
    WORD = 3
    RESET = 4
    END = 5
    EXPECT = 6  # its word is the ID of the model that runs, or 0
    NONE = 7  # no model runs, so a row must get no answer


def bench_paths(ports: Ports, language: Language) -> tuple[str, str]:
    """The checker, and the bench around it."""
    stem = f"sim/{ports.options.name}"
    return f"{stem}_check{language.suffix}", f"{stem}_tb{language.suffix}"


def bench_files(ports: Ports, stimuli: np.ndarray, language: Language) -> dict[str, str]:
    """`stimuli` (rows, values) are those on the classifier's input port, and then any threshold.

    Rows that come without a threshold get one at their own margin, or just below it. A stream's are clocks,
    as `recordings.py` lays them out.
    """
    if ports.threshold and stimuli.shape[1] == len(ports.row_types):
        stimuli = np.column_stack([stimuli, margins_of(ports, stimuli) - np.arange(len(stimuli)) % 2])
    return bench_of(ports, script_lines(ports, stimuli), language)


def bench_of(ports: Ports, lines: list[str], language: Language) -> dict[str, str]:
    values = ports.template_values() | {
        "orders": [(order.name, order.value) for order in Order],
        "first_model_id": id_of(ports.first.digest),
        "language": language,
        "accesses": ports.registers and _accesses(ports.registers),
        "rows": len(lines),
        "stall_bit": _stall_bit(ports),
        "clocks": clocks_needed(ports, len(lines)),
        "vector_bits": 4 * (1 + 8 * bool(ports.load) + _digits(ports.stimulus_width) + _result_digits(ports)),
        "row_digits": _digits(ports.stimulus_width),
        "result_digits": _result_digits(ports),
    }
    checker, bench = bench_paths(ports, language)
    kind = "stream_plain" if ports.front_end and not ports.stream else ports.options.interface
    return {
        bench: render(language.template("bench"), **values),
        checker: render(language.template(f"check_{kind}"), **values),
        VECTORS: "".join(f"{line}\n" for line in lines),
    }


def clocks_needed(ports: Ports, rows: int) -> int:
    """Within this many clocks the bench is done with a sound design, for all its gaps and stalls."""
    # The bench's loads, of which it cuts two short, with the pauses between their bits.
    loading = 5 * ports.load.layout.words * 2 * WORD_BITS if ports.load else 0
    return loading + _clocks_for_rows(ports, rows)


def _clocks_for_rows(ports: Ports, rows: int) -> int:
    if registers := ports.registers:
        return rows * (len(_accesses(registers)) * _CLOCKS_AN_ACCESS + registers.latency) + 200
    beats = ports.stream.beats if ports.stream else 1
    if ports.front_end and ports.stream:
        # Any sample may end a recording.
        return 3 * rows * (beats + ports.stream.latency) + (4 << _stall_bit(ports))
    return 2 * (rows * beats + ports.latency) + 200


def _stall_bit(ports: Ports) -> int:
    """A stream's sink stalls for 2 to this power of clocks, in which several answers come."""
    hop = ports.front_end.hop if ports.front_end else 1
    return max(6, (4 * hop * (ports.stream.beats if ports.stream else 1)).bit_length())


def _accesses(registers: RegisterMap) -> list[tuple[bool, BusWord]]:
    """What the bench does on the bus for each row: whether to write, and the word to write or that is due."""
    held = [word._replace(signal="held") for word in registers.words("THRESHOLD")]  # from the row before
    return [
        *((False, word) for word in registers.words("DIGEST") + held),
        *((True, word) for word in registers.words("THRESHOLD", "ROW")),
        *((False, word) for word in registers.words(registers.result, "SCORES")),
    ]


def script_lines(ports: Ports, stimuli: np.ndarray) -> list[str]:
    """The lines of the vectors. A reloadable design runs the stimuli on each of MODELS_IN_TURN."""
    if not ports.load:
        return vector_lines(ports, stimuli)
    other = Ports(scrambled(ports.saved_model), ports.options)
    assert other.load
    words, column = other.load.words, other.load.layout.column_words
    damaged = [word ^ (place == len(words) // 2) for place, word in enumerate(words)]
    foreign = other.load.layout._replace(wiring_id=words[0] ^ 2).words_of(1, [], 0)
    return [
        *row_lines(ports.first, stimuli),
        *load_lines(ports, words[: 2 * column + 1], 0, ends_in_reset=True),
        *load_lines(ports, damaged, 0),
        *load_lines(ports, words, other.load.model_id),
        *load_lines(ports, foreign[: 3 * column], other.load.model_id),
        *row_lines(other, stimuli),
        *load_lines(ports, ports.load.words, ports.load.model_id),
        *row_lines(ports, stimuli),
    ]


def row_lines(ports: Ports, stimuli: np.ndarray) -> list[str]:
    """As `vector_lines`, with room for the word of an order if the design is reloadable."""
    return ["0" * 8 * bool(ports.load) + line for line in vector_lines(ports, stimuli)]


def load_lines(ports: Ports, words: list[int], then_runs: int, ends_in_reset: bool = False) -> list[str]:
    """`then_runs` is the ID of the model that must run after it, or 0 for none."""
    orders = [(0, Order.BEGIN), *((word, Order.WORD) for word in words), *[(0, Order.RESET)] * ends_in_reset]
    orders += [(0, Order.END), (then_runs, Order.EXPECT), *[(0, Order.NONE)] * 2 * (not then_runs)]
    blank = f"{0:0{_digits(ports.stimulus_width)}}_{0:0{_result_digits(ports)}}"
    return [f"{word:08x}{order:x}_{blank}" for word, order in orders]


def is_row(line: str) -> bool:
    return line.partition("_")[0].endswith("1")


def vector_lines(ports: Ports, stimuli: np.ndarray) -> list[str]:
    """For each row: a 1 that marks the line as whole, the input, and the model's result as {scores, y}."""
    results = answers_to(ports, stimuli) if ports.front_end else _results(ports, stimuli)
    row_digits, result_digits = _digits(ports.stimulus_width), _result_digits(ports)
    inputs = np.zeros(len(stimuli), object)
    for values, (types, lsb) in zip(np.hsplit(stimuli, [len(ports.row_types)]), _layout(ports), strict=True):
        inputs += _pack(values, [value.width for value in types]) << lsb
    return [f"1_{row:0{row_digits}x}_{y:0{result_digits}x}" for row, y in zip(inputs, results, strict=True)]


def _layout(ports: Ports) -> list[tuple[tuple[SampleType, ...], int]]:
    """The types in a row and those above it, each with the place where they start."""
    above = ((ports.threshold,) if ports.threshold else ()) + (SampleType(1),) * 2 * bool(ports.front_end)
    return [(ports.row_types, 0), (above, ports.row_width)]


def answers_to(ports: Ports, clocks: np.ndarray) -> np.ndarray:
    """On the clock of a window's last sample, its result with a 1 above it, unless vetoed. Elsewhere 0."""
    rows, places = windows_in(ports, clocks)
    results = np.zeros(len(clocks), object)
    if len(rows):
        results[places] = _results(ports.core, np.hstack([rows, clocks[places, len(ports.row_types) : -2]]))
        results[places] += 1 << ports.model.net.output_width + ports.scores_width
    if ports.model.veto is not None:
        results[results % (1 << ports.model.net.output_width) == ports.model.veto] = 0
    return results


def _results(ports: Ports, stimuli: np.ndarray) -> np.ndarray:
    net = ports.model.net
    values, thresholds = np.hsplit(stimuli, [len(ports.row_types)])
    if ports.threshold:
        scores = np.column_stack([thresholds, margins_of(ports, values)])
        results = scores.argmax(axis=1).astype(object)
    else:
        codes = _codes(ports, values)
        results = _pack(oracle.classify(net, codes)[:, None], [net.output_width])
    if ports.scores:
        scores = (scores if ports.threshold else oracle.scores(net, codes)) - ports.scores.offset
        results += _pack(scores, [ports.scores.width] * net.n_classes) << net.output_width
    return results


def margins_of(ports: Ports, values: np.ndarray) -> np.ndarray:
    """The model's margin for each row of values on the classifier's input port."""
    return oracle.margins(ports.model.net, _codes(ports, values))


def _codes(ports: Ports, values: np.ndarray) -> np.ndarray:
    net = ports.model.net
    if not ports.raw:
        return oracle.codes_at_port(net, values)
    codes = np.empty_like(values)
    for i, field in enumerate(net.fields):
        codes[:, i] = oracle.encode_column(values[:, i], field)
    return codes


def stimuli_of(ports: Ports, lines: list[str]) -> np.ndarray:
    """The inverse of `vector_lines`. A line of another form raises ValueError."""
    words = np.array([int(row, 16) for _, row, _ in (line.split("_") for line in lines)], object)
    return np.hstack([_unpack(words >> lsb, types) for types, lsb in _layout(ports)])


def _unpack(words: np.ndarray, types: tuple[SampleType, ...]) -> np.ndarray:
    values = np.empty((len(words), len(types)), np.int64)
    for i, value in enumerate(types):
        values[:, i] = (words - value.lowest) % (1 << value.width) + value.lowest
        words = words >> value.width
    return values


def _pack(values: np.ndarray, widths: list[int]) -> np.ndarray:
    """Each row as one Python integer, in two's complement, with its first value in the low bits."""
    words = np.zeros(len(values), object)
    for i, width in reversed(list(enumerate(widths))):
        words = words << width | (values[:, i] & ((1 << width) - 1)).astype(object)
    return words


def _result_digits(ports: Ports) -> int:
    return _digits(ports.model.net.output_width + ports.scores_width + bool(ports.front_end))


def _digits(bits: int) -> int:
    return -(-bits // 4)
