"""The mixture of B-splines with normal tails, against scipy's B-splines and quadrature."""

from itertools import pairwise

import numpy as np
import pytest
from scipy import integrate, interpolate

from shapedens.densities.spline import SplineBasis, SplineDensity, Tail
from shapedens.solvers.masses.derivatives import Derivatives


def random_curve(seed):
    """Uneven knots and heights. The lower tail is whole, cut off or missing, in turn."""
    rng = np.random.default_rng(seed)
    knots, room = rng.uniform(0.1, 1, 12).cumsum() - 3, [np.inf, 0.4, 0.0][seed % 3]
    basis = SplineBasis(5.0, 2.0, knots, (Tail(0.3, room), Tail(0.5, np.inf)), (5 + 2 * (knots[0] - room), np.inf))
    return SplineDensity(basis, rng.dirichlet(np.ones(14)))


def in_scipy(curve):
    return interpolate.BSpline(curve.basis.padded, curve.heights, 3)


@pytest.mark.parametrize("seed", range(9))
def test_the_curve_and_its_derivatives_are_scipys(seed):
    curve = random_curve(seed)
    places, spline = np.linspace(*curve.basis.knots[[0, -1]], 50)[1:-1], in_scipy(curve)
    assert curve.pdf(5 + 2 * places) == pytest.approx(spline(places) / 2)
    for order in (1, 2, 3):
        own = Derivatives(curve.basis).coefficients(order).terms(curve.heights).sum(axis=1)
        assert own == pytest.approx(spline.derivative(order).c[: len(own)])


@pytest.mark.parametrize("seed", range(9))
def test_the_cdf_is_the_integral_and_the_quantiles_invert_it(seed):
    curve = random_curve(seed)
    cuts = np.r_[max(curve.support()[0], -100), curve.basis.restore(curve.basis.knots), 100]
    areas = np.cumsum([integrate.quad(curve.pdf, *ends)[0] for ends in pairwise(cuts)])
    assert curve.cdf(cuts[1:]) == pytest.approx(areas, abs=1e-9)
    assert areas[-1] == pytest.approx(1)
    levels = np.array([1e-9, 1e-4, 0.2, 0.5, 0.9])
    assert curve.cdf(curve.ppf(levels)) == pytest.approx(levels, rel=1e-5)
    assert curve.sf(curve.isf(levels)) == pytest.approx(levels, rel=1e-5)


@pytest.mark.parametrize("seed", range(30))
def test_the_modes_are_those_of_a_fine_grid(seed):
    curve = random_curve(seed)
    t = np.linspace(-3, 25, 280_001)
    heights = curve.pdf(t)
    peaks = t[1:-1][(heights[1:-1] > heights[:-2]) & (heights[1:-1] > heights[2:])]
    assert curve.modes == pytest.approx(peaks, abs=2e-4)
