import numpy as np
import pytest
from scipy import integrate, special, stats

from shapedens.densities.gaussian_sums import compress
from shapedens.densities.kernel import KernelDensity
from shapedens.densities.scales import Log
from shapedens.densities.sign_changes import locate_sign_changes
from shapedens.densities.transformed import Transformed
from tests.shape_checks import count_peaks, curve


@pytest.mark.parametrize("n", [1, 7, 300, 20_000])
def test_evaluation_matches_the_plain_sum(n):
    rng = np.random.default_rng(n)
    x, weights, t = np.round(rng.standard_t(3, n), 3), rng.lognormal(size=n), np.linspace(-9, 9, 101)
    density, shares = KernelDensity(x, 0.2, weights), weights / weights.sum()
    kernels = stats.norm(x, 0.2)
    assert np.allclose(density.pdf(t), kernels.pdf(t[:, None]) @ shares, rtol=0, atol=1e-12)
    assert np.allclose(density.cdf(t), kernels.cdf(t[:, None]) @ shares, rtol=0, atol=1e-12)
    far = np.r_[t, -500.0, 1e4]
    assert np.allclose(
        density.logpdf(far), special.logsumexp(kernels.logpdf(far[:, None]), b=shares, axis=1), rtol=1e-7
    )


def test_the_density_is_zero_and_not_infinite_very_far_away():
    density = KernelDensity(np.r_[np.linspace(-2, 2, 300), 1e12], 0.3)
    t = np.geomspace(1e3, 1e300, 200_000)
    assert not density.pdf(np.r_[t, -t]).any()
    assert np.allclose(density.cdf(t[t > 1e13]), 1)


@pytest.mark.parametrize("bounds", [(-np.inf, np.inf), (0, np.inf), (-np.inf, 1), (0, 1)])
@pytest.mark.parametrize("bandwidth", [0.02, 0.3, 4])
def test_reflection_keeps_the_mass_and_the_verbs_agree(bounds, bandwidth):
    density = KernelDensity(np.random.default_rng(0).beta(1, 2, 40), bandwidth, bounds=bounds)
    places, values = curve(density)
    assert np.allclose(density.pdf(places), values, atol=1e-10)
    assert integrate.simpson(values, x=places) == pytest.approx(1, abs=1e-6)
    levels = np.array([1e-9, 0.01, 0.5, 0.999])
    assert np.allclose(density.cdf(density.ppf(levels)), levels, rtol=1e-6, atol=1e-14)
    assert stats.kstest(density.rvs(4000, rng=1), density.cdf).pvalue > 1e-3
    assert len(density.modes) == count_peaks(values)


def test_compression_keeps_weights_positive_with_ties():
    points = np.sort(np.r_[np.zeros(500), np.full(300, 0.4), np.random.default_rng(0).normal(size=3000)])
    nodes, weights = compress(points, np.ones(len(points)))
    assert len(nodes) < 120
    assert weights.min() > 0
    assert weights @ nodes**6 == pytest.approx((points**6).sum())


@pytest.mark.parametrize(("distance", "count"), [(2 - 1e-5, 1), (2 + 1e-5, 3), (1e9, 3)])
@pytest.mark.parametrize("shift", [0.0, 0.13, 0.31])
def test_two_kernels_part_at_exactly_two_bandwidths(distance, count, shift):
    points = shift + np.array([0, distance])
    assert len(locate_sign_changes(points, np.ones(2), 1, -np.inf, np.inf)[1]) == count


@pytest.mark.parametrize("order", [1, 2, 3])
def test_one_kernel_turns_at_the_roots_of_the_hermite_polynomial(order):
    first, places = locate_sign_changes(np.array([0.3]), np.ones(1), order, -np.inf, np.inf)
    assert first == 1
    assert np.allclose(places, 0.3 + special.roots_hermitenorm(order)[0])


def test_the_exponential_of_one_kernel_is_lognormal():
    density, truth = Transformed(KernelDensity(np.array([0.5]), 0.7), Log()), stats.lognorm(0.7, scale=np.exp(0.5))
    t = np.array([-1, 0, 0.2, 1, 9])
    assert np.allclose([density.pdf(t), density.cdf(t)], [truth.pdf(t), truth.cdf(t)])
    assert density.mode == pytest.approx(np.exp(0.5 - 0.49), rel=1e-6)
    assert density.moments()[:2] == pytest.approx((truth.mean(), truth.std()))
