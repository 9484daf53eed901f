"""What all drawings share: colours, literal labels, grids of panels and legends."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from shapedens.base.display import LITERAL
from shapedens.base.errors import ShapedensError
from shapedens.report.tables import plain

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


_MOST_PANELS, _MOST_IN_LEGEND = 100, 30
# The three differ in lightness and in dashes as well as in hue, so that they read in greyscale.
INK, ACCENT, GREY, PALE, BAND = "#173f6b", "#c0571a", "#5c6670", "#e4e7ea", "#4f86c0"
ESTIMATE: dict[str, Any] = {"color": INK, "linewidth": 1.6, "zorder": 4}
KDE: dict[str, Any] = {"color": ACCENT, "linewidth": 1.1, "linestyle": (0, (4, 2)), "zorder": 3.5}
DOTS: dict[str, Any] = {"linestyle": "none", "marker": "o", "markersize": 2.6, "mew": 0, "color": INK}
COLOURS = (INK, ACCENT, "#2a8a6b", "#8a4f9e", "#222222", "#3b93c9", "#b08a00")
_DASHES = ("-", (0, (5, 2)), (0, (1, 1.3)), (0, (6, 1.5, 1, 1.5)), (0, (2.5, 2.5)), (0, (6, 1.3, 1, 1.3, 1, 1.3)))


def facet_figure(count: int, ax: Axes | None) -> tuple[Figure, int]:
    """A new figure for `count` panels, and how many go in a row."""
    if ax is not None:
        raise ShapedensError("kind='facet' makes a figure of its own, so it takes no ax.")
    if count > _MOST_PANELS:
        raise ShapedensError(f"kind='facet' draws at most {_MOST_PANELS} groups; got {count:,}. Overlay them.")
    from matplotlib import pyplot

    columns = math.ceil(math.sqrt(count))
    size = (2.8 * columns + 0.6, 2.1 * math.ceil(count / columns) + 0.9)
    return pyplot.figure(figsize=size, layout="constrained"), columns


def panels(figure: Figure, by: str, labels: Sequence[str], columns: int, shared: bool = False) -> Any:
    """An array of panels, one for each label. They have titles if there is a factor, `by`."""
    count = len(labels)
    grid = figure.subplots(math.ceil(count / columns), columns, sharex=shared, sharey=shared, squeeze=False).ravel()
    for ax in grid if shared else ():
        ax.label_outer(remove_inner_ticks=True)
    for position in range(count, len(grid)):
        grid[position].remove()
        grid[max(position - columns, 0)].tick_params(bottom=True, labelbottom=True)
    width = int(12 * figure.get_figwidth() / columns)
    prefix = f"{by}: " if len(by) + 2 + max(map(len, labels)) <= width else ""
    for ax, label in zip(grid, labels if by else (), strict=False):
        title = textwrap.fill(abridged(prefix + label, 5 * width // 2), width, break_on_hyphens=False)
        ax.set_title(title, fontsize="medium", pad=3, y=1, **LITERAL)
    return grid[:count]


def abridged(label: str, most: int) -> str:
    """A label that would crowd out the drawing loses its middle, since names often differ only at the end."""
    label = plain(label)
    return label if len(label) <= most else f"{label[: most // 2]}…{label[-(most // 2 - 1) :]}"


def _lines(label: str) -> str:
    return "\n".join(map(plain, label.split("\n")))


def label_axes(ax: Axes, xlabel: str, ylabel: str = "Density", keep: bool = False) -> None:
    """With `keep`, a label that the axes have already stays."""
    for axis, label in ((ax.xaxis, _lines(xlabel)), (ax.yaxis, plain(ylabel))):
        if not (keep and axis.get_label_text()):
            axis.set_label_text(label, **LITERAL)


def label_figure(figure: Figure, xlabel: str, ylabel: str = "Density") -> None:
    figure.supxlabel(_lines(xlabel), fontsize="medium", **LITERAL)
    figure.supylabel(plain(ylabel), fontsize="medium", **LITERAL)


def line_styles(
    options: Mapping[str, Any], keys: Sequence[Hashable], first: int = 0, distinct: bool = False
) -> list[dict[str, Any]]:
    """The user's line `options` for each group. `distinct` lines get colours and dashes, from the `first` on."""
    from matplotlib import cbook, colors, lines

    try:
        shared = cbook.normalize_kwargs(dict(options), lines.Line2D)
        given = shared.pop("color", None)
        if given is None or colors.is_color_like(given) or isinstance(given, str):
            colours = [given] * len(keys)
        else:
            colours = [given[key if isinstance(given, Mapping) else j % len(given)] for j, key in enumerate(keys)]
        styles: list[dict[str, Any]] = []
        for j, colour in enumerate(colours, first):
            own = {"color": COLOURS[j % len(COLOURS)], "linestyle": _DASHES[j % len(_DASHES)]} if distinct else {}
            thin = {"linewidth": 0.9} if len(keys) > 10 else {}
            styles.append(own | thin | shared | ({} if colour is None else {"color": colour}))
            lines.Line2D([], [], **styles[-1])
    except KeyError as error:
        raise ShapedensError(f"color has no entry for the group {error}.") from None
    except (AttributeError, TypeError, ValueError, ZeroDivisionError) as error:
        raise ShapedensError(f"The line cannot be drawn with the options {dict(options)}: {error}") from None
    return styles


