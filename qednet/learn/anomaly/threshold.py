"""How many normal rows are kept from training to set the threshold, and setting it on them."""

from functools import partial
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from qednet._support.errors import QedError, counted, warn
from qednet._support.percent import percent
from qednet._support.wording import arg
from qednet.bounds.dependence import IN_TIME_ORDER
from qednet.bounds.threshold import fewest_draws, lowest_threshold
from qednet.learn.sampling import Sampling
from qednet.learn.settings import Settings
from qednet.learn.shapes.budget import Budget
from qednet.model import Net, Vote
from qednet.model.evidence import ThresholdRows

DEFAULT_RATES = (0.01, 0.02, 0.05, 0.1)
# The share that is kept back, and the most of it that a default rate may ask for. Any rate may ask for half.
SHARE, DEFAULT_SHARE, MOST_ROWS = 0.3, 0.4, 200_000
# So many times the fewest rows allow three alarms, and so a threshold that one odd row does not decide.
ROOM = 2.6


class Plan(NamedTuple):
    rate: float
    share: float  # of the groups if there are any, and else of the rows
    unit: str  # what the certificate counts
    doubt: str | None  # why there will be no guarantee. The rows are then pooled, whatever their groups
    is_asked_for: bool


def plan_threshold(n_rows: int, sampling: Sampling, settings: Settings, noun: str, group_noun: str) -> Plan:
    """`noun` says what a row is. Raises if the rate that was asked for cannot be certified."""
    grouped = sampling.groups is not None and not sampling.ordered
    count, unit = (len(np.unique(np.asarray(sampling.groups))), group_noun) if grouped else (n_rows, noun)
    weights = None if sampling.weights is None else sampling.weights / sampling.weights.max()
    fewest = partial(fewest_draws, grouped=grouped, weights=weights)
    roomy = (rate for rate in DEFAULT_RATES if ROOM * fewest(rate) <= DEFAULT_SHARE * count)
    rate = settings.max_fpr or next(roomy, DEFAULT_RATES[-1])
    if (needed := fewest(rate)) <= count // 2:
        kept_back = max(min(SHARE * count, MOST_ROWS), min(ROOM * needed, count // 2))
        doubt = IN_TIME_ORDER if sampling.ordered else None
        return Plan(rate, kept_back / count, unit, doubt, settings.max_fpr is not None)
    lack = (
        f"a false-positive rate of {percent(rate)} takes {counted(2 * needed, f'normal {unit}')} to certify, "
        f"half to learn from and half to set the threshold, and training has {count:,}"
    )
    if settings.max_fpr:
        without = f" Or {arg('ordered', True)} sets it on the last {noun}s, with no guarantee." * grouped
        raise QedError(f"{lack}. Give more, or raise {arg('max_fpr')}.{without}")
    warn(f"even {lack}. So the threshold aims at {percent(DEFAULT_RATES[0])}, with no guarantee.")
    return Plan(DEFAULT_RATES[0], SHARE, noun, f"there are too few {unit}s", False)


def at_threshold(net: Net, threshold: int) -> Net:
    """The vote that says 1 where more than this many votes are cast."""
    assert isinstance(net.decision, Vote)
    return replace(net, decision=Vote(net.decision.ballots, (threshold, 0), (0, 1)))


def set_threshold(
    net: Net, votes: np.ndarray, sampling: Sampling, plan: Plan, budget: Budget
) -> tuple[Net, ThresholdRows]:
    """`votes` are the margins at threshold 0 of the rows that were kept back. The net has its range check.

    The weights of `sampling` are at most 1.
    """
    # No threshold is above the learned experts' votes, so that a row out of range is always an anomaly.
    assert isinstance(net.decision, Vote)
    highest = sum(ballot.weight == 1 for ballot in net.decision.ballots)
    groups, doubt = None if plan.doubt else sampling.groups, plan.doubt
    lowest = lowest_threshold(votes, groups, sampling.weights, plan.rate, highest)
    if lowest is None:
        lowest, strays = int(votes[votes <= highest].max(initial=0)), int(np.sum(votes > highest))
        cause = f"too little of the weight is in the {plan.unit}s that set the threshold"
        if strays:
            cause = (
                f"{strays:,} of the {len(votes):,} that set the threshold lie far outside the others' range"
            )
        fault = f"these {plan.unit}s cannot show a false-positive rate of {percent(plan.rate)}, as {cause}"
        if plan.is_asked_for and (strays or not doubt):
            raise QedError(f"{fault}. Give more, remove any that are not normal, or raise {arg('max_fpr')}.")
        if not doubt:
            warn(f"{fault}. There is no guarantee.")
        doubt = doubt or cause
    # The count's logic varies by a few cells with the threshold, and a stricter one keeps the guarantee.
    for threshold in range(lowest, highest + 1):
        if budget.fits(net := at_threshold(net, threshold)):
            if 0 < threshold == highest:
                warn(
                    "at this rate the net flags only values that are out of range. Give a larger budget, "
                    f"more {arg('effort')} or more {plan.unit}s, or raise {arg('max_fpr')}."
                )
            n_groups = None if groups is None else len(np.unique(groups))
            return net, ThresholdRows(len(votes), int(np.sum(votes > threshold)), plan.unit, n_groups, doubt)
    raise QedError("at no threshold is the net both small and quick enough. Allow more area or more time.")
