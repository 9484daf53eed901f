import numpy as np
import pytest
from scipy.optimize import minimize

import shapedens as sd
from shapedens.solvers.likelihood import line
from tests.solvers.likelihood.problems import LIPSCHITZ, ON_LINE, excess_slope, integral_on_line, some_weights


@pytest.mark.parametrize("problem", LIPSCHITZ, ids=lambda p: f"{p['method']}-{np.shape(p['x'])}-{p['kappa']}")
def test_the_likelihood_matches_clarabel(problem):
    constraint = sd.Lipschitz(problem["kappa"], problem["norm"])
    fit = sd.fit_shape_constrained(np.array(problem["x"]), constraint, problem["method"])
    assert fit.converged
    assert fit.loglik == pytest.approx(problem["loglik"], abs=1e-3)


@pytest.mark.parametrize("kind", ON_LINE)
def test_generated_fits_are_lipschitz_densities_and_cones_are_the_likelier(kind):
    rng = np.random.default_rng(list(ON_LINE).index(kind))
    for kappa in 10.0 ** np.array([-14, -6, -2, -1, 0, 1, 3, 7]):
        x = ON_LINE[kind](rng, rng.choice([2, 5, 60, 300]))
        weights = some_weights(rng, len(x))
        linear, cones = (
            sd.fit_shape_constrained(x, sd.Lipschitz(kappa), method, weights=weights) for method in ("plmle", "cones")
        )
        for fit in (linear, cones):
            assert fit.converged
            assert fit.estimate.density.support() == (x.min(), x.max())
            if "outlier" not in kind:  # near 1e12 the rule's own nodes are rounded
                assert integral_on_line(fit) == pytest.approx(1, abs=1e-8)
            assert excess_slope(fit, np.r_[x, fit.rvs(100, rng=0)], kappa) < 1e-8
        assert cones.loglik > linear.loglik - 1e-6


def test_cones_are_the_highest_cone():
    x = np.random.default_rng(0).normal(size=40)
    fit = sd.fit_shape_constrained(x, sd.Lipschitz(3), "cones")
    t = np.linspace(x.min(), x.max(), 5000)
    highest = (fit.pdf(x) - 3 * np.abs(t[:, None] - x)).max(axis=1).clip(0)
    assert (highest == 0).any()
    np.testing.assert_allclose(fit.pdf(t), highest, atol=1e-9)


def test_steep_cones_stand_apart_with_their_share_of_the_mass():
    fit = sd.fit_shape_constrained([0, 1, 1, 3], sd.Lipschitz(1e4), "cones", discrete=False)
    # A whole cone of height y holds y² / κ, and one at an end half of that.
    np.testing.assert_allclose(fit.pdf([0, 1, 3]), np.sqrt(1e4 * np.array([2 / 4, 2 / 4, 2 / 4])), rtol=1e-7)


def test_the_weighted_plmle_matches_a_general_solver():
    rng = np.random.default_rng(1)
    x, weights = np.sort(rng.normal(size=12)), rng.uniform(0.2, 3, 12)
    constraints = [
        {"type": "eq", "fun": lambda y: np.trapezoid(y, x) - 1},
        {"type": "ineq", "fun": lambda y: np.tile(0.4 * np.diff(x), 2) - np.r_[np.diff(y), -np.diff(y)]},
    ]
    start, bounds = np.full(12, 1 / np.ptp(x)), [(1e-6, None)] * 12
    best = minimize(lambda y: -weights @ np.log(y), start, bounds=bounds, constraints=constraints, tol=1e-13)
    fit = sd.fit_shape_constrained(x, sd.Lipschitz(0.4), weights=weights)
    np.testing.assert_allclose(fit.pdf(x), best.x, atol=1e-5)


@pytest.mark.parametrize("kappa", [0.02, 0.3, 30])
def test_a_large_plmle_meets_its_dual_bound(kappa):
    x = np.sort(np.random.default_rng(2).normal(size=50_000))
    fit = sd.fit_shape_constrained(x, sd.Lipschitz(kappa))
    # log is concave, so no density gains more than the most that Σ y′ / y − n can be over the class.
    prices, gaps = 1 / fit.pdf(x), np.diff(x)
    cells = (np.r_[gaps, 0] + np.r_[0, gaps]) / 2
    level = prices.sum() / cells.sum()
    bound = level + kappa * gaps @ np.abs(np.cumsum(prices - level * cells)[:-1]) - len(x)
    assert -1e-6 < bound / len(x) < 1e-5


@pytest.mark.parametrize("method", ["plmle", "cones"])
@pytest.mark.parametrize(("kind", "kappa"), [("normal", 0.2), ("cauchy", 1), ("outlier below", 5), ("normal", 1e6)])
def test_grouping_the_gaps_loses_nothing(kind, kappa, method, monkeypatch):
    x = ON_LINE[kind](np.random.default_rng(3), 12_000)
    grouped = sd.fit_shape_constrained(x, sd.Lipschitz(kappa), method)
    monkeypatch.setattr(line, "_DIRECT", len(x))
    whole = sd.fit_shape_constrained(x, sd.Lipschitz(kappa), method)
    assert grouped.converged
    assert whole.converged
    assert grouped.loglik == pytest.approx(whole.loglik, abs=2e-4)
