"""The null of a test of k modes: a density with k modes, as like the data as that allows, and flat where they may be.

It starts from the default estimate, sharpened to k modes. The excess mass of a sample is largest where its density is
flat, and kernels round a flat top into a dome, which would make the test reject too often. So a stretch of the curve
may give way to a *plateau*: a level stretch that holds the data's own mass, and ends in a *cliff* on each side unless
the data end there. A plateau is taken if it fits the data better than the curve does, after a charge for each cliff.

A *basin* is the stretch from one valley to the next, around one mode.
"""

from dataclasses import dataclass, field
from itertools import pairwise
from typing import cast

import numpy as np

from shapedens.base.arrays import Floats, Mask
from shapedens.data.excess_mass import reaches
from shapedens.data.sample import Sample
from shapedens.estimation.estimator import Estimate, make_estimator
from shapedens.estimation.smoothing import Smoother
from shapedens.inference.modes.basins import valleys_of
from shapedens.inference.modes.knots import Knots, levels_of
from shapedens.spec.constraints.kernel import Modes, Unimodal

# Both are log-likelihoods, as in Akaike's criterion.
_CLIFF_CHARGE = 1.75
_FLAT_CREDIT = 4.5  # times the cube of a plateau's share of its basin: a basin that may be all flat is taken to be
_ENDS_TRIED = 64  # for the plateaus of one basin
_BLUR = np.array([[-0.6], [0.0], [0.6]])  # shifts of the estimate, in bandwidths, that are averaged


@dataclass(frozen=True, eq=False)
class NullDensity:
    """A histogram, as its cdf at its edges."""

    edges: Floats
    levels: Floats
    valleys: Floats = field(default_factory=lambda: np.empty(0))

    def exceeds(self, levels: Floats, masses: Floats, modes: int, observed: float) -> Mask:
        """For each row of `levels`, whether the resample with its knots there has the `observed` excess mass.

        Noise on a flat top counts in full only if all the other modes rise above that top, which an estimate of
        their heights cannot settle. So a resample also counts if any one basin shows as much of a second mode.
        """
        places = np.interp(levels, self.levels, self.edges)
        widths = places[:, 1:] - places[:, :-1]
        found = reaches(masses, widths, modes, observed)
        if modes > 1:
            cuts = [(places < valley).sum(axis=1) for valley in (-np.inf, *self.valleys, np.inf)]
            for first, stop in pairwise(cuts):
                found |= reaches(masses, widths, 1, observed, np.column_stack((first, np.maximum(stop - 1, 0))))
        return found


UNIFORM = NullDensity(np.array([0.0, 1.0]), np.array([0.0, 1.0]))


def sharpened_null(sample: Sample, knots: Knots, modes: int, fitted: Estimate | None = None) -> NullDensity:
    """The null for `modes`, on the gaps between the knots. `fitted` saves the work if it is the estimate needed."""
    estimate = _sharpened(sample, modes, fitted)
    density, kernels = estimate.density.univariate("A test of modes"), cast(Smoother, estimate.bandwidth)
    valleys = valleys_of(density) if modes > 1 else np.empty(0)
    # A levelled bump leaves a shelf with sharp corners, which would pass for a longer flat stretch than the data show.
    nearby = kernels.scale.inverse(kernels.scale.forward(knots.places) + kernels.value * _BLUR)
    shifted = np.maximum(np.diff(density.cdf(nearby)), 1e-100)
    curve, masses = shifted[1], shifted.mean(axis=0)
    # A gap that spans a valley belongs to neither basin. It may be an empty stretch, into which kernels spilled.
    spanning = np.searchsorted(knots.places, valleys) - 1
    inside = spanning[(spanning >= 0) & (spanning < len(masses))]
    masses[inside] = np.minimum(masses[inside], knots.masses[inside])
    for before, after in pairwise([-1, *spanning.tolist(), len(masses)]):
        basin = slice(before + 1, max(after, 0))
        if len(masses[basin]) > 1:
            observed, widths = knots.masses[basin], knots.widths[basin]
            masses[basin] = _with_plateaus(masses[basin], curve[basin], observed, widths, knots.size)
    middle = knots.places[len(knots.places) // 2]
    return NullDensity(knots.places - middle, levels_of(masses), valleys - middle)


def _sharpened(sample: Sample, modes: int, fitted: Estimate | None) -> Estimate:
    """The default estimate of the part that is not atoms, on the scale of `sample`."""
    default = make_estimator(Modes(modes) if modes > 1 else Unimodal())
    if fitted is None or sample.rows.movable is not None or vars(fitted.estimator) != vars(default):
        fitted = default.fit(sample if sample.rows.movable is None else sample.with_columns(movable=None))
    return fitted.working


def _with_plateaus(blurred: Floats, curve: Floats, observed: Floats, widths: Floats, size: float) -> Floats:
    """The `blurred` masses of a basin's gaps, after taking each plateau that is worth its cliffs, best first.

    A stretch of width W that holds the `observed` mass P has the Poisson log-likelihood n (P log(P / W) − P) as a
    plateau, and n Σ (p log(q / w) − q) under the `curve`, whose gaps have masses q.
    """
    from scipy.optimize import isotonic_regression

    blurred, curve = (masses * (observed.sum() / masses.sum()) for masses in (blurred, curve))
    heights, gaps = blurred / widths, len(curve)
    peak = int(heights.argmax())
    ends = np.arange(min(gaps, _ENDS_TRIED) + 1) * gaps // min(gaps, _ENDS_TRIED)
    # An observation that sharpening left bare counts as an outlier, and not as impossible.
    fit = observed * (np.log(np.maximum(curve, observed / size**2) / widths) + 1) - curve
    parts = np.add.reduceat((observed, widths, fit), ends[:-1], axis=1)
    # Entry (i, j) is for parts i to j. Each row has its own sum, so that a far outlier swamps no other width.
    is_stretch = np.tri(len(ends) - 1, dtype=bool).T
    mass, width, curve_fit = (parts[:, None] * is_stretch).cumsum(axis=2)[:, is_stretch]
    first, last = is_stretch.nonzero()
    worth = size * (mass * np.log(mass / width) - curve_fit) + _FLAT_CREDIT * (mass / observed.sum()) ** 3
    charges = np.concatenate(([0.0], np.full(len(ends) - 2, _CLIFF_CHARGE), [0.0]))
    while (net := worth - charges[first] - charges[last + 1])[best := net.argmax()] > 0:
        heights[ends[first[best]] : ends[last[best] + 1]] = mass[best] / width[best]
        charges[first[best]] = charges[last[best] + 1] = 0.0
        worth[(first <= last[best]) & (last >= first[best])] = -np.inf
    # A plateau in a valley of the data, or on a second bump, would break the shape.
    for side, rises in ((slice(peak + 1), True), (slice(peak, None), False)):
        heights[side] = isotonic_regression(heights[side], weights=widths[side], increasing=rises).x
    return heights * widths
