"""Choosing the kernel's standard deviation."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from shapedens.arrays import Floats
from shapedens.constraints.base import Constraint
from shapedens.densities.base import Univariate
from shapedens.errors import match_name, positive_number

FitAt = Callable[[Floats, Floats | None, float], Univariate]


@dataclass(frozen=True)
class Bandwidth:
    value: float  # after `adjust`
    rule: str | None  # None for a number that was given
    notes: tuple[str, ...] = ()  # sentences for a summary


def as_rule(bandwidth: object) -> float | str:
    if isinstance(bandwidth, str):
        return match_name("bandwidth", bandwidth, ["normal"])
    return positive_number("bandwidth", bandwidth)


def choose_bandwidth(
    values: Floats,
    weights: Floats | None,
    rule: float | str | None,
    adjust: float = 1.0,
    constraint: Constraint | None = None,
    fit_at: FitAt | None = None,
) -> Bandwidth:
    """Apply a rule, or the default one for None. `fit_at(values, weights, h)` is the constrained fit."""
    if isinstance(rule, float):
        return Bandwidth(rule * adjust, None)
    return Bandwidth(adjust * float(np.std(values, ddof=1)) * (4 / (3 * len(values))) ** 0.2, "normal")
