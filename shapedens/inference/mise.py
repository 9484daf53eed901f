"""The risk of a constrained estimator beside the KDE's, on the same samples."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, cast

import numpy as np

from shapedens.base.arrays import Floats, Ints, Seed
from shapedens.base.errors import ShapedensError, as_generator
from shapedens.data.sample import Sample
from shapedens.densities.base import Density, Univariate
from shapedens.densities.kernel import KernelDensity
from shapedens.densities.transformed import in_data_units
from shapedens.estimation.estimator import Estimate, Estimator
from shapedens.inference.ise import (
    as_density,
    coarse_rule,
    integrated_squared_error,
    lattice_rule,
    quadrature,
    subdivide,
)
from shapedens.inference.replicate import replicate, resample_count
from shapedens.inference.risk import MiseComparison, Risk
from shapedens.spec.constraints.kernel import Bell, KernelConstraint, part_of
from shapedens.spec.constraints.likelihood import Decreasing, Increasing
from shapedens.spec.objectives import Pointwise
from shapedens.tuning.rules import choose_bandwidth

_KDE_RULES = ("SJ", "ucv", "nrd0", "normal")
_BUDGET = 50_000  # observations fitted by the default number of simulations
_FEWEST_SIMULATIONS, _MOST_SIMULATIONS = 5, 200
# What a fit costs, in ordinary fits. Time cannot decide, or a seed would not repeat a result.
_METHOD_EFFORT = {"population": 100, "reweight": 3}
_BELL_EFFORT = 5
_OBJECTIVE_EFFORT = 25  # for one that is not a sum over the points
_JOINT_EFFORT = 4
_JOINT_NODES = 4096
_JOINT_HELD_OUT = 4000  # more would make the KDE's cost quadratic in n


@dataclass(frozen=True, eq=False)
class _Contest:
    """The estimator and the KDEs that it is set against, with all smoothing fixed as chosen for the data."""

    estimator: Estimator
    # The bandwidth and bounds of the unsharpened KDE, then of each rule's. Empty in several dimensions.
    rivals: tuple[tuple[float, tuple[float, float]], ...]

    @property
    def bandwidths(self) -> list[Any]:
        widths: list[Any] = [width for width, _ in self.rivals]
        return [self.estimator.bandwidth, *(widths or [None])]

    def curves(self, values: Floats, weights: Floats | None, rng: np.random.Generator) -> list[Density]:
        weights = None if weights is None else weights / weights.mean()
        fitted = self.estimator.fit(Sample(values, weights), rng)
        return [fitted.density, *(self.kdes(values, weights) or [fitted.unsharpened])]

    def kdes(self, values: Floats, weights: Floats | None) -> list[Density]:
        scale = self.estimator.scale
        centers = scale.forward(values)
        return [in_data_units(KernelDensity(centers, width, weights, bounds), scale) for width, bounds in self.rivals]


@dataclass(frozen=True, eq=False)
class _Design:
    """Draws samples like the data: of their size, and with their weights at the same ranks."""

    truth: Density
    size: int
    weights: Floats | None  # in the order of the sorted data
    table: tuple[Floats, Floats] | None  # the truth's cdf and places, if weights go with ranks

    def draw(self, rng: np.random.Generator) -> tuple[Floats, Floats | None]:
        if self.weights is None:
            return self.truth.rvs(self.size, rng), None
        picked = rng.integers(self.size, size=self.size)
        weights = self.weights[picked]
        if self.table is None:
            return self.truth.rvs(self.size, rng), weights
        levels = (np.cumsum(self.weights)[picked] - rng.random(self.size) * weights) / self.size
        return np.interp(levels, *self.table), weights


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
    contest = _contest(estimate)
    shown = [source, estimate.unsharpened]
    nodes, volumes = lattice_rule(shown, _JOINT_NODES) if source.dim > 1 else coarse_rule(shown)
    heights = source.pdf(nodes)
    sums, squares = np.zeros((2, 1 + max(1, len(contest.rivals)), len(nodes)))

    def digest(errors: Floats) -> Floats:
        sums[:] += errors
        squares[:] += errors**2
        return np.sum(errors**2 * volumes, axis=1)

    task = partial(_errors, contest, _design(estimate, source), nodes, heights)
    draws = replicate(task, n_sim, rng=generator, n_jobs=n_jobs, label="MISE", digest=digest)
    ises, done = np.array(draws.results), len(draws.results)
    if done < 2:
        raise ShapedensError(f"compare_mise needs two simulated fits; {n_sim - done} of {n_sim} failed.")
    mse = squares / done
    variance = (mse - (sums / done) ** 2) * done / (done - 1)
    own = [estimate.density, *(contest.kdes(estimate.sample.values, estimate.sample.weights) or [estimate.unsharpened])]

    def risk(curve: int) -> Risk:
        bandwidth = contest.bandwidths[curve]
        mise = float(ises[:, curve].mean())
        spread = min(float(np.sum(variance[curve] * volumes)), mise)
        ise = None if truth is None else integrated_squared_error(own[curve], source)
        error = _standard_error(ises[:, curve])
        return Risk(bandwidth, mise, error, mise - spread, spread, ise, mse[curve])

    joint = source.dim > 1
    best = 1 if joint else 2 + int(ises[:, 2:].mean(axis=0).argmin())
    means = ises.mean(axis=0)
    ratio_se = _standard_error(ises[:, 0] - means[0] / means[1] * ises[:, 1]) / means[1]
    checked = _cross_validate(estimate, contest, generator, n_jobs) if truth is None else None
    return MiseComparison(
        {"constrained": risk(0), "unsharpened": risk(1), "best KDE": risk(best)},
        ratio_se=float(ratio_se),
        best_rule="Scott" if joint else _KDE_RULES[best - 2],
        cv_difference=checked and checked[0],
        cv_se=checked and checked[1],
        assumes_constraint=truth is None,
        x=nodes,
        n_sim=n_sim,
        failures=len(draws.failures),
        notes=_notes(estimate, truth is None, checked is not None),
    )


def _default_simulations(estimate: Estimate) -> int:
    affordable = max(_BUDGET / len(estimate.sample.values), 10) / _effort(estimate)
    return int(np.clip(affordable, _FEWEST_SIMULATIONS, _MOST_SIMULATIONS))


def _effort(estimate: Estimate) -> float:
    estimator, shape = estimate.estimator, estimate.estimator.constraint
    return (
        _METHOD_EFFORT.get(estimator.method, 1)
        * (1 if isinstance(estimator.objective, Pointwise | None) else _OBJECTIVE_EFFORT)
        * (_BELL_EFFORT if isinstance(shape, KernelConstraint) and part_of(shape, Bell) else 1)
        * (_JOINT_EFFORT if estimate.sample.values.ndim > 1 else 1)
    )


def _checked_truth(truth: Any, estimate: Estimate) -> Density:
    from shapedens.datasets import distribution

    density = distribution(truth) if isinstance(truth, str) else as_density(truth)
    if density.dim != estimate.density.dim:
        raise ShapedensError(f"truth must have the fit's dimension, {estimate.density.dim}; got one of {density.dim}.")
    return density


def _stand_in(estimate: Estimate) -> Density:
    """The fit, to simulate from. Grenander's is smoothed first: sampling from its steps is inconsistent."""
    constraint, working = estimate.estimator.constraint, estimate.working
    if not isinstance(constraint, Decreasing | Increasing):
        return estimate.density
    centers = cast(Univariate, working.density).ppf((np.arange(10_000) + 0.5) / 10_000)
    bandwidth = choose_bandwidth(working.sample, "nrd0").value
    smoothed = KernelDensity(centers, bandwidth, bounds=constraint.bounds)
    return in_data_units(smoothed, estimate.scale)


