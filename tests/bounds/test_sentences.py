"""Each sentence that a certificate can print is false no more often than it says.

A sentence is judged by its words alone: they say which true rate is meant, and what is assumed of the source.
The last test fails if the certificate gains wording that no trial here has judged.
"""

import ast
import inspect
import re
from dataclasses import replace
from functools import cache
from itertools import product

import msgspec
import numpy as np
import pytest
from scipy.stats import binom

from qednet.bounds.certificate import Certificate, certify_occam, certify_results
from qednet.data.timeline import Piece
from qednet.flow.compare.trial import error_interval
from qednet.learn.tally import StreamTally, Tally
from qednet.model import Direct, Evidence, Expert, Field, Net, SampleType, Term, Unit
from qednet.model.front_end import Delay, FrontEnd
from tests.random_nets import as_model

DELTA, CANDIDATES = 0.1, 30
GUARANTEE = re.compile(
    r"(for a new (?P<grouped>group|recording), )?(?P<claims>.+) with 90% confidence, "
    r"from [\d,]+ (held-out|training) (?P<counted>row|group|recording)s?"
    r"( and a model of \d+ bits| that picked among 30 models)?, "
    r"if (?P<unit>row|group|recording)s are independent draws"
    r"( and none outweighs the heaviest seen, (?P<heaviest>\S+))?"
    r"( and none was trained on, which this copy of the model cannot check)?"
    r"( \(vacuous: no better than guessing\))?"
)
CLAIM = re.compile(
    r"(?P<mean>expected )?(?P<weighted>weighted )?"
    r"(?P<rate>error at most|false-positive rate at most|recall of 1 at least) (?P<percent>[\d.]+)%"
)
ESTIMATE = re.compile(r"no guarantee, as .+; the (weighted )?error of \S+ on .+ is only an estimate")


class Source:
    """Draws units: rows or groups. Each kind is its chance, then its rows as (cell, class, weight)."""

    def __init__(self, *kinds):
        self.chances = np.array([kind[0] for kind in kinds]) / sum(kind[0] for kind in kinds)
        self.kind_of = np.array([i for i, kind in enumerate(kinds) for _ in kind[1:]])
        self.cells, self.y, self.weights = np.array([row for kind in kinds for row in kind[1:]]).T
        self.grouped, self.weighted = len(self.y) > len(kinds), self.weights.max() > 1
        self.unit = "group" if self.grouped else "row"

    def draw(self, rng, count):
        """For each row that is drawn, its unit and its place among the source's rows."""
        return np.nonzero(rng.choice(len(self.chances), (count, 1), p=self.chances) == self.kind_of)

    def results(self, model, units, rows):
        bits = self.cells[rows, None] >> np.arange(len(model.net.fields)) & 1
        weights = self.weights[rows].astype(float) if self.weighted else None
        return Tally(model).add(bits, self.y[rows], units if self.grouped else None, weights).results()

    def true_misses(self, table, label, weighted, mean):
        """The share of a class, or of all, that is classed wrong; with `mean`, the mean over groups."""
        weights = (self.weights if weighted else 1) * ((self.y == label) | (label is None))
        wrong, total = (
            np.bincount(self.kind_of, weights * part) for part in (table[self.cells] != self.y, 1)
        )
        if mean:
            return np.average(wrong[total > 0] / total[total > 0], weights=self.chances[total > 0])
        return self.chances @ wrong / (self.chances @ total)


class Stream(Source):
    """Draws recordings, whose windows are the rows. Each window holds a cell's number twice."""

    def __init__(self, *kinds, unit="recording"):
        super().__init__(*kinds)
        self.unit = unit

    def results(self, model, units, rows):
        front_end = FrontEnd(2, 2, (SampleType(1, False),), (Delay(signal=0),), (1,))
        net = msgspec.structs.replace(model.net, samples=front_end.feature_types)
        pieces = []
        for unit in np.unique(units):
            own, name = rows[units == unit], str(unit)
            samples, group = self.cells[own].repeat(2)[:, None], name if self.unit == "group" else None
            pieces.append(Piece(samples, name, 0, np.arange(2), self.y[own].repeat(2), name, group, None))
        return (
            StreamTally(msgspec.structs.replace(model, net=net, front_end=front_end)).play(pieces).results()
        )


