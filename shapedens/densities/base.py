"""What every fitted curve is: its primitives, the verbs on them, and rules to integrate it against others."""

from __future__ import annotations

from typing import cast

import numpy as np

from shapedens.base.arrays import Floats, ScalarOrArray
from shapedens.base.errors import ShapedensError
from shapedens.densities.joint_cells import JointCells, Region
from shapedens.densities.primitives import LinePrimitives, Primitives
from shapedens.densities.quadrature import QuadratureRule, gauss_legendre, lattice_rule
from shapedens.densities.verbs import Verbs


class Density(Verbs, Primitives):
    """A probability density in `dim` dimensions, with the verbs of a frozen scipy distribution."""

    @property
    def _density(self) -> Primitives:
        return self

    @property
    def mode(self) -> ScalarOrArray:
        """The highest local maximum."""
        highest = self.modes[np.argmax(self._pdf(self.modes))]
        return float(highest) if self.dim == 1 else highest

    @property
    def atoms(self) -> tuple[Floats, Floats]:
        """The values that hold probability of their own, and how much. The density and its modes are of the rest."""
        return np.empty(0), np.empty(0)

    def pdf_or_pmf(self, t: Floats) -> Floats:
        """What is drawn, and whose error is measured: the density, or the probabilities of whole numbers."""
        return self.pdf(t)

    def univariate(self, wanted: str) -> Univariate:
        """This density if it is on the line, or else an error that says that `wanted` needs one that is."""
        return cast(Univariate, self._line(wanted))

    def quadrature(self, *others: Density, size: int = 2**15) -> QuadratureRule:
        """A rule that integrates products of these densities. On the line it is exact, and `size` is not used."""
        return lattice_rule(np.concatenate([density.rvs(2000, rng=0) for density in (self, *others)]), size)

    def coarse_quadrature(self, *others: Density) -> QuadratureRule:
        """A cheaper rule, for a mean squared error, which is smoother than any one curve's error."""
        return self.quadrature(*others, size=4096)

    def cells(self, size: int = 2**16) -> JointCells:
        """The density in about `size` small pieces, in several dimensions."""
        places, areas = self.quadrature(size=size)
        return JointCells.ranked(places, areas, self.pdf(places))

    def _hdr(self, share: float) -> Region | list[tuple[float, float]]:
        return self.cells().region(share, self.pdf)

    def draw_at(self, levels: Floats, rng: np.random.Generator) -> Floats:
        """A draw at each level of the cdf. In several dimensions there is no order, and any draw will do."""
        return self._rvs(len(levels), rng)


class Univariate(LinePrimitives, Density):
    """A density on the line."""

    def _pmf(self, t: Floats) -> Floats:
        places, masses = self.atoms
        if not len(places):
            raise ShapedensError(
                "pmf needs a discrete fit or one with atoms; here no single value has a probability. If the variable "
                "is a whole number, pass discrete=True. Otherwise see pdf."
            )
        nearest = np.searchsorted(places[:-1], t)
        return masses[nearest] * (places[nearest] == t)

    def _logscore(self, t: Floats) -> Floats:
        has_mass, logs = np.isin(t, self.atoms[0]) | self.is_discrete, np.empty(len(t))
        logs[~has_mass] = self._logpdf(t[~has_mass])
        with np.errstate(divide="ignore"):
            logs[has_mass] = np.log(self._pmf(t[has_mass])) if has_mass.any() else ()
        return logs

    def _rvs(self, count: int, rng: np.random.Generator) -> Floats:
        return self.ppf(rng.random(count))

    def _knots_with(self, others: tuple[Density, ...]) -> Floats:
        return np.unique(np.concatenate([density.univariate("quadrature").knots for density in (self, *others)]))

    def quadrature(self, *others: Density, size: int = 0) -> QuadratureRule:
        return gauss_legendre(self._knots_with(others), 4)

    def coarse_quadrature(self, *others: Density) -> QuadratureRule:
        """A midpoint rule. A third of the cells follow this density's mass, a third its root, and a third the knots."""
        knots = self._knots_with(others)
        ranks, widths = np.arange(len(knots)), np.diff(knots)
        heights = self.pdf(knots[:-1] + widths / 2)
        shares = sum(part / part.sum() for part in (heights * widths, np.sqrt(heights) * widths, widths**0))
        edges = np.interp(np.interp(np.linspace(0, 3, 1024), np.r_[0, np.cumsum(shares)], ranks), ranks, knots)
        ends = np.ravel([density.univariate("quadrature").support() for density in (self, *others)])
        edges = np.union1d(edges, ends.clip(knots[0], knots[-1]))  # no cell straddles a jump
        return (edges[1:] + edges[:-1]) / 2, np.diff(edges)

    def draw_at(self, levels: Floats, rng: np.random.Generator) -> Floats:
        return self.ppf(levels)
