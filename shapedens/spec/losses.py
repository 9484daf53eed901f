"""The costs of moving a point, as compiled solvers read them. Kept apart so that they depend on nothing else."""

from typing import NamedTuple

POWER, ARCTAN, NO_LOSS = 0, 1, 2


class Loss(NamedTuple):
    """A smooth cost of moving d bandwidths: (d² + width²)^(power / 2), the integral of arctan(d / width), or none."""

    family: int
    power: float
    width: float
