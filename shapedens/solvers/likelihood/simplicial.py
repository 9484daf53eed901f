"""The piecewise-linear Lipschitz likelihood on a mesh, as a second-order cone problem.

The heights y maximise Σ w log y, subject to b · y = 1 and to ‖Gₖ y‖ ≤ 1 for each k. Here b holds the volumes
of the hat functions, and Gₖ y is the gradient on one simplex over κ, or for the ∞-norm one component of it.

The method is Mehrotra's predictor and corrector with the scaling of Nesterov and Todd. A bound k has a slack
(1, s) and a force (z₀, z) in the cone. Both are eliminated, which leaves one sparse system in y. Arrays over
the bounds have that index last.
"""

from typing import NamedTuple

import numpy as np
import qdldl
from scipy import sparse

from shapedens.base.arrays import Floats, Ints
from shapedens.base.progress import progress_bar
from shapedens.densities.joint.mesh import Mesh

MAX_STEPS = 150
# A sliver's bound can be so stiff that it would drown its vertices' own curvature in rounding error. Each
# step therefore lets it yield by this much, and the next step takes that back.
_YIELD = 2e-15
_THINNEST = 1e-7  # a thinner simplex is bounded as if it were this thick


def _dot(a: Floats, b: Floats) -> Floats:
    return np.einsum("rk,rk->k", a, b)


class GradientBounds:
    """What the problems for every κ on one mesh share: the bounds at κ = 1, and a sparsity pattern."""

    def __init__(self, mesh: Mesh, stretch: Floats, euclidean: bool) -> None:
        self.volumes, self.size = mesh.hat_volumes, len(mesh.vertices)
        excess = (_THINNEST * np.abs(mesh.gradients).max(axis=(0, 1))).clip(1)
        self.rows = mesh.gradients / excess / stretch[:, None, None]  # [component, corner, bound]
        self.corners: Ints = np.ascontiguousarray(mesh.simplices.T)
        if not euclidean:
            self.rows, self.corners = (
                np.concatenate(self.rows, axis=1)[None],
                np.tile(self.corners, len(stretch)),
            )
        self.squares = np.einsum("rck,rck->k", self.rows, self.rows)
        self._pairs = first, second = np.triu_indices(len(self.corners))
        self._products = np.einsum("rpk,rpk->pk", self.rows[:, first], self.rows[:, second])
        ends = self.corners[first], self.corners[second]
        entries, self._slots = np.unique(
            (np.maximum(*ends) * self.size + np.minimum(*ends)).ravel(), return_inverse=True
        )
        columns, rows = np.divmod(entries, self.size)
        starts = np.searchsorted(columns, np.arange(self.size + 1))
        self._matrix = sparse.csc_matrix((np.ones(len(rows)), rows, starts), (self.size, self.size))
        self._diagonal = starts[1:] - 1
        self._factors: qdldl.Solver | None = None

    def slopes(self, heights: Floats) -> Floats:
        """G y, from differences of heights, so that a level surface has no slope at all."""
        at_corners = heights[self.corners]
        return np.einsum("rck,ck->rk", self.rows[:, 1:], at_corners[1:] - at_corners[0])

    def pulls(self, forces: Floats) -> Floats:
        """Gᵀ z."""
        at_corners = np.einsum("rck,rk->ck", self.rows, forces)
        return np.bincount(self.corners.ravel(), at_corners.ravel(), self.size).astype(np.float64, copy=False)

    def factor(self, diagonal: Floats, across: Floats, extra: Floats, axes: Floats) -> qdldl.Solver:
        """Factor diag(diagonal) + Σ Gₖᵀ (acrossₖ I + extraₖ axesₖ axesₖᵀ) Gₖ."""
        along = np.einsum("rck,rk->ck", self.rows, axes)
        first, second = self._pairs
        entries = self._products * across + along[first] * (along * extra)[second]
        self._matrix.data[:] = np.bincount(self._slots, entries.ravel())
        self._matrix.data[self._diagonal] *= 1 + 4e-16  # so that rounding leaves no pivot at 0
        self._matrix.data[self._diagonal] += diagonal
        if self._factors is None:
            self._factors = qdldl.Solver(self._matrix, upper=True)
        else:
            self._factors.update(self._matrix, upper=True)
        return self._factors


