"""The log density of a kernel estimate in the plane, as a surface, and a certified list of its peaks.

Places t are in bandwidths, where the kernels are round. With centres c, shares w and scales z = offset + axes · t,

    F(t) = log Σ w exp(−‖t − c‖² / 2) − Σⱼ log cosh zⱼ

is the log density in the data's units, up to a constant; the last sum is the Jacobian of the asinh scales.
A kernel's *part* at t is its fraction of the sum there. With m and C the mean and covariance of the centres under
their parts, and aⱼ the rows of `axes`,

    ∇F = m − t − Σ aⱼ tanh zⱼ        ∇²F = C − I − Σ aⱼ aⱼᵀ sech² zⱼ

The far field. At a peak ∇F = 0 and ∇²F has a trace of 0 or less, so the mean of ‖c − t‖², which is
trace C + ‖m − t‖², is at most 2 + Σ ‖aⱼ‖² + (Σ ‖aⱼ‖)². So every peak is near a centre: no further than the root
of that, which is the *reach*.

The near field is cut into a quadtree. A square is discarded once bounds show that throughout it the gradient is not 0,
or the surface curves upward in some direction, or the surface is concave and its one peak is known.
"""

import math
from typing import NamedTuple

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.base.jit import accumulate, compiled, lean
from shapedens.densities.gaussian_sums import exp_negative

_SMALLEST = 2e-4  # a square that is undecided at this radius holds a point too flat to classify
_ROUNDING = 1e-11  # added to each bound; far above the error of the sums, and the terms that they leave out
LEAST_SHARE = 1e-40  # of a kernel
_FAINT = 200.0  # exp(−this) is nothing beside that share. Smaller terms would be subnormal, and slow.
_STEEPEST_SECH2 = 0.77  # the greatest slope of sech² z, which is also below 8 exp(−2 |z|)
_DISC = 1.45  # a square's bounds hold on a disc of this many half-sides, which has its corners inside


class Surface(NamedTuple):
    x: Floats  # the centres' coordinates
    y: Floats
    shares: Floats
    offset: Floats
    axes: Floats


class Local(NamedTuple):
    """F and its derivatives at one place."""

    height: float
    log_sum: float  # F without the Jacobian
    gx: float
    gy: float
    hxx: float
    hxy: float
    hyy: float
    mean_x: float  # m
    mean_y: float
    variance: float  # the larger eigenvalue of C


@lean
def _eigenvalues(xx: float, xy: float, yy: float) -> tuple[float, float]:
    half_gap = math.sqrt((xx - yy) ** 2 / 4 + xy * xy)
    return (xx + yy) / 2 - half_gap, (xx + yy) / 2 + half_gap


@lean
def nearest_square(surface: Surface, x: float, y: float) -> float:
    """The squared distance to the nearest centre."""
    least = np.float64(np.inf).view(np.int64)
    for i in range(len(surface.x)):
        # Positive floats are in the order of their bits, and the least of integers vectorises.
        least = min(least, np.float64((surface.x[i] - x) ** 2 + (surface.y[i] - y) ** 2).view(np.int64))
    return np.int64(least).view(np.float64)


@lean
def examine(surface: Surface, x: float, y: float, parts: Floats) -> Local:
    """The surface at (x, y). Each kernel's part there is left in `parts`."""
    nearest = nearest_square(surface, x, y)
    total = mx = my = xx = xy = yy = 0.0
    for i in range(len(parts)):
        dx, dy = surface.x[i] - x, surface.y[i] - y
        term = parts[i] = surface.shares[i] * exp_negative(min((dx * dx + dy * dy - nearest) / 2, _FAINT))
        total = accumulate(total, term)
        mx, my = accumulate(mx, term * dx), accumulate(my, term * dy)
        xx, xy, yy = accumulate(xx, term * dx * dx), accumulate(xy, term * dx * dy), accumulate(yy, term * dy * dy)
    per_total = 1 / total
    for i in range(len(parts)):
        parts[i] *= per_total
    mx, my = mx * per_total, my * per_total
    xx, xy, yy = xx * per_total - mx * mx, xy * per_total - mx * my, yy * per_total - my * my
    log_sum = math.log(total) - nearest / 2
    height, gx, gy, hxx, hxy, hyy = log_sum, mx, my, xx - 1, xy, yy - 1
    for j in range(2):
        ax, ay = surface.axes[j, 0], surface.axes[j, 1]
        z = surface.offset[j] + ax * x + ay * y
        tanh = math.tanh(z)
        sech2 = 1 - tanh * tanh
        height -= abs(z) - math.log1p(abs(tanh))  # log cosh z, without overflow
        gx, gy = gx - ax * tanh, gy - ay * tanh
        hxx, hxy, hyy = hxx - ax * ax * sech2, hxy - ax * ay * sech2, hyy - ay * ay * sech2
    return Local(height, log_sum, gx, gy, hxx, hxy, hyy, x + mx, y + my, _eigenvalues(xx, xy, yy)[1])


