"""First guesses at where a shape's turns will be, read from the unconstrained curve."""

import math

import numpy as np

from shapedens.arrays import Floats
from shapedens.densities.gaussian_sums import log_kernel_sums
from shapedens.densities.sign_changes import prominent_turns, turning_points
from shapedens.shapes.shape import Shape


def heights_at(kernels: tuple[Floats, Floats], places: Floats) -> Floats:
    logs = np.empty(len(places))
    log_kernel_sums(*kernels, places, logs)
    return np.exp(logs)


class Landscape:
    """The modes and antimodes, in turn, of a sum of sorted kernels between a shape's bounds."""

    def __init__(self, kernels: tuple[Floats, Floats], lower: float, upper: float) -> None:
        self.kernels, self.lower, self.upper = kernels, lower, upper
        self.turns = turning_points(*kernels, lower, upper)
        self.heights = heights_at(kernels, self.turns)

    def seeds(self, shape: Shape) -> list[Floats]:
        """Choices of modes and antimodes that fit the shape, the likeliest first."""
        first = shape.signs[0]
        ranges = first.ranges if first.order == 1 and not first.gapped else ((-math.inf, math.inf),)
        if shape.signs[0].first_sign < 0:  # folded, and falling from the centre
            ranges = ((self.lower, self.lower), *(ranges if first.order == 1 else ()))
        if len(ranges) == 1:
            peak = self.turns[self.heights.argmax()]
            return [np.array([min(max(peak, ranges[0][0]), ranges[0][1])])]
        earliest, latest = np.array(ranges).T
        if (earliest[::2] == latest[::2]).all():
            turns = earliest.copy()
            for k in range(1, len(turns), 2):
                between = np.linspace(earliest[k - 1], earliest[k + 1], 65)
                turns[k] = between[2 + heights_at(self.kernels, between)[2:-2].argmin()]
            return [turns]
        choices: list[Floats] = []
        for power in (1, 2):
            kept = self.turns[prominent_turns(self.heights, modes=len(ranges) // 2 + 1, places=self.turns, power=power)]
            options = [kept]
            if first.first_sign < 0 and kept[0] > self.lower:  # the first mode becomes the centre, or follows it
                options = [np.r_[self.lower, kept[1:]], np.r_[self.lower, self.lower, kept[: len(ranges) - 2]]]
            for option in options:
                turns = np.r_[option, np.full(len(ranges) - len(option), option[-1])].clip(earliest, latest)
                if not any(np.array_equal(turns, other) for other in choices):
                    choices.append(turns)
        return choices

    def rival_modes(self, share: float) -> Floats:
        """Modes other than the highest that reach `share` of its height, the highest first."""
        heights = self.heights[::2]
        by_height = np.argsort(-heights, kind="stable")[1:]
        return self.turns[::2][by_height[heights[by_height] > share * heights.max()]]


def seeded_patterns(shape: Shape, seed: Floats, points: Floats, weights: Floats) -> np.ndarray:
    """The shape's patterns with their turns placed, for a curve with the modes and antimodes of `seed`."""
    patterns = shape.patterns.copy()
    for p, signs in enumerate(shape.signs):
        count = len(signs.ranges)
        if signs.order == 1:
            turns = seed[len(seed) - count :]
        else:
            # As for a normal curve with the same spread on each side of the mode.
            left, right = (_spread(side * (points - seed[0]), weights) for side in (-1, 1))
            roots = (-left, right) if signs.order == 2 else (-math.sqrt(3) * left, 0.0, math.sqrt(3) * right)
            turns = seed[0] + np.array(roots[len(roots) - count :])
        patterns["turns"][p, :count] = turns
    return patterns


def _spread(distances: Floats, weights: Floats) -> float:
    ahead = distances > 0
    if not ahead.any():
        return 1.0
    median = np.quantile(distances[ahead], 0.5, weights=weights[ahead], method="inverted_cdf")
    return math.hypot(1.0, 1.2 * float(median))