class NewtonStep(NamedTuple):
    growth: Floats  # of the heights, relative to them
    multiplier: float
    s: Floats
    z0: Floats
    z: Floats
    length: float  # the longest, up to 1, that stays well inside


class _NewtonSystem:
    """The Newton system at one point, factored. W is the scaling, for which W (z₀, z) = W⁻¹ (1, s)."""

    def __init__(
        self,
        bounds: GradientBounds,
        kappa: float,
        y: Floats,
        curvature: Floats,
        s: Floats,
        z0: Floats,
        z: Floats,
    ) -> None:
        self.bounds, self.kappa, self.y, self.s, self.z0, self.z = bounds, kappa, y, s, z0, z
        self.s_room, self.z_room = (
            (1 - _dot(s, s)).clip(1e-30),
            np.maximum(z0 * z0 - _dot(z, z), 1e-30 * z0 * z0),
        )
        s_norm, z_norm = np.sqrt(self.s_room), np.sqrt(self.z_room)
        self.norms = s_norm * z_norm
        half = 1 / np.sqrt(2 + 2 * (z0 + _dot(s, z)).clip(0) / self.norms)
        self.w0, self.w = (1 / s_norm + z0 / z_norm) * half, (s / s_norm - z / z_norm) * half
        # The block of W⁻² that acts on s is stiffness · (I + 2 w wᵀ).
        self.stiffness = z_norm / s_norm
        self.give = _YIELD * bounds.squares / (kappa * kappa * curvature[bounds.corners].max(axis=0))
        along = self.stiffness * (1 + 2 * _dot(self.w, self.w))
        self.soft_across, self.soft_along = 1 / (1 + self.give * self.stiffness), 1 / (1 + self.give * along)
        across = self.stiffness * self.soft_across / (kappa * kappa)
        self.factors = bounds.factor(curvature, across, 2 * across * self.soft_along, self.w)
        self.per_multiplier = self.factors.solve(bounds.volumes)
        self.mismatch = bounds.slopes(y) / kappa - s

    def _force(self, target: Floats, slope: Floats) -> Floats:
        """The change of z that goes with a change of slope, for a bound that yields."""
        w = self.w
        rigid = target - self.stiffness * (slope + 2 * _dot(w, slope) * w)
        return self.soft_across * (rigid - 2 * self.give * self.stiffness * self.soft_along * _dot(w, rigid) * w)

    def step(self, pull: Floats, multiplier: float, target0: Floats, target: Floats) -> NewtonStep:
        """Solve for Δ(z₀, z) + W⁻² Δ(1, s) = (target₀, target). `pull` is the likelihood's gradient."""
        bounds, volumes = self.bounds, self.bounds.volumes
        held = bounds.pulls(self.z + self._force(target, self.mismatch)) / self.kappa
        dy = self.factors.solve(pull - multiplier * volumes + held)
        change = (volumes @ (self.y + dy) - 1) / (volumes @ self.per_multiplier)
        change = min(max(change, -0.8 * multiplier), 4 * multiplier)
        dy -= change * self.per_multiplier
        slope = bounds.slopes(dy) / self.kappa + self.mismatch
        dz = self._force(target, slope)
        ds = slope + self.give * dz
        dz0 = target0 + 2 * self.stiffness * self.w0 * _dot(self.w, ds)
        growth = dy / self.y
        crowding = max(
            -1.1 * growth.min(),
            _crowding(self.s_room, -_dot(self.s, ds), -_dot(ds, ds)),
            _crowding(self.z_room, self.z0 * dz0 - _dot(self.z, dz), dz0 * dz0 - _dot(dz, dz)),
        )
        return NewtonStep(growth, change, ds, dz0, dz, 0.99 / max(crowding, 0.99))

    def corrected_target(self, barrier: float, predicted: NewtonStep) -> tuple[Floats, Floats]:
        """The target that aims at the central path, allowing for the products in the predicted step."""
        w0, w, root = self.w0, self.w, np.sqrt(self.stiffness)
        ds0, ds = _boost(w0, -w, np.zeros(len(w0)), predicted.s)
        dz0, dz = _boost(w0, w, predicted.z0, predicted.z)
        product0, product = ds0 * dz0 + _dot(ds, dz), ds0 * dz + dz0 * ds
        # Divide by the scaled point, in the cone's Jordan algebra.
        point0, point = _boost(w0, w, self.z0 / root, self.z / root)
        ratio0 = (point0 * product0 - _dot(point, product)) / self.norms
        back0, back = _boost(w0, -w, ratio0 * root, (product - ratio0 * point) * (root / point0))
        centring = barrier / self.s_room
        return centring - self.z0 - back0, -centring * self.s - self.z - back


