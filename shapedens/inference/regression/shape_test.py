"""A test of whether the data contradict a regression curve's shape.

If the curve has the shape, so have the mean responses in runs of neighbouring rows, with no smoothing to bias them.
The statistic is their squared distance from the shape, in standard errors. It is measured for a few lengths of run,
and compared with what a level curve would give, which is the most that any curve of the shape does.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import gammaincinv

from shapedens.base.arrays import Floats, Seed
from shapedens.base.errors import ShapedensError
from shapedens.data.sampling.totals import normal_errors
from shapedens.estimation.curves import CurveEstimate, cases_in
from shapedens.inference.regression.errors import sampling_errors
from shapedens.inference.replicate import replicate, resample_count
from shapedens.solvers.regression.projection import project
from shapedens.spec.curve_shape import Inequalities

_RUNS = (3, 7, 16)
_RESAMPLES = 999


@dataclass(frozen=True)
class ShapeTest:
    """A small `pvalue` is evidence that the true curve does not have the shape."""

    statistic: float
    pvalue: float
    shape: str
    n_boot: int

    def __str__(self) -> str:
        return (
            f"Test that the curve is {self.shape}\n"
            f"distance = {self.statistic:.4g}, p = {self.pvalue:.3g} ({self.n_boot:,} resamples)"
        )


class _Runs(NamedTuple):
    """The runs of one length."""

    distance: float
    errors: Floats  # the standard errors of their means
    freedom: Floats
    null: Inequalities  # for errors alone


def shape_test(estimate: CurveEstimate, n_boot: int | None, rng: Seed, n_jobs: int | None) -> ShapeTest:
    if estimate.shape.is_free:
        raise ShapedensError("shape_test needs a curve with a shape to test; this one has constraint='none'.")
    n_boot = resample_count("n_boot", n_boot, _RESAMPLES, 19)
    averages = [_averages(estimate, count) for count in _RUNS]
    stacked = np.concatenate(averages)
    loadings, freedom, *_ = sampling_errors(estimate, np.eye(len(stacked)), stacked)
    errors = np.split(np.linalg.norm(loadings, axis=1), np.cumsum([len(each) for each in averages[:-1]]))
    lengths = [_runs(estimate, *pair, freedom) for pair in zip(averages, errors, strict=True)]
    task = partial(_null_distances, lengths, loadings)
    draws = replicate(task, n_boot, rng=rng, n_jobs=n_jobs, label="Test of the shape")
    distances = np.array([[runs.distance for runs in lengths], *draws.results])
    # Each length is put on the scale of its own resamples, and a sample is judged by its most extreme length.
    roots = np.sqrt(distances)
    scores = (roots - roots[1:].mean(axis=0)) / roots[1:].std(axis=0).clip(1e-9)
    pvalue = float(np.mean(scores.max(axis=1) >= scores[0].max()))
    return ShapeTest(float(distances[0, scores[0].argmax()]), pvalue, estimate.shape.description, n_boot)


def _averages(estimate: CurveEstimate, count: int) -> Floats:
    """A row for each of about `count` runs, which takes its mean from the bins'."""
    weights, bins = estimate.basis.weights, np.arange(len(estimate.basis.weights))
    by_weight = (np.cumsum(weights) - weights / 2) / weights.sum()
    labels = np.floor(count * (by_weight + (bins + 0.5) / len(bins)) / 2)  # a value with many rows shares no run
    members = (labels == np.unique(labels)[:, None]) * weights
    return members / members.sum(axis=1, keepdims=True)


def _runs(estimate: CurveEstimate, averages: Floats, errors: Floats, freedom: Floats) -> _Runs:
    fit, shape, places = estimate.fit, estimate.shape, averages @ estimate.basis.places
    cases = cases_in(fit, shape, places)
    found = project(averages @ fit.basis.means(fit.responses), np.diag(errors), cases)
    # Errors alone meet the same case, with each bound as near as the fitted means come to it.
    lower, upper = ((bound - fit.origin) / fit.unit for bound in (shape.lower, shape.upper))
    nearest = replace(shape, lower=min(lower - found.heights.min(), 0), upper=max(upper - found.heights.max(), 0))
    null = nearest.cases(places)[next(k for k, case in enumerate(cases) if case is found.case)]
    return _Runs(found.distance, errors, 1 / (averages @ (1 / freedom)), null)


def _null_distances(lengths: list[_Runs], root: Floats, _: int, rng: np.random.Generator) -> list[float]:
    errors, level = normal_errors(root, 1, rng)[0], rng.random()
    distances = []
    for runs in lengths:  # the standard errors are estimates, and err together
        own, errors = np.split(errors, [len(runs.errors)])
        understated = np.sqrt(2 * gammaincinv(runs.freedom / 2, level) / runs.freedom)
        distances.append(project(own, np.diag(runs.errors * understated), [runs.null]).distance)
    return distances
