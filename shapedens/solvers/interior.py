"""Mehrotra's interior-point method for a convex problem whose rows each involve a run of variables.

    minimise  Σ ψⱼ((S d)ⱼ)   subject to   A d + values ≥ 0   and   T d = totals

Problems in kernels' masses have far more binding rows than variables, on which an active-set method cycles. Here every
iteration factorises the one banded matrix Sᵀ diag(ψ″) S + Aᵀ diag(multiplier / slack) A, and a few dozen suffice.

That matrix is never formed. Beside a steep edge its terms differ by more than 10¹⁶, and their sum would lose the cost.
Its factor comes from rotations of the rows, which need half as many digits.
"""

import math
from typing import NamedTuple

import numpy as np

from shapedens.base.arrays import Floats, Ints
from shapedens.base.jit import compiled, lean, record_type
from shapedens.solvers.penalties import Penalty, differentiate
from shapedens.solvers.shapes.quadratic import add_multiple, dot

_ENOUGH = 1e-3  # the duality gap, relative to the objective, under which a solution has converged

# The rows of S and then those of A. With M for them all, Newton's step solves Mᵀ diag(curvature) M step = Mᵀ slope.
_ROW = record_type(
    [("low", np.int64), ("high", np.int64)]
    + [(name, float) for name in ("value", "slope", "curvature", "change")]  # the change is the row's part of M step
    + [(name, float) for name in ("slack", "residual", "multiplier", "multiplier_step", "aim")]  # for the rows of A
)


class BandedMatrix(NamedTuple):
    """Row j has entries[j, :size[j]] for the variables from low[j] on."""

    low: Ints
    size: Ints
    entries: Floats


class Minimum(NamedTuple):
    variables: Floats
    multipliers: Floats  # of the rows
    size: float  # Σ r ψ′(r), which is between the objective and about twice that
    converged: bool


def minimise(
    penalty: Penalty,
    terms: BandedMatrix,
    rows: BandedMatrix,
    values: Floats,
    ties: Floats,
    totals: Floats,
    force: float = 0.0,
    last_gap: float = 1e-4,
) -> Minimum | None:
    """None if the rows cannot be met. Steps jam if the multipliers must grow far beyond `force`, where they start."""
    count, split = ties.shape[1], len(terms.low)
    stacked = np.zeros(split + len(values), _ROW)
    entries = np.zeros((len(stacked), max(terms.entries.shape[1], rows.entries.shape[1])))
    entries[:split, : terms.entries.shape[1]], entries[split:, : rows.entries.shape[1]] = terms.entries, rows.entries
    stacked["low"] = low = np.concatenate((terms.low, rows.low))
    stacked["high"] = high = low + np.concatenate((terms.size, rows.size))
    factor, order = np.empty((count, entries.shape[1])), high.argsort(kind="stable")

    conditions, violation = stacked[split:], max(-values.min(), np.abs(totals).max(), 1e-9 * values.max())
    conditions["value"], conditions["slack"] = values, (slack := np.abs(values) + violation)
    conditions["multiplier"] = violation * (force or violation) / slack
    d, steps, work = np.zeros(count), np.zeros((len(ties) + 2, count)), np.zeros((3, split))
    left, gap, size = _iterate(
        last_gap, penalty, stacked, entries, order, ties, totals, factor, d, steps, steps[-1], *work
    )
    if not (left < 1e-9 and math.isfinite(gap)):
        return None
    return Minimum(d, conditions["multiplier"], size, gap < _ENOUGH)


@compiled
def _iterate(
    last_gap: float, penalty: Penalty, rows: np.ndarray, entries: Floats, order: Ints, ties: Floats, totals: Floats,
    factor: Floats, d: Floats, steps: Floats, step: Floats, terms: Floats, slopes: Floats, curvatures: Floats,
) -> tuple[float, float, float]:  # fmt: skip
    """Give the share of the first violations that is left, the relative duality gap, and the objective's size."""
    left, split = 1.0, len(terms)
    length = at_first = gap = size = 0.0
    for _ in range(200):
        length, products, size, unsettled = _advance(penalty, rows, d, step, length, terms, slopes, curvatures)
        left, gap, at_first = left * (1 - length), (products + unsettled) / size, at_first or products + 1e-6
        if ((left < 1e-14) & (gap < last_gap)) | (not products < 1e12 * at_first):  # they diverge if infeasible
            break
        _factorise(rows, entries, order, d, factor, step)
        least = min(0.1 * max(last_gap * size, unsettled), products)  # never aim far below the gap that is wanted
        length = _newton_step(rows, entries, split, ties, totals, d, factor, steps, products, least)
    return left, gap, size


