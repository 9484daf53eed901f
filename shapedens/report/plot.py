"""Drawing one fit. A drawing does not grow with n, and an outlier cannot hide the bulk."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.base.errors import ShapedensError, match_name
from shapedens.densities.base import Univariate
from shapedens.report.tables import plain
from shapedens.report.wording import counted
from shapedens.results.fit import Fit

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# The three differ in lightness and in dashes as well as in hue, so that they read in greyscale.
INK, ACCENT, GREY, PALE = "#173f6b", "#c0571a", "#5c6670", "#e4e7ea"
ESTIMATE: dict[str, Any] = {"color": INK, "linewidth": 1.6, "zorder": 4}
KDE: dict[str, Any] = {"color": ACCENT, "linewidth": 1.1, "linestyle": (0, (4, 2)), "zorder": 3.5}
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
_RESOLUTION = 600
_MOST_IN_RUG = 5000  # more would be a solid bar
View = tuple[float, float]


def plot_fit(fit: Fit, ax: "Axes | None", kind: str | None) -> "Axes":
    if fit.facts.is_joint:
        if len(fit.sample.names) > 2:
            raise ShapedensError(f"A density of {len(fit.sample.names)} columns cannot be drawn; the limit is 2.")
        from shapedens.report.plot_joint import plot_joint

        return plot_joint(fit.estimate, fit.sample.names, kind or "contour", ax)
    match_name("kind, for a density of one column,", kind or "line", ["line"])
    ax = ax or new_axes()
    view = view_of([fit])
    draw_fit(ax, fit, view)
    label_axes(ax, fit.sample.name + beyond_view([fit], view))
    ax.legend(frameon=False)
    return ax


def new_axes() -> "Axes":
    from matplotlib import pyplot

    return pyplot.subplots(layout="constrained")[1]


def label_axes(ax: "Axes", xlabel: str, ylabel: str = "Density") -> None:
    ax.set_xlabel("\n".join(map(plain, xlabel.split("\n"))), **LITERAL)
    ax.set_ylabel(plain(ylabel), **LITERAL)


def view_of(fits: Sequence[Fit], spreads: float = 10) -> View:
    """The stretch to draw: all the data, unless they go more than `spreads` interquartile ranges out."""
    ends = []
    for fit in fits:
        low, _, high = fit.facts.quartiles
        fences = low - spreads * (high - low), high + spreads * (high - low)
        ends += [*fit.ppf([0.001, 0.999]).clip(*fences)]
        ends += [value for value in fit.facts.sample.ordered[[0, -1]] if fences[0] <= value <= fences[1]]
    margin = 0.03 * (max(ends) - min(ends))
    return min(ends) - margin, max(ends) + margin


def beyond_view(fits: Sequence[Fit], view: View) -> str:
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


def draw_fit(ax: "Axes", fit: Fit, view: View) -> None:
    """The estimate, the KDE, a histogram and a rug."""
    ax.plot(*curve(fit.facts.density, view), label="Estimate", **ESTIMATE)
    ax.plot(*curve(fit.facts.kde, view), label="Ordinary KDE", **KDE)
    edges = _bin_edges(fit, view)
    heights = np.diff(fit.facts.sample.cdf(edges, "left")) / np.diff(edges)
    ax.stairs(heights, edges, fill=True, color=PALE, linewidth=0, label="Data", zorder=1)
    if fit.nobs <= _MOST_IN_RUG:
        draw_rug(ax, fit.sample.values, view)
    ax.set_xlim(view)
    ax.autoscale(axis="y")
    ax.set_ylim(bottom=0, auto=None)


def _bin_edges(fit: Fit, view: View) -> Floats:
    """Freedman and Diaconis' width or less, as a whole number of steps if the data are rounded."""
    span, (low, _, high) = view[1] - view[0], fit.facts.quartiles
    width = float(np.clip(min(2 * (high - low), span / 3) / fit.sample.n_effective ** (1 / 3), span / 120, span / 8))
    step, values = fit.sample.rounding_step, fit.facts.sample.ordered
    origin = values[len(values) // 2] - step / 2
    if step:
        width = step * max(round(width / step), 1)
    finite = [bound for bound in fit.facts.density.support() if np.isfinite(bound) and view[0] <= bound <= view[1]]
    if finite and not (step > width / 10):
        origin = finite[0]
    return origin + width * np.arange(np.floor((view[0] - origin) / width), np.ceil((view[1] - origin) / width) + 1)


def thinned(values: Floats, view: View) -> Any:
    """The positions of values in the view, keeping one of any that would be drawn on the same spot."""
    inside = np.flatnonzero((values >= view[0]) & (values <= view[1]))
    spots = np.full(_RESOLUTION + 1, -1)
    spots[((values[inside] - view[0]) * (_RESOLUTION / (view[1] - view[0]))).astype(np.int64)] = inside
    return spots[spots >= 0]


def draw_rug(ax: "Axes", values: Floats, view: View) -> None:
    from matplotlib.collections import PathCollection
    from matplotlib.path import Path

    ticks = values[thinned(values, view)]
    ends = np.column_stack([np.repeat(ticks, 2), np.tile([0, 0.03], len(ticks))])
    rug = Path(ends, np.tile([Path.MOVETO, Path.LINETO], len(ticks)))  # one path keeps a vector file small
    style: dict[str, Any] = {"facecolors": "none", "edgecolors": GREY, "linewidths": 0.5, "zorder": 3}
    ax.add_collection(PathCollection([rug], transform=ax.get_xaxis_transform(), **style), autolim=False)
