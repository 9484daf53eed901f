"""The log-concave maximum-likelihood estimator, by the active-set method of Dümbgen, Hüsler and Rufibach (2007).

The logarithm φ of the estimate is a concave broken line with its knots at observations, and it maximises
Σ wᵢ φ(xᵢ) − ∫ exp φ, where the weights sum to 1 (Dümbgen and Rufibach, 2009). Few observations are knots, and
with the knots fixed the data enter only through one weight for each. So a round is one pass over the data,
which proposes a new knot between every two, and then Newton's method on a small tridiagonal system.
"""

import math

import numpy as np

from shapedens.base.arrays import Floats, Ints
from shapedens.base.jit import compiled, inner
from shapedens.data.points import WeightedPoints
from shapedens.densities.piecewise import PiecewiseExponential
from shapedens.solvers.likelihood.orientation import require_distinct
from shapedens.solvers.solution import Solution
from shapedens.spec.constraints.likelihood import LogConcave

MAX_ROUNDS = 200
_TOLERANCE = 1e-10  # on the gain from a new knot, as a share of the total mass


def log_concave(sample: WeightedPoints, constraint: LogConcave) -> Solution:
    points, masses = sample.tally
    require_distinct(points)
    # A power of two, so that scaling is exact. Only differences of the points are ever used.
    x = np.ldexp(points, -math.frexp(points[-1] - points[0])[1])
    masses = masses / masses.sum()
    knots, logs = np.array([0, len(x) - 1]), np.full(2, -math.log(x[-1] - x[0]))
    best, converged, scratch = -math.inf, False, np.empty(len(x))
    for _ in range(MAX_ROUNDS):
        count, value = _maximise(x, knots, logs, _knot_weights(x, masses, knots))
        knots, logs = knots[:count], logs[:count]
        more_knots, more_logs = np.empty(2 * count, dtype=np.int64), np.empty(2 * count)
        more = _add_knots(x, masses, knots, logs, scratch, more_knots, more_logs)
        converged = more == count or value <= best
        if converged:
            break
        knots, logs, best = more_knots[:more], more_logs[:more], value
    density = PiecewiseExponential(points[knots], logs)
    return Solution(density, constraint, converged, details={"Knots": len(knots)})


@inner
def _moments(left: float, right: float) -> tuple[float, float, float]:
    """∫ (1 − u)² e, ∫ u (1 − u) e and ∫ u² e over (0, 1), where e = exp((1 − u) left + u right)."""
    fall = abs(left - right)
    if fall < 0.03:  # the closed forms cancel
        second = 1 / 3 - fall * (
            1 / 4 - fall * (1 / 10 - fall * (1 / 36 - fall * (1 / 168 - fall * (1 / 960 - fall / 6480))))
        )
        decay = 1 - fall * (1 - fall * (1 / 2 - fall * (1 / 6 - fall * (1 / 24 - fall / 120))))
        first = (decay + fall * second) / 2
        zeroth = decay + fall * first
    else:
        decay = math.exp(-fall)
        zeroth = (1 - decay) / fall
        first = (zeroth - decay) / fall
        second = (2 * first - decay) / fall
    top = math.exp(max(left, right))
    near, mixed, far = top * (zeroth - 2 * first + second), top * (first - second), top * second
    return (near, mixed, far) if left >= right else (far, mixed, near)


@compiled
def _knot_weights(x: Floats, masses: Floats, knots: Ints) -> Floats:
    """Share each mass between the knots on either side, as linear interpolation does."""
    shares = np.empty(len(knots))
    shares[0] = masses[0]
    for k in range(len(knots) - 1):
        start, end = x[knots[k]], x[knots[k + 1]]
        left = right = 0.0
        for i in range(knots[k] + 1, knots[k + 1] + 1):
            left += masses[i] * (end - x[i])
            right += masses[i] * (x[i] - start)
        shares[k] += left / (end - start)
        shares[k + 1] = right / (end - start)
    return shares


@inner
def _objective(x: Floats, knots: Ints, logs: Floats, shares: Floats, step: Floats, length: float) -> float:
    """Σ wφ − ∫ exp φ at φ = logs + length · step."""
    left = logs[0] + length * step[0]
    total = shares[0] * left
    for k in range(1, len(knots)):
        right = logs[k] + length * step[k]
        near, mixed, far = _moments(left, right)
        total += shares[k] * right - (x[knots[k]] - x[knots[k - 1]]) * (near + 2 * mixed + far)
        left = right
    return total


