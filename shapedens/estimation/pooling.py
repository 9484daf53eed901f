"""Pooling a sample into a few weighted points for each bandwidth, so that a solver's work does not grow with n.

The line is cut into cells of equal width on the smoothing scale, with the median in the middle of one. The rows of a
cell share one kernel, at their mean, and move together. A lone row in a tail keeps a kernel to itself.
"""

import numpy as np

from shapedens.base.arrays import Floats, Ints
from shapedens.data.sample import Sample
from shapedens.densities.scales import Scale

CELLS_PER_BANDWIDTH = 4  # takes half a percent off a kernel's variance


class Pool:
    """`points` are in ascending order on the scale. `shares` sum to 1, and `movable` is their mask."""

    def __init__(self, sample: Sample, scale: Scale, bandwidth: float) -> None:
        self.sample, self.scale = sample, scale
        z, self.median = scale.forward(sample.ordered), scale.forward(sample.quantile(0.5))
        cells = np.rint((z - self.median) * (CELLS_PER_BANDWIDTH / bandwidth))
        self._starts = starts = np.concatenate(([0], np.flatnonzero(cells[1:] != cells[:-1]) + 1))
        # Rows that must stay are pooled apart from those that may move: each is a layer of the cells.
        weights = sample.ordered_weights
        layers = weights[None] if sample.movable is None else weights * (sample.movable[sample.order] == [[0], [1]])
        masses, moments = (np.add.reduceat(each, starts, axis=1).ravel() for each in (layers, layers * z))
        used = np.flatnonzero(masses)
        points = moments[used] / masses[used]
        order = points.argsort(kind="stable")
        self._slots = used[order]
        self.points, self.shares = points[order].clip(z[0], z[-1]), masses[self._slots] / masses.sum()
        self.movable = None if sample.movable is None else self._slots >= len(starts)

    def _by_row(self, of_points: Floats) -> Floats:
        sample, of_slots = self.sample, np.zeros(2 * len(self._starts))
        of_slots[self._slots] = of_points
        cells: Ints = np.searchsorted(sample.ordered[self._starts[1:]], sample.values, "right")
        return of_slots[cells if sample.movable is None else cells + len(self._starts) * sample.movable]

    def moved_rows(self, shifts: Floats) -> Floats:
        """The rows' values, in the data's units, after each point has shifted on the scale."""
        values = self.sample.values.copy()
        if shifts.any():
            moved = np.flatnonzero(shifts := self._by_row(shifts))
            values[moved] = self.scale.inverse(self.scale.forward(values[moved]) + shifts[moved])
        return values

    def row_weights(self, masses: Floats) -> Floats:
        """The points' masses, shared among their rows in proportion to the rows' own weights."""
        weights = self._by_row(masses / self.shares) * (1.0 if self.sample.weights is None else self.sample.weights)
        return weights / weights.sum()
