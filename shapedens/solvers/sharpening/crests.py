"""Where a surface in the plane fails to climb toward its summit.

Every kernel has a *route* to the summit, from kernel to kernel over high ground. A place's *pivot* is a few
bandwidths ahead on the route from there, so it leads around the bends of a ridge.

On each circle about a pivot the surface has local maxima, and as the radius varies they trace *crests*. A lesser peak
lies on a crest, at a place where the slope along it is 0. So the peak is gone once its crest climbs toward the pivot
throughout. Nothing is asked of the flanks.

A *station* is a place on a crest at which the slope is watched. Lengths are in bandwidths.
"""

import math
from typing import NamedTuple

import numpy as np

from shapedens.base.arrays import Floats, Ints
from shapedens.base.jit import accumulate, compiled, lean, plain
from shapedens.densities.joint.surface import Surface, examine, nearest_square

_LOOK_AHEAD = 6.0
_SPACING = 0.3  # of stations along a crest
_LONGEST_SLIDE = 0.5  # around a circle; a crest that is further off is another one
_GENTLE, _SAFE = 0.1, 0.4  # a station with a slope below the first gets neighbours, and above the second is given up
_FLATTEST_CREST = 0.2  # curvature across a crest, over the relief, below which its direction is not trusted
_LEAST_RELIEF = 0.1
_LEAST_PART = 2e-5  # of a kernel that a station's row takes in


class Station(NamedTuple):
    x: float
    y: float
    multiplier: float  # of its row in the last program, for a full pace; the next program starts from it
    slope: float  # the gradient times (vx, vy)
    vx: float
    vy: float


X, Y, MULTIPLIER, SLOPE, VX, VY = range(6)  # the columns of an array of stations


class Routes(NamedTuple):
    summit: Floats
    next_kernel: Ints  # on each one's route; −1 for the last


@compiled
def shortest_routes(surface: Surface, last: int, tolls: Floats) -> Ints:
    """Dijkstra's tree of routes to the kernel `last`. A hop costs more between kernels with high `tolls`.

    It also costs more than its length once that exceeds two bandwidths, since it then crosses a valley.
    """
    costs, is_open, next_kernel = np.empty(len(tolls)), np.empty(len(tolls), np.bool_), np.empty(len(tolls), np.int64)
    for i in range(len(tolls)):
        costs[i], is_open[i], next_kernel[i] = np.inf, True, -1
    j, costs[last] = last, 0.0
    while j >= 0:
        is_open[j], x, y, cost, toll = False, surface.x[j], surface.y[j], costs[j], tolls[j]
        for i in range(len(tolls)):
            square = (surface.x[i] - x) ** 2 + (surface.y[i] - y) ** 2
            through = cost + math.sqrt(square) * (1 + square * square / 16) * (tolls[i] + toll)
            next_kernel[i], costs[i] = j if through < costs[i] else next_kernel[i], min(through, costs[i])
        j, least = -1, np.inf
        for i in range(len(tolls)):
            if is_open[i] and costs[i] < least:
                j, least = i, costs[i]
    return next_kernel


@lean
def _pivot(surface: Surface, routes: Routes, x: float, y: float) -> tuple[float, float]:
    """The first kernel beyond the look-ahead on the nearest kernel's route, or else the summit."""
    i, nearest = 0, nearest_square(surface, x, y) * (1 + 1e-9)
    while (surface.x[i] - x) ** 2 + (surface.y[i] - y) ** 2 > nearest and i < len(surface.x) - 1:
        i += 1
    while routes.next_kernel[i] >= 0:
        i = routes.next_kernel[i]
        if math.hypot(surface.x[i] - x, surface.y[i] - y) > _LOOK_AHEAD:
            return surface.x[i], surface.y[i]
    return routes.summit[0], routes.summit[1]


