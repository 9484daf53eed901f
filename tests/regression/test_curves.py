"""Regression under a shape, against dense grids, a general solver and known curves."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import optimize
from scipy.special import expit

import shapedens as sd
from shapedens.command import main
from shapedens.solvers.regression.projection import project
from shapedens.spec.curve_shape import as_curve_shape

GIRLS = sd.datasets.load("menarche")
PREDICTORS = [
    lambda rng, n: rng.random(n),
    lambda rng, n: rng.lognormal(0, 2, n),
    lambda rng, n: np.resize([0, 0.1, 1, 10, 100], n),
    lambda rng, n: np.resize([1, 2, 3], n),
    lambda rng, n: np.r_[rng.normal(size=n - 1), 1e6],
    lambda rng, n: 1.7e9 + rng.permutation(n) * 60.0,
]
SHAPES = ["increasing", "decreasing", "convex", "concave", "unimodal", "u-shaped", ["increasing", "concave"]]


def fit(x, y, constraint="increasing", **options):
    return sd.fit_shape_regression({"x": x, "y": y}, formula="y ~ x", constraint=constraint, **options)


def noisy(curve, n=200, seed=0, noise=0.1):
    rng = np.random.default_rng(seed)
    x = rng.random(n)
    return x, curve(x) + noise * rng.normal(size=n)


def assert_has_shape(curve, x, names):
    ordered = np.unique(x)
    grid = np.interp(np.linspace(0, len(ordered) - 1, 3000), np.arange(len(ordered)), ordered)
    heights, slopes = curve.predict(grid), curve.derivative(grid)
    noise, slope_noise = 1e-9 * np.abs(heights).max() + 1e-12, 1e-6 * np.abs(slopes).max() + 1e-9 / np.ptp(x)
    for sign, (rising, bent, turning) in (
        (1, ("increasing", "convex", "unimodal")),
        (-1, ("decreasing", "concave", "u-shaped")),
    ):
        y = sign * heights
        if rising in names:
            assert (np.maximum.accumulate(y) - y).max() <= noise
        if bent in names:
            assert (np.maximum.accumulate(sign * slopes) - sign * slopes).max() <= slope_noise
        if turning in names:
            assert (np.minimum(np.maximum.accumulate(y), np.maximum.accumulate(y[::-1])[::-1]) - y).max() <= noise


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_generated_curves_have_the_shape_everywhere(shape):
    for seed in range(48):
        rng = np.random.default_rng(seed)
        x = PREDICTORS[seed % len(PREDICTORS)](rng, round(5 * 200 ** rng.random()))
        ranks = x.argsort().argsort() / len(x)
        y = np.sin(rng.uniform(0, 12) * ranks + rng.uniform(0, 6)) + 10 ** rng.uniform(-3, 0) * rng.normal(size=len(x))
        names = [shape] if isinstance(shape, str) else shape
        curve = fit(x, y, names + [sd.Bounded(-0.5, 0.6)] * (seed % 5 == 0), weights=rng.uniform(1, 9, len(x)))
        assert curve.converged, seed
        assert_has_shape(curve, x, names)
        if seed % 5:  # a constant has every shape, so the curve must do about as well
            weights = curve.to_frame()["weight"].to_numpy()
            assert weights @ curve.residuals**2 <= 1.1 * weights @ (y - np.average(y, weights=weights)) ** 2, seed


@pytest.mark.parametrize("shape", ["increasing", ["convex", sd.Bounded(upper=0.5)], "unimodal"], ids=str)
def test_the_projection_is_a_general_solvers(shape):
    rng = np.random.default_rng(1)
    heights, root = rng.normal(size=7), np.tril(rng.normal(size=(7, 7))) + 3 * np.eye(7)
    cases, best = as_curve_shape(shape).cases(np.sort(rng.random(7))), np.inf
    for rows, least in cases:
        limits = optimize.LinearConstraint(rows @ root, least - rows @ heights)
        best = min(best, optimize.minimize(lambda d: d @ d, np.zeros(7), constraints=limits, tol=1e-12).fun)
    assert project(heights, root, cases).distance == pytest.approx(best, rel=1e-5)


def test_lines_and_constants_come_back():
    x = np.arange(10.0)
    assert fit(x, 2 * x + 1).predict(x) == pytest.approx(2 * x + 1, abs=5e-3)
    assert fit(x, 0 * x + 3).predict(x) == pytest.approx(3)
    assert fit(x, -x).predict(x) == pytest.approx(-4.5, abs=1.5)
    assert np.isnan(fit(x, x).predict([-0.1, 9.1, np.nan])).all()


def test_it_follows_units_mirroring_and_row_order():
    x, y = noisy(lambda x: expit(10 * (x - 0.4)))
    plain = fit(x, y).predict(x)
    assert fit(1e6 + 50 * x[::-1], 1e-7 * y[::-1]).predict(1e6 + 50 * x) == pytest.approx(1e-7 * plain, abs=1e-12)
    assert fit(-x, y, "decreasing").predict(-x) == pytest.approx(plain, abs=2e-3)


def test_it_is_accurate_and_the_derivative_is_the_curves():
    x, y = noisy(lambda x: np.sin(3 * x), 5000)
    curve, grid = fit(x, y, "concave"), np.linspace(0.02, 0.98, 50)
    assert curve.predict(grid) == pytest.approx(np.sin(3 * grid), abs=0.02)
    assert curve.derivative(grid) == pytest.approx(
        (curve.predict(grid + 1e-6) - curve.predict(grid - 1e-6)) / 2e-6, abs=1e-5
    )
    assert fit(x, y, "none", smoothing=30).edf < fit(x, y, "none").edf - 1


def test_the_smooth_of_the_sharpening_is_the_change_in_the_curve():
    x, y = noisy(lambda x: x + 0.3 * np.sin(12 * x))
    curve = fit(x, y)
    basis, root = curve.estimate.basis, curve.estimate.fit.direct.plain_root(0.01)
    coefficients = root @ root.T @ basis.matrix[basis.bin_of_row].T @ (curve.sharpened - y)
    assert basis.at(basis.place(x)) @ coefficients == pytest.approx(curve.fitted - curve.unsharpened.fitted, abs=5e-3)
    assert np.abs(curve.unsharpened.predict(x) - curve.fitted).max() > 0.05
    x, y = noisy(lambda x: 5 * x)
    assert np.array_equal(fit(x, y).sharpened, y)


def test_few_doses_with_many_replicates_follow_the_means():
    rng = np.random.default_rng(0)
    doses, means = np.array([0, 1, 10, 100, 1000]), np.array([0, 0, 0.1, 0.9, 1])
    curve = fit(doses.repeat(500), means.repeat(500) + 0.1 * rng.normal(size=2500))
    assert curve.predict(doses) == pytest.approx(means, abs=0.015)


def test_weights_are_precisions_and_only_their_ratios_matter():
    x, y = noisy(lambda x: x)
    y[::2] += 1
    weights = np.resize([1e-4, 1], 200)
    assert fit(x, y, weights=weights).predict(0.5) == pytest.approx(0.5, abs=0.03)
    assert fit(x, y, weights=7 * weights).predict(x) == pytest.approx(fit(x, y, weights=weights).predict(x), abs=1e-7)


def test_half_of_the_girls_have_reached_menarche_at_thirteen():
    curve = sd.fit_shape_regression(GIRLS, formula="reached / girls ~ age", weights="girls")
    estimate, lower, upper = curve.invert(0.5)
    assert estimate == pytest.approx(13.02, abs=0.1)
    assert 12.6 < lower < 13.02 < upper < 13.4
    assert curve.predict(estimate) == pytest.approx(0.5)
    falling = sd.fit_shape_regression(GIRLS, "decreasing", formula="1 - reached / girls ~ age", weights="girls")
    assert falling.invert(0.5) == pytest.approx((estimate, lower, upper), abs=1e-3)
    ages = np.repeat(GIRLS["age"], GIRLS["girls"])
    each = np.concatenate([np.arange(n) < k for n, k in zip(GIRLS["girls"], GIRLS["reached"], strict=True)])
    binary = fit(ages.to_numpy(), each)
    assert binary.invert(0.5).estimate == pytest.approx(13.02, abs=0.1)
    assert 0 <= binary.fitted.min() <= binary.fitted.max() <= 1


@pytest.mark.parametrize("binary", [False, True])
def test_bands_cover_with_unequal_variance_and_are_not_vacuous(binary):
    def truth(x):
        return 1 - np.exp(-4 * x)

    covered, widths = [], []
    for seed in range(60):
        rng = np.random.default_rng(seed)
        x = rng.random(200)
        y = rng.random(200) < truth(x) if binary else truth(x) + (0.4 - 0.35 * x) * rng.normal(size=200)
        band = fit(x, y).confidence_band(n_boot=250, rng=seed)
        covered.append(np.all((band.lower <= truth(band.x)) & (truth(band.x) <= band.upper)))
        widths.append(np.median(band.upper - band.lower))
    assert np.mean(covered) >= 0.92
    assert np.mean(widths) < 0.45


def test_the_test_holds_its_level_on_a_flat_line_and_finds_a_false_shape():
    pvalues = [fit(*noisy(lambda x: 0 * x, 80, seed)).shape_test(n_boot=39, rng=seed).pvalue for seed in range(100)]
    assert np.mean(np.array(pvalues) <= 0.05) <= 0.07
    wavy = noisy(lambda x: x + 0.3 * np.sin(12 * x))
    for shape in "increasing", "convex", "unimodal", sd.Bounded(upper=0.5):
        curve = fit(*wavy, shape)
        assert curve.shape_test(n_boot=99, rng=0).pvalue == 0.01
        assert curve.confidence_band(rng=0).contradicted


def test_groups_missing_rows_and_labels():
    air = sd.datasets.load("airquality").set_index(np.arange(100, 253))
    curves = sd.fit_shape_regression(air, formula="ozone ~ temp | month")
    july = air[air["month"] == 7].dropna(subset="ozone")
    alone = sd.fit_shape_regression(july, formula="ozone ~ temp")
    assert list(curves) == [5, 6, 7, 8, 9]
    pd.testing.assert_frame_equal(curves[7].to_frame(), alone.to_frame())
    assert alone.residuals.index.equals(july.index)
    assert curves.to_frame()["nobs"].sum() == curves.nobs == 116
    assert "37 with a missing value" in str(curves.summary())
    assert np.array_equal(pickle.loads(pickle.dumps(alone)).predict(july), alone.fitted)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: fit([1, 2, 1, 2], [1, 2, 3, 4]), "at least 3 distinct values of 'x'"),
        (lambda: fit([np.nan] * 3, [1, 2, 3]), "at least 3 distinct"),
        (lambda: fit(*noisy(np.sin), ["increasing", "decreasing"]), "contradict"),
        (lambda: fit(*noisy(np.sin), ["convex", "unimodal"]), "contradict"),
        (lambda: fit(*noisy(np.sin), "bell"), "must be one of"),
        (lambda: fit(*noisy(np.sin), smoothing=0), "smoothing must be a positive"),
        (lambda: fit(*noisy(np.sin), "convex").invert(0.5), "increasing or decreasing"),
        (lambda: fit(*noisy(np.sin)).invert(7), "a height that the curve reaches"),
        (lambda: fit(*noisy(np.sin), "none").shape_test(), "a shape to test"),
        (lambda: sd.fit_shape_regression(GIRLS, formula="reached ~ age + girls"), "one predictor"),
        (lambda: sd.fit_shape_regression(GIRLS), "needs a formula"),
        (lambda: sd.fit_shape_constrained(GIRLS, formula="reached ~ age"), "fit_shape_regression"),
        (lambda: sd.fit_shape_constrained(GIRLS.head(6), formula="age ~ girls"), "fit_shape_regression"),
        (lambda: sd.fit_shape_constrained(GIRLS, formula="reached ~ age | girls"), "fit_shape_regression"),
    ],
)
def test_errors_name_the_cause(call, words):
    with pytest.raises(sd.ShapedensError, match=words):
        call()


def test_the_command_prints_and_reports_with_users_text_as_text(tmp_path, capsys):
    path, output = tmp_path / "girls.csv", tmp_path / "girls.html"
    GIRLS.rename(columns={"age": "<b>$age$"}).to_csv(path, index=False)
    words = ["regress", str(path), "-f", "reached / girls ~ `<b>$age$`", "--weights", "girls"]
    assert main([*words, "-c", "increasing", "-c", "Bounded(0, 1)"]) == 0
    assert "shapedens regress girls.csv" in capsys.readouterr().out
    assert main([*words, "-o", str(output)]) == 0
    page = output.read_text(encoding="utf-8")
    assert "&lt;b&gt;$age$" in page
    assert "<b>$age" not in page
    assert "does not apply" not in page


def test_doses_with_a_control_are_tabled_as_given_and_drawn_apart():
    doses = [0, 0.03, 0.3, 1, 3, 10, 100]
    x = np.repeat(doses, 6)
    y = x / (x + 2) + np.random.default_rng(0).normal(0, 0.05, len(x))
    curve = fit(x, y)
    assert [float(row[0]) for row in curve.summary().tables[1].rows] == doses
    ax = curve.plot()
    along = ax.transLimits.transform(ax.transScale.transform([(dose, 0) for dose in doses]))[:, 0]
    assert along[0] > 0
    assert along[-1] < 1
    assert np.diff(along).min() > 0.05
    with pytest.raises(sd.ShapedensError, match="not negative"):
        fit(x - 1, y).plot(logx=True)
    drugs = sd.fit_shape_regression({"x": x, "y": y, "g": np.resize(["a", "b"], len(x))}, formula="y ~ x | g")
    for group, finding in zip("ab", drugs.summary().findings, strict=False):
        assert f"where g is {group}, the mean of y goes from" in finding.text
        assert "It is halfway" in finding.text


@pytest.mark.parametrize("constraint", ["increasing", "none"])
@pytest.mark.parametrize("half", [0.4, 3])
def test_doses_in_even_ratios_are_followed_at_the_smallest_and_between_the_largest(constraint, half):
    def truth(x):
        return 100 * x**1.5 / (x**1.5 + half**1.5)

    doses = np.repeat([0, 0.1, 0.3, 1, 3, 10, 30, 100], 6)
    curve = fit(doses, truth(doses) + np.random.default_rng(0).normal(0, 5, len(doses)), constraint)
    band = curve.confidence_band(rng=0)
    assert np.abs(band.estimate - truth(band.x)).max() < 8
    assert not band.contradicted
    assert (band.upper - band.lower).max() < 300
    assert curve.plot().get_xscale() == "symlog"
