"""Adaptive kernels: Gaussian kernels of one width on a fitted scale, and so of varying width in the data's units.

1. Each end of the data is tested for an abrupt edge (edges.py).
2. For each set of edges that is plausible, the scale is fitted on which the data are most like a reference density
   (normalising.py). Cross-validation then chooses among the sets.
3. A scale that was fitted to clusters, or to a few wide values, bends more than kernels need. So it is *straightened*
   as far as that pays, by adding the same variance to every kernel.
4. The width is chosen on the scale (widths.py).

If the estimate will have a limit on its modes, steps 2 to 4 see the data moved halfway to the nearest that have so few.

The constants were chosen on the densities that tests/benchmarks/accuracy.py lists as TUNING.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from shapedens.data.sample import Sample
from shapedens.densities.scales import Asinh
from shapedens.tuning.edges import Edge, possible_edge
from shapedens.tuning.groups import Groups
from shapedens.tuning.normalising import densest_quarter, fit_reference, most_likely_scale
from shapedens.tuning.widths import weigh_widths

ANYWHERE = (-math.inf, math.inf)

_PLAUSIBLE = -1.0  # an edge's evidence
_EVIDENCE_SHARE = 0.7  # of an edge's evidence counts beside cross-validation, which sees the same values
_EDGE_COST = 7.5  # in log likelihood, for having any: a false edge does more harm than a missed one
_GIVEN_CREDIT = 3.0  # for an edge at a bound that was given
_OVERSHOOT = 1.3  # the likelihood attends to far values, and makes the spread about this much too small for the peak
_DECISIVENESS = 10.0  # a straightened scale whose merit is 1 / this higher has e times the weight
_LEAST_WIDENING = 0.36  # times n^(−1/7): a kernel's least width, as a share of its distance from a single mode
_STEEPEST = 2.0  # the width in asinh's own units, beyond which the solvers cannot work


class AdaptiveKernel(NamedTuple):
    """Places are standardised, as the groups are. The scale is z = asinh((place − center) / spread)."""

    center: float
    spread: float
    width: float  # the kernel's standard deviation on the scale
    undone: float  # the blur that is undone: the kernels' and the spreading's. What `adjust` adds is left.
    pivot: float  # on the scale; a centre moves toward it by `pull` times its distance
    pull: float
    core: tuple[float, float]  # outliers beyond it stay where they are
    edges: tuple[float, float]  # where kernels are reflected
    ends: tuple[float, float]  # where edges would be, just beyond the data
    is_widened: bool  # to the least width allowed

    def adjusted(self, factor: float) -> "AdaptiveKernel":
        kept = min(factor, 1.0)
        pull = 1 - math.sqrt(1 - kept**2 * self.pull * (2 - self.pull))
        return self._replace(width=factor * self.width, undone=kept * self.undone, pull=pull)


class _Verdict(NamedTuple):
    """How kernels fare on a scale."""

    log_odds: float  # of the best width
    log_likelihood: float  # cross-validated, less a constant
    log_narrowness: float  # the log of the data's mean of 1 / width


@dataclass(frozen=True)
class _Candidate:
    """A scale with its reference, for standardised groups. Kernels are reflected at `bounds`, which include `edges`."""

    groups: Groups
    edges: tuple[float, float]
    bounds: tuple[float, float]
    center: float
    spread: float

    @property
    def unit(self) -> float:
        return math.hypot(self.center, self.spread)

    @property
    def shrinks(self) -> bool:
        """Whether kernels add to the reference's variance. Between two edges they do not."""
        return math.isinf(self.edges[1] - self.edges[0])

    def with_spread(self, spread: float) -> "_Candidate":
        return _Candidate(self.groups, self.edges, self.bounds, self.center, spread)

    def straightened(self, bend: float) -> "_Candidate":
        """The scale with a share `bend` of this one's curvature at the median."""
        return self if bend >= 1 else self.with_spread(math.hypot(self.spread, self.unit * math.sqrt(bend**-2 - 1)))

    def reference(self) -> tuple[float, float, float]:
        """The reference's middle and standard deviation on the scale, and the mean log Jacobian."""
        return fit_reference(self.groups.points, self.groups.shares, self.center, self.spread, self.edges)

    @cached_property
    def verdict(self) -> _Verdict:
        points, shares, size = self.groups.points, self.groups.shares, self.groups.size
        middle, sd, log_jacobian = self.reference()
        scale = self.center, self.spread
        validated, plug_in, evidence = weigh_widths(
            points, shares, size, scale, (middle, sd), self.bounds, self.shrinks
        )
        # Corrected kernels can be wider than plain ones, and the more so in a large sample.
        log_odds = (validated + 2 * plug_in) / 3 + 0.07 * math.log(size / 15)
        narrowness = float(shares @ (1 / np.hypot(self.spread, points - self.center))) / (sd * _width(log_odds))
        return _Verdict(log_odds, evidence + size * (log_jacobian - math.log(sd)), math.log(narrowness))


