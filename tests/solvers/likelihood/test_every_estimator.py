"""What holds for all the likelihood estimators with their default settings."""

import pickle

import numpy as np
import pytest
from scipy import stats
from scipy.integrate import quad

import shapedens as sd
from shapedens.inference.risk.ise import integrated_squared_error
from tests.solvers.likelihood.problems import integral_on_line

FREE = [("lipschitz", "plmle"), ("lipschitz", "cones"), ("log-concave", None), ("smooth", None)]
ALL = [*FREE, ("decreasing", None)]
TUNED = [("lipschitz", "plmle"), ("lipschitz", "cones"), ("smooth", None)]
RIVERS = sd.datasets.load("rivers")["miles"].to_numpy(float)
FAITHFUL = sd.datasets.load("faithful").to_numpy(float)[:40]
NORMAL = sd.datasets.distribution("normal")
Z = stats.norm.ppf((np.arange(200) + 0.5) / 200)


@pytest.mark.parametrize(("constraint", "method"), ALL)
def test_cdf_ppf_rvs_and_modes_agree_with_the_pdf(constraint, method):
    fit = sd.fit_shape_constrained(RIVERS[:25], constraint, method)
    knots = fit.estimate.density.knots
    assert integral_on_line(fit) == pytest.approx(1, abs=1e-10)
    for t in (300.0, 555.5, 1200.0):
        area = quad(fit.pdf, knots[0], t, points=knots[knots < t], limit=2000, epsabs=1e-11)[0]
        assert fit.cdf(t) == pytest.approx(area, abs=1e-9)
    q = np.r_[1e-9, np.linspace(0.01, 0.99, 99), 1 - 1e-9]
    np.testing.assert_allclose(fit.cdf(fit.ppf(q)), q, atol=1e-12)
    assert stats.kstest(fit.rvs(3000, rng=0), fit.cdf).pvalue > 1e-3
    assert fit.pdf(fit.mode) >= fit.pdf(np.linspace(0, 1500, 30_001)).max() * (1 - 1e-12)
    assert (fit.pdf(fit.modes) >= fit.pdf(np.add.outer([-1e-3, 1e-3], fit.modes))).all()
    assert fit.pdf([-1e300, 1e300]).tolist() == [0, 0]
    assert fit.cdf([-1e300, 1e300]).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("x", "constraint", "method"),
    [(RIVERS, *choice) for choice in FREE] + [(FAITHFUL, *choice) for choice in FREE[:2]],
)
def test_the_fit_follows_the_units_and_ignores_the_order(x, constraint, method):
    fit = sd.fit_shape_constrained(x, constraint, method)
    heights = fit.pdf(x)
    for factor, offset in [(1e-9, 0), (1, 1.7e9), (-1, 0), (np.array([-1e6, 1e-3])[: x.ndim], 0)]:
        moved = sd.fit_shape_constrained(x * factor + offset, constraint, method)
        jacobian = np.abs(factor * np.ones(x.ndim)).prod()
        np.testing.assert_allclose(moved.pdf(x * factor + offset) * jacobian, heights, rtol=1e-5)
    shuffled = sd.fit_shape_constrained(np.random.default_rng(0).permutation(x), constraint, method)
    again = sd.fit_shape_constrained(x, fit.constraint, method)
    for same in (shuffled, again, pickle.loads(pickle.dumps(fit))):
        np.testing.assert_array_equal(same.pdf(x), heights)


@pytest.mark.parametrize(
    ("shape", "constraint", "method"),
    [
        ((), sd.Lipschitz(0.5), "plmle"),
        ((), sd.Lipschitz(0.5), "cones"),
        ((), "decreasing", None),
        ((), "log-concave", None),
        ((2,), sd.Lipschitz(0.2), "plmle"),
        ((2,), sd.Lipschitz(0.2), "cones"),
    ],
)
def test_whole_weights_act_as_repeats(shape, constraint, method):
    rng = np.random.default_rng(1)
    x, counts = rng.gamma(2, size=(30, *shape)), rng.integers(0, 4, 30)
    weighted = sd.fit_shape_constrained(x, constraint, method, weights=counts)
    repeated = sd.fit_shape_constrained(x.repeat(counts, axis=0), constraint, method)
    np.testing.assert_allclose(weighted.pdf(x), repeated.pdf(x), rtol=1e-6)


