"""Where a surface in the plane fails to climb toward its summit.

On each circle about the summit the surface has local maxima, and as the radius varies they trace *crests*. Every
other peak lies on a crest, at a place where the slope toward the summit is 0. So a peak is gone once that slope is
positive all along its crest. The crest itself may curve, and nothing is asked of the flanks.

A *sag* is a place on a crest where the slope is locally least. Lengths are in bandwidths.
"""

import math

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.base.jit import compiled, lean
from shapedens.densities.surface import Surface, examine

INNERMOST = 0.15  # radius; the summit's own curvature speaks for the places within it
_STRIDE, _SHORTEST_STRIDE = 0.25, 0.03
_FLATTEST_CREST = 0.2  # curvature across a crest, below which its direction is not trusted


@lean
def _gentleness(radius: float) -> float:
    """Slopes are divided by this, since they fall to 0 at the summit."""
    return radius / math.hypot(1.0, radius)


@lean
def _crest(
    surface: Surface, summit: Floats, radius: float, angle: float, parts: Floats
) -> tuple[float, float, float]:
    """Climb around a circle from `angle`. Gives the crest's angle, its slope, and its sideways lean going inward."""
    slope = lean_by = 0.0
    for _ in range(30):
        cos, sin = math.cos(angle), math.sin(angle)
        here = examine(surface, summit[0] + radius * cos, summit[1] + radius * sin, parts)
        slope, sideways = -here.gx * cos - here.gy * sin, here.gy * cos - here.gx * sin
        arch = 2 * here.hxy * cos * sin - here.hxx * sin * sin - here.hyy * cos * cos - slope / radius
        twist = (here.hxx - here.hyy) * cos * sin - here.hxy * (cos * cos - sin * sin)
        lean_by = twist / max(arch, _FLATTEST_CREST)
        step = sideways / (max(arch, 0.0) + abs(sideways) * (2 + 1 / radius) + 1e-12)
        slope, angle = slope + twist * step, angle + step / radius
        if abs(step) < 0.01:
            break
    return angle, slope / _gentleness(radius), min(max(lean_by, -1.0), 1.0)


@compiled
def follow_sags(surface: Surface, summit: Floats, places: Floats, slopes: Floats, directions: Floats) -> None:
    """Walk each place along its crest to a sag. Fills in the slope there, and the direction in which it is taken."""
    parts = np.empty(len(surface.x))
    for k in range(len(places)):
        x, y = places[k, 0] - summit[0], places[k, 1] - summit[1]
        radius, stride, failures = max(math.hypot(x, y), INNERMOST), -_STRIDE, 0
        angle, slope, lean_by = _crest(surface, summit, radius, math.atan2(y, x), parts)
        while abs(stride) > _SHORTEST_STRIDE and slope < 1:
            next_radius = max(radius + stride, INNERMOST)
            found = _crest(surface, summit, next_radius, angle, parts)
            if found[1] < slope and next_radius != radius:
                radius, failures = next_radius, 1
                angle, slope, lean_by = found
            else:
                stride, failures = (-stride / 2, 0) if failures else (-stride, 1)
        cos, sin = math.cos(angle), math.sin(angle)
        places[k, 0], places[k, 1], slopes[k] = summit[0] + radius * cos, summit[1] + radius * sin, slope
        directions[k, 0] = (-cos - lean_by * sin) / _gentleness(radius)
        directions[k, 1] = (-sin + lean_by * cos) / _gentleness(radius)


@compiled
def slope_gradients(surface: Surface, places: Floats, directions: Floats) -> Floats:
    """How the slope along v at each place t changes with each centre c: part · (v + v · (c − m) (t − c))."""
    parts, gradients = np.empty(len(surface.x)), np.empty((len(places), len(surface.x), 2))
    for k in range(len(places)):
        x, y, vx, vy = places[k, 0], places[k, 1], directions[k, 0], directions[k, 1]
        here = examine(surface, x, y, parts)
        for i in range(len(parts)):
            ahead = vx * (surface.x[i] - here.mean_x) + vy * (surface.y[i] - here.mean_y)
            part = parts[i] if parts[i] > 1e-30 else 0.0  # products of smaller numbers are subnormal, and slow
            gradients[k, i, 0] = part * (vx + ahead * (x - surface.x[i]))
            gradients[k, i, 1] = part * (vy + ahead * (y - surface.y[i]))
    return gradients
