"""The default test of unimodality for one fit or for many, as summaries and reports show it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from shapedens.base.errors import ShapedensError
from shapedens.base.progress import progress_bar
from shapedens.inference.replicate import MAX_RESAMPLES
from shapedens.report.facts import SIGNIFICANCE
from shapedens.results.fit import Fit

_MANY_GROUPS = 50
_SCREENING_RESAMPLES = 199


@dataclass(frozen=True)
class Verdict:
    """A test with its Holm-adjusted p-value, or the reason why there is none."""

    test: Any = None
    adjusted: float = 1.0
    reason: str | None = None

    @property
    def rejects(self) -> bool:
        return self.adjusted <= SIGNIFICANCE


def judge_unimodality(fits: Sequence[Fit], seed: int, n_jobs: int | None = None) -> list[Verdict]:
    if fits[0].facts.is_joint:
        return [Verdict(reason="The test is for a single column.")] * len(fits)
    outcomes = []
    with progress_bar(len(fits), "Testing unimodality") as bar:
        for fit in fits:
            try:
                outcomes.append(_test(fit, len(fits), seed, n_jobs))
            except ShapedensError as error:
                outcomes.append(str(error))
            bar.update(1)
    adjusted = [outcome.pvalue for outcome in outcomes if not isinstance(outcome, str)]
    if len(adjusted) > 1:
        from statsmodels.stats.multitest import multipletests

        adjusted = multipletests(adjusted, method="holm")[1].tolist()
    remaining = iter(adjusted)
    return [
        Verdict(reason=outcome) if isinstance(outcome, str) else Verdict(outcome, next(remaining))
        for outcome in outcomes
    ]


def _test(fit: Fit, n_tests: int, seed: int, n_jobs: int | None) -> Any:
    """A p-value cannot fall below 1 / (1 + resamples), so a small one gets the resamples that Holm needs."""
    n_boot = _SCREENING_RESAMPLES if n_tests > _MANY_GROUPS else None
    test = fit.unimodality_test(n_boot=n_boot, rng=seed, n_jobs=n_jobs)
    needed = min(round(2 * n_tests / SIGNIFICANCE), MAX_RESAMPLES)
    while test.n_boot < needed and test.pvalue * (1 + test.n_boot) < 3.5:
        test = fit.unimodality_test(n_boot=min(8 * test.n_boot, needed), rng=seed, n_jobs=n_jobs)
    return test
