"""The exact Lipschitz maximum-likelihood estimator in the plane.

The estimate is κ max (ρᵢ − ‖x − Xᵢ‖)⁺ on the hull. The radii ρ maximise Σ w log ρ − λ V(ρ), where V is the
volume under the highest cone and λ makes it 1 / κ. V is convex, and its derivative in ρᵢ is the area of the
cell where cone i is on top. So at the optimum that area is wᵢ / (λ ρᵢ), which is positive: no cone is hidden,
and the Lipschitz bounds between the points hold by themselves.

A long, thin cell gives Newton's method no warning before it vanishes. So on the way a fading barrier holds
each apex above the cones nearest to hiding it, and no step may use up all of any slack.
"""

import math
from typing import NamedTuple

import numpy as np
import qdldl
from scipy import sparse

from shapedens.base.arrays import Floats, Ints
from shapedens.base.jit import compiled
from shapedens.base.progress import progress_bar
from shapedens.data.tally import tally
from shapedens.densities.joint.cone_cells import Apexes, Arcs

MAX_STEPS = 200
_WATCHED = 10  # cones for each apex that a barrier keeps from hiding it
_KEEP = 0.25  # the least share of any slack that a step leaves
STRAIGHT = 1e-10  # a corner of the hull that turns by less than this is none
_MERGE = 2.0**-0.5 * 1e-7  # the side of a cell within which points count as one; no decimal is a multiple


class Clearances(NamedTuple):
    """The apex of cone `under` stands `slacks` above cone `over`."""

    under: Ints
    over: Ints
    slacks: Floats


def place_apexes(points: Floats, masses: Floats, stretch: Floats) -> tuple[Apexes, Floats]:
    """The apexes at sorted points · stretch, and the mass at each. Near-ties share a cone."""
    _, first, cone = np.unique(np.round(points / _MERGE), axis=0, return_index=True, return_inverse=True)
    hull = _hull(tally(points, masses).points)
    return Apexes(points[first] * stretch, hull * stretch), np.bincount(cone.ravel(), masses).astype(np.float64)


def _hull(ordered: Floats) -> Floats:
    """Andrew's monotone chain. Unlike Qhull, it keeps the bulk's digits beside a far outlier."""
    corners: list[complex] = []
    places = (ordered[:, 0] + 1j * ordered[:, 1]).tolist()
    for sweep in (places, places[::-1]):
        chain: list[complex] = []
        for place in sweep:
            while len(chain) > 1 and ((place - chain[-1]) / (chain[-1] - chain[-2])).imag <= 0:
                chain.pop()
            chain.append(place)
        corners += chain[:-1]
    hull = np.array(corners)
    hull = hull[np.abs(np.angle((np.roll(hull, -1) - hull) / (hull - np.roll(hull, 1)))) > STRAIGHT]
    return np.column_stack((hull.real, hull.imag))


def solve_cones(
    apexes: Apexes, masses: Floats, kappa: float, tolerance: float, start: Arcs | None = None
) -> tuple[Arcs, bool]:
    """The optimal cells, and whether they converged. `start` may be the cells for another κ."""
    shares, volume = masses / masses.sum(), 1 / kappa
    if start is None:
        start = apexes.cells(np.full(len(shares), (3 * volume / (math.pi * len(shares))) ** (1 / 3)))
    arcs = _with_volume(apexes, start, volume)
    multiplier, length, barrier = 1 / float(arcs.cell_areas @ arcs.radii), 1.0, 0.1
    converged = False
    with progress_bar(MAX_STEPS, "Fitting") as bar:
        for _ in range(MAX_STEPS):
            watched = _tightest(apexes, arcs.radii)
            step, multiplier, promise = _newton(arcs, watched, shares, volume, multiplier, barrier)
            converged = promise + barrier < tolerance
            if converged:
                break
            length = min(1.0, 2 * length)
            while length > 1e-6:
                trial = _moved(apexes, arcs.radii, length * step)
                if _gain(arcs, trial, watched, shares, multiplier, barrier) > 0.1 * length * promise - 1e-13:
                    break
                length /= 2
            else:  # what is left to gain is lost in rounding error
                converged = promise + barrier < 1000 * tolerance
                break
            arcs, barrier = trial, min(barrier, max(0.1 * barrier, 0.3 * promise))
            bar.update(1)
    return _with_volume(apexes, arcs, volume), converged


