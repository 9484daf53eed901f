import pickle

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats

import shapedens as sd
from shapedens.data.rows import as_sample
from shapedens.densities.kernel import KernelDensity
from shapedens.inference.risk.ise import integrated_squared_error
from shapedens.inference.risk.redrawing import population_of
from tests.designs import DESIGNS, UNSEEN, with_atom
from tests.inference.samples import ERUPTIONS, RIVERS, Z

fit = sd.fit_shape_constrained


def overlap(variance):
    return 1 / np.sqrt(2 * np.pi * variance)


@pytest.mark.parametrize(
    ("first", "second", "exact"),
    [
        (stats.norm(), stats.norm(1), (1 - np.exp(-0.25)) / np.sqrt(np.pi)),
        (stats.uniform(), stats.expon(), 2 / np.e - 0.5),
        (KernelDensity(np.array([0.0, 1e9]), 1.0), stats.Normal(), overlap(2) / 2),
        (
            stats.multivariate_normal([0, 0]),
            stats.multivariate_normal([1, 0]),
            (1 - np.exp(-0.25)) / (2 * np.pi),
        ),
        (sd.datasets.distribution("uniform_square"), sd.datasets.distribution("sum_of_uniforms"), 17 / 18),
    ],
)
def test_ise_matches_its_formula(first, second, exact):
    assert integrated_squared_error(first, second) == pytest.approx(exact, rel=3e-3)


def test_the_kdes_risk_matches_its_formula():
    n, h = 50, 0.6
    fitted = fit(np.random.default_rng(0).normal(size=n), bandwidth=h)
    comparison = fitted.compare_mise(stats.norm(), n_sim=400, rng=0)
    squared_bias = overlap(2 + 2 * h**2) - 2 * overlap(2 + h**2) + overlap(2)
    variance = (overlap(2 * h**2) - overlap(2 + 2 * h**2)) / n
    kde = comparison.to_frame().loc["unsharpened"]
    assert kde["mise"] == pytest.approx(squared_bias + variance, abs=3 * kde["se"])
    assert kde["squared_bias"] == pytest.approx(squared_bias, rel=0.15)
    assert kde["variance"] == pytest.approx(variance, rel=0.15)
    grid = np.linspace(-9, 9, 4001)
    own = np.trapezoid((fitted.unsharpened.pdf(grid) - stats.norm.pdf(grid)) ** 2, grid)
    assert kde["ise"] == pytest.approx(own, rel=1e-4)
    assert comparison.ratio_se < kde["se"] / kde["mise"] / 3  # the samples are paired
    assert not comparison.assumes_constraint
    assert comparison.cv_difference is None


def test_the_ratios_standard_error_matches_its_spread():
    fitted = fit(Z[::8], bandwidth=0.3)
    runs = [fitted.compare_mise("normal", n_sim=20, rng=seed) for seed in range(25)]
    spread = np.std([run.ratio for run in runs], ddof=1)
    assert np.mean([run.ratio_se for run in runs]) == pytest.approx(spread, rel=0.4)


def test_a_poor_bandwidth_does_not_flatter_the_constraint():
    comparison = fit(Z[::2], bandwidth=0.08).compare_mise("normal", n_sim=20, rng=0)
    assert comparison.best_kde < comparison.constrained < comparison.unsharpened


def test_cross_validation_exposes_a_false_constraint():
    comparison = fit(ERUPTIONS).compare_mise(n_sim=10, rng=0)
    assert comparison.ratio < 1
    assert comparison.cv_difference > 3 * comparison.cv_se > 0
    assert "assume that the density is unimodal" in str(comparison)
    assert "ise" not in comparison.to_frame()


def test_cross_validation_estimates_the_difference_in_ise():
    truth, differences, estimates, errors = sd.datasets.distribution("marron_wand_7"), [], [], []
    for seed in range(16):
        fitted = fit(truth.rvs(100, rng=seed), bandwidth=0.3)
        differences.append(
            integrated_squared_error(fitted, truth) - integrated_squared_error(fitted.unsharpened, truth)
        )
        checked = fitted.compare_mise(n_sim=2, rng=seed)
        estimates.append(checked.cv_difference)
        errors.append(checked.cv_se)
    assert np.mean(estimates) == pytest.approx(np.mean(differences), abs=3 * np.mean(errors) / 4)
    assert np.std(np.subtract(estimates, differences)) == pytest.approx(np.mean(errors), rel=0.5)


def test_cross_validation_does_not_reward_peaks_on_a_lattice():
    cones = fit(sd.datasets.load("faithful")["waiting"], "lipschitz", "cones")
    comparison = cones.compare_mise(n_sim=2, rng=0)
    assert comparison.cv_difference > -comparison.cv_se


def test_weighted_samples_keep_their_design():
    weights = np.where(Z > 0, 9.0, 1.0)
    comparison = fit(Z, weights=weights, bandwidth=0.15).compare_mise("uniform", n_sim=100, rng=0)
    risk, plain = (
        comparison.risks["unsharpened"],
        fit(Z, bandwidth=0.15).compare_mise("uniform", n_sim=100, rng=0),
    )
    assert risk.squared_bias == pytest.approx(plain.risks["unsharpened"].squared_bias, rel=0.1)
    assert risk.variance > 1.3 * plain.risks["unsharpened"].variance


