import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

import shapedens as sd

NAMES = ["<b>a & b</b>", "$x_1$", r"$\broken$", "50%", "_id", "Größe"]


@pytest.fixture(autouse=True)
def _no_windows():
    pyplot.switch_backend("agg")
    yield
    pyplot.close("all")


def test_a_plot_holds_the_estimate_the_kde_and_a_histogram_of_area_one():
    fit, ax = sd.fit_shape_constrained(sd.datasets.load("rivers")), Figure().subplots()
    assert fit.plot(ax) is ax
    for line, density in zip(ax.lines, (fit, fit.unsharpened), strict=True):
        assert line.get_ydata() == pytest.approx(density.pdf(line.get_xdata()))
    bars = ax.patches[0].get_data()
    assert bars.values @ np.diff(bars.edges) == pytest.approx(1)
    assert (ax.get_xlabel(), ax.get_ylim()[0]) == ("miles", 0)
    assert ax.get_xlim()[1] > 3710
    with pytest.raises(sd.ShapedensError, match="kind"):
        fit.plot(kind="contour")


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
