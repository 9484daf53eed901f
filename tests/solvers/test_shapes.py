"""Every kernel constraint under every method that takes it."""

import numpy as np
import pytest
from scipy.interpolate import BSpline

import shapedens as sd
from shapedens.spec.constraints import as_constraint
from tests.generated import places_are_given, problem, shape
from tests.shape_checks import assert_has_shape, curve

METHODS = ["greedy+sqp", "greedy", "greedy-bisection", "sqp", "reweight", "adjusted"]
COLUMNS = [
    ("rivers", "miles"),
    ("faithful", "eruptions"),
    ("galaxies", "velocity"),
    ("precip", "inches"),
    ("airquality", "wind"),
]
SHAPES = [
    "unimodal",
    "bimodal",
    sd.Modes(3),
    "bell",
    sd.Bell(strict=True),
    "symmetric",
    sd.MonotoneTails(),
    sd.Bounded(lower=0),
    ["unimodal", sd.Bounded(lower=0)],
    ["symmetric", "bimodal"],
    [sd.MonotoneTails(), "bimodal"],
]
fit = sd.fit_shape_constrained


def column(name, label):
    return sd.datasets.load(name)[label].to_numpy(float)


def assert_is_density(result, constraint):
    assert_has_shape(result, as_constraint(constraint))
    kernels = result.estimate.density
    if hasattr(kernels, "basis"):
        tails = sum(tail.area * kernels.heights[end] for tail, end in zip(kernels.basis.tails, (0, -1), strict=True))
        spline = BSpline(kernels.basis.padded, kernels.heights, 3)
        assert tails + spline.integrate(*kernels.basis.knots[[0, -1]]) == pytest.approx(1, abs=1e-9)
        return
    places, values = curve(kernels)
    hills = np.split(np.arange(len(places)), np.flatnonzero(np.diff(places) > kernels.bandwidth) + 1)
    if np.spacing(np.abs(places).max()) < 1e-9 * kernels.bandwidth:
        assert sum(np.trapezoid(values[k], x=places[k]) for k in hills) == pytest.approx(1, abs=1e-6)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("constraint", SHAPES, ids=str)
def test_datasets(method, constraint):
    for k, names in enumerate(COLUMNS):
        x, bandwidth = column(*names), (None, "shape")[(k + METHODS.index(method)) % 2]
        result = fit(x, constraint, method, bandwidth=bandwidth, adjust=0.7)
        assert_is_density(result, constraint)
        again = fit(x, result.constraint, method, bandwidth=bandwidth, adjust=0.7)
        assert np.allclose(again.pdf(x), result.pdf(x), rtol=0 if bandwidth else 1e-6, atol=0)


@pytest.mark.parametrize("constraint", SHAPES, ids=str)
def test_population_takes_every_shape(constraint):
    x = column("precip", "inches")[:20]
    result = fit(x, constraint, "population", bandwidth=3, rng=0)
    assert_is_density(result, constraint)
    assert result.objective_value <= fit(x, constraint, bandwidth=3).objective_value


@pytest.mark.filterwarnings("ignore:.*not converged")
@pytest.mark.parametrize("method", ["greedy+sqp", "greedy", "sqp", "adjusted", "reweight"])
@pytest.mark.parametrize("weighted", [False, True])
def test_generated_problems(method, weighted):
    for seed in range(weighted, 50 if method == "adjusted" else 160, 2):
        x, h = problem(seed, largest=40)
        weights = np.random.default_rng(seed).uniform(0.5, 2, len(x)) if weighted else None
        constraint = shape(seed, x, h)
        if method != "reweight" or not places_are_given(constraint):
            assert_is_density(fit(x, constraint, method, bandwidth=h, weights=weights), constraint)


