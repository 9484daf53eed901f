"""From Gaussian kernels on a scale to B-splines in the data's units, with the tails that the data support.

Beyond an edge that was found, and not given, a short tail is added. Beyond the extreme values, a heavy tail is
*tempered*: multiplied by an exponential, just steep enough that the curve's moments are not far above the sample's.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.base.jit import compiled, lean
from shapedens.densities import bezier
from shapedens.densities.gaussian_sums import ROOT_TWO_PI, exp_negative, first_at_least
from shapedens.densities.spline import SplineBasis, SplineDensity, Tail
from shapedens.tuning.adaptive import AdaptiveKernel
from shapedens.tuning.groups import Groups
from shapedens.tuning.normalising import stretch
from shapedens.tuning.placing import Placed
from shapedens.tuning.widths import kernel_sums

_STEP, _LONGEST_STEP = 0.7, 0.4  # between knots: in kernel widths, and in asinh's own units
_GROWTH = 0.6  # of a step, with the distance from the nearest kernel or place that needs fine ones
_REACH = 4.5  # in kernel widths, from the outermost centre to the last knot
_MOST_VARIANCE, _MOST_FOURTH_MOMENT = 1.35, 1.6  # over the sample's
_LEAST_HEIGHT = 1e-150  # so that nothing is impossible


class _Outline(NamedTuple):
    """Where the curve departs from the sum of the kernels, on its lower and upper side. Places are standardised."""

    extremes: tuple[float, float]
    lengths: tuple[float, float]  # of the tails beyond the edges
    limits: tuple[float, float]


def tabulate(
    groups: Groups,
    kernel: AdaptiveKernel,
    placed: Placed,
    bounds: tuple[float, float],
    places: Sequence[float] = (),
    is_symmetric: bool = False,
) -> SplineDensity:
    """The curve within `bounds`, with a knot at each of `places`. If `is_symmetric`, the knots are, about 0."""
    limits, marks = groups.standardised(bounds), np.unique(places) if places else _NO_MARKS
    outline, knots = _lay_knots(groups.reach, groups.size, kernel, placed, limits, marks, is_symmetric)
    for mark in marks.tolist():
        if knots[0] < mark < knots[-1]:
            knots[np.abs(knots - mark).argmin()] = mark
    if is_symmetric:
        knots = np.concatenate((-knots[knots > 0][::-1], [0.0], knots[knots > 0]))
    heights = _heights(knots, groups.points, groups.shares, groups.size, kernel, placed, outline)
    lengths = [
        _tail_length(abs(knots.item(k) - knots.item(end)), heights.item(end), heights.item(k))
        for end, k in ((0, 1), (-1, -2))
    ]
    rooms = knots.item(0) - limits[0], limits[1] - knots.item(-1)
    tails = (
        (Tail(min(lengths), min(rooms) * (min(rooms) > 1e-9)),) * 2
        if is_symmetric
        else tuple(map(Tail, lengths, rooms))
    )
    basis = SplineBasis(groups.origin, groups.unit, knots, (tails[0], tails[1]), bounds)
    masses = heights * basis.areas
    return SplineDensity(basis, masses / masses.sum())


_NO_MARKS = np.empty(0)


@lean
def _tail_length(step: float, outer: float, inner: float) -> float:
    """The one that continues the slope of the two outermost heights, if it is near the step between their knots."""
    return step / min(max(3 * (inner / outer - 1), 1.0), 100.0)


@lean
def _sum_at(kernel: AdaptiveKernel, placed: Placed, places: Floats, z: Floats, sums: Floats) -> None:
    """Put the density of the reflected kernels at sorted `places` in the first column of `sums`."""
    center, spread, (lower, upper) = kernel.center, kernel.spread, placed.edges
    for j in range(len(places)):
        z[j] = stretch(min(max(places[j], lower), upper), center, spread)
    mirrors = stretch(lower, center, spread), stretch(upper, center, spread)
    kernel_sums(placed.centers, placed.masses, z[: len(places)], kernel.width, mirrors, sums)
    for j in range(len(places)):
        sums[j, 0] /= ROOT_TWO_PI * kernel.width * math.hypot(spread, min(max(places[j], lower), upper) - center)


@lean
def _step(place: float, kernel: AdaptiveKernel, placed: Placed, fine: Floats) -> float:
    """The distance to the next knot. The rows of `fine` are places that need short steps, and those steps."""
    centers, within = placed.centers, min(max(place, placed.edges[0]), placed.edges[1])
    z, jacobian = stretch(within, kernel.center, kernel.spread), math.hypot(kernel.spread, within - kernel.center)
    after = first_at_least(centers, z)
    nearest = min(
        z - centers[after - 1] if after else math.inf, centers[after] - z if after < len(centers) else math.inf
    )
    step = jacobian * min(_STEP * kernel.width + _GROWTH * max(nearest - _REACH * kernel.width, 0.0), _LONGEST_STEP)
    step += _GROWTH / 2 * abs(place - within)
    for k in range(fine.shape[1]):
        step = min(step, fine[1, k] + _GROWTH * abs(place - fine[0, k]))
    return max(step, 1e-11 * abs(place))


@compiled
def _lay_knots(
    extremes: tuple[float, float], size: float, kernel: AdaptiveKernel, placed: Placed, limits: tuple[float, float],
    marks: Floats, is_symmetric: bool,
) -> tuple[_Outline, Floats]:  # fmt: skip
    """Step outward from 0 on each side, so that mirrored data get mirrored knots."""
    fine, sums = np.empty((2, 4 + len(marks))), np.empty((2, 4))
    ends, span = np.empty((2, 2)), extremes[1] - extremes[0]
    fine[0, 0], fine[0, 1] = placed.edges
    _sum_at(kernel, placed, fine[0, :2], ends[0], sums)
    for side in range(2):
        outward, edge, extreme = 2.0 * side - 1, placed.edges[side], extremes[side]
        z = placed.centers[-side] + outward * _REACH * kernel.width
        stop = outward * (kernel.center + kernel.spread * math.sinh(min(max(z, -300.0), 300.0)))
        stop = min(stop, outward * extreme + max(abs(extreme), 4 * span / math.sqrt(size), 2.0))
        stop = max(stop, outward * extreme + 0.1 * abs(extreme))
        length = placed.spills[side] / max(sums[side, 0], 1e-300)
        fine[1, side] = ends[0, side] = min(length, span) if edge != limits[side] else math.inf
        fine[0, 2 + side], fine[1, 2 + side] = extreme, 0.12 * max(abs(extreme), 1.0)
        for mark in marks:
            stop = max(stop, outward * mark + max(0.1 * abs(mark), 1.0))
        ends[1, side] = outward * min(stop, outward * limits[side])
    for k in range(len(marks)):
        gap = min(
            marks[k] - (marks[k - 1] if k else ends[1, 0]),
            (marks[k + 1] if k + 1 < len(marks) else ends[1, 1]) - marks[k],
        )
        fine[0, 4 + k], fine[1, 4 + k] = marks[k], gap / 10 if gap > 0 else math.inf
    if is_symmetric:
        ends[1, 1] = max(ends[1, 1], -ends[1, 0])
    start = 0.0
    for side in range(2):
        start = ends[1, side] if abs(ends[1, side]) < _step(0.0, kernel, placed, fine) / 4 else start
    knots, middle = np.empty(2 * (30 * len(placed.centers) + 1000)), 30 * len(placed.centers) + 1000
    first = last = middle
    knots[middle] = start
    for side in range(2):
        at, outward, stop = middle, 2 * side - 1, ends[1, side]
        while knots[at] != stop:
            step = min(_step(knots[at], kernel, placed, fine), (ends[1, 1] - ends[1, 0]) / 8)
            is_last = outward * (stop - knots[at]) < 1.4 * step or abs(at - middle) == middle - 2
            knots[at + outward] = stop if is_last else knots[at] + outward * step
            at += outward
        first, last = min(first, at), max(last, at)
    return _Outline(extremes, (ends[0, 0], ends[0, 1]), limits), knots[first : last + 1].copy()


@compiled
def _heights(
    knots: Floats, points: Floats, shares: Floats, size: float, kernel: AdaptiveKernel, placed: Placed,
    outline: _Outline,
) -> Floats:  # fmt: skip
    """The B-splines' heights: the density at their centres, divided by the factor that their own blur adds."""
    count, last = len(knots) + 2, len(knots) - 1
    work, sums = np.empty((4, count)), np.empty((count, 4))
    heights, sites, blurred, areas = np.empty(count), work[0], work[1], work[2]
    for j in range(count):
        sites[j] = (knots[max(j - 2, 0)] + knots[min(max(j - 1, 0), last)] + knots[min(j, last)]) / 3
        areas[j] = (knots[min(j + 1, last)] - knots[max(j - 3, 0)]) / 4
    _sum_at(kernel, placed, sites, blurred, sums)
    for j in range(count):
        heights[j] = sums[j, 0] + _LEAST_HEIGHT
    pieces = bezier.Pieces(knots, np.empty(3 * last + 1), np.empty(last + 1))
    bezier.convert(pieces, heights)
    bezier.evaluate(pieces, sites, bezier.HEIGHT, blurred)
    for j in range(count):
        heights[j] *= heights[j] / blurred[j]
        side = int(sites[j] > placed.edges[1])
        beyond = max(placed.edges[0] - sites[j], sites[j] - placed.edges[1])
        if beyond > 0:
            width = kernel.width * math.hypot(kernel.spread, placed.edges[side] - kernel.center)
            heights[j] *= exp_negative((beyond / width) ** 2 / 2) / (1 + beyond / (2 * outline.lengths[side])) ** 3
    for end, k in ((0, 1), (-1, -2)):  # the outermost kernels go on into tails, which count toward the moments
        if knots[end] != outline.limits[-end]:
            areas[end] += _tail_length(abs(knots[k] - knots[end]), heights[end], heights[k])
    _temper(sites, areas, heights, points, shares, size, outline.extremes, work[3])
    for j in range(count):
        heights[j] = max(heights[j], _LEAST_HEIGHT)
    return heights


