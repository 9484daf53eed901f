import numpy as np
import pytest
from scipy import optimize, stats

import shapedens as sd
from shapedens.solvers.sharpening import descent
from tests.generated import REFERENCE, SAMPLERS, problem
from tests.shape_checks import assert_has_shape, curve, deepest_valley

METHODS = ["greedy", "greedy-bisection", "sqp", "greedy+sqp"]
RIVERS = sd.datasets.load("rivers")["miles"].to_numpy(float)
fit = sd.fit_shape_constrained


def test_the_check_itself_sees_a_shallow_valley():
    kde = fit([0, 2.0002], sd.Modes(2), bandwidth=1).estimate.density
    assert 1e-9 < deepest_valley(curve(kde)[1]) < 1e-7


def test_reference_problems():
    near_best = 0
    for case in REFERENCE:
        x, h = np.array(case["x"]), case["bandwidth"]
        fits = {method: fit(x, method=method, bandwidth=h) for method in METHODS}
        for each in fits.values():
            assert_has_shape(each)
        best = fits["greedy+sqp"]
        assert best.converged
        assert best.objective_value == pytest.approx((np.hypot(1, (best.sharpened - x) / h) - 1).sum(), abs=1e-12)
        assert best.objective_value <= fits["greedy"].objective_value
        near_best += best.objective_value <= 1.01 * case["best_rc"] + 0.001
    assert near_best >= 0.98 * len(REFERENCE)


@pytest.mark.parametrize("first", range(0, 500, 250))
def test_generated_problems(first):
    for seed in range(first, first + 250):
        x, h = problem(seed, largest=400 if seed % 20 == 0 else 40)
        fits = {method: fit(x, method=method, bandwidth=h) for method in METHODS}
        for each in fits.values():
            assert_has_shape(each)
        assert fits["greedy+sqp"].objective_value <= fits["greedy"].objective_value, seed


@pytest.mark.parametrize("method", [*METHODS, "population"])
@pytest.mark.parametrize("objective", ["RC", "LIK"])
def test_unimodal_data_come_back_unmoved(method, objective):
    for x, h in ([0, 1.9999], 1), (stats.norm.ppf(np.arange(0.5, 200) / 200), 0.4), (np.arange(50) * 0.1, 0.3):
        assert np.array_equal(fit(x, method=method, objective=objective, bandwidth=h).sharpened, x)


@pytest.mark.parametrize("distance", [2.5, 4.27, 10.5, 168])
def test_two_points_meet_at_two_bandwidths(distance):
    assert np.ptp(fit([0, distance], bandwidth=1).sharpened) == pytest.approx(2, abs=1e-3)
    assert fit([0, distance], bandwidth=1).objective_value == pytest.approx(
        2 * np.hypot(1, distance / 2 - 1) - 2, rel=5e-3
    )


def test_a_general_solver_finds_nothing_better_nearby():
    x = np.array(REFERENCE[0]["x"]) / REFERENCE[0]["bandwidth"]
    ours = fit(x, bandwidth=1)
    grid = np.arange(x.min(), x.max(), 0.02)
    grid = grid[np.abs(grid - ours.mode) > 0.2]

    def mean_shifts(y):
        u = y - grid[:, None]
        return np.sign(ours.mode - grid) * (u * np.exp(-u * u / 2)).sum(axis=1) / np.exp(-u * u / 2).sum(axis=1)

    rows = {"type": "ineq", "fun": mean_shifts}
    theirs = optimize.minimize(lambda y: (np.hypot(1, y - x) - 1).sum(), ours.sharpened, constraints=rows)
    assert ours.objective_value == pytest.approx(theirs.fun, rel=1e-3)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("bandwidth", ["shape", None])
@pytest.mark.parametrize(("scale", "shift"), [(1e-9, 0), (1e6, 0), (1, 1.7e9), (-1, 0)])
def test_the_fit_follows_the_units(method, bandwidth, scale, shift):
    plain, moved = (fit(x, method=method, bandwidth=bandwidth) for x in (RIVERS, shift + scale * RIVERS))
    assert np.allclose((moved.sharpened - shift) / scale, plain.sharpened, rtol=0, atol=1e-3)


