"""The width of the kernels on a given scale, and where they are placed.

Kernels of width h add h² to the variance. So their centres are drawn toward the reference's middle by a factor
√(1 − h²), with h in the reference's standard deviations. As h nears 1 the estimate becomes the reference itself, and
the *odds* h / √(1 − h²) run from 0 to infinity.

Two opinions of h are taken from a *ladder* of widths. Cross-validated likelihood sees when the reference is right, but
is noisy and overlooks a narrow peak. A plug-in rule is steady and sees peaks, but knows nothing of the reference.
"""

import math

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.base.jit import accumulate, compiled, lean
from shapedens.densities.gaussian_sums import exp_negative, log_positive
from shapedens.tuning.normalising import stretch

_REACH = 5.0  # in widths
_CELLS_PER_WIDTH = 1.4987
_TOP, _RUNG = 1.2, math.log(1.5)  # of the ladder, in log odds
_LEVERAGE_COST = 0.55  # for each degree of freedom, besides what leaving out costs
_LONE = 0.1  # a point that no kernel reaches is scored by this much of an observation, over the gap to the nearest
_TEMPERATURE = 2.0  # a rung's weight is its likelihood to the power 1 / this,
_NARROWING = 1.6  # divided by its odds to this power
_ROUGH = 2.6  # the plug-in width is where ∫ f″² falls to this many times what noise alone would give
_SMOOTH = -0.6  # the log of a roughness, over that threshold, below which only the likeliest rung is asked


@lean
def kernel_sums(
    centers: Floats, masses: Floats, places: Floats, width: float, bounds: tuple[float, float], sums: Floats
) -> None:
    """Fill a row of `sums` for each place with Σ m Heₖ(u) exp(−u² / 2), k = 0, 1, 2, 4, for kernels u widths away.

    Centres and places are sorted. A place's mirror image in each bound stands in for the images of the kernels.
    """
    for image in range(3):
        sign, shift = (1.0, 0.0) if image == 0 else (-1.0, 2 * bounds[image - 1])
        start = stop = 0
        for k in range(len(places) if abs(shift) < math.inf else 0):
            i = k if image == 0 else len(places) - 1 - k
            place, per_width = shift + sign * places[i], sign / width
            while start < len(centers) and centers[start] < place - _REACH * width:
                start += 1
            while stop < len(centers) and centers[stop] <= place + _REACH * width:
                stop += 1
            whole_vectors = (stop - start + 7) & -8  # a few more kernels are quicker than a remainder
            last = min(start + whole_vectors, len(centers))
            first = max(last - whole_vectors, 0)
            near, near_masses = centers[first:last], masses[first:last]
            s0 = s1 = s2 = s4 = 0.0
            for j in range(len(near)):
                u = min(max((near[j] - place) * per_width, -_REACH), _REACH)
                term = near_masses[j] * exp_negative(0.5 * u * u) * (abs(u) < _REACH)
                s0, s1 = accumulate(s0, term), accumulate(s1, term * u)
                s2, s4 = accumulate(s2, term * u * u), accumulate(s4, term * u * u * u * u)
            for order, total in enumerate((s0, s1, s2 - s0, s4 - 6 * s2 + 3 * s0)):
                sums[i, order] = sums[i, order] + total if image else total


@lean
def pool(z: Floats, shares: Floats, cell: float, means: Floats, masses: Floats, variances: Floats) -> int:
    """Pool sorted points in cells, of which one is centred on 0. Returns how many are occupied."""
    count = i = 0
    while i < len(z):
        first, end = z[i], (np.floor(z[i] / cell + 0.5) + 0.5) * cell
        mass = moment = square = 0.0
        while i < len(z) and not (z[i] >= end and z[i] > first):
            offset = z[i] - first
            mass, moment, square = mass + shares[i], moment + shares[i] * offset, square + shares[i] * offset * offset
            i += 1
        means[count], masses[count] = first + moment / mass, mass
        variances[count], count = (square - moment * moment / mass) / mass, count + 1
    return count


