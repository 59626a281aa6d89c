"""Lattice's ECP5. Area is in the LUTs that nextpnr packs, which it calls TRELLIS_COMB."""

from qednet.circuit.cells import Chain, Delays
from qednet.circuit.functions import Function, Number
from qednet.targets.fpga import Fpga, Loading, Nextpnr, Yosys
from qednet.targets.target import Device

# Fitted to nextpnr at speed grade 8, then raised by 4% so that most placements do as well.
_GRADE_8 = Delays(register=550, lut=580, fan_out=140, chain=1100, carry=30)
_SIZES = {"25k": 24_288, "12k": 12_096, "45k": 43_848, "85k": 83_640}


class _Chain(Chain):
    def luts(self, a: Number, b: Number, carry: Function) -> int:
        """Positions come in slices of two. The packer adds one to enter a chain, and one to leave it."""
        positions = super().luts(a, b, carry)
        return positions + positions % 2 + 4


ECP5 = Fpga(
    name="ecp5",
    lut_inputs=4,
    chain=_Chain(shortest=5),
    counter_luts=1.53,
    devices=tuple(Device(name, luts, _GRADE_8, "CABGA381", speed_grade=8) for name, luts in _SIZES.items()),
    loading=Loading((3, 5, 9, 36, 38), loader=120, setting_bit=1),
    yosys=Yosys("synth_ecp5 -nodsp -nobram -nolutram", "+/ecp5/cells_sim.v", flip_flop="TRELLIS_FF"),
    nextpnr=Nextpnr("nextpnr-ecp5", "TRELLIS_COMB", constants=2, speeds=((6, 1.3), (7, 1.13), (8, 1))),
)
