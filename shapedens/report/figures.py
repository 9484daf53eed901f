"""A report's figures, as SVG with text drawn as paths. None grows with n, and none touches pyplot's state."""

import base64
import io
import math
import re
from collections.abc import Callable, Sequence
from functools import cache, wraps
from typing import Any, Concatenate, ParamSpec

import matplotlib.style
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from shapedens.inference.band import Band
from shapedens.inference.risk import MiseComparison
from shapedens.report.facts import FAR
from shapedens.report.plot import (
    ACCENT,
    ESTIMATE,
    GREY,
    INK,
    KDE,
    LITERAL,
    View,
    beyond_view,
    draw_fit,
    label_axes,
    thinned,
    view_of,
)
from shapedens.report.plot_groups import abridged, draw_facets, draw_overlay, facet_grid, legend_above
from shapedens.report.tables import plain
from shapedens.report.wording import counted
from shapedens.results.fit import Fit
from shapedens.results.grouped import GroupedFit, group_label

P = ParamSpec("P")

WIDTH = 6.5  # inches, as the page's text
COLUMNS = 3
_MOST_MARKS = 400
_TAIL_SPREADS = 100  # figures about the tails reach further than those about the bulk
_DOTS: dict[str, Any] = {"linestyle": "none", "marker": "o", "markersize": 2.6, "mew": 0, "color": INK}
_EAST_ASIAN = re.compile("Noto Sans CJK|WenQuanYi Micro|Arial Unicode|Hiragino Sans|Microsoft YaHei|Malgun")
_STYLE = {
    "font.size": 8.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.linewidth": 0.6,
    "axes.formatter.limits": (-5, 7),
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": "#222222",
    "ytick.labelcolor": "#222222",
    "legend.frameon": False,
    "svg.fonttype": "path",
    "svg.hashsalt": "shapedens",
}


@cache
def _fonts() -> list[str]:
    """Matplotlib's own font, and then any installed one for the East Asian scripts that it lacks."""
    names = {font.name for font in font_manager.fontManager.ttflist}
    return ["DejaVu Sans", *sorted(filter(_EAST_ASIAN.match, names))]


