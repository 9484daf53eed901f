"""The drawings that check a fit: what it changed in the data, and how well it agrees with them."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.report.column.axis import whole_axis
from shapedens.report.column.facts import Facts
from shapedens.report.drawing import DOTS, GREY, INK, label_axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MARKS = 130  # in each tail of a Q–Q plot, and in its middle


def draw_changes(ax: Axes, fit: Facts, name: str) -> None:
    """A stem for each point: its shift in bandwidths, or else its weight relative to the one that it had."""
    if fit.movement is None:
        level, heights, label = 1, fit.relative_weights, "Factor on the weight"
    else:
        shifts = np.sign(fit.movement.after - fit.movement.before) * fit.movement.bandwidths
        level, heights, label = 0, shifts, "Shift, in bandwidths"
    axis, order = whole_axis(fit, fit.sample.rows.values), np.argsort(np.abs(heights - level))
    kept = order[axis.thinned(fit.sample.rows.values[order])]  # the largest change on each spot
    axis.set_scale(ax)
    ax.axhline(level, color=GREY, linewidth=0.6)
    ax.vlines(fit.sample.rows.values[kept], level, heights[kept], color=INK, linewidth=0.5)
    ax.plot(fit.sample.rows.values[kept], heights[kept], **DOTS)
    label_axes(ax, axis.label(f"{name}, as observed", [fit]), label)


def draw_quantiles(ax: Axes, fit: Facts, most_ticks: int) -> None:
    """The Q–Q plot of every extreme value and a sample of the middle, on axes that leave none out."""
    size = max(round(fit.sample.design.size), 2)
    tail = np.geomspace(1, size / 2, _MARKS) - 1
    ranks = np.unique(np.r_[tail, size - 1 - tail, np.linspace(0, size - 1, _MARKS)].round())
    levels = (ranks + 0.5) / size
    observed = fit.sample.rows.quantile(ranks / (size - 1) if fit.sample.rows.is_exact else levels)
    points = np.array([fit.density.ppf(levels), observed])[:, np.isfinite(observed)]
    axis = whole_axis(fit, points)
    for side in "xy":
        axis.set_scale(ax, side, most_ticks)
    ax.plot([axis.low, axis.high], [axis.low, axis.high], color=GREY, linewidth=0.7)
    _draw_dots(ax, points)


def _draw_dots(ax: Axes, points: Floats) -> None:
    """As one line of short strokes with round ends, which a PDF takes far faster than markers."""
    x, y = (np.column_stack([each, each + 1e-5 * np.gradient(each), each * np.nan]).ravel() for each in points)
    ax.plot(x, y, color=INK, linewidth=DOTS["markersize"], solid_capstyle="round", snap=False)


def draw_probabilities(ax: Axes, fit: Facts) -> None:
    """The P–P plot. Tied values stand at the middle of their share, and so does an atom."""
    places = np.unique(fit.sample.rows.quantile(np.linspace(0, 1, _MARKS)))
    places = places[np.isfinite(places)]
    expected = (fit.density.cdf(np.nextafter(places, -np.inf)) + fit.density.cdf(places)) / 2
    ax.plot([0, 1], [0, 1], color=GREY, linewidth=0.7)
    ax.plot(expected, (fit.sample.rows.cdf(places, "left") + fit.sample.rows.cdf(places)) / 2, **DOTS)
    label_axes(ax, "Probability under the estimate", "Share of the data")
