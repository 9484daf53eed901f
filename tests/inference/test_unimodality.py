import pickle
from functools import partial

import numpy as np
import pytest
from diptest import diptest
from scipy import stats

import shapedens as sd
from shapedens.data.rows import as_sample
from shapedens.data.sample import Sample
from shapedens.inference.modes.critical import hall_york_count, hall_york_factor
from shapedens.inference.modes.knots import Knots
from shapedens.inference.modes.unimodality import unimodality_of
from tests.benchmarks.modes import RECORDINGS, draw, intervals, rejection_rate
from tests.inference.samples import ERUPTIONS, RIVERS, Z

METHODS = ["sharpened", "dip", "silverman", "hall-york"]


def count_modes(x, h, weights=1.0, size=20_000):
    grid = np.linspace(x.min() - h, x.max() + h, size)
    u = (x - grid[:, None]) / h
    slopes = np.sign(np.sum(weights * u * np.exp(-(u**2) / 2), axis=1))
    return np.sum(np.diff(slopes[slopes != 0]) < 0)


@pytest.mark.parametrize("modes", [1, 2, 4])
@pytest.mark.parametrize("weighted", [False, True])
def test_the_critical_bandwidth_is_where_a_mode_vanishes(modes, weighted):
    rng = np.random.default_rng(modes)
    x, weights = rng.standard_t(4, 60).round(2), rng.uniform(0.2, 3, 60) if weighted else np.ones(60)
    h = sd.critical_bandwidth(x, modes, weights=weights)
    assert count_modes(x, 1.0005 * h, weights) <= modes < count_modes(x, 0.9995 * h, weights)


def test_critical_bandwidths_that_are_known():
    assert sd.critical_bandwidth([3, 5]) == pytest.approx(1, rel=1e-5)
    assert sd.critical_bandwidth([3, 5, 5], modes=2) == 0
    assert sd.critical_bandwidth(1.7e9 - RIVERS) == pytest.approx(sd.critical_bandwidth(RIVERS), rel=1e-6)


@pytest.mark.parametrize("n", [50, 400, 30_000])
def test_hartigans_test_agrees_with_the_published_table(n):
    x = np.random.default_rng(n).random(n)
    statistic, pvalue = diptest(x)
    test = sd.unimodality_test(x, "dip", n_boot=2000, rng=0)
    assert test.statistic == pytest.approx(statistic)
    assert test.pvalue == pytest.approx(pvalue, abs=0.05)


def test_silvermans_test_agrees_with_a_plain_one():
    rng = np.random.default_rng(4)
    x = rng.normal(size=40) + 2.5 * (rng.random(40) < 0.5)
    test = sd.unimodality_test(x, "silverman", n_boot=4000, rng=0)
    h = test.statistic
    draws = (rng.choice(x, (800, 40)) + h * rng.normal(size=(800, 40))) / np.hypot(1, h / x.std(ddof=1))
    assert h == pytest.approx(sd.critical_bandwidth(x))
    assert 0.1 < test.pvalue < 0.9
    assert test.pvalue == pytest.approx(np.mean([count_modes(y, h, size=300) > 1 for y in draws]), abs=0.05)


def test_hall_and_yorks_pvalue_is_the_least_level_that_rejects():
    assert hall_york_factor(0.05) == pytest.approx(1.1294, abs=1e-4)
    assert hall_york_count([1.16] * 49 + [1.12] * 150 + [0.9] * 800) == 49
    assert hall_york_count([0.9] * 999) == 0
    assert hall_york_count([np.inf] * 999) == 999


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "data",
    [np.r_[Z, Z + 30, np.nan], np.r_[Z, Z + 1e12], np.r_[Z, Z + 100].round(), ERUPTIONS],
    ids=["far", "very far", "rounded", "faithful"],
)
def test_two_clusters_give_the_least_pvalue_and_not_zero(data, method):
    assert sd.unimodality_test(data, method, n_boot=99, rng=0).pvalue == 1 / 100


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("transform", [np.asarray, np.exp])
def test_rounding_is_not_taken_for_modes(method, transform):
    x = transform(np.round(2 * np.random.default_rng(0).normal(size=10_000)) / 8)
    test = sd.unimodality_test(x, method, n_boot=39, rng=0)
    assert test.pvalue > 0.1
    assert "ties" in str(test)


