"""The quadratic program for the masses of a basis: least ISE to the KDE, for given signs on a shape's rows."""

import math

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.densities.gaussian_sums import cover_between
from shapedens.solvers.interior import BandedMatrix, minimise
from shapedens.solvers.penalties import squares
from shapedens.solvers.reweighting.bases import BandedRows, Basis
from shapedens.solvers.shapes.shape import Shape

# Relative to the peak:
_LEAST_BEND = 1e-5  # at a sign change that was given
_NEARLY_ZERO = 1e-11  # the derivative there
_RIDGE = 1e-7  # the cost of changing the masses where the curve does not show it, relative to the ISE


class MixtureProgram:
    """The unknowns are the changes in the masses. The ISE is a sum of squares over quadrature nodes."""

    def __init__(self, basis: Basis, shape: Shape) -> None:
        self.basis, self.shape = basis, shape
        self.signed = [basis.signed(order) for order in shape.orders]
        places, self.spacing = cover_between(basis.centers, *basis.bounds, 0.8 * basis.width, 5 * basis.width)
        (self.curve,) = basis.sampled(places, (0,))
        self.peak = float(self.curve.times(basis.natural).max())
        masses = BandedRows(basis.centers, np.arange(len(basis.centers)), np.ones((len(basis.centers), 1)))
        ridge = np.sqrt(_RIDGE / basis.freedom)[:, None]
        self.squares = self._stack([_scaled(self.curve, math.sqrt(self.spacing * basis.width)), _scaled(masses, ridge)])
        self.fixed = [(masses, 0.0), *self._anchors()]

    def _anchors(self) -> list[tuple[BandedRows, float]]:
        """Rows on the curve itself, with their least values: at sign changes that were given, and where a tail ends."""
        wanted = []
        for signs in self.shape.signs:
            for k, (earliest, latest) in enumerate(signs.ranges):
                before = signs.first_sign * (-1) ** k
                if earliest == latest:
                    wanted += [(earliest, signs.order, sign, -_NEARLY_ZERO) for sign in (-1, 1)]
                    wanted.append((earliest, signs.order + 1, -before, _LEAST_BEND))
                    continue
                if k == 0:
                    wanted.append((earliest, signs.order, before, 0.0))
                if k == len(signs.ranges) - 1:
                    wanted.append((latest, signs.order, -before, 0.0))
        return [
            (_scaled(self.basis.sampled(np.array([place]), (order,))[0], sign), least * self.peak)
            for place, order, sign, least in wanted
            if self.shape.lower < place < self.shape.upper
        ]

    def _stack(self, bands: list[BandedRows]) -> BandedMatrix:
        low = np.concatenate([band.low for band in bands])
        entries, row = np.zeros((len(low), max(band.entries.shape[1] for band in bands))), 0
        for band in bands:
            entries[row : (row := row + len(band.low)), : band.entries.shape[1]] = band.entries
        size = entries.shape[1] - (np.abs(entries[:, ::-1]) > 1e-15).argmax(axis=1)
        return BandedMatrix(low, np.minimum(size, len(self.basis.centers) - low), entries)

    def distance(self, masses: Floats) -> float:
        """The ISE."""
        return float(self.spacing * (self.curve.times(masses - self.basis.natural) ** 2).sum())

    def solve(self, signs: list[Floats]) -> tuple[Floats | None, bool]:
        """The masses, or None if the rows cannot have these signs, and whether the solver converged."""
        natural, conditions = self.basis.natural, self.fixed.copy()
        for sign, (derivative, density) in zip(signs, self.signed, strict=True):
            entries, asked = sign[:, None] * derivative.entries - self.shape.margin * density.entries, sign != 0
            band = BandedRows(derivative.places[asked], derivative.low[asked], entries[asked])
            conditions.append((band, -self.basis.tolerance * self.peak))
        values = np.concatenate([band.times(natural) - least for band, least in conditions])
        rows = self._stack([band for band, _ in conditions])
        penalty = squares(np.ones(len(self.squares.low)))
        found = minimise(penalty, self.squares, rows, values, np.ones((1, len(natural))), np.array([1 - natural.sum()]))
        return (None, False) if found is None else (np.maximum(natural + found.variables, 0), found.converged)


def _scaled(band: BandedRows, factor: Floats | float) -> BandedRows:
    return band._replace(entries=factor * band.entries)
