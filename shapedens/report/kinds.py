"""The one place that picks the presenter for a density."""

from shapedens.estimation.estimator import Estimate
from shapedens.report.column.presenter import ColumnPresenter
from shapedens.report.density import DensityPresenter
from shapedens.report.joint import JointPresenter
from shapedens.report.settings import Settings
from shapedens.report.subject import Subject


def density_presenter(subject: Subject[Estimate], settings: Settings) -> DensityPresenter:
    return (ColumnPresenter if subject.fits[0].sample.dim == 1 else JointPresenter)(subject, settings)
