"""From a drawing to the image in a report."""

from __future__ import annotations

import gc
import io
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import numpy as np

from shapedens.report.drawing import GREY
from shapedens.report.fonts import use_installed_fonts
from shapedens.report.lettering import wrap_names, write_ticks_in_full

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Drawing = Callable[["Figure"], object]

_LOCK = threading.RLock()
_SIDES = ("left", "right", "bottom", "top")
WIDTH = 6.5  # inches, as the page's text
_STYLE = {
    "font.size": 8.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.linewidth": 0.6,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": "#222222",
    "ytick.labelcolor": "#222222",
    "legend.frameon": False,
    "svg.fonttype": "path",
    "svg.hashsalt": "shapedens",
}


@contextmanager
def alone() -> Iterator[None]:
    """While a report changes what all threads share: matplotlib's settings, Pango's fonts or sys.stdout.

    Layout makes millions of small objects, and collecting them as it goes would take a third of its time.
    """
    with _LOCK:
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            yield
        finally:
            if was_collecting:
                gc.enable()


def render(draw: Drawing, height: float, image_format: str) -> tuple[bytes, set[str]]:
    """A report's figure as "svg" or "png", whatever the user's settings are, and the characters that no font has."""
    from matplotlib import style
    from matplotlib.figure import Figure
    from matplotlib.layout_engine import ConstrainedLayoutEngine

    content = io.BytesIO()
    with alone(), style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")  # the report warns once
        figure = Figure(figsize=(WIDTH, height), layout="constrained")
        draw(figure)
        for ax in figure.axes:
            write_ticks_in_full(ax)
            _lighten(ax)
        missing = use_installed_fonts(figure)
        wrap_names(figure)
        ConstrainedLayoutEngine().execute(figure)
        figure.set_layout_engine(None)  # or saving would draw the figure twice
        figure.savefig(
            content, format=image_format, dpi=200, metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
        )
    return content.getvalue(), missing


def _lighten(ax: Axes) -> None:
    """The same picture from fewer and shorter paths, since a PDF's time goes by their number and length."""
    from matplotlib.collections import PolyCollection
    from matplotlib.path import Path

    ax.autoscale_view()
    for area in (each for each in ax.collections if isinstance(each, PolyCollection)):
        to_page = area.get_transform()  # matplotlib simplifies lines, but not areas
        outlines = (Path(to_page.transform(path.vertices)).cleaned(simplify=True) for path in area.get_paths())
        area.set_verts([to_page.inverted().transform(np.asarray(outline.vertices)[:-1]) for outline in outlines])
    for axis in ax.xaxis, ax.yaxis:
        look = axis.get_tick_params()
        if not axis.get_label_text():
            axis.set_label_coords(0.5, 0.5)  # spares finding a place for it
            axis.set_visible(any(look.get(side + end) for side in ("", "label") for end in _SIDES))
