"""From Gaussian kernels on a scale to B-splines in the data's units, with the tails that the data support.

Beyond an edge that was found, and not given, a short tail is added. Beyond the extreme values, a heavy tail is
*tempered*: multiplied by an exponential, just steep enough that the curve's moments are not far above the sample's.
"""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.base.jit import compiled
from shapedens.densities.bezier import Pieces
from shapedens.densities.gaussian_sums import ROOT_TWO_PI, first_at_least
from shapedens.densities.spline import SplineBasis, SplineDensity, Tail, fourfold_ends
from shapedens.tuning.adaptive import AdaptiveKernel
from shapedens.tuning.bins import BinnedSample
from shapedens.tuning.placing import Placed
from shapedens.tuning.widths import kernel_sums

_STEP, _LONGEST_STEP = 0.7, 0.4  # between knots: in kernel widths, and on the scale
_GROWTH = 0.6  # of a step, with the distance from the nearest kernel or place that needs short ones
_REACH = 4.5  # in kernel widths, from the outermost centre to the last knot
_MOST_FOURTH_MOMENT = 1.6  # over the sample's


def tabulate(
    bins: BinnedSample,
    kernel: AdaptiveKernel,
    placed: Placed,
    bounds: tuple[float, float],
    places: Sequence[float] = (),
    is_symmetric: bool = False,
) -> SplineDensity:
    """The curve within `bounds`, with a knot at each of `places`. If `is_symmetric`, the knots are, about 0."""
    limits, marks = bins.standardised(bounds), sorted(set(places))
    first, last = (_last_knot(bins, kernel, placed, side, marks, limits[side]) for side in (0, 1))
    falls = {}  # for each edge that is no bound, the length over which the curve falls beyond it
    if placed.edges != limits:
        at_edges = _density(kernel, placed, np.array([max(placed.edges[0], first), min(placed.edges[1], last)]))
        for side, height in enumerate(at_edges.tolist()):
            if placed.edges[side] != limits[side]:
                falls[side] = min(placed.spills[side] / height, bins.reach[1] - bins.reach[0])
    short_steps = [(placed.edges[side], length) for side, length in falls.items()]
    short_steps += [(extreme, 0.12 * max(abs(extreme), 1.0)) for extreme in bins.reach]  # where tempering begins
    for low, high in pairwise([first, *marks, last] if marks else []):
        short_steps += [(mark, (high - low) / 10) for mark in (low, high) if mark in marks and low < high]
    knots = _knots(kernel, placed, (first, max(last, -first) if is_symmetric else last), short_steps)
    for mark in marks:
        if knots[0] < mark < knots[-1]:
            knots[np.abs(knots - mark).argmin()] = mark
    if is_symmetric:
        knots = np.concatenate((-knots[knots > 0][::-1], [0.0], knots[knots > 0]))

    heights = _heights(knots, bins, kernel, placed, falls)
    lower, upper = (
        _tail(knots, heights, knots.item(0) - limits[0]),
        _tail(knots[::-1], heights[::-1], limits[1] - knots.item(-1)),
    )
    if is_symmetric:
        room = min(lower.room, upper.room)
        lower = upper = Tail(min(lower.length, upper.length), room * (room > 1e-9))
    basis = SplineBasis(bins.origin, bins.unit, knots, (lower, upper), bounds)
    masses = heights * basis.areas
    return SplineDensity(basis, masses / masses.sum())


def _last_knot(
    bins: BinnedSample, kernel: AdaptiveKernel, placed: Placed, side: int, marks: list[float], limit: float
) -> float:
    """Where the outermost kernel ends, but not far beyond the data, on the lower (0) or upper (1) side."""
    outward, (center, spread) = 2 * side - 1, kernel.scale
    z, extreme = placed.centers.item(-side) + outward * _REACH * kernel.width, outward * bins.reach[side]
    room = max(abs(extreme), 4 * (bins.reach[1] - bins.reach[0]) / math.sqrt(bins.size), 2.0)
    stop = min(max(outward * (center + spread * math.sinh(min(max(z, -300.0), 300.0))), extreme), extreme + room)
    if marks:
        stop = max(stop, outward * marks[-side] + max(0.1 * abs(marks[-side]), 1.0))
    return outward * min(stop, outward * limit)


def _tail(knots: Floats, heights: Floats, room: float) -> Tail:
    """The one that continues the slope of the first two heights, if its length is near the step between their knots."""
    steepness = 3 * (heights.item(1) / heights.item(0) - 1)
    return Tail(abs(knots.item(1) - knots.item(0)) / min(max(steepness, 1.0), 100.0), room)


def _density(kernel: AdaptiveKernel, placed: Placed, places: Floats) -> Floats:
    """Of the reflected kernels, at sorted places between their edges. It is never 0, so that nothing is impossible."""
    scale, sums = kernel.scale, np.empty((4, len(places)))
    z = scale.forward(places)
    kernel_sums(placed.centers, placed.masses, z, kernel.width, scale.at_ends(placed.edges), sums)
    return sums[0] / (ROOT_TWO_PI * kernel.width * scale.spread * np.cosh(z)) + 1e-150


