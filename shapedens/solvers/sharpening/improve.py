"""The paper's `improve` function, for users who build their own searches."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from shapedens.base.arrays import Floats, Ints, Mask
from shapedens.base.errors import ShapedensError, ShapedensWarning, finite_vector, look_up, positive_number
from shapedens.data.points import WeightedPoints
from shapedens.densities.kernel import KernelDensity
from shapedens.solvers.sharpening import greedy
from shapedens.solvers.sharpening.binned import BinnedPoints, exchange_labels
from shapedens.solvers.sharpening.grid import lay_grid
from shapedens.solvers.sharpening.problem import SharpeningProblem
from shapedens.spec.constraints.kernel import Unimodal
from shapedens.spec.matching import rematch
from shapedens.spec.objectives import RC, ObjectiveLike, Pointwise, as_objective

MAX_POINTS = 50_000
_FINE_UP_TO = 1000


@dataclass(frozen=True, eq=False)
class Pass:
    """The state of the search before its first pass, or after one."""

    number: int
    points: Floats
    targets: Floats  # after matching
    status: tuple[str, ...]  # "home", "pinned" or "moveable"
    sweep: Ints  # the moveable points, in the order in which the next pass takes them
    steps: int  # S, of the grid search


def improve(
    start: ArrayLike,
    target: ArrayLike,
    bandwidth: float,
    *,
    search: str = "grid",
    tol: float | None = None,
    movable: ArrayLike | None = None,
    objective: ObjectiveLike | None = None,
    trace: Callable[[Pass], object] | None = None,
) -> Floats:
    """Move points from `start` toward `target`, one at a time, while their KDE stays unimodal.

    Parameters
    ----------
    start
        Places whose KDE is unimodal. One number puts every point there.
    target
        The places to move toward, usually the data.
    bandwidth
        The kernel's standard deviation.
    search
        "grid" (Table A.2 of Wolters 2009) or "bisection" (Table A.1).
    tol
        The paper's τ, in the data's units. By default a thousandth of the bandwidth.
    movable
        True for each point that may leave its start.
    objective
        No move may make this worse than it is at the start (the paper's rule 3.3).
    trace
        Called with a `Pass` before the first pass and after each.

    Returns
    -------
    numpy.ndarray
        The new places, in the order of `target`.

    Examples
    --------
    >>> sd.improve(0.0, [0.0, 5.0], bandwidth=1).round(1)
    array([0., 2.])
    """
    x = finite_vector("target", target)
    v = finite_vector("start", np.full(len(x), start) if np.ndim(start) == 0 else start, len(x))
    if len(x) > MAX_POINTS:
        raise ShapedensError(
            f"improve takes at most {MAX_POINTS:,} points; got {len(x):,}. "
            "fit_shape_constrained(method='greedy') takes more."
        )
    bandwidth = positive_number("bandwidth", bandwidth)
    tolerance = 1e-3 if tol is None else positive_number("tol", tol) / bandwidth
    bisect = look_up("search", search, {"grid": False, "bisection": True})
    mask = np.ones(len(x), bool) if movable is None else _as_mask(movable, len(x))
    measure = RC() if objective is None else as_objective(objective)

    problem = SharpeningProblem(WeightedPoints(np.where(mask, x, v), movable=mask), Unimodal(), bandwidth, RC())
    (shape,), order, standardised = problem.shapes, problem.order, problem.standardised
    problem.points = problem.exact  # a start on the boundary of the shape must not be rounded across it
    bins = BinnedPoints(problem, in_blocks=False).bins
    begun = standardised.standardise(v[order])
    if shape.certify(*problem.kernels(np.sort(begun), problem.weights, shape)) is None:
        modes = len(KernelDensity(v, bandwidth).modes)
        raise ShapedensError(f"start must have a unimodal KDE; at bandwidth {bandwidth:g} it has {modes} modes.")
    state = greedy.begin_search(begun, max(tolerance, 1e-12), bisect)

    def in_data_units(y: Floats) -> Floats:
        """Points at a home or at their start get its exact value."""
        nearest = np.searchsorted(problem.points, y).clip(None, len(y) - 1)
        away = np.where(y == begun, v[order], standardised.restore(y))
        places = np.empty(len(y))
        places[order] = np.where(problem.points[nearest] == y, problem.ordered[nearest], away)
        return places

    def result(y: Floats) -> Floats:
        return rematch(in_data_units(y), x, exchange_labels(np.ones(len(x)), mask.astype(float)))

    rules: list[Callable[[Floats], bool]] = []
    spacing = 1 / 64 if len(x) <= _FINE_UP_TO else 1 / 8
    grid = lay_grid(shape, bins, begun, spacing)
    if not greedy.place_all(grid, bins, begun):
        # The start is too near the boundary for the grid to vouch for it, so the certificate judges each move.
        grid = lay_grid(shape, bins, begun, spacing, narrowed=False)
        greedy.place_all(grid, bins, begun)
        rules.append(lambda y: shape.certify(*problem.kernels(np.sort(y), problem.weights, shape)) is not None)
    if not isinstance(measure, Pointwise):  # moving toward home can only lower those
        ceiling = measure(result(begun), x, bandwidth)
        rules.append(lambda y: measure(result(y), x, bandwidth) <= ceiling)

    def veto(i: int, place: float) -> bool:
        trial = state.y.copy()
        trial[i] = place
        return not all(rule(trial) for rule in rules)

    def observe() -> None:
        sweep = order[state.sweep[: state.counts[0].moveable]]
        status = np.empty(len(x), object)
        status[order] = np.where(np.abs(state.target - state.y) <= state.tolerance, "home", "pinned")
        status[sweep] = "moveable"
        number, steps = int(state.counts[0].passes), int(state.counts[0].steps)
        if trace:
            trace(Pass(number, in_data_units(state.y), in_data_units(state.target), tuple(status), sweep, steps))

    if not greedy.finish_search(state, grid, bins, veto if rules else None, observe if trace else None):
        warnings.warn(
            f"improve stopped after {state.counts[0].passes:,} passes with points still moveable; raise tol.",
            ShapedensWarning,
            stacklevel=2,
        )
    return result(state.y)


def _as_mask(movable: ArrayLike, length: int) -> Mask:
    mask = np.asarray(movable)
    if mask.dtype != bool or mask.shape != (length,):
        raise ShapedensError(f"movable must be {length} booleans; got {mask.dtype} of shape {mask.shape}.")
    return mask
