import numpy as np
import pytest
from scipy import optimize, stats

import shapedens as sd
from shapedens.data.folds import folds
from shapedens.data.sample import Sample
from shapedens.data.sampling.design import fold_numbers
from shapedens.densities.kernel import KernelDensity
from shapedens.tuning.cross_validation import held_out_risks, isotonic_risks
from shapedens.tuning.pair_sums import PairSums
from shapedens.tuning.rules import choose_bandwidth
from tests.benchmarks.bandwidth import KDE

FAITHFUL = sd.datasets.load("faithful")
RIVERS = sd.datasets.load("rivers")["miles"].to_numpy(float)


def plain_kde(sample, bandwidth):
    return KernelDensity(sample.rows.values, bandwidth, sample.rows.weights)


def test_the_default_beats_the_kde_and_sharpening_at_the_kdes_bandwidth():
    estimators = {"kde": KDE, "SJ": {"bandwidth": "SJ"}, "default": {}}
    runs = sd.simulate(["normal", "t3", "mixture", "lognormal"], 100, estimators, n_sim=80, rng=1)
    mise = runs.pivot_table("ise", "distribution", "estimator")
    assert (mise["default"] < mise["kde"]).all()
    assert stats.gmean(mise["default"] / mise["kde"]) < 0.92
    assert stats.gmean(mise["default"] / mise["SJ"]) < 0.98


@pytest.mark.parametrize("column", FAITHFUL)
def test_the_default_leaves_old_faithfuls_two_modes_in_view(column):
    assert len(sd.fit_shape_constrained(FAITHFUL[column]).unsharpened.modes) >= 2
    assert len(sd.fit_shape_constrained(FAITHFUL[column], "bimodal").modes) == 2
    fit = sd.fit_shape_constrained(FAITHFUL[column], "bimodal", bandwidth="shape")
    assert len(fit.modes) == 2
    assert fit.bandwidth == sd.select_bandwidth(FAITHFUL[column], "SJ")


def test_the_default_approaches_sheather_jones_in_large_samples():
    x = np.random.default_rng(0).gamma(5, size=200_000)
    assert sd.select_bandwidth(x) == pytest.approx(sd.select_bandwidth(x, "SJ"), rel=0.03)


def test_a_symmetric_fit_has_the_bandwidth_of_twice_the_sample():
    x = np.random.default_rng(0).normal(size=300)
    assert sd.select_bandwidth(x, constraint="symmetric") == pytest.approx(2**-0.2 * sd.select_bandwidth(x, "SJ"))


@pytest.mark.parametrize("seed", range(5))
def test_a_bounded_fit_reaches_the_height_of_an_exponential(seed):
    x = np.random.default_rng(seed).exponential(size=2000)
    fit = sd.fit_shape_constrained(x, [sd.Unimodal(), sd.Bounded(lower=0)])
    assert fit.pdf(0) == pytest.approx(1, rel=0.2)
    assert fit.bandwidth > 1.3 * sd.select_bandwidth(x, "SJ")  # which takes the edge for a sharp feature


def test_roughness_between_bounds_is_that_of_the_reflected_kde():
    x = np.r_[0, 0, np.random.default_rng(0).beta(1, 2, 300), 1]
    sample, width = PairSums(Sample.of(x), (0, 1)), 0.15
    images = np.concatenate([sign * x + shift for sign in (1, -1) for shift in range(-4, 5, 2)])
    t, g = np.linspace(0, 1, 2001), width / np.sqrt(2)
    u = (t[:, None] - images) / g
    curvature = ((u * u - 1) * stats.norm.pdf(u)).sum(axis=1) / (len(x) * g**3)
    expected = np.trapezoid(curvature**2, t) * len(x) / (len(x) - 1)
    assert sample.roughness(width / sample.unit)[0] / sample.unit**5 == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("n", [2, 10, 1000])
def test_evenly_spread_data_between_bounds_get_a_wide_kernel(n):
    assert 0.05 < sd.select_bandwidth((np.arange(n) + 0.5) / n, constraint=sd.Bounded(0, 1)) <= 0.25 + 1e-12


def test_a_far_bound_changes_nothing():
    bounded = sd.select_bandwidth(RIVERS, constraint=["unimodal", sd.Bounded(-1e6, 1e9)])
    assert bounded == pytest.approx(sd.select_bandwidth(RIVERS), rel=1e-10)


def test_bounds_follow_a_mirror():
    upper = sd.select_bandwidth(-RIVERS, constraint=["unimodal", sd.Bounded(upper=-135)])
    assert upper == pytest.approx(sd.select_bandwidth(RIVERS, constraint=["unimodal", sd.Bounded(135)]), rel=1e-10)


@pytest.mark.parametrize("n", [8, 9, 50, 101])
def test_folds_are_even_and_the_same_from_either_end(n):
    numbers = fold_numbers(n, 10)
    assert numbers.tolist() == numbers[::-1].tolist()
    assert np.ptp(np.bincount(numbers)) <= 3


