"""The choice of adaptive kernels, against slow obvious versions and against densities that are known."""

import numpy as np
import pytest
from scipy import optimize, stats

import shapedens as sd
from shapedens.data.sample import Sample, normalised
from shapedens.densities.kernel import KernelDensity
from shapedens.tuning.adaptive import ANYWHERE, choose_kernel, fit_scale
from shapedens.tuning.edges import possible_edge
from shapedens.tuning.groups import Groups
from shapedens.tuning.normalising import most_likely_scale
from shapedens.tuning.widths import corrected_masses
from tests.benchmarks.accuracy import FRESH, baseline, draw, mean_errors
from tests.generated import problem
from tests.panel import PANEL, Scorer

fit = sd.fit_shape_constrained


def kernel_of(x, weights=None, constraint=None, **options):
    sample = Sample(np.asarray(x, dtype=float), None if weights is None else normalised(weights))
    return choose_kernel(sample, constraint or sd.Unimodal(), **options)


@pytest.mark.parametrize("n", [2, 7, 300, 100_000])
def test_groups_keep_the_mean_the_extremes_and_nearly_the_variance(n):
    rng = np.random.default_rng(n)
    x, weights = rng.gamma(3, size=n), rng.uniform(0.5, 2, n)
    groups = Groups(Sample(x, normalised(weights)), ANYWHERE)
    points = groups.median + groups.unit * groups.points
    assert (np.diff(points) > 0).all()
    assert len(points) <= 25 * np.sqrt(n)
    assert points[[0, -1]] == pytest.approx([x.min(), x.max()])
    assert groups.shares @ points == pytest.approx(np.average(x, weights=weights))
    assert np.cov(points, aweights=groups.shares, ddof=0) == pytest.approx(np.cov(x, aweights=weights, ddof=0), 1e-3)


def test_the_scale_is_johnsons_maximum_likelihood_when_the_penalty_is_negligible():
    x = stats.johnsonsu(-1, 1.3).ppf((np.arange(400) + 0.5) / 400)

    def loss(p):
        return -stats.johnsonsu.logpdf(x, *p).mean()

    expected = optimize.minimize(loss, [-1, 1.3, 0, 1], method="Nelder-Mead", options={"fatol": 1e-12}).x[2:]
    assert most_likely_scale(x, np.full(400, 1 / 400), 1e7, ANYWHERE, ANYWHERE) == pytest.approx(expected, abs=2e-3)


def test_an_edges_evidence_is_the_likelihood_ratio_of_its_log_spacings():
    x = np.sort(np.random.default_rng(0).random(30))
    spacings = np.arange(1, 13) * np.log((x[2:14] - x[0]) / (x[1:13] - x[0]))
    spacings = spacings.clip(max=3.5)
    expected = (stats.expon.logpdf(spacings) - stats.expon.logpdf(spacings, scale=0.65)).sum()
    assert possible_edge(Groups(Sample(x), ANYWHERE), 0, -np.inf).evidence == pytest.approx(expected)


def test_the_masses_are_two_steps_of_em_with_reflected_kernels():
    z = np.sort(np.random.default_rng(0).beta(1, 2, 40))
    centers, shares, masses = 0.9 * z, np.full(40, 1 / 40), np.full(40, 1 / 40)
    kernels = sum(stats.norm.pdf(z[:, None], image, 0.15) for image in (centers, -centers, 2 - centers))
    for _ in range(2):
        masses = masses * ((shares / (kernels @ masses)) @ kernels)
    assert corrected_masses(z, shares, centers, 0.15, (0.0, 1.0)) == pytest.approx(masses, rel=1e-4)


@pytest.mark.parametrize(("factor", "shift"), [(3.7e-5, 0), (-1, 0), (1, 77.7)])
def test_the_kernels_follow_a_change_of_units_an_origin_and_a_mirror(factor, shift):
    for seed in range(330):
        x = problem(seed, largest=1000)[0]
        x = (x - np.median(x)) / np.mean(np.abs(x - np.median(x)).clip(max=np.ptp(np.quantile(x, [0.1, 0.7]))) + 1e-9)
        weights = np.random.default_rng(seed).lognormal(0, 0.5, len(x)) if seed % 3 == 0 else None
        plain, moved = kernel_of(x, weights), kernel_of(shift + factor * x, weights)
        widths = [k.width * np.exp(-k.scale.log_jacobian(t)) for k, t in ((plain, x), (moved, shift + factor * x))]
        assert widths[1] / abs(factor) == pytest.approx(widths[0], rel=1e-6), seed
        assert np.sort((np.array(moved.bounds) - shift) / factor) == pytest.approx(plain.bounds, 1e-6, 1e-6), seed
        assert moved.pull == pytest.approx(plain.pull, abs=1e-6), seed


