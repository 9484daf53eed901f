"""One fitted density. Making a Fit costs nothing: everything is worked out when it is asked for."""

from __future__ import annotations

import copy
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from shapedens.base.arrays import Floats, ScalarOrArray, Seed
from shapedens.data.sample import Sample
from shapedens.densities.base import Density
from shapedens.densities.joint_cells import Region
from shapedens.densities.labelled import labelled
from shapedens.estimation.call import Call
from shapedens.estimation.estimator import Estimate
from shapedens.estimation.likelihood import log_likelihood
from shapedens.report.settings import Settings
from shapedens.results.presented import Presented
from shapedens.results.verbs import UnivariateVerbs
from shapedens.spec.constraints.base import Constraint

if TYPE_CHECKING:
    import pandas as pd

    from shapedens.inference.bands.band import Band
    from shapedens.inference.modes.unimodality import UnimodalityTest
    from shapedens.inference.risk.comparison import MiseComparison
    from shapedens.report.presenter import Presenter


@dataclass(frozen=True, eq=False)
class UnimodalityCheck:
    """Where the fitted curve and the ordinary KDE have their peaks, found from the curves themselves."""

    is_unimodal: bool
    modes: Floats
    unsharpened_modes: Floats

    def __bool__(self) -> bool:
        return self.is_unimodal