def _boost(w0: Floats, w: Floats, head: Floats, tail: Floats) -> tuple[Floats, Floats]:
    """The hyperbolic rotation that takes (1, 0) to (w₀, w)."""
    along = _dot(w, tail)
    return w0 * head + along, tail + (head + along / (1 + w0)) * w


def _crowding(constant: Floats, linear: Floats, square: Floats) -> float:
    """The inverse of the least length t > 0 at which some constant + 2 linear t + square t² reaches 0."""
    return float(((np.sqrt((linear * linear - constant * square).clip(0)) - linear) / constant).max())


def solve_mesh(bounds: GradientBounds, masses: Floats, kappa: float, tolerance: float) -> tuple[Floats, bool]:
    """Heights that obey every bound, and whether their mean log-likelihood is optimal to `tolerance`."""
    size, count = bounds.size, len(bounds.squares)
    masses = masses * (size / masses.sum())
    level = 1 / bounds.volumes.sum()
    free = masses / (size * bounds.volumes)
    if _steepest(bounds, free) <= kappa:
        return free, True
    y, multiplier, kappa = np.full(size, level), float(size), max(kappa, 1e-300)
    prices = masses.clip(1) / y
    gap = size / count
    s, z0, z = np.zeros_like(bounds.rows[:, 0]), np.full(count, gap), np.zeros_like(bounds.rows[:, 0])
    with progress_bar(MAX_STEPS, "Fitting") as bar, np.errstate(all="ignore"):
        for _ in range(MAX_STEPS):
            newton = _NewtonSystem(bounds, kappa, y, prices / y, s, z0, z)
            step = newton.step(masses / y, multiplier, -z0, -z)
            t = step.length
            predicted = np.mean(z0 + t * step.z0 + _dot(s + t * step.s, z + t * step.z))
            unsettled = masses @ step.growth**2 / count
            barrier = max(gap * min(predicted / gap, 1) ** 3, min(gap / 2, unsettled), 1e-3 * tolerance * size / count)
            mass = masses.clip(barrier)
            product = step.growth * (masses - prices * y * (1 + step.growth))
            pull = (mass - product).clip(mass / 2, 2 * mass) / y
            step = newton.step(pull, multiplier, *newton.corrected_target(barrier, step))
            t = step.length
            if not np.isfinite(t * step.growth.sum()):
                break
            prices += t * (pull - prices * (1 + step.growth))
            y, multiplier = y * (1 + t * step.growth), multiplier + t * step.multiplier
            prices = prices.clip(1e-6 * mass / y, 10 * mass / y)
            s, z0, z = s + t * step.s, z0 + t * step.z0, z + t * step.z
            gap = float(np.mean(z0 + _dot(s, z)))
            error = (gap * count + masses @ step.growth**2) / size + (bounds.volumes @ y - 1) ** 2
            bar.update(1)
            if error < tolerance:
                feasible = _flattened(bounds, y, kappa)
                if masses @ np.log(y / (bounds.volumes @ y) / feasible) < 10 * tolerance * size:
                    return feasible, True
    return _flattened(bounds, y, kappa), False


def _steepest(bounds: GradientBounds, heights: Floats) -> float:
    """The greatest slope, beyond what the heights' own rounding explains."""
    slopes = bounds.slopes(heights)
    noise = 4e-16 * np.sqrt(bounds.squares) * heights[bounds.corners].max(axis=0)
    return float((np.sqrt(_dot(slopes, slopes)) - noise).max())


def _flattened(bounds: GradientBounds, heights: Floats, kappa: float) -> Floats:
    """The density with these heights, mixed with just enough of the uniform one to obey every bound."""
    heights = heights / (bounds.volumes @ heights)
    kept = kappa / max(_steepest(bounds, heights), kappa)
    return kept * heights + (1 - kept) / bounds.volumes.sum()
