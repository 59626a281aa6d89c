"""What each command of `qed bounds` prints. Every figure comes with its standing and what it assumes."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from qednet._support.errors import require
from qednet.bounds.binomial import holdout_bound
from qednet.bounds.capacity import shape_of
from qednet.bounds.certificate import Certificate, certify, certify_occam
from qednet.bounds.planning import Plan, all_plans, cluster_bound, planned_shape, union_plan, vc_bound
from qednet.bounds.width import study_width
from qednet.cli.console import console, print_grid, print_json, printable, progress_bar
from qednet.data import Paths
from qednet.model.storage import read_model

Goal = dict[str, Any]  # samples, epsilon and delta

_FOR_PLANS = (
    "independent rows, exact minimization of the training error and no learned encoder; "
    "the cluster figure also takes the clusters as fixed beforehand and never split"
)
_FOR_WIDTH = (
    "all cells are equally likely; Hughes's accuracy is the mean over all two-class problems, "
    "with half of the rows in each class"
)
_WIDTH_RULES = {
    "one_row_a_cell": "more rows than cells",
    "random_rows": "m 2^m rows, to fill cells at random",
    "no_empty_cell": "no cell left empty",
    "vc": "VC bound",
    "union": "union bound",
    "cluster": "cluster bound, one cluster a cell",
    "hughes_peak": "peak of Hughes's curve",
}


def side_by_side(clusters: int | None, goal: Goal, plot: Path | None, as_json: bool, **sizes: Any) -> None:
    shape = planned_shape(**sizes)
    plans = all_plans(shape, clusters, **goal)
    if plot:
        from qednet.bounds.plot import plot_sample_sizes

        plot_sample_sizes(plot, shape, clusters, plans)
    if as_json:
        print_json(_by_name(plans))
    else:
        _print_plans(plans)


def vc(vc_dim: int | None, goal: Goal, as_json: bool, **sizes: Any) -> None:
    shaped = any(sizes[name] is not None for name in ("q_nodes", "features", "experts"))
    require(shaped == (vc_dim is None), "give either --vc-dim, or -m and --features")
    vc_dim = planned_shape(bits=1, **sizes).vc_dim if vc_dim is None else vc_dim
    _print_plan(vc_bound(vc_dim, **goal), as_json)


def union(goal: Goal, as_json: bool, **sizes: Any) -> None:
    _print_plan(union_plan(planned_shape(**sizes), **goal), as_json)


def cluster(goal: Goal, as_json: bool, **sizes: Any) -> None:
    _print_plan(cluster_bound(**sizes, **goal), as_json)


def holdout(errors: int, samples: int, candidates: int, delta: float, as_json: bool) -> None:
    bound = holdout_bound(errors, samples, delta, candidates)
    certificate = Certificate("holdout", bound, delta, errors, samples, candidates=candidates)
    if as_json:
        print_json(certificate.as_dict())
        return
    console.print(f"Guarantee: {certificate.sentence()}.")
    _print_prose(f"It assumes that {certificate.assumes}, and that these played no part in training.")


def cells(goal: Goal, as_json: bool, **sizes: Any) -> None:
    filled, advice = study = study_width(**sizes, **goal)
    if as_json:
        figures = {key: value for part in study if part for key, value in asdict(part).items()}
        print_json(figures | {"status": "estimate", "assumes": _FOR_WIDTH})
        return
    if filled:
        lines = [
            [f"Cells that {filled.q_nodes} Q nodes make, at most", _large(filled.cells)],
            ["Rows to fill them at random, about", _large(filled.rows_at_random)],
            [f"Rows to leave none empty, except with chance {filled.delta:g}", _large(filled.n)],
            ["Hughes's mean accuracy with endless rows", f"{filled.hughes_limit:.2%}"],
        ]
        if filled.chance_all_filled is not None:
            lines.append(["Chance that your rows leave none empty", f"{filled.chance_all_filled:.1%}"])
        print_grid(lines)
    if advice:
        largest = [[_WIDTH_RULES[rule], str(m or "none")] for rule, m in advice.largest_q_nodes.items()]
        print_grid([[f"What {advice.samples:,} rows support", "Largest m"], *largest])
        console.print(f"The bounds are taken at epsilon = {advice.epsilon:g} and delta = {advice.delta:g}.")
        if "union" not in advice.largest_q_nodes:
            console.print("Give --features to add the VC and union bounds.")
        curve = [[str(m), f"{2**m:,}", f"{accuracy:.2%}"] for m, accuracy in advice.hughes_curve.items()]
        print_grid([["m", "Cells", "Hughes's mean accuracy"], *curve])
    _print_prose(f"\nThese are estimates, not guarantees. They assume that {_FOR_WIDTH}.")


def model(path: Path, data: Paths | None, epsilon: float, delta: float, as_json: bool, **how: Any) -> None:
    require(data or not how["unseen"], "--unseen describes DATA. Give a labelled file after MODEL.")
    model = read_model(path)
    require(
        not model.front_end,
        "qed bounds model does not cover a stream's front end. qed inspect shows the certificate, and "
        "qed eval --unseen earns one from new recordings.",
    )
    require(
        not model.net.output_type,
        "qed bounds model counts classifiers, and this model gives a number. qed inspect shows the "
        "certificate, and qed eval --unseen earns one from new rows, at any --delta.",
    )
    require(
        not model.anomaly,
        "qed bounds model does not cover a detector of anomalies, whose threshold has its own certificate. "
        "qed inspect shows that, and qed eval --unseen earns one from new rows, at any --delta.",
    )
    occam, clusters = certify_occam(model, delta), model.evidence.clusters
    holdout = certify(model, delta) if model.evidence.holdout else None
    per_class = clusters.per_class if clusters else None
    plans = all_plans(shape_of(model.net), per_class, epsilon=epsilon, delta=delta)
    evaluation = None
    if data:
        from qednet.flow.evaluate import evaluate_file

        with progress_bar() as progress:
            evaluation = evaluate_file(
                model, data, how.pop("read_options"), delta=delta, progress=progress, **how
            )
    holdout = evaluation.certificate if evaluation and evaluation.certified_here else holdout
    if as_json:
        trained = {
            "training_rows": occam.samples,
            "occam": occam.as_dict(),
            "holdout": holdout and holdout.as_dict(),
            "clusters": clusters and {"total": clusters.total, "split": clusters.split},
            "data": evaluation and evaluation.as_dict(),
        }
        print_json(trained | _by_name(plans))
        return
    console.print("Guarantees")
    console.print(f"  Occam:    {printable(occam.sentence())}")
    console.print(
        f"  Held out: {printable(holdout.sentence()) if holdout else 'none, for want of unseen rows'}"
    )
    _print_prose("They assume that the draws are from the source that the model will meet.")
    if holdout and not (holdout.withheld or occam.withheld):
        console.print("Each holds by itself. To quote the smaller of the two, halve --delta.")
    if evaluation:
        measured = evaluation.measured
        standing = "The held-out guarantee above rests on them."
        if holdout and holdout.withheld:
            standing = "That is no guarantee."
        if not evaluation.certified_here:
            standing = "That is no guarantee: it takes rows that played no part in training, and --unseen."
        _print_prose(f"\nOn the file: {measured.errors:,} errors in {measured.samples:,} rows. {standing}")
        if evaluation.contradiction:
            _print_prose(f"These rows contradict the build's certificate: {evaluation.contradiction}.")
    console.print(f"\nRows that Fine's bounds ask for, beside the {occam.samples:,} that this net had")
    _print_plans(plans)
    if clusters:
        console.print(f"This net splits {clusters.split:,} of its {clusters.total:,} clusters.")
    else:
        console.print("This net was not trained with --clusters, so one cluster a cell is assumed.")


def _by_name(plans: list[Plan]) -> dict[str, Any]:
    return {plan.bound: plan.as_dict() | {"assumes": _FOR_PLANS} for plan in plans}


def _print_plan(plan: Plan, as_json: bool) -> None:
    if as_json:
        print_json(_by_name([plan])[plan.bound])
        return
    _print_plans([plan])
    if plan.n_approx is not None:
        console.print(f"Fine's closed form for delta = 1 gives {_large(plan.n_approx)} rows.")


def _print_plans(plans: list[Plan]) -> None:
    lines = [["Bound", "Rows", "Epsilon", "Delta", "Standing"]]
    for plan in plans:
        name = plan.bound
        if plan.vc_dim is not None:
            name = f"VC, dimension {_large(plan.vc_dim)}"
        elif plan.clusters is not None:
            name = f"cluster, {_large(plan.clusters)} a class"
        delta = f"{plan.delta:.4g}" if plan.delta > 1e-300 else f"10^{plan.log10_delta:.6g}"
        standing = "vacuous" if plan.vacuous else plan.status
        lines.append([name, _large(plan.n), f"{plan.epsilon:.4g}", delta, standing])
    print_grid(lines)
    _print_prose(
        "\nWith that many rows, the best net on them is within epsilon of the best net, except with chance "
        f"delta. This is no guarantee for a trained net: it assumes {_FOR_PLANS}."
    )


def _print_prose(text: str) -> None:
    console.print(text, soft_wrap=False)


def _large(count: int) -> str:
    return f"{count:,}" if count < 10**15 else f"{count:.4g}"
