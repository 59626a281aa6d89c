"""The languages that a design can be written in."""

from dataclasses import dataclass

from qednet.backends.hdl.printer import Printer
from qednet.backends.hdl.verilog import VerilogPrinter
from qednet.backends.hdl.vhdl import VhdlPrinter


@dataclass(frozen=True)
class Language:
    title: str
    suffix: str
    printer: type[Printer]
    templates: str  # where its files are within hdl_templates
    bit_range: str
    nth: str  # the range of the value numbered c, among values of one width

    @property
    def wider_ranges(self) -> int:
        """By how many characters a table's column of ranges is wider than in Verilog."""
        return len(self.bit_range) - len(VERILOG.bit_range)

    def template(self, stem: str) -> str:
        return f"{self.templates}{stem}{self.suffix}"

    def part(self, signal: str, lsb: int, bits: int) -> str:
        return signal + self.bit_range.format(high=lsb + bits - 1, low=lsb)


VERILOG = Language("Verilog", ".v", VerilogPrinter, "", "[{high}:{low}]", "[{width}*c +: {width}]")
VHDL = Language(
    "VHDL", ".vhd", VhdlPrinter, "vhdl/", "({high} downto {low})", "({width}*c + {top} downto {width}*c)"
)

LANGUAGES = {"verilog": VERILOG, "vhdl": VHDL}
