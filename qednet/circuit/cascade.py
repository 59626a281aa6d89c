"""Plans a comparison with a constant as a chain of LUTs.

The chain reads weighted bits from the lowest weight up. Between two links it passes only how much the sum
still lacks, in multiples of what the remaining bits can add. That is one bit for a plain comparator, and two
or three for a sum of a few terms, so no adder is needed. The learner compiles this module to price units.
"""

import math

import numpy as np

INFEASIBLE = 1 << 20
STEP, LEAST, MOST, STATE_BITS, LUTS, PREVIOUS, PLAN_COLUMNS = range(7)


def plan_cascade(weights: np.ndarray, threshold: int, lut_inputs: int, plan: np.ndarray) -> int:
    """The LUTs for sum(weights * bits) >= threshold, or INFEASIBLE. Weights are positive, and in chain order.

    Fills `plan`, whose row i describes a cut after i bits: the shortfall there is LEAST to MOST times STEP,
    and the cheapest chain up to it has its previous cut after PREVIOUS bits.
    """
    count, consumed, remaining, step = len(weights), int(weights.sum()), 0, 0
    for cut in range(count, -1, -1):
        unit = max(step, 1)
        hopeless = remaining // unit + 1
        least = min(max(-((consumed - threshold) // unit), 0), hopeless)
        most = min(max(-(-threshold // unit), 0), hopeless)
        state_bits = 0
        while (most - least) >> state_bits:
            state_bits += 1
        plan[cut, STEP], plan[cut, STATE_BITS] = unit, state_bits
        plan[cut, LEAST], plan[cut, MOST] = least, most
        if cut:
            weight = int(weights[cut - 1])
            consumed, remaining, step = consumed - weight, remaining + weight, math.gcd(step, weight)
    for cut in range(count + 1):
        plan[cut, LUTS], plan[cut, PREVIOUS] = (INFEASIBLE if plan[cut, STATE_BITS] else 0), -1
        for start in range(max(0, cut - lut_inputs), cut):
            inputs = plan[start, STATE_BITS] + cut - start
            luts = plan[start, LUTS] + (plan[cut, STATE_BITS] if inputs > 1 else 0)
            if inputs <= lut_inputs and luts < plan[cut, LUTS]:
                plan[cut, LUTS], plan[cut, PREVIOUS] = luts, start
    return int(plan[count, LUTS])
