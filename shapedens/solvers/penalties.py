"""The convex functions ψ that the interior-point method sums, each least at 0, as compiled code reads them."""

import math
from typing import NamedTuple

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.base.jit import lean
from shapedens.densities.gaussian_sums import first_at_least
from shapedens.spec.losses import NO_LOSS, Loss, loss_terms

SQUARE, TRANSPORT, ABSOLUTE, ENTROPY, LIKELIHOOD = range(5)
_UNUSED = Loss(NO_LOSS, 1.0, 1.0)
_LEAST_RATIO = 1e-3  # of a mass to what it was; below this a logarithm goes on as a parabola


class Penalty(NamedTuple):
    """With w and m the rows of `table`, a term r has the slope ψ′(r):

    SQUARE      w r
    ABSOLUTE    r / √(r² + w²)
    ENTROPY     log(1 + r / w)
    LIKELIHOOD  1 − 1 / (1 + r / w)
    TRANSPORT   w ρ′(Q(F + r) − u), for the `loss` ρ and a cdf through the places u and levels F in the next two rows
    """

    kind: int
    table: Floats
    loss: Loss = _UNUSED


def squares(weights: Floats) -> Penalty:
    return Penalty(SQUARE, np.array([weights]))


@lean
def differentiate(penalty: Penalty, terms: Floats, slopes: Floats, curvatures: Floats) -> None:
    kind, weights = penalty.kind, penalty.table[0]
    for j in range(len(terms)):
        r, w = terms[j], weights[j]
        if kind == SQUARE:
            slopes[j], curvatures[j] = w * r, w
        elif kind == ABSOLUTE:
            rounded = math.hypot(r, w)
            slopes[j], curvatures[j] = r / rounded, 1 / rounded
        elif kind == TRANSPORT:
            places, levels = penalty.table[1], penalty.table[2]
            level = levels[j] + r
            k = min(max(first_at_least(levels, level), 1), len(levels) - 1)
            low, high = (k - 1, k) if r else (max(j - 1, 0), min(j + 1, len(levels) - 1))  # at a corner, both sides
            rate = (places[high] - places[low]) / (levels[high] - levels[low])
            distance = (places[k] - places[j]) + (r - (levels[k] - levels[j])) * rate
            _, secant, curvature = loss_terms(penalty.loss, distance)
            slopes[j] = w * secant * distance
            curvatures[j] = w * max(curvature * rate, secant * distance / r if r else 0.0)
        else:
            ratio = max(1 + r / w, _LEAST_RATIO)
            slope, curvature = (math.log(ratio), 1 / ratio) if kind == ENTROPY else (1 - 1 / ratio, 1 / (ratio * ratio))
            slopes[j], curvatures[j] = slope + curvature * (1 + r / w - ratio), curvature / w
