"""An upper limit for the mean of a score whose tail may have no variance, where the bootstrap fails.

The excesses of the greatest scores over a threshold are taken as generalised Pareto, with index ξ and scale σ. Their
mean is σ / (1 − ξ), or infinite from ξ = 1, and they have no variance from ξ = ½. The posterior is found on a grid.

Where a narrow bulk ends among the excesses, they mix two scales, which one such distribution could fit only by a
large ξ. The threshold then moves up.
"""

import math
from typing import NamedTuple

import numpy as np

from shapedens.base.arrays import Floats

_INDICES = np.arange(-0.475, 2, 0.05)
_LOG_SCALES = np.linspace(-2.8, 2.2, 41)[:, None]  # about the median excess
# The prior for ξ is normal. Its mean is Hill's estimate, less what that gives for a light tail, up to a limit.
_PRIOR_SD, _HILL_OF_A_LIGHT_TAIL, _GREATEST_PRIOR_MEAN = 0.35, 0.5, 0.25
_BREAK = math.log(100)  # the gain in log likelihood from two more parameters that has a chance of 1%


class HeavyTail(NamedTuple):
    threshold: float
    median: float  # of the posterior of the mean excess
    upper: float  # the mean excess that a tail with no variance exceeds with the given chance


def heavy_tail(greatest: Floats, quartile: float, chance: float) -> HeavyTail | None:
    """From the greatest scores, sorted, and the lower quartile of all. None if such a tail is less likely."""
    threshold, excesses = float(greatest[0]), _excesses(greatest)
    if len(excesses) < 2:
        return None
    scales, likelihoods = _log_likelihoods(excesses)
    hill = float(np.log1p(excesses / max(threshold - quartile, float(np.median(excesses)))).mean())
    centre = min(hill - _HILL_OF_A_LIGHT_TAIL, _GREATEST_PRIOR_MEAN)
    logs = likelihoods - ((_INDICES - centre) / _PRIOR_SD) ** 2 / 2
    posterior = np.exp(logs - logs.max())
    posterior /= posterior.sum()
    if (heavy := posterior * (_INDICES > 0.5)).sum() <= chance:
        return None
    if max(_broken_likelihood(excesses, len(excesses) // parts) for parts in (2, 4)) > likelihoods.max() + _BREAK:
        return heavy_tail(greatest[-(len(excesses) // 4) - 1 :], quartile, chance)
    means = np.where(_INDICES < 1, scales / (1 - _INDICES), np.inf).ravel()
    order = np.argsort(-means)
    median, upper = (
        float(means[order[np.searchsorted(each.ravel()[order].cumsum(), share)]])
        for each, share in ((posterior, 0.5), (heavy, chance))
    )
    return HeavyTail(threshold, median, upper)


def _excesses(ordered: Floats) -> Floats:
    return ordered[ordered > ordered[0]] - ordered[0]


def _log_likelihoods(excesses: Floats, censored: int = 0) -> tuple[Floats, Floats]:
    """Some σ, and the log likelihood of each (rows) with each ξ. So many more values lie beyond the last."""
    count, unit = len(excesses), float(np.median(excesses))
    scales, excesses = np.exp(_LOG_SCALES * min(4 / math.sqrt(count), 1)), excesses / unit
    # The likelihood depends on the data only through Σ log(1 + y ξ / σ).
    rates = _INDICES / scales
    grid = np.sinh(np.linspace(np.arcsinh(100 * rates.min()), np.arcsinh(100 * rates.max()), 400)) / 100
    grid = grid[grid * excesses[-1] > -1]
    terms = np.log1p(np.outer(grid, excesses))
    sums, last = np.interp(rates, grid, terms.sum(axis=1)), np.interp(rates, grid, terms[:, -1])
    logs = -count * np.log(unit * scales) - sums - (sums + censored * last) / _INDICES
    return unit * scales, np.where(rates * excesses[-1] > -1, logs, -np.inf)


def _broken_likelihood(excesses: Floats, count: int) -> float:
    """The greatest log likelihood if so many of the last excesses have a σ and a ξ of their own."""
    upper = _excesses(excesses[-count - 1 :])
    if len(upper) < 2:
        return -math.inf
    return float(_log_likelihoods(excesses[: -len(upper)], len(upper))[1].max() + _log_likelihoods(upper)[1].max())
