"""Adaptive kernels: Gaussian kernels of one width on a fitted scale, and so of varying width in the data's units."""

import math
from dataclasses import dataclass

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.data.rounding import SMOOTHING_STEPS
from shapedens.data.sample import Sample
from shapedens.densities.scales import Asinh
from shapedens.spec.constraints.base import Constraint
from shapedens.tuning.classical import sheather_jones
from shapedens.tuning.pair_sums import PairSums

ANYWHERE = (-math.inf, math.inf)


@dataclass(frozen=True)
class AdaptiveKernel:
    scale: Asinh  # its Jacobian is 1 at the median
    width: float  # the kernel's standard deviation on the scale, after `adjust`
    bounds: tuple[float, float]  # in the data's units: those given, and any abrupt edges
    notes: tuple[str, ...] = ()

    def place(self, z: Floats, shares: Floats) -> tuple[Floats, Floats]:
        """The kernels' centres and masses, for sorted points on the scale with these shares."""
        if self.bounds != ANYWHERE:
            return z, shares
        mean = shares @ z / shares.sum()
        variance = shares @ (z - mean) ** 2 / shares.sum()
        return mean + (z - mean) * math.sqrt(max(1 - self.width**2 / variance, 0.25)), shares


def fit_scale(sample: Sample, center: tuple[float, float] = ANYWHERE) -> Asinh:
    """The scale on which the sample is most nearly normal, with its centre within `center`."""
    from scipy.optimize import minimize

    size = sample.n_effective
    count = min(int(size), 200) + 1
    x = sample.quantile(np.linspace(0, 1, count + 2)[1:-1])
    first, median, third = sample.quantile([0.25, 0.5, 0.75]).tolist()
    unit = third - first or float(np.ptp(sample.ordered))
    x = (x - median) / unit

    def loss(p: Floats) -> float:
        u = (x - p[0]) / math.exp(p[1])
        fit = math.log(np.arcsinh(u).var() + 1e-12) / 2 + p[1] + np.log1p(u * u).mean() / 2
        return fit + 0.1 * math.exp(-p[1]) / size

    limits = [tuple((end - median) / unit for end in center), (-3, 4)]
    place, log_spread = minimize(loss, [0, 0], bounds=limits, tol=1e-13).x.tolist()
    place, spread = min(max(median + unit * place, center[0]), center[1]), unit * math.exp(log_spread)
    return Asinh(place, spread, math.hypot(spread, median - place))


def choose_kernel(
    sample: Sample, constraint: Constraint, adjust: float = 1.0, center: tuple[float, float] = ANYWHERE
) -> AdaptiveKernel:
    """The scale, the width and the edges for a sample. `center` limits the scale's centre."""
    lower, upper = constraint.bounds
    scale = fit_scale(sample, (min(max(center[0], lower), center[1]), max(min(center[1], upper), center[0])))
    bounds = scale.forward(np.array(constraint.bounds))
    sums = PairSums(sample.with_values(scale.forward(sample.values)), (bounds[0], bounds[1]))
    width = max(1.3 * sheather_jones(sums) * sums.unit, SMOOTHING_STEPS * sample.rounding_step)
    return AdaptiveKernel(scale, adjust * width, constraint.bounds)
