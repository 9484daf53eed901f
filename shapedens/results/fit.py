"""One fitted density. Making a Fit costs nothing: everything is worked out when it is asked for."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from shapedens.base.arrays import Floats, ScalarOrArray, Seed
from shapedens.base.errors import ShapedensError
from shapedens.data.sample import Sample
from shapedens.densities.base import Density, Univariate
from shapedens.estimation.call import Call
from shapedens.estimation.estimator import Estimate
from shapedens.report.facts import Facts
from shapedens.spec.constraints.base import Constraint

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from shapedens.inference.band import Band
    from shapedens.inference.risk import MiseComparison
    from shapedens.inference.unimodality import UnimodalityTest
    from shapedens.report.tables import Summary

SEED = 0  # for summaries and reports, so that they agree with each other and from run to run


@dataclass(frozen=True, eq=False)
class UnimodalityCheck:
    """Where the fitted curve and the ordinary KDE have their peaks, found from the curves themselves."""

    is_unimodal: bool
    modes: Floats
    unsharpened_modes: Floats

    def __bool__(self) -> bool:
        return self.is_unimodal


class Fit:
    """A shape-constrained density, with the verbs of a frozen `scipy.stats` distribution.

    With `transform="log"` all answers are in the data's units, except `bandwidth`, `constraint`,
    `objective_value` and `kappa`, which describe the fit to the logs.
    """

    def __init__(self, sample: Sample, estimate: Estimate, call: Call) -> None:
        self.sample, self.estimate, self.call = sample, estimate, call

    def __repr__(self) -> str:
        estimator = self.estimate.estimator
        shape = estimator.constraint.description + (" on the log scale" if estimator.scale.name else "")
        return f"<Fit of {self.sample.name}: {shape}, by {estimator.method}, n = {self.nobs:,}>"

    @cached_property
    def facts(self) -> Facts:
        """Measurements that the summary, plot and report share."""
        return Facts(self.estimate)

    def pdf(self, t: ArrayLike) -> ScalarOrArray:
        """The density at `t`, which has shape (m, d) in d dimensions."""
        return self.estimate.density.pdf(t)

    def logpdf(self, t: ArrayLike) -> ScalarOrArray:
        """The log of the density, accurate far into the tails."""
        return self.estimate.density.logpdf(t)

    def cdf(self, t: ArrayLike) -> ScalarOrArray:
        """The probability of a value at or below `t`."""
        return self._univariate("cdf").cdf(t)

    def ppf(self, q: ArrayLike) -> ScalarOrArray:
        """The quantiles at the probabilities `q`."""
        return self._univariate("ppf").ppf(q)

    def rvs(self, size: int | tuple[int, ...] | None = None, rng: Seed = None) -> ScalarOrArray:
        """Random draws from the fitted density."""
        return self.estimate.density.rvs(size, rng)

    def _univariate(self, wanted: str) -> Univariate:
        density = self.estimate.density
        if not isinstance(density, Univariate):
            raise ShapedensError(f"{wanted} needs a density of one column; this one has {density.dim}.")
        return density

    @property
    def nobs(self) -> int:
        """The number of rows used."""
        return len(self.sample.values)

    @property
    def mode(self) -> ScalarOrArray:
        """Where the density is highest."""
        return np.copy(self.estimate.density.mode) if self.sample.values.ndim > 1 else self.estimate.density.mode

    @property
    def modes(self) -> Floats:
        """Every local maximum, in ascending order."""
        return self.estimate.density.modes.copy()

    @cached_property
    def loglik(self) -> float:
        """The log density summed over the sample, with weights scaled to a mean of 1."""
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
    def bandwidth(self) -> float | None:
        """The kernel's standard deviation; None for a likelihood estimator."""
        return None if self.estimate.bandwidth is None else self.estimate.bandwidth.value

    @property
    def objective_value(self) -> float | None:
        """The distance that the method minimised."""
        return self.estimate.solution.objective_value

    @property
    def kappa(self) -> float | None:
        """The Lipschitz constant; None for other constraints."""
        return getattr(self.constraint, "kappa", None)

    @property
    def sharpened(self) -> "Floats | pd.Series | None":
        """The kernels' centres for the rows used, in order and with any index that the input had.

        Reweighting leaves them at the data. None for a likelihood estimator.
        """
        if self.estimate.bandwidth is None:
            return None
        moved = self.estimate.solution.sharpened
        centers = (self.sample.values if moved is None else moved).copy()
        if self.sample.index is None:
            return centers

        import pandas as pd

        return pd.Series(centers, self.sample.labels(), name=self.sample.name)

    @property
    def unsharpened(self) -> Density:
        """The ordinary KDE to compare with."""
        return self.estimate.unsharpened

    def to_frame(self) -> "pd.DataFrame":
        """A row for each observation used, under the input's index.

        The columns are `x` (`x1`, `x2`, ... for a joint density), `weight` if there are weights, `sharpened`
        and `shift` if points move, `kernel_weight` if they are reweighted, `density` and `unsharpened`.
        """
        import pandas as pd

        return pd.DataFrame(self._columns(), index=self.sample.labels(), copy=True)

    def _columns(self) -> dict[str, Floats]:
        values, solution = self.sample.values, self.estimate.solution
        data = {"x": values} if values.ndim == 1 else {f"x{j + 1}": x for j, x in enumerate(values.T)}
        columns = data | {
            "weight": self.sample.weights,
            "sharpened": solution.sharpened,
            "shift": None if solution.sharpened is None else solution.sharpened - values,
            "kernel_weight": solution.kernel_weights,
            "density": self.pdf(values),
            "unsharpened": self.unsharpened.pdf(values),
        }
        return {name: column for name, column in columns.items() if column is not None}

    def check_unimodality(self) -> UnimodalityCheck:
        """Count the peaks of the fitted curve and of the KDE. For the population, see `unimodality_test`."""
        return UnimodalityCheck(len(self.modes) == 1, self.modes, self.unsharpened.modes.copy())

    def unimodality_test(
        self,
        method: str = "sharpened",
        *,
        n_boot: int | None = None,
        rng: Seed = None,
        n_jobs: int | None = None,
    ) -> "UnimodalityTest":
        """Test whether the data, or their logs if transformed, come from a unimodal density."""
        from shapedens.inference.unimodality import unimodality_test

        tested = replace(self.sample, values=self.estimate.working.sample.values)
        return unimodality_test(tested, method, n_boot=n_boot, rng=rng, n_jobs=n_jobs)

    def confidence_band(
        self,
        level: float = 0.95,
        kind: str = "simultaneous",
        *,
        at: ArrayLike | None = None,
        n_boot: int | None = None,
        rng: Seed = None,
        n_jobs: int | None = None,
    ) -> "Band":
        """A bootstrap band for the true density, "simultaneous" or "pointwise", on a grid or `at` places."""
        from shapedens.inference.bands import confidence_band

        return confidence_band(self.estimate, level, kind, at=at, n_boot=n_boot, rng=rng, n_jobs=n_jobs)

    def mode_interval(
        self, level: float = 0.95, *, n_boot: int | None = None, rng: Seed = None, n_jobs: int | None = None
    ) -> tuple[float, float]:
        """A bootstrap confidence interval for the mode."""
        from shapedens.inference.bands import mode_interval

        return mode_interval(self.estimate, level, n_boot=n_boot, rng=rng, n_jobs=n_jobs)

    def compare_mise(
        self, truth: Any = None, *, n_sim: int | None = None, rng: Seed = None, n_jobs: int | None = None
    ) -> "MiseComparison":
        """The MISE of this estimator against the KDE's, simulated from `truth` or else from this fit."""
        from shapedens.inference.mise import compare_mise

        return compare_mise(self.estimate, truth, n_sim=n_sim, rng=rng, n_jobs=n_jobs)

    def summary(self) -> "Summary":
        """Tables and findings that print in a terminal and render in a notebook."""
        from shapedens.report.summary import summarise_fit

        return summarise_fit(self)

    def plot(self, ax: "Axes | None" = None, *, kind: str | None = None) -> "Axes":
        """Draw the estimate, the KDE and the data. For two columns, `kind` is contour, surface or mesh."""
        from shapedens.report.plot import plot_fit

        return plot_fit(self, ax, kind)

    def report(
        self,
        path: str | os.PathLike[str],
        *,
        title: str | None = None,
        author: str | None = None,
        xlabel: str | None = None,
        sections: Sequence[str] | None = None,
        template: str | os.PathLike[str] | None = None,
        level: float = 0.95,
        rng: Seed = SEED,
        n_jobs: int | None = None,
    ) -> Path:
        """Write an HTML or PDF report, by the suffix of `path`, and return the path."""
        from shapedens.report.writing import write_report

        return write_report(self, path, title, author, xlabel, sections, template, level, rng, n_jobs)


def log_likelihood(density: Density, sample: Sample) -> float:
    logs = density.logpdf(sample.values)
    return float(logs.sum() if sample.weights is None else logs @ sample.weights)
