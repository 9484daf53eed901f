"""The curves that are mixed, and finitely many linear conditions on the mixture that give a derivative its signs.

Smoothing with a Gaussian never adds a sign change. So it is enough to impose the signs on a sequence of which the
derivative is a smoothing: values of a narrower curve on a grid, or differences of weights on a lattice.
"""

import math
from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
from numpy.polynomial.hermite_e import hermeval

from shapedens.base.arrays import Floats, Ints
from shapedens.densities.gaussian_sums import ROOT_TWO_PI, box_starts, cover_between, gauss_nodes
from shapedens.densities.kernel import mirror_images, reflections
from shapedens.solvers.shapes.seeds import heights_at
from shapedens.solvers.shapes.shape import Shape

_REACH = 7.5
# Over more kernel widths than this, differences of each order would leave the program too slow or too inexact.
_MOST_WIDTHS = {1: 8000.0, 2: 400.0, 3: 100.0}


class BandedRows(NamedTuple):
    """Rows at sorted places. Row j has entries[j] for the variables from low[j] on."""

    places: Floats
    low: Ints
    entries: Floats

    def times(self, vector: Floats) -> Floats:
        columns = self.low[:, None] + np.arange(self.entries.shape[1])
        return (self.entries * vector.take(columns, mode="clip")).sum(axis=1)


class Basis(ABC):
    """Variable i is the mass of a small group of kernels of one `width`, in bandwidths, around centers[i]."""

    width: float
    tolerance: float  # by how much of the peak a sign may be wrong, so that some masses meet all rows strictly
    centers: Floats
    offsets: Floats  # (kernel of the group, variable)
    shares: Floats
    natural: Floats  # the masses that give the KDE
    freedom: Floats  # how readily each mass changes where the ISE cannot tell

    def __init__(self, shape: Shape) -> None:
        self.shape, self.bounds = shape, (shape.lower, shape.upper)

    @abstractmethod
    def signed(self, order: int) -> tuple[BandedRows, BandedRows]:
        """Rows whose signs derivative `order` inherits, and rows for the density at the same places."""

    @abstractmethod
    def kernels(self, masses: Floats) -> tuple[Floats, Floats]:
        """The places and masses of the kernels themselves."""

    def sampled(self, places: Floats, orders: tuple[int, ...], narrowing: float = 1.0) -> list[BandedRows]:
        """Derivatives of each variable's curve, per kernel width."""
        width = self.width * narrowing
        low = np.searchsorted(self.centers, places - _REACH * width).clip(None, len(self.centers) - 1)
        size = (np.searchsorted(self.centers, places + _REACH * width) - low).max(initial=1)
        columns = low[:, None] + np.arange(max(size, 1))
        entries = np.zeros((len(orders), *columns.shape))
        for sign, shift in reflections(*self.bounds):
            near = np.flatnonzero(np.abs(sign * places + shift - places) < 2 * _REACH * width + 1)
            for offsets, shares in zip(self.offsets, self.shares, strict=True):
                centers = sign * (self.centers + offsets).take(columns[near], mode="clip") + shift
                u = (centers - places[near, None]) / width
                kernels = np.r_[shares, 0].take(columns[near], mode="clip") * np.exp(-u * u / 2)
                for k, order in enumerate(orders):
                    entries[k, near] += kernels * hermeval(u, [0] * order + [1]) if order else kernels
        return [BandedRows(places, low, part / (ROOT_TWO_PI * width)) for part in entries]


