"""Inputs that have broken other density packages, through each of the three ways in."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.stats import norm

import shapedens as sd
from shapedens import command

Z = norm.ppf((np.arange(200) + 0.5) / 200)
RIVERS = sd.datasets.load("rivers")["miles"].to_numpy(dtype=float)
CLUSTERS = np.r_[Z[::4], Z[::4] + 30]


@pytest.fixture(params=["array", "formula", "command"])
def fit(request, tmp_path):
    """Fits a column `y`, with any weights, by one of the ways in."""

    def by_any_way(values, weights=None, constraint="unimodal"):
        if request.param == "array":
            return sd.fit_shape_constrained(pd.Series(values, name="y"), constraint, weights=weights)
        frame = pd.DataFrame({"y": values, "w": 1 if weights is None else weights})
        if request.param == "formula":
            return sd.fit_shape_constrained(frame, constraint, formula="y ~ 1", weights="w")
        frame.to_csv(tmp_path / "data.csv", index=False)
        words = ["fit", str(tmp_path / "data.csv"), "-f", "y", "--weights", "w", "-c", str(constraint)]
        return command._fit_density(command._parser().parse_args(words))

    return by_any_way


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([2.5] * 6, "constant"),
        ([0.1] * 7, "constant"),
        ([1.0], "only one value"),
        ([], "no values"),
        ([1, 2, np.inf, -np.inf], "'y' must be finite; got 2"),
        (["tall", "short"], "'y' must hold numbers; got text .*'tall'"),
        ([True, False], "'y' must hold numbers; .*type .*'True'"),
        (pd.date_range("2020-03-01", periods=3), "'y' must hold numbers; .*type .*2020-03-01"),
    ],
)
def test_what_has_no_density_is_an_error(fit, values, message):
    with pytest.raises(sd.ShapedensError, match=message):
        fit(values)


def test_an_interquartile_range_of_zero(fit):
    result = fit([0] * 9 + [3, 8])
    assert result.bandwidth > 0
    assert result.check_unimodality().is_unimodal


def test_rounded_data_are_not_taken_for_many_modes(fit):
    result = fit(np.round(2 * np.random.default_rng(0).normal(size=10_000)) / 2)
    assert len(result.unsharpened.modes) == 1
    assert "do not show a second peak" in " ".join(str(result.summary()).split())


def test_a_band_for_seven_values(fit):
    band = fit([1, 2, 4, 7, 8, 9, 15]).confidence_band(n_boot=50, rng=0)
    assert band.failures == 0
    assert np.all((band.lower <= band.estimate) & (band.estimate <= band.upper))


@pytest.mark.parametrize(("shift", "scale"), [(0, 1e-9), (0, 1e6), (1.7e9, 1), (0, -1)])
def test_units_move_the_fit_and_its_summary(fit, shift, scale):
    plain, moved = sd.fit_shape_constrained(RIVERS), fit(shift + scale * RIVERS)
    assert moved.objective_value == pytest.approx(plain.objective_value, rel=1e-3)
    printed = float(dict(moved.summary().tables[0].rows)["Mode"].replace(",", ""))
    assert (printed - shift) / scale == pytest.approx(plain.mode, rel=2e-3)


@pytest.mark.parametrize("outlier", [1e5, 1e12])
def test_an_outlier_keeps_its_share_and_leaves_the_bulk_in_the_plot(fit, outlier):
    result = fit(np.r_[Z, outlier])
    assert result.sf(20) == pytest.approx(1 / (len(Z) + 1), rel=0.05)
    assert 0.6 < result.std() / np.r_[Z, outlier].std() < 1.25
    ax = result.plot(Figure().subplots())
    assert -6 < ax.get_xlim()[0] < Z[0] < Z[-1] < ax.get_xlim()[1] < 6
    assert "1 value up to" in ax.get_xlabel()


def test_a_bound_at_zero(fit):
    result = fit(-np.log(norm.sf(Z)), constraint=sd.Bounded(lower=0))
    assert result.cdf(0) == 0
    assert result.pdf(1e-9) == pytest.approx(result.pdf(0.01), rel=0.01)


def test_a_missing_value_is_counted_and_far_clusters_still_reject(fit):
    result = fit(np.r_[CLUSTERS, np.nan])
    assert dict(result.summary().tables[0].rows)["Rows dropped"] == "1 with a missing value"
    assert result.unimodality_test(n_boot=99, rng=0).pvalue == 1 / 100


def test_rows_without_weight_are_in_no_output(fit):
    values, weights = np.array([0.0, 1, 9, 10]), np.array([1.0, 1, 0, 0])
    weighted, plain = fit(values, weights), sd.fit_shape_constrained([0, 1])
    pd.testing.assert_frame_equal(weighted.to_frame().reset_index(drop=True), plain.to_frame())
    assert weighted.summary().tables[1] == plain.summary().tables[1]
    assert (values.tolist(), weights.tolist()) == ([0, 1, 9, 10], [1, 1, 0, 0])


@pytest.mark.parametrize("index", [range(500, 505), list("abcde"), [3, 3, 1, 1, 1]])
@pytest.mark.parametrize("formula", [None, "y"])
def test_an_index_is_kept(index, formula):
    values = pd.Series([9, 1, np.nan, 2, 3], index=index, name="y")
    result = sd.fit_shape_constrained(values, formula=formula, bandwidth=1)
    assert list(result.to_frame().index) == list(result.sharpened.index) == list(values.dropna().index)
    assert list(result.sharpened) == list(sd.fit_shape_constrained([9, 1, 2, 3], bandwidth=1).sharpened)


def test_the_log_of_zero_names_the_term():
    with pytest.raises(sd.ShapedensError, match=r"'np.log\(y\)' must be finite; got 2"):
        sd.fit_shape_constrained({"y": [0, 0, 1, 2], "g": list("abab")}, formula="np.log(y) ~ g")


@pytest.mark.parametrize("constraint", ["unimodal", "log-concave", "lipschitz", "smooth", "decreasing"])
def test_a_group_too_small_is_named_and_the_rest_are_fitted(constraint):
    frame = pd.DataFrame({"y": [1, 2, 4, 8], "g": pd.Categorical(list("aaab"), list("cba"))})
    with pytest.warns(sd.ShapedensWarning, match="too little data: g 'b'"):
        groups = sd.fit_shape_constrained(frame, constraint, formula="y ~ g")
    assert list(groups) == ["a"]
    assert "g b was left out" in str(groups.summary())
    assert "No rows have g c" in str(groups.summary())


def test_two_columns_on_one_line():
    with pytest.raises(sd.ShapedensError, match="collinear"):
        sd.fit_shape_constrained({"x": Z, "y": 3 * Z + 1}, "lipschitz", formula="x + y ~ 1")
