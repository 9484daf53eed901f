"""First guesses at where a shape's sign changes will be, read from the unconstrained curve."""

import math

import numpy as np

from shapedens.base.arrays import Floats, Range
from shapedens.densities.gaussian_sums import REACH, log_kernel_sums
from shapedens.densities.sign_changes import prominent_turns, turning_points
from shapedens.solvers.shapes.shape import Shape

_RIVAL_HEIGHT = 0.7  # of the highest mode


def heights_at(kernels: tuple[Floats, Floats], places: Floats) -> Floats:
    logs = np.empty(len(places))
    log_kernel_sums(*kernels, places, REACH, logs)
    return np.exp(logs)


class TurningPoints:
    """The modes and antimodes, in turn, of a sum of sorted kernels between a shape's bounds."""

    def __init__(self, kernels: tuple[Floats, Floats], shape: Shape) -> None:
        self.kernels, self.lower, self.upper = kernels, shape.lower, shape.upper
        self.places = turning_points(*kernels, shape.lower, shape.upper)
        self.heights = heights_at(kernels, self.places)

    def seeds(self, shape: Shape) -> list[Floats]:
        """Choices of modes and antimodes that fit the shape, the likeliest first."""
        first = shape.signs[0]
        ranges = first.ranges if first.order == 1 and not first.gapped else ((-math.inf, math.inf),)
        if shape.signs[0].first_sign < 0:  # folded, and falling from the centre
            ranges = ((self.lower, self.lower), *(ranges if first.order == 1 else ()))
        if len(ranges) == 1:
            peak = self.places[self.heights.argmax()]
            return [np.array([min(max(peak, ranges[0][0]), ranges[0][1])])]
        earliest, latest = np.array(ranges).T
        if (earliest[::2] == latest[::2]).all():
            places = earliest.copy()
            for k in range(1, len(places), 2):
                between = np.linspace(earliest[k - 1], earliest[k + 1], 65)
                places[k] = between[2 + heights_at(self.kernels, between)[2:-2].argmin()]
            return [places]
        choices: list[Floats] = []
        for power in (1, 2):
            kept = self.places[
                prominent_turns(self.heights, modes=len(ranges) // 2 + 1, places=self.places, power=power)
            ]
            options = [kept]
            if first.first_sign < 0 and kept[0] > self.lower:  # the first mode becomes the centre, or follows it
                options = [np.r_[self.lower, kept[1:]], np.r_[self.lower, self.lower, kept[: len(ranges) - 2]]]
            for option in options:
                places = np.r_[option, np.full(len(ranges) - len(option), option[-1])].clip(earliest, latest)
                if not any(np.array_equal(places, other) for other in choices):
                    choices.append(places)
        return choices

    def rival_modes(self) -> Floats:
        """Up to three modes other than the highest that are nearly as high, the highest first."""
        heights = self.heights[::2]
        by_height = (-heights).argsort(kind="stable")
        rivals = by_height[1:4]
        return self.places[2 * rivals[heights[rivals] > _RIVAL_HEIGHT * heights[by_height[0]]]]

    def flanks(self, mode: float) -> Range:
        """How far on each side of `mode` the curve first falls as low as a normal one is at its inflections."""
        distances = np.geomspace(1, 500, 64)
        floor = math.exp(-0.5) * heights_at(self.kernels, np.array([mode]))[0]
        below = (heights_at(self.kernels, mode + side * distances) <= floor for side in (-1, 1))
        left, right = (float(distances[each.argmax()]) for each in below)
        return left, right


def spreads_about(mode: float, points: Floats, weights: Floats) -> Range:
    """Robust standard deviations of the kernels on each side of `mode`."""

    def spread(distances: Floats) -> float:
        if not (ahead := distances > 0).any():
            return 1.0
        median = np.quantile(distances[ahead], 0.5, weights=weights[ahead], method="inverted_cdf")
        return math.hypot(1.0, 1.2 * float(median))

    return spread(mode - points), spread(points - mode)


def seeded_patterns(shape: Shape, seed: Floats, spreads: Range) -> np.ndarray:
    """The shape's patterns with their sign changes placed, for a curve with the modes and antimodes of `seed`.

    Higher derivatives change sign as those of a normal curve do, with one of `spreads` on each side of the mode.
    """
    patterns, (left, right) = shape.patterns.copy(), spreads
    for p, signs in enumerate(shape.signs):
        places = seed
        if signs.order > 1:
            places = seed[0] + np.array((-left, right) if signs.order == 2 else (-(3**0.5) * left, 0, 3**0.5 * right))
        patterns["sign_changes"][p, : len(signs.ranges)] = places[len(places) - len(signs.ranges) :]
    return patterns
