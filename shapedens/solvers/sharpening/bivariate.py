"""Sharpening in the plane: moving kernels as little as will leave their sum with one peak.

A kernel that moves d bandwidths costs its share times √(1 + d²) − 1. As on the line, long moves are charged by their
length, so that a stray point comes in alone and does not drag others out to meet it.

Each spurious peak leads to a sag in a crest (see `crests`), and each sag is a row of a quadratic program: its slope
must be at least a small margin. A step pulls the kernels toward home as far as the rows allow. Once the steps have
settled, the certificate lists the peaks that are left, and their sags join the rest.
"""

from dataclasses import dataclass, replace

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.densities.bivariate import BivariateKernelDensity
from shapedens.densities.surface import climb, distinct
from shapedens.solvers.shapes.quadratic import minimise
from shapedens.solvers.shapes.rows import ROW
from shapedens.solvers.sharpening.crests import slope_gradients, survey

MARGIN = 0.02  # the least slope of the log density at a sag, for each bandwidth
_MOST_DEMANDED = 0.5  # of a slope in one step; its linear model is poor beyond that
_LONGEST_STEP = 0.7
_WIDEST_GAP = 4.0  # between the rings about the summit, at the start
_NEGLIGIBLE = 1e-3  # a shorter move is undone
_TOLERANCE = 0.02  # an optimum: a step at full pace would lower the cost by less than this fraction
_WINDOW,_SLACK=3,.05
_ROUNDS, _STEPS = 8, 25  # of certificates, and of steps between them
_LAST_ROUNDS = 8  # that only remove peaks, if none of the others ended with one
STATS = {}
LOG=[]
SOFT,DOWN,UP,FLOOR,TOP=1e-2,.6,1.3,.1,1.0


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
    descent, settled, least = _Descent(home), False, 0.0
    for round_ in range(_ROUNDS + _LAST_ROUNDS):
        STATS["rounds"] += 1
        if round_ < _ROUNDS and not settled:
            settled, least = descent.approach(), _cost(descent.home, descent.centres)
        descent.mend()
        density = descent.density()
        cost = _cost(home, density.centres)
        settled &= cost <= (1 + _SLACK) * least
        if density.peaks.single and (settled or round_ + 1 >= _ROUNDS):
            return Sharpened(density, cost, settled)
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

    def __init__(self, exact: BivariateKernelDensity) -> None:
        chart = replace(exact.chart, offset=_rounded(exact.chart.offset), axes=_rounded(exact.chart.axes))
        shares = np.exp(_rounded(np.log(exact.shares)))
        self.exact, self.home = exact, BivariateKernelDensity(chart, _rounded(exact.centres), shares)
        self.centres = _without_wide_gaps(self.home.centres, _rounded(exact.peaks.places[0]))
        self.sags, self.last_step, self.pace = np.empty((0, 2)), np.zeros_like(self.centres), 1.0
        self.watch((exact if self.centres is self.home.centres else self.density()).peaks.places)

    def watch(self, peaks: Floats) -> None:
        """Take the highest peak as the summit, and look for a sag below each of the others."""
        self.summit, self.sags = _rounded(peaks[0]), np.concatenate((_rounded(peaks[1:]), self.sags))

    def density(self) -> BivariateKernelDensity:
        shifts = self.centres - self.home.centres
        return self.exact.with_centres(self.exact.centres + shifts * (np.hypot(*shifts.T) > _NEGLIGIBLE)[:, None])

    def approach(self) -> bool:
        """Step toward home, and say whether the cost stopped falling. Slopes may be left a little short."""
        history = [(_cost(self.home, self.centres), 0.0)]  # costs, and the sum of the paces so far
        for _ in range(_STEPS):
            shifts = self.centres - self.home.centres
            pull = -shifts / np.sqrt(1 + np.sum(shifts**2, axis=1, keepdims=True))
            step = self._step(*self._survey(), pull * self.pace)
            self.centres = self.centres + step
            history.append((_cost(self.home, self.centres), history[-1][1] + self.pace))
            change, paces = np.subtract(history[-1], history[max(len(history) - 1 - _WINDOW, 0)])
            if len(history) > _WINDOW and abs(change) <= _TOLERANCE * paces * history[-1][0]:
                return True
            reverses = self.home.shares @ np.sum(step * self.last_step, axis=1) < 0
            self.pace, self.last_step = max(self.pace * DOWN, FLOOR) if reverses else min(UP * self.pace, TOP), step
        return False

    def mend(self) -> None:
        """Take the shortest steps that make the slopes hold."""
        for _ in range(_STEPS):
            slopes, gradients = self._survey()
            if slopes.min(initial=np.inf) > MARGIN / 3:
                break
            self.centres = self.centres + self._step(slopes, gradients, np.zeros_like(self.centres))

    def _survey(self) -> tuple[Floats, Floats]:
        """Bring the summit and the stations up to date. Gives their slopes, and how those change with the centres."""
        surface = self.home.with_centres(self.centres).surface
        self.summit = np.array(climb(surface, *self.summit, np.empty(len(self.centres))))
        found = np.array(survey(surface, self.summit, self.sags)).reshape(-1, 6)
        self.sags, slopes, directions = found[:, :2].copy(), found[:, 2], found[:, 3:5].copy()
        STATS["steps"] += 1
        STATS["rows"] = max(STATS["rows"], len(slopes))
        return slopes, slope_gradients(surface, self.sags, directions).reshape(len(slopes), self.centres.size)

    def _step(self, slopes: Floats, gradients: Floats, pull: Floats) -> Floats:
        """The step nearest to `pull` that brings the slopes up to the margin."""
        mobility = np.repeat(1 / self.home.shares, 2)
        rows = np.zeros(len(slopes), ROW)
        rows["value"] = np.maximum(slopes - MARGIN, -_MOST_DEMANDED)
        rows["high"], rows["start"] = pull.size, np.arange(len(slopes)) * pull.size
        rows["softness"] = SOFT * gradients**2 @ mobility  # rows that contradict each other share the shortfall
        step = minimise(rows, gradients.ravel(), mobility, pull.ravel() / mobility, 1e-4)
        step = np.zeros_like(pull) if step is None else step.reshape(-1, 2)
        return step * (_LONGEST_STEP / np.maximum(np.hypot(*step.T)[:, None], _LONGEST_STEP))


def _rounded(numbers: Floats) -> Floats:
    """Descent can magnify the last digits, which differ with the data's units. It works on numbers without them."""
    return np.rint(numbers * 2**12) / 2**12


def _without_wide_gaps(centres: Floats, summit: Floats) -> Floats:
    """Close up the empty rings about the summit, which steps would take too long to cross."""
    radii = np.hypot(*(centres - summit).T)
    order = radii.argsort()
    inward = np.empty(len(radii))
    inward[order] = np.cumsum(np.maximum(np.diff(radii[order], prepend=radii[order[0]]) - _WIDEST_GAP, 0))
    return centres - (centres - summit) * (inward / np.maximum(radii, 1))[:, None] if inward.any() else centres
