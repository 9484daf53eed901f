import math

import numpy as np
import pytest
from scipy import stats
from scipy.interpolate import LinearNDInterpolator
from scipy.spatial import ConvexHull, Delaunay

import shapedens as sd
from tests.solvers.likelihood.problems import JOINT, excess_slope, grid, nodes_on_hull, some_weights

KAPPAS = 10.0 ** np.array([-12, -4, -1.5, 0, 2, 9])


def mesh_corners(fit):
    density = fit.estimate.density
    return density.vertices[density.mesh.simplices]


@pytest.mark.parametrize(("dim", "norm"), [(2, 2), (2, "inf"), (3, 2)])
@pytest.mark.parametrize("kind", JOINT)
def test_a_generated_plmle_is_a_lipschitz_density_on_the_hull(kind, dim, norm):
    rng = np.random.default_rng(list(JOINT).index(kind))
    for kappa in KAPPAS:
        x = JOINT[kind](rng, dim)
        fit = sd.fit_shape_constrained(x, sd.Lipschitz(kappa, norm), weights=some_weights(rng, len(x)))
        assert fit.converged
        assert np.isfinite(fit.loglik)
        corners = mesh_corners(fit)
        volumes = np.abs(np.linalg.det(corners[:, 1:] - corners[:, :1])) / math.factorial(dim)
        assert volumes.sum() == pytest.approx(ConvexHull(x).volume, rel=1e-6)
        assert volumes @ fit.pdf(corners.mean(axis=1)) == pytest.approx(1, abs=1e-8)
        # Close pairs of places would show a jump between two simplices that do not match.
        places = np.r_[x, fit.rvs(100, rng=0)]
        places = np.r_[places, places + 1e-3 * (places[::-1] - places)]
        assert excess_slope(fit, places, kappa, 2 if norm == 2 else 1) < 1e-6


def test_a_plmle_on_a_cubic_grid_has_no_jump_across_a_face():
    rng = np.random.default_rng(0)
    x = grid(4, 3)
    fit = sd.fit_shape_constrained(x, sd.Lipschitz(1e3), weights=rng.lognormal(size=len(x)))
    for axis in np.eye(3):
        on_face = rng.uniform(0, 0.3, (500, 3)) * (1 - axis) + 0.1 * axis
        np.testing.assert_allclose(fit.pdf(on_face + 1e-9 * axis), fit.pdf(on_face - 1e-9 * axis), atol=1e-5)


@pytest.mark.parametrize("dim", [2, 3, 4])
def test_the_plmle_is_linear_on_the_delaunay_simplices_and_zero_outside(dim):
    rng = np.random.default_rng(dim)
    x = rng.normal(size=(50, dim)) * np.arange(1, dim + 1)
    fit = sd.fit_shape_constrained(x, sd.Lipschitz(0.01))
    places = 1.5 * rng.normal(size=(2000, dim))
    expected = LinearNDInterpolator(Delaunay(x), fit.pdf(x), fill_value=0)(places)
    assert 0.05 < np.mean(expected > 0) < 0.95
    np.testing.assert_allclose(fit.pdf(places), expected, atol=1e-12)


@pytest.mark.parametrize("kind", JOINT)
def test_generated_cones_are_a_lipschitz_density_likelier_than_the_plmle(kind):
    rng = np.random.default_rng(list(JOINT).index(kind))
    for kappa in KAPPAS:
        x = JOINT[kind](rng, 2)
        weights = some_weights(rng, len(x))
        linear, cones = (
            sd.fit_shape_constrained(x, sd.Lipschitz(kappa), method, weights=weights) for method in ("plmle", "cones")
        )
        assert cones.converged
        assert cones.loglik > linear.loglik - 1e-5
        assert excess_slope(cones, np.r_[x, cones.rvs(100, rng=0)], kappa) < 1e-6


@pytest.mark.parametrize(
    ("kind", "kappa"),
    [("normal", 1e-3), ("normal", 0.1), ("normal", 2), ("grid", 10), ("turned grid", 1), ("ties", 0.01),
     ("near-ties", 0.05), ("slivers", 3), ("simplex", 1)],
)  # fmt: skip
def test_cones_integrate_to_one(kind, kappa):
    x = JOINT[kind](np.random.default_rng(1), 2)
    fit = sd.fit_shape_constrained(x, sd.Lipschitz(kappa), "cones")
    nodes, weights = nodes_on_hull(np.unique(x, axis=0), 400 if kind == "simplex" else 70)
    heights = fit.pdf(nodes)
    assert weights @ heights == pytest.approx(1, abs=1e-4)
    assert weights @ heights**2 == pytest.approx(fit.estimate.density.integral_of_square(), rel=1e-3)


