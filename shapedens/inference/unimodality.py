"""Tests of whether data come from a unimodal density."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from shapedens.base.arrays import Seed
from shapedens.base.errors import ShapedensError, TooLittleData, match_name, whole_number
from shapedens.data.rows import MAX_ROWS, as_sample
from shapedens.data.sample import Sample
from shapedens.data.ties import UntiedSample
from shapedens.inference import critical, dip
from shapedens.inference.replicate import Task, replicate, resample_count

DEFAULT_RESAMPLES = 999
FEWEST_VALUES = 4  # any three points have the same dip


@dataclass(frozen=True)
class UnimodalityTest:
    """A small `pvalue` is evidence of more than one mode."""

    statistic: float  # the dip, or a critical bandwidth
    pvalue: float  # (1 + k) / (1 + B), where k of B resamples are as extreme as the data
    method: str
    name: str
    nobs: int
    n_boot: int
    failures: int
    notes: tuple[str, ...]

    def __str__(self) -> str:
        failed = f", of which {self.failures:,} failed" if self.failures else ""
        figures = (
            f"{_TESTS[self.method].statistic} = {self.statistic:.4g}, p = {self.pvalue:.3g} "
            f"(n = {self.nobs:,}; {self.n_boot:,} resamples{failed})"
        )
        return "\n".join((self.name, figures, *self.notes))


@dataclass(frozen=True)
class _Test:
    name: str
    statistic: str
    prepare: Callable[[UntiedSample], tuple[float, Task]]
    takes_weights: bool
    count_extreme: Callable[[list[Any]], int] = sum


_TESTS = {
    "sharpened": _Test("Dip test, calibrated on the sharpened estimate", "dip", dip.against_sharpened, True),
    "dip": _Test("Hartigan's dip test", "dip", dip.against_uniform, True),
    "silverman": _Test("Silverman's test", "critical bandwidth", critical.silverman, False),
    "hall-york": _Test(
        "Silverman's test with Hall and York's correction, on the central 90% of the data",
        "critical bandwidth",
        critical.hall_york,
        False,
        critical.hall_york_count,
    ),
}


def unimodality_test(
    data: Any,
    method: str = "sharpened",
    *,
    weights: Any = None,
    n_boot: int | None = None,
    rng: Seed = None,
    n_jobs: int | None = None,
) -> UnimodalityTest:
    """Test the hypothesis that one column of data comes from a unimodal density.

    `method` is "sharpened", "dip", "silverman" or "hall-york". The first two take sampling `weights`.
    Ties are taken for rounding, and spread over their cells first.
    """
    method = match_name("method", method, _TESTS)
    test = _TESTS[method]
    n_boot = resample_count("n_boot", n_boot, DEFAULT_RESAMPLES, 1)
    sample = _one_column("unimodality_test", data, weights)
    if sample.weights is not None and not test.takes_weights:
        takers = " or ".join(repr(name) for name, entry in _TESTS.items() if entry.takes_weights)
        raise ShapedensError(f"method {method!r} cannot use weights. Use {takers}.")
    if len(sample.values) < FEWEST_VALUES:
        raise TooLittleData(f"A test of unimodality needs at least {FEWEST_VALUES} values; got {len(sample.values)}.")
    spread = sample.untied()
    statistic, task = test.prepare(spread)
    draws = replicate(task, n_boot, rng=rng, n_jobs=n_jobs, label="Test of unimodality")
    pvalue = (1 + test.count_extreme(draws.results)) / (1 + len(draws.results))
    return UnimodalityTest(
        statistic, pvalue, method, test.name, len(sample.values), n_boot, len(draws.failures), spread.notes
    )


def critical_bandwidth(data: Any, modes: int = 1, *, weights: Any = None) -> float:
    """The least bandwidth at which the Gaussian KDE has at most `modes` modes; 0 if it never has more."""
    modes = whole_number("modes", modes, 1, MAX_ROWS)
    sample = _one_column("critical_bandwidth", data, weights)
    distinct, source = np.unique(sample.values, return_inverse=True)
    if len(distinct) <= modes:
        return 0.0
    return critical.smallest_width(distinct, np.bincount(source, sample.weights).astype(float), modes)


def _one_column(wanted: str, data: Any, weights: Any) -> Sample:
    sample = as_sample(data, weights=weights)
    if sample.values.ndim > 1:
        raise ShapedensError(f"{wanted} takes one column; got {sample.values.shape[1]}.")
    return sample
