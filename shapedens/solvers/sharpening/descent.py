"""Running the compiled searches, the greedy one and the SQP, on a problem's bins."""

import math
from collections.abc import Callable

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.densities.gaussian_sums import REACH, ROOT_TWO_PI, compress, cover_between, log_kernel_sums
from shapedens.solvers.shapes.rows import ROW
from shapedens.solvers.shapes.seeds import seeded_patterns, spreads_about
from shapedens.solvers.shapes.shape import Shape, rounded
from shapedens.solvers.sharpening import greedy, sqp
from shapedens.solvers.sharpening.binned import BinnedPoints
from shapedens.solvers.sharpening.grid import lay_grid
from shapedens.solvers.sharpening.layout import Bins
from shapedens.spec.losses import NO_LOSS, POWER, Loss
from shapedens.spec.objectives import L, Objective, OfDensities, Pointwise

GREEDY_TOLERANCE = 0.02
_PASSES_PER_TOLERANCE = 100
_GRID_SPACING = 1 / 8
_TOLERANCE = 1e-4
_MAX_STEPS = 300
MAX_WORK = 3.5e9  # multiplications, or about half a second: for all the descents of one search
_LEAST_WORK_PER_BIN = 1e5  # a descent that cannot afford this would not get anywhere
_NO_QUADRATURE = np.empty((3, 0))
_NO_ROWS = np.empty(0, ROW)

Quadrature = Callable[[Floats], tuple[Floats, float, float]]


def walk(
    binned: BinnedPoints, shape: Shape, start: Floats, target: Floats | None = None, bisect: bool = False
) -> Floats | None:
    """The greedy search toward home or `target`. None if the start lacks the shape."""
    bins = binned.bins if target is None else _rehomed(binned.bins, target)
    grid = lay_grid(shape, bins, start, _GRID_SPACING)
    if not greedy.place_all(grid, bins, start):
        return None
    search = greedy.begin_search(start, GREEDY_TOLERANCE, bisect)
    # Along a long flat stretch points can inch past each other for thousands of passes.
    while not greedy.finish_search(search, grid, bins, passes=_PASSES_PER_TOLERANCE):
        search = search._replace(tolerance=2 * search.tolerance)
    return search.y


def _rehomed(bins: Bins, target: Floats) -> Bins:
    return bins._replace(homes=target[np.lexsort((target, bins.exchange_group))], spread=np.zeros(len(target)))