def _contest(estimate: Estimate) -> _Contest:
    working = estimate.working
    if not isinstance(kde := working.unsharpened, KernelDensity):
        return _Contest(estimate.tuned, ())
    by_rule = [choose_bandwidth(working.sample, rule).value for rule in _KDE_RULES]
    bounds = estimate.estimator.constraint.bounds
    return _Contest(estimate.tuned, ((kde.bandwidth, kde.bounds), *((width, bounds) for width in by_rule)))


def _design(estimate: Estimate, truth: Density) -> _Design:
    size = len(estimate.sample.values)
    if estimate.sample.weights is None or truth.dim > 1:
        return _Design(truth, size, estimate.sample.weights, None)
    places = subdivide(cast(Univariate, truth).knots, 16)
    masses = truth.pdf((places[1:] + places[:-1]) / 2) * np.diff(places)
    table = np.r_[0, np.cumsum(masses)] / masses.sum(), places
    return _Design(truth, size, estimate.sample.weights[np.argsort(estimate.sample.values)], table)


def _errors(
    contest: _Contest, design: _Design, nodes: Floats, heights: Floats, _: int, rng: np.random.Generator
) -> Floats:
    curves = contest.curves(*design.draw(rng), rng)
    return np.asarray_chkfinite([curve.pdf(nodes) for curve in curves]) - heights


