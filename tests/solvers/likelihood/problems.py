"""Seeded samples of the kinds that strain a solver, and plain integrals to check the answers with."""

import json
from pathlib import Path

import numpy as np
from scipy.spatial import Delaunay

REFERENCE = Path(__file__).parents[2] / "reference"
LIPSCHITZ = [json.loads(line) for line in (REFERENCE / "lipschitz.jsonl").read_text().splitlines()]

ON_LINE = {
    "normal": lambda rng, n: rng.normal(size=n),
    "cauchy": lambda rng, n: rng.standard_cauchy(n),
    "grid": lambda rng, n: 0.1 * np.arange(n),
    "ties": lambda rng, n: np.append(np.round(2 * rng.normal(size=n)), 0.5),
    "near-ties": lambda rng, n: np.round(2 * rng.normal(size=n)) + 1e-9 * rng.normal(size=n),
    "outlier above": lambda rng, n: np.append(rng.normal(size=n), 1e12),
    "outlier below": lambda rng, n: np.append(rng.normal(size=n), -1e12),
    "clusters": lambda rng, n: rng.normal(size=n) + 1e6 * (np.arange(n) % 2),
}


def grid(side, dim):
    return 0.1 * np.stack(np.meshgrid(*[np.arange(side)] * dim), axis=-1).reshape(-1, dim)


def rotation(rng, dim):
    return np.linalg.qr(rng.normal(size=(dim, dim)))[0]


JOINT = {
    "normal": lambda rng, d: rng.normal(size=(60, d)),
    "simplex": lambda rng, d: rng.normal(size=(d + 1, d)),
    "cauchy": lambda rng, d: rng.standard_cauchy((60, d)),
    "grid": lambda rng, d: grid(8 - d, d),
    "turned grid": lambda rng, d: grid(8 - d, d) @ rotation(rng, d),
    "shaken grid": lambda rng, d: grid(7 - d, d) + 10.0 ** rng.integers(-13, -4) * rng.normal(size=((7 - d) ** d, d)),
    "ties": lambda rng, d: np.round(2 * rng.normal(size=(200, d))),
    "near-ties": lambda rng, d: np.tile(rng.normal(size=(30, d)), (2, 1)) + 1e-10 * rng.normal(size=(60, d)),
    "slivers": lambda rng, d: (rng.normal(size=(60, d)) * [1e-2, *[1] * (d - 1)]) @ rotation(rng, d),
    "clusters": lambda rng, d: rng.normal(size=(60, d)) + 100 * (np.arange(60) % 2)[:, None],
}


def some_weights(rng, size):
    return rng.lognormal(size=size) if rng.random() < 0.5 else None


def integral_on_line(fit):
    """Gauss's rule between the density's corners."""
    knots = fit.estimate.density.knots
    nodes, weights = np.polynomial.legendre.leggauss(6)
    half = np.diff(knots)[:, None] / 2
    return np.sum(half * weights * fit.pdf(knots[:-1, None] + half * (1 + nodes)))


def nodes_on_hull(points, parts):
    """The centroid rule on the hull of points in the plane, each triangle cut into parts² smaller ones."""
    i, j = np.indices((parts, parts)).reshape(2, -1)
    upright, inverted = np.c_[i, j][i + j < parts] + 1 / 3, np.c_[i, j][i + j < parts - 1] + 2 / 3
    shares = np.r_[upright, inverted] / parts
    corners = points[Delaunay(points).simplices]
    edges = corners[:, 1:] - corners[:, :1]
    areas = np.abs(np.linalg.det(edges)) / 2
    return (corners[:, :1] + shares @ edges).reshape(-1, 2), np.repeat(areas / parts**2, parts**2)


def excess_slope(fit, places, kappa, order=2):
    """By how much any two heights differ beyond κ times their distance, as a share of the greatest."""
    rows = places.reshape(len(places), -1)
    heights, distances = fit.pdf(places), np.linalg.norm(rows[:, None] - rows, order, axis=2)
    return np.max(np.abs(heights[:, None] - heights) - kappa * distances * (1 + 1e-7)) / heights.max()
