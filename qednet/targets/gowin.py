"""Gowin's GW1N."""

from qednet.circuit.cells import Chain, Delays
from qednet.targets.fpga import Fpga, Loading, Yosys
from qednet.targets.target import Device

# A GW1N's cell delays, as Yosys models them, with routing like the ECP5's. Never checked by routing.
_GW1N = Delays(register=1400, lut=1400, fan_out=270, chain=2000, carry=80)

GOWIN = Fpga(
    name="gowin",
    lut_inputs=4,
    chain=Chain(shortest=3),
    counter_luts=1.37,
    flip_flops_a_lut=0.75,
    devices=(Device("gw1n-9", 8_640, _GW1N),),
    loading=Loading((4, 7, 12, 23, 44), loader=165, setting_bit=4 / 3),
    yosys=Yosys(
        "synth_gowin -nobram -nolutram -nowidelut -noiopads",
        cell_models="+/gowin/cells_sim.v",
        flip_flop="DFF",
        lut_cells=("LUT", "ALU"),
    ),
)
