"""What a reloadable model puts in its design's tables and settings."""

from functools import cached_property
from typing import Any

from msgspec.structs import replace

from qednet._support.limits import LOADED_TABLE_INPUTS
from qednet.backends.hdl.load_file import ID_LSB, POLYNOMIAL, SETTINGS_LSB, Layout
from qednet.model import Model
from qednet.model.flatten import loadable_graph
from qednet.model.graph import Graph, LoadedTable, Setting
from qednet.model.loadable import SETTINGS
from qednet.targets import target_of


class Load:
    """The net's tables come first in the chain, and then those of any front end."""

    polynomial, id_lsb, settings_lsb = POLYNOMIAL, ID_LSB, SETTINGS_LSB

    def __init__(self, model: Model, digest: str) -> None:
        graph = loadable_graph(model.net)
        tables = _tables(graph)
        self.net_tables = sum(len(table.truths) for table in tables)
        if model.front_end:
            tables += _tables(target_of(model.net).fpga.machine(model.front_end).graph)
        self._truths = [truth for table in tables for truth in table.truths]
        self._settings = sum(node.value << node.lsb for node in graph.nodes if isinstance(node, Setting))
        inputs = min(LOADED_TABLE_INPUTS, max((len(table.bits) for table in tables), default=0))
        self.wiring, self.model_id = model.wiring, id_of(digest)
        self.layout = Layout(id_of(self.wiring), len(self._truths), 1 << inputs, graph.inputs[SETTINGS])

    @cached_property
    def words(self) -> list[int]:
        return self.layout.words_of(self.model_id, self._truths, self._settings)

    @property
    def chain(self) -> int:
        """What it leaves in the loader's chain."""
        return self._settings << SETTINGS_LSB | self.model_id << ID_LSB | self.words[-1]

    def manifest(self) -> dict[str, Any]:
        return self.layout._asdict() | {
            "wiring": self.wiring,
            "model_id": self.model_id,
            "words": self.layout.words,
            "column_words": self.layout.column_words,
        }


def _tables(graph: Graph) -> list[LoadedTable]:
    return [node for node in graph.nodes if isinstance(node, LoadedTable)]


def id_of(digest: str) -> int:
    """Its first 32 bits. 0 stands for no model, and would let a load of zeros pass its check."""
    return int(digest[:8], 16) or 1


def at_power_up(model: Model) -> Model:
    """The model that the RTL is written from, for the chip that this one is for."""
    if not (first := model.first):
        return model
    net = target_of(model.net).adopt(first.net)
    return replace(first, net=replace(net, threshold_port=model.net.threshold_port))
