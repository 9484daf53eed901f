"""The verbs that every result has. Each hands the work to the result's presenter, or to its record."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from shapedens.base.arrays import Seed
from shapedens.report import SEED
from shapedens.report.settings import PlotOptions, Settings

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from numpy.typing import ArrayLike

    from shapedens.estimation.call import Call
    from shapedens.inference.bands.band import Band
    from shapedens.report.presenter import Presenter
    from shapedens.report.subject import Subject
    from shapedens.report.tables import Summary
    from shapedens.storage.records import Kept


class Presented(ABC):
    """A result that has a summary, a plot, a report and a file."""

    call: Call
    _record: Any  # what is kept of a single result
    _names: Any  # of its columns

    @abstractmethod
    def _subject(self) -> Subject[Any]: ...

    @property
    def _subject_name(self) -> str:
        return " and ".join(self._names)

    def _records(self) -> tuple[tuple[Any, ...], tuple[Any, ...], tuple[str, ...]]:
        """The records, their groups' keys, and the factors."""
        return (self._record,), (None,), ()

    def _kept(self) -> Kept:
        from shapedens.storage.records import Kept

        return Kept(*self._records(), self.call.arguments.get("formula"), self.call.learnt)

    def _draw(self, ax: Axes | None, options: PlotOptions) -> Any:
        return self._presenter(Settings()).plot(ax, options)

    def _presenter(self, settings: Settings) -> Presenter[Any]:
        from shapedens.report.kinds import presenter_for

        return presenter_for(self._subject(), settings)

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the curve, without the rows, for `shapedens.load`. An old file stays until the new one is complete.

        Parameters
        ----------
        path : str or Path
            A name that ends in .json.

        Returns
        -------
        Path
            Where the file is.

        Examples
        --------
        >>> fit = sd.fit_shape_constrained(sd.datasets.load("precip"))
        >>> sd.load(fit.save("rain.json")).median() == fit.median()
        True
        """
        from shapedens.storage.document import write

        return write(self._kept(), path)

    def summary(self) -> Summary:
        """Tables, and findings in sentences.

        Returns
        -------
        Summary
            It prints in a terminal, renders in a notebook, and has `as_text`, `as_html` and `as_latex`.

        Examples
        --------
        >>> print(sd.fit_shape_constrained(sd.datasets.load("precip")).summary())
        Density of inches
        ...
        """
        return self._presenter(Settings()).summary()

    def plot(
        self,
        ax: Axes | None = None,
        *,
        kind: str | None = None,
        band: Band | float | None = None,
        kde: bool | None = None,
        histogram: bool | None = None,
        rug: bool | None = None,
        logx: bool | None = None,
        **line_options: Any,
    ) -> Axes | np.ndarray:
        """Draw the estimate with the data.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw; by default, on a new figure. What it holds, its labels and its scale are kept.
        kind : str, optional
            For groups, "overlay", "ridge" or "facet". For two columns, "contour", "surface" or "mesh".
            "survival" draws the share above each value, over the Kaplan–Meier curve.
        band : bool, float or Band, optional
            True draws a 95% confidence band, and a number draws one of that level.
        kde, histogram, rug : bool, optional
            Whether to draw the ordinary KDE, a histogram and a tick for each value. By default a fit that has
            axes to itself gets all three.
        logx : bool, optional
            Whether the axis is logarithmic. By default it is for strongly skewed data.
        **line_options
            For the estimate's line, as in matplotlib's `plot`: `color`, `label`, `linewidth` and so on. For
            groups, `color` may be a list, or a dict from group to colour.

        Returns
        -------
        Axes or ndarray of Axes
            The axes, or for "facet" an array with those of each group.

        Examples
        --------
        >>> sd.fit_shape_constrained(sd.datasets.load("precip")).plot().get_xlabel()
        'inches'
        """
        from shapedens.report.fonts import use_installed_fonts, warn_of_missing

        axes = self._draw(ax, PlotOptions(kind, band, kde, histogram, rug, logx, line_options))
        warn_of_missing(use_installed_fonts(np.ravel(axes)[0].figure))
        return axes

    def report(
        self,
        path: str | os.PathLike[str],
        *,
        title: str | None = None,
        author: str | None = None,
        xlabel: str | None = None,
        intro: str | None = None,
        quantiles: ArrayLike | None = None,
        exceedance: ArrayLike | None = None,
        shortfall: ArrayLike | None = None,
        restricted_mean: ArrayLike | None = None,
        gini: bool = False,
        sections: Sequence[str] | None = None,
        template: str | os.PathLike[str] | None = None,
        level: float = 0.95,
        rng: Seed = SEED,
        n_jobs: int | None = None,
    ) -> Path:
        """Write a report. An existing file is replaced only once the new one is complete.

        Parameters
        ----------
        path : str or Path
            A name that ends in .pdf, .docx or .html.
        title, author : str, optional
            For the heading.
        xlabel : str, optional
            What to call the variable, with its units.
        intro : str, optional
            Your own text, which opens the report as it is typed. A blank line starts a paragraph.
        quantiles : array_like, optional
            The probabilities of the quantiles to lead with, such as [0.5, 0.99].
        exceedance, shortfall, restricted_mean : array_like, optional
            More figures to lead with, as for `conf_int`.
        gini : bool
            Whether the Gini index is among them.
        sections : list of str, optional
            Which sections appear, and their order; by default, all that apply. "answers" stands for those that
            are not technical.
        template : str or Path, optional
            A Jinja template that extends report.html, for HTML and PDF.
        level : float
            The confidence level of bands and intervals.
        rng : int or numpy.random.Generator
            The seed for resampling, which the report prints.
        n_jobs : int, optional
            Processes for resampling. The numbers do not depend on it.

        Returns
        -------
        Path
            Where the report is.

        Examples
        --------
        >>> fit = sd.fit_shape_constrained(sd.datasets.load("precip"))
        >>> fit.report("rain.html", title="Rainfall", sections=["data"]).name
        'rain.html'
        """
        from shapedens.report.writing import check_destination, checked_settings, write_report

        destination = check_destination(path)
        figures = {"exceedance": exceedance, "shortfall": shortfall, "restricted_mean": restricted_mean}
        settings = checked_settings(xlabel, sections, level, rng, n_jobs, quantiles=quantiles, gini=gini, **figures)
        presenter = self._presenter(settings)
        write_report(presenter, destination, template, intro, fit=self, title=title, author=author)
        return destination