@pytest.mark.parametrize("method", METHODS)
def test_old_faithful_keeps_its_two_real_modes(method):
    x = column("faithful", "eruptions")
    result = fit(x, sd.Modes(2), method, bandwidth=0.05)
    assert len(result.unsharpened.modes) > 4
    assert result.modes == pytest.approx([1.9, 4.45], abs=0.2)


@pytest.mark.parametrize("method", METHODS)
def test_an_exponential_is_not_halved_at_its_bound(method):
    result = fit(np.random.default_rng(0).exponential(size=2000), ["unimodal", sd.Bounded(lower=0)], method)
    assert result.pdf(0) == pytest.approx(1, abs=0.2)
    assert result.cdf(0) == result.pdf(-1e-9) == 0


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "constraint",
    [
        sd.Modes(2, at=(15, 40)),
        sd.Bell(inflections=(28, 48)),
        sd.Bell(True, (25, 38, 51)),
        sd.Symmetric(30),
        sd.Unimodal(30),
    ],
    ids=str,
)
def test_given_places_are_kept(method, constraint):
    result = fit(column("precip", "inches"), constraint, method, bandwidth=3)
    assert result.constraint == constraint
    assert_is_density(result, constraint)


def test_symmetry_makes_mirror_images_of_the_points_about_the_best_centre():
    x = column("rivers", "miles")
    result = fit(x, "symmetric", bandwidth=60)
    y, center = np.sort(result.sharpened), result.constraint.center
    assert np.allclose(y + y[::-1], 2 * center)
    assert all(result.objective_value < fit(x, sd.Symmetric(center + d), bandwidth=60).objective_value for d in (-1, 1))


@pytest.mark.parametrize(
    "constraint", ["bimodal", sd.MonotoneTails(), ["symmetric", "unimodal"], sd.Unimodal(0.5), "bell"], ids=str
)
@pytest.mark.parametrize("method", ["greedy+sqp", "adjusted"])
def test_large_samples(constraint, method):
    assert_is_density(
        fit(np.random.default_rng(0).standard_t(3, 4000), constraint, method, bandwidth="shape"), constraint
    )


@pytest.mark.parametrize(
    ("constraint", "words"),
    [
        (lambda: ["unimodal", sd.Modes(2, at=(20, 40))], "one mode, but Modes names 2"),
        (lambda: [sd.Unimodal(20), sd.Symmetric(30)], "about 30 by center but about 20 by the modes"),
        (lambda: [sd.Symmetric(30), sd.Bounded(0, 100)], "about 50 by the bounds"),
        (lambda: ["symmetric", sd.Modes(3, at=(10, 20, 50))], "not symmetric"),
        (lambda: [sd.Symmetric(20), sd.Bounded(lower=0)], "between .* and 40"),
        (lambda: [sd.Unimodal(-5), sd.Bounded(lower=0)], "the modes must lie between 0"),
        (lambda: [sd.Unimodal(10), sd.MonotoneTails(0.3)], "cannot have a mode at 10"),
        (lambda: [sd.Unimodal(10), sd.Bell(inflections=(20, 40))], "between the inflections"),
        (lambda: sd.Bounded(lower=10), "the data must lie between 10"),
        (lambda: sd.Bell(inflections=(30, 31)), "No arrangement"),
        (lambda: ["unimodal", "log-concave"], "can be combined"),
        (lambda: [sd.Modes(2), sd.Modes(3)], "once"),
        (lambda: sd.Bounded(3, 1), "below upper"),
        (lambda: sd.Bounded(), "neither"),
        (lambda: sd.Modes(0), "from 1 to 20"),
        (lambda: sd.Modes(2, at=(3, 1)), "ascending"),
        (lambda: sd.MonotoneTails(10, 90), "probabilities"),
        (lambda: sd.Bell(inflections=(1, 2, 3)), "must name 2"),
    ],
)
def test_contradictions_say_why(constraint, words):
    with pytest.raises(sd.ShapedensError, match=words):
        fit(column("precip", "inches"), constraint(), bandwidth=3)
