"""The quadratic model of a sharpening problem at the bins' present places.

Each kernel depends on one bin, so the Hessian of the Lagrangian is diagonal, but for one term of rank one for
each constrained minimum, which moves as the bins do. That term becomes a soft row. An objective that measures the
density adds soft rows too, one at each of its quadrature nodes.
"""

import math
from typing import NamedTuple

import numpy as np

from shapedens.base.arrays import Floats, Ints
from shapedens.base.jit import inner, lean
from shapedens.densities.gaussian_sums import exp_negative, first_at_least
from shapedens.solvers.shapes.ordering import sort_by
from shapedens.solvers.shapes.quadratic import add_multiple
from shapedens.solvers.shapes.rows import row_reach
from shapedens.solvers.sharpening.layout import Bins, match_homes
from shapedens.spec.losses import NO_LOSS, Loss, loss_terms

_LEAST_DENSITY_CURVATURE = 0.05


class Linearisation(NamedTuple):
    """Indexed by the bins' rank, so that a row's coefficients lie together."""

    places: Floats
    centers: Floats  # (layer, rank): the kernels
    masses: Floats
    pull: Floats  # Aᵀλ
    force: Floats  # minus the gradient of the loss
    quadrature_force: Floats  # minus the gradient of what the quadrature nodes measure
    inverse_diagonal: Floats  # the inverse of a positive diagonal, which stands in for the Hessian's
    excess: Floats  # by how much that diagonal overstates the Hessian's
    per_step_limit: Floats  # the model of the loss holds for steps well below 1 / this
    ahead: Ints  # the first bin 2 further on, or the bin itself if that is beyond a void


@lean
def arrange(local: Linearisation, bins: Bins, y: Floats, ascending: Ints, slot: Ints, spare: Ints) -> None:
    """Sort the bins, match them to their homes, and lay out their kernels."""
    sort_by(y, ascending, spare)
    match_homes(bins.exchange_group, bins.group_start, ascending, spare, slot)
    ahead = 0
    for rank in range(len(y)):
        i = ascending[rank]
        while ahead < len(y) - 1 and y[ascending[ahead]] < y[i] + 2:
            ahead += 1
        local.ahead[rank] = ahead if y[ascending[ahead]] < y[i] + 8 else rank
        local.places[rank] = y[i]
        local.pull[rank] = local.quadrature_force[rank] = local.excess[rank] = 0.0
        for layer in range(len(bins.sign)):
            local.centers[layer, rank] = bins.sign[layer] * y[i] + bins.offset[layer, i]
            local.masses[layer, rank] = bins.mass[layer, i]


@lean
def _differentiate(row: np.record, local: Linearisation, sign: Floats, gradient: Floats) -> None:
    """The row's gradient. Its multiplier times its first and second derivatives go to `pull` and `excess`."""
    order, ratio, place, nearest, multiplier = row.order, row.ratio, row.place, row.nearest, row.multiplier
    drift = 0.0 if math.isnan(row.drift) else row.drift
    bend = local.excess[row.low :]
    for layer in range(len(sign)):
        centers, masses = local.centers[layer, row.low :], local.masses[layer, row.low :]
        one, other = centers[0] - place, centers[len(gradient) - 1] - place
        if layer and one * other > 0 and min(one * one, other * other) > nearest + 60:
            continue
        scale, direction = row.sign / row.density, sign[layer]
        for i in range(len(gradient)):
            u = centers[i] - place
            kernel = scale * masses[i] * exp_negative(0.5 * max(u * u - nearest, 0.0))
            he2 = u * u - 1
            he3 = u * (he2 - 2)
            he4 = u * he3 - 3 * he2
            he5 = u * he4 - 4 * he3
            first = u if order == 0 else he2 if order == 1 else he3 if order == 2 else he4 if order == 3 else he5
            second = he2 if order == 0 else he3 if order == 1 else he4 if order == 2 else he5
            gradient[i] = (gradient[i] if layer else 0.0) + direction * kernel * (ratio * u - first + drift)
            bend[i] -= multiplier * kernel * (second - ratio * he2)
    add_multiple(multiplier, gradient, (local.pull if order else local.quadrature_force)[row.low : row.high])


@inner
def differentiate_rows(local: Linearisation, sign: Floats, rows: np.ndarray) -> Floats:
    size = 0
    for j in range(len(rows)):
        row = rows[j]
        radius = math.sqrt(row.nearest + (row_reach(row.order) - 1) ** 2)  # a gradient needs fewer digits
        row.low = first_at_least(local.places, row.place - radius)
        row.high, row.start = first_at_least(local.places, row.place + radius), size
        size += row.high - row.low
    entries = np.empty(size)
    for j in range(len(rows)):
        row = rows[j]
        if row.high > row.low:
            _differentiate(row, local, sign, entries[row.start : row.start + row.high - row.low])
    return entries


@lean
def model_objective(
    local: Linearisation, bins: Bins, ascending: Ints, slot: Ints, loss: Loss, stiffness: float
) -> tuple[float, float]:
    """Fill in the force and the Hessian's diagonal. Give the objective, and its size without far outliers."""
    total = size = 0.0
    for rank in range(len(ascending)):
        i = ascending[rank]
        d, apart, weight = local.places[rank] - bins.homes[slot[i]], bins.spread[slot[i]], bins.weight[i]
        cost, secant, curvature = loss_terms(loss, d + apart)
        slope = secant * (d + apart)
        if apart != 0:
            mirror = loss_terms(loss, d - apart)
            slope = (slope + mirror[1] * (d - apart)) / 2
            cost, secant, curvature = (cost + mirror[0]) / 2, (secant + mirror[1]) / 2, (curvature + mirror[2]) / 2
        # From the secant ρ′ / d toward Newton's ρ″, by the share of the slope w ρ′ that the rows' pull Aᵀλ balances.
        balance = min(max(local.pull[rank] / (weight * slope), 0.0), 1.0) if slope != 0 else 0.0
        curvature = secant + balance * (curvature - secant) + local.excess[rank] / weight
        floor = _LEAST_DENSITY_CURVATURE if loss.family == NO_LOSS else secant * max(1.0, abs(d) / 10)
        safe = max(abs(curvature), floor * stiffness)
        local.force[rank], local.excess[rank] = -weight * slope, weight * (safe - curvature)
        local.inverse_diagonal[rank] = bins.mobility[i] / (weight * safe)
        local.per_step_limit[rank] = 1 / (4 + abs(d))
        total += weight * cost
        size += weight * abs(slope) * min(abs(d), 20.0) / 2
    return total, size