def _standard_error(draws: Floats) -> float:
    return float(np.std(draws, ddof=1) / np.sqrt(len(draws)))


def _cross_validate(
    estimate: Estimate, contest: _Contest, rng: np.random.Generator, n_jobs: int | None
) -> tuple[float, float] | None:
    """The difference in ∫ f² − 2 E f(X), which is the difference in ISE whatever the truth, and its error."""
    size = len(estimate.sample.values)
    count = 10 if size * _effort(estimate) <= 10_000 else 3
    if size < 10:
        return None
    folds = rng.permutation(size) % count
    pair = replace(contest, rivals=contest.rivals[:1])
    task = partial(
        _held_out_differences, pair, estimate.sample.values, estimate.sample.weights, folds, _unrounded(estimate, rng)
    )
    try:
        draws = replicate(task, count, rng=rng, n_jobs=n_jobs, label="Cross-validation")
    except ShapedensError:
        return None
    differences, weights = np.concatenate(draws.results, axis=1)
    mean = np.average(differences, weights=weights)
    return float(mean), _standard_error(weights * (differences - mean) / weights.mean())


def _unrounded(estimate: Estimate, rng: np.random.Generator) -> Floats:
    """The data with their ties spread. Scored as recorded, a curve that peaks on the lattice would win."""
    values = estimate.working.sample.values
    columns = values.reshape(len(values), -1).T.copy()
    for column in columns:
        order = np.lexsort((rng.random(len(column)), column))
        column[order] = Sample(column).untied(estimate.estimator.constraint.bounds).values
    spread = columns.T.reshape(values.shape)
    return estimate.scale.inverse(spread)


def _held_out_differences(
    contest: _Contest,
    values: Floats,
    weights: Floats | None,
    folds: Ints,
    scored: Floats,
    fold: int,
    rng: np.random.Generator,
) -> Floats:
    held = folds == fold
    fitted, kde = contest.curves(values[~held], None if weights is None else weights[~held], rng)
    nodes, volumes = quadrature([fitted, kde], 2 * _JOINT_NODES)
    if values.ndim > 1:
        held[rng.permutation(np.flatnonzero(held))[_JOINT_HELD_OUT:]] = False
    squares = np.sum(volumes * (fitted.pdf(nodes) ** 2 - kde.pdf(nodes) ** 2))
    differences = squares - 2 * (fitted.pdf(scored[held]) - kde.pdf(scored[held]))
    return np.array([differences, np.ones(len(differences)) if weights is None else weights[held]])


def _notes(estimate: Estimate, from_fit: bool, cross_validated: bool) -> tuple[str, ...]:
    notes = ["Each estimator keeps the smoothing that was chosen for the data."]
    if from_fit:
        shape = estimate.estimator.constraint.description
        notes.append(f"The samples were drawn from the fit, so the MISE figures assume that the density is {shape}.")
        notes.append(
            "The cross-validated difference assumes nothing about the density."
            if cross_validated
            else "There are too few values to cross-validate."
        )
    if estimate.sample.weights is not None and estimate.sample.values.ndim > 1:
        notes.append("The samples carry the data's weights, assigned without regard to position.")
    return tuple(notes)
