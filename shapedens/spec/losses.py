"""The costs of moving a point, as compiled solvers read them."""

import math
from typing import NamedTuple

from shapedens.base.jit import lean

POWER, ARCTAN, NO_LOSS = 0, 1, 2


class Loss(NamedTuple):
    """A smooth cost of moving d bandwidths: (d² + width²)^(power / 2), the integral of arctan(d / width), or none."""

    family: int
    power: float
    width: float


@lean
def loss_terms(loss: Loss, d: float) -> tuple[float, float, float]:
    """ρ(d) up to a constant, ρ′(d) / d and ρ″(d)."""
    squared = d * d + loss.width * loss.width
    if loss.family == NO_LOSS:
        return 0.0, 0.0, 0.0
    if loss.family == ARCTAN:
        angle = math.atan(d / loss.width)
        secant = angle / d if d != 0 else 1 / loss.width
        return d * angle - loss.width * math.log(squared) / 2, secant, loss.width / squared
    secant = 1 / math.sqrt(squared) if loss.power == 1 else squared ** (loss.power / 2 - 1)
    return secant * squared / loss.power, secant, secant * (1 - (2 - loss.power) * d * d / squared)
