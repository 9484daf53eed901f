"""The critical bandwidth, and the two tests that are built on it.

A Gaussian KDE never gains a mode as its bandwidth grows. The critical bandwidth for k modes is the least at which
it has k or fewer. Data with a real second mode need much smoothing to lose it, so the tests ask whether samples
from the critically smoothed KDE need as much.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from shapedens.base.arrays import ANYWHERE, Floats
from shapedens.data.sample import Sample
from shapedens.densities.gaussian_sums import compress, cover
from shapedens.densities.kernel import KernelDensity
from shapedens.densities.sign_changes import locate_sign_changes
from shapedens.inference.replicate import Task

_CELL = 1 / 8  # of a bandwidth. Resampling on such cells moves a critical bandwidth by under 0.1%.
_FLOORS_TO_A_CELL = 8
_HALL_YORK_TAIL = 0.05


def _has_more_modes(points: Floats, weights: Floats, modes: int, within: tuple[float, float], width: float) -> bool:
    low, high = within[0] / width, within[1] / width
    first_sign, places = locate_sign_changes(points / width, weights, 1, low, high, 2 * modes + 2)
    return (len(places) + (first_sign > 0)) // 2 > modes


def smallest_bandwidth(
    ordered: Floats, weights: Floats, modes: int = 1, within: tuple[float, float] = ANYWHERE, floor: float = 0.0
) -> float:
    """The least bandwidth at which the KDE of sorted values has at most `modes` modes `within` a range.

    The search ends at about `floor`.
    """
    middle, unit = ordered[len(ordered) // 2], ordered[-1] - ordered[0]
    gaps = np.diff(ordered)
    finest = gaps[gaps > 0].min() / 100  # every value has its own mode by now
    while True:
        unit /= 2
        if unit < max(finest, floor):
            return floor
        limits = (within[0] - middle) / unit, (within[1] - middle) / unit
        has_more_modes = partial(_has_more_modes, *compress((ordered - middle) / unit, weights), modes, limits)
        if has_more_modes(1.0):
            return float(unit * _bisect(has_more_modes, 1.0, 2.0, 1e-7))


def _bisect(has_more_modes: Callable[[float], bool], narrow: float, wide: float, precision: float) -> float:
    while wide - narrow > precision:
        width = (narrow + wide) / 2
        narrow, wide = (width, wide) if has_more_modes(width) else (narrow, width)
    return wide


@dataclass(frozen=True, eq=False)
class _Points:
    """An exact sample, with each rounded value spread evenly over its cell."""

    places: Floats
    shares: Floats
    size: int
    floor: float  # spread ties are smooth at any bandwidth, but say nothing on scales far below their cells

    @classmethod
    def of(cls, sample: Sample) -> "_Points":
        low, high, counts, masses, _ = sample.unrounded_cells()
        parts = np.ceil(counts).clip(1, 2 * _FLOORS_TO_A_CELL).astype(np.int64)
        cell = np.arange(len(low)).repeat(parts)
        along = (np.arange(len(cell)) - (parts.cumsum() - parts)[cell] + 0.5) / parts[cell]
        places = low[cell] + along * (high - low)[cell]
        order = places.argsort()
        usual = np.quantile((high - low) * (counts > 1), 0.5, weights=masses, method="inverted_cdf")
        shares = (masses / parts)[cell[order]] / masses.sum()
        return cls(places[order], shares, sample.nobs, float(usual) / _FLOORS_TO_A_CELL)


class _Resampler:
    """Samples from the KDE at a bandwidth, as counts on a fine grid in units of that bandwidth."""

    def __init__(self, data: _Points, bandwidth: float) -> None:
        self.size, self.origin = data.size, data.places[len(data.places) // 2]
        points = (data.places - self.origin) / bandwidth
        self.grid = cover(points, _CELL, 6.0)
        heights = KernelDensity(points, 1.0, data.shares).pdf(self.grid)
        self.shares = heights / heights.sum()

    def draw(self, rng: np.random.Generator) -> tuple[Floats, Floats]:
        counts = rng.multinomial(self.size, self.shares)
        return self.grid[counts > 0], counts[counts > 0] / self.size


def silverman(sample: Sample) -> tuple[float, Task]:
    """The critical bandwidth, and a task that says whether a resample needs a larger one."""
    data = _Points.of(sample)
    critical = smallest_bandwidth(data.places, data.shares, floor=data.floor)
    # Silverman shrinks a resample to the data's variance, which is the same as widening the kernel.
    variance = np.cov((data.places - data.places[0]) / critical, aweights=data.shares, ddof=0)
    widening = math.sqrt(1 + (1 - 1 / data.size) / variance)
    return critical, partial(_needs_wider, _Resampler(data, critical), widening) if critical > data.floor else _endless


def _endless(_: int, rng: np.random.Generator) -> float:
    """Data with one mode at every bandwidth are exceeded by any resample."""
    return math.inf


def _needs_wider(resampler: _Resampler, width: float, _: int, rng: np.random.Generator) -> bool:
    return _has_more_modes(*resampler.draw(rng), 1, ANYWHERE, width)


def hall_york(sample: Sample) -> tuple[float, Task]:
    """The critical bandwidth for the central range, and a task that gives a resample's ratio to it."""
    data = _Points.of(sample)
    outside = _HALL_YORK_TAIL * (1 + 1e-9)
    low, high = (data.places[::way][np.searchsorted(data.shares[::way].cumsum(), outside)] for way in (1, -1))
    critical = smallest_bandwidth(data.places, data.shares, 1, (low, high), data.floor)
    resampler = _Resampler(data, critical)
    within = (low - resampler.origin) / critical, (high - resampler.origin) / critical
    return critical, partial(_width_ratio, resampler, within) if critical > data.floor else _endless


def _width_ratio(resampler: _Resampler, within: tuple[float, float], _: int, rng: np.random.Generator) -> float:
    """Only ratios within the range of `hall_york_factor` need be exact."""
    has_more_modes = partial(_has_more_modes, *resampler.draw(rng), 1, within)
    if not has_more_modes(0.9):
        return 0.9
    return math.inf if has_more_modes(1.2) else _bisect(has_more_modes, 0.9, 1.2, 3e-3)


def hall_york_factor(level: Floats) -> Floats:
    """Hall and York's (2001) rational approximation to λ, by which the critical bandwidth is multiplied."""
    return np.polyval([0.94029, -1.59914, 0.17695, 0.48971], level) / np.polyval(
        [1.0, -1.77793, 0.36162, 0.42423], level
    )


def hall_york_count(ratios: list[float]) -> int:
    """The least k such that the test rejects at level (1 + k) / (1 + B): at most k ratios exceed its λ."""
    counts = np.arange(len(ratios) + 1)
    factors = hall_york_factor((1 + counts) / (1 + len(ratios)))
    exceeding = len(ratios) - np.searchsorted(np.sort(ratios), factors, "right")
    return int(np.argmax(exceeding <= counts))
