"""Confidence bands for the true density, and an interval for its mode.

Both bootstrap the local fit, which depends on the data alone, so their coverage does not depend on the
estimator or its bandwidth. The constraint then tightens the band, which is widened to hold the estimate.

Three scales meet here: the data's units; the estimate's scale, on which the shape holds; and the local fit's own.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from shapedens.base.arrays import Floats, Ints, Seed
from shapedens.base.errors import ShapedensError, match_name
from shapedens.densities.scales import IDENTITY
from shapedens.estimation.estimator import Estimate
from shapedens.inference.bands.band import CALIBRATED_TAIL, CONTRADICTION_LEVEL, Band, contradiction
from shapedens.inference.bands.local_fit import LocalFit, fit_locally
from shapedens.inference.bands.probabilities import most_probable_interval, probability_band
from shapedens.inference.bands.tightening import Limits, tighten
from shapedens.inference.empirical import known_support
from shapedens.inference.levels import checked_level, resamples_for
from shapedens.inference.replicate import draw_in_batches

DEFAULT_RESAMPLES = 1000
_BATCH = 250
_GRID_SIZE = 401
_POOLED_PLACES = 16
# Room for the bias that remains at a sharp peak and for the choice of bandwidths, set by simulation.
_ALLOWANCE = {"simultaneous": 1.1, "pointwise": 1.05}
_TAIL_WIDENING = 0.3  # a simultaneous band is this much wider in the far tails, which lets it be narrower in the bulk
_MODE_ALLOWANCE = 1.2
_END_BINS = 3  # less than a bandwidth


def confidence_band(
    estimate: Estimate,
    level: float = 0.95,
    kind: str = "simultaneous",
    *,
    at: ArrayLike | None = None,
    n_boot: int | None = None,
    rng: Seed = None,
    n_jobs: int | None = None,
    local_fit: Callable[[Estimate], LocalFit] = fit_locally,
) -> Band:
    """A band that holds the true density over the central 98% of the data, or at each place there."""
    kind = match_name("kind", kind, _ALLOWANCE)
    level, n_boot = _checked(estimate, "confidence_band", level, n_boot)
    asked = None if at is None else checked_places(at)
    if estimate.sample.recording.is_discrete:
        return probability_band(estimate, level, kind, asked)
    local, constraint = local_fit(estimate), estimate.estimator.constraint
    central = np.arange(*local.central_bins(CALIBRATED_TAIL))
    shares = np.cumsum(local.masses) / local.masses.sum()
    pooled = np.searchsorted(shares, np.linspace(0.04, 0.96, _POOLED_PLACES))
    widening = 1 + _TAIL_WIDENING * (2 * local.levels - 1) ** 8
    deviations = draw_in_batches(
        partial(_deviations, local, widening, central, pooled), n_boot, _BATCH, rng, n_jobs, "Band"
    )
    shape_places = local.scale.inverse(local.places)
    jacobian = np.exp(local.scale.log_jacobian(shape_places))

    def simultaneous(coverage: float) -> Limits:
        return local.limits(_ALLOWANCE["simultaneous"] * np.quantile(deviations[:, 0], coverage) * widening)

    def tightened(limits: Limits) -> Limits | None:
        known_lower, known_upper = np.zeros(len(jacobian)), np.full(len(jacobian), np.inf)
        known_lower[central], known_upper[central] = ((limit * jacobian)[central] for limit in limits)
        found = tighten(constraint, shape_places, known_lower, known_upper)
        return found and _intersect(limits, (found[0] / jacobian, found[1] / jacobian))

    loose = simultaneous(level)
    tight = tightened(loose)
    contradicted = tight is None and tightened(simultaneous(max(level, CONTRADICTION_LEVEL))) is None
    limits = tight or loose
    if kind == "pointwise":
        limits = _intersect(local.limits(_ALLOWANCE[kind] * np.quantile(deviations[:, 1:], level)), limits)

    x = _default_places(estimate, local) if asked is None else asked
    (lower, upper), curve = _evaluate(estimate, local, limits, x), estimate.density.pdf(x)
    notes = local.notes
    if contradicted:
        notes += (contradiction(constraint.description),)
    else:
        lower, upper = np.minimum(lower, curve), np.maximum(upper, curve)
    if local.hidden.any():
        notes += ("Where censoring hides the values, the data set no limits to the density.",)
    start, stop = _in_data_units(estimate, local, local.edges[[central[0], central[-1] + 1]]).tolist()
    was_tightened = tight is not None and not np.allclose(tight, loose, rtol=1e-9, atol=0)
    failures = n_boot - len(deviations)
    return Band(
        x, curve, lower, upper, level, kind, (start, stop), contradicted, was_tightened, n_boot, failures, notes
    )


def mode_interval(
    estimate: Estimate,
    level: float = 0.95,
    *,
    n_boot: int | None = None,
    rng: Seed = None,
    n_jobs: int | None = None,
    local_fit: Callable[[Estimate], LocalFit] = fit_locally,
) -> tuple[float, float]:
    """A percentile interval for the place where the true density is highest. It holds the fit's mode."""
    level, n_boot = _checked(estimate, "mode_interval", level, n_boot)
    constraint = estimate.estimator.constraint
    if any(part.fixes_mode for part in constraint.parts) and estimate.scale == IDENTITY:  # another moves the peak
        raise ShapedensError(
            f"mode_interval does not apply: a density that is {constraint.description} has its mode given."
        )
    if estimate.sample.recording.is_discrete:
        return most_probable_interval(estimate, level, n_boot, rng, n_jobs)
    local = local_fit(estimate)
    shape_places = local.scale.inverse(local.places)
    log_jacobian = estimate.scale.log_jacobian(estimate.scale.inverse(shape_places))
    own_log_jacobian = local.scale.log_jacobian(shape_places)
    log_jacobian = log_jacobian + own_log_jacobian
    jacobian = np.exp(log_jacobian - log_jacobian.max())
    modes = draw_in_batches(partial(_resampled_modes, local, jacobian), n_boot, _BATCH, rng, n_jobs, "Mode interval")
    ends, middle = np.quantile(modes, [(1 - level) / 2, (1 + level) / 2]), np.median(modes)
    ends = middle + _MODE_ALLOWANCE * (ends - middle)
    # However many values there are, a coarse recording hides where the peak lies within its intervals.
    unresolved = local.places[(local.heights + local.bias) * jacobian > np.max(local.heights * jacobian)]
    ends = np.array([unresolved.min(initial=ends[0]), unresolved.max(initial=ends[1])])
    # A peak this close to an end of the data cannot be told from one at the end, or hidden beyond it.
    at_end = np.array([ends[0] < local.edges[_END_BINS], ends[1] > local.edges[-1 - _END_BINS]])
    typical = local.masses @ (local.heights.clip(0) * np.exp(own_log_jacobian))
    beyond = local.scale.inverse(local.edges[[0, -1]]) + np.array([-3, 3]) / (local.size * typical)  # three values
    ends = _in_data_units(estimate, local, np.where(at_end, local.scale.forward(beyond), ends))
    low, high = np.where(at_end & (local.hidden > 0), estimate.density.univariate("mode_interval").support(), ends)
    return float(min(low, estimate.density.mode)), float(max(high, estimate.density.mode))


