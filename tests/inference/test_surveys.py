"""Clusters, strata and delayed entry. The reference values are from R's survey 4.1 and survival 3.5."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats

import shapedens as sd
from shapedens.data.folds import folds
from shapedens.data.rows import as_sample
from shapedens.inference.empirical import empirical
from tests.benchmarks import surveys
from tests.designs import UNSEEN
from tests.samplings import clustered, delayed, paired, product_limit

fit = sd.fit_shape_constrained
SCHOOLS, CHANNING = sd.datasets.load("schools"), sd.datasets.load("channing")
DESIGN = {"cluster": "district", "weights": "weight"}


def standard_error(row, freedom):
    return (row["upper"] - row["lower"]) / 2 / stats.t.ppf(0.975, freedom)


def test_the_schools_have_surveys_intervals():
    # svymean(~api00, svydesign(~dnum, weights = ~pw, data = apiclus1)), and svyquantile
    mean, _, _, median, _ = (row for _, row in fit(SCHOOLS, formula="score", **DESIGN).conf_int(rng=0).iterrows())
    assert [mean["estimate"], mean["lower"], mean["upper"]] == pytest.approx([644.2, 593.2, 695.2], abs=3)
    assert standard_error(mean, 14) == pytest.approx(23.8, rel=0.05)
    assert [median["estimate"], median["lower"], median["upper"]] == pytest.approx([652, 559, 715], abs=12)


def test_groups_are_domains_of_the_whole_design():
    # svyby(~api00, ~stype, design, svymean), with degf of each subset
    means = fit(SCHOOLS, formula="score ~ type", **DESIGN).conf_int(rng=0).query("statistic == 'mean'")
    assert standard_error(means, np.array([14, 7, 11])).tolist() == pytest.approx([22.59, 38.40, 31.93], rel=0.1)


@pytest.mark.parametrize("has_clusters", [True, False])
def test_the_variance_is_the_textbooks(has_clusters):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"s": rng.integers(4, size=600), "c": rng.integers(30, size=600), "w": rng.uniform(1, 3, 600)})
    table["y"] = np.where(rng.random(600) < 0.2, np.nan, rng.normal(table["s"] + table["c"] / 20))
    table["c"] = table["c"] if has_clusters else table.index
    known = table.dropna()
    table["z"] = table["w"] * (table["y"] - np.average(known["y"], weights=known["w"])) / known["w"].sum()
    totals = table.groupby(["s", "c"])["z"].sum().groupby("s")
    data = empirical(fit(table, formula="y", weights="w", strata="s", cluster="c" if has_clusters else None).estimate)
    assert data.variance(data.places) == pytest.approx((totals.var() * totals.size()).sum(), rel=0.01)


def test_counts_within_strata_are_repeated_rows():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"y": rng.normal(size=80), "s": np.arange(80) % 3, "n": rng.integers(5, size=80)})
    table["y"] += 3 * table["s"]
    rows = table.loc[table.index.repeat(table["n"])]
    short, long = fit(table, formula="y", counts="n", strata="s"), fit(rows, formula="y", strata="s")
    pd.testing.assert_frame_equal(short.conf_int(rng=0), long.conf_int(rng=0), rtol=1e-4)


def test_the_order_of_rows_and_the_labels_of_clusters_change_nothing():
    shuffled = SCHOOLS.sample(frac=1, random_state=0).assign(district=lambda rows: "d" + rows["district"].astype(str))
    tables = (fit(rows, formula="score", **DESIGN).conf_int(rng=0) for rows in (SCHOOLS, shuffled))
    pd.testing.assert_frame_equal(*tables, rtol=1e-6)


def test_a_cluster_is_held_out_whole():
    table = clustered(UNSEEN["logistic"], 20, 0.5, np.random.default_rng(0))
    held_out = [
        table["cluster"][table["y"].isin(fold.held_out)]
        for fold in folds(as_sample(table["y"], cluster=table["cluster"]), 5)
    ]
    assert sorted(cluster for fold in held_out for cluster in set(fold)) == list(range(20))


@pytest.mark.parametrize(
    ("design", "message"),
    [
        ({"cluster": [1, 1, 2, 2, 2, 2]}, "too few clusters: 2"),
        ({"cluster": [1, 2, 3, 4, 5, 5], "strata": list("aaaabb")}, "Stratum 'b' has only one cluster"),
        ({"strata": list("aaaaab")}, "Stratum 'b' has only one row"),
        ({"cluster": [1, 2]}, "one value for each of the 6 rows"),
    ],
)
def test_a_design_that_gives_no_variance_is_refused(design, message):
    with pytest.raises(sd.ShapedensError, match=message):
        fit([1.2, 3.1, 2.2, 5.4, 4.1, 2.9], **design)


def test_a_group_within_one_cluster_has_open_ends():
    districts = fit(
        SCHOOLS[SCHOOLS["district"].map(SCHOOLS["district"].value_counts()) > 10], formula="score ~ district", **DESIGN
    )
    table = districts.conf_int(quantile=0.5, restricted_mean=2000, rng=0)
    assert np.isinf(table["lower"]).all()
    with pytest.raises(sd.ShapedensError, match="at least two clusters"):
        districts.compare(rng=0)
    assert "few clusters" in str(districts.summary())


def test_tests_of_modes_take_the_design():
    rng = np.random.default_rng(0)
    cluster = np.arange(12).repeat(100)
    x = np.where(cluster < 6, -2, 2) + 0.3 * rng.normal(size=12)[cluster] + rng.normal(size=1200)
    by_fit = sd.fit_shape_constrained(x, cluster=cluster).unimodality_test(n_boot=199, rng=0).pvalue
    assert sd.unimodality_test(x, n_boot=199, rng=0).pvalue == 0.005 < by_fit
    assert sd.unimodality_test(x, cluster=cluster, n_boot=199, rng=0).pvalue == pytest.approx(by_fit, rel=0.5)
    assert sd.count_modes(x, cluster=cluster, max_modes=1, rng=0).pvalues[0] == pytest.approx(by_fit, rel=0.5)
    with pytest.raises(sd.ShapedensError, match="cannot use weights, clusters or strata"):
        sd.unimodality_test(x, "silverman", cluster=cluster)


def test_clusters_of_copies_have_the_risk_and_the_bandwidth_of_one_row_each():
    x, cluster = np.random.default_rng(0).normal(size=100), np.arange(100).repeat(8)
    copies = x[cluster] + np.random.default_rng(1).normal(0, 0.01, 800)
    widths = sd.select_bandwidth(x, "nrd0"), sd.select_bandwidth(copies, "nrd0", cluster=cluster)
    assert widths[1] == pytest.approx(widths[0], rel=0.03)
    plain, clustered = (
        sd.fit_shape_constrained(data, **design).compare_mise("normal", n_sim=60, rng=0).to_frame()["mise"].iloc[0]
        for data, design in ((x, {}), (copies, {"cluster": cluster}))
    )
    assert clustered == pytest.approx(plain, rel=0.35)


def test_summaries_state_the_design():
    assert "independent rows" in str(fit(SCHOOLS["score"]).summary())
    summary = " ".join(str(fit(SCHOOLS, formula="score", **DESIGN).summary()).split())
    assert "Sampling 15 clusters Design effect on the mean 9.8" in summary  # svymean(deff = "replace") gives 9.25


@pytest.mark.parametrize("correlation", [0, 0.6])
def test_clusters_keep_the_levels(correlation):
    rng = np.random.default_rng(0)
    shares = np.mean(
        [surveys.one_cluster_sample(UNSEEN["Weibull(2)"], 15, correlation, rng) for _ in range(60)], axis=0
    )
    assert shares[:-3].min() >= 0.85
    assert shares[-3:].max() <= 0.12


def test_the_band_of_a_count_allows_for_clusters():
    rng, truth, held = np.random.default_rng(0), stats.poisson(3), []
    for table in (clustered(truth, 20, 0.6, rng) for _ in range(100)):
        bands = (
            sd.fit_shape_constrained(table["y"], cluster=given).confidence_band() for given in (None, table["cluster"])
        )
        held.append([((band.lower <= truth.pmf(band.x)) & (truth.pmf(band.x) <= band.upper)).all() for band in bands])
    assert np.mean(held, axis=0)[0] < 0.8 < 0.92 <= np.mean(held, axis=0)[1]


def test_pairs_are_compared_as_pairs():
    rng = np.random.default_rng(0)
    ours, wilcoxons = surveys.measure_pairs(40, 0.8, 0.25, 150, rng)
    assert ours >= 0.9 * wilcoxons
    table = paired(200, 0.8, 0.3, rng)
    row = fit(table, formula="y ~ visit", cluster="patient").compare(rng=0).conf_int(rng=0).iloc[0]
    expected = stats.ttest_rel(table["y"][200:], table["y"][:200]).confidence_interval()
    assert [row["lower"], row["upper"]] == pytest.approx(list(expected), abs=0.01)


def test_differences_of_independent_means_are_welchs():
    table = paired(300, 0, 0.3, np.random.default_rng(0))
    found = fit(table, formula="y ~ visit").compare(rng=0).conf_int(rng=0)
    expected = stats.ttest_ind(table["y"][300:], table["y"][:300], equal_var=False).confidence_interval()
    assert list(found) == ["group", "statistic", "at", "estimate", "lower", "upper", "note"]
    assert [found["lower"][0], found["upper"][0]] == pytest.approx(list(expected), abs=0.015)


def test_the_restricted_mean_is_survfits():
    # print(survfit(Surv(time, status) ~ 1, lung), rmean = 365)
    row = fit(sd.datasets.load("lung"), formula="Surv(days, died)").conf_int(restricted_mean=365, rng=0).iloc[0]
    assert row["estimate"] == pytest.approx(263.2, abs=2)
    assert standard_error(row, 227) == pytest.approx(7.80, rel=0.06)


def test_the_gini_index_is_the_mean_difference_and_has_the_jackknifes_error():
    def gini(x):
        return np.abs(x[:, None] - x).mean() / 2 / x.mean()

    x = np.random.default_rng(0).gamma(3, size=400)
    row = fit(x).conf_int(gini=True, rng=0).iloc[0]
    assert row["estimate"] == pytest.approx(gini(x), abs=0.01)
    assert standard_error(row, 399) == pytest.approx(20 * np.std([gini(np.delete(x, j)) for j in range(400)]), rel=0.1)
    with pytest.raises(sd.ShapedensError, match="not negative"):
        fit(x - 1).conf_int(gini=True)


def test_delayed_entry_gives_survfits_figures():
    # survfit(Surv(entry, exit, died) ~ 1); ignoring entry gives a median of 1056
    women = fit(CHANNING, formula="Surv(entry, exit, died)")
    assert women.sample.rows.quantile([0.25, 0.5, 0.75]).tolist() == [934, 1018, 1085]
    table = women.conf_int(quantile=[0.25, 0.5, 0.75])
    assert table["estimate"].tolist() == pytest.approx([934, 1018, 1085], abs=12)
    assert [table["lower"][1], table["upper"][1]] == pytest.approx([998, 1041], abs=6)
    assert women.support()[0] == CHANNING["entry"].min()
    assert "conditional on a value above the first entry" in " ".join(str(women.summary()).split())


def test_the_variance_with_delayed_entry_is_greenwoods():
    given = delayed(stats.weibull_min(2), 300, np.random.default_rng(0))
    times, survival = product_limit(given.entry, given.low, given.high < np.inf)
    at_risk = np.array([np.sum((given.entry < t) & (given.low >= t)) for t in times[times <= 1]])
    data = empirical(fit(given).estimate)
    assert 1 - data.sample.rows.cdf(times[:-1]) == pytest.approx(survival[:-1])
    greenwood = survival[len(at_risk) - 1] ** 2 * np.sum(1 / at_risk / (at_risk - 1))
    assert data.variance(1.0 * (data.places > 1)) == pytest.approx(greenwood, rel=0.02)


def test_groups_that_enter_at_different_times_are_compared_at_the_level():
    rng, rejected = np.random.default_rng(0), []
    for _ in range(60):
        early = rng.random(600) < 0.5
        x, entry = rng.weibull(2, 600), np.where(early, 0, 0.4) + rng.uniform(0, 0.5, 600) * (rng.random(600) < 0.7)
        samples = [
            as_sample(sd.Surv(entry[rows], x[rows], np.ones(rows.sum())))
            for rows in (early & (x > entry), ~early & (x > entry))
        ]
        rejected.append(surveys.likeness_pvalue(samples) < 0.05)
    assert np.mean(rejected) <= 0.1


@pytest.mark.parametrize("formula", ["Surv(entry, exit, died)", "Surv(entry, event=died, time2=exit)"])
def test_a_summary_of_delayed_entry_names_the_exit_and_no_weights(formula):
    summary = str(sd.fit_shape_constrained(sd.datasets.load("channing"), formula=formula).summary())
    assert summary.startswith("Distribution of exit")
    assert "weights" not in summary


def test_a_tall_band_does_not_flatten_the_curve():
    fit = sd.fit_shape_constrained(sd.datasets.load("schools"), formula="score ~ type", cluster="district")["H"]
    ax = fit.plot(Figure().subplots(), band=True)
    assert fit.pdf(fit.mode) < ax.get_ylim()[1] < 3.2 * fit.pdf(fit.mode)


def test_the_heavy_weights_of_the_first_deaths_do_not_pass_for_an_edge():
    rng, truth = np.random.default_rng(0), stats.weibull_min(2)
    heights = [sd.fit_shape_constrained(delayed(truth, 1000, rng)).pdf(0.06) for _ in range(100)]
    assert np.sum(np.greater(heights, 3 * truth.pdf(0.06))) <= 2


def test_rows_that_nothing_links_to_the_rest_are_dropped_and_counted():
    entry = np.r_[0, 0, 5, np.linspace(10, 12, 30)]
    found = fit(sd.Surv(entry, entry + np.r_[1, 2, 0, np.linspace(3, 9, 30)], np.ones(33)))
    assert (found.nobs, found.support()[0]) == (30, 10)
    assert "3 never at risk with the others" in str(found.summary())
    with pytest.raises(sd.ShapedensError, match="an exit must not come before its entry; got 3 and 2 in row 1"):
        sd.Surv([1, 3], time2=[2, 2], event=[1, 1])
