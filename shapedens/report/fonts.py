"""Installed fonts for users' text in any script."""

from __future__ import annotations

import contextlib
import warnings
from functools import cache
from typing import TYPE_CHECKING, Any

from shapedens.base.errors import ShapedensWarning

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_NAMED = 10  # characters, in a warning


@cache
def _characters(path: str) -> frozenset[str]:
    from matplotlib.ft2font import FT2Font

    with contextlib.suppress(OSError, RuntimeError):  # not a font that FreeType reads
        return frozenset(map(chr, FT2Font(path).get_charmap()))
    return frozenset()


def fonts_for(text: str, first: Any = "DejaVu Sans") -> tuple[list[str], set[str]]:
    """The files of installed fonts for the characters that the `first` font lacks, and those that none has.

    The system is asked, since matplotlib's own list misses fonts that were installed after it.
    """
    from matplotlib import font_manager

    missing = {character for character in set(text) if character.isprintable() and not character.isascii()}
    missing, found = missing and missing - _characters(font_manager.findfont(first)), []
    installed = font_manager.findSystemFonts() if missing else []
    for path in sorted(installed, key=lambda path: ("Sans" not in path, "Bold" in path, len(path), path)):
        if missing and missing & _characters(path):
            found.append(path)
            missing -= _characters(path)
    return found, missing


def use_installed_fonts(figure: Figure) -> set[str]:
    """Let each text fall back on fonts that have its characters. Gives those that no font has."""
    from matplotlib import font_manager

    texts = [*figure.texts]
    for ax in figure.axes:  # `findobj` would make every tick, which doubles the time of a figure
        is_named = hasattr(ax.yaxis.get_major_locator(), "locs")
        texts += [ax.title, ax.xaxis.label, ax.yaxis.label, *ax.texts, *(ax.get_yticklabels() if is_named else ())]
    for box in filter(None, [*figure.legends, *(ax.get_legend() for ax in figure.axes)]):
        texts += [box.get_title(), *box.get_texts()]
    if not (texts := [text for text in texts if not text.get_text().isascii()]):
        return set()
    paths, missing = fonts_for("".join(text.get_text() for text in texts), texts[0].get_fontproperties())
    for path in paths:
        with contextlib.suppress(NotImplementedError):  # a font of bitmaps, as for emoji
            if path not in {font.fname for font in font_manager.fontManager.ttflist}:
                font_manager.fontManager.addfont(path)
            for text in texts:
                text.set_fontfamily([*text.get_fontfamily(), font_manager.get_font(path).family_name])
    return missing


def warn_of_missing(characters: set[str]) -> None:
    if characters:
        warnings.warn(
            f"No installed font has the characters {' '.join(sorted(characters)[:_MOST_NAMED])}, so they show as "
            "boxes. Install a font for that script, such as one of the Noto family.",
            ShapedensWarning,
            stacklevel=4,
        )