def svg(draw: Callable[Concatenate[Figure, P], None]) -> Callable[P, str]:
    """Turn a function that draws on a figure into one that returns the drawing as a data URI."""

    @wraps(draw)
    def render(*arguments: P.args, **options: P.kwargs) -> str:
        content = io.BytesIO()
        with matplotlib.style.context(["default", _STYLE, {"font.family": _fonts()}]):
            figure = Figure(figsize=(WIDTH, 2.7), layout="constrained")
            draw(figure, *arguments, **options)
            figure.savefig(content, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
        return "data:image/svg+xml;base64," + base64.b64encode(content.getvalue()).decode()

    return render


def _shade(ax: Axes, band: Band | str) -> None:
    if isinstance(band, Band):
        band.shade(ax, "#4f86c0")


def _raise_ceiling(axes: Sequence[Axes], bands: Sequence[Band | str]) -> None:
    """Show the band where it is calibrated, but never so much of it that the curves are flattened."""
    for ax, band in zip(axes, bands, strict=True):
        peak = max(np.max(line.get_ydata()) for line in ax.lines)
        bars = max(patch.get_data().values.max() for patch in ax.patches)  # type: ignore[attr-defined]
        upper = band.upper.max() if isinstance(band, Band) else 0.0
        ceiling = 1.04 * min(max(peak, bars, upper), 2.2 * peak)
        shared = len(ax.get_shared_y_axes().get_siblings(ax)) > 1 and ax is not axes[0]
        ax.set_ylim(0, max(ceiling, ax.get_ylim()[1]) if shared else ceiling)


@svg
def estimate(figure: Figure, fit: Fit, band: Band | str, name: str) -> None:
    figure.set_figheight(3.0)
    ax, view = figure.subplots(), view_of([fit])
    draw_fit(ax, fit, view)
    _shade(ax, band)
    _raise_ceiling([ax], [band])
    label_axes(ax, name + beyond_view([fit], view))
    legend_above(figure, ax)


@svg
def joint(figure: Figure, fit: Fit, kind: str) -> None:
    figure.set_figheight(4.0)
    fit.plot(figure.add_subplot(projection="3d" if kind == "surface" else None), kind=kind)


def _dots(ax: Axes, x: Any, y: Any, **style: Any) -> None:
    ax.plot(x, y, **(_DOTS | style))


@svg
def moves(figure: Figure, fit: Fit, name: str) -> None:
    """Each point's shift in bandwidths, against where it was."""
    movement, ax = fit.facts.movement, figure.subplots()
    assert movement is not None
    figure.set_figheight(2.4)
    view = view_of([fit], _TAIL_SPREADS)
    shifts = np.sign(movement.after - movement.before) * movement.bandwidths
    ax.axhline(0, color=GREY, linewidth=0.6)
    for chosen, moved in ((~movement.moved, False), (movement.moved, True)):
        kept = np.flatnonzero(chosen)[thinned(movement.before[chosen], view)]
        x, y = movement.before[kept], shifts[kept]
        if moved:
            ax.plot(np.repeat(x, 3), np.column_stack([0 * y, y, np.nan * y]).ravel(), color=INK, linewidth=0.5)
            _dots(ax, x, y, markersize=3.6, label="Moved")
        else:
            _dots(ax, x, 0 * y, marker="|", markersize=5, mew=0.5, color=GREY, label="Left in place")
    low, high = ax.get_ylim()
    for j, limit in enumerate(limit for limit in (-FAR, FAR) if low < limit < high):
        ax.axhline(limit, **KDE, label=None if j else f"{FAR:g} bandwidths")
    ax.set_xlim(view)
    label_axes(ax, f"{name}, as observed{beyond_view([fit], view)}", "Shift, in bandwidths")
    legend_above(figure, ax)


@svg
def reweighting(figure: Figure, fit: Fit, name: str) -> None:
    """Each point's weight, relative to the one that it has in the KDE."""
    ax, view, values = figure.subplots(), view_of([fit]), fit.sample.values
    figure.set_figheight(2.4)
    kept = thinned(values, view)
    ax.axhline(1, color=GREY, linewidth=0.6)
    _dots(ax, values[kept], fit.facts.relative_weights[kept], markersize=3.2)
    ax.set_xlim(view)
    label_axes(ax, name + beyond_view([fit], view), "Weight, relative to the KDE's")


@svg
def errors(figure: Figure, fit: Fit, risk: MiseComparison, name: str) -> None:
    ax, view = figure.subplots(), view_of([fit])
    figure.set_figheight(2.4)
    inside = np.flatnonzero((risk.x >= view[0]) & (risk.x <= view[1]))
    inside = inside[:: len(inside) // 1000 + 1]
    best = {"color": "#222222", "linewidth": 0.9, "linestyle": (0, (1, 1.5)), "zorder": 3}
    for (key, label), style in zip(risk_labels(risk).items(), (ESTIMATE, KDE, best), strict=True):
        ax.plot(risk.x[inside], risk.risks[key].mse[inside], label=label, **style)
    ax.set(xlim=view, ylim=(0, None))
    label_axes(ax, name, "Mean squared error")
    legend_above(figure, ax)


def risk_labels(risk: MiseComparison) -> dict[str, str]:
    return {
        "constrained": "Estimate",
        "unsharpened": "Ordinary KDE",
        "best KDE": f"KDE, best rule ({risk.best_rule})",
    }


def _draw_quantiles(ax: Axes, fit: Fit) -> int:
    """Draws every extreme point and a sample of the middle. Returns how many lie beyond the axes."""
    ordered, view = fit.facts.sample, view_of([fit], _TAIL_SPREADS)
    ranks = np.arange(fit.nobs)
    if fit.nobs > _MOST_MARKS:
        tail = np.geomspace(1, fit.nobs / 2, _MOST_MARKS // 3) - 1
        ranks = np.unique(np.r_[tail, fit.nobs - 1 - tail, np.linspace(0, fit.nobs - 1, _MOST_MARKS // 3)].astype(int))
    observed = ordered.ordered[ranks]
    ranks = ranks[(observed >= view[0]) & (observed <= view[1])]
    ax.plot(view, view, color=GREY, linewidth=0.7)
    _dots(ax, fit.ppf(ordered.levels[ranks]), ordered.ordered[ranks])
    ax.set(xlim=view, ylim=view)
    return int(np.sum((ordered.ordered < view[0]) | (ordered.ordered > view[1])))


@svg
def quantiles(figure: Figure, fit: Fit, name: str) -> None:
    """The Q–Q plot, which shows the tails, and beside it the P–P plot, which shows the middle."""
    left, right = figure.subplots(1, 2)
    figure.set_figheight(3.0)
    hidden = _draw_quantiles(left, fit)
    label_axes(
        left,
        "Quantile of the estimate" + (f"\n({counted(hidden, 'value')} beyond the axes)" if hidden else ""),
        f"Observed {name}",
    )
    left.locator_params(nbins=5)
    ordered = fit.facts.sample
    ranks = np.unique(np.linspace(0, fit.nobs - 1, _MOST_MARKS // 2).astype(int))
    right.plot([0, 1], [0, 1], color=GREY, linewidth=0.7)
    _dots(right, fit.cdf(ordered.ordered[ranks]), ordered.levels[ranks])
    label_axes(right, "Probability under the estimate", "Share of the data")


@svg
def overlay(figure: Figure, groups: GroupedFit, name: str) -> None:
    figure.set_figheight(3.0)
    draw_overlay(figure.subplots(), groups, name)


@svg
def ranges(figure: Figure, fits: Sequence[Fit], by: str, name: str) -> None:
    """A line for each group: its central 90%, its middle half, its median and its mode."""
    figure.set_figheight(0.9 + min(0.22 * len(fits), 7.3))
    ax, rows = figure.subplots(), np.arange(len(fits))
    first, low, median, high, last = np.array([fit.ppf([0.05, 0.25, 0.5, 0.75, 0.95]) for fit in fits]).T
    ax.hlines(rows, first, last, color=GREY, linewidth=0.8, label="Central 90%")
    ax.hlines(rows, low, high, color="#9db9d8", linewidth=5, label="Middle half")
    _dots(ax, median, rows, marker="|", markersize=7, mew=1.5, label="Median")
    _dots(ax, [fit.mode for fit in fits], rows, markersize=4, color=ACCENT, label="Mode")
    ax.set_yticks(rows, [abridged(group_label(fit.call.group), 40) for fit in fits], fontsize=7.5, **LITERAL)
    ax.set_ylim(len(fits) - 0.3, -0.7)
    label_axes(ax, name, by)
    legend_above(figure, ax)


def _size_for_panels(figure: Figure, count: int, columns: int, height: float) -> None:
    figure.set_figheight(0.55 + height * math.ceil(count / columns))


@svg
def facets(
    figure: Figure, fits: Sequence[Fit], bands: Sequence[Band | str], by: str, name: str, view: View | None
) -> None:
    is_joint = fits[0].facts.is_joint
    columns = 2 if is_joint or len(fits) in (1, 2, 4) else COLUMNS
    _size_for_panels(figure, len(fits), columns, 2.4 if is_joint else 1.6 if len(fits) > 6 else 1.8)
    axes = draw_facets(figure, fits, by, name, columns, view)
    if not is_joint:
        for ax, band in zip(axes, bands, strict=True):
            _shade(ax, band)
        _raise_ceiling(list(axes), bands)
        legend_above(figure, axes[0])


@svg
def quantile_facets(figure: Figure, fits: Sequence[Fit], by: str, name: str) -> None:
    columns = COLUMNS if len(fits) <= 6 else 5
    _size_for_panels(figure, len(fits), columns, 1.75 if columns == COLUMNS else 1.2)
    for ax, fit in zip(facet_grid(figure, fits, by, columns, shared=False), fits, strict=True):
        _draw_quantiles(ax, fit)
        ax.locator_params(nbins=3)
    figure.supxlabel("Quantile of the estimate", fontsize="medium")
    figure.supylabel(plain(f"Observed {name}"), fontsize="medium", **LITERAL)
