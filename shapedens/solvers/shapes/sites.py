"""The finitely many conditions that stand for a pattern of signs on the whole line.

The pattern holds everywhere if it holds at the local minima of ±q. Each of those is a row of the next program.
"""

import math

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.base.jit import inner, lean, plain
from shapedens.solvers.shapes.ordering import sort_by
from shapedens.solvers.shapes.profile import BEND, PLACE, SLOPE, STEP, VALUE, scaled, slide_sign_changes, trace
from shapedens.solvers.shapes.rows import EQUALITY, MAX_SIGN_CHANGES, ROW, SOFT, fill_row, required_sign

_NEARLY_ACTIVE = 0.25
_NEARLY_FLAT = 0.1
_SLOPE_MARGIN = 100.0  # times the margin, where q is 0 and its slope carries the sign
_SAME_SITE = 0.6


@lean
def _polish_minimum(row: np.record, points: Floats, masses: Floats, place: float, order: int, sign: float) -> None:
    """Newton steps to the local minimum of sign · q near `place`."""
    for _ in range(5):
        _, slope, bend = scaled(fill_row(row, points, masses, place, order, sign), order)
        row.curvature, row.drift = max(sign * bend, 1e-12), slope
        shift = -sign * slope / row.curvature
        if abs(shift) < 2e-3:
            row.value -= row.curvature * shift * shift / 2
            return
        place += min(max(shift, -0.05), 0.05)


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
    pattern: np.record, profile: Floats, points: Floats, masses: Floats, lower: float, upper: float,
    margin: float, rows: np.ndarray, count: int,
) -> int:  # fmt: skip
    """Rows at the low minima of ±q, and at nodes where it is so flat that the minima may jump."""
    for j in range(1, len(profile) - 1):
        place, bend = profile[j, PLACE], profile[j, BEND]
        sign = required_sign(pattern, place)
        value = sign * profile[j, VALUE]
        if sign == 0 or value > _NEARLY_ACTIVE:
            continue
        clearance = _distance_to_anchor(pattern, place, lower, upper)
        if sign * bend > 0 and min(place - lower, upper - place) > 1e-3:
            _polish_minimum(rows[count], points, masses, place, pattern.order, sign)
        elif bend == 0 and value < _NEARLY_FLAT and clearance > STEP:
            beside_minimum = False
            for k in (j - 1, j + 1):
                beside_minimum |= sign * profile[k, BEND] > 0 and abs(profile[k, PLACE] - place) < STEP * 0.75
            if beside_minimum:
                continue
            fill_row(rows[count], points, masses, place, pattern.order, sign)
            rows[count].drift = profile[j, SLOPE]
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
    """Rows at sign changes that were given or limited, and at the bounds."""
    order, sign = pattern.order, pattern.first_sign
    for k in range(pattern.count):
        earliest, latest = pattern.earliest[k], pattern.latest[k]
        # The sign at an end of the range is known only if the neighbouring sign change cannot be beyond it.
        first = k == 0 or pattern.latest[k - 1] < earliest
        last = k == pattern.count - 1 or latest < pattern.earliest[k + 1]
        for place, side in ((earliest, sign * first), (latest, -sign * last)):
            if lower < place < upper and earliest < latest and side != 0:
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
        if sign != required_sign(pattern, bound + STEP / 4 * inward):  # let a sign change reach the bound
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
def _cusp_rows(pattern: np.record, points: Floats, masses: Floats, margin: float, rows: np.ndarray, count: int) -> int:
    """A row on the slope of q wherever a sign change is about to split into three, as on a flat top.

    The minimum that would stand for it vanishes just as it becomes feasible.
    """
    order, sign = pattern.order, pattern.first_sign
    for k in range(pattern.count):
        crossing, sign = pattern.sign_changes[k], -sign
        if pattern.gapped or not pattern.earliest[k] < crossing < pattern.latest[k]:
            continue
        row, place, slope, third = rows[count], crossing, 0.0, 1.0
        for _ in range(3):  # Newton steps to where q is flattest
            _, slope, bend = scaled(fill_row(row, points, masses, place, order, sign), order)
            if sign * slope > _NEARLY_ACTIVE:
                break
            third = (scaled(fill_row(row, points, masses, place + 0.01, order, sign), order)[2] - bend) / 0.01
            place -= min(max(bend / third, -0.3), 0.3)
        if -0.004 < sign * slope <= _NEARLY_ACTIVE and sign * third > 0.1 and abs(place - crossing) < 0.3:
            fill_row(row, points, masses, place, order + 1, sign)
            row.value, row.drift, row.curvature = row.value - 10 * margin, 0.0, sign * third * (order < 3)
            count += 1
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
def _add_shift_rows(ordered: np.ndarray, points: Floats, masses: Floats, rows: np.ndarray) -> int:
    """Copy the rows, following each active minimum with a soft row for the depth that it gains by shifting."""
    count = 0
    for j in range(len(ordered)):
        rows[count] = ordered[j]
        row = rows[count]
        count += 1
        if row.curvature > 0 and row.multiplier > 0:
            shift = rows[count]
            fill_row(shift, points, masses, row.place, row.order + 1, 1.0)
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
    profile = np.empty((3 * nodes, 4))
    found = np.empty(len(patterns) * (2 * nodes + 3 * MAX_SIGN_CHANGES) + quadrature_nodes.shape[1], ROW)
    count = plain(0)
    for p in range(len(patterns)):
        pattern = patterns[p]
        traced = profile[: trace(points, masses, pattern.order, lower, upper, profile)]
        slide_sign_changes(pattern, traced)
        count = _interior_rows(pattern, traced, points, masses, lower, upper, margin, found, count)
        count = _anchor_rows(pattern, points, masses, lower, upper, margin, found, count)
        count = _cusp_rows(pattern, points, masses, margin, found, count)
    violation = 0.0
    for j in range(count):
        miss = 500 * abs(found[j].value) if found[j].kind == EQUALITY else -found[j].value
        violation = max(violation, miss / margin)
    for k in range(quadrature_nodes.shape[1]):
        row = found[count]
        fill_row(row, points, masses, quadrature_nodes[0, k], plain(0), 1.0)
        row.kind, row.ratio, row.softness = SOFT, 0.0, 1 / quadrature_nodes[2, k]
        row.value, row.multiplier = quadrature_nodes[1, k] * row.softness, -quadrature_nodes[1, k]
        count += 1
    places, order = np.empty(count), np.empty((2, count), np.int64)
    for j in range(count):
        places[j], order[0, j] = found[j].place, j
    sort_by(places, order[0], order[1])
    rows = np.empty(2 * count, ROW)
    for j in range(count):
        rows[count + j] = found[order[0, j]]
    _inherit_multipliers(rows[count:], previous)
    return rows, _add_shift_rows(rows[count:], points, masses, rows), violation
