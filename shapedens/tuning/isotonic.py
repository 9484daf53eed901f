"""The most likely histogram with so many modes: Grenander's estimate, on runs that rise and fall in turn."""

import math

import numpy as np

from shapedens.base.arrays import Floats, Ints
from shapedens.base.jit import compiled, lean

_TIE = 1e-10  # in log likelihood; rounding error must not choose between equals
_MOST_STARTS = 60  # that are tried for a run in the middle


@lean
def _pool_violators(masses: Floats, widths: Floats, cells: tuple[int, int, int], sign: float, work: Floats) -> int:
    """Pool adjacent cells of a range until their heights times `sign` ascend. Gives the number of blocks.

    The rows of `work` get the blocks' masses, widths and last cells, and the log likelihood up to each block and cell.
    """
    blocks = 0
    for i in range(cells[0], cells[1], cells[2]):
        mass, width = masses[i], widths[i]
        while blocks and sign * (work[0, blocks - 1] * width - mass * work[1, blocks - 1]) >= 0:
            blocks -= 1
            mass, width = mass + work[0, blocks], width + work[1, blocks]
        work[0, blocks], work[1, blocks], work[2, blocks] = mass, width, i
        work[3, blocks] = work[4, i] = (work[3, blocks - 1] if blocks else 0.0) + mass * math.log(mass / width)
        blocks += 1
    return blocks


@compiled
def monotone_runs(masses: Floats, widths: Floats, runs: int) -> tuple[Ints, Floats]:
    """Where each of the `runs` starts, the first rising, and the cells' masses once each run is monotone."""
    count = len(masses)
    work, fitted, starts = np.empty((5, count)), np.empty(count), np.zeros(runs + 1, np.int64)
    best, source = np.empty((runs, count + 1)), np.empty((runs, count + 1), np.int64)
    # best[r, i] is the log likelihood of the cells before i, if run r ends there. The last run is pooled backward.
    for run in range(runs):
        sign = 1.0 - 2 * (run % 2)
        for i in range(count + 1):
            best[run, i], source[run, i] = best[run - 1, i] if run else -math.inf if i else 0.0, i
        stride = 1 + count // _MOST_STARTS if 0 < run < runs - 1 else count
        for start in range(0, count, stride):
            is_last = 0 < run == runs - 1
            cells = (count - 1, -1, -1) if is_last else (start, count, 1)
            _pool_violators(masses, widths, cells, -sign if is_last else sign, work)
            for i in range(start, count):
                first, stop = (i, count) if is_last else (start, i + 1)
                total = (best[run - 1, first] if run else 0.0) + work[4, i]
                if total > best[run, stop] + _TIE:
                    best[run, stop], source[run, stop] = total, first
    starts[runs] = count
    for run in range(runs - 1, -1, -1):
        i = starts[run] = source[run, starts[run + 1]]
        for block in range(_pool_violators(masses, widths, (i, starts[run + 1], 1), 1.0 - 2 * (run % 2), work)):
            while i <= work[2, block]:
                fitted[i], i = widths[i] * work[0, block] / work[1, block], i + 1
    return starts[:runs], fitted