def right(label, weight=1):
    return label, label, weight


def wrong(label, weight=1):
    return label ^ 1, label, weight


# Each is drawn 60 times. Its trouble is rare enough to be missing from many samples, or has the most spread.
HARD = {
    "rows": Source((40, right(0)), (10, wrong(0)), (35, right(1)), (15, wrong(1))),
    "a rare class": Source((90, right(0)), (3, wrong(0)), (5, right(1)), (2, wrong(1))),
    "four classes": Source(*((n, row(c)) for c in range(4) for n, row in ((7, right), (3, wrong)))),
    "heavy rows seen in one class and missed in the other": Source(
        (30, right(0)), (10, right(0, 200)), (59, right(1)), (1, wrong(1, 200))
    ),
    "heavy rows err": Source(
        (25, right(0)),
        (20, right(0, 5)),
        (5, wrong(0, 5)),
        (25, right(1)),
        (20, right(1, 5)),
        (5, wrong(1, 5)),
    ),
    "only rows of weight 0 are right": Source(
        (60, right(0, 0)), (20, wrong(0, 2)), (15, right(1, 2)), (5, wrong(1, 2))
    ),
    "small groups are hopeless": Source((8, *[right(0), right(1)] * 5), (2, wrong(0), wrong(1))),
    "a class in few groups": Source((88, right(0), right(0)), (8, *[right(1)] * 9), (4, right(0), wrong(1))),
    "light groups are hopeless": Source(
        (7, right(0, 50), right(1, 50)), (3, wrong(0, 9), wrong(1, 9), right(0), right(0), right(1))
    ),
}


def noise(grouped, weighted):
    """The class has nothing to do with the cell, so all that a table learns of it is luck."""
    kinds = product(range(64), range(2), (1, 3) if weighted else (1,))
    return Source(*((1, *[row] * (1 + grouped)) for row in kinds))


@cache
def table_model(table):
    """Gives the class `table[cell]`."""
    bits = range(len(table).bit_length() - 1)
    fields, units = tuple(Field(i, 1, 0, 0) for i in bits), tuple(Unit((Term(i, 1),), 1) for i in bits)
    return as_model(Net(max(2, max(table) + 1), 1, fields, units, (Expert(tuple(bits), table),), Direct()))


def held_out(source, rng, candidates=1):
    """With candidates, each errs by itself, which is the worst for the one that seems best."""
    table = np.arange(source.y.max() + 1)
    draws = [source.draw(rng, 60) for _ in range(candidates)]
    best = min(draws, key=lambda draw: np.sum(source.cells[draw[1]] != source.y[draw[1]]))
    model = table_model(tuple(table.tolist()))
    return certify_results(model, source.results(model, *best), DELTA, candidates), table


def picked(source, rng):
    return held_out(source, rng, CANDIDATES)


def memorized(source, rng):
    units, rows = source.draw(rng, 150)
    table = 1 * (np.bincount(source.cells[rows], source.weights[rows] * (2 * source.y[rows] - 1), 64) > 0)
    model = table_model(tuple(table.tolist()))
    results = source.results(model, units, rows)
    evidence = Evidence(results.confusion, training_detail=results.detail)
    return certify_occam(msgspec.structs.replace(model, evidence=evidence), DELTA), table


CASES = {f"held out, {name}": (held_out, source, 80) for name, source in HARD.items()}
CASES |= {
    f"picked, {name}": (picked, HARD[name], 20)
    for name in ("rows", "heavy rows err", "small groups are hopeless", "light groups are hopeless")
}
# A recording's windows are all right or all wrong, so a bound that counted windows would fail most times.
_ALIKE = (8, *[right(0)] * 20), (8, *[right(1)] * 20), (2, *[wrong(0)] * 20), (2, *[wrong(1)] * 5)
CASES |= {
    f"held out, a stream's {unit}s": (held_out, Stream(*_ALIKE, unit=unit), 20)
    for unit in ("recording", "group")
}
CASES |= {
    f"Occam, {grouped=}, {weighted=}": (memorized, noise(grouped, weighted), 10)
    for grouped, weighted in product((False, True), repeat=2)
}


