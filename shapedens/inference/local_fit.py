"""An estimate of the density with so little bias that a bootstrap of it covers the truth.

A constrained fit cannot serve: its bias is as large as its noise, and resampling does not see bias. This is a
local quadratic fit to the binned data. Away from the ends of the support that is the debiased kernel
(3 − u²) φ(u) / 2, and at the ends it corrects itself. It is linear in the bins' masses, so a resample costs
one multinomial draw and one sparse product, at any n.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.data.sample import Sample
from shapedens.inference.local_widths import lay_cells
from shapedens.tuning.rules import choose_bandwidth

_REACH = 4.5  # in bandwidths
_ROUNDING_FLOOR = 0.6  # the least bandwidth, in rounding cells
_NEAR_BOUND = 10  # a known bound within this many gaps of the data is where the support ends
_OFFSET = 0.1  # observations added under the root, which steadies it where there are few


@dataclass(frozen=True, eq=False)
class LocalFit:
    """Places are measured from `origin` in multiples of `unit`, and densities are per `unit`."""

    origin: float
    unit: float
    edges: Floats
    at_bound: tuple[bool, bool]  # whether each outer edge is a known bound
    farthest: tuple[float, float]  # how far beyond the data a peak at an abrupt end could lie
    masses: Floats
    counts: Floats  # the effective number of observations in each cell
    smoother: Any  # a sparse matrix from masses to heights
    offset: Floats
    root_error: Floats  # the standard error of `root(heights)`
    notes: tuple[str, ...]

    @property
    def places(self) -> Floats:
        return (self.edges[1:] + self.edges[:-1]) / 2

    @property
    def heights(self) -> Floats:
        return self.smoother @ self.masses

    def central_cells(self, tail: float) -> tuple[int, int]:
        """The range of cells that leaves out at most the mass `tail` on each side."""
        left, right = (np.searchsorted(np.cumsum(self.masses[::way]), tail + 1e-9) for way in (1, -1))
        return int(left), len(self.masses) - int(right)

    def root(self, heights: Floats) -> Floats:
        """The scale on which the error is close to normal, and its variance nearly free of the height."""
        return np.sqrt(np.maximum(heights + self.offset, 0.0))

    def limits(self, critical: float) -> tuple[Floats, Floats]:
        """The heights that lie `critical` standard errors to either side."""
        root, margin = self.root(np.maximum(self.heights, 0.0)), critical * self.root_error
        lower = np.maximum(root - margin, 0.0) ** 2 - self.offset
        # As for a Poisson mean, the upper limit needs part of an observation more where there are few.
        upper = (np.sqrt(root**2 + 3 * self.offset) + margin) ** 2 - self.offset
        return np.maximum(lower, 0.0), upper

    def resampled_heights(self, rng: np.random.Generator) -> Floats:
        total = self.counts.sum()
        masses = rng.multinomial(round(total), self.counts / total) * self.masses / np.maximum(self.counts, 1)
        return self.smoother @ (masses / masses.sum())


def fit_locally(data: Sample, bounds: tuple[float, float]) -> LocalFit:
    from scipy.sparse import csr_array

    sample = data.untied(bounds)
    unit = choose_bandwidth(Sample(sample.values, None if data.weights is None else sample.weights), "SJ").value
    origin = float(sample.values[len(data) // 2])
    points, shares = (sample.values - origin) / unit, sample.weights / len(data)
    lowest, highest = ((bound - origin) / unit for bound in bounds)
    low, high = apparent_support(points)
    low = lowest if points[0] - lowest <= _NEAR_BOUND * (points[0] - low) else low
    high = highest if highest - points[-1] <= _NEAR_BOUND * (high - points[-1]) else high
    floors = _ROUNDING_FLOOR * sample.cells / unit
    edges, widths = lay_cells(points, np.r_[0, np.cumsum(shares)], floors, low, high)
    places, volumes = (edges[1:] + edges[:-1]) / 2, np.diff(edges)
    size = len(places)
    cell_of = np.searchsorted(edges[1:-1], points)
    masses, squares = (np.bincount(cell_of, shares**power, size).astype(float) for power in (1, 2))

    # Rounding, and then spreading, each blur the density by a variance of cell² / 12. So does binning.
    rounding = sample.cells[np.searchsorted(points, places).clip(max=len(points) - 1)] / unit
    blur = (rounding / widths) ** 2 / 6 + (volumes / widths) ** 2 / 12
    rows, columns, bells, kernels = _local_quadratic(places, volumes, widths, blur)
    smoother = csr_array((kernels, (rows, columns)), shape=(size, size))

    # The mass that one observation carries, overall and near each place: 1 / n without weights.
    grain = squares.sum()
    local_grain = (np.bincount(rows, bells * squares[columns]) + grain**2) / (
        np.bincount(rows, bells * masses[columns]) + grain
    )
    one_observation = local_grain * np.bincount(rows, kernels * (kernels * volumes[columns]))
    heights = np.maximum(smoother @ masses, 0)
    variance = one_observation - heights * (2 * local_grain - grain)
    beyond = 3 * grain / np.sum(masses * heights)  # at a typical density, this would hold three observations
    return LocalFit(
        origin,
        unit,
        edges,
        (low == lowest, high == highest),
        (max(lowest, points[0] - beyond), min(highest, points[-1] + beyond)),
        masses,
        np.divide(masses**2, squares, out=np.zeros(size), where=squares > 0),
        smoother,
        _OFFSET * one_observation,
        np.sqrt(np.maximum(variance, one_observation / 4)) / 2,
        sample.notes,
    )


def apparent_support(ordered: Floats) -> tuple[float, float]:
    """The range of sorted values, and one more gap at each end."""
    gaps = min(3, len(ordered) - 1)
    below, above = (ordered[gaps] - ordered[0]) / gaps, (ordered[-1] - ordered[-1 - gaps]) / gaps
    return ordered[0] - below, ordered[-1] + above


def _local_quadratic(
    places: Floats, volumes: Floats, widths: Floats, blur: Floats
) -> tuple[np.ndarray, np.ndarray, Floats, Floats]:
    """The smoother's rows and columns, with the Gaussian weight and the equivalent kernel at each entry.

    Around each place, a + b u + c u² is fitted to the histogram. The height is a − `blur` · c, which takes
    out a blur of that variance.
    """
    size = len(places)
    first = np.minimum(np.searchsorted(places, places - _REACH * widths), np.arange(size) - 2).clip(0)
    stop = np.maximum(np.searchsorted(places, places + _REACH * widths), np.arange(size) + 3).clip(max=size)
    lengths = stop - first
    rows = np.repeat(np.arange(size), lengths)
    columns = np.arange(lengths.sum()) + np.repeat(stop - np.cumsum(lengths), lengths)
    u = ((places[columns] - places[rows]) / widths[rows]).clip(-2 * _REACH, 2 * _REACH)
    bells = np.exp(-u * u / 2)
    measure = bells * volumes[columns] / widths[rows]
    moments = np.stack([np.bincount(rows, measure * u**power) for power in range(5)], axis=1)
    inverse = np.linalg.pinv(moments[:, [[0, 1, 2], [1, 2, 3], [2, 3, 4]]], hermitian=True)
    constant, linear, quadratic = (inverse[:, 0] - blur[:, None] * inverse[:, 2])[rows].T
    return rows, columns, bells, bells * (constant + u * (linear + u * quadratic)) / widths[rows]
