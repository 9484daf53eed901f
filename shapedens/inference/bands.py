"""Confidence bands for the true density, and an interval for its mode.

Both bootstrap the local fit, which depends on the data alone, so their coverage does not depend on the
estimator or its bandwidth. The constraint then tightens the band, which is widened to hold the estimate.
"""

from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from shapedens.base.arrays import Floats, Ints, Seed
from shapedens.base.errors import ShapedensError, match_name
from shapedens.estimation.estimator import Estimate
from shapedens.inference.band import Band
from shapedens.inference.levels import checked_level, resamples_for
from shapedens.inference.local_fit import LocalFit, fit_locally
from shapedens.inference.replicate import replicate
from shapedens.inference.tightening import Limits, tighten

DEFAULT_RESAMPLES = 1000
CALIBRATED_TAIL = 0.05  # the mass on each side of the range where the level holds
_SHOWN_TAIL = 0.01
_GRID_SIZE = 401
_POOLED_PLACES = 16
# Room for the bias that remains at a sharp peak and for the choice of bandwidths, set by simulation.
_ALLOWANCE = {"simultaneous": 1.05, "pointwise": 1.0}
_MODE_ALLOWANCE = 1.2
_END_CELLS = 3  # less than a bandwidth
_CONTRADICTION_LEVEL = 0.95  # a narrower band than this is no evidence against the constraint


def confidence_band(
    estimate: Estimate,
    level: float = 0.95,
    kind: str = "simultaneous",
    *,
    at: ArrayLike | None = None,
    n_boot: int | None = None,
    rng: Seed = None,
    n_jobs: int | None = None,
) -> Band:
    """A band that holds the true density over the central 90% of the data, or at each place there."""
    kind = match_name("kind", kind, _ALLOWANCE)
    level, n_boot = _checked(estimate, "confidence_band", level, n_boot)
    asked = None if at is None else checked_places(at)
    working, constraint = estimate.working, estimate.estimator.constraint
    local = fit_locally(working.sample, constraint.bounds)
    central = np.arange(*local.central_cells(CALIBRATED_TAIL))
    pooled = np.searchsorted(np.cumsum(local.masses), np.linspace(0.06, 0.94, _POOLED_PLACES))
    task = partial(_deviations, local, local.root(local.heights), central, pooled)
    draws = replicate(task, n_boot, rng=rng, n_jobs=n_jobs, label="Confidence band")
    deviations = np.frombuffer(b"".join(draws.results)).reshape(-1, 1 + _POOLED_PLACES)

    def simultaneous(coverage: float) -> Limits:
        return local.limits(_ALLOWANCE["simultaneous"] * np.quantile(deviations[:, 0], coverage))

    def tightened(limits: Limits) -> Limits | None:
        known_lower, known_upper = np.zeros(len(local.masses)), np.full(len(local.masses), np.inf)
        known_lower[central], known_upper[central] = (limit[central] / local.unit for limit in limits)
        found = tighten(constraint, local.origin + local.unit * local.places, known_lower, known_upper)
        return found and _intersect(limits, (found[0] * local.unit, found[1] * local.unit))

    loose = simultaneous(level)
    tight = tightened(loose)
    contradicted = tight is None and tightened(simultaneous(max(level, _CONTRADICTION_LEVEL))) is None
    limits = tight or loose
    if kind == "pointwise":
        limits = _intersect(local.limits(_ALLOWANCE[kind] * np.quantile(deviations[:, 1:], level)), limits)

    x = _default_places(estimate, local) if asked is None else asked
    lower, upper = (_evaluate(estimate, local, limits[side], x, bool(side)) for side in (0, 1))
    curve = estimate.density.pdf(x)
    if not contradicted:
        lower, upper = np.minimum(lower, curve), np.maximum(upper, curve)
    start, stop = _in_data_units(estimate, local, local.edges[[central[0], central[-1] + 1]]).tolist()
    notes = local.notes
    if contradicted:
        notes += (
            f"The data contradict the constraint: no curve that is {constraint.description} fits inside the "
            "band. The band is for the density without that constraint, and the estimate may leave it.",
        )
    was_tightened = tight is not None and not np.allclose(tight, loose, rtol=1e-9, atol=0)
    return Band(
        x, curve, lower, upper, level, kind, (start, stop), contradicted, was_tightened, n_boot,
        len(draws.failures), notes,
    )  # fmt: skip