@pytest.mark.parametrize("data", [np.r_[Z, 1e5], np.r_[Z, 1e12], [0] * 9 + [3, 8], [1, 2, 4, 7, 8, 9, 15]])
def test_awkward_unimodal_samples_pass(data):
    assert sd.unimodality_test(data, atoms=[], n_boot=99, rng=0).pvalue > 0.2


def test_units_and_processes_do_not_matter():
    test = sd.unimodality_test(RIVERS, rng=0)
    assert pickle.loads(pickle.dumps(test)) == sd.unimodality_test(RIVERS, rng=0, n_jobs=2)
    for moved in (RIVERS * 1e-9, RIVERS + 1.7e9):
        assert sd.unimodality_test(moved, rng=0).pvalue == pytest.approx(test.pvalue, abs=0.005)
    assert sd.unimodality_test(-RIVERS, rng=0).pvalue == pytest.approx(test.pvalue, abs=0.08)


def test_weights_decide_whether_there_are_two_modes():
    x = stats.norm.ppf((np.arange(1500) + 0.5) / 1500)
    assert sd.unimodality_test(x, weights=0.1 + x**2, n_boot=99, rng=0).pvalue == 0.01
    assert sd.unimodality_test(x, weights=np.exp(x / 2), n_boot=99, rng=0).pvalue > 0.5
    with pytest.raises(sd.ShapedensError, match="cannot use weights"):
        sd.unimodality_test(x, "silverman", weights=np.exp(x))


