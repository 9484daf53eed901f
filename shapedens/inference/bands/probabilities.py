"""Limits for the probabilities of a discrete variable, and an interval for its most probable value.

Each probability gets Clopper and Pearson's limits at its effective sample size (Korn and Graubard 1998), and a
simultaneous band divides the error rate among them. Over a long range, where most numbers are seen once or never, runs
of neighbours get limits too, and a single peak passes those on to the numbers beside them.
"""

import numpy as np

from shapedens.base.arrays import Floats, Ints, Seed
from shapedens.data.sample import Sample
from shapedens.estimation.discrete import possible_range
from shapedens.estimation.estimator import Estimate
from shapedens.inference.bands.band import CALIBRATED_TAIL, CONTRADICTION_LEVEL, Band, contradiction
from shapedens.inference.bands.tightening import Limits, tighten
from shapedens.inference.empirical import known_support
from shapedens.inference.levels import clopper_pearson
from shapedens.inference.replicate import draw_in_batches
from shapedens.solvers.whole_numbers import resampled_modes

_MOST_PLACES = 200
_FEWEST_RUNS = 6  # of one length that fit in the range; fewer would cost more of the error rate than they are worth
_BATCH = 250


def probability_band(estimate: Estimate, level: float, kind: str, asked: Floats | None) -> Band:
    sample, constraint = estimate.sample, estimate.estimator.constraint
    rest, atoms = (sample.continuous or sample).rows.cells, sample.recording.atoms.points
    shares = rest.masses.cumsum() / rest.masses.sum()
    start, stop = rest.low[np.searchsorted(shares, [CALIBRATED_TAIL, 1 - CALIBRATED_TAIL])].tolist()
    x = np.union1d(_spanning(rest.low, start, stop), atoms) if asked is None else asked
    numbers = np.unique(np.r_[_spanning(rest.low, start, stop), x[x % 1 == 0], atoms])
    is_shaped = ~np.isin(numbers, atoms)
    places, off_atoms = numbers[is_shaped], 1 - sample.recording.atoms.masses.sum()
    # A shape on another scale is not that of the probabilities.
    has_shape = sample.continuous is not None and len(places) > 1 and not estimate.scale.name
    first, last = _runs(len(places) if has_shape and constraint.max_modes == 1 else 0)
    low, high = np.r_[numbers, places[first]], np.r_[numbers, places[last]]
    clear = np.searchsorted(atoms, low) == np.searchsorted(atoms, high, "right")
    observed = _shares(sample, low, high)

    def limits(error: float) -> Floats:
        return clopper_pearson(*observed, error / 2) / (high - low + 1)

    def tightened(error: float) -> Limits | None:
        both = limits(error / len(low))
        lower, upper = both[:, : len(numbers)]
        if has_shape:
            own = lower[is_shaped], upper[is_shaped]
            if len(first):
                own = _beside_runs(places, low[clear], high[clear], *both[:, clear])
            if (found := tighten(constraint, places, own[0] / off_atoms, own[1] / off_atoms)) is None:
                return None
            lower[is_shaped], upper[is_shaped] = found[0] * off_atoms, found[1] * off_atoms
        return lower, upper

    loose, tight = limits((1 - level) / len(low))[:, : len(numbers)], tightened(1 - level)
    contradicted = tight is None and tightened(1 - max(level, CONTRADICTION_LEVEL)) is None
    both = np.array(tight or loose)
    if kind == "pointwise":
        both = limits(1 - level)[:, : len(numbers)].clip(*both)
    least, greatest = known_support(estimate)
    lower, upper = both[:, np.searchsorted(numbers[:-1], x)] * ((x % 1 == 0) & (x >= least) & (x <= greatest))
    fitted = estimate.density.pmf(x)
    if not contradicted:
        lower, upper = np.minimum(lower, fitted), np.maximum(upper, fitted)
    notes = (contradiction(constraint.description),) * contradicted
    was_tightened = tight is not None and not np.allclose(tight, loose, rtol=1e-9, atol=0)
    return Band(
        x, fitted, lower, upper, level, kind, (start, stop), contradicted, was_tightened, 0, 0, notes, discrete=True
    )


