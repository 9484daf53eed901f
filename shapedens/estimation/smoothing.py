"""Smoothers: the ways of laying kernels over a sample, for a solver to give their sum a shape.

A fixed smoother puts a kernel of one bandwidth on each observation, as the source papers do. An adaptive one does so
on a fitted scale, where tails are short.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.data.sample import Sample
from shapedens.densities.base import Density, Univariate
from shapedens.densities.kernel import KernelDensity
from shapedens.densities.scales import IDENTITY, Scale

ADAPTIVE = "adaptive"


@dataclass(frozen=True)
class Smoother(ABC):
    value: float  # the kernel's standard deviation on `scale`, and in the data's units at the median
    rule: str | None  # None for a number that was given
    notes: tuple[str, ...]  # sentences for a summary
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


@dataclass(frozen=True)
class FixedSmoother(Smoother):
    scale: Scale = field(default=IDENTITY, init=False)
    bounds: tuple[float, float]  # where kernels are reflected, in the data's units

    @property
    def for_resamples(self) -> float:
        return self.value

    def density(self, sample: Sample) -> Univariate:
        return KernelDensity(sample.rows.values, self.value, sample.rows.weights, self.bounds)


@dataclass(frozen=True)
class AdaptiveSmoother(Smoother):
    curve: Univariate

    @property
    def for_resamples(self) -> None:
        return None

    def density(self, sample: Sample) -> Univariate:
        return self.curve
