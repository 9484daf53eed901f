"""What a change in the kernels' masses means for the rows of the sample."""

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.data.points import WeightedPoints
from shapedens.densities.gaussian_sums import REACH, compress, log_kernel_sums
from shapedens.densities.spline import SplineDensity
from shapedens.solvers.masses.costs import Cost, cost_of
from shapedens.solvers.masses.problem import MassProblem
from shapedens.solvers.masses.search import Shaped
from shapedens.spec.objectives import LIK, RC, Custom, Objective, Pointwise

_UNMOVED = 1e-3  # bandwidths; the solver's barrier moves everything a little


def _on_scale(problem: MassProblem, values: Floats) -> Floats:
    return problem.scale.forward(problem.curve.basis.standardise(values))


def free_shares(problem: MassProblem, sample: WeightedPoints) -> Floats | float:
    """The part of each kernel's mass that comes from rows which may move."""
    if sample.movable is None or sample.movable.all() or not sample.movable.any():
        return float(sample.movable is None or sample.movable.all())
    places, sites = _on_scale(problem, sample.ordered), (problem.edges[1:] + problem.edges[:-1]) / 2
    logs = np.empty((2, len(sites)))
    for row, kept in zip(logs, (sample.movable[sample.order], np.ones(len(places), bool)), strict=True):
        log_kernel_sums(*compress(places[kept], sample.ordered_weights[kept]), sites, REACH, row)
    return np.exp(np.minimum(logs[0] - logs[1], 0))


def _change(problem: MassProblem, curve: SplineDensity, objective: Objective) -> tuple[Cost, Floats]:
    """The cost of changing the unshaped curve, and the masses that its free ones have become in `curve`."""
    fixed = problem.curve.masses * (1 - problem.free_shares)
    cost = cost_of(objective, problem.edges, problem.curve.masses - fixed, problem.bandwidth)
    return cost, np.maximum(curve.masses - fixed, 0)


def moved(problem: MassProblem, sample: WeightedPoints, curve: SplineDensity) -> Floats:
    """Where the mass at each row went, in the data's units."""
    values = sample.values.copy()
    if curve is not problem.curve:
        (cost, masses), before = _change(problem, curve, RC()), _on_scale(problem, values)
        after = cost.moved(before, masses)
        rows = (np.abs(after - before) > _UNMOVED) & (before >= problem.edges[0]) & (before <= problem.edges[-1])
        rows &= True if sample.movable is None else sample.movable
        values[rows] = curve.basis.restore(problem.scale.inverse(after[rows]))
    return values


def weights(problem: MassProblem, sample: WeightedPoints, curve: SplineDensity) -> Floats:
    """Each row's weight times the factor by which the density there changed, scaled to sum to 1."""
    factors = np.exp(curve.logpdf(sample.values) - problem.curve.logpdf(sample.values))
    factors *= 1.0 if sample.weights is None else sample.weights
    return factors / factors.sum()


def objective_value(problem: MassProblem, sample: WeightedPoints, shaped: Shaped, objective: Objective) -> float:
    curve, value = shaped.curve, shaped.cost
    if isinstance(objective, Custom):
        return objective.of_rows(moved(problem, sample, curve), sample.values)
    if isinstance(objective, LIK):
        return -float(np.average(curve.logpdf(sample.values), weights=sample.weights)) * sample.nobs
    if problem.is_symmetric:  # the search began from the symmetrised curve
        cost, masses = _change(problem, curve, objective)
        value = cost.of(masses)
    return value * (sample.nobs if isinstance(objective, Pointwise) else 1)