def test_held_out_risk_matches_its_closed_form_for_the_plain_kde():
    rng = np.random.default_rng(0)
    x, w, h = np.sort(rng.normal(size=40)), rng.exponential(size=40), 0.4
    expected = 0.0
    for fold in range(10):
        out = fold_numbers(40, 10) == fold
        kept, p = x[~out], w[~out] / w[~out].sum()
        square = p @ stats.norm.pdf(kept[:, None], kept, np.sqrt(2) * h) @ p
        expected += w[out] @ (square - 2 * stats.norm.pdf(x[out, None], kept, h) @ p) / w.sum()
    [risk] = held_out_risks(folds(Sample.of(x, w / w.mean()), 10), plain_kde, np.array([h]))
    assert risk == pytest.approx(expected, rel=1e-7)


@pytest.mark.parametrize("is_decreasing", [False, True])
def test_isotonic_risks_differ_as_those_of_exact_kernels_on_a_fine_grid(is_decreasing):
    x = np.random.default_rng(0).exponential(size=3000).clip(max=6) * np.random.default_rng(1).uniform(0.9, 1, 3000)
    sums, widths = PairSums(Sample.of(x), (0, np.inf)), np.array([0.01, 0.04, 0.3])
    turns, grid, expected = folds(sums.sample, 3), np.arange(0.002, 8, 0.004), np.zeros(3)
    for fold in turns:
        for k, h in enumerate(widths):
            images = np.r_[fold.training.rows.values, -fold.training.rows.values]
            f = 2 * stats.norm.pdf(grid[:, None], images, h).mean(axis=1)
            if is_decreasing:
                f = optimize.isotonic_regression(f, increasing=False).x
            expected[k] += fold.shares @ (0.004 * f @ f - 2 * np.interp(fold.held_out, grid, f))
    risks = isotonic_risks(sums, turns, 1 if is_decreasing else None, widths / sums.unit) / sums.unit
    assert np.diff(risks) == pytest.approx(np.diff(expected), abs=1e-3)


@pytest.mark.parametrize(("kind", "options"), [("gamma", (3,)), ("exponential", ()), ("laplace", ())])
def test_cv_of_a_large_sample_chooses_as_the_solver_would(kind, options, monkeypatch):
    x = getattr(np.random.default_rng(0), kind)(*options, size=2500)
    quick = sd.select_bandwidth(x, "cv")
    monkeypatch.setattr("shapedens.tuning.cross_validation._MOST_FITTED", len(x))
    assert quick == pytest.approx(sd.select_bandwidth(x, "cv"), rel=0.1)


def test_cv_of_a_million_normal_values_is_near_the_best_bandwidth():
    x = np.random.default_rng(0).normal(size=10**6)
    assert sd.select_bandwidth(x, "cv") == pytest.approx((4 / 3e6) ** 0.2, rel=0.15)


@pytest.mark.parametrize("constraint", ["unimodal", "bimodal", "symmetric", "none"])
@pytest.mark.parametrize("scale", [-3, 1e-100])
def test_cv_of_a_large_sample_follows_the_units_and_ignores_an_outlier(constraint, scale):
    rng = np.random.default_rng(0)
    x, weights = np.r_[rng.gumbel(size=4999), 30], rng.uniform(1, 3, 5000)
    plain = sd.select_bandwidth(x, "cv", weights=weights, constraint=constraint)
    moved = sd.select_bandwidth(scale * np.r_[x[:-1], 1e12], "cv", weights=weights, constraint=constraint)
    assert moved / abs(scale) == pytest.approx(plain, rel=0.01)


def test_cv_of_the_plain_kde_agrees_with_ucv():
    samples = np.random.default_rng(0).normal(size=(12, 300))
    ratios = [
        choose_bandwidth(Sample.of(x), "cv", fit_at=plain_kde).value / sd.select_bandwidth(x, "ucv") for x in samples
    ]
    assert np.median(ratios) == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("weighted", [False, True])
def test_cv_follows_a_mirror_and_ignores_the_order(weighted):
    rng = np.random.default_rng(0)
    x, order = sd.datasets.load("airquality")["temp"].to_numpy(float), rng.permutation(153)
    weights = rng.uniform(1, 3, 153) if weighted else np.ones(153)
    fit = sd.fit_shape_constrained(x, bandwidth="cv", weights=weights)
    mirrored = sd.select_bandwidth(7 - 3 * x[order], "cv", weights=weights[order])
    assert mirrored == pytest.approx(3 * fit.bandwidth, rel=0.01)  # as near as the solver's own optima


def test_cv_of_a_tiny_sample_says_what_it_did():
    x = np.array([1.0, 2, 4, 7, 8, 9, 15])
    chosen = choose_bandwidth(Sample.of(x), "cv", fit_at=plain_kde)
    assert (chosen.rule, chosen.value) == ("shape", sd.select_bandwidth(x))
    assert "needs 8 values" in chosen.notes[0]


def test_cv_does_not_resolve_rounding():
    x = np.round(2 * np.random.default_rng(3).normal(size=3000)) / 2
    assert choose_bandwidth(Sample.of(x), "cv", fit_at=plain_kde).value >= 0.35 - 1e-12
