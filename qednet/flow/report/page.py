"""report.html: one page with no script and no outside file, the same bytes for the same build."""

from typing import Any

import jinja2
import numpy as np

from qednet._support.errors import counted
from qednet._support.figures import figure, figure_up
from qednet._support.percent import percent, percent_down, percent_up
from qednet.bounds.certificate import Tolerance, confidence
from qednet.flow.report import regions
from qednet.flow.report.facts import Band, Facts, occupancy_bands
from qednet.flow.report.network import draw_network
from qednet.flow.report.ports import core_ports
from qednet.flow.report.recordings import Pictures
from qednet.flow.report.residuals import Pairs, ResidualPictures
from qednet.model import Model, Net, oracle
from qednet.targets import Area

_SAMPLE_ROWS = 2_000
# The first six are Okabe and Ito's, which stay apart for colour-blind readers.
_FIRST_COLOURS = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"),
    *("#6a3d9a", "#333333", "#8fc400", "#8c564b", "#e0115f", "#00c7b7"),
)


def report_html(
    model: Model,
    manifest: dict[str, Any],
    rows: np.ndarray,
    y: np.ndarray,
    area: Area,
    pictures: Pictures | None = None,
    pairs: Pairs | None = None,
) -> str:
    """`rows` are training rows, as a stream's front end makes them, and `y` their class indices."""
    sample = np.random.default_rng(0).choice(len(rows), min(len(rows), _SAMPLE_ROWS), replace=False)
    codes = oracle.codes_of(model.net, rows[sample])
    facts = Facts(model, area)
    within = facts.certificate.error_within if isinstance(facts.certificate, Tolerance) else None
    return _render(
        "report.html",
        facts=facts,
        manifest=manifest,
        ports=core_ports(facts, manifest),
        occupancy=facts.occupancy or _expert_occupancy(model.net, codes),
        sampled=len(sample),
        pictures=pictures,
        diagram=draw_network(model),
        regions=None if facts.output_type else regions.draw_regions(model, codes, y[sample]),
        plots=ResidualPictures(pairs, within, facts.noun) if pairs else None,
        view=(regions.WIDTH, regions.HEIGHT),
    )


def summary_html(model: Model) -> str:
    """What a notebook shows."""
    facts = Facts(model)
    lines = [("Model", facts.shape), ("Size", facts.size)]
    for rows in filter(None, (facts.holdout, facts.training)):
        error = f"RMSE {figure(rows.residuals.rmse)}" if rows.residuals else percent(rows.error)
        error += f" on {rows.samples:,} {rows.rows_name} {facts.noun}s"
        lines.append(("Alarms", rows.alarms[0]) if facts.anomaly else ("Error", error))
    if facts.certificate:
        lines.append(("Certificate", facts.certificate.sentence()))
    return _render("summary.html", lines=lines)


def _render(template: str, **values: object) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("qednet.flow.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    filters: Any = (
        percent,
        percent_up,
        percent_down,
        figure,
        figure_up,
        confidence,
        counted,
        _colour,
        _shortened,
    )
    environment.filters |= {function.__name__.lstrip("_"): function for function in filters}
    environment.filters |= {"whole": "{:,}".format, "number": "{:.10g}".format}
    return environment.get_template(template).render(values)


def _shortened(value: object, length: int) -> str:
    """Cuts out the middle, since long names often differ only at their end."""
    text, kept = str(value), (length - 1) // 2
    return text if len(text) <= length else f"{text[:kept]}\N{HORIZONTAL ELLIPSIS}{text[-kept:]}"


def _colour(index: int) -> str:
    if index < len(_FIRST_COLOURS):
        return _FIRST_COLOURS[index]
    # Steps of the golden angle keep any run of hues far apart.
    return f"hsl({index * 137.508 % 360:.0f},70%,{(32, 58, 45)[index % 3]}%)"


def _expert_occupancy(net: Net, codes: np.ndarray) -> list[Band]:
    """A vote stores no counts, so the cells of all its experts are counted on the sample."""
    bits = oracle.advised_bits(net, codes)
    counts = [np.bincount(oracle.fired_node(e, bits), minlength=len(e.outputs)) for e in net.tables]
    return occupancy_bands(np.concatenate(counts)) if counts else []
