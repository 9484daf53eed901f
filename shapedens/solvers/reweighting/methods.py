"""Methods "reweight" (Hall and Huang 2002) and "adjusted" (Wolters and Braun 2018).

Both look for the mixture of a basis's kernels that has the shape and is nearest to the KDE. They differ in the basis.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from shapedens.base.arrays import Floats, Mask
from shapedens.base.errors import ShapedensError
from shapedens.data.sample import Sample
from shapedens.densities.gaussian_sums import compress
from shapedens.densities.kernel import KernelDensity, mirror_images
from shapedens.solvers.reweighting.bases import Basis, DataBasis, LatticeBasis
from shapedens.solvers.reweighting.program import MassProgram
from shapedens.solvers.reweighting.projection import project
from shapedens.solvers.search import Search, Start, find_best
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


@dataclass(eq=False)
class Mixture:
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


class TurnsGuess(NamedTuple):
    seed: Floats  # modes and antimodes
    spreads: Range = (1.0, 1.0)  # on each side of the mode, from which a bell's inflections are guessed
    overshoot: float = 0.0
    wide: bool = True
    reach: int = 0


class Projections(Search[Mixture]):
    def __init__(self, make_basis: MakeBasis, kde: Mixture, shape: Shape, relaxed: "Projections | None") -> None:
        super().__init__(shape, relaxed)
        self.make_basis, self.kde = make_basis, kde
        self.programs: dict[tuple[bytes, int], MassProgram] = {}

    @cached_property
    def guesses(self) -> list[TurnsGuess]:
        """Where the sign changes may be. The projection finds only nearby ones."""
        shape, turning = self.shape, TurningPoints(self.kde.kernels(self.shape), self.shape)
        seeds = turning.seeds(shape)
        if shape.orders != [1]:  # a bell may follow the peak or the bulk, and either of them on each side
            peak, bulk = turning.flanks(seeds[0][0]), spreads_about(seeds[0][0], self.kde.places, self.kde.masses)
            choices = peak, bulk, (peak[0], 2 * bulk[1]), (2 * bulk[0], peak[1]), (peak[0] / 2, peak[1] / 2)
            return list({tuple(np.rint(np.log2(each))): TurnsGuess(seeds[0], each) for each in choices}.values())
        if len(seeds[0]) == 1 and not shape.is_located and shape.signs[0].first_sign > 0:
            seeds += list(turning.rival_modes(_RIVAL_HEIGHT)[:3, None])
        return [TurnsGuess(seed) for seed in seeds]

    def project(self, guess: TurnsGuess) -> Iterator[Mixture]:
        shape, points, modes = self.shape, self.kde.places, guess.seed[::2]
        if shape.signs[0].gapped:
            low, high = shape.signs[0].ranges[0]
            modes = np.union1d(points[(points >= low) & (points <= high)], guess.seed)
        basis, used = self.make_basis(points, self.kde.masses, shape, modes, _reaches(shape, points)[guess.reach])
        if (program := self.programs.get(key := (used.tobytes(), guess.reach))) is None:
            program = self.programs[key] = MassProgram(basis, shape)
        patterns = seeded_patterns(shape, guess.seed, guess.spreads)
        masses, converged = project(program, patterns, guess.overshoot, guess.wide)
        if masses is not None and masses.sum() > 1e-6:
            masses, width = masses / masses.sum(), program.basis.width
            floor = _FLOOR * width * float(program.quadrature_nodes.times(masses).max())
            yield Mixture(*program.basis.kernels(masses), used, width, program.distance(masses), converged, floor)


def _reaches(shape: Shape, points: Floats) -> list[float]:
    """The program loses its digits over a long, thin tail, so it may need a shorter one.

    The last reach is for a mode or centre that was put far from all the data.
    """
    spread = float(points[3 * len(points) // 4] - points[len(points) // 4])
    reach = min(RANGE, (150 if shape.orders == [1] else 30) + 8 * spread)
    given = [abs(low) for signs in shape.signs for low, high in signs.ranges if low == high]
    return [reach, reach / 3, reach / 10, reach + abs(float(points[len(points) // 2])) + max(given, default=0.0)]


def _varied(**changes: float) -> Start:
    return Start(lambda search: (guess._replace(**changes) for guess in search.guesses), Projections.project)


_STARTS = (
    _varied(),
    _varied(overshoot=0.6),
    _varied(overshoot=4.0),
    _varied(reach=1),
    _varied(reach=2),
    _varied(reach=3),
)


def _fit(make_basis: MakeBasis, sample: Sample, constraint: KernelConstraint, *, bandwidth: float) -> Solution:
    kde = KernelDensity(sample.values, bandwidth, sample.weights, constraint.bounds)
    standardised = StandardisedConstraint(constraint, kde, sample.ordered)
    if standardised.symmetric:
        standardised.fold_at(_best_center(kde, standardised.center_range))
    shapes, points = standardised.shapes(), standardised.standardise(sample.ordered)
    points = np.abs(points) if standardised.symmetric else points
    rank, shares = points.argsort(kind="stable"), sample.ordered_weights / sample.ordered_weights.sum()
    unchanged = Mixture(points[rank].clip(shapes[-1].lower, shapes[-1].upper), shares[rank], slice(None))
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
