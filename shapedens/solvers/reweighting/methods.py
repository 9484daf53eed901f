"""Methods "reweight" (Hall and Huang 2002) and "adjusted" (Wolters and Braun 2017)."""

import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from shapedens.base.arrays import Floats, Mask
from shapedens.base.errors import ShapedensError
from shapedens.data.sample import Sample
from shapedens.densities.gaussian_sums import compress
from shapedens.densities.kernel import KernelDensity, mirror_images
from shapedens.solvers.reweighting.bases import Basis, DataBasis, LatticeBasis
from shapedens.solvers.reweighting.program import MassProgram
from shapedens.solvers.reweighting.projection import project
from shapedens.solvers.shapes.seeds import TurningPoints, seeded_patterns, spreads_about
from shapedens.solvers.shapes.shape import Range, Shape, SignChanges
from shapedens.solvers.shapes.standardised import StandardisedConstraint
from shapedens.solvers.solution import Solution
from shapedens.spec.constraints.kernel import KernelConstraint
from shapedens.spec.objectives import ISE

RANGE = 400.0  # bandwidths from a mode, beyond which data get no weight unless the fit fails without them
_RIVAL_HEIGHT = 0.6
_FLOOR = 5e-11  # of the peak: a derivative smaller than this has no sign

# From sorted points, their weights, the shape, the modes and how far from them to go: a basis, and the points it uses.
MakeBasis = Callable[[Floats, Floats, Shape, Floats, float], tuple[Basis, Mask]]


def _within_range(points: Floats, modes: Floats, reach: float) -> Mask:
    return np.searchsorted(modes, points - reach) < np.searchsorted(modes, points + reach)


def _data_basis(points: Floats, weights: Floats, shape: Shape, modes: Floats, reach: float) -> tuple[Basis, Mask]:
    """No weights can carry a curve across a void, so only the stretches that hold a mode count."""
    stretch = np.concatenate(([0], (np.diff(points) > 8).cumsum()))
    nearest = np.searchsorted((points[1:] + points[:-1]) / 2, modes)
    used = np.isin(stretch, stretch[nearest]) & _within_range(points, points[nearest], reach)
    return DataBasis(points[used], weights[used], shape), used


def _lattice_basis(points: Floats, weights: Floats, shape: Shape, modes: Floats, reach: float) -> tuple[Basis, Mask]:
    used = _within_range(points, modes, reach)
    used[np.abs(points - modes[0]).argmin()] = True
    ends = min(points[used][0], modes[0]), max(points[used][-1], modes[-1])
    stride = max(8.0, reach / 200)
    bridges = (stride * np.unique(np.round(modes / stride))[:, None] + np.arange(-reach, reach, stride)).clip(*ends)
    return LatticeBasis(*compress(points[used], weights[used]), shape, bridges.ravel(), max(shape.orders), reach), used


def _best_center(kde: KernelDensity, limits: Range) -> float:
    """The centre about which the KDE overlaps most with its mirror image, and so is nearest to being symmetric."""
    if limits[0] == limits[1]:
        return limits[0]
    low, middle, high = kde.ppf([0.02, 0.5, 0.98])
    reach = min(max(middle - low, high - middle), RANGE * kde.bandwidth)
    grid = middle + kde.bandwidth / 4 * np.arange(-(steps := math.ceil(4 * reach / kde.bandwidth) + 24), steps + 1)
    heights = kde.pdf(grid)
    centers = np.linspace(grid[0], grid[-1], 2 * len(grid) - 1)
    overlaps = np.where((centers >= limits[0]) & (centers <= limits[1]), np.convolve(heights, heights), -np.inf)
    best = int(overlaps.argmax())
    before, at, after = overlaps[[max(best - 1, 0), best, min(best + 1, len(centers) - 1)]]
    curved = math.isfinite(before + after) and before + after < 2 * at
    shift = (after - before) / (2 * at - before - after) / 2 if curved else 0.0
    return float(np.clip(centers[best] + shift * kde.bandwidth / 8, *limits))


class _Mixture:
    """A basis with masses, as kernels in bandwidths."""

    def __init__(self, program: MassProgram, used: Mask, masses: Floats) -> None:
        self.width, self.used, self.distance = program.basis.width, used, program.distance(masses)
        self.places, self.masses = program.basis.kernels(masses)
        self.peak = float(program.quadrature_nodes.times(masses).max()) * self.width

    def certify(self, shape: Shape) -> SignChanges | None:
        narrow, kept = shape.moved(0.0, self.width), self.masses > 0
        kernels = compress(
            *mirror_images(self.places[kept] / self.width, self.masses[kept], narrow.lower, narrow.upper)
        )
        sign_changes = narrow.certify(*kernels, floor=_FLOOR * self.peak)
        return sign_changes and {order: [self.width * turn for turn in found] for order, found in sign_changes.items()}


