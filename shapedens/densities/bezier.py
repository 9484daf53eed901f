"""A cubic spline as Bézier pieces, whose sums have no negative terms and so keep their digits in a far tail.

Between knots[i] and knots[i + 1] the spline is the cubic with the four `ordinates` from 3 i on.
"""

import math
from typing import NamedTuple

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.base.jit import compiled, lean
from shapedens.densities.gaussian_sums import first_at_least

HEIGHT, LEVEL, PLACE = range(3)  # what `evaluate` gives
_FLAT = 1e-12  # a rise of less than this share of the height is rounding error


class Pieces(NamedTuple):
    knots: Floats
    ordinates: Floats
    levels: Floats  # the integral up to each knot


@compiled
def convert(pieces: Pieces, heights: Floats) -> None:
    """Fill in the ordinates and the levels for the B-splines with these `heights`. The ends are fourfold knots."""
    knots, ordinates, levels = pieces
    last = len(knots) - 1
    for i in range(last):
        before, own = knots[i] - knots[max(i - 1, 0)], knots[i + 1] - knots[i]
        after = knots[min(i + 2, last)] - knots[i + 1]
        left, right = heights[i + 1] / (before + own + after), heights[i + 2] / (before + own + after)
        ordinates[3 * i + 1] = left * (own + after) + right * before
        ordinates[3 * i + 2] = left * after + right * (before + own)
        if i:
            ordinates[3 * i] = (ordinates[3 * i - 1] * own + ordinates[3 * i + 1] * before) / (before + own)
    ordinates[0], ordinates[3 * last], levels[0] = heights[0], heights[last + 2], 0.0
    for i in range(last):
        levels[i + 1] = levels[i] + (knots[i + 1] - knots[i]) * _at(ordinates, i, 1.0)[1]


@lean
def _at(ordinates: Floats, i: int, s: float) -> tuple[float, float]:
    """Piece i at the share `s` of its length, and its integral over s up to there."""
    b0, b1, b2, b3, r = ordinates[3 * i], ordinates[3 * i + 1], ordinates[3 * i + 2], ordinates[3 * i + 3], 1 - s
    height = r * r * (b0 * r + 3 * b1 * s) + s * s * (3 * b2 * r + b3 * s)
    area = s * r * r * (4 * b0 * r + 6 * (b0 + b1) * s) + s * s * s * (4 * (b0 + b1 + b2) * r + (b0 + b1 + b2 + b3) * s)
    return height, area / 4


@lean
def _share_with_area(ordinates: Floats, i: int, area: float) -> float:
    """Newton's method, kept inside a bracket."""
    low, high, s = 0.0, 1.0, min(max(area / _at(ordinates, i, 1.0)[1], 0.0), 1.0)
    for _ in range(60):
        height, reached = _at(ordinates, i, s)
        step = (area - reached) / height
        if abs(step) <= 1e-8 * s:  # the next would be its square
            return s + step
        low, high = (s, high) if step > 0 else (low, s)
        s = s + step if low < s + step < high else (low + high) / 2
    return s


@compiled
def evaluate(pieces: Pieces, given: Floats, wanted: int, out: Floats) -> None:
    """The heights or the levels at `given` places, or the places at `given` levels. The knots' range limits each."""
    knots, ordinates, levels = pieces
    for j in range(len(given)):
        i = min(max(first_at_least(levels if wanted == PLACE else knots, given[j]), 1), len(knots) - 1) - 1
        length = knots[i + 1] - knots[i]
        if wanted == PLACE:
            out[j] = knots[i] + length * _share_with_area(ordinates, i, (given[j] - levels[i]) / length)
        else:
            height, area = _at(ordinates, i, min(max((given[j] - knots[i]) / length, 0.0), 1.0))
            out[j] = height if wanted == HEIGHT else levels[i] + length * area


@compiled
def turning_points(pieces: Pieces) -> tuple[float, Floats]:
    """The first sign of the slope, or 0 if it has none, and each place where it changes."""
    knots, ordinates, _ = pieces
    places, count, first_sign, sign = np.empty(2 * len(knots)), 0, 0.0, 0.0
    for i in range(len(knots) - 1):
        b0, b1, b2, b3 = ordinates[3 * i], ordinates[3 * i + 1], ordinates[3 * i + 2], ordinates[3 * i + 3]
        top = max(max(b0, b1), max(b2, b3))
        # The slope is a s² + 2 b s + c, which is monotone on each side of its vertex.
        a, b, c = (b3 - 3 * (b2 - b1) - b0) / top, (b2 - 2 * b1 + b0) / top, (b1 - b0) / top
        start, vertex = 0.0, -b / a if 0 < -b / a < 1 else 0.0
        for stop in (0.0, vertex, 1.0):
            slope = (a * stop + 2 * b) * stop + c
            if abs(slope) > _FLAT and slope * sign <= 0:
                turn = math.copysign(1.0, slope)
                if sign:
                    root = turn * math.sqrt(max(b * b - a * c, 0.0))
                    s = -c / (b + root) if b * turn > 0 else (root - b) / a
                    places[count] = knots[i] + (knots[i + 1] - knots[i]) * (min(s, stop) if s > start else start)
                    count += 1
                first_sign, sign = first_sign if sign else turn, turn
            start = stop
    return first_sign, places[:count]
