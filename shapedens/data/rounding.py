"""Finding the step to which data were rounded."""

import numpy as np

from shapedens.base.arrays import Floats

# Kernels this wide, in steps, leave a ripple of about 1e-4 of the density on a lattice.
SMOOTHING_STEPS = 0.7
_NOISE = 1e-12  # relative to the spread; differences of rounded numbers tie only this closely
_LONGEST_GAP = 1000  # in steps; longer gaps magnify the step's own rounding error


def rounding_step(ordered: Floats) -> float:
    """The usual distance between neighbours among sorted values. Only ties count as evidence of rounding."""
    gaps = ordered[1:] - ordered[:-1]
    quarter = len(ordered) // 4
    noise = _NOISE * (ordered[-1 - quarter] - ordered[quarter])
    if not len(gaps) or gaps.min() > noise:
        return 0.0
    breaks = np.flatnonzero(gaps > noise)
    if len(breaks) < 2:  # what looked like noise may be all the spread of two far clusters
        breaks = np.flatnonzero(gaps)
    if len(breaks) in (0, len(gaps)):
        return 0.0
    counts = np.diff(breaks, prepend=-1, append=len(gaps))
    gaps, support = gaps[breaks], np.minimum(counts[:-1], counts[1:])
    if 2 * support[support > 1].sum() > support.sum():
        # Ties are the rule. The steps may be uneven, as after a change of units or a logarithm.
        order = np.argsort(gaps)
        return float(gaps[order[np.searchsorted(np.cumsum(support[order]), support.sum() / 2)]])
    smallest = gaps.min()
    multiples = gaps[gaps < _LONGEST_GAP * smallest] / smallest
    slack = 0.01 + multiples * np.spacing(abs(ordered[quarter]) + abs(ordered[-1 - quarter])) / smallest
    on_lattice = 2 * len(multiples) > len(gaps) and (np.abs(multiples - multiples.round()) < slack).all()
    return float(smallest) if on_lattice else 0.0
