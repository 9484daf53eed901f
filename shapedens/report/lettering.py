"""A report's figure has a fixed size, so its names and numbers are made to fit their room."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator
from typing import TYPE_CHECKING

from shapedens.report.drawing import abridged
from shapedens.report.wording import round_places, tick_labels

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.text import Text

_DIGITS_IN_AN_INCH = 13


def wrap_names(figure: Figure) -> None:
    for ax in figure.axes:  # a panel's title is wrapped already
        ax.title.set_fontsize(float(ax.title.get_fontsize()) / _excess(ax.title, ax.bbox.width))
    for text, room, lines in _rooms(figure):
        name = text.get_text()
        length = max(map(len, name.split("\n")))
        while length > 4 and (excess := _excess(text, room)) > 1:
            length = max(min(int(length / excess), length - 1), 4)
            text.set_text("\n".join(_wrapped(line, length, lines) for line in name.split("\n")))


def _wrapped(name: str, length: int, lines: int) -> str:
    return textwrap.fill(abridged(name, lines * length), length, break_on_hyphens=False)


def _excess(text: Text, room: float) -> float:
    """How many times too long it is, or 1."""
    if max(map(len, text.get_text().split("\n"))) * float(text.get_fontsize()) * text.figure.dpi / 72 < room:
        return 1  # no letter is wider than an em, and measuring is slow
    box = text.get_window_extent()
    return max((box.height if text.get_rotation() % 180 else box.width) / room, 1)


def _rooms(figure: Figure) -> Iterator[tuple[Text, float, int]]:
    """Each text that may hold a name, its length at most in pixels, and about how many lines it may take."""
    for text in figure.texts:
        yield text, 0.9 * (figure.bbox.height if text.get_rotation() else figure.bbox.width), 2
    for ax in figure.axes:
        yield from [(ax.xaxis.label, 0.95 * ax.bbox.width, 2), (ax.yaxis.label, ax.bbox.height, 2)]
        if box := ax.get_legend():
            yield from (
                (text, min(0.65 * ax.bbox.width, 0.29 * figure.bbox.width), 1)
                for text in (box.get_title(), *box.get_texts())
            )


def write_ticks_in_full(ax: Axes) -> None:
    """As the tables write numbers, and with no factor or offset in a corner."""
    from matplotlib import rcParams, ticker

    class InFull(ticker.Formatter):
        def __call__(self, x: float, pos: int | None = None) -> str:
            return self.format_ticks([x])[0]

        def format_ticks(self, values: list[float]) -> list[str]:
            return [text.replace("-", "−") for text in tick_labels(values)]

    for axis in ax.xaxis, ax.yaxis:
        if type(axis.get_major_formatter()) is ticker.ScalarFormatter:
            axis.set_major_formatter(InFull())
    if type(ax.xaxis.get_major_formatter()) is InFull and type(ax.xaxis.get_major_locator()) is ticker.AutoLocator:
        longest, room = max(map(len, tick_labels(ax.get_xticks()))), _DIGITS_IN_AN_INCH * ax.bbox.width / ax.figure.dpi
        if room < (longest + 2) * len(ax.get_xticks()):
            ax.locator_params("x", nbins=max(int(room / (longest + 2)), 2))
        if room < 3 * longest:  # only the two outer numbers, and smaller
            ticks = round_places(*ax.get_xlim(), 6)
            ax.set_xticks(ticks[[0, -1]])
            ax.tick_params("x", labelsize=rcParams["font.size"] * min(room / (2.2 * longest), 1))
