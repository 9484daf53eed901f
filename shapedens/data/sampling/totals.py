"""The totals of the observations in some classes, and how they vary from one sample to the next.

A class may be a distinct value, a bin, or any other part of the sample. To first order the error of a statistic is
Σ mass · influence / Σ mass over the classes, so a method states its influences and is told the rest.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from shapedens.base.arrays import Floats, Ints, Mask

_CLASS_WIDTH = 1 / 8  # in standard deviations: influences this close are resampled as one


class Totals(NamedTuple):
    """Of independent observations."""

    counts: Floats
    masses: Floats  # Σ w
    variances: Floats  # Σ w², the variance of the mass in a sample whose size is Poisson

    @classmethod
    def of_counts(cls, counts: Floats) -> Totals:
        return cls(counts, counts, counts)

    @classmethod
    def of_weights(cls, weights: Floats) -> Totals:
        """One observation in each class."""
        return cls(np.ones(len(weights)), weights, weights * weights)

    @classmethod
    def joined(cls, parts: Iterable[Totals]) -> Totals:
        """The classes of independent samples, one after another."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    @property
    def size(self) -> float:
        """Kish's effective number of observations, (Σ w)² / Σ w²."""
        return float(self.masses.sum() ** 2 / self.variances.sum())

    @property
    def sizes(self) -> Floats:
        """That of each class."""
        return self.masses**2 / self.variances

    @property
    def size_error(self) -> float:
        """The relative variance of Σ w². A few heavy weights make the effective size itself unsure."""
        return float(np.sum(self.variances**2 / self.counts) / self.variances.sum() ** 2 - 1 / self.counts.sum())

    def effect_among(self, classes: slice) -> float:
        """How many times fewer observations some classes are worth than their share of the weight; 1 at least."""
        some = self.regrouped(lambda total: total[classes])
        return max(float(self.size * some.masses.sum() / self.masses.sum() / some.size), 1.0)

    def regrouped(self, linear: Callable[[Floats], Floats]) -> Totals:
        """For a map from classes to classes that gives each observation to new ones with some chances."""
        return Totals(*map(linear, self))

    def take(self, chosen: Ints | Mask, shares: Floats | float = 1.0) -> Totals:
        return self.regrouped(lambda total: total[chosen] * shares)

    def pooled(self, labels: Ints, count: int = 0) -> Totals:
        return self.regrouped(lambda total: np.bincount(labels, total, count).astype(np.float64))

    def plus(self, other: Totals) -> Totals:
        """With further observations in the same classes."""
        return Totals(*map(np.add, self, other))

    def reweighted(self, factors: Floats | float) -> Totals:
        return Totals(self.counts, self.masses * factors, self.variances * factors**2)

    def overdispersed(self, factors: Floats | float) -> Totals:
        """As if each observation came with copies of itself, so many in all."""
        return Totals(self.counts / factors, self.masses, self.variances * factors)

    def variance(self, influences: Floats) -> Floats:
        """Of the mean of each row of influences, which have a mean of 0."""
        return influences**2 @ self.variances / self.masses.sum() ** 2

    def covariance(self, influences: Floats) -> Floats:
        """Between those means."""
        return (influences * self.variances) @ influences.T / self.masses.sum() ** 2

    def residual_variances(self, dispersion: Floats) -> Floats:
        """Of Σ w y in each class, where weights are precisions and so y has the variance `dispersion` / w."""
        return self.masses * dispersion

    def bootstrap(self, count: int, rng: np.random.Generator) -> Floats:
        """The masses in `count` resamples of the observations, however many those are.

        Where a class's weights differ, the sum of those drawn is a gamma variable with the right mean and variance.
        """
        mean = self.masses / self.counts
        masses = mean * _multinomial(self.counts, count, rng)
        scale = self.variances / self.masses - mean
        uneven = scale > 1e-9 * mean
        masses[:, uneven] = rng.gamma(masses[:, uneven] / scale[uneven], scale[uneven])
        return masses

    def bayesian_bootstrap(self, count: int, rng: np.random.Generator) -> Floats:
        """The masses in `count` of Rubin's resamples: independent gamma variables, which leave no class empty."""
        scales = self.variances / self.masses
        # Rounding errors must not choose numpy's way to draw a gamma.
        masses = rng.standard_gamma((self.masses / scales).round(5), (count, len(scales)))
        masses *= scales
        return masses

    def t_bootstrap(self, influence: Floats) -> Callable[[int, np.random.Generator], Floats]:
        """A function that draws the mean influence over its standard error, in so many resamples."""
        terms = influence * np.sqrt(self.variances / self.counts)
        terms -= np.average(terms, weights=self.counts)
        spread = math.sqrt(np.average(terms**2, weights=self.counts)) or 1.0
        members = np.unique(np.round(terms / (_CLASS_WIDTH * spread)), return_inverse=True)[1]
        sums = np.array([np.bincount(members, self.counts * terms**power) for power in range(3)], dtype=np.float64)
        counts = sums[0]
        moments, size = sums[1:] / counts, max(round(counts.sum()), 2)

        def draw(count: int, rng: np.random.Generator) -> Floats:
            mean, square = moments @ _multinomial(counts, count, rng).T / size
            variance = square - mean**2
            varies = variance > 1e-9 * square
            t = mean * np.sqrt((size - 1) / np.where(varies, variance, 1))
            return np.where(varies, t, np.copysign(np.inf, mean))

        return draw


def _multinomial(counts: Floats, resamples: int, rng: np.random.Generator) -> Ints:
    return rng.multinomial(max(round(counts.sum()), 2), counts / counts.sum(), resamples)


def normal_errors(loadings: Floats, count: int, rng: np.random.Generator) -> Floats:
    """A row for each of `count` large samples: the errors of some figures whose covariance is loadings · loadingsᵀ."""
    return rng.standard_normal((count, loadings.shape[1])) @ loadings.T


def studentised_errors(loadings: Floats, freedom: float, count: int, rng: np.random.Generator) -> Floats:
    """`normal_errors`, each row over a scale that is measured on so many degrees of freedom."""
    return normal_errors(loadings, count, rng) * np.sqrt(freedom / rng.chisquare(freedom, (count, 1)))
