"""Symmetry by sharpening: the k-th lowest and k-th highest points become mirror images, and move as a pair."""

from bisect import bisect_left
from collections.abc import Callable

import numpy as np

from shapedens.base.arrays import Floats, Range


class Pairs:
    """Equal masses taken from the two ends of sorted data. With unequal weights a point is shared among pairs."""

    def __init__(self, ascending: Floats, weights: Floats) -> None:
        from_below, from_above = np.cumsum(weights), np.cumsum(weights[::-1])
        half = from_below[-1] / 2
        cuts = np.unique(np.concatenate(([0, half], from_below[from_below < half], from_above[from_above < half])))
        real = np.diff(cuts) > 1e-12 * half
        middles = ((cuts[:-1] + cuts[1:]) / 2)[real][::-1]
        self.low = np.searchsorted(from_below, middles)
        self.high = len(weights) - 1 - np.searchsorted(from_above, middles)
        self.weight = np.diff(cuts)[real][::-1].copy()
        self.radius = (ascending[self.high] - ascending[self.low]) / 2
        self.middle = (ascending[self.high] + ascending[self.low]) / 2

    def best_center(self, limits: Range, cost: Callable[[Floats], Floats], step: float) -> float:
        """The centre within `limits` that makes mirror images of the pairs at the least convex cost.

        It is a whole number of steps from the innermost pair's middle, since its last digits depend on the units.
        """
        origin = float(self.middle[0])

        def rises_after(steps: int) -> bool:
            here, ahead = cost(np.abs(origin - self.middle + step * np.array([[steps], [steps + 1.0]])))
            return bool((ahead - here) @ self.weight > 0)

        first, last = (round((float(end) - origin) / step) for end in (self.middle.min(), self.middle.max()))
        center = origin + step * (first + bisect_left(range(first, last), True, key=rises_after))
        return min(max(center, limits[0]), limits[1])

    def unfold(self, radii: Floats, count: int) -> Floats:
        """Each point's signed distance from the centre: the mean over its pairs, if it is shared."""
        index, weight = np.concatenate((self.low, self.high)), np.tile(self.weight, 2)
        totals = np.bincount(index, weight, count)
        return np.bincount(index, weight * np.concatenate((-radii, radii)), count) / np.maximum(totals, 1e-300)
