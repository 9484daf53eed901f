"""Cells along the line, each with a bandwidth that follows Abramson's law: h² f is the same everywhere.

The density f at a place is measured at about that place's bandwidth. So a bandwidth grows freely in a sparse
tail, but stops before it reaches into the bulk. Distances are in units of the bandwidth at a typical density.
"""

import math

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.base.jit import compiled, inner
from shapedens.densities.gaussian_sums import first_at_least

_NARROWEST = 0.5
_CELLS_PER_WIDTH = 4
_FEWEST_CELLS = 32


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
    """Fill `edges` from `low` to `high`, and the bandwidth at each; return how many, or 0 if they overflow.

    `cumulative` is the mass before each sorted point, and then 1. `floors` is the least bandwidth near each.
    """
    typical = 0.0
    for k in range(64):
        place = points[first_at_least(cumulative, (k + 0.5) / 64) - 1]
        typical += _pilot(points, cumulative, low, high, place, max(1.0, 1e-12 * abs(place))) / 64
    place = low
    for count in range(len(edges)):
        narrow = max(_NARROWEST, 1e-12 * abs(place))  # wide enough to show in floating point
        wide = max(narrow, high - low)
        while wide > 1.001 * narrow:
            width = math.sqrt(narrow) * math.sqrt(wide)
            ahead = width * min(math.sqrt(math.sqrt(width)), 1.5)  # a wide kernel looks further ahead
            if width * _pilot(points, cumulative, low, high, place, ahead) < typical / width:
                narrow = width
            else:
                wide = width
        edges[count] = place
        widths[count] = max(narrow, floors[min(first_at_least(points, place), len(points) - 1)])
        if place == high:
            return count + 1
        step = min(widths[count] / _CELLS_PER_WIDTH, (high - low) / _FEWEST_CELLS)
        place = place + step if place + 1.5 * step < high else high
    return 0


def lay_cells(points: Floats, cumulative: Floats, floors: Floats, low: float, high: float) -> tuple[Floats, Floats]:
    """The edges of the cells, and the bandwidth in each cell."""
    room, count = 4096, 0
    while not count:
        edges, widths = np.empty(room), np.empty(room)
        count, room = march(points, cumulative, floors, low, high, edges, widths), 8 * room
    return edges[:count], (widths[: count - 1] + widths[1:count]) / 2