def _knots(
    kernel: AdaptiveKernel, placed: Placed, ends: tuple[float, float], short_steps: list[tuple[float, float]]
) -> Floats:
    """Step outward from 0 on each side, so that mirrored data get mirrored knots."""
    middle, needs = 30 * len(placed.centers) + 1000, np.array(short_steps)
    knots, longest = np.empty(2 * middle + 1), (ends[1] - ends[0]) / 8
    first, last = (
        _lay_knots(end, longest, *kernel.scale, kernel.width, placed.centers, placed.edges, needs, knots)
        for end in ends
    )
    knots = knots[first : last + 1].copy()
    if first < middle < last and (
        -knots[0] < knots[middle - first + 1] / 4 or knots[-1] < -knots[middle - first - 1] / 4
    ):
        return np.delete(knots, middle - first)  # an end is very near 0
    return knots


@compiled
def _lay_knots(
    end: float, longest: float, center: float, spread: float, width: float, centers: Floats,
    edges: tuple[float, float], needs: Floats, knots: Floats,
) -> int:  # fmt: skip
    """Fill `knots` from 0 in their middle out to `end`, and give its index. `needs` pairs places with their steps."""
    at, outward, place = len(knots) >> 1, 2 * (end > 0) - 1, 0.0
    knots[at] = place
    while place != end:
        within = min(max(place, edges[0]), edges[1])
        z = math.asinh((within - center) / spread)
        after = first_at_least(centers, z)
        nearest = min(abs(z - centers[after - 1]), abs(z - centers[min(after, len(centers) - 1)]))
        on_scale = min(_STEP * width + _GROWTH * max(nearest - _REACH * width, 0.0), _LONGEST_STEP)
        step = min(on_scale * math.hypot(spread, within - center) + _GROWTH / 2 * abs(place - within), longest)
        for k in range(len(needs)):
            step = min(step, needs[k, 1] + _GROWTH * abs(place - needs[k, 0]))
        step, at = max(step, 1e-11 * abs(place)), at + outward
        is_last = (abs(end - place) < 1.4 * step) | (at == 0) | (at == len(knots) - 1)
        place = knots[at] = end if is_last else place + outward * step
    return at


def _heights(
    knots: Floats, bins: BinnedSample, kernel: AdaptiveKernel, placed: Placed, falls: dict[int, float]
) -> Floats:
    """The B-splines' heights: the density at their centres, divided by the factor that their own blur adds."""
    padded = fourfold_ends(knots)
    sites = (padded[1:-3] + padded[2:-2] + padded[3:-1]) / 3
    heights = _density(
        kernel, placed, np.minimum(np.maximum(sites, placed.edges[0]), placed.edges[1]) if falls else sites
    )
    heights *= heights / Pieces.of(knots, heights).heights_at(sites)
    for side, length in falls.items():
        edge = placed.edges[side]
        beyond = np.maximum(sites - edge if side else edge - sites, 0.0)
        deviates = beyond / (kernel.width * kernel.scale.stretch(edge))
        heights *= np.exp(-0.5 * deviates * deviates) / (1 + beyond / (2 * length)) ** 3
    _temper(sites, padded[4:] - padded[:-4], heights, bins.points, bins.shares, bins.size, bins.reach)
    return np.maximum(heights, 1e-150)


@compiled
def _temper(
    sites: Floats, areas: Floats, heights: Floats, points: Floats, shares: Floats, size: float,
    extremes: tuple[float, float],
) -> None:  # fmt: skip
    """Multiply by exp(−rate · b), where b is the distance beyond the extreme value over its distance from the mean.

    The rate, 20 at most, is the least that keeps to _MOST_FOURTH_MOMENT. The surplus over that is convex in the rate,
    so Newton's method approaches it from below.
    """
    mean = second = fourth = 0.0
    for i in range(len(points)):
        mean += shares[i] * points[i]
    for i in range(len(points)):
        square = (points[i] - mean) * (points[i] - mean)
        second, fourth = second + shares[i] * square * size / (size - 1), fourth + shares[i] * square * square
    # A few values cannot show a tail that is lighter than a normal's.
    most, rate, step = _MOST_FOURTH_MOMENT * max(fourth, 3 * second * second), 0.0, 0.0
    for _ in range(30):
        surplus = slope = 0.0
        for j in range(len(sites)):
            offset = sites[j] - mean
            beyond = max(max(offset / (extremes[0] - mean), offset / (extremes[1] - mean)) - 1, 0.0)
            heights[j] *= math.exp(-step * beyond)
            term = areas[j] * heights[j] * (offset * offset * offset * offset - most)
            surplus, slope = surplus + term, slope + max(term, 0.0) * beyond
        step = min(surplus / (slope + 1e-300), 20 - rate)
        rate += step
        if not step > 1e-3:
            break