@lean
def _slide(surface: Surface, routes: Routes, x: float, y: float, parts: Floats) -> tuple[Station, float]:
    """Slide from (x, y) around its pivot to a crest. Gives a station there, and the distance slid.

    Its direction is along the crest. Slopes fall to 0 at the summit, so near it they are divided by the radius.
    They are also divided by the *relief*, the size of the curvature, so that a plateau is not asked to tilt much.
    """
    pivot_x, pivot_y = _pivot(surface, routes, x, y)
    radius, angle = max(math.hypot(x - pivot_x, y - pivot_y), _SPACING), math.atan2(y - pivot_y, x - pivot_x)
    slid = step = 0.0
    for _ in range(8):
        slid += step
        cos, sin = math.cos(angle + slid / radius), math.sin(angle + slid / radius)
        x, y = pivot_x + radius * cos, pivot_y + radius * sin
        here = examine(surface, x, y, parts)
        inward, sideways = -here.gx * cos - here.gy * sin, here.gy * cos - here.gx * sin
        arch = 2 * here.hxy * cos * sin - here.hxx * sin * sin - here.hyy * cos * cos - inward / radius  # −F″ around
        step = sideways / (max(arch, 0.0) + abs(sideways) * (2 + 1 / radius) + 1e-12)
        if abs(step) < 0.02 or abs(slid) > _LONGEST_SLIDE:
            break
    twist = (here.hxx - here.hyy) * cos * sin - here.hxy * (cos * cos - sin * sin)  # of `sideways`, going inward
    relief = min(max(math.sqrt(here.hxx**2 + 2 * here.hxy**2 + here.hyy**2), _LEAST_RELIEF), 1.0)
    bearing = min(max(twist / max(arch, _FLATTEST_CREST * relief), -1.0), 1.0)
    gain = math.hypot(1.0, radius) / (radius * relief)
    vx, vy = gain * (-cos - bearing * sin), gain * (-sin + bearing * cos)
    return Station(x, y, 0.0, here.gx * vx + here.gy * vy, vx, vy), abs(slid)


@lean
def _is_vacant(stations: Floats, x: float, y: float, room: float) -> bool:
    crowding = 0
    for k in range(len(stations)):
        crowding += (stations[k, X] - x) ** 2 + (stations[k, Y] - y) ** 2 < room * room
    return crowding == 0


@lean
def _record(stations: Floats, count: int, station: Station, multiplier: float) -> int:
    for field in range(len(station)):
        stations[count, field] = station[field]
    stations[count, MULTIPLIER] = multiplier
    return count + 1


@compiled
def survey(surface: Surface, routes: Routes, old: Floats, stations: Floats) -> int:
    """Move the `old` stations onto their crests, and add more along the crests wherever the slope is gentle.

    Both arrays have a `Station` in each row. Gives the number of `stations` filled in.
    """
    parts, count, done = np.empty(len(surface.x)), plain(0), 0
    for k in range(len(old)):
        found = _slide(surface, routes, old[k, X], old[k, Y], parts)[0]
        if found.slope < _SAFE and _is_vacant(stations[:count], found.x, found.y, _SPACING / 4):
            count = _record(stations, count, found, old[k, MULTIPLIER])
    while done < count < len(stations) - 1:
        x, y, slope = stations[done, X], stations[done, Y], stations[done, SLOPE]
        vx, vy, room = stations[done, VX], stations[done, VY], 0.7 * _SPACING
        done += 1
        for stride in (_SPACING / math.hypot(vx, vy), -_SPACING / math.hypot(vx, vy)):
            ahead_x, ahead_y = x + stride * vx, y + stride * vy
            if slope < _GENTLE and _is_vacant(stations[:count], ahead_x, ahead_y, room):
                found, slid = _slide(surface, routes, ahead_x, ahead_y, parts)
                same_crest = slid < _LONGEST_SLIDE and found.vx * vx + found.vy * vy > 0
                if same_crest and _is_vacant(stations[:count], found.x, found.y, room):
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
        x, y, vx, vy = stations[k, X], stations[k, Y], stations[k, VX], stations[k, VY]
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
