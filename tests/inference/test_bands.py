import pickle
import tracemalloc

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats

import shapedens as sd
from shapedens.inference.bands.local_fit import fit_locally
from tests.designs import DESIGNS, UNSEEN, counted
from tests.inference.samples import ERUPTIONS, RIVERS, Z
from tests.panel import PANEL

fit = sd.fit_shape_constrained


def quantiles(distribution, n):
    return distribution.ppf((np.arange(n) + 0.5) / n)


def covers(band, distribution):
    truth = distribution.pdf(band.x)
    return np.all((band.lower <= truth) & (truth <= band.upper))


def true_heights(local, distribution):
    x = local.scale.inverse(local.places)
    return distribution.pdf(x) * np.exp(-local.scale.log_jacobian(x))


@pytest.mark.parametrize(
    ("distribution", "constraint"),
    [
        (stats.norm(), "unimodal"),
        (stats.cauchy(), "unimodal"),
        (stats.expon(), sd.Bounded(lower=0)),
        (stats.expon(), "unimodal"),
        (stats.uniform(), sd.Bounded(0, 1)),
    ],
)
def test_the_local_fit_has_little_bias_even_at_an_end(distribution, constraint):
    local = fit_locally(fit(quantiles(distribution, 2000), constraint).estimate)
    first, stop = local.central_bins(0.01)
    errors = (local.root(local.heights) - local.root(true_heights(local, distribution))) / local.root_error
    assert np.abs(errors[0 if distribution.ppf(0) == 0 else first : stop]).max() < 0.5


def test_the_local_fit_has_little_bias_at_the_foot_of_a_narrow_peak():
    truth = PANEL["Marron-Wand 5"]
    local = fit_locally(fit(quantiles(truth, 1000)).estimate)
    errors = (local.root(local.heights) - local.root(true_heights(local, truth))) / local.root_error
    assert np.abs(errors[slice(*local.central_bins(0.01))]).max() < 1.6


@pytest.mark.parametrize("design", ["plain", "weights of 1 and 4", "right-censored", "interval-censored"])
def test_the_standard_error_matches_that_of_rows_resampled_and_fitted_again(design):
    rng = np.random.default_rng(1)
    fitted = fit(**DESIGNS[design](UNSEEN["logistic"], 1500, rng))
    local, sample = fit_locally(fitted.estimate), fitted.sample
    smoother, volumes = local.smoother, np.diff(local.edges)
    low, high = (local.scale.forward(end)[:, None] for end in sample.rows.ends)
    edges = np.r_[local.edges, np.inf]
    covered = np.clip((np.minimum(high, edges[1:]) - np.maximum(low, edges[:-1])) / np.r_[volumes, 1], 0, 1)
    covered[:, -1] *= local.hidden[1] > 0
    bare = np.flatnonzero(covered.sum(axis=1) == 0)
    covered[bare, np.searchsorted(local.edges[1:-1], low[bare, 0])] = 1
    weights = rng.multinomial(1500, np.full(1500, 1 / 1500), 2000) * (
        1 if sample.rows.weights is None else sample.rows.weights
    )
    pilots = np.tile(np.r_[local.masses, local.hidden[1]] + 1e-6, (2000, 1))
    for _ in range(1 if sample.rows.is_exact else 40):
        masses = pilots * (weights / (pilots @ covered.T) @ covered) / weights.sum(axis=1, keepdims=True)
        heights = masses[:, :-1] @ smoother.T
        pilots = np.column_stack((heights * volumes, masses[:, -1])).clip(1e-6)
    central = slice(*local.central_bins(0.05))
    # Where few rows are still at risk, the standard error allows for one more event than was seen.
    at_risk = np.sum(low >= local.edges[:-1], axis=0)[central]
    is_followed = (at_risk >= 20) | (design != "right-censored")
    for draws in (heights, local.resampled_heights(2000, rng)):
        ratios = (np.std(local.root(draws), axis=0) / local.root_error)[central]
        assert np.median(ratios) == pytest.approx(1, abs=0.04)
        assert ratios.max() < 1.25
        assert ratios[is_followed].min() > 0.9
        assert ratios.min() > 0.65


