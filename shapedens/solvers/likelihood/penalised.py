"""Good and Gaskins' penalised likelihood: the density f that maximises Σ log f(xᵢ) − h ∫ f″².

The maximiser is a smooth spline that comes down to 0 a little beyond the data. It is widest around a single
repeated value, where it reaches out to L = (300 h / n)^(1/5). It is sought among the cubic B-splines with
knots L / 48 apart and no negative coefficient, by an interior-point method with banded Newton steps.
"""

from dataclasses import replace

import numpy as np
from scipy.linalg.lapack import dpbtrf, dpbtrs

from shapedens.base.arrays import Floats, Mask
from shapedens.base.errors import ShapedensError
from shapedens.data.folds import Fold
from shapedens.data.points import WeightedPoints
from shapedens.densities.gaussian_sums import compress
from shapedens.densities.piecewise import PiecewisePolynomial
from shapedens.solvers.likelihood.orientation import middle, require_distinct
from shapedens.solvers.likelihood.roughness import Choice, Fitter, Folds, choose, typical_height, unrounded_points
from shapedens.solvers.solution import Solution
from shapedens.spec.constraints.likelihood import Smooth

MAX_KNOTS = 3_000_000
MAX_STEPS = 200
_CELLS = 48  # in L
_MARGIN = 64  # cells laid out around a point that has all the mass
# With the knots 1 apart and masses that sum to 1, the penalty's Hessian is this band, whatever h is.
_BENDING = 2 * _CELLS**5 / 300 * np.array([1 / 6, 0, -3 / 2, 8 / 3, -3 / 2, 0, 1 / 6])
# From four neighbouring B-spline coefficients to the Bernstein coefficients of the cell between them.
_TO_BERNSTEIN = np.array([[1, 4, 1, 0], [0, 4, 2, 0], [0, 2, 4, 0], [0, 1, 4, 1]]) / 6
_ROWS, _COLUMNS = np.tril_indices(4)


def penalised(sample: WeightedPoints, constraint: Smooth, *, folds: Folds) -> Solution:
    points, masses = sample.tally
    require_distinct(points)
    finest = float(np.spacing(np.abs(points[[0, -1]]).max()))  # closer knots would be rounded together
    how, notes = "given", tuple[str, ...]()
    penalty = constraint.penalty
    if penalty is None:
        step, (_, how, notes) = _cross_validate(sample, folds(5))
        penalty = _penalty_at(max(step, 2 * finest), sample.nobs)
    step = (300 / sample.nobs) ** 0.2 * penalty**0.2 / _CELLS
    if step < finest:
        raise _too_small("knots closer together than the values have digits for")
    density, converged = _fit(points, masses, step)
    details: dict[str, float | str] = {"Penalty": penalty, "Penalty chosen by": how}
    notes += _drawn_in_tails(density, sample)
    return Solution(density, replace(constraint, penalty=penalty), converged, details=details, notes=notes)


def _drawn_in_tails(density: PiecewisePolynomial, sample: WeightedPoints) -> tuple[str, ...]:
    """A lone value's bump is so rough that the maximiser gives it less than its share of the mass."""
    shares = np.array([0.01, 0.5, 0.99])
    observed = np.interp(shares, sample.shares.cumsum() - sample.shares / 2, sample.ordered)
    fitted = density.ppf(shares)
    return tuple(
        f"The penalty takes mass from isolated values, so the {shares[end]:.0%} quantile is nearer the median than "
        "the sample's. The default, adaptive kernels keep a long tail."
        for end in (0, 2)
        if abs(fitted[end] - observed[1]) < 0.9 * abs(observed[end] - observed[1])
    )


def _too_small(need: str) -> ShapedensError:
    return ShapedensError(
        f"Smooth: the penalty is too small for these data, as it needs {need}. Give a larger one (it is in "
        "the data's units to the fifth power), or for a long tail use transform='log'."
    )


def _penalty_at(step: float, count: int) -> float:
    with np.errstate(over="ignore"):
        penalty = float(count * np.float64(_CELLS * step) ** 5 / 300)
    if not 1e-300 < penalty < 1e300:
        raise ShapedensError(
            "Smooth: the penalty is in the data's units to the fifth power, which no number can hold for a "
            f"spread of about {_CELLS * step:.0e}. Change the units."
        )
    return penalty


def _cross_validate(sample: WeightedPoints, folds: list[Fold]) -> tuple[float, Choice]:
    """The distance between knots, which stands for the penalty at any n."""
    unrounded = unrounded_points(sample, folds)
    width = 0.55 * len(unrounded) ** -0.09 / typical_height(unrounded)

    def step_at(candidate: float) -> float:
        return width * 2 ** (-0.4 * candidate) / _CELLS

    def fitter(points: Floats, masses: Floats) -> Fitter:
        return lambda candidate: _fit(points, masses, step_at(candidate), 1e-6)[0]

    choice = choose(folds, 1000, fitter, "the penalty")
    return step_at(choice.candidate), choice


