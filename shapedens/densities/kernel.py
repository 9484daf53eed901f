"""A weighted mixture of Gaussian kernels of one bandwidth, reflected at any bounds."""

import math
from functools import cached_property

import numpy as np

from shapedens.arrays import Floats
from shapedens.densities.base import Univariate
from shapedens.densities.gaussian_sums import (
    REACH,
    ROOT_TWO_PI,
    compress,
    cover,
    cumulative_sums,
    log_kernel_sums,
)

UNBOUNDED = (-math.inf, math.inf)


def mirror_images(points: Floats, lower: float, upper: float) -> tuple[Floats, np.ndarray]:
    """Points with their reflections near the bounds, in bandwidths and sorted, and the source of each."""
    images = [points] + [2 * bound - points for bound in (lower, upper) if math.isfinite(bound)]
    period = 2 * (upper - lower)
    if math.isfinite(period):
        turns = math.ceil(REACH / period) + 1
        images = [image + turn * period for image in images[:2] for turn in range(-turns, turns + 1)]
    places = np.concatenate(images)
    near = np.flatnonzero((places >= lower - 2 * REACH) & (places <= upper + 2 * REACH))
    near = near[np.argsort(places[near], kind="stable")]
    return places[near], near % len(points)


class KernelDensity(Univariate):
    """Σ wᵢ φ((t − cᵢ) / h) / h. Making one costs nothing; its tables are built on first use."""

    def __init__(
        self,
        centers: Floats,
        bandwidth: float,
        weights: Floats | None = None,
        bounds: tuple[float, float] = UNBOUNDED,
    ) -> None:
        self.centers, self.bandwidth, self.weights, self.bounds = centers, bandwidth, weights, bounds

    @property
    def support(self) -> tuple[float, float]:
        return self.bounds

    @cached_property
    def _origin(self) -> float:
        middle = len(self.centers) // 2
        return float(np.partition(self.centers, middle)[middle])

    def _standardise(self, t: Floats) -> Floats:
        return (t - self._origin) / self.bandwidth

    @cached_property
    def _limits(self) -> Floats:
        return self._standardise(np.array(self.bounds))

    @cached_property
    def _kernels(self) -> tuple[Floats, Floats]:
        """Every kernel and reflection, sorted and in bandwidths, with weights that integrate to 1."""
        points = self._standardise(self.centers)
        if self.weights is None and self.bounds == UNBOUNDED:
            return np.sort(points), np.full(len(points), 1 / len(points))
        weights = np.ones(len(points)) if self.weights is None else self.weights
        points, weights = points[weights > 0], weights[weights > 0]
        points, source = mirror_images(points, *self._limits)
        return points, weights[source] / weights.sum()

    @cached_property
    def _nodes(self) -> tuple[Floats, Floats]:
        return compress(*self._kernels)

    @cached_property
    def knots(self) -> Floats:
        knots = self._origin + self.bandwidth * cover(self._nodes[0], 0.5)
        return np.unique(knots.clip(*self.bounds))

    @cached_property
    def modes(self) -> Floats:
        from scipy.signal import find_peaks

        grid = (self._origin + self.bandwidth * cover(self._nodes[0], 1 / 64, 2.0)).clip(*self.bounds)
        heights = np.r_[0, self._pdf(grid), 0]
        return grid[find_peaks(heights, prominence=1e-10 * heights.max())[0] - 1]

    def _log_sums(self, kernels: tuple[Floats, Floats], t: Floats) -> Floats:
        logs = np.empty(len(t))
        log_kernel_sums(*kernels, self._standardise(t), logs)
        logs[(t < self.bounds[0]) | (t > self.bounds[1])] = -np.inf
        return logs - math.log(ROOT_TWO_PI * self.bandwidth)

    def _pdf(self, t: Floats) -> Floats:
        return np.exp(self._log_sums(self._nodes, t))

    def _logpdf(self, t: Floats) -> Floats:
        logs = self._log_sums(self._nodes, t)
        # Far from the data the nodes' error is still tiny, but no longer relative to the density.
        far = np.flatnonzero(logs + math.log(self.bandwidth) < -20)
        logs[far] = self._log_sums(self._kernels, t[far])
        return logs

    def _cdf(self, t: Floats) -> Floats:
        points, weights = self._nodes
        places = np.r_[self._limits[0], self._standardise(t).clip(*self._limits)].clip(-1e150, 1e150)
        sums = np.empty(len(places))
        cumulative_sums(points, weights, np.r_[0, np.cumsum(weights)], places, sums)
        return np.where(t >= self.bounds[1], 1.0, (sums[1:] - sums[0]).clip(0, 1))

    def _rvs(self, count: int, rng: np.random.Generator) -> Floats:
        shares = None if self.weights is None else self.weights / self.weights.sum()
        draws = rng.choice(self.centers, count, p=shares) + self.bandwidth * rng.standard_normal(count)
        lower, upper = self.bounds
        while len(outside := np.flatnonzero((draws < lower) | (draws > upper))):
            draws[outside] = 2 * draws[outside].clip(lower, upper) - draws[outside]
        return draws
