"""The default test of unimodality for one fit or for many, as summaries and reports show it."""

from collections.abc import Sequence
from dataclasses import dataclass

from shapedens.data.sample import Sample
from shapedens.inference.replicate import MAX_RESAMPLES
from shapedens.inference.unimodality import UnimodalityTest, unimodality_test
from shapedens.report.column.facts import SIGNIFICANCE
from shapedens.report.presenter import attempts
from shapedens.report.settings import Settings

_MANY_GROUPS = 50
_SCREENING_RESAMPLES = 199


@dataclass(frozen=True)
class Verdict:
    """A test with its Holm-adjusted p-value, or the reason why there is none."""

    test: UnimodalityTest | None = None
    adjusted: float = 1.0
    reason: str | None = None

    @property
    def rejects(self) -> bool:
        return self.adjusted <= SIGNIFICANCE


def judge_unimodality(samples: Sequence[Sample], settings: Settings) -> list[Verdict]:
    outcomes = attempts("Testing unimodality", lambda sample: _test(sample, len(samples), settings), samples)
    adjusted = [outcome.pvalue for outcome in outcomes if not isinstance(outcome, str)]
    if len(adjusted) > 1:
        from statsmodels.stats.multitest import multipletests

        adjusted = multipletests(adjusted, method="holm")[1].tolist()
    remaining = iter(adjusted)
    return [
        Verdict(reason=outcome) if isinstance(outcome, str) else Verdict(outcome, next(remaining))
        for outcome in outcomes
    ]


def _test(sample: Sample, n_tests: int, settings: Settings) -> UnimodalityTest:
    """A p-value cannot fall below 1 / (1 + resamples), so a small one gets the resamples that Holm needs."""
    n_boot = _SCREENING_RESAMPLES if n_tests > _MANY_GROUPS else None
    test = unimodality_test(sample, n_boot=n_boot, **settings.resampling)
    needed = min(round(2 * n_tests / SIGNIFICANCE), MAX_RESAMPLES)
    while test.n_boot < needed and test.pvalue * (1 + test.n_boot) < 3.5:
        test = unimodality_test(sample, n_boot=min(8 * test.n_boot, needed), **settings.resampling)
    return test
