"""The Gaussian kernel estimate in several dimensions, by Scott's rule."""

import math
from functools import cached_property

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.base.jit import batches, compiled
from shapedens.densities.base import Density
from shapedens.densities.gaussian_sums import exp_negative
from shapedens.densities.joint.frame import in_row_order

_CLIMBERS = 300  # points from which the modes are sought


class MultivariateKernelDensity(Density):
    """The kernel has the sample's covariance times n^(−2 / (d + 4)), as in scipy's `gaussian_kde`.

    The covariance is never formed, so that a far outlier or nearly collinear columns cost no digits.
    """

    def __init__(self, values: Floats, weights: Floats | None = None) -> None:
        self.dim = values.shape[1]
        self.shares = np.full(len(values), 1 / len(values)) if weights is None else weights / weights.sum()
        effective = 1 / (self.shares @ self.shares)
        self.factor = float(effective ** (-1 / (self.dim + 4)))
        self._origin = np.median(values, axis=0)
        centred = values - self._origin
        rows = (centred - self.shares @ centred) * np.sqrt(self.shares)[:, None]
        self._root = np.asarray(np.linalg.qr(rows, mode="r")) * self.factor / math.sqrt(max(1 - 1 / effective, 1e-12))
        self._inverse = np.linalg.inv(self._root)
        self._columns = np.ascontiguousarray((centred @ self._inverse).T)

    @property
    def covariance(self) -> Floats:
        """Of the kernel."""
        return self._root.T @ self._root

    @cached_property
    def modes(self) -> Floats:
        """Where the mean shift ends, from points spread through the sample."""
        points = in_row_order(self._columns.T)
        places = points[:: 1 + len(points) // _CLIMBERS].copy()
        moving = np.arange(len(places))
        for _ in range(2000):
            shifts = self._sums(places[moving], self.dim)[:, 1:]
            places[moving] += shifts
            moving = moving[np.abs(shifts).max(axis=1) > 1e-6]
            if not len(moving):
                break
        together = np.abs(places[:, None] - places).max(axis=2) < 0.01
        return in_row_order(self._origin + places[np.unique(together.argmax(axis=1))] @ self._root)

    def _sums(self, places: Floats, shifts: int = 0) -> Floats:
        out = np.empty((len(places), 1 + shifts))
        for batch in batches(len(places), len(self.shares)):
            _log_sums(self._columns, self.shares, places[batch], out[batch])
        return out

    def _logpdf(self, t: Floats) -> Floats:
        log_scale = np.log(np.abs(np.diag(self._root))).sum() + self.dim / 2 * math.log(2 * math.pi)
        return self._sums(((t - self._origin) @ self._inverse).clip(-1e150, 1e150))[:, 0] - log_scale

    def _pdf(self, t: Floats) -> Floats:
        return np.exp(self._logpdf(t))

    def _rvs(self, count: int, rng: np.random.Generator) -> Floats:
        centres = self._columns.T[rng.choice(len(self.shares), count, p=self.shares)]
        return self._origin + (centres + rng.standard_normal((count, self.dim))) @ self._root


@compiled
def _log_sums(columns: Floats, shares: Floats, places: Floats, out: Floats) -> None:
    """log Σ w exp(−‖t − x‖² / 2) at each place t, followed by the mean shift if `out` has room for it."""
    dim, count = columns.shape
    terms = np.empty(count)
    for p in range(len(places)):
        for axis in range(dim):
            place = places[p, axis]
            for i in range(count):
                terms[i] = (terms[i] if axis else 0.0) + (columns[axis, i] - place) ** 2
        nearest = total = 0.0
        for i in range(count):
            total += shares[i] * exp_negative(terms[i] / 2)
        if total < 1e-250:  # far from the data: measure from the nearest point, lest all underflow
            nearest, total = terms[0], 0.0
            for i in range(count):
                nearest = min(nearest, terms[i])
            for i in range(count):
                total += shares[i] * exp_negative((terms[i] - nearest) / 2)
        out[p, 0] = math.log(total) - nearest / 2
        for axis in range(out.shape[1] - 1):
            moment = 0.0
            for i in range(count):
                moment += shares[i] * exp_negative((terms[i] - nearest) / 2) * columns[axis, i]
            out[p, 1 + axis] = moment / total - places[p, axis]