def _entries(axes: Sequence[Axes], first: Sequence[Any] = ()) -> dict[str, Any]:
    """A legend's labels and handles, each label once. Those `first` stay even if they start with an underscore."""
    entries = {str(handle.get_label()): handle for handle in first}
    for ax in axes:
        for handle, label in zip(*ax.get_legend_handles_labels(), strict=True):
            entries.setdefault(label, handle)
    return entries


def legend(ax: Axes, title: str = "", first: Sequence[Any] = (), loc: Any = None) -> None:
    from matplotlib import rcParams
    from matplotlib.font_manager import FontProperties

    if len(first) > _MOST_IN_LEGEND:
        return
    entries = _entries([ax], first)
    room = max(72 * min(ax.bbox.width / 18, ax.bbox.height / 16) / ax.figure.dpi, 5)  # points, for a small panel
    size = min(FontProperties(size=rcParams["legend.fontsize"]).get_size_in_points(), room)
    look: dict[str, Any] = {"fontsize": size, "title_fontsize": size, "handlelength": 3, "frameon": False}
    box = ax.legend(entries.values(), [" "] * len(entries), loc=loc, ncols=len(entries) // 11 + 1, **look)
    for text, (label, handle) in zip(box.get_texts(), entries.items(), strict=True):
        text.set(text=plain(label), **LITERAL if handle in first else {})
    box.set_title(plain(title))
    box.get_title().set(**LITERAL)
    _clear_of_curves(ax, box)


def _clear_of_curves(ax: Axes, box: Any) -> None:
    """Where a panel has no free corner for the legend, make room above the curves."""
    ax.autoscale_view()
    area = box.get_window_extent()
    paths = (line.get_transform().transform_path(line.get_path()) for line in ax.lines if line.get_gid() == "estimate")
    if ax.get_yscale() == "linear" and any(path.intersects_bbox(area, filled=False) for path in paths):
        share, (low, high) = min(area.height / ax.bbox.height, 0.6), ax.dataLim.intervaly
        ax.update_datalim([(ax.dataLim.x0, low + (high - low) / (0.97 - share))])
        ax.autoscale_view()


def legend_above(figure: Figure, *axes: Axes) -> None:
    if entries := _entries(axes):
        spacing: dict[str, Any] = {"ncols": len(entries), "columnspacing": 1.1, "handlelength": 1.6}
        figure.legend(entries.values(), list(entries), loc="outside upper center", frameon=False, **spacing)
