"""The highest-density region: the shortest set that holds a given share of the probability.

The line is cut into cells, which are taken from the highest down until they hold the share. The cells at the ends of
what was taken are then cut finer, and so on. On a level stretch, the part nearest to a mode is taken first.
"""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from shapedens.base.arrays import Floats

_PRECISION = 1e-10  # the most probability in a cell at an end
_MOST_REFINEMENTS = 60


def highest_density_region(
    pdf: Callable[[Floats], Floats], cdf: Callable[[Floats], Floats], knots: Floats, modes: Floats, share: float
) -> list[tuple[float, float]]:
    """The region's intervals, in ascending order."""
    edges = np.union1d(knots, modes)
    for _ in range(_MOST_REFINEMENTS):
        middles, masses = edges[:-1] + np.diff(edges) / 2, np.diff(cdf(edges))
        nearest = modes[np.searchsorted(modes[:-1] + np.diff(modes) / 2, middles)]
        heights = _falling_from(np.searchsorted(middles, modes), pdf(middles))
        order = np.lexsort((np.abs(middles - nearest), -heights))
        taken = np.zeros(len(middles), dtype=bool)
        taken[order[: np.searchsorted(np.cumsum(masses[order]), share) + 1]] = True
        ends = np.flatnonzero(np.diff(taken, prepend=False, append=False))
        # A peak that only just reaches the level is hidden in the cells beside its mode.
        beside = np.r_[ends, np.searchsorted(edges, modes)]
        cells = np.r_[beside - 1, beside].clip(0, len(middles) - 1)
        coarse = cells[masses[cells] > _PRECISION]
        region = [(low, high) for low, high in edges[ends].reshape(-1, 2).tolist()]
        finer = np.union1d(edges, np.linspace(edges[coarse], edges[coarse + 1], 9)[1:-1])
        if len(finer) == len(edges):
            break
        edges = finer
    return region


def _falling_from(peaks: np.ndarray, heights: Floats) -> Floats:
    """The heights with one valley between peaks, so that rounding error cannot break a level stretch into pieces."""
    least = np.minimum.accumulate
    pieces = [least(heights[: peaks[0]][::-1])[::-1]]
    for start, stop in pairwise(peaks):
        pieces.append(np.maximum(least(heights[start:stop]), least(heights[start:stop][::-1])[::-1]))
    return np.concatenate([*pieces, least(heights[peaks[-1] :])])