@inner
def _newton_step(x: Floats, knots: Ints, logs: Floats, shares: Floats, step: Floats) -> float:
    """Fill `step` by tridiagonal elimination, and return twice the gain that it promises."""
    last = len(knots) - 1
    ratios = np.empty(last)
    pivot, gradient, promise = 0.0, shares[0], 0.0
    for k in range(last):
        width = x[knots[k + 1]] - x[knots[k]]
        near, mixed, far = _moments(logs[k], logs[k + 1])
        pivot += width * near + 1e-300
        gradient -= width * (near + mixed)
        step[k], ratios[k] = gradient / pivot, width * mixed / pivot
        promise += gradient * step[k]
        pivot = width * (far - ratios[k] * mixed)
        gradient = shares[k + 1] - width * (mixed + far) - ratios[k] * gradient
    step[last] = gradient / (pivot + 1e-300)
    for k in range(last - 1, -1, -1):
        step[k] -= ratios[k] * step[k + 1]
    return promise + gradient * step[last]


@inner
def _first_to_straighten(x: Floats, knots: Ints, logs: Floats, step: Floats) -> tuple[int, float]:
    """The knot whose bend vanishes first along the step, and at what length; knot 0 if none does."""
    first, length = 0, 1.0
    for k in range(1, len(knots) - 1):
        before, after = x[knots[k]] - x[knots[k - 1]], x[knots[k + 1]] - x[knots[k]]
        bend = max((logs[k] - logs[k - 1]) / before - (logs[k + 1] - logs[k]) / after, 0.0)
        change = (step[k] - step[k - 1]) / before - (step[k + 1] - step[k]) / after
        if bend + length * change < 0:
            first, length = k, -bend / change
    return first, length


@compiled
def _maximise(x: Floats, knots: Ints, logs: Floats, shares: Floats) -> tuple[int, float]:
    """Maximise in place over the concave lines with these knots. Returns how many are left, and the value."""
    count, value = len(knots), -np.inf
    step = np.empty(count)
    for _ in range(200 + 2 * count):
        active = knots[:count]
        promise = _newton_step(x, active, logs, shares, step)
        value = _objective(x, active, logs, shares, step, 0.0)
        straight, length = _first_to_straighten(x, active, logs, step)
        while length * promise > 1e-12 and not (
            _objective(x, active, logs, shares, step, length) >= value + length * promise / 4
        ):
            straight, length = 0, length / 2
        for k in range(count):
            logs[k] += length * step[k]
        if straight:
            start, here, end = x[knots[straight - 1]], x[knots[straight]], x[knots[straight + 1]]
            shares[straight - 1] += shares[straight] * (end - here) / (end - start)
            shares[straight + 1] += shares[straight] * (here - start) / (end - start)
            count -= 1
            for k in range(straight, count):
                knots[k], logs[k], shares[k] = knots[k + 1], logs[k + 1], shares[k + 1]
        elif promise < 1e-14:
            break
    return count, value


@inner
def _best_knot(x: Floats, masses: Floats, left: float, right: float, pulls: Floats) -> tuple[int, float]:
    """Where in one straight piece a bend gains most, and φ there; index 0 if nowhere.

    The gain is the integral of a tent with its peak at xᵢ against the data, less that against the fit.
    """
    last = len(x) - 1
    start, end = x[0], x[last]
    width = end - start
    pull = 0.0
    for i in range(1, last):
        pull += masses[i] * (x[i] - start)
        pulls[i] = pull
    best, best_log, pull = 0, 0.0, 0.0
    best_gain = _TOLERANCE * width * width / (1 + abs(right - left))
    for i in range(last - 1, 0, -1):
        before, after = x[i] - start, end - x[i]
        here = (left * after + right * before) / width
        _, mixed, far = _moments(left, here)
        gain = after * (pulls[i] - before * before * (mixed + far))
        near, mixed, _ = _moments(here, right)
        gain += before * (pull - after * after * (near + mixed))
        pull += masses[i] * after
        if gain > best_gain:
            best, best_log, best_gain = i, here, gain
    return best, best_log


@compiled
def _add_knots(
    x: Floats, masses: Floats, knots: Ints, logs: Floats, scratch: Floats, more_knots: Ints, more_logs: Floats
) -> int:
    """Copy the knots, with the best new one in each piece that has any, and return their number."""
    more_knots[0], more_logs[0], count = knots[0], logs[0], 1
    for k in range(len(knots) - 1):
        first, stop = knots[k], knots[k + 1] + 1
        best, log = _best_knot(x[first:stop], masses[first:stop], logs[k], logs[k + 1], scratch)
        if best:
            more_knots[count], more_logs[count] = first + best, log
            count += 1
        more_knots[count], more_logs[count] = knots[k + 1], logs[k + 1]
        count += 1
    return count
