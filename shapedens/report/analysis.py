"""Everything that a report resamples, each worked out once and only if a section asks for it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from shapedens.base.errors import ShapedensError
from shapedens.base.progress import progress_bar
from shapedens.inference.band import Band
from shapedens.inference.risk import MiseComparison
from shapedens.report.verdicts import Verdict, judge_unimodality
from shapedens.results.fit import Fit
from shapedens.results.grouped import GroupedFit, fits_of

T = TypeVar("T")

MAX_SHOWN = 48  # groups with a panel, a band and a MISE comparison; the tables and tests cover all
_GROUP_SIMULATIONS = 600  # shared among the groups
_GROUP_BUDGET = 200_000  # observations fitted in those simulations


@dataclass(frozen=True, eq=False)
class Analysis:
    """Lists have an entry for each fit shown: the result, or a sentence on why there is none."""

    result: Fit | GroupedFit
    name: str
    level: float
    seed: int
    n_jobs: int | None
    sections: tuple[str, ...]

    @cached_property
    def fits(self) -> list[Fit]:
        return fits_of(self.result)

    @property
    def shown(self) -> list[Fit]:
        return self.fits[:MAX_SHOWN]

    @cached_property
    def verdicts(self) -> list[Verdict]:
        return judge_unimodality(self.fits, self.seed, self.n_jobs)

    @cached_property
    def bands(self) -> list[Band | str]:
        if self.fits[0].facts.is_joint:
            return ["bands are for a single column."] * len(self.shown)
        return self._each("Bands", lambda fit: fit.confidence_band(self.level, rng=self.seed, n_jobs=self.n_jobs))

    @cached_property
    def intervals(self) -> list[tuple[float, float] | str]:
        return self._each("Modes", lambda fit: fit.mode_interval(self.level, rng=self.seed, n_jobs=self.n_jobs))

    @cached_property
    def risks(self) -> list[MiseComparison | str]:
        n_sim = None
        if len(self.shown) > 1:
            affordable = _GROUP_BUDGET // sum(fit.nobs for fit in self.shown)
            n_sim = max(min(_GROUP_SIMULATIONS // len(self.shown) + 20, affordable, 200), 6)
        return self._each("MISE", lambda fit: fit.compare_mise(n_sim=n_sim, rng=self.seed, n_jobs=self.n_jobs))

    def _each(self, label: str, work: Callable[[Fit], T]) -> list[T | str]:
        outcomes: list[T | str] = []
        with progress_bar(len(self.shown), label) as bar:
            for fit in self.shown:
                try:
                    outcomes.append(work(fit))
                except ShapedensError as error:
                    outcomes.append(str(error))
                bar.update(1)
        return outcomes
