import itertools

import numpy as np
import pytest
from msgspec.structs import replace
from scipy.stats import binom

from qednet._support.errors import QedError
from qednet.bounds import holdout_bound, model_certificate, occam_bound
from qednet.bounds.certificate import Certificate, certify, certify_occam, certify_results
from qednet.bounds.code import encode_model
from qednet.bounds.fingerprint import fingerprint
from qednet.learn.fit import fit_model
from qednet.learn.settings import Settings
from qednet.learn.tally import Tally
from qednet.model import Columns, Direct, Evidence, Expert, Field, Model, Net, Term, Unit, oracle
from qednet.model.storage import dumps
from tests.random_nets import as_model, random_net

GRID = np.array(list(itertools.product(range(16), repeat=2)))
BITS = np.array(list(itertools.product(range(2), repeat=8)))


class Source:
    """Rows drawn evenly from a few points, so that a model's true error is a finite sum."""

    def __init__(self, points, chance_of_one):
        self.points, self.chance_of_one = points, chance_of_one

    def draw(self, rng, count):
        chosen = rng.integers(len(self.points), size=count)
        return self.points[chosen], (rng.random(count) < self.chance_of_one[chosen]).astype(int)

    def true_error(self, model):
        return np.abs(oracle.predict(model.net, self.points) - self.chance_of_one).mean()


def memorize(rows, y):
    """The worst kind of learner: a table with a cell for every point."""
    fields = tuple(Field(i, 1, 0, 0) for i in range(8))
    units = tuple(Unit((Term(i, 1),), 1) for i in range(8))
    table = np.bincount(rows @ 2 ** np.arange(8), 2 * y - 1, 256) > 0
    net = Net(2, 2, fields, units, (Expert(tuple(range(8)), tuple(table.astype(int).tolist())),), Direct())
    model = Model((0, 1), Columns.numeric(8), net)
    return replace(
        model,
        evidence=Evidence(Tally(model).add(rows, y).results().confusion, fingerprint=fingerprint(rows, y)),
    )


def train(rows, y):
    return fit_model(rows, y, Settings(q_nodes=3, refine=False))


DISC = Source(GRID, np.where(np.hypot(*(GRID - 6).T) < 6, 0.9, 0.1))
NOISE = Source(BITS, np.full(256, 0.5))


@pytest.mark.slow
@pytest.mark.parametrize("source, learn, trials", [(DISC, train, 100), (NOISE, memorize, 300)])
def test_certificates_fail_no_more_often_than_delta_allows(source, learn, trials):
    deltas = np.array([0.05, 0.3])
    failures = {kind: np.zeros(2, int) for kind in ("holdout", "occam", "unpaid")}
    for seed in range(trials):
        rng = np.random.default_rng(seed)
        model = learn(*source.draw(rng, 400))
        rows, y = source.draw(rng, 150)
        results, truth = Tally(model).add(rows, y).results(), source.true_error(model)
        for i, delta in enumerate(deltas):
            occam = certify_occam(model, delta)
            assert occam.error_bound < 1
            failures["occam"][i] += truth > occam.error_bound
            failures["holdout"][i] += truth > certify_results(model, results, delta).error_bound
            failures["unpaid"][i] += truth > holdout_bound(occam.errors, occam.samples, delta)
    allowed = binom.isf(0.001, trials, deltas)
    assert (failures["occam"] <= allowed).all()
    assert (failures["holdout"] <= allowed).all()
    # The trials can tell: the held-out bound is tight, and the training error without its bits does fail.
    assert failures["holdout"][1] > trials * 0.15
    assert learn is train or (failures["unpaid"] > allowed).all()


def with_evidence(**evidence):
    return replace(as_model(random_net(0, "vote", n_classes=2)), evidence=Evidence(**evidence))


def test_the_occam_certificate_pays_for_the_code_word(tmp_path):
    model = with_evidence(training=((9000, 100), (200, 7000)))
    (tmp_path / "model.json").write_text(dumps(model))
    certificate = model_certificate(tmp_path, 0.01)
    assert certificate.error_bound == occam_bound(300, 16_300, len(encode_model(model)), 0.01)
    assert (
        f"from 16,300 training rows and a model of {len(encode_model(model))} bits" in certificate.sentence()
    )


def test_held_out_rows_are_used_even_where_occam_is_smaller_and_unknown_classes_are_errors():
    model = with_evidence(training=((10**6, 0), (0, 10**6)), holdout=((5, 1), (0, 6)), holdout_unknown=2)
    assert certify(model).error_bound == holdout_bound(3, 14) > certify_occam(model).error_bound


def test_a_bound_no_better_than_the_commonest_class_is_called_vacuous():
    training = ((990, 0), (0, 10))
    assert "vacuous" in certify(with_evidence(training=training, holdout=((99, 0), (0, 1)))).sentence()
    assert not certify(with_evidence(training=training, holdout=((990, 0), (0, 10)))).vacuous


@pytest.mark.parametrize(
    "bound, delta, text",
    [
        (0.14801, 0.05, "14.9% with 95%"),
        (0.002991, 0.001, "0.30% with 99.9%"),
        (1e-9, 0.1, "0.00000010% with 90%"),
    ],
)
def test_the_sentence_rounds_the_bound_up(bound, delta, text):
    sentence = Certificate("holdout", bound, delta, 0, 2853).sentence()
    assert (
        sentence
        == f"error at most {text} confidence, from 2,853 held-out rows, if rows are independent draws"
    )


def test_a_model_without_evidence_has_no_certificate():
    with pytest.raises(QedError, match="no record of its training rows"):
        certify(with_evidence())
    with pytest.raises(QedError, match="counts no rows"):
        certify(with_evidence(holdout=((0, 0), (0, 0))))