def sentences_of(certificate):
    rates = (None, 0.1) if certificate.positive is not None else (None,)
    forms = product(rates, (False, True))
    return [replace(certificate, max_fpr=rate, on_trust=on_trust).sentence() for rate, on_trust in forms]


def read(sentence, source):
    """Its claims, or none if the source breaks what it assumes."""
    parts = GUARANTEE.fullmatch(sentence)
    assert parts, sentence
    assert parts["unit"] == parts["counted"] == (parts["grouped"] or "row") == source.unit
    if parts["heaviest"] and float(parts["heaviest"]) < source.weights.max():
        return []
    claims = [CLAIM.fullmatch(claim) for claim in parts["claims"].split(" and ")]
    assert all(claims), sentence
    return claims


def is_false(claim, source, table):
    label = {"e": None, "f": 0, "r": 1}[claim["rate"][0]]
    misses, figure = (
        source.true_misses(table, label, claim["weighted"], claim["mean"]),
        float(claim["percent"]),
    )
    return 100 * misses > (100 - figure if label == 1 else figure) + 1e-9


@cache
def trials(case):
    """By trial, whether each sentence was false, and last whether any recall was; and the sentences."""
    certify, source, count = CASES[case]
    rng, failures, judged = np.random.default_rng(0), [], []
    for _ in range(count):
        certificate, table = certify(source, rng)
        sentences = sentences_of(certificate)
        claims = [read(sentence, source) for sentence in sentences]
        recalls = [
            bound > 1 + 1e-9 - source.true_misses(table, label, error["weighted"], error["mean"])
            for error in claims[0]
            for label, bound in enumerate(certificate.recall_bounds)
        ]
        failures.append([*(any(is_false(c, source, table) for c in part) for part in claims), any(recalls)])
        judged += sentences * bool(claims[0])
    return np.array(failures), judged


@pytest.mark.parametrize("case", CASES)
def test_it_is_false_no_more_often_than_it_says(case):
    failures, judged = trials(case)
    assert len(judged) >= len(failures), "the source seldom meets what the sentence assumes"
    assert (failures.sum(axis=0) <= binom.ppf(0.999, len(failures), DELTA)).all()


@pytest.mark.parametrize("name", ["rows", "small groups are hopeless", "a class in few groups"])
def test_the_interval_of_a_comparison_misses_no_more_often_than_it_says(name):
    source, rng, misses = HARD[name], np.random.default_rng(0), 0
    truth = source.true_misses(np.arange(2), None, False, source.grouped)
    for _ in range(150):
        units, rows = source.draw(rng, 40)
        low, high = error_interval(source.cells[rows] != source.y[rows], units if source.grouped else None)
        misses += not low <= truth <= high
        assert high - low < 0.5
    assert misses <= binom.ppf(0.999, 150, 0.05)


@pytest.mark.parametrize("name", HARD)
def test_rows_in_doubt_get_no_figure_but_an_estimate(name):
    source = HARD[name]
    model = table_model(tuple(range(source.y.max() + 1)))
    results = source.results(model, *source.draw(np.random.default_rng(0), 60))
    in_order = replace(
        results, detail=msgspec.structs.replace(results.detail, doubt="the rows are in time order")
    )
    certificate = certify_results(model, in_order)
    assert all(map(ESTIMATE.fullmatch, sentences_of(certificate)))
    assert {value for key, value in certificate.as_dict().items() if "bound" in key} == {None}


def test_all_of_the_wording_is_judged_here():
    said = "\n".join([ESTIMATE.pattern, *(sentence for case in CASES for sentence in trials(case)[1])])
    [body] = ast.parse(inspect.getsource(Certificate)).body
    # `assumes` only says `condition` at more length, and `as_dict` has the keys of the JSON.
    methods = [
        m for m in body.body if isinstance(m, ast.FunctionDef) and m.name not in ("assumes", "as_dict")
    ]
    code = [statement for method in methods for statement in method.body[bool(ast.get_docstring(method)) :]]
    texts = {node.value for part in code for node in ast.walk(part) if isinstance(node, ast.Constant)}
    phrases = {text for text in texts if isinstance(text, str) and re.search("[a-z]{2}", text)}
    assert len(phrases) > 20 and not {phrase for phrase in phrases if phrase not in said} - {
        "occam",
        "holdout",
    }
