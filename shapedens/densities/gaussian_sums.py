"""Sums of Gaussian kernels, in units of the bandwidth: the loops under every kernel estimate.

Many points become few by Gauss quadrature. The points within one bandwidth are replaced by seven weighted
nodes with the same first fourteen moments, which changes a sum of kernels by less than 1e-13 of its mass.
"""

import math

import numpy as np

from shapedens.base.arrays import Floats, Ints
from shapedens.base.jit import accumulate, compiled, lean

REACH = 9.0  # a kernel is below 3e-18 of its peak beyond this many bandwidths
NODES_PER_BOX = 7
ROOT_TWO_PI = math.sqrt(2 * math.pi)


@lean
def exp_negative(z: float) -> float:
    """exp(-z) to 1e-14, for z > -700. Unlike the C library's, it vectorises."""
    z = z if z < 700.0 else 700.0
    halvings = np.floor(z * 1.4426950408889634 + 0.5)
    r = halvings * 0.6931471805599453 - z
    tail = 1 / 720 + r * (1 / 5040 + r * (1 / 40320 + r * (1 / 362880 + r * (1 / 3628800 + r * (1 / 39916800)))))
    series = 1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120 + r * tail)))))
    return series * np.int64((1023 - np.int64(halvings)) << 52).view(np.float64)


@lean
def log_positive(x: float) -> float:
    """log(x) to 1e-15, for a finite x > 1e-300. It vectorises too."""
    bits = np.float64(x).view(np.int64)
    doublings = (bits - 0x3FE6A09E667F3BCD) >> 52  # which leave a number between √½ and √2
    rest = np.int64(bits - (doublings << 52)).view(np.float64)
    s = (rest - 1) / (rest + 1)
    q = s * s
    tail = 1 / 9 + q * (1 / 11 + q * (1 / 13 + q * (1 / 15 + q * (1 / 17))))
    return np.int32(doublings) * 0.6931471805599453 + 2 * s * (1 + q * (1 / 3 + q * (1 / 5 + q * (1 / 7 + q * tail))))


@lean
def first_at_least(points: Floats, place: float) -> int:
    low, high = 0, len(points)
    while low < high:
        middle = (low + high) >> 1
        if points[middle] < place:
            low = middle + 1
        else:
            high = middle
    return low


@lean
def window(points: Floats, place: float, reach: float) -> tuple[int, int, float]:
    """The range of sorted points whose kernels matter at `place`, and the nearest one's squared distance."""
    after = first_at_least(points, place)
    nearest = np.inf
    if after < len(points):
        nearest = points[after] - place
    if after > 0 and place - points[after - 1] < nearest:
        nearest = place - points[after - 1]
    radius = math.sqrt(nearest * nearest + reach * reach) * (1 + 1e-15)
    return first_at_least(points, place - radius), first_at_least(points, place + radius), nearest * nearest


@lean
def hermite_sums(points: Floats, weights: Floats, place: float, reach: float) -> tuple[tuple[float, ...], float]:
    """Derivatives 0 to 5 of the sum of kernels at `place`, Σ w Heₖ(u) φ(u), and d².

    They are divided by φ(d), where d is the distance to the nearest point, and so never underflow.
    """
    low, high, nearest = window(points, place, reach)
    whole_vectors = (high - low + 7) & -8  # a few more kernels are quicker than a remainder taken one by one
    high = min(low + whole_vectors, len(points))
    low = max(high - whole_vectors, 0)
    near, near_weights = points[low:high], weights[low:high]
    s0 = s1 = s2 = s3 = s4 = s5 = 0.0
    for i in range(len(near)):
        u = near[i] - place
        square = u * u
        term = near_weights[i] * exp_negative(0.5 * max(square - nearest, 0.0))
        s0 = accumulate(s0, term)
        s1 = accumulate(s1, term * u)
        s2 = accumulate(s2, term * square)
        s3 = accumulate(s3, term * u * square)
        s4 = accumulate(s4, term * square * square)
        s5 = accumulate(s5, term * u * square * square)
    return (s0, s1, s2 - s0, s3 - 3 * s1, s4 - 6 * s2 + 3 * s0, s5 - 10 * s3 + 15 * s1), nearest


@lean
def next_node(points: Floats, place: float, step: float, pad: float, end: float) -> float:
    """The next multiple of `step`, skipping stretches farther than `pad` from every point."""
    after = first_at_least(points, place - pad)
    if after == len(points):
        return end
    ahead = max(place, points[after] - pad - step)
    return min(max((np.floor(ahead / step + 0.25) + 1) * step, place + 2e-16 * abs(place)), end)


