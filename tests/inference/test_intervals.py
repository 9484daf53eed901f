import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import shapedens as sd
from shapedens.inference.empirical import empirical
from shapedens.inference.intervals.ranks import ranks_at
from tests.benchmarks.intervals import measure_means, measure_ranks, measure_recorded
from tests.designs import DESIGNS, UNSEEN
from tests.inference.samples import RIVERS, Z

fit = sd.fit_shape_constrained
LIMITS = ["lower", "upper"]
ASKED = {"quantile": [0.1, 0.5, 0.9], "exceedance": [0.3, 1.2], "shortfall": 0.8}


def everything(fitted, **options):
    return pd.concat([fitted.conf_int(rng=0, **options), fitted.conf_int(**ASKED, rng=0, **options)], ignore_index=True)


@pytest.mark.parametrize(("p", "size"), [(0.5, 10), (0.975, 200), (0.001, 30), (0.3, 1e9)])
def test_ranks_invert_the_beta_distribution(p, size):
    exact = [
        optimize.brentq(lambda rank, tail=tail: stats.beta.sf(p, rank, size + 1 - rank) - tail, 1e-9, size + 1 - 1e-6)
        for tail in (0.025, 0.975)
    ]
    assert ranks_at(stats.norm.ppf([0.025, 0.975]), p, size) == pytest.approx(exact, abs=0.005 * np.ptp(exact))


def test_the_table_has_the_fits_own_figures():
    fitted = fit(RIVERS)
    table = fitted.conf_int(rng=0)
    assert list(table) == ["statistic", "at", "estimate", "lower", "upper", "note"]
    assert table["statistic"].tolist() == ["mean", "sd", "quantile", "quantile", "quantile"]
    assert table["estimate"].tolist() == pytest.approx([fitted.mean(), fitted.std(), *fitted.ppf([0.25, 0.5, 0.75])])
    asked = fitted.conf_int(exceedance=1000, shortfall=0.9, rng=0)["estimate"]
    assert asked.tolist() == pytest.approx([fitted.sf(1000), fitted.expect(lb=fitted.ppf(0.9), conditional=True)])


def test_normal_data_get_nearly_the_classical_intervals():
    mean, spread = fit(Z).conf_int(rng=0)[LIMITS].to_numpy()[:2]
    assert mean == pytest.approx(stats.ttest_1samp(Z, 0).confidence_interval(), rel=0.07)
    assert spread == pytest.approx(Z.std(ddof=1) * np.sqrt(199 / stats.chi2(199).ppf([0.975, 0.025])), rel=0.02)


def test_quantiles_and_exceedances_cover_and_are_no_wider_than_the_usual_intervals():
    covered, widths = measure_ranks(UNSEEN["inverse gamma(5)"], 200, 150, np.random.default_rng(0))
    assert covered.mean(axis=1).min() >= 0.93
    assert widths.max() < 1


def test_means_and_shortfalls_cover():
    mean, _, shortfall, *open_ends = measure_means(UNSEEN["t5"], 1000, 60, np.random.default_rng(0))
    assert min(mean, shortfall) >= 0.9
    assert open_ends[0] == open_ends[2] == 0


@pytest.mark.parametrize("name", DESIGNS)
def test_intervals_cover_for_data_as_they_were_recorded(name):
    mean, deviation, quantiles, exceedances = measure_recorded(DESIGNS[name], 500, 40, np.random.default_rng(0))
    assert min(mean, deviation) >= 0.85
    assert min(quantiles, exceedances) >= 0.9


def test_the_variance_under_right_censoring_is_greenwoods():
    rng = np.random.default_rng(0)
    x, limits = rng.exponential(size=(2, 300))
    times, events = np.minimum(x, limits), x <= limits
    data = empirical(fit(sd.Surv(times, events)).estimate)
    at_risk = np.array([np.sum(times >= time) for time in times[events & (times <= 1)]])
    survival = np.prod(1 - 1 / at_risk)
    greenwood = survival**2 * np.sum(1 / (at_risk * (at_risk - 1)))
    assert data.variance(1.0 * (data.places > 1)) == pytest.approx(greenwood, rel=1e-3)


def test_the_median_survival_is_close_to_rs():
    # survival::survfit(Surv(time, status) ~ sex, lung, conf.type = "plain")
    table = fit(sd.datasets.load("lung"), formula="Surv(days, died) ~ sex").conf_int(quantile=0.5).set_index("sex")
    assert table.loc[["male", "female"], LIMITS].to_numpy().ravel() == pytest.approx([212, 306, 345, 524], rel=0.02)


def test_nothing_past_the_last_follow_up_is_given_as_measured():
    lung = fit(sd.datasets.load("lung"), formula="Surv(days, died)")
    table = pd.concat([lung.conf_int(rng=0)[:2], lung.conf_int(quantile=0.99, shortfall=0.5, rng=0)])
    assert (table["upper"] == np.inf).all()
    assert table["lower"].between(100, 1022).all()
    assert table["note"].str.contains("above 1022").all()
    at_limit, beyond = lung.conf_int(exceedance=[1022, 2000])[LIMITS].to_numpy()
    assert beyond.tolist() == [0, at_limit[1]]


