import io

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.spatial import Delaunay

import shapedens as sd

POINTS = np.random.default_rng(0).normal(size=(25, 2))


def axes(kind):
    return Figure().add_subplot(projection="3d" if kind == "surface" else None)


@pytest.mark.parametrize(("method", "kind"), [("plmle", "contour"), ("plmle", "surface"), ("cones", "mesh")])
def test_names_are_drawn_as_typed(method, kind):
    names = [r"$\nonsense_1$", "<b>50% & Größe</b>"]
    fit = sd.fit_shape_constrained(pd.DataFrame(POINTS, columns=names), sd.Lipschitz(0.2), method)
    ax = fit.plot(axes(kind), kind=kind)
    ax.figure.savefig(io.BytesIO(), format="png", dpi=30)  # mathtext would fail on the first name
    assert [ax.get_xlabel(), ax.get_ylabel()] == names


def test_the_mesh_is_the_delaunay_triangulation():
    ax = sd.fit_shape_constrained(POINTS, sd.Lipschitz(0.2)).plot(axes("mesh"), kind="mesh")
    assert len(ax.collections[0].get_segments()) == len(Delaunay(POINTS).vertex_neighbor_vertices[1]) // 2


def test_two_cones_tie_along_each_line_between_cells():
    fit = sd.fit_shape_constrained(POINTS, sd.Lipschitz(0.01), "cones")
    middles = np.array([line[12] for line in fit.plot(axes("mesh"), kind="mesh").collections[0].get_segments()])
    inner = middles[(fit.pdf(middles * (1 + 1e-6)) > 0)]
    cones = np.sort(fit.pdf(POINTS) - 0.01 * np.linalg.norm(inner[:, None] - POINTS, axis=2), axis=1)
    assert len(inner) > len(POINTS)
    np.testing.assert_allclose(cones[:, -1], cones[:, -2], atol=1e-10)


def test_an_outlier_is_left_outside_the_axes_and_owned_up_to():
    ax = sd.fit_shape_constrained(np.r_[POINTS, [[1e12, 0]]], sd.Lipschitz(0.2)).plot(axes("contour"))
    assert ax.get_xlim()[1] < 5
    assert "1 point beyond the axes" in ax.get_xlabel()


def test_the_wrong_kind_or_axes_are_refused():
    fit = sd.fit_shape_constrained(POINTS, sd.Lipschitz(0.2))
    with pytest.raises(sd.ShapedensError, match="Did you mean 'contour'"):
        fit.plot(kind="contours")
    with pytest.raises(sd.ShapedensError, match="projection='3d'"):
        fit.plot(axes("contour"), kind="surface")


def test_each_contour_holds_the_probability_that_the_legend_states():
    fit = sd.fit_shape_constrained(np.random.default_rng(0).gamma([9, 3], size=(200, 2)))
    ax = fit.plot(axes("contour"))
    draws, lines = fit.rvs(20_000, rng=0), ax.collections[1].get_paths()
    assert [text.get_text() for text in ax.get_legend().get_texts()][:3] == ["50%", "80%", "95%"]
    assert [line.contains_points(draws).mean() for line in lines] == pytest.approx([0.95, 0.8, 0.5], abs=0.015)


def test_moves_are_drawn_from_the_data_to_where_they_went():
    points = np.r_[np.random.default_rng(0).normal(size=(200, 2)), [[7, -7]]]
    fit = sd.fit_shape_constrained(points)
    longest = fit.plot(axes("contour")).collections[-1].get_segments()[0]
    assert longest == pytest.approx(np.array([points[-1], fit.sharpened[-1]]))
    with pytest.raises(sd.ShapedensError, match="for a Lipschitz fit"):
        fit.plot(axes("mesh"), kind="mesh")


@pytest.mark.parametrize("formula", ["eruptions + waiting ~ 1", "eruptions + waiting ~ (eruptions > 3)"])
def test_a_joint_report_has_no_empty_section(formula, tmp_path):
    fit = sd.fit_shape_constrained(sd.datasets.load("faithful")[:60], formula=formula)
    page = fit.report(tmp_path / "joint.html", sections=["findings", "estimate", "data", "fit", "method"]).read_text()
    assert "Correlation" in page
    assert "smallest regions" in page
    assert not any(words in page for words in ("not apply", "could not", "n/a", "nan<"))
