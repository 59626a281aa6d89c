"""The codes that the search may read, and what each costs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from itertools import chain, combinations

import numpy as np
from msgspec.structs import replace

from qednet._support import limits
from qednet.learn.encoding import views
from qednet.learn.encoding.complements import complements, spread_over_columns
from qednet.learn.encoding.sample_levels import SampleLevels
from qednet.learn.encoding.windows import (
    FOREST_ROWS,
    Levels,
    choose_windows,
    encode_levels,
    forest_cuts,
    useful_range,
)
from qednet.learn.training_set import informative_features
from qednet.model import Direct, Expert, Field, Net, SampleType
from qednet.model.flatten import flatten
from qednet.model.samples import CodeType
from qednet.targets import Target

MAX_CODE_BITS = 8
FEW_DIFFERENCES = 8
# A slice is no use if the cuts that matter span fewer of its codes than this.
_LEAST_USEFUL_CODES = 4
_NARROW_BITS = 4
_MOST_TRIED_DIFFERENCES, _FOREST_DIFFERENCES = 1_000, 128
_DIFFERENCES_A_CHANNEL = 1.5

Encode = Callable[[np.ndarray], np.ndarray]  # levels (rows, levels) to codes (fields, rows), in uint8


@dataclass(frozen=True)
class Encoder:
    fields: tuple[Field, ...]
    types: tuple[SampleType, ...]
    # (fields, MAX_CODE_BITS + 1): the LUTs that make that many top bits of a code. Nought without types.
    code_luts: np.ndarray
    cut_luts: np.ndarray  # (fields,): how many more LUTs a cut takes on the samples than on the code

    @cached_property
    def costs_luts(self) -> bool:
        return bool(self.code_luts.any())


def choose_encoder(
    space: Levels | SampleLevels,
    levels: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    most_bits: int,
    target: Target,
    rng: np.random.Generator,
    fields: tuple[Field, ...] = (),
    contrasts: Sequence[tuple[int, int]] = (),
) -> tuple[Encoder, Encode]:
    """`contrasts` are further pairs of columns whose difference may be worth a code."""
    most_bits = min(most_bits, MAX_CODE_BITS)
    if isinstance(space, Levels):
        windows = choose_windows(levels, y, weights, most_bits, rng)
        fields = tuple(space.field(i, window) for i, window in enumerate(windows))
        return priced_encoder(fields, (), target), partial(encode_levels, windows=windows)

    if not fields:
        samples = space.samples_at(levels[:FOREST_ROWS])
        fields = _offered(
            space, samples, y[: len(samples)], weights[: len(samples)], most_bits, contrasts, rng
        )
        if not isinstance(space.types[0], CodeType):
            fields = target.movable_codes(
                fields, space.types, np.median(samples, axis=0).astype(int).tolist()
            )
        # Where no code varies, one is kept so that the search has something to read.
        varying = informative_features(space.codes_of(fields, samples), y[: len(samples)])
        fields = tuple(fields[i] for i in varying.tolist() or [0])

    def encode(levels: np.ndarray) -> np.ndarray:
        return space.codes_of(fields, space.samples_at(levels)).astype(np.uint8).T

    return priced_encoder(fields, space.types, target), encode


def priced_encoder(fields: tuple[Field, ...], types: tuple[SampleType, ...], target: Target) -> Encoder:
    if not types or isinstance(types[0], CodeType):
        free = np.zeros((len(fields), MAX_CODE_BITS + 1))
        return Encoder(fields, types, free, free[:, 0])
    code_luts, cut_luts = zip(*(_prices(*_alone(field, types), target) for field in fields), strict=True)
    return Encoder(fields, types, np.array(code_luts, float), np.array(cut_luts))


def _offered(
    space: SampleLevels,
    samples: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    most_bits: int,
    contrasts: Sequence[tuple[int, int]],
    rng: np.random.Generator,
) -> tuple[Field, ...]:
    """For each column its free slice, and whatever would show more of the cuts that a forest makes."""
    if isinstance(space.types[0], CodeType):
        return space.plain_fields(most_bits)
    pairs = list(dict.fromkeys(chain(contrasts, *(combinations(group, 2) for group in space.groups))))
    pairs = spread_over_columns(pairs, _MOST_TRIED_DIFFERENCES, rng)
    first = complements(samples, pairs, y, weights, FEW_DIFFERENCES)
    pairs = list(dict.fromkeys(first + pairs))[:_FOREST_DIFFERENCES]
    differences = [samples[:, column] - samples[:, minus] for column, minus in pairs]
    # The forest works in float32, which would blur a small signal on a large pedestal.
    measures = np.column_stack([samples, *differences])
    middles = np.quantile(measures, 0.5, axis=0, method="lower")
    found = forest_cuts(measures - middles, y, weights, rng)
    fields: list[Field | None] = []
    for column, (sample, (cuts, gains)) in enumerate(zip(space.types, found, strict=False)):
        whole = views.slice_of(column, sample, most_bits)
        if not len(cuts):
            fields.append(whole)
            continue
        low, _, high = (sample.clip(cut + int(middles[column])) for cut in useful_range(cuts, gains))
        window = views.window_over(column, sample, sample.clip(low - 1), high, most_bits)
        # One LUT reads all of a narrow sample at once, so a window on it would show nothing new.
        if window == whole or sample.width <= _NARROW_BITS:
            fields.append(whole)
        else:
            is_useful = high - low >> sample.width - whole.bits >= _LEAST_USEFUL_CODES
            fields += [whole if is_useful else None, window]
        if column in space.long_tailed:
            fields.append(views.logarithm_of(column, sample, most_bits))
    worth = np.array([gains.sum() for _, gains in found[len(space.types) :]])
    wanted = int(_DIFFERENCES_A_CHANNEL * len({*chain(*space.groups, *contrasts)}))
    # In an order in which the first few serve well together.
    best = list(dict.fromkeys(first + [pairs[i] for i in np.argsort(-worth, kind="stable")]))[:wanted]
    fields += [space.difference(column, minus, most_bits) for column, minus in best]
    return tuple(field for field in fields if field)


def _alone(field: Field, types: tuple[SampleType, ...]) -> tuple[Field, tuple[SampleType, ...]]:
    """The same field on a port of its own, so that like fields of many columns are priced once."""
    minus = None if field.minus is None else 1
    return replace(field, column=0, minus=minus), tuple(types[column] for column in field.columns)


@lru_cache(maxsize=limits.MAX_SEARCHED_FEATURES)
def _prices(field: Field, types: tuple[SampleType, ...], target: Target) -> tuple[list[float], float]:
    """An entry of `code_luts` and of `cut_luts`, by lowering the field."""
    graph = flatten(Net(1, 1, (field,), (), (Expert((), (0,)),), Direct(), types))
    return target.code_prices(graph, MAX_CODE_BITS)
