"""Coordinates in which the bulk of a sample in several dimensions is about 1 wide, around the origin."""

from dataclasses import dataclass

import numpy as np

from shapedens.base.arrays import Floats

WILD = 100  # median deviations from the median, beyond which a value has no say in the smoothing


@dataclass(frozen=True, eq=False)
class Frame:
    centre: Floats
    units: Floats  # negative for a mirrored column

    @classmethod
    def around(cls, points: Floats) -> "Frame":
        """The median and the median deviation of each column's distinct values: no outlier moves them."""
        columns = [np.unique(column) for column in points.T]
        centre = np.array([np.median(column) for column in columns])
        spreads = [np.median(np.abs(column - at)) for column, at in zip(columns, centre, strict=True)]
        return cls(centre, np.array([spread or 1.0 for spread in spreads]))

    @property
    def volume(self) -> float:
        """Of the frame's unit cube, in the data's units."""
        return float(np.abs(self.units).prod())

    def inward(self, places: Floats) -> Floats:
        return (places - self.centre) / self.units

    def outward(self, places: Floats) -> Floats:
        return self.centre + places * self.units

    def resolution(self, inside: Floats) -> Floats:
        """How far rounding in the data's units may have moved each of these places, within the frame."""
        return np.finfo(float).eps * ((1 + np.abs(inside)) + np.abs(self.centre / self.units)).max(axis=1)


def in_row_order(rows: Floats) -> Floats:
    return rows[np.lexsort(rows.T[::-1])]
