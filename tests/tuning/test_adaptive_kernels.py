"""The choice of adaptive kernels, against slow obvious versions and against densities that are known."""

import numpy as np
import pytest
from scipy import optimize, stats

import shapedens as sd
from shapedens.data.points import normalised
from shapedens.data.sample import Sample
from shapedens.densities.kernel import KernelDensity
from shapedens.tuning.adaptive import ANYWHERE, AdaptiveKernel, choose_kernel, fit_scale
from shapedens.tuning.bins import BinnedSample
from shapedens.tuning.edges import possible_edge
from shapedens.tuning.normalising import KernelScale, most_likely_scale, point_table
from shapedens.tuning.placing import place_kernels
from shapedens.tuning.pooling import pool
from tests.benchmarks.accuracy import FRESH, baseline, draw, has_edge, mean_errors
from tests.generated import problem
from tests.panel import PANEL, Scorer

fit = sd.fit_shape_constrained


def bins_of(x, weights=None):
    return BinnedSample.of(
        Sample.of(np.asarray(x, dtype=float), None if weights is None else normalised(weights)), ANYWHERE
    )


@pytest.mark.parametrize("n", [2, 7, 300, 100_000])
def test_bins_keep_the_mean_the_extremes_and_nearly_the_variance(n):
    rng = np.random.default_rng(n)
    x, weights = rng.gamma(3, size=n), rng.uniform(0.5, 2, n)
    bins = bins_of(x, weights)
    points = bins.origin + bins.unit * bins.points
    assert (np.diff(points) > 0).all()
    assert len(points) <= 25 * np.sqrt(n)
    assert points[[0, -1]] == pytest.approx([x.min(), x.max()])
    assert bins.shares @ points == pytest.approx(np.average(x, weights=weights))
    assert np.cov(points, aweights=bins.shares, ddof=0) == pytest.approx(np.cov(x, aweights=weights, ddof=0), 1e-3)


@pytest.mark.parametrize("seed", range(5))
def test_pooled_bins_keep_their_span_and_the_moments_and_follow_a_mirror(seed):
    rng = np.random.default_rng(seed)
    x, weights = np.sort(rng.normal(size=301).round(2)), rng.uniform(0.5, 2, 301)

    def pooled(values, weights):
        bins = np.empty((3, len(values)))
        return bins[:, : pool(values, weights, 0.0, 1e-9, 0.255, 0.0, 1e99, bins)]

    means, masses, variances = pooled(x, weights)
    runs = np.split(x, np.searchsorted(weights.cumsum(), masses.cumsum()[:-1] + 1e-9))
    assert max(map(np.ptp, runs)) <= 0.255
    assert len(runs) <= np.ptp(x) / 0.255 + 3
    assert [masses @ means, masses @ (variances + means**2)] == pytest.approx([weights @ x, weights @ x**2])
    assert pooled(-x[::-1], weights[::-1].copy())[:, ::-1] == pytest.approx(np.array([-means, masses, variances]))


def test_the_scale_is_johnsons_maximum_likelihood_when_the_penalty_is_negligible():
    x = stats.johnsonsu(-1, 1.3).ppf((np.arange(400) + 0.5) / 400)

    def loss(p):
        return -stats.johnsonsu.logpdf(x, *p).mean()

    expected = optimize.minimize(loss, [-1, 1.3, 0, 1], method="Nelder-Mead", options={"fatol": 1e-12}).x[2:]
    table = point_table(x, np.full(400, 1 / 400))
    assert most_likely_scale(table, 1e7, ANYWHERE, ANYWHERE, 0.0) == pytest.approx(expected, abs=2e-3)


def test_an_edges_evidence_is_the_likelihood_ratio_of_its_log_spacings():
    x = np.sort(np.random.default_rng(0).random(30))
    spacings = np.arange(1, 13) * np.log((x[2:14] - x[0]) / (x[1:13] - x[0]))
    expected = (stats.expon.logpdf(spacings) - stats.expon.logpdf(spacings, scale=0.65)).sum()
    assert possible_edge(bins_of(x), 0, -np.inf).evidence == pytest.approx(expected)


def test_the_masses_are_two_steps_of_em_with_reflected_kernels():
    x, shares = np.linspace(0.2, 3, 20) ** 1.5, np.random.default_rng(0).dirichlet(np.full(20, 5))
    edges = (0.0, 5.5)
    kernel = AdaptiveKernel(KernelScale(0.0, 2.0), 0.15, 0.15, 0.0, 0.1, ANYWHERE, edges, edges, False)
    z, top, masses = np.arcsinh(x / 2), np.arcsinh(5.5 / 2), shares
    kernels = sum(stats.norm.pdf(z[:, None], image, 0.15) for image in (0.9 * z, -0.9 * z, 2 * top - 0.9 * z))
    for _ in range(2):
        masses = masses * ((shares / (kernels @ masses)) @ kernels)
    placed = place_kernels(x, shares, kernel, 20.0, ANYWHERE, ANYWHERE)
    assert placed.centers == pytest.approx(0.9 * z)
    assert placed.masses == pytest.approx(masses, rel=1e-4)


