"""Where a surface in the plane fails to climb toward its summit.

On each circle about the summit the surface has local maxima, and as the radius varies they trace *crests*. Every
other peak lies on a crest, at a place where the slope toward the summit is 0. So a peak is gone once that slope is
positive all along its crest. The crest itself may curve, and nothing is asked of its flanks.

A *station* is a place on a crest at which the slope is watched. Lengths are in bandwidths.
"""

import math
from typing import NamedTuple

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.base.jit import accumulate, compiled, lean, plain
from shapedens.densities.surface import Surface, examine

_SPACING = 0.3  # of stations along a crest
_LONGEST_SLIDE = 0.5  # around a circle; a crest that is further off is another one
_GENTLE, _SAFE = 0.1, 0.4  # a station with a slope below the first gets neighbours, and above the second is given up
_FLATTEST_CREST = 0.2  # curvature across a crest, below which its direction is not trusted
_LEAST_PART = 2e-5  # of a kernel that a station's row takes in


class Station(NamedTuple):
    x: float
    y: float
    multiplier: float  # of its row in the last program, from which the next one starts
    slope: float  # the gradient times (vx, vy)
    vx: float
    vy: float


@lean
def _slide(surface: Surface, summit: Floats, radius: float, angle: float, parts: Floats) -> tuple[Station, float]:
    """Slide around a circle to a crest. Gives a station there, and the distance slid.

    Its direction is along the crest. Slopes fall to 0 at the summit, so near it they are divided by the radius.
    """
    slid = step = 0.0
    for _ in range(8):
        slid += step
        cos, sin = math.cos(angle + slid / radius), math.sin(angle + slid / radius)
        x, y = summit[0] + radius * cos, summit[1] + radius * sin
        here = examine(surface, x, y, parts)
        inward, sideways = -here.gx * cos - here.gy * sin, here.gy * cos - here.gx * sin
        arch = 2 * here.hxy * cos * sin - here.hxx * sin * sin - here.hyy * cos * cos - inward / radius  # −F″ around
        step = sideways / (max(arch, 0.0) + abs(sideways) * (2 + 1 / radius) + 1e-12)
        if abs(step) < 0.02 or abs(slid) > _LONGEST_SLIDE:
            break
    twist = (here.hxx - here.hyy) * cos * sin - here.hxy * (cos * cos - sin * sin)  # of `sideways`, going inward
    bearing = min(max(twist / max(arch, _FLATTEST_CREST), -1.0), 1.0)
    gain = math.hypot(1.0, radius) / radius
    vx, vy = gain * (-cos - bearing * sin), gain * (-sin + bearing * cos)
    return Station(x, y, 0.0, here.gx * vx + here.gy * vy, vx, vy), abs(slid)


@lean
def _is_vacant(stations: Floats, x: float, y: float, room: float) -> bool:
    crowding = 0
    for k in range(len(stations)):
        crowding += (stations[k, 0] - x) ** 2 + (stations[k, 1] - y) ** 2 < room * room
    return crowding == 0


@lean
def _record(stations: Floats, count: int, station: Station, multiplier: float) -> int:
    for field in range(len(station)):
        stations[count, field] = station[field]
    stations[count, 2] = multiplier
    return count + 1


@compiled
def survey(surface: Surface, summit: Floats, old: Floats, stations: Floats) -> int:
    """Move the `old` stations onto their crests, and add more along the crests wherever the slope is gentle.

    Both arrays have a `Station` in each row. Gives the number of `stations` filled in.
    """
    parts, count, done = np.empty(len(surface.x)), plain(0), 0
    for k in range(len(old)):
        x, y = old[k, 0] - summit[0], old[k, 1] - summit[1]
        found = _slide(surface, summit, max(math.hypot(x, y), _SPACING), math.atan2(y, x), parts)[0]
        if found.slope < _SAFE and _is_vacant(stations[:count], found.x, found.y, _SPACING / 4):
            count = _record(stations, count, found, old[k, 2])
    while done < count < len(stations) - 1:
        x, y, slope = stations[done, 0] - summit[0], stations[done, 1] - summit[1], stations[done, 3]
        done += 1
        for radius in (math.hypot(x, y) - _SPACING, math.hypot(x, y) + _SPACING):
            stretch, room = radius / math.hypot(x, y), 0.7 * _SPACING
            ahead_x, ahead_y = summit[0] + stretch * x, summit[1] + stretch * y
            if slope < _GENTLE and radius > _SPACING and _is_vacant(stations[:count], ahead_x, ahead_y, room):
                found, slid = _slide(surface, summit, radius, math.atan2(y, x), parts)
                if slid < _LONGEST_SLIDE and _is_vacant(stations[:count], found.x, found.y, room):
                    count = _record(stations, count, found, 0.0)
    return count


@compiled
def linearise(surface: Surface, stations: Floats, rows: np.ndarray, entries: Floats) -> None:
    """Fill in each station's row: how its slope changes with a run of the centres, two entries for each.

    For a centre c, and a slope along v at t, that is part · (v + v · (c − m) (t − c)). A row's `softness` is set to
    the sum of its squared entries over the shares.
    """
    parts, used = np.empty(len(surface.x)), 0
    for k in range(len(stations)):
        x, y, vx, vy = stations[k, 0], stations[k, 1], stations[k, 4], stations[k, 5]
        here = examine(surface, x, y, parts)
        low, high, size = 0, len(parts), 0.0
        while low < high - 1 and parts[low] < _LEAST_PART:
            low += 1
        while low < high - 1 and parts[high - 1] < _LEAST_PART:
            high -= 1
        row, cx, cy, shares, own = entries[used:], surface.x[low:], surface.y[low:], surface.shares[low:], parts[low:]
        for i in range(high - low):
            ahead = vx * (cx[i] - here.mean_x) + vy * (cy[i] - here.mean_y)
            part = own[i] if own[i] > _LEAST_PART else 0.0
            along_x, along_y = part * (vx + ahead * (x - cx[i])), part * (vy + ahead * (y - cy[i]))
            row[2 * i], row[2 * i + 1] = along_x, along_y
            size = accumulate(size, (along_x * along_x + along_y * along_y) / shares[i])
        rows[k].low, rows[k].high, rows[k].start, rows[k].softness = 2 * low, 2 * high, used, size
        used += 2 * (high - low)
