"""Drawing a density of two columns: its contours, its surface, or the pieces that it is made of."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import LinearSegmentedColormap

from shapedens.base.arrays import Floats
from shapedens.base.display import new_axes
from shapedens.base.errors import ShapedensError, look_up
from shapedens.densities.base import Density
from shapedens.report.drawing import ACCENT, GREY, INK, KDE, label_axes
from shapedens.report.joint_facts import SHARES, JointDensityFacts, JointFacts
from shapedens.report.settings import PlotOptions
from shapedens.report.wording import counted, percent

_SHADES = LinearSegmentedColormap.from_list("density", ["#eef3f8", "#a9c6e2", "#4a83b8"])
_MOST_DOTS = 2000
_MOST_MOVES = 150  # the longest are drawn
_MOST_VECTOR_LINES = 3000  # more are drawn as pixels, which keeps a PDF small


def plot_joint(facts: JointFacts, ax: Axes | None, options: PlotOptions, view: Floats | None = None) -> Axes:
    """Draw one fit within `view`, which has the limits of each column, and by default follows its data."""
    kind = options.kind or "contour"
    draw = look_up("kind, for a density of two columns,", kind, _KINDS)
    options.allow(f"a joint density's {kind} plot", *(("kde", "rug") if draw is _contour else ()))
    solid = draw is _surface
    if ax is None:
        ax = pyplot.figure(layout="constrained").add_subplot(projection="3d") if solid else new_axes()
    elif (ax.name == "3d") != solid:
        raise ShapedensError(
            f"kind={kind!r} needs axes made {'with' if solid else 'without'} projection='3d', or no ax."
        )
    names, values = facts.sample.names, facts.sample.rows.values
    view = view_of(facts) if view is None else view
    draw(ax, facts, view, options)
    ax.set(xlim=view[0], ylim=view[1])
    hidden = facts.observations(np.sum((values < view[:, 0]) | (values > view[:, 1]), axis=1) > 0)
    label_axes(ax, names[0] + (f"\n({counted(hidden, 'point')} beyond the axes)" if hidden else ""), names[1])
    return ax


def view_of(*fits: JointFacts) -> Floats:
    """Limits that show each fit's data and its outermost contour."""
    corners = [list(map(_view, facts.sample.rows.values.T, facts.extent.T)) for facts in fits]
    return np.column_stack((np.min(corners, axis=0)[:, 0], np.max(corners, axis=0)[:, 1]))


def _view(column: Floats, region: Floats) -> tuple[float, float]:
    """All of a column, unless some values lie so far out that they would push the regions into a corner."""
    column = np.r_[column, region]
    quartiles = np.quantile(np.unique(column), [0.25, 0.75])
    for inner, reach in (region, 0.6), (quartiles, 10):
        column = column[(column >= inner[0] - reach * np.ptp(inner)) & (column <= inner[1] + reach * np.ptp(inner))]
    margin = 0.04 * np.ptp(column)
    return column.min() - margin, column.max() + margin


def _on_grid(density: Density, view: Floats, size: int) -> tuple[Floats, Floats, Floats]:
    x, y = np.meshgrid(*(np.linspace(low, high, size) for low, high in view))
    return x, y, density.pdf(np.stack((x, y), axis=-1))


def _dots(ax: Axes, facts: JointFacts) -> None:
    points = facts.sample.points.tally.points
    shown = points[:: 1 + len(points) // _MOST_DOTS]
    size = 2.6 if len(shown) < 500 else 1.4
    label = "Data" if len(shown) == len(points) else f"{len(shown):,} of the data"
    ax.plot(*shown.T, linestyle="", marker="o", markersize=size, markeredgewidth=0, color="#222222", label=label)


def _moves(ax: Axes, facts: JointFacts) -> None:
    """A line from each point that moved to a ring where it went."""
    moved = np.flatnonzero(facts.moved)
    if len(moved):
        rows = moved[np.argsort(-facts.distances[moved])[:_MOST_MOVES]]
        before, after = facts.sample.rows.values[rows], facts.sharpened[rows]
        ax.add_collection(LineCollection(list(np.stack((before, after), axis=1)), colors=ACCENT, linewidths=0.6))
        label = "Moved to" if len(rows) == len(moved) else "Longest moves"
        ax.plot(*after.T, linestyle="", marker="o", markersize=3, mew=0.7, mfc="none", color=ACCENT, label=label)


def draw_regions(ax: Axes, facts: JointDensityFacts, view: Floats) -> Floats:
    """The highest-density regions in shades. Gives their heights."""
    x, y, heights = _on_grid(facts.density, view, 200)
    levels = np.array([region.level for region in facts.regions])
    rising = np.unique(levels)  # a level top gives several regions the same height
    shades = _SHADES(np.linspace(0.85, 0.1, len(SHARES)))
    colours = [shades[levels == level][-1] for level in rising]
    ax.contourf(x, y, heights, [*rising, 2 * max(heights.max(), rising[-1])], colors=colours)
    if heights.max() > rising[0]:
        ax.contour(x, y, heights, rising, colors=INK, linewidths=0.5)
    for share, shade in zip(SHARES, shades, strict=True):
        ax.fill([], [], facecolor=shade, edgecolor=INK, linewidth=0.5, label=percent(share))
    return rising


def _contour(ax: Axes, facts: JointFacts, view: Floats, options: PlotOptions) -> None:
    """On request the ordinary KDE is drawn too, dashed, at the same heights."""
    rising = draw_regions(ax, facts, view)
    if options.kde:
        x, y, heights = _on_grid(facts.estimate.ordinary, view, 80)
        if heights.min() < rising[-1] and heights.max() > rising[0]:
            ax.contour(x, y, heights, rising, colors=ACCENT, linewidths=0.9, linestyles=[KDE["linestyle"]])
        ax.plot([], [], label="Ordinary KDE", **KDE)
    if options.rug is not False:
        _dots(ax, facts)
        _moves(ax, facts)
    _legend_above(ax)


def _surface(ax: Any, facts: JointFacts, view: Floats, options: PlotOptions) -> None:
    x, y, heights = _on_grid(facts.density, view, 110)
    ax.plot_surface(x, y, heights, rstride=1, cstride=1, cmap=_SHADES, antialiased=False, rasterized=True)
    ax.set_zlim(bottom=0)
    ax.set_zlabel("Density")
    ax.set_box_aspect(None, zoom=0.88)
    ax.locator_params(nbins=3)


def _mesh(ax: Axes, facts: JointFacts, view: Floats, options: PlotOptions) -> None:
    """The triangles of a piecewise-linear estimate, or the cells in which each cone is the highest."""
    if not hasattr(facts.density, "seams"):
        raise ShapedensError("kind='mesh' is for a Lipschitz fit. A kernel estimate has 'contour' and 'surface'.")
    seams = facts.density.seams()
    many = len(seams) > _MOST_VECTOR_LINES
    ax.add_collection(LineCollection(seams, colors=GREY, linewidths=0.25 if many else 0.5, rasterized=many))
    _dots(ax, facts)


def _legend_above(ax: Axes) -> None:
    """Above the axes, where it hides nothing. A panel among others leaves the legend to its figure."""
    place = ax.get_subplotspec()
    if place is None or place.get_topmost_subplotspec().get_geometry()[:2] == (1, 1):
        ax.legend(
            loc="lower center", bbox_to_anchor=(0.5, 1), ncols=6, frameon=False, columnspacing=1, handletextpad=0.4
        )


_KINDS: dict[str, Callable[[Any, JointFacts, Floats, PlotOptions], None]] = {
    "contour": _contour,
    "surface": _surface,
    "mesh": _mesh,
}