@pytest.mark.parametrize("name", [*DESIGNS, "atom"])
def test_simulated_samples_are_recorded_as_the_data_were(name):
    """They are set beside fresh samples from the process that made the data."""
    record, truth, rng = DESIGNS.get(name, with_atom), UNSEEN["logistic"], np.random.default_rng(0)
    fitted = fit(**record(truth, 4000, rng))
    design = population_of(fitted.estimate.density if name == "atom" else truth, fitted.estimate)

    def features(sample):
        low, high, (counts, masses, _) = sample.rows.cells
        kinds = [np.isinf(low), np.isinf(high), low < high, counts > 4]
        below = sample.rows.cdf([-1.1, 0.1, 1.1])
        return [
            *(kinds @ masses / masses.sum()),
            *below,
            sample.design.size / 4000,
            sample.recording.atoms.masses.sum(),
        ]

    simulated = np.mean([features(design.draw(rng)) for _ in range(5)], axis=0)
    fresh = np.mean([features(as_sample(**record(truth, 4000, rng))) for _ in range(5)], axis=0)
    assert simulated == pytest.approx(fresh, abs=0.03)


def test_censoring_costs_accuracy_and_is_not_cross_validated():
    truth, rng = UNSEEN["logistic"], np.random.default_rng(0)
    x, limits = truth.rvs(300, rng), truth.ppf(rng.uniform(0, 1, 300))
    exact, censored = fit(x, bandwidth=0.4), fit(sd.Surv(np.minimum(x, limits), x <= limits), bandwidth=0.4)
    plain, hidden = (each.compare_mise(truth, n_sim=40, rng=0).risks["unsharpened"] for each in (exact, censored))
    assert hidden.variance > 1.2 * plain.variance
    assert "no cross-validation" in str(censored.compare_mise(n_sim=2, rng=0))


def test_atoms_scale_every_risk_by_the_square_of_what_is_left():
    x = np.exp(Z / 2)
    alone, beside = (fit(data).compare_mise(n_sim=60, rng=0) for data in (x, np.r_[np.zeros(200), x]))
    assert beside.to_frame()["mise"].to_numpy() == pytest.approx(alone.to_frame()["mise"].to_numpy() / 4, rel=0.35)


def test_counts_give_the_repeated_rows_risk_and_a_billion_are_served():
    values, counts = np.unique(np.round(3 * Z), return_counts=True)
    repeated, counted = (
        each.compare_mise(n_sim=5, rng=0) for each in (fit(values.repeat(counts)), fit(values, counts=counts))
    )
    assert counted.to_frame().to_numpy() == pytest.approx(repeated.to_frame().to_numpy())
    assert counted.cv_difference == pytest.approx(repeated.cv_difference)
    # Without bounds, about one value of each billion falls past the edges, and where it does moves them.
    many = fit(values, ["unimodal", sd.Bounded(-8.5, 8.5)], counts=counts * 5_000_000).compare_mise(n_sim=5, rng=0)
    assert many.risks["constrained"].variance < 1e-3 * counted.risks["constrained"].variance


def test_a_log_fit_is_scored_in_the_datas_units():
    small, large = (fit(RIVERS * unit, transform="log").compare_mise(n_sim=5, rng=0) for unit in (1, 1000))
    assert small.constrained == pytest.approx(1000 * large.constrained, rel=0.01)


@pytest.mark.parametrize(
    ("data", "constraint"),
    [
        (np.exp(Z), "decreasing"),
        (Z, "log-concave"),
        (Z, "smooth"),
        (np.exp(Z), ["unimodal", sd.Bounded(lower=0)]),
        (np.r_[Z, 1e12], "unimodal"),
        ([0, 1], "unimodal"),
        (np.random.default_rng(0).random((60, 2)), sd.Lipschitz(2)),
    ],
)
def test_every_estimator_is_served(data, constraint):
    fitted = fit(data, constraint)
    comparison = pickle.loads(pickle.dumps(fitted.compare_mise(n_sim=4, rng=0)))
    frame = comparison.to_frame()
    assert frame.equals(fitted.compare_mise(n_sim=4, rng=0, n_jobs=1).to_frame())
    assert (frame["mise"] > 0).all()
    assert frame["mise"].to_numpy() == pytest.approx(frame["squared_bias"] + frame["variance"])
    assert (comparison.cv_difference is None) == (len(data) < 10)
    assert comparison.plot(Figure().subplots()).has_data()


def test_failed_fits_are_counted():
    with pytest.warns(sd.ShapedensWarning, match="needs positive values"):
        comparison = fit(np.exp(Z[::10]), transform="log").compare_mise(stats.norm(2), n_sim=30, rng=0)
    assert 0 < comparison.failures < 30
    assert f"{comparison.failures} failed" in str(comparison)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"truth": np.sin}, "truth must be"), ({"truth": "cone"}, "dimension"), ({"n_sim": 1}, "n_sim")],
)
def test_bad_arguments(options, message):
    with pytest.raises(sd.ShapedensError, match=message):
        fit(Z).compare_mise(**options)


def test_a_shape_that_changes_no_fold_has_no_cross_validated_difference():
    risk = fit(RIVERS).compare_mise(n_sim=5, rng=0)
    assert (risk.cv_difference, risk.cv_se) == (0, 0)
