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
    shortfalls = [case.least - case.rows @ heights for case in cases]
    best = Projection(heights, math.inf, cases[0])
    for j in sorted(range(len(cases)), key=lambda j: shortfalls[j].clip(0).sum()):
        found = _project(heights, root, cases[j], shortfalls[j], best.distance)
        best = found if found.distance < best.distance else best
    return best


def _project(heights: Floats, root: Floats, case: Inequalities, shortfall: Floats, to_beat: float) -> Projection:
    if not (is_short := shortfall > 0).any():
        return Projection(heights, 0.0, case)
    rows = case.rows @ root
    if shortfall[is_short].sum() ** 2 > to_beat * np.sum((is_short @ rows) ** 2):  # the sum of those rows is too far
        return Projection(heights, math.inf, case)
    lengths = np.sqrt((rows * rows).sum(axis=1))
    unit = (shortfall / lengths).max()  # ‖δ‖ is at least this, and the program keeps its digits near 1
    system, target = np.vstack((rows.T, shortfall / unit)) / lengths, np.zeros(root.shape[1] + 1)
    target[-1] = 1
    multipliers, norm = nnls(system, target, maxiter=50 * len(rows))
    if norm < 1e-7:
        return Projection(heights, math.inf, case)
    step = unit * (system[:-1] @ multipliers) / norm**2
    return Projection(heights + root @ step, float(step @ step), case)
