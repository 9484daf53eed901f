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
from itertools import product
from typing import NamedTuple

import numpy as np

from shapedens.base.arrays import ANYWHERE
from shapedens.data.sample import Sample
from shapedens.densities.scales import Asinh
from shapedens.tuning.bins import BinnedSample
from shapedens.tuning.edges import Edge, possible_edge
from shapedens.tuning.normalising import KernelScale, fit_reference, most_likely_scale, point_table
from shapedens.tuning.widths import weigh_widths

_EDGE_COST = 9.5  # in log likelihood, for having any: a false edge does more harm than a missed one
_GIVEN_CREDIT = 4.0  # for an edge at a bound that was given
_OVERSHOOT = 1.3  # the likelihood attends to far values, and makes the spread about this much too small for the peak
_TWENTIETHS = np.linspace(0, 1, 21)
_STEEPEST = 2.0  # the width on the scale, beyond which the solvers cannot work


class AdaptiveKernel(NamedTuple):
    """Places are standardised, as the bins are."""

    scale: KernelScale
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


class _Trial(NamedTuple):
    """How kernels fare on a scale. The reference has `edges`. Kernels are reflected at `bounds`, which include them."""

    scale: KernelScale
    edges: tuple[float, float]
    bounds: tuple[float, float]
    log_odds: float  # of the best width
    log_likelihood: float  # cross-validated, less a constant
    log_error: float  # the log of the data's mean of 1 / width, to which the squared error is proportional


class _Tuner:
    """Fits and tries scales on one set of bins."""

    def __init__(self, bins: BinnedSample) -> None:
        self.size, self.work = bins.size, np.empty((2, 4, len(bins.points)))
        self.table = point_table(bins.points, bins.shares)
        self.coarse = point_table(*bins.coarse()) if len(bins.points) > 200 else self.table  # enough for two parameters
        levels = bins.levels
        self.twentieths: list[float] = np.interp(_TWENTIETHS * levels.item(-1), levels, bins.points).tolist()
        self.mode = _middle_of_shortest_quarter(self.twentieths)

    def reference(self, scale: KernelScale, edges: tuple[float, float]) -> tuple[float, float]:
        """Its middle and its standard deviation."""
        middle, sd, _, _ = fit_reference(self.table, *scale, edges)
        return scale.at(0.0) + middle, sd

    def fit(self, edges: tuple[float, float], bounds: tuple[float, float], centers: tuple[float, float]) -> KernelScale:
        """A centre beyond a bound makes the density fall from that bound, so only an edge allows one."""
        earliest = min(max(bounds[0] if math.isinf(edges[0]) else -math.inf, centers[0]), centers[1])
        latest = min(max(bounds[1] if math.isinf(edges[1]) else math.inf, centers[0]), centers[1])
        center, spread = most_likely_scale(self.coarse, self.size, edges, (earliest, latest), self.mode)
        # Snapping removes the search's rounding error, which differs between units and which a solver could amplify.
        step = 2.0 ** (math.floor(math.log2(spread)) - 12)
        center = center if center in (earliest, latest) else min(max(round(center / step) * step, earliest), latest)
        return KernelScale(center, _OVERSHOOT * round(spread / step) * step)

    def trial(self, scale: KernelScale, edges: tuple[float, float], bounds: tuple[float, float]) -> _Trial:
        table, size, origin = self.table, self.size, scale.at(0.0)
        middle, sd, log_jacobian, jacobian = fit_reference(table, *scale, edges)
        mirrors, shrinks = (scale.at(bounds[0]) - origin, scale.at(bounds[1]) - origin), _shrinks(edges)
        validated, plug_in, log_likelihood = weigh_widths(
            table[3], table[1], size, middle, sd, mirrors, shrinks, self.work[0], self.work[1]
        )
        # Corrected kernels can be wider than plain ones, and the more so in a large sample.
        log_odds = (validated + 2 * plug_in) / 3 + 0.07 * math.log(size / 15)
        log_error = math.log(jacobian / (sd * _width(log_odds)))
        return _Trial(scale, edges, bounds, log_odds, log_likelihood + size * log_jacobian, log_error)

    def choose_edges(
        self, found: tuple[Edge, Edge], given: tuple[float, float], centers: tuple[float, float]
    ) -> _Trial:
        """Of the edges that have evidence, the set whose evidence and cross-validated likelihood have the best sum."""
        credits = [
            edge.evidence + _GIVEN_CREDIT * math.isfinite(bound) for edge, bound in zip(found, given, strict=True)
        ]
        # Symmetry, whether required or found in the data, allows both edges or neither.
        is_symmetric = centers[0] == centers[1] or math.isclose(found[0].evidence, found[1].evidence, rel_tol=1e-7)
        scored, effect = [], max(edge.effect if edge.evidence > 0 else 1.0 for edge in found)
        for low, high in product(*((False, True) if edge.evidence > 0 else (False,) for edge in found)):
            if low == high or not is_symmetric:
                edges = found[0].place if low else -math.inf, found[1].place if high else math.inf
                bounds = max(edges[0], given[0]), min(edges[1], given[1])
                trial = self.trial(self.fit(edges, bounds, centers), edges, bounds)
                credit = (low and credits[0]) + (high and credits[1]) - _EDGE_COST * (low or high)
                scored.append((trial.log_likelihood / effect + credit, trial))
        return max(scored)[1]

    def straighten(self, fitted: _Trial) -> tuple[KernelScale, float]:
        """The scale and the width, each averaged over scales that run from the fitted one to a straight one.

        A scale has the weight L^(15 / √n) / error¹⁰. The likelihood L measures relative error, and so the tails.
        """
        bends, merits, trials = (1.0, 0.75, 0.05), [], []
        for bend in bends:
            trial = fitted if bend == 1 else self.trial(fitted.scale.straightened(bend), fitted.edges, fitted.bounds)
            trials.append(trial)
            merits.append(15 * trial.log_likelihood / math.sqrt(self.size) - 10 * trial.log_error)
            if merits[-1] < max(merits) - 3:
                break
        total = mean_bend = log_odds = 0.0
        for merit, bend, trial in zip(merits, bends, trials, strict=False):
            weight = math.exp(merit - max(merits))
            total, mean_bend, log_odds = total + weight, mean_bend + weight * bend, log_odds + weight * trial.log_odds
        return fitted.scale.straightened(mean_bend / total), _width(log_odds / total)

    def widened_from_the_mode(self, scale: KernelScale, width: float) -> tuple[KernelScale, float]:
        """At the 5% and 95% quantiles, a kernel is at least 0.36 n^(−1/7) times as wide as it is far from the mode.

        There, kernels as narrow as a sharp peak needs would turn each bump into the step of a staircase.
        """
        least, mode, ends = 0.36 * self.size ** (-1 / 7), self.mode, (self.twentieths[1], self.twentieths[-2])
        if all(width * scale.stretch(end) >= least * abs(end - mode) for end in ends):
            return scale, width
        return KernelScale(mode, scale.stretch(mode) * min(width / least, 1)), max(width, least)


