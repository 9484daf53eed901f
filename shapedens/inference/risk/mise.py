"""The risk of a constrained estimator beside that of kernel estimates with no constraint, on the same samples.

The risk is the mean integrated squared error (MISE). Samples like the data are drawn from a `truth`, and three kinds
of curve are fitted to each: the estimate, the same kernels with no shape imposed, and an ordinary KDE of one
bandwidth under each of some rules.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial, singledispatch
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from shapedens.base.arrays import Floats, Seed
from shapedens.base.errors import ShapedensError, as_generator
from shapedens.data.folds import Fold, folds
from shapedens.data.sample import Sample
from shapedens.densities.base import Density, Univariate
from shapedens.densities.kernel import KernelDensity
from shapedens.densities.whole_numbers import WholeNumbers
from shapedens.estimation.estimator import Estimate, Estimator
from shapedens.estimation.methods import METHODS
from shapedens.inference.empirical import known_support
from shapedens.inference.replicate import replicate, resample_count
from shapedens.inference.risk.comparison import RAW_FREQUENCIES, MiseComparison, Risk
from shapedens.inference.risk.ise import as_density, as_whole_numbers, integrated_squared_error
from shapedens.inference.risk.redrawing import Population, population_of
from shapedens.spec.objectives import Pointwise
from shapedens.tuning.cross_validation import held_out_losses
from shapedens.tuning.rules import choose_bandwidth

_KDE_RULES = ("SJ", "ucv", "nrd0", "normal")
_BUDGET = 50_000  # observations fitted by the default number of simulations
_FEWEST_SIMULATIONS, _MOST_SIMULATIONS = 5, 200
_OBJECTIVE_EFFORT = 25  # of one that is not a sum over the points
_ROUND_OFF = 1e-10  # of a typical loss
_MOST_HELD_OUT = 4000  # scored in a fold; more would make a joint KDE's cost quadratic in n


class _Rival(NamedTuple):
    """An ordinary KDE, with its bandwidth fixed as its rule chose it for the data."""

    rule: str
    bandwidth: float | None
    curve: Callable[[Estimate], Density]  # for the sample of any estimate


def _kde(bandwidth: float, estimate: Estimate) -> Density:
    points = estimate.working.sample
    bounds = points.recording.within(estimate.estimator.constraint.bounds)
    return estimate.as_recorded(KernelDensity(points.rows.values, bandwidth, points.rows.weights, bounds))


@singledispatch
def _rivals(density: Density, estimate: Estimate) -> list[_Rival]:
    return [_Rival("Scott", None, attrgetter("ordinary"))]


@_rivals.register
def _(density: Univariate, estimate: Estimate) -> list[_Rival]:
    bandwidths = {rule: choose_bandwidth(estimate.working.sample, rule).value for rule in _KDE_RULES}
    return [_Rival(rule, width, partial(_kde, width)) for rule, width in bandwidths.items()]


@_rivals.register
def _(density: WholeNumbers, estimate: Estimate) -> list[_Rival]:
    return [_Rival(RAW_FREQUENCIES, None, attrgetter("ordinary"))]


def _curves(estimate: Estimate, rivals: list[_Rival]) -> list[Density]:
    return [estimate.density, estimate.unsharpened, *(rival.curve(estimate) for rival in rivals)]


def _simulated_heights(
    estimator: Estimator, rivals: list[_Rival], population: Population, nodes: Floats, _: int, rng: Generator
) -> Floats:
    curves = _curves(estimator.fit(population.draw(rng), rng), rivals)
    return np.asarray_chkfinite([curve.pdf_or_pmf(nodes) for curve in curves])


def compare_mise(
    estimate: Estimate,
    truth: Any = None,
    *,
    n_sim: int | None = None,
    rng: Seed = None,
    n_jobs: int | None = None,
) -> MiseComparison:
    """Simulate from `truth`, or else from the fit, and measure the estimator's error and the KDE's."""
    if (rest := estimate.sample.continuous) is None:
        raise ShapedensError("The data are only point masses, so there is no density whose error could be measured.")
    n_sim = resample_count("n_sim", n_sim, _default_simulations(estimate), 2)
    generator = as_generator(rng)
    source = _stand_in(estimate) if truth is None else _checked_truth(truth, estimate)
    rivals = _rivals(estimate.density, estimate)
    nodes, volumes = source.coarse_quadrature(estimate.unsharpened)
    first, last = rest.rows.observed_range
    observed = ((nodes >= first) & (nodes <= last)).reshape(len(nodes), -1).all(axis=1)
    nodes, volumes, heights = nodes[observed], volumes[observed], source.pdf_or_pmf(nodes[observed])
    sums, squares = np.zeros((2, 2 + len(rivals), len(nodes)))

    def digest(simulated: Floats) -> Floats:
        errors = simulated - heights
        sums[:] += errors
        squares[:] += errors**2
        return np.sum(errors**2 * volumes, axis=1)

    task = partial(_simulated_heights, estimate.tuned, rivals, population_of(source, estimate), nodes)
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
    checked = _cross_validate(estimate, rest, generator, n_jobs) if truth is None else None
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
    size = len(estimate.working.sample)
    affordable = max(_BUDGET / size, min(40 * _BUDGET / size, 10)) / _effort(estimate)
    return int(np.clip(affordable, _FEWEST_SIMULATIONS, _MOST_SIMULATIONS))


def _effort(estimate: Estimate) -> float:
    """What a fit costs, in default fits. A clock cannot decide, or a seed would not repeat a result."""
    estimator = estimate.estimator
    shape = max(part.effort for part in estimator.constraint.parts)
    objective = 1 if isinstance(estimator.objective, Pointwise | None) else _OBJECTIVE_EFFORT
    return METHODS[estimator.method].effort * shape * objective * estimate.sample.dim**2


def _checked_truth(truth: Any, estimate: Estimate) -> Density:
    from shapedens.datasets import distribution

    truth = distribution(truth) if isinstance(truth, str) else truth
    density = as_whole_numbers(truth) if estimate.sample.recording.is_discrete else as_density(truth)
    if density.dim != estimate.density.dim:
        raise ShapedensError(f"truth must have the fit's dimension, {estimate.density.dim}; got one of {density.dim}.")
    return density


def _stand_in(estimate: Estimate) -> Density:
    """The fit, to simulate from. One with steps is smoothed first."""
    if not METHODS[estimate.estimator.method].stepped or estimate.sample.recording.is_discrete:
        return estimate.density
    centers = estimate.working.density.univariate("A stepped fit").ppf((np.arange(10_000) + 0.5) / 10_000)
    bandwidth = choose_bandwidth(estimate.working.sample, "nrd0").value
    return estimate.as_recorded(KernelDensity(centers, bandwidth, bounds=estimate.estimator.constraint.bounds))


def _standard_error(draws: Floats) -> float:
    return float(np.std(draws, ddof=1) / np.sqrt(len(draws)))


def _cross_validate(estimate: Estimate, rest: Sample, rng: Generator, n_jobs: int | None) -> tuple[float, float] | None:
    """The difference in held-out loss, which estimates the difference in ISE whatever the truth, and its error."""
    if rest.nobs < 10 or not rest.rows.is_exact:
        return None
    count = 10 if len(estimate.working.sample) * _effort(estimate) <= 10_000 else 3
    is_discrete = estimate.sample.recording.is_discrete
    turns = folds(rest, count, known_support(estimate), is_discrete)
    task = partial(_held_out_differences, estimate.tuned, turns, is_discrete)
    try:
        draws = replicate(task, len(turns), rng=rng, n_jobs=n_jobs, label="Cross-validation")
    except ShapedensError:
        return None
    differences, shares, rows = np.concatenate(draws.results, axis=1)
    differences *= (1 - estimate.sample.recording.atoms.masses.sum()) ** 2
    return float(np.average(differences, weights=shares)), rest.design.error_of_mean(
        rows.astype(int), differences, shares
    )


def _held_out_differences(
    estimator: Estimator, turns: list[Fold], is_discrete: bool, index: int, rng: Generator
) -> Floats:
    fold = turns[index].scored_on(slice(None, None, 1 + len(turns[index].rows) // _MOST_HELD_OUT))
    recording = replace(fold.training.recording, given_atoms=(), given_discrete=is_discrete)
    curves = _curves(estimator.fit(Sample(recording), rng), [])
    nodes, volumes = curves[0].quadrature(curves[1], size=8192)
    constrained, unsharpened = (
        held_out_losses(fold, curve, float(volumes @ curve.pdf_or_pmf(nodes) ** 2)) for curve in curves
    )
    differences = constrained - unsharpened
    differences[np.abs(differences) < _ROUND_OFF * np.abs(unsharpened).mean()] = 0  # or it could pass for a loss
    return np.array([differences, fold.shares, fold.rows])


def _notes(estimate: Estimate, from_fit: bool, cross_validated: bool) -> tuple[str, ...]:
    notes = ["Adaptive kernels are chosen anew for each sample. Other smoothing stays as it was chosen for the data."]
    if estimate.sample.recording.is_discrete:
        notes = ["The errors are those of the probabilities, summed over the whole numbers."]
    if np.isfinite(estimate.sample.rows.observed_range).any():
        notes.append("The errors are measured only where censoring does not hide the values.")
    if estimate.sample.rows.design_effect > 1:
        notes.append("The simulated rows are independent, and fewer than the data's by the effect of the design.")
    if from_fit:
        shape = estimate.estimator.constraint.description
        notes.append(f"The samples were drawn from the fit, so the MISE figures assume that the density is {shape}.")
        notes.append(
            "The cross-validated difference assumes nothing about the density."
            if cross_validated
            else "There is no cross-validation, which takes 10 values or more, none censored or in a bracket."
        )
    return tuple(notes)
