"""Tests of whether data come from a unimodal density.

Each test has a statistic that grows with the evidence for a second mode, and a null: a unimodal density from
which resamples are drawn. The p-value is the share of resamples that are as extreme as the data.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from shapedens.base.arrays import Floats, Seed
from shapedens.base.errors import ShapedensError, TooLittleData, match_name, whole_number
from shapedens.base.notes import Topic
from shapedens.data.recording.recording import Recording
from shapedens.data.rows import MAX_ROWS, as_sample
from shapedens.data.sample import Sample
from shapedens.estimation.estimator import Estimate
from shapedens.inference.modes import critical
from shapedens.inference.modes.knots import Knots, has_duplicates
from shapedens.inference.modes.mode_tests import Exceedances, Resampling, excess_mass_test
from shapedens.inference.modes.null_density import UNIFORM, sharpened_null
from shapedens.inference.replicate import replicate, resample_count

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


_Outcome = tuple[float, Exceedances]


def _dip(sample: Sample, plan: Resampling, fitted: Estimate | None, *, sharpen: bool) -> _Outcome:
    if sample.recording.original.is_discrete:
        sample, fitted = as_histogram(sample), None
    knots = Knots.of(sample)
    null = sharpened_null(sample, knots.thinned, 1, fitted) if sharpen else UNIFORM
    statistic, exceedances = excess_mass_test(knots, 1, null, plan)
    return statistic / 2, exceedances


def _critical_bandwidth(sample: Sample, plan: Resampling, _: Estimate | None, *, hall_york: bool) -> _Outcome:
    rest = _without_atoms(sample)
    if rest.design.sampling_weights is not None or not (rest.rows.is_exact and rest.design.is_independent):
        refused = "weights, clusters or strata" if rest.rows.is_exact else "censored values or brackets"
        raise ShapedensError(f"Tests of the critical bandwidth cannot use {refused}. Use 'sharpened' or 'dip'.")
    statistic, task = (critical.hall_york if hall_york else critical.silverman)(rest)
    draws = replicate(task, plan.n_boot, rng=plan.rng, n_jobs=plan.n_jobs, label="Test of unimodality")
    extreme = critical.hall_york_count(draws.results) if hall_york else sum(map(bool, draws.results))
    return statistic, Exceedances(extreme, plan.n_boot, len(draws.failures))


@dataclass(frozen=True)
class _Test:
    name: str
    statistic: str
    run: Callable[[Sample, Resampling, Estimate | None], _Outcome]


_TESTS = {
    "sharpened": _Test("Dip test, calibrated on the sharpened estimate", "dip", partial(_dip, sharpen=True)),
    "dip": _Test("Hartigan's dip test", "dip", partial(_dip, sharpen=False)),
    "silverman": _Test("Silverman's test", "critical bandwidth", partial(_critical_bandwidth, hall_york=False)),
    "hall-york": _Test(
        "Silverman's test with Hall and York's correction, on the central 90% of the data",
        "critical bandwidth",
        partial(_critical_bandwidth, hall_york=True),
    ),
}


def unimodality_test(
    data: Any,
    method: str = "sharpened",
    *,
    weights: Any = None,
    counts: Any = None,
    cluster: Any = None,
    strata: Any = None,
    atoms: Any = None,
    discrete: bool | None = None,
    n_boot: int | None = None,
    rng: Seed = None,
    n_jobs: int | None = None,
) -> UnimodalityTest:
    """Test the hypothesis that one column of data comes from a unimodal density.

    Ties and heaps are taken for rounding, and spread over their cells first. Point masses are left out.
    For a discrete variable the hypothesis is that the probabilities of the whole numbers have one peak.

    Parameters
    ----------
    data : array_like
        One column of at least 4 values, or of intervals for the first two methods. Missing values are left out.
    method : {"sharpened", "dip", "silverman", "hall-york"}
        The first two compare the dip with that of samples from the unimodal estimate, or from the uniform.
        The others compare critical bandwidths.
    weights : array_like, optional
        Sampling weights, for the first two methods.
    counts : array_like, optional
        How often each row occurred.
    cluster, strata : array_like, optional
        How the rows were sampled, as for `fit_shape_constrained`. Clusters need one of the first two methods.
    atoms : list of float, optional
        The values that are point masses. By default they are found; `[]` allows none.
    discrete : bool, optional
        Whether the variable is a whole number. By default counts and rating scales are.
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
    plan = Resampling(resample_count("n_boot", n_boot, DEFAULT_RESAMPLES, 1), rng, n_jobs)
    columns = {"weights": weights, "counts": counts, "cluster": cluster, "strata": strata}
    sample = as_sample(data, atoms=atoms, discrete=discrete, **columns)
    return _run(sample.without_round_off(), method, plan)


def unimodality_of(
    estimate: Estimate,
    method: str = "sharpened",
    *,
    n_boot: int | None = None,
    enough: int | None = None,
    rng: Seed = None,
    n_jobs: int | None = None,
) -> UnimodalityTest:
    """The test for an estimate's data, on the scale of its shape. A default estimate serves as its own null.

    With `enough`, resampling stops once that many resamples were as extreme as the data.
    """
    plan = Resampling(resample_count("n_boot", n_boot, DEFAULT_RESAMPLES, 1), rng, n_jobs, enough)
    return _run(estimate.sample.mapped(estimate.scale.forward), method, plan, estimate)


