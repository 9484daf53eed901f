"""Centile charts, against the true quantiles, against quadrature and against their own rows."""

import pickle
import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import integrate, stats

import shapedens as sd
from shapedens.command import main
from tests import charts
from tests.charts import LEVELS, chart_of, simulated
from tests.real_tables import table

ABDOMEN = sd.datasets.load("abdomen")
AT = np.linspace(0.1, 0.9, 9)[:, None]
TRUTHS = charts.IN_FAMILY | charts.OUT_OF_FAMILY


def rows_of(name, n, seed=0):
    return simulated(TRUTHS[name], n, np.random.default_rng(seed))


def level_error(chart, truth, levels=LEVELS):
    """The greatest error of the chart's centiles, in the true distribution's z-scores."""
    grid = stats.norm.cdf(np.linspace(-4, 4, 801))
    found = [np.interp(chart.ppf(levels, x), truth(grid, x), grid) for x in AT.ravel()]
    return np.abs(stats.norm.ppf(found) - stats.norm.ppf(levels)).max()


def cautions(chart):
    return [finding.text for finding in chart.summary().findings if finding.caution]


@pytest.mark.parametrize("name", charts.IN_FAMILY)
def test_a_large_sample_gives_the_true_centiles(name):
    chart = chart_of(**rows_of(name, 20_000))
    assert level_error(chart, TRUTHS[name]) < 0.12
    assert not cautions(chart)


@pytest.mark.parametrize("name", ["lognormal", "a long low tail", "triangular, signed", "near zero"])
def test_the_verbs_agree_with_each_other_and_with_quadrature(name):
    rng = np.random.default_rng(0)
    rows = rows_of(name, 300) if name in TRUTHS else {"x": (x := rng.random(300)), "y": np.abs(rng.normal(3 * x))}
    chart, levels = chart_of(**rows), np.r_[1e-6, LEVELS, 1 - 1e-6]
    y = chart.ppf(levels, AT)
    assert (np.diff(y) > 0).all()
    np.testing.assert_allclose(chart.cdf(y, AT), np.broadcast_to(levels, y.shape), rtol=1e-6)
    np.testing.assert_allclose(chart.sf(y, AT), np.broadcast_to(1 - levels, y.shape), rtol=1e-6)
    np.testing.assert_allclose(chart.zscore(y, AT), np.broadcast_to(stats.norm.ppf(levels), y.shape), atol=1e-6)
    grid = np.linspace(y[0, 0], y[0, -1], 200_001)
    areas = integrate.cumulative_trapezoid(chart.pdf(grid, AT[0]), grid, initial=0)
    np.testing.assert_allclose(np.interp(y[0], grid, areas), levels, atol=1e-4)
    assert stats.kstest(chart.rvs(np.full(3000, 0.3), rng=0), lambda y: chart.cdf(y, 0.3)).pvalue > 0.001
    assert np.isfinite(chart.logpdf(y[:, -1:] * 3 + 100, AT)).all()
    assert y.min() > 0 or rows["y"].min() < 0


def test_what_is_outside_the_data_or_missing_is_nan():
    chart = sd.fit_shape_centiles(ABDOMEN)
    for verb in chart.ppf, chart.cdf, chart.sf, chart.pdf, chart.logpdf, chart.zscore:
        assert np.isnan(verb([0.5, 0.5, 0.5, np.nan], [12, 43, np.nan, 20])).all()
        assert np.isfinite(verb(0.5, ABDOMEN["weeks"].agg(["min", "max"]))).all()
    assert np.isnan(chart.table(at=50)[["estimate", "lower", "upper"]]).all(axis=None)
    assert chart.ppf([0, 1], 20).tolist() == [0, np.inf]
    assert chart.cdf([-np.inf, -1, np.inf], 20).tolist() == [0, 0, 1]


