"""Slow, obvious checks of a kernel estimate's shape. They share no code with the package's certificate."""

import numpy as np
from numpy.polynomial.hermite_e import hermeval

from shapedens import Bell, Modes, MonotoneTails, Symmetric, Unimodal

TOLERANCE = 1e-9
PER_BANDWIDTH = 100


def curve(density, order=0):
    """Places, and a derivative there in the data's units. For adaptive kernels it is Faà di Bruno's formula."""
    if not hasattr(density, "on_scale"):
        return _sum_of_kernels(density, order)
    scale, z = density.scale, _sum_of_kernels(density.on_scale, 0)[0]
    g = [_sum_of_kernels(density.on_scale, k)[1] if k <= order else 0 for k in range(4)]
    d = scale.spread * np.sinh(z / scale.unit)
    r = np.hypot(d, scale.spread)
    z1, z2, z3 = (scale.unit / r * term for term in (1, -d / r / r, (3 * (d / r) ** 2 - 1) / r / r))
    z4 = z2 * (15 * (d / r) ** 2 - 9) / r / r
    derivatives = [
        g[0] * z1,
        g[1] * z1**2 + g[0] * z2,
        g[2] * z1**3 + 3 * g[1] * z1 * z2 + g[0] * z3,
        g[3] * z1**4 + 6 * g[2] * z1**2 * z2 + g[1] * (3 * z2**2 + 4 * z1 * z3) + g[0] * z4,
    ]
    return (scale.center + d).clip(*density.support()), derivatives[order]


def _sum_of_kernels(density, order):
    origin, h = np.median(density.centers), density.bandwidth
    centers = (density.centers - origin) / h
    weights = np.ones(len(centers)) if density.weights is None else density.weights
    centers, weights = centers[weights != 0], weights[weights != 0] / weights.sum()
    lower, upper = (np.array(density.support()) - origin) / h
    cells = np.unique(np.floor(np.unique(np.floor(centers))[:, None] + np.arange(-7, 8)))
    places = (cells[:, None] + np.arange(PER_BANDWIDTH) / PER_BANDWIDTH).ravel()
    places = np.unique(places.clip(lower, upper))
    images = [centers] + [2 * bound - centers for bound in (lower, upper) if np.isfinite(bound)]
    if np.isfinite(period := 2 * (upper - lower)):
        turns = int(10 / period) + 1
        images = [image + k * period for image in images[:2] for k in range(-turns, turns + 1)]
    centers, weights = np.concatenate(images), np.tile(weights, len(images))
    values = []
    for chunk in np.array_split(places, len(places) // 300 + 1):
        near = (centers > chunk[0] - 10) & (centers < chunk[-1] + 10)
        u = centers[near] - chunk[:, None]
        values.append((hermeval(u, [0] * order + [1]) * np.exp(-u * u / 2)) @ weights[near])
    return (origin + h * places).clip(*density.support()), np.concatenate(values) / np.sqrt(2 * np.pi) / h ** (
        order + 1
    )


def deepest_valley(values):
    """As a share of the peak."""
    rim = np.minimum(np.maximum.accumulate(values), np.maximum.accumulate(values[::-1])[::-1])
    return (rim - values).max() / values.max()


def count_peaks(values):
    """Peaks that stand more than the tolerance above the valleys on both sides."""
    floor, peaks, rising, extreme = TOLERANCE * values.max(), 0, True, -np.inf
    rises = np.diff(values) > 0
    for value in values[np.r_[True, rises[1:] != rises[:-1], True]]:
        if (value > extreme) == rising:
            extreme = value
        elif abs(value - extreme) > floor:
            peaks, rising, extreme = peaks + rising, not rising, value
    return peaks + rising


def largest_rise(values):
    return (values - np.minimum.accumulate(values)).max(initial=0)


def assert_has_shape(fit, asked=None):
    """Check the fit's filled-in constraint, so that the places it reports are checked too."""
    density = fit.estimate.density
    places, values = curve(density)
    peak, rounding = values.max(), 4 * np.max(np.spacing(np.abs(places)) / fit.estimate.bandwidth_at(places))
    assert values.min() >= -TOLERANCE * peak
    assert np.allclose(fit.pdf(places[::37]), values[::37], rtol=0, atol=(1e-9 + rounding) * peak)
    for part in fit.constraint.parts + (asked.parts if asked else ()):
        if part.max_modes == 1:
            assert deepest_valley(values) <= TOLERANCE
        if isinstance(part, Modes):
            assert count_peaks(values) <= part.k
        modes = (part.mode,) if isinstance(part, Unimodal) else part.at if isinstance(part, Modes) else None
        if modes and None not in modes:
            for low, high in zip((-np.inf, *modes), (*modes, np.inf), strict=True):
                between = values[(places >= low) & (places <= high)]
                if len(between):  # falls, and then rises
                    bottom = 0 if low == -np.inf else len(between) - 1 if high == np.inf else between.argmin()
                    assert largest_rise(between[: bottom + 1]) <= TOLERANCE * peak
                    assert largest_rise(-between[bottom:]) <= TOLERANCE * peak
        if isinstance(part, Bell):
            for order in range(2, part.order + 1):
                _assert_bends(*curve(density, order), order, part.inflections if order == part.order else None)
        if isinstance(part, Symmetric) and part.center is not None:
            inside = places[1:-1]
            assert np.abs(fit.pdf(2 * part.center - inside) - values[1:-1]).max() <= (TOLERANCE + rounding) * peak
        if isinstance(part, MonotoneTails):
            left, right = fit.unsharpened.ppf([part.left or 0, part.right or 1])
            assert largest_rise(-values[places < left]) <= TOLERANCE * peak
            assert largest_rise(values[places > right]) <= TOLERANCE * peak
        lower, upper = part.bounds
        assert lower <= density.support()[0]
        assert density.support()[1] <= upper


def _assert_bends(places, values, order, inflections):
    signed = np.abs(values) > TOLERANCE * np.abs(values).max()
    signs = np.sign(values[signed])
    assert np.count_nonzero(np.diff(signs, prepend=1)) <= order
    if inflections:
        step = np.diff(places).min(initial=np.inf)
        clear = np.abs(places[signed, None] - inflections).min(axis=1) > step / 10
        assert (signs == (-1) ** np.searchsorted(inflections, places[signed]))[clear].all()
