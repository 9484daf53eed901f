"""A mesh of simplices: their volumes, their hat functions, and which of them holds a place."""

import math
from functools import cached_property

import numpy as np

from shapedens.base.arrays import Floats, Ints
from shapedens.base.jit import batches, compiled


def hat_gradients(vertices: Floats, simplices: Ints) -> tuple[Floats, Floats]:
    """The gradients [axis, corner, simplex] of the barycentric coordinates, and the volumes.

    The gradients of a simplex that has no volume are not finite.
    """
    dim = vertices.shape[1]
    corners = vertices.T[:, simplices.T]
    edges = corners[:, 1:] - corners[:, :1]
    gradients = np.empty((dim, dim + 1, len(simplices)))
    with np.errstate(divide="ignore", invalid="ignore"):
        if dim == 2:  # LAPACK would take ten times as long over matrices this small
            (a, b), (c, d) = edges
            determinants = a * d - b * c
            gradients[:, 1:] = np.array([[d, -c], [-b, a]]) / determinants
        else:
            matrices = edges.transpose(2, 1, 0).copy()
            determinants = np.linalg.det(matrices)
            matrices[determinants == 0] = np.eye(dim)
            gradients[:, 1:] = np.linalg.inv(matrices).transpose(1, 2, 0) / (determinants != 0)
        gradients[:, 0] = -gradients[:, 1:].sum(axis=1)
    return gradients, np.abs(determinants) / math.factorial(dim)


class Mesh:
    """Simplices, as rows of indices into `vertices`. A place within `margin` of one counts as inside it."""

    def __init__(self, vertices: Floats, simplices: Ints, gradients: Floats, volumes: Floats, margin: float) -> None:
        self.vertices, self.simplices, self.margin = vertices, simplices, margin
        self.gradients, self.volumes = gradients, volumes

    @cached_property
    def hat_volumes(self) -> Floats:
        """The integral of the function that is 1 at a vertex, 0 at the others, and linear between."""
        corners = self.simplices.shape[1]
        return np.bincount(self.simplices.ravel(), self.volumes.repeat(corners), len(self.vertices)) / corners

    @cached_property
    def _tree(self) -> tuple[Ints, Floats, Floats]:
        """The simplex at each leaf of a tree of bounding boxes, whose node k has children 2k and 2k + 1."""
        corners = self.vertices[self.simplices]
        middles = corners.mean(axis=1)
        leaves = 1 << (len(middles) - 1).bit_length()
        order = np.arange(leaves) * len(middles) // leaves  # some simplices fill two leaves
        for level in range(leaves.bit_length() - 1):
            nodes = order.reshape(1 << level, -1)
            halved = np.argpartition(middles[nodes, level % middles.shape[1]], nodes.shape[1] // 2, axis=1)
            order = np.take_along_axis(nodes, halved, axis=1).ravel()
        lows, highs = [corners.min(axis=1)[order]], [corners.max(axis=1)[order]]
        while len(lows[0]) > 1:
            lows.insert(0, np.minimum(lows[0][::2], lows[0][1::2]))
            highs.insert(0, np.maximum(highs[0][::2], highs[0][1::2]))
        return order, np.concatenate([lows[0], *lows]), np.concatenate([highs[0], *highs])

    def locate(self, places: Floats) -> tuple[Ints, Floats, Floats]:
        """Each place's simplex, its barycentric coordinates (0 outside the mesh), and how far out it is."""
        found = np.zeros(len(places), dtype=np.int64)
        shares, outside = np.zeros((len(places), self.simplices.shape[1])), np.empty(len(places))
        tables = (self.vertices, self.simplices, self.gradients, *self._tree, self.margin)
        for batch in batches(len(places), 2000):
            _locate(*tables, np.ascontiguousarray(places[batch]), found[batch], shares[batch], outside[batch])
        shares = shares.clip(0)
        return found, shares / shares.sum(axis=1, keepdims=True).clip(1e-300), outside


@compiled
def _locate(
    vertices: Floats,
    simplices: Ints,
    gradients: Floats,
    order: Ints,
    lows: Floats,
    highs: Floats,
    margin: float,
    places: Floats,
    found: Ints,
    shares: Floats,
    outside: Floats,
) -> None:
    dim = places.shape[1]
    stack, trial, steepness = np.empty(64, dtype=np.int64), np.empty(dim + 1), np.empty(dim + 1)
    for p in range(len(places)):
        allowed = margin
        for axis in range(dim):
            allowed += 1e-14 * abs(places[p, axis])
        outside[p], stack[0], depth = np.inf, 1, 1
        while depth and outside[p] > 0:
            depth -= 1
            node, beyond = stack[depth], 0.0
            for axis in range(dim):
                beyond = max(beyond, lows[node, axis] - places[p, axis], places[p, axis] - highs[node, axis])
            if beyond > allowed:
                continue
            if node < len(order):
                stack[depth], stack[depth + 1] = 2 * node, 2 * node + 1
                depth += 2
                continue
            k = order[node - len(order)]
            noise = 0.0  # in the barycentric coordinates; large for a sliver
            for corner in range(dim + 1):
                trial[corner], steepness[corner] = 1.0 if corner == 0 else 0.0, 0.0
                for axis in range(dim):
                    term = gradients[axis, corner, k] * (places[p, axis] - vertices[simplices[k, 0], axis])
                    trial[corner] += term
                    steepness[corner] += gradients[axis, corner, k] ** 2
                    noise += 1e-15 * abs(term)
            for corner in range(dim + 1):
                beyond = max(beyond, -(trial[corner] + min(noise, 1e-6)) / math.sqrt(steepness[corner]))
            if beyond <= allowed and beyond < outside[p]:
                found[p], outside[p] = k, beyond
                for corner in range(dim + 1):
                    shares[p, corner] = trial[corner]
