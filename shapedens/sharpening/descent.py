"""Running the compiled searches on a problem."""

import math
import os
from collections.abc import Callable

import numpy as np

from shapedens.arrays import Floats
from shapedens.densities.gaussian_sums import compress, cover, log_kernel_sums
from shapedens.objectives import NO_LOSS, POWER, L, Loss, Objective, OfDensities, Pointwise
from shapedens.shapes.rows import ROW
from shapedens.shapes.seeds import seeded_patterns
from shapedens.shapes.shape import Shape
from shapedens.sharpening import greedy, sqp
from shapedens.sharpening.grid import lay_grid
from shapedens.sharpening.layout import Bodies
from shapedens.sharpening.problem import Problem

GREEDY_TOLERANCE = float(os.environ.get("GTOL", 0.01))
_GRID_SPACING = 1 / 8
_TOLERANCE = float(os.environ.get("TOL", 1e-5))
_MAX_STEPS = 300
_NO_PROBES = np.empty((3, 0))
_NO_ROWS = np.empty(0, ROW)
STATS = []

Probes = Callable[[Floats], tuple[Floats, float]]


def walk(
    problem: Problem, shape: Shape, start: Floats, target: Floats | None = None, bisect: bool = False
) -> tuple[Floats, bool] | None:
    """The greedy search toward home or `target`, and whether it finished. None if the start lacks the shape."""
    bodies = problem.bodies if target is None else _rehomed(problem.bodies, target)
    grid = lay_grid(shape, bodies, start, _GRID_SPACING)
    if not greedy.place_all(grid, bodies, start):
        return None
    search = greedy.begin_search(start, GREEDY_TOLERANCE, bisect)
    finished = greedy.finish_search(search, grid, bodies)
    return search.y, finished


def _rehomed(bodies: Bodies, target: Floats) -> Bodies:
    return bodies._replace(homes=target[np.lexsort((target, bodies.team))], spread=np.zeros(len(target)))


class Descent:
    """One run of the SQP, which can be continued under another objective."""

    def __init__(self, problem: Problem, shape: Shape, start: Floats, seed: Floats) -> None:
        self.problem, self.bodies = problem, problem.bodies
        self.state = sqp.begin(self.bodies, start)
        self.patterns = seeded_patterns(shape, seed, start, self.bodies.weight)
        self.rows = _NO_ROWS
        self.feasible = self.converged = False

    @property
    def y(self) -> Floats:
        return self.state.y

    def seed(self, begun: Floats) -> Floats:
        """The modes and antimodes now, given those at the start."""
        count = self.patterns["count"][0] * (self.patterns["order"][0] == 1)
        return np.concatenate((begun[: len(begun) - count], self.patterns["turns"][0, :count]))

    def minimise(self, objective: Objective) -> "Descent":
        if isinstance(objective, OfDensities):
            for smoothing in objective.smoothings:
                self._run(Loss(NO_LOSS, 1.0, 1.0), _probes(self.problem, objective, self.y, smoothing))
        elif isinstance(objective, Pointwise):
            for loss in objective.losses(self.problem.kde.bandwidth):
                self._run(loss)
            if isinstance(objective, L) and objective.alpha == 1 and self.feasible:
                self._send_home(loss)
        return self

    def project(self) -> "Descent":
        """Move to the nearest places, in least squares, that have the shape."""
        self.bodies = _rehomed(self.bodies, self.y.copy())
        self._run(Loss(POWER, 2.0, 1.0))
        return self

    def _send_home(self, loss: Loss) -> None:
        """Under L1 most points do not move at all. Fix those that smoothing leaves just short of home."""
        y, homes = self.y, self.bodies.homes[self.state.slot]
        before = y.copy(), self.bodies, self.converged
        at_home = (np.abs(y - homes) < 30 * loss.width) & (self.bodies.mobility > 0)
        y[at_home] = homes[at_home]
        self.bodies = self.bodies._replace(mobility=self.bodies.mobility * ~at_home)
        self._run(loss)
        if not self.converged:
            y[:], self.bodies, self.converged = before
            self.feasible = True

    def _run(self, loss: Loss, probes: Probes | None = None) -> None:
        problem, state = self.problem, self.state
        progress = state.progress
        progress[:] = 0
        # Short calls let Ctrl-C through.
        steps = max(1, 100_000 // len(state.y))
        tolerance = _TOLERANCE if probes is None else 3 * _TOLERANCE
        while progress[sqp.PHASE] < sqp.CONVERGED:
            probing = probes is not None and progress[sqp.PHASE] == sqp.DESCENDING
            rows, size = probes(state.y) if probes and probing else (_NO_PROBES, 0.0)
            settings = sqp.Settings(problem.lower, problem.upper, problem.margin, tolerance, size, _MAX_STEPS)
            self.rows = sqp.iterate(
                state, self.bodies, self.patterns, loss, settings, rows, self.rows, 1 if probing else steps
            )
        STATS.append(progress.copy())
        self.converged = bool(progress[sqp.PHASE] == sqp.CONVERGED)
        self.feasible = bool(progress[sqp.PHASE] != sqp.FAILED)


def _probes(problem: Problem, objective: OfDensities, start: Floats, smoothing: float) -> Probes:
    """A function from the bodies' places to the rows of a density objective, and a measure of its size."""
    statement, kde, bodies = problem.statement, problem.kde, problem.bodies
    folded = problem.pairs is not None
    total = float(bodies.weight.sum()) * (1 + folded)
    if objective.probe_spacing:
        spacing = objective.probe_spacing
        if math.isfinite(span := problem.upper - problem.lower):
            spacing = span / math.ceil(span / spacing)
        anchor = spacing / 2 + next((b for b in (problem.lower, problem.upper) if math.isfinite(b)), 0.0)
        places = cover(np.sort(start) - anchor, spacing, 8.0) + anchor
        places = places[(places > problem.lower) & (places < problem.upper)]
        places = np.r_[-places, places] if folded else places
        weights = np.full(len(places), spacing)
    else:
        data = statement.standardise(problem.ordered)
        places, weights = compress(
            data, np.ones(len(data)) if kde.weights is None else kde.weights[problem.order]
        )
    log_f0 = np.maximum(kde.logpdf(statement.restore(places)) + math.log(kde.bandwidth), -1e6)
    places = np.abs(places) if folded else places
    log_f, log_total = np.empty(len(places)), math.log(total * math.sqrt(2 * math.pi))

    def at(y: Floats) -> tuple[Floats, float]:
        log_kernel_sums(*problem.body_kernels(y), places, log_f)
        slope, curvature = objective.derivatives(log_f - log_total, log_f0, total, smoothing)
        felt = curvature > 1e-10 * curvature.max()
        slope, curvature, share = slope[felt], curvature[felt], weights[felt]
        size = share @ np.minimum(slope * slope / curvature, np.abs(slope))
        return np.array([places[felt], share * slope, share * curvature]), float(size)

    return at
