"""The ports of each kind of module, for whatever must declare or connect them all."""

from collections.abc import Sequence
from typing import NamedTuple

from qednet.backends.hdl.load_file import WORD_BITS
from qednet.model.graph import Graph
from qednet.model.machine import Machine


class Pin(NamedTuple):
    name: str
    is_input: bool
    width: int | None = None  # None for a control bit, which is no vector


def _inputs(**widths: int | None) -> list[Pin]:
    return [Pin(name, True, width) for name, width in widths.items() if width != 0]


def _outputs(**widths: int | None) -> list[Pin]:
    return [Pin(name, False, width) for name, width in widths.items() if width != 0]


LOAD_PINS = (*_inputs(load=None, load_valid=None, load_bit=None), *_outputs(ready=None, model_id=WORD_BITS))


def chain_pins(chain_bits: int) -> list[Pin]:
    """In place of the load port, for a module whose loader is outside it."""
    return _inputs(load_shift=None, load_chain=chain_bits)


def loader_pins(chain_bits: int) -> list[Pin]:
    return [*_inputs(clk=None), *LOAD_PINS[:-1], *_outputs(load_shift=None, load_chain=chain_bits)]


def classifier_pins(
    graph: Graph, row_port: str, row_width: int, pipelined: bool, loading: Sequence[Pin]
) -> list[Pin]:
    """Those of a module that gives the core's outputs."""
    control = None if pipelined else 0
    return [
        *_inputs(clk=None if loading else control, rst=control, x_valid=control),
        *loading,
        *_inputs(**{row_port: row_width}, threshold=graph.inputs.get("threshold", 0)),
        *_outputs(y_valid=control),
        *(Pin(name, False, port.width * len(port.values)) for name, port in sorted(graph.outputs.items())),
    ]


def front_end_pins(machine: Machine, loading: Sequence[Pin]) -> list[Pin]:
    return [
        *_inputs(clk=None, rst=None, x_valid=None, samples=machine.graph.inputs["samples"]),
        *loading,
        *_outputs(row_valid=None, row=sum(register.width for register in machine.features)),
    ]


def stream_pins(threshold: int, bus_width: int, result_width: int, loading: Sequence[Pin]) -> list[Pin]:
    return [
        *_inputs(axis_aclk=None, aresetn=None, threshold=threshold),
        *loading,
        *_inputs(s_axis_tdata=bus_width, s_axis_tvalid=None),
        *_outputs(s_axis_tready=None),
        *_inputs(s_axis_tlast=None),
        *_outputs(m_axis_tdata=result_width, m_axis_tvalid=None),
        *_inputs(m_axis_tready=None),
        *_outputs(m_axis_tlast=None),
    ]


def register_pins(address_width: int) -> list[Pin]:
    return [
        *_inputs(s_axi_aclk=None, s_axi_aresetn=None),
        *_inputs(s_axi_awaddr=address_width, s_axi_awprot=3, s_axi_awvalid=None),
        *_outputs(s_axi_awready=None),
        *_inputs(s_axi_wdata=WORD_BITS, s_axi_wstrb=WORD_BITS // 8, s_axi_wvalid=None),
        *_outputs(s_axi_wready=None, s_axi_bresp=2, s_axi_bvalid=None),
        *_inputs(s_axi_bready=None, s_axi_araddr=address_width, s_axi_arprot=3, s_axi_arvalid=None),
        *_outputs(s_axi_arready=None, s_axi_rdata=WORD_BITS, s_axi_rresp=2, s_axi_rvalid=None),
        *_inputs(s_axi_rready=None),
    ]
