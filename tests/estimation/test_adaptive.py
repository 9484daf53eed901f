"""The default estimate, through the public function: its shape, its invariance, and what it says of the rows."""

import numpy as np
import pytest

import shapedens as sd
from shapedens.spec.constraints import as_constraint
from tests.generated import SAMPLERS, problem
from tests.shape_checks import assert_has_shape

fit = sd.fit_shape_constrained
RNG = np.random.default_rng(0)
CLUSTERS = np.r_[RNG.normal(size=150), RNG.normal(5, 0.7, 60)]
WAITS = RNG.exponential(size=300)
SHARPENING = ["greedy+sqp", "greedy", "greedy-bisection", "sqp"]
SHAPES = [
    "unimodal",
    "bimodal",
    "bell",
    sd.Bell(strict=True),
    ["symmetric", "unimodal"],
    sd.MonotoneTails(0.2, 0.6),
    ["unimodal", sd.Bounded(lower=-4)],
    sd.Unimodal(1.0),
]


@pytest.mark.parametrize("first", range(0, 2000, 500))
def test_generated_problems_have_no_valley_in_the_datas_units(first):
    for seed in range(first, first + 500):
        x = problem(seed, largest=1000)[0]
        weights = np.random.default_rng(seed).lognormal(0, 0.5, len(x)) if seed % 3 == 0 else None
        assert_has_shape(fit(x, weights=weights))


@pytest.mark.parametrize("method", [*SHARPENING, "adjusted", "reweight"])
@pytest.mark.parametrize("constraint", SHAPES, ids=str)
def test_every_shape_and_method(constraint, method):
    for x in CLUSTERS, WAITS:
        result = fit(x, constraint, method)
        assert_has_shape(result, as_constraint(constraint))
        assert np.isfinite(result.loglik)
        assert fit(x, result.constraint, method).pdf(x) == pytest.approx(result.pdf(x), rel=1e-9)


@pytest.mark.parametrize("objective", ["L1", "L2", "tan", "ISE", "KL", "TV", "LIK"])
def test_every_objective(objective):
    assert_has_shape(fit(CLUSTERS, objective=objective))


@pytest.mark.parametrize("kind", ["normal", "cauchy", "lognormal", "uniform", "clusters"])
@pytest.mark.parametrize(("scale", "shift"), [(1e-9, 0), (1e6, -3e6), (1, 1e5), (-1, 0)])
def test_moving_scaling_or_mirroring_the_data_does_the_same_to_the_fit(kind, scale, shift):
    x, levels = SAMPLERS[kind](np.random.default_rng(1), 200), np.linspace(0.01, 0.99, 30)
    plain, moved = fit(x), fit(shift + scale * x[::-1])
    places = plain.ppf(levels)
    assert abs(scale) * moved.pdf(shift + scale * places) == pytest.approx(plain.pdf(places), rel=1e-4)
    assert (moved.sharpened[::-1] - shift) / scale == pytest.approx(plain.sharpened, rel=1e-3, abs=1e-3)


def test_none_is_the_smoother_alone():
    free = fit(CLUSTERS, "none")
    assert len(free.modes) >= 2
    assert np.array_equal(free.sharpened, CLUSTERS)
    assert free.pdf(CLUSTERS) == pytest.approx(free.unsharpened.pdf(CLUSTERS), rel=1e-12)


def test_the_width_is_given_at_the_median_and_grows_in_a_long_tail():
    x = np.random.default_rng(2).lognormal(size=500)
    result = fit(x)
    assert result.bandwidth_at(np.median(x)) == pytest.approx(result.bandwidth)
    assert result.bandwidth_at(x.max()) > 5 * result.bandwidth
    assert fit(x, bandwidth="adaptive", adjust=2).bandwidth == pytest.approx(2 * result.bandwidth)
    assert fit(x, bandwidth=0.3).bandwidth_at([1, 9]).tolist() == [0.3, 0.3]
    assert fit(x, bandwidth=0.3, transform="log").bandwidth_at(10) == pytest.approx(3)


def test_the_objective_is_a_sum_over_the_rows_in_local_bandwidths():
    result = fit(CLUSTERS)
    moves = result.estimate.bandwidth.distances(CLUSTERS, result.sharpened)
    assert moves.max() > 0.5
    assert result.objective_value == pytest.approx((np.hypot(1, moves) - 1).sum(), rel=0.25)


def test_rows_that_may_not_move_keep_their_values():
    movable = (CLUSTERS > 1) | (np.arange(len(CLUSTERS)) % 2 == 0)
    result = fit(CLUSTERS, movable=movable)
    assert_has_shape(result)
    assert np.array_equal(result.sharpened[~movable], CLUSTERS[~movable])
    assert (result.sharpened != CLUSTERS).any()


def test_a_users_objective_sees_the_rows_in_the_datas_units():
    def total_move(y, x):
        assert np.array_equal(x, CLUSTERS)
        return np.abs(y - x).sum()

    result = fit(CLUSTERS, method="greedy", objective=total_move)
    assert result.objective_value == pytest.approx(total_move(result.sharpened, CLUSTERS), rel=1e-6)


def test_reweighting_gives_each_row_a_weight():
    weights = fit(CLUSTERS, method="reweight").to_frame()["kernel_weight"]
    assert weights.sum() == pytest.approx(1)
    assert weights[CLUSTERS > 4].sum() < np.mean(CLUSTERS > 4)


@pytest.mark.parametrize("mode", [0, 0.5, -1])
def test_a_given_mode_overrides_an_edge_that_was_found(mode):
    given = fit(WAITS, sd.Unimodal(mode))
    assert_has_shape(given)
    assert given.mode == pytest.approx(mode, abs=1e-3)


@pytest.mark.parametrize("shape", ["unimodal", "bell", sd.Unimodal(0), sd.MonotoneTails(0.01, 0.9)], ids=str)
def test_a_given_bound_is_exact(shape):
    result = fit(WAITS, [shape, sd.Bounded(lower=0)])
    assert_has_shape(result)
    assert result.ppf(0) == result.cdf(0) == result.pdf(-1e-12) == 0
    assert result.pdf(0) > 0.5
    assert result.ppf(0.5) == pytest.approx(np.median(WAITS), rel=0.2)


def test_an_error_on_the_log_scale_says_so():
    with pytest.raises(sd.ShapedensError, match="on the log scale"):
        fit(1 + WAITS, sd.Bounded(lower=1), transform="log")


@pytest.mark.parametrize("n", [20, 200])
def test_under_the_log_a_long_tail_keeps_its_mean_and_a_level_start_has_no_pole(n):
    for seed in range(10):
        rng = np.random.default_rng([seed, n])
        long, level = 1 + rng.pareto(2.5, n), rng.uniform(0, 100, n)
        assert 0.7 < fit(long, transform="log").mean() / long.mean() < 1.1  # sharpening may draw an outlier in
        assert fit(level, transform="log").mode > level.min() / 10