@compiled
def climb(surface: Surface, x: float, y: float, parts: Floats) -> tuple[float, float]:
    """The peak above (x, y), by Newton's method with enough damping that no step is longer than half a bandwidth."""
    for _ in range(200):
        here = examine(surface, x, y, parts)
        slope = math.hypot(here.gx, here.gy)
        if slope < 1e-12:
            break
        damping = max(_eigenvalues(here.hxx, here.hxy, here.hyy)[1], 0.0) + 2 * slope
        xx, yy = damping - here.hxx, damping - here.hyy
        determinant = xx * yy - here.hxy**2
        x += (yy * here.gx + here.hxy * here.gy) / determinant
        y += (xx * here.gy + here.hxy * here.gx) / determinant
    return x, y


@lean
def _bounds(surface: Surface, x: float, y: float, radius: float, here: Local, parts: Floats) -> tuple[float, ...]:
    """Within `radius` of the place examined: how far ∇F is from its tangent, and how far ∇²F can rise and fall.

    A step δ multiplies the part of the kernel at m + d by exp(d · δ) / Z. Take means under the parts, and let T be
    the third moments of d, s = ‖d‖ radius and ψ = eˢ − 1 − s. Then 1 ≤ Z ≤ 1 + mean ψ. The mean m moves by C δ / Z,
    give or take ‖T‖ radius² / 2 + mean ‖d‖ (ψ − s² / 2). The second moments about the old m, times Z, change by at
    most ‖T‖ radius + mean ‖d‖² ψ.
    """
    excess = first = second = xxx = xxy = xyy = yyy = 0.0
    for i in range(len(parts)):
        dx, dy, part = surface.x[i] - here.mean_x, surface.y[i] - here.mean_y, parts[i]
        distance = math.sqrt(dx * dx + dy * dy)
        s, fall = distance * radius, ((surface.x[i] - x) ** 2 + (surface.y[i] - y) ** 2) / 2
        psi = surface.shares[i] * exp_negative(min(fall + here.log_sum - s, _FAINT)) - part * (1 + s)
        excess, second = accumulate(excess, psi), accumulate(second, psi * distance * distance)
        first = accumulate(first, (psi - part * s * s / 2) * distance)
        xxx, xxy = accumulate(xxx, part * dx * dx * dx), accumulate(xxy, part * dx * dx * dy)
        xyy, yyy = accumulate(xyy, part * dx * dy * dy), accumulate(yyy, part * dy * dy * dy)
    third = math.sqrt(xxx * xxx + 3 * xxy * xxy + 3 * xyy * xyy + yyy * yyy)
    first, second = first + third * radius * radius / 2, second + third * radius
    jacobian = 0.0  # how far its curvature can change
    for j in range(2):
        length = math.hypot(surface.axes[j, 0], surface.axes[j, 1])
        least_z = abs(surface.offset[j] + surface.axes[j, 0] * x + surface.axes[j, 1] * y) - length * radius
        jacobian += length**3 * radius * min(_STEEPEST_SECH2, 8 * math.exp(-2 * max(least_z, 0.0)))
    slope_error = first + excess * here.variance * radius + jacobian * radius / 2 + _ROUNDING
    rise = second + jacobian + _ROUNDING
    return slope_error, rise, rise + excess * here.variance + (here.variance * radius + first) ** 2


@lean
def _slopes_throughout(here: Local, radius: float, slope_error: float) -> bool:
    """Whether the slope keeps its sign within `radius`, along the gradient or along an axis of the curvature."""
    along_axis = math.atan2(2 * here.hxy, here.hxx - here.hyy) / 2
    for angle in (math.atan2(here.gy, here.gx), along_axis, along_axis + math.pi / 2):
        vx, vy = math.cos(angle), math.sin(angle)
        turning = math.hypot(here.hxx * vx + here.hxy * vy, here.hxy * vx + here.hyy * vy)
        if abs(here.gx * vx + here.gy * vy) > turning * radius + slope_error:
            return True
    return False


_EMPTY, _PEAK, _UNDECIDED = 0, 1, 2


