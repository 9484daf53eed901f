"""A cubic spline as Bézier pieces, whose sums have no negative terms and so keep their digits in a far tail.

Between knots[i] and knots[i + 1] the spline is the cubic with the four `ordinates` from 3 i on.
"""

import math
from typing import NamedTuple

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.base.jit import compiled, lean
from shapedens.densities.gaussian_sums import first_at_least

_FLAT = 1e-12  # a rise of less than this share of the height is rounding error


class Pieces(NamedTuple):
    """Places beyond the knots count as the nearest knot."""

    knots: Floats
    ordinates: Floats
    levels: Floats  # the integral up to each knot

    @classmethod
    def of(cls, knots: Floats, heights: Floats) -> "Pieces":
        """For the B-splines with these `heights`. The ends are fourfold knots."""
        pieces = cls(knots, np.empty(3 * len(knots) - 2), np.empty(len(knots)))
        _convert(*pieces, heights)
        return pieces

    def heights_at(self, places: Floats) -> Floats:
        _evaluate(*self, places, False, heights := np.empty(len(places)))
        return heights

    def levels_at(self, places: Floats) -> Floats:
        _evaluate(*self, places, True, levels := np.empty(len(places)))
        return levels

    def places_at(self, levels: Floats) -> Floats:
        _invert(*self, levels, places := np.empty(len(levels)))
        return places

    def turning_points(self) -> tuple[float, Floats]:
        """The first sign of the slope, or 0 if it has none, and each place where it changes."""
        last_sign, runs = _find_turns(self.knots, self.ordinates, starts := np.empty(3 * len(self.knots)))
        return last_sign if runs % 2 else -last_sign, starts[:runs][1:]


@compiled
def _convert(knots: Floats, ordinates: Floats, levels: Floats, heights: Floats) -> None:
    last = len(knots) - 1
    ordinates[3 * last], levels[0], b2 = heights[last + 2], 0.0, heights[0]
    for i in range(last):
        before, own = knots[i] - knots[max(i - 1, 0)], knots[i + 1] - knots[i]
        after = knots[min(i + 2, last)] - knots[i + 1]
        left, right = heights[i + 1] / (before + own + after), heights[i + 2] / (before + own + after)
        b1 = left * (own + after) + right * before
        b0, b2 = (b2 * own + b1 * before) / (before + own), left * after + right * (before + own)
        ordinates[3 * i], ordinates[3 * i + 1], ordinates[3 * i + 2] = b0, b1, b2
    for i in range(last):
        total = ordinates[3 * i] + ordinates[3 * i + 1] + ordinates[3 * i + 2] + ordinates[3 * i + 3]
        levels[i + 1] = levels[i] + (knots[i + 1] - knots[i]) * total / 4


@lean
def _at(ordinates: Floats, i: int, s: float) -> tuple[float, float]:
    """Piece i at the share `s` of its length, and its integral over s up to there."""
    b0, b1, b2, b3, r = ordinates[3 * i], ordinates[3 * i + 1], ordinates[3 * i + 2], ordinates[3 * i + 3], 1 - s
    height = r * r * (b0 * r + 3 * b1 * s) + s * s * (3 * b2 * r + b3 * s)
    area = s * r * r * (4 * b0 * r + 6 * (b0 + b1) * s) + s * s * s * (4 * (b0 + b1 + b2) * r + (b0 + b1 + b2 + b3) * s)
    return height, area / 4


@compiled
def _evaluate(knots: Floats, ordinates: Floats, levels: Floats, places: Floats, integrates: bool, out: Floats) -> None:
    for j in range(len(places)):
        i = min(max(first_at_least(knots, places[j]), 1), len(knots) - 1) - 1
        length = knots[i + 1] - knots[i]
        height, area = _at(ordinates, i, min(max((places[j] - knots[i]) / length, 0.0), 1.0))
        out[j] = levels[i] + length * area if integrates else height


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
def _invert(knots: Floats, ordinates: Floats, levels: Floats, wanted: Floats, out: Floats) -> None:
    for j in range(len(wanted)):
        i = min(max(first_at_least(levels, wanted[j]), 1), len(knots) - 1) - 1
        length = knots[i + 1] - knots[i]
        out[j] = knots[i] + length * _share_with_area(ordinates, i, (wanted[j] - levels[i]) / length)


@compiled
def _find_turns(knots: Floats, ordinates: Floats, places: Floats) -> tuple[float, int]:
    """Fill `places` with where each run of one sign of the slope begins. Gives the last sign, and their number."""
    count, sign = 0, 0.0
    for i in range(len(knots) - 1):
        b0, b1, b2, b3 = ordinates[3 * i], ordinates[3 * i + 1], ordinates[3 * i + 2], ordinates[3 * i + 3]
        top = max(max(b0, b1), max(b2, b3))
        # The slope is a s² + 2 b s + c, which is monotone on each side of its vertex.
        a, b, c = (b3 - 3 * (b2 - b1) - b0) / top, (b2 - 2 * b1 + b0) / top, (b1 - b0) / top
        start, vertex = 0.0, -b / a if 0 < -b / a < 1 else 0.0
        for stop in (0.0, vertex, 1.0):
            slope = (a * stop + 2 * b) * stop + c
            if (abs(slope) > _FLAT) & (slope * sign <= 0):
                turn = math.copysign(1.0, slope)
                root = turn * math.sqrt(max(b * b - a * c, 0.0))
                s = -c / (b + root) if b * turn > 0 else (root - b) / a
                places[count] = knots[i] + (knots[i + 1] - knots[i]) * (min(s, stop) if s > start else start)
                count, sign = count + 1, turn
            start = stop
    return sign, count