@compiled
def log_kernel_sums(points: Floats, weights: Floats, places: Floats, reach: float, out: Floats) -> None:
    """log Σ w exp(−(t − x)² / 2) at each place t, without underflow at any distance."""
    for j in range(len(places)):
        low, high, nearest = window(points, places[j], reach)
        near, near_weights = points[low:high], weights[low:high]
        total = 0.0
        for i in range(len(near)):
            u = near[i] - places[j]
            total = accumulate(total, near_weights[i] * exp_negative(0.5 * max(u * u - nearest, 0.0)))
        out[j] = (math.log(total) if total > 0 else 0.0) - 0.5 * nearest


@compiled
def _recurrences(points: Floats, weights: Floats, starts: Ints, stops: Ints, jacobi: Floats) -> None:
    """Stieltjes' procedure: the Jacobi matrix of the points of each box, measured from the box's first."""
    for box in range(len(starts)):
        x, w = points[starts[box] : stops[box]], weights[starts[box] : stops[box]]
        previous, current = np.empty(len(x)), np.empty(len(x))
        for i in range(len(x)):
            previous[i], current[i] = 0.0, 1.0
        last_norm = np.inf
        for k in range(jacobi.shape[1]):
            norm = moment = 0.0
            for i in range(len(x)):
                norm = accumulate(norm, w[i] * current[i] ** 2)
                moment = accumulate(moment, w[i] * current[i] ** 2 * (x[i] - x[0]))
            diagonal, squared = moment / norm, norm / last_norm
            if k > 0 and not squared > 1e-18:  # no more distinct points
                break
            jacobi[box, k, k] = diagonal
            if k > 0:
                jacobi[box, k, k - 1] = math.sqrt(squared)
            for i in range(len(x)):
                previous[i], current[i] = (
                    current[i],
                    (x[i] - x[0] - diagonal) * current[i] - squared * previous[i],
                )
            last_norm = norm


def box_starts(points: Floats, width: float) -> np.ndarray:
    """Where each occupied box of a regular grid begins among sorted points, and where the last ends."""
    boxes = np.floor(points / width)
    return np.concatenate(([0], np.flatnonzero(boxes[1:] != boxes[:-1]) + 1, [len(points)]))


def gauss_nodes(points: Floats, weights: Floats, starts: Ints, stops: Ints, count: int) -> tuple[Floats, Floats]:
    """For each run of points, `count` nodes with its first 2 · count moments: offsets from its first, and shares."""
    jacobi = np.zeros((len(starts), count, count))
    _recurrences(points, weights, starts, stops, jacobi)
    offsets, vectors = np.linalg.eigh(jacobi)
    return offsets, vectors[:, 0, :] ** 2


def compress(points: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Sorted nodes and weights, few to a bandwidth, whose kernels sum to those of the sorted points."""
    edges = box_starts(points, 1.0)
    sizes = np.diff(edges)
    crowded = sizes > 2 * NODES_PER_BOX
    if not crowded.any():
        return points, weights
    starts = edges[:-1][crowded]
    offsets, shares = gauss_nodes(points, weights, starts, edges[1:][crowded], NODES_PER_BOX)
    masses = np.add.reduceat(weights, edges[:-1])[crowded]
    kept, used = np.repeat(~crowded, sizes), shares > 0
    nodes = np.concatenate((points[kept], (points[starts, None] + offsets)[used]))
    order = np.argsort(nodes, kind="stable")
    return nodes[order], np.concatenate((weights[kept], (masses[:, None] * shares)[used]))[order]


def cover(points: Floats, step: float, reach: float = REACH) -> Floats:
    """The multiples of `step` within `reach` of a sorted point: a grid that skips empty stretches."""
    breaks = np.flatnonzero(np.diff(points) > 2 * (reach + step))
    first = np.floor((points[np.concatenate(([0], breaks + 1))] - reach) / step)
    counts = (np.ceil((points[np.concatenate((breaks, [-1]))] + reach) / step) - first + 1).astype(np.int64)
    return step * (np.repeat(first - (np.cumsum(counts) - counts), counts) + np.arange(counts.sum()))


def lattice(lower: float, upper: float, step: float) -> tuple[float, float]:
    """A step of at most `step`, and one node, of a lattice that reflection at the bounds maps onto itself."""
    if math.isfinite(upper - lower):
        step = (upper - lower) / math.ceil((upper - lower) / step)
    return step, step / 2 + (lower if lower > -math.inf else upper if upper < math.inf else 0.0)


def cover_between(points: Floats, lower: float, upper: float, step: float, reach: float) -> tuple[Floats, float]:
    """The nodes of such a lattice that are near a sorted point, and its step."""
    step, node = lattice(lower, upper, step)
    nodes = cover(points - node, step, reach) + node
    return nodes[(nodes > lower) & (nodes < upper)], step