def test_a_detection_limit_bounds_the_mean_of_positive_values():
    x = np.exp(Z / 2)
    low, high = fit(sd.Surv(np.maximum(x, 0.7), x > 0.7, type="left")).conf_int(rng=0).loc[0, LIMITS]
    assert 0.8 < low < np.where(x > 0.7, x, 0).mean() < np.maximum(x, 0.7).mean() < high < 1.4


def test_too_few_values_give_an_open_end_and_say_why():
    table = fit(Z).conf_int(quantile=[0.01, 0.98, 0.99], shortfall=0.99, rng=0)
    assert np.isinf(table[LIMITS]).to_numpy().tolist() == [[True, False], [False, False], [False, True], [False, True]]
    assert "368 values" in table["note"][2]  # 0.99 to that power is just under 0.025
    assert "1,000" in table["note"][3]
    assert fit(np.exp(Z), sd.Bounded(lower=0)).conf_int(quantile=0.001)["lower"][0] == 0


def test_a_tail_that_has_no_mean_gives_open_ends_and_a_few_wide_values_do_not():
    levels = (np.arange(2000) + 0.5) / 2000
    assert fit(stats.cauchy.ppf(levels)).conf_int(rng=0).loc[0, LIMITS].tolist() == [-np.inf, np.inf]
    contaminated = fit(sd.datasets.distribution("marron_wand_5").ppf(levels))
    assert np.isfinite(contaminated.conf_int(rng=0)[LIMITS].to_numpy()).all()


def test_atoms_are_not_blurred():
    table = fit(np.r_[np.zeros(300), np.exp(Z)]).conf_int(quantile=0.25, exceedance=0)
    assert table.loc[0, ["estimate", *LIMITS]].tolist() == [0, 0, 0]
    wilson = stats.binomtest(200, 500).proportion_ci(method="wilson")
    assert table.loc[1, LIMITS].tolist() == pytest.approx(wilson, rel=1e-3)
    only = fit(np.repeat([0.0, 100.0], 500)).conf_int(rng=0)
    assert only.loc[0, LIMITS].tolist() == pytest.approx([46.9, 53.1], abs=0.4)


def test_counts_row_order_units_and_processes_change_nothing():
    values, counts = np.unique(np.round(5 * Z) / 5, return_counts=True)
    repeated = np.random.default_rng(0).permutation(values.repeat(counts))
    table = everything(fit(values, counts=counts))
    pd.testing.assert_frame_equal(everything(fit(repeated), n_jobs=2), table)
    for unit in (1e-100, 1e100):
        scaled = fit(repeated * unit).conf_int(rng=0)[LIMITS].to_numpy() / unit
        assert scaled == pytest.approx(table[LIMITS].to_numpy()[:5], rel=0.01)


@pytest.mark.parametrize(
    ("data", "options"),
    [
        ([0, 1], {}),
        ([1, 2, 4], {}),
        ([0] * 9 + [3, 8], {"atoms": []}),
        (np.r_[Z, 1e12], {}),
        (np.exp(Z), {"transform": "log"}),
        (np.exp(Z), {"constraint": "decreasing"}),
        (Z, {"constraint": "log-concave"}),
        (Z, {"weights": np.exp(8 * Z)}),
        (pd.cut(Z, [-np.inf, -1, 0, 1, np.inf]), {}),
    ],
)
def test_awkward_samples_have_ordered_limits_that_nest_by_level(data, options):
    fitted = fit(data, **options)
    usual, surer = everything(fitted), everything(fitted, level=0.99)
    assert (usual["lower"] < usual["upper"]).all()
    assert ((surer["lower"] <= usual["lower"]) & (usual["upper"] <= surer["upper"])).all()
    assert (usual["note"][np.isinf(usual["upper"] - usual["lower"])] != "").all()


def test_groups_have_their_factors_as_columns():
    table = pd.DataFrame({"y": Z, "a": np.tile(["u", "v"], 100), "note": np.tile([1, 1, 2, 2], 50)})
    groups = fit(table, formula="y ~ a + note")
    intervals = groups.conf_int(rng=0)
    assert list(intervals)[:3] == ["a", "note_", "statistic"]
    own = intervals.query("a == 'v' and note_ == 1").iloc[:, 2:].reset_index(drop=True)
    pd.testing.assert_frame_equal(own, groups["v", 1].conf_int(rng=0))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"quantile": 95}, "quantile must hold probabilities.*95"),
        ({"shortfall": [0.5, 1]}, "shortfall must hold probabilities"),
        ({"exceedance": np.nan}, "exceedance must be a finite number"),
        ({"quantile": "median"}, "quantile must be a finite number"),
        ({"quantile": [[0.1], [0.2, 0.3]]}, "quantile must be a finite number"),
        ({"level": 95}, "level must be"),
        ({"quantile": 0.5, "n_jobs": 0}, "n_jobs"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(sd.ShapedensError, match=message):
        fit(Z).conf_int(**options)


def test_two_values_set_no_limits_to_the_standard_deviation():
    assert fit([4.0, 5.5]).conf_int(rng=0).loc[1, ["statistic", "lower", "upper"]].tolist() == ["sd", 0, np.inf]
