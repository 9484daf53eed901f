"""Drawing densities of one column on given axes. A drawing does not grow with n.

Nothing here fixes the limits of the axes. Only the stretch that is to be shown is drawn, so matplotlib finds limits
that suit it, whatever else the axes hold, and any scale that is set later.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.densities.base import Univariate
from shapedens.densities.whole_numbers import WholeNumbers
from shapedens.inference.bands.band import Band
from shapedens.report.column.axis import RESOLUTION, Axis
from shapedens.report.column.bars import Slot, draw_bars, mark_bars, outline
from shapedens.report.column.facts import DensityFacts, Facts
from shapedens.report.drawing import BAND, ESTIMATE, GREY, KDE, LITERAL, PALE, abridged
from shapedens.report.settings import PlotOptions

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.lines import Line2D

_MOST_BRACKETS = 60
_MOST_IN_RUG = 5000  # more would be a solid bar
_BAND_HEIGHT = 3  # peaks of the curve; a taller band runs off the axes, lest it flatten the curve
_RIDGE_HEIGHT = 1.35  # rows


def curve(density: Univariate, axis: Axis) -> tuple[Floats, Floats]:
    """Places and heights that show every corner, jump and narrow peak."""
    if isinstance(density, WholeNumbers):
        return outline(density, axis)
    knots = density.knots[axis.holds(density.knots)]
    corners = np.r_[knots[:: len(knots) // RESOLUTION + 1], density.support()]
    nudge = 1e-7 * np.minimum(axis.high - axis.low, np.abs(corners))  # none at 0, which would stretch a log axis
    by_mass = density.ppf(np.linspace(0.02, 0.98, RESOLUTION // 4))
    places = np.unique(np.r_[axis.grid(), by_mass, corners - nudge, corners + nudge, -1e-300, density.modes[:20]])
    places = places[axis.holds(places)]
    return places, density.pdf(places) * axis.stretch(places)


def draw_estimate(ax: Axes, fit: DensityFacts, axis: Axis, style: dict[str, Any], alone: bool, slot: Slot) -> Line2D:
    """The curve or the bars, with any atoms and the ends of what censoring left to be seen."""
    if axis.has_bars:
        return draw_bars(ax, fit.density, axis, style, alone, slot)
    [line] = ax.plot(*curve(fit.density, axis), **{**ESTIMATE, "label": "Estimate", **style})
    line.sticky_edges.x[:], line.sticky_edges.y[:] = [axis.low, axis.high], [0]
    ax.update_datalim([(axis.high, 0)])
    _draw_atoms(ax, fit, axis, line.get_color(), named=alone)
    for limit, words in zip(fit.observed_range, fit.limit_names, strict=True):
        if axis.holds(np.array(limit)) and alone:
            ax.axvline(limit, color=GREY, linewidth=0.8, linestyle=":", label=words.capitalize())
    return line


def draw_fit(
    ax: Axes, fit: Facts, axis: Axis, options: PlotOptions, style: dict[str, Any], alone: bool, slot: Slot = (0, 1)
) -> Line2D:
    """Draw the estimate in `style`, and return its line. A fit `alone` on its axes gets every layer by default.

    Among other fits it gets only those asked for, in its own colour and out of the legend.
    """
    line = draw_estimate(ax, fit, axis, style, alone, slot)
    if axis.has_bars:
        mark_bars(ax, fit, axis, options, line.get_color(), alone, slot)
        return line
    kde, histogram = (alone if asked is None else asked for asked in (options.kde, options.histogram))
    rug = alone and fit.sample.nobs <= _MOST_IN_RUG if options.rug is None else options.rug
    tint: dict[str, Any] = {} if alone else {"color": line.get_color(), "label": None}
    if kde and fit.has_curve:
        ax.plot(*curve(fit.kde, axis), **{**KDE, "label": "Ordinary KDE", **tint})
    if histogram and fit.has_curve:
        bars: dict[str, Any] = {"color": PALE, "label": "Data", "alpha": 1 if alone else 0.15} | tint
        ax.stairs(*_histogram(fit, axis), fill=True, linewidth=0, zorder=1, **bars)
    if rug:
        _draw_rug(ax, fit.exact_values[axis.thinned(fit.exact_values)], tint.get("color", GREY))
    if isinstance(band := options.band, Band):
        tallest = max(ax.dataLim.y1, _BAND_HEIGHT * np.max(line.get_ydata()))
        band._within(axis.holds(band.x), axis.stretch).shade(ax, line.get_color() if "color" in style else BAND)
        ax.dataLim.y1 = min(ax.dataLim.y1, tallest)
    return line


def _histogram(fit: Facts, axis: Axis) -> tuple[Floats, Floats]:
    """Heights and edges. Atoms are left out, and censored values count as in the Kaplan–Meier estimate."""
    low, high = fit.sample.rows.ends
    edges = np.unique(np.r_[low, high])
    if len(edges) > _MOST_BRACKETS or not np.any(np.isfinite(high - low) & (low < high)):
        edges = _even_edges(fit, axis)
    first, last = fit.sample.rows.observed_range
    edges = np.unique(edges.clip(max(axis.low, first), min(axis.high, last)))
    side: Any = "left" if fit.sample.rows.is_exact else "right"  # a bracket holds its upper end
    below = (
        fit.sample.rows.cdf(edges, side)
        - np.r_[0, fit.atoms.masses.cumsum()][fit.atoms.points.searchsorted(edges, side)]
    )
    widths = np.diff(axis.scale.forward(edges)) / np.log(10) if axis.by_area else np.diff(edges)
    return np.diff(below).clip(0) / widths, edges


def _even_edges(fit: Facts, axis: Axis) -> Floats:
    """Freedman and Diaconis' width or less, on the axis's scale. No bin splits a cell of rounded values."""
    scale, (start, stop), (step, recorded) = axis.scale, axis.ends, fit.lattice
    low, high = scale.forward(fit.bulk[::2].clip(axis.low))
    span = stop - start
    width = float(np.clip(min(2 * (high - low), span / 3) / fit.sample.design.size ** (1 / 3), span / 120, span / 8))
    boundary = recorded - step / 2
    if step and axis.is_linear:
        width = step * max(round(width / step), 1)
    bounds = [bound for bound in fit.curve.support() if axis.holds(np.array(bound))]
    origin = float(scale.forward(np.array(bounds[0] if bounds and step <= width / 10 else max(boundary, axis.low))))
    edges = scale.inverse(origin + width * np.arange((start - origin) // width, (stop - origin) // width + 2))
    return boundary + step * np.round((edges - boundary) / step) if step else edges


def _draw_rug(ax: Axes, ticks: Floats, colour: Any) -> None:
    from matplotlib.collections import PathCollection
    from matplotlib.path import Path

    ends = np.column_stack([np.repeat(ticks, 2), np.tile([0, 0.03], len(ticks))])
    rug = Path(ends, np.tile([Path.MOVETO, Path.LINETO], len(ticks)))  # one path keeps a vector file small
    style: dict[str, Any] = {"facecolors": "none", "edgecolors": colour, "linewidths": 0.5, "zorder": 3}
    ax.add_collection(PathCollection([rug], transform=ax.get_xaxis_transform(), **style), autolim=False)


def _draw_atoms(ax: Axes, fit: DensityFacts, axis: Axis, colour: Any, named: bool) -> None:
    """An atom has no density. It is a stem whose share of the axes' height is its probability."""
    shown = axis.holds(fit.atoms.points)
    for place, mass, name in zip(*(np.array(part)[shown] for part in (*fit.atoms, fit.atom_names)), strict=True):
        top, is_left = np.clip(mass, 0.05, 0.92), place < axis.grid(3)[1]
        ax.axvline(place, 0, top, color=colour, linewidth=2, marker="o", markevery=[1], markersize=4, zorder=5)
        if named:
            ax.annotate(
                name,
                (place, top),
                (3 if is_left else -3, 4),
                xycoords=ax.get_xaxis_transform(),
                textcoords="offset points",
                ha="left" if is_left else "right",
                bbox={"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 1},
                zorder=6,
            )


def draw_survival(ax: Axes, fit: Facts, axis: Axis, style: dict[str, Any]) -> Line2D:
    """The share above each value: the estimate, over the steps that the data give without smoothing."""
    first, last = fit.sample.rows.observed_range
    places = axis.grid().clip(first, last)
    [line] = ax.plot(places, fit.density.sf(places), **ESTIMATE | style)
    steps = {"color": style.get("color", GREY), "linewidth": 0.7, "drawstyle": "steps-post"}
    ax.plot(places, 1 - fit.sample.rows.cdf(places), label=fit.unsmoothed_name, **steps)
    line.sticky_edges.y[:] = [0]
    ax.update_datalim([(places[-1], 0)])
    return line


def draw_ridges(ax: Axes, fits: Sequence[Facts], labels: Sequence[str], axis: Axis, styles: Sequence[Any]) -> None:
    """A row for each group, from the top down. Each curve is scaled to one height, with a line at its median."""
    for row, (fit, style) in enumerate(zip(fits, styles, strict=True)):
        places, heights = curve(fit.density, axis)
        unit = _RIDGE_HEIGHT / (heights.max() or 1)
        depth: dict[str, Any] = {"zorder": 2 + row / len(fits)}
        [line] = ax.plot(places, unit * heights - row, **ESTIMATE | {"linewidth": 0.9} | depth | style)
        line.sticky_edges.x[:] = [axis.low, axis.high]
        ax.fill_between(places, -row, unit * heights - row, color=line.get_color(), alpha=0.2, linewidth=0, **depth)
        atoms = axis.holds(fit.atoms.points) & (not fit.has_bars)
        marks, tops = fit.atoms.points[atoms], fit.atoms.masses[atoms]
        ax.vlines(marks, -row, tops - row, color=line.get_color(), linewidth=2.5, **depth)
        if fit.hidden_side(0.5) is None:
            top = unit * np.interp(fit.quartiles[1], places, heights)
            ax.vlines(fit.quartiles[1], -row, top - row, color=line.get_color(), linewidth=0.8, **depth)
    size = "medium" if len(fits) <= 20 else "x-small"
    ax.set_yticks(-np.arange(len(fits)), [abridged(label, 40) for label in labels], fontsize=size, **LITERAL)