def _spanning(values: Floats, start: float, stop: float) -> Floats:
    """Every number that the data span if those are few, and otherwise some from `start` to `stop`."""
    if values[-1] - values[0] < _MOST_PLACES / 10:
        start, stop = values[0], values[-1]
    if stop - start < _MOST_PLACES:
        return np.arange(start, stop + 1)
    even, widening = np.linspace(start, stop, _MOST_PLACES // 2), np.geomspace(1, stop - start + 1, _MOST_PLACES // 2)
    return np.union1d(even.round(), start - 1 + widening.round())


def _runs(count: int) -> tuple[Ints, Ints]:
    """The first and last of each run of 2, 4, 8, ... places. Those of one length overlap by half."""
    lengths = [2**power for power in range(1, 20) if 2**power * _FEWEST_RUNS <= count]
    runs = [(first, first + n - 1) for n in lengths for first in range(0, count - n + 1, max(n // 2, 2))]
    first, last = np.array(runs, dtype=np.int64).reshape(-1, 2).T
    return first, last


def _shares(sample: Sample, low: Floats, high: Floats) -> tuple[Floats, Floats]:
    """The sample's share from each `low` to its `high`, and the size of a simple sample that would be as sure of it."""
    (values, _, totals), edges = sample.rows.cells, np.union1d(low - 0.5, high + 0.5)
    _, firsts, labels = np.unique(np.searchsorted(edges, values), return_index=True, return_inverse=True)
    pooled, inside = totals.pooled(labels), (values[firsts] >= low[:, None]) & (values[firsts] <= high[:, None])
    shares = (inside @ pooled.masses / pooled.masses.sum()).clip(0, 1)
    binomial = shares * (1 - shares)
    size, design = totals.size / sample.rows.design_effect, sample.design
    found, plain = design.variances_by_class(lambda: labels[sample.rows.classes[0]], inside.astype(np.float64))
    variances = pooled.variance(inside - shares[:, None]) * found / np.maximum(plain, 1e-300)
    # A rare number may lack its heavy weights or its clusters by chance, and so counts as no surer than the usual one.
    variances = np.maximum(variances, binomial / size) * design.inflation
    return shares, np.divide(binomial, variances, out=np.full(len(low), size), where=binomial > 1e-15)


def _beside_runs(places: Floats, low: Floats, high: Floats, lower: Floats, upper: Floats) -> Limits:
    """Limits at each place under a single peak, from those for the mean probability in runs and at single numbers.

    A number is as probable as the lesser of two runs on either side of it. And past a run that is surely lower than an
    earlier one, no number is more probable than that run.
    """
    floors, ceilings = [], []
    for x, first, last in ((places, low, high), (-places, -high, -low)):
        behind = last <= x[:, None]
        has_fallen = ((last < first[:, None]) * lower).max(axis=1) > upper
        is_own = (first == last) & (first == x[:, None])
        floors.append((behind * lower).max(axis=1))
        ceilings.append(np.where((behind & has_fallen) | is_own, upper, 1).min(axis=1))
    return np.minimum(*floors), np.minimum(*ceilings)


def most_probable_interval(
    estimate: Estimate, level: float, n_boot: int, rng: Seed, n_jobs: int | None
) -> tuple[float, float]:
    """A percentile interval for the most probable number, from the smoothed probabilities of resamples."""
    sample = estimate.sample
    limits = possible_range(sample, known_support(estimate))
    draw = resampled_modes(sample.rows.effective_cells, sample.recording.atoms.points, limits)
    modes = draw_in_batches(draw, n_boot, _BATCH, rng, n_jobs, "Mode interval")
    low = np.quantile(modes[:, 0], (1 - level) / 2, method="lower")
    high = np.quantile(modes[:, 1], (1 + level) / 2, method="higher")
    return float(min(low, estimate.density.mode)), float(max(high, estimate.density.mode))
