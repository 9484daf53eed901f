"""Overdispersion: whether counts vary between neighbouring values more than independent observations allow.

Repeated rows, heaps, converted units and the midpoints of brackets all do that, and none is a feature of the density.
At a given *resolution*, the values are binned with cubic weights and the bins' fourth differences d are taken, which
leaves almost nothing of a smooth density. Independent observations give each d a known variance v, so the *factor*
Σ d² / Σ v is 1 for them. Rows that are each repeated k times give k at every resolution. Heaps give a large factor
that falls to 1 once the bins are wider than their period.

The resolution that is chosen is the finest whose factor is not significantly above a coarser one's (Lepski's method).
"""

import math
from typing import NamedTuple

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.base.jit import compiled, lean
from shapedens.data.sampling.totals import Totals

# Places are t / √(1 + (t / _REACH)²), for t in robust standard deviations from the median, and so are bounded.
_REACH = 3.0
_FINEST, _COARSEST = 0.025, 0.6  # resolutions. Detail that is smooth at the finest is taken to be the density's.
_COARSEST_STEP = 0.18  # of rounding, in robust standard deviations. Coarser bins show the density's own bends.
_STEPS = 1.2  # of rounding, in the narrowest bin that hides it
_BOX = _FINEST / 4
_HALF = round(_REACH / _BOX) + 1
_SIGNIFICANT = 3.0  # standard errors
_RISE = 3.0  # in the factor's excess as the bins double, which shows fine peaks of the density and not noise
_FEWEST_VALUES = 12  # among fewer, noise cannot be told from the density's own shape
_WINSORISED = 6.0  # times the factor; a larger d² / v is a feature, such as a cliff


class Dispersion(NamedTuple):
    factor: float = 1.0  # by which counts vary more than those of independent observations
    resolution: float = 0.0  # on finer scales than this they vary more still; 0 if they do not


def measure_dispersion(
    values: Floats, totals: Totals, location_and_scale: tuple[float, float], step: float
) -> Dispersion:
    """For values that were rounded to `step`, with the totals at each."""
    median, unit = location_and_scale
    if step > _COARSEST_STEP * unit or (step and np.count_nonzero(values[1:] != values[:-1]) < _FEWEST_VALUES - 1):
        return Dispersion()
    finest = max(_FINEST, _STEPS * step / unit)
    factor, resolution = _least_factor(values, totals.masses, totals.variances, median, unit, finest)
    return Dispersion(factor, resolution * unit)


@lean
def _differences(boxes: Floats, resolution: float, sums: Floats) -> int:
    """Fill the rows of `sums` with each bin's d, v and mass, and give the number of bins."""
    half = int(_REACH / resolution) + 5
    for k in range(2 * half):
        sums[0, k] = sums[1, k] = sums[2, k] = 0.0
    for box in range(len(boxes)):
        mass = boxes[box, 0]
        if mass > 0:
            place = boxes[box, 1] / mass / resolution + half - 0.5
            k = int(place)
            s, r = place - k, 1 - (place - k)
            a, b, c, e = r * r * r, 4 - 3 * s * s * (1 + r), 4 - 3 * r * r * (1 + s), s * s * s
            left = (a, b - 4 * a, c - 4 * b + 6 * a, e - 4 * c + 6 * b - 4 * a)
            right = (e, c - 4 * e, b - 4 * c + 6 * e, a - 4 * b + 6 * c - 4 * e)
            for j in range(4):
                for at, weight in ((k - 3 + j, left[j]), (k + 4 - j, right[j])):
                    sums[0, at] += mass * weight
                    sums[1, at] += boxes[box, 2] * weight * weight
            sums[2, k], sums[2, k + 1] = sums[2, k] + r * mass, sums[2, k + 1] + s * mass
    return 2 * half


@lean
def _factor(sums: Floats, count: int) -> tuple[float, float]:
    """The factor, and the standard error of its log. The fullest bin may be the density's peak, and has no say."""
    fullest = 0.0
    for k in range(count):
        fullest = max(fullest, sums[2, k])
    for k in range(count):
        if sums[2, k] > (1 - 1e-9) * fullest:
            for near in range(k - 3, k + 4):
                sums[1, near] = 0.0
    factor, total, square = 1.0, 0.0, 0.0
    for _ in range(30):
        before, winsorised, total, square = factor, 0.0, 0.0, 0.0
        for k in range(count):
            winsorised += min(sums[0, k] * sums[0, k], _WINSORISED * factor * sums[1, k])
            total, square = total + sums[1, k], square + sums[1, k] * sums[1, k]
        factor = max(winsorised / total, 1.0) if total else 1.0
        if factor < 1.001 * before:
            break
    return factor, 2 * math.sqrt(square) / total if total else math.inf


@lean
def _is_least(found: Floats, i: int, count: int) -> bool:
    """Whether factor i is not significantly above any coarser one, alone or pooled with the next."""
    for j in range(i + 1, count):
        total = precision = 0.0
        for k in range(j, min(j + 2, count)):
            weight = 1 / (found[k, 2] * found[k, 2]) + 1e-300
            total, precision = total + weight * found[k, 1], precision + weight
            # The cube root of a mean square is nearly normal.
            if (total / precision / found[i, 1]) ** (1 / 3) < 1 - _SIGNIFICANT / math.sqrt(precision) / 3:
                return False
    return True


@compiled
def _least_factor(
    values: Floats, masses: Floats, variances: Floats, median: float, unit: float, finest: float
) -> tuple[float, float]:
    """The factor and the resolution, in `unit`s."""
    boxes, places = np.zeros((2 * _HALF + 1, 3)), np.empty(len(values))
    for i in range(len(values)):  # on its own, this loop vectorises
        t = min(max((values[i] - median) / unit, -1e6), 1e6)
        places[i] = t / math.sqrt(1 + t * t / (_REACH * _REACH))
    for i in range(len(values)):
        box = int(places[i] * (1 / _BOX) + _HALF + 0.5)
        boxes[box, 0] += masses[i]
        boxes[box, 1] += masses[i] * places[i]
        boxes[box, 2] += variances[i]
    sums, found = np.empty((3, 2 * int(_REACH / _FINEST) + 10)), np.empty((12, 3))
    resolution, count = finest, 0
    while resolution < _COARSEST:
        factor, error = _factor(sums, _differences(boxes, resolution, sums))
        is_chance = factor < 1 + _SIGNIFICANT * error
        if is_chance and not count:
            break
        found[count, 0], found[count, 1], found[count, 2] = resolution if count else 0.0, factor, error
        resolution, count = resolution * math.sqrt(2.0), count + 1
    for i in range(count):
        if _is_least(found, i, count):
            # Near-ties hide a little at the finest resolution, so the next has a say too.
            excess, next_excess = found[i, 1] - 1, found[min(i + 1, count - 1), 1] - 1
            is_detail = max(next_excess, found[min(i + 2, count - 1), 1] - 1) > _RISE * excess
            # Breiman's garrote: an excess that is barely significant barely counts.
            kept = max(1 - (_SIGNIFICANT * found[i, 2] / max(excess, 1e-9)) ** 2, 0.0)
            return 1.0 if is_detail else 1 + kept * max(excess, next_excess), found[i, 0]
    return 1.0, 0.0
