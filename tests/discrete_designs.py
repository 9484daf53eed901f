"""Distributions on the whole numbers from 0 up, and the errors and coverage of fits to samples from them."""

import numpy as np
from scipy import stats

import shapedens as sd
from shapedens.inference.intervals.table import USUAL, figures_of, intervals

NUMBERS = np.arange(600)


def scale(*percentages, first=1):
    return np.bincount(first + np.arange(len(percentages)), percentages, len(NUMBERS)) / sum(percentages)


def with_zeros(share, chances):
    return (1 - share) * chances + share * (NUMBERS == 0)


def poisson(mean):
    return stats.poisson.pmf(NUMBERS, mean)


def geometric(chance):
    return stats.geom.pmf(NUMBERS + 1, chance)


# The smoother's constants were set on the first of these two sets.
TUNING = {
    **{f"Poisson({mean})": poisson(mean) for mean in (0.5, 2, 10)},
    **{f"geometric({chance})": geometric(chance) for chance in (0.5, 0.15)},
    "scale 10 20 40 20 10": scale(10, 20, 40, 20, 10),
    "scale 5 10 20 40 25": scale(5, 10, 20, 40, 25),
    "scale 5 15 30 35 15": scale(5, 15, 30, 35, 15),
    "scale 2 8 20 45 25": scale(2, 8, 20, 45, 25),
}
HELD_OUT = {
    **{f"Poisson({mean})": poisson(mean) for mean in (0.8, 3, 6)},
    **{f"geometric({chance})": geometric(chance) for chance in (0.7, 0.4, 0.08)},
    "geometric(0.3) from 1": stats.geom.pmf(NUMBERS, 0.3),
    "scale 8 17 35 28 12": scale(8, 17, 35, 28, 12),
    "scale 4 9 22 38 27": scale(4, 9, 22, 38, 27),
    "scale 35 30 18 11 6": scale(35, 30, 18, 11, 6),
    "scale 12 38 27 15 8": scale(12, 38, 27, 15, 8),
    "scale 3 7 15 30 45": scale(3, 7, 15, 30, 45),
    "scale 10 20 35 25 10 from 0": scale(10, 20, 35, 25, 10, first=0),
}
FLAT = {"flat scale of 5": scale(*[1] * 5), "flat scale of 11": scale(*[1] * 11, first=0)}
LONG = {"negative binomial(3, 0.05)": stats.nbinom.pmf(NUMBERS, 3, 0.05)}
TWO_PEAKS = {
    "Poisson(4), 30% more zeros": with_zeros(0.3, poisson(4)),
    "scale 30 15 10 15 30": scale(30, 15, 10, 15, 30),
}


def samples(chances, n, count, rng):
    return rng.choice(len(chances), (count, n), p=chances / chances.sum())


def fit(values, *constraint):
    return sd.fit_shape_constrained(values, *constraint, discrete=True)


def error_ratio(chances, n, count, rng):
    """The squared error of `pmf` over that of the raw frequencies, on the same samples, and its standard error."""
    errors = np.array(
        [
            [np.sum((found - chances) ** 2) for found in (fit(x).pmf(NUMBERS), np.bincount(x, None, len(NUMBERS)) / n)]
            for x in samples(chances, n, count, rng)
        ]
    )
    ours, raw = errors.T / errors[:, 1].mean()
    return ours.mean(), np.std(ours - ours.mean() * raw) / np.sqrt(count)


def band_covers(fitted, chances, kind="simultaneous"):
    """Whether the band holds the probability of each number that it is for."""
    band = fitted.confidence_band(kind=kind)
    truth = chances[band.x.astype(int)]
    return (band.lower <= truth) & (truth <= band.upper)


def intervals_cover(chances, n, count, rng, *constraint):
    """For default fits: the mean, the SD, each quartile, and the share above each quartile of the truth."""
    quartiles = np.searchsorted(chances.cumsum(), np.array([0.25, 0.5, 0.75]) - 1e-12)
    mean = chances @ NUMBERS
    truths = np.r_[mean, (chances @ (NUMBERS - mean) ** 2) ** 0.5, quartiles, 1 - chances.cumsum()[quartiles]].round(9)
    asked = [*USUAL, *(("exceedance", float(place)) for place in quartiles)]
    held = []
    for x in samples(chances, n, count, rng):
        found = intervals(figures_of(sd.fit_shape_constrained(x, *constraint).estimate, 0.95, rng, None), asked)
        lower, upper = np.transpose([each.ends for each in found])
        held.append((lower <= truths) & (truths <= upper))
    return np.mean(held, axis=0)


def holds_a_mode(fitted, chances, rng):
    low, high = fitted.mode_interval(n_boot=100, rng=rng)
    return chances[max(int(low), 0) : int(high) + 1].max() > chances.max() * (1 - 1e-9)