@pytest.mark.parametrize(("factor", "shift"), [(3.7e-5, 0), (-1, 0), (1, 77.7)])
def test_the_kernels_follow_a_change_of_units_an_origin_and_a_mirror(factor, shift):
    for seed in range(330):
        x = problem(seed, largest=1000)[0]
        x = (x - np.median(x)) / np.mean(np.abs(x - np.median(x)).clip(max=np.ptp(np.quantile(x, [0.1, 0.7]))) + 1e-9)
        weights = np.random.default_rng(seed).lognormal(0, 0.5, len(x)) if seed % 3 == 0 else None
        # Without weights two peaks can tie, and then a mirror cannot change which is kept.
        constraint = "none" if factor < 0 and weights is None else "unimodal"
        plain, moved = (fit(each, constraint, weights=weights, atoms=[]) for each in (x, shift + factor * x))
        widths = moved.bandwidth_at(shift + factor * x) / abs(factor)
        assert widths == pytest.approx(plain.bandwidth_at(x), rel=1e-6), seed


def test_any_sample_gets_ordered_centres_within_the_bounds_and_a_whole_mass():
    for seed in range(600):
        rng, x = np.random.default_rng(seed), problem(seed)[0]
        bins = bins_of(x, np.exp(rng.normal(0, [0, 1, 100][seed % 3], len(x))))
        bounds = (bins.reach[0], np.inf) if seed % 4 == 0 else ANYWHERE
        kernel = choose_kernel(bins, bounds, 1).adjusted([1, 0.3, 3, 1, 1][seed % 5])
        centers, masses, edges, _ = place_kernels(bins.points, bins.shares, kernel, bins.size, bounds, ANYWHERE)
        lower, upper = np.arcsinh((np.array(edges) - kernel.scale.center) / kernel.scale.spread)
        assert edges[0] <= bins.points[0] + 1e-12, seed
        assert bins.points[-1] <= edges[1] + 1e-12, seed
        assert np.diff(np.r_[lower, centers, upper]).min() >= -1e-12 * np.abs(centers).max(), seed
        assert masses.min() > 0, seed
        assert masses.sum() == pytest.approx(1, abs=0.01), seed


def test_counts_give_the_kernels_of_the_repeated_rows():
    x = np.random.default_rng(0).gamma(3, 2, 900).round()
    values, counts = np.unique(x, return_counts=True)
    table, rows = fit(values, counts=counts, discrete=False), fit(x, discrete=False)
    assert table.bandwidth == pytest.approx(rows.bandwidth, rel=1e-9)


def test_weights_count_as_the_density_that_they_make():
    x = np.random.default_rng(0).normal(size=4000)
    tilted, t = fit(x, "none", weights=np.exp(0.7 * x)), np.linspace(-1, 2.5, 20)
    assert tilted.pdf(t) == pytest.approx(stats.norm.pdf(t, 0.7), abs=0.025)


@pytest.mark.parametrize(("name", "least", "most"), [("normal", 0, 2), ("gamma(2)", 0, 15), ("exponential", 65, 100)])
def test_how_many_of_a_hundred_samples_get_an_edge(name, least, most):
    assert least <= sum(has_edge(fit(x)) for x in draw(PANEL[name], 200, 100)) <= most


@pytest.mark.parametrize("name", ["exponential", "uniform"])
def test_little_mass_lies_past_an_edge_that_was_not_declared(name):
    ends = PANEL[name].support()
    assert np.mean([1 - np.diff(fit(x).cdf(ends)) for x in draw(PANEL[name], 200, 50)]) < 0.01


def test_an_edge_that_was_found_leaves_a_small_tail_and_one_that_was_given_leaves_none():
    x = 50 + np.random.default_rng(0).exponential(10, 2000)
    found = fit(x)
    assert has_edge(found)
    assert 0.1 / 2000 < found.cdf(x.min()) < 3 / 2000
    assert np.isfinite(found.logpdf([49, 0, -1e4])).all()
    assert fit(np.floor(x)).ppf(1 / 2000) == pytest.approx(49.5, abs=0.02)
    assert fit(x, sd.Bounded(lower=47)).logpdf(46.99) == -np.inf


