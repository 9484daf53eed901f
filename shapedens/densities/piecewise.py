"""Densities on the line that are made of pieces: polynomials, or exponentials."""

from functools import cached_property
from typing import Literal

import numpy as np

from shapedens.base.arrays import Floats, Ints
from shapedens.densities.base import Univariate
from shapedens.densities.quadrature import gauss_legendre

_LEVEL = 1e-9  # heights that differ by less than this share belong to one plateau
_CACHED_EDGES = 30_000  # among more edges than this, a search is quicker for places in order


def _find(edges: Floats, places: Floats, side: Literal["left", "right"]) -> Ints:
    """The piece that holds each place, or the nearest one."""
    if len(edges) <= _CACHED_EDGES:
        return np.searchsorted(edges[1:-1], places, side)
    order = np.argsort(places)
    pieces = np.empty(len(places), dtype=np.int64)
    pieces[order] = np.searchsorted(edges[1:-1], places[order], side)
    return pieces


def peaks(places: Floats, heights: Floats) -> Floats:
    """The local maxima of the broken line through these points; for a plateau, its middle."""
    padded = np.concatenate(([0], heights, [0]))
    rises = np.diff(padded)
    moves = np.flatnonzero(np.abs(rises) > _LEVEL * np.maximum(padded[1:], padded[:-1]))
    tops = np.flatnonzero((rises[moves[:-1]] > 0) & (rises[moves[1:]] < 0))
    first, last = places[moves[tops]], places[moves[tops + 1] - 1]
    return first + (last - first) / 2


def _bernstein(controls: Floats, share: Floats, rest: Floats) -> Floats:
    """De Casteljau's rule. It only averages, so a tiny height beside a large one keeps its digits."""
    while len(controls) > 1:
        controls = controls[:-1] * rest + controls[1:] * share
    return controls[0]


class Piecewise(Univariate):
    """A density with a formula between each two of its strictly ascending `edges`, and 0 outside them."""

    edges: Floats
    side: Literal["left", "right"] = "right"  # an inner edge belongs to the piece on this side

    def support(self) -> tuple[float, float]:
        return float(self.edges[0]), float(self.edges[-1])

    def _set_masses(self, masses: Floats) -> float:
        """Tabulate the cdf at the edges, and return the total by which the heights must be divided."""
        cumulative = np.concatenate(([0], np.cumsum(masses)))
        self._below = cumulative / cumulative[-1]
        return float(cumulative[-1])

    def _locate(self, t: Floats) -> tuple[Ints, Floats, Floats]:
        """The piece at each place, and the shares of its width to the left and to the right.

        Both are kept, because beside the end of a very long piece one minus the other has no digits left.
        """
        piece = _find(self.edges, t, self.side)
        left, right = self.edges[piece], self.edges[piece + 1]
        t = np.minimum(np.maximum(t, left), right)
        return piece, (t - left) / (right - left), (right - t) / (right - left)

    def _locate_level(self, q: Floats) -> tuple[Ints, Floats]:
        """The piece that holds each quantile, and the share of its mass that lies to the left."""
        piece = _find(self._below, q, "left")
        return piece, (q - self._below[piece]) / (self._below[piece + 1] - self._below[piece])

    def _place(self, piece: Ints, share: Floats, rest: Floats) -> Floats:
        left, right = self.edges[piece], self.edges[piece + 1]
        return np.where(share < rest, left + share * (right - left), right - rest * (right - left)).clip(left, right)

    def _inside(self, t: Floats) -> np.ndarray:
        return (t >= self.edges[0]) & (t <= self.edges[-1])


