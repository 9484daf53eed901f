import math

import numpy as np
import pytest

import shapedens as sd

NORMAL = np.random.default_rng(0).normal(size=(3500, 6))


@pytest.mark.parametrize("value", [0, -1, math.inf, math.nan, "1", True])
def test_a_tuning_constant_must_be_positive_and_finite(value):
    with pytest.raises(sd.ShapedensError, match="Lipschitz: kappa must be a positive, finite number"):
        sd.Lipschitz(value)
    with pytest.raises(sd.ShapedensError, match="Smooth: penalty must be a positive, finite number"):
        sd.Smooth(value)
    with pytest.raises(sd.ShapedensError, match="Lipschitz: scale must be a positive, finite number"):
        sd.Lipschitz(scale=[1, value])


def test_the_norm_has_two_values_however_they_are_spelt():
    assert sd.Lipschitz(norm="Inf") == sd.Lipschitz(norm=np.inf) != sd.Lipschitz(norm=2.0) == sd.Lipschitz()
    for norm in (1, None, "max", [2]):
        with pytest.raises(sd.ShapedensError, match="norm must be 2 or 'inf'"):
            sd.Lipschitz(norm=norm)


@pytest.mark.parametrize("bound", [None, math.inf, "0"])
def test_a_monotone_density_needs_a_finite_bound(bound):
    for constraint in (sd.Decreasing, sd.Increasing):
        with pytest.raises(sd.ShapedensError, match="must be a finite number"):
            constraint(bound)


@pytest.mark.parametrize(
    ("data", "constraint", "method", "message"),
    [
        ([0, 0, 1, 2], "decreasing", None, "unbounded, because 2 of the values equal lower = 0"),
        ([1, 2, 3], sd.Increasing(3), None, "unbounded, because 1 of the values equal upper = 3"),
        ([-2, -1, 3], "decreasing", None, "above lower = 0; got 2 below it, as far as -2"),
        ([1, 2, 4], sd.Increasing(3), None, "below upper = 3; got 1 above it"),
        (NORMAL[:20, :1] * [1, 2], "lipschitz", "plmle", "collinear"),
        (NORMAL[:20, :1] * [1, 2] + 1e-9 * NORMAL[:20, 1:3], "lipschitz", "plmle", "collinear"),
        (NORMAL[:20, :1] * [1, 2] + 1e-9 * NORMAL[:20, 1:3], "lipschitz", "cones", "collinear"),
        (np.array([[0, 0], [1, 2]] * 3), "lipschitz", "plmle", "at least 3 distinct points"),
        (NORMAL[:3, :3], "lipschitz", "plmle", "at least 4 distinct points"),
        (NORMAL[:20], "lipschitz", "plmle", "at most 5 columns; got 6"),
        (NORMAL[:20, :3], "lipschitz", "cones", "at most 2 columns; got 3"),
        (NORMAL[:, :2], "lipschitz", "cones", "at most 3,000 distinct points in 2 dimensions; got 3,500"),
        (NORMAL[:, :5], "lipschitz", "plmle", "distinct points in 5 dimensions; got 3,500"),
        (NORMAL[:20, :2], sd.Lipschitz(norm="inf"), "cones", "only norm=2"),
        (NORMAL[:20, :2], sd.Lipschitz(scale=(1, 2, 3)), "plmle", "one for each of the 2 columns"),
        (NORMAL[:20, 0], sd.Smooth(1e-200), None, "penalty is too small"),
        (np.arange(300_000.0), sd.Smooth(1e-6), None, "the limit is 3,000,000"),
    ],
)
def test_what_cannot_be_fitted_is_refused_with_its_cause(data, constraint, method, message):
    with pytest.raises(sd.ShapedensError, match=message):
        sd.fit_shape_constrained(data, constraint, method, discrete=False)


def test_one_point_off_a_line_is_enough():
    x = np.r_[np.arange(12.0)[:, None] * [1, 2], [[5, 0]]]
    assert np.isfinite(sd.fit_shape_constrained(x, "lipschitz").loglik)
