"""Patterns of signs, and the rows of a quadratic program that stand for them, as compiled code reads them."""

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.base.jit import lean, record_type
from shapedens.densities.gaussian_sums import hermite_sums

INEQUALITY, EQUALITY, SOFT = 0, 1, 2

# A row is sign · f⁽ᵒʳᵈᵉʳ⁾ / f at a place. It asks that `value` plus its change be at least 0, exactly 0, or,
# if SOFT, that the square of that sum, over twice `softness`, be added to the objective.
ROW = record_type(
    [
        ("place", float),
        ("order", np.int64),
        ("sign", float),
        ("kind", np.int64),
        ("value", float),
        ("softness", float),
        ("curvature", float),  # of ±q at a local minimum; 0 at a fixed place
        ("multiplier", float),
        ("kept", float),  # the multiplier, while another program is solved
        (
            "drift",
            float,
        ),  # the slope of q, if the place drifts with the kernels around it; NaN if it is fixed
        ("ratio", float),  # f⁽ᵒʳᵈᵉʳ⁾ / f
        ("density", float),  # f, relative to the nearest kernel
        ("nearest", float),  # squared distance to that kernel
        ("low", np.int64),  # the row involves variables low to high
        ("high", np.int64),
        ("start", np.int64),  # where its coefficients are stored
    ]
)

# Derivative `order` has `first_sign` up to the first turn and alternates after it. Turn k lies between
# earliest[k] and latest[k]. In a `gapped` pattern nothing is asked between those two.
MAX_SIGN_CHANGES = 40
PATTERN = record_type(
    [
        ("order", np.int64),
        ("first_sign", float),
        ("count", np.int64),
        ("gapped", np.int64),
        ("sign_changes", float, MAX_SIGN_CHANGES),
        ("earliest", float, MAX_SIGN_CHANGES),
        ("latest", float, MAX_SIGN_CHANGES),
    ]
)

EXACT_REACH = 8.0
ROUGH_REACH = 6.0


@lean
def required_sign(pattern: np.record, place: float) -> float:
    """The sign that the pattern asks for at `place`, or 0."""
    sign = pattern.first_sign
    for k in range(pattern.count):
        if pattern.gapped and pattern.earliest[k] < place < pattern.latest[k]:
            return 0.0
        if place > pattern.sign_changes[k]:
            sign = -sign
    return sign


@lean
def fill_row(row: np.record, points: Floats, masses: Floats, place: float, order: int, sign: float) -> tuple:
    """Make `row` the inequality sign · q ≥ 0 at `place`, and give the derivatives there."""
    sums, row.nearest = hermite_sums(points, masses, place, EXACT_REACH)
    row.place, row.order, row.sign, row.kind = place, order, sign, INEQUALITY
    row.density, row.ratio = sums[0], sums[order] / sums[0]
    row.value, row.softness, row.curvature, row.multiplier = sign * row.ratio, 0.0, 0.0, 0.0
    row.drift = np.nan
    return sums
