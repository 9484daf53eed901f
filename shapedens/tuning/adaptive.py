"""Adaptive kernels: Gaussian kernels of one width on a fitted scale, and so of varying width in the data's units.

1. Each end of the data is tested for an abrupt edge (edges.py).
2. For each set of edges that is plausible, the scale is fitted on which the data are most like a reference density
   (normalising.py). Cross-validation then chooses among the sets.
3. A scale that was fitted to clusters, or to a few wide values, bends more than kernels need. So it is *straightened*
   as far as that pays, by adding the same variance to every kernel.
4. The width is chosen on the scale, and the kernels are placed so as to undo their own blur (widths.py).

The constants were chosen on the densities that tests/benchmarks/accuracy.py lists as TUNING.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.data.rounding import SMOOTHING_STEPS
from shapedens.data.sample import Sample
from shapedens.densities.scales import Asinh
from shapedens.spec.constraints.base import Constraint
from shapedens.tuning.edges import possible_edge
from shapedens.tuning.groups import Groups
from shapedens.tuning.normalising import fit_reference, most_likely_scale
from shapedens.tuning.widths import corrected_masses, weigh_widths

ANYWHERE = (-math.inf, math.inf)

_PLAUSIBLE, _CERTAIN = -1.0, 12.0  # an edge's evidence
_EVIDENCE_SHARE = 0.7  # of an edge's evidence counts beside cross-validation, which sees the same values
_EDGE_COST = 5.5  # in log likelihood, for having any: a false edge does more harm than a missed one
_GIVEN_CREDIT = 3.0  # for an edge at a bound that was given
_OVERSHOOT = 1.3  # the likelihood attends to far values, and makes the spread about this much too small for the peak
_DECISIVENESS = 22.0  # a straightened scale whose merit is 1 / this higher has e times the weight
_STEEPEST = 2.0  # the width in asinh's own units, beyond which the solvers cannot work


@dataclass(frozen=True)
class AdaptiveKernel:
    scale: Asinh  # its Jacobian is 1 at the median
    width: float  # the kernel's standard deviation on the scale, after `adjust`
    bounds: tuple[float, float]  # in the data's units: those given, and any abrupt edges
    given_bounds: tuple[float, float]
    rounding_step: float  # if that made the kernels wider, and otherwise 0
    undone: float  # the width whose blur `place` undoes. What `adjust` adds is left as blur.
    pivot: float  # on the scale; a centre moves toward it by `pull` times its distance
    pull: float
    core: tuple[float, float]  # on the scale; a straggler beyond it moves no further than its ends do

    @property
    def notes(self) -> tuple[str, ...]:
        ends = [("begin", "below the least", "lower"), ("end", "above the greatest", "upper")]
        notes = [
            f"The data {verb} abruptly, so the density stops just {where} value. Bounded({name}=...) sets the edge."
            for (verb, where, name), bound, given in zip(ends, self.bounds, self.given_bounds, strict=True)
            if bound != given
        ]
        if self.rounding_step:
            notes.append(
                f"The data appear to be rounded to steps of {self.rounding_step:.4g}, so the narrowest kernels were "
                "widened to smooth over them."
            )
        return tuple(notes)

    def place(self, z: Floats, shares: Floats) -> tuple[Floats, Floats]:
        """The kernels' centres and masses, for sorted points on the scale with these shares."""
        lower, upper = self.scale.forward(np.array(self.bounds)).tolist()
        pivot = min(max(self.pivot, lower), upper)  # the bounds may have been tightened since it was chosen
        centers = z - self.pull * (np.minimum(np.maximum(z, self.core[0]), self.core[1]) - pivot)
        return centers, corrected_masses(z, shares, centers, self.undone, (lower, upper))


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
        log_odds = (validated + 2 * plug_in) / 3 + 0.07 * math.log(size / 5)
        narrowness = float(shares @ (1 / np.hypot(self.spread, points - self.center))) / (sd * _width(log_odds))
        return _Verdict(log_odds, evidence + size * (log_jacobian - math.log(sd)), math.log(narrowness))


