"""Regression knows its noise: trials, unequal spread, hard designs, inverses and comparisons."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import shapedens as sd
from shapedens.command import main
from tests.regression import designs
from tests.regression.designs import ASSAYS, HELD_OUT, assay, draw, fit, glm_interval, table_of

ROTENONE, GIRLS = sd.datasets.load("rotenone"), sd.datasets.load("menarche")
SHARES = pd.DataFrame({"x": 2.0 ** np.arange(6), "y": [0.1, 0.2, 0.4, 0.6, 0.8, 0.9]})


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_the_ed50_of_rotenone_is_glms():
    # dose.p(glm(cbind(affected, insects - affected) ~ log(dose), binomial)) gives 4.83, from 4.36 to 5.34.
    curve = sd.fit_shape_regression(ROTENONE, formula="affected / insects ~ dose", weights="insects")
    assert curve.invert(0.5) == pytest.approx((4.83, 4.36, 5.34), abs=0.1)
    assert curve.summary().findings[0].text.startswith("The ED50")
    treated = ROTENONE[1:].eval("y = affected / insects").rename(columns={"dose": "x", "insects": "trials"})
    assert np.exp(glm_interval(treated)) == pytest.approx([4.36, 5.34], abs=0.01)


def test_more_trials_give_a_narrower_interval():
    few, many = (fit(SHARES, weights=[trials] * 6).invert(0.5) for trials in (20, 2000))
    assert few == pytest.approx((5.66, 4.0, 8.0), rel=0.1)
    assert many == pytest.approx((5.66, 5.47, 5.85), rel=0.015)


def test_shares_counted_rows_and_single_rows_give_one_result():
    shares = sd.fit_shape_regression(GIRLS, formula="reached / girls ~ age", weights="girls")
    counted = pd.DataFrame({"x": np.tile(GIRLS["age"], 2), "y": np.repeat([1, 0], len(GIRLS))})
    counts = np.r_[GIRLS["reached"], GIRLS["girls"] - GIRLS["reached"]]
    assert shares.predict(11) == pytest.approx(0.027, abs=0.004)
    for other in fit(counted, weights=counts), fit(counted.loc[counted.index.repeat(counts)]):
        assert other.predict(GIRLS["age"]) == pytest.approx(shares.fitted.to_numpy(), abs=1e-7)
        assert other.invert(0.5) == pytest.approx(shares.invert(0.5), abs=1e-6)
        assert other.confidence_band(rng=0).upper == pytest.approx(shares.confidence_band(rng=0).upper, abs=1e-5)


def test_overdispersion_widens_the_interval_as_quasibinomial_does(rng):
    ratios = []
    for _ in range(31):
        table = pd.concat([assay(rng, ASSAYS["logistic"], 6, 100, correlation=0.05) for _ in range(8)])
        curve = fit(table, weights="trials")
        _, lower, upper = curve.invert(0.5)
        ratios.append(np.log(upper / lower) / np.ptp(glm_interval(table)) / np.sqrt(1 + 99 * 0.05))
    assert 1 < np.median(ratios) < 1.4
    assert "times the binomial variance" in str(curve.summary())


def test_weights_that_are_not_trials_do_not_make_a_share_binomial(rng):
    table = table_of(rng, np.linspace(0, 1, 30), lambda x: 0.2 + x / 2, 0.005)
    for weights in np.resize([2, 3], 30), rng.uniform(1, 2, 30):
        band = fit(table, weights=weights).confidence_band(rng=0)
        assert np.max(band.upper - band.lower) < 0.05
    binary, weights = draw(rng, lambda x: x, 300, "0/1"), rng.uniform(1, 2, 300)
    assert fit(binary, weights=1000 * weights).invert(0.5) == pytest.approx(fit(binary, weights=weights).invert(0.5))


@pytest.mark.parametrize("y", [[0] * 6, [1] * 6, [0, 0, 0, 1, 1, 1]], ids=str)
def test_shares_that_are_all_or_nothing_have_a_band_that_holds_them(y):
    curve = fit(SHARES.assign(y=y), weights=[20] * 6)
    band = curve.confidence_band(at=SHARES["x"], rng=0)
    assert curve.fitted.to_numpy() == pytest.approx(y, abs=0.06)
    assert designs.covers(band, np.array(y))
    assert 0.02 < np.median(band.upper - band.lower) < 0.4


@pytest.mark.parametrize("n", [300, 4000, 200_000])
@pytest.mark.parametrize(
    "chance",
    [designs.as_chance(HELD_OUT["ramp"]), lambda x: 1.0 * (x > 0.4), lambda x: 0.002 + 0.996 * (x > 0.6)],
    ids=["ramp", "step", "step with strays"],
)
def test_a_chance_that_reaches_0_and_1_is_followed(rng, chance, n):
    for _ in range(6):
        x = rng.random(n)
        curve = fit(pd.DataFrame({"x": x, "y": rng.random(n) < chance(x)}))
        assert curve.converged
        assert np.abs(curve.predict(x) - chance(x)).mean() < 0.6 * n**-0.4


def test_an_iteration_that_is_cut_short_has_not_converged(monkeypatch):
    monkeypatch.setattr("shapedens.solvers.regression.families._MOST_STEPS", 1)
    with pytest.warns(sd.ShapedensWarning, match="has not converged"):
        assert not fit(SHARES.assign(trials=50), weights="trials").converged


def test_few_overdispersed_doses_in_groups_have_useful_bands():
    # drc's selenium
    x = np.r_[0:600:100, 0:600:100, 0, 5, 25, 50, 100, 200, 400, 800, 0, 5, 25, 50, 100]
    trials = [151, 146, 116, 159, 150, 140, 141, 153, 142, 139, 154, 155]
    trials += [137, 106, 63, 145, 127, 140, 172, 188, 152, 152, 150, 153, 125]
    dead = np.r_[3, 40, 31, 85, 102, 112, 2, 30, 59, 82, 62, 85, 4, 0, 11, 22, 31, 105, 166, 188, 3, 7, 11, 45, 74]
    curves = fit(pd.DataFrame({"x": x, "y": dead / trials, "g": np.repeat([1, 2, 3, 4], [6, 6, 8, 5])}), weights=trials)
    for curve in curves.values():
        band = curve.confidence_band(rng=0)
        assert np.median(band.upper - band.lower) < 0.5
    assert np.isfinite(curves.invert(0.5).to_numpy()).all()


@pytest.mark.parametrize(("name", "doses", "trials"), [("logistic", 5, 10), ("probit", 6, 40), ("cloglog", 8, 200)])
def test_the_ed50s_interval_covers_and_is_finite(rng, name, doses, trials):
    found = designs.assay_coverage(rng, ASSAYS[name], 100, doses, trials, 0.1)
    assert found.covered >= 0.9
    assert found.finite == 1
    assert name != "logistic" or found.width <= 1.4


@pytest.mark.parametrize(
    ("n", "noise", "predictor", "widest"),
    [(12, "equal", "uniform", 1.3), (50, "heavy-tailed", "gapped", 0.6), (300, "proportional", "lognormal", 0.25)],
)
def test_bands_cover_in_each_design(rng, n, noise, predictor, widest):
    covered, widths = designs.band_coverage(rng, HELD_OUT.values(), 96, n, noise, predictor)
    assert covered.mean() >= 0.9
    assert np.median(widths) < widest


@pytest.mark.parametrize("name", designs.HARD_BANDS)
def test_bands_cover_curves_that_are_hard_to_follow(rng, name):
    assert designs.hard_band_coverage(rng, name, 40) >= 0.875


@pytest.mark.parametrize("name", designs.HARD_INVERSES)
def test_an_inverse_covers_across_a_gap_and_beside_a_step(rng, name):
    assert designs.hard_inverse_coverage(rng, name, 40) >= 0.9


def test_a_step_does_not_contradict_a_rising_curve(rng):
    for _ in range(10):
        curve = fit(table_of(rng, rng.random(500), lambda x: 1.0 * (x > 0.5), 0.05), "increasing")
        assert not curve.confidence_band(rng=0).contradicted


@pytest.mark.parametrize("n", [10, 15])
def test_a_few_precise_rows_have_a_band_a_few_sds_wide(n):
    weights = [115, 117, 120, 123, 126, 129, 132, 135, 139, 142, 146, 150, 154, 159, 164]  # R's women
    band = fit(pd.DataFrame({"x": range(58, 73), "y": weights})[:n]).confidence_band(rng=0)
    assert np.median(band.upper - band.lower) < 5  # lb. The residual SD is 1.5 about a line, and 0.4 about a parabola.
    assert np.max(band.upper - band.lower) < 10


def test_rows_count_for_more_where_the_spread_is_small(rng):
    table = table_of(rng, rng.random(400), lambda x: x, lambda x: 0.005 * 100**x)
    curve, low = fit(table), np.linspace(0.02, 0.2, 10)
    assert curve.predict(low) == pytest.approx(low, abs=0.004)
    band = curve.confidence_band(at=[0.1, 0.9], rng=0)
    assert np.divide(*(band.upper - band.lower)) < 0.1


def test_noisy_rows_are_followed_beside_many_that_are_precise(rng):
    def truth(x):
        return 10 * np.maximum(x - 0.9, 0)

    for _ in range(10):
        table = table_of(rng, rng.random(500), truth, lambda x: 0.001 + 0.6 * truth(x))
        assert fit(table).predict(0.97) == pytest.approx(0.7, abs=0.25)


def test_the_default_finds_the_direction(rng, tmp_path, capsys):
    table = table_of(rng, np.repeat(10.0 ** np.arange(-3, 3), 3), lambda x: 100 / (1 + x), 3)
    curve = sd.fit_shape_regression(table)
    assert curve.shape == "decreasing"
    assert curve.fitted.to_numpy() == pytest.approx(fit(table, "decreasing").fitted.to_numpy())
    assert curve.invert(50).estimate == pytest.approx(1, rel=0.2)
    assert fit(table, ["monotone", "convex"]).shape == "decreasing and convex"
    assert fit(table, ["monotone", "increasing"]).shape == "increasing"
    assert fit(draw(rng, lambda x: np.sin(np.pi * x), 200)).shape_test(n_boot=99, rng=0).pvalue == 0.01
    table.to_csv(tmp_path / "inhibition.csv", index=False)
    assert main(["regress", str(tmp_path / "inhibition.csv"), "-f", "y ~ x"]) == 0
    assert "decreasing" in capsys.readouterr().out


@pytest.mark.parametrize("noise", ["equal", "0/1"])
def test_extreme_smoothing_gives_a_curve(rng, noise):
    table = draw(rng, lambda x: expit(8 * x - 4), 200, noise)
    rough, usual, stiff = (fit(table, smoothing=factor) for factor in (1e-300, 1, 1e300))
    assert rough.edf > 20 > usual.edf > stiff.edf == pytest.approx(2)
    for curve in rough, stiff:
        assert curve.converged
        assert np.abs(curve.fitted - expit(8 * table["x"] - 4)).mean() < 0.1


def test_lists_and_groups_are_inverted_as_tables(rng):
    table = pd.concat([SHARES.assign(g="a"), SHARES.assign(g="b", x=3 * SHARES["x"])]).assign(trials=50)
    curves = fit(table, weights="trials")
    found = curves.invert([0.3, 0.5, 0.99])
    assert list(found) == ["g", "y", "estimate", "lower", "upper"]
    assert tuple(found.iloc[1, 2:]) == curves["a"].invert(0.5)
    assert found.iloc[3:5, 2:].to_numpy() == pytest.approx(3 * curves["a"].invert([0.3, 0.5]).to_numpy()[:, 1:])
    assert np.isnan(found["estimate"][2])
    assert 16 < found["lower"][2] <= 32 < found["upper"][2] == np.inf


def test_the_ratio_of_doses_is_that_of_parallel_lines():
    table = pd.concat([SHARES.assign(g=name, x=k * SHARES["x"]) for name, k in (("a", 1), ("b", 2), ("c", 1))])
    table["trials"] = 100
    comparison = fit(table, weights="trials").compare(at=0.5, rng=0)
    (_, pvalue, ratio, lower, upper), same = comparison.to_frame().to_numpy()
    assert comparison.pvalue == pvalue < 0.001 < 0.9 < same[1]
    assert (ratio, lower * upper, same[2]) == pytest.approx((2, 4, 1))
    assert 1 < np.log(upper / lower) / (np.sqrt(2) * np.ptp(glm_interval(table[:6]))) < 1.4
    logs = sd.fit_shape_regression(table, formula="y ~ log10(x) | g", weights="trials")
    assert logs.compare("b", at=0.5, rng=0).to_frame().iloc[0, 2:].tolist() == pytest.approx(
        [1 / ratio, 1 / upper, 1 / lower], rel=0.01
    )
    assert list(logs.compare(rng=0).to_frame()) == ["group", "pvalue"]
    assert "Ratio of ED50s" in str(fit(table, weights="trials").summary())


@pytest.mark.parametrize("name", designs.TWINS)
def test_compare_holds_its_level_and_its_ratio_covers(rng, name):
    assert designs.rejections(rng, name, 60) <= 0.1
    assert designs.ratio_coverage(rng, name, 40)[1] >= 0.9


@pytest.mark.parametrize(
    ("shift", "options", "words"),
    [
        (0, {"reference": "z"}, "reference must be one of the groups"),
        (0, {"at": "half"}, "at must be"),
        (0, {"level": 95}, "level must be"),
        (100, {}, "common range"),
        (-5, {"at": 0.5}, "doses that are not negative"),
    ],
)
def test_compare_names_the_cause_of_an_error(shift, options, words):
    curves = fit(pd.concat([SHARES.assign(g="a"), SHARES.assign(g="b", x=SHARES["x"] + shift)]))
    with pytest.raises(sd.ShapedensError, match=words):
        curves.compare(**options)
    assert "goes from" in str(curves.summary())
