"""The FPGA families that qednet can synthesize for."""

from typing import NamedTuple


class Target(NamedTuple):
    synthesis: str  # the Yosys command, with DSPs and RAM off so that no logic hides from the count
    cell_models: str
    lut_inputs: int
    lut_cells: dict[str, int]  # how many LUTs a cell takes, by the start of its type's name
    flip_flop_cell: str
    packages: dict[str, str]  # for each device that nextpnr can route, the default first


TARGETS = {
    "xilinx": Target(
        synthesis="synth_xilinx -flatten -nodsp -nobram -nolutram -nosrl -nowidelut -noiopad -noclkbuf",
        cell_models="+/xilinx/cells_sim.v",
        lut_inputs=6,
        lut_cells={"LUT": 1, "INV": 1},
        flip_flop_cell="FD",
        packages={},
    ),
    "ecp5": Target(
        synthesis="synth_ecp5 -nodsp -nobram -nolutram",
        cell_models="+/ecp5/cells_sim.v",
        lut_inputs=4,
        lut_cells={"LUT4": 1, "CCU2C": 2},
        flip_flop_cell="TRELLIS_FF",
        packages={"25k": "CABGA381", "12k": "CABGA381", "45k": "CABGA381", "85k": "CABGA381"},
    ),
    "ice40": Target(
        synthesis="synth_ice40 -nobram",
        cell_models="+/ice40/cells_sim.v",
        lut_inputs=4,
        lut_cells={"SB_LUT4": 1},
        flip_flop_cell="SB_DFF",
        packages={"hx8k": "ct256", "hx1k": "tq144", "lp8k": "cm81", "lp1k": "cm81", "up5k": "sg48"},
    ),
}

ECP5_SPEEDS = (6, 7, 8)
