"""The Lipschitz problems in several dimensions, each set in a frame that its solver is comfortable in."""

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.data.points import WeightedPoints
from shapedens.densities.joint.cone_cells import Arcs
from shapedens.densities.joint.cones import ConeDensity
from shapedens.densities.joint.frame import Frame
from shapedens.densities.joint.triangulated import TriangulatedDensity
from shapedens.solvers.likelihood.delaunay import require_volume, triangulate
from shapedens.solvers.likelihood.orientation import orientation
from shapedens.solvers.likelihood.plane import STRAIGHT, place_apexes, solve_cones
from shapedens.solvers.likelihood.simplicial import GradientBounds, solve_mesh


def _in_frame(points: Floats, masses: Floats) -> tuple[Frame, Floats, Floats]:
    """A frame, and the points sorted within it: the same for data that are moved, scaled or mirrored."""
    frame = Frame.around(points)
    frame = Frame(frame.centre, frame.units * orientation(points, masses))
    turned = WeightedPoints(frame.inward(points), masses)
    return frame, turned.ordered, turned.ordered_weights


class MeshProblem:
    def __init__(self, points: Floats, masses: Floats, scale: Floats, euclidean: bool) -> None:
        self.frame, inside, masses = _in_frame(points, masses)
        stretch = np.abs(self.frame.units) / scale
        self.mesh, self.masses = triangulate(inside, masses, stretch, self.frame.resolution(inside))
        self.bounds = GradientBounds(self.mesh, stretch / stretch.max(), euclidean)
        self.per_kappa = float(stretch.prod() * stretch.max())
        self.details = {"Simplices": len(self.mesh.simplices)}

    def fit(self, kappa: float, tolerance: float = 1e-7) -> tuple[TriangulatedDensity, bool]:
        heights, converged = solve_mesh(self.bounds, self.masses, kappa * self.per_kappa, tolerance)
        return TriangulatedDensity(self.frame, self.mesh, heights), converged


class ConeProblem:
    def __init__(self, points: Floats, masses: Floats, scale: Floats) -> None:
        frame, inside, masses = _in_frame(points, masses)
        require_volume(inside)
        # Cones are round, so this frame must shrink both columns of points / scale alike.
        stretch = np.abs(frame.units) / scale
        narrowing = stretch / stretch.max()
        self.frame = Frame(frame.centre, frame.units / narrowing)
        self.apexes, self.masses = place_apexes(inside, masses, narrowing)
        self.margin = float(4 * STRAIGHT + 4 * frame.resolution(inside).min()) * narrowing
        self.per_kappa = float(stretch.max() ** 3)
        self.details = {"Cones": len(self.masses)}
        self._solved: dict[float, Arcs] = {}

    def fit(self, kappa: float, tolerance: float = 1e-9) -> tuple[ConeDensity, bool]:
        nearest = min(self._solved, key=lambda other: abs(np.log(other / kappa)), default=0.0)
        slope = kappa * self.per_kappa
        arcs, converged = solve_cones(self.apexes, self.masses, slope, tolerance, self._solved.get(nearest))
        self._solved[kappa] = arcs
        return ConeDensity(self.frame, self.apexes, arcs, self.margin), converged
