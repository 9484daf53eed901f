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
from shapedens.estimation.curves import CurveEstimate
from shapedens.inference.regression.noise import Noise, measure_noise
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
    from_bins: Floats  # turns the bins' standard normal errors into the runs'
    null: Inequalities  # for errors alone


def shape_test(estimate: CurveEstimate, n_boot: int | None, rng: Seed, n_jobs: int | None) -> ShapeTest:
    if estimate.shape.is_free:
        raise ShapedensError("shape_test needs a curve with a shape to test; this one has constraint='none'.")
    noise, n_boot = measure_noise(estimate), resample_count("n_boot", n_boot, _RESAMPLES, 19)
    lengths = [_runs(estimate, noise, count) for count in _RUNS]
    draws = replicate(partial(_null_distances, lengths), n_boot, rng=rng, n_jobs=n_jobs, label="Test of the shape")
    distances = np.array([[runs.distance for runs in lengths], *draws.results])
    # Each length is put on the scale of its own resamples, and a sample is judged by its most extreme length.
    roots = np.sqrt(distances)
    scores = (roots - roots[1:].mean(axis=0)) / roots[1:].std(axis=0).clip(1e-9)
    pvalue = float(np.mean(scores.max(axis=1) >= scores[0].max()))
    return ShapeTest(float(distances[0, scores[0].argmax()]), pvalue, estimate.shape.description, n_boot)


def _runs(estimate: CurveEstimate, noise: Noise, count: int) -> _Runs:
    design, shape = estimate.design, estimate.shape
    bins = np.arange(len(design.counts))
    by_rows = (np.cumsum(design.counts) - design.counts / 2) / design.size
    labels = np.floor(count * (by_rows + (bins + 0.5) / len(bins)) / 2)  # a value with many rows shares no run
    members = labels == np.unique(labels)[:, None]
    weights, variances = members @ design.weights, design.totals.residual_variances(noise.dispersion)
    places, means = members @ (design.weights * design.places) / weights, members @ design.sums / weights
    errors = np.sqrt(members @ variances) / weights
    lower, upper = ((bound - design.mean) / design.spread for bound in (shape.lower, shape.upper))
    cases = replace(shape, lower=lower, upper=upper).cases(places)
    found = project(means, np.diag(errors), cases)
    # Errors alone meet the same case, with each bound as near as the fitted means come to it.
    nearest = replace(shape, lower=min(lower - found.heights.min(), 0), upper=max(upper - found.heights.max(), 0))
    null = nearest.cases(places)[next(k for k, case in enumerate(cases) if case is found.case)]
    freedom = 1 / np.interp(places, design.places, 1 / noise.freedom).clip(1e-9)
    return _Runs(found.distance, errors, freedom, members * np.sqrt(variances) / weights[:, None], null)


def _null_distances(lengths: list[_Runs], _: int, rng: np.random.Generator) -> list[float]:
    errors, level = normal_errors(np.concatenate([runs.from_bins for runs in lengths]), 1, rng)[0], rng.random()
    distances = []
    for runs in lengths:  # the standard errors are estimates, and err together
        own, errors = np.split(errors, [len(runs.errors)])
        understated = np.sqrt(2 * gammaincinv(runs.freedom / 2, level) / runs.freedom)
        distances.append(project(own, np.diag(runs.errors * understated), [runs.null]).distance)
    return distances
