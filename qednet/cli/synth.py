"""qed synth"""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from qednet._support.errors import counted
from qednet.cli.console import console, print_json, progress_bar
from qednet.cli.options import design_argument, flags, json_option
from qednet.verify.toolchain.options import CLOCK, DEVICE, FPGA, SEEDS, SPEED, TIMEOUT

if TYPE_CHECKING:
    from qednet.verify.toolchain.synthesis import Synthesis


@click.command()
@design_argument
@flags(FPGA, DEVICE, SPEED, SEEDS, CLOCK, TIMEOUT)
@json_option
def command(
    folder: Path,
    target: str | None,
    device: str | None,
    speed: int | None,
    seeds: int,
    clock_mhz: float | None,
    timeout: float,
    as_json: bool,
) -> None:
    """Count the LUTs and flip-flops of the design in DIR, and for a Lattice target find its routed clock."""
    from qednet.verify.toolchain.synthesis import synthesize

    with progress_bar(log_steps=True) as progress:
        result = synthesize(folder, target, device, speed, seeds, timeout, progress, clock_mhz)
    if as_json:
        print_json(asdict(result))
        return

    grade = f"at speed grade {result.speed}" if result.speed else None
    lines = {
        "Target": " ".join(filter(None, [result.target, result.device, grade])),
        "LUTs": f"{result.luts:,}, of {result.lut_inputs} inputs",
    }
    if result.encoder_luts is not None:
        lines["Encoder"] = f"{result.encoder_luts:,} LUTs more"
    lines["Flip-flops"] = f"{result.ffs:,}"
    lines |= _about_time(result)
    lines["Tools"] = ", ".join(result.tools)
    if result.logic_levels is None:
        lines["Note"] = (
            f"This design was written for another target. `qed export --target {result.target}` writes the "
            "same model for this one."
        )
    for heading, text in lines.items():
        console.print(f"{heading:<12}{text}")


def _about_time(result: "Synthesis") -> dict[str, str]:
    lines = {} if result.logic_levels is None else {"Levels": str(result.logic_levels)}
    latency = counted(result.latency, "clock") if result.latency else "combinational"
    if result.fmax_mhz_by_seed:
        each = ", ".join(f"{mhz:.1f}" for mhz in result.fmax_mhz_by_seed)
        lines["Clock"] = f"{result.fmax_mhz:.1f} MHz routed, with registers on the ports (by seed: {each})"
        latency = f"{result.latency_ns:.1f} ns, {latency}"
    elif result.estimated_fmax_mhz:
        lines["Clock"] = f"{result.estimated_fmax_mhz:.0f} MHz is an estimate; the design was not routed"
    else:
        lines["Clock"] = "not measured; it takes a target that nextpnr routes, and at least one seed"
    if result.clock_mhz:
        lines["Timing"] = _verdict(result, result.clock_mhz)
    return lines | {"Latency": latency}


def _verdict(result: "Synthesis", clock_mhz: float) -> str:
    clock = f"the clock of {clock_mhz:g} MHz"
    if result.meets_clock:
        return f"MET: it reaches {clock}"
    if result.meets_clock is not None:
        return f"NOT MET: it misses {clock}. Export it with more --pipeline stages, or for a slower clock"
    if result.estimated_fmax_mhz is None:
        return f"NOT CHECKED: only routing can show that it reaches {clock}"
    outlook = "reaches" if result.estimated_fmax_mhz >= clock_mhz else "misses"
    return f"NOT CHECKED: by the estimate it {outlook} {clock}, but only routing can show that"
