"""Finding the ties among sorted values, and the step to which the values were rounded.

A run is a stretch of sorted values that stand for one recorded value. They may differ by noise, as differences of
rounded numbers do, or numbers that were once stored in single precision.
"""

import numpy as np

from shapedens.base.arrays import Floats, Ints

# Kernels this wide, in steps, leave a ripple of about 1e-4 of the density on a lattice.
SMOOTHING_STEPS = 0.7
_LONGEST_GAP = 1000  # in steps; longer gaps magnify the step's own rounding error


def run_lengths(ordered: Floats) -> Ints:
    """The number of values in each run.

    Noise of 1e-12 of the interquartile range is always allowed for. Up to a thousandth of the usual spacing is
    allowed for if it ties a tenth of the values, which chance does not.
    """
    size, gaps = len(ordered), ordered[1:] - ordered[:-1]
    spread = ordered.item(-1 - size // 4) - ordered.item(size // 4)
    if size < 2 or gaps.min() > max(1e-3 / size, 1e-12) * spread:
        return np.ones(size, dtype=np.int64)
    for noise, tied_share in ((1e-3 * spread / size, 0.1), (1e-12 * spread, 0.0), (0.0, 0.0)):
        if size - 1 - np.count_nonzero(gaps > noise) > tied_share * size:
            edges = np.flatnonzero(np.concatenate(([True], gaps > noise, [True])))
            runs = np.diff(edges)
            if not noise:
                return runs
            # What looks like noise may be all the spread of a few far clusters, or of the values of least magnitude.
            others = size - runs.max()
            is_widespread = len(runs) > 2 and others - (len(runs) - 1) > tied_share * others
            if is_widespread and np.max(ordered[edges[1:] - 1] - ordered[edges[:-1]]) <= noise:
                return runs
    return np.ones(size, dtype=np.int64)


def rounding_step(distinct: Floats, counts: Floats) -> float:
    """The usual distance between neighbouring recorded values. Only ties count as evidence of rounding."""
    if len(distinct) < 2 or counts.max() <= 1:
        return 0.0
    gaps, support = np.diff(distinct), np.minimum(counts[:-1], counts[1:])
    if 2 * support[support > 1].sum() > support.sum():
        # Ties are the rule. The steps may be uneven, as after a change of units or a logarithm.
        order = np.argsort(gaps)
        return float(gaps[order[np.searchsorted(np.cumsum(support[order]), support.sum() / 2)]])
    smallest = gaps.min()
    multiples = gaps[gaps < _LONGEST_GAP * smallest] / smallest
    slack = 0.01 + multiples * np.spacing(2 * abs(distinct[len(distinct) // 2])) / smallest
    on_lattice = 2 * len(multiples) > len(gaps) and (np.abs(multiples - multiples.round()) < slack).all()
    return float(smallest) if on_lattice else 0.0
