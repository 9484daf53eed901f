import json

import numpy as np
import pytest
from scipy import stats

import shapedens as sd
from tests.solvers.likelihood.problems import ON_LINE, REFERENCE, integral_on_line, some_weights

R_VALUES = json.loads((REFERENCE / "r-values.json").read_text())


def test_grenander_is_the_minimax_of_slopes_of_the_empirical_cdf():
    rng = np.random.default_rng(0)
    x, weights = 2.05 + np.round(rng.exponential(size=60), 1), rng.lognormal(size=60)
    edges = np.r_[2, np.unique(x)]
    cdf = (x <= edges[:, None]) @ weights / weights.sum()
    expected = [
        min(max((cdf[j] - cdf[i]) / (edges[j] - edges[i]) for j in range(k, len(edges))) for i in range(k))
        for k in range(1, len(edges))
    ]
    falling = sd.fit_shape_constrained(x, sd.Decreasing(2), weights=weights)
    rising = sd.fit_shape_constrained(-x, sd.Increasing(-2), weights=weights)
    np.testing.assert_allclose(falling.pdf(edges[1:]), expected)
    np.testing.assert_allclose(rising.pdf(-edges[1:]), expected)
    assert (falling.mode, rising.mode) == (2, -2)
    assert falling.pdf([1.999, x.max() + 1e-9]).tolist() == [0, 0]


@pytest.mark.parametrize("name", R_VALUES)
def test_the_log_concave_likelihood_matches_logcondens(name):
    dataset, column = name.split(".")
    fit = sd.fit_shape_constrained(sd.datasets.load(dataset)[column], "log-concave")
    assert fit.loglik == pytest.approx(R_VALUES[name]["log_concave_loglik"], abs=1e-4)


@pytest.mark.parametrize("kind", ON_LINE)
def test_no_concave_change_improves_a_log_concave_fit(kind):
    rng = np.random.default_rng(list(ON_LINE).index(kind))
    for size in (3, 30, 500):
        x = ON_LINE[kind](rng, size)
        weights = some_weights(rng, len(x))
        fit = sd.fit_shape_constrained(x, "log-concave", weights=weights)
        density = fit.estimate.density
        slopes = np.diff(density.logs) / np.diff(density.edges)
        assert fit.converged
        assert (np.diff(slopes) < 1e-9 * np.abs(slopes).max()).all()
        # At the optimum the mean is the sample's, and E (X − t)⁺ is nowhere above the sample's.
        knots = np.union1d(density.knots, x)
        nodes, shares = np.polynomial.legendre.leggauss(6)
        half = np.diff(knots)[:, None] / 2
        places = (knots[:-1, None] + half * (1 + nodes)).ravel()
        masses = (half * shares).ravel() * fit.pdf(places)
        fitted = (places - x[:, None]).clip(0) @ masses
        observed = np.average((x - x[:, None]).clip(0), axis=1, weights=weights)
        assert (fitted < observed + 1e-6 * x.std()).all()
        assert fitted[x.argmin()] == pytest.approx(observed[x.argmin()], rel=1e-6)


def test_around_far_points_the_penalised_fit_is_the_known_quartic():
    # Euler's equation 2h f⁗ = −λ holds off the points, and f, f′ and f″ vanish at the ends of each bump.
    # Stretching the fit must gain nothing, which makes λ = 3n / 5.
    weights, penalty = np.array([0.5, 1.5]), 0.7
    fit = sd.fit_shape_constrained([0, 100], sd.Smooth(penalty), weights=weights)
    widths = (108 * weights * penalty / 1.2**2) ** 0.2
    u = np.linspace(-1.2, 1.2, 49)
    bump = (1 - np.abs(u)).clip(0) ** 3 * (1 + 3 * np.abs(u))
    for centre, weight, width in zip([0, 100], weights, widths, strict=True):
        np.testing.assert_allclose(fit.pdf(centre + width * u), weight / (1.6 * width) * bump, atol=5e-5)
    np.testing.assert_allclose(fit.modes, [0, 100], atol=1e-3)


@pytest.mark.parametrize(("size", "penalty"), [(30, 0.01), (30, 100), (5000, 50)])
def test_no_nearby_density_has_a_greater_penalised_likelihood(size, penalty):
    x = np.random.default_rng(1).gamma(2, size=size)
    fit = sd.fit_shape_constrained(x, sd.Smooth(penalty))
    t, step = np.linspace(x.min() - 12, x.max() + 12, 20_001, retstep=True)

    def objective(pdf):
        return np.log(pdf(x)).sum() - penalty * np.sum(np.diff(pdf(t), 2) ** 2) / step**3

    best = objective(fit.pdf)
    for centre in np.linspace(x.min() - 3, x.max() + 3, 15):
        other = stats.norm(centre, 0.5)
        assert objective(lambda t, other=other: 0.999 * fit.pdf(t) + 0.001 * other.pdf(t)) < best
    for shift, stretch in [(0.01, 1), (-0.01, 1), (0, 1.01), (0, 0.99)]:
        assert objective(lambda t, a=shift, b=stretch: b * fit.pdf(2 + b * (t - 2) + a)) < best


@pytest.mark.parametrize("kind", ON_LINE)
def test_a_generated_penalised_fit_is_a_density(kind):
    rng = np.random.default_rng(list(ON_LINE).index(kind))
    for penalty in (1e-5, 1, 1e9):
        x = ON_LINE[kind](rng, rng.choice([2, 40, 400]))
        fit = sd.fit_shape_constrained(x, sd.Smooth(penalty), weights=some_weights(rng, len(x)))
        assert fit.converged
        assert np.isfinite(fit.loglik)
        assert integral_on_line(fit) == pytest.approx(1, abs=1e-4 if "outlier" in kind else 1e-8)
        assert fit.pdf(np.add.outer(x, np.linspace(-2, 2, 41))).min() >= 0


def test_a_tail_that_the_penalty_draws_in_is_named():
    losses = sd.datasets.load("danish").iloc[:, -1]
    fit = sd.fit_shape_constrained(losses, "smooth")
    assert fit.ppf(0.99) < 0.9 * np.quantile(losses, 0.99)
    assert "takes mass from isolated values" in " ".join(str(fit.summary()).split())
    light = sd.fit_shape_constrained(np.random.default_rng(0).normal(size=200), "smooth")
    assert "isolated" not in str(light.summary())
