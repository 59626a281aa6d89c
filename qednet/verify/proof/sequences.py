"""Looks for samples, gaps and resets on which a stream's design is wrong, by playing many runs at once."""

from collections.abc import Iterator

import numpy as np

from qednet.model.front_end import FrontEnd
from qednet.verify.proof import reference
from qednet.verify.proof.claim import Claim, Refuted, Trace
from qednet.verify.proof.contents import READY
from qednet.verify.proof.deciders import Decider
from qednet.verify.proof.front_end import WINDOW_VALID, FrontEndReference, extended
from qednet.verify.proof.logic import TRUE, Logic, Word, constant
from qednet.verify.proof.module import Module, Unrolling
from qednet.verify.proof.trials import noise, packed

_RUNS = 1024
_EVERYWHERE = (1 << _RUNS) - 1
_WINDOWS, _FEWEST_CLOCKS = 4, 64
_MOST_WORK = 10**7  # in gates times clocks, which is some tens of seconds

Ports = dict[str, list[int]]  # for each bit of each port, its value in every run


def seek_sequence(claim: Claim, front_end: FrontEnd, module: Module, deadline: float) -> None:
    """Raises `Refuted` if it finds some. The design's registers start at 0, and each run with a reset."""
    logic = Logic()
    decider, model, wires = (
        Decider(logic, deadline),
        FrontEndReference(logic, front_end),
        Unrolling(logic, module, 0, {(READY, 0): TRUE}),
    )
    claim.hold(logic, wires)
    ports = {"rst", "x_valid", *claim.inputs} - {"clk"}
    inputs = {port: wires.input(port, 0) for port in module.ports if port in ports}
    found = {port: wires.output(port, 0) for port in ("y_valid", *claim.results)}
    threshold, [rst], [x_valid] = inputs.get("threshold", []), inputs["rst"], inputs["x_valid"]
    due = reference.outputs(logic, claim.net, claim.form, model.row(), threshold, reference.Layers())
    due["y_valid"] = [logic.all_of([model.state[WINDOW_VALID][0], claim.is_answer(logic, due["y"])])]
    registers = list(module.registers())
    steps = dict(zip(wires.values(registers, 0), wires.values(registers, 1), strict=True))
    for name, word in model.step(x_valid, inputs["samples"], reference.Layers()).items():
        own = model.variables[name]
        for bit, after, first in zip(
            own, extended(word, len(own)), constant(model.initial[name], len(own)), strict=True
        ):
            steps[bit] = logic.mux(rst, after, first)
    cone = logic.cone(
        [*steps.values(), *(bit for words in (found, due) for word in words.values() for bit in word)]
    )

    window = max(front_end.window, front_end.hop)
    length = min(
        max(_WINDOWS * window * (1 + bool(front_end.trigger)), _FEWEST_CLOCKS) + claim.latency,
        _MOST_WORK // max(1, len(cone.gates)),
    )
    values = dict.fromkeys(cone.leaves, 0)

    def read(word: Word) -> list[int]:
        return [values.get(bit >> 1, 0) ^ _EVERYWHERE * (bit & 1) for bit in word]

    played: list[Ports] = []
    answers: list[Ports] = []  # those on their way out, the oldest first
    for clock, stimulus in enumerate(
        _stimuli(front_end, len(threshold), length * (length > front_end.window))
    ):
        decider.check_time()
        played.append({port: stimulus[port] for port in inputs})
        values |= {
            bit >> 1: v for port, word in inputs.items() for bit, v in zip(word, stimulus[port], strict=True)
        }
        values = logic.simulate(cone.gates, values, _RUNS)
        answers.append({port: read(word) for port, word in due.items()})
        expected = answers.pop(0) if clock >= claim.latency else {"y_valid": [0]}
        shown = {port: read(found[port]) for port in expected}
        if clock and (wrong := _wrong_runs(expected, shown)):
            run = (wrong & -wrong).bit_length() - 1
            if not expected["y_valid"][0] >> run & 1:
                expected = {"y_valid": [0]}
            clocks = [_numbers(ports, run) for ports in played]
            last_sample = max(0, clock - claim.latency - 1)
            raise Refuted(Trace(clocks, last_sample, _numbers(expected, run), _numbers(shown, run)))
        for answer in answers:
            answer["y_valid"][0] &= ~stimulus["rst"][0]
        values |= zip((bit >> 1 for bit in steps), read(list(steps.values())), strict=True)


def _wrong_runs(expected: Ports, shown: Ports) -> int:
    wrong = 0
    for port, word in expected.items():
        for due, bit in zip(word, shown[port], strict=True):
            wrong |= (due ^ bit) & (_EVERYWHERE if port == "y_valid" else expected["y_valid"][0])
    return wrong


def _numbers(ports: Ports, run: int) -> dict[str, int]:
    return {port: sum((bit >> run & 1) << i for i, bit in enumerate(word)) for port, word in ports.items()}


def _stimuli(front_end: FrontEnd, threshold_bits: int, length: int) -> Iterator[Ports]:
    """Runs differ in their gaps and resets, and in the level and loudness of each channel."""
    rng, channels = np.random.default_rng(0), front_end.channels
    lowest, highest = np.array([(channel.lowest, channel.highest) for channel in channels]).T
    gaps, resets = rng.choice([0, 0.1, 0.5], _RUNS), rng.choice([0, 0.5 / front_end.window], _RUNS)
    shape = _RUNS, len(channels)
    level, loudness = np.zeros(shape), np.zeros(shape)
    for clock in range(length):
        changes = rng.random(shape) * front_end.window < 1 if clock else np.ones(shape, bool)
        level[changes] = rng.uniform(-1.2, 1.2, changes.sum()) ** 3
        loudness[changes] = rng.random(changes.sum()) ** 3
        is_valid = rng.random(_RUNS) >= gaps
        shares = level + loudness * rng.normal(size=shape)
        shares[~is_valid] = rng.uniform(-1, 1, shape)[~is_valid]  # so that it shows if a gap is read
        samples = (
            np.rint((lowest + highest + shares * (highest - lowest)) / 2)
            .clip(lowest, highest)
            .astype(np.int64)
        )
        yield {
            "rst": [packed(rng.random(_RUNS) < resets) if clock else _EVERYWHERE],
            "x_valid": [packed(is_valid)],
            "samples": [
                packed(samples[:, c] >> i & 1) for c, kind in enumerate(channels) for i in range(kind.width)
            ],
            "threshold": list(noise(rng, range(threshold_bits), _RUNS).values()),
        }
