"""Clusters within strata, drawn with replacement, as in R's `svydesign` with no finite-population correction.

A *unit* is a cluster or, where there are only strata, a row. A sample may be a *domain*: some of the rows, such as a
group. Its variances come from all the units, including those in which it has no row.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import stdtrit

from shapedens.base.arrays import Floats, Ints
from shapedens.base.errors import ShapedensError
from shapedens.data.sampling.design import Batches, Fitted, SamplingDesign
from shapedens.data.sampling.totals import Totals

_FEWEST_DEGREES, _RELIABLE_DEGREES = 2, 9


@dataclass(frozen=True, eq=False)
class Units:
    stratum: Ints  # of each unit
    copies: Floats  # how many units each stands for: 1, but for a row with a count
    are_clusters: bool

    @classmethod
    def of(cls, cluster: Labels | None, strata: Labels | None, counts: Floats | None) -> tuple[Units, Ints]:
        """The units, and that of each row, which is −1 where a label is missing."""
        import pandas as pd

        stratum = np.zeros_like(cluster.codes) if strata is None and cluster else strata.codes  # type: ignore[union-attr]
        is_known = stratum >= 0 if cluster is None else (stratum >= 0) & (cluster.codes >= 0)
        unit = np.full(len(stratum), -1)
        if cluster is None:
            is_known &= True if counts is None else counts > 0
            unit[is_known] = np.arange(is_known.sum())
        elif strata is None:
            unit = cluster.codes
        else:  # one label in two strata is two clusters
            unit[is_known] = pd.factorize((stratum * len(cluster.names) + cluster.codes)[is_known])[0]
        of_unit = np.zeros(unit.max(initial=-1) + 1, dtype=np.int64)
        of_unit[unit[is_known]] = stratum[is_known]
        copies = counts[is_known] if cluster is None and counts is not None else np.ones(len(of_unit))
        units = cls(of_unit, copies, cluster is not None)
        units._check(strata)
        return units, unit

    def _check(self, strata: Labels | None) -> None:
        noun = "cluster" if self.are_clusters else "row"
        if strata is not None and len(lonely := np.flatnonzero(self.in_stratum == 1)):
            others = f", and so have {len(lonely) - 1:,} more" * (len(lonely) > 1)
            raise ShapedensError(
                f"Stratum {str(strata.names[lonely[0]])!r} has only one {noun}{others}. A variance needs two in each "
                "stratum: merge it with a like stratum, or leave strata out, which is conservative."
            )
        if self.freedom(self.copies > 0) < _FEWEST_DEGREES:
            raise ShapedensError(
                f"There are too few {noun}s: {self.copies.sum():,.0f}. A variance needs {_FEWEST_DEGREES} more of them "
                "than there are strata, and 15 or more to be relied on."
            )

    @cached_property
    def in_stratum(self) -> Floats:
        return np.bincount(self.stratum, self.copies).astype(np.float64)

    def freedom(self, is_used: np.ndarray) -> float:
        """The number of units that are used, less that of their strata."""
        return float(self.copies @ is_used - np.count_nonzero(np.bincount(self.stratum, is_used)))

    def freedom_of_difference(self, first: Floats, second: Floats) -> float:
        """Satterthwaite's, for two means with these shares in each unit, whose variance there is as its share^1.5."""
        used = np.array([first, second]) > 1e-12
        variances = np.sum((np.array([first, second]).clip(0) / self.copies) ** 1.5, axis=0)
        most = min(self.freedom(used[0] | used[1]), *(np.inf if self.freedom(each) else 0 for each in used))
        return min(most, max((self.copies @ variances) ** 2 / (self.copies @ variances**2) - 1, 1))

    def centred(self, totals: Floats) -> Floats:
        """The units' totals about their strata's means, scaled so that their squares sum to the variance."""
        count = self.in_stratum[self.stratum]
        means = np.bincount(self.stratum, totals)[self.stratum] / count
        return (totals - self.copies * means) * np.sqrt(count / (count - 1) / self.copies)


@dataclass(frozen=True)
class Labels:
    codes: Ints  # −1 where missing
    names: np.ndarray


