"""Sharpening in the plane: moving kernels as little as will leave their sum with one peak.

A kernel that moves d bandwidths costs its share times √(1 + d²) − 1, the objective RC. Long moves are charged by their
length, so a stray point comes in alone and does not drag others out to meet it. Kernels that a deep valley cuts off
would have to come too far, and are first split (see `rays`).

Each spurious peak gets stations along its crest (see `crests`), and each station is a row of a quadratic program: its
slope must be at least a small margin. A step pulls the kernels toward home as far as the rows allow. Once the cost has
settled, the certificate lists the peaks that are left, and they get stations too.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from shapedens.base.arrays import Floats, Ints
from shapedens.densities.joint.bivariate import BivariateKernelDensity
from shapedens.densities.joint.surface import Surface, climb, heights
from shapedens.solvers.shapes.quadratic import minimise
from shapedens.solvers.shapes.rows import ROW
from shapedens.solvers.sharpening.crests import MULTIPLIER, SLOPE, Routes, Station, linearise, shortest_routes, survey
from shapedens.solvers.sharpening.rays import spread_along_rays

_MARGIN = 0.02  # the slope of the log density that a station is asked for, for each bandwidth
_MOST_DEMANDED = 0.5  # of a slope in one step; its linear model is poor beyond that
_SOFTNESS = 0.01  # lets rows that repeat or contradict each other share a shortfall
_LONGEST_STEP = 0.7
_NEGLIGIBLE = 1e-3  # a shorter move is undone
# The cost has settled when, over the last few steps, it changed by less than this fraction for each full pace.
_TOLERANCE, _WINDOW = 0.02, 3
_SLACK = 0.1  # the most that mending may then add to it
_MOST_NEW_STATIONS = 1000  # in one step
_MOST_WORK = 2e8  # a few seconds of steps, after which kernels are no longer pulled home
_BLUR = 0.2  # the share by which a kernel's variance grows at a time, if the steps run out
_STEPS = 8  # between certificates
_ROUNDS, _LAST_ROUNDS = 20, 24  # of certificates; in the last ones the kernels are no longer pulled home


@dataclass(frozen=True, eq=False)
class Sharpened:
    density: BivariateKernelDensity  # certified to have one peak
    cost: float
    converged: bool
    shifts: Floats  # the mean move of each kernel's mass


def sharpen(home: BivariateKernelDensity) -> Sharpened:
    """The same mass, moved until it has one peak."""
    start, (origins, targets, parts) = spread_along_rays(home, _routes(home, _rounded(home.peaks.places[0])))
    density, converged = (start, True) if start.peaks.single else _descend(start)
    widening = np.linalg.norm(density.chart.axes) / np.linalg.norm(home.chart.axes)  # above 1 if it was blurred
    moves = widening * density.centres[targets] - home.centres[origins]
    shifts = np.zeros_like(home.centres)
    np.add.at(shifts, origins, parts[:, None] * moves)
    return Sharpened(density, _cost(home.shares[origins] * parts, moves), converged, shifts)


def _descend(home: BivariateKernelDensity) -> tuple[BivariateKernelDensity, bool]:
    """The same kernels with one peak, and whether the cost had settled."""
    descent, settled, least = _Descent(home), False, 0.0
    for count in range(1, 1 + _ROUNDS + _LAST_ROUNDS):
        is_homing = count <= _ROUNDS and descent.work < _MOST_WORK
        if is_homing and not settled:
            settled, least = descent.approach(), descent.cost
        descent.mend()
        settled &= descent.cost <= least + _SLACK * descent.yardstick
        density = descent.density()
        if density.peaks.single and (settled or not is_homing):
            return density, settled
        descent.watch(density.peaks.places)
    return blurred(density), False


def _cost(masses: Floats, moves: Floats) -> float:
    return float(masses @ (np.sqrt(1 + np.sum(moves**2, axis=1)) - 1))


def blurred(density: BivariateKernelDensity) -> BivariateKernelDensity:
    """Widen the kernels until there is one peak, and draw their centres in so that the variance on the chart is kept.

    This ends: once the centres lie within a bandwidth of their mean their covariance is below I, and the surface is
    concave.
    """
    while not density.peaks.single:
        mean = density.shares @ density.centres
        variance = density.shares @ np.sum((density.centres - mean) ** 2, axis=1) / 2
        added = _BLUR * min(variance, 1.0)
        centres = mean + (density.centres - mean) * math.sqrt(1 - added / variance)
        density = density.with_centres(centres).widened(math.sqrt(1 + added))
    return density


class _Descent:
    """Projected gradient steps. Their `pace` is the fraction of the gradient taken, and drops when they turn back."""

    def __init__(self, exact: BivariateKernelDensity) -> None:
        chart = replace(exact.chart, offset=_rounded(exact.chart.offset), axes=_rounded(exact.chart.axes))
        shares = np.exp(_rounded(np.log(exact.shares)))
        self.exact, self.home = exact, BivariateKernelDensity(chart, _rounded(exact.centres), shares)
        self.centres = self.home.centres
        self.stations, self.last_step, self.pace = np.empty((0, len(Station._fields))), np.zeros_like(self.centres), 1.0
        self.work = 0
        self.watch(exact.peaks.places)

    @property
    def cost(self) -> float:
        return _cost(self.home.shares, self.centres - self.home.centres)

    @property
    def yardstick(self) -> float:
        """What changes in the cost are measured against: the cost, give or take a tenth of one kernel's share."""
        return self.cost + float(np.median(self.home.shares)) / 10

    def watch(self, peaks: Floats) -> None:
        """Take the highest peak as the summit, lay the routes to it, and put a station on each of the others."""
        new = np.zeros((len(peaks) - 1, len(Station._fields)))
        self.summit, new[:, :2] = _rounded(peaks[0]), _rounded(peaks[1:])
        self.stations = np.concatenate((new, self.stations))
        self.next_kernel = _routes(self.home.with_centres(self.centres), self.summit)

    def density(self) -> BivariateKernelDensity:
        shifts = self.centres - self.home.centres
        return self.exact.with_centres(self.exact.centres + shifts * (np.hypot(*shifts.T) > _NEGLIGIBLE)[:, None])

    def approach(self) -> bool:
        """Step toward home, and say whether the cost settled. Slopes may be left a little short."""
        costs, paces = [self.cost], []
        for _ in range(_STEPS):
            step = self._step(self._survey(), self.pace)
            self.centres = self.centres + step
            costs.append(self.cost)
            paces.append(self.pace)
            recent = costs[-1 - _WINDOW :]
            allowed = _TOLERANCE * sum(paces[-_WINDOW:]) * self.yardstick
            if len(paces) >= _WINDOW and max(max(recent) - costs[-1], costs[-1] - recent[0]) <= allowed:
                return True
            turns_back = self.home.shares @ np.sum(step * self.last_step, axis=1) < 0
            self.pace, self.last_step = max(0.6 * self.pace, 0.1) if turns_back else min(1.3 * self.pace, 1.0), step
        return False

    def mend(self) -> None:
        """Take the shortest steps that make the slopes hold."""
        for _ in range(_STEPS):
            surface = self._survey()
            if self.stations[:, SLOPE].min(initial=np.inf) > _MARGIN / 3:
                break
            self.centres = self.centres + self._step(surface, pace=0.0)

    def _survey(self) -> Surface:
        """Bring the summit and the stations up to date with the surface as it now is."""
        surface = self.home.with_centres(self.centres).surface
        self.summit = np.array(climb(surface, self.summit[0], self.summit[1], np.empty(len(self.centres))))
        found = np.empty((len(self.stations) + _MOST_NEW_STATIONS, len(Station._fields)))
        found = found[: survey(surface, Routes(self.summit, self.next_kernel), self.stations, found)]
        self.stations = found[found[:, 0].argsort()]  # as the kernels are, which makes the program banded
        return surface

    def _step(self, surface: Surface, pace: float) -> Floats:
        """The step nearest to `pace` times the pull toward home that brings the slopes up to the margin.

        A soft row gives way in proportion to the change in its multiplier, so in a steady state it holds exactly.
        """
        shifts, slopes = self.centres - self.home.centres, self.stations[:, SLOPE]
        pull = -pace * shifts / np.sqrt(1 + np.sum(shifts**2, axis=1, keepdims=True))
        rows, entries = np.zeros(len(self.stations), ROW), np.empty(len(self.stations) * pull.size)
        self.work += len(rows) * len(pull) + len(rows) ** 3 // 600
        linearise(surface, self.stations, rows, entries)
        rows["softness"] *= _SOFTNESS
        rows["multiplier"] = pace * self.stations[:, MULTIPLIER]
        rows["value"] = np.maximum(slopes - _MARGIN, -_MOST_DEMANDED) - rows["softness"] * rows["multiplier"]
        mobility = np.repeat(1 / self.home.shares, 2)
        step = minimise(rows, entries, mobility, pull.ravel() / mobility, _MARGIN / 10)
        if step is None:
            return np.zeros_like(pull)
        if pace:
            self.stations[:, MULTIPLIER] = rows["multiplier"] / pace
        step = step.reshape(-1, 2)
        return step * (_LONGEST_STEP / np.maximum(np.hypot(*step.T)[:, None], _LONGEST_STEP))


def _rounded(numbers: Floats) -> Floats:
    """Descent can magnify the last digits, which differ with the data's units. It works on numbers without them."""
    return np.rint(numbers * 2**12) / 2**12


def _routes(density: BivariateKernelDensity, summit: Floats) -> Ints:
    levels, last = heights(density.surface, density.centres), np.hypot(*(density.centres - summit).T).argmin()
    return shortest_routes(density.surface, int(last), np.exp((levels.max() - levels) / 2))