@lean
def _factorise(rows: np.ndarray, entries: Floats, order: Ints, d: Floats, factor: Floats, work: Floats) -> None:
    """Mᵀ diag(curvature) M = Uᵀ D U, by Gentleman's rotations. Row i of `factor` has D[i], then U[i, i + 1:].

    The rows are taken in `order` of their ends, so that none fills in beyond its own. Their residuals are set too.
    """
    for i in range(len(factor)):
        for k in range(factor.shape[1]):
            factor[i, k] = 0.0
    for j in order:
        row = rows[j]
        weight, residual = row.curvature, row.value - row.slack
        for k in range(row.high - row.low):
            work[k], residual = entries[j, k], residual + entries[j, k] * d[row.low + k]
        row.residual = residual
        for k in range(row.high - row.low):
            upper, rest = factor[row.low + k], work[k : row.high - row.low]
            pivot, before = rest[0], upper[0]
            upper[0] += weight * pivot * pivot + 1e-300
            cosine, sine = (before + 1e-300) / upper[0], weight * pivot / upper[0]
            weight *= cosine
            for m in range(1, len(rest)):
                upper[m], rest[m] = cosine * upper[m] + sine * rest[m], rest[m] - pivot * upper[m]


@lean
def _newton_step(
    rows: np.ndarray, entries: Floats, split: int, ties: Floats, totals: Floats, d: Floats, factor: Floats,
    steps: Floats, products: float, least: float,
) -> float:  # fmt: skip
    """Fill `steps` with how d answers each equality's multiplier, then the predictor, then the corrector.

    Each keeps the equalities before it. The last two go toward slack × multiplier = aim, and the corrector aims higher
    the less the predictor would gain. Gives the length, up to 1, at which slacks and multipliers stay well above 0.
    """
    length = 0.0
    for e in range(len(steps)):
        step, is_step, is_corrector = steps[e], e >= len(ties), e > len(ties)
        mean = max(products * (1 - length) * (1 - length) * (1 - length), least) / (len(rows) - split)
        for i in range(len(step)):
            step[i] = ties[min(e, len(ties) - 1), i] * (not is_step)
        for j in range(len(rows) * is_step):
            row = rows[j]
            if j >= split:
                row.aim = is_corrector * (mean - length * (row.residual - row.change) * row.multiplier_step)
                row.slope = row.curvature * row.residual - row.aim / row.slack
            add_multiple(row.slope, entries[j], step[row.low : row.high])
        for i in range(len(step)):
            add_multiple(-step[i], factor[i, 1:], step[i + 1 : i + factor.shape[1]])
        for i in range(len(step) - 1, -1, -1):
            step[i] = step[i] / factor[i, 0] - dot(factor[i, 1:], step[i + 1 : i + factor.shape[1]])
        for k in range(min(e, len(ties))):
            miss, response = -totals[k] * is_step, 0.0
            for i in range(len(step)):
                miss, response = miss + ties[k, i] * (d[i] * is_step - step[i]), response + ties[k, i] * steps[k, i]
            add_multiple(miss / response, steps[k], step)
        shrinkage = 0.995
        for j in range(len(rows) * is_step):
            row = rows[j]
            row.change = dot(entries[j], step[row.low : row.high])
            if j >= split:
                slack_step = row.residual - row.change
                row.multiplier_step = row.aim / row.slack - row.multiplier - row.curvature * slack_step
                shrinkage = max(shrinkage, max(-slack_step / row.slack, -row.multiplier_step / row.multiplier))
        length = 0.995 / shrinkage
    return length


@lean
def _advance(
    penalty: Penalty, rows: np.ndarray, d: Floats, step: Floats, length: float, terms: Floats, slopes: Floats,
    curvatures: Floats,
) -> tuple[float, float, float, float]:  # fmt: skip
    """Take `step` from d, halving its `length` until the slope along it grows about as Newton's model says.

    Gives that length, Σ slack × multiplier, Σ r ψ′(r), and the objective's part of the Newton decrement.
    """
    split, unsettled, expected, products, size = len(terms), 0.0, 0.0, 0.0, 1e-30
    for j in range(len(rows)):
        row = rows[j]
        change = row.change - row.residual * (j >= split)
        expected += row.curvature * change * change
        unsettled += row.curvature * change * change * (j < split)
    for _ in range(30):
        for j in range(split):
            terms[j] = rows[j].value - length * rows[j].change
        differentiate(penalty, terms, slopes, curvatures)
        growth = 0.0
        for j in range(split):
            growth += (rows[j].slope - slopes[j]) * rows[j].change
        if growth <= 1.5 * expected:
            break
        length /= 2
    for j in range(len(rows)):
        row = rows[j]
        if j < split:  # a corner that was just passed shows in the secant, and not in the tangent
            move = terms[j] - row.value
            secant = (slopes[j] - row.slope) / move if abs(move) > 1e-6 * abs(row.value) else 0.0
            row.value, row.slope, row.curvature = terms[j], slopes[j], max(curvatures[j], secant)
            size += row.value * row.slope
        else:
            row.slack += length * (row.residual - row.change)
            row.multiplier += length * row.multiplier_step
            row.curvature, products = row.multiplier / row.slack, products + row.slack * row.multiplier
    add_multiple(-length, step, d)
    return length, products, size, unsettled
