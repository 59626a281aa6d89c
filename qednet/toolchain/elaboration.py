"""Has Yosys read a design for the proof."""

import re
from collections.abc import Iterable

from qednet.hdl.templates import render
from qednet.proof.module import Module, read_module
from qednet.toolchain.tools import Workspace

_STEP = "prove-read"
# Yosys splits these into one-bit gates. The proof reads adders, comparisons and tables whole.
_TO_GATES = (
    "not pos neg and or xor xnor mux pmux reduce_and reduce_xor reduce_xnor reduce_bool "
    "logic_not logic_and logic_or shl shr sshl sshr"
)


def elaborate(work: Workspace, sources: Iterable[str], top: str, name: str) -> tuple[Module, list[str]]:
    """The module `name`, which is `top` or lies under it, with all its parts flattened, and any warnings."""
    script = [
        f"read_verilog -sv -noautowire {' '.join(sources)}",
        f"hierarchy -check -top {top}",
        f"hierarchy -top {name}",
        "proc -noopt",
        # Only with a buffer in each assignment does a wire with two drivers show.
        "design -push-copy",
        "insbuf",
        "check",
        "design -pop",
        "opt_clean -purge",
        "techmap -map lookup_map.v t:$shiftx",
        f"techmap {' '.join(f't:${kind}' for kind in _TO_GATES.split())}",
        "setattr -unset keep_hierarchy",
        "setattr -mod -unset keep_hierarchy",
        "flatten",
        "opt_clean -purge",
        "write_json flat.json",
    ]
    work.put({"lookup_map.v": render("lookup_map.v")})
    log = work.yosys(_STEP, script)
    warnings = [
        f"Yosys warns: {''.join(parts)}" for parts in re.findall(r"^(.*?)Warning: (.*)", log, re.MULTILINE)
    ]
    return read_module(work.result(_STEP, "flat.json"), name), warnings
