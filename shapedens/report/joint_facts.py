"""Measurements of a joint fit that its summary, findings and plot share. Each is made once, on first use."""

from functools import cached_property

import numpy as np

from shapedens.base.arrays import Floats, Mask
from shapedens.densities.base import Density
from shapedens.densities.joint_cells import Moments, Region, joint_moments
from shapedens.estimation.estimator import Estimate
from shapedens.report.wording import Ruler

SHARES = (0.5, 0.8, 0.95)  # of the probability, within the regions that are drawn and listed
_MOVED = 0.1  # bandwidths; a shorter move cannot be seen in a plot of the plane
_BRIDGE_SHARE, _BRIDGE_OBSERVATIONS = 0.005, 2.0
_ROUGH, _FINE = 2**10, 2**16  # numbers of cells


class JointDensityFacts:
    """Those that need no rows."""

    def __init__(self, density: Density) -> None:
        self.density = density

    @cached_property
    def regions(self) -> list[Region]:
        cells = self.density.cells(_FINE)
        return [cells.region(share, self.density.pdf) for share in SHARES]

    @property
    def extent(self) -> Floats:
        """The lower left and upper right corners of the largest region."""
        cells = self.density.cells(_ROUGH)
        inside = cells.places[cells.heights >= min(self.regions[-1].level, cells.heights[0])]
        return np.array([inside.min(axis=0), inside.max(axis=0)])


class JointFacts(JointDensityFacts):
    def __init__(self, estimate: Estimate) -> None:
        super().__init__(estimate.density)
        self.estimate, self.sample = estimate, estimate.sample
        moved = estimate.solution.sharpened
        self.sharpened = self.sample.rows.values if moved is None else moved

    def observations(self, rows: Mask) -> int:
        return int(rows.sum() if self.sample.rows.counts is None else self.sample.rows.counts[rows].sum())

    @cached_property
    def rulers(self) -> list[Ruler]:
        return [Ruler.of_sample(margin) for margin in self.sample.margins]

    def point(self, place: Floats) -> str:
        return f"({', '.join(write(value) for write, value in zip(self.rulers, place, strict=True))})"

    @cached_property
    def moments(self) -> Moments:
        cells = self.density.cells(_ROUGH if self.estimate.bandwidth else _FINE)  # kernels are smooth, and need few
        return joint_moments(cells.places, cells.masses)

    @cached_property
    def sample_moments(self) -> Moments:
        points, masses = self.sample.points.tally
        return joint_moments(points, masses / masses.sum())

    @cached_property
    def held(self) -> list[float]:
        """The share of the data in each region."""
        heights = self.density.pdf(self.sample.rows.values)
        return [float(np.average(heights >= region.level, weights=self.sample.rows.weights)) for region in self.regions]

    @cached_property
    def distances(self) -> Floats:
        """How far each row moved, in bandwidths."""
        smoother = self.estimate.bandwidth
        return smoother.distances(self.sample.rows.values, self.sharpened) if smoother else np.zeros(len(self.sample))

    @property
    def moved(self) -> Mask:
        return self.distances > _MOVED

    @cached_property
    def reshaping(self) -> tuple[float, float]:
        """The probability that sharpening shifted, and how much of that lies where it at least doubled the density."""
        if not self.distances.any():
            return 0.0, 0.0
        cells = self.density.cells(_ROUGH)
        added = np.maximum(1 - self.estimate.unsharpened.pdf(cells.places) / cells.heights, 0)
        return float(cells.masses @ added), float(cells.masses @ (added * (added > 0.5)))

    @property
    def bridges_a_gap(self) -> bool:
        """Whether the shape filled in more than chance would have left empty."""
        return self.reshaping[1] > max(_BRIDGE_SHARE, _BRIDGE_OBSERVATIONS / self.sample.design.size)
