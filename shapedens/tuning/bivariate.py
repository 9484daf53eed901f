"""Choosing the chart and the width of adaptive kernels in the plane.

Each column gets the scale that it would get alone, within limits on its bend. The pair is then *whitened*: taken to
coordinates u along the diagonals, with mean 0 and identity covariance. There the kernels have a standard deviation h
below 1, and the *odds* h / √(1 − h²) run from 0 to infinity. Points beyond Tukey-like fences have no say in the chart,
nor those outside the *core*, ‖u‖ ≤ 5, in the width. So a few wild values do not blur the rest.

The kernels stand at u √(1 − γ h²), which takes out a share γ of the variance that they add. With γ = 1 their sum keeps
the data's covariance, and tends to a normal density as h nears 1, so h can be large where the data allow. That would
make a flat-topped density too pointed, so γ is less where the tails are clearly lighter than a normal's.
"""

import math
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq

from shapedens.base.arrays import Floats
from shapedens.base.errors import TooLittleData
from shapedens.data.recording.rounding import SMOOTHING_STEPS
from shapedens.data.sample import Sample
from shapedens.densities.joint.bivariate import Chart, bells
from shapedens.densities.joint_cells import joint_moments
from shapedens.densities.scales import Asinh
from shapedens.tuning.adaptive import fit_scale

CORE = 5.0  # standard deviations
_CANDIDATES = 0.5 * 2 ** (np.arange(12) / 3)  # odds, over Scott's n^(−1/6)
_REFERENCE = 5  # the candidate whose ∫ f² is the unit of the scores
_GRID_STEP = 0.3  # of the grid on which they are scored, in the same unit
_LARGEST_SIZE = 10_000  # the candidates get no narrower beyond this, which bounds the number of kernels
_THINNEST = 1e-7  # standard deviation across a diagonal, below which the points are on a line
_FENCE = 2.0  # ranges between the outer deciles, from their middle
# These were set on the first half of the real tables, and on the densities that the tests list for tuning.
_MOST_INFLATION = 1.15  # the standard deviation that the widest kernel would have in the data's units, over the data's
_MOST_SPREAD, _LEAST_SPREAD = 10.0, 2.0  # of a scale: in robust standard deviations, and in rounding steps
_TRUST = 0.13  # the weight of one observation's score
_FLATNESS, _LEAST_UNDONE = 0.3, 0.3  # how fast γ falls with the kurtosis, and how far
_TILT = 1.5  # the prior on the log odds is the odds to the power −this (1 − γ)


class Smoothing(NamedTuple):
    chart: Chart  # whitens the sample
    width: float  # h
    undone: float  # γ


def cross_scaled(sample: Sample) -> Floats:
    """The standardised distinct points as x (1 + y²) and y (1 + x²), which are skewed even if a column is not."""
    points, masses = sample.points.tally
    moments = joint_moments(points, masses / masses.sum())
    scores = (points - moments.mean) / moments.sd
    return scores * (1 + scores[:, ::-1] ** 2)


def choose_smoothing(sample: Sample, signs: Floats) -> Smoothing:
    """The chart mirrors each column whose sign is negative, so that a sample and its mirror images share one."""
    scales = tuple(map(_scale, sample.margins))
    points, masses = sample.points.tally
    shares = masses / masses.sum()
    if (chart := _whitening(scales, sample, signs)) is None:
        raise TooLittleData(
            f"The points of {sample.name} lie on one line, so they have no joint density. Fit one column."
        )
    steps = np.array([_step_on_scale(margin, scale) for margin, scale in zip(sample.margins, scales, strict=True)])
    u, size = chart.forward(points), _effective_size(sample)
    # Mardia's kurtosis, the mean of ‖u‖⁴, is 8 for a normal, with a standard error of 8 / √n.
    squares = np.sum(u * u, axis=1)
    lightness = 8 - 8 / math.sqrt(size) - np.average(squares**2, weights=shares * (squares <= CORE**2))
    undone = float(np.clip(1 - _FLATNESS * lightness, _LEAST_UNDONE, 1))
    odds = _cross_validated(chart, u, shares, size, undone)
    widened = max(odds, SMOOTHING_STEPS * _widest_lattice_gap(chart, steps))
    chosen, width = odds / math.hypot(1, odds), widened / math.hypot(1, widened)
    return Smoothing(chart, width, 1 - (1 - undone) * (chosen / width) ** 2)  # what the lattice adds is all undone


def _effective_size(sample: Sample) -> float:
    """Rows that are each repeated k times make both columns overdispersed by k."""
    factor = math.sqrt(math.prod(margin.recording.dispersion.factor for margin in sample.margins))
    return max(sample.design.size / factor, 2.0)


