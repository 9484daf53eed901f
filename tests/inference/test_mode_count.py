import pickle

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats

import shapedens as sd
from shapedens.data.excess_mass import excess_mass
from shapedens.data.sample import Sample
from shapedens.inference.modes.knots import Knots
from shapedens.inference.modes.null_density import sharpened_null
from shapedens.inference.modes.scale_space import FALLING, RISING, SPARSE, ScaleSpace
from tests.inference.samples import ERUPTIONS, RIVERS, Z


@pytest.mark.parametrize("modes", [1, 2, 3])
def test_normals_far_apart_are_counted(modes):
    rng = np.random.default_rng(modes)
    samples = rng.normal(size=(10, 400)) + 5 * rng.integers(modes, size=(10, 400))
    assert sum(sd.count_modes(x, max_modes=4, n_boot=199, rng=0).modes == modes for x in samples) >= 9


def test_modes_at_different_heights_are_counted():
    """No level passes through all three, so the excess mass for two modes is slight."""
    count = sd.count_modes(np.r_[Z / 20, Z / 20 + 0.19, 2 * Z + 12], rng=0)
    assert count.modes == 3
    assert count.statistics[1] < 0.02


def test_the_stamps_have_as_many_modes_as_published():
    count = sd.count_modes(sd.datasets.load("stamps")["thickness"], rng=0)
    table = count.to_frame()
    assert 3 <= count.modes <= 7
    assert list(table.columns) == ["k", "statistic", "pvalue"]
    assert table["k"].tolist() == list(range(1, 9))
    assert f"{count.modes} modes" in str(count)
    assert "ties" in str(count)


def test_too_few_modes_allowed():
    count = sd.count_modes(np.r_[Z, Z + 20, Z + 40], max_modes=2, rng=0)
    assert count.modes == 3
    assert "more modes than max_modes = 2" in str(count)


def test_the_first_test_is_the_default_one():
    x = np.r_[Z[::2], Z[1::2] + 3.5]
    count, test = sd.count_modes(x, max_modes=1, rng=3), sd.unimodality_test(x, rng=3)
    assert 0.002 < test.pvalue < 0.19
    assert (count.pvalues[0], count.statistics[0]) == (test.pvalue, 2 * test.statistic)
    assert sd.count_modes(x, max_modes=1, level=1 - test.pvalue, rng=3).modes == 2


def test_processes_order_and_units_do_not_matter():
    count = sd.count_modes(ERUPTIONS, max_modes=3, rng=0)
    assert (
        pickle.loads(pickle.dumps(count)).pvalues
        == sd.count_modes(ERUPTIONS[::-1], max_modes=3, rng=0, n_jobs=2).pvalues
    )
    moved = sd.count_modes(ERUPTIONS * 2**30, max_modes=3, rng=0)
    assert moved.statistics == pytest.approx(count.statistics)
    assert moved.pvalues == pytest.approx(count.pvalues, abs=0.03)


def test_weights_decide_the_count():
    x = (np.arange(900) + 0.5) / 900
    assert sd.count_modes(x, weights=1.2 - np.cos(6 * np.pi * x), max_modes=4, rng=0).modes == 3


@pytest.mark.parametrize("modes", [1, 2, 3])
def test_the_null_has_no_more_modes_than_it_should(modes):
    rng = np.random.default_rng(modes)
    for x in (rng.beta(0.5, 0.5, 300), rng.standard_cauchy(200), rng.integers(9, size=300) + rng.random(300) / 3):
        knots = Knots.of(Sample.of(x))
        null = sharpened_null(Sample.of(x), knots, modes)
        assert excess_mass(np.diff(null.levels), np.diff(null.edges), modes) < 1e-3


