"""What the bandwidth rules ask of a sample: its size, its spread and sums of kernels over its pairs.

The *roughness* of a density is the integral of a squared derivative, such as ∫ f″². A kernel estimate's is a sum
over all pairs of points. A large sample is first compressed to a few weighted *nodes* for each kernel's width.
"""

import math

import numpy as np

from shapedens.base.arrays import ANYWHERE, Floats, Range
from shapedens.base.errors import ShapedensError
from shapedens.base.jit import accumulate, compiled
from shapedens.data.recording.rounding import SMOOTHING_STEPS
from shapedens.data.sample import Sample
from shapedens.densities.gaussian_sums import REACH, ROOT_TWO_PI, compress, exp_negative, log_kernel_sums
from shapedens.densities.kernel import mirror_images

_FEW_POINTS = 150  # summing over all their pairs is quicker than compressing them


@compiled
def _pair_moments(places: Floats, masses: Floats, kernels: Floats, shares: Floats) -> tuple[float, float, float, float]:
    """Σᵢ Σⱼ mᵢ sⱼ uᵏ exp(−u² / 2) for k = 0, 2, 4, 6, where u runs from sorted place i to sorted kernel j."""
    zeroth = second = fourth = sixth = 0.0
    start = stop = 0
    for i in range(len(places)):
        place, mass = places[i], masses[i]
        while stop < len(kernels) and kernels[stop] - place < REACH:
            stop += 1
        while start < stop and place - kernels[start] > REACH:
            start += 1
        near, near_shares = kernels[start:stop], shares[start:stop]
        for j in range(len(near)):
            square = (near[j] - place) * (near[j] - place)
            term = mass * near_shares[j] * exp_negative(0.5 * square)
            zeroth = accumulate(zeroth, term)
            second = accumulate(second, term * square)
            fourth = accumulate(fourth, term * square * square)
            sixth = accumulate(sixth, term * square * square * square)
    return zeroth, second, fourth, sixth


class PairSums:
    """Sums over the pairs of a sample. All lengths are in `unit`, a robust standard deviation.

    With sampling weights, `size` is Kish's effective size (Σ w)² / Σ w², and with clusters that over
    their design effect. Kernels are reflected at `bounds`.
    """

    def __init__(self, sample: Sample, bounds: Range = ANYWHERE) -> None:
        count = len(sample)
        self.sample, self.values, self.shares = sample, sample.points.ordered, sample.points.shares
        if count < 2 or self.values[0] == self.values[-1]:
            raise ShapedensError(
                f"Choosing a bandwidth needs at least two different values; got {count} value(s), none different."
            )
        self.size = max(sample.design.size / sample.rows.design_effect, 2.0)
        self.origin = origin = self.values.item((count - 1) // 2) / 2 + self.values.item(count // 2) / 2
        self.points = self.values - origin
        reach = max(self.points.item(-1), -self.points.item(0))
        deviations = self.points / reach  # keeps squares finite in any units
        deviations -= self.shares @ deviations
        sd = reach * math.sqrt(float(self.shares @ deviations**2) * self.size / (self.size - 1))
        first, third = sample.rows.quantile((0.25, 0.75)).tolist()
        self.unit = min(sd, (third - first) / 1.349) or sd
        self.points /= self.unit
        self.sd, self.iqr = sd / self.unit, (third - first) / self.unit
        if self.values.item(0) < bounds[0] or self.values.item(-1) > bounds[1]:
            bounds = ANYWHERE  # the fit will say what is wrong
        self.bounds = float(bounds[0] - origin) / self.unit, float(bounds[1] - origin) / self.unit
        self.floor = SMOOTHING_STEPS * sample.recording.step / self.unit  # narrower kernels would show the rounding
        self._nodes, self._resolution = (self.points, self.shares), 0.0

    def log_heights(self, levels: Floats, width: float) -> Floats:
        """The log of the KDE at the sample's quantiles of these levels, up to a constant."""
        places = (self.sample.rows.quantile(levels) - self.origin) / self.unit
        logs = np.empty(len(places))
        log_kernel_sums(*self._reflected(*self._in_widths(width), width), places / width, REACH, logs)
        return logs

    def overlap(self, width: float) -> float:
        """Σᵢ Σⱼ pᵢ pⱼ φ(xᵢ − xⱼ) for a Gaussian φ whose standard deviation is `width`."""
        return self._moments(width)[0] / (ROOT_TWO_PI * width)

    def roughness(self, width: float) -> tuple[float, float]:
        """Sheather and Jones's estimates of ∫ f″² and ∫ f‴² from a pilot kernel of this width."""
        zeroth, second, fourth, sixth = self._moments(width)
        scale = self.size / (self.size - 1) / (ROOT_TWO_PI * width**5)
        least = 1e-7 * zeroth  # between two bounds the KDE can be flat to rounding error
        return (
            scale * max(fourth - 6 * second + 3 * zeroth, least),
            scale * max(15 * fourth - sixth - 45 * second + 15 * zeroth, least) / width**2,
        )

    def _moments(self, width: float) -> tuple[float, float, float, float]:
        nodes = self._in_widths(width)
        return _pair_moments(*nodes, *self._reflected(*nodes, width))

    def _in_widths(self, width: float) -> tuple[Floats, Floats]:
        """Nodes, in units of `width`, and masses that stand for the sample under kernels that wide."""
        if len(self.points) > _FEW_POINTS and not self._resolution <= width <= 4 * self._resolution:
            points, shares = self._nodes if width > self._resolution else (self.points, self.shares)
            self._resolution = width / 2.5  # leaves room for the next widths of a search
            nodes, masses = compress(points / self._resolution, shares)
            self._nodes = nodes * self._resolution, masses
        return self._nodes[0] / width, self._nodes[1]

    def _reflected(self, nodes: Floats, masses: Floats, width: float) -> tuple[Floats, Floats]:
        if self.bounds == ANYWHERE:
            return nodes, masses
        return mirror_images(nodes, masses, self.bounds[0] / width, self.bounds[1] / width)
