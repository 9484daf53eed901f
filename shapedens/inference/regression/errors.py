"""How far a regression curve may be from the truth. Every band, interval and test starts here."""

from typing import NamedTuple

import numpy as np
from scipy import special

from shapedens.base.arrays import Floats
from shapedens.base.eigen import eigen
from shapedens.data.sampling.totals import Totals
from shapedens.estimation.curves import CurveEstimate, unit_errors

_LEAP, _NEARBY = 1.25, 4  # times the change over so many bins on each side, or as far as the stretch is long


class Debiasing(NamedTuple):
    """Factors on the penalty of the light smoother, and on the variance that is allowed for the bias that it leaves."""

    penalty: float
    bias: float


# A band has to hold where the smoother is at its worst. An assay's doses are few, and its logit is nearly straight.
WHOLE_CURVE, ONE_DOSE = Debiasing(0.01, 6.0), Debiasing(0.2, 0.95)


def debiasing_of_dose(estimate: CurveEstimate) -> Debiasing:
    return ONE_DOSE if estimate.is_binomial else WHOLE_CURVE


class Errors(NamedTuple):
    """Of some figures. They are `loadings` times standard normals, with variances known on `freedom` near each bin."""

    loadings: Floats
    freedom: Floats
    by_unit: Floats  # the parts that are due to units which other groups may share, before the `mixing`
    mixing: Floats

    def shared_with(self, other: "Errors") -> Floats:
        """The covariance with another group's figures."""
        return self.mixing @ (self.by_unit @ other.by_unit.T) @ other.mixing.T


def sampling_errors(estimate: CurveEstimate, mixing: Floats, influences: Floats) -> Errors:
    """Of `mixing` @ `influences` @ the bins' mean responses.

    Under a design they are the sandwich's. Few units may lie near a place and agree by chance, so each variance is
    made up to that of the fitted noise, which has the design effect of the whole curve.
    """
    basis, noise, design = estimate.basis, estimate.noise, estimate.sample.design
    totals = Totals.of_weights(basis.row_weights).pooled(basis.bin_of_row)
    of_sums = influences / totals.masses
    fitted = mixing @ root_of((of_sums * totals.residual_variances(noise.variances)) @ of_sums.T)
    by_unit = unit_errors(estimate.fit, design, influences)
    sandwich = mixing @ root_of(by_unit @ by_unit.T)[:, by_unit.any(axis=1)]
    lacking = 1 - np.sum(sandwich**2, axis=1) / np.sum(fitted**2, axis=1).clip(1e-300)
    loadings = np.hstack((sandwich, fitted * np.sqrt(lacking.clip(0))[:, None]))
    return Errors(loadings, noise.freedom.clip(max=design.uneven_freedom), by_unit, mixing)


def root_of(covariance: Floats) -> Floats:
    """The symmetric root, which unlike Cholesky's exists for a singular matrix."""
    values, vectors = eigen(covariance)
    return (vectors * np.sqrt(values.clip(0))) @ vectors.T


class Debiased(NamedTuple):
    """A curve at some places, on the scale of the link. Its errors are `loadings` times standard normals."""

    heights: Floats
    loadings: Floats
    freedom: Floats
    leaps: list[slice]  # of the places
    sampling: Errors

    @property
    def errors(self) -> Floats:
        return np.linalg.norm(self.loadings, axis=1)

    def margins(self, tail: float) -> Floats:
        """What an error exceeds with this chance. Student's t allows for a variance that is uncertain."""
        return -special.stdtrit(self.freedom, tail) * self.errors

    def limits(self, margins: Floats | float) -> Floats:
        """Lower and upper."""
        return self.spanning_leaps(self.heights + np.array([[-1], [1]]) * margins)

    def spanning_leaps(self, limits: Floats) -> Floats:
        """A leap may come anywhere in its stretch."""
        lower, upper = limits
        for leap in self.leaps:
            lower[leap] = np.minimum(lower[leap], lower[leap][[0, -1]].min())
            upper[leap] = np.maximum(upper[leap], upper[leap][[0, -1]].max())
        return limits


def debiased(estimate: CurveEstimate, places: Floats, debiasing: Debiasing = WHOLE_CURVE) -> Debiased:
    """The fit with no shape, plus a light smooth S of its residuals, which takes out most of its bias.

    The error has two parts: the noise that S lets through, and the posterior variance of what S cannot see.
    """
    found, basis = estimate.fit.linked, estimate.basis
    root = found.plain_root(debiasing.penalty)
    smoother = root @ (basis.matrix @ root).T * found.smoother.weights
    coefficients = found.coefficients + smoother @ (found.responses - basis.matrix @ found.coefficients)
    unseen, matrix = np.eye(len(root)) - smoother @ basis.matrix, basis.at(places)
    noise = sampling_errors(estimate, matrix, smoother * estimate.fit.link_slopes)
    loadings = np.hstack((noise.loadings, matrix @ root_of(debiasing.bias * unseen @ found.covariance @ unseen.T)))
    freedom = 1 / np.interp(places, basis.places, 1 / noise.freedom)
    return Debiased(matrix @ coefficients, loadings, freedom, _leaps(estimate, places), noise)


def _leaps(estimate: CurveEstimate, places: Floats) -> list[slice]:
    """Stretches with no data, such as a gap or a step, over which the curve makes most of its change nearby.

    The rows around one say nothing of how the change is made, and nor does the curve's smoothness elsewhere.
    """
    basis = estimate.basis
    changes = np.abs(np.diff(basis.matrix @ estimate.fit.linked.coefficients))
    bins, travelled = np.arange(len(changes)), np.r_[0, changes.cumsum()]
    positions = basis.position(basis.at_place(basis.places))
    first = np.minimum(np.searchsorted(positions, 2 * positions[:-1] - positions[1:], "right") - 1, bins - _NEARBY)
    last = np.maximum(np.searchsorted(positions, 2 * positions[1:] - positions[:-1]), bins + 1 + _NEARBY)
    nearby = travelled.take(last, mode="clip") - travelled.take(first, mode="clip") - changes
    nearby[[0, -1]] *= 2  # these have one side only
    is_leap = changes > _LEAP * nearby
    starts = np.searchsorted(places, basis.places[:-1][is_leap], "right") - 1
    stops = np.searchsorted(places, basis.places[1:][is_leap]) + 1
    return list(map(slice, starts.clip(0), stops))
