"""Patterns of signs, and the rows of a quadratic program that stand for them, as compiled code reads them."""

import numpy as np

from shapedens.base.jit import lean, record_type

INEQUALITY, EQUALITY, SOFT = 0, 1, 2

# A row is sign · q at a place, for q = f⁽ᵒʳᵈᵉʳ⁾ / f. With r = `value` plus its change, an INEQUALITY asks for r ≥ 0,
# an EQUALITY for r = 0, and a SOFT row adds r² / (2 softness) to the objective.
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
        ("drift", float),  # the slope of q, if the place moves with the kernels around it; NaN if it is fixed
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


@lean
def row_reach(order: int) -> float:
    """Kernels further than this from a row's place are left out: their Heₖ(u) exp(−u² / 2) is below 1e-9."""
    return 6.5 + order / 2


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
def add_row(rows: np.ndarray, count: int, place: float, order: int, sign: float, least: float) -> int:
    """Append the inequality sign · q ≥ `least` at a fixed place, with q still to be evaluated. Gives the new count."""
    row = rows[count]
    row.place, row.order, row.sign, row.kind = place, order, sign, INEQUALITY
    row.value, row.softness, row.curvature, row.multiplier, row.drift = -least, 0.0, 0.0, 0.0, np.nan
    return count + 1
