"""Proves the design in a folder equal to its model.json, or finds an input on which it is not."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from qednet._support.errors import counted, require
from qednet._support.files import write_file
from qednet._support.progress import Progress, silent
from qednet._support.wording import arg
from qednet.backends.hdl.bench import margins_of, stimuli_of, vector_lines
from qednet.backends.hdl.folder import read_ports
from qednet.backends.hdl.load_file import read_load
from qednet.backends.hdl.loads import id_of
from qednet.backends.hdl.ports import Ports
from qednet.backends.hdl.stimuli import telling_values
from qednet.backends.hdl.templates import render
from qednet.model import oracle, stream_oracle
from qednet.targets import target_of
from qednet.verify.proof import loader
from qednet.verify.proof.claim import Claim, Refuted, Trace, check_ports, prove_rows
from qednet.verify.proof.deciders import OutOfTime
from qednet.verify.proof.equivalence import Undecided
from qednet.verify.proof.induction import prove_stream, stream_ports
from qednet.verify.proof.module import Module
from qednet.verify.proof.reference import Form
from qednet.verify.toolchain.elaboration import elaborate
from qednet.verify.toolchain.options import TIMEOUT
from qednet.verify.toolchain.sources import in_source, read_rtl, translated
from qednet.verify.toolchain.subset import Source
from qednet.verify.toolchain.synthesis import mapped_verilog
from qednet.verify.toolchain.tools import ToolFailed, Workspace, find, workspace

_BENCH = "counterexample.v"
_BENCH_MARK = b"// A counterexample written by qednet"
_MOST_PROBES = 4096


@dataclass(frozen=True)
class Counterexample:
    """Each value is all the bits of a port, read as an unsigned number."""

    clocks: list[dict[str, int]]  # the inputs on each clock; one entry if there is no pipeline
    row_clock: int  # the place in `clocks` of the row, or window's last sample, whose answer is wrong
    expected: dict[str, int]  # the outputs that are due on the last clock
    found: dict[str, int]
    bench: str  # the path of a test bench that replays it
    replayed_in: str | None  # the simulator that has shown it, if one is installed


@dataclass(frozen=True)
class Proof:
    verdict: Literal["proved", "counterexample", "undecided"]
    module: str  # the one whose ports take a row and give its answer
    wrapper: str | None  # the bus wrapper around it
    latency: int
    input_bits: int  # on one clock; with no stream, there are 2**input_bits inputs
    outputs: list[str]
    netlist: str | None = None  # the target, if the source was proved and the verdict is on its netlist
    seconds: float = 0
    parts: dict[str, int] = field(default_factory=dict)  # how many of each layer were proved apart
    counterexample: Counterexample | None = None
    cause: str | None = None  # why it is undecided
    stream: bool = False  # whether the claim is on sequences of samples
    reloadable: bool = False  # whether it covers every load

    @property
    def proved(self) -> bool:
        return self.verdict == "proved"

    def lines(self) -> list[str]:
        subject = f"the {self.netlist} netlist of {self.module}" if self.netlist else self.module
        if shown := self.counterexample:
            inputs = ", ".join(
                f"{port} = {value:#x}" for port, value in shown.clocks[shown.row_clock].items()
            )
            if self.stream:
                inputs = f"the last of {len(shown.clocks):,} clocks, the first of which is a reset,"
            wrong = [port for port, due in shown.expected.items() if shown.found[port] != due]
            replay = f"It was replayed in {shown.replayed_in}. " if shown.replayed_in else ""
            return [
                f"COUNTEREXAMPLE: {subject} does not equal the model.",
                f"  On {inputs}",
                *(
                    f"  {p} is {shown.found[p]:#x}, and the model gives {shown.expected[p]:#x}."
                    for p in wrong
                ),
                f"  {replay}The test bench is {shown.bench}",
            ]
        if not self.proved:
            return [f"UNDECIDED: {self.cause}."] + [
                "  That is for the netlist. The source is proved."
            ] * bool(self.netlist)
        stages = f", after {counted(self.latency, 'clock')}" * (self.latency > 0)
        lines = [f"PROVED: {subject} equals the model on all 2^{self.input_bits} inputs{stages}."]
        if self.stream:
            lines = [
                f"PROVED: {subject} equals the model on every sequence of samples, gaps and resets.",
                "  That holds from the first reset on, whatever the registers held. "
                f"y_valid is high once for each answer{stages}.",
            ]
        if self.reloadable:
            lines += [
                "  That is once its load file is loaded, and likewise for the first model from power-up.",
                "  Every other load puts each bit in its place, and gives the wiring with those tables.",
                "  No answer of a half-loaded model is marked valid.",
            ]
        return lines + [f"  Its wrapper {self.wrapper} is as qednet writes it."] * bool(self.wrapper)


def prove(
    folder: Path, timeout: float = TIMEOUT.default, progress: Progress = silent, netlist: bool = False
) -> Proof:
    """The manifest only says what to prove: which module, with which ports and what latency.

    With `netlist`, the proof of the source is followed by one of what Yosys makes of it.
    """
    start, ports, rtl = time.monotonic(), read_ports(folder), read_rtl(folder)
    options, front_end = ports.options, ports.front_end
    kind = "stream's" if front_end else "reloadable"
    require(
        not (netlist and (front_end or ports.load)),
        f"{arg('netlist')} does not yet prove a {kind} design. `qed sim --netlist` simulates its netlist.",
    )
    words = read_load(folder / ports.load_file, ports.load.layout) if ports.load else []
    compares_pairs = options.style == "threshold" and not ports.model.net.gate_limits
    form = Form(ports.raw, options.scores, compares_pairs)
    claim = Claim(ports.model.net, form, options.stages, ports.model.veto)
    proof = Proof(
        "undecided",
        module=ports.classifier,
        wrapper=None if ports.top == ports.classifier else ports.top,
        latency=ports.latency,
        input_bits=ports.stimulus_width,
        outputs=list(_ends(ports, claim)[1]),
        stream=bool(front_end),
        reloadable=bool(ports.load),
    )
    verilog: dict[str, bytes] = {}
    with workspace(folder / "logs", timeout) as work:
        try:
            progress("Reading the design", 0)
            source = Source(ports, rtl)
            verilog, warnings = translated(work, ports, rtl)
            all_names = netlist or proof.stream or proof.reloadable
            module, more = elaborate(work, verilog, ports.top, ports.classifier, all_names)
            if warnings or more:
                raise Undecided(source.locate([*warnings, *more][0]))
            check_ports(*_ends(ports, claim), module)
            run, parts = _Case(ports, claim, []), dict[str, int]()
            try:
                cases, rest = [run], module
                if ports.load:
                    progress("Proving the loader", 0)
                    cases, rest, parts = _loaded_cases(ports, claim, module, words, start + timeout)
                for run in cases:
                    parts |= run.prove(rest, start + timeout, progress)
                if netlist:
                    progress("Synthesizing", 0)
                    proof = replace(proof, netlist=(target := target_of(ports.model.net).fpga.name))
                    bare = Ports(ports.saved_model, replace(options, interface="plain"))
                    verilog = {"netlist.v": mapped_verilog(work, bare, target, verilog)}
                    mapped, _ = elaborate(work, verilog, bare.top, bare.top)
                    check_ports(claim.inputs, claim.outputs, mapped)
                    prove_rows(claim, mapped, _probes(ports), start + timeout, progress, module)
                proof = replace(proof, verdict="proved", parts=parts)
            except Refuted as refutation:
                progress("Replaying the counterexample", 0)
                shown = _replay(work, run, verilog, refutation.trace)
                proof = replace(proof, verdict="counterexample", counterexample=shown)
        except (Undecided, ToolFailed) as failure:
            proof = replace(proof, cause=in_source(str(failure), verilog))
        except OutOfTime:
            proof = replace(proof, cause=f"the time ran out. Raise {arg('timeout')}")
    return replace(proof, seconds=round(time.monotonic() - start, 2))


class _Case(NamedTuple):
    """A model that the design must equal, once it has been sent these words."""

    ports: Ports
    claim: Claim
    words: list[int]

    def prove(self, module: Module, deadline: float, progress: Progress) -> dict[str, int]:
        ports, claim, _ = self
        try:
            if ports.front_end:
                return prove_stream(claim, ports.front_end, module, _probes(ports.core), deadline, progress)
            return prove_rows(claim, module, _probes(ports), deadline, progress)
        except Refuted as refutation:
            if not claim.contents:
                raise
            trace = refutation.trace
            if "y" not in trace.expected:
                raise Undecided("y_valid is wrong, for some run of rows, resets and loads") from None
            if claim.contents.values is None:
                raise Undecided("for some load, the design is not the wiring that model.json has") from None
            raise


def _loaded_cases(
    ports: Ports, claim: Claim, module: Module, words: list[int], deadline: float
) -> tuple[list[_Case], Module, dict[str, int]]:
    """Proves the loader. Returns what is left to prove, of which module, and the parts so far."""
    assert ports.load
    layout = ports.load.layout
    form = loader.Format(*layout, layout.chain_bits, layout.column_bits)
    proved = loader.Loader(module, form, ports.latency, deadline)
    claim, cases = replace(claim, needs_ready=not ports.front_end), list[_Case]()
    for own, sent, what, (contents, model_id) in (
        (ports.first, [], "at power-up", proved.at_power_up()),
        (ports, words, f"after {ports.load_file}", form.contents(words)),
    ):
        if model_id != id_of(own.digest):
            raise Undecided(
                f"{what}, model_id is {model_id:08x}, and that model's is {id_of(own.digest):08x}"
            )
        case = _Case(own, replace(claim, net=own.model.net, contents=contents), sent)
        cases += [case] * all(case.claim != earlier.claim or own is not earlier.ports for earlier in cases)
    free = _Case(ports, replace(claim, contents=form.holding(None)), [])
    return [*cases, free], proved.rest(), proved.parts


def _ends(ports: Ports, claim: Claim) -> tuple[dict[str, int], dict[str, int]]:
    inputs, outputs = (
        stream_ports(claim, ports.front_end) if ports.front_end else (claim.inputs, claim.outputs)
    )
    return (inputs | loader.INPUTS, outputs | loader.OUTPUTS) if ports.load else (inputs, outputs)


def _probes(ports: Ports) -> np.ndarray:
    net, rng = ports.model.net, np.random.default_rng(0)
    rows = telling_values(net, raw=ports.raw)
    rows = rows[rng.permutation(len(rows))[:_MOST_PROBES]]
    if ports.threshold:
        rows = np.column_stack([rows, margins_of(ports, rows) - rng.integers(2, size=len(rows))])
    return rows


def _replay(work: Workspace, case: _Case, sources: Mapping[str, bytes], trace: Trace) -> Counterexample:
    (ports, claim, words), name = case, case.ports.options.name
    if "y" in trace.expected:
        _confirm_by_oracle(ports, trace)
    path = work.free_path("counterexample", ".v", lambda _, content: content.startswith(_BENCH_MARK))
    ends = dict(zip(("inputs", "outputs"), _ends(ports, claim), strict=True))
    bench = render(
        _BENCH, name=name, module=ports.classifier, file=path.name, trace=trace, words=words, **ends
    )
    work.put({_BENCH: bench})
    write_file(path, bench)
    simulator = None
    if find("iverilog"):
        simulator, top = "icarus", f"{name}_counterexample"
        work.run("prove-compile", "iverilog", "-g2012", "-s", top, "-o", "replay", _BENCH, *sources)
        if "FAIL" not in work.run("prove-replay", "vvp", "-n", "replay"):
            raise Undecided(
                f"as Yosys reads the design it is wrong on the input in {path}, but not in Icarus"
            )
    return Counterexample(**vars(trace), bench=str(path), replayed_in=simulator)


def _confirm_by_oracle(ports: Ports, trace: Trace) -> None:
    inputs = trace.clocks[trace.row_clock]
    if ports.front_end:
        # The core reads its threshold a clock after the window's last sample.
        inputs = trace.clocks[trace.row_clock + 1] | {"samples": _features(ports, trace)}
        ports = ports.core
    row = inputs[ports.row_port] | inputs.get("threshold", 0) << ports.row_width
    [line] = vector_lines(ports, stimuli_of(ports, [f"1_{row:x}_0"]))
    due = trace.expected["y"] | trace.expected.get("scores", 0) << ports.model.net.output_width
    assert int(line.split("_")[-1], 16) == due, "the proof's reference differs from the oracle"


def _features(ports: Ports, trace: Trace) -> int:
    """The core's row for the window whose answer is wrong."""
    assert ports.front_end
    clocks = trace.clocks[: trace.row_clock + 1]
    start = max(place for place, inputs in enumerate(clocks) if inputs["rst"])
    lines = [f"1_{inputs['samples']:x}_0" for inputs in clocks[start + 1 :] if inputs["x_valid"]]
    samples = stimuli_of(ports, lines)[:, : len(ports.row_types)]
    return oracle.pack(ports.model.net, stream_oracle.features(ports.front_end, samples)[-1:])[0]
