"""A quadrature rule for densities in several dimensions."""

import numpy as np

from shapedens.base.arrays import Floats


def lattice_rule(draws: Floats, size: int) -> tuple[Floats, Floats]:
    """`size` nodes and their weights, for integrals over the region that holds the rows of `draws`.

    A Kronecker lattice meets straight edges at every offset, where a square grid would meet them at one.
    Each axis is stretched so that half of the nodes follow the mass.
    """
    dim = draws.shape[1]
    golden = np.roots([1, *[0] * (dim - 2), -1, -1]).real.max()
    steps = np.r_[1 / size, golden ** -np.arange(1.0, dim)]
    unit = (np.arange(size)[:, None] + 0.5) * steps % 1
    nodes, weights = np.empty((size, dim)), np.full(size, 1 / size)
    for axis, column in enumerate(draws.T):
        edges = np.quantile(column, np.linspace(0, 1, 17))
        edges[[0, -1]] += np.array([-0.1, 0.1]) * (edges[-1] - edges[0])
        levels = (np.linspace(0, 1, 17) + (edges - edges[0]) / (edges[-1] - edges[0])) / 2
        nodes[:, axis] = np.interp(unit[:, axis], levels, edges)
        cell = (np.searchsorted(levels, unit[:, axis]) - 1).clip(0)
        weights *= (np.diff(edges) / np.diff(levels))[cell]
    return nodes, weights
