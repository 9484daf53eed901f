"""Moving the masses of adaptive kernels, against general solvers that try every mode."""

from itertools import combinations_with_replacement, pairwise

import numpy as np
import pytest
from scipy import optimize

import shapedens as sd
from shapedens.base.arrays import ANYWHERE
from shapedens.data.sample import Sample
from shapedens.estimation.ladder import Ladder
from shapedens.tuning.isotonic import monotone_runs
from tests.shape_checks import assert_has_shape


def two_clusters(seed):
    rng = np.random.default_rng(seed)
    return np.r_[rng.normal(size=150), rng.normal(rng.uniform(3, 5), 0.6, rng.integers(30, 120))]


def pooled_heights(masses, widths, runs):
    blocks = [block for edges in monotone_runs(masses, widths, runs) for block in pairwise(edges)]
    return [masses[low:high].sum() / widths[low:high].sum() for low, high in blocks for _ in range(low, high)]


def posed(seed):
    rung = Ladder.of(Sample.of(two_clusters(seed)), ANYWHERE, ANYWHERE).climb(1, 1.0)
    assert len(rung.problem.curve.modes) > 1
    return rung.problem, rung.shape


@pytest.mark.parametrize("seed", range(6))
def test_the_least_distance_moved_is_that_of_a_linear_program(seed):
    problem, shape = posed(seed)
    masses, areas, count = problem.curve.masses, problem.curve.basis.areas, len(problem.curve.masses)
    prices = (problem.edges[2:] - problem.edges[:-2]) / 2 * problem.prices[1:-1]
    # The unknowns are the masses that cross each inner edge leftward, and those that cross it rightward.
    gained = np.eye(count, count - 1) - np.eye(count, count - 1, -1)
    gained, rises = np.hstack([gained, -gained]), np.diff(np.diag(1 / areas), axis=0)

    def least(mode):
        rows = np.vstack([np.where(np.arange(count - 1) < mode, 1, -1)[:, None] * rises, np.eye(count)])
        return optimize.linprog(np.tile(prices, 2), -rows @ gained, rows @ masses).fun

    crossing = (problem.shaped(shape, sd.L(1)).curve.masses - masses).cumsum()[:-1]
    assert prices @ np.abs(crossing) == pytest.approx(min(map(least, range(count))), rel=0.02)  # L1's corner is rounded


@pytest.mark.parametrize("seed", range(6))
def test_the_least_squared_change_is_that_of_isotonic_regressions(seed):
    problem, shape = posed(seed)
    curve, widths = problem.curve, np.diff(problem.edges)
    areas, weights = curve.basis.areas, curve.basis.areas**2 / widths

    def least(mode):
        def projected(shift):  # the multiplier of the total mass
            heights = curve.heights + shift * areas / weights
            rising = optimize.isotonic_regression(heights[:mode], weights=weights[:mode]).x
            falling = optimize.isotonic_regression(heights[mode:], weights=weights[mode:], increasing=False).x
            return np.r_[rising, falling].clip(0) * areas

        masses = projected(optimize.brentq(lambda shift: projected(shift).sum() - 1, -1, 1))
        return np.sum((masses - curve.masses) ** 2 / widths)

    own = np.sum((problem.shaped(shape, sd.ISE()).curve.masses - curve.masses) ** 2 / widths)
    assert own == pytest.approx(min(map(least, range(1, len(areas)))), rel=0.01)


@pytest.mark.parametrize("seed", range(20))
def test_the_likeliest_histogram_with_one_mode_is_the_best_pair_of_isotonic_regressions(seed):
    rng = np.random.default_rng(seed)
    masses, widths = rng.dirichlet(np.ones(15)), rng.uniform(0.2, 2, 15)

    def heights(split):
        parts = (slice(split), True), (slice(split, None), False)
        runs = [optimize.isotonic_regression((masses / widths)[s], weights=widths[s], increasing=up) for s, up in parts]
        return np.concatenate([run.x for run in runs])

    best = max(map(heights, range(1, 15)), key=lambda each: masses @ np.log(each))
    assert pooled_heights(masses, widths, 2) == pytest.approx(best)


@pytest.mark.parametrize("seed", range(10))
def test_the_likeliest_histogram_with_two_modes_is_the_best_of_all_four_regressions(seed):
    rng = np.random.default_rng(seed)
    masses, widths = rng.dirichlet(np.ones(12)), rng.uniform(0.2, 2, 12)

    def heights(splits):
        parts = zip(np.split(masses / widths, splits), np.split(widths, splits), [True, False] * 2, strict=True)
        return np.concatenate(
            [optimize.isotonic_regression(y, weights=w, increasing=up).x for y, w, up in parts if len(y)]
        )

    best = max(map(heights, combinations_with_replacement(range(13), 3)), key=lambda each: masses @ np.log(each))
    assert pooled_heights(masses, widths, 4) == pytest.approx(best)


@pytest.mark.parametrize("n", [300, 30_000])
def test_a_strict_bell_is_found_where_an_edge_has_very_close_knots(n):
    x = 5 + np.random.default_rng(n).random(n)
    fit = sd.fit_shape_constrained(x, sd.Bell(strict=True))
    assert fit.converged
    assert_has_shape(fit)
    assert fit.ppf([0.25, 0.5, 0.75]) == pytest.approx([5.25, 5.5, 5.75], abs=0.1)


@pytest.mark.parametrize("method", ["greedy+sqp", "greedy", "reweight", "adjusted"])
def test_one_peak_keeps_the_spread_of_clusters_that_are_many_kernels_apart(method):
    rng = np.random.default_rng(0)
    x = np.r_[rng.normal(0, 0.01, 3000), rng.normal(10, 0.01, 1000)]
    fit = sd.fit_shape_constrained(x, method=method)
    assert len(fit.modes) == 1
    assert fit.converged
    assert fit.std() > 0.6 * x.std()


@pytest.mark.parametrize(
    ("values", "counts"),
    [([0.01, 0.12, 2.19, 9.79], [1_969_363, 2_444_156, 55_501, 6_738_354]), ([0.09, 1.33, 78.53], [3e7, 1e7, 5e7])],
)
def test_a_few_values_with_huge_counts_get_one_peak(values, counts):
    fit = sd.fit_shape_constrained(values, counts=counts)
    assert fit.converged
    assert len(fit.modes) == 1
