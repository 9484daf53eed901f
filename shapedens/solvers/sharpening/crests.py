"""Where a surface in the plane fails to climb toward its summit.

On each circle about the summit the surface has local maxima, and as the radius varies they trace *crests*. Every
other peak lies on a crest, at a place where the slope toward the summit is 0. So a peak is gone once that slope is
positive all along its crest. The crest itself may curve, and nothing is asked of its flanks.

A *station* is a place on a crest at which the slope is watched. Lengths are in bandwidths.
"""

import math

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.base.jit import compiled, inner, lean
from shapedens.densities.surface import Surface, examine

_SPACING = 0.25  # of stations along a crest
_LONGEST_SLIDE = 0.5  # around a circle; a crest that is further off is another one
_GENTLE, _SAFE = 0.1, 0.4  # a station with a slope below the first gets neighbours, and above the second is given up
_FLATTEST_CREST = 0.2  # curvature across a crest, below which its direction is not trusted


@lean
def _station(surface: Surface, summit: Floats, radius: float, angle: float, parts: Floats) -> tuple[float, ...]:
    """Slide around a circle to a crest. Gives the place, the slope, its direction, and the distance slid.

    The direction is along the crest. Slopes fall to 0 at the summit, so near it they are divided by the radius.
    """
    slid = step = 0.0
    for _ in range(8):
        slid += step
        cos, sin = math.cos(angle + slid / radius), math.sin(angle + slid / radius)
        here = examine(surface, summit[0] + radius * cos, summit[1] + radius * sin, parts)
        inward, sideways = -here.gx * cos - here.gy * sin, here.gy * cos - here.gx * sin
        arch = 2 * here.hxy * cos * sin - here.hxx * sin * sin - here.hyy * cos * cos - inward / radius
        step = sideways / (max(arch, 0.0) + abs(sideways) * (2 + 1 / radius) + 1e-12)
        if abs(step) < 0.005 or abs(slid) > _LONGEST_SLIDE:
            break
    twist = (here.hxx - here.hyy) * cos * sin - here.hxy * (cos * cos - sin * sin)
    bearing = min(max(twist / max(arch, _FLATTEST_CREST), -1.0), 1.0)
    gain = math.hypot(1.0, radius) / radius
    vx, vy = gain * (-cos - bearing * sin), gain * (-sin + bearing * cos)
    return summit[0] + radius * cos, summit[1] + radius * sin, here.gx * vx + here.gy * vy, vx, vy, abs(slid)


@inner
def _is_vacant(stations: list[tuple[float, ...]], x: float, y: float, room: float) -> bool:
    for station in stations:  # noqa: SIM110, as numba has no generators
        if (station[0] - x) ** 2 + (station[1] - y) ** 2 < room * room:
            return False
    return True


@compiled
def survey(surface: Surface, summit: Floats, places: Floats) -> list[tuple[float, ...]]:
    """Stations at these places, moved onto their crests, and onward along the crests wherever the slope is gentle."""
    parts, stations = np.empty(len(surface.x)), []
    for k in range(len(places)):
        x, y = places[k, 0] - summit[0], places[k, 1] - summit[1]
        found = _station(surface, summit, max(math.hypot(x, y), _SPACING), math.atan2(y, x), parts)
        if found[2] < _SAFE and _is_vacant(stations, found[0], found[1], _SPACING / 5):
            stations.append(found)
    done = 0
    while done < len(stations):
        x, y, slope = stations[done][0] - summit[0], stations[done][1] - summit[1], stations[done][2]
        done += 1
        for radius in (math.hypot(x, y) - _SPACING, math.hypot(x, y) + _SPACING):
            stretch = radius / math.hypot(x, y)
            ahead_x, ahead_y = summit[0] + stretch * x, summit[1] + stretch * y
            if slope < _GENTLE and radius > _SPACING and _is_vacant(stations, ahead_x, ahead_y, 0.7 * _SPACING):
                found = _station(surface, summit, radius, math.atan2(y, x), parts)
                if found[5] < _LONGEST_SLIDE and _is_vacant(stations, found[0], found[1], 0.7 * _SPACING):
                    stations.append(found)
    return stations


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
