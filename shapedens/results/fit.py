"""One fitted density. Making a Fit costs nothing: everything is worked out when it is asked for."""

from __future__ import annotations

import copy
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from shapedens.base.arrays import Floats, ScalarOrArray
from shapedens.data.sample import Sample
from shapedens.densities.base import Density
from shapedens.densities.labelled import labelled
from shapedens.densities.verbs import Verbs
from shapedens.estimation.call import Call
from shapedens.estimation.estimator import Estimate
from shapedens.estimation.likelihood import log_likelihood
from shapedens.report.subject import Subject
from shapedens.results.inferences import Inferences
from shapedens.results.presented import Presented
from shapedens.spec.constraints.base import Constraint

if TYPE_CHECKING:
    import pandas as pd

    from shapedens.storage.records import FitRecord


@dataclass(frozen=True, eq=False)
class UnimodalityCheck:
    """Where the fitted curve and the ordinary KDE have their peaks, found from the curves themselves."""

    is_unimodal: bool
    modes: Floats
    unsharpened_modes: Floats

    def __bool__(self) -> bool:
        return self.is_unimodal


class Fit(Verbs, Inferences, Presented):
    """A shape-constrained density, with the verbs of a frozen `scipy.stats` distribution.

    With `transform="log"` all answers are in the data's units, except `bandwidth`, `constraint`,
    `objective_value` and `kappa`, which describe the fit to the logs.
    """

    def __init__(self, sample: Sample, estimate: Estimate, call: Call) -> None:
        self.sample, self.estimate, self.call = sample, estimate, call
        self._names, self._unlabelled = sample.names, estimate.density

    def __repr__(self) -> str:
        return f"<Fit of {self.sample.name}: {self._shape}, by {self.estimate.estimator.method}, n = {self.nobs:,}>"

    @property
    def _shape(self) -> str:
        return self.estimate.scale.qualify(self.estimate.estimator.constraint.description)

    @cached_property
    def _record(self) -> FitRecord:
        from shapedens.storage.records import FitRecord

        width = tuple(self.bandwidth) if isinstance(self.bandwidth, np.ndarray) else self.bandwidth
        return FitRecord(
            self._names, self.nobs, self._shape, self._unlabelled, self.sample.rows.observed_range, self.discrete,
            self.constraint, width, self.objective_value, self.loglik, self.converged,
        )  # fmt: skip

    @property
    def _density(self) -> Density:
        return labelled(self._unlabelled, self._names)

    @property
    def nobs(self) -> int:
        """The number of observations used, counting repeats."""
        return self.sample.nobs

    @property
    def discrete(self) -> bool:
        """Whether the variable was taken to be a whole number, whose probabilities `pmf` gives."""
        return self.sample.recording.is_discrete

    @property
    def atoms(self) -> pd.Series:
        """The probability of each value that has one of its own. `pdf` is the rest, and integrates to what is left."""
        import pandas as pd

        places, masses = self._unlabelled.atoms
        return pd.Series(masses, pd.Index(places, name=self._subject_name, copy=True), name="probability", copy=True)

    @property
    def mode(self) -> ScalarOrArray:
        """Where the density is highest; for a discrete fit, the most probable whole number."""
        return copy.copy(self._unlabelled.mode)

    @property
    def modes(self) -> Floats:
        """Every local maximum, in ascending order."""
        return self._unlabelled.modes.copy()

    @cached_property
    def loglik(self) -> float:
        """The log-likelihood, with weights scaled to a mean of 1. Atoms and intervals count by their probability."""
        return log_likelihood(self.estimate.density, self.sample)

    @property
    def converged(self) -> bool:
        """Whether the solver reached an optimum. The shape holds either way."""
        return bool(self.estimate.solution.converged)

    @property
    def constraint(self) -> Constraint:
        """The constraint with every chosen option filled in."""
        return self.estimate.solution.constraint

    @property
    def bandwidth(self) -> float | Floats | None:
        """The kernel's standard deviation, at the median if it varies; None for an estimator without kernels.

        For two columns it is a pair, in the units of each.
        """
        return None if self.estimate.bandwidth is None else self.estimate.bandwidth.at_median

    def bandwidth_at(self, t: ArrayLike) -> ScalarOrArray:
        """The width of a kernel at given places.

        Parameters
        ----------
        t : array_like
            Places, in the data's units.

        Returns
        -------
        float or ndarray
            The widths, in the data's units.

        Examples
        --------
        >>> fit = sd.fit_shape_constrained(sd.datasets.load("rivers")["miles"])
        >>> bool(fit.bandwidth_at(2000) > 3 * fit.bandwidth_at(300))
        True
        """
        return self._line("bandwidth_at")._evaluate(self.estimate.bandwidth_at, t, np.nan, np.nan)

    @property
    def objective_value(self) -> float | None:
        """The distance that the method minimised."""
        return self.estimate.solution.objective_value

    @property
    def kappa(self) -> float | None:
        """The Lipschitz constant; None for other constraints."""
        return getattr(self.constraint, "kappa", None)

    @property
    def sharpened(self) -> Floats | pd.Series | pd.DataFrame | None:
        """Where the mass of each row used was moved to, in order and with any index that the input had.

        With a fixed bandwidth these are the kernels' centres. Reweighting leaves them at the data.
        None for a likelihood estimator.
        """
        if self.estimate.bandwidth is None:
            return None
        moved = self.estimate.solution.sharpened
        centers = (self.sample.rows.values if moved is None else moved).copy()
        if self.sample.rows.origin.index is None:
            return centers

        import pandas as pd

        if centers.ndim > 1:
            return pd.DataFrame(centers, self.sample.rows.labels(), list(self.sample.names))
        return pd.Series(centers, self.sample.rows.labels(), name=self.sample.name)

    @property
    def unsharpened(self) -> Density:
        """The same kernels with no shape imposed; with no kernels, the ordinary KDE or the raw frequencies."""
        return labelled(self.estimate.unsharpened, self.sample.names)

    def to_frame(self) -> pd.DataFrame:
        """A row for each observation used, under the input's index.

        Returns
        -------
        DataFrame
            The columns are `x` (`x1`, `x2`, ... for a joint density), `weight` if there are weights, `sharpened`
            and `shift` if points move, `kernel_weight` if they are reweighted, `density` and `unsharpened`.
            A row with a `count` gives the mean over its repeats, and one at an atom has `atom` true. For intervals
            there are `low` and `high`, `x` is the middle or the limit, and `shift` is that of the mass between them.
            For a discrete fit, `density` and `unsharpened` are probabilities.

        Examples
        --------
        >>> fit = sd.fit_shape_constrained([1, 2, 3], bandwidth=1)
        >>> list(fit.to_frame())
        ['x', 'sharpened', 'shift', 'density', 'unsharpened']
        """
        import pandas as pd

        sample, values, solution = self.sample, self.sample.rows.values, self.estimate.solution
        quantities = {
            "x": values,
            "entry": sample.rows.entry,
            "low": sample.rows.low,
            "high": sample.rows.high,
            "count": None if sample.rows.counts is None else sample.rows.counts.astype(np.int64),
            "atom": sample.recording.at_atom,
            "weight": sample.rows.given_weights,
            "sharpened": solution.sharpened,
            "shift": None if solution.sharpened is None else solution.sharpened - values,
            "kernel_weight": solution.kernel_weights,
            "density": self.estimate.density.pdf_or_pmf(values),
            "unsharpened": self.estimate.unsharpened.pdf_or_pmf(values),
        }
        columns = {key: column for item in quantities.items() for key, column in _by_column(*item).items()}
        return pd.DataFrame(columns, index=self.sample.rows.labels(), copy=True)

    def check_unimodality(self) -> UnimodalityCheck:
        """Count the peaks of the curves. For the population, see `unimodality_test`.

        Returns
        -------
        UnimodalityCheck
            With `is_unimodal`, `modes` and `unsharpened_modes`.

        Examples
        --------
        >>> check = sd.fit_shape_constrained([0, 1, 9], bandwidth=1).check_unimodality()
        >>> check.is_unimodal, len(check.unsharpened_modes)
        (True, 2)
        """
        return UnimodalityCheck(len(self.modes) == 1, self.modes, self.unsharpened.modes.copy())

    def _subject(self) -> Subject:
        return Subject(self.call, [self.estimate])


def _by_column(name: str, values: np.ndarray | None) -> dict[str, np.ndarray]:
    """A vector under `name`, or a matrix's columns under name1, name2 and so on."""
    if values is None:
        return {}
    return {name: values} if values.ndim == 1 else {f"{name}{j + 1}": column for j, column in enumerate(values.T)}
