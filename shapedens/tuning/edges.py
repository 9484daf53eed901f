"""Evidence of an abrupt edge: an end of the data where the density jumps from zero, as waiting times do at 0.

Let the density grow like (x − a)^(α − 1) from an end a, and let dⱼ be the distance from a to the j-th nearest value.
Then the *log spacings* j log(dⱼ₊₁ / dⱼ) are independent exponentials of mean 1 / α. A jump has α = 1, a gamma(2) has
α = 2, and a tail that fades away has more. After a jump, the extreme value can stand in for a.
"""

import math
from typing import NamedTuple

from shapedens.base.arrays import Floats
from shapedens.base.jit import compiled
from shapedens.tuning.bins import BinnedSample

_GRADUAL = 0.65  # the mean log spacing that a jump is tested against: a gamma(2)'s, over the values that are used


class Edge(NamedTuple):
    place: float  # standardised, as the bins are
    evidence: float  # the log likelihood ratio of a jump to a gradual rise
    effect: float = 1.0  # of the weights there, which divides any log likelihood ratio


def possible_edge(bins: BinnedSample, side: int, bound: float) -> Edge:
    """Where the lower (0) or upper (1) edge would be: at `bound` if that is finite, or else just beyond the data."""
    if math.isfinite(bins.core[side]):
        return Edge(bound, -math.inf)
    inward, effect = 1 - 2 * side, bins.end_effects[side]
    evidence, spacing = _log_spacings(bins.points, bins.shares, bins.size / effect, inward, bound)
    if math.isfinite(bound):
        return Edge(bound, evidence, effect)
    extreme = bins.points.item(-side)  # a jump lies one spacing beyond it on average
    return Edge(extreme - inward * max(spacing, abs(bins.reach[side] - extreme)), evidence, effect)


@compiled
def _log_spacings(points: Floats, shares: Floats, size: float, inward: int, bound: float) -> tuple[float, float]:
    """The evidence from the 1.3 n^(2/3) values nearest one end, and the mean spacing of the first n^(1/3)."""
    i = 0 if inward > 0 else len(points) - 1
    origin, rank = (bound, 0.5 + 0.5 * size * shares[i]) if abs(bound) < math.inf else (points[i], 0.0)
    evidence, spacing, few = 0.0, 0.0, math.exp(math.log(size) / 3)
    while rank < 1.3013 * few * few and 0 <= i + inward < len(points):
        near, far = abs(points[i] - origin), abs(points[i + inward] - origin)
        count = 0.5 * size * (shares[i] + shares[i + inward])  # of the spacings between these two bins
        if near > 1e-9 * far:  # a value on the bound has no log spacing
            total = max(rank + 0.5 * (count - 1), 0.0) * math.log(far / near)
            evidence += count * math.log(_GRADUAL) + total * (1 / _GRADUAL - 1)
        if rank < few + 1.01:
            spacing = far / (rank + count)
        i, rank = i + inward, rank + count
    return evidence, spacing