@lean
def _moments(places: Floats, masses: Floats, mean: float) -> tuple[float, float]:
    """The second and the fourth, about `mean`."""
    total = second = fourth = 0.0
    for i in range(len(places)):
        square = (places[i] - mean) ** 2
        total, second, fourth = total + masses[i], second + masses[i] * square, fourth + masses[i] * square * square
    return second / total, fourth / total


@lean
def _temper(
    sites: Floats, areas: Floats, heights: Floats, points: Floats, shares: Floats, size: float,
    extremes: tuple[float, float], masses: Floats,
) -> None:  # fmt: skip
    """Multiply by exp(−rate · (distance beyond the extreme value) / (its distance from the mean))."""
    mean = 0.0
    for i in range(len(points)):
        mean += shares[i] * points[i]
    second, fourth = _moments(points, shares, mean)
    second *= size / (size - 1)
    fourth = max(fourth, 3 * second * second)  # a few values cannot show a tail that is lighter than a normal's
    low, high, rate = 0.0, math.log1p(20.0), 0.0  # of log(1 + rate)
    for _ in range(12):
        for j in range(len(sites)):
            beyond = max((sites[j] - mean) / (extremes[0] - mean), (sites[j] - mean) / (extremes[1] - mean)) - 1
            masses[j] = areas[j] * heights[j] * (exp_negative(rate * beyond) if beyond > 0 else 1.0)
        own_second, own_fourth = _moments(sites, masses, mean)
        is_heavy = own_second > _MOST_VARIANCE * second or own_fourth > _MOST_FOURTH_MOMENT * fourth
        if not (is_heavy or rate):
            return
        low, high = (math.log1p(rate), high) if is_heavy else (low, math.log1p(rate))
        rate = math.expm1((low + high) / 2)
    for j in range(len(sites)):
        heights[j] = masses[j] / areas[j]
