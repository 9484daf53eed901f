"""A joint density cut into many small cells, from which its moments and its highest-density regions are read."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from shapedens.base.arrays import Floats, ScalarOrArray
from shapedens.base.errors import ShapedensError

_GRID_LINES = 200


@dataclass(frozen=True)
class Region:
    """The smallest region that holds a `share` of a joint density's probability.

    It is where the density is at least `level`. Its `area` is in the product of the columns' units.
    """

    share: float
    level: float
    area: float
    _pdf: Callable[[ArrayLike], ScalarOrArray] = field(repr=False, compare=False)
    _places: Floats = field(repr=False, compare=False)  # the middles of the cells in it, which show how far it reaches

    def boundary(self) -> list[Floats]:
        """The outline of a region in the plane.

        Returns
        -------
        list of ndarray
            A closed path of shape (m, 2) for each part and each hole.

        Examples
        --------
        >>> fit = sd.fit_shape_constrained(np.random.default_rng(0).normal(size=(200, 2)))
        >>> len(fit.hdr(0.9).boundary())
        1
        """
        from contourpy import contour_generator

        if self._places.shape[1] != 2:
            raise ShapedensError(f"boundary needs a density of two columns; this one has {self._places.shape[1]}.")
        axes = []
        for column in self._places.T:  # lines follow the cells, which crowd where the density changes quickly
            even = np.linspace(-0.3, 1.3, _GRID_LINES) * np.ptp(column) + column.min()
            axes.append(np.union1d(even, np.quantile(column, np.linspace(0, 1, _GRID_LINES))))
        x, y = np.meshgrid(*axes)
        contours = contour_generator(x, y, self._pdf(np.stack((x, y), axis=-1)), line_type="Separate")
        return list(map(np.asarray, contours.lines(self.level * (1 - 1e-12))))

    def contains(self, points: ArrayLike) -> ScalarOrArray:
        """Whether points lie in the region.

        Parameters
        ----------
        points : array_like or DataFrame
            A row for each point. A table's columns are matched by name.

        Returns
        -------
        bool or ndarray of bool
            False for a point with a missing value.

        Examples
        --------
        >>> fit = sd.fit_shape_constrained(np.random.default_rng(0).normal(size=(200, 2)))
        >>> fit.hdr(0.9).contains([[0, 0], [3, 3]]).tolist()
        [True, False]
        """
        return self._pdf(points) >= self.level


class JointCells(NamedTuple):
    """The cells' middles, areas and heights, from the highest down."""

    places: Floats
    areas: Floats
    heights: Floats

    @classmethod
    def ranked(cls, places: Floats, areas: Floats, heights: Floats) -> JointCells:
        order = np.flatnonzero(heights > 0)
        order = order[np.argsort(-heights[order])]
        return cls(places[order], areas[order], heights[order])

    @property
    def masses(self) -> Floats:
        masses = self.areas * self.heights
        return masses / masses.sum()

    def region(self, share: float, pdf: Callable[[ArrayLike], ScalarOrArray]) -> Region:
        masses = self.masses
        held = np.cumsum(masses)
        level = np.interp(share, held - masses / 2, self.heights)
        area = np.interp(share, np.r_[0, held], np.r_[0, np.cumsum(self.areas)])
        return Region(share, float(level), float(area), pdf, self.places[: max(held.searchsorted(share), 20)])


class Moments(NamedTuple):
    """Of each column, and the matrix of their correlations."""

    mean: Floats
    sd: Floats
    skewness: Floats
    correlation: Floats


def joint_moments(places: Floats, masses: Floats) -> Moments:
    """The moments of a discrete distribution, whose `masses` sum to 1."""
    mean = masses @ places
    reach = np.abs(places - mean).max(axis=0)  # keeps the powers finite in any units
    sd = reach * np.sqrt(masses @ ((places - mean) / reach) ** 2)
    scores = (places - mean) / sd
    return Moments(mean, sd, masses @ (scores * scores * scores), (scores.T * masses) @ scores)
