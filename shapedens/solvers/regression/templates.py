"""Templates: simple curves, of which a smoother may add any one at the price of a single multiple."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from shapedens.base.arrays import Floats
from shapedens.solvers.regression.basis import Basis

# Prior chances, beside 1 for all the beta distribution functions together.
_LINE, _STEPS, _CORNERS, _PEAKS = 0.015, 0.08, 0.1, 0.02
_POWERS = np.sinh(0.3 * np.arange(-3, 13))  # a and b, for the slope (t + δ)ᵃ (1 − t + δ)ᵇ
_DELTA = 0.03


class Templates(NamedTuple):
    coefficients: Floats  # a column for each, with a standard deviation of about 1. The first is a line.
    chances: Floats


def line_or(basis: Basis, *others: Floats) -> Templates:
    """A line on the basis's scale or, as likely, one of the `others`."""
    stacked = np.array([basis.positions, *others]).T
    chances = np.array([_LINE] + [_LINE / len(others) for _ in others])
    return Templates(stacked * (3 / (np.ptp(stacked, axis=0) + 1e-9)), chances)


def curve_templates(basis: Basis) -> Templates:
    both = zip(line_or(basis, basis.abscissae), _bent(len(basis.positions)), strict=True)
    return Templates(*(np.concatenate(parts, axis=-1) for parts in both))


@lru_cache(8)
def _bent(count: int) -> Templates:
    """Beta distribution functions, which include powers and skew sigmoids; and steps, rounded corners and peaks."""
    knots = np.arange(-2, count).clip(0, count - 3) / (count - 3)
    ranks = (knots[:-2] + knots[1:-1] + knots[2:])[:, None] / 3
    (a, b), middles = np.reshape(np.meshgrid(_POWERS, _POWERS), (2, -1)), (ranks[1:] + ranks[:-1]) / 2
    rises = (middles + _DELTA) ** a * (1 - middles + _DELTA) ** b * np.diff(ranks, axis=0)
    betas, chances = np.vstack((0 * a, rises.cumsum(axis=0))), (1 + np.abs(a) + np.abs(b)) ** -0.4

    def distances(*numbers: int) -> Floats:
        """From centres that part the range into so many lengths, in those lengths."""
        return np.hstack([ranks * number - np.arange(number + 1) for number in numbers])

    narrow, wide = distances(20, count + 13, 2 * count + 6), distances(10, 20)
    corners = np.logaddexp(0, np.hstack((2 * wide, -2 * wide)))
    kinds = [(expit(narrow), _STEPS), (corners, _CORNERS), (expit(wide) * expit(-wide), _PEAKS)]
    stacked = np.hstack([betas, *(columns for columns, _ in kinds)])
    shares = [np.full(columns.shape[1], chance / columns.shape[1]) for columns, chance in kinds]
    return Templates(stacked / stacked.std(axis=0), np.concatenate([chances / chances.sum(), *shares]))