def _scale(margin: Sample) -> Asinh:
    """The column's own scale, bent enough to bring outliers near, and not so much that kernels grow long tails.

    The likelihood closes in on a heap, such as zeros. The other values then span many units of asinh, and each unit of
    a kernel's width multiplies a value by e. The widest kernel is the normal with the column's moments on the scale.
    """
    fitted, unit, (values, masses) = fit_scale(margin), margin.recording.location_and_scale[1], margin.points.tally
    nearest, following = np.partition(np.abs(values - fitted.center), 1)[:2]
    least = max(_LEAST_SPREAD * margin.recording.step, float(following - nearest) / 2)  # halfway to the next value
    spread = max(min(fitted.spread, _MOST_SPREAD * unit), least)
    offsets, shares = (values - fitted.center) / spread, masses / masses.sum()
    sd = joint_moments(values[:, None], shares).sd.item() / spread

    def excess_bend(log_factor: float) -> float:
        z = np.arcsinh(offsets / math.exp(log_factor))
        mean = shares @ z
        variance = min(shares @ (z - mean) ** 2, 100.0)  # far over the limit, and its exponentials are finite
        widest = math.sqrt(math.expm1(variance) * (math.exp(variance) * math.cosh(2 * mean) + 1) / 2)  # Johnson's S_U
        return widest * math.exp(log_factor) / sd - _MOST_INFLATION

    if excess_bend(0) > 0:
        spread *= math.exp(brentq(excess_bend, 0, math.log(10 * np.abs(offsets).max())))
    return Asinh(fitted.center, spread)


def _whitening(scales: tuple[Asinh, ...], sample: Sample, signs: Floats) -> Chart | None:
    """The chart that whitens the points within the fences, or all of them if those lie on a line. None if all do."""
    plain, (points, masses) = Chart(scales, np.zeros(2), np.eye(2)), sample.points.tally
    deciles = np.transpose([margin.rows.quantile((0.1, 0.9)) for margin in sample.margins])
    z, (low, high) = plain.on_scales(points), plain.on_scales(deciles)
    inside = (np.abs(z - (low + high) / 2) <= _FENCE * (high - low)).all(axis=1)
    return _principal_axes(scales, z[inside], masses[inside], signs) or _principal_axes(scales, z, masses, signs)


def _principal_axes(scales: tuple[Asinh, ...], z: Floats, masses: Floats, signs: Floats) -> Chart | None:
    """The diagonals are the principal axes of any two standardised columns, and a mirror only swaps them."""
    if len(z) < 3 or not np.ptp(z, axis=0).all():
        return None
    diagonals, shares = np.array([[1.0, 1.0], [1.0, -1.0]]) / math.sqrt(2), masses / masses.sum()
    mean = shares @ z
    sd = signs * np.sqrt(shares @ (z - mean) ** 2)
    across = np.sqrt(shares @ ((z - mean) / sd @ diagonals) ** 2)
    return Chart(scales, mean, sd[:, None] * diagonals * across) if across.min() > _THINNEST else None


def _step_on_scale(margin: Sample, scale: Asinh) -> float:
    """The root mean square, over the rows, of a column's rounding step on its scale."""
    if not margin.recording.step:
        return 0.0
    steps = margin.recording.step / np.hypot(scale.spread, margin.points.ordered - scale.center)
    return math.sqrt(margin.points.shares @ steps**2)


def _widest_lattice_gap(chart: Chart, steps: Floats) -> float:
    """Rounded data lie on families of parallel lines, of which this is the widest spacing on the chart.

    Each family has a i + b j constant, for whole a and b, where i and j count the steps of the two columns.
    """
    rounded = steps > 0
    families = [pair for pair in product(range(-3, 4), repeat=rounded.sum()) if any(pair)]
    normals = [np.array(pair) / steps[rounded] @ chart.axes[rounded] for pair in families]
    return max((1 / math.hypot(*normal) for normal in normals), default=0.0)


def _cross_validated(chart: Chart, u: Floats, shares: Floats, size: float, undone: float) -> float:
    """The geometric mean of the candidate odds, weighted by their leave-one-out squared error in the data's units.

    The best candidate alone would vary far more from sample to sample. Points are rounded to a grid, on which a sum
    of round kernels is a product of three matrices.
    """
    scott = min(size, _LARGEST_SIZE) ** (-1 / 6)
    odds, step = _CANDIDATES * scott, _GRID_STEP * scott
    half = int(CORE / step)
    grid = np.arange(-half, half + 1) * step
    nodes = np.rint(u / step)
    scored = (np.abs(nodes) <= half).all(axis=1)
    flat = ((nodes[scored] + half) @ [len(grid), 1]).astype(np.int64)
    masses = np.bincount(flat, shares[scored], len(grid) ** 2).reshape(len(grid), -1)
    log_areas = chart.log_area(np.stack(np.meshgrid(grid, grid, indexing="ij"), axis=-1).reshape(-1, 2))
    jacobian = np.exp(log_areas.min() - log_areas).reshape(masses.shape)
    squares, at_points = np.empty((2, len(odds)))
    for k, width in enumerate(odds / np.hypot(1, odds)):
        kernel = bells(grid / width, grid / width * math.sqrt(1 - undone * width**2)) / width
        heights, at_home = kernel @ masses @ kernel.T, kernel.diagonal()
        squares[k] = np.sum(jacobian * heights**2) * step**2
        at_points[k] = np.sum(jacobian * masses * (size * heights - np.outer(at_home, at_home))) / (size - 1)
    scores = _TRUST * size * (2 * at_points - squares) / squares[_REFERENCE] - _TILT * (1 - undone) * np.log(odds)
    return math.exp(np.average(np.log(odds), weights=np.exp(scores - scores.max())))
