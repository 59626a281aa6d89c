"""The outside of a design: its modules, the layout of their ports, and the manifest that states both."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import cached_property
from importlib.metadata import version
from itertools import accumulate
from typing import Any, NamedTuple

from qednet._support.errors import require
from qednet._support.wording import arg
from qednet.backends.hdl.core import (
    Speed,
    area_of,
    check_reloadable,
    core_graph,
    core_netlist,
    speed_of,
    with_stages,
)
from qednet.backends.hdl.languages import LANGUAGES
from qednet.backends.hdl.loads import Load, at_power_up, id_of
from qednet.backends.hdl.options import HardwareOptions
from qednet.backends.hdl.pins import (
    LOAD_PINS,
    Pin,
    chain_pins,
    classifier_pins,
    loader_pins,
    register_pins,
    stream_pins,
)
from qednet.backends.hdl.raw import raw_type
from qednet.backends.hdl.registers import RegisterMap
from qednet.bounds.roc import threshold_table
from qednet.circuit.netlist import Netlist
from qednet.model import Columns, Model, Net
from qednet.model.front_end import reads
from qednet.model.machine import Machine
from qednet.model.margin import with_threshold_port
from qednet.model.storage import digest, origin
from qednet.targets import Area, target_of

# The wrapper registers the row on its way in and the result on its way out.
_STREAM_REGISTERS = 2


class Stream(NamedTuple):
    bus_width: int
    beats: int  # a row
    result_width: int
    scores_lsb: int
    latency: int  # clocks from the transfer of a row's last beat to that of its result, if nothing stalls


def has_optional_port(net: Net, threshold_port: bool | None) -> bool:
    """Whether the core may have `samples` or `threshold`, which its own name must then avoid."""
    return bool(net.samples or net.threshold_port or threshold_port)


class Ports:
    """A row goes through a bus wrapper, if there is one, to the core.

    A stream's row is one sample of each channel, and its classifier holds a front end and then a `core`.
    """

    def __init__(self, model: Model, options: HardwareOptions, named_digest: str | None = None) -> None:
        self.saved_model = model  # as in the folder's model.json
        self.digest = named_digest or digest(model)  # a design that is already written has named its own
        if model.net.output_type:
            options.check_for_numbers()
        check_reloadable(options, bool(model.net.reloadable))
        if options.threshold_port is not None:
            model = with_threshold_port(model, options.threshold_port)
        net = model.net
        self.threshold = net.threshold_type
        require(
            options.name not in (net.port, self.threshold and "threshold"),
            f"{arg('name', options.name)} is the name of this design's port. Give another.",
        )
        self.model, self.options = model, with_stages(model, options)
        self.front_end = model.front_end
        self.latency = self.options.stages + bool(self.front_end)  # of the classifier, in clocks
        self.language = LANGUAGES[options.language]
        self.graph = core_graph(net, options)
        self.scores = self.graph.outputs.get("scores")
        self.scores_width = self.scores.width * net.n_classes if self.scores else 0
        self.raw = raw_type(net, options)
        # What a bus wrapper or the bench drives: the core, its input port, and the values on it.
        self.classifier = options.name + "_raw" * bool(self.raw)
        self.row_port = "samples" if self.raw else net.port
        self.row_types = (self.raw,) * len(net.fields) if self.raw else net.port_types
        self.row_width = self.graph.inputs["x"]
        if self.front_end:
            self.row_types = self.front_end.channels
            self.row_width = sum(channel.width for channel in self.row_types)
        # A test vector holds a row, above it the threshold to judge it by, and then a stream's two controls.
        self.stimulus_width = self.row_width + self._threshold_width + 2 * bool(self.front_end)
        self.load = Load(model, self.digest) if net.reloadable else None
        self.has_loader = bool(self.load)
        self.stream = self._stream() if options.interface == "axis" else None
        self.registers = self._registers() if options.interface == "axil" else None
        self.top = self.classifier if options.interface == "plain" else f"{options.name}_{options.interface}"

        load_pins = LOAD_PINS if self.load else ()
        self.classifier_pins = self._classifier_pins(load_pins)
        self.clock_port: str | None
        if self.stream:
            self.top_pins = stream_pins(
                self._threshold_width, self.stream.bus_width, self.stream.result_width, load_pins
            )
            self.clock_port, self.top_latency = "axis_aclk", self.stream.latency
        elif self.registers:
            self.top_pins = register_pins(self.registers.address_width)
            self.clock_port, self.top_latency = "s_axi_aclk", self.registers.latency
        else:
            self.top_pins = self.classifier_pins
            self.clock_port, self.top_latency = "clk" if self.latency or self.load else None, self.latency

    def _classifier_pins(self, loading: Sequence[Pin]) -> list[Pin]:
        return classifier_pins(self.graph, self.row_port, self.row_width, self.latency > 0, loading)

    @property
    def chain_pins(self) -> list[Pin]:
        return chain_pins(self.load.layout.chain_bits) if self.load else []

    @cached_property
    def first(self) -> "Ports":
        """With the model that the design powers up with, which is what its RTL is written from."""
        return Ports(at_power_up(self.saved_model), self.options) if self.saved_model.first else self

    @property
    def load_file(self) -> str:
        return f"{self.options.name}.load.hex"

    @property
    def _threshold_width(self) -> int:
        return self.threshold.width if self.threshold else 0

    @property
    def _queue_bits(self) -> int | None:
        """The wrapper's queue has more places than there can be results under way."""
        spacing = self.front_end.least_spacing if self.front_end else 1
        return (-(-self.stream.latency // spacing)).bit_length() if self.stream else None

    @property
    def netlist(self) -> Netlist:
        return core_netlist(self.model.net, self.options)

    @property
    def machine(self) -> Machine:
        assert self.front_end
        return target_of(self.model.net).fpga.machine(self.front_end)

    @cached_property
    def core(self) -> "Ports":
        """Of a stream: the module that takes the front end's features for a row, and gives their class."""
        names = [register.name for register in self.machine.features]
        model = Model(
            self.model.classes,
            Columns.numeric(len(names), names),
            self.model.net,
            self.model.evidence,
            anomaly=self.model.anomaly,
        )
        core = Ports(model, replace(self.options, interface="plain", bus_width=None), self.digest)
        core.saved_model, core.top = self.saved_model, f"{self.options.name}_core"
        core.classifier, core.load, core.has_loader = core.top, self.load, False
        core.classifier_pins = core._classifier_pins(self.chain_pins)
        return core

    def _registers(self) -> RegisterMap:
        score_bits = self.scores.width if self.scores else 0
        return RegisterMap(self.digest, self.model.net, self.row_width, score_bits, self.options.stages)

    def _stream(self) -> Stream:
        bus_width = self.options.bus_width or _whole_bytes(self.row_width)
        scores_lsb = _whole_bytes(self.model.net.output_width)
        return Stream(
            bus_width=bus_width,
            beats=-(-self.row_width // bus_width),
            result_width=scores_lsb + _whole_bytes(self.scores_width),
            scores_lsb=scores_lsb,
            latency=self.latency + _STREAM_REGISTERS,
        )

    def features(self) -> list[dict[str, Any]]:
        """The fields. They are the port x, unless the model has input types. A stream's read no column."""
        if self.front_end:
            return []
        net, columns, features = self.model.net, self.model.columns.inputs, []
        lsbs = net.port_lsbs
        for i, field in enumerate(net.fields):
            column = columns[field.column]
            feature = {
                "name": column.name,
                "column": column.index,
                "lsb": None if net.samples else lsbs[i],
                "bits": field.bits,
                "shift": field.shift,
                "offset": field.offset,
                "minus": None if field.minus is None else columns[field.minus].index,
                "mantissa": field.mantissa,
                "category": column.category,
                "fill": column.fill,
                "sample_lsb": i * self.raw.width if self.raw else None,
            }
            features.append({key: value for key, value in feature.items() if value is not None})
        return features

    def inputs(self) -> list[dict[str, Any]]:
        """The values on the port `samples` of a model with input types."""
        net = self.model.net
        read = {column for field in net.fields for column in field.columns}
        if self.front_end:
            read = {number for signal in self.front_end.signals for number in reads(signal)}
        types = self.row_types if net.samples else ()
        lsbs = accumulate((kind.width for kind in types), initial=0)
        return [
            {
                "name": c.name,
                "column": c.index,
                "type": str(t),
                "lsb": lsb,
                "bits": t.width,
                "read": i in read,
            }
            for i, (c, t, lsb) in enumerate(zip(self.model.columns.inputs, types, lsbs, strict=False))
        ]

    def _about_threshold(self) -> dict[str, Any] | None:
        if self.threshold is None:
            return None
        low, high = self.model.net.margin_range
        return {
            "width": self.threshold.width,
            "signed": True,
            "lowest": low - 1,
            "highest": high,
            "default": 0,
            "table": threshold_table(self.model),
        }

    def _about_loading(self, load: Load) -> dict[str, Any]:
        return {"file": self.load_file, "first_model_id": id_of(self.first.digest)} | load.manifest()

    def area(self) -> Area:
        return area_of(self.model, self.options)

    def speed(self) -> Speed:
        return speed_of(self.model, self.options)

    def manifest(self) -> dict[str, Any]:
        return {
            "top": self.top,
            "core": self.classifier,
            "classes": list(self.model.classes),
            "input_width": self.row_width,
            "output_width": self.model.net.output_width,
            **({"output_type": str(kind)} if (kind := self.model.net.output_type) else {}),
            "latency": self.latency,
            **({"window": self.front_end.window, "hop": self.front_end.hop} if self.front_end else {}),
            **({"background": self.model.background} if self.model.finds_events else {}),
            "input_port": self.row_port,
            "inputs": self.inputs() or None,
            "features": self.features(),
            "scores": self.scores and {"offset": self.scores.offset, "width": self.scores.width},
            "threshold": self._about_threshold(),
            "samples": self.raw and {"width": self.raw.width, "signed": self.raw.signed},
            "stream": self.stream and self.stream._asdict(),
            "registers": self.registers and self.registers.manifest(),
            **({"loading": self._about_loading(self.load)} if self.load else {}),
            "timing": asdict(self.speed()),
            "version": version("qednet"),
            "digest": self.digest,
            "options": asdict(self.options),
        }

    def template_values(self) -> dict[str, Any]:
        return vars(self) | {
            "name": self.options.name,
            "noun": "regressor" if self.model.net.output_type else "classifier",
            "loader_pins": self.load and loader_pins(self.load.layout.chain_bits),
            "queue_bits": self._queue_bits,
            "origin": origin(self.saved_model),
            "net": self.model.net,
            "features": self.features(),
            "sample_inputs": self.inputs(),
        }


def _whole_bytes(bits: int) -> int:
    return -(-bits // 8) * 8
