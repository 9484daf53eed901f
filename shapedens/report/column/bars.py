"""Drawing a discrete fit: a bar for each whole number, or their outline where there are too many to tell apart."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.densities.base import Density
from shapedens.inference.bands.band import Band
from shapedens.report.column.axis import MOST_BARS, Axis
from shapedens.report.column.facts import Facts
from shapedens.report.drawing import ACCENT, BAND, DOTS, ESTIMATE, INK
from shapedens.report.settings import PlotOptions

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.lines import Line2D

Slot = tuple[int, int]  # a group's place among the bars at each number, and how many those are
_FILLED = 0.84  # of the room for each number


def _edges(axis: Axis, count: int) -> Floats:
    """Between whole numbers, and about so many at most."""
    return np.unique(np.floor(axis.grid(count))) + 0.5


def _mean_heights(density: Density, edges: Floats, axis: Axis) -> Floats:
    return np.diff(density.cdf(edges)).clip(0) / np.diff(edges) * axis.stretch((edges[1:] + edges[:-1]) / 2)


def outline(density: Density, axis: Axis) -> tuple[Floats, Floats]:
    """The corners of the bars, set side by side."""
    edges = _edges(axis, 600)
    return edges.repeat(2), np.r_[0, _mean_heights(density, edges, axis).repeat(2), 0]


def draw_bars(
    ax: Axes, fit: Facts, axis: Axis, options: PlotOptions, style: dict[str, Any], alone: bool, slot: Slot
) -> Line2D:
    """Draw the estimate and return a line for the legend."""
    style = {**ESTIMATE, "label": "Estimate", "color": BAND if alone else INK, **style}
    edges, colour, shift = _edges(axis, 4 * MOST_BARS), style["color"], 0.0
    if axis.is_linear and (axis.high - axis.low) * slot[1] <= MOST_BARS:
        width = _FILLED / slot[1]
        shift = (slot[0] - (slot[1] - 1) / 2) * width
        ax.bar(edges[1:] - 0.5 + shift, fit.density.pmf(edges[1:] - 0.5), width, color=colour, linewidth=0, zorder=2)
        style.update(linewidth=6, linestyle="-", solid_capstyle="butt")
        [line] = ax.plot([], [], **style)
    else:
        edges = _edges(axis, MOST_BARS)
        [line] = ax.plot(*outline(fit.density, axis), **style)
        ax.fill_between(*line.get_data(), color=colour, alpha=0.25 if alone else 0.1, linewidth=0)
    line.sticky_edges.y[:] = [0]
    ax.update_datalim([(axis.low, 0), (axis.high, 0)])
    if alone if options.histogram is None else options.histogram:
        heights, middles = _mean_heights(fit.kde, edges, axis), (edges[1:] + edges[:-1]) / 2
        dots = {"color": ACCENT, "label": "Data"} if alone else {"color": colour, "mew": 0.5, "mec": "white"}
        ax.plot(middles[heights > 0] + shift, heights[heights > 0], **DOTS | {"markersize": 4, "zorder": 6} | dots)
    if isinstance(options.band, Band):
        shown = options.band._within(axis.holds(options.band.x), axis.stretch, shift)
        shown.shade(ax, INK if alone else "#222222")
    if axis.is_linear:
        ax.locator_params("x", integer=True)
    return line