@dataclass(frozen=True, eq=False)
class ClusterDesign(SamplingDesign):
    unit: Ints = field(kw_only=True)  # of each row
    units: Units = field(kw_only=True)
    is_independent = False
    steadying = 1.0

    @cached_property
    def unit_shares(self) -> Floats:
        masses = np.bincount(self.unit, self.totals.masses, len(self.units.copies))
        return masses / masses.sum()

    @cached_property
    def freedom(self) -> float:  # type: ignore[override]
        return self.units.freedom(self.unit_shares > 0)

    def freedom_beside(self, other: Any) -> float:
        return self.units.freedom_of_difference(self.unit_shares, other.unit_shares)

    @property
    def has_few_clusters(self) -> bool:
        return self.units.are_clusters and self.freedom < _RELIABLE_DEGREES

    def extent(self, domains: Sequence[Any]) -> tuple[int, int]:
        is_used = np.any([domain.unit_shares for domain in domains], axis=0)
        return int(is_used.sum()) * self.units.are_clusters, len(np.unique(self.units.stratum[is_used]))

    def deviate(self, level: float) -> float:
        return float(stdtrit(self.freedom, (1 + level) / 2)) if self.freedom else 1e3

    @property
    def inflation(self) -> float:
        self.require_freedom()
        return (self.deviate(0.95) / 1.96) ** 2

    @cached_property
    def _scale(self) -> float:
        """Units with the shares h of the mass draw the estimate to them, and so show 1 − Σ h² of its variance."""
        left = max(1 - self.unit_shares**2 @ (1 / self.units.copies), 0.5)
        return float(np.sqrt((1 - 1 / self.units.copies.sum()) / left) / self.totals.masses.sum())

    def unit_errors(self, influences: Floats) -> Floats:
        masses, count = self.totals.masses, len(self.units.copies)
        return np.array(
            [
                self.units.centred(self._scale * np.bincount(self.unit, masses * row, count).astype(float))
                for row in influences
            ]
        )

    def pivots(self, totals: Totals, influence: Floats, level: float, draw: Batches) -> Floats:
        """Student's. Too few units are resampled too coarsely to do better."""
        return self.deviate(level) * np.array([1, -1])

    def wilson_size(self, size: float, level: float) -> float:
        """Wilson's interval adds t² observations, which would undo part of what Student's t allows for."""
        return max(size - 0.75 * self.deviate(level) ** 2, size / 2)

    def variance(self, totals: Totals, influences: Floats) -> Floats:
        return np.sum(self.unit_errors(influences) ** 2, axis=1)

    def _by_class(self, labels: Ints, values: Floats, count: int) -> Any:
        """The totals of the rows' values, with a row for each unit and a column for each class."""
        from scipy.sparse import coo_array

        return coo_array((values, (self.unit, labels)), (len(self.units.copies), count))

    def errors_by_class(self, labels: Ints, influences: Floats, residuals: Floats | float = 1.0) -> Floats:
        totals = self._by_class(labels, self.totals.masses * residuals, influences.shape[1])
        return np.array([self.units.centred(self._scale * (totals @ row)) for row in influences])

    def variances_by_class(self, classify: Callable[[], Ints], influences: Floats) -> tuple[Floats, Floats]:
        pooled = self.totals.pooled(labels := classify(), influences.shape[1])
        influences = influences - (influences @ pooled.masses / pooled.masses.sum())[:, None]
        return np.sum(self.errors_by_class(labels, influences) ** 2, axis=1), pooled.variance(influences)

    def leverages(self, labels: Ints, weights: Floats, root: Floats) -> Floats:
        totals = self._by_class(labels, weights, len(root))
        followed: Any = sum((totals @ column) ** 2 for column in root.T)
        return followed[self.unit] / np.bincount(self.unit, weights)[self.unit]

    def effect_on_mean(self, values: Floats) -> float:
        """The variance of the mean, over that of as many plain observations."""
        offsets = values - np.average(values, weights=self.weights)
        offsets /= np.abs(offsets).max() or 1.0
        plain = float(np.average(offsets**2, weights=self.weights)) / max(self.nobs - 1, 1)
        return float(self.variance(self.totals, offsets[None])[0]) / plain if plain else 1.0

    def fit_allowing_for_effect(
        self, fit_with: Callable[[Floats | None], Fitted], effects_in: Callable[[Fitted], Floats], size: float
    ) -> Fitted:
        """A rough curve would hide the effects, so at first each unit counts as one observation."""
        self.require_freedom()
        fit = fit_with(np.array(max(size / max(self.freedom + 1, _FEWEST_DEGREES + 1), 1)))
        return fit_with(effects_in(fit).clip(1, max(size / (_FEWEST_DEGREES + 1), 1)))

    def fold_units(self, values: Floats) -> Ints | None:
        """Clusters stay together, and are ranked by their means so that the order of the rows does not matter."""
        if not self.units.are_clusters:
            return None
        _, unit, counts = np.unique(self.unit, return_inverse=True, return_counts=True)
        return (np.bincount(unit, values) / counts).argsort().argsort()[unit]