def mode_interval(
    estimate: Estimate,
    level: float = 0.95,
    *,
    n_boot: int | None = None,
    rng: Seed = None,
    n_jobs: int | None = None,
) -> tuple[float, float]:
    """A percentile interval for the place where the true density is highest. It holds the fit's mode."""
    level, n_boot = _checked(estimate, "mode_interval", level, n_boot)
    working, constraint = estimate.working, estimate.estimator.constraint
    local = fit_locally(working.sample, constraint.bounds)
    log_jacobian = estimate.scale.log_jacobian(_in_data_units(estimate, local, local.places))
    if any(part.fixes_mode for part in constraint.parts) and not np.ptp(
        log_jacobian
    ):  # a Jacobian that varies moves the peak
        raise ShapedensError(
            f"mode_interval does not apply: a density that is {constraint.description} has its mode given."
        )
    task = partial(_resampled_mode, local, np.exp(log_jacobian - log_jacobian.max()))
    modes = replicate(task, n_boot, rng=rng, n_jobs=n_jobs, label="Mode interval").results
    ends, middle = np.quantile(modes, [(1 - level) / 2, (1 + level) / 2]), np.median(modes)
    ends = middle + _MODE_ALLOWANCE * (ends - middle)
    # A peak this close to an end of the data cannot be told from one at the end.
    ends = np.where([ends[0] < local.edges[_END_CELLS], ends[1] > local.edges[-1 - _END_CELLS]], local.farthest, ends)
    low, high = _in_data_units(estimate, local, ends.clip(*local.farthest))
    return float(min(low, estimate.density.mode)), float(max(high, estimate.density.mode))


def _checked(estimate: Estimate, wanted: str, level: object, n_boot: object) -> tuple[float, int]:
    estimate.density.univariate(wanted)
    coverage = checked_level(level)
    return coverage, resamples_for(coverage, n_boot, DEFAULT_RESAMPLES)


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


def _deviations(local: LocalFit, root: Floats, central: Ints, pooled: Ints, _: int, rng: np.random.Generator) -> bytes:
    """A resample's largest deviation in standard errors, and then its deviations at a few places.

    They travel as bytes, since pickling a small array costs a third as much as the resample.
    """
    deviations = np.abs(local.root(local.resampled_heights(rng)) - root) / local.root_error
    return np.concatenate(([deviations[central].max()], deviations[pooled])).tobytes()


def _resampled_mode(local: LocalFit, jacobian: Floats, _: int, rng: np.random.Generator) -> float:
    places, heights = local.places, local.resampled_heights(rng) * jacobian
    top = int(heights.argmax())
    if top in (0, len(places) - 1):
        return local.farthest[top > 0]
    (x0, x1, x2), (y0, y1, y2) = places[top - 1 : top + 2], heights[top - 1 : top + 2]
    rise, fall = (y1 - y0) / (x1 - x0), (y1 - y2) / (x2 - x1)
    return (x0 + x1) / 2 + (x2 - x0) / 2 * rise / (rise + fall)  # the vertex of the parabola through them


def _intersect(first: Limits, second: Limits) -> Limits:
    """The part of `first` that lies in `second`, or else the nearer limit of `second`."""
    return first[0].clip(*second), first[1].clip(*second)


def _in_data_units(estimate: Estimate, local: LocalFit, places: Floats) -> Floats:
    return estimate.scale.inverse((local.origin + local.unit * places).clip(*estimate.estimator.constraint.bounds))


def _default_places(estimate: Estimate, local: LocalFit) -> Floats:
    """A grid over the central 98% of the data and to any bound that they reach, finest where they crowd."""
    first, stop = local.central_cells(_SHOWN_TAIL)
    start, end = local.central_cells(CALIBRATED_TAIL)
    reach = 3 * (local.edges[end] - local.edges[start])  # a far outlier must not hide the bulk
    first = max(first, np.searchsorted(local.edges, local.edges[start] - reach))
    stop = min(stop, np.searchsorted(local.edges, local.edges[end] + reach, "right") - 1)
    first, stop = 0 if local.at_bound[0] else first, len(local.masses) if local.at_bound[1] else stop
    ranks = np.linspace(first, stop, max(_GRID_SIZE, stop - first + 1))
    return _in_data_units(estimate, local, np.interp(ranks, np.arange(len(local.edges)), local.edges))


def _evaluate(estimate: Estimate, local: LocalFit, limit: Floats, x: Floats, is_upper: bool) -> Floats:
    """A limit at `x`, in the data's units. Beyond the data the lower one is 0 and the upper one is level."""
    working = estimate.scale.forward(x)
    low, high = estimate.estimator.constraint.bounds
    places = (working - local.origin) / local.unit
    heights = np.interp(places, local.places, limit) / local.unit
    held = np.isfinite(working) & (working >= low) & (working <= high)
    if not is_upper:
        held &= (places >= local.edges[0] - 1e-6) & (places <= local.edges[-1] + 1e-6)
    return heights * np.exp(np.where(held, estimate.scale.log_jacobian(x), -np.inf))
