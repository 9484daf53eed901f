"""Grenander's estimator: the slope of the least concave majorant of the empirical cdf."""

import numpy as np
from scipy.optimize import isotonic_regression

from shapedens.base.arrays import Floats
from shapedens.base.errors import ShapedensError
from shapedens.data.points import WeightedPoints
from shapedens.densities.piecewise import Staircase
from shapedens.solvers.solution import Solution
from shapedens.spec.constraints.likelihood import Decreasing, Increasing


def grenander(sample: WeightedPoints, constraint: Decreasing | Increasing) -> Solution:
    """Pool the histogram that has an edge at every observation until it is monotone."""
    decreasing = isinstance(constraint, Decreasing)
    bound = constraint.bounds[0 if decreasing else 1]
    _require_inside(sample.values, bound, decreasing)
    points, masses = sample.tally
    edges = np.append(bound, points) if decreasing else np.append(points, bound)
    widths = np.diff(edges)
    pooled = isotonic_regression(masses / widths, weights=widths, increasing=not decreasing)
    starts = pooled.blocks
    return Solution(
        Staircase(edges[starts], pooled.x[starts[:-1]], decreasing),
        constraint,
        converged=True,
        details={"Steps": len(starts) - 1},
        notes=(f"Grenander's estimator overstates the density right beside its bound, {bound:.6g}.",),
    )


def _require_inside(values: Floats, bound: float, decreasing: bool) -> None:
    name, inward, outward = ("lower", "above", "below") if decreasing else ("upper", "below", "above")
    call = f"{'Decreasing' if decreasing else 'Increasing'}({name}=...)"
    extreme = values.min() if decreasing else values.max()
    beyond = np.count_nonzero(values < bound if decreasing else values > bound)
    if beyond:
        raise ShapedensError(
            f"Every value must lie {inward} {name} = {bound:.15g}; got {beyond:,} {outward} it, as far as "
            f"{extreme:.15g}. Give a bound {outward} all the data with {call}."
        )
    if extreme == bound:
        raise ShapedensError(
            f"The likelihood is unbounded, because {np.count_nonzero(values == bound):,} of the values "
            f"equal {name} = {bound:.15g}. Give a bound {outward} all the data with {call}; for rounded "
            f"data, half a step {outward}."
        )