def _checked(estimate: Estimate, wanted: str, level: object, n_boot: object) -> tuple[float, int]:
    estimate.density.univariate(wanted)
    coverage = checked_level(level)
    usual = _BATCH if estimate.sample.recording.is_discrete else DEFAULT_RESAMPLES  # those are smoothed one by one
    return coverage, resamples_for(coverage, n_boot, usual)


def checked_places(at: ArrayLike) -> Floats:
    try:
        places = np.array(at, dtype=np.float64, ndmin=1)
    except (TypeError, ValueError) as error:
        raise ShapedensError(f"at must hold numbers: {error}.") from None
    if places.ndim > 1 or not places.size:
        raise ShapedensError(f"at must be one place or a flat list of them; got shape {places.shape}.")
    if not np.isfinite(places).all():
        raise ShapedensError(f"at must hold finite numbers; got {places[~np.isfinite(places)][0]}.")
    return places


def _deviations(
    local: LocalFit, widening: Floats, central: Ints, pooled: Ints, count: int, rng: np.random.Generator
) -> Floats:
    """Each resample's largest deviation in standard errors, and then its deviations at a few places."""
    deviations = np.abs(local.root(local.resampled_heights(count, rng)) - local.root(local.heights)) / local.root_error
    return np.column_stack(((deviations / widening)[:, central].max(axis=1), deviations[:, pooled]))