def test_ties_are_spread_over_their_cells_by_weight():
    spread = Sample.of(np.array([1.0, 0, 0, 1, 1, 1, 5])).untied((0, np.inf))
    assert spread.values == pytest.approx([0.125, 0.375, 0.625, 0.875, 1.125, 1.375, 5])
    weighted = Sample.of(np.array([0.0, 0, 1, 1]), np.array([1.5, 0.5, 1, 1])).untied()
    assert weighted.values == pytest.approx([-0.375, 0.125, 0.75, 1.25])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sd.unimodality_test(Z, "silvermann"), "Did you mean 'silverman'"),
        (lambda: sd.unimodality_test([1, 2, 4]), "at least 4 values; got 3"),
        (lambda: sd.unimodality_test(np.c_[Z, Z**2]), "one column"),
        (lambda: sd.unimodality_test(Z, n_boot=0), "n_boot"),
        (lambda: sd.critical_bandwidth(Z, 0), "modes"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(sd.ShapedensError, match=message):
        call()


@pytest.mark.parametrize("name", ["beta(0.7, 0.7)", "five-point scale, U-shaped"])
def test_u_shapes_are_found_as_often_as_by_hartigans_test(name):
    rng = np.random.default_rng(0)
    samples = [draw(name, 500 if "beta" in name else 200, rng) for _ in range(12)]
    ours, plain = (
        np.array([sd.unimodality_test(x, method, n_boot=99, rng=0).pvalue for x in samples]) for method in METHODS[:2]
    )
    assert (ours <= plain).all()
    assert np.mean(ours <= 0.05) > 0.9


@pytest.mark.parametrize("method", METHODS)
def test_two_point_masses_have_no_test(method):
    for x in (np.repeat([0.0, 100.0], 500), [0, 0, 100, 100, 100]):
        with pytest.raises(sd.ShapedensError, match="two point masses at 0 and 100, to which no test of modes applies"):
            sd.unimodality_test(x, method)


@pytest.mark.parametrize("method", METHODS)
def test_counts_give_the_result_of_the_repeated_rows(method):
    values, counts = np.arange(9.0), np.array([2, 9, 25, 31, 18, 24, 29, 8, 1])
    counted = sd.unimodality_test(values, method, counts=counts, n_boot=99, rng=0)
    repeated = sd.unimodality_test(values.repeat(counts), method, n_boot=99, rng=0)
    assert (counted.nobs, counted.pvalue, counted.notes) == (147, repeated.pvalue, repeated.notes)
    assert counted.statistic == pytest.approx(repeated.statistic)
    assert sd.unimodality_test(values, method, counts=counts * 10**7, n_boot=99, rng=0).pvalue == 0.01
    assert sd.unimodality_test(values, method, counts=np.sort(counts) * 10**7, n_boot=99, rng=0).pvalue > 0.3


@pytest.mark.parametrize("method", METHODS)
def test_point_masses_are_left_out(method):
    test = sd.unimodality_test(np.r_[np.zeros(90), Z + 9], method, n_boot=99, rng=0)
    assert test.pvalue == sd.unimodality_test(Z + 9, method, n_boot=99, rng=0).pvalue
    assert "point mass at 0" in str(test)
    assert sd.unimodality_test(np.r_[np.zeros(90), Z + 9], method, atoms=[], n_boot=99, rng=0).pvalue == 0.01


def test_round_sums_in_the_money_of_several_years_are_no_modes():
    assert sd.count_modes(sd.datasets.load("danish").iloc[:, -1], max_modes=2, rng=0).modes == 1


def test_the_hole_that_an_atom_leaves_is_no_valley():
    x = np.random.default_rng(0).normal(40, 5, 20_000).round()
    assert sd.unimodality_test(x, atoms=[40], n_boot=99, rng=0).pvalue > 0.2


@pytest.mark.parametrize("recording", list(RECORDINGS)[1:])
def test_the_recording_neither_makes_nor_hides_a_mode(recording):
    assert rejection_rate("N(75, 12²)", 1500, 5, recording=recording) <= 0.2
    assert rejection_rate("N(55, 10²) and N(90, 10²)", 1500, 1, recording=recording) == 1


def test_the_default_test_holds_its_level():
    names = ("logistic", "Pareto(2)", "beta(1.2, 1.2)", "exp(−x⁸)", "lopsided trapezoid")
    assert np.mean([rejection_rate(name, 100, 80) for name in names]) <= 0.07
    assert (
        np.mean([rejection_rate(name, 100, 60, k) for k, name in ((2, "two flat blocks"), (3, "three flat blocks"))])
        <= 0.07
    )


def test_the_default_test_is_more_powerful_than_hartigans():
    names = ("0.6 N(0, 1) + 0.4 N(3.2, 0.8²)", "½ N(0, 1) + ½ N(2.6, 0.5²)")
    ours, plain = (np.mean([rejection_rate(name, 200, 80, method=method) for name in names]) for method in METHODS[:2])
    assert ours - plain > 2 * np.sqrt(ours * (1 - plain) / 160)  # two standard errors of the paired difference, at most


def test_censored_values_pass_their_mass_on_as_in_kaplan_and_meiers_estimate():
    rng = np.random.default_rng(0)
    given = RECORDINGS["30% right-censored"](rng.normal(120, 30, 200), rng)
    sample, ends = as_sample(**given), given["data"].array
    knots = Knots.of(sample)
    cdf = stats.ecdf(stats.CensoredData.right_censored(ends.left, np.isinf(ends.right))).cdf
    steps = np.diff(cdf.evaluate(knots.places), prepend=0)
    assert knots.masses / knots.masses.sum() == pytest.approx((steps[1:] + steps[:-1]) / (steps[1:] + steps[:-1]).sum())
    assert "Censoring hides any mode above" in str(sd.unimodality_test(**given, n_boot=9))


def test_what_cannot_take_intervals_says_so():
    overlapping = intervals(Z, Z + 1)
    with pytest.raises(sd.ShapedensError, match="overlap"):
        sd.unimodality_test(**overlapping)
    for call in (sd.critical_bandwidth, partial(sd.unimodality_test, method="silverman")):
        with pytest.raises(sd.ShapedensError, match="cannot use censored values"):
            call(**overlapping)


def test_a_fit_has_the_test_of_its_data_whatever_its_shape():
    expected = sd.unimodality_test(RIVERS, rng=0)
    for options in ({}, {"adjust": 3}, {"constraint": "bimodal"}):
        assert sd.fit_shape_constrained(RIVERS, **options).unimodality_test(rng=0) == expected


def test_stopping_early_leaves_a_small_pvalue_alone():
    flat, humped = (sd.fit_shape_constrained(x).estimate for x in (Z, np.r_[Z[::2], Z[1::2] + 3.6]))
    assert unimodality_of(flat, enough=10, rng=0).n_boot == 63
    assert unimodality_of(humped, enough=100, rng=0) == unimodality_of(humped, rng=0, n_jobs=2)
