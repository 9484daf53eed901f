"""The dip statistic, and its distribution under the uniform or under the sharpened estimate.

The dip is the largest distance between the sample's cdf and the nearest unimodal one.

A sample is held as knots of its quantile function. A null sample has the same knots at random probabilities,
whose gaps are gamma variables. That needs no sorting, and it treats a resample as the data were treated:
a run of ties is one gap, a heavy observation is a noisy gap, and a large sample keeps 10 √n knots.
"""

import math
from dataclasses import dataclass
from functools import partial
from typing import cast

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.data.sample import Sample
from shapedens.data.ties import UntiedSample
from shapedens.densities.base import Univariate
from shapedens.estimation.estimator import make_estimator
from shapedens.inference.ise import subdivide
from shapedens.inference.local_fit import apparent_support
from shapedens.inference.replicate import Task
from shapedens.tuning.rules import choose_bandwidth

_ALL_KNOTS_UP_TO = 2000


def _dip(ordered: Floats) -> float:
    from diptest import dipstat

    return cast(float, dipstat(ordered, sort_x=False))


def _even_levels(count: int) -> Floats:
    return (np.arange(count) + 0.5) / count


def _centered(sample: UntiedSample) -> Floats:
    return sample.values - sample.values[len(sample.values) // 2]


def _levels(sample: UntiedSample) -> Floats:
    return (np.cumsum(sample.weights) - sample.weights / 2) / len(sample.weights)


@dataclass(frozen=True, eq=False)
class Knots:
    levels: Floats
    places: Floats  # measured from the median
    shapes: Floats  # of the gamma variables for the gaps before, between and after the knots
    scales: Floats
    read_at: Floats  # the evenly spaced levels at which the quantile function is read

    @classmethod
    def of(cls, sample: UntiedSample) -> "Knots":
        n, levels, weights = len(sample.values), _levels(sample), sample.weights
        read_at = _even_levels(min(n, max(_ALL_KNOTS_UP_TO, round(10 * math.sqrt(n)))))
        kept = np.flatnonzero(sample.is_corner)
        if len(kept) > len(read_at) < n:
            kept = kept[np.searchsorted(levels[kept], read_at).clip(max=len(kept) - 1)]
        kept = np.unique(np.r_[0, kept, n - 1])
        starts = np.r_[0, kept[:-1] + 1]
        masses = np.r_[np.add.reduceat(weights, starts), weights[-1]]
        squares = np.r_[np.add.reduceat(weights**2, starts), weights[-1] ** 2].clip(1e-300)
        places = _centered(sample)[kept]
        return cls(levels[kept], places, masses**2 / squares, squares / masses, read_at)

    def quantiles(self, places: Floats) -> Floats:
        return np.interp(self.read_at, self.levels, places)

    def random_levels(self, rng: np.random.Generator) -> Floats:
        totals = np.cumsum(rng.standard_gamma(self.shapes) * self.scales)
        return totals[:-1] / totals[-1]


def against_uniform(sample: UntiedSample) -> tuple[float, Task]:
    """The dip, and a task that says whether a uniform sample's is as large."""
    return _against(sample, Knots.of(sample), np.array([0.0, 1.0]), np.array([0.0, 1.0]))


def against_sharpened(sample: UntiedSample) -> tuple[float, Task]:
    """The dip, and a task that says whether that of a sample from the sharpened estimate is as large."""
    knots = Knots.of(sample)
    null = _sharpened(sample)
    # Kernels round off the ends of a flat density, which leaves too peaked a null and too many rejections.
    # Folding the overspill back at the ends of the data undoes that, and does nothing to a thin tail.
    low, high = apparent_support(_centered(sample))
    low, high = low + sample.cells[0] / 2, high - sample.cells[-1] / 2  # an end cell may be half empty
    grid = subdivide(np.unique(null.knots.clip(low, high)), 4)
    middles = (grid[1:] + grid[:-1]) / 2
    masses = np.diff(grid) * sum(null.pdf(image) for image in (middles, 2 * low - middles, 2 * high - middles))
    return _against(sample, knots, np.r_[0, np.cumsum(masses)] / masses.sum(), grid)


def _sharpened(sample: UntiedSample) -> Univariate:
    """The unimodal fit. A few quantiles to a bandwidth give the same curve as all of the data, sooner."""
    n = len(sample.values)
    # More smoothing gives more power, which small samples need; less holds the level on a flat top.
    smoothing = np.clip(1.2 * (200 / n) ** 0.125, 0.85, 1.2)
    bandwidth = smoothing * choose_bandwidth(Sample(sample.values, sample.weights), "SJ").value
    points = np.interp(_even_levels(min(n, round(40 * n ** (1 / 3)))), _levels(sample), _centered(sample))
    # Sharpening would close the long gaps anyway, and slowly.
    closed, middle = np.r_[0, np.cumsum(np.minimum(np.diff(points), 4 * bandwidth))], len(points) // 2
    points = closed - closed[middle] + points[middle]
    return cast(Univariate, make_estimator(bandwidth=bandwidth).fit(Sample(points)).density)


def _against(sample: UntiedSample, knots: Knots, levels: Floats, places: Floats) -> tuple[float, Task]:
    values = _centered(sample)
    statistic = _dip(np.interp(_even_levels(len(values)), _levels(sample), values))
    return statistic, partial(_is_as_large, knots, levels, places, _dip(knots.quantiles(knots.places)))


def _is_as_large(
    knots: Knots, levels: Floats, places: Floats, observed: float, _: int, rng: np.random.Generator
) -> bool:
    drawn = np.interp(knots.random_levels(rng), levels, places)
    return _dip(knots.quantiles(drawn)) >= observed * (1 - 1e-9)
