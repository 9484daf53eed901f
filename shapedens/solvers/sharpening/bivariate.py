"""Sharpening in the plane: moving kernels as little as will leave their sum with one peak.

A kernel that moves d bandwidths costs its share times √(1 + d²) − 1. As on the line, long moves are charged by their
length, so that a stray point comes in alone and does not drag others out to meet it.

Each spurious peak leads to a sag in a crest (see `crests`), and each sag is a row of a quadratic program: its slope
must be at least a small margin. A step pulls the kernels toward home as far as the rows allow. Once the steps have
settled, the certificate lists the peaks that are left, and their sags join the rest.
"""

from dataclasses import dataclass

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.densities.bivariate import BivariateKernelDensity
from shapedens.densities.surface import climb, distinct
from shapedens.solvers.shapes.quadratic import minimise
from shapedens.solvers.shapes.rows import ROW
from shapedens.solvers.sharpening.crests import follow_sags, slope_gradients

MARGIN = 0.02  # the least slope of the log density at a sag, for each bandwidth
_MOST_DEMANDED = 0.5  # of a slope in one step; its linear model is poor beyond that
_LONGEST_STEP = 0.7
_WIDEST_GAP = 4.0  # between the rings about the summit, at the start
_NEGLIGIBLE = 1e-3  # a shorter move is undone
_TOLERANCE = 0.003  # an optimum: a step at full pace would lower the cost by less than this fraction
_ROUNDS, _STEPS = 12, 25  # of certificates, and of steps between them
_LAST_ROUNDS = 8  # that only remove peaks, if none of the others ended with one
STATS = {}


@dataclass(frozen=True, eq=False)
class Sharpened:
    density: BivariateKernelDensity  # certified to have one peak
    cost: float
    converged: bool


def sharpen(home: BivariateKernelDensity) -> Sharpened:
    """The sum of the same kernels, moved until it has one peak."""
    STATS.update(steps=0, rounds=0, rows=0, fallback=0)
    if home.peaks.single:
        return Sharpened(home, 0.0, True)
    descent, best = _Descent(home), None
    for round_ in range(_ROUNDS + _LAST_ROUNDS):
        STATS["rounds"] += 1
        is_optimum = descent.settle(homing=round_ < _ROUNDS)
        density = descent.density()
        if density.peaks.single:
            found = Sharpened(density, _cost(home, density.centres), is_optimum)
            best = found if is_optimum or best is None or found.cost < best.cost else best
        if best is not None and (best.converged or round_ + 1 >= _ROUNDS):
            return best
        descent.watch(density.peaks.places)
    STATS["fallback"] = 1
    density = _contracted(density)
    return Sharpened(density, _cost(home, density.centres), False)


def _cost(home: BivariateKernelDensity, centres: Floats) -> float:
    return float(home.shares @ (np.sqrt(1 + np.sum((centres - home.centres) ** 2, axis=1)) - 1))


def _contracted(density: BivariateKernelDensity) -> BivariateKernelDensity:
    """Draw all the kernels toward the highest peak until it is the only one.

    This ends: once they lie within a bandwidth of it their covariance is below I, and the surface is concave.
    """
    summit = density.peaks.places[0]
    while not density.peaks.single:
        density = density.with_centres(summit + 0.9 * (density.centres - summit))
    return density


class _Descent:
    """Projected gradient steps, at a `pace` that halves when they start to go back and forth."""

    def __init__(self, home: BivariateKernelDensity) -> None:
        self.home, self.summit, self.pace = home, home.peaks.places[0], 1.0
        self.centres = _without_wide_gaps(home.centres, self.summit)
        self.sags, self.last_step = np.empty((0, 2)), np.zeros_like(self.centres)
        start = home if self.centres is home.centres else home.with_centres(self.centres)
        self.watch(start.peaks.places)

    def watch(self, peaks: Floats) -> None:
        """Take the highest peak as the summit, and look for a sag below each of the others."""
        self.summit, self.sags = peaks[0], np.concatenate((self.sags, peaks[1:]))

    def density(self) -> BivariateKernelDensity:
        moved = np.hypot(*(self.centres - self.home.centres).T) > _NEGLIGIBLE
        return self.home.with_centres(np.where(moved[:, None], self.centres, self.home.centres))

    def settle(self, homing: bool) -> bool:
        """Step until the sags hold and, if `homing`, the cost is least. Says whether that came about."""
        for _ in range(_STEPS):
            STATS["steps"] += 1
            shifts = self.centres - self.home.centres
            pull = -shifts / np.sqrt(1 + np.sum(shifts**2, axis=1, keepdims=True))
            step, least_slope = self._step(pull * self.pace * homing)
            gain = self.home.shares @ np.sum(step**2, axis=1) / self.pace**2
            if least_slope > MARGIN / 2 and gain <= _TOLERANCE * _cost(self.home, self.centres):
                return homing
            self.centres = self.centres + step
            reverses = self.home.shares @ np.sum(step * self.last_step, axis=1) < 0
            self.pace, self.last_step = max(self.pace / 2, 0.02) if reverses else min(1.3 * self.pace, 1.0), step
        return False

    def _step(self, pull: Floats) -> tuple[Floats, float]:
        """The step nearest to `pull` that mends the sags, and the least of their slopes before it."""
        surface, shares = self.home.with_centres(self.centres).surface, self.home.shares
        self.summit = np.array(climb(surface, *self.summit, np.empty(len(shares))))
        slopes, directions = np.empty(len(self.sags)), np.empty_like(self.sags)
        follow_sags(surface, self.summit, self.sags, slopes, directions)
        order = slopes.argsort(kind="stable")
        kept = order[distinct(self.sags[order], 0.15)]
        self.sags, slopes, directions = self.sags[kept], slopes[kept], directions[kept]
        STATS["rows"] = max(STATS["rows"], len(kept))
        gradients = slope_gradients(surface, self.sags, directions).reshape(len(kept), pull.size)
        mobility = np.repeat(1 / shares, 2)
        rows = np.zeros(len(kept), ROW)
        rows["value"] = np.maximum(slopes - MARGIN, -_MOST_DEMANDED)
        rows["high"], rows["start"] = pull.size, np.arange(len(kept)) * pull.size
        rows["softness"] = 1e-3 * gradients**2 @ mobility  # rows that contradict each other share the shortfall
        step = minimise(rows, gradients.ravel(), mobility, pull.ravel() / mobility, 1e-6)
        step = np.zeros_like(pull) if step is None else step.reshape(-1, 2)
        lengths = np.hypot(*step.T)[:, None]
        return step * (_LONGEST_STEP / np.maximum(lengths, _LONGEST_STEP)), float(slopes.min(initial=np.inf))


def _without_wide_gaps(centres: Floats, summit: Floats) -> Floats:
    """Close up the empty rings about the summit, which steps would take too long to cross."""
    radii = np.hypot(*(centres - summit).T)
    order = radii.argsort()
    inward = np.empty(len(radii))
    inward[order] = np.cumsum(np.maximum(np.diff(radii[order], prepend=radii[order[0]]) - _WIDEST_GAP, 0))
    return centres - (centres - summit) * (inward / np.maximum(radii, 1))[:, None] if inward.any() else centres
