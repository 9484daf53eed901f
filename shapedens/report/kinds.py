"""The one place that picks the presenter for a density."""

from shapedens.estimation.estimator import Estimate
from shapedens.report.column.presenter import ColumnPresenter
from shapedens.report.density import DensityPresenter
from shapedens.report.joint import BivariateKernelPresenter, JointPresenter
from shapedens.report.settings import Settings
from shapedens.report.subject import Subject


def density_presenter(subject: Subject[Estimate], settings: Settings) -> DensityPresenter:
    first = subject.fits[0]
    if first.sample.dim == 1:
        return ColumnPresenter(subject, settings)
    return (BivariateKernelPresenter if first.bandwidth else JointPresenter)(subject, settings)
