"""Joining outlying kernels to the summit, by letting their mass split.

A kernel that a deep valley cuts off could only lose its peak, if it moved as one, by coming all the way in. The
estimate would then lose the data's spread. Instead its mass is laid along the ray from the summit through it, at a
nearly level height in the data's units, and to somewhat beyond it. Each ray falls away from the summit, so the descent
has little left to do. Lengths are in bandwidths.
"""

import math
from typing import NamedTuple

import numpy as np

from shapedens.base.arrays import Floats, Ints, Mask
from shapedens.densities.joint.bivariate import BivariateKernelDensity
from shapedens.densities.joint.surface import LEAST_SHARE, heights

_DEEP = 10.0  # a kernel's height over that of a valley which cuts it off
_OVERSHOOT = math.sqrt(3)  # a ray's length over its kernel's distance; a level line then keeps the mean square
_FALL = 0.008  # the slope of the log density along a ray, far above the ripple of its kernels
_SECTOR = 2.0  # the greatest width of the arc over which pieces are pooled
_LONGEST = 400  # bounds the work for a wild value


class MassPieces(NamedTuple):
    """For each piece of mass: its old kernel, its new kernel, and its fraction of the old."""

    origins: Ints
    targets: Ints
    parts: Floats


def spread_along_rays(density: BivariateKernelDensity, next_kernel: Ints) -> tuple[BivariateKernelDensity, MassPieces]:
    """`next_kernel` gives each kernel's route to the summit."""
    is_cut_off = _is_cut_off(density, next_kernel)
    kept, cut_off = np.flatnonzero(~is_cut_off), np.flatnonzero(is_cut_off)
    if not len(cut_off):
        return density, MassPieces(kept, kept, np.ones(len(kept)))
    places, pieces = _rays(density, cut_off)
    centres = np.r_[density.centres[kept], places]
    order = centres[:, 0].argsort(kind="stable")  # which keeps the descent's programs banded
    targets = order.argsort()[np.r_[np.arange(len(kept)), len(kept) + pieces.targets]]
    origins, parts = np.r_[kept, pieces.origins], np.r_[np.ones(len(kept)), pieces.parts]
    shares = np.maximum(np.bincount(targets, density.shares[origins] * parts), LEAST_SHARE)
    return BivariateKernelDensity(density.chart, centres[order], shares), MassPieces(origins, targets, parts)


def _is_cut_off(density: BivariateKernelDensity, next_kernel: Ints) -> Mask:
    centres = density.centres
    ahead = np.where(next_kernel < 0, np.arange(len(centres)), next_kernel)
    lowest = heights(density.surface, (centres + centres[ahead]) / 2)
    for _ in range(len(centres).bit_length()):  # each pass doubles the hops that `lowest` covers
        lowest, ahead = np.minimum(lowest, lowest[ahead]), ahead[ahead]
    return heights(density.surface, centres) - lowest > math.log(_DEEP)


def _rays(density: BivariateKernelDensity, kernels: Ints) -> tuple[Floats, MassPieces]:
    """New centres a bandwidth apart along the rays, and how the mass of the `kernels` is shared among them."""
    chart, summit = density.chart, density.peaks.places[0]
    away = density.centres[kernels] - summit
    radii = np.hypot(*away.T)
    lengths = np.minimum(radii * _overshoots(chart.offset + chart.axes @ summit, away @ chart.axes.T), _LONGEST)
    source, step = np.nonzero(np.arange(math.ceil(lengths.max())) < lengths[:, None])
    places = summit + step[:, None] * (away / radii[:, None])[source]
    logs = chart.log_area(places) - _FALL * step
    logs -= np.maximum.reduceat(logs, np.flatnonzero(step == 0))[source]
    parts = np.exp(logs) * np.minimum(lengths[source] - step, 1)
    parts /= np.bincount(source, parts)[source]

    # Pieces in one sector of a ring are pooled. Sectors halve as the radius doubles, so rays fork and never cross.
    sectors = np.floor(np.arctan2(away[:, 1], away[:, 0])[source] * 2.0 ** np.frexp(step)[1] / _SECTOR * (step > 0))
    targets = np.unique(sectors * _LONGEST + step, return_inverse=True)[1]
    masses = np.maximum(density.shares[kernels][source] * parts, LEAST_SHARE)
    means = [np.bincount(targets, masses * column) / np.bincount(targets, masses) for column in places.T]
    return np.column_stack(means), MassPieces(kernels[source], targets, parts)


def _overshoots(summit: Floats, away: Floats) -> Floats:
    """The multiple of each step `away` on the scales at which a column first reaches the overshoot in its units."""
    ends = np.arcsinh(np.sinh(summit) + _OVERSHOOT * (np.sinh(summit + away) - np.sinh(summit)))
    multiples = np.divide(ends - summit, away, out=np.full_like(away, _OVERSHOOT), where=np.abs(away) > 1e-9)
    return multiples.min(axis=1, initial=_OVERSHOOT)
