"""Test densities: the truths against which estimates are scored."""

import math
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.densities.base import Density, Univariate

Component = tuple[float, float, float]  # weight, mean, standard deviation


class Truth(Density):
    name = "truth"  # labels it in a simulation

    def __repr__(self) -> str:
        return f"<Distribution {self.name}>"


class NormalMixture(Univariate, Truth):
    def __init__(self, components: list[Component]) -> None:
        self.weights, self.means, self.sds = np.array(components, dtype=float).T

    def support(self) -> tuple[float, float]:
        return -math.inf, math.inf

    @cached_property
    def knots(self) -> Floats:
        return np.unique(self.means + self.sds * np.linspace(-9, 9, 37)[:, None])

    @cached_property
    def modes(self) -> Floats:
        from scipy.optimize import brentq

        def slope(t: Any) -> Any:
            z = self._scores(np.asarray(t))
            return -(z * np.exp(-z * z / 2)) @ (self.weights / self.sds**2)

        grid = np.linspace(self.means.min() - 1, self.means.max() + 1, 10_000)
        rising = slope(grid) > 0
        peaks = np.flatnonzero(rising[:-1] & ~rising[1:])
        return np.array([brentq(slope, grid[peak], grid[peak + 1]) for peak in peaks])

    def _scores(self, t: Floats) -> Floats:
        return ((t[..., None] - self.means) / self.sds).clip(-1e100, 1e100)

    def _pdf(self, t: Floats) -> Floats:
        return np.exp(-(self._scores(t) ** 2) / 2) @ (self.weights / self.sds) / math.sqrt(2 * math.pi)

    def _cdf(self, t: Floats) -> Floats:
        from scipy.special import ndtr

        return ndtr(self._scores(t)) @ self.weights

    def _rvs(self, count: int, rng: np.random.Generator) -> Floats:
        drawn = rng.choice(len(self.weights), count, p=self.weights)
        return rng.normal(self.means[drawn], self.sds[drawn])


class Textbook(Univariate, Truth):
    """A unimodal distribution of scipy.stats, by its name there."""

    def __init__(self, family: str, mode: float, *shapes: float) -> None:
        import scipy.stats

        self._family, self._mode = getattr(scipy.stats, family)(*shapes), mode

    def support(self) -> tuple[float, float]:
        low, high = self._family.support()
        return float(low), float(high)

    @cached_property
    def knots(self) -> Floats:
        levels = 1 / (1 + np.exp(-np.linspace(-25, 25, 151)))  # evenly spaced log odds
        places = np.r_[self._ppf(levels), self.support()]
        return np.unique(places[np.isfinite(places)])

    @property
    def modes(self) -> Floats:
        return np.array([self._mode])

    def _pdf(self, t: Floats) -> Floats:
        return self._family.pdf(t)

    def _cdf(self, t: Floats) -> Floats:
        return self._family.cdf(t)

    def _ppf(self, q: Floats) -> Floats:
        return self._family.ppf(q)

    def _rvs(self, count: int, rng: np.random.Generator) -> Floats:
        return self._family.rvs(size=count, random_state=rng)


class Cone(Truth):
    """(3 / π)(1 − ‖x‖)⁺ in the plane."""

    dim = 2

    @property
    def modes(self) -> Floats:
        return np.zeros((1, 2))

    def _pdf(self, t: Floats) -> Floats:
        return 3 / math.pi * np.maximum(1 - np.hypot(t[:, 0], t[:, 1]), 0)

    def _rvs(self, count: int, rng: np.random.Generator) -> Floats:
        radius, angle = rng.beta(2, 2, count), rng.uniform(0, 2 * math.pi, count)
        return np.column_stack((radius * np.cos(angle), radius * np.sin(angle)))


