"""Truth tables of a few inputs, in the forms that each prover wants. Bit i is the value at the inputs i."""

from functools import cache

Step = tuple[int, int, int]


@cache
def rewired(truth: int, sources: tuple[int, ...], count: int) -> tuple[int, tuple[int, ...]]:
    """The same function of `count` new inputs, and those of them that it depends on.

    Each source is a literal: 0 and 1 are constants, 2 is the first new input, 3 its inverse, and so on.
    """
    values = [
        truth >> sum(((pattern << 1 >> (s >> 1) ^ s) & 1) << i for i, s in enumerate(sources)) & 1
        for pattern in range(1 << count)
    ]
    kept = tuple(i for i in range(count) if any(v != values[p ^ 1 << i] for p, v in enumerate(values)))
    ignored = (1 << count) - 1 - sum(1 << i for i in kept)
    return sum(v << i for i, v in enumerate(v for p, v in enumerate(values) if not p & ignored)), kept


def ones(count: int) -> int:
    return (1 << (1 << count)) - 1


def _halves(truth: int, count: int) -> tuple[int, int]:
    """The table where its last input is 0, and where it is 1."""
    return truth & ones(count - 1), truth >> (1 << count - 1)


@cache
def multiplexers(truth: int, count: int) -> tuple[Step, ...]:
    """Steps (input, low, high), of which the last gives the function. It must not be a constant.

    `low` and `high` count through the constants 0 and 1, and then through the results of earlier steps.
    """
    steps: dict[Step, int] = {}

    def place(table: int, inputs: int) -> int:
        if table in (0, ones(inputs)):
            return table & 1
        low, high = (place(half, inputs - 1) for half in _halves(table, inputs))
        return low if low == high else steps.setdefault((inputs - 1, low, high), len(steps) + 2)

    place(truth, count)
    return tuple(steps)


@cache
def cubes(truth: int, count: int) -> tuple[tuple[tuple[int, int], ...], ...]:
    """An irredundant sum of products, after Minato and Morreale. A product lists (input, value)."""

    def cover(least: int, most: int, inputs: int) -> tuple[list[tuple], int]:
        if not least:
            return [], 0
        if most == ones(inputs):
            return [()], most
        last = inputs - 1
        (least0, least1), (most0, most1) = _halves(least, inputs), _halves(most, inputs)
        low, done0 = cover(least0 & ~most1, most0, last)
        high, done1 = cover(least1 & ~most0, most1, last)
        both, done = cover(least0 & ~done0 | least1 & ~done1, most0 & most1, last)
        products = [(*p, (last, 0)) for p in low] + [(*p, (last, 1)) for p in high] + both
        return products, done0 | done | (done1 | done) << (1 << last)

    return tuple(cover(truth, truth, count)[0])


@cache
def polynomial(truth: int, count: int) -> tuple[tuple[tuple[int, ...], int], ...]:
    """The function over the integers, as products of inputs with their coefficients."""
    values = [truth >> pattern & 1 for pattern in range(1 << count)]
    for i in range(count):
        for pattern in range(1 << count):
            if pattern >> i & 1:
                values[pattern] -= values[pattern ^ 1 << i]
    return tuple((tuple(i for i in range(count) if p >> i & 1), c) for p, c in enumerate(values) if c)
