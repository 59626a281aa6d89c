"""The outside of a design: its modules, the layout of their ports, and the manifest that states both."""

from dataclasses import asdict
from typing import Any, NamedTuple

from qednet.circuit.scores import score_format
from qednet.hdl.options import HardwareOptions
from qednet.hdl.samples import SampleFormat, fitting_format
from qednet.model import Model, Net

# The wrapper registers the row on its way in and the result on its way out.
_STREAM_REGISTERS = 2


class Stream(NamedTuple):
    bus_width: int
    beats: int  # a row
    result_width: int
    scores_lsb: int
    latency: int  # clocks from the transfer of a row's last beat to that of its result, if nothing stalls

    @property
    def queue_bits(self) -> int:
        """A queue with more places than the latency is never full while the output flows."""
        return self.latency.bit_length()


class Ports:
    """A row goes through up to three modules: the stream wrapper, the raw wrapper, and the core."""

    def __init__(self, model: Model, options: HardwareOptions) -> None:
        net = model.net
        self.model, self.options = model, options
        self.scores = score_format(net) if options.scores else None
        self.scores_width = self.scores.width * net.n_classes if self.scores else 0
        self.samples = _sample_format(net, options)
        # What the stream wrapper or the bench drives: the module, its input port and that port's width.
        self.classifier, self.row_port, self.row_width = options.name, "x", net.input_width
        if self.samples:
            self.classifier, self.row_port = f"{options.name}_raw", "samples"
            self.row_width = self.samples.width * max(1, len(net.fields))
        self.stream = self._stream() if options.interface == "axis" else None
        self.top = f"{options.name}_axis" if self.stream else self.classifier

    def _stream(self) -> Stream:
        bus_width = self.options.bus_width or _whole_bytes(self.row_width)
        scores_lsb = _whole_bytes(self.model.net.output_width)
        return Stream(
            bus_width=bus_width,
            beats=-(-self.row_width // bus_width),
            result_width=scores_lsb + _whole_bytes(self.scores_width),
            scores_lsb=scores_lsb,
            latency=self.options.pipeline + _STREAM_REGISTERS,
        )

    def features(self) -> list[dict[str, Any]]:
        net, features = self.model.net, []
        for i, (field, lsb) in enumerate(zip(net.fields, net.field_lsbs, strict=True)):
            column = self.model.columns.inputs[field.column]
            feature = {
                "name": column.name,
                "column": column.index,
                "lsb": lsb,
                "bits": field.bits,
                "shift": field.shift,
                "offset": field.offset,
                "category": column.category,
                "fill": column.fill,
                "sample_lsb": i * self.samples.width if self.samples else None,
            }
            features.append({key: value for key, value in feature.items() if value is not None})
        return features

    def manifest(self) -> dict[str, Any]:
        return {
            "top": self.top,
            "core": self.options.name,
            "classes": list(self.model.classes),
            "input_width": self.model.net.input_width,
            "output_width": self.model.net.output_width,
            "latency": self.options.pipeline,
            "features": self.features(),
            "scores": self.scores and self.scores._asdict(),
            "samples": self.samples and self.samples._asdict(),
            "stream": self.stream and self.stream._asdict(),
            "options": asdict(self.options),
        }

    def template_values(self) -> dict[str, Any]:
        return vars(self) | {
            "name": self.options.name,
            "latency": self.options.pipeline,
            "net": self.model.net,
            "features": self.features(),
        }


def _sample_format(net: Net, options: HardwareOptions) -> SampleFormat | None:
    if options.raw_width is None:
        return None
    if options.raw_signed is None:
        return fitting_format(options.raw_width, net.fields)
    return SampleFormat(options.raw_width, options.raw_signed)


def _whole_bytes(bits: int) -> int:
    return -(-bits // 8) * 8
