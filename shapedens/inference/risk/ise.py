"""The integrated squared error between two densities, ours or anyone's."""

import inspect
from functools import cached_property
from typing import Any

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.base.errors import ShapedensError
from shapedens.densities.base import Density, Univariate
from shapedens.densities.whole_numbers import WholeNumbers, frequencies

_MOST_NUMBERS = 1_000_000


class Foreign(Density):
    """A user's or scipy's distribution, known only by its `pdf` and its draws."""

    def __init__(self, source: Any) -> None:
        self.source = source
        self.dim = 1 if (draws := self._rvs(4, np.random.default_rng(0))).ndim == 1 else draws.shape[1]

    def _pdf(self, t: Floats) -> Floats:
        return np.asarray(self.source.pdf(t), dtype=np.float64).reshape(len(t))

    def _rvs(self, count: int, rng: np.random.Generator) -> Floats:
        if not hasattr(self.source, "rvs"):
            draws = self.source.sample(count, rng=rng)
        elif "random_state" in inspect.signature(self.source.rvs).parameters:
            draws = self.source.rvs(size=count, random_state=rng)
        else:
            draws = self.source.rvs(count, rng=rng)
        rows = np.asarray(draws, dtype=np.float64).reshape(count, -1)
        return rows[:, 0] if rows.shape[1] == 1 else rows

    @property
    def modes(self) -> Floats:
        raise ShapedensError(f"The modes of {self.source!r} are not known.")


class ForeignUnivariate(Foreign, Univariate):
    def support(self) -> tuple[float, float]:
        support = getattr(self.source, "support", (-np.inf, np.inf))
        low, high = support() if callable(support) else support
        return float(low), float(high)

    @cached_property
    def knots(self) -> Floats:
        """Quantiles of a large sample, closer in rank toward the tails, and any ends of the support."""
        draws = np.sort(self._rvs(50_000, np.random.default_rng(0)))
        levels = np.sin(np.linspace(0, np.pi / 2, 257)) ** 2
        inner = draws[np.round(levels * (len(draws) - 1)).astype(int)]
        beyond = (inner[-1] - inner[0]) * 0.5 ** np.arange(12)
        ends = np.array(self.support())
        return np.unique(np.r_[inner, inner[0] - beyond, inner[-1] + beyond, ends[np.isfinite(ends)]])

    @cached_property
    def _cdf_table(self) -> tuple[Floats, Floats]:
        places = subdivide(self.knots, 16)
        masses = self.pdf((places[1:] + places[:-1]) / 2) * np.diff(places)
        return places, np.r_[0, np.cumsum(masses)] / masses.sum()

    def _cdf(self, t: Floats) -> Floats:
        return np.interp(t, *self._cdf_table)

    def _ppf(self, q: Floats) -> Floats:
        return np.interp(q, *self._cdf_table[::-1])


def as_density(distribution: Any, argument: str = "truth") -> Density:
    """A density from one of ours, a fit, a scipy distribution, or anything with `pdf` and `rvs`."""
    if isinstance(distribution, Density):
        return distribution
    if hasattr(distribution, "estimate"):
        return distribution.estimate.density
    if not hasattr(distribution, "pdf") or not any(hasattr(distribution, name) for name in ("rvs", "sample")):
        raise ShapedensError(
            f"{argument} must be a continuous distribution with pdf(t) and rvs(size, rng=), such as a frozen "
            f"one from scipy.stats; got {distribution!r}."
        )
    density = Foreign(distribution)
    return density if density.dim > 1 else ForeignUnivariate(distribution)


def as_whole_numbers(distribution: Any) -> WholeNumbers:
    """From a discrete fit or scipy distribution, or from a continuous one whose values are rounded."""
    if hasattr(distribution, "pmf") and hasattr(distribution, "ppf") and not hasattr(distribution, "pdf"):
        first, last = distribution.ppf([1e-12, 1 - 1e-9])
        if not last - first < _MOST_NUMBERS:
            raise ShapedensError(f"A discrete truth may span {_MOST_NUMBERS:,} numbers; got {first:g} to {last:g}.")
        numbers = np.arange(first, last + 1)
        return WholeNumbers(frequencies(numbers, distribution.pmf(numbers)))
    density = as_density(distribution).univariate("The truth for a discrete fit")
    return density if isinstance(density, WholeNumbers) else WholeNumbers(density)


def subdivide(knots: Floats, parts: int) -> Floats:
    ranks = np.arange(len(knots))
    return np.interp(np.arange(parts * ranks[-1] + 1) / parts, ranks, knots)


def integrated_squared_error(first: Any, second: Any) -> float:
    """∫ (f − g)², or its sum if either is discrete. A scipy curve that is used often can go through `as_density`."""
    f, g = as_density(first, "first"), as_density(second, "second")
    if f.dim != g.dim:
        raise ShapedensError(f"The densities must have the same dimension; got {f.dim} and {g.dim}.")
    if isinstance(f, WholeNumbers) or isinstance(g, WholeNumbers):
        f, g = as_whole_numbers(f), as_whole_numbers(g)
    nodes, weights = f.quadrature(g)
    return float(np.sum(weights * (f.pdf_or_pmf(nodes) - g.pdf_or_pmf(nodes)) ** 2))
