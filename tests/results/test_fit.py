import inspect
import pickle
import pydoc

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import shapedens as sd
from shapedens.densities.verbs import Verbs

AIR = sd.datasets.load("airquality")
X = np.array([9.0, 1, 2, 2.5, 3, 14])


def test_the_verbs_describe_the_kernel_estimate_of_the_sharpened_points():
    weights = np.array([1, 2, 1, 3, 1, 1])
    fit, t = sd.fit_shape_constrained(X, bandwidth=1, weights=weights), np.linspace(-2, 12, 30)
    shares = weights / weights.sum()
    assert fit.pdf(t) == pytest.approx(norm.pdf(t[:, None], fit.sharpened) @ shares)
    assert fit.cdf(t) == pytest.approx(norm.cdf(t[:, None], fit.sharpened) @ shares)
    assert fit.unsharpened.pdf(t) == pytest.approx(norm.pdf(t[:, None], X) @ shares)
    assert fit.cdf(fit.ppf([0.1, 0.7])) == pytest.approx([0.1, 0.7])
    assert fit.loglik == pytest.approx(6 * np.log(norm.pdf(X[:, None], fit.sharpened) @ shares) @ shares)
    assert fit.rvs((2, 3), rng=1).tolist() == fit.rvs((2, 3), rng=1).tolist()
    check = fit.check_unimodality()
    assert (check.is_unimodal, check.modes.tolist(), len(check.unsharpened_modes)) == (True, [fit.mode], 3)
    frame = fit.to_frame()
    assert list(frame) == ["x", "weight", "sharpened", "shift", "density", "unsharpened"]
    assert (frame["x"] + frame["shift"]).tolist() == pytest.approx(fit.sharpened)


def test_a_fit_is_untouched_by_changes_to_its_input_or_output():
    values = X.copy()
    fit = sd.fit_shape_constrained(values, bandwidth=1)
    values[:] = fit.sharpened[:] = fit.modes[:] = 0
    frame = fit.to_frame()
    frame.iloc[:] = 0
    pd.testing.assert_frame_equal(fit.to_frame(), sd.fit_shape_constrained(X, bandwidth=1).to_frame())
    assert fit.mode > 1


def test_a_transform_answers_in_the_units_of_the_data_and_a_formula_in_logs():
    of_y = sd.fit_shape_constrained(AIR, formula="ozone", transform="log", bandwidth="shape")
    of_log = sd.fit_shape_constrained(AIR, formula="log(ozone) ~ 1", bandwidth="shape")
    assert of_y.pdf(30) == pytest.approx(of_log.pdf(np.log(30)) / 30)
    assert of_y.sharpened.tolist() == pytest.approx(np.exp(of_log.sharpened).tolist())
    assert of_y.unimodality_test(n_boot=50, rng=0) == of_log.unimodality_test(n_boot=50, rng=0)


def test_a_mask_follows_the_rows_that_are_kept():
    fit = sd.fit_shape_constrained([np.nan, 0, 1, 6], bandwidth=1, movable=[True, False, False, True])
    assert fit.sharpened[:2].tolist() == [0, 1]
    assert fit.sharpened[2] < 6


def test_a_group_is_the_fit_of_its_rows():
    groups = sd.fit_shape_constrained(AIR, formula="ozone ~ month", weights="temp")
    july = AIR[AIR["month"] == 7]
    alone = sd.fit_shape_constrained(july["ozone"], weights=july["temp"])
    pd.testing.assert_frame_equal(groups[7].to_frame(), alone.to_frame())
    table = groups.to_frame()
    assert (table.index.name, list(table.index)) == ("month", [5, 6, 7, 8, 9])
    assert table.loc[7, ["nobs", "dropped", "median"]].tolist() == [26, 5, alone.ppf(0.5)]
    with pytest.raises(KeyError, match="The groups are '5', '6'"):
        groups[4]


