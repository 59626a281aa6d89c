"""The net of least squared error within a budget."""

import numpy as np

from qednet._support.progress import Progress
from qednet.learn.infinity import within_finite_range
from qednet.learn.numbers.codes import choose_codes
from qednet.learn.numbers.terms import LinearPart, values_of
from qednet.learn.settings import Settings
from qednet.learn.training_set import TrainingSet
from qednet.model import Evidence, Net, SampleType, Term, WeightedSum

DEFAULT_LUTS = 256
FRACTION = 6


def fit_number(
    training: TrainingSet, kind: SampleType, settings: Settings, progress: Progress
) -> tuple[Net, Evidence]:
    """`training.y` holds the labels, in their own units."""
    target, rows = settings.chosen(), within_finite_range(training.rows).astype(np.float64)
    luts = settings.luts if isinstance(settings.luts, int) else DEFAULT_LUTS
    y = np.ldexp(training.y, kind.point).clip(kind.lowest, kind.highest)
    weights = training.sampling.weigh(np.arange(len(y)), np.ones(len(y)))
    weights /= weights.sum()
    offered = choose_codes(rows, training.types, settings.input_bits or 16, target)
    fields, codes = offered.fields[: offered.n_plain], offered.of(rows)[: offered.n_plain]
    linear, price = LinearPart(codes, weights, [field.bits for field in fields], -FRACTION), 1e-5 * y.var()
    while True:
        shifted = linear.fit(codes, weights, y, price)
        bias = round((weights @ (y - values_of(shifted, codes)) + 0.5) * 2**FRACTION)
        terms = tuple(Term(t.field, t.sign << t.shift + FRACTION, t.drop) for t in shifted)
        net = target.adopt(
            Net(0, 3, fields, (), (), WeightedSum(kind, (), terms, bias, FRACTION), training.types)
        )
        if not terms or target.size(net, settings.pipeline or 0, settings.clock_mhz) <= luts:
            return net, Evidence()
        price *= 2
