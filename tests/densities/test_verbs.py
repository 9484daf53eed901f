"""The verbs that every density on the line shares, against formulas and slow obvious versions."""

import math

import numpy as np
import pytest
from scipy import stats

import shapedens as sd
from shapedens.densities.kernel import KernelDensity
from shapedens.densities.scales import Asinh, Log
from shapedens.densities.transformed import Transformed

DATA = np.random.default_rng(0).gamma(2, size=150)
OPTIONS = [
    {},
    {"bandwidth": 0.2},
    {"transform": "log"},
    {"constraint": sd.Modes(3), "bandwidth": 0.15},
    {"constraint": sd.Bounded(0, 12)},
    {"method": "adjusted"},
    {"constraint": "decreasing"},
    {"constraint": "log-concave"},
    {"constraint": sd.Smooth(1)},
    {"constraint": sd.Lipschitz(0.3)},
    {"constraint": sd.Lipschitz(0.3), "method": "cones"},
]
NORMAL = KernelDensity(np.zeros(1), 1.0)


@pytest.fixture(params=OPTIONS, ids=str, scope="module")
def density(request):
    return sd.fit_shape_constrained(DATA, **request.param).estimate.density


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (NORMAL, stats.norm()),
        (Transformed(NORMAL, Log()), stats.lognorm(1)),
        (Transformed(KernelDensity(np.zeros(1), 0.5), Asinh(3, 2)), stats.johnsonsu(0, 2, 3, 2)),
        (KernelDensity(np.zeros(1), 1.0, bounds=(0, np.inf)), stats.halfnorm()),
    ],
)
def test_the_verbs_are_scipys(ours, theirs):
    for verb in ("mean", "std", "var", "median", "support", "entropy", "stats"):
        assert getattr(ours, verb)() == pytest.approx(getattr(theirs, verb)(), abs=1e-8)
    assert ours.stats("ks") == pytest.approx(theirs.stats("ks"), rel=1e-3, abs=1e-8)
    assert [ours.moment(k) for k in range(4)] == pytest.approx([theirs.moment(k) for k in range(4)], abs=1e-8)
    for verb in ("logcdf", "logsf"):
        places = theirs.ppf([1e-6, 0.4, 1 - 1e-12])
        assert getattr(ours, verb)(places) == pytest.approx(getattr(theirs, verb)(places), rel=1e-6, abs=0)
    q = np.r_[0.9, 0.3, 10.0 ** -np.array([2.9, 3, 3.1, 8, 17, 60, 200])]
    assert ours.isf(q) == pytest.approx(theirs.isf(q), rel=1e-8)
    assert ours.sf(theirs.isf(q)) == pytest.approx(q, rel=1e-7, abs=0)
    assert ours.hazard(theirs.isf(q)) == pytest.approx(theirs.pdf(theirs.isf(q)) / q, rel=1e-6, abs=0)
    assert np.array(ours.interval([0.5, 0.99])) == pytest.approx(np.array(theirs.interval([0.5, 0.99])))
    assert ours.expect(math.cos, 0.5, 4, True) == pytest.approx(theirs.expect(math.cos, lb=0.5, ub=4, conditional=True))
    assert ours.sf([-np.inf, np.inf, 1e308]).tolist() == [1, 0, 0]
    assert tuple(ours.isf([1, 0])) == theirs.support()


def test_a_value_is_scored_by_its_probability_where_it_has_one():
    spending = sd.fit_shape_constrained(np.r_[np.zeros(50), DATA])
    assert spending.logscore([0, 2]) == pytest.approx([math.log(0.25), spending.logpdf(2)])
    counts = sd.fit_shape_constrained(DATA.round())
    np.testing.assert_allclose(
        counts.logscore([1, 1.5, -1, np.nan]), [math.log(counts.pmf(1)), -np.inf, -np.inf, np.nan]
    )
    assert counts.entropy() == pytest.approx(stats.entropy(counts.pmf(np.arange(100))))


def test_scipy_can_draw_from_a_fit():
    fit = sd.fit_shape_constrained(DATA)
    assert fit.rvs(3, random_state=1).tolist() == fit.rvs(3, rng=1).tolist()
    assert stats.kstest(fit.rvs(2000, random_state=np.random.RandomState(0)), fit.cdf).pvalue > 0.001


@pytest.mark.parametrize("constraint", ["unimodal", sd.Lipschitz(0.3)])
def test_the_outline_of_a_region_is_closed_and_has_its_level_and_area(constraint):
    fit = sd.fit_shape_constrained(np.column_stack((DATA, DATA + np.roll(DATA, 1))), constraint)
    paths = (region := fit.hdr(0.6)).boundary()
    assert all((path[0] == path[-1]).all() for path in paths)
    assert np.median(fit.pdf(np.vstack(paths))) == pytest.approx(region.level, rel=0.01)
    area = sum(x[:-1] @ y[1:] - x[1:] @ y[:-1] for x, y in map(np.transpose, paths)) / 2
    assert abs(area) == pytest.approx(region.area, rel=0.02)


def test_the_far_tail_of_a_mixture():
    centers = np.random.default_rng(0).normal(size=5000)
    t = centers.max() + np.array([0.1, 1, 3, 6])
    exact, density = stats.norm.sf(t[:, None], centers, 0.2).mean(axis=1), KernelDensity(centers, 0.2)
    assert density.sf(t) == pytest.approx(exact, rel=1e-7, abs=0)
    assert density.isf(exact) == pytest.approx(t)
    assert NORMAL.expect(lb=20, conditional=True) == pytest.approx(stats.truncnorm(20, np.inf).mean())


def test_the_verbs_agree_with_each_other(density):
    q = np.array([0.7, 0.01, 1e-4, 1e-9])
    assert density.sf(density.isf(q)) == pytest.approx(q, rel=1e-5, abs=0)
    assert density.cdf(density.isf(q)) == pytest.approx(1 - q, abs=1e-10)
    assert density.expect() == pytest.approx(density.mean())
    assert density.expect(lambda x: (x - 2) ** 2) == pytest.approx(density.var() + (density.mean() - 2) ** 2)
    assert density.expect(lambda x: 1 if x > 2.345 else 0) == pytest.approx(density.sf(2.345), abs=1e-6)


@pytest.mark.parametrize("share", [0.1, 0.6, 0.97])
def test_the_highest_density_region_is_the_shortest(density, share):
    low, high = np.transpose(density.hdr(share))
    assert np.sum(density.cdf(high) - density.cdf(low)) == pytest.approx(share, abs=1e-8)
    assert len(low) <= len(density.modes)
    grid, step = np.linspace(-2, 14, 160_001, retstep=True)
    highest_first = np.sort(density.pdf(grid))[::-1] * step
    assert np.sum(high - low) == pytest.approx(step * np.searchsorted(np.cumsum(highest_first), share), abs=3e-3)


@pytest.mark.parametrize(
    ("verb", "arguments", "message"),
    [
        ("hdr", [90], "share must be between 0 and 1"),
        ("interval", [95], "confidence must be from 0 to 1"),
        ("expect", [None, 2, 1], "lb must be at most ub"),
        ("expect", [3], "func must be"),
        ("sf", ["a"], "numbers"),
    ],
)
def test_bad_arguments(verb, arguments, message):
    with pytest.raises(sd.ShapedensError, match=message):
        getattr(NORMAL, verb)(*arguments)
