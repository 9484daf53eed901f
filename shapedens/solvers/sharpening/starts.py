"""The guesses from which sharpening begins. Each public function gives those of one kind for a search."""

from collections.abc import Iterable, Iterator

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.densities.kernel import fold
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
    yield np.full(len(homes), modes[0])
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
                yield Guess(y, seed if search.has_free_mode else None, feasible=True)  # one mode slides to its place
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


def data(search: MultiStart) -> Iterable[Guess]:
    """The data with their gaps closed. Noise in a higher derivative is too much for the SQP, and is smoothed first."""
    if search.shape.orders != [1]:
        return _bells(search)
    return (_closed_up(search, seed) for seed in search.seeds if search.placed is None)  # else `placed` is better


def data_if_masked(search: MultiStart) -> Iterable[Guess]:
    """Fixed points divide the feasible set into islands, so one start is not enough."""
    return data(search) if search.problem.has_mask else ()


def rival_modes(search: MultiStart) -> Iterator[Guess]:
    """Where the best fit has a shoulder nearly as high as its peak, the peak may belong there."""
    if search.best is None or search.placed is not None or not search.has_free_mode:
        return
    if not len(rivals := search.turning.rival_modes()):
        return
    mode = search.sign_changes[1][0]
    places = np.array([mode, search.seeds[0][0], *rivals.tolist()])
    heights, distances = heights_at(search.binned.kernels(search.best.y), places), np.abs(places - mode)
    for rival in places[((heights > _SHOULDER * heights[0]) | (distances > 8)) & (distances > 1)][:3]:
        yield _closed_up(search, np.array([rival]))


def shrunk(search: MultiStart) -> Iterator[Guess]:
    """The data, drawn together until they have the shape: a candidate even when no work is left to refine it."""
    if search.best is not None and search.best.converged:
        return
    if search.placed is not None:
        y, mass = search.binned.gather(search.placed), search.binned.bins.weight.cumsum()
        yield _shrunk(search, y, y[mass.searchsorted(mass[-1] / 2)])
    else:
        yield from (_shrunk(search, _closed_up(search, seed).y, seed[0]) for seed in search.seeds)


def warped(search: MultiStart) -> Iterator[Guess]:
    """The solution whose sign changes were free, stretched so that they come to the places given."""
    relaxed, shape, binned = search.relaxed, search.shape, search.binned
    if relaxed is None or relaxed.best is None:
        return
    y = binned.gather(relaxed.best.points)
    for signs in shape.signs[::-1]:
        found = np.round(relaxed.sign_changes.get(signs.order, []), 3)  # later digits depend on the units
        given = [(crossing, low) for crossing, (low, high) in zip(found, signs.ranges, strict=False) if low == high]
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
        parts = np.split(homes, homes.searchsorted(seed[1::2])) if len(seed) > 1 else [homes]
        y = np.concatenate([_close_toward(part, mode) for part, mode in zip(parts, seed[::2], strict=True)])
    if len(seed) == 1 and not shape.is_located and binned.bins.mobility.all() and not search.problem.pairs:
        # The highest peak need not hold most of the mass: leave the median point at home.
        mass = binned.bins.weight.cumsum()
        middle = mass.searchsorted(mass[-1] / 2)
        shift = homes[middle] - y[middle]
        y, seed = y + shift, seed + shift
    return Guess(binned.keep_fixed(y.clip(shape.lower, shape.upper)), seed)


def _close_toward(points: Floats, place: float) -> Floats:
    if not len(points):
        return points
    split = points.searchsorted(place)
    joined = np.concatenate(([place], points[:split], [place], points[split:]))
    along = (joined[1:] - joined[:-1]).clip(0.0, _WIDEST_GAP).cumsum()
    return np.concatenate((along[:split], along[split + 1 :])) + (place - along[split])


def _shrunk(search: MultiStart, y: Floats, center: float) -> Guess:
    """Draw y toward `center` until it has the shape. Like a wider bandwidth, that never adds a sign change."""
    binned, free = search.binned, (search.relaxed or search).shape
    for scale in 0.85 ** np.arange(60):
        drawn = binned.keep_fixed(fold(center + scale * (y - center), free.lower, free.upper))
        if free.certify(*binned.kernels(drawn)) is not None:
            break
    return Guess(drawn, feasible=True)


def _bells(search: MultiStart) -> Iterator[Guess]:
    """Smooth curves near the data: one that peaks among them, and one that peaks on each bound close to them."""
    binned, shape = search.binned, search.shape
    homes, weight = binned.homes, binned.bins.weight
    low, middle, high = homes[weight.cumsum().searchsorted(weight.sum() * np.array([0.25, 0.5, 0.75]))]
    if shape.signs[0].first_sign > 0:
        yield _shrunk(search, _smooth_quantiles(homes, weight), middle)
    for bound in (shape.lower, shape.upper):
        if abs(bound - middle) < 2 * (high - low + 1) or shape.signs[0].first_sign < 0 == bound:
            mirrored = np.concatenate((homes, 2 * bound - homes))
            order = mirrored.argsort(kind="stable")
            y = _smooth_quantiles(mirrored[order], np.tile(weight, 2)[order])
            yield _shrunk(search, y[order.argsort()[: len(homes)]], bound)


def _smooth_quantiles(points: Floats, weight: Floats) -> Floats:
    """Places Q(z) at the points' normal scores z, where log Q′ is the convex parabola that fits the points best."""
    from scipy.special import ndtri  # slow to import, and only bells need it

    scores = ndtri(((weight.cumsum() - weight / 2) / weight.sum()).clip(1e-12, 1 - 1e-12))
    grid = np.linspace(-2, 2, 9)
    middles, slopes = grid[1:] - 0.25, np.diff(np.interp(grid, scores, points)) / 0.5
    fit = np.polynomial.polynomial.polyfit(middles, np.log(np.hypot(slopes, 0.3)), 2, w=np.exp(-(middles**2) / 2))
    between = (scores[1:] + scores[:-1]) / 2
    gaps = np.exp(fit[0] + between * (fit[1] + max(fit[2], 0) * between)) * np.diff(scores) + 1e-12
    y = np.concatenate(([0], np.minimum(gaps, 1).cumsum()))
    return y + np.interp(0, scores, points - y)
