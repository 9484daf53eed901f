import numpy as np
import pandas as pd
import pytest
from scipy import stats

import shapedens as sd
from shapedens.densities.joint.bivariate import BivariateKernelDensity, Chart
from shapedens.densities.scales import Asinh
from shapedens.solvers.sharpening.bivariate import blurred, sharpen
from tests.plane_checks import peaks_and_mass
from tests.plane_panel import AWKWARD, REPORTED, scoring_rule

pytestmark = pytest.mark.filterwarnings("ignore:The fit.* has not converged")
fit = sd.fit_shape_constrained
NORMAL = REPORTED["normal"].rvs(300, np.random.default_rng(0))
CLUSTERS = NORMAL[:120] + np.outer(np.arange(120) < 50, [7, 1])


def assert_is_a_unimodal_density(fitted):
    peaks, mass = peaks_and_mass(fitted.estimate.density)
    assert mass == pytest.approx(1, abs=1e-4)
    assert peaks.shape == fitted.modes.shape == (1, 2)
    assert fitted.estimate.bandwidth.distances(peaks, fitted.modes) < 0.01


@pytest.mark.parametrize("name", AWKWARD)
@pytest.mark.parametrize("n", [10, 150])
def test_awkward_samples_get_one_peak_in_any_units_and_order(name, n):
    rng = np.random.default_rng([n, len(name)])
    points = AWKWARD[name](rng, n)
    fitted = fit(points)
    assert_is_a_unimodal_density(fitted)
    order, units = rng.permutation(n), np.array([-3e-7, 7e4])
    other = fit((points[order] + 5) * units)
    assert other.pdf((points + 5) * units) * 0.021 == pytest.approx(fitted.pdf(points), rel=1e-4)
    assert other.sharpened / units - 5 == pytest.approx(fitted.sharpened[order], rel=1e-4, abs=1e-4)


@pytest.mark.parametrize(
    ("points", "options"),
    [
        ([[0, 0], [1, 0], [0, 1]], {}),
        ([[0, 0], [1, 0], [0, 1]], {"adjust": 0.1}),
        ([[0, 0], [1, 0], [0, 1], [1, 1]], {"counts": [10**6, 3, 3, 10**6]}),
        ([(i, j) for i in range(9) for j in range(9)], {"adjust": 0.3}),
        ([(np.cos(a), np.sin(a)) for a in np.arange(200) * np.pi / 100], {}),
        (CLUSTERS, {"weights": np.exp(np.linspace(-30, 0, 120))}),
        (CLUSTERS, {"adjust": 10}),
        (np.c_[NORMAL[:, 0], NORMAL[:, 0] + 1e-5 * NORMAL[:, 1]], {}),
        (np.c_[NORMAL[:, 0].clip(0), NORMAL[:, 1] > 0], {}),
    ],
)
def test_degenerate_samples_get_one_peak(points, options):
    assert_is_a_unimodal_density(fit(np.array(points, float), **options))


@pytest.mark.parametrize("name", ["clusters", "square", "heavy tails", "ring"])
def test_the_certificate_lists_the_peaks_that_a_search_finds(name):
    fitted = fit(AWKWARD[name](np.random.default_rng(1), 80), "none", adjust=0.6)
    peaks, mass = peaks_and_mass(fitted.estimate.density, step=0.1)
    assert mass == pytest.approx(1, abs=1e-4)
    assert len(peaks) > 2
    assert fitted.modes == pytest.approx(peaks[np.lexsort(peaks.T[::-1])], rel=1e-3, abs=1e-3)


def test_the_last_resort_also_ends_with_one_peak_and_keeps_the_spread():
    density = blurred(fit(CLUSTERS, "none").estimate.density)
    assert len(peaks_and_mass(density)[0]) == 1
    assert density.rvs(20_000, rng=0).std(axis=0) == pytest.approx(CLUSTERS.std(axis=0), rel=0.1)


def test_data_with_one_peak_are_not_moved_even_on_a_curved_ridge():
    levels = stats.qmc.Sobol(2, rng=0).random(256)
    x, noise = stats.norm.ppf(levels).clip(-2, 2).T
    points = np.c_[x, x**2 + 0.8 * noise]
    fitted, free = fit(points, adjust=1.5), fit(points, "none", adjust=1.5)
    assert (fitted.sharpened == points).all()
    assert (fitted.pdf(points) == free.pdf(points)).all()
    assert (fitted.objective_value, fitted.converged) == (0, True)