class DataBasis(Basis):
    """The data's own kernels. Close points share a factor on their weights.

    The work grows as the cube of the factors to a bandwidth, so more points share more widely, up to half a bandwidth.
    """

    width, tolerance = 1.0, 1e-12
    _SPACING = 1 / 12
    _BLUR = 0.6  # in cells: a little more than makes up for the deepest dip between two of them

    def __init__(self, points: Floats, weights: Floats, shape: Shape) -> None:
        super().__init__(shape)
        edges = box_starts(points, min(len(points) / 800, 1 / 2))
        self.points, self.weights, self.sizes = points, weights, np.diff(edges)
        self.centers, self.natural = points[edges[:-1]], np.add.reduceat(weights, edges[:-1])
        offsets, shares = gauss_nodes(points, weights, edges[:-1], edges[1:], min(3, self.sizes.max()))
        self.offsets, self.shares, self.freedom = offsets.T, shares.T, self.natural / self.natural.mean()

    def signed(self, order: int) -> tuple[BandedRows, BandedRows]:
        places, _ = cover_between(self.centers, *self.bounds, self._SPACING, 2.5)
        derivative, density = self.sampled(places, (order, 0), math.sqrt(1 - (self._BLUR * self._SPACING) ** 2))
        return derivative, density

    def kernels(self, masses: Floats) -> tuple[Floats, Floats]:
        return self.points, self.weights * np.repeat(masses / self.natural, self.sizes)


class LatticeBasis(Basis):
    """Kernels on a lattice. At half the bandwidth they can reproduce the KDE, and bend it more sharply than its own."""

    tolerance = 0.0

    def __init__(
        self, points: Floats, weights: Floats, shape: Shape, bridges: Floats, order: int, reach: float
    ) -> None:
        """The lattice covers the points and `bridges`, which are places in the voids that may have to be filled."""
        super().__init__(shape)
        covered = np.sort(np.r_[points, bridges])
        self.order, self.width = order, max(0.5, min(float(covered[-1] - covered[0]), 2 * reach) / _MOST_WIDTHS[order])
        self.centers, self.spacing = cover_between(covered, *self.bounds, 0.75 * self.width, max(6.5, 5 * self.width))
        count, rest = len(self.centers), math.sqrt(max(1 - self.width**2, self.width**2 / 2))
        self.offsets, self.shares, self.freedom = np.zeros((1, count)), np.ones((1, count)), np.ones(count)
        images, masses = mirror_images(points, weights, *self.bounds)
        self.natural = heights_at((images / rest, masses), self.centers / rest) * self.spacing / (ROOT_TWO_PI * rest)

    def signed(self, order: int) -> tuple[BandedRows, BandedRows]:
        stencil = np.diff(np.eye(order + 1), order, axis=0)[0] * (self.width / self.spacing) ** order
        return self._stencil_rows(stencil), self._stencil_rows(np.abs(stencil) / np.abs(stencil).sum())

    def _stencil_rows(self, stencil: Floats) -> BandedRows:
        """Beyond its ends the lattice continues with zeros, or at a bound with its mirror image."""
        count, order = len(self.centers), len(stencil) - 1
        first = np.arange(-order, count)
        places = self.centers[first.clip(0, count - 1)] + (first - first.clip(0, count - 1) + order / 2) * self.spacing
        cells = first[:, None] + np.arange(order + 1)
        if self.centers[0] - self.spacing < self.bounds[0]:
            cells = np.where(cells < 0, -1 - cells, cells)
        if self.centers[-1] + self.spacing > self.bounds[1]:
            cells = np.where(cells >= count, 2 * count - 1 - cells, cells)
        low, entries = cells.min(axis=1).clip(0), np.zeros(cells.shape)
        rows, taps = np.nonzero((cells >= 0) & (cells < count))
        np.add.at(entries, (rows, cells[rows, taps] - low[rows]), stencil[taps] / self.spacing)
        inside = (places > self.bounds[0] + self.spacing / 4) & (places < self.bounds[1] - self.spacing / 4)
        return BandedRows(places[inside], low[inside], entries[inside])

    def kernels(self, masses: Floats) -> tuple[Floats, Floats]:
        if self.order > 1:  # rounding in the differences can add up to a faint hump far out in a bell's tail
            peak, falling = masses.argmax(), np.minimum.accumulate
            masses = np.concatenate((falling(masses[peak::-1])[:0:-1], falling(masses[peak:])))
        return self.centers, masses
