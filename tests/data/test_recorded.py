"""What a Sample makes of counts, intervals, atoms and heaps."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import shapedens as sd
from shapedens.data.remarks import heaping_notes, recording_cautions
from shapedens.data.rows import as_sample
from tests.recordings import heaped, significant

LUNG = sd.datasets.load("lung")


def notes(data, **options):
    sample = as_sample(data, **options)
    return " ".join([*heaping_notes(sample), *recording_cautions(sample)])


@pytest.mark.parametrize("weighted", [False, True])
def test_counts_and_repeated_rows_make_one_sample(weighted):
    rng = np.random.default_rng(0)
    x, counts = rng.normal(size=60).round(1), rng.integers(0, 9, 60)
    weights = rng.uniform(1, 3, 60) if weighted else np.ones(60)
    table, rows = (
        as_sample(x, weights=weights, counts=counts),
        as_sample(x.repeat(counts), weights=weights.repeat(counts)),
    )
    levels = np.linspace(0, 1, 301)
    assert table.nobs == rows.nobs == counts.sum()
    assert table.design.size == pytest.approx(rows.design.size)
    assert (table.design.sampling_weights is not None) == weighted
    np.testing.assert_allclose(np.vstack(table.rows.cells), np.vstack(rows.rows.cells))
    np.testing.assert_allclose(table.rows.quantile(levels), rows.rows.quantile(levels), atol=1e-8)
    np.testing.assert_allclose(table.rows.cdf(x), rows.rows.cdf(x))


def test_right_censoring_gives_kaplan_and_meier():
    sample = as_sample(sd.Surv(LUNG.days, LUNG.died))
    theirs = stats.ecdf(stats.CensoredData.right_censored(LUNG.days, LUNG.died == 0)).cdf
    np.testing.assert_allclose(sample.rows.cdf(np.arange(1100)), theirs.evaluate(np.arange(1100)), atol=1e-12)
    np.testing.assert_array_equal(sample.rows.quantile([0.25, 0.5, 0.75, 0.96]), [170, 310, 550, np.nan])  # R's survfit
    assert sample.rows.observed_range == (-np.inf, 1022)


def test_left_censoring_is_right_censoring_in_a_mirror():
    right, left = (as_sample(sd.Surv(sign * LUNG.days, LUNG.died, kind)) for sign, kind in ((1, "right"), (-1, "left")))
    # A left-censored value may equal its limit, so ties with a limit differ a little.
    np.testing.assert_allclose(
        left.rows.cdf(-np.arange(0.5, 1000)), 1 - right.rows.cdf(np.arange(0.5, 1000)), atol=1e-3
    )
    assert left.rows.observed_range == (-1022, np.inf)


def test_turnbulls_estimate_is_the_likeliest_on_any_support():
    rng = np.random.default_rng(1)
    low = rng.integers(0, 8, 25).astype(float)
    high, weights = low + rng.integers(0, 4, 25), rng.uniform(1, 2, 25)
    places = np.arange(0, 11, 0.5)
    covers = ((low[:, None] < places) | (low == high)[:, None] & (places == low[:, None])) & (places <= high[:, None])
    best = optimize.minimize(
        lambda p: p.sum() - weights @ np.log(covers @ p) / weights.sum(),
        np.full(22, 0.05),
        bounds=[(1e-12, 1)] * 22,
        tol=1e-14,
    )
    sample = as_sample(sd.Surv(low, high, "interval2"), weights=weights)
    chances = sample.rows.cdf(high) - np.where(low == high, sample.rows.cdf(low, "left"), sample.rows.cdf(low))
    np.testing.assert_allclose(chances, covers @ best.x, atol=1e-4)


def test_every_spelling_of_brackets_is_the_same_sample():
    edges, x = [-np.inf, -1, 0, 0.5, np.inf], np.append(np.random.default_rng(0).normal(size=50), np.nan)
    cut = pd.cut(x, edges)
    low, high = (np.array([getattr(cell, end, np.nan) for cell in cut]) for end in ("left", "right"))
    expected = as_sample(sd.Surv(low, high, "interval2"))
    assert expected.rows.origin.n_missing == 1
    for spelling in (
        cut,
        pd.Series(cut),
        list(cut),
        pd.DataFrame({"y": cut}),
        pd.arrays.IntervalArray.from_arrays(low, high),
    ):
        np.testing.assert_array_equal(np.vstack(as_sample(spelling).rows.cells), np.vstack(expected.rows.cells))


@pytest.mark.parametrize("event", [[1, 0, 1], [2, 1, 2], [True, False, True], pd.array([1, 0, 1], "Int64")])
def test_events_are_coded_as_in_r(event):
    assert sd.Surv([3, 4, 5], event).high.tolist() == [3, np.inf, 5]


def test_a_logarithm_applies_to_both_ends():
    logs = np.log10(sd.Surv([None, 0, 10, 100], [1, 10, 10, None], "interval2") * 10)
    assert (logs.low.tolist(), logs.high.tolist()) == ([-np.inf, -np.inf, 2, 3], [1, 2, 2, np.inf])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: as_sample(sd.Surv([1, 5, 2], [2, 4, 3], "interval2")), "got 5 and 4 in row 1"),
        (lambda: as_sample(pd.Series([1, 2, 3], list("abc")), counts=[2, 1, -1]), "got -1 in row c"),
        (lambda: as_sample([1, 2, 3], counts=[2, 0.5, 1]), "whole numbers .* got 0.5 in row 1"),
        (lambda: as_sample([1, 2, 3], counts=[2, np.inf, 1]), "got inf in row 1"),
        (lambda: as_sample([1, 2, 3], counts=[0, 0, 0]), "no values"),
        (lambda: as_sample(sd.Surv([1, 2, 3], [0, 0, 0])), "no event: every value is right-censored, from row 0"),
        (lambda: as_sample(sd.Surv([1, 2, 3], [4, 5, 6], "interval2")), "all overlap"),
        (lambda: as_sample(pd.cut([1, 2, 3], [-np.inf, 2, np.inf])), "each side of 2"),
        (lambda: sd.Surv([1, 2, 3], [0, 1, 3]), "got 3 in row 2"),
        (lambda: sd.Surv([1, 2, 3], [0, 1]), "one length"),
        (lambda: sd.Surv([1, 2], [0, 1], "middle"), "must be one of"),
        (lambda: np.sin(sd.Surv([1, 2], [0, 1])), "got sin"),
        (lambda: as_sample([1, 2, 3], atoms=[4]), "got 4, which does not"),
        (lambda: as_sample({"a": [1, 2, 4], "b": pd.cut([1, 2, 4], 3)}), "one column"),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises(sd.ShapedensError, match=message):
        make()


ORDINARY = {
    "poisson": lambda rng, n: rng.poisson(0.7, n),
    "large poisson": lambda rng, n: rng.poisson(50, n),
    "negative binomial": lambda rng, n: rng.negative_binomial(0.3, 0.03, n),
    "zipf": lambda rng, n: rng.zipf(2, n),
    "five points": lambda rng, n: rng.choice(5, n, p=[0.3, 0.1, 0.2, 0.1, 0.3]),
    "five stars": lambda rng, n: rng.choice(5, n, p=[0.05, 0.03, 0.04, 0.05, 0.83]),
    "one to ten": lambda rng, n: rng.integers(1, 11, n),
    "one decimal": lambda rng, n: rng.normal(size=n).round(1),
    "three decimals": lambda rng, n: rng.normal(size=n).round(3),
    "a U to two decimals": lambda rng, n: rng.beta(0.7, 0.7, n).round(2),
    "a pole": lambda rng, n: rng.gamma(0.3, size=n).round(2),
    "modes at tens": lambda rng, n: (rng.normal(0, 1.5, n) + 10 * rng.integers(1, 7, n)).round(),
    "logs of counts": lambda rng, n: np.log1p(rng.poisson(3, n)),
    "a resample": lambda rng, n: rng.choice(rng.normal(size=n), n),
}


@pytest.mark.parametrize("kind", ORDINARY)
def test_counts_scales_and_rounding_give_no_atoms_and_no_heaps(kind):
    for seed, n in enumerate([100, 300, 300, 2000, 2000, 50_000]):
        sample = as_sample(ORDINARY[kind](np.random.default_rng(seed), n))
        assert (sample.recording.at_atom, sample.recording.heaping) == (None, None)


@pytest.mark.parametrize("n", [500, 20_000])
@pytest.mark.parametrize(
    ("record", "named"),
    [
        (lambda x, rng: heaped(x, rng, {5: 0.3}), "steps of 5."),
        (lambda x, rng: heaped(x, rng, {10: 0.3}), "steps of 10."),
        (lambda x, rng: heaped(x, rng, {5: 0.3, 10: 0.3}), "steps of 5 or 10."),
        (lambda x, rng: heaped(x, rng, {6: 0.3}), "steps of 6."),
        (lambda x, rng: heaped(x, rng, {1: 0.5}, step=0.1), "steps of 1."),
        (lambda x, rng: heaped(x, rng, {5: 0.3}, step=0), "steps of 5."),
        (lambda x, rng: significant(x), "two significant digits."),
    ],
)
def test_heaps_are_named_are_not_atoms_and_are_undone(record, named, n):
    rng = np.random.default_rng(0)
    x = rng.normal(85, 12, n)
    sample = as_sample(record(x, rng))
    assert named in notes(sample)
    assert sample.recording.at_atom is None
    low, high, (_, masses, _) = sample.recording.unrounded_cells()
    t = np.linspace(*sample.rows.quantile([0.01, 0.99]), 200)
    cdf = ((t[:, None] - low) / np.maximum(high - low, 1e-12)).clip(0, 1) @ masses / n
    # Across a cell w wide, an even spread is off by up to w² max |f′| / 8, which is 0.021 for w = 10.
    error, as_recorded = (np.abs(each - stats.ecdf(x).cdf.evaluate(t)).max() for each in (cdf, sample.rows.cdf(t)))
    assert error < min(0.021, as_recorded / 2) + 0.4 / n**0.5


def test_heaps_are_found_in_any_units():
    rng = np.random.default_rng(0)
    assert "steps of 9." in notes(32 - 1.8 * heaped(rng.normal(75, 12, 500), rng, {5: 0.3}))


@pytest.mark.parametrize("seed", range(10))
def test_incomes_have_atoms_at_zero_and_at_the_top_code_among_their_heaps(seed):
    rng = np.random.default_rng(seed)
    earned = heaped(rng.lognormal(10.5, 0.7, 5000), rng, {1000: 0.3, 5000: 0.2}).clip(max=150_000)
    incomes = np.where(rng.random(5000) < 0.2, 0, earned)
    places, shares = as_sample(incomes).recording.atoms
    assert places.tolist() == [0, 150_000]
    np.testing.assert_allclose(shares, [np.mean(incomes == place) for place in places])
    assert all(words in notes(incomes) for words in ("150,000, may be a top code", "censoring", "steps of 1,000"))


@pytest.mark.parametrize(("code", "decimals"), [(-9.99, 2), (-999, 0), (9999, 8)])
def test_a_far_atom_may_be_a_missing_code(code, decimals):
    x = np.r_[np.full(50, code), np.random.default_rng(0).normal(40, 3, 450).round(decimals)]
    assert as_sample(x).recording.atoms.points.tolist() == [code]
    assert f"--na={code}" in notes(x)
    assert notes(x, atoms=[]) == ""


def test_values_next_to_an_atom_do_not_hide_it():
    x = np.r_[np.zeros(600), 1e-13, np.random.default_rng(0).exponential(size=399)]
    np.testing.assert_allclose(as_sample(x).recording.atoms, [[0], [0.6]])


def test_zeros_among_brackets_are_an_atom():
    answers = [0] * 20 + [pd.Interval(0, 10)] * 30 + [pd.Interval(10, 30)] * 40 + [pd.Interval(30, np.inf)] * 10
    np.testing.assert_allclose(as_sample(answers).recording.atoms, [[0], [0.2]])


@pytest.mark.parametrize("name", ["danish", "stamps", "rivers", "galaxies", "precip"])
def test_duplicates_in_published_measurements_are_not_atoms(name):
    assert as_sample(sd.datasets.load(name).select_dtypes("number").iloc[:, -1]).recording.at_atom is None


def test_an_atom_takes_its_part_of_the_rows_censored_before_it():
    time, event = np.r_[1.5, 2.5, np.full(6, 4.0), 5.5, 6.5], np.r_[1, 0, np.ones(8)]
    np.testing.assert_allclose(as_sample(sd.Surv(time, event), atoms=[4]).recording.atoms.masses, 0.9 * 6 / 8)


def test_values_below_a_limit_do_not_join_the_zeros():
    x = np.random.default_rng(0).lognormal(size=400)
    sample = as_sample(sd.Surv(np.r_[np.zeros(100), x.clip(0.5)], np.r_[np.ones(100), x > 0.5], "left"))
    np.testing.assert_allclose(sample.recording.atoms, [[0], [0.2]])


def test_whole_weights_on_distinct_values_may_be_counts():
    chests = sd.datasets.load("chests")
    assert "counts" in notes(chests, weights="men")
    assert notes(chests, counts="men") == notes(chests.inches, weights=chests.men / 7) == ""


def test_follow_up_ends_at_a_last_event_that_holds_what_censoring_left_over():
    rng = np.random.default_rng(0)
    times, limits = 10 * rng.weibull(1.5, 100), rng.uniform(0, 12, 100)
    observed = sd.Surv(np.r_[np.minimum(times, limits), 12], np.r_[times <= limits, True])
    fit = sd.fit_shape_constrained(observed)
    assert fit.sample.rows.observed_range == (-np.inf, 12)
    assert fit.conf_int(quantile=0.95, shortfall=0.5)["upper"].tolist() == [np.inf, np.inf]
    assert dict(row[:2] for row in fit.summary().tables[1].rows)["99% quantile"] == "above 12"
    early_losses = sd.Surv(times, times > np.quantile(times, 0.1))
    assert as_sample(early_losses).rows.observed_range == (-np.inf, np.inf)


def test_values_under_a_detection_limit_lie_below_one_that_was_measured_at_it():
    values = np.r_[np.full(23, 0.5), np.linspace(0.6, 5, 77)]
    fit = sd.fit_shape_constrained(sd.Surv(values, np.arange(100) >= 20, type="left"), transform="log")
    assert fit.sample.rows.cdf([0.5], "left") == pytest.approx(0.2)
    assert fit.sample.rows.cdf([0.5]) == pytest.approx(0.23)
    assert fit.conf_int(quantile=0.1)["lower"].item() == 0
    assert "Censoring hides any mode below 0.5." in fit.unimodality_test(n_boot=19, rng=0).notes


def incomes_by_region():
    rng = np.random.default_rng(0)
    y = rng.lognormal(10.3, 0.7, 600)
    y = np.where(rng.random(600) < 0.4, np.maximum(5000, 5000 * (y / 5000).round()), y.round(-2)).clip(max=100_000)
    y[:120] = 0
    table = pd.DataFrame({"y": y, "w": rng.uniform(0.5, 3, 600), "g": rng.choice(["N", "S", "E"], 600)})
    return sd.fit_shape_constrained(table, formula="y ~ g", weights="w").values()


def test_zeros_below_heaped_values_are_an_atom_and_no_heap():
    assert all(0.15 < fit.atoms[0] < 0.25 for fit in incomes_by_region())


def test_counted_rows_are_untied_within_their_own_runs():
    values = np.r_[np.arange(50.0), 20 + 1e-4]  # a tie or not, by the number of rows that it is judged among
    untied = as_sample(values, counts=np.r_[np.full(50, 2), 1]).untied()
    assert len(np.unique(untied.values)) == 101
    for fit in incomes_by_region():
        assert np.all(fit.confidence_band(n_boot=200, rng=0).upper >= 0)


def test_zeros_beside_a_handful_of_measurements_are_an_atom():
    assert as_sample(np.r_[np.zeros(50), 0.7, 1.2, 3.9, 4.4, 8.1, 15.6]).recording.atoms.points.tolist() == [0]
    days = np.r_[np.zeros(56), 1, 2, 3, 4, 7, 8, 9, 10, np.full(16, 10.4)]
    fit = sd.fit_shape_constrained(sd.Surv(days, days < 10.4))
    assert fit.atoms.to_dict() == {0: pytest.approx(0.7)}
    assert fit.sf(10.4) == pytest.approx(0.2, abs=0.04)
