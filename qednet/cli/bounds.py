"""`qed bounds`: the flags and the calls. The library checks the ranges, and `bounds_output` prints."""

import re
from fractions import Fraction
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from qednet._support.errors import require
from qednet.cli import bounds_output as output
from qednet.cli.applying import DELTA, PART, UNSEEN
from qednet.cli.console import progress_bar
from qednet.cli.options import bundled, data_argument, file_options, flags, json_option, together
from qednet.data import Paths, ReadOptions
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


_goal_options = together(
    _count_option("-n", "--samples", help="Training rows."),
    click.option("--epsilon", type=float, help="Precision: error above the best net's.  [default: 0.1]"),
    click.option("--delta", type=float, help="The chance allowed of missing it.  [default: 0.05]"),
    bundled("goal", dict, "samples", "epsilon", "delta"),
)
_classes_option = _count_option("--classes", default=2, help="Classes.")
_size_options = together(
    _count_option(*_Q_NODES.flags, help=_Q_NODES.help),
    _count_option("-d", "--features", help="Features."),
    _classes_option,
)
_bits_option = _count_option(*_BITS.flags, default=_BITS.default, help="Bits a weight.")
_committee_options = together(
    _count_option("--experts", help="Describe a voting committee of this many experts."),
    _count_option("--expert-inputs", default=6, help="Q bits that each expert reads."),
    _count_option("--vote-bits", default=1, help="Bits in each expert's vote."),
)


@click.group("bounds", invoke_without_command=True, no_args_is_help=True, subcommand_metavar="[COMMAND]")
@_size_options
@_bits_option
@_committee_options
@_count_option("--clusters", help="Clusters a class.  [default: one a cell]")
@_goal_options
@click.option("--plot", type=Path, metavar="FILE", help="Draw rows against precision: .png, .svg or .pdf.")
@json_option
@click.pass_context
def command(
    ctx: click.Context,
    clusters: int | None,
    goal: dict[str, Any],
    plot: Path | None,
    as_json: bool,
    **sizes: Any,
) -> None:
    """How many rows a net needs, and how far a trained one can be trusted.

    With -m and --features and no command, prints the three sample sizes side by side. Give two of --samples,
    --epsilon and --delta, and the third is solved for.
    """
    if ctx.invoked_subcommand:
        early = any(ctx.get_parameter_source(name) is ParameterSource.COMMANDLINE for name in ctx.params)
        require(not early, f"give the flags after the word `{ctx.invoked_subcommand}`")
        return

    from qednet.bounds.planning import all_plans, planned_shape

    shape = planned_shape(**sizes)
    plans = all_plans(shape, clusters, **goal)
    if plot:
        from qednet.bounds.plot import plot_sample_sizes

        plot_sample_sizes(plot, shape, clusters, plans)
    output.print_plans(plans, as_json)


@command.command()
@_count_option("--vc-dim", help="The VC dimension, in place of a shape.")
@_size_options
@_committee_options
@_goal_options
@json_option
def vc(vc_dim: int | None, goal: dict[str, Any], as_json: bool, **sizes: Any) -> None:
    """Sample size from a VC dimension, given or derived."""
    from qednet.bounds.planning import planned_shape, vc_bound

    shaped = any(sizes[name] is not None for name in ("q_nodes", "features", "experts"))
    require(shaped == (vc_dim is None), "give either --vc-dim, or -m and --features")
    if vc_dim is None:
        vc_dim = planned_shape(bits=1, **sizes).vc_dim
    output.print_plan(vc_bound(vc_dim, **goal), as_json)


@command.command()
@_size_options
@_bits_option
@_committee_options
@_goal_options
@json_option
def union(goal: dict[str, Any], as_json: bool, **sizes: Any) -> None:
    """Sample size from counting the nets with k-bit weights."""
    from qednet.bounds.planning import planned_shape, union_plan

    output.print_plan(union_plan(planned_shape(**sizes), **goal), as_json)


@command.command()
@_count_option("--clusters", required=True, help="Clusters a class.")
@_classes_option
@_goal_options
@json_option
def cluster(goal: dict[str, Any], as_json: bool, **sizes: Any) -> None:
    """Sample size for a net that splits no cluster."""
    from qednet.bounds.planning import cluster_bound

    output.print_plan(cluster_bound(**sizes, **goal), as_json)


@command.command()
@_size_options
@_bits_option
@_goal_options
@json_option
def cells(goal: dict[str, Any], as_json: bool, **sizes: Any) -> None:
    """The rows that fill m units' cells; the m that rows support."""
    from qednet.bounds.width import study_width

    output.print_width(study_width(**sizes, **goal), as_json)


@command.command()
@_count_option("--errors", required=True, help="Errors on the held-out rows.")
@_count_option("-n", "--samples", required=True, help="Held-out rows.")
@_count_option("--candidates", default=1, help="Models among which these rows picked the best.")
@flags(DELTA)
@json_option
def holdout(errors: int, samples: int, candidates: int, delta: float, as_json: bool) -> None:
    """A guarantee from errors counted on held-out rows."""
    from qednet.bounds.binomial import holdout_bound
    from qednet.bounds.certificate import Certificate

    bound = holdout_bound(errors, samples, delta, candidates)
    output.print_certificate(
        Certificate("holdout", bound, delta, errors, samples, candidates=candidates), as_json
    )


@command.command("model")
@click.argument("model_path", metavar="MODEL", type=Path)
@data_argument(required=False)
@click.option("--epsilon", type=float, default=0.1, show_default=True, help="Precision of the sample sizes.")
@flags(UNSEEN, DELTA, PART)
@file_options
@json_option
def trained(
    model_path: Path,
    data: Paths | None,
    unseen: bool,
    epsilon: float,
    delta: float,
    part: Any,
    read_options: ReadOptions,
    as_json: bool,
) -> None:
    """Guarantees and sample sizes for a trained net.

    The held-out certificate comes from the rows that the build held out, or with --unseen from DATA.
    """
    from qednet.bounds.capacity import shape_of
    from qednet.bounds.certificate import certify, certify_occam
    from qednet.bounds.planning import all_plans
    from qednet.model.storage import read_model

    require(data or not unseen, "--unseen describes DATA. Give a labelled file after MODEL.")
    model = read_model(model_path)
    require(
        not model.front_end,
        "qed bounds model does not cover a stream's front end. qed inspect shows the certificate, and "
        "qed eval --unseen earns one from new recordings.",
    )
    occam, clusters = certify_occam(model, delta), model.evidence.clusters
    holdout = certify(model, delta) if model.evidence.holdout else None
    plans = all_plans(
        shape_of(model.net), clusters.per_class if clusters else None, epsilon=epsilon, delta=delta
    )
    evaluation = None
    if data:
        from qednet.flow.evaluate import evaluate_file

        with progress_bar() as progress:
            evaluation = evaluate_file(model, data, read_options, unseen, delta, part, progress)
    output.print_trained(occam, holdout, plans, clusters, evaluation, as_json)
