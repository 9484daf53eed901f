"""The one place that picks the presenter for a result."""

from typing import Any

from shapedens.estimation.charts import ChartEstimate
from shapedens.estimation.estimator import Estimate
from shapedens.report.chart import ChartPresenter
from shapedens.report.column.presenter import ColumnPresenter
from shapedens.report.curve import CurvePresenter
from shapedens.report.joint import BivariateKernelPresenter, JointPresenter
from shapedens.report.presenter import Presenter
from shapedens.report.settings import Settings
from shapedens.report.subject import Subject


def presenter_for(subject: Subject[Any], settings: Settings) -> Presenter[Any]:
    first = subject.fits[0]
    if isinstance(first, ChartEstimate):
        return ChartPresenter(subject, settings)
    if not isinstance(first, Estimate):
        return CurvePresenter(subject, settings)
    if first.sample.dim == 1:
        return ColumnPresenter(subject, settings)
    return (BivariateKernelPresenter if first.bandwidth else JointPresenter)(subject, settings)
