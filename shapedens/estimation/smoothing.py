"""Smoothers: the ways of laying kernels over a sample, for a solver to give their sum a shape.

A fixed smoother puts a kernel of one bandwidth on each observation, as the source papers do. An adaptive one does so
on a fitted scale, where tails are short, and hands the solver a few hundred pooled points at any sample size.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeAlias, cast

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.data.sample import Sample
from shapedens.densities.adaptive import AdaptiveDensity
from shapedens.densities.base import Density, Univariate
from shapedens.densities.kernel import KernelDensity
from shapedens.densities.scales import IDENTITY, Scale
from shapedens.estimation.pooling import Pool
from shapedens.solvers.solution import Solution
from shapedens.spec.constraints.kernel import KernelConstraint
from shapedens.spec.constraints.on_scale import OnScale
from shapedens.spec.objectives import LIK, Custom, Objective, Pointwise
from shapedens.tuning.adaptive import AdaptiveKernel

ADAPTIVE = "adaptive"
_GRAIN = 2.0**-12  # of a bandwidth, or of a mass: what adaptive kernels are rounded to
Solve: TypeAlias = Callable[[Sample, KernelConstraint, float, Objective | None], Solution]


@dataclass(frozen=True)
class Smoother(ABC):
    value: float  # the kernel's standard deviation on `scale`, and in the data's units at the median
    rule: str | None  # None for a number that was given
    notes: tuple[str, ...]  # sentences for a summary
    bounds: tuple[float, float]  # where kernels are reflected, in the data's units
    scale: Scale  # on which they all have one width

    @property
    def at_median(self) -> float | Floats:
        """The width of a kernel at the median, in the data's units: a number for each column."""
        return self.value

    def width_at(self, t: Floats) -> Floats:
        """The width of a kernel at `t`, in the data's units."""
        return self.value * np.exp(-self.scale.log_jacobian(t))

    def distances(self, before: Floats, after: Floats) -> Floats:
        """How far points moved, in bandwidths."""
        return np.abs(self.scale.forward(after) - self.scale.forward(before)) / self.value

    @property
    @abstractmethod
    def for_resamples(self) -> float | None:
        """The bandwidth to keep when refitting to a resample, or None to choose again."""

    @abstractmethod
    def density(self, sample: Sample) -> Density:
        """The sum of the kernels, with no shape imposed."""

    @abstractmethod
    def fit(self, sample: Sample, shape: KernelConstraint, objective: Objective | None, solve: Solve) -> Solution: ...


@dataclass(frozen=True)
class FixedSmoother(Smoother):
    scale: Scale = IDENTITY

    @property
    def for_resamples(self) -> float:
        return self.value

    def density(self, sample: Sample) -> Univariate:
        return KernelDensity(sample.values, self.value, sample.weights, self.bounds)

    def fit(self, sample: Sample, shape: KernelConstraint, objective: Objective | None, solve: Solve) -> Solution:
        return solve(sample, shape, self.value, objective)


@dataclass(frozen=True)
class AdaptiveSmoother(Smoother):
    kernel: AdaptiveKernel
    center_of_symmetry: float | None

    @property
    def for_resamples(self) -> None:
        return None

    def _kernels(self, sample: Sample) -> tuple[Pool, Sample]:
        pool = Pool(sample, self.scale, self.value)
        centers, masses = self.kernel.place(pool.points, pool.shares)
        # Otherwise the last digits, which depend on the units, could steer the search to another local minimum.
        grain, (mantissas, exponents) = _GRAIN * self.value, np.frexp(masses)
        centers = pool.median + grain * np.rint((centers - pool.median) / grain)
        masses = np.ldexp(np.rint(mantissas / _GRAIN), exponents)
        centers = centers.clip(*self.scale.forward(np.array(self.bounds)))  # rounding can put one past a bound
        return pool, Sample(centers, masses * (len(masses) / masses.sum()), movable=pool.movable)

    def density(self, sample: Sample) -> Univariate:
        kernels = self._kernels(sample)[1]
        lower, upper = self.scale.forward(np.array(self.bounds)).tolist()
        on_scale = KernelDensity(kernels.values, self.value, kernels.weights, (lower, upper))
        return AdaptiveDensity(on_scale, self.kernel.scale, self.bounds)

    def fit(self, sample: Sample, shape: KernelConstraint, objective: Objective | None, solve: Solve) -> Solution:
        pool, kernels = self._kernels(sample)

        def moved_rows(centers: Floats) -> Floats:
            return pool.moved_rows(centers - kernels.values).clip(*self.bounds)

        if isinstance(own := objective, Custom):
            objective = Custom(lambda centers, _: own.function(moved_rows(centers), sample.values.copy()))
            objective.function.__name__ = own.name
        on_scale = OnScale(shape, self.scale, self.bounds, self.center_of_symmetry)
        found = solve(kernels, on_scale, self.value, objective)
        curve, value = cast(KernelDensity, found.density), found.objective_value
        if value and isinstance(objective, Pointwise | LIK):
            value *= len(sample) / len(kernels)  # a sum over the rows, not over their pools
        return replace(
            found,
            density=AdaptiveDensity(curve, self.kernel.scale, self.bounds),
            objective_value=value,
            sharpened=None if found.sharpened is None else moved_rows(found.sharpened),
            kernel_weights=None if found.kernel_weights is None else pool.row_weights(found.kernel_weights),
        )
