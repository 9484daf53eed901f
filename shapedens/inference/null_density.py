"""The null of a test of k modes: a density with k modes, as like the data as that allows, and flat where they may be.

It starts from the default estimate, sharpened to k modes. The excess mass of a sample is largest where its density is
flat, and kernels round a flat top into a dome, which would make the test reject too often. So each peak is offered a
*plateau*: a level stretch that holds the data's own mass, and ends in a *cliff* on each side unless the data end there.
The plateau is taken if it fits the data better than the dome, after a charge for each cliff.

A *basin* is the stretch from one valley to the next, around one mode.
"""

import warnings
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from shapedens.base.arrays import Floats, Ints, Mask
from shapedens.base.errors import ShapedensWarning
from shapedens.data.sample import Sample
from shapedens.densities.base import Univariate
from shapedens.estimation.estimator import Estimate, make_estimator
from shapedens.inference.basins import valleys_of
from shapedens.inference.excess_mass import reaches
from shapedens.inference.knots import Knots, levels_of
from shapedens.spec.constraints.kernel import Modes, Unimodal

# Both are log-likelihoods, as in Akaike's criterion.
_CLIFF_CHARGE = 2.5
_FLAT_CREDIT = 4.0  # for a plateau over all of the data, which saves the noise that kernels fit
_ENDS_TRIED = 64  # for a plateau, on each side of its peak


@dataclass(frozen=True, eq=False)
class NullDensity:
    """A histogram, as its cdf at its edges."""

    edges: Floats
    levels: Floats
    valleys: Floats = field(default_factory=lambda: np.empty(0))

    def exceeds(self, knots: Knots, modes: int, observed: float, count: int, rng: np.random.Generator) -> Mask:
        """For each of `count` resamples, whether its excess mass for `modes` is at least the `observed`.

        Noise on a flat top counts in full only if all the other modes rise above that top, which an estimate of
        their heights cannot settle. So a resample also counts if any one basin shows as much of a second mode.
        """
        places = np.interp(knots.random_levels(count, rng), self.levels, self.edges)
        widths = places[:, 1:] - places[:, :-1]
        found = reaches(knots.masses, widths, modes, observed)
        if len(self.valleys):
            cuts = [(places < valley).sum(axis=1) for valley in (-np.inf, *self.valleys, np.inf)]
            for first, stop in pairwise(cuts):
                found |= reaches(knots.masses, widths, 1, observed, np.column_stack((first, np.maximum(stop - 1, 0))))
        return found


UNIFORM = NullDensity(np.array([0.0, 1.0]), np.array([0.0, 1.0]))


def sharpened_null(sample: Sample, knots: Knots, modes: int, fitted: Estimate | None = None) -> NullDensity:
    """The null for `modes`, on the gaps between the knots. `fitted` saves the work if it is the estimate needed."""
    density = _sharpened(sample, modes, fitted)
    valleys = valleys_of(density) if modes > 1 else np.empty(0)
    masses = np.maximum(np.diff(density.cdf(knots.places)), 0)
    # A gap that spans a valley belongs to neither basin.
    spanning = np.searchsorted(knots.places, valleys) - 1
    for before, after in pairwise([-1, *spanning.tolist(), len(masses)]):
        basin = slice(before + 1, max(after, 0))
        if len(masses[basin]) > 1:
            masses[basin] = _with_plateau(masses[basin], knots.masses[basin], knots.widths[basin], knots.size)
    middle = knots.places[len(knots.places) // 2]
    return NullDensity(knots.places - middle, levels_of(masses), valleys - middle)


def _sharpened(sample: Sample, modes: int, fitted: Estimate | None) -> Univariate:
    estimator = make_estimator(Modes(modes) if modes > 1 else Unimodal())
    if fitted is None or vars(fitted.estimator) != vars(estimator) or sample.movable is not None:
        with warnings.catch_warnings(action="ignore", category=ShapedensWarning):  # any curve of the shape will do
            fitted = estimator.fit(Sample(sample.values, sample.weights))
    return fitted.density.univariate("A test of modes")


def _with_plateau(curve: Floats, observed: Floats, widths: Floats, size: float) -> Floats:
    """The masses of a basin's gaps under the `curve`, with the best plateau if any is worth its cliffs.

    The plateau and the two sides are scaled to their `observed` masses. A part whose mass goes from Q to P gains
    P log(P / Q) in log-likelihood for each of the `size` observations.
    """
    curve = curve + observed / size  # an observation that sharpening left bare counts as one outlier
    curve *= observed.sum() / curve.sum()
    widths = np.maximum(widths, 1e-300)
    log_heights = np.log(curve) - np.log(widths)
    peak, gaps = int(log_heights.argmax()), len(curve)
    first, stop = _some_of(0, peak)[:, None], _some_of(peak + 1, gaps)
    totals = np.zeros((3, gaps + 1))
    np.cumsum((observed, curve, observed * log_heights), axis=1, out=totals[:, 1:])
    data, fitted, fit = totals
    # Measured from the peak, so that a far outlier does not swamp the widths near it.
    edges = np.concatenate((-widths[:peak][::-1].cumsum()[::-1], [0.0], widths[peak:].cumsum()))
    gain = _gain(data[stop] - data[first], edges[stop] - edges[first]) - (fit[stop] - fit[first])
    gain += _gain(data[first], fitted[first]) + _gain(data[-1] - data[stop], fitted[-1] - fitted[stop])
    score = size * gain + _FLAT_CREDIT * (data[stop] - data[first]) / data[-1]
    score -= _CLIFF_CHARGE * (first > 0) + _CLIFF_CHARGE * (stop < gaps)
    row, column = divmod(int(score.argmax()), len(stop))
    if score[row, column] <= 0:
        return curve
    plateau = slice(first[row, 0], stop[column])
    for side in (slice(plateau.start), slice(plateau.stop, None)):
        curve[side] *= observed[side].sum() / max(curve[side].sum(), 1e-300)
    curve[plateau] = np.inf
    return np.minimum(curve, widths * (observed[plateau].sum() / widths[plateau].sum()))


def _some_of(first: int, last: int) -> Ints:
    count = min(last - first, _ENDS_TRIED)
    return first + np.arange(count + 1) * (last - first) // max(count, 1)


def _gain(mass: Floats, reference: Floats) -> Floats:
    return mass * (np.log(np.maximum(mass, 1e-300)) - np.log(np.maximum(reference, 1e-300)))
