"""The facts and the resampling that a presenter of one column draws on, each worked out once and only if needed."""

from collections.abc import Sequence
from functools import cached_property

from shapedens.inference.band import Band
from shapedens.inference.bands import confidence_band, mode_interval
from shapedens.report.column.facts import Facts
from shapedens.report.column.verdicts import Verdict, judge_unimodality
from shapedens.report.density import DensityPresenter
from shapedens.report.wording import Ruler, about


class Analysis(DensityPresenter):
    """A list of results has an entry for each fit that is shown: the result, or a sentence on why there is none."""

    @cached_property
    def facts(self) -> list[Facts]:
        return list(map(Facts, self.fits))

    @cached_property
    def ruler(self) -> Ruler:
        """The finest of the groups' rulers, so that a column has one number of decimals."""
        return min((fit.ruler for fit in self.facts), key=lambda ruler: ruler.spread)

    def on_scale(self, words: str) -> str:
        return self.fits[0].estimator.scale.qualify(words)

    @cached_property
    def verdicts(self) -> list[Verdict]:
        return judge_unimodality([fit.working.sample for fit in self.fits], self.settings)

    @cached_property
    def bands(self) -> Sequence[Band | str]:
        settings = self.settings
        return self.for_each_shown("Bands", lambda fit: confidence_band(fit, settings.level, **settings.resampling))

    @cached_property
    def intervals(self) -> Sequence[tuple[float, float] | str]:
        settings = self.settings
        return self.for_each_shown("Modes", lambda fit: mode_interval(fit, settings.level, **settings.resampling))

    def test_notes(self) -> list[str]:
        return self.subject.merged(
            about("test", verdict.test.notes) if verdict.test else [f"Unimodality was not tested. {verdict.reason}"]
            for verdict in self.verdicts
        )
