"""Slow, obvious checks of a kernel estimate's shape. They share no code with the package's certificate."""

import numpy as np
from numpy.polynomial.hermite_e import hermeval
from scipy.interpolate import BSpline

from shapedens import Bell, Modes, MonotoneTails, Symmetric, Unimodal

TOLERANCE = 1e-9
PER_BANDWIDTH, PER_KNOT = 100, 20


def curve(density, order=0):
    """Places, and a derivative there in the data's units."""
    return _spline(density, order) if hasattr(density, "basis") else _sum_of_kernels(density, order)


def _spline(density, order):
    """By scipy's B-splines between the knots, and by Hermite polynomials in the tails."""
    basis, heights, steps = density.basis, density.heights, np.arange(PER_KNOT) / PER_KNOT
    places = np.append((basis.knots[:-1, None] + np.diff(basis.knots)[:, None] * steps).ravel(), basis.knots[-1])
    values = BSpline(basis.padded, heights, 3)(places, order)
    for end, outward in (0, -1), (-1, 1):
        tail, sigma = basis.tails[end], 4 * basis.tails[end].length
        beyond = np.linspace(0, 4, 100)[1:] * sigma
        beyond = beyond[beyond < tail.room]
        u = 4 + beyond / sigma
        terms = heights[end] * np.exp(8 - u * u / 2) * hermeval(u, [0] * order + [1]) * (-outward / sigma) ** order
        places, values = np.append(places, basis.knots[end] + outward * beyond), np.append(values, terms)
    ascending = places.argsort()
    return basis.restore(places[ascending]), values[ascending] / basis.unit ** (order + 1)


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
    peak, rounding = values.max(), 4 * _rounding(fit, places, values)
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


def _rounding(fit, places, values):
    """How much of the peak the last digit of a place can be worth."""
    if hasattr(fit.estimate.density, "basis"):
        slopes = curve(fit.estimate.density, 1)[1]
        return (
            np.max(np.spacing(np.abs(places) + abs(fit.estimate.density.basis.origin)) * np.abs(slopes)) / values.max()
        )
    return np.max(np.spacing(np.abs(places)) / fit.estimate.bandwidth_at(places))


def _assert_bends(places, values, order, inflections):
    signed = np.abs(values) > TOLERANCE * np.abs(values).max()
    signs = np.sign(values[signed])
    assert np.count_nonzero(np.diff(signs, prepend=1)) <= order
    if inflections:
        step = np.diff(places).min(initial=np.inf)
        clear = np.abs(places[signed, None] - inflections).min(axis=1) > step / 10
        assert (signs == (-1) ** np.searchsorted(inflections, places[signed]))[clear].all()
