"""The bandwidth rules of the ordinary KDE, with R's constants. Each answers in `PairSums.unit`."""

import math

from shapedens.densities.gaussian_sums import ROOT_TWO_PI
from shapedens.tuning.pair_sums import PairSums

KERNEL_ROUGHNESS = 1 / (2 * math.sqrt(math.pi))  # ∫ φ²
_OVERSMOOTHED = 1.144  # no density of unit variance wants a bandwidth above this times n^(-1/5)
_LONGEST_STEP = math.log(2)


def normal_scale(sums: PairSums) -> float:
    """The best bandwidth for a normal density with the sample's standard deviation."""
    return sums.sd * (4 / (3 * sums.size)) ** 0.2


def nrd0(sums: PairSums) -> float:
    """Silverman's rule of thumb."""
    return 0.9 * _spread(sums) * sums.size**-0.2


def nrd(sums: PairSums) -> float:
    """Scott's form of the rule of thumb."""
    return 1.06 * _spread(sums) * sums.size**-0.2


def _spread(sums: PairSums) -> float:
    return min(sums.sd, sums.iqr / 1.34) or sums.sd


def sheather_jones(sums: PairSums) -> float:
    """Solve h⁵ = ∫ φ² / (n ∫ f″²), where ∫ f″² is estimated with a pilot width proportional to h^(5/7).

    Newton's method runs on log h from the oversmoothed bandwidth. The estimate of ∫ f″² obeys the heat
    equation, so its derivative in the pilot width g is −g times the estimate of ∫ f‴².
    """
    n = sums.size
    ratio = sums.roughness(1.24 * n ** (-1 / 7))[0] / sums.roughness(1.23 * n ** (-1 / 9))[1]
    pilot_factor = 1.357 * ratio ** (1 / 7)
    log_h, low, high = math.log(_OVERSMOOTHED * n**-0.2), -math.inf, math.inf
    widest = math.log(sums.bounds[1] - sums.bounds[0]) - math.log(4)  # flat data have no root
    for _ in range(200):
        pilot = pilot_factor * math.exp(log_h * 5 / 7)
        second, third = sums.roughness(pilot)
        excess = math.log(KERNEL_ROUGHNESS / (n * second)) / 5 - log_h
        if excess > 0 and log_h >= widest:
            break
        low, high = (log_h, high) if excess > 0 else (low, log_h)
        descent = 1 - pilot**2 * third / (7 * second)
        step = math.copysign(_LONGEST_STEP, excess)
        if abs(excess) < descent * _LONGEST_STEP:
            step = excess / descent
        log_h = log_h + step if low <= log_h + step <= high else (low + high) / 2
        if abs(step) < 1e-4:  # the next step would be its square
            break
    return math.exp(min(log_h, widest))


def unbiased_cv(sums: PairSums) -> float:
    """Minimise the leave-one-out estimate of ∫ (f̂ − f)², between 0.1 and 1 oversmoothed bandwidths.

    R stops at the lower end of that range. An outlier can put it far above the minimum, so we go on.
    """
    from scipy.optimize import minimize_scalar

    diagonal = 1 / (sums.size * ROOT_TWO_PI)

    def risk(fraction: float, top: float) -> float:
        h = fraction * top
        return top * (sums.overlap(math.sqrt(2) * h) - 2 * (sums.overlap(h) - diagonal / h))

    top = _OVERSMOOTHED * sums.sd * sums.size**-0.2
    while True:
        best = minimize_scalar(risk, bounds=(0.1, 1), args=(top,), options={"xatol": 1e-7}).x
        # Below a tenth of the robust scale's bandwidth, it is ties that lower the risk.
        if best > 0.1001 or top <= _OVERSMOOTHED * sums.size**-0.2 * 1.001:
            return float(best * top)
        top = max(top / 5, _OVERSMOOTHED * sums.size**-0.2)