def choose_kernel(
    groups: Groups,
    bounds: tuple[float, float] = ANYWHERE,
    modes: int | None = None,
    least_width: float = 0.0,
    centers: tuple[float, float] = ANYWHERE,
    bend: float = 1.0,
) -> AdaptiveKernel:
    """The scale, the width and the edges, for an estimate that will have no more than so many `modes`.

    `centers` and `bend` limit the scale's centre and curvature. Places and widths are standardised.
    """
    groups = groups.without_outliers()
    found = possible_edge(groups, 0, bounds[0]), possible_edge(groups, 1, bounds[1])
    # A feature that the shape will remove is no reason for narrow kernels.
    fitted = _choose_edges(groups.with_modes(modes) if modes else groups, found, bounds, centers)
    chosen, width = _straighten(fitted.straightened(bend))
    rate = min(width * chosen.reference()[1], _STEEPEST)  # the width in asinh's own units
    if modes == 1 and bend == 1 and centers == ANYWHERE:
        chosen, rate = _widening_from_the_mode(chosen, rate)

    # The narrowest kernel lies nearest the centre. A larger spread widens it, and leaves the tails alone.
    nearest = max(groups.points[0] - chosen.center, chosen.center - groups.points[-1], 0.0)
    if is_widened := math.hypot(chosen.spread, nearest) < least_width / rate:
        chosen = chosen.with_spread(math.sqrt((least_width / rate) ** 2 - nearest**2))

    # The variance that kernels and spreading add, less what the sample's own lacks.
    # The cap on the step keeps coarse rounding from collapsing the centres.
    middle, sd, _ = chosen.reference()
    spreading = min(groups.step, 1) / math.sqrt(12)
    surplus = min(rate / sd, max(width, 0.8)) ** 2 + spreading**2 - 1 / (groups.size - 1)
    pull = 1 - math.sqrt(1 - min(max(surplus, 0.0), 1.0)) if chosen.shrinks else 0.0
    ends, undone = (found[0].place, found[1].place), math.hypot(rate, spreading / chosen.unit)
    return AdaptiveKernel(
        chosen.center, chosen.spread, rate, undone, middle, pull, groups.core, chosen.bounds, ends, bool(is_widened)
    )


def _widening_from_the_mode(chosen: _Candidate, rate: float) -> tuple[_Candidate, float]:
    """Far from the mode, kernels as narrow as a sharp peak needs would turn each bump into the step of a staircase."""
    groups, least_rate = chosen.groups, _LEAST_WIDENING * chosen.groups.size ** (-1 / 7)
    mode, ends = densest_quarter(*groups.coarse())[0], groups.quantiles(0.05, 0.95)
    if all(rate * math.hypot(chosen.spread, end - chosen.center) >= least_rate * abs(end - mode) for end in ends):
        return chosen, rate
    spread = math.hypot(chosen.spread, mode - chosen.center) * min(rate / least_rate, 1)
    return _Candidate(groups, chosen.edges, chosen.bounds, mode, spread), max(rate, least_rate)


