"""The basins of a curve: the stretch around each mode, from the valley on its left to the one on its right."""

from typing import TYPE_CHECKING

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.densities.base import Univariate
from shapedens.estimation.estimator import Estimate

if TYPE_CHECKING:
    import pandas as pd

_TRIALS, _ZOOMS = 33, 6  # each zoom is sixteenfold


def valleys_of(density: Univariate) -> Floats:
    """The lowest place between each two modes, or the middle of the lowest stretch."""
    low, high = density.modes[:-1], density.modes[1:]
    rows = np.arange(len(low))
    for _ in range(_ZOOMS if len(low) else 0):
        trials = np.linspace(low, high, _TRIALS, axis=1)
        heights = density.logpdf(trials)
        first, last = heights.argmin(axis=1), _TRIALS - 1 - heights[:, ::-1].argmin(axis=1)
        low, high = trials[rows, np.maximum(first - 1, 0)], trials[rows, np.minimum(last + 1, _TRIALS - 1)]
    return np.round((low + high) / 2) if density.is_discrete else (low + high) / 2


def mode_table(estimate: Estimate) -> "pd.DataFrame":
    import pandas as pd

    density = estimate.density.univariate("mode_table")
    lower, upper = density.support()
    ends = np.concatenate(([lower], valleys_of(density), [upper]))[: len(density.modes) + 1]  # atoms alone have none
    places, masses = density.atoms
    cuts = np.append(-np.inf, ends[1:])
    shares = np.diff(density.cdf(cuts) - (places <= cuts[:, None]) @ masses)
    return pd.DataFrame({"place": density.modes, "lower": ends[:-1], "upper": ends[1:], "share": shares})
