"""An estimate of the density with so little bias that a bootstrap of it covers the truth.

A constrained fit cannot serve: its bias is as large as its noise, and resampling does not see bias. This one is made
on the scale of the adaptive kernels, where the data are nearly normal. Around each place, a normal density times a
quadratic is fitted to the binned data. That has no bias for a normal, and little for any smooth density, even at an
end of the support. It is linear in the masses of the rows, so a resample costs one multinomial draw and one product.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from shapedens.base.arrays import Floats, Ints, Mask
from shapedens.base.errors import ShapedensError
from shapedens.data.censoring.smoothed_em import binned_cells
from shapedens.data.sample import Sample
from shapedens.data.sampling.design import SamplingDesign
from shapedens.data.sampling.totals import Totals
from shapedens.densities.scales import Asinh
from shapedens.estimation.estimator import Estimate
from shapedens.inference.bands.local_rows import censoring_factors, row_effects
from shapedens.inference.bands.local_widths import in_bandwidths, lay_bins
from shapedens.tuning.adaptive import fit_scale

_REACH = 4.5  # in bandwidths
_NEAR_BOUND = 10  # a known bound within this many gaps of the data is where the support ends
_OFFSET = 0.1  # observations added under the root, which steadies it where there are few
_MEASURED_EVERY = 4  # bins, which make a bandwidth
_FEWEST_ENDS = 4  # three intervals determine a quadratic
_BIAS_ALLOWANCE = 3  # times the signs of bias, which understate it
_SMALL_SIZE, _SMALL_ALLOWANCE = 60, 0.12  # up to this size the upper margin is wider by this share, which then fades
_START_DEGREES = 100  # the start is Student's density: a normal, but for outliers that it must not make impossible


@dataclass(frozen=True, eq=False)
class LocalFit:
    """Places and heights are on `scale`, whose unit is the bandwidth at a typical density. Atoms are left out."""

    scale: Asinh  # from the scale on which the shape is imposed
    size: float  # the effective number of observations
    edges: Floats
    at_bound: tuple[bool, bool]  # whether each outer edge is a known bound
    hidden: Floats  # the mass that censoring hides below the first edge, and above the last
    masses: Floats
    smoother: Floats  # the matrix from the bins' masses to heights
    totals: Totals  # of the binned cells, with masses that sum to 1 without the atoms
    effects: Floats  # the matrix from their masses to heights
    offset: Floats
    root_error: Floats  # the standard error of `root(heights)`
    is_coarse: Mask  # where the recording, and not the sample's size, sets the bandwidth
    notes: tuple[str, ...]

    @cached_property
    def places(self) -> Floats:
        return (self.edges[1:] + self.edges[:-1]) / 2

    @cached_property
    def heights(self) -> Floats:
        return self.effects @ self.totals.masses

    @property
    def levels(self) -> Floats:
        """The cdf at each place."""
        return self.hidden[0] + np.cumsum(self.masses) - self.masses / 2

    def central_bins(self, tail: float) -> tuple[int, int]:
        """The range of bins that leaves out at most the mass `tail` on each side, hidden mass included."""
        left, right = (
            np.searchsorted(beyond + np.cumsum(self.masses[::way]), tail + 1e-9)
            for beyond, way in zip(self.hidden, (1, -1), strict=True)
        )
        first = min(int(left), len(self.masses) - 1)
        return first, max(len(self.masses) - int(right), first + 1)

    def root(self, heights: Floats) -> Floats:
        """The scale on which the error is close to normal, and its variance nearly free of the height."""
        return np.sqrt(np.maximum(heights + self.offset, 0.0))

    @cached_property
    def bias(self) -> Floats:
        """Room for what no sample size removes where the recording is coarse: detail within its intervals.

        It is the most, within a bandwidth, of what smoothing once more changes and of the curvature over an interval.
        """
        heights = self.heights
        smoothing = np.abs(self.smoother @ (heights * np.diff(self.edges)) - heights)
        curvature = np.pad(np.abs(np.diff(heights, 2)), 1, "edge")
        nearby = sliding_window_view(np.pad(smoothing + curvature, 4, "edge"), 9)
        return _BIAS_ALLOWANCE * self.is_coarse * nearby.max(axis=1)

    def limits(self, critical: Floats | float) -> tuple[Floats, Floats]:
        """The heights that lie `critical` standard errors to either side."""
        root = self.root(np.maximum(self.heights, 0.0))
        margin = np.hypot(critical * self.root_error, self.bias / (2 * root))
        lower = np.maximum(root - margin, 0.0) ** 2 - self.offset
        # As for a Poisson mean, the upper limit needs part of an observation more where there are few.
        # And a small sample may miss a peak, and then choose a bandwidth that smooths it away.
        margin = margin * (1 + _SMALL_ALLOWANCE * min(_SMALL_SIZE / self.size, 1) ** 2)
        upper = (np.sqrt(root**2 + 3 * self.offset) + margin) ** 2 - self.offset
        return np.maximum(lower, 0.0), upper

    def resampled_heights(self, count: int, rng: np.random.Generator) -> Floats:
        """A row for each of `count` resamples of the observations."""
        masses = self.totals.bootstrap(count, rng)
        return masses @ self.effects.T * (self.totals.masses.sum() / masses.sum(axis=1, keepdims=True))


def fit_locally(estimate: Estimate) -> LocalFit:
    """The local fit, which depends on the estimate only through its data, its transform and any declared bounds."""
    # Points that stand for the rows choose the scale and the bandwidths. The rows themselves are fitted.
    recorded, working = _informative_rows(estimate), estimate.working.sample
    bounds = working.recording.within(estimate.estimator.constraint.bounds)
    factor, resolution = working.unexplained_dispersion
    factor = max(factor, recorded.rows.design_effect)
    untied, size = working.untied(bounds), recorded.design.size / factor
    shares = untied.weights / untied.weights.sum()
    scale = in_bandwidths(fit_scale(working), untied.values, shares, size)
    points, (lowest, highest) = scale.forward(untied.values), scale.forward(np.array(bounds))

    def on_scale(x: Floats) -> Floats:
        """Only an end that is open stays infinite, and not one at 0 on the log scale."""
        return np.where(np.isinf(x), x, scale.forward(estimate.scale.forward(x)).clip(-1e300))

    rows = recorded.recording.unrounded_cells().mapped(on_scale)
    rows = rows._replace(totals=rows.totals.overdispersed(factor))
    observed = on_scale(np.array(recorded.rows.observed_range))
    is_open = np.isfinite(observed)
    low, high = np.where(is_open, observed, _support(points, lowest, highest)).tolist()
    if not low < high:
        raise ShapedensError("The data say only how much lies on each side of one place, which gives no density.")
    least = resolution * math.exp(shares @ scale.log_jacobian(untied.values))
    edges, widths, is_coarse = lay_bins(points, shares, rows, low, high, least)
    places, volumes = (edges[1:] + edges[:-1]) / 2, np.diff(edges)
    smoother = _local_quadratic(places, volumes, widths, _log_start(places, points, shares))

    binned, coverage = binned_cells(rows, edges, is_open)
    with_hidden, effects = row_effects(coverage, binned.masses, smoother, volumes, size)
    hidden, masses, heights, totals = with_hidden[[0, -1]], with_hidden[1:-1], effects @ binned.masses, binned.totals

    # The effective size near each place: n, and less where weights or intervals cost precision.
    roughness = smoother**2 @ volumes  # the integral of each place's squared kernel
    as_recorded = totals.variance(effects - heights[:, None])
    if_plain = ((smoother - heights[:, None]) ** 2 @ masses + heights**2 * hidden.sum()) / size
    # Where the data are thin, one imagined value steadies that. It stands for all those that censoring hides with it.
    stands_for = censoring_factors(binned, coverage, with_hidden, size)
    one_more = stands_for * (roughness / size) ** 2
    local_size = size * (if_plain + one_more) / (as_recorded + stands_for * one_more)
    local_size /= _further_effects(
        recorded.design, lambda: np.searchsorted(edges[1:-1], on_scale(recorded.rows.values)), smoother, factor
    )

    if at_atoms := estimate.sample.nobs - recorded.nobs:  # they are resampled too, as rows that add no height
        odds = 1 / (1 - estimate.sample.recording.atoms.masses.sum()) - 1
        atoms = Totals.of_counts(np.array([float(at_atoms)])).reweighted(odds / at_atoms).overdispersed(factor)
        totals, effects = Totals.joined((totals, atoms)), np.pad(effects, ((0, 0), (0, 1)))
    return LocalFit(
        scale=scale,
        size=size,
        edges=edges,
        at_bound=(low == lowest, high == highest),
        hidden=hidden,
        masses=masses,
        smoother=smoother,
        totals=totals,
        effects=effects,
        offset=_OFFSET * roughness / local_size,
        root_error=np.sqrt(np.maximum(roughness - heights / totals.masses.sum(), roughness / 4) / local_size) / 2,
        is_coarse=is_coarse,
        notes=untied.notes,
    )


def _further_effects(design: SamplingDesign, bins: Callable[[], Ints], smoother: Floats, allowed: float) -> Floats:
    """At each place, the factor by which clusters add more variance than was allowed for everywhere."""
    ranks = np.arange(len(smoother))
    found, if_independent = design.variances_by_class(bins, smoother[::_MEASURED_EVERY])
    effects = np.interp(ranks, ranks[::_MEASURED_EVERY], found / np.maximum(if_independent, 1e-300))
    return np.maximum(effects / allowed, 1) * design.inflation


def _informative_rows(estimate: Estimate) -> Sample:
    """The rows that are not at atoms, if they say enough of a density's shape."""
    rest = estimate.sample.continuous
    if rest is None:
        raise ShapedensError("The data are only point masses, so there is no density to give limits for.")
    if not rest.rows.is_exact and np.isfinite(np.union1d(*rest.rows.ends)).sum() < _FEWEST_ENDS:
        raise ShapedensError(
            f"The brackets or censoring limits have fewer than {_FEWEST_ENDS} distinct ends, which say too little of "
            "the density's shape to give limits for it."
        )
    return rest


