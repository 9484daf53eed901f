import numpy as np
import pytest

import shapedens as sd
from tests.generated import REFERENCE
from tests.shape_checks import assert_has_shape


def brute_force(x, alpha, in_order):
    """The least L over a grid of places for the two end points, at bandwidth 1."""
    t, places = np.arange(-8, 8, 0.04), np.arange(-5.5, 5.5, 0.02)
    slopes = (places[:, None] - t) * np.exp(-((places[:, None] - t) ** 2) / 2)
    rest = ((x[1:-1, None] - t) * np.exp(-((x[1:-1, None] - t) ** 2) / 2)).sum(axis=0)
    least = np.inf
    for first, slope in zip(places, slopes, strict=True):
        unimodal = np.count_nonzero(np.diff(rest + slope + slopes > 0), axis=1) == 1
        y = np.tile(x, (len(places), 1))
        y[:, 0], y[:, -1] = first, places
        y = np.sort(y) if in_order else y
        least = (np.abs(y - x) ** alpha).sum(axis=1)[unimodal].min(initial=least)
    return least


@pytest.mark.parametrize("example", [1, 2])
@pytest.mark.parametrize(("alpha", "in_order"), [(1, False), (2, False), (1, True), (2, True)])
def test_the_papers_examples_reach_their_global_optima(example, alpha, in_order):
    x = sd.datasets.load(f"wolters_example_{example}")["x"].to_numpy()
    ends, least = np.abs(x) == x.max(), brute_force(x, alpha, in_order)
    for seed in range(3):
        fit = sd.fit_shape_constrained(
            x, "unimodal", "population", sd.L(alpha, in_order), bandwidth=1, movable=ends, rng=seed
        )
        assert_has_shape(fit)
        assert np.array_equal(fit.sharpened[~ends], x[~ends])
        assert least - 0.08 <= fit.objective_value <= least + 1e-3


@pytest.mark.parametrize("case", REFERENCE[:100:12], ids=lambda case: case["id"])
def test_it_is_never_worse_and_repeats_for_a_seed(case):
    def fit(method, rng=None):
        return sd.fit_shape_constrained(case["x"], method=method, bandwidth=case["bandwidth"], rng=rng)

    searched = fit("population", 1)
    assert_has_shape(searched)
    assert searched.objective_value <= fit("greedy+sqp").objective_value
    assert np.array_equal(searched.sharpened, fit("population", 1).sharpened)


def test_it_minimises_a_users_function():
    def longest_move(y, x):
        return np.abs(y - x).max()

    x, h = np.array(REFERENCE[0]["x"]), REFERENCE[0]["bandwidth"]
    fit = sd.fit_shape_constrained(x, method="population", objective=longest_move, bandwidth=h, rng=0)
    assert_has_shape(fit)
    assert fit.objective_value == longest_move(fit.sharpened, x)
    assert fit.objective_value < 0.9 * longest_move(sd.fit_shape_constrained(x, bandwidth=h).sharpened, x)
