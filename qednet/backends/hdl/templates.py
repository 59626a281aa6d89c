"""Fills in the hand-written files of hdl_templates."""

from pathlib import Path

import jinja2

from qednet.backends.hdl.names import quoted
from qednet.backends.hdl.verilog import partly_unused, signed
from qednet.backends.hdl.vhdl import bit_string, to_signed, vector

_PACKAGE = Path(__file__).parents[2]


def _commented(text: str, mark: str) -> str:
    return "".join(f"{mark} {line}".rstrip() + "\n" for line in text.splitlines())


_ENVIRONMENT = jinja2.Environment(
    # A wheel has the folder inside the package, and a checkout has it alongside.
    loader=jinja2.FileSystemLoader([_PACKAGE / "hdl_templates", _PACKAGE.parent / "hdl_templates"]),
    undefined=jinja2.StrictUndefined,
    # Verilog has its own use for {{ and }}.
    variable_start_string="${",
    variable_end_string="}",
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_ENVIRONMENT.filters.update(quoted=quoted, commented=_commented)
_ENVIRONMENT.filters.update(signed=signed, partly_unused=partly_unused)
_ENVIRONMENT.filters.update(vector=vector, bit_string=bit_string, to_signed=to_signed)


def render(template: str, **values: object) -> str:
    return _ENVIRONMENT.get_template(template).render(values)
