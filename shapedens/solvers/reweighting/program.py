"""The quadratic program for the masses of a basis: least ISE to the KDE, for given signs on a shape's rows."""

import numpy as np

from shapedens.base.arrays import Floats, Ints
from shapedens.densities.gaussian_sums import cover_between
from shapedens.solvers.reweighting.bases import BandedRows, Basis
from shapedens.solvers.shapes.quadratic import minimise
from shapedens.solvers.shapes.rows import EQUALITY, INEQUALITY, ROW, SOFT
from shapedens.solvers.shapes.shape import Shape

_LEAST_BEND = 1e-5  # at a turn that was given, relative to the peak
_INERTIA = 1e-5  # the cost of changing the masses in one solve, relative to the ISE's


class MassProgram:
    """The ISE is a sum of squares over quadrature nodes, which enter as soft rows and so keep the program banded."""

    def __init__(self, basis: Basis, shape: Shape) -> None:
        self.basis, self.shape = basis, shape
        self.signed = [basis.signed(order) for order in shape.orders]
        places, self.spacing = cover_between(basis.centers, *basis.bounds, 0.8 * basis.width, 5 * basis.width)
        (self.quadrature_nodes,) = basis.sampled(places, (0,))
        self.target = self.quadrature_nodes.times(basis.natural)
        self.peak = float(self.target.max())
        count = len(basis.centers)
        positive = BandedRows(basis.centers, np.arange(count), np.full((count, 1), 1 / basis.width))
        parts = [(derivative, INEQUALITY, 0.0) for derivative, _ in self.signed]
        parts += [(self.quadrature_nodes, SOFT, 0.0), (positive, INEQUALITY, 0.0), *self._anchors()]
        self.bands = [band for band, _, _ in parts]
        sizes = [len(band.places) for band in self.bands]
        rows = np.zeros(sum(sizes), ROW)
        rows["kind"], rows["low"] = (
            np.repeat([p[1] for p in parts], sizes),
            np.concatenate([b.low for b in self.bands]),
        )
        widths = np.repeat([band.entries.shape[1] for band in self.bands], sizes)
        rows["start"], rows["softness"] = np.cumsum(widths) - widths, (rows["kind"] == SOFT) / self.spacing
        rows["high"] = rows["low"] + np.concatenate([_used_width(band) for band in self.bands])
        self.least = np.repeat([p[2] for p in parts], sizes)
        self.order = np.argsort(np.concatenate([band.places for band in self.bands]), kind="stable")
        self.rows = rows[self.order]
        self.inertia = _INERTIA

    def _anchors(self) -> list[tuple[BandedRows, int, float]]:
        """Rows on the curve itself, with their least values: at turns that were given, and where a tail ends."""
        wanted = []
        for signs in self.shape.signs:
            for k, (earliest, latest) in enumerate(signs.ranges):
                before = signs.first_sign * (-1) ** k
                if earliest == latest:
                    wanted.append((earliest, signs.order, before, EQUALITY, 0.0))
                    wanted.append((earliest, signs.order + 1, -before, INEQUALITY, _LEAST_BEND))
                    continue
                if k == 0:
                    wanted.append((earliest, signs.order, before, INEQUALITY, 0.0))
                if k == len(signs.ranges) - 1:
                    wanted.append((latest, signs.order, -before, INEQUALITY, 0.0))
        rows = []
        for place, order, sign, kind, least in wanted:
            if self.shape.lower < place < self.shape.upper:
                (band,) = self.basis.sampled(np.array([place]), (order,))
                rows.append((band._replace(entries=sign * band.entries), kind, least * self.peak))
        return rows

    def distance(self, masses: Floats) -> float:
        """The ISE, less the KDE's square, so that bases which cover different points can be compared."""
        curve = self.quadrature_nodes.times(masses)
        return float(self.spacing * curve @ (curve - 2 * self.target))

    def extent(self, masses: Floats, response: float) -> float:
        """About how much mass a unit of the mass multiplier adds, given the `response` to its last change."""
        covered = self.spacing * max(int(np.count_nonzero(self.quadrature_nodes.times(masses) > 1e-7 * self.peak)), 2)
        return min(max(response, covered / 2), self.spacing * len(self.target)) if response else covered

    def restart(self, signs: list[Floats]) -> None:
        """Forget the last solution. A cheaper program, without the ISE or with few rows, finds most that bind."""
        self.inertia, self.rows["multiplier"] = _INERTIA, 0.0
        if self.basis.fills_voids:
            voids = np.concatenate([density.times(self.basis.natural) < 1e-4 * self.peak for _, density in self.signed])
            self.rows["multiplier"][np.argsort(self.order)[: len(voids)]] = 1e-30 * voids
            self.solve(signs, self.basis.natural, None)
        else:
            self.solve([sign * (np.arange(len(sign)) % 8 == 0) for sign in signs], self.basis.natural, 0.0)

    def solve(self, signs: list[Floats], start: Floats, mass_multiplier: float | None) -> Floats | None:
        """Masses near `start` whose curve is nearest to the KDE plus `mass_multiplier`, or for None just nearest.

        None if the rows cannot be met.
        """
        bands = self.bands.copy()
        for p, (derivative, density) in enumerate(self.signed):
            sign = signs[p][:, None]
            bands[p] = derivative._replace(entries=sign * derivative.entries - self.shape.margin * density.entries)
        values = [band.times(start) for band in bands]
        values[len(signs)] -= self.target + (mass_multiplier or 0.0)
        self.rows["value"] = (np.concatenate(values) - self.least)[self.order]
        entries = np.concatenate([band.entries.ravel() for band in bands])
        asked = np.concatenate([*signs, np.ones(len(self.rows) - sum(map(len, signs)))])[self.order] != 0
        used = np.flatnonzero(asked & ((self.rows["kind"] != SOFT) | (mass_multiplier is not None)))
        tolerance = self.peak * (1e-12 if mass_multiplier is None else 1e-7)
        # More inertia conditions the program better, at the price of more solves.
        while (
            (found := self._minimise(used, entries, tolerance)) is None
            and self.inertia < 0.1
            and mass_multiplier is not None
        ):
            self.inertia *= 100
        return None if found is None else start + found

    def _minimise(self, used: Ints, entries: Floats, tolerance: float) -> Floats | None:
        rows, inverse_diagonal = self.rows[used], self.basis.freedom * self.basis.width / self.inertia
        step = minimise(rows, entries, inverse_diagonal, np.zeros(len(inverse_diagonal)), tolerance)
        self.rows["multiplier"] = 0.0
        if step is not None:
            self.rows["multiplier"][used] = rows["multiplier"]
        return step


def _used_width(band: BandedRows) -> np.ndarray:
    """How many of each row's entries, from the first, are not negligible."""
    matters = np.abs(band.entries) > 1e-14 * np.abs(band.entries).max(axis=1, keepdims=True, initial=0)
    return np.where(matters.any(axis=1), matters.shape[1] - matters[:, ::-1].argmax(axis=1), 0)
