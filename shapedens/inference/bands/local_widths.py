"""The bandwidths of the local fit, and bins along the line that are a quarter of a bandwidth wide.

The scale is stretched so that the bandwidth is 1 at a typical density. From there it follows the law that h³ f is the
same wherever h < 1, and h⁵ f wherever h > 1, with the density f measured at that place's bandwidth. So a bandwidth
narrows at a peak, and grows in a sparse tail, but too slowly to reach into the bulk from its foot. It is never much
narrower than the intervals in which values were recorded.
"""

import math

import numpy as np

from shapedens.base.arrays import Floats, Mask
from shapedens.base.jit import compiled, inner
from shapedens.data.points import normalised
from shapedens.data.sample import Sample
from shapedens.data.tally import CellTally
from shapedens.densities.gaussian_sums import first_at_least
from shapedens.densities.quadrature import weighted_moments
from shapedens.densities.scales import Asinh
from shapedens.tuning.rules import choose_bandwidth

# The typical bandwidth, set by simulation: this multiple of Sheather and Jones's, and less for two signs of sharp
# features that their rule may miss, namely that it falls short of a normal's, and that the scale had to bend.
_WIDENING, _ROUGHNESS_COST, _BENDING_COST = 1.45, 3.0, 0.5
_RECORDING_FLOOR = 0.6  # the least bandwidth, in widths of the narrowest rows nearby
_NEIGHBOURHOODS = 32  # of equal mass, in each of which the narrowest row is found
_NARROWEST = 0.5
_BINS_PER_WIDTH = 4
_FEWEST_BINS, _MOST_BINS = 32, 1000


def in_bandwidths(scale: Asinh, points: Floats, shares: Floats, size: float) -> Asinh:
    """The scale, stretched so that the typical bandwidth is 1 for `size` observations like these points."""
    on_scale = Sample.of(scale.forward(points), normalised(shares))
    plug_in = choose_bandwidth(on_scale, "SJ").value * on_scale.design.size**0.2
    smoothness = min(max(plug_in / (1.06 * weighted_moments(on_scale.rows.values, shares)[1]), 0.5), 1)
    log_jacobian = scale.log_jacobian(points)
    bending = min(math.sqrt(shares @ (log_jacobian - shares @ log_jacobian) ** 2), 1)
    distrust = min(_ROUGHNESS_COST / math.sqrt(size), 0.5)  # the rule leans on the normal less as n grows
    width = _WIDENING * plug_in * size**-0.2 * smoothness**distrust / (1 + _BENDING_COST * bending)
    return Asinh(scale.center, scale.spread, scale.unit / width)


@inner
def _pilot(points: Floats, cumulative: Floats, low: float, high: float, place: float, width: float) -> float:
    """A Gaussian kernel estimate on [low, high], as a mixture of boxes, which cost two searches each."""
    mass = volume = 0.0
    for box in range(9):
        radius = 0.25 + 0.5 * box
        share = radius * math.exp(-0.5 * radius * radius)
        left, right = max(place - radius * width, low), min(place + radius * width, high)
        mass += share * (cumulative[first_at_least(points, right)] - cumulative[first_at_least(points, left)])
        volume += share * (right - left)
    return mass / volume


@compiled
def march(
    points: Floats, cumulative: Floats, floors: Floats, low: float, high: float, edges: Floats, widths: Floats
) -> int:
    """Fill `edges` from `low` to `high`, and the law's bandwidth at each; return how many, or 0 if they overflow.

    `cumulative` is the mass before each sorted point, and then 1. `floors` is the least bandwidth near each.
    """
    typical = 0.0
    for k in range(64):
        place = min(max(points[first_at_least(cumulative, (k + 0.5) / 64) - 1], low), high)
        typical += _pilot(points, cumulative, low, high, place, max(1.0, 1e-12 * abs(place))) / 64
    place = low
    for count in range(len(edges)):
        narrow = max(_NARROWEST, 1e-12 * abs(place))  # wide enough to show in floating point
        wide = max(narrow, high - low)
        while wide > 1.001 * narrow:
            width = math.sqrt(narrow) * math.sqrt(wide)
            if _pilot(points, cumulative, low, high, place, width) < typical / max(width**3, width**5):
                narrow = width
            else:
                wide = width
        edges[count] = place
        widths[count] = narrow
        if place == high:
            return count + 1
        floor = floors[min(first_at_least(points, place), len(points) - 1)]
        step = min(max(narrow, floor) / _BINS_PER_WIDTH, (high - low) / _FEWEST_BINS)
        place = place + step if place + 1.5 * step < high else high
    return 0


def lay_bins(
    points: Floats, shares: Floats, rows: CellTally, low: float, high: float, least: float
) -> tuple[Floats, Floats, Mask]:
    """The edges of the bins, the bandwidth in each, and whether `least` or the `rows` kept it from being less."""
    cumulative, floors = np.r_[0, np.cumsum(shares)], np.interp(points, *_floors(rows, low, high))
    edges, widths = np.empty((2, _MOST_BINS))
    while not (count := march(points, cumulative, floors.clip(least), low, high, edges, widths)):
        least = max(2 * least, 1.0)
    edges, widths = edges[:count], (widths[: count - 1] + widths[1:count]) / 2
    floors = np.interp((edges[1:] + edges[:-1]) / 2, points, floors).clip(least)
    return edges, np.maximum(widths, floors), floors > widths


def _floors(rows: CellTally, low: float, high: float) -> tuple[Floats, Floats]:
    """Some places, and near each the least bandwidth that the narrowest rows there allow."""
    closed = np.isfinite(rows.low) & np.isfinite(rows.high)
    closed |= not closed.any()
    starts, stops = rows.low[closed].clip(low, high), rows.high[closed].clip(low, high)
    order = np.argsort(starts + stops, kind="stable")
    masses = rows.masses[closed][order]
    groups = np.unique((_NEIGHBOURHOODS * (masses.cumsum() - masses / 2) / masses.sum()).round(), return_index=True)[1]
    middles = np.add.reduceat(masses * (starts + stops)[order] / 2, groups) / np.add.reduceat(masses, groups)
    return middles, _RECORDING_FLOOR * np.minimum.reduceat((stops - starts)[order], groups)
