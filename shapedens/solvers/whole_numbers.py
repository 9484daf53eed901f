"""The default estimate of a discrete variable, whose probabilities come first and whose curve is drawn to suit them.

The log-probabilities are smoothed over the range of the data, given a tail beyond each end, and projected onto the
shape. A *bin* is one whole number, or a run of them where the range is long.
"""

import math
from collections.abc import Callable

import numpy as np

from shapedens.base.arrays import Floats, Range
from shapedens.base.errors import ShapedensError
from shapedens.data.tally import CellTally, Tally
from shapedens.densities.piecewise import PiecewisePolynomial
from shapedens.densities.whole_numbers import WholeNumbers, frequencies
from shapedens.solvers.solution import Solution
from shapedens.spec.constraints.kernel import Combined, KernelConstraint, Unimodal, part_of
from shapedens.tuning.isotonic import levelled_heights
from shapedens.tuning.log_probabilities import smoothed_heights

_BINS = 64  # over the data
_EMPTY = np.array([1.0, 2.0, 4.0])  # the ends of the bins beyond the data, in widths of the last one
_TAIL_BINS, _TAIL_FALL = 40, 0.5  # the second is that of the log-probability across a bin of several numbers
_LESS_SMOOTHING = 0.7  # for the place of a peak, which smoothing would shift
_TINY = 1e-250
_MEAN_TOLERANCE, _GREATEST_TILT, _MOST_TILTS = 1e-4, 2.0, 30  # the first two go by the standard deviation
_COMMON_SHARE, _COMMON_COUNT = 0.01, 20  # a value with both has a bin to itself


def whittaker(cells: CellTally, constraint: KernelConstraint, atoms: Tally, limits: Range, adjust: float) -> Solution:
    """`cells` are the values that are not atoms, and `limits` lie half a unit beyond the possible numbers."""
    values, _, totals = cells
    if len(values) == 1:  # as a resample may be
        return Solution(WholeNumbers(frequencies(values, totals.masses), *atoms), constraint, True)
    masses = totals.masses * (totals.size / totals.masses.sum())
    edges = _with_empty_bins(_edges(values, masses), limits)
    counts = np.bincount(np.searchsorted(edges, values) - 1, masses, len(edges) - 1).astype(np.float64)
    heights, converged = smoothed_heights(_middles(edges), counts, _off_atoms(edges, atoms.points), adjust)
    first, last = np.searchsorted(edges, values[[0, -1]])
    edges, heights = edges[first - 1 : last + 1], heights[first - 1 : last].clip(_TINY)

    mode = (part_of(constraint, Unimodal) or Unimodal()).mode
    if mode is not None and (mode % 1 or not limits[0] < mode < limits[1]):
        raise ShapedensError(
            f"The mode of this discrete variable must be a whole number from {limits[0] + 0.5:g} to "
            f"{limits[1] - 0.5:g}; got {mode:g}. For rounded measurements, pass discrete=False."
        )
    ends = masses[[0, -1]] / totals.sizes[[0, -1]] / totals.counts[[0, -1]]
    down, lower = _tail(-edges[2::-1], heights[1::-1], ends[0], -limits[0])
    up, upper = _tail(edges[-3:], heights[-2:], ends[1], limits[1])
    edges, heights = np.concatenate((-down[::-1], edges, up)), np.concatenate((lower[::-1], heights, upper))

    def shaped(edges: Floats, heights: Floats, mode: float | None) -> WholeNumbers:
        heights = _with_mean(edges, heights, atoms.points, values, masses, constraint.max_modes, mode)
        return WholeNumbers(_curve(edges, heights), *atoms)

    density = shaped(edges, heights, None)
    if mode is not None and density.modes[0] != mode:  # otherwise it stands, so a fit's own options give the same fit
        finer = np.union1d(edges, [mode - 0.5, mode + 0.5])
        density = shaped(finer, np.r_[_TINY, heights, _TINY][np.searchsorted(edges, finer[1:])], mode)
    return Solution(density, _filled(constraint, density), converged)


