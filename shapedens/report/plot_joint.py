"""Drawing a density of two columns: its contours, its surface, or the pieces that it is made of."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import MaxNLocator

from shapedens.base.arrays import Floats
from shapedens.base.errors import ShapedensError, look_up
from shapedens.densities.base import Density
from shapedens.estimation.estimator import Estimate
from shapedens.report.drawing import ACCENT, GREY, KDE, label_axes, new_axes
from shapedens.report.wording import counted

_SHADES = LinearSegmentedColormap.from_list("density", ["#eef3f8", "#a9c6e2", "#4a83b8"])
_MOST_DOTS = 2000
_MOST_VECTOR_LINES = 3000  # more are drawn as pixels, which keeps a PDF small


def plot_joint(estimate: Estimate, kind: str, ax: Axes | None) -> Axes:
    draw = look_up("kind, for a density of two columns,", kind, _KINDS)
    solid = draw is _surface
    if ax is None:
        ax = pyplot.figure(layout="constrained").add_subplot(projection="3d") if solid else new_axes()
    elif (ax.name == "3d") != solid:
        raise ShapedensError(
            f"kind={kind!r} needs axes made {'with' if solid else 'without'} projection='3d', or no ax."
        )
    names, view = estimate.sample.names, np.array([_view(column) for column in estimate.sample.values.T])
    draw(ax, estimate, view)
    ax.set(xlim=view[0], ylim=view[1])
    hidden = int(((estimate.sample.values < view[:, 0]) | (estimate.sample.values > view[:, 1])).any(axis=1).sum())
    label_axes(ax, names[0] + (f"\n({counted(hidden, 'point')} beyond the axes)" if hidden else ""), names[1])
    return ax


def _view(column: Floats) -> tuple[float, float]:
    """All of a column, unless some values lie so far out that the rest would be a speck."""
    low, high = np.quantile(np.unique(column), [0.25, 0.75])
    near = column[(column >= low - 10 * (high - low)) & (column <= high + 10 * (high - low))]
    margin = 0.04 * np.ptp(near)
    return near.min() - margin, near.max() + margin


def _on_grid(density: Density, view: Floats, size: int) -> tuple[Floats, Floats, Floats]:
    x, y = np.meshgrid(*(np.linspace(low, high, size) for low, high in view))
    return x, y, density.pdf(np.stack((x, y), axis=-1))


def _dots(ax: Axes, values: Floats) -> None:
    shown = values[:: 1 + len(values) // _MOST_DOTS]
    size = 2.6 if len(shown) < 500 else 1.4
    ax.plot(*shown.T, linestyle="", marker="o", markersize=size, markeredgewidth=0, color="#222222", label="Data")


def _contour(ax: Axes, estimate: Estimate, view: Floats) -> None:
    """The estimate in shades, and the ordinary KDE as dashed lines at the same levels."""
    x, y, heights = _on_grid(estimate.density, view, 200)
    top = heights.max() or float(estimate.density.pdf(estimate.density.mode))
    levels = np.array(MaxNLocator(8).tick_values(0, top))
    levels[0] = 1e-12 * top  # leaves blank where the density is 0
    shading = ax.contourf(x, y, heights, levels, cmap=_SHADES)
    ax.figure.colorbar(shading, ax=ax, label="Density", ticks=levels[1:])
    x, y, heights = _on_grid(estimate.unsharpened, view, 60)
    if heights.min() < levels[-1] and heights.max() > levels[1]:
        ax.contour(x, y, heights, levels[1:], colors=ACCENT, linewidths=0.9, linestyles=[KDE["linestyle"]])
    ax.fill([], [], color=_SHADES(0.6), label="Estimate")
    ax.plot([], [], label="Ordinary KDE", **KDE)
    _dots(ax, estimate.sample.values)
    _legend_above(ax)


def _surface(ax: Any, estimate: Estimate, view: Floats) -> None:
    x, y, heights = _on_grid(estimate.density, view, 110)
    ax.plot_surface(x, y, heights, rstride=1, cstride=1, cmap=_SHADES, antialiased=False, rasterized=True)
    ax.set_zlim(bottom=0)
    ax.set_zlabel("Density")
    ax.set_box_aspect(None, zoom=0.88)
    ax.locator_params(nbins=3)


def _mesh(ax: Axes, estimate: Estimate, view: Floats) -> None:
    """The triangles of a piecewise-linear estimate, or the cells in which each cone is the highest."""
    density: Any = estimate.density
    seams = density.seams()
    many = len(seams) > _MOST_VECTOR_LINES
    ax.add_collection(LineCollection(seams, colors=GREY, linewidths=0.25 if many else 0.5, rasterized=many))
    _dots(ax, estimate.sample.values)


def _legend_above(ax: Axes) -> None:
    """Above the axes, where it hides nothing. A panel among others leaves the legend to its figure."""
    place = ax.get_subplotspec()
    if place is None or place.get_topmost_subplotspec().get_geometry()[:2] == (1, 1):
        ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False, markerscale=1.5)


_KINDS: dict[str, Callable[[Any, Estimate, Floats], None]] = {
    "contour": _contour,
    "surface": _surface,
    "mesh": _mesh,
}
