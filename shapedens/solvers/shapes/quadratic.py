"""A quadratic program with a diagonal Hessian and rows that each involve a run of neighbouring variables.

    minimise  gᵀd + ½ dᵀ D d   subject to the rows

Given multipliers λ, the step is d = D⁻¹(Aᵀλ − g), so the dual is solved. Its matrix A D⁻¹ Aᵀ is banded when the
rows are in order of place, and only the few active rows enter it.
"""

import math
from typing import NamedTuple

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.base.jit import accumulate, compiled, inner, lean, plain, record_type
from shapedens.solvers.shapes.rows import INEQUALITY

RIDGE = 1e-13  # relative to each row's own entry; close rows are nearly dependent
_MAX_ROUNDS = 200

# Row j of A is entries[start : start + high − low]. What follows is the solver's own bookkeeping.
_SLOT = record_type(
    [
        ("first", np.int64),  # the first row that shares a variable with row j
        ("band", np.int64),  # where row j's band is stored
        ("included", np.int64),
        ("slack", float),
        ("row", np.int64),  # the j-th active row
        ("reach", np.int64),  # the first active row in its band
    ]
)


class Program(NamedTuple):
    rows: np.ndarray
    entries: Floats
    inverse_diagonal: Floats  # D⁻¹, where 0 fixes a variable
    slots: np.ndarray
    gram: Floats  # the band of A D⁻¹ Aᵀ, NaN until needed
    factor: Floats  # its Cholesky factor over the active rows, with the diagonal inverted
    dual: Floats
    span: int  # rows this many apart can be dropped in the same round
    hasty: int
    work: Floats  # one number: about how many multiplications the solves have taken


@inner
def set_up(rows: np.ndarray, entries: Floats, inverse_diagonal: Floats, span: int, hasty: int) -> Program:
    count = len(rows)
    slots = np.empty(count, _SLOT)
    lowest = len(inverse_diagonal)
    for j in range(count - 1, -1, -1):
        lowest = slots[j].first = min(lowest, rows[j].low)
    earlier = size = 0
    for j in range(count):
        while earlier < j and rows[earlier].high <= slots[j].first:
            earlier += 1
        slots[j].first, slots[j].band = earlier, size
        size += j - earlier + 1
    gram = np.empty(size)
    for k in range(size):
        gram[k] = np.nan
    work = np.empty(1)
    work[0] = 0.0
    return Program(rows, entries, inverse_diagonal, slots, gram, np.empty(size), np.empty(count), span, hasty, work)


@lean
def dot(first: Floats, second: Floats) -> float:
    """Over the length of `second`."""
    total = 0.0
    for i in range(len(second)):
        total = accumulate(total, first[i] * second[i])
    return total


@lean
def add_multiple(factor: float, source: Floats, target: Floats) -> None:
    for i in range(len(target)):
        target[i] += factor * source[i]


@lean
def _overlap(row: np.record, other: np.record, entries: Floats, inverse_diagonal: Floats) -> float:
    low, high = max(row.low, other.low), min(row.high, other.high)
    first, second = entries[row.start + low - row.low :], entries[other.start + low - other.low :]
    part = inverse_diagonal[low : max(low, high)]
    total = 0.0
    for i in range(len(part)):
        total = accumulate(total, first[i] * second[i] * part[i])
    return total


@lean
def _factorise(program: Program, ridge: float) -> int:
    """List the included rows and factorise their matrix. Give their number."""
    rows, slots, gram, factor = program.rows, program.slots, program.gram, program.factor
    size = begin = 0
    for j in range(len(rows)):
        if not slots[j].included:
            continue
        slots[size].row = j
        while slots[begin].row < slots[j].first:
            begin += 1
        slots[size].reach = begin
        line = slots[j].band - begin  # factor[line + b] is entry (size, b)
        for b in range(begin, size + 1):
            k = slots[b].row
            stored = slots[j].band + k - slots[j].first
            if math.isnan(gram[stored]):
                gram[stored] = _overlap(rows[j], rows[k], program.entries, program.inverse_diagonal)
            other = slots[k].band - slots[b].reach
            total = gram[stored] - dot(factor[line + begin :], factor[other + begin : other + b])
            if b < size:
                factor[line + b] = total * factor[other + b]
            else:
                factor[line + b] = 1 / math.sqrt(max(total, 0.0) + rows[j].softness + ridge * gram[stored] + 1e-30)
        program.work[0] += (size - begin + 1) * (size - begin + 100.0) / 2 + 3 * (rows[j].high - rows[j].low) + 100
        size += 1
    return size


