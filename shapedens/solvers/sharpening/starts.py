"""The guesses from which sharpening begins. Each public function gives those of one kind for a search."""

from collections.abc import Iterable, Iterator

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.densities.kernel import KernelDensity
from shapedens.solvers.shapes.seeds import heights_at
from shapedens.solvers.sharpening.descent import walk
from shapedens.solvers.sharpening.multistart import Guess, MultiStart

_WIDEST_GAP = 2.0  # two equal kernels farther apart than this have a valley between them
_SHOULDER = 0.8  # of the fit's peak
_FEW = 400  # points


def piled(search: MultiStart, seed: Floats) -> Iterator[Floats]:
    """Arrangements that are likely to have the shape: first the paper's, with every point at its mode."""
    binned, shape = search.binned, search.shape
    homes, first, modes = binned.homes, shape.signs[0], seed[::2]
    if first.gapped:  # the grid asks for the sign a little beyond where the tail ends
        earliest, latest = first.ranges[0]
        yield homes.clip(earliest, latest)
        yield homes.clip(earliest + 0.25, max(latest - 0.25, shape.lower))
    if len(seed) > 1:
        yield modes[np.searchsorted(seed[1::2], homes)]
        yield modes[np.arange(len(homes)) * len(modes) // len(homes)]  # a given mode may have too few points near it
    yield np.full(len(homes), seed[0])
    if len(fixed := homes[binned.bins.mobility == 0]):
        yield np.full(len(homes), np.median(fixed))


def piles(search: MultiStart) -> Iterator[Guess]:
    for seed in search.seeds:
        for y in piled(search, seed):
            yield Guess(search.binned.keep_fixed(y), seed, feasible=True)


def greedy(search: MultiStart, bisect: bool = False) -> Iterator[Guess]:
    """The results of the greedy search, for each seed from the first pile that has the shape."""
    binned, shape = search.binned, search.shape
    if search.placed is not None and len(search.placed) > _FEW:  # unpiling a long tail takes thousands of passes
        start = search.descent(Guess(binned.gather(search.placed)), shape.margin).project(narrowing=0.985).y
        if (y := walk(binned, shape, start, bisect=bisect)) is not None:
            yield Guess(y, feasible=True)
            return
    for seed in search.seeds:
        for start in piled(search, seed):
            if (y := walk(binned, shape, binned.keep_fixed(start), bisect=bisect)) is not None:
                yield Guess(
                    y, seed if search.has_free_mode else None, feasible=True
                )  # a single mode slides to its place
                break


def _greedy_pays(search: MultiStart) -> bool:
    """Among many points, or points too unequal to swap places, the data are the better and quicker start."""
    problem = search.problem
    return problem.has_mask or (len(problem.points) <= _FEW and problem.kde.weights is None)


def greedy_first(search: MultiStart) -> Iterable[Guess]:
    return greedy(search) if _greedy_pays(search) else ()


def greedy_later(search: MultiStart) -> Iterable[Guess]:
    return () if _greedy_pays(search) else greedy(search)


def placed(search: MultiStart) -> Iterator[Guess]:
    """The solution in the limit of a small bandwidth."""
    if search.placed is not None:
        yield Guess(search.binned.gather(search.placed))


def placed_points(search: MultiStart) -> Iterator[Floats]:
    if search.placed is not None:
        yield search.placed


def data(search: MultiStart) -> Iterator[Guess]:
    """The data with their gaps closed. Noise in a higher derivative is too much for the SQP, and is smoothed first."""
    for seed in search.seeds:
        guess = _closed_up(search, seed)
        yield guess if search.shape.orders == [1] else _smoothed(search, guess.y, seed[0])


def data_if_masked(search: MultiStart) -> Iterable[Guess]:
    """Fixed points divide the feasible set into islands, so one start is not enough."""
    return data(search) if search.problem.has_mask else ()


def rival_modes(search: MultiStart) -> Iterator[Guess]:
    """Where the best fit has a shoulder nearly as high as its peak, the peak may belong there."""
    if search.best is None or search.placed is not None or not len(search.rivals):
        return
    mode = search.sign_changes[1][0]
    places = np.concatenate(([mode], search.seeds[0], search.rivals))
    heights, distances = heights_at(search.binned.kernels(search.best.y), places), np.abs(places - mode)
    for rival in places[((heights > _SHOULDER * heights[0]) | (distances > 8)) & (distances > 1)][:3]:
        yield _closed_up(search, np.array([rival]))


def shrunk(search: MultiStart) -> Iterator[Guess]:
    """The data, drawn toward a mode until they have the shape."""
    for seed in search.seeds:
        y = _closed_up(search, seed).y
        yield Guess(search.binned.keep_fixed(seed[0] + _shrinkage(search, y, seed[0]) * (y - seed[0])), feasible=True)


def warped(search: MultiStart) -> Iterator[Guess]:
    """The solution whose turns were free, stretched so that they come to the places given."""
    relaxed, shape, binned = search.relaxed, search.shape, search.binned
    if relaxed is None or relaxed.best is None:
        return
    y = binned.gather(relaxed.best.points)
    for signs in shape.signs[::-1]:
        found = relaxed.sign_changes.get(signs.order, [])
        given = [(turn, low) for turn, (low, high) in zip(found, signs.ranges, strict=False) if low == high]
        if given and len(found) == len(signs.ranges) and np.isfinite(given).all():
            before, after = np.array(given).T
            y = (y + np.interp(y, before, after - before)).clip(shape.lower, shape.upper)
            break
    yield Guess(binned.keep_fixed(y))


def unfinished(search: MultiStart) -> Iterator[Guess]:
    """The best candidate itself."""
    if search.best is not None:
        yield Guess(search.best.y)


def _closed_up(search: MultiStart, seed: Floats) -> Guess:
    """The data with the gaps that the shape forbids closed toward each mode, and the seed moved along."""
    binned, shape = search.binned, search.shape
    homes, first = binned.homes, shape.signs[0]
    if first.gapped:
        earliest, latest = first.ranges[0]
        y = homes.copy()
        for tail, edge in ((homes < earliest, earliest), (homes > latest, latest)):
            y[tail] = _close_toward(homes[tail], edge)
    else:
        parts = np.split(homes, np.searchsorted(homes, seed[1::2]))
        y = np.concatenate([_close_toward(part, mode) for part, mode in zip(parts, seed[::2], strict=True)])
    if len(seed) == 1 and not shape.is_located and binned.bins.mobility.all() and not search.problem.pairs:
        # The highest peak need not hold most of the mass: leave the median point at home.
        mass = binned.bins.weight.cumsum()
        middle = mass.searchsorted(mass[-1] / 2)
        shift = homes[middle] - y[middle]
        y, seed = y + shift, seed + shift
    return Guess(binned.keep_fixed(y.clip(shape.lower, shape.upper)), seed)


def _close_toward(points: Floats, place: float) -> Floats:
    split = np.searchsorted(points, place)
    gaps = np.minimum(np.diff(np.insert(points, split, place)), _WIDEST_GAP)
    along = np.concatenate(([0.0], np.cumsum(gaps)))
    return np.delete(along - along[split] + place, split)


def _shrinkage(search: MultiStart, y: Floats, center: float) -> float:
    """How far y must be drawn toward `center` to have the shape. Like a wider bandwidth, that never adds a turn."""
    binned, free, scale = search.binned, search.problem.shapes[0], 1.0
    while scale > 1e-4 and free.certify(*binned.kernels(binned.keep_fixed(center + scale * (y - center)))) is None:
        scale *= 0.8
    return scale


def _smoothed(search: MultiStart, y: Floats, center: float) -> Guess:
    """For a bell: the quantiles of a KDE of y that is wide enough to be one, brought back to the spread of y."""
    binned, shape = search.binned, search.shape
    weight = binned.bins.weight
    below = weight.cumsum() - weight / 2
    levels = below / weight.sum()
    wide = KernelDensity(y, 1 / _shrinkage(search, y, center), weight, (shape.lower, shape.upper))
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
    return Guess(binned.keep_fixed((along - along[peak] + quantiles[peak]).clip(shape.lower, shape.upper)))
