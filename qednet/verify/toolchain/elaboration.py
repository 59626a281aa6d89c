"""Has Yosys read a design for the proof."""

import re
from collections.abc import Iterable

from qednet.backends.hdl.templates import render
from qednet.verify.proof.module import Module, read_module
from qednet.verify.toolchain.tools import Workspace

_STEP = "prove-read"
# Yosys splits these into one-bit gates. The proof reads adders, comparisons and tables whole.
_TO_GATES = (
    "not pos neg and or xor xnor mux pmux reduce_and reduce_xor reduce_xnor reduce_bool "
    "logic_not logic_and logic_or shl sshl sshr"
)


def elaborate(
    work: Workspace, sources: Iterable[str], top: str, name: str, all_names: bool = False
) -> tuple[Module, list[str]]:
    """The module `name`, which is `top` or lies under it, with all its parts flattened, and any warnings."""
    clean = "opt_clean" if all_names else "opt_clean -purge"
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
        clean,
        "techmap -map lookup_map.v t:$shiftx",
        f"techmap {' '.join(f't:${kind}' for kind in _TO_GATES.split())}",
        "setattr -unset keep_hierarchy",
        "setattr -mod -unset keep_hierarchy",
        "setattr -unset src * %C",  # or a cell's place would be that of an instance around it
        "flatten",
        clean,
        "write_json flat.json",
    ]
    work.put({"lookup_map.v": render("lookup_map.v")})
    log = work.yosys(_STEP, script)
    warnings = [
        f"Yosys warns: {''.join(parts)}" for parts in re.findall(r"^(.*?)Warning: (.*)", log, re.MULTILINE)
    ]
    return read_module(work.result(_STEP, "flat.json"), name), warnings
