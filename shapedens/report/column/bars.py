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


def _layout(axis: Axis, slot: Slot) -> tuple[Floats, float, float]:
    """The edges of the bars, their width if there is room for one at each number, and their shift from it."""
    if not axis.is_linear or (axis.high - axis.low) * slot[1] > MOST_BARS:
        return _edges(axis, MOST_BARS), 0.0, 0.0
    return _edges(axis, 4 * MOST_BARS), _FILLED / slot[1], (slot[0] - (slot[1] - 1) / 2) * _FILLED / slot[1]


def draw_bars(ax: Axes, density: Density, axis: Axis, style: dict[str, Any], alone: bool, slot: Slot) -> Line2D:
    """Draw the estimate and return a line for the legend."""
    style = {**ESTIMATE, "label": "Estimate", "color": BAND if alone else INK, **style}
    (edges, width, shift), colour = _layout(axis, slot), style["color"]
    if width:
        ax.bar(edges[1:] - 0.5 + shift, density.pmf(edges[1:] - 0.5), width, color=colour, linewidth=0, zorder=2)
        style.update(linewidth=6, linestyle="-", solid_capstyle="butt")
        [line] = ax.plot([], [], **style)
    else:
        [line] = ax.plot(*outline(density, axis), **style)
        ax.fill_between(*line.get_data(), color=colour, alpha=0.25 if alone else 0.1, linewidth=0)
    line.sticky_edges.y[:] = [0]
    ax.update_datalim([(axis.low, 0), (axis.high, 0)])
    if axis.is_linear:
        ax.locator_params("x", integer=True)
    return line


def mark_bars(ax: Axes, fit: Facts, axis: Axis, options: PlotOptions, colour: Any, alone: bool, slot: Slot) -> None:
    """The sample's own shares, and any band."""
    edges, _, shift = _layout(axis, slot)
    if alone if options.histogram is None else options.histogram:
        heights, middles = _mean_heights(fit.kde, edges, axis), (edges[1:] + edges[:-1]) / 2
        dots = {"color": ACCENT, "label": "Data"} if alone else {"color": colour, "mew": 0.5, "mec": "white"}
        ax.plot(middles[heights > 0] + shift, heights[heights > 0], **DOTS | {"markersize": 4, "zorder": 6} | dots)
    if isinstance(options.band, Band):
        shown = options.band._within(axis.holds(options.band.x), axis.stretch, shift)
        shown.shade(ax, INK if alone else "#222222")