def resampled_modes(cells: CellTally, atoms: Floats, limits: Range) -> Callable[[int, np.random.Generator], Floats]:
    """A function that draws, for so many resamples, the ends of the highest bin once they are smoothed a little."""
    values, _, totals = cells
    is_atom = np.isin(values, atoms)
    rest = is_atom if is_atom.all() else ~is_atom
    edges = _with_empty_bins(_edges(values[rest], totals.masses[rest]), limits)
    sizes = _off_atoms(edges, atoms)
    labels = np.where(is_atom, len(sizes) + np.searchsorted(atoms, values), np.searchsorted(edges, values) - 1)
    held, labels = np.unique(labels, return_inverse=True)
    pooled = totals.pooled(labels)
    ends = np.column_stack((np.r_[edges[:-1] + 0.5, atoms], np.r_[edges[1:] - 0.5, atoms]))

    def draw(count: int, rng: np.random.Generator) -> Floats:
        counts = np.zeros((count, len(ends)))
        counts[:, held] = pooled.bootstrap(count, rng) * (totals.size / totals.masses.sum())
        for row in counts[:, : len(sizes)]:
            if np.count_nonzero(row) > 1:
                row[:] = smoothed_heights(_middles(edges), row, sizes, _LESS_SMOOTHING).heights
        return ends[held[counts[:, held].argmax(axis=1)]]

    return draw


def _middles(edges: Floats) -> Floats:
    return (edges[1:] + edges[:-1]) / 2


def _off_atoms(edges: Floats, atoms: Floats) -> Floats:
    """How many numbers of each bin are not atoms."""
    return np.diff(edges) - np.diff(np.searchsorted(atoms, edges))


def _edges(values: Floats, masses: Floats) -> Floats:
    """Bins widen with the distance from the least value and from the median."""
    low, high = values.item(0) - 0.5, values.item(-1) + 0.5
    if high - low <= _BINS:
        return np.arange(low, high + 1)
    first, median, third = values[np.searchsorted(masses.cumsum(), masses.sum() * np.array([0.25, 0.5, 0.75]))]
    distances = np.geomspace(1, high - low, 4 * _BINS)
    trials = np.unique(np.concatenate((low - 1 + distances, median - distances, median + distances, [high])))
    trials = trials.clip(low, high)
    scale = np.log(trials - low + 1) + 3 * np.arcsinh((trials - median) / max(third - first, 1))
    stops = (np.interp(np.linspace(scale[0], scale[-1], _BINS + 1), scale, trials) - 0.5).round()
    common = values[masses >= max(_COMMON_SHARE * masses.sum(), _COMMON_COUNT)]
    return np.unique(np.concatenate((stops, common - 1, common))) + 0.5


def _with_empty_bins(edges: Floats, limits: Range) -> Floats:
    below, above = edges[0] - (edges[1] - edges[0]) * _EMPTY, edges[-1] + (edges[-1] - edges[-2]) * _EMPTY
    return np.unique(np.concatenate((below, edges, above)).clip(*limits))


