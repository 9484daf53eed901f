"""A weighted mixture of Gaussian kernels of one bandwidth, reflected at any bounds."""

import math
from functools import cached_property

import numpy as np

from shapedens.base.arrays import ANYWHERE, Floats, Range
from shapedens.base.errors import ShapedensError
from shapedens.densities.base import Univariate
from shapedens.densities.gaussian_sums import REACH, ROOT_TWO_PI, compress, cover, log_kernel_sums
from shapedens.densities.kernel_cdf import KernelCdf
from shapedens.densities.sign_changes import prominent_turns, turning_points

_LATTICE_REACH = 24  # bandwidths. The curve is then right to twice as far, where it is below the least float.


def reflections(lower: float, upper: float) -> list[tuple[float, float]]:
    """The maps y ↦ sign · y + shift whose kernels reach between the bounds, the identity first."""
    maps = [(1.0, 0.0)] + [(-1.0, 2 * bound) for bound in (lower, upper) if math.isfinite(bound)]
    span = upper - lower
    for turn in range(1, int((REACH / span + 1) / 2) + 1):
        shift = 2 * turn * span
        maps += [(1.0, shift), (1.0, -shift), (-1.0, 2 * lower - shift), (-1.0, 2 * upper + shift)]
    return maps


def mirror_images(
    points: Floats, weights: Floats, lower: float, upper: float, reach: float = REACH
) -> tuple[Floats, Floats]:
    """Points, in bandwidths, with their reflections near the bounds: sorted, and with their weights."""
    places = np.concatenate([sign * points + shift for sign, shift in reflections(lower, upper)])
    gap = max(points.min() - lower if lower > -math.inf else 0, upper - points.max() if upper < math.inf else 0)
    near = np.flatnonzero((places >= lower - gap - reach) & (places <= upper + gap + reach))
    near = near[np.argsort(places[near], kind="stable")]
    return places[near], weights[near % len(points)]


def fold(places: Floats, lower: float, upper: float) -> Floats:
    """Reflect places, in place, until they lie between the bounds."""
    while len(outside := np.flatnonzero((places < lower) | (places > upper))):
        places[outside] = 2 * places[outside].clip(lower, upper) - places[outside]
    return places


class KernelDensity(Univariate):
    """Σ wᵢ φ((t − cᵢ) / h) / h. Making one costs nothing; its tables are built on first use."""

    reach = REACH  # in bandwidths, of the kernels that count at a place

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
        return mirror_images(
            points[weights > 0], weights[weights > 0] / weights.sum(), self._limits[0], self._limits[1], self.reach
        )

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
        log_kernel_sums(*kernels, self._standardise(t).clip(-1e150, 1e150), self.reach, logs)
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

    def on_lattice(self) -> "LatticeKernels":
        """The same curve, with none of these centres.

        A kernel is the convolution of two that are 1 / √2 as wide, and the trapezoid rule gives that to 1e-15 at steps
        below 0.37 bandwidths. A power of two keeps the steps even in floating point.
        """
        narrow, step = self.bandwidth / math.sqrt(2), 2.0 ** math.floor(math.log2(0.37 * self.bandwidth))
        if np.spacing(largest := np.abs(self.centers).max()) > step / 2:
            raise ShapedensError(
                f"A bandwidth of {self.bandwidth:g} is too small to save beside a value of {largest:g}."
            )
        places = step * cover(np.sort(self.centers) / step, 1.0, _LATTICE_REACH * self.bandwidth / step)
        weights = step * np.exp(KernelDensity(self.centers, narrow, self.weights).logpdf(places))
        return LatticeKernels(fold(places, *self.bounds), narrow, weights, self.bounds, self.modes)


class LatticeKernels(KernelDensity):
    """Their weights fall off as fast as a kernel does, so in a tail it is not the nearest that matter most."""

    reach = 2.0 * _LATTICE_REACH

    def __init__(self, centers: Floats, bandwidth: float, weights: Floats, bounds: Range, modes: Floats) -> None:
        super().__init__(centers, bandwidth, weights, bounds)
        self.modes = modes  # on a level top, rounding error would move them

    def on_lattice(self) -> "LatticeKernels":
        return self
