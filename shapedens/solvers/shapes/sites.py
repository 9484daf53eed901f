"""The finitely many conditions that stand for a pattern of signs on the whole line.

The pattern holds everywhere if it holds at the local minima of ±q. Each of those is a row of the next program.
"""

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.base.jit import inner, lean, plain
from shapedens.densities.gaussian_sums import hermite_sums
from shapedens.densities.sign_changes import STEP
from shapedens.solvers.shapes.ordering import sort_by
from shapedens.solvers.shapes.profile import NODE, scaled, slide_sign_changes, trace
from shapedens.solvers.shapes.rows import EQUALITY, MAX_SIGN_CHANGES, ROW, SOFT, add_row, required_sign, row_reach

_NEARLY_ACTIVE = 0.25  # a minimum of ±q above this gets no row
_NEARLY_FLAT = 0.05  # nor does a node above this times the order
_SLOPE_MARGIN = 100.0  # times the margin, where q is 0 and its slope carries the sign
_SAME_SITE = 0.6


@lean
def _evaluate(row: np.record, points: Floats, masses: Floats) -> None:
    """Work out q at the row's place. A row with curvature first takes Newton steps to its minimum."""
    shift = 0.0
    for _ in range(5):
        row.place += min(max(shift, -0.05), 0.05)
        sums, row.nearest = hermite_sums(points, masses, row.place, row_reach(row.order))
        row.density, row.ratio = sums[0], sums[row.order] / sums[0] if row.order else 0.0
        if row.curvature == 0:
            break
        _, row.drift, bend = scaled(sums, row.order)
        row.curvature = max(row.sign * bend, 1e-12)
        shift = -row.sign * row.drift / row.curvature
        if abs(shift) < 2e-3:
            row.value -= row.curvature * shift * shift / 2
            break
    row.value += row.sign * row.ratio


@lean
def _distance_to_anchor(pattern: np.record, place: float, lower: float, upper: float) -> float:
    """How far `place` is from a sign change, or from a bound, where rows of their own stand."""
    distance = min(place - lower, upper - place)
    for k in range(pattern.count):
        if pattern.gapped:
            distance = min(distance, min(abs(place - pattern.earliest[k]), abs(place - pattern.latest[k])))
        else:
            distance = min(distance, abs(place - pattern.sign_changes[k]))
    return distance


@lean
def _interior_rows(
    pattern: np.record, profile: np.ndarray, lower: float, upper: float, margin: float, rows: np.ndarray, count: int
) -> int:
    """Rows at the low minima of ±q, and at the low nodes between them, to which the minima may jump."""
    for j in range(1, len(profile) - 1):
        place, bend = profile[j].place, profile[j].bend
        sign = required_sign(pattern, place)
        if sign == 0 or sign * profile[j].value > _NEARLY_ACTIVE:
            continue
        is_minimum = sign * bend > 0 and min(place - lower, upper - place) > 1e-3
        is_flat = bend == 0 and sign * profile[j].value < _NEARLY_FLAT * pattern.order
        is_apart = is_flat and _distance_to_anchor(pattern, place, lower, upper) > STEP
        for k in (j - 1, j + 1):
            is_apart &= sign * profile[k].bend <= 0 or abs(profile[k].place - place) > STEP * 0.75
        if is_minimum or is_apart:
            count = add_row(rows, count, place, pattern.order, sign, margin)
            rows[count - 1].curvature, rows[count - 1].drift = is_minimum, profile[j].slope
    return count


@lean
def _anchor_rows(
    pattern: np.record, points: Floats, lower: float, upper: float, margin: float, rows: np.ndarray, count: int
) -> int:
    """Rows at sign changes that were given or limited, and at the bounds."""
    order, sign = pattern.order, pattern.first_sign
    for k in range(pattern.count):
        earliest, latest = pattern.earliest[k], pattern.latest[k]
        # The sign at an end of the range is known only if the neighbouring sign change cannot be beyond it.
        first = k == 0 or pattern.latest[k - 1] < earliest
        last = k == pattern.count - 1 or latest < pattern.earliest[k + 1]
        for place, side in ((earliest, sign * first), (latest, -sign * last)):
            if lower < place < upper and earliest < latest and side != 0:
                count = add_row(rows, count, place, order, side, margin)
        if lower < earliest == latest < upper:
            count = add_row(rows, count, earliest, order, sign, 0.0)
            rows[count - 1].kind = EQUALITY
            count = add_row(rows, count, earliest, order + 1, -sign, _SLOPE_MARGIN * margin)
        sign = -sign
    for bound, inward, outermost in ((lower, 1.0, points[0]), (upper, -1.0, points[-1])):
        sign = required_sign(pattern, bound + 1e-9 * inward)
        if sign == 0 or inward * (outermost - bound) > 0:  # no reflected kernel is near
            continue
        if sign != required_sign(pattern, bound + STEP / 4 * inward):  # let a sign change reach the bound
            continue
        if order % 2:  # reflection makes q vanish
            count = add_row(rows, count, bound, order + 1, sign * inward, _SLOPE_MARGIN * margin)
        else:
            count = add_row(rows, count, bound, order, sign, margin)
    return count