@lean
def _held_out_log(
    sums: Floats, mean: float, center: float, mass: float, variance: float, gap: float, size: float,
    bounds: tuple[float, float],
) -> float:  # fmt: skip
    """The mean log of the kernel sum over one cell, with each point's own kernel left out. Lengths are in widths."""
    height = max(sums[0], 1e-6 / size)
    direct, mirrored = mean - center, min(mean + center - 2 * bounds[0], 2 * bounds[1] - mean - center)
    own = exp_negative(0.5 * direct * direct) + (exp_negative(0.5 * mirrored * mirrored) if mirrored < _REACH else 0.0)
    # A group or tie that stands apart only looks like a spike, so all of it is left out.
    left_out = own * mass if variance == 0 and own * mass > 0.5 * height else own / size
    across_cell = 0.5 * variance * (sums[2] - sums[1] * sums[1] / height) / height
    leverage = min(own / (size * height), 1.0)
    left = max(height - left_out, _LONE / (size * max(gap, _REACH)))
    return log_positive(left) + across_cell - _LEVERAGE_COST * leverage


@compiled
def weigh_widths(
    points: Floats,
    shares: Floats,
    size: float,
    scale: tuple[float, float],
    reference: tuple[float, float],
    bounds: tuple[float, float],
    shrinks: bool,
) -> tuple[float, float, float]:
    """Go down the ladder, for a scale's centre and spread and its reference's middle and standard deviation.

    Returns the mean log odds over the rungs, weighted by cross-validation; the log of the plug-in width; and the
    *evidence*, which is the log likelihood of the standardised z, less a constant, averaged over the rungs.
    """
    (center, spread), (middle, sd), count = scale, reference, len(points)
    origin, z, sums = stretch(0.0, center, spread), np.empty(count), np.empty((count, 4))
    means, masses, variances, centers = np.empty(count), np.empty(count), np.empty(count), np.empty(count)
    for i in range(count):
        z[i] = (stretch(points[i], center, spread) - origin) / sd
    ends = (stretch(bounds[0], center, spread) - origin) / sd, (stretch(bounds[1], center, spread) - origin) / sd
    pivot, best, total, moment = (middle - origin) / sd, -math.inf, 0.0, 0.0
    plug_in, excess = 0.0, math.inf
    for rung in range(200):
        log_odds = _TOP - rung * _RUNG
        width = 1 / math.sqrt(1 + math.exp(-2 * log_odds))
        cells = pool(z, shares, width / _CELLS_PER_WIDTH, means, masses, variances)
        for i in range(cells):
            centers[i] = pivot + (math.sqrt(1 - width * width) if shrinks else 1.0) * (means[i] - pivot)
        kernel_sums(centers[:cells], masses, means[:cells], width, ends, sums)
        score, limits = -math.log(width), (ends[0] / width, ends[1] / width)
        for i in range(cells):
            mean, variance = means[i] / width, variances[i] / (width * width)
            gap = min(
                means[i] - means[i - 1] if i else math.inf, means[i + 1] - means[i] if i + 1 < cells else math.inf
            )
            gap = gap / width if cells > 1 else 0.0
            score += masses[i] * _held_out_log(
                sums[i], mean, centers[i] / width, masses[i], variance, gap, size, limits
            )
        score = size * score / _TEMPERATURE - _NARROWING * log_odds
        fading, best = math.exp(min(best - score, 0.0)), max(best, score)
        total, moment = fading * total + math.exp(score - best), fading * moment + math.exp(score - best) * log_odds
        if excess > _SMOOTH or score == best:
            kernel_sums(means[:cells], masses, means[:cells], math.sqrt(2.0) * width, ends, sums)
            roughness = 0.0
            for i in range(cells):
                roughness += masses[i] * sums[i, 3] * size / 3
            # The plug-in width goes down by the part of log h that this rung covers, so far as the rung is rough.
            excess = math.log(max(roughness, 1e-3) / _ROUGH)
            above, below = math.exp(-_RUNG - 2 * log_odds) if rung else 0.0, math.exp(_RUNG - 2 * log_odds)
            plug_in -= 0.5 * math.log((1 + below) / (1 + above)) / (1 + math.exp(-5 * excess))
        is_past_the_best, is_past_the_detail = score < best - 3 and excess <= _SMOOTH, cells > 0.7001 * count
        if is_past_the_best or is_past_the_detail:
            break
    return moment / total, plug_in, _TEMPERATURE * (best + math.log(total))