def _fit(points: Floats, masses: Floats, step: float, tolerance: float = 1e-11) -> tuple[PiecewisePolynomial, bool]:
    origin = middle(points)
    # A few quadrature nodes in each cell give the log-likelihood of all its points.
    nodes, shares = compress((points - origin) / step, masses / masses.sum())
    grid = _lay_grid(nodes, shares)
    coefficients, converged = _maximise(_SplineBasis(grid, nodes), shares, tolerance)
    # Between two stretches of the grid the density is 0.
    ends = np.concatenate(([True], np.diff(grid) > 1))
    ends[-1] = True
    coefficients[np.convolve(ends, np.ones(7), "same") > 0] = 0
    controls = _TO_BERNSTEIN @ np.lib.stride_tricks.sliding_window_view(coefficients, 4).T
    first, last = np.flatnonzero(controls.any(axis=0))[[0, -1]]
    return PiecewisePolynomial(origin + step * grid[first + 1 : last + 3], controls[:, first : last + 1]), converged


def _lay_grid(nodes: Floats, shares: Floats) -> Floats:
    """The whole numbers that the density may reach. Around a group, its width goes as the mass^(1/5)."""
    below = np.append(0, np.cumsum(shares))
    nearby = below[np.searchsorted(nodes, nodes + 2 * _MARGIN)] - below[np.searchsorted(nodes, nodes - 2 * _MARGIN)]
    reach = _MARGIN * nearby**0.2 + 6
    lows = np.minimum.accumulate(np.floor(nodes - reach)[::-1])[::-1]
    highs = np.maximum.accumulate(np.ceil(nodes + reach))
    lows[1:] = np.maximum(lows[1:], highs[:-1] + 1)
    counts = (highs - lows + 1).astype(np.int64)
    if counts.sum() > MAX_KNOTS:
        raise _too_small(f"{counts.sum():,} knots and the limit is {MAX_KNOTS:,}")
    return np.repeat(lows - (np.cumsum(counts) - counts), counts) + np.arange(counts.sum())


class _SplineBasis:
    """The matrix B of the B-splines on `grid` at the sorted `nodes`. Each row has four entries."""

    def __init__(self, grid: Floats, nodes: Floats) -> None:
        self.size = len(grid)
        cell = np.searchsorted(grid, nodes, "right") - 1
        u = nodes - grid[cell]
        v = 1 - u
        self.columns = cell + np.arange(-1, 3)[:, None]
        self.entries = _TO_BERNSTEIN.T @ np.array([v * v * v, 3 * u * v * v, 3 * u * u * v, u * u * u])
        self._products = self.entries[_ROWS] * self.entries[_COLUMNS]
        self._band_slots = (4 * self.columns[_COLUMNS] + (_ROWS - _COLUMNS)[:, None]).ravel()

    def at_nodes(self, coefficients: Floats) -> Floats:
        return (self.entries * coefficients[self.columns]).sum(axis=0)

    def spread(self, loads: Floats) -> Floats:
        """Bᵀ loads."""
        return np.bincount(self.columns.ravel(), (self.entries * loads).ravel(), self.size).astype(np.float64)

    def band(self, curvatures: Floats) -> Floats:
        """Bᵀ diag(curvatures) B, as LAPACK stores a lower band."""
        sums = np.bincount(self._band_slots, (self._products * curvatures).ravel(), 4 * self.size)
        return sums.reshape(-1, 4).T.astype(np.float64, copy=False)


def _maximise(basis: _SplineBasis, shares: Floats, tolerance: float) -> tuple[Floats, bool]:
    """The coefficients c, by Mehrotra's method. A force z keeps each c ≥ 0, and a price is share / f."""
    window = np.hanning(_MARGIN + 1) ** 2
    c = np.convolve(basis.spread(shares), window / window.sum(), "same") + 0.01 / basis.size
    c /= c.sum()
    z, multiplier = 1 / (basis.size * c), 1.0
    f = basis.at_nodes(c)
    prices, ones = shares / f, np.ones(basis.size)
    for _ in range(MAX_STEPS):
        band = basis.band(prices / f) + _BENDING[3:, None]
        band[0] += z / c
        factor = dpbtrf(band, lower=1, overwrite_ab=1)[0]
        per_multiplier = dpbtrs(factor, ones, lower=1)[0]
        gap = c @ z
        pull = basis.spread(shares / f) - np.convolve(c, _BENDING, "same") - multiplier
        push = np.zeros(basis.size)
        for predicting in (True, False):
            dc = dpbtrs(factor, pull + push, lower=1)[0]
            change = dc.sum() / per_multiplier.sum()
            dc -= change * per_multiplier
            dz = push - z - z * dc / c
            growth = basis.at_nodes(dc) / f
            length = 0.99 / max(0.99, -(dc / c).min(), -(dz / z).min(), -1.1 * growth.min())
            unsettled = shares @ growth**2
            if predicting:
                barrier = gap * min((c + length * dc) @ (z + length * dz) / gap, 1) ** 3
                push = (max(barrier, min(gap / 2, unsettled)) / basis.size - dc * dz) / c
        prices += length * (shares / f - prices * (1 + growth))
        c, z, f = c + length * dc, z + length * dz, f * (1 + length * growth)
        prices = prices.clip(1e-3 * shares / f, 1e3 * shares / f)
        multiplier += length * change
        if c @ z + unsettled < tolerance:
            return np.where(_held_at_zero(basis, c, z), 0, c), True
    return c, False


def _held_at_zero(basis: _SplineBasis, c: Floats, z: Floats) -> Mask:
    """The coefficients that only the barrier keeps above 0, and on which no observation stands."""
    held = z > _BENDING[3] * c
    held[basis.columns] = False
    return held