@lean
def _cusp_rows(pattern: np.record, points: Floats, masses: Floats, margin: float, rows: np.ndarray, count: int) -> int:
    """A row on the slope of q wherever a sign change is about to split into three, as on a flat top.

    The minimum that would stand for it vanishes just as it becomes feasible. There q is a cubic, whose slope is
    least at a distance of −q″ / q‴.
    """
    order, sign = pattern.order, pattern.first_sign
    for k in range(pattern.count):
        place, sign = pattern.sign_changes[k], -sign
        if pattern.gapped or not pattern.earliest[k] < place < pattern.latest[k]:
            continue
        _, slope, bend = scaled(hermite_sums(points, masses, place, row_reach(order))[0], order)
        if sign * slope > _NEARLY_ACTIVE:
            continue
        third = (scaled(hermite_sums(points, masses, place + 0.01, row_reach(order))[0], order)[2] - bend) / 0.01
        shift = -bend / third
        if sign * (slope + bend * shift / 2) > -0.004 and sign * third > 0.1 and abs(shift) < 0.3:
            count = add_row(rows, count, place + shift, order + 1, sign, 10 * margin)
            rows[count - 1].curvature, rows[count - 1].drift = order < 3, 0.0  # Newton's steps need f⁽ᵒʳᵈᵉʳ⁺³⁾
    return count


@lean
def _inherit_multipliers(rows: np.ndarray, previous: np.ndarray) -> None:
    """Pass each earlier multiplier to the nearest like row. Both lists are in order of place."""
    after = 0
    for k in range(len(previous)):
        old = previous[k]
        if old.kind == SOFT or old.multiplier == 0:
            continue
        while after < len(rows) and rows[after].place < old.place - _SAME_SITE:
            after += 1
        best, distance = -1, _SAME_SITE
        for j in range(after, len(rows)):
            row = rows[j]
            if row.place > old.place + _SAME_SITE:
                break
            alike = row.kind == old.kind and row.order == old.order and row.sign == old.sign
            if alike and abs(row.place - old.place) <= distance:
                best, distance = j, abs(row.place - old.place)
        if best >= 0:
            rows[best].multiplier += old.multiplier


@lean
def _add_shift_rows(ordered: np.ndarray, rows: np.ndarray) -> int:
    """Copy the rows, following each active minimum with a soft row for the depth, q′² / 2q″, that shifting adds."""
    count = 0
    for j in range(len(ordered)):
        rows[count] = ordered[j]
        row = rows[count]
        count += 1
        if row.curvature > 0 and row.multiplier > 0:
            rows[count] = row
            shift = rows[count]
            shift.order, shift.sign, shift.curvature, shift.multiplier = row.order + 1, 1.0, 0.0, 0.0
            shift.kind, shift.value, shift.ratio, shift.drift = SOFT, 0.0, 0.0, 0.0
            shift.softness = max(row.curvature, 1e-3) / row.multiplier
            count += 1
    return count


@inner
def gather_rows(
    patterns: np.ndarray, points: Floats, masses: Floats, lower: float, upper: float, margin: float,
    quadrature_nodes: Floats, previous: np.ndarray,
) -> tuple[np.ndarray, int, float]:  # fmt: skip
    """Slide the sign changes to where the curve has them, and list the rows in order of place.

    `quadrature_nodes` holds places, and an objective's first two derivatives in log f there. The results are room
    for rows, how much of it is used, and the worst violation in units of the margin.
    """
    nodes = int(min((points[-1] - points[0]) / STEP, len(points) * 16.0)) + 24
    profile = np.empty(3 * nodes, NODE)
    found = np.empty(len(patterns) * (2 * nodes + 3 * MAX_SIGN_CHANGES) + quadrature_nodes.shape[1], ROW)
    count = plain(0)
    for p in range(len(patterns)):
        pattern = patterns[p]
        traced = profile[: trace(points, masses, pattern.order, lower, upper, profile)]
        slide_sign_changes(pattern, traced)
        count = _interior_rows(pattern, traced, lower, upper, margin, found, count)
        count = _anchor_rows(pattern, points, lower, upper, margin, found, count)
        count = _cusp_rows(pattern, points, masses, margin, found, count)
    for k in range(quadrature_nodes.shape[1]):
        place, slope, curvature = quadrature_nodes[0, k], quadrature_nodes[1, k], quadrature_nodes[2, k]
        row = found[count]
        count = add_row(found, count, place, plain(0), 1.0, -slope / curvature)
        row.kind, row.softness, row.multiplier = SOFT, 1 / curvature, -slope
    violation = 0.0
    for j in range(count):
        row = found[j]
        _evaluate(row, points, masses)
        if row.kind != SOFT:
            violation = max(violation, (500 * abs(row.value) if row.kind == EQUALITY else -row.value) / margin)
    places, order = np.empty(count), np.empty((2, count), np.int64)
    for j in range(count):
        places[j], order[0, j] = found[j].place, j
    sort_by(places, order[0], order[1])
    rows = np.empty(2 * count, ROW)
    for j in range(count):
        rows[count + j] = found[order[0, j]]
    _inherit_multipliers(rows[count:], previous)
    return rows, _add_shift_rows(rows[count:], rows), violation