def test_a_stray_point_comes_in_and_the_far_side_stays():
    points = np.r_[NORMAL, [[9, -9]]]
    fitted = fit(points)
    distances = fitted.estimate.bandwidth.distances(points, fitted.sharpened)
    assert fitted.converged
    assert distances[-1] > 1
    assert (distances > 0.1).sum() < 20
    assert (distances == 0).sum() > 150


@pytest.mark.parametrize("constraint", ["unimodal", "none"])
@pytest.mark.parametrize("factor", [30, 1e8])
def test_a_few_wild_values_do_not_blur_the_rest(constraint, factor):
    truth = REPORTED["normal"]
    nodes, areas = scoring_rule(truth, 40)
    curves = fit(np.r_[NORMAL, factor * NORMAL[:6]], constraint).pdf(nodes), stats.gaussian_kde(NORMAL.T)(nodes.T)
    own, clean = (curves - truth.pdf(nodes)) ** 2 @ areas
    assert own < 1.2 * clean


def test_a_heap_of_ties_does_not_shrink_the_kernels_to_nothing():
    fitted = fit(NORMAL * (np.arange(300) < 15)[:, None])
    assert (fitted.bandwidth > 1e-3).all()
    assert fitted.mode == pytest.approx([0, 0], abs=0.05)


def test_a_ring_is_tilted_and_not_filled_in():
    rng = np.random.default_rng(0)
    angles = rng.uniform(0, 2 * np.pi, 400)
    fitted = fit(np.c_[np.cos(angles), np.sin(angles)] + 0.1 * rng.normal(size=(400, 2)))
    assert len(fitted.unsharpened.modes) > 3
    assert fitted.pdf([0, 0]) < 0.01 * fitted.pdf(fitted.mode)
    assert np.hypot(*fitted.sharpened.T).min() > 0.55


def test_two_equal_kernels_close_up_to_two_bandwidths():
    """The known answer: a pair of equal normals has one peak if their means are within two standard deviations."""
    straight = Chart((Asinh(0, 1e4),) * 2, np.zeros(2), np.eye(2) / 1e4)
    found = sharpen(BivariateKernelDensity(straight, np.array([[-1.2, -0.9], [1.2, 0.9]]), np.full(2, 0.5)))
    assert found.converged
    assert 1.95 < np.hypot(*np.subtract(*found.density.centres)) < 2
    assert 1 < found.cost / (np.hypot(1, 0.5) - 1) < 1.1


def test_counts_are_repeated_rows_and_copies_do_not_narrow_the_kernels():
    counts = np.random.default_rng(0).integers(1, 6, len(CLUSTERS))
    counted, repeated = fit(CLUSTERS, counts=counts), fit(CLUSTERS.repeat(counts, axis=0))
    assert counted.pdf(CLUSTERS) == pytest.approx(repeated.pdf(CLUSTERS), rel=1e-6)
    assert counted.objective_value == pytest.approx(repeated.objective_value, rel=1e-6)
    assert counted.sharpened.repeat(counts, axis=0) == pytest.approx(repeated.sharpened, rel=1e-6)
    assert (fit(NORMAL.repeat(4, axis=0)).bandwidth > 0.7 * fit(NORMAL).bandwidth).all()


def test_weights_tilt_the_estimate():
    weights = np.exp(NORMAL[:, 0] / 2)
    draws = fit(NORMAL, weights=weights).rvs(20_000, rng=0)
    assert draws.mean(axis=0) == pytest.approx(np.average(NORMAL, axis=0, weights=weights), abs=0.04)


def test_rounded_data_do_not_peak_on_their_lattice():
    points = REPORTED["normal"].rvs(20_000, np.random.default_rng(0)).round()
    fitted = fit(points, "none")
    assert len(fitted.modes) == 1
    assert fitted.pdf([0.5, 0.5]) == pytest.approx(REPORTED["normal"].pdf([0.5, 0.5]), rel=0.2)


def test_regions_match_the_normal_and_hold_their_share_of_draws():
    fitted = fit(REPORTED["normal"].rvs(50_000, np.random.default_rng(0)))
    region = fitted.hdr(0.9)
    assert region.area == pytest.approx(np.pi * stats.chi2.ppf(0.9, 2) * 0.8, rel=0.02)
    assert region.level == pytest.approx(0.1 / (2 * np.pi * 0.8), rel=0.03)
    for other in (
        fit(AWKWARD["cross"](np.random.default_rng(0), 200)),
        fit(CLUSTERS),
        fit(CLUSTERS, sd.Lipschitz(0.1)),
    ):
        draws = other.rvs(40_000, rng=0)
        for share in (0.2, 0.99):
            assert other.hdr(share).contains(draws).mean() == pytest.approx(share, abs=0.02 * (share - share**2) ** 0.5)


