"""AMD's 7 series, and other families of six-input LUTs."""

from qednet.circuit.cells import Chain, Delays
from qednet.targets.fpga import Fpga, Loading, Yosys
from qednet.targets.target import Device

# An Artix-7's cell delays, as Yosys models them, with routing like the ECP5's. Never checked by routing.
_ARTIX = Delays(register=600, lut=450, fan_out=270, chain=900, carry=30)

XILINX = Fpga(
    name="xilinx",
    lut_inputs=6,
    chain=Chain(shortest=3, addend_inputs=5),
    counter_luts=0.5,
    flip_flops_a_lut=2,
    devices=(Device("xc7a35t", 20_800, _ARTIX),),
    loading=Loading((1, 1, 1, 1, 1), loader=35, setting_bit=0, levels=5),
    yosys=Yosys(
        "synth_xilinx -flatten -nodsp -nobram -nolutram -nosrl -nowidelut -noiopad -noclkbuf",
        cell_models="+/xilinx/cells_sim.v",
        flip_flop="FD",
        lut_cells=("LUT", "INV", "SRL"),
    ),
)
