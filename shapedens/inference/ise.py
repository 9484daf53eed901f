"""The integrated squared error between two densities, and the quadrature rules behind it."""

import inspect
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.base.errors import ShapedensError
from shapedens.densities.base import Density, gauss_legendre

_LATTICE_SIZE = 2**15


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

    @property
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
        ends = np.array(self.support)
        return np.unique(np.r_[inner, inner[0] - beyond, inner[-1] + beyond, ends[np.isfinite(ends)]])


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
    return Foreign(distribution)


def joint_knots(densities: Sequence[Any]) -> Floats:
    """Places between which all of some one-dimensional densities are smooth."""
    return np.unique(np.concatenate([density.knots for density in densities]))


def subdivide(knots: Floats, parts: int) -> Floats:
    ranks = np.arange(len(knots))
    return np.interp(np.arange(parts * ranks[-1] + 1) / parts, ranks, knots)


def coarse_rule(densities: Sequence[Any], size: int = 1024) -> tuple[Floats, Floats]:
    """A midpoint rule for a mean squared error, which is smoother than any one curve's error.

    A third of the cells follow the first density's mass, a third its root, and a third the knots of them all.
    """
    knots = joint_knots(densities)
    ranks, widths = np.arange(len(knots)), np.diff(knots)
    heights = densities[0].pdf(knots[:-1] + widths / 2)
    shares = sum(part / part.sum() for part in (heights * widths, np.sqrt(heights) * widths, widths**0))
    edges = np.interp(np.interp(np.linspace(0, 3, size), np.r_[0, np.cumsum(shares)], ranks), ranks, knots)
    ends = np.ravel([density.support for density in densities])
    edges = np.union1d(edges, ends.clip(knots[0], knots[-1]))  # no cell straddles a jump
    return (edges[1:] + edges[:-1]) / 2, np.diff(edges)


def lattice_rule(densities: Sequence[Density], size: int) -> tuple[Floats, Floats]:
    """Nodes and weights for integrals over the mass of densities in several dimensions.

    A Kronecker lattice meets straight edges at every offset, where a square grid would meet them at one.
    Each axis is stretched so that half of the nodes follow the mass.
    """
    draws = np.concatenate([density.rvs(2000, rng=0) for density in densities])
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


def quadrature(densities: Sequence[Density], lattice_size: int = _LATTICE_SIZE) -> tuple[Floats, Floats]:
    """Nodes and weights that integrate products of these densities."""
    if densities[0].dim > 1:
        return lattice_rule(densities, lattice_size)
    return gauss_legendre(joint_knots(densities), 4)


def integrated_squared_error(first: Any, second: Any) -> float:
    """∫ (f − g)². To compare many curves with one from scipy, pass that through `as_density` once."""
    f, g = as_density(first, "first"), as_density(second, "second")
    if f.dim != g.dim:
        raise ShapedensError(f"The densities must have the same dimension; got {f.dim} and {g.dim}.")
    nodes, weights = quadrature([f, g])
    return float(np.sum(weights * (f.pdf(nodes) - g.pdf(nodes)) ** 2))
