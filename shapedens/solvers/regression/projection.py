"""The nearest heights that have a shape.

Distance is measured by the heights' covariance R Rᵀ, so those that the data determine best change least. With
heights + R δ as the unknown, the least ‖δ‖ under linear inequalities is Lawson and Hanson's least-distance program,
which one non-negative least-squares problem solves.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from shapedens.base.arrays import Floats
from shapedens.spec.curve_shape import Inequalities


class Projection(NamedTuple):
    heights: Floats
    distance: float  # ‖δ‖², infinite if no heights meet the inequalities
    case: Inequalities


def project(heights: Floats, root: Floats, cases: Sequence[Inequalities]) -> Projection:
    """The nearest heights that meet any one of the cases. `root` is R."""
    return min((_project(heights, root, case) for case in cases), key=lambda found: found.distance)


def _project(heights: Floats, root: Floats, case: Inequalities) -> Projection:
    shortfall = case.least - case.rows @ heights
    if not (shortfall > 0).any():
        return Projection(heights, 0.0, case)
    rows = case.rows @ root
    lengths = np.sqrt((rows * rows).sum(axis=1))
    unit = (shortfall / lengths).max()  # ‖δ‖ is at least this, and the program keeps its digits near 1
    system, target = np.vstack((rows.T, shortfall / unit)) / lengths, np.zeros(root.shape[1] + 1)
    target[-1] = 1
    multipliers, norm = nnls(system, target, maxiter=50 * len(rows))
    if norm < 1e-7:
        return Projection(heights, math.inf, case)
    step = unit * (system[:-1] @ multipliers) / norm**2
    return Projection(heights + root @ step, float(step @ step), case)
