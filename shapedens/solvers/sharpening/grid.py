"""A grid of derivative values that tells, in constant time, whether moving one bin keeps the shape.

A grid alone would miss valleys between its cells. But Gaussian smoothing never adds a sign change, and the curve
is a smoothing of the cell values of a KDE with slightly narrower kernels. So the grid holds that narrower KDE, and
whatever shape its cells have, the curve has on the whole line.
"""

import math
from typing import NamedTuple

import numpy as np

from shapedens.base.arrays import Floats, Ints
from shapedens.base.jit import compiled, lean
from shapedens.densities.gaussian_sums import exp_negative, first_at_least, lattice
from shapedens.solvers.shapes.shape import Shape
from shapedens.solvers.sharpening.layout import Bins

_REACH = 7.25
_BLUR = 1.1  # in cells: from here on, smoothing the cells equals smoothing the curve to 1e-10
_WRONG_SIGN = 1 << 20  # what a cell of forbidden sign counts, against 1 for a run of positive cells
_OUTSIDE = 1e200  # cells past a bound hold the sign that the pattern has there


class Grid(NamedTuple):
    values: Floats  # (pattern, cell)
    required: Floats  # the sign that a cell must have, or 0; empty if no cell has one
    orders: Ints
    allowance: Ints  # how many more runs of positive cells each pattern may have
    stamps: Floats  # (bin, pattern, cell): what each bin adds; one more for the trial
    stamp_cell: Ints  # where each stamp begins
    ends: Floats  # the grid covers only some stretches of the line: from begins[s] to ends[s]
    begins: Floats
    first_cell: Ints
    spacing: float
    longest_nudge: float  # 0 where reflections keep a stamp from moving rigidly
    narrowing: float
    zero: float


@compiled
def stamp_at(grid: Grid, bins: Bins, i: int, place: float, slot: int) -> bool:
    """Compute what bin i at `place` adds to the cells. False if the grid does not reach there."""
    stretch = first_at_least(grid.ends, place)
    if stretch == len(grid.ends) or place < grid.begins[stretch]:
        return False
    width = grid.stamps.shape[2]
    cell = int((place - grid.begins[stretch]) / grid.spacing) - width // 2 + 1
    grid.stamp_cell[slot] = grid.first_cell[stretch] + cell
    stride = grid.spacing / grid.narrowing
    for p in range(len(grid.orders)):
        stamp, order = grid.stamps[slot, p, 3:], grid.orders[p]
        c0, c1 = -1.0 * (order == 2), 1.0 * (order == 1) - 3.0 * (order == 3)
        c2, c3 = 1.0 * (order == 2), 1.0 * (order == 3)
        for layer in range(len(bins.sign)):
            center = bins.sign[layer] * place + bins.offset[layer, i]
            if layer and abs(center - place) > 2 * _REACH:
                continue
            start = (center - grid.begins[stretch]) / grid.narrowing - (cell + 3) * stride
            mass, kept = bins.mass[layer, i], 1.0 if layer else 0.0
            for j in range(len(stamp)):
                u = start - j * stride
                hermite = c0 + u * (c1 + u * (c2 + u * c3))
                stamp[j] = kept * stamp[j] + mass * hermite * exp_negative(0.5 * u * u)
        stamp[-3] = stamp[-2] = stamp[-1] = 0.0
    return True


@lean
def _cost(grid: Grid, slot: int, p: int, factor: float, shift: float) -> int:
    """How much of pattern p's allowance it would use to add `factor` times a stamp, and to move it `shift` cells."""
    behind, middle, ahead = shift * (shift + 1) / 2, factor - shift * shift, shift * (shift - 1) / 2
    s0, s1, s2, s3 = grid.stamps[slot, p], grid.stamps[slot, p, 1:], grid.stamps[slot, p, 2:], grid.stamps[slot, p, 3:]
    cell, zero = grid.stamp_cell[slot] + 1, grid.zero
    here, following = grid.values[p, cell:], grid.values[p, cell + 1 :]
    cost = 0
    for j in range(len(s3)):
        value = here[j] + behind * s0[j] + middle * s1[j] + ahead * s2[j]
        cost += (following[j] + behind * s1[j] + middle * s2[j] + ahead * s3[j] > zero) & (value <= zero)
        cost -= (following[j] > zero) & (here[j] <= zero)
    required = grid.required[p, cell:]
    for j in range(min(len(s3), len(required))):
        value = here[j] + behind * s0[j] + middle * s1[j] + ahead * s2[j]
        cost += _WRONG_SIGN * ((required[j] * value < -zero) - (required[j] * here[j] < -zero))
    return cost


