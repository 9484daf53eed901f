"""Both Lipschitz estimators on the line, in time linear in n.

An interior-point method needs more steps as a chain grows. But in a large sample nearly all gaps lie in long
runs with the steepest slope allowed. So the gaps are grouped, each group sharing one slope, and a group is
split only where the optimality conditions of the full problem fail inside it, until they hold everywhere.
"""

import numpy as np

from shapedens.base.arrays import Floats, Ints, Mask
from shapedens.densities.piecewise import PiecewisePolynomial
from shapedens.solvers.likelihood.chain import Chain, solve_chain

MAX_ROUNDS = 40
_DIRECT = 4000  # points that are solved without groups
_FIRST_GROUPS = 1000
_PARTS = 10  # into which a group is split
_STEEPEST = 0.05  # the relative change of height allowed across a group


def fit_line(
    points: Floats, masses: Floats, kappa: float, unit: float, cones: bool, tolerance: float
) -> tuple[PiecewisePolynomial, bool]:
    """The estimate, and whether it converged. `kappa` bounds the slope of the density of points / unit."""
    span = float(points[-1] - points[0])
    gaps = (points[1:] - points[:-1]) / span
    # Beyond these limits the estimate no longer changes within rounding error.
    slope = min(max(kappa * (span / unit) * (span / unit), 1e-30), 1e100)
    if len(points) <= _DIRECT:
        heights, *_, converged = solve_chain(gaps, np.full(len(gaps), float(cones)), masses, slope, tolerance)
    else:
        heights, converged = _refine(points, gaps, masses / masses.mean(), slope, cones, max(tolerance, 1e-9))
    if cones:
        points, heights = _with_valleys(points, heights, slope / span)
    return PiecewisePolynomial.through(points, heights), converged


def _refine(
    points: Floats, gaps: Floats, masses: Floats, kappa: float, cones: bool, tolerance: float
) -> tuple[Floats, bool]:
    """The heights at all points. `knots` index those where one group ends and the next begins."""
    knots = np.linspace(0, len(gaps), _FIRST_GROUPS + 1).round().astype(np.int64)
    heights = np.ones(len(points))
    for _ in range(MAX_ROUNDS):
        starts, sizes = knots[:-1], np.diff(knots)
        widths = np.add.reduceat(gaps, starts)
        dips = np.add.reduceat(gaps**2, starts) / widths**2 if cones else np.zeros(len(widths))
        along = (points[:-1] - points[starts].repeat(sizes)) / np.diff(points[knots]).repeat(sizes)
        pooled = _pool(masses, heights, knots, along)
        chain = solve_chain(widths, dips, pooled, kappa, tolerance * len(knots) / len(points))
        left, right = chain.heights[:-1], chain.heights[1:]
        heights = np.append(left.repeat(sizes) * (1 - along) + right.repeat(sizes) * along, right[-1])

        gains = _gains(gaps, masses, heights, knots, dips, kappa, chain)
        faulty = (gains > 100 * tolerance) & (gains[sizes > 1].sum() > 10 * tolerance * len(points))
        faulty = np.convolve(faulty, np.ones(3), "same") > 0  # a fault tends to move next door
        faulty |= np.abs(right - left) > _STEEPEST * np.minimum(left, right)
        if cones:
            faulty |= kappa * widths > np.minimum(left, right)  # a valley inside might reach zero
        faulty &= sizes > 1
        if faulty.any():
            knots = _split(knots, faulty)
        elif np.sum((_pool(masses, heights, knots, along) - pooled) ** 2 / pooled) < tolerance * len(points):
            return heights, chain.converged
    return heights, False


def _pool(masses: Floats, heights: Floats, knots: Ints, along: Floats) -> Floats:
    """Share each mass between two knots by what each adds to its height, as the EM algorithm does."""
    starts, pulls = knots[:-1], masses[:-1] / heights[:-1]
    pooled = np.append(np.add.reduceat(pulls * (1 - along), starts) * heights[starts], masses[-1])
    pooled[1:] += np.add.reduceat(pulls * along, starts) * heights[knots[1:]]
    return pooled


def _gains(
    gaps: Floats, masses: Floats, heights: Floats, knots: Ints, dips: Floats, kappa: float, chain: Chain
) -> Floats:
    """The duality gap within each group: a bound on what its gaps could gain by slopes of their own."""
    starts, sizes = knots[:-1], np.diff(knots)
    widths = np.add.reduceat(gaps, starts)
    # A gap's tension is the net upward pull on all points to its right. The chain gives each group's mean.
    pulls = np.append(0, masses[1:-1] / heights[1:-1] - chain.multiplier * (gaps[:-1] + gaps[1:]) / 2)
    pulls[starts] = 0
    tension = -np.cumsum(pulls)
    mean = chain.forces / (kappa * widths) + chain.multiplier * dips * widths * chain.slopes / 2
    tension += (mean - np.add.reduceat(tension * gaps, starts) / widths).repeat(sizes)
    slopes = chain.slopes.repeat(sizes)
    if dips.any():
        stiffness = chain.multiplier * gaps / 2
        best = (tension / stiffness).clip(-1, 1)
        gains = (best - slopes) * (tension - stiffness * (best + slopes) / 2)
    else:
        gains = np.abs(tension) - tension * slopes
    return kappa * np.add.reduceat(gaps * gains, starts)


def _split(knots: Ints, faulty: Mask) -> Ints:
    starts, sizes = knots[:-1][faulty], np.diff(knots)[faulty]
    is_knot = np.zeros(knots[-1] + 1, dtype=bool)
    is_knot[knots] = True
    is_knot[starts[:, None] + sizes[:, None] * np.arange(1, _PARTS) // _PARTS] = True
    return np.flatnonzero(is_knot) if is_knot.mean() < 0.7 else np.arange(len(is_knot))


def _with_valleys(points: Floats, heights: Floats, slope: float) -> tuple[Floats, Floats]:
    """The corners of the highest cone: each peak, then where its two flanks meet the next or reach 0."""
    left, right, gaps = heights[:-1], heights[1:], np.diff(points)
    meeting = ((gaps + (left - right) / slope) / 2).clip(0, gaps)
    apart = left + right < slope * gaps
    # Feet are rounded outward, so that rounding never steepens a flank.
    foot = np.nextafter(points[:-1] + np.minimum(left / slope, meeting), np.inf)
    next_foot = np.nextafter(points[1:] - np.minimum(right / slope, gaps - meeting), -np.inf)
    apart &= foot <= next_foot
    valley = np.minimum(points[:-1] + meeting, points[1:])
    floor = np.maximum(left - slope * (valley - points[:-1]), right - slope * (points[1:] - valley))
    floor = np.where(apart, 0, floor.clip(0))
    places = np.column_stack((points[:-1], np.where(apart, foot, valley), np.where(apart, next_foot, valley)))
    corners = np.column_stack((left, floor, floor))
    return np.append(places, points[-1]), np.append(corners, heights[-1])
