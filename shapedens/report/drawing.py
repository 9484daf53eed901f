"""What all drawings share: colours, literal labels, grids of panels, and the style of a report's figures."""

from __future__ import annotations

import io
import math
import re
import textwrap
import threading
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from shapedens.base.errors import ShapedensError
from shapedens.report.tables import plain

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Drawing = Callable[["Figure"], object]

# Held while a report changes what all threads share: matplotlib's settings, the warning filters or sys.stdout.
PROCESS_LOCK = threading.RLock()
MAX_PANELS = 100
WIDTH = 6.5  # inches, as the page's text
# The three differ in lightness and in dashes as well as in hue, so that they read in greyscale.
INK, ACCENT, GREY, PALE = "#173f6b", "#c0571a", "#5c6670", "#e4e7ea"
ESTIMATE: dict[str, Any] = {"color": INK, "linewidth": 1.6, "zorder": 4}
KDE: dict[str, Any] = {"color": ACCENT, "linewidth": 1.1, "linestyle": (0, (4, 2)), "zorder": 3.5}
DOTS: dict[str, Any] = {"linestyle": "none", "marker": "o", "markersize": 2.6, "mew": 0, "color": INK}
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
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


def render(draw: Drawing, height: float, image_format: str) -> bytes:
    """A report's figure as "svg", with its text drawn as paths, or as "png", whatever the user's settings are."""
    from matplotlib import font_manager, style
    from matplotlib.figure import Figure

    installed = {font.name for font in font_manager.fontManager.ttflist}
    fonts = ["DejaVu Sans", *sorted(filter(_EAST_ASIAN.match, installed))]  # for scripts that the first lacks
    content = io.BytesIO()
    with PROCESS_LOCK, style.context(["default", _STYLE, {"font.family": fonts}]):
        figure = Figure(figsize=(WIDTH, height), layout="constrained")
        draw(figure)
        figure.savefig(
            content, format=image_format, dpi=200, metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
        )
    return content.getvalue()


def new_axes() -> Axes:
    from matplotlib import pyplot

    return pyplot.subplots(layout="constrained")[1]


def facet_figure(count: int, ax: Axes | None) -> tuple[Figure, int]:
    """A new figure for `count` panels, and how many go in a row."""
    if ax is not None:
        raise ShapedensError("kind='facet' makes a figure of its own, so it takes no ax.")
    if count > MAX_PANELS:
        raise ShapedensError(f"kind='facet' draws at most {MAX_PANELS} groups; got {count:,}. Overlay them.")
    from matplotlib import pyplot

    columns = math.ceil(math.sqrt(count))
    size = (2.8 * columns + 0.6, 2.1 * math.ceil(count / columns) + 0.9)
    return pyplot.figure(figsize=size, layout="constrained"), columns


def panels(figure: Figure, by: str, labels: Sequence[str], columns: int, shared: bool = False) -> Any:
    """An array of panels, one for each label. They have titles if there is a factor, `by`."""
    count = len(labels)
    grid = figure.subplots(math.ceil(count / columns), columns, sharex=shared, sharey=shared, squeeze=False).ravel()
    for position in range(count, len(grid)):
        grid[position].remove()
        grid[max(position - columns, 0)].tick_params(labelbottom=True)
    width = int(12 * figure.get_figwidth() / columns)
    prefix = f"{by}: " if len(by) + 2 + max(map(len, labels)) <= width else ""
    for ax, label in zip(grid, labels if by else (), strict=False):
        title = textwrap.fill(abridged(prefix + label, 5 * width // 2), width, break_on_hyphens=False)
        ax.set_title(title, fontsize="medium", pad=3, **LITERAL)
    return grid[:count]


def abridged(label: str, most: int) -> str:
    """A label that would crowd out the drawing loses its middle, since names often differ only at the end."""
    label = plain(label)
    return label if len(label) <= most else f"{label[: most // 2]}…{label[-(most // 2 - 1) :]}"


def _lines(label: str) -> str:
    return "\n".join(map(plain, label.split("\n")))


def label_axes(ax: Axes, xlabel: str, ylabel: str = "Density") -> None:
    ax.set_xlabel(_lines(xlabel), **LITERAL)
    ax.set_ylabel(plain(ylabel), **LITERAL)


def label_figure(figure: Figure, xlabel: str, ylabel: str = "Density") -> None:
    figure.supxlabel(_lines(xlabel), fontsize="medium", **LITERAL)
    figure.supylabel(plain(ylabel), fontsize="medium", **LITERAL)


def legend_above(figure: Figure, ax: Axes) -> None:
    handles, labels = ax.get_legend_handles_labels()
    if handles:
        figure.legend(handles, labels, loc="outside upper center", ncols=len(handles), frameon=False)
