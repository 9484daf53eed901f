import numpy as np
import pytest
from scipy import optimize, stats

import shapedens as sd
from shapedens.solvers import interior, penalties
from tests.generated import REFERENCE, problem
from tests.shape_checks import assert_has_shape

fit = sd.fit_shape_constrained


def test_reference_problems():
    for case in REFERENCE[::3]:
        x, h = np.array(case["x"]), case["bandwidth"]
        reweighted, adjusted = (fit(x, method=method, bandwidth=h) for method in ("reweight", "adjusted"))
        assert_has_shape(reweighted)
        assert_has_shape(adjusted)
        assert np.array_equal(reweighted.sharpened, x)
        assert adjusted.objective_value <= 1.01 * reweighted.objective_value + 1e-6  # it has more freedom


@pytest.mark.parametrize("seed", range(60))
def test_reweighting_generated_problems(seed):
    x, h = problem(seed, largest=60)
    assert_has_shape(fit(x, ["unimodal", "bimodal", "bell"][seed % 3], "reweight", bandwidth=h))


@pytest.mark.parametrize("case", [REFERENCE[k] for k in (0, 8, 50)], ids=lambda case: case["id"])
def test_the_weights_are_those_of_a_dense_program(case):
    x = np.array(case["x"]) / case["bandwidth"]
    ours = fit(x, method="reweight", bandwidth=1)
    weights, even = ours.to_frame()["kernel_weight"].to_numpy(), np.full(len(x), 1 / len(x))
    overlaps = stats.norm.pdf(x[:, None], x, np.sqrt(2))
    assert weights.sum() == pytest.approx(1)
    assert ours.objective_value == pytest.approx((weights - even) @ overlaps @ (weights - even))

    t = np.arange(x.min(), x.max(), 0.05)
    slopes = np.sign(ours.mode - t)[:, None] * (x - t[:, None]) * stats.norm.pdf(x - t[:, None])
    slopes = slopes[np.abs(t - ours.mode) > 0.1]
    theirs = optimize.minimize(
        lambda w: (1e3 * (w - even) @ overlaps @ (w - even), 2e3 * overlaps @ (w - even)),
        weights,
        jac=True,
        method="SLSQP",
        bounds=[(0, 1)] * len(x),
        constraints=[optimize.LinearConstraint(slopes, 0), optimize.LinearConstraint(np.ones(len(x)), 1, 1)],
        options={"ftol": 1e-12, "maxiter": 500},
    )
    assert ours.objective_value == pytest.approx(theirs.fun / 1e3, rel=0.03)


def test_adjusted_comes_close_to_the_nearest_unimodal_function():
    x = sd.datasets.load("faithful")["eruptions"]
    adjusted = fit(x, method="adjusted", bandwidth=0.15)
    t, step = np.linspace(0, 7, 1400, retstep=True)
    kde, peak = adjusted.unsharpened.pdf(t), np.searchsorted(t, adjusted.mode)
    nearest = np.r_[
        optimize.isotonic_regression(kde[:peak]).x, optimize.isotonic_regression(kde[peak:], increasing=False).x
    ]
    least = step * ((nearest - kde) ** 2).sum()
    assert least <= adjusted.objective_value <= 1.15 * least


def test_adjusted_keeps_density_on_a_far_outlier():
    x = np.r_[stats.norm.ppf(np.arange(0.5, 50) / 50), 30]
    assert fit(x, method="adjusted", bandwidth="shape").pdf(29) > 1e-4
    assert fit(x, bandwidth="shape").pdf(29) < 1e-100


@pytest.mark.parametrize("outlier", [1e5, 1e12])
def test_adjusted_keeps_the_mass_of_an_extreme_outlier_in_the_tail(outlier):
    x = np.r_[stats.norm.ppf(np.arange(0.5, 200) / 200), outlier]
    result = fit(x, method="adjusted", bandwidth=0.3)
    assert_has_shape(result)
    assert 1 - result.cdf(10) == pytest.approx(1 / 201, rel=0.05)
    assert_has_shape(fit(x, method="reweight", bandwidth=0.3))


def test_adjusted_keeps_a_long_tail():
    x = np.random.default_rng(0).lognormal(10, 1.5, 5000)
    for bandwidth in None, "shape":
        assert fit(x, method="adjusted", bandwidth=bandwidth).ppf(0.99) == pytest.approx(np.quantile(x, 0.99), rel=0.15)
    for method in "adjusted", "reweight":
        assert fit(x, method=method).pdf(x).min() > 0