@pytest.mark.parametrize("kappa", [0.05, 5])
def test_each_cone_is_on_top_over_the_area_that_optimality_asks(kappa):
    rng = np.random.default_rng(2)
    x, weights = rng.normal(size=(15, 2)), rng.uniform(0.5, 2, 15)
    fit = sd.fit_shape_constrained(x, sd.Lipschitz(kappa), "cones", weights=weights)
    nodes, areas = nodes_on_hull(x, 150)
    cones = fit.pdf(x) - kappa * np.linalg.norm(nodes[:, None] - x, axis=2)
    np.testing.assert_allclose(fit.pdf(nodes), cones.max(axis=1).clip(0), atol=1e-8)
    cells = np.bincount(cones.argmax(axis=1), areas * (cones.max(axis=1) > 0))
    multipliers = weights / (fit.pdf(x) * cells)
    np.testing.assert_allclose(multipliers, multipliers.mean(), rtol=0.02)


@pytest.mark.parametrize(("method", "kappa"), [("plmle", 0.3), ("cones", 0.02), ("cones", 1)])
def test_draws_follow_the_density(method, kappa):
    x = np.random.default_rng(3).normal(size=(12, 2))
    fit = sd.fit_shape_constrained(x, sd.Lipschitz(kappa), method)
    nodes, weights = nodes_on_hull(x, 200)
    masses, *edges = np.histogram2d(*nodes.T, 10, weights=weights * fit.pdf(nodes))
    counts = np.histogram2d(*fit.rvs(20_000, rng=0).T, edges)[0]
    common = masses > 1e-3
    expected = masses[common] * counts[common].sum() / masses[common].sum()
    assert counts[common].sum() / 20_000 == pytest.approx(masses[common].sum(), abs=0.005)
    assert stats.chisquare(counts[common], expected).pvalue > 1e-3


@pytest.mark.parametrize("method", ["plmle", "cones"])
@pytest.mark.parametrize("outlier", [(1e5, 0), (1e12, 0), (1e12, -1e12)])
def test_a_far_outlier_leaves_the_bulk_as_it_was(method, outlier):
    bulk = np.random.default_rng(4).normal(size=(50, 2))
    alone = sd.fit_shape_constrained(bulk, "lipschitz", method)
    fit = sd.fit_shape_constrained(np.r_[bulk, [outlier]], "lipschitz", method)
    assert fit.converged
    assert np.isfinite(fit.loglik)
    assert fit.pdf([0, 0]) == pytest.approx(alone.pdf([0, 0]), rel=0.4)


def test_the_modes_of_a_plmle_are_the_vertices_above_all_their_neighbours():
    x = np.random.default_rng(5).normal(size=(80, 2))
    fit = sd.fit_shape_constrained(x, sd.Lipschitz(0.2))
    heights, (starts, neighbours) = fit.pdf(x), Delaunay(x).vertex_neighbor_vertices
    peaks = x[heights > np.maximum.reduceat(heights[neighbours], starts[:-1])]
    np.testing.assert_allclose(fit.modes, peaks[np.argsort(peaks[:, 0])])
    np.testing.assert_allclose(fit.mode, x[heights.argmax()])


def test_on_the_uniform_square_the_plmle_beats_the_kde():
    estimators = {
        "plmle": {"constraint": "lipschitz"},
        "kde": {"constraint": sd.Lipschitz(1), "unsharpened": True},
    }
    runs = sd.simulate(["uniform_square"], 200, estimators, n_sim=5, rng=0, n_jobs=1)
    mise = runs.groupby("estimator")["ise"].mean()
    assert mise["plmle"] < 0.8 * mise["kde"]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("dim", [2, 3])
def test_the_joint_kde_is_scipys(dim, weighted):
    rng = np.random.default_rng(6)
    x, places = rng.normal(size=(80, dim)) @ rng.normal(size=(dim, dim)), 20 * rng.normal(size=(50, dim))
    weights = rng.lognormal(size=80) if weighted else None
    ours = sd.fit_shape_constrained(x, sd.Lipschitz(1), weights=weights).unsharpened
    theirs = stats.gaussian_kde(x.T, weights=weights)
    np.testing.assert_allclose(ours.pdf(x), theirs.pdf(x.T), rtol=1e-9)
    np.testing.assert_allclose(ours.logpdf(places), theirs.logpdf(places.T), rtol=1e-9)
    spread = np.cov(x.T, aweights=weights, ddof=0) + theirs.covariance
    np.testing.assert_allclose(np.cov(ours.rvs(100_000, rng=0).T), spread, atol=0.02 * spread.max())
    around = ours.mode + 1e-2 * rng.normal(size=(100, dim))
    assert theirs.pdf(ours.mode)[0] >= max(theirs.pdf(around.T).max(), theirs.pdf(x.T).max())
