"""The Verilog and VHDL that simulation and synthesis must read alike, as in docs/reference/proof.md.

Each reader is a parser that knows only what is allowed, so that whatever it has not heard of is refused.
"""

import re
from collections.abc import Mapping

from qednet.backends.hdl.ports import Ports
from qednet.backends.hdl.templates import render
from qednet.verify.proof.equivalence import Undecided
from qednet.verify.toolchain.sources import own_table_cell
from qednet.verify.toolchain.subset.reader import Reader
from qednet.verify.toolchain.subset.verilog import DIRECTIVE, VerilogReader
from qednet.verify.toolchain.subset.vhdl import VhdlReader

READERS: dict[str, type[Reader]] = {"verilog": VerilogReader, "vhdl": VhdlReader}


class Source:
    """A design that lies within the subset. For any other, this raises `Undecided`."""

    def __init__(self, ports: Ports, rtl: Mapping[str, bytes]) -> None:
        reader = READERS[ports.options.language]
        files = {path: reader(path, content.decode("latin-1")) for path, content in rtl.items()}
        if ports.top != ports.classifier:
            path = f"rtl/{ports.top}{ports.language.suffix}"
            written = render(ports.language.template(ports.options.interface), **ports.template_values())
            _require_same(files.pop(path, reader(path, "")), reader(path, written))
        self._files = list(files.values())
        table = own_table_cell(ports, rtl)
        units = {name: (file, at) for file in self._files for name, at in file.starts().items()}
        for file in self._files:
            file.units, file.powers_up = units, bool(ports.load)
            # The subset cannot see that the index of a VHDL table stays within its vector.
            if file.path != table:
                file.read_file()

    def locate(self, message: str) -> str:
        """Adds to a tool's message where the signal that it names is declared."""
        for unit, name in re.findall(r"([A-Za-z_]\w*)(?:\\\S+)?\.\\(\w+)", message):
            for file in self._files:
                if (unit, name) in file.declared:
                    return f"{file.place(file.declared[unit, name])}: {message}"
        return message


def _require_same(found: Reader, due: Reader) -> None:
    """qednet's own tests check the wrappers, so one that is as it was written needs no more."""
    mine, theirs = ([at for at, t in enumerate(f.tokens) if not DIRECTIVE.match(t)] for f in (found, due))
    for at, other in zip(mine, theirs, strict=False):
        if found.tokens[at] != due.tokens[other]:
            raise Undecided(
                f"at {found.place(at)}, the bus wrapper is not as qednet writes it. "
                "Export the design again, or check the wrapper in simulation"
            )
