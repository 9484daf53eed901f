"""Choosing the chart and the width of adaptive kernels in the plane.

Each column gets the scale that it would get alone. The pair is then *whitened*: taken to coordinates u along the
diagonals, with mean 0 and identity covariance. There the kernels have a standard deviation h below 1, and the *odds*
h / √(1 − h²) run from 0 to infinity. All this is measured on the *core*, the points within ‖u‖ = 5, so that a
few wild values do not blur the rest.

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
from shapedens.data.rounding import SMOOTHING_STEPS
from shapedens.data.sample import Sample
from shapedens.densities.bivariate import Chart, bells
from shapedens.densities.scales import Asinh
from shapedens.tuning.adaptive import fit_scale

CORE = 5.0  # standard deviations
_CANDIDATES = 0.5 * 2 ** (np.arange(12) / 3)  # odds, over Scott's n^(−1/6)
_REFERENCE = 5  # the candidate whose ∫ f² is the unit of the scores
_CELL = 0.3  # of the grid on which they are scored, in the same unit
_LARGEST_SIZE = 10_000  # the candidates get no narrower beyond this, which bounds the number of kernels
_THINNEST = 1e-7  # standard deviation across a diagonal, below which the points are on a line
_MOST_BEND = 0.9  # the standard deviation of a column on its scale
_CLIP = 12
_FENCE = 2
_GAP = 2
# These were set on the densities that the tests list for tuning, and on none that the manual reports.
_TRUST = 0.13  # the weight of one observation's score
_FLATNESS, _LEAST_UNDONE = 0.3, 0.3  # how fast γ falls with the kurtosis, and how far
_TILT = 1.5  # the prior on the log odds is the odds to the power −this (1 − γ)


class Smoothing(NamedTuple):
    chart: Chart  # whitens the sample
    width: float  # h
    undone: float  # γ


def choose_smoothing(sample: Sample, signs: Floats) -> Smoothing:
    """The chart mirrors the columns whose sign is −1."""
    scales = tuple(map(_scale, sample.margins))
    points, masses = sample.tally
    shares = masses / masses.sum()
    if (chart := _whitening(scales, sample, signs)) is None:
        raise TooLittleData(
            f"The points of {sample.name} lie on one line, so they have no joint density. Fit one column."
        )
    steps = np.array([_step_on_scale(margin, scale) for margin, scale in zip(sample.margins, scales, strict=True)])
    # Rows that are each repeated k times make both columns overdispersed by k.
    dispersion = math.sqrt(math.prod(margin.dispersion.factor for margin in sample.margins))
    u, size = chart.forward(points), max(sample.n_effective / dispersion, 2.0)
    # Mardia's kurtosis, the mean of ‖u‖⁴, is 8 for a normal, with a standard error of 8 / √n.
    squares = np.sum(u * u, axis=1)
    lightness = 8 - 8 / math.sqrt(size) - np.average(squares**2, weights=shares * (squares <= CORE**2))
    undone = float(np.clip(1 - _FLATNESS * lightness, _LEAST_UNDONE, 1))
    odds = _cross_validated(chart, u, shares, size, undone)
    odds = max(odds, SMOOTHING_STEPS * _widest_lattice_gap(chart, steps))
    return Smoothing(chart, odds / math.hypot(1, odds), undone)


def _scale(margin: Sample) -> Asinh:
    fitted, (low, high) = fit_scale(margin), _deciles(margin)
    values, masses = margin.tally
    median, unit = margin.location_and_scale[0], (high - low) / 2.56
    offsets = values.clip(median - _CLIP * unit, median + _CLIP * unit) - fitted.center
    shares = masses / masses.sum()

    def excess(log_factor: float) -> float:
        z = np.arcsinh(offsets / (spread * math.exp(log_factor)))
        return math.sqrt(shares @ (z - shares @ z) ** 2) - _MOST_BEND

    spread = max(fitted.spread, _GAP * margin.rounding_step)
    if excess(0) > 0:
        spread *= math.exp(brentq(excess, 0, math.log(np.abs(offsets).max() / (_MOST_BEND * spread))))
    return Asinh(fitted.center, spread)


def _deciles(margin: Sample) -> tuple[float, float]:
    """The outer deciles of the rows or, if further out, of the distinct values, which no heap can bring together."""
    values, masses = margin.tally
    levels = [0.100001, 0.899999]  # off the steps of the cdf, at which mirrored data would choose other points
    low, high = np.quantile(values, levels, weights=masses, method="inverted_cdf")
    tenth = len(values) // 10
    return min(low, values[tenth]), max(high, values[-1 - tenth])


def _whitening(scales: tuple[Asinh, ...], sample: Sample, signs: Floats) -> Chart | None:
    """The chart that whitens the points within the fences, or all of them if those lie on a line. None if all do."""
    plain, (points, masses) = Chart(scales, np.zeros(2), np.eye(2)), sample.tally
    z, (low, high) = plain.on_scales(points), plain.on_scales(np.transpose(list(map(_deciles, sample.margins))))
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
    if not margin.rounding_step:
        return 0.0
    steps = margin.rounding_step / np.hypot(scale.spread, margin.ordered - scale.center)
    return math.sqrt(margin.shares @ steps**2)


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
    odds, cell = _CANDIDATES * scott, _CELL * scott
    half = int(CORE / cell)
    grid = np.arange(-half, half + 1) * cell
    nodes = np.rint(u / cell)
    scored = (np.abs(nodes) <= half).all(axis=1)
    flat = ((nodes[scored] + half) @ [len(grid), 1]).astype(np.int64)
    masses = np.bincount(flat, shares[scored], len(grid) ** 2).reshape(len(grid), -1)
    log_areas = chart.log_area(np.stack(np.meshgrid(grid, grid, indexing="ij"), axis=-1).reshape(-1, 2))
    jacobian = np.exp(log_areas.min() - log_areas).reshape(masses.shape)
    squares, at_points = np.empty((2, len(odds)))
    for k, width in enumerate(odds / np.hypot(1, odds)):
        kernel = bells(grid / width, grid / width * math.sqrt(1 - undone * width**2)) / width
        heights, at_home = kernel @ masses @ kernel.T, kernel.diagonal()
        squares[k] = np.sum(jacobian * heights**2) * cell**2
        at_points[k] = np.sum(jacobian * masses * (size * heights - np.outer(at_home, at_home))) / (size - 1)
    scores = _TRUST * size * (2 * at_points - squares) / squares[_REFERENCE] - _TILT * (1 - undone) * np.log(odds)
    return math.exp(np.average(np.log(odds), weights=np.exp(scores - scores.max())))
