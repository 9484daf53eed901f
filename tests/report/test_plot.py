import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from scipy.stats import CensoredData, ecdf, norm

import shapedens as sd

Z = norm.ppf((np.arange(100) + 0.5) / 100)
NAMES = ["<b>a & b</b>", "$x_1$", r"$\broken$", "50%", "_id", "Größe"]


@pytest.fixture(autouse=True)
def _no_windows():
    pyplot.switch_backend("agg")
    yield
    pyplot.close("all")


def test_a_plot_holds_the_estimate_the_kde_and_a_histogram_of_area_one():
    fit, ax = sd.fit_shape_constrained(sd.datasets.load("rivers")), Figure().subplots()
    assert fit.plot(ax) is ax
    estimate, kde = (line.get_data() for line in ax.lines)
    assert estimate[1] == pytest.approx(fit.pdf(estimate[0]))
    width = sd.select_bandwidth(fit.sample.rows.values, "SJ")
    assert kde[1] == pytest.approx(norm.pdf(kde[0][:, None], fit.sample.rows.values, width).mean(axis=1), abs=2e-5)
    bars = ax.patches[0].get_data()
    assert bars.values @ np.diff(bars.edges) == pytest.approx(1)
    assert (ax.get_xlabel(), ax.get_ylim()[0]) == ("miles", 0)
    assert ax.get_xlim()[1] > 3710


