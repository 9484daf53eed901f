"""Scales: increasing maps from the data's units to those in which an estimate is made.

A density g on a scale z(x) is the density f(x) = g(z(x)) z′(x) in the data's units. The factor z′ is the Jacobian.
"""

import math
from dataclasses import dataclass

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.base.errors import ShapedensError


@dataclass(frozen=True)
class Scale:
    """The identity, which the other scales extend."""

    name = ""  # as in "on the log scale"; empty for the data's own units
    floor = -math.inf  # the scale is defined above this
    bend = 1.0  # the share of its fitted curvature that a further scale, for adaptive kernels, may have

    def forward(self, x: Floats) -> Floats:
        return x

    def inverse(self, z: Floats) -> Floats:
        return z

    def log_jacobian(self, x: Floats) -> Floats:
        """log z′(x)."""
        return np.zeros_like(x)

    def checked(self, values: Floats) -> Floats:
        """Data on the scale, or an error if it cannot take them."""
        return self.forward(values)

    def qualify(self, words: str) -> str:
        """The words, followed by the scale that they apply on unless that is the data's own."""
        return f"{words} on the {self.name} scale" if self.name else words


@dataclass(frozen=True)
class Log(Scale):
    name = "log"
    floor = 0.0
    bend = 1e-4  # kernels that widened in the tails of the logs would give the data an infinite mean, or a pole at 0

    def forward(self, x: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(np.maximum(x, 0))

    def inverse(self, z: Floats) -> Floats:
        return np.exp(z)

    def log_jacobian(self, x: Floats) -> Floats:
        return -self.forward(x)

    def checked(self, values: Floats) -> Floats:
        if values.min() <= 0:
            raise ShapedensError(
                f"transform='log' needs positive values; got {np.sum(values <= 0)} at or below 0, "
                f"the lowest being {values.min():g}."
            )
        return np.log(values)


@dataclass(frozen=True)
class Asinh(Scale):
    """z = unit · asinh((x − center) / spread): straight within `spread` of `center`, and a logarithm far from it."""

    center: float
    spread: float
    unit: float = 1.0
    name = "asinh"

    def forward(self, x: Floats) -> Floats:
        return self.unit * np.arcsinh((x - self.center) / self.spread)

    def inverse(self, z: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return self.center + self.spread * np.sinh(z / self.unit)

    def log_jacobian(self, x: Floats) -> Floats:
        return math.log(self.unit) - np.log(np.hypot(self.spread, x - self.center))


IDENTITY = Scale()
TRANSFORMS = {"log": Log()}
