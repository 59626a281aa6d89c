"""Threshold gates of limited fan-in and weight. docs/reference/gates.md describes them."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from msgspec.structs import asdict, replace

from qednet._support.errors import require
from qednet._support.wording import arg
from qednet.circuit.cells import Delays
from qednet.circuit.functions import MOST_LUT_INPUTS
from qednet.circuit.gates.argmax import Score, argmax
from qednet.circuit.gates.figures import Figures, figures_of
from qednet.circuit.gates.lower import Lowering, lower_gates
from qednet.circuit.gates.margins import most_squares
from qednet.circuit.gates.network import Network
from qednet.circuit.netlist import Netlist
from qednet.model import GateLimits, Net
from qednet.model.graph import Clip, Graph, Logarithm
from qednet.targets.fpga import Fpga
from qednet.targets.options import DEFAULT_FAN_IN, DEFAULT_WEIGHT
from qednet.targets.target import CUTS_PRICED, Cell, Target
from qednet.targets.xilinx import XILINX


@dataclass(frozen=True)
class ThresholdGates(Target):
    limits: GateLimits

    name, lut_inputs, cell_name, budget_option = "threshold", None, "gate", "gates"

    def with_device(self, name: str | None) -> "ThresholdGates":
        require(
            name is None,
            f"{arg('device', name)} is an FPGA, so it cannot go with {arg('target', 'threshold')}",
        )
        return self

    def with_limits(self, **limits: Any) -> "ThresholdGates":
        return ThresholdGates(GateLimits(**asdict(self.limits) | limits))

    def adopt(self, net: Net) -> Net:
        require(
            not net.output_type, f"{arg('target', self.name)} is for classes, and this model gives a number"
        )
        return replace(net, target=self.name, device=None, gate_limits=self.limits)

    @property
    def fpga(self) -> Fpga:
        """Gates can be tried out on an FPGA."""
        return XILINX

    def lower(self, graph: Graph, style: str = "lut") -> Netlist:
        return lower_gates(graph, self.limits)

    @property
    def cell_kind(self) -> str:
        return "threshold gates"

    def figures(self, graph: Graph) -> Figures:
        return figures_of(self.lower(graph))

    def check_fit(self, cells: int, what: str, kind: str = "") -> None:
        """A chip of one's own is as large as it needs to be."""

    @property
    def delays(self) -> Delays:
        """Every gate takes the same time, so stages are of equal depth."""
        return Delays(register=0, lut=1, fan_out=0, chain=0, carry=0, gate=1)

    @property
    def cell(self) -> Cell:
        return Cell(self.limits.fan_in, self.limits.max_weight, most_squares(self.limits))

    @property
    def expert_inputs(self) -> int:
        return min(self.limits.fan_in, MOST_LUT_INPUTS)

    @property
    def table_inputs(self) -> int:
        return 1

    def code_prices(self, graph: Graph, most_bits: int) -> tuple[list[float], float]:
        [code], lowering = graph.codes, Lowering(graph, self.limits)
        assert isinstance(code, Clip | Logarithm)
        network, word = lowering.network, lowering.word(code)
        code_gates: list[float] = [0, *(len(network.cone(word[-kept:])) for kept in range(1, most_bits + 1))]
        cuts = [lowering.reaches(code, int(share * code.high) | 1) for share in CUTS_PRICED]
        more = (len(network.cone(word[-1:] + cuts)) - code_gates[1]) / len(cuts) - 1
        return code_gates, max(0.0, more) * bool(code_gates[-1])

    def committee_price(self, n_classes: int, votes: int) -> float:
        return votes * (n_classes - (n_classes == 2)) + _vote_gates(self.limits, n_classes, votes)

    @property
    def question_price(self) -> float:
        return 1 + 2 / (self.limits.fan_in - 1)

    def tree_price(self, n_classes: int, depth: int) -> float:
        """An AND for each leaf, and an OR of leaves for each bit."""
        return 2**depth * (self.question_price + (n_classes - 1).bit_length() / (2 * self.limits.fan_in - 2))


@lru_cache(maxsize=256)
def _vote_gates(limits: GateLimits, n_classes: int, votes: int) -> int:
    """Counters and argmax, by lowering them. Of two classes, the first has only a bias."""
    network = Network(limits, n_classes * votes)
    scores = [
        Score(c, [(network.input(c * votes + vote), 1) for vote in range(votes)], 0) for c in range(n_classes)
    ]
    if n_classes == 2:
        scores[0] = Score(0, [], votes // 2)
    return len(network.cone(argmax(network, scores, (n_classes - 1).bit_length())))


THRESHOLD = ThresholdGates(GateLimits(DEFAULT_FAN_IN, DEFAULT_WEIGHT))