@pytest.mark.parametrize("kind", ["simultaneous", "pointwise"])
@pytest.mark.parametrize(
    ("data", "options"),
    [
        (RIVERS, {}),
        (RIVERS, {"transform": "log"}),
        (RIVERS, {"adjust": 5}),
        (RIVERS - 134, {"constraint": "decreasing"}),
        (-RIVERS, {"constraint": sd.Increasing(-134)}),
        (Z, {"constraint": "log-concave"}),
        (Z, {"constraint": "lipschitz"}),
        (Z, {"constraint": "smooth"}),
        (ERUPTIONS, {"constraint": "bimodal"}),
        ([1, 2, 4, 7, 8, 9, 15], {}),
        ([0] * 9 + [3, 8], {"atoms": []}),
        ([0, 1], {}),
        (np.r_[Z, 1e12], {}),
    ],
)
def test_every_estimator_and_awkward_sample_has_a_band(data, options, kind):
    fitted = fit(data, **options)
    band = fitted.confidence_band(kind=kind, n_boot=100, rng=0)
    frame = band.to_frame()
    assert list(frame) == ["x", "estimate", "lower", "upper"]
    assert np.isfinite(frame.to_numpy()).all()
    assert frame["estimate"].to_numpy() == pytest.approx(fitted.pdf(band.x))
    assert (band.lower >= 0).all()
    assert band.failures == 0
    # A density has area 1, most of it among these places, so some density must fit between the limits.
    assert np.trapezoid(band.lower, band.x) < 1 < np.trapezoid(band.upper, band.x)
    assert band.calibrated[0] <= np.quantile(data, 0.02, method="inverted_cdf") <= band.calibrated[1]
    assert band.x[-1] < 1e6


@pytest.mark.parametrize(
    ("truth", "options"),
    [
        (stats.logistic(), {}),
        (stats.logistic(), {"adjust": 5}),
        (stats.logistic(), {"constraint": "log-concave"}),
        (stats.weibull_min(2), {"constraint": "smooth"}),
        (stats.lomax(4), {"constraint": "decreasing"}),
        (stats.invgamma(5), {"transform": "log"}),
    ],
)
def test_a_band_holds_the_truth_and_shuts_out_a_curve_that_is_off(truth, options):
    at = truth.ppf(np.linspace(0.05, 0.95, 50))
    band = fit(quantiles(truth, 3000), **options).confidence_band(at=at, n_boot=200, rng=0)
    assert covers(band, truth)
    assert (1.3 * truth.pdf(at) > band.upper).any()
    assert (0.7 * truth.pdf(at) < band.lower).any()


@pytest.mark.parametrize(
    ("data", "constraint", "contradicted"),
    [
        (ERUPTIONS, "unimodal", True),
        (ERUPTIONS, "log-concave", True),
        (ERUPTIONS, "bimodal", False),
        (ERUPTIONS, "lipschitz", False),
        (ERUPTIONS, sd.Lipschitz(0.02), True),
        (Z + 3, "decreasing", True),
        (Z, sd.Unimodal(mode=0.5), False),
        (Z, sd.Unimodal(mode=2), True),
        (Z, "symmetric", False),
        (quantiles(stats.expon, 2000), "symmetric", True),
    ],
)
def test_the_band_says_when_the_data_contradict_the_constraint(data, constraint, contradicted):
    band = fit(data, constraint).confidence_band(n_boot=200, rng=0)
    assert band.contradicted == contradicted
    assert ("contradict" in str(band)) == contradicted
    assert not (band.contradicted and band.tightened)


def test_a_narrow_band_is_no_evidence_against_the_constraint():
    x = np.random.default_rng(0).random(300)
    assert not fit(x, "decreasing").confidence_band(0.01, n_boot=200, rng=0).contradicted


