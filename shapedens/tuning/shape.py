"""The rule "shape": Sheather and Jones's bandwidth, corrected for the smoothing that the shape does itself.

A limit of one mode irons out the noise on long tails and shoulders, so the kernel need only suit the peak.
The constants come from the simulation in tests/benchmarks/bandwidth_tuning.py.
"""

import math

import numpy as np

from shapedens.spec.constraints.kernel import KernelConstraint, Symmetric, part_of
from shapedens.tuning.classical import sheather_jones
from shapedens.tuning.pair_sums import PairSums

_LEVELS = (np.arange(40) + 0.5) / 40
FACTOR_RANGE = (0.75, 1.2)
COEFFICIENTS = (-0.545, 0.24, -12.0)


def shape_rule(sums: PairSums, constraint: KernelConstraint, _: object = None) -> float:
    width = sheather_jones(sums)
    if constraint.max_modes == 1:
        terms = correction_terms(sums, max(width, sums.floor))
        log_factor = sum(term * coefficient for term, coefficient in zip(terms, COEFFICIENTS, strict=True))
        width *= min(max(math.exp(log_factor), FACTOR_RANGE[0]), largest_factor(sums.size))
    return width * symmetry_factor(constraint)


def symmetry_factor(constraint: KernelConstraint) -> float:
    """Under symmetry each point counts on both sides, and the best bandwidth goes as n^(−1/5)."""
    return 2**-0.2 if part_of(constraint, Symmetric) else 1.0


def largest_factor(size: float) -> float:
    """The larger the sample, the likelier that a sharp feature is real and would suffer from widening."""
    return min(1 + 10 / size, FACTOR_RANGE[1])


def correction_terms(sums: PairSums, width: float) -> tuple[float, float, float]:
    """The terms of log(bandwidth / width). All fade as n grows, when the constraint rarely binds.

    `decay` is −d log ∫ f″² / d log g at a pilot g of two widths. It is high when the roughness that set the
    width is chance clumping, which a little more smoothing removes. `offset` is how far the peak's
    quantile level lies from the median's. It is high when one side is a long tail or a shoulder.
    """
    second, third = sums.roughness(2 * width)
    decay = (2 * width) ** 2 * third / second
    logs = sums.log_heights(_LEVELS, width)
    emphasis = np.exp(4 * (logs - logs.max()))  # a soft maximum, so that rival peaks cause no jump
    offset = float(emphasis @ _LEVELS / emphasis.sum()) - 0.5
    smallness = 100 / sums.size
    return math.sqrt(smallness), math.sqrt(smallness) * decay, smallness ** (1 / 3) * offset**2
