"""The hardware flow from Python: export a model, then simulate, prove and synthesize the folder."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from qednet._support.errors import CheckFailed, require
from qednet.backends.engine.front_end import samples_of
from qednet.backends.hdl.core import Speed
from qednet.backends.hdl.design import Real
from qednet.backends.hdl.folder import read_ports
from qednet.backends.hdl.names import legal_name
from qednet.backends.hdl.options import HardwareOptions
from qednet.backends.hdl.ports import Ports, has_optional_port
from qednet.backends.hdl.recordings import clocks_of
from qednet.backends.hdl.rows import stimuli_for
from qednet.circuit.gates.figures import Figures
from qednet.data.frames import rows_of
from qednet.data.stream_arrays import recordings_of
from qednet.flow.export import export_design
from qednet.model import Model, oracle
from qednet.targets import TargetOptions, target_of
from qednet.verify.toolchain.options import CLOCK, FPGA, SEEDS, SIMULATOR, SPEED, TIMEOUT
from qednet.verify.toolchain.proving import Proof, prove
from qednet.verify.toolchain.simulation import Simulation, simulate
from qednet.verify.toolchain.synthesis import Synthesis, synthesize


@dataclass(frozen=True)
class Design:
    """A folder that `export` wrote. Each method reads it as it then stands, edits and all."""

    folder: Path

    @property
    def luts(self) -> int | None:
        """The LUTs of the core and any front end, in the `lut` style; None if it is of gates."""
        return None if self.gates else read_ports(self.folder).area().total

    @property
    def gates(self) -> Figures | None:
        """The count, depth and margin of the core's threshold gates, if those are its target."""
        ports = read_ports(self.folder)
        return target_of(ports.model.net).figures(ports.graph)

    @property
    def timing(self) -> Speed:
        """The estimated clock and latency."""
        return read_ports(self.folder).speed()

    def simulate(
        self,
        data: Any = None,
        *,
        simulator: str | None = None,
        netlist: bool = False,
        timeout: float = TIMEOUT.default,
    ) -> Simulation:
        """Runs the test vectors, or else the rows or recordings `data`. Raises CheckFailed unless all agree.

        With `netlist`, it synthesizes first and runs the result.
        """
        SIMULATOR.checked(simulator)
        ports = read_ports(self.folder)
        stimuli = None if data is None else _stimuli(data, ports)
        target = target_of(ports.model.net).fpga.name if netlist else None
        result = simulate(self.folder, stimuli, simulator, target, TIMEOUT.checked(timeout))
        if not result.passed:
            raise CheckFailed(result.lines(ports.language.title), result)
        return result

    def prove(self, *, netlist: bool = False, timeout: float = TIMEOUT.default) -> Proof:
        """Proves that the design equals its model on every input, or else raises CheckFailed."""
        proof = prove(self.folder, TIMEOUT.checked(timeout), netlist=netlist)
        if not proof.proved:
            raise CheckFailed(proof.lines(), proof)
        return proof

    def synthesize(
        self,
        target: str | None = None,
        *,
        device: str | None = None,
        speed: int | None = None,
        seeds: int = SEEDS.default,
        clock_mhz: float | None = None,
        timeout: float = TIMEOUT.default,
    ) -> Synthesis:
        """Counts LUTs, and routes for a Lattice chip. Raises CheckFailed if that misses the clock."""
        result = synthesize(
            self.folder,
            FPGA.checked(target),
            device,
            SPEED.checked(speed),
            SEEDS.checked(seeds),
            TIMEOUT.checked(timeout),
            clock_mhz=CLOCK.checked(clock_mhz),
        )
        if result.meets_clock is False:
            verdict = f"the routed design reaches {result.fmax_mhz:.1f} MHz, short of {result.clock_mhz:g}."
            raise CheckFailed([verdict], result)
        return result


def export(model: Model, folder: str | PathLike[str], options: dict[str, Any]) -> Design:
    """`options` are those of `HardwareOptions` and `TargetOptions`, and `data`."""
    folder, names = Path(folder), ["name", *HardwareOptions.declared, *TargetOptions.declared, "data"]
    for name in options:
        require(name in names, f"export has no option {name!r}. It takes {', '.join(names)}.")
    target = TargetOptions(**{name: options.pop(name, None) for name in TargetOptions.declared})
    data = options.pop("data", None)
    if options.get("name") is None:
        language = options.get("language", "verilog")
        has_port = has_optional_port(model.net, options.get("threshold_port"))
        options["name"] = legal_name(folder.resolve().name, has_port, language, bool(model.net.reloadable))
    real = None if data is None else _port_values(data, model)
    export_design(model, folder, HardwareOptions(**options), target, real)
    return Design(folder)


def _port_values(data: Any, model: Model) -> Real:
    if not model.front_end:
        return oracle.port_values(model.net, rows_of(data, model.columns))
    found = recordings_of(data, model.front_end.window, model.columns)
    return np.split(samples_of(model.front_end.channels, found.rows), found.edges[1:-1])


def _stimuli(data: Any, ports: Ports) -> np.ndarray:
    if ports.front_end:
        return clocks_of(ports, list(_port_values(data, ports.model)))
    return stimuli_for(rows_of(data, ports.model.columns), ports, "data")
