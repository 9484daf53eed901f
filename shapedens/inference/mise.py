"""The risk of a constrained estimator beside that of kernel estimates with no constraint, on the same samples.

The risk is the mean integrated squared error (MISE). Samples like the data are drawn from a `truth`, and three kinds
of curve are fitted to each: the estimate, its unsharpened form, and an ordinary KDE under each bandwidth rule.
"""

from collections.abc import Callable
from functools import partial, singledispatch
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from shapedens.base.arrays import Floats, Seed
from shapedens.base.errors import ShapedensError, as_generator
from shapedens.data.sample import Fold, Sample, normalised
from shapedens.densities.base import Density, Univariate
from shapedens.densities.kernel import KernelDensity
from shapedens.densities.multivariate_kernel import MultivariateKernelDensity
from shapedens.densities.transformed import in_data_units
from shapedens.estimation.estimator import Estimate, Estimator
from shapedens.estimation.methods import METHODS
from shapedens.inference.ise import as_density, integrated_squared_error
from shapedens.inference.replicate import replicate, resample_count
from shapedens.inference.risk import MiseComparison, Risk
from shapedens.spec.objectives import Pointwise
from shapedens.tuning.cross_validation import held_out_losses
from shapedens.tuning.rules import choose_bandwidth

_KDE_RULES = ("SJ", "ucv", "nrd0", "normal")
_BUDGET = 50_000  # observations fitted by the default number of simulations
_FEWEST_SIMULATIONS, _MOST_SIMULATIONS = 5, 200
_OBJECTIVE_EFFORT = 25  # of one that is not a sum over the points
_MOST_HELD_OUT = 4000  # scored in a fold; more would make a joint KDE's cost quadratic in n


class _Rival(NamedTuple):
    """An ordinary KDE, with its bandwidth fixed as its rule chose it for the data."""

    rule: str
    bandwidth: float | None
    fit: Callable[[Sample], Density]


def _kde(bandwidth: float, estimator: Estimator, sample: Sample) -> Density:
    centers, bounds = estimator.scale.forward(sample.values), estimator.constraint.bounds
    return in_data_units(KernelDensity(centers, bandwidth, sample.weights, bounds), estimator.scale)


def _joint_kde(sample: Sample) -> Density:
    return MultivariateKernelDensity(sample.values, sample.weights)


@singledispatch
def _rivals(density: Density, estimate: Estimate) -> list[_Rival]:
    return [_Rival("Scott", None, _joint_kde)]


@_rivals.register
def _(density: Univariate, estimate: Estimate) -> list[_Rival]:
    bandwidths = {rule: choose_bandwidth(estimate.working.sample, rule).value for rule in _KDE_RULES}
    return [_Rival(rule, width, partial(_kde, width, estimate.estimator)) for rule, width in bandwidths.items()]


def _curves(estimate: Estimate, rivals: list[_Rival]) -> list[Density]:
    return [estimate.density, estimate.unsharpened, *(rival.fit(estimate.sample) for rival in rivals)]


def _draw_like(data: Sample, truth: Density, rng: Generator) -> Sample:
    """A sample of the data's size, with their weights at the same ranks."""
    if data.weights is None:
        return Sample(truth.rvs(len(data), rng))
    picked = rng.integers(len(data), size=len(data))
    weights = data.ordered_weights[picked]
    levels = (np.cumsum(data.ordered_weights)[picked] - rng.random(len(data)) * weights) / len(data)
    return Sample(truth.draw_at(levels, rng), normalised(weights))


def _simulated_heights(
    estimator: Estimator, rivals: list[_Rival], data: Sample, truth: Density, nodes: Floats, _: int, rng: Generator
) -> Floats:
    curves = _curves(estimator.fit(_draw_like(data, truth, rng), rng), rivals)
    return np.asarray_chkfinite([curve.pdf(nodes) for curve in curves])


