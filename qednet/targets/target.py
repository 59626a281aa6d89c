"""What every target does: it lowers a net, counts it, times it, and gives the search its prices."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from math import inf
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from qednet._support import limits
from qednet._support.errors import QedError
from qednet.circuit.cells import Delays
from qednet.circuit.gates.figures import Figures
from qednet.circuit.netlist import Netlist
from qednet.circuit.pipeline import enough_stages, fewest_stages, pipeline
from qednet.circuit.timing import estimate
from qednet.model import Field, Net, SampleType
from qednet.model.flatten import chip_graph
from qednet.model.front_end import FrontEnd
from qednet.model.graph import Graph

if TYPE_CHECKING:
    from qednet.targets.fpga import Fpga

# A cut's price is the mean over cuts at these shares of its code's range.
CUTS_PRICED = (0.3, 0.55, 0.8)


@dataclass(frozen=True)
class Area:
    by_layer: dict[str, int]

    @property
    def total(self) -> int:
        return sum(self.by_layer.values())


class Device(NamedTuple):
    name: str
    luts: int  # it has at least as many flip-flops
    delays: Delays
    package: str = ""  # for nextpnr
    speed_grade: int | None = None  # which the delays are for, if it has several


class Cell(NamedTuple):
    """What one cell can do, as plain numbers for the search's kernels. A LUT has only `inputs`."""

    inputs: int
    max_weight: int = 0
    most_squares: int = 0  # of its weights, summed


class Target(ABC):
    name: str
    lut_inputs: int | None
    cell_name: ClassVar[str]
    budget_option: ClassVar[str]  # the setting that limits its area
    is_reloadable: ClassVar[bool] = False  # whether `adopt` makes a net reloadable, which only a vote can be

    @abstractmethod
    def with_device(self, name: str | None) -> "Target":
        """With None, it keeps the one that it has."""

    @abstractmethod
    def with_limits(self, **limits: Any) -> "Target":
        """With these fields of `GateLimits` changed."""

    @abstractmethod
    def adopt(self, net: Net) -> Net:
        """The same classifier, marked as being for this target."""

    @property
    @abstractmethod
    def fpga(self) -> "Fpga":
        """The family that the tools build it for by default."""

    # Lowering and area

    @abstractmethod
    def lower(self, graph: Graph, style: str = "lut") -> Netlist:
        """The combinational core."""

    def area(self, netlist: Netlist) -> Area:
        cells: Counter[str] = Counter()
        for node in netlist.nodes:
            cells[node.layer] += node.cells
        return Area(dict(cells + self.packing(netlist)))

    def packing(self, netlist: Netlist) -> Counter[str]:
        """The cells that a packer needs besides those of the nodes, by what they are for."""
        return Counter()

    def size(self, net: Net, stages: int | str = 0, clock_mhz: float | None = None) -> int:
        """The cells of the core, with a number of stages or "auto"."""
        return self.area(self.lower(chip_graph(net))).total

    def front_end_size(self, front_end: FrontEnd) -> int:
        """All the cells of a stream's design but those of its core."""
        raise QedError(f"a stream needs flip-flops, so its target must be an FPGA, and not {self.cell_kind}")

    @property
    @abstractmethod
    def cell_kind(self) -> str:
        """What its area is in, for a sentence."""

    def figures(self, graph: Graph) -> Figures | None:
        """What describes a network of gates besides its area."""
        return None

    @abstractmethod
    def check_fit(self, cells: int, what: str, kind: str = "") -> None:
        """Raises QedError if the user has named a part, and it has fewer than `what` needs."""

    # Time

    @property
    @abstractmethod
    def delays(self) -> Delays:
        """They place a pipeline's registers. Only with a `device` are they real times."""

    @property
    def device(self) -> Device | None:
        """The part that estimates of time are for."""
        return None

    def stages_for(self, netlist: Netlist, clock_mhz: float) -> int:
        """Those of `--pipeline auto`."""
        return fewest_stages(netlist, self.delays, clock_mhz, limits.MAX_STAGES)

    def pipelined(self, netlist: Netlist, stages: int) -> Netlist:
        return pipeline(netlist, self.delays, stages)

    def latency_ns(self, net: Net, clock_mhz: float | None = None) -> float:
        """From the input port to y: combinational, or else pipelined to reach the clock.

        With a clock it is never under the latency of `--pipeline auto`, and is infinite where that may fail.
        """
        if clock_mhz is None:
            return estimate(self.lower(chip_graph(net)), self.delays).latency_ns()
        stages = enough_stages(self.lower(chip_graph(net)), self.delays, clock_mhz)
        return inf if stages is None else stages * 1000 / clock_mhz

    # Prices for the search. They choose what to try, and `size` has the last word.

    @property
    def cells_a_price(self) -> int:
        """Units and codes are priced in tables, of which each takes this many cells."""
        return 1

    def movable_codes(
        self, offered: tuple[Field, ...], types: tuple[SampleType, ...], middles: Sequence[int]
    ) -> tuple[Field, ...]:
        """What the search may read, given the codes that suit the training rows, and each column's median."""
        return offered

    @property
    @abstractmethod
    def cell(self) -> Cell: ...

    @property
    @abstractmethod
    def expert_inputs(self) -> int: ...

    @property
    @abstractmethod
    def table_inputs(self) -> int:
        """Any table of this many bits is one cell."""

    @abstractmethod
    def code_prices(self, graph: Graph, most_bits: int) -> tuple[list[float], float]:
        """For the only code of a graph: the cells that make its top 0 to `most_bits` bits, and how many more
        a cut takes on the samples than on the code."""

    @abstractmethod
    def committee_price(self, n_classes: int, votes: int) -> float:
        """Experts, counters and argmax, for this many votes a class."""

    def thrifty_votes(self, counts: set[int], most: int) -> set[int]:
        """Near these counts of votes a class, those that an argmax of many classes makes the most of."""
        return counts

    @property
    @abstractmethod
    def question_price(self) -> float:
        """What one more node adds to a tree."""

    @abstractmethod
    def tree_price(self, n_classes: int, depth: int) -> float:
        """All of a tree but its Q-layer."""
