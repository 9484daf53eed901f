"""The cdf of a sum of kernels, and its inverse, at a cost that does not depend on the number of kernels.

Places are in bandwidths. Around each *anchor*, a node of a grid near the kernels, the cdf is its Taylor series:

    F(t + δ) = F(t) + Σₖ δᵏ⁺¹ / (k + 1)! · Σᵢ wᵢ Heₖ(uᵢ) φ(uᵢ),    uᵢ = xᵢ − t.

An anchor's series is worked out when it is first needed.
"""

import math

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.base.jit import compiled, lean, plain
from shapedens.densities.gaussian_sums import REACH, ROOT_TWO_PI, cover, exp_negative, first_at_least, window

_SPACING = 0.5
_TERMS = 19  # keep nine digits of a tail that is nine bandwidths from the nearest kernel


class KernelCdf:
    """For sorted kernels. Their mass below `lower`, which reflection puts there, is not counted."""

    def __init__(self, points: Floats, weights: Floats, lower: float) -> None:
        self.anchors = cover(points, _SPACING)
        self._kernels = np.array([points, weights, np.cumsum(weights) - weights])
        self._series, self._known = np.empty((len(self.anchors), _TERMS)), np.zeros(len(self.anchors), bool)
        self._below = 0.0
        if lower > -math.inf:
            self._below = float(self.cdf(np.array([lower]))[0])

    def cdf(self, places: Floats) -> Floats:
        return self._apply(places, False) - self._below

    def ppf(self, levels: Floats) -> Floats:
        return self._apply(levels + self._below, True)

    def _apply(self, given: Floats, invert: bool) -> Floats:
        out = np.empty(len(given))
        _evaluate(self._kernels, self.anchors, self._series, self._known, given, invert, out)
        return out


@lean
def _sum_kernels(kernels: Floats, place: float, series: Floats) -> float:
    """F(place). The further terms of its series are written to `series`, as far as that has room."""
    low, high, _ = window(kernels[0], place, REACH)
    total = kernels[2, low]
    for k in range(1, len(series)):
        series[k] = 0.0
    for i in range(low, high):
        u, weight = kernels[0, i] - place, kernels[1, i]
        total += weight * math.erfc(u * math.sqrt(0.5)) / 2
        before, term = 0.0, weight * exp_negative(u * u / 2) / ROOT_TWO_PI  # w Heₖ(u) φ(u), from k = 0
        for k in range(1, len(series)):
            series[k] += term
            before, term = term, u * term - (k - 1) * before
    factorial = 1.0
    for k in range(1, len(series)):
        factorial *= k
        series[k] /= factorial
    return total


@lean
def _horner(series: Floats, offset: float) -> tuple[float, float]:
    """The series and its derivative."""
    value = slope = 0.0
    for k in range(_TERMS - 1, -1, -1):
        slope = slope * offset + value
        value = value * offset + series[k]
    return value, slope


@lean
def _solve(series: Floats, level: float) -> float:
    """The offset from the anchor at which the series reaches `level`, by Newton's method."""
    offset, value, slope = 0.0, series[0], series[1]
    for _ in range(40):
        ahead = min(max(offset + (level - value) / max(slope, 1e-300), -0.6 * _SPACING), 0.6 * _SPACING)
        if abs(ahead - offset) < 1e-8:  # the next step would be its square
            return ahead
        offset = ahead
        value, slope = _horner(series, offset)
    return offset


@lean
def _level_at(kernels: Floats, anchors: Floats, series: Floats, known: np.ndarray, j: int) -> float:
    """F at anchor j, whose series is then ready."""
    if not known[j]:
        series[j, 0] = _sum_kernels(kernels, anchors[j], series[j])
        known[j] = True
    return series[j, 0]


@compiled
def _evaluate(
    kernels: Floats, anchors: Floats, series: Floats, known: np.ndarray, given: Floats, invert: bool, out: Floats
) -> None:
    for i in range(len(given)):
        if invert:
            low, high = plain(0), len(anchors) - 1
            while high - low > 1:
                middle = (low + high) >> 1
                is_below = _level_at(kernels, anchors, series, known, middle) <= given[i]
                low, high = (middle, high) if is_below else (low, middle)
            _level_at(kernels, anchors, series, known, low)
            j = low if given[i] <= _horner(series[low], _SPACING / 2)[0] else high
        else:
            j = min(first_at_least(anchors, given[i] - _SPACING / 2), len(anchors) - 1)
        _level_at(kernels, anchors, series, known, j)
        if invert:
            out[i] = anchors[j] + _solve(series[j], given[i])
        elif abs(given[i] - anchors[j]) <= 0.51 * _SPACING:
            out[i] = _horner(series[j], given[i] - anchors[j])[0]
        else:
            out[i] = _sum_kernels(kernels, given[i], out[:0])