def as_histogram(sample: Sample) -> Sample:
    """Whole numbers as brackets one unit wide, whose density has the modes of their probabilities. Heaps stay heaps."""
    recording, values = sample.recording.original, sample.rows.values
    if not (recording.is_discrete and np.array_equal(values, recording.rows.values)):  # as they are not on a log scale
        return sample
    if recording.heaping is not None:
        return Sample(replace(recording, given_discrete=False))
    half = 0.5 * ~np.isin(values, atoms := recording.atoms.points)
    return Sample(Recording(replace(recording.rows, low=values - half, high=values + half), tuple(atoms.tolist())))


def _run(sample: Sample, method: str, plan: Resampling, fitted: Estimate | None = None) -> UnimodalityTest:
    method = match_name("method", method, _TESTS)
    test = _TESTS[method]
    sample = testable("unimodality_test", sample)
    statistic, found = test.run(sample, plan, fitted)
    nobs, notes = what_is_tested(sample)
    return UnimodalityTest(statistic, found.pvalue, method, test.name, nobs, found.drawn, found.failures, notes)


def critical_bandwidth(
    data: Any,
    modes: int = 1,
    *,
    weights: Any = None,
    counts: Any = None,
    cluster: Any = None,
    strata: Any = None,
    atoms: Any = (),
) -> float:
    """The least bandwidth at which the Gaussian KDE has at most a given number of modes.

    Parameters
    ----------
    data : array_like
        One column, taken as it is, with its ties.
    modes : int
        The number of modes allowed.
    weights : array_like, optional
        Sampling weights.
    counts : array_like, optional
        How often each row occurred.
    cluster, strata : array_like, optional
        How the rows were sampled, as for `fit_shape_constrained`. They only leave out rows with no label.
    atoms : list of float or None
        Point masses to leave out; None finds them.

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
    columns = {"weights": weights, "counts": counts, "cluster": cluster, "strata": strata}
    sample = _one_column("critical_bandwidth", as_sample(data, atoms=atoms, **columns))
    if not sample.rows.is_exact:
        raise ShapedensError("critical_bandwidth cannot use censored values or brackets: a KDE needs exact values.")
    points, masses = _without_atoms(sample).points.tally
    return critical.smallest_bandwidth(points, masses, modes) if len(points) > modes else 0.0


def testable(wanted: str, sample: Sample) -> Sample:
    """The sample, or an error that says why no test of modes applies to it."""
    sample = _one_column(wanted, sample)
    rest = _without_atoms(sample)
    if rest.nobs < FEWEST_VALUES:
        besides = "" if rest is sample else " besides the point masses"
        raise TooLittleData(f"A test of modes needs at least {FEWEST_VALUES} values{besides}; got {rest.nobs}.")
    distinct = len(rest.rows.cells.low)
    if rest.rows.is_exact and distinct == 2:  # two cells side by side could never show a valley
        raise _only_point_masses(sample)
    is_measured = rest.rows.is_exact and not sample.recording.original.is_discrete
    if is_measured and rest.recording.original.rounding.are_midpoints:
        raise TooLittleData(
            f"No test of modes applies to {distinct} unevenly spaced values that are each shared by many rows. "
            "If they stand for brackets, give the brackets' ends; if rows repeat, give each once."
        )
    return sample


def what_is_tested(sample: Sample) -> tuple[int, tuple[str, ...]]:
    """The number of observations that a test of modes uses, and sentences on how it reads them."""
    rest, notes = _without_atoms(sample), list[str]()
    recorded = sample.recording.original  # places are named in the data's units
    if rest is not sample:
        notes.append(Topic.ATOMS.note(f"The test leaves out the {_point_masses(recorded.atoms.points)}."))
    if rest.recording.heaping is not None:
        note = f"The data are heaped: {rest.recording.heaping.description}. The heaps were spread over their cells."
        notes.append(Topic.HEAPS.note(note))
    elif (
        not recorded.is_discrete
        and rest.recording.has_ties
        and (tied := rest.recording.rounding.counts[rest.recording.rounding.counts > 1].sum())
    ):
        taken_for = "duplicates" if has_duplicates(rest) else "rounding and spread evenly over their cells"
        note = f"The data hold ties ({tied:,.0f} of {rest.nobs:,} values), which were taken for {taken_for}."
        notes.append(Topic.TIES.note(note))
    low, high = (recorded.continuous or recorded).rows.observed_range
    if hidden := [f"{side} {end:g}" for side, end in (("below", low), ("above", high)) if math.isfinite(end)]:
        notes.append(Topic.CENSORING.note(f"Censoring hides any mode {' or '.join(hidden)}."))
    return rest.nobs, tuple(notes)


def _without_atoms(sample: Sample) -> Sample:
    if sample.continuous is None:
        raise _only_point_masses(sample)
    return sample.continuous


def _only_point_masses(sample: Sample) -> TooLittleData:
    return TooLittleData(
        f"The data are {_point_masses(sample.points.tally.points)}, to which no test of modes applies."
    )


def _point_masses(places: Floats) -> str:
    listed = [f"{place:g}" for place in places]
    if len(listed) == 1:
        return f"point mass at {listed[0]}"
    return f"{'two' if len(listed) == 2 else len(listed)} point masses at {', '.join(listed[:-1])} and {listed[-1]}"


def _one_column(wanted: str, sample: Sample) -> Sample:
    if sample.dim > 1:
        raise ShapedensError(f"{wanted} takes one column; got {sample.dim}.")
    return sample
