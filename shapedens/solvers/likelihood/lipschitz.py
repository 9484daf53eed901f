"""The Lipschitz estimators of Carando, Fraiman and Groisman (2007): checks, units and the choice of κ."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, Protocol

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.base.errors import ShapedensError
from shapedens.data.folds import Fold
from shapedens.data.points import WeightedPoints
from shapedens.densities.joint.frame import WILD, Frame
from shapedens.solvers.likelihood.line import fit_line
from shapedens.solvers.likelihood.orientation import require_distinct
from shapedens.solvers.likelihood.roughness import Choice, Fitter, Folds, choose, typical_height, unrounded_points
from shapedens.solvers.solution import Solution
from shapedens.spec.constraints.likelihood import Lipschitz

# By the number of columns: the most distinct points, and the most that a fold of cross-validation trains on.
PLMLE_LIMITS = {1: (20_000_000, 1000), 2: (200_000, 1500), 3: (10_000, 500), 4: (3000, 200), 5: (600, 80)}
CONES_LIMITS = {1: (20_000_000, 1000), 2: (3000, 320)}

_ROUGH_TOLERANCE = 1e-5  # on the mean log-likelihood of a fit that is only to be scored


class LipschitzProblem(Protocol):
    """Distinct points and their masses, ready to be fitted at any κ."""

    details: dict[str, int]

    def fit(self, kappa: float, tolerance: float = ...) -> tuple[Any, bool]:
        """The density, and whether it converged."""


Setup = Callable[[Floats, Floats], LipschitzProblem]  # of the points and their masses


class LineProblem:
    def __init__(self, points: Floats, masses: Floats, scale: Floats, cones: bool) -> None:
        self.points, self.masses, self.unit, self.cones = points, masses, float(scale[0]), cones
        self.details: dict[str, int] = {}

    def fit(self, kappa: float, tolerance: float = 1e-12) -> tuple[Any, bool]:
        return fit_line(self.points, self.masses, kappa, self.unit, self.cones, tolerance)


def plmle(sample: WeightedPoints, constraint: Lipschitz, *, folds: Folds) -> Solution:
    """The most likely Lipschitz density that is linear between the points, or on their Delaunay simplices."""
    return _solve(sample, constraint, folds, "plmle", PLMLE_LIMITS)


def cones(sample: WeightedPoints, constraint: Lipschitz, *, folds: Folds) -> Solution:
    """The most likely of all Lipschitz densities, which is the highest of a cone at each point."""
    if constraint.norm != 2:
        raise ShapedensError("method 'cones' takes only norm=2; got norm='inf', which method 'plmle' takes.")
    return _solve(sample, constraint, folds, "cones", CONES_LIMITS)


def _set_up(method: str, constraint: Lipschitz, scale: Floats, points: Floats, masses: Floats) -> LipschitzProblem:
    if points.ndim == 1:
        return LineProblem(points, masses, scale, cones=method == "cones")
    from shapedens.solvers.likelihood.joint import ConeProblem, MeshProblem

    if method == "cones":
        return ConeProblem(points, masses, scale)
    return MeshProblem(points, masses, scale, euclidean=constraint.norm == 2)


def _solve(
    sample: WeightedPoints, constraint: Lipschitz, folds: Folds, method: str, limits: dict[int, tuple[int, int]]
) -> Solution:
    dim = sample.dim
    if dim not in limits:
        other = f" Method 'plmle' takes up to {max(PLMLE_LIMITS)}." if dim in PLMLE_LIMITS else ""
        raise ShapedensError(f"method {method!r} takes at most {max(limits)} columns; got {dim}.{other}")
    most, most_in_fold = limits[dim]
    points, masses = sample.tally
    require_distinct(points)
    if len(points) > most:
        raise ShapedensError(
            f"method {method!r} takes at most {most:,} distinct points in {dim} dimension{'s' * (dim > 1)}; "
            f"got {len(points):,}. Round the data or take a subsample"
            + (", or use method 'plmle'." if len(points) <= PLMLE_LIMITS[dim][0] else ".")
        )
    scale = _scale(points, masses, constraint, dim)
    setup = partial(_set_up, method, constraint, scale)
    problem = setup(points, masses)
    kappa, how, notes = constraint.kappa, "given", tuple[str, ...]()
    if kappa is None:
        kappa, (_, how, notes) = _cross_validate(
            sample, folds(10 if dim == 1 and len(sample) < 500 else 5), scale, setup, most_in_fold
        )
    density, converged = problem.fit(kappa)

    details: dict[str, float | int | str] = {"κ": kappa, "κ chosen by": how}
    if dim == 1:
        notes += ("A Lipschitz estimate zigzags at its steepest slope, so its small peaks are not features.",)
    if (scale != 1).any():
        details["Scale"] = ", ".join(f"{unit:.4g}" for unit in scale)
        if dim == 1:
            details["κ in the data's units"] = kappa / float(scale[0]) / float(scale[0])
        notes += ("κ applies to the data divided by the scale. Pass fit.constraint to use both again.",)
    filled = replace(constraint, kappa=kappa, scale=tuple(scale.tolist()))
    return Solution(density, filled, converged, details=details | problem.details, notes=notes)


def _scale(points: Floats, masses: Floats, constraint: Lipschitz, dim: int) -> Floats:
    """What each column is divided by. A standard deviation leaves out wild values, which swamp it."""
    if isinstance(constraint.scale, tuple) and len(constraint.scale) != dim:
        raise ShapedensError(
            f"Lipschitz: scale must be one number, or one for each of the {dim} column{'s' * (dim > 1)}; "
            f"got {constraint.scale!r}."
        )
    if constraint.scale is not None or constraint.kappa is not None:
        return np.full(dim, constraint.scale or 1.0)
    columns = points.reshape(len(points), -1)
    frame = Frame.around(columns)
    deviations = []
    for column in frame.inward(columns).T:
        near = np.abs(column) < WILD
        shares, column = masses[near] / masses[near].sum(), column[near]
        variance = shares @ (column - shares @ column) ** 2
        deviations.append(np.sqrt(variance * masses.sum() / (masses.sum() - 1)))
    return frame.units * deviations


def _cross_validate(
    sample: WeightedPoints, folds: list[Fold], scale: Floats, setup: Setup, most_in_fold: int
) -> tuple[float, Choice]:
    guess = _typical_slope(unrounded_points(sample, folds), scale)

    def fitter(points: Floats, masses: Floats) -> Fitter:
        problem = setup(points, masses)
        return lambda candidate: problem.fit(guess * 2**candidate, _ROUGH_TOLERANCE)[0]

    choice = choose(folds, most_in_fold, fitter, "κ")
    return guess * 2**choice.candidate, choice


def _typical_slope(points: Floats, scale: Floats) -> float:
    """The typical height of the density of points / scale, over the width that goes with that height."""
    if points.ndim == 1:
        return (typical_height(points) * float(scale[0])) ** 2
    frame = Frame.around(points)
    stretch = frame.units / scale
    height = typical_height(frame.inward(points))
    return float(height ** (1 + 1 / len(scale)) / stretch.prod() / stretch.min())
