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