def labels(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_layers_and_the_line_are_the_users_choice():
    fit = sd.fit_shape_constrained(Z)
    ax = fit.plot(kde=False, histogram=False, rug=False, c="red", lw=3, label="Mine")
    assert [(line.get_color(), line.get_linewidth()) for line in ax.lines] == [("red", 3)]
    assert (len(ax.patches), len(ax.collections), labels(ax)) == (0, 0, ["Mine"])
    band = fit.confidence_band(0.8, rng=0)
    for given in (band, 0.8):
        ax = fit.plot(band=given, rug=False)
        top = max(path.vertices[:, 1].max() for shade in ax.collections for path in shade.get_paths())
        assert top == pytest.approx(band.upper.max())
        assert top < ax.get_ylim()[1]
    assert labels(band.plot(fit.plot())).count("Estimate") == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kind": "contour"}, "kind"),
        ({"colour": "red"}, "colour"),
        ({"color": "reddish"}, "reddish"),
        ({"logx": True}, "not negative"),
        ({"band": 95}, "level"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(sd.ShapedensError, match=message):
        sd.fit_shape_constrained(Z).plot(**options)


def test_a_users_axes_keep_what_they_had():
    ax = Figure().subplots()
    ax.plot([-20, 0], [0, 2], label="Theirs")
    ax.set_xlabel("Their label")
    for values in (Z, np.exp(2 * Z)):
        sd.fit_shape_constrained(values).plot(ax)
    assert (ax.get_xlabel(), ax.get_xscale()) == ("Their label", "linear")
    assert ax.get_xlim()[0] <= -20 < 2 <= ax.get_ylim()[1]
    assert sorted(labels(ax)) == ["Data", "Estimate", "Estimate 2", "Ordinary KDE", "Theirs"]
    assert ax.lines[1].get_color() != ax.lines[-1].get_color()


def test_a_log_axis_can_be_set_before_after_or_by_the_data():
    fit = sd.fit_shape_constrained(-np.log(norm.sf(Z)))
    after, before = fit.plot(), fit.plot(Figure().subplots(subplot_kw={"xscale": "log"}))
    assert after.get_xscale() == "linear"
    after.set_xscale("log")
    for ax in (after, before, fit.plot(logx=True)):
        assert ax.get_xscale() == "log"
        assert 1e-5 < ax.get_xlim()[0] < 0.02 < 5 < ax.get_xlim()[1]
    losses = sd.fit_shape_constrained(sd.datasets.load("danish"))
    assert (losses.plot().get_xscale(), losses.plot(logx=False).get_xscale()) == ("log", "linear")
    assert losses.plot().get_xlim()[1] > 263


def test_heights_are_by_area_where_the_density_would_hide_a_quartile():
    fit = sd.fit_shape_constrained(10**Z, transform="log")
    ax = fit.plot()
    x, heights = ax.lines[0].get_data()
    assert ax.get_ylabel() == "Share per tenfold range"
    assert heights == pytest.approx(norm.pdf(np.log10(x)), abs=0.01)
    assert fit.plot(logx=True).get_ylabel() == "Density"


def test_censored_data_are_drawn_with_kaplan_and_meiers_curve():
    lung = sd.datasets.load("lung")
    fit = sd.fit_shape_constrained(lung, formula="Surv(days, died)")
    expected = ecdf(CensoredData.right_censored(lung["days"], lung["died"] == 0)).sf
    for ax in (fit.plot(kind="survival"), fit.plot().figure.axes[1]):
        [(x, shares)] = [line.get_data() for line in ax.lines if line.get_label() == "Kaplan–Meier"]
        assert shares == pytest.approx(expected.evaluate(x))
        assert x.max() == 1022


def test_an_atom_is_named_and_stays_out_of_the_histogram():
    ax = sd.fit_shape_constrained(np.r_[np.zeros(50), np.exp(1.5 * Z)]).plot()
    bars = ax.patches[0].get_data()
    assert bars.values @ np.diff(bars.edges) == pytest.approx(2 / 3)
    assert [text.get_text() for text in ax.texts] == ["33% at 0"]
    assert ax.get_xlim()[0] < 0


def test_ridges_run_from_the_top_in_the_groups_order_and_take_colours():
    groups = sd.fit_shape_constrained({"y": np.r_[Z, Z + 3], "g": ["a"] * 100 + ["b"] * 100}, formula="y ~ g")
    ax = groups.plot(kind="ridge", color={"b": "red", "a": "green"})
    assert {label.get_text(): label.get_position()[1] for label in ax.get_yticklabels()} == {"a": 0, "b": -1}
    assert [line.get_xdata()[line.get_ydata().argmax()] for line in ax.lines] == pytest.approx([0, 3], abs=1e-6)
    assert [line.get_color() for line in (*ax.lines, *groups.plot(color=["k", "c"]).lines)] == [
        "green",
        "red",
        "k",
        "c",
    ]
    with pytest.raises(sd.ShapedensError, match="band does not apply to ridges"):
        groups.plot(kind="ridge", band=True)


def test_steps_are_drawn_as_steps():
    x, y = sd.fit_shape_constrained([1, 2, 4, 9], "decreasing").plot().lines[0].get_data()
    assert np.trapezoid(y, x) == pytest.approx(1, abs=1e-5)


def test_a_drawing_does_not_grow_with_the_sample():
    ax = sd.fit_shape_constrained(np.linspace(0.01, 1, 50_000) ** 2, "decreasing").plot()
    assert max(len(line.get_xdata()) for line in ax.lines) < 2500
    assert not ax.collections


def test_groups_keep_their_order_and_their_names():
    frame = pd.DataFrame({"$y$": np.arange(30.0) % 11, "_g": pd.Categorical(np.repeat(NAMES, 5), NAMES)})
    groups = sd.fit_shape_constrained(frame, formula="`$y$` ~ _g")
    ax, panels = groups.plot(), groups.plot(kind="facet")
    assert [text.get_text() for text in ax.get_legend().get_texts()] == NAMES
    assert [panel.get_title() for panel in panels] == [f"_g: {name}" for name in NAMES]
    texts = [ax.xaxis.label, *ax.get_legend().get_texts(), *(panel.title for panel in panels)]
    assert not any(text.get_parse_math() for text in texts)
    for figure in (ax.figure, panels[0].figure):
        figure.draw_without_rendering()


def test_a_histogram_on_the_users_axes_is_not_painted_over():
    ax = Figure().subplots()
    bars = ax.hist(Z, density=True)[2]
    sd.fit_shape_constrained(Z).plot(ax)
    assert list(ax.patches) == list(bars)


@pytest.mark.parametrize("values", [Z, np.exp(Z / 2), -np.exp(Z / 2), norm.cdf(Z)])
def test_the_legend_of_a_small_panel_leaves_the_curve_in_sight(values):
    figure = Figure(figsize=(6.4, 4.8))
    ax = sd.fit_shape_constrained(values).plot(figure.subplots(2, 3)[0, 0])
    figure.draw_without_rendering()
    curve = ax.transData.transform(ax.lines[0].get_xydata())
    assert ax.get_legend().get_window_extent().count_contains(curve) == 0


def test_a_name_with_dollars_is_text_in_a_plot_of_the_modes():
    ax = np.ravel(sd.count_modes(pd.Series(Z, name=r"$\broken$"), max_modes=2, rng=0).plot())[-1]
    ax.figure.draw_without_rendering()
    assert ax.get_xlabel().replace(r"\$", "$") == r"$\broken$"


def test_one_outlier_leaves_a_joint_plot_to_the_regions():
    points = np.r_[np.random.default_rng(0).normal(size=(200, 2)), [[500, -900]]]
    ax = sd.fit_shape_constrained(points).plot()
    assert 4 < np.ptp(ax.get_xlim()) < 20
    assert 4 < np.ptp(ax.get_ylim()) < 20