class Descent:
    """One run of the SQP. `work` is what is left of the work that it may do."""

    def __init__(
        self, binned: BinnedPoints, shape: Shape, start: Floats, seed: Floats, margin: float, work: float = MAX_WORK
    ) -> None:
        self.binned, self.shape, self.bins = binned, shape, binned.bins
        self.y = _untied(start, self.bins.mobility, shape) if binned.has_ties else start.copy()
        self.ascending, self.slot = self.y.argsort(kind="stable"), np.empty(len(start), np.int64)
        spreads = (1.0, 1.0) if shape.orders == [1] else spreads_about(seed[0], start, self.bins.weight)
        self.patterns = seeded_patterns(shape, seed, spreads)
        self.rows, self.margin, self.work = _NO_ROWS, margin, work
        self.feasible = self.converged = False

    def minimise(self, objective: Objective) -> "Descent":
        if self.work < _LEAST_WORK_PER_BIN * len(self.y):
            self.work = 0.0
            return self
        if isinstance(objective, OfDensities):
            for smoothing in objective.smoothings:
                self._run(Loss(NO_LOSS, 1.0, 1.0), _quadrature(self.binned, objective, self.y, smoothing))
        elif isinstance(objective, Pointwise):
            if objective.sorted and self.binned.problem.has_mask:
                self.bins = self.binned.regrouped(self.bins.weight)  # fixed points take part too
            for loss in objective.losses(self.binned.problem.kde.bandwidth):
                self._run(loss)
            if isinstance(objective, L) and objective.alpha == 1 and self.feasible:
                self._send_home(loss)
        return self

    def project(self, narrowing: float = 1.0) -> "Descent":
        """Move to the nearest places, in least squares, that have the shape with kernels `narrowing` wide."""
        self.y /= narrowing
        self.shape = self.shape.moved(0.0, narrowing)
        for field in ("sign_changes", "earliest", "latest"):
            self.patterns[field] /= narrowing
        self.bins = _rehomed(self.bins, self.y.copy())._replace(offset=self.bins.offset / narrowing)
        self._run(Loss(POWER, 2.0, 1.0))
        self.y *= narrowing
        return self

    def _send_home(self, loss: Loss) -> None:
        """Under L1 most points do not move at all. Fix those that smoothing leaves just short of home."""
        y, homes = self.y, self.bins.homes[self.slot]
        before = y.copy(), self.bins, self.converged
        at_home = (np.abs(y - homes) < 30 * loss.width) & (self.bins.mobility > 0)
        y[at_home] = homes[at_home]
        self.bins = self.bins._replace(mobility=self.bins.mobility * ~at_home)
        self._run(loss)
        if not self.converged:
            y[:], self.bins, self.converged = before
            self.feasible = True

    def _run(self, loss: Loss, quadrature_nodes: Quadrature | None = None) -> None:
        controls = sqp.FRESH.copy()
        limits = self.shape.lower, self.shape.upper, self.margin, _TOLERANCE, _MAX_STEPS, self.work
        steps = max(1, 100_000 // len(self.y))  # short calls let Ctrl-C through
        phase = sqp.DESCENDING
        while phase < sqp.CONVERGED:
            integrating = quadrature_nodes is not None and phase == sqp.DESCENDING
            rows, value, size = (
                quadrature_nodes(self.y) if quadrature_nodes and integrating else (_NO_QUADRATURE, 0.0, 0.0)
            )
            self.rows = sqp.iterate(
                self.y, self.ascending, self.slot, controls, self.bins, self.patterns, loss,
                sqp.Limits(*limits, value, size), rows, self.rows, 1 if integrating else steps,
            )  # fmt: skip
            phase = controls.item(0)[0]
        self.work -= controls["work"].item()
        self.converged, self.feasible = phase == sqp.CONVERGED, phase != sqp.FAILED


def _untied(y: Floats, mobility: Floats, shape: Shape) -> Floats:
    """Identical points get identical steps, so separate them slightly first."""
    order = y.argsort(kind="stable")
    ordered, nudges = y[order], np.empty(len(y))
    edges = np.concatenate(([0], (ordered[1:] != ordered[:-1]).nonzero()[0] + 1, [len(y)]))
    sizes = edges[1:] - edges[:-1]
    middles = (edges[:-1] + (sizes - 1) / 2).repeat(sizes)
    nudges[order] = 0.02 * (np.arange(len(y)) - middles) / np.maximum(sizes - 1, 1).repeat(sizes)
    return (y + nudges * mobility).clip(shape.lower, shape.upper)


def _quadrature(binned: BinnedPoints, objective: OfDensities, start: Floats, smoothing: float) -> Quadrature:
    """A function from the bins' places to the rows of a density objective, and a measure of its size."""
    problem = binned.problem
    standardised, kde = problem.standardised, problem.kde
    folded = problem.pairs is not None
    total = float(problem.weights.sum()) * (1 + folded)
    if objective.node_spacing:
        places, spacing = cover_between(np.sort(start), problem.lower, problem.upper, objective.node_spacing, 8.0)
        places = np.r_[-places, places] if folded else places
        weights = np.full(len(places), spacing)
    else:
        data = rounded(standardised.standardise(problem.ordered))
        places, weights = compress(data, np.ones(len(data)) if kde.weights is None else kde.weights[problem.order])
    log_f0 = rounded(np.maximum(kde.logpdf(standardised.restore(places)) + math.log(kde.bandwidth), -1e6))
    places = np.abs(places) if folded else places
    log_f, log_total = np.empty(len(places)), math.log(total * ROOT_TWO_PI)

    log_kernel_sums(*binned.kernels(start), places, REACH, log_f)
    smoothing *= total * np.abs(np.exp(log_f - log_total) - np.exp(log_f0)).max()

    def at(y: Floats) -> tuple[Floats, float, float]:
        log_kernel_sums(*binned.kernels(y), places, REACH, log_f)
        value, slope, curvature = objective.derivatives(log_f - log_total, log_f0, total, smoothing)
        felt = curvature > 1e-10 * curvature.max()
        slope, curvature, share = slope[felt], curvature[felt], weights[felt]
        size = share @ np.minimum(slope * slope / curvature, np.abs(slope))
        return np.array([places[felt], share * slope, share * curvature]), float(value @ weights), float(size)

    return at