def test_bands_nest_by_kind_level_and_shape():
    x, at = np.random.default_rng(0).normal(size=300), np.linspace(-1.5, 1.5, 50)

    def width(constraint, *arguments):
        band = fit(x, constraint).confidence_band(*arguments, at=at, rng=0)
        return band.upper - band.lower

    usual = width("unimodal")
    assert (width("unimodal", 0.95, "Pointwise") < usual).all()
    assert (width("unimodal", 0.99) > usual).all()
    assert width(["unimodal", sd.Symmetric(0)]).mean() < 0.95 * usual.mean()


@pytest.mark.parametrize(("scale", "shift"), [(1e-9, 0), (1e6, 0), (1, 1.7e9)])
def test_units_do_not_matter(scale, shift):
    at = np.linspace(200, 1500, 20)
    plain, moved = fit(RIVERS), fit(RIVERS * scale + shift)
    band, other = plain.confidence_band(at=at, rng=0), moved.confidence_band(at=at * scale + shift, rng=0)
    assert other.upper * scale == pytest.approx(band.upper, rel=1e-3)
    assert (np.array(moved.mode_interval(rng=0)) - shift) / scale == pytest.approx(plain.mode_interval(rng=0))


def test_a_log_fit_answers_in_the_datas_units():
    fitted, at = fit(np.exp(Z), transform="log"), np.array([3.0, 0.5, 1.0])
    band, of_logs = fitted.confidence_band(at=at, rng=0), fit(Z).confidence_band(at=np.log(at), rng=0)
    assert band.upper == pytest.approx(of_logs.upper / at, rel=1e-3)
    assert band.calibrated == pytest.approx(np.exp(of_logs.calibrated))
    assert fitted.confidence_band(at=[-1, 0], rng=0).upper.tolist() == [0, 0]
    low, high = fitted.mode_interval(rng=0)
    assert 0 < low < np.exp(-1) < high < 1


def test_a_band_reaches_a_bound_and_is_zero_beyond_it():
    fitted = fit(quantiles(stats.expon, 2000), ["unimodal", sd.Bounded(lower=0)])
    band = fitted.confidence_band(rng=0)
    assert band.x[0] == pytest.approx(0, abs=1e-12)
    assert covers(band, stats.expon)
    assert fitted.confidence_band(at=-0.01, rng=0).upper == [0]


def test_weights_undo_a_biased_sample():
    x = quantiles(stats.norm(0.5), 3000)
    weighted = fit(x, weights=np.exp(-0.5 * x))
    assert covers(weighted.confidence_band(rng=0), stats.norm)
    assert not covers(fit(x).confidence_band(rng=0), stats.norm)
    low, high = weighted.mode_interval(rng=0)
    assert low < 0 < high < 0.6


def test_rounding_is_undone():
    band = fit(np.round(2 * quantiles(stats.norm, 10_000)) / 2).confidence_band(rng=0)
    assert covers(band, stats.norm)
    assert "ties" in str(band)


def test_counts_give_the_band_of_the_repeated_rows():
    values, counts = np.unique(np.round(3 * Z), return_counts=True)
    repeated, counted = (
        each.confidence_band(rng=0) for each in (fit(values.repeat(counts)), fit(values, counts=counts))
    )
    assert counted.to_frame().to_numpy() == pytest.approx(repeated.to_frame().to_numpy())


def test_a_band_is_for_the_curve_beside_the_atoms():
    x = quantiles(stats.lognorm(0.5), 1500)
    band, alone = (fit(data).confidence_band(at=[0.5, 1, 2], rng=0) for data in (np.r_[np.zeros(3500), x], x))
    assert band.upper == pytest.approx(0.3 * alone.upper, rel=0.04)
    assert band.lower == pytest.approx(0.3 * alone.lower, rel=0.04)
    with pytest.raises(sd.ShapedensError, match="only point masses"):
        fit(np.repeat([0.0, 100.0], 500)).confidence_band()