@pytest.mark.parametrize(("constraint", "method"), FREE)
@pytest.mark.parametrize("x", [[0, 1], [0] * 9 + [3, 8], [1, 2, 4, 7, 8, 9, 15]], ids=len)
def test_a_handful_of_points_gets_a_fit(x, constraint, method):
    fit = sd.fit_shape_constrained(x, constraint, method, atoms=[])
    assert fit.converged
    assert np.isfinite(fit.loglik)
    assert integral_on_line(fit) == pytest.approx(1, abs=1e-10)


@pytest.mark.parametrize(("constraint", "method"), TUNED)
@pytest.mark.parametrize("outlier", [1e5, 1e12, -1e12])
def test_an_outlier_leaves_the_bulk_as_it_was(outlier, constraint, method):
    fit = sd.fit_shape_constrained(np.append(Z, outlier), constraint, method)
    assert fit.converged
    assert np.isfinite(fit.loglik)
    np.testing.assert_allclose(fit.pdf(Z), stats.norm.pdf(Z), atol=0.06)


def test_quantiles_keep_their_digits_at_the_end_of_a_very_long_piece():
    weights = np.append(np.ones(200), 1e-11)
    fit = sd.fit_shape_constrained(np.append(Z, -1e12), "log-concave", weights=weights)
    np.testing.assert_allclose(fit.cdf(fit.ppf([0.1, 0.5, 0.9])), [0.1, 0.5, 0.9], atol=1e-12)


@pytest.mark.parametrize(("constraint", "method"), TUNED)
@pytest.mark.parametrize("noise", [0, 1e-9])
def test_cross_validation_does_not_chase_rounding(noise, constraint, method):
    rng = np.random.default_rng(2)
    x = np.round(2 * rng.normal(size=10_000)) / 2 + noise * rng.normal(size=10_000)
    # Cones have a tooth at every recorded value whatever κ is, so the yardstick is the best fixed choice.
    fixed = [sd.Smooth(h) for h in 3.0 ** np.arange(9)] if method is None else map(sd.Lipschitz, 0.8 ** np.arange(10))
    chosen, *others = (
        integrated_squared_error(sd.fit_shape_constrained(x, option, method), NORMAL) for option in (constraint, *fixed)
    )
    assert chosen < min(others) + 5e-4


@pytest.mark.parametrize(("constraint", "method"), TUNED)
def test_cross_validation_does_not_chase_repeated_rows(constraint, method):
    x = np.random.default_rng(3).normal(size=300).repeat(2)
    assert integrated_squared_error(sd.fit_shape_constrained(x, constraint, method), NORMAL) < 0.01


@pytest.mark.parametrize("method", ["plmle", "cones"])
def test_in_a_large_sample_the_chosen_kappa_is_near_the_true_slope(method):
    fit = sd.fit_shape_constrained(np.random.default_rng(4).random((2, 20_000)).sum(axis=0), "lipschitz", method)
    assert 0.9 < fit.kappa / fit.constraint.scale**2 < 1.6


def test_kappa_applies_to_the_scaled_columns():
    chosen = sd.fit_shape_constrained(FAITHFUL, "lipschitz")
    np.testing.assert_allclose(chosen.constraint.scale, FAITHFUL.std(axis=0, ddof=1))
    scaled = FAITHFUL / chosen.constraint.scale
    by_hand = sd.fit_shape_constrained(scaled, sd.Lipschitz(chosen.kappa))
    assert by_hand.constraint.scale == (1, 1)
    np.testing.assert_allclose(by_hand.pdf(scaled), chosen.pdf(FAITHFUL) * np.prod(chosen.constraint.scale))
