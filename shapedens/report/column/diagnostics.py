"""The drawings that check a fit: what it changed in the data, and how well it agrees with them."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from shapedens.report.column.facts import Facts
from shapedens.report.column.plot import beyond_view, thinned, view_of
from shapedens.report.drawing import DOTS, GREY, INK, label_axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MARKS = 130  # in each tail of a Q–Q plot, and in its middle
_TAIL_SPREADS = 100  # figures about the tails reach further than those about the bulk


def draw_changes(ax: Axes, fit: Facts, name: str) -> None:
    """A stem for each point: its shift in bandwidths, or else its weight relative to the one that it had."""
    if fit.movement is None:
        level, heights, label = 1, fit.relative_weights, "Weight, relative to the KDE's"
    else:
        shifts = np.sign(fit.movement.after - fit.movement.before) * fit.movement.bandwidths
        level, heights, label = 0, shifts, "Shift, in bandwidths"
    view, order = view_of([fit], _TAIL_SPREADS), np.argsort(np.abs(heights - level))
    kept = order[thinned(fit.sample.values[order], view)]  # the largest change on each spot
    ax.axhline(level, color=GREY, linewidth=0.6)
    ax.vlines(fit.sample.values[kept], level, heights[kept], color=INK, linewidth=0.5)
    ax.plot(fit.sample.values[kept], heights[kept], **DOTS)
    label_axes(ax, f"{name}, as observed{beyond_view([fit], view)}", label)


def draw_quantiles(ax: Axes, fit: Facts) -> None:
    """The Q–Q plot of every extreme point and a sample of the middle."""
    last = len(fit.sample) - 1
    tail = np.geomspace(1, (last + 1) / 2, _MARKS) - 1
    ranks = np.unique(np.r_[tail, last - tail, np.linspace(0, last, _MARKS)].round().astype(int))
    observed = fit.sample.ordered[ranks]
    ax.plot(observed[[0, -1]], observed[[0, -1]], color=GREY, linewidth=0.7)
    ax.plot(fit.density.ppf(fit.sample.levels[ranks]), observed, **DOTS)
    ax.locator_params(nbins=4)


def draw_probabilities(ax: Axes, fit: Facts) -> None:
    """The P–P plot."""
    ranks = np.unique(np.linspace(0, len(fit.sample) - 1, _MARKS).astype(int))
    ax.plot([0, 1], [0, 1], color=GREY, linewidth=0.7)
    ax.plot(fit.density.cdf(fit.sample.ordered[ranks]), fit.sample.levels[ranks], **DOTS)
    label_axes(ax, "Probability under the estimate", "Share of the data")
