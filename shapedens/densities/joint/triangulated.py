"""A density that is linear on each simplex of a mesh."""

from functools import cached_property
from itertools import combinations

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.densities.base import Density
from shapedens.densities.joint.frame import Frame, in_row_order
from shapedens.densities.joint.mesh import Mesh


class TriangulatedDensity(Density):
    """`heights` at the vertices of a mesh that is laid out in `frame`, scaled to integrate to 1."""

    def __init__(self, frame: Frame, mesh: Mesh, heights: Floats) -> None:
        self.frame, self.mesh, self.dim = frame, mesh, mesh.vertices.shape[1]
        self.unscaled, self.heights = heights, heights / (heights @ mesh.hat_volumes * frame.volume)

    @property
    def vertices(self) -> Floats:
        return self.frame.outward(self.mesh.vertices)

    @cached_property
    def modes(self) -> Floats:
        simplices = self.mesh.simplices
        around = np.zeros(len(self.heights))
        np.maximum.at(around, simplices, self.heights[simplices].max(axis=1, keepdims=True))
        return in_row_order(self.vertices[self.heights == around])

    def seams(self) -> Floats:
        """The edges of the mesh, as [edge, end, axis]."""
        pairs = self.mesh.simplices[:, list(combinations(range(self.dim + 1), 2))].reshape(-1, 2)
        return self.vertices[np.unique(np.sort(pairs), axis=0)]

    def integral_of_square(self) -> float:
        corners = self.heights[self.mesh.simplices]
        means = (corners.sum(axis=1) ** 2 + (corners**2).sum(axis=1)) / ((self.dim + 1) * (self.dim + 2))
        return float(means @ self.mesh.volumes * self.frame.volume)

    def _pdf(self, t: Floats) -> Floats:
        simplex, shares, _ = self.mesh.locate(self.frame.inward(t))
        return (self.heights[self.mesh.simplices[simplex]] * shares).sum(axis=1)

    def _rvs(self, count: int, rng: np.random.Generator) -> Floats:
        """One corner's hat on one simplex is a Dirichlet distribution with a 2 at that corner."""
        masses = (self.heights[self.mesh.simplices] * self.mesh.volumes[:, None]).ravel()
        simplex, corner = np.divmod(rng.choice(len(masses), count, p=masses / masses.sum()), self.dim + 1)
        shares = rng.standard_exponential((count, self.dim + 1))
        shares[np.arange(count), corner] += rng.standard_exponential(count)
        shares /= shares.sum(axis=1, keepdims=True)
        return self.frame.outward(np.einsum("pc,pca->pa", shares, self.mesh.vertices[self.mesh.simplices[simplex]]))