def _resampled_modes(local: LocalFit, jacobian: Floats, count: int, rng: np.random.Generator) -> Floats:
    """The vertex of the parabola through each resample's highest point and its neighbours."""
    heights = local.resampled_heights(count, rng) * jacobian
    top, last = heights.argmax(axis=1), len(jacobian) - 1
    around = top.clip(1, last - 1) + np.array([[-1], [0], [1]])
    (x0, x1, x2), (y0, y1, y2) = local.places[around], heights[np.arange(count), around]
    rise, fall = np.abs(y1 - y0) / (x1 - x0), np.abs(y1 - y2) / (x2 - x1)
    vertex = (x0 + x1) / 2 + (x2 - x0) / 2 * rise / np.maximum(rise + fall, 1e-300)
    return np.select([top == 0, top == last], local.edges[[0, -1]], vertex)


def _intersect(first: Limits, second: Limits) -> Limits:
    """The part of `first` that lies in `second`, or else the nearer limit of `second`."""
    return first[0].clip(*second), first[1].clip(*second)


def _in_data_units(estimate: Estimate, local: LocalFit, places: Floats) -> Floats:
    x = estimate.scale.inverse(local.scale.inverse(places))
    return x.clip(*known_support(estimate)).clip(*estimate.sample.rows.observed_range)


def _default_places(estimate: Estimate, local: LocalFit) -> Floats:
    """A grid over the calibrated range and to any bound that the data reach, finest where they crowd."""
    first, stop = local.central_bins(CALIBRATED_TAIL)
    start, end = local.central_bins(0.05)
    edges = local.scale.inverse(local.edges)
    reach = 3 * (edges[end] - edges[start])  # a far outlier must not hide the bulk
    first = max(first, np.searchsorted(edges, edges[start] - reach))
    stop = min(stop, np.searchsorted(edges, edges[end] + reach, "right") - 1)
    first, stop = 0 if local.at_bound[0] else first, len(local.masses) if local.at_bound[1] else stop
    ranks = np.linspace(first, stop, max(_GRID_SIZE, stop - first + 1))
    return _in_data_units(estimate, local, np.interp(ranks, np.arange(len(edges)), local.edges))


def _evaluate(estimate: Estimate, local: LocalFit, limits: Limits, x: Floats) -> Limits:
    """The limits at `x`, in the data's units. Beyond the data the lower one is 0 and the upper one is level."""
    shaped, (low, high) = estimate.scale.forward(x), known_support(estimate)
    possible = np.isfinite(shaped) & (x >= low) & (x <= high)
    places = local.scale.forward(shaped)
    nearest = places.clip(local.edges[0], local.edges[-1])
    log_jacobian = estimate.scale.log_jacobian(x) + local.scale.log_jacobian(local.scale.inverse(nearest))
    factor = np.exp(np.where(possible, log_jacobian, -np.inf)) * (1 - estimate.sample.recording.atoms.masses.sum())
    lower, upper = (np.interp(places, local.places, limit) * factor for limit in limits)
    first, last = estimate.sample.rows.observed_range
    hidden = possible & ((x < first) | (x > last))
    return lower * (np.abs(places - nearest) < 1e-6), np.where(hidden, np.inf, upper)