def test_row_order_does_not_matter():
    order = np.random.default_rng(0).permutation(len(RIVERS))
    shuffled = fit(RIVERS[order], bandwidth=50).sharpened
    assert np.array_equal(np.sort(shuffled), np.sort(fit(RIVERS, bandwidth=50).sharpened))
    assert (np.diff(shuffled[np.lexsort((shuffled, RIVERS[order]))]) >= 0).all()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("mode", [-200, 250, 500, 3000])
def test_a_given_mode_is_exact(method, mode):
    given = fit(RIVERS, sd.Unimodal(mode), method, bandwidth=60)
    assert_has_shape(given)
    assert given.mode == pytest.approx(mode, abs=1e-3)


def test_running_out_of_steps_is_said_and_keeps_the_shape(monkeypatch):
    converged = fit(RIVERS, bandwidth="shape")
    monkeypatch.setattr(descent, "_MAX_STEPS", 2)
    with pytest.warns(sd.ShapedensWarning, match="not converged"):
        cut_short = fit(RIVERS, bandwidth="shape")
    assert converged.converged
    assert not cut_short.converged
    assert (
        converged.objective_value
        < cut_short.objective_value
        <= fit(RIVERS, method="greedy", bandwidth="shape").objective_value
    )
    assert_has_shape(cut_short)


@pytest.mark.parametrize("seed", range(40))
def test_weights_and_masks(seed):
    x, h = problem(seed, largest=60)
    rng = np.random.default_rng(seed)
    weights = rng.lognormal(size=len(x))
    weighted = fit(x, weights=weights, bandwidth=h)
    assert_has_shape(weighted)
    assert np.allclose(weighted.estimate.density.weights, weights / weights.mean())
    costs = np.hypot(1, (weighted.sharpened - x) / h) - 1
    assert weighted.objective_value == pytest.approx(costs @ weights / weights.mean(), rel=1e-12, abs=1e-9)
    fixed = np.abs(x - x[0]) < h / 2
    masked = fit(x, movable=~fixed, bandwidth=h)
    assert_has_shape(masked)
    assert np.array_equal(masked.sharpened[fixed], x[fixed])


def test_a_mask_that_rules_the_shape_out_is_an_error():
    with pytest.raises(sd.ShapedensError, match="Let more points move"):
        fit([0, 1, 50, 51], movable=[False, True, False, False], bandwidth=1)


def test_tied_points_part():
    x = np.repeat([0.0, 1.0, 5.0, 6.0], 6)
    assert len(np.unique(fit(x, bandwidth=1).sharpened.round(2))) > 4


@pytest.mark.filterwarnings("ignore:.*not converged")
@pytest.mark.parametrize("kind", SAMPLERS)
@pytest.mark.parametrize(("n", "bandwidth"), [(700, "shape"), (2500, "shape"), (20_000, None)])
def test_large_samples(kind, n, bandwidth):
    x = SAMPLERS[kind](np.random.default_rng(n), n)
    large, greedy = (fit(x, method=method, bandwidth=bandwidth, discrete=False) for method in (None, "greedy"))
    assert_has_shape(large)
    assert_has_shape(greedy)
    assert large.converged or kind in ("pareto", "clusters")  # a flat stretch of hundreds of bandwidths
    assert large.objective_value <= greedy.objective_value * (1 if large.converged else 1.001)


def test_blocks_cost_little(monkeypatch):
    x = np.random.default_rng(3).lognormal(size=4000)
    quick = fit(x, bandwidth="shape")
    monkeypatch.setattr("shapedens.solvers.sharpening.problem.LARGE", 10**6)
    assert quick.objective_value <= 1.01 * fit(x, bandwidth="shape").objective_value


@pytest.mark.parametrize("method", METHODS)
def test_a_bound_at_an_outlier_does_not_flatten_the_fit(method):
    x = np.r_[0, np.random.default_rng(0).normal(70, 5, 48), 150]
    bounded = fit(x, ["unimodal", sd.Bounded(lower=0)], method, bandwidth="shape")
    assert bounded.ppf([0.25, 0.5, 0.75]) == pytest.approx([67, 70, 74], abs=1)


@pytest.mark.parametrize("kind", ["t3", "lognormal"])
@pytest.mark.filterwarnings("ignore:.*not converged")
def test_large_weighted_samples(kind):
    rng = np.random.default_rng(5)
    assert_has_shape(fit(SAMPLERS[kind](rng, 5000), weights=rng.lognormal(0, 0.7, 5000), bandwidth="shape"))