def test_a_band_claims_nothing_past_the_last_follow_up():
    fitted = fit(sd.datasets.load("lung"), formula="Surv(days, died)")
    band = fitted.confidence_band(rng=0)
    assert band.x[-1] <= band.calibrated[1] <= 1022
    assert np.isfinite(band.upper).all()
    beyond = fitted.confidence_band(at=1100, rng=0)
    assert (beyond.lower[0], beyond.upper[0]) == (0, np.inf)


def test_a_peak_may_hide_below_a_detection_limit():
    x = quantiles(stats.lognorm(1), 400)
    low, high = fit(sd.Surv(np.maximum(x, 0.6), x > 0.6, type="left")).mode_interval(rng=0)
    assert low == 0 < np.exp(-1) < high < 1.5


def test_a_plot_shows_all_of_the_band_and_names_the_estimate_once():
    fitted = fit(quantiles(stats.gamma(0.5), 300), "decreasing")
    band = fitted.confidence_band(rng=0)
    for ax in (band.plot(Figure().subplots()), band.plot(fitted.plot(Figure().subplots()))):
        assert ax.get_ylim()[1] > band.upper.max()
        assert [text.get_text() for text in ax.get_legend().get_texts()].count("Estimate") == 1


@pytest.mark.parametrize("name", ["lognormal", "gamma(2)", "mixture"])
def test_the_mode_interval_of_a_huge_coarse_table_holds_the_mode_within_about_a_cell(name):
    table = counted(PANEL[name], 10**7, np.random.default_rng(0))
    low, high = fit(**table).mode_interval(n_boot=200, rng=0)
    assert low < PANEL[name].mode < high < low + 1.5 * np.diff(table["data"]).min()


def test_the_mode_interval_shrinks_and_reaches_an_abrupt_end():
    small, large = (fit(quantiles(stats.gamma(4), n)).mode_interval(rng=0) for n in (100, 20_000))
    assert small[0] < large[0] < 3 < large[1] < small[1]
    low, high = fit(quantiles(stats.expon, 300)).mode_interval(rng=0)
    assert low <= 0 < high < 0.6


def test_memory_does_not_grow_as_resamples_times_n():
    fitted = fit(quantiles(stats.norm, 20_000))
    fitted.confidence_band(n_boot=20)
    tracemalloc.start()
    fitted.confidence_band(n_boot=1000)
    fitted.unimodality_test("dip", n_boot=1000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1000 * 20_000 * 8 / 20


def test_a_band_pickles_plots_and_keeps_its_own_places():
    at = np.array([900.0, 300.0, 500.0])
    band = fit(RIVERS).confidence_band(at=at, rng=3)
    at[0] = 0
    assert band.x.tolist() == [900, 300, 500]
    again = fit(RIVERS).confidence_band(at=band.x, rng=3, n_jobs=2)
    assert pickle.loads(pickle.dumps(band)).to_frame().equals(again.to_frame())
    ax = band.plot(Figure().subplots())
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["Estimate", "95% simultaneous band"]
    assert ax.lines[0].get_xdata().tolist() == [300, 500, 900]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"level": 95}, "level must be.*95"),
        ({"level": "high"}, "level must be"),
        ({"kind": "pointwize"}, "Did you mean 'pointwise'"),
        ({"n_boot": 10}, "from 20 to 100,000"),
        ({"n_boot": 10**9}, "from 20 to 100,000"),
        ({"at": [1, np.nan]}, "finite"),
        ({"at": ["a"]}, "numbers"),
        ({"at": []}, "shape"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(sd.ShapedensError, match=message):
        fit(Z).confidence_band(**options)


def test_what_does_not_apply_is_refused():
    with pytest.raises(sd.ShapedensError, match="fewer than 4 distinct ends"):
        fit(sd.Surv([0, 1, 2], [1, 2, None], type="interval2"), counts=[150, 80, 70]).mode_interval()
    with pytest.raises(sd.ShapedensError, match="one column"):
        fit(np.random.default_rng(0).random((30, 2)), sd.Lipschitz(1)).confidence_band()
    for constraint in (sd.Unimodal(mode=300), "decreasing"):
        with pytest.raises(sd.ShapedensError, match="mode given"):
            fit(RIVERS, constraint).mode_interval()