@compiled
def add_stamp(grid: Grid, slot: int, factor: float) -> None:
    """A factor of −1 lifts a bin off the grid, so that places can be tried for it, and 1 puts it on."""
    for p in range(len(grid.orders)):
        grid.allowance[p] -= _cost(grid, slot, p, factor, 0.0)
        stamp, values = grid.stamps[slot, p, 2:-1], grid.values[p, grid.stamp_cell[slot] + 2 :]
        for j in range(len(stamp)):
            values[j] += factor * stamp[j]


@compiled
def keeps_shape(grid: Grid, slot: int, factor: float, shift: float) -> bool:
    """Whether the shape would hold with `factor` times a stamp added, or with it shifted by at most a cell.

    Interpolating a stamp is right to a hundredth of the shift's effect, and much quicker than making a new one.
    """
    for p in range(len(grid.orders)):  # noqa: SIM110
        if _cost(grid, slot, p, factor, shift / grid.spacing) > grid.allowance[p]:
            return False
    return True


def lay_grid(shape: Shape, bins: Bins, start: Floats, spacing: float, narrowed: bool = True) -> Grid:
    """An empty grid over wherever bins can get to from `start`."""
    lower, upper = shape.lower, shape.upper
    spacing, anchor = lattice(lower, upper, spacing)
    width = 32 * math.ceil(_REACH / spacing / 16) + 3  # whole vectors, between cells that stay empty
    begins, ends = _stretches(start, bins.homes)
    begins = [anchor + spacing * math.floor((begin - anchor) / spacing) for begin in begins]
    first_cell, cells = [], 0
    for begin, end in zip(begins, ends, strict=True):
        first_cell.append(cells + width)
        cells += int((end - begin) / spacing) + 2 * width
    patterns, zero = shape.patterns, 1e-12 * len(start)
    values = np.zeros((len(patterns), cells))
    required = np.zeros((len(patterns), cells if shape.is_located else 0))
    allowance = np.array(shape.positive_runs)
    if shape.is_located or shape.is_bounded:
        sizes = np.diff([*first_cell, cells + width])
        places = np.repeat(begins - spacing * np.array(first_cell), sizes) + spacing * np.arange(cells)
        for p, pattern in enumerate(patterns):
            for outside, empty, flips in (
                (places < lower, places < start.min(), 0),
                (places > upper, places > start.max(), pattern["count"]),
            ):
                sign = pattern["first_sign"] * (-1) ** flips
                values[p, empty] = sign * 2 * zero * outside.any()  # a void must not cut a run in two
                values[p, outside] = sign * _OUTSIDE
                allowance[p] -= sign > 0 and outside.any()
            if shape.is_located:
                required[p] = shape.certain_signs(p, places, spacing / 2)
    return Grid(
        values,
        required,
        np.array(shape.orders),
        allowance,
        np.zeros((len(start) + 1, len(patterns), width)),
        np.empty(len(start) + 1, np.int64),
        np.array(ends),
        np.array(begins),
        np.array(first_cell),
        spacing,
        0.0 if shape.is_bounded else spacing,
        math.sqrt(1 - (_BLUR * spacing) ** 2) if narrowed else 1.0,
        zero,
    )


def _stretches(start: Floats, homes: Floats) -> tuple[list[float], list[float]]:
    """Bins that share a mode are never far apart, so none can get far from where some bin starts."""
    both = np.concatenate((start, homes))
    lowest, highest = both.item(both.argmin()), both.item(both.argmax())
    if highest - lowest < 500:
        return [lowest], [highest]
    places, counts = np.unique(start, return_counts=True)
    away = np.count_nonzero(~np.isin(start, homes))
    radius = np.where((counts > 1) | ~np.isin(places, homes), 2.5 * away + 50, 0.0)
    begins = np.minimum.accumulate((places - radius)[::-1])[::-1].clip(lowest)
    ends = np.maximum.accumulate(places + radius).clip(None, highest)
    breaks = np.flatnonzero(begins[1:] - ends[:-1] > 2 * _REACH + 2)
    return begins[np.r_[0, breaks + 1]].tolist(), ends[np.r_[breaks, -1]].tolist()