def test_convergence_is_measured(monkeypatch):
    x = sd.datasets.load("rivers")["miles"]
    assert fit(x, method="adjusted", bandwidth=60).converged
    monkeypatch.setattr(interior, "_iterate", lambda *arguments, run=interior._iterate: (run(*arguments)[0], 1.0, 1.0))
    with pytest.warns(sd.ShapedensWarning, match="not converged"):
        assert not fit(x, method="adjusted", bandwidth=60).converged


@pytest.mark.parametrize("seed", range(5))
def test_the_interior_point_method_matches_a_dense_solver(seed):
    rng, count = np.random.default_rng(seed), 12
    low = np.arange(count - 2)
    squares = interior.BandedMatrix(np.arange(count), np.ones(count, np.int64), rng.uniform(0.5, 2, (count, 1)))
    rows, dense = (
        interior.BandedMatrix(low, np.full(count - 2, 3), rng.normal(size=(count - 2, 3))),
        np.zeros((count - 2, count)),
    )
    dense[low[:, None], low[:, None] + np.arange(3)] = rows.entries
    values = rng.normal(size=count - 2)
    penalty = penalties.squares(np.ones(count))
    ours, _, _, converged = interior.minimise(penalty, squares, rows, values, np.ones((1, count)), np.array([0.5]))
    conditions = [optimize.LinearConstraint(dense, -values), optimize.LinearConstraint(np.ones(count), 0.5, 0.5)]
    theirs = optimize.minimize(
        lambda d: ((squares.entries[:, 0] * d) ** 2).sum(), np.zeros(count), constraints=conditions
    )
    assert converged
    assert (dense @ ours + values).min() >= -1e-12
    assert ((squares.entries[:, 0] * ours) ** 2).sum() == pytest.approx(theirs.fun, rel=1e-3)


def test_a_shape_that_weights_cannot_reach_is_an_error():
    with pytest.raises(sd.ShapedensError, match="No weights were found"):
        fit([0, 1, 2], sd.Unimodal(10), "reweight", bandwidth=1)


def test_a_large_sample_is_adjusted_less_than_sharpening_changes_it():
    x = np.random.default_rng(1).standard_t(3, 30_000)
    sharpened = fit(x, bandwidth="shape")
    assert fit(x, method="adjusted", bandwidth="shape").objective_value < sd.ISE()(
        sharpened.sharpened, x, sharpened.bandwidth
    )


@pytest.mark.filterwarnings("ignore:.*not converged")
@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize("n", [300, 3000])
def test_an_adjusted_bell_follows_a_narrow_peak(strict, n):
    x = sd.datasets.distribution("mixture").rvs(n, rng=0)
    adjusted, sharpened = (fit(x, sd.Bell(strict), method, bandwidth="shape") for method in ("adjusted", None))
    assert_has_shape(adjusted)
    assert adjusted.objective_value < sd.ISE()(sharpened.sharpened, x, sharpened.bandwidth)


@pytest.mark.parametrize("constraint", [sd.Unimodal(5000), [sd.Symmetric(5000), "unimodal"]], ids=str)
def test_a_mode_far_from_all_data_is_reached_by_a_plateau(constraint):
    result = fit(stats.norm.ppf(np.arange(0.5, 50) / 50), constraint, "adjusted", bandwidth=0.5)
    assert result.pdf(2500) * (5000 + 5000 * isinstance(constraint, list)) == pytest.approx(1, abs=0.02)
    assert result.pdf(5000) >= result.pdf(2500) >= result.pdf(100)


def test_a_strict_bell_has_no_faint_hump_in_a_long_tail():
    x, h = problem(7032, largest=2500)
    weights = np.random.default_rng([7032, 2]).lognormal(0, 1, len(x))
    assert_has_shape(fit(x, sd.Bell(strict=True), "adjusted", bandwidth=h, weights=weights))


def test_the_shape_survives_rounding_to_coarse_units():
    x = 1e15 + sd.datasets.load("rivers")["miles"]
    assert len(fit(x, method="adjusted", bandwidth="shape").modes) == 1
    assert len(fit(x, "bimodal", "adjusted", bandwidth="shape").modes) <= 2
