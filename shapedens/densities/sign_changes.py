"""Where a derivative of a sum of kernels changes sign, on the whole line and not only on a grid.

On each cell the derivative is a cubic, known from its ends, plus an error that has a bound. A cell is halved
until the cubic's control points show that no sign change can hide in it, or that one could enclose no area.
"""

import math

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.base.jit import compiled, lean
from shapedens.densities.gaussian_sums import REACH, exp_negative, hermite_sums, next_node

NOISE = 1e-11  # a derivative below this share of the density has no sign
STEP = 0.5  # of the grid on which a search for sign changes begins
PAD = 2.5  # past the last root of He₄: this far from every point, derivatives 1 to 3 change sign once at most
_DEPTH = 16

_Node = tuple[float, float, float, float, float]  # value, slope, density, error scale, squared distance


@lean
def _probe(points: Floats, weights: Floats, order: int, place: float) -> _Node:
    sums, nearest = hermite_sums(points, weights, place, REACH)
    envelope = sums[4] + 6 * sums[2] + 6 * sums[0]  # Σ w (3 + u⁴) φ(u), which bounds the higher derivatives
    return sums[order], sums[order + 1], sums[0], envelope * (2, 10, 50, 250)[order], nearest


@lean
def _is_resolved(left: _Node, right: _Node, width: float) -> bool:
    left_scale, right_scale = exp_negative(left[4] / 2), exp_negative(right[4] / 2)
    b0, b3 = left[0] * left_scale, right[0] * right_scale
    b1, b2 = b0 + left[1] * left_scale * width / 3, b3 - right[1] * right_scale * width / 3
    error = max(left[3] * left_scale, right[3] * right_scale) * (width * width) * (width * width) / 384
    lowest, highest = min(min(b0, b1), min(b2, b3)), max(max(b0, b1), max(b2, b3))
    hidden_area = (min(highest, -lowest) + error) * width
    rising, falling = min(min(b1 - b0, b2 - b1), b3 - b2), min(min(b0 - b1, b1 - b2), b2 - b3)
    return hidden_area < NOISE * left[2] * left_scale or max(rising, falling) > 1.1 * error


@lean
def _root(points: Floats, weights: Floats, order: int, low: float, high: float, low_sign: float) -> float:
    """Newton's method, kept inside the bracket."""
    place = (low + high) / 2
    for _ in range(100):
        node = _probe(points, weights, order, place)
        if abs(node[0]) <= 1e-14 * node[2]:
            break
        if node[0] * low_sign > 0:
            low = place
        else:
            high = place
        newton = place - node[0] / node[1]
        if abs(newton - place) < 1e-9:
            return newton
        place = newton if low < newton < high and high - low < 2 else (low + high) / 2
        if place <= low or place >= high:
            break
    return place


@compiled
def find_sign_changes(
    points: Floats, weights: Floats, order: int, lower: float, upper: float, floor: float, out: Floats
) -> tuple[float, int]:
    """Fill `out` with the sign changes between the bounds; give the first sign and their number.

    The search stops when `out` is full. Values below `floor` have no sign, and a first sign of 0
    means that the derivative vanishes throughout.
    """
    place = max(lower, points[0] - PAD)
    end = min(upper, points[-1] + PAD)
    here = _probe(points, weights, order, place)
    pending = np.empty((_DEPTH, 6))  # right ends of the cells that are still to come, nearest last
    waiting = count = 0
    first_sign = last_sign = 0.0
    last_signed = place
    while True:
        if abs(here[0]) > NOISE * here[2] and abs(here[0]) * exp_negative(here[4] / 2) >= floor:
            sign = math.copysign(1.0, here[0])
            if last_sign == 0:
                first_sign = sign
            elif sign != last_sign:
                out[count] = _root(points, weights, order, last_signed, place, last_sign)
                count += 1
            last_sign, last_signed = sign, place
        if place >= end or count == len(out):
            return first_sign, count
        if waiting:
            waiting -= 1
            row = pending[waiting]
            ahead, there = row[5], (row[0], row[1], row[2], row[3], row[4])
        else:
            ahead = next_node(points, place, STEP, PAD, end)
            there = _probe(points, weights, order, ahead)
        while ahead - place < 2 * STEP and waiting < _DEPTH and not _is_resolved(here, there, ahead - place):
            for k in range(5):
                pending[waiting, k] = there[k]
            pending[waiting, 5] = ahead
            waiting += 1
            ahead = (place + ahead) / 2
            there = _probe(points, weights, order, ahead)
        place, here = ahead, there


def locate_sign_changes(
    points: Floats,
    weights: Floats,
    order: int,
    lower: float,
    upper: float,
    most: int | None = None,
    floor: float = 0.0,
) -> tuple[float, Floats]:
    """The first sign of derivative `order`, and up to `most` of the places where it changes."""
    places = np.empty(most or (order + 1) * len(points))
    first_sign, count = find_sign_changes(points, weights, order, lower, upper, floor, places)
    return first_sign, places[:count]


def turning_points(points: Floats, weights: Floats, lower: float, upper: float) -> Floats:
    """Modes and antimodes in turn, beginning and ending with a mode, which may sit on a bound."""
    first_sign, places = locate_sign_changes(points, weights, 1, lower, upper)
    if first_sign == 0:
        return np.array([(lower + upper) / 2])
    if first_sign < 0:
        places = np.concatenate(([lower], places))
    return places if len(places) % 2 else np.concatenate((places, [upper]))


def prominent_turns(
    heights: Floats, *, floor: float = math.inf, modes: int = 1, places: Floats | None = None, power: int = 1
) -> np.ndarray:
    """Which turning points remain when bumps lower than `floor` are merged away, until `modes` are left.

    The least bump goes first: by its height above the valley, times its distance from it to the `power`.
    """
    kept = np.arange(len(heights))
    while (excess := len(kept) // 2 + 1 - modes) > 0:
        drops = np.abs(np.diff(heights[kept]))
        padded = np.concatenate(([np.inf], drops, [np.inf]))
        bumps = np.flatnonzero((drops < padded[:-2]) & (drops <= padded[2:]) & (drops < floor))
        if not len(bumps):
            break
        sizes = drops[bumps] if places is None else drops[bumps] * np.diff(places[kept])[bumps] ** power
        least = bumps[np.argsort(sizes, kind="stable")[: max(min(excess, len(bumps)) // 2, 1)]]
        kept = np.delete(kept, np.concatenate((least, least + 1)))
    return kept