class SumOfUniforms(Truth):
    """The sum of one or two independent points of the unit square. With one, the centre stands for the mode."""

    dim = 2

    def __init__(self, terms: int) -> None:
        self.terms = terms

    @property
    def modes(self) -> Floats:
        return np.full((1, 2), self.terms / 2)

    def _pdf(self, t: Floats) -> Floats:
        margins = (t >= 0) & (t <= 1) if self.terms == 1 else np.maximum(1 - np.abs(t - 1), 0)
        return margins.prod(axis=1, dtype=float)

    def _rvs(self, count: int, rng: np.random.Generator) -> Floats:
        return rng.random((self.terms, count, 2)).sum(axis=0)


def _twin_peaks(weight: float) -> list[Component]:
    return [(weight, -1, 2 / 3), (weight, 1, 2 / 3)]


# Table 1 of Marron and Wand, "Exact mean integrated squared error", Annals of Statistics 20 (1992), 712-736.
_MARRON_WAND: list[list[Component]] = [
    [(1, 0, 1)],  # Gaussian
    [(1 / 5, 0, 1), (1 / 5, 1 / 2, 2 / 3), (3 / 5, 13 / 12, 5 / 9)],  # skewed unimodal
    [(1 / 8, 3 * ((2 / 3) ** k - 1), (2 / 3) ** k) for k in range(8)],  # strongly skewed
    [(2 / 3, 0, 1), (1 / 3, 0, 1 / 10)],  # kurtotic unimodal
    [(1 / 10, 0, 1), (9 / 10, 0, 1 / 10)],  # outlier
    _twin_peaks(1 / 2),  # bimodal
    [(1 / 2, -3 / 2, 1 / 2), (1 / 2, 3 / 2, 1 / 2)],  # separated bimodal
    [(3 / 4, 0, 1), (1 / 4, 3 / 2, 1 / 3)],  # skewed bimodal
    [(9 / 20, -6 / 5, 3 / 5), (9 / 20, 6 / 5, 3 / 5), (1 / 10, 0, 1 / 4)],  # trimodal
    [(1 / 2, 0, 1), *((1 / 10, k / 2 - 1, 1 / 10) for k in range(5))],  # claw
    [*_twin_peaks(49 / 100), *((1 / 350, (k - 3) / 2, 1 / 100) for k in range(7))],  # double claw
    [(1 / 2, 0, 1), *((2 ** (1 - k) / 31, k + 1 / 2, 2**-k / 10) for k in range(-2, 3))],  # asymmetric claw
    [  # asymmetric double claw
        *_twin_peaks(46 / 100),
        *((1 / 300, -k / 2, 1 / 100) for k in (1, 2, 3)),
        *((7 / 300, k / 2, 7 / 100) for k in (1, 2, 3)),
    ],
    [(2 ** (5 - k) / 63, (65 - 96 / 2**k) / 21, 32 / 63 / 2**k) for k in range(6)],  # smooth comb
    [  # discrete comb
        *((2 / 7, (12 * k - 15) / 7, 2 / 7) for k in range(3)),
        *((1 / 21, 2 * k / 7, 1 / 21) for k in (8, 9, 10)),
    ],
]

DISTRIBUTIONS: dict[str, Callable[[], Truth]] = {
    "t3": partial(Textbook, "t", 0.0, 3),
    "mixture": partial(NormalMixture, [(0.35, -1, 0.6), (0.5, 1, 2.5), (0.15, 5, 1.5)]),
    "normal": partial(NormalMixture, _MARRON_WAND[0]),
    "lognormal": partial(Textbook, "lognorm", math.exp(-1), 1),
    "exponential": partial(Textbook, "expon", 0.0),
    "uniform": partial(Textbook, "uniform", 0.5),
    "cone": Cone,
    "uniform_square": partial(SumOfUniforms, 1),
    "sum_of_uniforms": partial(SumOfUniforms, 2),
    **{f"marron_wand_{k}": partial(NormalMixture, parts) for k, parts in enumerate(_MARRON_WAND, 1)},
}