def test_a_bound_does_not_make_a_lognormal_fall_from_it():
    for x in draw(PANEL["lognormal"], 1000, 10):
        assert 0.2 < fit(x, ["unimodal", sd.Bounded(lower=0)]).mode < 0.6


@pytest.mark.parametrize("step", [0.5, 1.0, 2.0])
def test_rounded_data_show_no_ripples(step):
    x = (np.random.default_rng(0).gamma(4, size=20_000) / step).round() * step
    t = np.linspace(1, 10, 400)
    assert fit(x, discrete=False).bandwidth_at(x[x > 0]).min() >= 0.7 * step
    assert np.count_nonzero(np.diff(np.diff(fit(x, "none", discrete=False).pdf(t)) > 0)) == 1


def test_a_wild_value_leaves_the_bulk_alone():
    t = np.linspace(-1.6, 1.6, 30)
    for x in draw(PANEL["normal"], 200, 15):
        assert fit(np.r_[x, 1e12]).pdf(t) == pytest.approx(fit(x).pdf(t), rel=0.1)


def test_clusters_get_a_nearly_straight_scale_and_a_long_tail_a_logarithm():
    rng, ends = np.random.default_rng(0), np.array([0.5, 7.0])
    clusters = fit_scale(Sample.of(np.r_[rng.normal(size=400), rng.normal(7, 0.5, 100)]))
    assert np.ptp(clusters.log_jacobian(ends)) < 0.2
    logarithm = fit_scale(Sample.of(rng.lognormal(size=2000)))
    assert np.ptp(logarithm.log_jacobian(ends)) == pytest.approx(np.log(14), abs=0.2)


def test_the_centre_keeps_to_its_limits_and_adjust_scales_the_width():
    x = np.random.default_rng(0).lognormal(size=200)
    assert choose_kernel(bins_of(x), centers=(2.0, 2.0)).scale.center == 2
    assert 1 <= choose_kernel(bins_of(x), centers=(1.0, 5.0)).scale.center <= 5
    assert fit(x, adjust=2).bandwidth == pytest.approx(2 * fit(x).bandwidth)
    assert np.ptp(fit(x, adjust=2).ppf([0.1, 0.9])) > 1.2 * np.ptp(fit(x).ppf([0.1, 0.9]))


@pytest.mark.parametrize("name", ["rivers", "danish"])
def test_long_tails_keep_their_mean_and_likelihood(name):
    x = sd.datasets.load(name).select_dtypes("number").iloc[:, -1].to_numpy(float)
    result = fit(x)
    assert result.mean() == pytest.approx(x.mean(), rel=0.03)
    assert result.logpdf(x).mean() > KernelDensity(x, sd.select_bandwidth(x, "SJ")).logpdf(x).mean() - 0.25
    if name == "danish":
        assert result.ppf(0.99) == pytest.approx(26.0, rel=0.1)


def test_the_kernels_do_not_push_quantiles_outward():
    assert np.mean([fit(x).ppf(0.975) for x in draw(PANEL["normal"], 120, 400)]) == pytest.approx(1.96, abs=0.03)


@pytest.mark.parametrize(("densities", "constraint", "most"), [(FRESH[0], "unimodal", 0.7), (FRESH[1], "none", 1.05)])
def test_errors_are_below_the_kdes_on_densities_that_set_no_constant(densities, constraint, most):
    ratios = []
    for truth in densities.values():
        scorer, samples = Scorer(truth, 400), draw(truth, 200, 20)
        errors = mean_errors(scorer, (fit(x, constraint).pdf(scorer.grid) for x in samples))
        ratios.append(errors / baseline(scorer, samples))
    assert (np.exp(np.log(ratios).mean(axis=0)) < most).all()


def test_detail_is_seen_between_two_edges_where_wide_kernels_give_a_flat_curve():
    rng = np.random.default_rng(0)
    x = np.r_[rng.uniform(0, 1, 600), rng.uniform(1.3, 3, 900), rng.uniform(4, 4.5, 500)]
    assert fit(x, "none").pdf([1.15, 3.5]).max() < 0.05


@pytest.mark.parametrize("n", [7, 12, 25])
def test_the_scale_does_not_collapse_on_a_heavy_or_repeated_value(n):
    for seed in range(40):
        rng = np.random.default_rng([seed, n])
        x, weights = rng.gumbel(size=n), rng.lognormal(0, 1, n)
        for values, each in (x, weights), (rng.choice(x, n), None):
            fit = sd.fit_shape_constrained(values, "none", weights=each, atoms=[])
            assert fit.bandwidth_at(values).min() > 0.02 * fit.bandwidth
