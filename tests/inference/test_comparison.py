import pickle

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats
from statsmodels.stats.multitest import multipletests

import shapedens as sd
from shapedens.inference.groups.likeness import chi_squares_sf
from shapedens.inference.levels import holm
from tests.benchmarks.intervals import ALIKE, UNLIKE, measure_level, measure_power, measure_shifts
from tests.designs import plain
from tests.inference.samples import Z


def groups(*samples, **options):
    table = pd.DataFrame(
        {"y": np.concatenate(samples), "g": np.repeat(list("abcdefghij")[: len(samples)], list(map(len, samples)))}
    )
    return sd.fit_shape_constrained(table, formula="y ~ g", **options)


@pytest.mark.parametrize("df", [1, 4, 300])
def test_the_tail_of_a_sum_of_chi_squares(df):
    for p in (0.999, 0.6, 0.05, 1e-4, 1e-40):
        assert chi_squares_sf(2 * stats.chi2(3 * df).isf(p), np.full(3, 2.0), df) == pytest.approx(p, rel=0.05, abs=0)
    weights = np.array([1, 0.4, 0.2, 1e-9])
    draws = np.random.default_rng(0).chisquare(df, (200_000, 4)) @ weights
    for statistic in (df * weights.sum(), np.quantile(draws, 0.95)):
        assert chi_squares_sf(statistic, weights, df) == pytest.approx(np.mean(draws > statistic), rel=0.05)


def test_holms_adjustment_is_statsmodels():
    pvalues = [0.04, 0.001, 0.3, 0.04, 0.012, 0.9]
    assert holm(pvalues) == pytest.approx(multipletests(pvalues, method="holm")[1])


def test_alike_groups_are_seldom_told_apart():
    rng = np.random.default_rng(0)
    assert 0.02 < np.mean([measure_level(each, 100, rng) for each in ALIKE.values()]) <= 0.06


def test_power_beside_kolmogorov_smirnov_and_mann_whitney():
    rng, names = (
        np.random.default_rng(0),
        ("normal, shifted by 0.5", "normal, 1.6 times as wide", "gamma(4) and its mirror image"),
    )
    ours, kolmogorov, mann_whitney = np.transpose([measure_power(*UNLIKE[name], 200, rng) for name in names])
    assert (ours >= kolmogorov).all()
    assert ours[0] >= 0.9 * mann_whitney[0]


def test_the_band_of_shifts_covers():
    assert measure_shifts(plain, 60, 50, np.random.default_rng(0)).min() >= 0.9


def test_the_figures_for_two_normals():
    z = stats.norm.ppf((np.arange(2000) + 0.5) / 2000)
    comparison = groups(z, z + 1, 2 * z).compare(rng=0)
    shifted, wider = comparison.to_frame().to_dict("records")
    assert list(shifted) == ["group", "pvalue", "median_shift", "lower", "upper", "prob_greater", "overlap"]
    margin = 1.96 * np.sqrt(2 * 0.25 / 2000) / stats.norm.pdf(0)
    assert [shifted["lower"], shifted["upper"]] == pytest.approx([1 - margin, 1 + margin], abs=0.005)
    assert shifted["prob_greater"] == pytest.approx(stats.mannwhitneyu(z + 1, z).statistic / 2000**2)
    assert shifted["overlap"] == pytest.approx(2 * stats.norm.cdf(-0.5), abs=0.005)
    assert wider["pvalue"] < 1e-20
    shifts = comparison.shifts.query("group == 'c'")
    assert shifts["shift"].to_numpy() == pytest.approx(stats.norm.ppf(shifts["quantile"]), abs=0.02)
    assert (np.sign(shifts["lower"]) + np.sign(shifts["upper"])).tolist() == [-2] * 4 + [0] + [2] * 4


