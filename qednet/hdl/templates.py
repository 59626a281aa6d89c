"""Fills in the hand-written files of hdl_templates."""

from pathlib import Path

import jinja2

from qednet.hdl.names import quoted
from qednet.hdl.printer import partly_unused, signed

_PACKAGE = Path(__file__).parent.parent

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
_ENVIRONMENT.filters.update(quoted=quoted, signed=signed, partly_unused=partly_unused)


def render(template: str, **values: object) -> str:
    return _ENVIRONMENT.get_template(template).render(values)
