"""Figures that a checker would compute from the data as they were recorded."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import shapedens as sd
from shapedens.data.rows import as_sample
from shapedens.inference.groups.comparison import compare
from shapedens.inference.groups.likeness import likeness_pvalue
from shapedens.inference.intervals.table import figures_of, intervals
from tests.benchmarks import plain_figures
from tests.benchmarks.intervals import holds
from tests.real_tables import any_column_of
from tests.recordings import heaped
from tests.small_samples import current_status, outcome, small_sample

fit = sd.fit_shape_constrained


def cautions(result):
    return " ".join(finding.text for finding in result.summary().findings if finding.caution)


def test_one_value_beside_many_zeros_keeps_the_mean():
    assert fit(np.r_[np.zeros(199), 56]).mean() == pytest.approx(0.28)
    assert fit(np.r_[np.zeros(198), 28, 56]).cdf(0) == pytest.approx(0.99, abs=0.003)


def test_a_cap_with_few_rows_is_an_atom():
    claims = np.random.default_rng(0).lognormal(5, 1.3, 20_190)
    capped = fit(np.minimum(claims / np.sort(claims)[-59] * 5000, 5000).round(2))
    assert capped.atoms.to_dict() == pytest.approx({5000: 59 / 20_190})
    assert capped.ppf(0.999) == 5000


@pytest.mark.parametrize("seed", range(5))
def test_a_top_code_among_heaps_is_found_though_a_few_values_lie_above(seed):
    rng = np.random.default_rng(seed)
    incomes = np.sort(heaped(rng.lognormal(10.5, 0.6, 5000), rng, {5000: 0.3, 10_000: 0.3}, 1000))
    incomes[:-4] = incomes[:-4].clip(max=120_000)
    assert fit(incomes).atoms.index.tolist() == [120_000]
    assert fit(incomes).ppf(0.99) == 120_000


@pytest.mark.parametrize("seed", range(12))
def test_atoms_do_not_depend_on_the_units(seed):
    rng = np.random.default_rng(seed)
    x = np.where(rng.random(300) < 0.36, 0, rng.gamma(1.5, 2 ** (1 + seed % 4), 300).round())
    assert len({len(fit(x * unit).atoms) for unit in (1, 2.54, 0.1, 1 / 3)}) == 1


def test_survival_at_the_end_of_the_study_is_kaplan_and_meiers():
    t = np.r_[np.arange(10, 361, 20), [365] * 82]
    [row] = fit(sd.Surv(t, t < 365)).conf_int(exceedance=365).itertuples()
    assert (row.estimate, row.lower, row.upper) == pytest.approx((0.82, 0.74, 0.89), abs=0.01)


def test_times_are_not_negative_and_may_be_zero():
    rng = np.random.default_rng(0)
    t, event = np.r_[np.zeros(4), rng.exponential(10, 100)], np.r_[np.ones(4), rng.random(100) < 0.7]
    assert fit(sd.Surv(t, event)).sf(0) == pytest.approx(100 / 104)
    assert fit(sd.Surv(t[4:], np.ones(100))).cdf(0) == 0
    t[:4] = -1, 1, 2, 3
    assert "1 is negative, such as −1 in row 0" in cautions(fit(sd.Surv(t, event)))


@pytest.mark.parametrize("arms", ["abc", "ac"])
def test_an_arm_with_no_event_is_compared(arms):
    table = pd.DataFrame({"t": np.r_[1:31, 1:31, [40] * 30], "arm": np.repeat(list("abc"), 30)})
    with pytest.warns(sd.ShapedensWarning, match="no event"):
        trial = fit(table[table["arm"].isin(list(arms))], formula="Surv(t, t < 40) ~ arm")
    comparison = trial.compare(rng=0)
    last = comparison.to_frame().iloc[-1]
    assert comparison.pvalue < 1e-10
    assert (last["group"], last["prob_greater"], last["upper"]) == ("c", pytest.approx(1), np.inf)
    assert comparison.conf_int(restricted_mean=40, rng=0)["estimate"].iloc[-1] == pytest.approx(24.5, abs=0.5)
    assert "The groups differ" in str(trial.summary())


@pytest.mark.parametrize("step", [0, 1])
def test_heaps_in_one_group_are_no_difference(step):
    rng, truth = np.random.default_rng(0), stats.gamma(4, scale=5)
    pairs = ((heaped(truth.rvs(500, rng), rng, shares, step) for shares in ({}, {10: 0.6})) for _ in range(60))
    assert np.mean([likeness_pvalue(list(map(as_sample, pair))) < 0.05 for pair in pairs]) <= 0.1


def test_the_band_of_shifts_covers_between_groups_with_different_brackets():
    rng, edges = np.random.default_rng(0), ([0, 50, 100, np.inf], [0, 20, 70, 200, np.inf])
    fits = ({k: fit(pd.cut(rng.lognormal(3.7, 0.8, 2000), edges[k])).estimate for k in (0, 1)} for _ in range(20))
    assert np.mean([holds(compare(each, rng=0).shifts, 0).all() for each in fits]) >= 0.9


def test_current_status_gives_a_finite_interval_for_the_median_and_a_band_that_covers():
    rng, truth = np.random.default_rng(0), stats.gamma(2, scale=10)
    fits, at = [fit(current_status(*truth.rvs((2, 400), rng))) for _ in range(80)], truth.ppf(np.linspace(0.02, 0.98))
    table = pd.concat([each.conf_int(quantile=0.5) for each in fits])
    assert ((table["lower"] > 0) & np.isfinite(table["upper"])).all()
    assert holds(table, truth.median()).mean() >= 0.9
    bands = [each.confidence_band(at=at, n_boot=200, rng=0) for each in fits]
    assert np.mean([((band.lower <= truth.pdf(at)) & (truth.pdf(at) <= band.upper)).all() for band in bands]) >= 0.9


@pytest.mark.parametrize(
    ("statistic", "truth", "n"),
    [("mean", stats.lognorm(2), 100), ("mean", stats.pareto(1.5), 200), ("sd", stats.t(3), 200)],
)
def test_heavy_tails_are_covered_or_left_open(statistic, truth, n):
    rng, wanted = np.random.default_rng(0), truth.mean() if statistic == "mean" else truth.std()
    found = (intervals(figures_of(as_sample(x), 0.95, 0, None), [(statistic, 0)]) for x in truth.rvs((200, n), rng))
    assert np.mean([low <= wanted <= high or high == np.inf for [(_, (low, high), _)] in found]) >= 0.92


def test_a_narrow_peak_on_a_wide_base_is_no_heavy_tail():
    rng = np.random.default_rng(0)
    samples = rng.normal(size=(20, 1000)) * np.where(rng.random((20, 1000)) < 0.1, 1, 0.1)
    widths = [np.ptp(figures_of(as_sample(x), 0.95, 0, None).of("mean", 0)[1].ends) for x in samples]
    plain = np.ptp(stats.ttest_1samp(samples, 0, axis=1).confidence_interval(), axis=0)
    assert np.quantile(widths / plain, 0.9, method="lower") < 1.2


def test_light_tails_pay_nothing_for_that():
    for x in np.random.default_rng(0).normal(size=(20, 200)):
        row = fit(x).conf_int(rng=0).iloc[0]
        assert row["upper"] - row["lower"] < 1.1 * np.diff(stats.ttest_1samp(x, 0).confidence_interval())[0]


def test_a_mean_is_given_where_the_hidden_values_can_hardly_move_it():
    x = np.random.default_rng(0).lognormal(0.8, 0.58, 300)
    summary = str(fit(sd.Surv(x.clip(0.8), x > 0.8, "left")).summary())
    assert "Mean" in summary
    assert "move the mean by 0.032 at most" in " ".join(summary.split())


def test_what_follow_up_hides_is_missing_from_the_frame():
    t = np.random.default_rng(0).exponential(400, 400)
    frame = fit({"t": t.clip(max=365), "arm": np.arange(400) % 2}, formula="Surv(t, t < 365) ~ arm").to_frame()
    assert frame[["mean", "std", "q75"]].isna().all(axis=None)
    assert frame["median"].tolist() == pytest.approx([np.median(t[::2]), np.median(t[1::2])], rel=0.1)


def test_an_estimate_outside_the_datas_own_interval_gets_a_note_and_a_caution():
    x = np.random.default_rng(1).normal(size=2000)
    assert "outside the data's own interval" in fit(x, bandwidth=1).conf_int(quantile=0.25)["note"][0]
    assert "lies outside the interval that the data give" in cautions(fit(x, bandwidth=1))
    assert not cautions(fit(x))


def test_extreme_requests_get_an_answer_or_a_clear_error():
    x = np.random.default_rng(0).normal(size=20_000)
    table = fit(x).conf_int(quantile=[1e-17, 1 - 1e-16], shortfall=1e-17, rng=0)
    assert (table["lower"][0], table["upper"][1]) == (-np.inf, np.inf)
    with pytest.raises(sd.ShapedensError, match="counts may sum to at most"):
        fit(x, counts=np.full(20_000, 1e15))
    assert fit(x, counts=np.full(20_000, 1e13)).conf_int(rng=0)["estimate"][0] == pytest.approx(x.mean(), abs=0.01)


@pytest.mark.parametrize(("n", "seed"), [(30, 79), (15, 375), (15, 140), (15, 335)])
def test_a_few_rows_of_current_status_get_a_sensible_fit_or_a_refusal(n, seed):
    assert outcome({"data": current_status(*np.random.default_rng(seed).gamma(2, 10, (2, n)))}) != "wild"


def test_small_samples_of_every_kind_are_fitted_or_refused():
    outcomes = [outcome(small_sample(seed)) for seed in range(400)]
    assert "wild" not in outcomes
    assert outcomes.count("refused") < 20


@pytest.mark.parametrize(
    "name", ["AER/DoctorVisits", "AER/Affairs", "MASS/quine", "MASS/Boston", "carData/Chile", "ISLR/Wage", "psych/bfi"]
)
def test_real_columns_hold_their_plain_figures(name):
    table = plain_figures.column_figures(*any_column_of(name)[:2])
    assert (table["held"] | table["explained"]).all()


def test_real_survival_tables_hold_kaplan_and_meiers_figures():
    assert plain_figures.survival(6, None)["held"].all()