@lean
def _balance(program: Program, size: int, force: Floats, step: Floats, share: float) -> None:
    """Set `dual` to the multipliers that cancel what `force`, and `share` of their values, do to the active rows."""
    rows, slots, factor, dual = program.rows, program.slots, program.factor, program.dual
    for i in range(len(step)):
        step[i] = force[i] * program.inverse_diagonal[i]
    for a in range(size):
        row, reach = rows[slots[a].row], slots[a].reach
        band = factor[slots[slots[a].row].band :]
        load = share * row.value + dot(program.entries[row.start :], step[row.low : row.high])
        dual[a] = -(load + dot(band, dual[reach:a])) * band[a - reach]
    for a in range(size - 1, -1, -1):
        reach = slots[a].reach
        band = factor[slots[slots[a].row].band :]
        dual[a] *= band[a - reach]
        add_multiple(-dual[a], band, dual[reach:a])


@lean
def _yield_to(program: Program, size: int, force: Floats, step: Floats) -> None:
    """The step under `force` and the first `size` multipliers in `dual`."""
    for i in range(len(step)):
        step[i] = force[i]
    for a in range(size):
        row = program.rows[program.slots[a].row]
        add_multiple(program.dual[a], program.entries[row.start :], step[row.low : row.high])
    for i in range(len(step)):
        step[i] *= program.inverse_diagonal[i]


@lean
def respond(program: Program, size: int, force: Floats, step: Floats) -> None:
    """The step under `force` that keeps the `size` active rows as they are."""
    _balance(program, size, force, step, 0.0)
    _yield_to(program, size, force, step)


@lean
def _retreat(program: Program, size: int, span: int) -> bool:
    """Move toward the new multipliers, and drop each row that reaches 0 before the `span` on either side of it."""
    rows, slots, dual = program.rows, program.slots, program.dual
    share = 1.0
    for a in range(size):
        row = rows[slots[a].row]
        negative = row.kind == INEQUALITY and dual[a] < 0
        slots[a].slack = row.multiplier / (row.multiplier - dual[a]) if negative else 2.0
        share = min(share, slots[a].slack)
    dropped = False
    for a in range(size):
        row = rows[slots[a].row]
        row.multiplier += share * (dual[a] - row.multiplier)
        first = slots[a].slack <= 1
        if first:
            for b in range(max(a - span, 0), min(a + span + 1, size)):
                first &= slots[a].slack <= slots[b].slack
        if first or (row.kind == INEQUALITY and row.multiplier < 0):
            slots[slots[a].row].included &= not first
            row.multiplier = 0.0
        dropped |= first
    return dropped


@lean
def _admit(program: Program, step: Floats, tolerance: float) -> bool:
    """Include each row that the step violates more than it does the row's neighbours."""
    rows, slots = program.rows, program.slots
    for j in range(len(rows)):
        row = rows[j]
        slots[j].slack = 0.0
        if not slots[j].included:
            slots[j].slack = row.value + dot(program.entries[row.start :], step[row.low : row.high])
    admitted = False
    for j in range(len(rows)):
        beside = min(slots[max(j - 1, 0)].slack, slots[min(j + 1, len(rows) - 1)].slack)
        if slots[j].slack < -tolerance and slots[j].slack <= beside:
            slots[j].included, admitted = 1, True
    return admitted


@lean
def solve(program: Program, force: Floats, ridge: float, tolerance: float, step: Floats) -> int:
    """An active-set method, started from the rows' multipliers, for g = −force. Gives the number of active rows.

    When the rounds run out, a hasty program settles for a rough step. Another gives −1, and can be resumed.
    """
    for j in range(len(program.rows)):
        program.slots[j].included = program.rows[j].kind != INEQUALITY or program.rows[j].multiplier > 0
    rounds = 0
    while program.hasty or rounds < _MAX_ROUNDS:
        rounds += 1
        program.work[0] += len(program.entries) + 10 * (len(step) + len(program.rows))
        size = _factorise(program, ridge)
        _balance(program, size, force, step, 1.0)
        if _retreat(program, size, 0 if rounds > _MAX_ROUNDS else program.span):
            continue
        _yield_to(program, size, force, step)
        if rounds > _MAX_ROUNDS or not _admit(program, step, tolerance):
            return size
    return -1


@compiled
def _resume(
    rows: np.ndarray,
    entries: Floats,
    inverse_diagonal: Floats,
    force: Floats,
    tolerance: float,
    span: int,
    step: Floats,
) -> bool:
    return solve(set_up(rows, entries, inverse_diagonal, span, plain(0)), force, RIDGE, tolerance, step) >= 0


def minimise(
    rows: np.ndarray, entries: Floats, inverse_diagonal: Floats, force: Floats, tolerance: float
) -> Floats | None:
    """The step, or None if none is found. The rows' multipliers are updated."""
    step = np.empty(len(force))
    for call in range(10 + len(force) // 50):  # each drops rows more cautiously than the last
        if _resume(rows, entries, inverse_diagonal, force, tolerance, 16 << min(call, 20), step):
            return step
    return None
