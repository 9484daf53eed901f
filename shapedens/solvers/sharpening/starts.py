"""Where the searches begin."""

import math
from collections.abc import Iterator

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.densities.kernel import KernelDensity
from shapedens.solvers.shapes.shape import Shape, SignChanges
from shapedens.solvers.sharpening.binned import BinnedPoints

_WIDEST_GAP = 2.0  # two equal kernels farther apart than this have a valley between them


def _keep_fixed(binned: BinnedPoints, y: Floats) -> Floats:
    return y if binned.is_plain else np.where(binned.bins.mobility > 0, y, binned.homes)


def piles(binned: BinnedPoints, shape: Shape, seed: Floats) -> Iterator[Floats]:
    """Arrangements that are likely to have the shape: first the paper's, with every point at its mode."""
    homes, first = binned.homes, shape.signs[0]
    if first.gapped:
        earliest, latest = first.ranges[0]
        yield _keep_fixed(binned, homes.clip(earliest, latest))
        # The grid asks for the sign a little beyond where the tail ends.
        yield _keep_fixed(binned, homes.clip(earliest + 0.25, max(latest - 0.25, shape.lower)))
    if len(seed) > 1:
        yield _keep_fixed(binned, seed[::2][np.searchsorted(seed[1::2], homes)])
        # A mode that was given where there are few points needs more of them.
        yield _keep_fixed(binned, seed[::2][np.arange(len(homes)) * len(seed[::2]) // len(homes)])
    yield _keep_fixed(binned, np.full(len(homes), seed[0]))
    if len(fixed := homes[binned.bins.mobility == 0]):
        yield _keep_fixed(binned, np.full(len(homes), np.median(fixed)))
    if math.isfinite(shape.lower):
        yield _keep_fixed(binned, np.full(len(homes), shape.lower))


def closed_up(binned: BinnedPoints, shape: Shape, seed: Floats) -> tuple[Floats, Floats]:
    """The data with the gaps that the shape forbids closed toward each mode, and the seed moved along."""
    homes, first = binned.homes, shape.signs[0]
    if first.gapped:
        earliest, latest = first.ranges[0]
        y = homes.copy()
        for tail, edge in ((homes < earliest, earliest), (homes > latest, latest)):
            y[tail] = _close_toward(homes[tail], edge)
    else:
        cuts = np.searchsorted(homes, seed[1::2])
        y = np.concatenate(
            [_close_toward(part, mode) for part, mode in zip(np.split(homes, cuts), seed[::2], strict=True)]
        )
    if len(seed) == 1 and not (shape.is_located or shape.is_bounded or not binned.bins.mobility.all()):
        # The highest peak need not hold most of the mass: leave the median point at home.
        mass = np.cumsum(binned.bins.weight)
        middle = np.searchsorted(mass, mass[-1] / 2)
        shift = homes[middle] - y[middle]
        y, seed = y + shift, seed + shift
    return _keep_fixed(binned, y.clip(shape.lower, shape.upper)), seed


def _shrinkage(binned: BinnedPoints, shape: Shape, y: Floats, center: float) -> float:
    """How far y must be drawn toward `center` to have the shape. Like a wider bandwidth, that never adds a turn."""
    scale = 1.0
    while scale > 1e-4 and shape.certify(*binned.kernels(_keep_fixed(binned, center + scale * (y - center)))) is None:
        scale *= 0.8
    return scale


def shrunk(binned: BinnedPoints, shape: Shape, y: Floats, center: float) -> Floats:
    return _keep_fixed(binned, center + _shrinkage(binned, shape, y, center) * (y - center))


def smoothed(binned: BinnedPoints, shape: Shape, y: Floats, center: float) -> Floats:
    """For a bell: the quantiles of a KDE of y that is wide enough to be one, brought back to the spread of y."""
    weight = binned.bins.weight
    below = weight.cumsum() - weight / 2
    levels = below / weight.sum()
    wide = KernelDensity(y, 1 / _shrinkage(binned, shape, y, center), weight, (shape.lower, shape.upper))
    quantiles = wide.ppf(levels)
    if not shape.is_bounded:
        (low, middle, high), own = (np.interp((0.25, 0.5, 0.75), levels, places) for places in (quantiles, y))
        quantiles = own[1] + (quantiles - middle) * (own[2] - own[0]) / max(high - low, 1e-9)
    # A convex tail that ends in one kernel falls at least as steeply as that kernel does.
    masses, beyond = np.diff(below), np.minimum(below[1:], weight.sum() - below[:-1])
    if quantiles[0] - shape.lower < 1:
        beyond = weight.sum() - below[:-1]
    along = np.concatenate(([0], np.minimum(np.diff(quantiles), masses / np.sqrt(beyond)).cumsum()))
    peak = np.abs(quantiles - center).argmin()
    return _keep_fixed(binned, (along - along[peak] + quantiles[peak]).clip(shape.lower, shape.upper))


def warped(binned: BinnedPoints, shape: Shape, y: Floats, sign_changes: SignChanges) -> Floats:
    """A solution whose turns were free, stretched so that they come to the places given."""
    for signs in shape.signs[::-1]:
        found = sign_changes.get(signs.order, [])
        given = [(turn, low) for turn, (low, high) in zip(found, signs.ranges, strict=False) if low == high]
        if given and len(found) == len(signs.ranges) and np.isfinite(given).all():
            before, after = np.array(given).T
            return _keep_fixed(binned, (y + np.interp(y, before, after - before)).clip(shape.lower, shape.upper))
    return y


def _close_toward(points: Floats, place: float) -> Floats:
    split = np.searchsorted(points, place)
    gaps = np.minimum(np.diff(np.insert(points, split, place)), _WIDEST_GAP)
    along = np.concatenate(([0.0], np.cumsum(gaps)))
    return np.delete(along - along[split] + place, split)
