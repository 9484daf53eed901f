"""Where a monotone curve reaches a height, with an interval."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.base.errors import ShapedensError, finite_number
from shapedens.estimation.curves import CurveEstimate
from shapedens.inference.levels import checked_level
from shapedens.inference.regression.bands import PER_SEGMENT
from shapedens.inference.regression.errors import Debiased, debiased, debiasing_of_dose

_FURTHEST = 2  # times the range of the doses, on their scale


class Inverse(NamedTuple):
    """The predictor at which a curve reaches a height. An end of its interval is infinite if the data set none."""

    estimate: float
    lower: float
    upper: float


def invert(estimate: CurveEstimate, heights: Iterable[float], level: float) -> list[Inverse]:
    """An interval spans the places where pointwise limits hold its height, as Fieller's does, but none that lies
    beyond a place where far stricter limits exclude it.

    The estimate is NaN for a height that the curve does not reach.
    """
    sign, basis = estimate.imposed.direction, estimate.basis
    if not sign:
        raise ShapedensError(
            f"invert needs an increasing or decreasing curve; this one is {estimate.shape.description}."
        )
    places, tail = basis.grid(PER_SEGMENT), (1 - checked_level(level)) / 2
    center, curve, found = debiased(estimate, places, debiasing_of_dose(estimate)), estimate.curve.at_places(places), []
    positions, margins = basis.position(basis.at_place(places)), [center.margins(tail), center.margins(tail / 20)]
    for height in [finite_number("y", each) for each in heights]:
        crossing = _crossing(estimate, height) if curve.min() <= height <= curve.max() else math.nan
        start, linked = float(basis.position(np.array(crossing))), estimate.fit.link(height)
        if estimate.is_binomial and math.isfinite(start + linked):
            along, limits = _woodruff(center, positions, margins, start)
        else:
            along, limits = positions, np.array([center.limits(each) for each in margins])
        behind, ahead = sign * (limits.swapaxes(0, 1)[::sign] - linked)
        ends = _first_root(along, -ahead, -math.inf), _first_root(along[::-1], behind[:, ::-1], math.inf)
        lower, upper = basis.at_position(np.array(ends))
        lower = max(lower, 0) if basis.range[0] >= 0 and math.isfinite(lower) else lower
        found.append(Inverse(crossing, float(np.fmin(lower, crossing)), float(np.fmax(upper, crossing))))
    return found


def _woodruff(center: Debiased, positions: Floats, margins: list[Floats], start: float) -> tuple[Floats, Floats]:
    """Limits that keep their margins at `start`, and go on beyond the doses at their mean slope from it."""
    limits = np.array([center.limits(np.interp(start, positions, each)) for each in margins])
    rises = center.heights[[0, -1]] - np.interp(start, positions, center.heights)
    beyond = limits[..., [0, -1]] + _FURTHEST * rises / np.maximum([start, 1 - start], 1e-9)
    extended = np.concatenate((beyond[..., :1], limits, beyond[..., 1:]), axis=2)
    return np.r_[-_FURTHEST, positions, 1 + _FURTHEST], extended


def _crossing(estimate: CurveEstimate, height: float) -> float:
    """From either side, which gives the middle of a level stretch. Each round narrows the brackets 64 times."""
    basis, sign = estimate.basis, estimate.imposed.direction
    lows, margins = np.zeros((2, 1)), np.array([[-1e-12], [1e-12]]) * estimate.fit.unit
    for step in 64.0 ** -np.arange(1, 11):
        is_short = sign * (estimate.curve.at_places(lows + step * np.arange(1, 64)) - height) < margins
        lows += step * is_short.sum(axis=1, keepdims=True)
    return float(basis.at_place(lows).mean())


def _first_root(x: Floats, both: Floats, if_at_once: float) -> float:
    """Where the values first fall to 0, once the `strict` ones have done so for the last time."""
    values, strict = both
    ruled_out = (values > 0) | np.logical_or.accumulate(strict[::-1] > 0)[::-1]
    if not ruled_out[0]:
        return if_at_once
    first = len(x) if ruled_out.all() else ruled_out.argmin()
    return float(np.interp(0, -values[first - 1 : first + 1], x[first - 1 : first + 1]))