@lean
def _judge(surface: Surface, x: float, y: float, radius: float, parts: Floats) -> tuple[int, float, float]:
    """Whether the disc about (x, y) has no peak, or exactly one and where."""
    here = examine(surface, x, y, parts)
    slope_error, rise, fall = _bounds(surface, x, y, radius, here, parts)
    curvature = _eigenvalues(here.hxx, here.hxy, here.hyy)[1]
    if curvature > fall or _slopes_throughout(here, radius, slope_error):
        return _EMPTY, x, y
    if curvature + rise < 0:
        top_x, top_y = climb(surface, x, y, parts)
        top = examine(surface, top_x, top_y, parts)
        # The true zero of the gradient is within slope / concavity of where the climb ended.
        if math.hypot(top_x - x, top_y - y) + math.hypot(top.gx, top.gy) / -(curvature + rise) < radius:
            return _PEAK, top_x, top_y
    return _UNDECIDED, x, y


@lean
def _around(surface: Surface, log_shares: Floats, x: float, y: float, radius: float, room: Surface) -> int:
    """Copy into `room`, and count, the kernels whose part may exceed exp(−45) within `radius` of (x, y)."""
    highest, count = -np.inf, 0  # of the logs of the terms' least values
    for i in range(len(log_shares)):
        room.x[i] = math.sqrt((surface.x[i] - x) ** 2 + (surface.y[i] - y) ** 2)
        highest = max(highest, log_shares[i] - (room.x[i] + radius) ** 2 / 2)
    for i in range(len(log_shares)):
        if log_shares[i] - max(room.x[i] - radius, 0.0) ** 2 / 2 > highest - 45:
            room.x[count], room.y[count], room.shares[count] = surface.x[i], surface.y[i], surface.shares[i]
            count += 1
    return count


@compiled
def _search(surface: Surface, log_shares: Floats, reach: float, half_side: float) -> list[tuple[float, float, bool]]:
    """The peaks within `half_side` of the origin, with repeats, and the squares that stayed undecided (marked False).

    The search is depth first, so the squares within a *tile*, of half-side 1, are judged by that tile's kernels.
    """
    size = len(log_shares)
    parts, room = np.empty(size), Surface(np.empty(size), np.empty(size), np.empty(size), surface.offset, surface.axes)
    squares, found, tile = [(0.0, 0.0, half_side)], [], surface
    while squares:
        x, y, half = squares.pop()
        radius, verdict, top_x, top_y = _DISC * half, _UNDECIDED, x, y
        if half < 1:
            verdict, top_x, top_y = _judge(tile, x, y, radius, parts[: len(tile.x)])
        elif nearest_square(surface, x, y) > (reach + radius) ** 2:
            verdict = _EMPTY
        elif half == 1:
            count = _around(surface, log_shares, x, y, radius, room)
            tile = Surface(room.x[:count], room.y[:count], room.shares[:count], surface.offset, surface.axes)
        if verdict == _UNDECIDED and radius > _SMALLEST:
            for corner in range(4):
                squares.append((x + half * (corner % 2 - 0.5), y + half * (corner // 2 - 0.5), half / 2))
        elif verdict != _EMPTY:
            found.append((top_x, top_y, verdict == _PEAK))
    return found


class Peaks(NamedTuple):
    places: Floats  # a row for each, the highest first
    certain: bool  # False if some are points too flat to classify

    @property
    def single(self) -> bool:
        return self.certain and len(self.places) == 1


def find_peaks(surface: Surface) -> Peaks:
    """Every local maximum on the whole plane."""
    lengths = np.hypot(*surface.axes.T)
    reach = math.sqrt(2 + lengths @ lengths + lengths.sum() ** 2)
    extent = max(np.abs(surface.x).max(), np.abs(surface.y).max()) + reach
    found = np.array(_search(surface, np.log(surface.shares), reach, 2.0 ** math.ceil(math.log2(extent))))
    certain = bool(found[:, 2].all())
    # Neighbouring squares report the same peak, and a flat top leaves a patch of undecided squares.
    places = found[distinct(found[:, :2], 1e-6 if certain else 0.5), :2]
    return Peaks(places[np.argsort(-heights(surface, places), kind="stable")], certain)


@compiled
def heights(surface: Surface, places: Floats) -> Floats:
    """F at each place."""
    parts, result = np.empty(len(surface.x)), np.empty(len(places))
    for k in range(len(places)):
        result[k] = examine(surface, places[k, 0], places[k, 1], parts).height
    return result


def distinct(places: Floats, apart: float) -> list[int]:
    """The rows that are left when each, in turn, removes the later ones within `apart` of it."""
    kept, left = [], np.arange(len(places))
    while len(left):
        kept.append(int(left[0]))
        left = left[np.hypot(*(places[left] - places[left[0]]).T) > apart]
    return kept