class PiecewisePolynomial(Piecewise):
    """Polynomials in Bernstein's basis, scaled to area 1. `controls` has a column for each piece."""

    def __init__(self, edges: Floats, controls: Floats) -> None:
        widths = edges[1:] - edges[:-1]
        if not widths.all():
            wide = widths > 0
            edges, controls, widths = edges[np.append(True, wide)], controls[:, wide], widths[wide]
        self.edges, self.unscaled = edges, controls
        self.controls = controls / self._set_masses(widths * controls.sum(axis=0) / len(controls))

    @classmethod
    def through(cls, places: Floats, heights: Floats) -> "PiecewisePolynomial":
        """The broken line through these points."""
        return cls(places, np.array((heights[:-1], heights[1:])))

    @property
    def knots(self) -> Floats:
        return self.edges

    @cached_property
    def modes(self) -> Floats:
        places = self.edges
        if len(self.controls) > 2:
            places = np.union1d(places, self._turning_points())
        return peaks(places, self._pdf(places))

    def _turning_points(self) -> Floats:
        from scipy.interpolate import BPoly, PPoly

        rises = np.diff(self.controls, axis=0)
        turning = np.flatnonzero((rises > 0).any(axis=0) & (rises < 0).any(axis=0))
        if not len(turning):
            return np.empty(0)
        slope = PPoly.from_bernstein_basis(BPoly(rises[:, turning], np.arange(len(turning) + 1.0)))
        roots = slope.roots(discontinuity=False, extrapolate=False)
        which = np.minimum(roots.astype(np.int64), len(turning) - 1)
        return self._place(turning[which], roots - which, which + 1 - roots)

    def integral_of_square(self) -> float:
        shares, weights = _SQUARE_RULE
        heights = _bernstein(self.controls[:, None], shares[:, None], 1 - shares[:, None])
        return float(np.sum(weights[:, None] * heights**2 * np.diff(self.edges)))

    def _pdf(self, t: Floats) -> Floats:
        piece, share, rest = self._locate(t)
        return _bernstein(self.controls[:, piece], share, rest) * self._inside(t)

    def _cdf(self, t: Floats) -> Floats:
        piece, share, rest = self._locate(t)
        running = np.vstack((np.zeros(len(t)), np.cumsum(self.controls[:, piece], axis=0)))
        width = self.edges[piece + 1] - self.edges[piece]
        within = _bernstein(running, share, rest) * width / len(self.controls)
        return np.where(t >= self.edges[-1], 1.0, np.minimum(self._below[piece] + within, 1))

    @cached_property
    def _above(self) -> Floats:
        """The probability beyond each piece."""
        return np.append((np.diff(self.edges) * self.controls.mean(axis=0))[:0:-1].cumsum()[::-1], 0)

    def _sf(self, t: Floats) -> Floats:
        piece, share, rest = self._locate(t)
        running = np.vstack((np.zeros(len(t)), np.cumsum(self.controls[::-1, piece], axis=0)))
        width = self.edges[piece + 1] - self.edges[piece]
        within = _bernstein(running, rest, share) * width / len(self.controls)
        return np.where(t <= self.edges[0], 1.0, np.minimum(self._above[piece] + within, 1))

    def _ppf(self, q: Floats) -> Floats:
        if len(self.controls) > 2:
            return super()._ppf(q)
        piece, level = self._locate_level(q)
        start, end = self.controls[0, piece], self.controls[-1, piece]
        start, end = start / (start + end), end / (start + end)
        reached = np.sqrt((1 - level) * start**2 + level * end**2)
        reached = np.maximum(reached, 1e-300)
        return self._place(piece, level / (start + reached), (1 - level) / (end + reached))


_SQUARE_RULE = gauss_legendre(np.array([0.0, 1.0]), order=4)  # exact for the square of a cubic


class Staircase(PiecewisePolynomial):
    """Monotone steps. At a jump the density has the higher value, and its mode is at the high end."""

    def __init__(self, edges: Floats, heights: Floats, decreasing: bool) -> None:
        super().__init__(edges, heights[None])
        self.side = "left" if decreasing else "right"

    @cached_property
    def modes(self) -> Floats:
        return self.edges[:1] if self.side == "left" else self.edges[-1:]


def _mean_decay(fall: Floats) -> Floats:
    """The mean of exp(−fall · u) over u from 0 to 1."""
    fall = np.maximum(fall, 1e-300)
    return -np.expm1(-fall) / fall


class PiecewiseExponential(Piecewise):
    """The exponential of the broken line through `logs` at `edges`, scaled to area 1."""

    def __init__(self, edges: Floats, logs: Floats) -> None:
        self.edges, self.unscaled = edges, logs
        logs = logs - logs.max()
        masses = np.diff(edges) * np.exp(np.maximum(logs[:-1], logs[1:])) * _mean_decay(np.abs(np.diff(logs)))
        self.logs = logs - np.log(self._set_masses(masses))

    @cached_property
    def knots(self) -> Floats:
        # Also where the logarithm has fallen from its peak by each multiple of 1/4, while mass remains.
        peak = int(np.argmax(self.logs))
        levels = self.logs[peak] - np.arange(1, 160) / 4
        rising = np.interp(levels, self.logs[: peak + 1], self.edges[: peak + 1])
        falling = np.interp(levels, self.logs[peak:][::-1], self.edges[peak:][::-1])
        return np.unique(np.concatenate((self.edges, rising, falling)).clip(*self.support()))

    @cached_property
    def modes(self) -> Floats:
        top = self.edges[self.logs >= self.logs.max() - _LEVEL]
        return top[:1] + (top[-1] - top[0]) / 2

    def _logpdf(self, t: Floats) -> Floats:
        return np.where(self._inside(t), self._log_at(*self._locate(t)), -np.inf)

    def _log_at(self, piece: Ints, share: Floats, rest: Floats) -> Floats:
        return self.logs[piece] * rest + self.logs[piece + 1] * share

    def _pdf(self, t: Floats) -> Floats:
        return np.exp(self._logpdf(t))

    def _cdf(self, t: Floats) -> Floats:
        piece, share, rest = self._locate(t)
        start, here = self.logs[piece], self._log_at(piece, share, rest)
        width = share * (self.edges[piece + 1] - self.edges[piece])
        within = width * np.exp(np.maximum(start, here)) * _mean_decay(np.abs(here - start))
        return np.where(t >= self.edges[-1], 1.0, np.minimum(self._below[piece] + within, 1))

    def _ppf(self, q: Floats) -> Floats:
        piece, level = self._locate_level(q)
        rise = self.logs[piece + 1] - self.logs[piece]
        fall = np.maximum(np.abs(rise), 1e-100)
        # Measure from the piece's higher end, so that nothing overflows.
        with np.errstate(divide="ignore"):
            from_top = -np.log1p(np.where(rise > 0, 1 - level, level) * np.expm1(-fall)) / fall
        shares = np.array([from_top, 1 - from_top])
        return self._place(piece, *np.where(rise > 0, shares[::-1], shares))
