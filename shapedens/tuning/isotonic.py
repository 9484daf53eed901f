"""The most likely histogram with so many modes: Grenander's estimate, on runs of bins that rise and fall in turn."""

import math

import numpy as np

from shapedens.base.arrays import Floats, Ints
from shapedens.base.jit import compiled

_TIE = 1e-10  # in log likelihood; rounding error must not choose between equals
_MOST_STARTS = 60  # that are tried for a run in the middle


@compiled
def _pool_violators(masses: Floats, widths: Floats, sign: float, stride: int, sums: Floats, previous: Ints) -> None:
    """Pool adjacent bins into blocks whose heights times `sign` ascend, for each run from edge k · `stride` to edge i.

    sums[:, k, i] gets the run's log likelihood, and its last block's mass and width. That begins at previous[k, i].
    """
    for k in range(len(previous)):
        start = k * stride
        sums[0, k, start] = 0.0
        for i in range(start, len(masses)):
            mass, width, edge = masses[i], widths[i], i
            while edge > start and sign * (sums[1, k, edge] * width - mass * sums[2, k, edge]) >= 0:
                mass, width, edge = mass + sums[1, k, edge], width + sums[2, k, edge], previous[k, edge]
            sums[0, k, i + 1] = sums[0, k, edge] + mass * math.log(mass / width)
            sums[1, k, i + 1], sums[2, k, i + 1], previous[k, i + 1] = mass, width, edge


def _runs_from(masses: Floats, widths: Floats, sign: float, stride: int) -> tuple[Floats, Ints]:
    """For each start and each end: the log likelihood of a monotone run, and where its last block begins."""
    shape = len(masses) // stride + 1, len(masses) + 1
    sums, previous = np.empty((3, *shape)), np.empty(shape, np.int64)
    sums[0] = -math.inf
    _pool_violators(masses, widths, sign, stride, sums, previous)
    return sums[0], previous


def _block_edges(previous: Ints, start: int, stop: int) -> list[int]:
    edges = [stop]
    while edges[-1] > start:
        edges.append(previous.item(edges[-1]))
    return edges[::-1]


def _first_best(totals: Floats) -> Ints:
    return (totals >= totals.max(axis=0) - _TIE).argmax(axis=0)


def monotone_runs(masses: Floats, widths: Floats, runs: int) -> list[list[int]]:
    """For each of the `runs`, the first rising, the edges of its level blocks. A turning bin begins the later run."""
    count, stride = len(masses), 1 + len(masses) // _MOST_STARTS
    likelihoods, rising = _runs_from(masses, widths, 1.0, count + 1)
    middles: list[tuple[Ints, Ints]] = []
    best = likelihoods[0]  # best[i] is for the bins before edge i, in the runs so far
    for run in range(1, runs - 1):
        likelihoods, previous = _runs_from(masses, widths, (-1.0) ** run, stride)
        totals = best[::stride, None] + likelihoods
        best, middles = totals.max(axis=0), [(_first_best(totals), previous), *middles]
    found, edge = [], count
    if runs > 1:  # the last run is pooled from the far end, which tries every start at once
        likelihoods, previous = _runs_from(masses[::-1].copy(), widths[::-1].copy(), (-1.0) ** runs, count + 1)
        edge = int(_first_best(best + likelihoods[0, ::-1]))
        found.append([count - each for each in _block_edges(previous[0], 0, count - edge)[::-1]])
    for starts, previous in middles:
        found.append(_block_edges(previous[starts[edge]], starts.item(edge) * stride, edge))
        edge = found[-1][0]
    return [_block_edges(rising[0], 0, edge), *found[::-1]]


def levelled_heights(masses: Floats, widths: Floats, runs: int) -> Floats:
    """The height of each bin, once each of the `runs` is monotone."""
    edges = np.unique(np.concatenate(monotone_runs(masses, widths, runs)))
    return (np.add.reduceat(masses, edges[:-1]) / np.add.reduceat(widths, edges[:-1])).repeat(np.diff(edges))