def _tail(edges: Floats, heights: Floats, most: float, limit: float) -> tuple[Floats, Floats]:
    """The further edges and heights of a geometric tail, beyond the two bins at the end of the data.

    It carries on their fall, but holds at `most` one observation over the number that tie at the end. For a new
    value lies beyond the rest with a chance of at most 1 / (n + 1), and a pile at the end marks the end of a scale.
    """
    fall = max(2 * math.log(heights[0] / heights[1]) / (edges[2] - edges[0]), math.log1p(heights[1] / most))
    width = max(min(_TAIL_FALL / fall, edges[2] - edges[0], 1e13) // 1, 1)
    steps = np.ceil(width * 1.1 ** np.arange(_TAIL_BINS) if width > 1 else np.ones(_TAIL_BINS)).cumsum()
    ends = np.unique(np.minimum(np.append(0, steps), limit - edges[2]))
    further = heights[1] * np.exp(-fall * (_middles(ends) + 0.5))
    return edges[2] + ends[1:][further > _TINY], further[further > _TINY]


def _with_mean(
    edges: Floats, heights: Floats, atoms: Floats, values: Floats, masses: Floats, modes: int | None, mode: float | None
) -> Floats:
    """The projection of the heights, after a tilt by exp(θ x) that gives it the sample's mean. Zero keeps its share."""
    middles, widths, sizes = _middles(edges), np.diff(edges), _off_atoms(edges, atoms)
    mean = masses @ values / masses.sum()
    deviation = math.sqrt(masses @ (values - mean) ** 2 / masses.sum())
    scores, free = (middles.clip(values[0], values[-1]) - mean) / deviation, sizes * ((middles != 0) | (edges[0] < -1))
    peak = None if mode is None else int(np.searchsorted(edges, mode)) - 1
    spread = (heights * free) @ (scores - np.average(scores, weights=heights * free)) ** 2 / (heights @ sizes)
    tilt, best, least, short, over = 0.0, heights, math.inf, -math.inf, math.inf
    for _ in range(_MOST_TILTS):
        tilted = heights * np.exp(tilt * scores - (tilt * scores).max()) + _TINY
        shaped = _projected(np.where(free, tilted * (heights @ free) / (tilted @ free), heights), widths, modes, peak)
        error = (shaped * sizes) @ (middles - mean) / (shaped @ sizes) / deviation
        if abs(error) < least:
            best, least = shaped, abs(error)
        if least < _MEAN_TOLERANCE:
            break
        if modes == 1 and peak is None:  # or the mean would jump as one peak overtakes another
            peak = int(np.lexsort((heights, shaped))[-1])
        short, over = (tilt, over) if error < 0 else (short, tilt)
        tilt = float(np.clip(tilt - error / (spread + abs(error)), -_GREATEST_TILT, _GREATEST_TILT))
        tilt = tilt if short < tilt < over or math.isinf(over - short) else (short + over) / 2
    return best.clip(_TINY)


def _projected(heights: Floats, widths: Floats, modes: int | None, peak: int | None) -> Floats:
    """The most likely heights with so many modes, or with one in the bin `peak`."""
    if peak is None:
        return heights if modes is None else levelled_heights(heights * widths, widths, 2 * modes)

    def rising(order: np.ndarray) -> None:
        heights[order] = levelled_heights(heights[order] * widths[order], widths[order], 1)

    heights, bins = heights.copy(), np.arange(len(heights))
    for side in filter(len, (bins[:peak], bins[:peak:-1])):
        rising(side)
    rising(np.lexsort((-np.abs(bins - peak), np.where(bins == peak, np.inf, heights))))
    heights[peak] *= 1 + 1e-6  # so that on a plateau it is still the mode
    return heights


def _curve(edges: Floats, heights: Floats) -> PiecewisePolynomial:
    """A broken line with these mean heights and no more modes: harmonic means at edges, and a knot in each bin."""
    inner = 2 / (1 / heights[1:] + 1 / heights[:-1])
    at_edges = np.concatenate(([2 * heights[0] - inner[0]], inner, [2 * heights[-1] - inner[-1]])).clip(0)
    left, right = (
        np.where(np.abs(end / heights - 1) > 1e-12, end - heights, 0) for end in (at_edges[:-1], at_edges[1:])
    )
    turns = np.sign(left) * np.sign(right) > 0
    along = np.divide(right, right - left, out=np.full(len(heights), 0.5), where=~turns & (left != right))
    places = np.column_stack((edges[:-1], edges[:-1] + along * np.diff(edges))).ravel()
    tops = np.column_stack((at_edges[:-1], (heights - turns * (left + right) / 2).clip(0))).ravel()
    return PiecewisePolynomial.through(np.append(places, edges[-1]), np.append(tops, at_edges[-1]))


def _filled(constraint: KernelConstraint, density: WholeNumbers) -> KernelConstraint:
    parts = tuple(Unimodal(density.modes[0]) if part == Unimodal() else part for part in constraint.parts)
    return parts[0] if len(parts) == 1 else Combined(parts)