def _support(ordered: Floats, lowest: float, highest: float) -> tuple[float, float]:
    """The range of sorted points and one more gap at each end, or up to a known bound that is near."""
    gaps = min(3, len(ordered) - 1)
    below, above = (ordered[gaps] - ordered[0]) / gaps, (ordered[-1] - ordered[-1 - gaps]) / gaps
    return (
        lowest if ordered[0] - lowest <= _NEAR_BOUND * below else ordered[0] - below,
        highest if highest - ordered[-1] <= _NEAR_BOUND * above else ordered[-1] + above,
    )


def _log_start(places: Floats, points: Floats, shares: Floats) -> Floats:
    mean = shares @ points
    scores = (places - mean) / math.sqrt(shares @ (points - mean) ** 2)
    return -_START_DEGREES / 2 * np.log1p(scores**2 / _START_DEGREES)


def _local_quadratic(places: Floats, volumes: Floats, widths: Floats, log_start: Floats) -> Floats:
    """The matrix from the bins' masses to heights.

    Around each place, start · (a + b u + c u²) is given the same first three moments as the histogram, under a
    Gaussian weight in u. The height is start · a, less the blur that binning adds.
    """
    ranks = np.arange(len(places))
    u = (places - places[:, None]) / widths[:, None]
    near = (np.abs(u) < _REACH) | (np.abs(ranks - ranks[:, None]) < 3)
    u = u.clip(-2 * _REACH, 2 * _REACH)
    bells = np.exp(-u * u / 2) * near / widths[:, None]
    terms, moments = bells * volumes * np.exp((log_start - log_start[:, None]).clip(-30, 30)), []
    for _ in range(5):
        moments.append(terms.sum(axis=1))
        terms = terms * u
    inverse = np.linalg.pinv(np.transpose(moments)[:, [[0, 1, 2], [1, 2, 3], [2, 3, 4]]], hermitian=True)
    slope = np.gradient(log_start, places) * widths
    curvature = slope**2 + np.gradient(slope / widths, places) * widths**2
    blur = (volumes / widths) ** 2 / 24
    wanted = np.transpose([1 - blur * curvature, -2 * blur * slope, -2 * blur])
    constant, linear, quadratic = np.einsum("pi,pij->jp", wanted, inverse)[:, :, None]
    return bells * (constant + u * (linear + u * quadratic))