@pytest.mark.parametrize(
    ("name", "x", "y"),
    [
        ("ggplot2/diamonds", "carat", "price"),
        ("MASS/geyser", "waiting", "duration"),
        ("MASS/Boston", "lstat", "medv"),
        ("MASS/Boston", "dis", "crim"),
        ("Ecdat/Treatment", "re75", "re78"),
    ],
)
def test_real_charts_have_one_peak_and_ignore_the_order_of_rows_and_the_units(name, x, y):
    x, y = table(name)[[x, y]].to_numpy(float)[:: 7 if "diamonds" in name else 1].T
    chart, at = chart_of(x, y), np.quantile(x, np.linspace(0, 1, 60), method="nearest")
    assert charts.deepest_valley(chart, at) < 1e-9
    other = chart_of(x[::-1] * 12, y[::-1] * 2.54).ppf(LEVELS, at[:, None] * 12) / 2.54
    np.testing.assert_allclose(other, chart.ppf(LEVELS, at[:, None]), atol=1e-5 * y.std())


def test_a_response_that_is_nearly_a_function_of_the_predictor_ignores_the_order_of_rows_and_the_units():
    x, y = table("wooldridge/jtrain2")[["re75", "lre75"]].to_numpy(float).T
    at = np.quantile(x, np.linspace(0, 1, 60), method="nearest")[:, None]
    other = chart_of(x[::-1] * 12, y[::-1] * 2.54).ppf(LEVELS, at * 12) / 2.54
    np.testing.assert_allclose(other, chart_of(x, y).ppf(LEVELS, at), atol=3e-4 * y.std())


def test_two_peaks_stay_only_with_no_constraint_and_the_summary_cautions_of_a_misfit():
    rng = np.random.default_rng(0)
    x, side = rng.random(3000), rng.choice([-4, 4], 3000)
    assert charts.deepest_valley(chart_of(x, x + side + rng.normal(size=3000), "none"), AT.ravel()) > 0.5
    [caution] = cautions(chart_of(x, side * (x > 0.5) + rng.normal(size=3000)))
    assert "does not fit everywhere" in caution


@pytest.mark.parametrize("trend", ["increasing", "monotone", "concave", ["increasing", sd.Bounded(upper=2.5)]])
def test_the_median_has_its_trend_exactly(trend):
    rng, at = np.random.default_rng(0), np.linspace(0.01, 0.99, 500)
    x = rng.random(400)
    median = chart_of(x, np.abs(2 * np.sin(2.2 * x) + 0.3 * np.sin(20 * x) + rng.normal(size=400)), trend=trend).ppf(
        0.5, at
    )
    assert (-np.diff(median, 2) if trend == "concave" else np.diff(median)).min() > -1e-8
    assert 1.5 < median.max() <= 2.5


def test_values_below_a_detection_limit():
    rows, truth = rows_of("lognormal", 4000), TRUTHS["lognormal"]
    given = rows | {"y": rows["y"].clip(7), "seen": rows["y"] > 7}
    chart = sd.fit_shape_centiles(given, formula="Surv(y, seen, 'left') ~ x")
    assert level_error(chart, truth, LEVELS[3:]) < 0.25
    assert chart.cdf(7, 0.1) == pytest.approx(stats.norm.cdf(np.log(7 / truth(0.5, 0.1)) / 0.27), abs=0.04)
    assert (
        chart.score(given)["zscore"].isna().tolist() == (~given["seen"] | np.isnan(chart.ppf(0.5, rows["x"]))).tolist()
    )
    assert not cautions(chart)


def test_a_limit_far_from_zero_and_a_stretch_with_no_spread_give_sensible_centiles():
    rng = np.random.default_rng(0)
    y = 350 + 3 * (x := rng.random(200)) + rng.normal(size=200)
    chart = sd.fit_shape_centiles({"x": x, "y": y.clip(351), "seen": y > 351}, formula="Surv(y, seen, 'left') ~ x")
    assert chart.ppf(LEVELS, AT) == pytest.approx(stats.norm.ppf(LEVELS, 350 + 3 * AT), abs=1.2)
    x += 100 * (x > 0.7)
    chart = chart_of(x, np.where(x < 0.5, 5, 5 + rng.normal(size=200)), trend="monotone")
    assert chart.ppf(0.5, x) == pytest.approx(5, abs=0.6)


