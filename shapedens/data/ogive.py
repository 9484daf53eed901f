"""The ogive: a cdf that is a broken line. Every quantile of the data is read from one."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from shapedens.base.arrays import Floats


class Ogive(NamedTuple):
    places: Floats
    levels: Floats

    @classmethod
    def of_pieces(cls, low: Floats, high: Floats, masses: Floats, insets: Floats | float = 0.0) -> Ogive:
        """For pieces in order. The line crosses each, but leaves out an inset of its mass at either end.

        With no inset a point is a jump. With half of one observation's mass, as in Hazen's rule, it is a corner.
        """
        tops = masses.cumsum()
        levels = np.column_stack((tops - masses + insets, tops - insets)).ravel()
        return cls(np.column_stack((low, high)).ravel(), np.maximum.accumulate(levels) / tops[-1])

    @classmethod
    def of_uniforms(cls, low: Floats, high: Floats, masses: Floats) -> Ogive:
        """For masses that are spread evenly over cells of some width, which may overlap."""
        ends, heights = np.concatenate((low, high)), masses / (high - low)
        order = ends.argsort()
        ends, is_covered = ends[order], np.where(order < len(low), 1, -1).cumsum()[:-1] > 0
        between = np.concatenate((heights, -heights))[order].cumsum()[:-1].clip(0) * np.diff(ends) * is_covered
        return cls(ends, np.append(0, between.cumsum()) / between.sum())

    def cdf(self, t: ArrayLike) -> Floats:
        return np.interp(np.asarray(t), self.places, self.levels, 0, 1)

    def quantile(self, levels: ArrayLike) -> Floats:
        """It ends at the least and the greatest place."""
        return np.interp(np.asarray(levels), self.levels, self.places)
