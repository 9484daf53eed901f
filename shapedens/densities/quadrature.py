"""Integrals over the mass of densities. A rule is a pair: its nodes, and their weights."""

from collections.abc import Callable
from functools import cache, partial
from typing import TypeAlias

import numpy as np

from shapedens.base.arrays import Floats

QuadratureRule: TypeAlias = tuple[Floats, Floats]
Curve: TypeAlias = Callable[[Floats], Floats]

_UNDERFLOW = -750.0  # the log of a density that is 0 in floating point
_FALL_PER_CELL = 2.0  # of the log density, in a tail
_TOLERANCE = 1e-12  # of a cell's integral, as a share of the whole
_MOST_HALVINGS, _MOST_CELLS = 50, 100_000


@cache
def _legendre(order: int) -> QuadratureRule:
    return np.polynomial.legendre.leggauss(order)


def gauss_legendre(knots: Floats, order: int = 5) -> QuadratureRule:
    """The rule for a function on the line that is smooth between sorted `knots`."""
    nodes, weights = _legendre(order)
    half = np.diff(knots)[:, None] / 2
    return (knots[:-1, None] + half * (1 + nodes)).ravel(), (half * weights).ravel()


@cache
def _lobatto(order: int) -> QuadratureRule:
    """A rule with a node just inside each end, which sees a jump that is near one."""
    polynomial = np.polynomial.Legendre.basis(order - 1)
    nodes = np.r_[-1, polynomial.deriv().roots(), 1]
    return nodes.clip(1e-9 - 1, 1 - 1e-9), 2 / (order * (order - 1) * polynomial(nodes) ** 2)


def cell_integrals(function: Curve, low: Floats, high: Floats, rule: QuadratureRule | None = None) -> Floats:
    """The integral of a smooth function from each `low` to its `high`, by a rule on [−1, 1]."""
    nodes, weights = rule or _legendre(7)
    half = (high - low) / 2
    places = low[:, None] + half[:, None] * (1 + nodes)
    return function(places.ravel()).reshape(places.shape) @ weights * half


def adaptive_integral(function: Curve, knots: Floats) -> float:
    """The integral across sorted `knots`. A cell is halved until that changes nothing, which finds kinks and jumps."""
    low, high, total = knots[:-1], knots[1:], 0.0
    integrals = partial(cell_integrals, function, rule=_lobatto(7))
    whole = integrals(low, high)
    tolerance = _TOLERANCE * np.abs(whole).sum()
    for _ in range(_MOST_HALVINGS):
        if not 0 < len(low) < _MOST_CELLS:
            break
        # Cut off centre: a jump near the middle of a cell would fool a symmetric rule and its halves alike.
        cut = low + 0.47 * (high - low)
        left, right = integrals(low, cut), integrals(cut, high)
        rough = np.abs(left + right - whole) > tolerance
        total += (left + right)[~rough].sum()
        low, high = np.r_[low[rough], cut[rough]], np.r_[cut[rough], high[rough]]
        whole = np.r_[left[rough], right[rough]]
    return float(total + whole.sum())


def tail_knots(logpdf: Curve, knots: Floats, support: tuple[float, float]) -> Floats:
    """`knots`, continued until the density underflows, with more wherever its logarithm changes quickly."""
    steps = 2.0 ** np.arange(200)
    with np.errstate(over="ignore"):
        below, above = knots[0] - (knots[1] - knots[0]) * steps, knots[-1] + (knots[-1] - knots[-2]) * steps
    places = np.unique(np.r_[below, knots, above].clip(*support).clip(-1e300, 1e300))
    logs = np.maximum(logpdf(places), _UNDERFLOW)
    held = np.flatnonzero(logs > _UNDERFLOW)
    kept = slice(max(held[0] - 1, 0), held[-1] + 2)
    places, parts = places[kept], 1 + (np.abs(np.diff(logs[kept])) / _FALL_PER_CELL).astype(np.int64)
    ranks = np.r_[0, np.cumsum(parts)]
    return np.unique(np.interp(np.arange(ranks[-1] + 1), ranks, places))


def lattice_rule(draws: Floats, size: int) -> QuadratureRule:
    """A rule of `size` nodes in several dimensions, over the region that holds the rows of `draws`.

    A Kronecker lattice meets straight edges at every offset, where a square grid would meet them at one.
    Each axis is stretched so that half of the nodes follow the mass.
    """
    dim = draws.shape[1]
    golden = np.roots([1, *[0] * (dim - 2), -1, -1]).real.max()
    steps = np.r_[1 / size, golden ** -np.arange(1.0, dim)]
    unit = (np.arange(size)[:, None] + 0.5) * steps % 1
    nodes, weights = np.empty((size, dim)), np.full(size, 1 / size)
    for axis, column in enumerate(draws.T):
        edges = np.quantile(column, np.linspace(0, 1, 17))
        edges[[0, -1]] += np.array([-0.1, 0.1]) * (edges[-1] - edges[0])
        levels = (np.linspace(0, 1, 17) + (edges - edges[0]) / (edges[-1] - edges[0])) / 2
        nodes[:, axis] = np.interp(unit[:, axis], levels, edges)
        cell = (np.searchsorted(levels, unit[:, axis]) - 1).clip(0)
        weights *= (np.diff(edges) / np.diff(levels))[cell]
    return nodes, weights


def weighted_moments(values: Floats, weights: Floats | None) -> tuple[float, float, float, float]:
    """Mean, standard deviation, skewness and excess kurtosis of a discrete distribution."""
    mean = np.average(values, weights=weights)
    reach = np.abs(values - mean).max()  # keeps fourth powers finite in any units
    if not reach:
        return float(mean), 0.0, np.nan, np.nan
    scaled = (values - mean) / reach
    squares = scaled * scaled
    second, third, fourth = (np.average(squares * factor, weights=weights) for factor in (1, scaled, squares))
    return float(mean), float(reach * np.sqrt(second)), float(third / second**1.5), float(fourth / second**2 - 3)
