"""Derivatives in the data's units of a sum of kernels that was made on an asinh scale.

Places u are in bandwidths on the scale, and g(u) is the sum of kernels. With s = rate · (u − center), the data's own
coordinate is x ∝ sinh s, and the density there is f ∝ g / cosh s. The *tilt* T = rate · tanh s is the slope of
log cosh s. Up to a positive factor, derivative k of f with respect to x is

    P₀ = g,    Pₖ₊₁ = Pₖ′ − (k + 1) T Pₖ,

a sum of derivatives of g whose coefficients depend on T alone. With a rate of 0 it is simply derivative k of g.
"""

import math
from typing import NamedTuple

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.base.jit import lean, shared
from shapedens.densities.gaussian_sums import hermite_sums


class Warp(NamedTuple):
    center: float = 0.0
    rate: float = 0.0

    def moved(self, origin: float, unit: float) -> "Warp":
        """The warp in the coordinate (u − origin) / unit."""
        return Warp((self.center - origin) / unit, self.rate * abs(unit)) if self.rate else self

    def tilt(self, places: Floats) -> Floats:
        return self.rate * np.tanh(self.rate * (places - self.center))

    def log_cosh(self, places: Floats) -> Floats:
        """log g − log f, up to a constant."""
        s = self.rate * (places - self.center)
        return np.logaddexp(s, -s) - math.log(2)


STRAIGHT = Warp()


class Mixture(NamedTuple):
    """Sorted kernels and their warp, as compiled code reads them."""

    points: Floats
    masses: Floats
    center: float
    rate: float


@shared
def chain_rule(order: int, tilt: float, rate: float) -> tuple[float, ...]:
    """The coefficients of g, g′, ..., g⁽⁵⁾ in Pₖ, for k = `order`. They follow from T′ = rate² − T²."""
    t, t2, r2 = tilt, tilt * tilt, rate * rate
    if order == 0:
        return 1.0, 0.0, 0.0, 0.0, 0.0, 0.0
    if order == 1:
        return -t, 1.0, 0.0, 0.0, 0.0, 0.0
    if order == 2:
        return 3 * t2 - r2, -3 * t, 1.0, 0.0, 0.0, 0.0
    if order == 3:
        return t * (9 * r2 - 15 * t2), 15 * t2 - 4 * r2, -6 * t, 1.0, 0.0, 0.0
    if order == 4:
        return t2 * (105 * t2 - 90 * r2) + 9 * r2 * r2, t * (55 * r2 - 105 * t2), 45 * t2 - 10 * r2, -10 * t, 1.0, 0.0
    constant, first = t * (t2 * (1050 * r2 - 945 * t2) - 225 * r2 * r2), t2 * (945 * t2 - 735 * r2) + 64 * r2 * r2
    return constant, first, t * (195 * r2 - 420 * t2), 105 * t2 - 20 * r2, -15 * t, 1.0


@lean
def tilt_at(center: float, rate: float, place: float) -> float:
    return rate * math.tanh(rate * (place - center)) if rate else 0.0


class Derivatives(NamedTuple):
    """At one place, in units of the nearest kernel's height there."""

    sums: tuple[float, ...]  # g, g′, ..., g⁽⁵⁾
    nearest: float  # the squared distance to that kernel
    tilt: float
    rate: float


@lean
def derivatives_at(mixture: Mixture, place: float, reach: float) -> Derivatives:
    sums, nearest = hermite_sums(mixture.points, mixture.masses, place, reach)
    return Derivatives(sums, nearest, tilt_at(mixture.center, mixture.rate, place), mixture.rate)


@lean
def warped(at: Derivatives, order: int) -> float:
    """Pₖ, for k = `order`."""
    g = at.sums
    if not at.rate:
        return g[order]
    c = chain_rule(order, at.tilt, at.rate)
    return c[0] * g[0] + c[1] * g[1] + c[2] * g[2] + c[3] * g[3] + c[4] * g[4] + c[5] * g[5]


@shared
def reach_of_sign_changes(order: int, rate: float) -> float:
    """Farther than this from its centre, one kernel's Pₖ keeps its sign: past the last root of Heₖ, plus k tilts."""
    return order - 0.5 + order * rate