def test_zeros_and_a_cap_are_point_masses():
    rng = np.random.default_rng(0)
    x = rng.random(4000)
    chart = chart_of(x, rng.normal(4 * x - 1).clip(0, 3.5))
    assert chart.cdf(0, AT) == pytest.approx(stats.norm.cdf(1 - 4 * AT), abs=0.04)
    assert chart.ppf(LEVELS, AT) == pytest.approx(stats.norm.ppf(LEVELS, 4 * AT - 1).clip(0, 3.5), abs=0.2)
    assert (chart.cdf([-0.01, 3.5], 0.5).tolist(), chart.ppf([0.1, 0.99], [0.1, 0.9]).tolist()) == ([0, 1], [0, 3.5])
    assert not cautions(chart)


def test_counts_against_a_predictor_with_few_values():
    rng, at = np.random.default_rng(0), np.arange(1, 5)[:, None]
    x = rng.integers(1, 5, 2000)
    chart = chart_of(x, rng.poisson(2.0 * x))
    assert chart.ppf(LEVELS, at) == pytest.approx(stats.poisson.ppf(LEVELS, 2 * at), abs=0.85)
    assert not cautions(chart)


def test_weights_undo_a_biased_selection():
    rng, rows, truth = np.random.default_rng(1), rows_of("normal", 40_000), TRUTHS["normal"]
    chances = np.where(rows["y"] > truth(0.5, rows["x"]), 0.6, 0.15)
    x, y, weights = np.array([rows["x"], rows["y"], 1 / chances])[:, rng.random(40_000) < chances]
    assert level_error(chart_of(x, y, weights=weights), truth) < 0.2 < 0.6 < level_error(chart_of(x, y), truth)


@pytest.mark.parametrize("name", ["skew changes", "gamma(1.5) errors"])
def test_intervals_cover(name):
    held = charts.outer_centiles_cover(TRUTHS[name], 200, 60, np.random.default_rng(0))
    assert held.mean(axis=0).min() >= 0.92
    assert held.min() >= 0.85


def test_intervals_cover_for_visits_of_one_child_only_with_clusters():
    rng, truth = np.random.default_rng(0), TRUTHS["normal"]
    found = [
        charts.outer_centiles_cover(truth, 1600, 40, rng, charts.visits, **design).mean()
        for design in ({}, {"cluster": "child"})
    ]
    assert found[0] < 0.88 < 0.92 <= found[1]


def test_a_wild_value_moves_no_centile():
    wild = ABDOMEN.assign(circumference=ABDOMEN["circumference"].mask(ABDOMEN.index == 300, 1e7))
    at = np.arange(14, 41)[:, None]
    assert sd.fit_shape_centiles(wild).ppf(LEVELS, at) == pytest.approx(
        sd.fit_shape_centiles(ABDOMEN).ppf(LEVELS, at), rel=0.015
    )


def test_new_rows_are_scored_on_their_own_groups_chart():
    rows = pd.DataFrame(rows_of("lognormal", 600)).assign(g=["a", "b"] * 300)
    rows.loc[rows["g"] == "b", "y"] *= 3
    fits = pickle.loads(pickle.dumps(sd.fit_shape_centiles(rows, formula="log(y) ~ x | g")))
    new = pd.DataFrame({"x": [0.5, 0.5, 0.5, None], "y": 12, "g": ["b", "a", "c", "a"]}, index=list("pqrs"))
    scores = fits.score(new)
    assert scores.index.tolist() == list("pqrs")
    assert scores["centile"].tolist()[:2] == pytest.approx([100 * fits[g].cdf(np.log(12), 0.5) for g in "ba"])
    assert scores.isna().all(axis=1).tolist() == [False, False, True, True]
    assert fits["a"].score(new[["x", "y"]]).iloc[1].tolist() == scores.iloc[1].tolist()
    assert fits.table(at=0.5, quantiles=0.5)["estimate"].diff()[1] == pytest.approx(np.log(3), abs=0.15)


