"""A distribution on the whole numbers. Each has the area under a curve within half a unit of it, or is an atom."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.densities.base import Density, Univariate
from shapedens.densities.piecewise import PiecewisePolynomial, peaks
from shapedens.densities.quadrature import Curve, QuadratureRule, cell_integrals

_ONE_BY_ONE = 4096  # whole numbers around the median. Sums take those further out in about as many blocks.
_GREATEST = 2.0**51  # that has a half beside it in floating point
_NONE = np.empty(0)


def _areas(curve: Univariate, first: Floats, last: Floats) -> Floats:
    """Under the curve, for each run of whole numbers, with their digits kept in either tail."""
    low, high = first - 0.5, last + 0.5
    tails = curve._cdf(high)
    upper = tails > 0.99
    areas = tails - curve._cdf(low)
    if upper.any():
        tails[upper] = curve._sf(low[upper])
        areas[upper] = tails[upper] - curve._sf(high[upper])
    if (lost := areas < 1e-5 * tails).any():
        areas[lost] = cell_integrals(curve._pdf, low[lost], high[lost])
    return areas


def frequencies(values: Floats, masses: Floats) -> Univariate:
    """The histogram of some sorted whole numbers, with a bar for each."""
    edges = np.union1d(values - 0.5, values + 0.5)
    heights = np.zeros((1, len(edges) - 1))
    heights[0, np.searchsorted(edges, values) - 1] = masses
    return PiecewisePolynomial(edges, heights)


class Above(Univariate):
    """The part of a curve above a limit, scaled to area 1."""

    def __init__(self, whole: Univariate, limit: float) -> None:
        self.whole, self.limit, self.left_out = whole, limit, float(whole.cdf(limit))

    def support(self) -> tuple[float, float]:
        return self.limit, self.whole.support()[1]

    @property
    def knots(self) -> Floats:
        return np.unique(self.whole.knots.clip(self.limit))

    @property
    def modes(self) -> Floats:
        return np.unique(self.whole.modes.clip(self.limit))

    def _pdf(self, t: Floats) -> Floats:
        return (t >= self.limit) * self.whole._pdf(t) / (1 - self.left_out)

    def _cdf(self, t: Floats) -> Floats:
        return (self.whole._cdf(t) - self.left_out).clip(0) / (1 - self.left_out)


class WholeNumbers(Univariate):
    """An atom's probability replaces the curve's area there. `pdf` and `modes` are those of the rest."""

    is_discrete = True

    def __init__(self, curve: Univariate, places: Floats = _NONE, masses: Floats = _NONE) -> None:
        self.curve, self.places, self.masses = curve, places, masses
        replaced = _areas(curve, places, places) if len(places) else _NONE
        self.share = float((1 - masses.sum()) / (1 - replaced.sum()))
        self._extra = masses - self.share * replaced

    @property
    def atoms(self) -> tuple[Floats, Floats]:
        return self.places, self.masses

    @cached_property
    def continuous(self) -> WholeNumbers:
        return WholeNumbers(self.curve) if len(self.places) else self

    def support(self) -> tuple[float, float]:
        low, high = self.curve.support()
        ends = [np.floor(low + 0.5), np.ceil(high - 0.5), *self.places]
        return float(min(ends)) + 0, float(max(ends)) + 0

    @property
    def knots(self) -> Floats:
        return self.curve.knots

    def _pdf(self, t: Floats) -> Floats:
        return self.share * self.curve._pdf(t)

    def _logpdf(self, t: Floats) -> Floats:
        return np.log(self.share) + self.curve._logpdf(t)

    def _between(self, first: Floats, last: Floats) -> Floats:
        """The probability of each run of whole numbers. An atom must be a run of its own."""
        masses, at_atom = self.share * _areas(self.curve, first, last), np.isin(first, self.places)
        masses[at_atom] = self.masses[np.searchsorted(self.places, first[at_atom])]
        return masses

    def _pmf(self, t: Floats) -> Floats:
        return np.where(t % 1 == 0, self._between(t, t), 0.0)

    def pdf_or_pmf(self, t: Floats) -> Floats:
        return self.pmf(t)

    def _cdf(self, t: Floats) -> Floats:
        extra = np.append(0, self._extra.cumsum())[np.searchsorted(self.places, t, "right")]
        levels = (self.share * self.curve._cdf(np.floor(t) + 0.5) + extra).clip(0, 1)
        return np.where(t >= self.support()[1], 1.0, levels)

    def _sf(self, t: Floats) -> Floats:
        extra = np.append(self._extra[::-1].cumsum()[::-1], 0)[np.searchsorted(self.places, t, "right")]
        levels = (self.share * self.curve._sf(np.floor(t) + 0.5) + extra).clip(0, 1)
        return np.where(t < self.support()[0], 1.0, levels)

    @cached_property
    def _stops(self) -> Floats:
        """The last number of each block, after the number that comes before them all."""
        knots = self.curve._tail_knots.clip(-_GREATEST, _GREATEST)
        stops = np.arange(np.floor(knots[0] - 0.5), min(knots[-1] + 0.5, knots[0] + _ONE_BY_ONE))
        if knots[-1] - knots[0] > _ONE_BY_ONE - 1:
            ranks = np.arange(0, len(knots) - 1, 1 / -(-_ONE_BY_ONE // len(knots)))
            stops = np.r_[
                stops[0],
                np.ceil(knots[-1] - 0.5),
                np.interp(ranks, np.arange(len(knots)), knots),
                self.curve.median() + np.arange(_ONE_BY_ONE) - _ONE_BY_ONE / 2,
                np.add.outer(self.curve.modes, [-2, -1, 0, 1]).ravel(),
            ].round()
            stops = stops.clip(stops[0], stops[1])
        return np.unique(np.r_[stops, self.places - 1, self.places]) + 0

    def _blocks(self, stops: Floats) -> tuple[Floats, Floats, Floats]:
        """The middle of each block, how many numbers it holds, and their probability."""
        first, last = stops[:-1] + 1, stops[1:]
        return (first + last) / 2, np.diff(stops), self._between(first, last)

    @cached_property
    def _table(self) -> tuple[Floats, Floats, Floats]:
        return self._blocks(self._stops)

    @cached_property
    def _levels(self) -> Floats:
        return np.maximum.accumulate(self._cdf(self._stops))

    def _ppf(self, q: Floats) -> Floats:
        return self._least(self._cdf, self._levels, q)

    def _isf(self, q: Floats) -> Floats:
        return self._least(lambda t: -self._sf(t), np.maximum.accumulate(-self._sf(self._stops)), -q)

    def _least(self, rising: Curve, levels: Floats, targets: Floats) -> Floats:
        """The least whole number at which a function reaches each target, by bisection within its block."""
        block = np.searchsorted(levels, targets).clip(1, len(levels) - 1)
        low, high = self._stops[block - 1], self._stops[block]
        while len(wide := np.flatnonzero(high - low > 1)):
            middle = (low[wide] + high[wide]) // 2
            reached = rising(middle) >= targets[wide]
            high[wide[reached]], low[wide[~reached]] = middle[reached], middle[~reached]
        return high

    @cached_property
    def modes(self) -> Floats:
        """The peak nearest to each of the curve's. Any others are rounding errors."""
        if len(self.curve.modes) == 1:
            near = np.floor(self.curve.modes) + np.array([0, 1, -1, 2])
            areas = _areas(self.curve, near, near)
            return near[[np.argmax(areas >= areas.max() * (1 - 1e-9))]] + 0
        middles, sizes, masses = self.continuous._table
        found = np.floor(peaks(middles, masses / sizes))
        return np.unique(found[np.searchsorted(found[:-1] + np.diff(found) / 2, self.curve.modes)])

    @property
    def mode(self) -> float:
        """The most probable number, which may be an atom."""
        candidates = np.r_[self.modes, self.places, self.places - 1, self.places + 1]
        return float(candidates[self._pmf(candidates).argmax()])

    def _mass_rule(self) -> QuadratureRule:
        middles, _, masses = self._table
        return middles[masses > 0], masses[masses > 0]

    def _integral(self, func: Curve, lb: float, ub: float) -> float:
        middles, _, masses = self._blocks(np.unique(self._stops.clip(np.ceil(lb) - 1, np.floor(ub))))
        return float(masses[masses > 0] @ func(middles[masses > 0].round())) if masses.any() else 0.0

    def _hdr(self, share: float) -> list[tuple[float, float]]:
        """Of numbers that are equally probable, those nearest to the mode come first."""
        middles, sizes, masses = self._table
        order = np.lexsort((np.abs(middles - self.mode), -(masses / sizes).astype(np.float32)))
        taken = np.zeros(len(order), dtype=bool)
        taken[order[: np.searchsorted(masses[order].cumsum(), share) + 1]] = True
        ends = self._stops[np.diff(taken, prepend=False, append=False)].reshape(-1, 2)
        return [(before + 1, last) for before, last in ends.tolist()]

    def quadrature(self, *others: Density, size: int = 0) -> QuadratureRule:
        """A rule for sums over the whole numbers."""
        stops = np.unique(np.concatenate([each._stops for each in (self, *others) if isinstance(each, WholeNumbers)]))
        return (stops[:-1] + 1 + stops[1:]) // 2, np.diff(stops)

    coarse_quadrature = quadrature