def _closest(
    make_basis: MakeBasis, shape: Shape, turning: TurningPoints, points: Floats, weights: Floats, reach: float
) -> _Mixture | None:
    best, least = None, math.inf
    program, covered = None, np.zeros(len(points), bool)
    for seed, spreads in _starts(shape, turning, points, weights):
        if program is None or shape.orders == [1]:  # the starts of a bell share their mode, and so their basis
            modes = seed[::2]
            if shape.signs[0].gapped:
                low, high = shape.signs[0].ranges[0]
                modes = np.union1d(points[(points >= low) & (points <= high)], seed)
            basis, used = make_basis(points, weights, shape, modes, reach)
            if program is None or not np.array_equal(used, covered):
                program, covered = MassProgram(basis, shape), used
        for masses in _attempts(program, seed, spreads, points[used]):
            if masses is None or not masses.sum() > 1e-6:
                continue
            mixture = _Mixture(program, used, masses / masses.sum())
            if mixture.certify(shape) is not None:
                if mixture.distance < least:
                    best, least = mixture, mixture.distance
                break
    return best


def _starts(shape: Shape, turning: TurningPoints, points: Floats, weights: Floats) -> list[tuple[Floats, Range]]:
    """Modes, and spreads about them, from which to look for the turns. The search finds only nearby ones."""
    seeds = turning.seeds(shape)
    if shape.orders != [1]:
        # A bell may follow the peak or the bulk, and either of them on each side.
        (mode,), choices = seeds[0], {}
        peak, bulk = turning.flanks(mode), spreads_about(mode, points, weights)
        for spreads in peak, bulk, (peak[0], 2 * bulk[1]), (2 * bulk[0], peak[1]), (peak[0] / 2, peak[1] / 2):
            choices[tuple(np.rint(np.log2(spreads)))] = spreads
        return [(seeds[0], spreads) for spreads in choices.values()]
    if len(seeds[0]) == 1 and not shape.is_located and shape.signs[0].first_sign > 0:
        seeds += list(turning.rival_modes(_RIVAL_HEIGHT)[:3, None])
    return [(seed, (1.0, 1.0)) for seed in seeds]


def _reaches(shape: Shape, points: Floats) -> list[float]:
    """The program loses its digits over a long, thin tail, so it may need a shorter one.

    The last reach is for a mode or centre that was put far from all the data.
    """
    spread = float(points[3 * len(points) // 4] - points[len(points) // 4])
    reach = min(RANGE, (150 if shape.orders == [1] else 30) + 8 * spread)
    given = [abs(low) for signs in shape.signs for low, high in signs.ranges if low == high]
    return [reach, reach / 3, reach / 10, reach + abs(float(points[len(points) // 2])) + max(given, default=0.0)]


def _attempts(program: MassProgram, seed: Floats, spreads: Range, points: Floats) -> Iterator[Floats | None]:
    """Solutions from ever more cautious starts."""
    shape = program.shape
    patterns = seeded_patterns(shape, seed, spreads)
    yield project(program, patterns, 0.0, wide=True)
    for overshoot in (0.2, 0.6, 1.5, 4.0) if shape.is_located else ():
        yield project(program, patterns, overshoot, wide=True)
    # The turns of a single kernel are always feasible.
    nearest = points[np.abs(points - seed[0]).argmin(), None]
    lone = np.full(len(seed), seed[0] if shape.signs[0].first_sign < 0 else nearest[0])
    yield project(program, seeded_patterns(shape, lone, (1.0, 1.0)), 0.0, wide=False)


def _fit(
    make_basis: MakeBasis,
    sample: Sample,
    constraint: KernelConstraint,
    *,
    bandwidth: float,
) -> Solution:
    values, weights = sample.values, sample.weights
    kde = KernelDensity(values, bandwidth, weights, constraint.bounds)
    standardised = StandardisedConstraint(constraint, kde, sample.ordered)
    if standardised.symmetric:
        standardised.fold_at(_best_center(kde, standardised.center_range))
    shapes = standardised.shapes()
    wanted, points = shapes[-1], standardised.standardise(values)
    points = np.abs(points) if standardised.symmetric else points
    order = points.argsort() if weights is None else np.lexsort((weights, points))
    shares = np.full(len(values), 1 / len(values)) if weights is None else weights / weights.sum()
    points = points[order].clip(wanted.lower, wanted.upper)
    kernels = compress(*mirror_images(points, shares[order], wanted.lower, wanted.upper))
    centers, masses, width = values, shares, 1.0
    if (sign_changes := wanted.certify(*kernels)) is None:
        turning = TurningPoints(kernels, wanted)
        for shape in shapes:
            found = (_closest(make_basis, shape, turning, points, shares[order], r) for r in _reaches(shape, points))
            mixture = next(filter(None, found), None)
            if mixture and (sign_changes := mixture.certify(wanted)) is not None:
                break
        if mixture is None or sign_changes is None:
            raise ShapedensError(
                f"No weights were found that make the estimate {constraint.description} at bandwidth {bandwidth:g}. "
                "Try another method or bandwidth."
            )
        width = mixture.width
        if make_basis is _data_basis:
            masses = np.zeros(len(values))
            masses[order[mixture.used]] = mixture.masses
        else:
            centers, masses = standardised.restore(mixture.places), mixture.masses
    kernel_weights = masses if make_basis is _data_basis else None
    if standardised.symmetric:
        centers, masses = np.r_[centers, 2 * standardised.origin - centers], np.r_[masses, masses]
    density = KernelDensity(centers.clip(*standardised.bounds), bandwidth * width, masses, standardised.bounds)
    value = ISE().measure(centers, density, kde)
    return Solution(density, standardised.filled(density, sign_changes), True, value, kernel_weights=kernel_weights)


reweight = partial(_fit, _data_basis)
adjusted = partial(_fit, _lattice_basis)
