"""The width of the kernels on a given scale.

Kernels of width h add h² to the variance. So their centres are drawn toward the reference's middle by a factor
√(1 − h²), with h in the reference's standard deviations. As h nears 1 the estimate becomes the reference itself, and
the *odds* h / √(1 − h²) run from 0 to infinity.

Two choices of h are made on one grid of log odds. Cross-validated likelihood sees when the reference is right, but is
noisy and overlooks a narrow peak. A plug-in rule is steady and sees peaks, but knows nothing of the reference.
"""

import math

from shapedens.base.arrays import Floats
from shapedens.base.jit import accumulate, compiled
from shapedens.densities.gaussian_sums import exp_negative, log_positive
from shapedens.tuning.pooling import pool

_REACH = 5.0  # in widths
_WIDEST, _SPACING = 1.2, math.log(1.5)  # of the grid
_LEVERAGE_COST = 0.55  # for each degree of freedom, besides what leaving out costs
_TEMPERATURE, _NARROWING = 2.0, 1.6
_ROUGH = 2.6


@compiled
def kernel_sums(
    centers: Floats, masses: Floats, places: Floats, width: float, bounds: tuple[float, float], sums: Floats
) -> None:
    """Fill a column of `sums` for each place with Σ m Heₖ(u) exp(−u² / 2), k = 0, 1, 2, 4, for kernels u widths away.

    Centres and places are sorted. A place's mirror image in each bound stands in for the images of the kernels.
    """
    for i in range(len(places)):
        sums[0, i] = sums[1, i] = sums[2, i] = sums[3, i] = 0.0
    for sign, shift in ((1.0, 0.0), (-1.0, 2 * bounds[0]), (-1.0, 2 * bounds[1])):
        start = stop = 0
        for k in range(len(places) * (abs(shift) < math.inf)):
            i = k if sign > 0 else len(places) - 1 - k
            place, per_width = shift + sign * places[i], sign / width
            while start < len(centers) and centers[start] < place - _REACH * width:
                start += 1
            while stop < len(centers) and centers[stop] <= place + _REACH * width:
                stop += 1
            whole_vectors = (stop - start + 7) & -8  # a few more kernels are quicker than a remainder
            last = min(start + whole_vectors, len(centers))
            s0 = s1 = s2 = s4 = 0.0
            for j in range(max(last - whole_vectors, 0), last):
                u = min(max((centers[j] - place) * per_width, -_REACH), _REACH)
                term = masses[j] * exp_negative(0.5 * u * u) * (abs(u) < _REACH)
                s0, s1 = accumulate(s0, term), accumulate(s1, term * u)
                s2, s4 = accumulate(s2, term * u * u), accumulate(s4, term * u * u * u * u)
            sums[0, i], sums[1, i] = sums[0, i] + s0, sums[1, i] + s1
            sums[2, i], sums[3, i] = sums[2, i] + s2 - s0, sums[3, i] + s4 - 6 * s2 + 3 * s0


@compiled
def weigh_widths(
    z: Floats, shares: Floats, size: float, middle: float, sd: float, bounds: tuple[float, float], shrinks: bool,
    bins: Floats, sums: Floats,
) -> tuple[float, float, float]:  # fmt: skip
    """Go down the grid, for sorted z and their reference's middle and standard deviation.

    With L the leave-one-out likelihood, a width has the weight L^(1 / _TEMPERATURE) / odds^_NARROWING. Returns the
    weighted mean of the log odds; the log of the plug-in width; and _TEMPERATURE times the log of the total weight.

    Let R(h) be the kernels' ∫ f″², over _ROUGH times what noise alone would give. The plug-in width is where R falls
    to 1. Its log is −∫ R⁵ / (1 + R⁵) d log h over h < 1, which is that root if R falls steeply, and is steadier.
    """
    best, total, moment, plug_in, roughness = -math.inf, 0.0, 0.0, 0.0, math.inf
    for step in range(200):
        log_odds = _WIDEST - step * _SPACING
        relative = 1 / math.sqrt(1 + math.exp(-2 * log_odds))
        width, shrinkage = relative * sd, math.sqrt(1 - shrinks * relative * relative)
        count = pool(z, shares, 0.0, 1e-9 * width, width / 1.4987, 0.0, 1e99, bins)
        means, masses, centers = bins[0, :count], bins[1, :count], bins[3, :count]
        for i in range(count):
            centers[i] = middle + shrinkage * (means[i] - middle)
        kernel_sums(centers, masses, means, width, bounds, sums)
        score = -math.log(width)
        for i in range(count):
            direct, image = (means[i] - centers[i]) / width, means[i] + centers[i]
            mirrored = min(image - 2 * bounds[0], 2 * bounds[1] - image) / width
            own = (exp_negative(0.5 * direct * direct) + exp_negative(0.5 * mirrored * mirrored)) / size
            height = max(sums[0, i], 1e-6 / size)
            within_bin = 0.5 * bins[2, i] / (width * width) * (sums[2, i] - sums[1, i] * sums[1, i] / height) / height
            held_out = log_positive(max(height - own, 0.02 / size)) + within_bin
            score += masses[i] * (held_out - _LEVERAGE_COST * min(own / height, 1.0))
        score = size * score / _TEMPERATURE - _NARROWING * log_odds
        fading, best = math.exp(min(best - score, 0.0)), max(best, score)
        total, moment = fading * total + math.exp(score - best), fading * moment + math.exp(score - best) * log_odds
        if (roughness > 0.55) | (score == best):
            kernel_sums(means, masses, means, math.sqrt(2.0) * width, bounds, sums)
            roughness = 0.0
            for i in range(count):
                roughness += masses[i] * sums[3, i] * size / (3 * _ROUGH)
            above, below = math.exp(-_SPACING - 2 * log_odds) * (step > 0), math.exp(_SPACING - 2 * log_odds)
            plug_in -= 0.5 * math.log((1 + below) / (1 + above)) / (1 + max(roughness, 1e-3) ** -5.0)
        if ((score < best - 3) & (roughness <= 0.55)) | (count > 0.7001 * len(z)):
            break
    return moment / total, plug_in, _TEMPERATURE * (best + math.log(total))