def _newton(
    arcs: Arcs, watched: Clearances, shares: Floats, volume: float, multiplier: float, barrier: float
) -> tuple[Floats, float, float]:
    """Newton's step, the multiplier λ that goes with it, and twice the gain that it promises."""
    radii, cells = arcs.radii, arcs.cell_areas
    forces = barrier / len(watched.slacks) / watched.slacks
    pull = shares / radii + np.bincount(watched.under, forces) - np.bincount(watched.over, forces, len(radii))
    # The barrier has just been lowered. Its old, greater stiffness keeps the slacks from overshooting.
    factors = _factor(arcs, shares / radii**2, multiplier, watched, 3 * forces / watched.slacks)
    step, per_multiplier = factors.solve(pull - multiplier * cells), factors.solve(cells)
    change = (arcs.volume + cells @ step - volume) / (cells @ per_multiplier)
    change = min(max(change, -multiplier / 2), multiplier)
    step, multiplier = step - change * per_multiplier, multiplier + change
    return step, multiplier, float((pull - multiplier * cells) @ step)


def _moved(apexes: Apexes, radii: Floats, step: Floats) -> Arcs:
    moved = np.maximum(radii + step, _KEEP * radii)
    _keep_in_sight(radii, *apexes.neighbours, moved)
    return apexes.cells(moved)


def _gain(before: Arcs, after: Arcs, watched: Clearances, shares: Floats, multiplier: float, barrier: float) -> float:
    rise = after.radii - before.radii
    loosening = ((rise[watched.under] - rise[watched.over]) / watched.slacks).clip(_KEEP - 1)
    likelihood = shares @ np.log1p(rise / before.radii)
    return float(likelihood - multiplier * (after.volume - before.volume) + barrier * np.log1p(loosening).mean())


def _tightest(apexes: Apexes, radii: Floats) -> Clearances:
    """For each apex, the few cones that come closest to hiding it."""
    order, distances = apexes.neighbours
    slacks = distances + (radii[:, None] - radii[order])
    count = min(_WATCHED, len(radii) - 1)
    under = np.arange(len(radii)).repeat(count)
    ranks = np.argpartition(slacks, count - 1, axis=1)[:, :count].ravel()
    return Clearances(under, order[under, ranks], np.maximum(slacks[under, ranks], 1e-16 * radii[under]))


def _with_volume(apexes: Apexes, arcs: Arcs, volume: float) -> Arcs:
    """Raise the cones alike, or shrink them in proportion, to hold this volume. Neither hides one."""
    for _ in range(100):
        shortfall, radii = volume - arcs.volume, arcs.radii
        if abs(shortfall) < 1e-10 * volume:
            break
        if shortfall > 0:
            arcs = apexes.cells(radii + shortfall * min(1 / arcs.cell_areas.sum(), radii.max() / arcs.volume))
        else:
            arcs = apexes.cells(radii * (1 + shortfall / (arcs.cell_areas @ radii)))
    return arcs


def _factor(arcs: Arcs, curvature: Floats, multiplier: float, watched: Clearances, stiffness: Floats) -> qdldl.Solver:
    """Factor diag(curvature) + λ ∇²V + the barrier's Hessian. Both are sums of links between cones."""
    yields, count = multiplier * arcs.yields(), len(curvature)
    shared, cones = arcs.rivals >= 0, np.arange(count)
    ends = np.array([np.append(arcs.owners[shared], watched.under), np.append(arcs.rivals[shared], watched.over)])
    links = np.append(yields[shared] / 2, stiffness)  # each arc is seen from both sides
    diagonal = curvature + np.bincount(arcs.owners[~shared], yields[~shared], count)
    diagonal += (1 + 1e-14) * np.bincount(ends.ravel(), np.tile(links, 2), count)
    places = np.append(ends.min(axis=0), cones), np.append(ends.max(axis=0), cones)
    return qdldl.Solver(sparse.csc_matrix((np.append(-links, diagonal), places)), upper=True)


@compiled
def _keep_in_sight(before: Floats, order: Ints, distances: Floats, radii: Floats) -> None:
    """Raise radii until each apex stands above every other cone by at least a share of what it did before."""
    pending = np.ones(len(radii), dtype=np.bool_)
    while True:
        top = -1
        for i in range(len(radii)):
            if pending[i] and (top < 0 or radii[i] > radii[top]):
                top = i
        if top < 0:
            return
        pending[top] = False
        for rank in range(len(radii) - 1):
            i = order[top, rank]
            least = radii[top] - (1 - _KEEP) * distances[top, rank] + _KEEP * (before[i] - before[top])
            if least > radii[i]:
                radii[i] = least
