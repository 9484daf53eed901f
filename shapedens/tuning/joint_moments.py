"""Giving a sum of kernels in the plane its means, standard deviations and correlation, in the data's units.

Drawing the centres in keeps the variance on the chart. That is not enough, since sinh magnifies whatever lies in the
tails. But the moments have a closed form. On the scales a kernel is normal, with mean z and covariance S, and so
x = sinh z has

    E xⱼ = mⱼ        cov(xⱼ, xₖ) = mⱼ mₖ (cosh Sⱼₖ − 1) + dⱼ dₖ sinh Sⱼₖ

where mⱼ = sinh zⱼ exp(Sⱼⱼ / 2) and dⱼ = cosh zⱼ exp(Sⱼⱼ / 2). Gauss–Newton steps then make the least change to the
centres, in mean square, that meets the five targets.
"""

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.densities.joint.bivariate import BivariateKernelDensity
from shapedens.densities.joint_cells import Moments

_STEPS = 6  # each of at most a bandwidth
_DAMPING = 0.01  # a target that only long moves could meet is left short


def with_moments(density: BivariateKernelDensity, target: Moments) -> BivariateKernelDensity:
    """The same kernels, moved a little so that their sum has these moments, skewness aside."""
    for _ in range(_STEPS):
        misses, gradients = _misses(density, target)
        normal = (gradients * density.shares.repeat(2)) @ gradients.T + _DAMPING * np.eye(len(misses))
        step = (np.linalg.solve(normal, -misses) @ gradients).reshape(-1, 2)
        density = density.with_centres(density.centres + step / max(np.hypot(*step.T).max(), 1))
    return density


def _misses(density: BivariateKernelDensity, target: Moments) -> tuple[Floats, Floats]:
    """The errors in the means (in SDs), log SDs and correlation, and their gradients in each centre over its share."""
    chart, shares = density.chart, density.shares
    z, kernel = chart.offset + density.centres @ chart.axes.T, chart.axes @ chart.axes.T
    middles, spreads = np.transpose([(scale.center, scale.spread) for scale in chart.scales])
    growth = np.exp(kernel.diagonal() / 2) * spreads / target.sd
    m, d = np.sinh(z) * growth, np.cosh(z) * growth
    centred, even, odd = m - shares @ m, 2 * np.sinh(kernel / 2) ** 2, np.sinh(kernel)
    covariance = (centred.T * shares) @ centred + (m.T * shares) @ m * even + (d.T * shares) @ d * odd

    def through(j: int, k: int) -> Floats:
        """The part of the gradient of covariance[j, k] that comes through zⱼ."""
        slopes = d[:, j] * (centred[:, k] + m[:, k] * even[j, k]) + m[:, j] * d[:, k] * odd[j, k]
        return np.outer(slopes, chart.axes[j]).ravel()

    ratios = np.sqrt(covariance.diagonal())
    first, second = through(0, 0) / covariance[0, 0], through(1, 1) / covariance[1, 1]
    reached = covariance[0, 1] / ratios.prod()
    third = (through(0, 1) + through(1, 0)) / ratios.prod() - reached * (first + second)
    misses = np.r_[shares @ m + (middles - target.mean) / target.sd, np.log(ratios), reached - target.correlation[0, 1]]
    return misses, np.array([*(np.outer(d[:, j], chart.axes[j]).ravel() for j in (0, 1)), first, second, third])
