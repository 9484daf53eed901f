"""The default fit stays with real columns, and with lumpy recordings of known densities."""

import numpy as np
import pytest
from scipy import stats

import shapedens as sd
from shapedens.data.sample import Sample
from tests.benchmarks.overdispersion import ONE_MODE, TWO_MODES, rejected, total_variation
from tests.benchmarks.real_columns import figures, scores_of
from tests.real_tables import column, columns_of, table, table_names
from tests.recordings import LUMPY, significant

fit = sd.fit_shape_constrained


def test_a_tenth_of_the_real_columns():
    columns = [pair for name in table_names("first")[::10] for pair in columns_of(name, 2)]
    found = figures(scores_of(columns, {"default": fit}))
    assert len(columns) > 80
    assert found["Far from the data, %"] < 2
    assert found["One peak: mean gain"] > 0.03
    assert found["One peak: loses 0.1, %"] < 6
    assert found["One peak: SD off, %"] < 2.5
    assert found["A new value is impossible, %"] == found["Refused, %"] == found["Not converged, %"] == 0


def test_values_that_count_as_tied_only_once_an_atom_is_left_out():
    x = table("HistData/Quarrels")["deaths"].to_numpy(float)
    places = np.array([2e3, 2e4, 3e5, 5e6])
    assert fit(x).cdf(places) == pytest.approx(stats.ecdf(x).cdf.evaluate(places), abs=0.08)


def test_the_low_quantiles_of_very_skewed_amounts_are_not_rounded_to_zero():
    summary = str(fit(table("HistData/Quarrels")["deaths"]).summary())
    [row] = [line for line in summary.splitlines() if line.startswith("25% quantile")]
    assert row.split()[2:] == ["1,000"] * 3


@pytest.mark.parametrize("method", ["greedy+sqp", "greedy", "sqp", "population", "reweight", "adjusted"])
def test_weights_that_were_converted_from_pounds(method):
    result = fit(column("openintro/yrbss/weight"), method=method)
    assert result.std() == pytest.approx(16.9, rel=0.02)
    assert result.ppf(0.95) == pytest.approx(100, rel=0.02)
    assert len(result.unsharpened.modes) == 1


@pytest.mark.parametrize("constraint", ["bell", "bimodal", sd.MonotoneTails(), ["unimodal", sd.Bounded(lower=0)]])
def test_other_shapes_stay_with_them_too_in_groups_and_with_weights(constraint):
    rows = table("openintro/yrbss").dropna(subset=["weight", "gender", "age"])
    for gender, result in fit(rows, constraint, formula="weight ~ gender", weights="age").items():
        own = rows[rows.gender == gender]
        expected = np.quantile(own.weight, [0.05, 0.5, 0.95], weights=own.age, method="inverted_cdf")
        assert result.ppf([0.05, 0.5, 0.95]) == pytest.approx(expected, rel=0.025)


@pytest.mark.parametrize(
    "name", ["fpp2/qgas/value", "evir/sp.raw/dat", "ratdat/complete_old/weight", "dslabs/trump_tweets/retweet_count"]
)
def test_a_strict_bell_is_found_beside_an_abrupt_edge(name):
    x = column(name)
    result = fit(x, sd.Bell(strict=True))
    assert result.converged
    assert result.std() == pytest.approx(x.std(), rel=0.25)


@pytest.mark.parametrize("years", [range(1974, 2019), [2018]])
def test_incomes_that_are_the_midpoints_of_brackets(years):
    rows = table("stevedata/gss_wages")
    x = rows.realrinc[rows.year.isin(years)].dropna().to_numpy()
    result = fit(x)
    assert result.ppf([0.5, 0.75]) == pytest.approx(np.quantile(x, [0.5, 0.75]), rel=0.12)
    assert np.mean(x < result.ppf(0.95)) == pytest.approx(0.95, abs=0.02)
    assert result.mode >= 0


@pytest.mark.parametrize(
    "name", ["nlme/MathAchieve/MEANSES", "HSAUR/epilepsy/base", "Ecdat/BudgetItaly/totexp", "MASS/mammals/body"]
)
def test_the_standard_deviation_is_about_the_samples(name):
    x = column(name)
    assert fit(x).std() == pytest.approx(x.std(), rel=0.2)


def test_a_heavy_tail_is_no_heavier_than_the_data_support():
    x = sd.datasets.load("rivers")["miles"]
    result = fit(x)
    fourth = result.expect(lambda t: (t - result.mean()) ** 4)
    assert 1 < (fourth / result.var() ** 2 - 3) / stats.kurtosis(x) < 2


def test_no_price_is_impossible_and_hardly_any_is_negative():
    rng, prices = np.random.default_rng(0), column("ggplot2/diamonds/price")
    for _ in range(40):
        result = fit(rng.choice(prices, 100))
        assert np.isfinite(result.logpdf([prices.min(), prices.max()])).all()
        assert result.cdf(0) < 0.01


