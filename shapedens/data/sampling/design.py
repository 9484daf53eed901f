"""The sampling design: independent rows, each with a weight and a count."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np
from scipy.special import ndtri, stdtrit

from shapedens.base.arrays import Floats, Ints
from shapedens.base.errors import TooLittleData
from shapedens.data.sampling.totals import Totals

ONE_CLUSTER = "The rows lie in a single cluster, which gives no measure of their error."
Batches = Callable[[Callable[[int, np.random.Generator], Floats]], Floats]  # makes all the draws that are needed
Fitted = TypeVar("Fitted")


@dataclass(frozen=True, eq=False)
class SamplingDesign:
    length: int  # the number of rows
    weights: Floats | None = None  # each row's whole mass, with a mean of 1; None if equal
    counts: Floats | None = None  # None if every row is one observation
    is_independent = True
    steadying = 10.0  # observations in a tail, which it takes to measure the effect of the design there

    @cached_property
    def nobs(self) -> int:
        return self.length if self.counts is None else round(self.counts.sum())

    @cached_property
    def sampling_weights(self) -> Floats | None:
        """The weight of one observation in each row, with a mean of 1 over the observations; None if all are equal."""
        each = self.weights
        if self.counts is not None:
            each = (1.0 if each is None else each) * (self.counts.sum() / self.length) / self.counts
        return each if each is not None and np.ptp(each) > 1e-12 * each.max() else None

    @cached_property
    def size(self) -> float:
        """The effective number of observations."""
        if self.sampling_weights is None:
            return float(self.length if self.counts is None else self.counts.sum())
        # The last digits would depend on the order of the rows, and on whether they are repeated or have counts.
        return float(f"{self.totals.size:.12g}")

    @property
    def freedom(self) -> float:
        """The degrees of freedom of a variance."""
        return max(self.size - 1, 1)

    @property
    def uneven_freedom(self) -> float:
        """What the number and sizes of the units leave of a variance's degrees of freedom."""
        return self.freedom_beside(self)

    def freedom_beside(self, other: SamplingDesign) -> float:
        """The same for a difference from another group of the same rows. Independent rows set no limit."""
        return np.inf

    @property
    def inflation(self) -> float:
        """The factor on a variance that makes up for its few degrees of freedom, in a band that takes it as known."""
        return 1.0

    @property
    def has_few_clusters(self) -> bool:
        return False

    def extent(self, domains: Sequence[SamplingDesign]) -> tuple[int, int]:
        """The numbers of clusters and of strata in which these groups have rows."""
        return 0, 1

    def require_freedom(self) -> None:
        if not self.freedom:
            raise TooLittleData(ONE_CLUSTER)

    def deviate(self, level: float) -> float:
        """The number of standard errors on each side of a share, for an interval at this level."""
        return float(ndtri((1 + level) / 2))

    def pivots(self, totals: Totals, influence: Floats, level: float, draw: Batches) -> Floats:
        """The upper and lower quantiles of a mean's t statistic: the bootstrap's, or Student's if further out."""
        tail = (1 - level) / 2
        low, high = np.quantile(draw(totals.t_bootstrap(influence)), [tail, 1 - tail], method="inverted_cdf")
        student = stdtrit(self.freedom, 1 - tail)
        return np.array([max(high, student), min(low, -student)]) * np.sqrt(1 + 1 / self.freedom)

    def wilson_size(self, size: float, level: float) -> float:
        """The number of trials for Wilson's interval, for a share of this effective size."""
        return size

    def variance(self, totals: Totals, influences: Floats) -> Floats:
        """Of the mean of each row of influences. They, and `totals`, are for the observations' `classes`."""
        return totals.variance(influences)

    def error_of_mean(self, rows: Ints, terms: Floats, shares: Floats) -> float:
        """The standard error of a weighted mean of terms, each of which is due to one of the rows."""
        parts = np.bincount(rows, shares * (terms - np.average(terms, weights=shares)), self.length) / shares.sum()
        influence = parts * (self.totals.masses.sum() / self.totals.masses)
        return float(np.sqrt(self.variance(self.totals, influence[None])[0]))

    def unit_errors(self, influences: Floats) -> Floats:
        """The part of each mean's error that is due to each unit that other groups may share. Here there is none."""
        return np.empty((len(influences), 0))

    def errors_by_class(self, labels: Ints, influences: Floats, residuals: Floats | float = 1.0) -> Floats:
        """`unit_errors`, for influences that go by each row's class, times the row's residual."""
        return self.unit_errors(influences)

    def leverages(self, labels: Ints, weights: Floats, root: Floats) -> Floats:
        """For each row, how far a smoother R Rᵀ W follows a shift of its unit. R has a row for each class."""
        return np.zeros(self.length)

    def variances_by_class(self, classify: Callable[[], Ints], influences: Floats) -> tuple[Floats, Floats]:
        """For influences that go by each row's class, in any one unit: under this design, and were rows independent."""
        return np.ones(len(influences)), np.ones(len(influences))

    def effect_on_mean(self, values: Floats) -> float | None:
        """Kish's design effect, for a design that has clusters or strata."""
        return None

    def fit_allowing_for_effect(
        self, fit_with: Callable[[Floats | None], Fitted], effects_in: Callable[[Fitted], Floats], size: float
    ) -> Fitted:
        """A fit to `size` observations, which takes design effects that are measured from its own residuals."""
        return fit_with(None)

    def fold_units(self, values: Floats) -> Ints | None:
        """A number for each row, which those that must be held out together share; None if none must."""
        return None

    @cached_property
    def totals(self) -> Totals:
        """With each row as a class."""
        counts = np.ones(self.length) if self.counts is None else self.counts
        totals = Totals.of_counts(counts)
        return totals if self.sampling_weights is None else totals.reweighted(self.sampling_weights)

    def totals_of_runs(self, order: Ints | None, starts: Ints) -> Totals:
        """With each run of the rows, taken in `order`, as a class. Rows that are all alike need no order."""
        if order is None:
            return Totals.of_counts(np.diff(starts, append=self.length).astype(np.float64))
        return self.totals.regrouped(lambda total: np.add.reduceat(total[order], starts))

    def draw_counts(self, chances: Floats, rng: np.random.Generator, effect: float = 1.0) -> Ints:
        """How many of a new sample's observations have each of some outcomes. A design `effect` makes them fewer."""
        # Rounding errors must not choose numpy's way to draw a binomial, which changes at a chance of ½.
        chances = (chances / chances.sum()).astype(np.float32).astype(np.float64)
        return rng.multinomial(self.nobs if effect == 1 else max(round(self.nobs / effect), 3), chances / chances.sum())

    def thinned(self, counts: Ints, most: int, rng: np.random.Generator) -> tuple[Ints, int]:
        """A subsample of about `most` of some observations, and how many of them each then stands for."""
        each = -(-int(counts.sum()) // most)
        return rng.binomial(counts, 1 / each) if each > 1 else counts, each


def fold_numbers(size: int, count: int) -> Ints:
    """A fold for each rank: scrambled, but the same from either end.

    Dealing ranks out in turn would not do. Every held-out point would keep all its neighbours, and the
    roughest fit would win.
    """
    half = np.random.default_rng(0).permutation((size + 1) // 2) % count
    return np.concatenate((half, half[: size // 2][::-1]))
