"""Tests of whether data come from a unimodal density.

Each test has a statistic that grows with the evidence for a second mode, and a null: a unimodal density from
which resamples are drawn. The p-value is the share of resamples that are as extreme as the data.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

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
    """The result of `unimodality_test`. A small `pvalue` is evidence of more than one mode.

    Attributes
    ----------
    statistic : float
        The dip, or a critical bandwidth.
    pvalue : float
        (1 + k) / (1 + B), where k of B resamples are as extreme as the data.
    method, name : str
        The method as it is asked for, and in words.
    nobs, n_boot, failures : int
        The numbers of observations, of resamples, and of resamples that failed.
    notes : tuple of str
        What was assumed of the data, such as that their ties are rounding.
    """

    statistic: float
    pvalue: float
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

    Ties are taken for rounding, and spread over their cells first.

    Parameters
    ----------
    data : array_like
        One column of at least 4 values. Missing values are left out.
    method : {"sharpened", "dip", "silverman", "hall-york"}
        The first two compare the dip with that of samples from the unimodal estimate, or from the uniform.
        The others compare critical bandwidths.
    weights : array_like, optional
        Sampling weights, for the first two methods.
    n_boot : int, optional
        The number of resamples; 999 by default.
    rng : int or numpy.random.Generator, optional
        A seed, which repeats the result.
    n_jobs : int, optional
        The number of processes, as in joblib. It does not change the result.

    Returns
    -------
    UnimodalityTest
        With `statistic` and `pvalue`.

    Examples
    --------
    >>> sd.unimodality_test(sd.datasets.load("faithful")["eruptions"], rng=0).pvalue
    0.001
    """
    method = match_name("method", method, _TESTS)
    test = _TESTS[method]
    n_boot = resample_count("n_boot", n_boot, DEFAULT_RESAMPLES, 1)
    sample = _one_column("unimodality_test", data, weights)
    if sample.weights is not None and not test.takes_weights:
        takers = " or ".join(repr(name) for name, entry in _TESTS.items() if entry.takes_weights)
        raise ShapedensError(f"method {method!r} cannot use weights. Use {takers}.")
    if len(sample) < FEWEST_VALUES:
        raise TooLittleData(f"A test of unimodality needs at least {FEWEST_VALUES} values; got {len(sample)}.")
    spread = sample.untied()
    statistic, task = test.prepare(spread)
    draws = replicate(task, n_boot, rng=rng, n_jobs=n_jobs, label="Test of unimodality")
    pvalue = (1 + test.count_extreme(draws.results)) / (1 + len(draws.results))
    return UnimodalityTest(statistic, pvalue, method, test.name, len(sample), n_boot, len(draws.failures), spread.notes)


def critical_bandwidth(data: Any, modes: int = 1, *, weights: Any = None) -> float:
    """The least bandwidth at which the Gaussian KDE has at most a given number of modes.

    Parameters
    ----------
    data : array_like
        One column, taken as it is, with its ties.
    modes : int
        The number of modes allowed.
    weights : array_like, optional
        Sampling weights.

    Returns
    -------
    float
        The bandwidth, or 0 if the KDE never has more modes.

    Examples
    --------
    >>> round(sd.critical_bandwidth([3, 5]), 3)
    1.0
    """
    modes = whole_number("modes", modes, 1, MAX_ROWS)
    points, masses = _one_column("critical_bandwidth", data, weights).tally
    return critical.smallest_bandwidth(points, masses, modes) if len(points) > modes else 0.0


def _one_column(wanted: str, data: Any, weights: Any) -> Sample:
    sample = as_sample(data, weights=weights)
    if sample.dim > 1:
        raise ShapedensError(f"{wanted} takes one column; got {sample.dim}.")
    return sample
