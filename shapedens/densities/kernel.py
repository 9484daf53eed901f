"""A weighted mixture of Gaussian kernels of one bandwidth, reflected at any bounds."""

import math
from functools import cached_property

import numpy as np

from shapedens.base.arrays import ANYWHERE, Floats, Range
from shapedens.densities.base import Univariate
from shapedens.densities.gaussian_sums import REACH, ROOT_TWO_PI, compress, cover, log_kernel_sums
from shapedens.densities.kernel_cdf import KernelCdf
from shapedens.densities.sign_changes import prominent_turns, turning_points


def reflections(lower: float, upper: float) -> list[tuple[float, float]]:
    """The maps y ↦ sign · y + shift whose kernels reach between the bounds, the identity first."""
    maps = [(1.0, 0.0)] + [(-1.0, 2 * bound) for bound in (lower, upper) if math.isfinite(bound)]
    span = upper - lower
    for turn in range(1, int((REACH / span + 1) / 2) + 1):
        shift = 2 * turn * span
        maps += [(1.0, shift), (1.0, -shift), (-1.0, 2 * lower - shift), (-1.0, 2 * upper + shift)]
    return maps


def mirror_images(points: Floats, weights: Floats, lower: float, upper: float) -> tuple[Floats, Floats]:
    """Points, in bandwidths, with their reflections near the bounds: sorted, and with their weights."""
    places = np.concatenate([sign * points + shift for sign, shift in reflections(lower, upper)])
    gap = max(points.min() - lower if lower > -math.inf else 0, upper - points.max() if upper < math.inf else 0)
    near = np.flatnonzero((places >= lower - gap - REACH) & (places <= upper + gap + REACH))
    near = near[np.argsort(places[near], kind="stable")]
    return places[near], weights[near % len(points)]


def fold(places: Floats, lower: float, upper: float) -> Floats:
    """Reflect places, in place, until they lie between the bounds."""
    while len(outside := np.flatnonzero((places < lower) | (places > upper))):
        places[outside] = 2 * places[outside].clip(lower, upper) - places[outside]
    return places


class KernelDensity(Univariate):
    """Σ wᵢ φ((t − cᵢ) / h) / h. Making one costs nothing; its tables are built on first use."""

    def __init__(
        self,
        centers: Floats,
        bandwidth: float,
        weights: Floats | None = None,
        bounds: Range = ANYWHERE,
    ) -> None:
        self.centers, self.bandwidth, self.weights, self.bounds = centers, bandwidth, weights, bounds

    def support(self) -> Range:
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
        if self.weights is None and self.bounds == ANYWHERE:
            return np.sort(points), np.full(len(points), 1 / len(points))
        weights = np.ones(len(points)) if self.weights is None else self.weights
        return mirror_images(points[weights > 0], weights[weights > 0] / weights.sum(), *self._limits)

    @cached_property
    def _nodes(self) -> tuple[Floats, Floats]:
        return compress(*self._kernels) if len(self.centers) > 200 else self._kernels

    @cached_property
    def knots(self) -> Floats:
        knots = self._origin + self.bandwidth * cover(self._nodes[0], 0.5)
        return np.unique(knots.clip(*self.bounds))

    @cached_property
    def modes(self) -> Floats:
        """Bumps less than 1e-10 of the peak above their valley are rounding."""
        lower, upper = self._limits
        turns = turning_points(*self._nodes, lower, upper)
        places = (self._origin + self.bandwidth * turns).clip(*self.bounds)
        if len(places) == 1:
            return places
        logs = self._log_sums(self._nodes, places)
        return places[prominent_turns(np.exp(logs - logs.max()), floor=1e-10)[::2]]

    def _log_sums(self, kernels: tuple[Floats, Floats], t: Floats) -> Floats:
        logs = np.empty(len(t))
        log_kernel_sums(*kernels, self._standardise(t).clip(-1e150, 1e150), logs)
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

    @cached_property
    def _cumulative(self) -> KernelCdf:
        return KernelCdf(*self._nodes, self._limits[0])

    def _cdf(self, t: Floats) -> Floats:
        levels = self._cumulative.cdf(self._standardise(t).clip(-1e150, 1e150))
        levels[t <= self.bounds[0]], levels[t >= self.bounds[1]] = 0.0, 1.0
        return levels.clip(0, 1)

    def _ppf(self, q: Floats) -> Floats:
        return (self._origin + self.bandwidth * self._cumulative.ppf(q)).clip(*self.bounds)

    def _rvs(self, count: int, rng: np.random.Generator) -> Floats:
        shares = None if self.weights is None else self.weights / self.weights.sum()
        draws = rng.choice(self.centers, count, p=shares) + self.bandwidth * rng.standard_normal(count)
        return fold(draws, *self.bounds)