def test_any_sample_gets_ordered_centres_within_the_bounds_and_a_whole_mass():
    for seed in range(600):
        rng, x = np.random.default_rng(seed), problem(seed)[0]
        weights = normalised(np.exp(rng.normal(0, [0, 1, 100][seed % 3], len(x))))
        constraint = sd.Bounded(lower=x.min()) if seed % 4 == 0 else sd.Unimodal()
        sample, kernel = Sample(x, weights), kernel_of(x, weights, constraint, adjust=[1, 0.3, 3, 1, 1][seed % 5])
        centers, masses = kernel.place(kernel.scale.forward(sample.ordered), sample.shares)
        lower, upper = kernel.scale.forward(np.array(kernel.bounds))
        assert kernel.bounds[0] <= x.min(), seed
        assert x.max() <= kernel.bounds[1], seed
        assert np.diff(np.r_[lower, centers, upper]).min() >= -1e-12 * np.abs(centers).max(), seed
        assert masses.min() > 0, seed
        assert masses.sum() == pytest.approx(1, abs=0.01), seed


def test_counts_give_the_kernels_of_the_repeated_rows():
    x = np.random.default_rng(0).gamma(3, 2, 900).round()
    values, counts = np.unique(x, return_counts=True)
    counted = choose_kernel(Sample(values, normalised(counts * 1.0), counts=counts * 1.0), sd.Unimodal())
    assert counted.width == pytest.approx(kernel_of(x).width, rel=1e-9)


def test_weights_count_as_the_density_that_they_make():
    x = np.random.default_rng(0).normal(size=4000)
    tilted, t = fit(x, "none", weights=np.exp(0.7 * x)), np.linspace(-1, 2.5, 20)
    assert tilted.pdf(t) == pytest.approx(stats.norm.pdf(t, 0.7), abs=0.025)


@pytest.mark.parametrize(("name", "least", "most"), [("normal", 0, 2), ("gamma(2)", 0, 15), ("exponential", 65, 100)])
def test_how_many_of_a_hundred_samples_get_an_edge(name, least, most):
    assert least <= sum(np.isfinite(kernel_of(x).bounds).any() for x in draw(PANEL[name], 200, 100)) <= most


@pytest.mark.parametrize("name", ["exponential", "uniform"])
def test_little_mass_lies_past_an_edge_that_was_not_declared(name):
    ends = PANEL[name].support()
    assert np.mean([1 - np.diff(fit(x).cdf(ends)) for x in draw(PANEL[name], 200, 50)]) < 0.01


def test_an_edge_leaves_room_beyond_the_data_and_their_rounding_cells():
    x = np.random.default_rng(0).exponential(10, 2000)
    assert -0.05 < kernel_of(x).bounds[0] < x.min()
    assert "begin abruptly" in kernel_of(x).notes[0]
    assert kernel_of(np.floor(x)).bounds[0] == pytest.approx(-0.5, abs=0.01)
    assert kernel_of(x, constraint=sd.Bounded(lower=-3)).bounds[0] == -3


def test_a_bound_does_not_make_a_lognormal_fall_from_it():
    for x in draw(PANEL["lognormal"], 1000, 10):
        assert 0.2 < fit(x, ["unimodal", sd.Bounded(lower=0)]).mode < 0.6


@pytest.mark.parametrize("step", [0.5, 1.0, 2.0])
def test_rounded_data_show_no_ripples(step):
    x = (np.random.default_rng(0).gamma(4, size=20_000) / step).round() * step
    kernel, t = kernel_of(x), np.linspace(1, 10, 400)
    assert (kernel.width * np.exp(-kernel.scale.log_jacobian(x))).min() >= 0.7 * step * (1 - 1e-9)
    assert np.count_nonzero(np.diff(np.diff(fit(x, "none").pdf(t)) > 0)) == 1


def test_a_wild_value_leaves_the_bulk_alone():
    t = np.linspace(-1.6, 1.6, 30)
    for x in draw(PANEL["normal"], 200, 15):
        assert fit(np.r_[x, 1e12]).pdf(t) == pytest.approx(fit(x).pdf(t), rel=0.1)


def test_clusters_get_a_nearly_straight_scale_and_a_long_tail_a_logarithm():
    rng, ends = np.random.default_rng(0), np.array([0.5, 7.0])
    clusters = fit_scale(Sample(np.r_[rng.normal(size=400), rng.normal(7, 0.5, 100)]))
    assert np.ptp(clusters.log_jacobian(ends)) < 0.2
    logarithm = fit_scale(Sample(rng.lognormal(size=2000)))
    assert np.ptp(logarithm.log_jacobian(ends)) == pytest.approx(np.log(14), abs=0.2)


def test_the_centre_keeps_to_its_limits_and_adjust_scales_the_width():
    x = np.random.default_rng(0).lognormal(size=200)
    assert fit_scale(Sample(x), (2.0, 2.0)).center == 2
    assert 1 <= kernel_of(x, center=(1.0, 5.0)).scale.center <= 5
    assert kernel_of(x, adjust=2).width == pytest.approx(2 * kernel_of(x).width)
    assert fit(x, "none", adjust=2).std() > 1.2 * fit(x, "none").std()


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
