"""Drawing groups, on one axes or on one each."""

import math
import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from shapedens.base.errors import ShapedensError, match_name
from shapedens.report.plot import LITERAL, View, beyond_view, curve, draw_fit, label_axes, new_axes, view_of
from shapedens.report.tables import plain
from shapedens.results.fit import Fit
from shapedens.results.grouped import GroupedFit, group_label

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MAX_PANELS = 100
MAX_LEGEND = 30
_COLOURS = ("#173f6b", "#c0571a", "#2a8a6b", "#8a4f9e", "#222222", "#3b93c9", "#b08a00")
_DASHES = (
    "-",
    (0, (5, 2)),
    (0, (1, 1.3)),
    (0, (6, 1.5, 1, 1.5)),
    (0, (2.5, 2.5)),
    (0, (6, 1.3, 1, 1.3, 1, 1.3)),
)


def plot_groups(groups: GroupedFit, ax: "Axes | None", kind: str | None) -> Any:
    joint = groups.first.facts.is_joint
    kind = match_name("kind", kind or ("facet" if joint else "overlay"), ["facet"] if joint else ["overlay", "facet"])
    if kind == "overlay":
        return draw_overlay(ax or new_axes(), groups, groups.first.sample.name)
    if ax is not None:
        raise ShapedensError("kind='facet' makes a figure of its own, so it takes no ax.")
    if len(groups) > MAX_PANELS:
        raise ShapedensError(f"kind='facet' draws at most {MAX_PANELS} groups; got {len(groups):,}. Overlay them.")
    from matplotlib import pyplot

    columns = math.ceil(math.sqrt(len(groups)))
    size = (2.8 * columns + 0.6, 2.1 * math.ceil(len(groups) / columns) + 0.9)
    fits, figure = list(groups.values()), pyplot.figure(figsize=size, layout="constrained")
    axes = draw_facets(figure, fits, groups.by, groups.first.sample.name, columns, None if joint else shared_view(fits))
    legend_above(figure, axes[0])
    return axes


def draw_overlay(ax: "Axes", groups: GroupedFit, name: str) -> "Axes":
    fits = list(groups.values())
    view = view_of(fits)
    lines = [
        ax.plot(
            *curve(fit.facts.density, view),
            color=_COLOURS[j % len(_COLOURS)],
            linestyle=_DASHES[j % len(_DASHES)],
            linewidth=1.6 if len(fits) <= 10 else 0.9,
            label=plain(group_label(fit.call.group)),
        )[0]
        for j, fit in enumerate(fits)
    ]
    ax.set_xlim(view)
    ax.set_ylim(bottom=0)
    label_axes(ax, name + beyond_view(fits, view))
    if len(fits) <= MAX_LEGEND:
        # The names go in afterwards, since a legend would drop one that starts with an underscore.
        legend = ax.legend(lines, [" "] * len(lines), frameon=False, handlelength=3, ncols=math.ceil(len(fits) / 10))
        for text, line in zip(legend.get_texts(), lines, strict=True):
            text.set(text=line.get_label(), **LITERAL)
        legend.set_title(plain(groups.by))
        legend.get_title().set(**LITERAL)
    return ax


def abridged(label: str, most: int) -> str:
    """A label that would crowd out the drawing loses its middle, since names often differ only at the end."""
    label = plain(label)
    return label if len(label) <= most else f"{label[: most // 2]}…{label[-(most // 2 - 1) :]}"


def shared_view(fits: Sequence[Fit]) -> View | None:
    """One axis for all panels, unless that would squeeze some group into a spike."""
    low, high = view_of(fits)
    narrowest = min(fit.facts.quartiles[2] - fit.facts.quartiles[0] for fit in fits)
    return (low, high) if high - low < 60 * narrowest else None


def facet_grid(figure: "Figure", fits: Sequence[Fit], by: str, columns: int, shared: bool) -> Any:
    """An array of titled panels, one for each fit."""
    grid = figure.subplots(math.ceil(len(fits) / columns), columns, sharex=shared, sharey=shared, squeeze=False).ravel()
    for position in range(len(fits), len(grid)):
        grid[position].remove()
        grid[max(position - columns, 0)].tick_params(labelbottom=True)
    width = int(12 * figure.get_figwidth() / columns)
    labels = [group_label(fit.call.group) for fit in fits]
    prefix = f"{by}: " if len(by) + 2 + max(map(len, labels)) <= width else ""
    for ax, label in zip(grid, labels, strict=False):
        title = textwrap.fill(abridged(prefix + label, 5 * width // 2), width, break_on_hyphens=False)
        ax.set_title(title, fontsize="medium", pad=3, **LITERAL)
    return grid[: len(fits)]


def draw_facets(figure: "Figure", fits: Sequence[Fit], by: str, name: str, columns: int, view: View | None) -> Any:
    """Draw each fit on a panel, all with the same axes if there is a `view`, and return the panels."""
    panels = facet_grid(figure, fits, by, columns, shared=view is not None)
    for ax, fit in zip(panels, fits, strict=True):
        if fit.facts.is_joint:
            fit.plot(ax)
        else:
            draw_fit(ax, fit, view or view_of([fit]))
            ax.locator_params(nbins=4)
    if not fits[0].facts.is_joint:
        figure.supxlabel(plain(name) + (beyond_view(fits, view) if view else ""), fontsize="medium", **LITERAL)
        figure.supylabel("Density", fontsize="medium")
    return panels


def legend_above(figure: "Figure", ax: "Axes") -> None:
    handles, labels = ax.get_legend_handles_labels()
    if handles:
        figure.legend(handles, labels, loc="outside upper center", ncols=len(handles), frameon=False)
