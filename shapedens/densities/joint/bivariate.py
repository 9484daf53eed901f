"""The adaptive kernel estimate in the plane: round kernels of one width on a chart of the data.

A *chart* takes each column to its asinh scale, and then turns and stretches the plane. In the data's units the
kernels therefore lean with the correlation, and widen toward the tails.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.base.jit import batches
from shapedens.densities.base import Density
from shapedens.densities.joint.frame import in_row_order
from shapedens.densities.joint.surface import Peaks, Surface, find_peaks, heights
from shapedens.densities.joint_cells import JointCells
from shapedens.densities.quadrature import QuadratureRule, lattice_rule
from shapedens.densities.scales import Asinh

_REACH = 7.0  # bandwidths from a centre, within which integrals are taken
_NO_MASS = 1e-18


@dataclass(frozen=True, eq=False)
class Chart:
    """Coordinates t, in which the columns on their scales are z = offset + axes · t."""

    scales: tuple[Asinh, ...]  # each with a unit of 1
    offset: Floats
    axes: Floats

    def on_scales(self, places: Floats) -> Floats:
        with np.errstate(over="ignore"):
            z = np.column_stack([scale.forward(column) for scale, column in zip(self.scales, places.T, strict=True)])
        return z.clip(-1000, 1000)  # beyond the asinh of any finite number

    def forward(self, places: Floats) -> Floats:
        return self.from_scales(self.on_scales(places))

    def from_scales(self, z: Floats) -> Floats:
        return (z - self.offset) @ np.linalg.inv(self.axes).T

    def inverse(self, t: Floats) -> Floats:
        z = self.offset + t @ self.axes.T
        return np.column_stack([scale.inverse(column) for scale, column in zip(self.scales, z.T, strict=True)])

    def log_area(self, t: Floats) -> Floats:
        """The log of the area in the data's units of a unit of area at `t`."""
        z = self.offset + t @ self.axes.T
        return self.log_least_area + (np.logaddexp(z, -z) - math.log(2)).sum(axis=1)

    @property
    def log_least_area(self) -> float:
        return float(np.linalg.slogdet(self.axes)[1] + sum(math.log(scale.spread) for scale in self.scales))

    def in_units_of(self, length: float) -> "Chart":
        return replace(self, axes=self.axes * length)


class BivariateKernelDensity(Density):
    """Standard normal kernels at `centres` on the chart, with `shares` that sum to 1."""

    dim = 2

    def __init__(self, chart: Chart, centres: Floats, shares: Floats) -> None:
        self.chart, self.centres, self.shares = chart, centres, shares
        self.surface = Surface(centres[:, 0].copy(), centres[:, 1].copy(), shares, chart.offset, chart.axes)

    def with_centres(self, centres: Floats) -> "BivariateKernelDensity":
        return BivariateKernelDensity(self.chart, centres, self.shares)

    def widened(self, factor: float) -> "BivariateKernelDensity":
        """Kernels that are so many times as wide, at the same places."""
        return BivariateKernelDensity(self.chart.in_units_of(factor), self.centres / factor, self.shares)

    @cached_property
    def peaks(self) -> Peaks:
        return find_peaks(self.surface)

    @cached_property
    def modes(self) -> Floats:
        return in_row_order(self.chart.inverse(self.peaks.places))

    def cells(self, size: int = 2**16) -> JointCells:
        """A square grid on the chart, without the rows and columns that are far from every kernel.

        Its lines are never more than a bandwidth apart, so sums over it are exact to about 1e-8.
        """
        (across, x_step), (up, y_step) = (_grid_lines(column, 2 * math.sqrt(size)) for column in self.centres.T)
        t = np.stack(np.meshgrid(across, up, indexing="ij"), axis=-1).reshape(-1, 2)
        sums = (bells(across, self.surface.x) * self.shares) @ bells(up, self.surface.y).T
        masses = sums.ravel() * (x_step * y_step)
        t, masses = t[masses > _NO_MASS], masses[masses > _NO_MASS]
        areas = np.exp(self.chart.log_area(t)) * (x_step * y_step)
        return JointCells.ranked(self.chart.inverse(t), areas, masses / areas)

    def quadrature(self, *others: Density, size: int = 2**15) -> QuadratureRule:
        """Laid out on the chart, where tails are short and the columns are not correlated."""
        draws = np.concatenate([density.rvs(2000, rng=0) for density in (self, *others)])
        t, areas = lattice_rule(self.chart.forward(draws), size)
        return self.chart.inverse(t), areas * np.exp(self.chart.log_area(t))

    def _logpdf(self, t: Floats) -> Floats:
        places = self.chart.forward(t)
        logs = np.concatenate([heights(self.surface, places[batch]) for batch in batches(len(t), len(self.shares))])
        return logs - math.log(2 * math.pi) - self.chart.log_least_area

    def _pdf(self, t: Floats) -> Floats:
        return np.exp(self._logpdf(t))

    def _rvs(self, count: int, rng: np.random.Generator) -> Floats:
        centres = self.centres[rng.choice(len(self.shares), count, p=self.shares)]
        return self.chart.inverse(centres + rng.standard_normal((count, 2)))


def _grid_lines(centres: Floats, count: float) -> tuple[Floats, float]:
    """At least `count` evenly spaced places along one axis that are within reach of a centre, and their spacing."""
    units = np.unique(np.unique(np.rint(centres))[:, None] + np.arange(-_REACH, _REACH + 1))
    parts = math.ceil(count / len(units))
    return (units[:, None] + (np.arange(parts) + 0.5) / parts - 0.5).ravel(), 1 / parts


def bells(places: Floats, centres: Floats) -> Floats:
    """The standard normal density of each place about each centre."""
    squares = ((places[:, None] - centres) ** 2).clip(max=400)  # smaller products would be subnormal, and slow
    return np.exp(-squares / 2) / math.sqrt(2 * math.pi)