def choose_kernel(
    bins: BinnedSample,
    bounds: tuple[float, float] = ANYWHERE,
    modes: int | None = None,
    least_width: float = 0.0,
    centers: tuple[float, float] = ANYWHERE,
    bend: float = 1.0,
) -> AdaptiveKernel:
    """The scale, the width and the edges, for an estimate that will have no more than so many `modes`.

    `centers` and `bend` limit the scale's centre and curvature. Places and widths are standardised.
    """
    bins = bins.without_outliers()
    found = possible_edge(bins, 0, bounds[0]), possible_edge(bins, 1, bounds[1])
    # A feature that the shape will remove is no reason for narrow kernels.
    bins = bins.with_modes(modes) if modes else bins
    tuner = _Tuner(bins)
    fitted = tuner.choose_edges(found, bounds, centers)
    if bend < 1:
        fitted = tuner.trial(fitted.scale.straightened(bend), fitted.edges, fitted.bounds)
    straightened, relative = tuner.straighten(fitted)
    middle, sd = tuner.reference(straightened, fitted.edges)
    scale, width = straightened, min(relative * sd, _STEEPEST)
    if modes == 1 and bend == 1 and centers == ANYWHERE:
        scale, width = tuner.widened_from_the_mode(scale, width)

    # The narrowest kernel lies nearest the centre. A larger spread widens it, and leaves the tails alone.
    nearest = max(bins.points.item(0) - scale.center, scale.center - bins.points.item(-1), 0.0)
    if is_widened := width * math.hypot(scale.spread, nearest) < least_width:
        scale = KernelScale(scale.center, math.sqrt((least_width / width) ** 2 - nearest**2))

    # The share of the variance that kernels and spreading add, less what the sample's own lacks.
    # The cap on the step keeps coarse rounding from collapsing the centres.
    spreading = min(bins.step, 1) / math.sqrt(12)
    surplus = relative**2 + spreading**2 - 1 / (bins.size - 1)
    pull = 1 - math.sqrt(1 - min(max(surplus, 0.0), 1.0)) if _shrinks(fitted.edges) else 0.0
    middle = middle if scale is straightened else tuner.reference(scale, fitted.edges)[0]
    ends, undone = (found[0].place, found[1].place), math.hypot(width, spreading / scale.stretch(0.0))
    return AdaptiveKernel(scale, width, undone, middle, pull, bins.core, fitted.bounds, ends, is_widened)


def fit_scale(sample: Sample) -> Asinh:
    """The scale that suits kernels which are not reflected. Its Jacobian is 1 at the median."""
    bins = BinnedSample.of(sample, ANYWHERE)
    scale = straightened_scale(bins)
    return Asinh(bins.origin + bins.unit * scale.center, bins.unit * scale.spread, bins.unit * scale.stretch(0.0))


def straightened_scale(bins: BinnedSample, centers: tuple[float, float] = ANYWHERE) -> KernelScale:
    """That scale for standardised places, with its centre within `centers`."""
    tuner = _Tuner(bins.without_outliers())
    return tuner.straighten(tuner.trial(tuner.fit(ANYWHERE, ANYWHERE, centers), ANYWHERE, ANYWHERE))[0]


def _middle_of_shortest_quarter(twentieths: list[float]) -> float:
    """Each stretch that holds a quarter of the mass has the weight 1 / length¹⁶, so that near-ties are averaged."""
    total = moment = 0.0
    for low, high in zip(twentieths, twentieths[5:], strict=False):
        weight = (high - low + 1e-15) ** -16
        total, moment = total + weight, moment + weight * (low + high) / 2
    return moment / total


def _shrinks(edges: tuple[float, float]) -> bool:
    """Whether kernels add to the reference's variance. Between two edges they do not."""
    return math.isinf(edges[1] - edges[0])


def _width(log_odds: float) -> float:
    return 1 / math.sqrt(1 + math.exp(-2 * log_odds))