def fit_scale(sample: Sample) -> Asinh:
    """The scale that suits kernels which are not reflected. Its Jacobian is 1 at the median."""
    groups = Groups.of(sample, ANYWHERE)
    center, spread = straightened_scale(groups)
    return Asinh(groups.origin + groups.unit * center, groups.unit * spread, groups.unit * math.hypot(center, spread))


def straightened_scale(groups: Groups, centers: tuple[float, float] = ANYWHERE) -> tuple[float, float]:
    """That scale's centre, within `centers`, and its spread, standardised."""
    chosen = _straighten(_fit(groups.without_outliers(), ANYWHERE, ANYWHERE, centers))[0]
    return chosen.center, chosen.spread


def _fit(
    groups: Groups, edges: tuple[float, float], bounds: tuple[float, float], center: tuple[float, float]
) -> _Candidate:
    """A centre beyond a bound makes the density fall from that bound, so only an edge allows one."""
    earliest, latest = (
        min(max(bound if math.isinf(edge) else anywhere, center[0]), center[1])
        for edge, bound, anywhere in zip(edges, bounds, ANYWHERE, strict=True)
    )
    place, spread = most_likely_scale(*groups.coarse(), groups.size, edges, (earliest, latest))
    # Snapping removes the search's rounding error, which differs between units and which a solver could amplify.
    grain = 2.0 ** (math.floor(math.log2(spread)) - 12)
    place = place if place in (earliest, latest) else min(max(round(place / grain) * grain, earliest), latest)
    return _Candidate(groups, edges, bounds, place, _OVERSHOOT * round(spread / grain) * grain)


def _choose_edges(
    groups: Groups, found: tuple[Edge, Edge], given: tuple[float, float], center: tuple[float, float]
) -> _Candidate:
    """The best of the plausible sets of edges."""
    lower, upper = given
    # In a tiny sample the data's ends always look abrupt, since the edges were put there.
    credits = [
        _EVIDENCE_SHARE * edge.evidence + (_GIVEN_CREDIT if math.isfinite(bound) else -30 / groups.size)
        for edge, bound in zip(found, given, strict=True)
    ]
    # Symmetry, whether required or found in the data, allows both edges or neither.
    is_symmetric = center[0] == center[1] or math.isclose(found[0].evidence, found[1].evidence, rel_tol=1e-7)
    scored = []
    for low, high in product(*((False, True) if edge.evidence > _PLAUSIBLE else (False,) for edge in found)):
        if low == high or not is_symmetric:
            edges = found[0].place if low else -math.inf, found[1].place if high else math.inf
            candidate = _fit(groups, edges, (max(edges[0], lower), min(edges[1], upper)), center)
            credit = (low and credits[0]) + (high and credits[1]) - _EDGE_COST * (low or high)
            scored.append((candidate.verdict.log_likelihood + credit, candidate))
    return max(scored, key=lambda pair: pair[0])[1]


def _straighten(fitted: _Candidate) -> tuple[_Candidate, float]:
    """The scale and the width, each averaged over four scales that run from the fitted one to a straight one.

    A scale's *merit* has a term for each kind of error. Cross-validated likelihood measures relative error, and so
    the tails. The squared error of well-chosen kernels is proportional to the mean of 1 / width.
    """
    groups, merits, verdicts = fitted.groups, [], []
    bends = (1.0, 0.85, 0.5, min(0.05, fitted.unit / (3 * max(groups.points[-1], -groups.points[0]))))
    for bend in bends:
        verdicts.append(verdict := fitted.straightened(bend).verdict)
        merits.append(_DECISIVENESS * (1.5 * verdict.log_likelihood / math.sqrt(groups.size) - verdict.log_narrowness))
        if merits[-1] < max(merits) - 3:
            break
    weights = [math.exp(merit - max(merits)) for merit in merits]
    bend = sum(weight * bend for weight, bend in zip(weights, bends, strict=False)) / sum(weights)
    log_odds = sum(weight * verdict.log_odds for weight, verdict in zip(weights, verdicts, strict=True)) / sum(weights)
    return fitted.straightened(bend), _width(log_odds)


def _width(log_odds: float) -> float:
    return 1 / math.sqrt(1 + math.exp(-2 * log_odds))