@pytest.mark.parametrize(
    "formula",
    [
        "y ~ scale(x)",
        "center(y) ~ standardize(x)",
        "y ~ x | qcut(z, 2)",
        "y ~ x | pd.qcut(z, [0, 0.4, 1], False)",
        "scale(y) ~ x | cut(center(z), 2, labels=['low', 'high'])",
    ],
)
def test_a_rows_score_does_not_depend_on_the_rows_that_are_scored_with_it(formula):
    rows = pd.DataFrame(rows_of("lognormal", 400)).assign(z=np.random.default_rng(0).random(400))
    fits = sd.fit_shape_centiles(rows, formula=formula)
    scores = fits.score(rows)
    assert scores.notna().all(axis=None)
    assert scores["zscore"].std() == pytest.approx(1, abs=0.1)
    for some in rows.nsmallest(15, "x"), rows.nsmallest(15, "z"), rows.iloc[:1]:
        pd.testing.assert_frame_equal(fits.score(some), scores.loc[some.index])


@pytest.mark.parametrize(
    ("x", "y", "options", "message"),
    [
        (range(10), range(10), {}, "at least 20 rows"),
        (range(100), np.arange(100) % 5, {}, "at least 12 distinct values of 'y'"),
        (np.arange(100) % 2, range(100), {}, "at least 3 distinct values of 'x'"),
        (np.sqrt(range(100)), 2 * np.sqrt(range(100)), {}, "follows exactly from 'x'"),
        (range(100), np.arange(100) % 31, {"trend": "up"}, "trend, unless"),
        (range(100), 1 + np.arange(100) % 31, {"trend": sd.Bounded(upper=0)}, "trend bounds the median"),
        (range(100), 1 + np.arange(100) % 31, {"formula": "Surv(y / 2, y, y > 5) ~ x"}, "delayed entry"),
        ([np.inf, *range(99)], range(100), {}, "'x' must be finite"),
    ],
)
def test_refusals(x, y, options, message):
    with pytest.raises(sd.ShapedensError, match=message):
        chart_of(x, y, **options)


def test_a_density_for_each_of_many_ages_points_to_centiles():
    with pytest.raises(sd.ShapedensError, match="fit_shape_centiles"):
        sd.fit_shape_constrained(ABDOMEN, formula="circumference ~ weeks")
    fits = sd.fit_shape_constrained(ABDOMEN.round(), formula="circumference ~ weeks")
    assert "fit_shape_centiles" in str(fits.summary())


def test_the_plots_show_the_centiles_and_the_summary_counts_the_rows_below_them():
    chart = sd.fit_shape_centiles(ABDOMEN.add_prefix("$"))
    _, *lines = chart.plot(Figure().subplots(), band=True).get_lines()
    for level, line in zip(LEVELS, lines, strict=True):
        np.testing.assert_allclose(line.get_ydata(), chart.ppf(level, line.get_xdata()))
    assert len(chart.plot(Figure().subplots(), kind="worm").get_lines()) == 5
    rows = rows_of("normal", 200)
    chart, first = chart_of(**rows), rows["x"].argsort()[:100]
    shares = 100 * np.mean(rows["y"][first, None] < chart.ppf(LEVELS, rows["x"][first, None]), axis=0)
    assert re.search(" +".join(["100", *map("{:.1f}".format, shares)]), str(chart.summary()))


def test_the_command_writes_a_report_that_opens_with_the_chart(tmp_path, capsys):
    ABDOMEN.to_csv(path := tmp_path / "abdomen.csv", index=False)
    words = ["centiles", str(path), "-f", "circumference ~ weeks", "--trend", "increasing"]
    assert main(words) == main([*words, "-o", str(tmp_path / "chart.html"), "--quantiles", "0.05,0.5,0.95"]) == 0
    assert "--trend increasing" in capsys.readouterr().out
    page, chart = (tmp_path / "chart.html").read_text(), sd.fit_shape_centiles(ABDOMEN, trend="increasing")
    assert page.index("<img") < page.index(f"{chart.ppf(0.95, 20):.0f}<") < page.index("Technical details")