def choose_kernel(
    sample: Sample,
    constraint: Constraint,
    adjust: float = 1.0,
    center: tuple[float, float] = ANYWHERE,
    bend: float = 1.0,
) -> AdaptiveKernel:
    """The scale, the width and the edges for a sample. `center` and `bend` limit the scale's centre and curvature."""
    groups, given = Groups(sample, constraint.bounds), constraint.bounds
    fitted = _choose_edges(groups, groups.standardised(given), groups.standardised(center))
    chosen, width = _straighten(fitted.straightened(bend))
    middle, sd, _ = chosen.reference()
    rate = min(width * sd, _STEEPEST)  # the width in asinh's own units

    # The narrowest kernel lies nearest the centre. A larger spread widens it, and leaves the tails alone.
    nearest = max(groups.points[0] - chosen.center, chosen.center - groups.points[-1], 0.0)
    needed = SMOOTHING_STEPS * sample.rounding_step / (groups.unit * rate)
    if is_widened := math.hypot(chosen.spread, nearest) < needed:
        chosen = chosen.with_spread(math.sqrt(needed**2 - nearest**2))
        middle, sd, _ = chosen.reference()

    scale, undone = _in_data_units(chosen, center), rate * min(adjust, 1.0)
    # The variance that kernels add, less what the sample's own lacks. Coarse rounding must not collapse the centres.
    surplus = min(undone / sd, max(width, 0.8)) ** 2 - 1 / (groups.size - 1)
    lower, upper = (
        bound if math.isfinite(bound) else groups.median + groups.unit * found
        for bound, found in zip(given, chosen.bounds, strict=True)
    )
    first, last = (math.asinh((end - chosen.center) / chosen.spread) for end in groups.core)
    return AdaptiveKernel(
        scale,
        width=scale.unit * rate * adjust,
        bounds=(lower, upper),
        given_bounds=given,
        rounding_step=sample.rounding_step if is_widened else 0.0,
        undone=scale.unit * undone,
        pivot=scale.unit * middle,
        pull=1 - math.sqrt(1 - max(surplus, 0.0)) if chosen.shrinks else 0.0,
        core=(scale.unit * first, scale.unit * last),
    )


def fit_scale(sample: Sample, center: tuple[float, float] = ANYWHERE) -> Asinh:
    """The scale that suits kernels which are not reflected, with its centre within `center`."""
    groups = Groups(sample, ANYWHERE)
    return _in_data_units(_straighten(_fit(groups, ANYWHERE, ANYWHERE, groups.standardised(center)))[0], center)


def _fit(
    groups: Groups, edges: tuple[float, float], bounds: tuple[float, float], center: tuple[float, float]
) -> _Candidate:
    """A centre beyond a bound makes the density fall from that bound, so only an edge allows one."""
    earliest, latest = (
        min(max(bound if math.isinf(edge) else anywhere, center[0]), center[1])
        for edge, bound, anywhere in zip(edges, bounds, ANYWHERE, strict=True)
    )
    place, spread = most_likely_scale(*groups.coarse, groups.size, edges, (earliest, latest))
    # Snapping removes the search's rounding error, which differs between units and which a solver could amplify.
    grain = 2.0 ** (math.floor(math.log2(spread)) - 12)
    place = place if place in (earliest, latest) else min(max(round(place / grain) * grain, earliest), latest)
    return _Candidate(groups, edges, bounds, place, _OVERSHOOT * round(spread / grain) * grain)


def _choose_edges(groups: Groups, given: tuple[float, float], center: tuple[float, float]) -> _Candidate:
    """The best of the plausible sets of edges. One that is certain is a bound whichever reference fits best."""
    found = [possible_edge(groups, side, given[side]) for side in (0, 1)]
    lower, upper = (edge.place if edge.evidence > _CERTAIN else given[side] for side, edge in enumerate(found))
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


def _in_data_units(candidate: _Candidate, center: tuple[float, float]) -> Asinh:
    median, unit = candidate.groups.median, candidate.groups.unit
    place = min(max(median + unit * candidate.center, center[0]), center[1])
    return Asinh(place, unit * candidate.spread, unit * candidate.unit)
