import itertools

import numpy as np
import pytest
from scipy.optimize import linprog

import shapedens as sd
from shapedens.inference.bands.tightening import tighten


def count_modes(heights):
    runs = [-1, *(height for height, _ in itertools.groupby(heights)), -1]
    return sum(a < b > c for a, b, c in zip(runs, runs[1:], runs[2:], strict=False))


@pytest.mark.parametrize(
    ("constraint", "allows"),
    [
        (sd.Unimodal(), lambda y: count_modes(y) <= 1),
        (sd.Modes(2), lambda y: count_modes(y) <= 2),
        (sd.Decreasing(), lambda y: list(y) == sorted(y, reverse=True)),
        (sd.Increasing(9), lambda y: list(y) == sorted(y)),
        (sd.Unimodal(2.5), lambda y: list(y[:3]) == sorted(y[:3]) and list(y[3:]) == sorted(y[3:])[::-1]),
        (sd.Symmetric(3), lambda y: y == y[::-1]),
        (sd.Lipschitz(4, scale=2), lambda y: max(abs(a - b) for a, b in itertools.pairwise(y)) <= 1),
    ],
)
def test_limits_are_those_of_all_curves_that_fit(constraint, allows):
    rng, outcomes = np.random.default_rng(0), set()
    for _ in range(80):
        lower = rng.integers(0, 3, 7)
        upper = lower + rng.integers(0, 4, 7)
        curves = list(filter(allows, itertools.product(*map(range, lower, upper + 1))))
        limits = tighten(constraint, np.arange(7.0), lower.astype(float), upper.astype(float))
        assert (limits is None) == (not curves)
        outcomes.add(limits is None)
        if curves:
            assert np.array_equal(limits, [np.min(curves, axis=0), np.max(curves, axis=0)])
    assert outcomes == {True, False}


def test_log_concave_limits_keep_every_curve_that_fits():
    rng, x = np.random.default_rng(0), np.linspace(-2, 2, 8)
    bends = np.diff(np.eye(8), 2, axis=0)
    for _ in range(5):
        bounds = np.c_[-(x**2) - rng.random(8), -(x**2) + 3 * rng.random(8)]
        lower, upper = np.log(tighten(sd.LogConcave(), x, *np.exp(bounds.T)))
        least, most = (
            np.array([sign * linprog(sign * row, bends, np.zeros(6), bounds=bounds).fun for row in np.eye(8)])
            for sign in (1, -1)
        )
        assert lower == pytest.approx(least, abs=1e-7)
        assert (upper >= most - 1e-7).all()
        assert np.sum(upper - most) <= 0.2 * np.sum(bounds[:, 1] - most) + 1e-7