def test_sizer_finds_two_modes_and_holds_its_level():
    slopes = ScaleSpace(Knots.of(Sample.of(ERUPTIONS)), "x", 0.95).slopes()
    signs = [row[np.isin(row, (RISING, FALLING))] for row in slopes]
    assert max(np.sum((row[:-1] == RISING) & (row[1:] == FALLING)) for row in signs) == 2
    assert (ScaleSpace(Knots.of(Sample.of(RIVERS)), "x", 0.95).slopes()[-1, -100:] == SPARSE).all()
    wrong = []
    for x in np.random.default_rng(0).random((10, 2000)):
        space = ScaleSpace(Knots.of(Sample.of(x)), "x", 0.95)
        flat = np.abs(space.places - 0.5) < 0.5 - 4 * space.bandwidths[:, None]
        wrong.append((flat & np.isin(space.slopes(), (RISING, FALLING))).any(axis=1)[20:])
    assert np.mean(wrong) <= 0.05


def test_the_tree_splits_at_the_critical_bandwidth():
    space = ScaleSpace(Knots.of(Sample.of(ERUPTIONS)), "x", 0.95)
    has_one = np.array([len(modes) == 1 for modes in space.modes()])
    assert space.bandwidths[~has_one].max() < sd.critical_bandwidth(ERUPTIONS) < space.bandwidths[has_one].min()


@pytest.mark.parametrize("kind", ["sizer", "tree"])
def test_plots_draw_on_given_axes(kind):
    ax = Figure().subplots()
    assert sd.count_modes(np.r_[Z, 1e12], max_modes=1, rng=0).plot(ax, kind=kind) is ax
    assert ax.collections
    assert ax.get_xlim()[1] < 10


def test_the_table_of_modes_gives_each_basin():
    fit = sd.fit_shape_constrained(np.r_[Z, Z, Z + 7], "bimodal", bandwidth=0.5)
    table = fit.mode_table()
    grid = np.linspace(0, 7, 70_001)
    valley = grid[fit.pdf(grid).argmin()]
    assert list(table.columns) == ["place", "lower", "upper", "share"]
    assert table.to_numpy() == pytest.approx(
        np.array([[0, -np.inf, valley, 2 / 3], [7, valley, np.inf, 1 / 3]]), abs=1e-3
    )


@pytest.mark.parametrize(
    "options", [{}, {"constraint": "log-concave"}, {"constraint": "lipschitz"}, {"transform": "log"}]
)
def test_the_table_of_modes_serves_every_estimator(options):
    table = sd.fit_shape_constrained(stats.gamma(3).rvs(80, random_state=0), **options).mode_table()
    assert table["share"].sum() == pytest.approx(1)
    assert ((table["lower"] <= table["place"]) & (table["place"] <= table["upper"])).all()


def test_the_table_of_modes_leaves_out_point_masses():
    table = sd.fit_shape_constrained(np.r_[np.zeros(100), Z + 9, np.full(100, 9.0)], atoms=[0, 9]).mode_table()
    assert table["share"].tolist() == pytest.approx([0.5])
    assert sd.fit_shape_constrained(np.repeat([0.0, 100.0], 500), "bimodal").mode_table().empty


def test_survival_times_are_counted_within_the_follow_up():
    times = np.r_[Z + 5, Z + 12, Z + 30]
    count = sd.count_modes(sd.Surv(times.clip(max=20), times < 20), max_modes=3, rng=0)
    assert count.modes == 2
    assert "above 20" in str(count)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sd.count_modes(Z, level=95), "level"),
        (lambda: sd.count_modes(Z, max_modes=0), "max_modes"),
        (lambda: sd.count_modes(Z, n_boot=10), "n_boot .* from 19"),
        (lambda: sd.count_modes([1, 2, 4]), "at least 4 values"),
        (lambda: sd.count_modes(np.repeat([0.0, 100.0], 500)), "two point masses"),
        (lambda: sd.count_modes(np.c_[Z, Z**2]), "one column"),
        (lambda: sd.count_modes(Z, max_modes=1).plot(kind="trees"), "Did you mean 'tree'"),
        (lambda: sd.fit_shape_constrained(np.c_[Z, Z**2][::9], "lipschitz").mode_table(), "one column"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(sd.ShapedensError, match=message):
        call()
