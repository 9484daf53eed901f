"""An upper limit for the mean of a score whose tail may have no variance, where the bootstrap fails.

The excesses of the greatest scores over a threshold are taken as generalised Pareto, with index ξ and scale σ. Their
mean is σ / (1 − ξ), or infinite from ξ = 1, and they have no variance from ξ = ½. The posterior is found on a grid.
"""

import math

import numpy as np

from shapedens.base.arrays import Floats

_INDICES = np.arange(-0.475, 2, 0.05)
_LOG_SCALES = np.linspace(-2.8, 2.2, 41)[:, None]  # about the median excess
# The prior for ξ is normal. Its mean is Hill's estimate, less what that gives for a light tail, up to a limit.
_PRIOR_SD, _HILL_OF_A_LIGHT_TAIL, _GREATEST_PRIOR_MEAN = 0.35, 0.5, 0.25


def mean_excess(excesses: Floats, reach: float, chance: float) -> tuple[float, float] | None:
    """The posterior median of the mean excess, and the value that a tail with no variance exceeds with this chance.

    `reach` is the distance from the scores' lower quartile to the threshold. None if such a tail is less likely.
    """
    count, unit = len(excesses), float(np.median(excesses))
    scales = np.exp(_LOG_SCALES * min(4 / math.sqrt(count), 1))
    # The likelihood depends on the data only through Σ log(1 + y ξ / σ).
    rates = _INDICES / scales
    grid = np.sinh(np.linspace(np.arcsinh(100 * rates.min()), np.arcsinh(100 * rates.max()), 400)) / 100
    is_possible = rates * excesses.max() > -unit
    grid = grid[grid * excesses.max() > -unit]
    sums = np.interp(rates, grid, np.log1p(np.outer(grid, excesses / unit)).sum(axis=1))
    hill = float(np.log1p(excesses / max(reach, unit)).mean())
    centre = min(hill - _HILL_OF_A_LIGHT_TAIL, _GREATEST_PRIOR_MEAN)
    logs = -count * np.log(scales) - (1 + 1 / _INDICES) * sums - ((_INDICES - centre) / _PRIOR_SD) ** 2 / 2
    posterior = np.exp(np.where(is_possible, logs - logs[is_possible].max(), -np.inf))
    posterior /= posterior.sum()
    if (heavy := posterior * (_INDICES > 0.5)).sum() <= chance:
        return None
    means = np.where(_INDICES < 1, unit * scales / (1 - _INDICES), np.inf).ravel()
    order = np.argsort(-means)
    median, upper = (
        means[order[np.searchsorted(each.ravel()[order].cumsum(), share)]]
        for each, share in ((posterior, 0.5), (heavy, chance))
    )
    return float(median), float(upper)