def compare_mise(
    estimate: Estimate,
    truth: Any = None,
    *,
    n_sim: int | None = None,
    rng: Seed = None,
    n_jobs: int | None = None,
) -> MiseComparison:
    """Simulate from `truth`, or else from the fit, and measure the estimator's error and the KDE's."""
    n_sim = resample_count("n_sim", n_sim, _default_simulations(estimate), 2)
    generator = as_generator(rng)
    source = _stand_in(estimate) if truth is None else _checked_truth(truth, estimate)
    rivals = _rivals(estimate.density, estimate)
    nodes, volumes = source.coarse_quadrature(estimate.unsharpened)
    heights = source.pdf(nodes)
    sums, squares = np.zeros((2, 2 + len(rivals), len(nodes)))

    def digest(simulated: Floats) -> Floats:
        errors = simulated - heights
        sums[:] += errors
        squares[:] += errors**2
        return np.sum(errors**2 * volumes, axis=1)

    task = partial(_simulated_heights, estimate.tuned, rivals, estimate.sample, source, nodes)
    draws = replicate(task, n_sim, rng=generator, n_jobs=n_jobs, label="MISE", digest=digest)
    ises, done = np.array(draws.results), len(draws.results)
    if done < 2:
        raise ShapedensError(f"compare_mise needs two simulated fits; {n_sim - done} of {n_sim} failed.")
    mse = squares / done
    variance = (mse - (sums / done) ** 2) * done / (done - 1)
    mises = ises.mean(axis=0)

    def risk(curve: int, bandwidth: float | None) -> Risk:
        mise = float(mises[curve])
        spread = min(float(np.sum(variance[curve] * volumes)), mise)
        ise = None if truth is None else integrated_squared_error(_curves(estimate, rivals)[curve], source)
        return Risk(bandwidth, mise, _standard_error(ises[:, curve]), mise - spread, spread, ise, mse[curve])

    best, own = int(mises[2:].argmin()), estimate.bandwidth.value if estimate.bandwidth else None
    checked = _cross_validate(estimate, generator, n_jobs) if truth is None else None
    return MiseComparison(
        {"constrained": risk(0, own), "unsharpened": risk(1, own), "best KDE": risk(2 + best, rivals[best].bandwidth)},
        ratio_se=float(_standard_error(ises[:, 0] - mises[0] / mises[1] * ises[:, 1]) / mises[1]),
        best_rule=rivals[best].rule,
        cv_difference=checked and checked[0],
        cv_se=checked and checked[1],
        assumes_constraint=truth is None,
        x=nodes,
        n_sim=n_sim,
        failures=len(draws.failures),
        notes=_notes(estimate, truth is None, checked is not None),
    )


def _default_simulations(estimate: Estimate) -> int:
    affordable = max(_BUDGET / len(estimate.sample), 10) / _effort(estimate)
    return int(np.clip(affordable, _FEWEST_SIMULATIONS, _MOST_SIMULATIONS))


def _effort(estimate: Estimate) -> float:
    """What a fit costs, in default fits. A clock cannot decide, or a seed would not repeat a result."""
    estimator = estimate.estimator
    shape = max(part.effort for part in estimator.constraint.parts)
    objective = 1 if isinstance(estimator.objective, Pointwise | None) else _OBJECTIVE_EFFORT
    return METHODS[estimator.method].effort * shape * objective * estimate.sample.dim**2


def _checked_truth(truth: Any, estimate: Estimate) -> Density:
    from shapedens.datasets import distribution

    density = distribution(truth) if isinstance(truth, str) else as_density(truth)
    if density.dim != estimate.density.dim:
        raise ShapedensError(f"truth must have the fit's dimension, {estimate.density.dim}; got one of {density.dim}.")
    return density


def _stand_in(estimate: Estimate) -> Density:
    """The fit, to simulate from. One with steps is smoothed first."""
    if not METHODS[estimate.estimator.method].stepped:
        return estimate.density
    centers = estimate.working.density.univariate("A stepped fit").ppf((np.arange(10_000) + 0.5) / 10_000)
    bandwidth = choose_bandwidth(estimate.working.sample, "nrd0").value
    return in_data_units(KernelDensity(centers, bandwidth, bounds=estimate.estimator.constraint.bounds), estimate.scale)


def _standard_error(draws: Floats) -> float:
    return float(np.std(draws, ddof=1) / np.sqrt(len(draws)))


def _cross_validate(estimate: Estimate, rng: Generator, n_jobs: int | None) -> tuple[float, float] | None:
    """The difference in held-out loss, which estimates the difference in ISE whatever the truth, and its error."""
    size = len(estimate.sample)
    if size < 10:
        return None
    count = 10 if size * _effort(estimate) <= 10_000 else 3
    folds = estimate.working.sample.folds(count, estimate.estimator.constraint.bounds)
    task = partial(_held_out_differences, estimate.tuned, folds)
    try:
        draws = replicate(task, len(folds), rng=rng, n_jobs=n_jobs, label="Cross-validation")
    except ShapedensError:
        return None
    differences, shares = np.concatenate(draws.results, axis=1)
    mean = np.average(differences, weights=shares)
    return float(mean), _standard_error(shares * (differences - mean) / shares.mean())


def _held_out_differences(estimator: Estimator, folds: list[Fold], index: int, rng: Generator) -> Floats:
    training, held_out, shares = folds[index]
    scored, inverse = slice(None, None, 1 + len(shares) // _MOST_HELD_OUT), estimator.scale.inverse
    fold = Fold(training.with_values(inverse(training.values)), inverse(held_out[scored]), shares[scored])
    curves = _curves(estimator.fit(fold.training, rng), [])
    nodes, volumes = curves[0].quadrature(curves[1], size=8192)
    constrained, unsharpened = (held_out_losses(fold, curve, volumes @ curve.pdf(nodes) ** 2) for curve in curves)
    return np.array([constrained - unsharpened, fold.shares])


def _notes(estimate: Estimate, from_fit: bool, cross_validated: bool) -> tuple[str, ...]:
    notes = ["The estimate and each rule's KDE keep the smoothing that was chosen for the data."]
    if from_fit:
        shape = estimate.estimator.constraint.description
        notes.append(f"The samples were drawn from the fit, so the MISE figures assume that the density is {shape}.")
        notes.append(
            "The cross-validated difference assumes nothing about the density."
            if cross_validated
            else "There are too few values to cross-validate."
        )
    return tuple(notes)