def test_a_value_above_a_top_code_is_unlikely_but_possible():
    result = fit(np.random.default_rng(0).gamma(3, size=300).clip(max=5))
    assert list(result.atoms.index) == [5]
    assert 0 < result.sf(5) < 3e-4
    assert result.ppf(0.999) == 5
    assert np.isfinite(result.logpdf(8))


def test_round_off_does_not_hide_the_ties_of_a_difference():
    rng = np.random.default_rng(0)
    before = rng.normal(80, 12, 2000).round(1)
    change = (before + rng.normal(0, 0.6, 2000)).round(1) - before
    t = np.linspace(-2, 2, 41)
    assert len(np.unique(change)) > 2 * len(np.unique(change.round(1)))
    assert fit(change).pdf(t) == pytest.approx(fit(change.round(1)).pdf(t), rel=1e-4)
    assert sd.select_bandwidth(change, "SJ") == pytest.approx(sd.select_bandwidth(change.round(1), "SJ"))


@pytest.mark.parametrize("factor", [1e9, 1e20])
def test_small_values_beside_huge_ones_are_not_round_off(factor):
    x = np.random.default_rng(0).lognormal(5, 1, 200) * np.repeat([1, factor], 100)
    fitted = sd.fit_shape_constrained(x, "none", transform="log")
    assert fitted.atoms.empty
    assert fitted.ppf(0.1) == pytest.approx(np.quantile(x, 0.1), rel=0.3)


def test_round_off_is_removed_from_millions_of_rows_too():
    values = np.r_[0.3, 0.1 + 0.2, np.arange(1, 20)].repeat(50_000)
    assert len(np.unique(Sample.of(values).without_round_off().rows.values)) == 20


@pytest.mark.parametrize("copies", [1, 5, 20])
def test_rows_that_are_each_repeated_so_often_have_that_overdispersion(copies):
    rng = np.random.default_rng(copies)
    factors = [Sample.of(rng.gamma(4, size=500).repeat(copies)).recording.dispersion.factor for _ in range(30)]
    assert np.median(factors) == pytest.approx(copies, rel=0.15)


@pytest.mark.parametrize("step", [0.03, 0.15, 0.3, 0.45])
def test_the_bends_of_a_rounded_density_are_not_overdispersion(step):
    rng = np.random.default_rng(0)
    for truth in (*ONE_MODE.values(), TWO_MODES):
        x = (truth.ppf(rng.random(20_000)) / (step * truth.std())).round()
        assert Sample.of(x).recording.dispersion.factor == 1


@pytest.mark.parametrize(("name", "most"), list(zip(LUMPY, [0.088, 0.088, 0.079, 0.017, 0.075, 0.04], strict=True)))
def test_lumps_are_smoothed_as_noise(name, most):
    rng = np.random.default_rng(0)
    drawn = [(truth, LUMPY[name](truth, rng)) for truth in ONE_MODE.values() for _ in range(10)]
    assert np.mean([total_variation(fit(x), truth) for truth, x in drawn]) < most
    assert np.median([len(fit(x, "none").modes) for _, x in drawn]) == 1


@pytest.mark.parametrize("name", ["repeated rows", "repeated with noise", "heaped and converted", "two units"])
def test_overdispersion_is_not_taken_for_modes_and_does_not_hide_them(name):
    rng = np.random.default_rng(0)
    assert rejected(ONE_MODE["gamma"], LUMPY[name], 20, rng) <= 0.15
    assert rejected(TWO_MODES, LUMPY[name], 10, rng) >= 0.7


@pytest.mark.parametrize("name", ["openintro/yrbss/height", "openintro/nba_heights/h_meters"])
def test_inches_written_as_metres_get_the_test_of_the_inches(name):
    metres = column(name)
    inches = (metres / 0.0254).round()
    own, expected = (sd.unimodality_test(x, rng=0) for x in (metres, inches))
    assert own.statistic == pytest.approx(expected.statistic, rel=0.05)
    assert own.pvalue == pytest.approx(expected.pvalue, abs=0.05)


@pytest.mark.parametrize("deviation", [2.5, 8])
def test_inches_written_as_whole_centimetres_are_not_heaps(deviation):
    inches = np.random.default_rng(0).normal(66, deviation, 30_000).round()
    own, expected = (sd.unimodality_test(x, rng=0) for x in ((2.54 * inches).round(), inches))
    assert own.pvalue == pytest.approx(expected.pvalue, abs=0.05)


def test_the_wide_cells_of_significant_digits_are_not_overdispersion():
    rng = np.random.default_rng(0)
    assert (
        np.median([sd.unimodality_test(significant(rng.gamma(6, 12.5, 20_000)), rng=0).pvalue for _ in range(5)]) > 0.2
    )


def test_midpoints_of_unequal_brackets_are_refused_a_test():
    with pytest.raises(sd.ShapedensError, match="brackets"):
        sd.unimodality_test(LUMPY["midpoints"](ONE_MODE["normal"], np.random.default_rng(0)))
