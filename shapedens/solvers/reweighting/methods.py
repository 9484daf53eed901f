"""Methods "reweight" (Hall and Huang 2002) and "adjusted" (Wolters and Braun 2017).

Both look for the mixture of a basis's kernels that has the shape and is nearest to the KDE. They differ in the basis.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from shapedens.base.arrays import Floats, Ints, Mask, Range
from shapedens.base.errors import ShapedensError
from shapedens.data.points import WeightedPoints
from shapedens.densities.gaussian_sums import compress
from shapedens.densities.kernel import KernelDensity, mirror_images
from shapedens.solvers.reweighting.bases import Basis, DataBasis, LatticeBasis
from shapedens.solvers.reweighting.program import MixtureProgram
from shapedens.solvers.reweighting.projection import project
from shapedens.solvers.search import Search, Start, find_best
from shapedens.solvers.shapes.seeds import TurningPoints, seeded_patterns, spreads_about
from shapedens.solvers.shapes.shape import Shape, SignChanges
from shapedens.solvers.shapes.standardised import StandardisedConstraint
from shapedens.solvers.solution import Solution
from shapedens.spec.constraints.kernel import KernelConstraint
from shapedens.spec.objectives import ISE

_REACH = 2000.0  # bandwidths from a mode that a lattice can cover
_FLOOR = 5e-11  # of the peak: a derivative smaller than this has no sign

# From sorted points, their weights, the shape and the places where modes may be: a basis, and the points that it uses.
MakeBasis = Callable[[Floats, Floats, Shape, Floats], tuple[Basis, Mask | slice]]


def _nearest(places: Floats, to: Floats) -> Ints:
    return np.searchsorted((places[1:] + places[:-1]) / 2, to)


def _data_basis(points: Floats, weights: Floats, shape: Shape, modes: Floats) -> tuple[Basis, Mask]:
    """No weights can carry a curve across a void, so only the stretches that hold a mode count."""
    stretch = np.concatenate(([0], (np.diff(points) > 8).cumsum()))
    used = np.isin(stretch, stretch[_nearest(points, modes)])
    return DataBasis(points[used], weights[used], shape), used


def _lattice_basis(points: Floats, weights: Floats, shape: Shape, modes: Floats) -> tuple[Basis, slice]:
    """Points beyond the lattice's reach are brought to its end. A bell's rows lose their digits on a long lattice."""
    low, middle, high = points[weights.cumsum().searchsorted([0.25, 0.5, 0.75])]
    reach = _REACH if shape.orders == [1] else min(400, 30 + 8 * (high - low))
    if shape.is_located or shape.signs[0].first_sign < 0:  # a mode or centre may have been put far from all the data
        reach += np.abs(modes - middle).min()
    nearest = modes[_nearest(modes, points)]
    points = points.clip(nearest - reach, nearest + reach)
    stride, ends = max(8.0, reach / 2000), (min(points[0], modes[0]), max(points[-1], modes[-1]))
    bridges = (stride * np.unique(np.round(modes / stride))[:, None] + np.arange(-reach, reach, stride)).clip(*ends)
    return LatticeBasis(*compress(points, weights), shape, np.unique(bridges), max(shape.orders), reach), slice(None)


def _best_center(kde: KernelDensity, limits: Range, near: Floats | None) -> float:
    """The centre about which the KDE overlaps most with its mirror image, and so is nearest to being symmetric.

    If `near` holds sorted values, it is within half a bandwidth of one where the limits allow.
    """
    if limits[0] == limits[1]:
        return limits[0]
    low, middle, high = kde.ppf([0.02, 0.5, 0.98])
    reach = min(max(middle - low, high - middle), _REACH * kde.bandwidth)
    grid = middle + kde.bandwidth / 4 * np.arange(-(steps := math.ceil(4 * reach / kde.bandwidth) + 24), steps + 1)
    heights = kde.pdf(grid)
    centers = np.linspace(grid[0], grid[-1], 2 * len(grid) - 1)
    overlaps = np.where((centers >= limits[0]) & (centers <= limits[1]), np.convolve(heights, heights), -np.inf)
    if near is not None:
        overlaps -= heights @ heights * (np.abs(near[_nearest(near, centers)] - centers) > kde.bandwidth / 2)
    best = int(overlaps.argmax())
    before, at, after = overlaps[[max(best - 1, 0), best, min(best + 1, len(centers) - 1)]]
    curved = math.isfinite(before + after) and before + after < 2 * at
    shift = (after - before) / (2 * at - before - after) / 2 if curved else 0.0
    return float(np.clip(centers[best] + np.clip(shift, -1, 1) * kde.bandwidth / 8, *limits))


@dataclass(eq=False)
class Weighting:
    """A candidate: kernels of one `width`, in bandwidths, made for the sorted points that are `used`."""

    places: Floats
    masses: Floats
    used: Mask | slice
    width: float = 1.0
    cost: float = -math.inf
    converged: bool = True
    floor: float = 0.0

    def kernels(self, shape: Shape) -> tuple[Floats, Floats]:
        kept = self.masses > 0
        return compress(*mirror_images(self.places[kept] / self.width, self.masses[kept], shape.lower, shape.upper))

    def certify(self, shape: Shape) -> SignChanges | None:
        narrow = shape.moved(0.0, self.width)
        found = narrow.certify(*self.kernels(narrow), floor=self.floor)
        return found and {order: [self.width * place for place in places] for order, places in found.items()}


class SeedAndSpreads(NamedTuple):
    seed: Floats  # modes and antimodes
    spreads: Range = (1.0, 1.0)  # on each side of the mode, from which a bell's inflections are guessed


class Projections(Search[Weighting]):
    def __init__(self, make_basis: MakeBasis, kde: Weighting, shape: Shape, relaxed: "Projections | None") -> None:
        super().__init__(shape, relaxed)
        self.make_basis, self.kde = make_basis, kde

    @cached_property
    def guesses(self) -> list[SeedAndSpreads]:
        """Where the sign changes may be. The projection finds only nearby ones."""
        shape, turning = self.shape, TurningPoints(self.kde.kernels(self.wanted), self.shape)
        seeds = turning.seeds(shape)
        if shape.orders != [1]:  # a bell may follow the peak or the bulk, and either of them on each side
            peak, bulk = turning.flanks(seeds[0][0]), spreads_about(seeds[0][0], self.kde.places, self.kde.masses)
            choices = peak, bulk, (peak[0], 2 * bulk[1]), (2 * bulk[0], peak[1]), (peak[0] / 2, peak[1] / 2)
            return list({tuple(np.rint(np.log2(each))): SeedAndSpreads(seeds[0], each) for each in choices}.values())
        if len(seeds[0]) == 1 and not shape.is_located and shape.signs[0].first_sign > 0:
            seeds += list(turning.rival_modes()[:, None])
        return [SeedAndSpreads(seed) for seed in seeds]

    @cached_property
    def program(self) -> tuple[MixtureProgram, Mask | slice]:
        shape, points = self.wanted, self.kde.places  # the program is convex, and needs no rounding
        given = [low for signs in shape.signs for low, high in signs.ranges if low == high]
        modes = np.union1d([guess.seed[::2] for guess in self.guesses], given)
        if shape.signs[0].gapped:
            low, high = shape.signs[0].ranges[0]
            modes = np.union1d(points[(points >= low) & (points <= high)], modes)
        basis, used = self.make_basis(points, self.kde.masses, shape, modes)
        return MixtureProgram(basis, shape), used

    def project(self, guess: SeedAndSpreads, overshoot: float) -> Iterator[Weighting]:
        program, used = self.program
        to_beat = math.inf if self.best is None else self.best.cost
        masses, converged = project(program, seeded_patterns(self.shape, *guess), overshoot, to_beat)
        if masses is not None:
            basis, floor = program.basis, _FLOOR * program.basis.width * program.peak
            yield Weighting(*basis.kernels(masses), used, basis.width, program.distance(masses), converged, floor)


def _likely(search: Projections) -> list[SeedAndSpreads]:
    return search.guesses


def _if_located(search: Projections) -> list[SeedAndSpreads]:
    return search.guesses if search.shape.is_located else []


def _lone_kernel(search: Projections) -> Iterator[SeedAndSpreads]:
    """The sign changes of a single kernel are always feasible."""
    seed, points = search.guesses[0].seed, search.kde.places
    median = points[search.kde.masses.cumsum().searchsorted(0.5)]
    yield SeedAndSpreads(np.full(len(seed), points[0] if search.shape.signs[0].first_sign < 0 else median))


_STARTS = (
    Start(_likely, partial(Projections.project, overshoot=0.0)),
    Start(_if_located, partial(Projections.project, overshoot=0.6)),
    Start(_if_located, partial(Projections.project, overshoot=4.0)),
    Start(_lone_kernel, partial(Projections.project, overshoot=0.0)),
)


def _fit(make_basis: MakeBasis, sample: WeightedPoints, constraint: KernelConstraint, *, bandwidth: float) -> Solution:
    kde = KernelDensity(sample.values, bandwidth, sample.weights, constraint.bounds)
    standardised = StandardisedConstraint(constraint, kde, sample.ordered)
    if standardised.symmetric:
        needs_data = make_basis is _data_basis and constraint.max_modes == 1  # weights cannot put a peak in a void
        standardised.fold_at(
            _best_center(kde, standardised.requirements.center_range, sample.ordered if needs_data else None)
        )
    shapes, points = standardised.shapes(), standardised.standardise(sample.ordered)
    points = np.abs(points) if standardised.symmetric else points
    rank, shares = points.argsort(kind="stable"), sample.ordered_weights / sample.ordered_weights.sum()
    unchanged = Weighting(points[rank].clip(shapes[-1].lower, shapes[-1].upper), shares[rank], slice(None))
    if (found := find_best(partial(Projections, make_basis, unchanged), shapes, unchanged, _STARTS)) is None:
        raise ShapedensError(
            f"No weights were found that make the estimate {constraint.description} at bandwidth {bandwidth:g}. "
            "Try another method or bandwidth."
        )
    best, sign_changes = found
    if make_basis is _data_basis or best is unchanged:
        centers, masses = sample.values, np.zeros(len(sample))
        masses[sample.order[rank[best.used]]] = best.masses
    else:
        centers, masses = standardised.restore(best.places), best.masses
    kernel_weights = masses if make_basis is _data_basis else None
    if standardised.symmetric:
        centers, masses = np.r_[centers, 2 * standardised.origin - centers], np.r_[masses, masses]
    density = KernelDensity(centers.clip(*standardised.bounds), bandwidth * best.width, masses, standardised.bounds)
    filled, value = standardised.filled(density, sign_changes), ISE().measure(centers, density, kde)
    return Solution(density, filled, best.converged, value, kernel_weights=kernel_weights)


reweight = partial(_fit, _data_basis)
adjusted = partial(_fit, _lattice_basis)
