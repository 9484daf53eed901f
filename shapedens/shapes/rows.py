"""The finitely many conditions that stand for a pattern of signs on the whole line.

Let q be the constrained derivative divided by the density, so that it keeps its size in the tails. The pattern
holds everywhere if it holds at the local minima of ±q. Each of those is a row of the next quadratic program.
"""

import math

import numpy as np

from shapedens.arrays import Floats
from shapedens.densities.gaussian_sums import hermite_sums, next_node
from shapedens.jit import inner, lean

INEQUALITY, EQUALITY, SOFT = 0, 1, 2

# A row is sign · f⁽ᵒʳᵈᵉʳ⁾ / f at a place. It asks that `value` plus its change be at least 0, exactly 0, or,
# if SOFT, that the square of that sum, over twice `softness`, be added to the objective.
ROW = np.dtype(
    [
        ("place", float),
        ("order", np.int64),
        ("sign", float),
        ("kind", np.int64),
        ("value", float),
        ("softness", float),
        ("curvature", float),  # of ±q at a local minimum; 0 at a fixed place
        ("multiplier", float),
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
MAX_TURNS = 40
PATTERN = np.dtype(
    [
        ("order", np.int64),
        ("first_sign", float),
        ("count", np.int64),
        ("gapped", np.int64),
        ("turns", float, MAX_TURNS),
        ("earliest", float, MAX_TURNS),
        ("latest", float, MAX_TURNS),
    ]
)

EXACT_REACH = 8.0
ROUGH_REACH = 6.0
_STEP = 0.4
_NEARLY_ACTIVE = 0.25
_NEARLY_FLAT = 0.02
_SLOPE_MARGIN = 100.0  # times the margin, where q is 0 and its slope carries the sign
_PLACE, _VALUE, _SLOPE, _BEND = 0, 1, 2, 3  # columns of a profile; a bend of 0 marks a node of the grid


@lean
def _scaled(sums: tuple[float, ...], order: int) -> tuple[float, float, float]:
    """q and its first two derivatives."""
    value = sums[order] / sums[0]
    slope = (sums[order + 1] - value * sums[1]) / sums[0]
    return value, slope, (sums[order + 2] - 2 * slope * sums[1] - value * sums[2]) / sums[0]


@lean
def _add_extrema(profile: Floats, count: int, place: float, value: float, slope: float) -> int:
    """Append the stationary points of the cubic that joins the last node to the next."""
    start, width = profile[count - 1, _PLACE], place - profile[count - 1, _PLACE]
    c0, c1 = profile[count - 1, _VALUE], profile[count - 1, _SLOPE] * width
    c2, c3 = 3 * (value - c0) - 2 * c1 - slope * width, 2 * (c0 - value) + c1 + slope * width
    discriminant = c2 * c2 - 3 * c1 * c3
    if discriminant <= 0 or width > 2 * _STEP:
        return count
    pivot = -(c2 + math.copysign(math.sqrt(discriminant), c2))
    one, other = pivot / (3 * c3), c1 / pivot
    for s in (min(one, other), max(one, other)):
        if 0 <= s < 1:
            profile[count, _PLACE] = start + s * width
            profile[count, _VALUE] = c0 + s * (c1 + s * (c2 + s * c3))
            profile[count, _BEND] = math.copysign(1.0, c2 + 3 * c3 * s)
            count += 1
    return count


@lean
def _trace(points: Floats, masses: Floats, order: int, lower: float, upper: float, profile: Floats) -> int:
    """Tabulate q on a grid, with its approximate extrema in between."""
    pad = order - 0.5
    place, end = max(lower, points[0] - pad), min(upper, points[-1] + pad)
    count = np.int64(0)
    while count + 3 <= len(profile):
        value, slope, _ = _scaled(hermite_sums(points, masses, place, ROUGH_REACH + 1)[0], order)
        if count:
            count = _add_extrema(profile, count, place, value, slope)
        profile[count, _PLACE], profile[count, _VALUE] = place, value
        profile[count, _SLOPE], profile[count, _BEND] = slope, 0.0
        count += 1
        if place >= end:
            break
        place = next_node(points, place, _STEP, 2.5, end)
    return count


@lean
def _slide(profile: Floats, turn: float, sign_before: float) -> float:
    """Move a turn to the nearest place where q changes from `sign_before`, over q of the wrong sign."""
    last = len(profile) - 1
    j = 1
    while j < last and profile[j, _PLACE] < turn:
        j += 1
    share = (turn - profile[j - 1, _PLACE]) / (profile[j, _PLACE] - profile[j - 1, _PLACE])
    share = min(max(share, 0.0), 1.0)
    if sign_before * ((1 - share) * profile[j - 1, _VALUE] + share * profile[j, _VALUE]) > 1e-13:
        while j <= last and sign_before * profile[j, _VALUE] > -1e-13:
            j += 1
    else:
        while j > 0 and sign_before * profile[j - 1, _VALUE] < 1e-13:
            j -= 1
    if j == 0 or j > last:
        return -np.inf if j == 0 else np.inf
    share = profile[j - 1, _VALUE] / (profile[j - 1, _VALUE] - profile[j, _VALUE])
    return profile[j - 1, _PLACE] + min(max(share, 0.0), 1.0) * (profile[j, _PLACE] - profile[j - 1, _PLACE])


@lean
def _slide_turns(pattern: np.record, profile: Floats) -> None:
    sign, previous = pattern.first_sign, -np.inf
    for k in range(pattern.count):
        turn = max(_slide(profile, pattern.turns[k], sign), previous)
        previous = pattern.turns[k] = min(max(turn, pattern.earliest[k]), pattern.latest[k])
        for j in range(k):
            pattern.turns[j] = min(pattern.turns[j], previous)
        sign = -sign


@lean
def required_sign(pattern: np.record, place: float) -> float:
    """The sign that the pattern asks for at `place`, or 0."""
    sign = pattern.first_sign
    for k in range(pattern.count):
        if pattern.gapped and pattern.earliest[k] < place < pattern.latest[k]:
            return 0.0
        if place > pattern.turns[k]:
            sign = -sign
    return sign


@lean
def fill_row(row: np.record, points: Floats, masses: Floats, place: float, order: int, sign: float) -> tuple:
    """Make `row` the inequality sign · q ≥ 0 at `place`, and give the derivatives there."""
    sums, row.nearest = hermite_sums(points, masses, place, EXACT_REACH)
    row.place, row.order, row.sign, row.kind = place, order, sign, INEQUALITY
    row.density, row.ratio = sums[0], sums[order] / sums[0]
    row.value, row.softness, row.curvature, row.multiplier = sign * row.ratio, 0.0, 0.0, 0.0
    return sums


@lean
def _polish_minimum(
    row: np.record, points: Floats, masses: Floats, place: float, order: int, sign: float
) -> None:
    """Newton steps to the local minimum of sign · q near `place`."""
    for _ in range(5):
        _, slope, bend = _scaled(fill_row(row, points, masses, place, order, sign), order)
        row.curvature = max(sign * bend, 1e-12)
        shift = -sign * slope / row.curvature
        if abs(shift) < 2e-3:
            row.value -= row.curvature * shift * shift / 2
            return
        place += min(max(shift, -0.05), 0.05)


@lean
def _distance_to_anchor(pattern: np.record, place: float, lower: float, upper: float) -> float:
    """How far `place` is from a turn, or from a bound, where rows of their own stand."""
    distance = min(place - lower, upper - place)
    for k in range(pattern.count):
        if pattern.gapped:
            distance = min(distance, min(abs(place - pattern.earliest[k]), abs(place - pattern.latest[k])))
        else:
            distance = min(distance, abs(place - pattern.turns[k]))
    return distance


@lean
def _interior_rows(
    pattern: np.record, profile: Floats, points: Floats, masses: Floats, lower: float, upper: float,
    margin: float, rows: np.ndarray, count: int,
) -> int:  # fmt: skip
    """Rows at the low minima of ±q, and at nodes where it is so flat that the minima may jump."""
    for j in range(1, len(profile) - 1):
        place, bend = profile[j, _PLACE], profile[j, _BEND]
        sign = required_sign(pattern, place)
        value = sign * profile[j, _VALUE]
        if sign == 0 or value > _NEARLY_ACTIVE:
            continue
        clearance = _distance_to_anchor(pattern, place, lower, upper)
        if sign * bend > 0 and min(place - lower, upper - place) > 1e-3:
            _polish_minimum(rows[count], points, masses, place, pattern.order, sign)
        elif bend == 0 and value < _NEARLY_FLAT and clearance > _STEP:
            beside_minimum = False
            for k in (j - 1, j + 1):
                beside_minimum |= (
                    sign * profile[k, _BEND] > 0 and abs(profile[k, _PLACE] - place) < _STEP * 0.75
                )
            if beside_minimum:
                continue
            fill_row(rows[count], points, masses, place, pattern.order, sign)
        else:
            continue
        rows[count].value -= margin
        count += 1
    return count


@lean
def _anchor_rows(
    pattern: np.record, points: Floats, masses: Floats, lower: float, upper: float, margin: float,
    rows: np.ndarray, count: int,
) -> int:  # fmt: skip
    """Rows at turns that were given or limited, and at the bounds."""
    order, sign = pattern.order, pattern.first_sign
    for k in range(pattern.count):
        earliest, latest = pattern.earliest[k], pattern.latest[k]
        for place, side in ((earliest, sign), (latest, -sign)):
            if lower < place < upper and earliest < latest and not _is_anchor(pattern, place):
                fill_row(rows[count], points, masses, place, order, side)
                rows[count].value -= margin
                count += 1
        if lower < earliest == latest < upper:
            fill_row(rows[count], points, masses, earliest, order, sign)
            rows[count].kind = EQUALITY
            fill_row(rows[count + 1], points, masses, earliest, order + 1, -sign)
            rows[count + 1].value -= _SLOPE_MARGIN * margin
            count += 2
        sign = -sign
    for bound, inward in ((lower, 1.0), (upper, -1.0)):
        sign = required_sign(pattern, bound + 1e-9 * inward)
        if math.isinf(bound) or sign == 0 or max(points[0] - bound, bound - points[-1]) > 0:
            continue
        if sign != required_sign(pattern, bound + _STEP / 4 * inward):  # let a turn reach the bound
            continue
        if order % 2:  # reflection makes q vanish
            fill_row(rows[count], points, masses, bound, order + 1, sign * inward)
            rows[count].value -= _SLOPE_MARGIN * margin
        else:
            fill_row(rows[count], points, masses, bound, order, sign)
            rows[count].value -= margin
        count += 1
    return count


@lean
def _is_anchor(pattern: np.record, place: float) -> bool:
    anchored = False
    for k in range(pattern.count):
        anchored |= pattern.earliest[k] == place == pattern.latest[k]
    return anchored


@inner
def pattern_rows(
    patterns: np.ndarray,
    points: Floats,
    masses: Floats,
    lower: float,
    upper: float,
    margin: float,
    spare: int,
) -> tuple[np.ndarray, int]:
    """Slide the turns to where the curve has them, and list the rows, leaving room for `spare` more."""
    nodes = int(min((points[-1] - points[0]) / _STEP, len(points) * 16.0)) + 24
    profile = np.empty((3 * nodes, 4))
    rows = np.empty(len(patterns) * (2 * nodes + 2 * MAX_TURNS) + spare, ROW)
    count = np.int64(0)
    for p in range(len(patterns)):
        pattern = patterns[p]
        traced = profile[: _trace(points, masses, pattern.order, lower, upper, profile)]
        _slide_turns(pattern, traced)
        count = _interior_rows(pattern, traced, points, masses, lower, upper, margin, rows, count)
        count = _anchor_rows(pattern, points, masses, lower, upper, margin, rows, count)
    return rows, count
