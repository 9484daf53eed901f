"""Drawing densities of one column. A drawing does not grow with n, and an outlier cannot hide the bulk."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.densities.base import Univariate
from shapedens.inference.band import Band
from shapedens.report.column.facts import Facts
from shapedens.report.drawing import ACCENT, ESTIMATE, GREY, INK, KDE, LITERAL, PALE, abridged, label_axes
from shapedens.report.tables import plain
from shapedens.report.wording import counted

if TYPE_CHECKING:
    from matplotlib.axes import Axes

View = tuple[float, float]
_RESOLUTION = 600
_MOST_IN_RUG = 5000  # more would be a solid bar
_MOST_IN_LEGEND = 30
_COLOURS = ("#173f6b", "#c0571a", "#2a8a6b", "#8a4f9e", "#222222", "#3b93c9", "#b08a00")
_DASHES = ("-", (0, (5, 2)), (0, (1, 1.3)), (0, (6, 1.5, 1, 1.5)), (0, (2.5, 2.5)), (0, (6, 1.3, 1, 1.3, 1, 1.3)))


def view_of(fits: Sequence[Facts], spreads: float = 10) -> View:
    """The stretch to draw: all the data, unless they go more than `spreads` interquartile ranges out."""
    ends = []
    for fit in fits:
        low, _, high = fit.quartiles
        fences = low - spreads * (high - low), high + spreads * (high - low)
        ends += [*fit.density.ppf([0.001, 0.999]).clip(*fences)]
        ends += [value for value in fit.sample.ordered[[0, -1]] if fences[0] <= value <= fences[1]]
    margin = 0.03 * (max(ends) - min(ends))
    return min(ends) - margin, max(ends) + margin


def beyond_view(fits: Sequence[Facts], view: View) -> str:
    """A line for the axis label that owns up to the values left out."""
    values = np.concatenate([fit.sample.values for fit in fits])
    sides = [(values[values < view[0]], "down", np.min), (values[values > view[1]], "up", np.max)]
    parts = [f"{counted(len(out), 'value')} {way} to {end(out):.4g}" for out, way, end in sides if len(out)]
    return f"\n(beyond the axis: {' and '.join(parts)})" if parts else ""


def curve(density: Univariate, view: View) -> tuple[Floats, Floats]:
    """Places and heights that show every corner, jump and narrow peak."""
    knots = density.knots[(density.knots >= view[0]) & (density.knots <= view[1])]
    corners = np.r_[knots[:: len(knots) // _RESOLUTION + 1], density.support()]
    nudge = 1e-7 * (view[1] - view[0])
    even = np.linspace(*view, _RESOLUTION)
    by_mass = np.linspace(density.ppf(0.02), density.ppf(0.98), _RESOLUTION // 2)
    places = np.unique(np.r_[even, by_mass, corners - nudge, corners + nudge, density.mode])
    places = places[(places >= view[0]) & (places <= view[1])]
    return places, density.pdf(places)


def draw_fit(ax: Axes, fit: Facts, view: View, band: Band | str | None = None) -> None:
    """The estimate, the KDE, a histogram, a rug and any band."""
    ax.plot(*curve(fit.density, view), label="Estimate", **ESTIMATE)
    ax.plot(*curve(fit.kde, view), label="Ordinary KDE", **KDE)
    edges = _bin_edges(fit, view)
    heights = np.diff(fit.sample.cdf(edges, "left")) / np.diff(edges)
    ax.stairs(heights, edges, fill=True, color=PALE, linewidth=0, label="Data", zorder=1)
    if len(fit.sample) <= _MOST_IN_RUG:
        draw_rug(ax, fit.sample.values, view)
    if isinstance(band, Band):
        band.shade(ax, "#4f86c0")
    ax.set_xlim(view)
    ax.autoscale(axis="y")
    ax.set_ylim(bottom=0, auto=None)


def _bin_edges(fit: Facts, view: View) -> Floats:
    """Freedman and Diaconis' width or less, as a whole number of steps if the data are rounded."""
    span, (low, _, high) = view[1] - view[0], fit.quartiles
    width = float(np.clip(min(2 * (high - low), span / 3) / fit.sample.n_effective ** (1 / 3), span / 120, span / 8))
    step, values = fit.sample.rounding_step, fit.sample.ordered
    origin = values[len(values) // 2] - step / 2
    if step:
        width = step * max(round(width / step), 1)
    finite = [bound for bound in fit.density.support() if np.isfinite(bound) and view[0] <= bound <= view[1]]
    if finite and not (step > width / 10):
        origin = finite[0]
    return origin + width * np.arange(np.floor((view[0] - origin) / width), np.ceil((view[1] - origin) / width) + 1)


def thinned(values: Floats, view: View) -> Any:
    """The positions of values in the view, keeping one of any that would be drawn on the same spot."""
    inside = np.flatnonzero((values >= view[0]) & (values <= view[1]))
    spots = np.full(_RESOLUTION + 1, -1)
    spots[((values[inside] - view[0]) * (_RESOLUTION / (view[1] - view[0]))).astype(np.int64)] = inside
    return spots[spots >= 0]


def draw_rug(ax: Axes, values: Floats, view: View) -> None:
    from matplotlib.collections import PathCollection
    from matplotlib.path import Path

    ticks = values[thinned(values, view)]
    ends = np.column_stack([np.repeat(ticks, 2), np.tile([0, 0.03], len(ticks))])
    rug = Path(ends, np.tile([Path.MOVETO, Path.LINETO], len(ticks)))  # one path keeps a vector file small
    style: dict[str, Any] = {"facecolors": "none", "edgecolors": GREY, "linewidths": 0.5, "zorder": 3}
    ax.add_collection(PathCollection([rug], transform=ax.get_xaxis_transform(), **style), autolim=False)


def shared_view(fits: Sequence[Facts]) -> View | None:
    """One axis for all panels, unless that would squeeze some group into a spike."""
    low, high = view_of(fits)
    narrowest = min(fit.quartiles[2] - fit.quartiles[0] for fit in fits)
    return (low, high) if high - low < 60 * narrowest else None


def draw_overlay(ax: Axes, fits: Sequence[Facts], labels: Sequence[str], by: str, name: str) -> Axes:
    view = view_of(fits)
    lines = [
        ax.plot(
            *curve(fit.density, view),
            color=_COLOURS[j % len(_COLOURS)],
            linestyle=_DASHES[j % len(_DASHES)],
            linewidth=1.6 if len(fits) <= 10 else 0.9,
            label=plain(label),
        )[0]
        for j, (fit, label) in enumerate(zip(fits, labels, strict=True))
    ]
    ax.set(xlim=view, ylim=(0, None))
    label_axes(ax, name + beyond_view(fits, view))
    if len(fits) <= _MOST_IN_LEGEND:
        # The names go in afterwards, since a legend would drop one that starts with an underscore.
        legend = ax.legend(lines, [" "] * len(lines), frameon=False, handlelength=3, ncols=math.ceil(len(fits) / 10))
        for text, line in zip(legend.get_texts(), lines, strict=True):
            text.set(text=line.get_label(), **LITERAL)
        legend.set_title(plain(by))
        legend.get_title().set(**LITERAL)
    return ax


def draw_ranges(ax: Axes, fits: Sequence[Facts], labels: Sequence[str], by: str, name: str) -> None:
    """A line for each group: its central 90%, its middle half, its median and its mode."""
    rows = np.arange(len(fits))
    first, low, median, high, last = np.array([fit.density.ppf([0.05, 0.25, 0.5, 0.75, 0.95]) for fit in fits]).T
    ax.hlines(rows, first, last, color=GREY, linewidth=0.8, label="Central 90%")
    ax.hlines(rows, low, high, color="#9db9d8", linewidth=5, label="Middle half")
    ax.plot(median, rows, "|", markersize=7, mew=1.5, color=INK, label="Median")
    ax.plot([fit.density.mode for fit in fits], rows, "o", markersize=4, mew=0, color=ACCENT, label="Mode")
    ax.set_yticks(rows, [abridged(label, 40) for label in labels], fontsize=7.5, **LITERAL)
    ax.set_ylim(len(fits) - 0.3, -0.7)
    label_axes(ax, name, by)
