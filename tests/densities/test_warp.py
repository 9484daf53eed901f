import numpy as np
import pytest
from scipy import stats

from shapedens.densities.adaptive import AdaptiveDensity
from shapedens.densities.kernel import UNBOUNDED, KernelDensity
from shapedens.densities.scales import Asinh
from shapedens.densities.sign_changes import locate_sign_changes
from shapedens.densities.warp import Warp, chain_rule
from tests.shape_checks import count_peaks, curve


@pytest.mark.parametrize("order", range(6))
def test_the_chain_rule_gives_the_derivatives_of_a_power_of_x(order):
    """g = exp(3 s) cosh s is the density f = (x + √(1 + x²))³, whose derivatives come from Cauchy's integral."""
    rate, s = 0.7, 0.4
    g = [((4 * rate) ** j * np.exp(4 * s) + (2 * rate) ** j * np.exp(2 * s)) / 2 for j in range(6)]
    ours = np.dot(chain_rule(order, rate * np.tanh(s), rate), g) / (rate**order * np.cosh(s) ** (order + 1))
    circle = 0.5 * np.exp(2j * np.pi * np.arange(64) / 64)
    coefficient = np.mean(np.exp(3 * np.arcsinh(np.sinh(s) + circle)) / circle**order).real
    assert ours == pytest.approx(coefficient * np.prod(np.arange(1, order + 1)), rel=1e-9)


@pytest.mark.parametrize("order", [1, 2, 3])
@pytest.mark.parametrize("rate", [0.05, 0.5, 2])
def test_sign_changes_are_those_of_the_curve_in_the_datas_units(order, rate):
    for seed in range(10):
        points = np.sort(np.random.default_rng(seed).normal(1, 2.5, 6))
        density = AdaptiveDensity(KernelDensity(points, 1.0), Asinh(0.0, 1.0, 1 / rate), UNBOUNDED)
        x, values = curve(density, order)
        expected = density.scale.forward(x[np.flatnonzero(np.diff(np.sign(values)))])
        found = locate_sign_changes(points, np.ones(6), order, -np.inf, np.inf, warp=Warp(0.0, rate))[1]
        assert found[np.abs(found[:, None] - points).min(axis=1) < 6] == pytest.approx(
            expected[np.abs(expected[:, None] - points).min(axis=1) < 6], abs=0.011
        )
        assert len(density.modes) >= count_peaks(curve(density)[1])


def test_one_adaptive_kernel_is_johnsons_distribution():
    density = AdaptiveDensity(KernelDensity(np.array([1.2]), 1.8), Asinh(5.0, 2.0, 3.0), UNBOUNDED)
    truth, t = stats.johnsonsu(-1.2 / 1.8, 3 / 1.8, 5, 2), np.array([-40, 0, 5, 9, 200])
    levels = np.array([1e-12, 0.01, 0.5, 0.99])
    assert density.pdf(t) == pytest.approx(truth.pdf(t), rel=1e-10)
    assert density.cdf(t) == pytest.approx(truth.cdf(t), rel=1e-8)
    assert density.ppf(levels) == pytest.approx(truth.ppf(levels), rel=1e-8)
    assert density.moments()[:2] == pytest.approx((truth.mean(), truth.std()), rel=1e-8)