def test_the_differences_in_anorexia_and_lung_are_found():
    trial = sd.fit_shape_constrained(sd.datasets.load("anorexia"), formula="I(after - before) ~ treatment")
    comparison = trial.compare("Cont", rng=0)
    assert comparison.pvalue < 0.05
    assert comparison.to_frame().set_index("group").loc["FT", "lower"] > 0
    lung = sd.fit_shape_constrained(sd.datasets.load("lung"), formula="Surv(days, died) ~ sex").compare("male", rng=0)
    assert lung.pvalue < 0.005
    assert 0 < lung.to_frame()["lower"][0] < 426 - 270 < lung.to_frame()["upper"][0]  # Kaplan and Meier's medians
    assert lung.shifts["upper"].iloc[-1] == np.inf
    assert "Censoring" in str(lung)


def test_atoms_count_as_ties_and_overlap():
    x = np.exp(Z / 2)
    first, second = np.r_[np.zeros(200), x], np.r_[np.zeros(600), x]
    row = groups(first, second).compare(rng=0).to_frame().iloc[0]
    assert row["prob_greater"] == pytest.approx(stats.mannwhitneyu(second, first).statistic / (400 * 800))
    assert row["overlap"] == pytest.approx(0.75, abs=1e-6)
    assert row["pvalue"] < 1e-10


def test_counts_are_repeated_rows_and_weights_are_not():
    table = pd.DataFrame({"y": np.tile(np.arange(7.0), 2), "g": np.repeat(["a", "b"], 7)})
    table["n"] = [5, 20, 40, 50, 30, 12, 4, 3, 10, 30, 45, 48, 20, 9]

    def compared(table, n_jobs=None, **options):
        return sd.fit_shape_constrained(table, formula="y ~ g", **options).compare(rng=0, n_jobs=n_jobs)

    counted, repeated = compared(table, counts="n"), compared(table.loc[table.index.repeat(table["n"])], n_jobs=2)
    pd.testing.assert_frame_equal(counted.to_frame(), repeated.to_frame())
    pd.testing.assert_frame_equal(counted.shifts, repeated.shifts)
    assert counted.pvalue < 0.01 < 0.2 < compared(table, weights="n").pvalue
    assert compared(table.assign(n=table["n"] * 3_000_000), counts="n").pvalue == 0


@pytest.mark.parametrize(
    "samples", [([0, 1], [0, 1]), ([1, 2, 4], Z), (np.r_[Z, 1e12], Z), ([0, 1] * 300, [0, 1, 1] * 100)]
)
def test_awkward_groups(samples):
    comparison = groups(*samples).compare(rng=0)
    assert 0 <= comparison.pvalue <= 1
    assert not comparison.shifts.isna().to_numpy().any()
    assert comparison.plot(Figure().subplots()).has_data()


def test_a_comparison_pickles_and_plots_labels_as_text():
    table = pd.DataFrame(
        {"y": np.tile(Z, 8) + np.arange(8).repeat(200), "g": np.repeat([f"_${k}^$" for k in range(8)], 200)}
    )
    comparison = pickle.loads(pickle.dumps(sd.fit_shape_constrained(table, formula="y ~ g").compare(rng=0)))
    ax = comparison.plot(Figure().subplots())
    ax.figure.draw_without_rendering()
    assert [text.get_text() for text in ax.get_legend().get_texts()] == [f"_${k}^$" for k in range(2, 8)]


def test_what_cannot_be_compared_is_refused():
    with pytest.raises(sd.ShapedensError, match="reference must be one of the groups"):
        groups(Z, Z).compare("z")
    with pytest.raises(sd.ShapedensError, match="two groups or more"):
        groups(Z).compare()
    table = pd.DataFrame(np.random.default_rng(0).random((40, 2)), columns=["x", "y"]).assign(g=[0, 1] * 20)
    joint = sd.fit_shape_constrained(table, "none", formula="x + y ~ g")
    for verb in (joint.compare, joint.conf_int):
        with pytest.raises(sd.ShapedensError, match="needs a density of one column"):
            verb()


def test_a_group_of_two_sets_no_limits_to_the_shift_of_the_median():
    table = {"y": np.r_[np.random.default_rng(0).normal(5, 1, 40), 4, 5.5], "g": np.repeat(["a", "b"], [40, 2])}
    rows = sd.fit_shape_constrained(table, formula="y ~ g").compare(rng=0).to_frame()
    assert rows.loc[0, ["lower", "upper"]].tolist() == [-np.inf, np.inf]
