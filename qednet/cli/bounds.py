"""`qed bounds`: the flags. The library checks their ranges, and `bounds_output` does the rest."""

import re
from fractions import Fraction
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from qednet._support.errors import require
from qednet.cli.applying import DELTA, PART, UNSEEN
from qednet.cli.options import bundled, data_argument, file_options, flags, json_option, together
from qednet.learn.settings import Settings

_Q_NODES, _BITS = Settings.declared["q_nodes"], Settings.declared["bits"]


def count(text: str | int) -> int:
    """A whole number as people write large ones: 1000000, 1,000,000 or 1e6."""
    text = str(text)
    if re.fullmatch(r"\d{1,3}(,\d{3})+", text):
        text = text.replace(",", "")
    if re.fullmatch(r"\d+(\.\d*)?[eE]\+?\d{1,3}", text) and Fraction(text).denominator == 1:
        return int(Fraction(text))
    try:
        return int(text)
    except ValueError:
        raise ValueError(f"{text!r} is not a whole number") from None


def _count_option(*names: str, help: str, **settings: Any) -> Any:
    return click.option(*names, type=count, metavar="N", show_default=True, help=help, **settings)


_goal = together(
    _count_option("-n", "--samples", help="Training rows."),
    click.option("--epsilon", type=float, help="Precision: error above the best net's.  [default: 0.1]"),
    click.option("--delta", type=float, help="The chance allowed of missing it.  [default: 0.05]"),
    bundled("goal", dict, "samples", "epsilon", "delta"),
)
_classes = _count_option("--classes", default=2, help="Classes.")
_size = together(
    _count_option(*_Q_NODES.flags, help=_Q_NODES.help),
    _count_option("-d", "--features", help="Features."),
    _classes,
)
_bits = _count_option(*_BITS.flags, default=_BITS.default, help="Bits a weight.")
_vc_dim = _count_option("--vc-dim", help="The VC dimension, in place of a shape.")
_clusters = _count_option("--clusters", required=True, help="Clusters a class.")
_committee = together(
    _count_option("--experts", help="Describe a voting committee of this many experts."),
    _count_option("--expert-inputs", default=6, help="Q bits that each expert reads."),
    _count_option("--vote-bits", default=1, help="Bits in each expert's vote."),
)


@click.group("bounds", invoke_without_command=True, no_args_is_help=True, subcommand_metavar="[COMMAND]")
@_size
@_bits
@_committee
@_count_option("--clusters", help="Clusters a class.  [default: one a cell]")
@_goal
@click.option("--plot", type=Path, metavar="FILE", help="Draw rows against precision: .png, .svg or .pdf.")
@json_option
@click.pass_context
def command(ctx: click.Context, **given: Any) -> None:
    """How many rows a net needs, and how far a trained one can be trusted.

    With -m and --features and no command, prints the three sample sizes side by side. Give two of --samples,
    --epsilon and --delta, and the third is solved for.
    """
    if ctx.invoked_subcommand:
        early = any(ctx.get_parameter_source(name) is ParameterSource.COMMANDLINE for name in ctx.params)
        require(not early, f"give the flags after the word `{ctx.invoked_subcommand}`")
    else:
        _run("side_by_side", given)


def _run(name: str, given: dict[str, Any]) -> None:
    from qednet.cli import bounds_output  # it loads SciPy, which --help does without

    getattr(bounds_output, name)(**given)


def _add(name: str, help: str, *options: Any) -> None:
    """A command that gives its flags to the function of its name in `bounds_output`."""
    command.command(name, help=help)(together(*options, json_option)(lambda **given: _run(name, given)))


_add("vc", "Sample size from a VC dimension, given or derived.", _vc_dim, _size, _committee, _goal)
_add("union", "Sample size from counting the nets with k-bit weights.", _size, _bits, _committee, _goal)
_add("cluster", "Sample size for a net that splits no cluster.", _clusters, _classes, _goal)
_add("cells", "The rows that fill m units' cells; the m that rows support.", _size, _bits, _goal)
_add(
    "holdout",
    "A guarantee from errors counted on held-out rows.",
    _count_option("--errors", required=True, help="Errors on the held-out rows."),
    _count_option("-n", "--samples", required=True, help="Held-out rows."),
    _count_option("--candidates", default=1, help="Models among which these rows picked the best."),
    flags(DELTA),
)
_add(
    "model",
    "Guarantees and sample sizes for a trained net.\n\n"
    "The held-out certificate comes from the rows that the build held out, or with --unseen from DATA.",
    click.argument("path", metavar="MODEL", type=Path),
    data_argument(required=False),
    click.option("--epsilon", default=0.1, show_default=True, help="Precision of the sample sizes."),
    flags(UNSEEN, DELTA, PART),
    file_options,
)
