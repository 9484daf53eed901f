"""The Delaunay triangulation, made safe for grids, near-ties and far outliers.

It is the convex hull of the points projected stereographically onto a sphere, less the facets at the pole.
The usual paraboloid gives the same simplices, but there one far point costs all the others their digits.
"""

import numpy as np
from scipy.spatial import ConvexHull, KDTree, QhullError

from shapedens.base.arrays import Floats, Ints, Mask
from shapedens.base.errors import ShapedensError, TooLittleData
from shapedens.densities.joint.mesh import Mesh, hat_gradients

_NARROWEST = 1e-3  # the least weight of a column in the distance, relative to the greatest
_FLAT = 1e-7  # a simplex thinner than this, relative to its shortest edge, has no volume to speak of
_SHORTEST = 2.0**-18  # points closer than this in every column count as one
_FARTHEST = 1e4  # radii of the sphere, within which points keep their digits


def require_volume(points: Floats) -> None:
    """Refuse points, in a frame, that lie too close to one hyperplane to be triangulated."""
    rows = np.column_stack((points, np.ones(len(points))))
    singular = np.linalg.svd(rows / np.abs(rows).max(axis=1, keepdims=True), compute_uv=False)
    if len(singular) < rows.shape[1] or singular[-1] < 10 * _FLAT * singular[0]:
        raise TooLittleData(
            f"The columns are collinear: to within {10 * _FLAT:g} of their spread, the points lie on one "
            f"{'line' if points.shape[1] == 2 else 'plane'}. Drop a column, or replace it by its residuals."
        )


def triangulate(points: Floats, masses: Floats, stretch: Floats, resolution: Floats) -> tuple[Mesh, Floats]:
    """The mesh for the distances between points · stretch, and the mass at each of its vertices.

    A point that cannot be told from its neighbours gives its mass to the nearest vertex.
    """
    require_volume(points)
    simplices, neighbours = _without_near_ties(points, (stretch / stretch.max()).clip(_NARROWEST))
    # Each simplex is measured from its corner nearest the origin, which has the most digits.
    first = np.abs(points).max(axis=1)[simplices].argmin(axis=1)
    rows = np.arange(len(simplices))
    simplices[rows, first], simplices[:, 0] = simplices[:, 0].copy(), simplices[rows, first]
    gradients, volumes = hat_gradients(points, simplices)
    thickness = np.where(volumes > 0, 1 / np.sqrt((gradients**2).sum(axis=0).max(axis=0)), 0)
    flat = _flat_on_hull(points, simplices, neighbours, thickness, resolution)
    margin = float(thickness[flat].max(initial=0) + 4 * resolution.min())
    simplices, gradients, volumes = simplices[~flat], gradients.compress(~flat, axis=2), volumes[~flat]

    used = np.bincount(simplices.ravel(), minlength=len(points)) > 0
    mesh = Mesh(points[used], (np.cumsum(used) - 1)[simplices], gradients, volumes, margin)
    if used.all():
        return mesh, masses
    mesh.margin = 1e-3
    outside = mesh.locate(points[~used])[2].max()
    if outside > mesh.margin:
        raise _too_uneven()
    mesh.margin = margin + 2 * outside
    nearest = KDTree(mesh.vertices).query(points[~used])[1]
    return mesh, masses[used] + np.bincount(nearest, masses[~used], len(mesh.vertices))


def _without_near_ties(points: Floats, stretch: Floats) -> tuple[Ints, Ints]:
    """Triangulate, leave out one end of each edge that is too short, and repeat until there is none."""
    kept = np.arange(len(points))
    first, second = np.triu_indices(points.shape[1] + 1, 1)
    while True:
        simplices, neighbours = _simplices(points[kept], stretch)
        corners = kept[simplices.T]
        short = np.ones(corners[first].shape, dtype=bool)
        for column in points.T:
            at_corners = column[corners]
            short &= np.abs(at_corners[first] - at_corners[second]) < _SHORTEST
        if not short.any():
            return corners.T.copy(), neighbours
        kept = np.setdiff1d(corners, np.maximum(corners[first], corners[second])[short])


def _simplices(points: Floats, stretch: Floats) -> tuple[Ints, Ints]:
    """The simplices, and the neighbours of each; -1 stands for the outside."""
    count, dim = points.shape
    squares = ((points * stretch) ** 2).sum(axis=1)
    radius = max(1.0, np.sqrt(np.partition(squares, -2)[-2]) / _FARTHEST)
    squares /= radius**2
    # Points of a grid share their spheres. A tiny, fixed change of each height settles those ties in a way
    # that neighbouring cells agree on.
    squares += max(1e-10 * stretch.min() ** 2, 1e-13) * np.random.default_rng(0).random(count) * (1 + squares)
    lifted = np.column_stack((points / radius, squares)) / (1 + squares[:, None])
    try:
        hull = ConvexHull(np.vstack((lifted, np.eye(dim + 1)[-1])), qhull_options="Qt Q12")
    except QhullError:
        raise _too_uneven() from None
    finite = (hull.simplices < count).all(axis=1)
    numbers = np.where(finite, np.cumsum(finite) - 1, -1)
    return hull.simplices[finite].astype(np.int64), numbers[hull.neighbors[finite]]


def _flat_on_hull(points: Floats, simplices: Ints, neighbours: Ints, thickness: Floats, resolution: Floats) -> Mask:
    """The flat simplices that can be peeled off from outside. One deeper in holds its faces together."""
    corners = points.T[:, simplices.T]
    shortest = np.abs(corners[:, 1:] - corners[:, :1]).max(axis=0).min(axis=0)
    thin = np.flatnonzero(thickness < _FLAT * shortest + 4 * resolution[simplices[:, 0]])
    gone = np.append(thickness == 0, True)  # the last entry is the outside
    while (exposed := gone[neighbours[thin]].any(axis=1)).any():
        gone[thin[exposed]] = True
        thin = thin[~exposed]
    return gone[:-1]


def _too_uneven() -> ShapedensError:
    return ShapedensError(
        "The points are spread too unevenly to be triangulated: some are about 1e13 times farther apart than "
        "others. Take logarithms of long-tailed columns, or drop values that stand for missing ones."
    )
