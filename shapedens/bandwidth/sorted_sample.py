"""What the bandwidth rules ask of a sample: its size, its spread and sums of kernels over its pairs."""

import math

import numpy as np

from shapedens.arrays import Floats
from shapedens.bandwidth.rounding import SMOOTHING_STEPS, step_of_sorted
from shapedens.densities.gaussian_sums import REACH, ROOT_TWO_PI, compress, exp_negative
from shapedens.errors import ShapedensError
from shapedens.jit import compiled

_FEW_POINTS = 150  # summing over all their pairs is quicker than compressing them


@compiled
def _pair_moments(points: Floats, shares: Floats, width: float) -> tuple[float, float, float, float]:
    """Σᵢ Σⱼ pᵢ pⱼ uᵏ exp(−u² / 2) for k = 0, 2, 4, 6, where u = (xᵢ − xⱼ) / width and x is sorted."""
    zeroth = second = fourth = sixth = 0.0
    stop = 0
    for i in range(len(points)):
        while stop < len(points) and points[stop] - points[i] < REACH * width:
            stop += 1
        near, near_shares = points[i + 1 : stop], shares[i + 1 : stop]
        place, twice = points[i], 2 * shares[i]
        zeroth += shares[i] * shares[i]
        for j in range(len(near)):
            u = (near[j] - place) / width
            square = u * u
            term = twice * near_shares[j] * exp_negative(0.5 * square)
            zeroth += term
            second += term * square
            fourth += term * square * square
            sixth += term * square * square * square
    return zeroth, second, fourth, sixth


class SortedSample:
    """A sample in ascending order, centred and divided by `unit`. All its lengths are in that unit.

    With sampling weights, `size` is Kish's effective size (Σ w)² / Σ w².
    """

    def __init__(self, values: Floats, weights: Floats | None) -> None:
        count = len(values)
        if weights is None:
            self.values = np.sort(values)
            self.shares = np.full(count, 1 / max(count, 1))
            self.size = float(count)
        else:
            order = np.lexsort((weights, values))
            self.values, self.shares = values[order], weights[order] / weights.sum()
            self.size = max(1 / float(self.shares @ self.shares), 2.0)
        if count < 2 or self.values[0] == self.values[-1]:
            raise ShapedensError(
                "Choosing a bandwidth needs at least two different values; "
                f"got {count} value(s), none different."
            )
        self._mass_before = None if weights is None else np.concatenate(([0], np.cumsum(self.shares)))
        self.points = self.values - self.values[count // 2]
        reach = float(max(self.points[-1], -self.points[0]))
        deviations = self.points / reach  # keeps squares finite in any units
        deviations -= self.shares @ deviations
        sd = reach * math.sqrt(float(self.shares @ deviations**2) * self.size / (self.size - 1))
        iqr = self.quantile(0.75) - self.quantile(0.25)
        self.unit = min(sd, iqr / 1.349) or sd
        self.points /= self.unit
        self.sd, self.iqr = sd / self.unit, iqr / self.unit
        self.step = step_of_sorted(self.values) / self.unit
        self.floor = SMOOTHING_STEPS * self.step  # narrower kernels would show the rounding
        self._nodes, self._resolution = (self.points, self.shares), 0.0

    def quantile(self, level: float) -> float:
        """R's default quantile: the mean of the empirical quantile function over a window of 1 / size."""
        start = (self.size - 1) * level
        if self._mass_before is None:
            below = int(start)
            low, high = self.points[below : below + 2].tolist()
            return low + (start - below) * (high - low)
        window = np.diff((self._mass_before * self.size).clip(start, start + 1))
        inside = window > 1e-12  # a sliver is rounding error, and may reach a far outlier
        first = self.points[np.argmax(inside)]
        return float(first + window[inside] @ (self.points[inside] - first))

    def overlap(self, width: float) -> float:
        """Σᵢ Σⱼ pᵢ pⱼ φ(xᵢ − xⱼ) for a Gaussian φ whose standard deviation is `width`."""
        return self._moments(width)[0] / (ROOT_TWO_PI * width)

    def roughness(self, width: float) -> tuple[float, float]:
        """Sheather and Jones's estimates of ∫ f″² and ∫ f‴² from a pilot kernel of this width."""
        zeroth, second, fourth, sixth = self._moments(width)
        scale = self.size / (self.size - 1) / (ROOT_TWO_PI * width**5)
        return (
            scale * (fourth - 6 * second + 3 * zeroth),
            scale * (15 * fourth - sixth - 45 * second + 15 * zeroth) / width**2,
        )

    def _moments(self, width: float) -> tuple[float, float, float, float]:
        if len(self.points) > _FEW_POINTS and not self._resolution <= width <= 4 * self._resolution:
            points, shares = self._nodes if width > self._resolution else (self.points, self.shares)
            self._resolution = width / 2  # leaves room for the next widths of a search
            nodes, masses = compress(points / self._resolution, shares)
            self._nodes = nodes * self._resolution, masses
        return _pair_moments(*self._nodes, width)