def test_tables_keep_their_names_and_index():
    table = pd.DataFrame(CLUSTERS, columns=["a", "b"], index=np.arange(120) + 7).assign(g=np.arange(120) % 2)
    groups = fit(table, formula="a + b ~ g")
    one, alone = groups[1], fit(CLUSTERS[1::2])
    assert one.sharpened.to_numpy() == pytest.approx(alone.sharpened)
    assert (list(one.sharpened.columns), one.sharpened.index[0]) == (["a", "b"], 8)
    assert one.pdf(table[["b", "a"]]) == pytest.approx(alone.pdf(CLUSTERS))
    assert (one.hdr(0.5).contains(table[["b", "a"]]) == alone.hdr(0.5).contains(CLUSTERS)).all()
    assert one.to_frame()["shift2"].to_numpy() == pytest.approx(alone.sharpened[:, 1] - CLUSTERS[1::2, 1])
    draws, row = alone.rvs(100_000, rng=0), groups.to_frame().loc[1]
    assert row[["mean_1", "sd_2"]].tolist() == pytest.approx([draws[:, 0].mean(), draws[:, 1].std()], rel=0.02)
    assert row["correlation"] == pytest.approx(np.corrcoef(draws.T)[0, 1], abs=0.01)


def test_the_log_density_is_finite_far_away():
    logs = fit(NORMAL).logpdf([[1e3, 0], [1e30, -1e30], [-1e308, 1e308], [np.inf, 0]])
    assert np.isfinite(logs[:3]).all()
    assert (np.diff(logs) < 0).all()


@pytest.mark.parametrize(("name", "most"), [("normal", 0.6), ("t3", 0.6), ("banana", 0.9)])
def test_the_error_is_well_below_scipys(name, most):
    truth, rng, errors = REPORTED[name], np.random.default_rng(5), 0
    nodes, areas = scoring_rule(truth, 50)
    for _ in range(8):
        points = truth.rvs(300, rng)
        curves = np.array([fit(points).pdf(nodes), stats.gaussian_kde(points.T)(nodes.T)])
        errors += (curves - truth.pdf(nodes)) ** 2 @ areas
    assert errors[0] < most * errors[1]


def test_compare_mise_integrates_as_a_plain_grid_does():
    truth = REPORTED["t3"]
    fitted = fit(truth.rvs(100, np.random.default_rng(0)))
    nodes, areas = scoring_rule(truth)
    risk = fitted.compare_mise(truth, n_sim=2, rng=0).risks["constrained"]
    assert risk.ise == pytest.approx(areas @ (fitted.pdf(nodes) - truth.pdf(nodes)) ** 2, rel=0.03)


@pytest.mark.parametrize(
    ("points", "options", "message"),
    [
        (np.c_[NORMAL, NORMAL[:, 0] ** 2], {}, "one or two columns.*'lipschitz'"),
        (NORMAL, {"constraint": "bell"}, "takes one column.*'unimodal', 'none' or 'lipschitz'"),
        (NORMAL, {"constraint": sd.Unimodal(0)}, "takes one column"),
        (NORMAL, {"constraint": "log-concave"}, "takes one column"),
        (NORMAL, {"method": "reweight"}, "method 'reweight' takes one column"),
        (NORMAL, {"objective": "L2"}, "objective 'L2' takes one column"),
        (NORMAL, {"bandwidth": 0.3}, "adjust scales the width"),
        (NORMAL, {"movable": NORMAL[:, 0] > 0}, "movable takes one column"),
        (NORMAL**2, {"transform": "log"}, r"log\(x\) \+ log\(y\)"),
        (NORMAL, {"adjust": 1e-9}, "adjust must be from"),
        (np.c_[NORMAL[:, 0], 32 - 1.8 * NORMAL[:, 0]], {}, "on one line"),
        (np.array([[0, 0], [1, 2], [0, 0], [1, 2]]), {}, "at least 3 distinct points"),
    ],
)
def test_what_does_not_apply_is_refused(points, options, message):
    with pytest.raises(sd.ShapedensError, match=message):
        fit(points, **options)


def test_the_summary_warns_of_clusters_only_where_there_are_some():
    assert "separate clusters" in " ".join(str(fit(CLUSTERS).summary()).split())
    assert "clusters" not in str(fit(NORMAL).summary())
    assert "clusters" not in str(fit(CLUSTERS, "none").summary())