def test_an_error_in_one_group_names_it():
    with pytest.raises(sd.ShapedensError, match=r"Where g is 'b'.*positive"):
        sd.fit_shape_constrained({"y": [1, 2, -1, 3], "g": list("aabb")}, formula="y ~ g", transform="log")


def test_a_joint_density_has_no_cdf_and_takes_few_shapes():
    frame = AIR[["wind", "temp"]].head(30)
    with pytest.raises(sd.ShapedensError, match=r"formula='wind'.*'lipschitz'"):
        sd.fit_shape_constrained(frame, "bell")
    fit = sd.fit_shape_constrained(frame, sd.Lipschitz(0.01))
    assert (fit.kappa, fit.bandwidth, fit.sharpened, fit.mode.shape) == (0.01, None, None, (2,))
    assert list(fit.to_frame()) == ["x1", "x2", "density", "unsharpened"]
    with pytest.raises(sd.ShapedensError, match="one column"):
        fit.cdf([1, 2])


def test_results_pickle_even_if_the_formula_called_a_local_function():
    def half(values):
        return values / 2

    groups = sd.fit_shape_constrained(AIR.head(61), formula="half(wind) ~ month", rng=np.random.default_rng(0))
    summary = groups.summary()
    assert str(pickle.loads(pickle.dumps(groups)).summary()) == str(pickle.loads(pickle.dumps(summary)))


@pytest.mark.parametrize(
    "options",
    [
        {"formula": "wind", "bandwidth": 0.5, "objective": sd.L(1.5), "method": "greedy"},
        {"formula": 'Q("ozone") ~ month', "constraint": ["bimodal", sd.Bounded(lower=0)], "weights": "temp"},
        {
            "formula": "ozone",
            "constraint": sd.Unimodal(3),
            "transform": "log",
            "bandwidth": "nrd0",
            "adjust": 2,
        },
    ],
)
def test_the_printed_call_repeats_the_fit(options):
    result = sd.fit_shape_constrained(AIR, **options)
    fit = result[6] if isinstance(result, sd.GroupedFit) else result
    pd.testing.assert_frame_equal(eval(fit.call.text(), {"sd": sd, "data": AIR}).to_frame(), fit.to_frame())


def test_a_joint_density_matches_columns_by_name():
    frame = AIR[["wind", "temp"]].head(30)
    fit = sd.fit_shape_constrained(frame, sd.Lipschitz(0.01))
    for verb in (fit.pdf, fit.logpdf, fit.unsharpened.pdf):
        expected = verb(frame.to_numpy()).tolist()
        assert verb(frame[["temp", "wind"]]).tolist() == verb(AIR.head(30)).tolist() == expected
        assert verb(frame[["temp", "wind"]].iloc[3]) == pytest.approx(expected[3])
    with pytest.raises(sd.ShapedensError, match="need a column 'temp'"):
        fit.pdf(AIR[["wind", "month"]])


VERBS = [name for name in vars(Verbs) if not name.startswith("_")]


@pytest.mark.parametrize("verb", VERBS)
def test_a_verb_has_its_help_on_a_fit_and_on_a_density(verb):
    fit = sd.fit_shape_constrained(X, bandwidth=1)
    for holder in (fit, fit.unsharpened, sd.datasets.distribution("normal")):
        assert verb in dir(holder)
        assert f"fit.{verb}(" in pydoc.render_doc(getattr(holder, verb))


@pytest.mark.parametrize("verb", sorted(set(VERBS) - {"pdf", "logpdf", "logscore", "rvs", "hdr"}))
def test_a_verb_of_one_column_is_refused_by_name_for_two(verb):
    fit = sd.fit_shape_constrained(AIR[["wind", "temp"]].head(30), sd.Lipschitz(0.01))
    for method in (getattr(fit, verb), getattr(fit.unsharpened, verb)):
        with pytest.raises(sd.ShapedensError, match=f"^{verb} needs a density of one column; this one has 2"):
            method(*[0.5] * bool(inspect.signature(method).parameters))
