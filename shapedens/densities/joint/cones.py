"""A density in the plane that is the highest of a set of cones, on a convex hull."""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.base.jit import batches, compiled
from shapedens.densities.base import Density
from shapedens.densities.joint.cone_cells import HIGH, LOW, Apexes, Arcs
from shapedens.densities.joint.frame import Frame, in_row_order


class ConeDensity(Density):
    """max (ρᵢ − ‖x − Xᵢ‖)⁺ within `frame`, scaled to integrate to 1. The hull has a `margin` on each axis."""

    dim = 2

    def __init__(self, frame: Frame, apexes: Apexes, arcs: Arcs, margin: Floats) -> None:
        self.frame, self.arcs, self.hull, self.margin = frame, arcs, apexes.hull, margin
        self.points, self.normals = apexes.points, apexes.normals
        centre = np.abs(apexes.points).sum(axis=1).argmin()
        self.limits = (
            apexes.clearances[centre] + apexes.normals @ apexes.points[centre] + np.abs(apexes.normals) @ margin
        )
        self.volumes = arcs.areas_and_volumes()[1].clip(0)
        self.slope = 1 / (self.volumes.sum() * frame.volume)

    @cached_property
    def modes(self) -> Floats:
        return in_row_order(self.frame.outward(self.points))

    def seams(self) -> Floats:
        """The boundaries of the cells, as [arc, place along it, axis]."""
        arcs = self.arcs[self.arcs.rivals < self.arcs.owners]
        offsets = arcs.offsets(np.linspace(arcs.table[LOW], arcs.table[HIGH], 25))
        return self.frame.outward(self.points[arcs.owners] + offsets).swapaxes(0, 1)

    def integral_of_square(self) -> float:
        return self.arcs.integral_of_square() * self.slope**2 * self.frame.volume

    def _pdf(self, t: Floats) -> Floats:
        places, heights = self.frame.inward(t), np.empty(len(t))
        x, y = np.ascontiguousarray(self.points.T)
        tables = (x, y, self.arcs.radii, self.normals, self.limits)
        for batch in batches(len(t), len(x)):
            _highest(*tables, places[batch], heights[batch])
        return self.slope * heights

    def _rvs(self, count: int, rng: np.random.Generator) -> Floats:
        """A sector by its mass, then a ray within it, then a distance along the ray."""
        chosen = rng.choice(len(self.volumes), count, p=self.volumes / self.volumes.sum())
        arcs = self.arcs[chosen]
        s = _draw(lambda stop: arcs.areas_and_volumes(stop)[1], arcs.table[LOW], arcs.table[HIGH], rng)
        rays = arcs.offsets(s)
        fall = np.hypot(*rays.T) / arcs.radii[arcs.owners]
        shares = _draw(lambda u: u * u * (3 - 2 * fall * u), np.zeros(count), np.ones(count), rng)
        return self.frame.outward(self.points[arcs.owners] + shares[:, None] * rays)


def _draw(mass: Callable[[Floats], Floats], low: Floats, high: Floats, rng: np.random.Generator) -> Floats:
    """A draw between each `low` and `high`, by bisection of the `mass` that lies below a place."""
    target, width = rng.random(len(low)) * mass(high), high - low
    for _ in range(32):
        width = width / 2
        low = low + width * (mass(low + width) < target)
    return low + width * rng.random(len(low))


@compiled
def _highest(x: Floats, y: Floats, radii: Floats, normals: Floats, limits: Floats, places: Floats, out: Floats) -> None:
    for p in range(len(places)):
        px, py = places[p, 0], places[p, 1]
        inside, height = True, 0.0
        for edge in range(len(limits)):
            along_x, along_y = normals[edge, 0] * px, normals[edge, 1] * py
            inside &= along_x + along_y <= limits[edge] + 1e-15 * (abs(along_x) + abs(along_y))
        for i in range(len(radii) if inside else 0):
            square, room = (x[i] - px) ** 2 + (y[i] - py) ** 2, radii[i] - height
            if room > 0 and square < room * room:
                height = radii[i] - math.sqrt(square)
        out[p] = height
