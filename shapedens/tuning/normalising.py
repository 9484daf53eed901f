"""The scale asinh((x − center) / spread) on which standardised points are most like a *reference* density.

The reference is a normal, which makes the fit Johnson's S_U distribution. With one abrupt edge it is half of a normal
that is centred on the edge, and between two edges it is uniform. Reflected kernels leave each of these in its family.
"""

import math

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.base.jit import accumulate, compiled, inner, lean
from shapedens.densities.gaussian_sums import log_positive

_DIFFERENCE = 0.02  # the step of the finite differences
_BLUR = 0.1  # of the gap to the nearest point
_CLOSE_ENOUGH = 0.01  # a gain in log likelihood


@lean
def stretch(x: float, center: float, spread: float) -> float:
    """asinh((x − center) / spread). Unlike the C library's, it vectorises."""
    u = (x - center) / spread
    far = math.copysign(log_positive(abs(u) + math.sqrt(1 + u * u)), u) if abs(u) < 1e150 else u * math.inf
    return far if abs(u) > 1e-4 else u - u * u * u * (1 / 6)


@inner
def _blurs(points: Floats) -> Floats:
    """Each point is blurred toward its neighbour, or a scale that collapsed on it would be infinitely likely."""
    blurs, last = np.empty(len(points)), len(points) - 1
    for i in range(len(points)):
        gap = min(points[i] - points[i - 1] if i else math.inf, points[i + 1] - points[i] if i < last else math.inf)
        blurs[i] = _BLUR * gap if last else 0.0
    return blurs


@compiled
def fit_reference(
    points: Floats, shares: Floats, center: float, spread: float, edges: tuple[float, float]
) -> tuple[float, float, float]:
    """The reference's middle and standard deviation on the scale, and the sorted points' mean log Jacobian."""
    return _reference(points, shares, _blurs(points), center, spread, edges)


@lean
def _reference(
    points: Floats, shares: Floats, blurs: Floats, center: float, spread: float, edges: tuple[float, float]
) -> tuple[float, float, float]:
    origin = stretch(0.0, center, spread)
    mean = square = log_jacobian = 0.0
    for i in range(len(points)):
        z, offset = stretch(points[i], center, spread) - origin, points[i] - center
        mean, square = accumulate(mean, shares[i] * z), accumulate(square, shares[i] * z * z)
        log_square = log_positive(spread * spread + offset * offset + blurs[i] * blurs[i])
        log_jacobian = accumulate(log_jacobian, -0.5 * shares[i] * log_square)
    low, high = stretch(edges[0], center, spread) - origin, stretch(edges[1], center, spread) - origin
    if high - low < math.inf:
        return origin + (low + high) / 2, (high - low) / math.sqrt(12.0), log_jacobian
    middle = low if low > -math.inf else high if high < math.inf else mean
    return origin + middle, math.sqrt(square - 2 * middle * mean + middle * middle), log_jacobian


@lean
def _loss(
    points: Floats, shares: Floats, blurs: Floats, size: float, center: float, spread: float, edges: tuple[float, float]
) -> float:
    """The negative log likelihood, less a constant, with a penalty on bending that is worth a few observations.

    Relative to its width at the median, a kernel at x has a squared width of (1 + skew · x)² + (tails · x)².
    """
    _, sd, log_jacobian = _reference(points, shares, blurs, center, spread, edges)
    square = center * center + spread * spread
    skew, tails, log_square = center / square, spread / square, math.log(square)
    penalty = 2 * math.log((1 + 4 * skew * skew) * (1 + tails * tails)) + 0.15 * log_square * log_square
    return size * (math.log(sd) - log_jacobian) + penalty


@compiled
def densest_quarter(points: Floats, shares: Floats) -> tuple[float, float]:
    """The middle and the length of the shortest stretch that holds a quarter of the mass. Near-ties are averaged."""
    total = middle = 0.0
    shortest = points[-1] - points[0]
    for is_second_pass in range(2):
        for first in range(len(points) - 1):
            last, mass = first + 1, shares[first] + shares[first + 1]
            while mass < 0.2501 and last + 1 < len(points):
                last, mass = last + 1, mass + shares[last + 1]
            if mass >= 0.2501 and (last == first + 1 or mass - shares[first] < 0.2501):
                shortest = min(shortest, points[last] - points[first])
                weight = is_second_pass * (shortest / (points[last] - points[first])) ** 16
                total, middle = total + weight, middle + weight * (points[last] + points[first]) / 2
    return middle / total, shortest


@compiled
def most_likely_scale(
    points: Floats, shares: Floats, size: float, edges: tuple[float, float], limits: tuple[float, float]
) -> tuple[float, float]:
    """The centre, within `limits`, and the spread.

    The search starts at the median or, if that is likelier, where the points are densest. Each damped Newton step moves
    the centre by p spreads and multiplies the spread by exp(q). Mirrored data take mirrored steps, so the results agree
    to rounding however early the search stops.
    """
    center, spread, loss, d, blurs = 0.0, 1.0, math.inf, _DIFFERENCE, _blurs(points)
    for start in range(2):
        place, reach = densest_quarter(points, shares) if start else (0.0, 1.5)
        allowed = min(max(place, limits[0]), limits[1])
        trial = _loss(points, shares, blurs, size, allowed, reach + abs(allowed - place), edges)
        if trial < loss:
            center, spread, loss = allowed, reach + abs(allowed - place), trial
    for _ in range(60):
        slope_p = slope_q = pp = qq = pq = 0.0  # the gradient and the Hessian, from the eight points around
        for k in range(8):
            p, q = (k + k // 4) // 3 - 1.0, (k + k // 4) % 3 - 1.0
            rise = _loss(points, shares, blurs, size, center + p * d * spread, spread * math.exp(q * d), edges) - loss
            along_p, along_q = p * (1 - q * q) * rise / d, q * (1 - p * p) * rise / d
            slope_p, slope_q = slope_p + along_p / 2, slope_q + along_q / 2
            pp, qq, pq = pp + p * along_p / d, qq + q * along_q / d, pq + p * q * rise / (4 * d * d)
        if (center == limits[0] and slope_p >= 0) or (center == limits[1] and slope_p <= 0):
            slope_p, pp, pq = 0.0, 1.0, 0.0
        least_curvature = (pp + qq) / 2 - math.hypot((pp - qq) / 2, pq)
        damping = max(-least_curvature, 0.0) + 0.3 * math.hypot(slope_p, slope_q) + 1e-3
        pp, qq = pp + damping, qq + damping
        p, q = (pq * slope_q - qq * slope_p) / (pp * qq - pq * pq), (pq * slope_p - pp * slope_q) / (pp * qq - pq * pq)
        gain = -(p * slope_p + q * slope_q)
        while gain > _CLOSE_ENOUGH:
            moved, grown = min(max(center + p * spread, limits[0]), limits[1]), spread * math.exp(q)
            trial = _loss(points, shares, blurs, size, moved, grown, edges)
            if trial < loss:
                center, spread, loss = moved, grown, trial
                break
            p, q, gain = p / 2, q / 2, gain / 2
        else:
            break
    return center, spread
