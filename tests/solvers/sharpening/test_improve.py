import numpy as np
import pytest

import shapedens as sd
from shapedens.densities.kernel import KernelDensity
from tests.shape_checks import TOLERANCE, curve, deepest_valley

ILLUSTRATION = sd.datasets.load("wolters_illustration")["x"].to_numpy()


def is_unimodal(y, h):
    return deepest_valley(curve(KernelDensity(np.asarray(y, float), h))[1]) <= TOLERANCE


def table_a2(start, x, h, tol):
    """The paper's pseudocode, line by line, with the slow check."""

    def feasible(i, place):
        return is_unimodal(np.r_[y[:i], place, y[i + 1 :]], h)

    def sweep_order():
        away = [i for i in range(len(x)) if abs(x[i] - y[i]) > tol]
        moveable = [i for i in away if feasible(i, y[i] + np.sign(x[i] - y[i]) * tol)]
        return sorted(moveable, key=lambda i: -abs(x[i] - y[i]))

    y, steps, labels = np.sort(start), 1, np.arange(len(x))
    seen, sweep = {tuple(labels)}, sweep_order()
    while sweep:
        before = y.copy()
        for i in sweep:
            a, way, k = y[i], x[i] - y[i], 0
            step = max(abs(way) / steps, tol)
            while (k + 1) * step <= abs(way) * (1 + 1e-9) and feasible(i, a + np.sign(way) * (k + 1) * step):
                k += 1
            y[i] = a + np.sign(way) * k * step
        if np.array_equal(y, before):
            steps *= 2
            continue
        order = np.argsort(y, kind="stable")
        if tuple(labels[order]) not in seen:
            y, labels = y[order], labels[order]
            seen.add(tuple(labels))
        sweep = sweep_order()
    return np.sort(y)


def test_grid_search_follows_the_pseudocode():
    same = 0
    for seed in range(20):
        x = np.sort(np.random.default_rng(seed).standard_t(3, 7))
        start = np.full(7, x[3] + 0.01)
        same += np.allclose(sd.improve(start, x, 0.3, tol=0.02), table_a2(start, x, 0.3, 0.02), atol=1e-9)
    assert same >= 18  # a trial within 2e-4 of the boundary may be judged otherwise, and change what follows


@pytest.mark.parametrize("search", ["grid", "bisection"])
@pytest.mark.parametrize("seed", range(5))
def test_each_point_ends_at_home_or_pinned(search, seed):
    x, passes = np.random.default_rng(seed).standard_t(3, 15), []
    y = sd.improve(np.median(x), x, 0.3, search=search, trace=passes.append)
    assert is_unimodal(y, 0.3)
    assert all(is_unimodal(each.points, 0.3) for each in passes)
    assert [each.number for each in passes] == list(range(len(passes)))
    assert "moveable" not in passes[-1].status
    assert np.array_equal(np.sort(passes[-1].points), np.sort(y))
    assert np.array_equal(np.argsort(y, kind="stable")[[0, -1]], np.argsort(x)[[0, -1]])
    assert np.array_equal(y, sd.improve(np.median(x), x, 0.3, search=search))
    for each in passes:
        assert (np.diff(np.abs(each.targets - each.points)[each.sweep]) <= 1e-12).all()


def test_the_illustration_takes_three_passes():
    passes = []
    sd.improve(0.3, ILLUSTRATION, 0.264, search="bisection", trace=passes.append)
    assert len(passes) == 4


def test_a_start_on_the_boundary_is_taken():
    x = np.array([-0.6, -0.5, 0.0, 0.4, 5.0])
    tight = sd.fit_shape_constrained(x, bandwidth=0.5).sharpened
    target = tight + np.array([0.05, 0, 0, 0, 0])
    y = sd.improve(tight, target, 0.5)
    assert is_unimodal(y, 0.5)
    assert np.allclose(y, target)
    assert np.allclose(sd.improve(tight, x, 0.5), tight, atol=1e-3)


def test_a_mask_keeps_points_at_their_start():
    start, x = np.array([0.0, 0.1, 0.2, 0.3]), np.array([-1.0, 5.0, 0.25, 1.0])
    y = sd.improve(start, x, 1, movable=np.array([True, False, False, True]))
    assert np.array_equal(y, [-1.0, 0.1, 0.2, 1.0])


def test_no_move_may_make_the_objective_worse_than_at_the_start():
    def spread(y, x):
        return np.abs(y).max()

    start, x = np.array([-0.5, 0.0, 0.1]), np.array([-0.2, 0.3, 1.5])
    assert sd.improve(start, x, 1).max() == 1.5
    assert sd.improve(start, x, 1, objective=spread).max() == pytest.approx(0.5, abs=2e-3)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"start": [0, 9]}, "it has 2 modes"),
        ({"start": [0, 0, 0]}, "must have 2 values"),
        ({"search": "grit"}, "Did you mean 'grid'"),
        ({"tol": 0}, "positive"),
        ({"movable": [1, 0]}, "booleans"),
        ({"start": 0, "target": np.zeros(60_000)}, "at most 50,000"),
    ],
)
def test_refusals(options, words):
    with pytest.raises(sd.ShapedensError, match=words):
        sd.improve(**{"start": [0, 0], "target": [0, 5], "bandwidth": 1} | options)
