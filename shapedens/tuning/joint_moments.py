"""Giving a sum of kernels in the plane its standard deviations and its correlation, in the data's units.

Drawing the centres in keeps the variance on the chart. That is not enough, since sinh magnifies whatever lies in the
tails. But the moments have a closed form. On the scales a kernel is normal, with mean z and covariance S, and so
x = sinh z has

    E xⱼ = mⱼ        cov(xⱼ, xₖ) = mⱼ mₖ (cosh Sⱼₖ − 1) + dⱼ dₖ sinh Sⱼₖ

where mⱼ = sinh zⱼ exp(Sⱼⱼ / 2) and dⱼ = cosh zⱼ exp(Sⱼⱼ / 2). Gauss–Newton steps then make the least change to the
centres, in mean square, that meets the three targets.
"""

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.densities.bivariate import BivariateKernelDensity

_STEPS = 6  # each of at most a bandwidth
_DAMPING = 0.01  # a target that only long moves could meet is left short


def with_moments(density: BivariateKernelDensity, sds: Floats, correlation: float) -> BivariateKernelDensity:
    """The same kernels, moved a little so that their sum has these moments."""
    for _ in range(_STEPS):
        misses, gradients = _misses(density, sds, correlation)
        normal = (gradients * density.shares.repeat(2)) @ gradients.T + _DAMPING * np.eye(3)
        step = (np.linalg.solve(normal, -misses) @ gradients).reshape(-1, 2)
        density = density.with_centres(density.centres + step / max(np.hypot(*step.T).max(), 1))
    return density


def _misses(density: BivariateKernelDensity, sds: Floats, correlation: float) -> tuple[Floats, Floats]:
    """The errors in the logs of the SDs and in the correlation, and their gradients in each centre over its share."""
    chart, shares = density.chart, density.shares
    z, kernel = chart.offset + density.centres @ chart.axes.T, chart.axes @ chart.axes.T
    growth = np.exp(kernel.diagonal() / 2) * [scale.spread for scale in chart.scales] / sds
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
    return np.append(np.log(ratios), reached - correlation), np.array([first, second, third])
