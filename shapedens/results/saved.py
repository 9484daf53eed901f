"""Results that were loaded from a file. They have their curves, and no rows."""

from __future__ import annotations

from typing import Any, NoReturn

import numpy as np

from shapedens.base.errors import ShapedensError
from shapedens.base.files import FilePath
from shapedens.estimation.call import Call
from shapedens.report.settings import PlotOptions
from shapedens.results.chart import Chart, GroupedCharts
from shapedens.results.curve import Curve, GroupedCurves
from shapedens.results.fit import Fit
from shapedens.results.grouped import GroupedFit
from shapedens.results.presented import Presented
from shapedens.storage.document import read
from shapedens.storage.records import ChartRecord, CurveRecord, FitRecord, Record


def _no_rows(*_: Any) -> NoReturn:
    raise ShapedensError(
        "This needs the rows, which a saved result does not have. It can be evaluated, sampled, scored and plotted. "
        "For intervals, tests, summaries and reports, fit the data again."
    )


def _kept(name: str) -> Any:
    return property(lambda self: getattr(self._record, name))


class _Loaded(Presented):
    _subject = _no_rows

    def _draw(self, ax: Any, options: PlotOptions) -> Any:
        from shapedens.report.saved import plot_saved

        return plot_saved(self._kept(), ax, options)


class _WithoutRows(_Loaded):
    sample: Any = property(_no_rows)
    estimate: Any = property(_no_rows)
    nobs: Any = _kept("nobs")
    _names: Any = _kept("names")

    def __init__(self, record: Record, call: Call) -> None:
        self._record, self.call = record, call

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self._subject_name}: {self._record.shape}, n = {self.nobs:,}>"


class SavedFit(_WithoutRows, Fit):
    _record: FitRecord
    _unlabelled = _kept("density")
    discrete, constraint, converged = _kept("discrete"), _kept("constraint"), _kept("converged")
    objective_value, loglik = _kept("objective_value"), _kept("loglik")

    @property
    def bandwidth(self) -> Any:
        return np.array(width) if isinstance(width := self._record.bandwidth, tuple) else width


class SavedCurve(_WithoutRows, Curve):
    _record: CurveRecord
    _curve, shape, converged = _kept("curve"), _kept("shape"), _kept("converged")
    smoothing, edf = _kept("smoothing"), _kept("edf")


class SavedChart(_WithoutRows, Chart):
    _record: ChartRecord
    _centiles = _kept("centiles")


class SavedGroupedFit(_Loaded, GroupedFit):
    pass


class SavedGroupedCurves(_Loaded, GroupedCurves):
    pass


class SavedGroupedCharts(_Loaded, GroupedCharts):
    pass


_KINDS: dict[type, tuple[Any, Any]] = {
    FitRecord: (SavedFit, SavedGroupedFit),
    CurveRecord: (SavedCurve, SavedGroupedCurves),
    ChartRecord: (SavedChart, SavedGroupedCharts),
}


def load(path: FilePath) -> Any:
    """Open a result that `save` wrote. The file holds numbers and text, and none of it is run.

    Parameters
    ----------
    path : str or Path
        The file.

    Returns
    -------
    Fit, Curve or Chart, or groups of them
        It evaluates, samples, scores and plots as the original did. What needs the rows is an error.

    Examples
    --------
    >>> path = sd.fit_shape_constrained(sd.datasets.load("rivers")).save("rivers.json")
    >>> sd.load(path)
    <SavedFit of miles: unimodal, n = 141>
    """
    kept = read(path)
    single, grouped = _KINDS[type(kept.records[0])]
    call = Call({"formula": kept.formula}, learnt=kept.learnt)
    results = {key: single(record, call) for key, record in zip(kept.keys, kept.records, strict=True)}
    return grouped(results, kept.factors, call) if kept.factors else results[kept.keys[0]]
