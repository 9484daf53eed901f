"""A distribution in which some values, its atoms, hold probability of their own, and a density holds the rest."""

from functools import cached_property

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.densities.base import Density, Univariate
from shapedens.densities.quadrature import Curve, QuadratureRule
from shapedens.densities.whole_numbers import WholeNumbers


def with_atoms(continuous: Density, places: Floats, masses: Floats) -> Density:
    if isinstance(continuous, WholeNumbers):
        return WholeNumbers(continuous.curve, places, masses)
    return WithAtoms(continuous.univariate("atoms"), places, masses) if len(places) else continuous


class PointMasses(Univariate):
    """Atoms alone, at sorted `places`. The density is 0 everywhere, and has no modes."""

    is_discrete = True

    def __init__(self, places: Floats, masses: Floats) -> None:
        self.places, self.masses = places, masses
        self._before = np.append(0, masses.cumsum())
        self._after = np.append(masses[::-1].cumsum()[::-1], 0)

    @property
    def atoms(self) -> tuple[Floats, Floats]:
        return self.places, self.masses

    def support(self) -> tuple[float, float]:
        return float(self.places[0]), float(self.places[-1])

    @property
    def knots(self) -> Floats:
        return self.places

    @property
    def modes(self) -> Floats:
        return np.empty(0)

    @property
    def mode(self) -> float:
        return float(self.places[self.masses.argmax()])

    def _pdf(self, t: Floats) -> Floats:
        return np.zeros(len(t))

    def _cdf(self, t: Floats) -> Floats:
        return self._before[np.searchsorted(self.places, t, "right")]

    def _sf(self, t: Floats) -> Floats:
        return self._after[np.searchsorted(self.places, t, "right")]

    def _ppf(self, q: Floats) -> Floats:
        return self.places[np.searchsorted(self._before[1:-1], q)]

    def _isf(self, q: Floats) -> Floats:
        return self.places[np.searchsorted(-self._after[1:-1], -q)]

    def _mass_rule(self) -> QuadratureRule:
        return self.places, self.masses

    def _integral(self, func: Curve, lb: float, ub: float) -> float:
        inside = (self.places >= lb) & (self.places <= ub)
        return float(self.masses[inside] @ func(self.places[inside])) if inside.any() else 0.0

    def _hdr(self, share: float) -> list[tuple[float, float]]:
        order = np.argsort(-self.masses, kind="stable")
        heaviest = order[: np.searchsorted(self.masses[order].cumsum(), share) + 1]
        return [(place, place) for place in np.sort(self.places[heaviest]).tolist()]


class WithAtoms(Univariate):
    """Atoms beside a `continuous` part. The density and its modes are that part's, scaled to its `share`."""

    def __init__(self, continuous: Univariate, places: Floats, masses: Floats) -> None:
        self.continuous, self.discrete, self.share = continuous, PointMasses(places, masses), 1 - float(masses.sum())

    @property
    def atoms(self) -> tuple[Floats, Floats]:
        return self.discrete.atoms

    def support(self) -> tuple[float, float]:
        ends = (*self.continuous.support(), *self.discrete.support())
        return min(ends), max(ends)

    @property
    def knots(self) -> Floats:
        return self.continuous.knots

    @property
    def modes(self) -> Floats:
        return self.continuous.modes

    def _pdf(self, t: Floats) -> Floats:
        return self.share * self.continuous._pdf(t)

    def _logpdf(self, t: Floats) -> Floats:
        return np.log(self.share) + self.continuous._logpdf(t)

    def _cdf(self, t: Floats) -> Floats:
        return np.minimum(self.share * self.continuous._cdf(t) + self.discrete._cdf(t), 1)

    def _sf(self, t: Floats) -> Floats:
        return np.minimum(self.share * self.continuous._sf(t) + self.discrete._sf(t), 1)

    @cached_property
    def _at_atoms(self) -> tuple[Floats, Floats]:
        """The cdf and the survival function at each atom."""
        return self._cdf(self.discrete.places), self._sf(self.discrete.places)

    def _ppf(self, q: Floats) -> Floats:
        return self._invert(self.continuous.ppf, q, 1, self._at_atoms[0], self.discrete._before)

    def _isf(self, q: Floats) -> Floats:
        return self._invert(self.continuous.isf, q, -1, self._at_atoms[1], self.discrete._after)

    def _invert(self, inverse: Curve, q: Floats, sign: int, at_atoms: Floats, of_atoms: Floats) -> Floats:
        """Invert a function that rises (`sign` 1) or falls to `at_atoms`, of which the atoms make up `of_atoms`."""
        passed = np.searchsorted(sign * at_atoms, sign * q)
        places = np.append(self.discrete.places, np.inf)[passed]
        short = sign * q < np.append(sign * at_atoms - self.discrete.masses, np.inf)[passed]  # of the next jump
        places[short] = inverse(((q - of_atoms[passed])[short] / self.share).clip(1e-300, 1 - 1e-16))
        return places

    def _mass_rule(self) -> QuadratureRule:
        nodes, masses = self.continuous._mass_rule()
        return np.append(nodes, self.discrete.places), np.append(self.share * masses, self.discrete.masses)

    def _integral(self, func: Curve, lb: float, ub: float) -> float:
        return self.share * self.continuous._integral(func, lb, ub) + self.discrete._integral(func, lb, ub)

    def _hdr(self, share: float) -> list[tuple[float, float]]:
        """Atoms have no width, so they come first."""
        left = (share - self.discrete.masses.sum()) / self.share
        region = self.continuous._hdr(left) if left > 0 else []
        apart = [atom for atom in self.discrete._hdr(share) if not any(a <= atom[0] <= b for a, b in region)]
        return sorted(region + apart)