class Fit(UnivariateVerbs, Presented):
    """A shape-constrained density, with the verbs of a frozen `scipy.stats` distribution.

    With `transform="log"` all answers are in the data's units, except `bandwidth`, `constraint`,
    `objective_value` and `kappa`, which describe the fit to the logs.
    """

    def __init__(self, sample: Sample, estimate: Estimate, call: Call) -> None:
        self.sample, self.estimate, self.call = sample, estimate, call

    def __repr__(self) -> str:
        estimator = self.estimate.estimator
        shape = estimator.scale.qualify(estimator.constraint.description)
        return f"<Fit of {self.sample.name}: {shape}, by {estimator.method}, n = {self.nobs:,}>"

    def pdf(self, t: ArrayLike) -> ScalarOrArray:
        """The density.

        Parameters
        ----------
        t : array_like
            Places. For a joint density, of shape (m, d), or a table whose columns are matched by name.

        Returns
        -------
        float or ndarray
            The height at each place.

        Examples
        --------
        >>> fit = sd.fit_shape_constrained([1, 2, 3], bandwidth=1)
        >>> fit.pdf([2, 4]).round(3)
        array([0.294, 0.1  ])
        """
        return labelled(self.estimate.density, self.sample.names).pdf(t)

    def logpdf(self, t: ArrayLike) -> ScalarOrArray:
        """The log of the density, accurate far into the tails.

        Parameters
        ----------
        t : array_like
            Places. For a joint density, of shape (m, d), or a table whose columns are matched by name.

        Returns
        -------
        float or ndarray
            The log of the height at each place.

        Examples
        --------
        >>> fit = sd.fit_shape_constrained([1, 2, 3], bandwidth=1)
        >>> fit.logpdf([2, 103]).round(1)
        array([-1.200e+00, -5.002e+03])
        """
        return labelled(self.estimate.density, self.sample.names).logpdf(t)

    def cdf(self, t: ArrayLike) -> ScalarOrArray:
        """The distribution function, for a density of one column.

        Parameters
        ----------
        t : array_like
            Places.

        Returns
        -------
        float or ndarray
            The probability of a value at or below each place.

        Examples
        --------
        >>> fit = sd.fit_shape_constrained([1, 2, 3], bandwidth=1)
        >>> print(fit.cdf(2).round(3))
        0.5
        """
        return self.estimate.density.univariate("cdf").cdf(t)

    def ppf(self, q: ArrayLike) -> ScalarOrArray:
        """The quantile function, for a density of one column.

        Parameters
        ----------
        q : array_like
            Probabilities.

        Returns
        -------
        float or ndarray
            The quantiles.

        Examples
        --------
        >>> fit = sd.fit_shape_constrained([1, 2, 3], bandwidth=1)
        >>> print(fit.ppf(0.5).round(3))
        2.0
        """
        return self.estimate.density.univariate("ppf").ppf(q)

    def rvs(self, size: int | tuple[int, ...] | None = None, rng: Seed = None) -> ScalarOrArray:
        """Random draws from the fitted density.

        Parameters
        ----------
        size : int or tuple of int, optional
            How many; by default one.
        rng : int or numpy.random.Generator, optional
            Repeats a result.

        Returns
        -------
        float or ndarray
            The draws, with a last axis of length d in d dimensions.

        Examples
        --------
        >>> fit = sd.fit_shape_constrained([1, 2, 3], bandwidth=1)
        >>> fit.rvs(5, rng=0).shape
        (5,)
        """
        return self.estimate.density.rvs(size, rng)

    def hdr(self, share: float = 0.9) -> Region | list[tuple[float, float]]:
        """The highest-density region: the smallest set that holds a share of the probability.

        Parameters
        ----------
        share : float, optional
            Between 0 and 1.

        Returns
        -------
        list of tuple of float, or Region
            The region's intervals, as (low, high), in ascending order. For several columns, an object with the
            density's `level` on the region's edge, its `area`, and `contains(points)`.

        Examples
        --------
        >>> fit = sd.fit_shape_constrained([1, 2, 3], bandwidth=1)
        >>> np.round(fit.hdr(0.5), 1).tolist()
        [[1.1, 2.9]]
        """
        return labelled(self.estimate.density, self.sample.names).hdr(share)

    @property
    def nobs(self) -> int:
        """The number of observations used, counting repeats."""
        return self.sample.nobs

    @property
    def atoms(self) -> pd.Series:
        """The probability of each value that has one of its own. `pdf` is the rest, and integrates to what is left."""
        import pandas as pd

        places, masses = self.sample.atoms
        return pd.Series(masses, pd.Index(places, name=self.sample.name, copy=True), name="probability", copy=True)

    @property
    def mode(self) -> ScalarOrArray:
        """Where the density is highest."""
        return copy.copy(self.estimate.density.mode)

    @property
    def modes(self) -> Floats:
        """Every local maximum, in ascending order."""
        return self.estimate.density.modes.copy()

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
        """The kernel's standard deviation, at the median if it varies; None for a likelihood estimator.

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
        return self.estimate.density.univariate("bandwidth_at")._evaluate(self.estimate.bandwidth_at, t, np.nan, np.nan)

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
        centers = (self.sample.values if moved is None else moved).copy()
        if self.sample.index is None:
            return centers

        import pandas as pd

        if centers.ndim > 1:
            return pd.DataFrame(centers, self.sample.labels(), list(self.sample.names))
        return pd.Series(centers, self.sample.labels(), name=self.sample.name)

    @property
    def unsharpened(self) -> Density:
        """The same kernels with no shape imposed; for a likelihood estimator, the ordinary KDE."""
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

        Examples
        --------
        >>> fit = sd.fit_shape_constrained([1, 2, 3], bandwidth=1)
        >>> list(fit.to_frame())
        ['x', 'sharpened', 'shift', 'density', 'unsharpened']
        """
        import pandas as pd

        sample, values, solution = self.sample, self.sample.values, self.estimate.solution
        quantities = {
            "x": values,
            "low": sample.low,
            "high": sample.high,
            "count": None if sample.counts is None else sample.counts.astype(np.int64),
            "atom": sample.at_atom,
            "weight": sample.sampling_weights,
            "sharpened": solution.sharpened,
            "shift": None if solution.sharpened is None else solution.sharpened - values,
            "kernel_weight": solution.kernel_weights,
            "density": self.pdf(values),
            "unsharpened": self.unsharpened.pdf(values),
        }
        columns = {key: column for item in quantities.items() for key, column in _by_column(*item).items()}
        return pd.DataFrame(columns, index=self.sample.labels(), copy=True)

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

    def unimodality_test(
        self,
        method: str = "sharpened",
        *,
        n_boot: int | None = None,
        rng: Seed = None,
        n_jobs: int | None = None,
    ) -> UnimodalityTest:
        """Test whether the data, or their logs if transformed, come from a unimodal density.

        Parameters
        ----------
        method : str
            "sharpened", "dip", "silverman" or "hall-york".
        n_boot : int, optional
            The number of resamples.
        rng : int or numpy.random.Generator, optional
            Repeats a result.
        n_jobs : int, optional
            Processes for resampling. The numbers do not depend on it.

        Returns
        -------
        UnimodalityTest
            A small `pvalue` is evidence of more than one mode.

        Examples
        --------
        >>> fit = sd.fit_shape_constrained(sd.datasets.load("precip"))
        >>> fit.unimodality_test(n_boot=99, rng=0).pvalue > 0.05
        True
        """
        from shapedens.inference.modes.unimodality import unimodality_of

        return unimodality_of(self.estimate, method, n_boot=n_boot, rng=rng, n_jobs=n_jobs)

    def mode_table(self) -> pd.DataFrame:
        """Each mode of the curve, with the stretch that belongs to it and the probability there.

        Returns
        -------
        pandas.DataFrame
            A row for each mode, in ascending order: its `place`; `lower` and `upper`, the valleys on either side or
            the ends of the support; and `share`, the probability between them.

        Examples
        --------
        >>> fit = sd.fit_shape_constrained(sd.datasets.load("faithful")["eruptions"], "bimodal")
        >>> fit.mode_table()["share"].round(1).tolist()
        [0.4, 0.6]
        """
        from shapedens.inference.modes.basins import mode_table

        return mode_table(self.estimate)

    def conf_int(
        self,
        *,
        quantile: ArrayLike = (),
        exceedance: ArrayLike = (),
        shortfall: ArrayLike = (),
        level: float = 0.95,
        rng: Seed = None,
        n_jobs: int | None = None,
    ) -> pd.DataFrame:
        """Confidence intervals for the figures asked for, or else for the mean, the SD and the quartiles.

        Parameters
        ----------
        quantile : array_like, optional
            Probabilities, for the quantiles there.
        exceedance : array_like, optional
            Places, for the probability of a value above each.
        shortfall : array_like, optional
            Probabilities, for the mean of the values above each quantile.
        level : float
            The confidence level.
        rng : int or numpy.random.Generator, optional
            Repeats a result.
        n_jobs : int, optional
            Processes for resampling. The numbers do not depend on it.

        Returns
        -------
        DataFrame
            `statistic`, `at`, the fit's `estimate`, `lower`, `upper` and `note`. Where the data cannot give an end
            that holds the level, it is infinite or a declared bound, and `note` says why.

        Examples
        --------
        >>> fit = sd.fit_shape_constrained(sd.datasets.load("rivers")["miles"])
        >>> table = fit.conf_int(quantile=[0.5, 0.999], exceedance=1000, rng=0)
        >>> np.isfinite(table["upper"]).tolist()
        [True, False, True]
        """
        from shapedens.inference.intervals import conf_int

        return conf_int(self.estimate, quantile, exceedance, shortfall, level, rng, n_jobs)

    def confidence_band(
        self,
        level: float = 0.95,
        kind: str = "simultaneous",
        *,
        at: ArrayLike | None = None,
        n_boot: int | None = None,
        rng: Seed = None,
        n_jobs: int | None = None,
    ) -> Band:
        """A bootstrap band for the true density.

        Parameters
        ----------
        level : float
            The confidence level.
        kind : str
            "simultaneous", for the whole curve at once, or "pointwise".
        at : array_like, optional
            Places; by default, a grid over the data.
        n_boot : int, optional
            The number of resamples.
        rng : int or numpy.random.Generator, optional
            Repeats a result.
        n_jobs : int, optional
            Processes for resampling. The numbers do not depend on it.

        Returns
        -------
        Band
            With `x`, `estimate`, `lower` and `upper`, `to_frame` and `plot`.

        Examples
        --------
        >>> fit = sd.fit_shape_constrained(sd.datasets.load("precip"))
        >>> list(fit.confidence_band(at=[20, 40], n_boot=200, rng=0).to_frame())
        ['x', 'estimate', 'lower', 'upper']
        """
        from shapedens.inference.bands.bootstrap import confidence_band

        return confidence_band(self.estimate, level, kind, at=at, n_boot=n_boot, rng=rng, n_jobs=n_jobs)

    def mode_interval(
        self, level: float = 0.95, *, n_boot: int | None = None, rng: Seed = None, n_jobs: int | None = None
    ) -> tuple[float, float]:
        """A bootstrap confidence interval for the place of the highest peak.

        Parameters
        ----------
        level : float
            The confidence level.
        n_boot : int, optional
            The number of resamples.
        rng : int or numpy.random.Generator, optional
            Repeats a result.
        n_jobs : int, optional
            Processes for resampling. The numbers do not depend on it.

        Returns
        -------
        tuple of float
            The lower and upper ends.

        Examples
        --------
        >>> fit = sd.fit_shape_constrained(sd.datasets.load("precip"))
        >>> low, high = fit.mode_interval(n_boot=200, rng=0)
        >>> low < fit.mode < high
        True
        """
        from shapedens.inference.bands.bootstrap import mode_interval

        return mode_interval(self.estimate, level, n_boot=n_boot, rng=rng, n_jobs=n_jobs)

    def compare_mise(
        self, truth: Any = None, *, n_sim: int | None = None, rng: Seed = None, n_jobs: int | None = None
    ) -> MiseComparison:
        """Simulate the mean integrated squared error of this estimator, and of the ordinary KDE.

        Parameters
        ----------
        truth : str or distribution, optional
            What to draw samples from; by default, this fit.
        n_sim : int, optional
            The number of samples.
        rng : int or numpy.random.Generator, optional
            Repeats a result.
        n_jobs : int, optional
            Processes for resampling. The numbers do not depend on it.

        Returns
        -------
        MiseComparison
            With `ratio`, `to_frame` and `plot`.

        Examples
        --------
        >>> fit = sd.fit_shape_constrained(sd.datasets.load("precip"))
        >>> fit.compare_mise(n_sim=5, rng=0).n_sim
        5
        """
        from shapedens.inference.risk.mise import compare_mise

        return compare_mise(self.estimate, truth, n_sim=n_sim, rng=rng, n_jobs=n_jobs)

    def _presenter(self, settings: Settings) -> Presenter:
        from shapedens.report.kinds import density_presenter
        from shapedens.report.subject import Subject

        return density_presenter(Subject(self.call, [self.estimate]), settings)


def _by_column(name: str, values: np.ndarray | None) -> dict[str, np.ndarray]:
    """A vector under `name`, or a matrix's columns under name1, name2 and so on."""
    if values is None:
        return {}
    return {name: values} if values.ndim == 1 else {f"{name}{j + 1}": column for j, column in enumerate(values.T)}
