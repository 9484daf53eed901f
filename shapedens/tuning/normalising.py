"""The scale z = asinh((x − center) / spread) on which standardised points are most like a *reference* density.

The reference is a normal, which makes the fit Johnson's S_U distribution. With one abrupt edge it is half of a normal
that is centred on the edge, and between two edges it is uniform. Reflected kernels leave each of these in its family.
"""

import math
from typing import NamedTuple

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.base.jit import accumulate, compiled
from shapedens.densities.gaussian_sums import log_positive

_CLOSE_ENOUGH = 0.01  # a gain in log likelihood


class KernelScale(NamedTuple):
    """The two parameters of that scale."""

    center: float
    spread: float

    def at(self, x: float) -> float:
        return math.asinh((x - self.center) / self.spread)

    def at_ends(self, ends: tuple[float, float]) -> tuple[float, float]:
        return self.at(ends[0]), self.at(ends[1])

    def forward(self, x: Floats) -> Floats:
        return np.arcsinh((x - self.center) / self.spread)

    def stretch(self, x: float) -> float:
        """dx / dz."""
        return math.hypot(self.spread, x - self.center)

    def straightened(self, bend: float) -> "KernelScale":
        """The scale with a share `bend` of this one's curvature at the median."""
        return KernelScale(self.center, math.hypot(self.spread, self.stretch(0.0) * math.sqrt(bend**-2 - 1)))


def point_table(points: Floats, shares: Floats) -> Floats:
    """The table that `fit_reference` reads: the points, their shares, their gaps to the nearest, and room for z."""
    table, gaps = np.zeros((4, len(points))), points[1:] - points[:-1]
    table[0], table[1] = points, shares
    if len(gaps):
        table[2, 0], table[2, 1:-1], table[2, -1] = gaps[0], np.minimum(gaps[1:], gaps[:-1]), gaps[-1]
    return table


@compiled
def fit_reference(table: Floats, center: float, spread: float, edges: tuple[float, float]) -> tuple[float, ...]:
    """The reference's middle and standard deviation, and the means of log dz/dx and dz/dx. Fills in z.

    The middle and z are measured from the median's z. The log takes each point as blurred by a tenth of its gap, or a
    scale that collapsed on it would be infinitely likely.
    """
    origin = math.asinh(-center / spread)
    mean = square = log_jacobian = jacobian = 0.0
    for i in range(table.shape[1]):
        u, share, blur = (table[0, i] - center) / spread, table[1, i], 0.1 * table[2, i] / spread
        cosh = math.sqrt(1 + u * u)
        far = math.copysign(log_positive(abs(u) + cosh), u)  # unlike the C library's asinh, this vectorises
        z = table[3, i] = (far if abs(u) > 1e-4 else u - u * u * u * (1 / 6)) - origin
        mean, square = accumulate(mean, share * z), accumulate(square, share * z * z)
        log_jacobian = accumulate(log_jacobian, -0.5 * share * log_positive(1 + u * u + blur * blur))
        jacobian = accumulate(jacobian, share / cosh)
    low, high = math.asinh((edges[0] - center) / spread) - origin, math.asinh((edges[1] - center) / spread) - origin
    middle = low if low > -math.inf else high if high < math.inf else mean
    sd = math.sqrt(square - 2 * middle * mean + middle * middle)
    if high - low < math.inf:
        middle, sd = (low + high) / 2, (high - low) / math.sqrt(12.0)
    return middle, sd, log_jacobian - math.log(spread), jacobian / spread


@compiled
def _expand_loss(
    table: Floats, size: float, center: float, spread: float, edges: tuple[float, float]
) -> tuple[float, ...]:
    """The loss at center + p · spread and spread · exp(q): its value, gradient and Hessian at p = q = 0.

    It is the negative log likelihood, with a penalty on bending that is worth a few observations. Relative to its width
    at the median, a kernel at x has a squared width of (1 + skew · x)² + (tails · x)². The derivatives are central
    differences on a square of nine points.
    """
    value = slope_p = slope_q = pp = qq = pq = 0.0
    d = 0.02
    for k in range(9):
        p, q = k // 3 - 1.0, k % 3 - 1.0
        moved, grown = center + p * d * spread, spread * math.exp(q * d)
        _, sd, log_jacobian, _ = fit_reference(table, moved, grown, edges)
        square = moved * moved + grown * grown
        skew, tails, log_square = moved / square, grown / square, math.log(square)
        penalty = 2 * math.log((1 + 4 * skew * skew) * (1 + tails * tails)) + 0.15 * log_square * log_square
        loss = size * (math.log(sd) - log_jacobian) + penalty
        on_p_axis, on_q_axis = (1 - q * q) * loss, (1 - p * p) * loss
        value, slope_p, slope_q = value + (1 - p * p) * on_p_axis, slope_p + p * on_p_axis, slope_q + q * on_q_axis
        pp, qq, pq = pp + (3 * p * p - 2) * on_p_axis, qq + (3 * q * q - 2) * on_q_axis, pq + p * q * loss
    return value, slope_p / (2 * d), slope_q / (2 * d), pp / (d * d), qq / (d * d), pq / (4 * d * d)


def most_likely_scale(
    table: Floats, size: float, edges: tuple[float, float], limits: tuple[float, float], start: float
) -> KernelScale:
    """By damped Newton steps from a centre at `start`, which is kept within `limits`.

    Mirrored data take mirrored steps, so the results agree to rounding however early the search stops.
    """
    center = min(max(start, limits[0]), limits[1])
    spread = 1 + abs(center - start)
    here = _expand_loss(table, size, center, spread, edges)
    for _ in range(60):
        loss, slope_p, slope_q, pp, qq, pq = here
        if (center == limits[0] and slope_p >= 0) or (center == limits[1] and slope_p <= 0):
            slope_p, pp, pq = 0.0, 1.0, 0.0
        least_curvature = (pp + qq) / 2 - math.hypot((pp - qq) / 2, pq)
        damping = max(-least_curvature, 0.0) + 0.3 * math.hypot(slope_p, slope_q) + 1e-3
        pp, qq = pp + damping, qq + damping
        p, q = (pq * slope_q - qq * slope_p) / (pp * qq - pq * pq), (pq * slope_p - pp * slope_q) / (pp * qq - pq * pq)
        while -(p * slope_p + q * slope_q) > _CLOSE_ENOUGH:
            moved, grown = min(max(center + p * spread, limits[0]), limits[1]), spread * math.exp(q)
            if (here := _expand_loss(table, size, moved, grown, edges))[0] < loss:
                center, spread = moved, grown
                break
            p, q = p / 2, q / 2
        else:
            break
    return KernelScale(center, spread)
