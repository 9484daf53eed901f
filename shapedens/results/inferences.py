"""What a fit says about the population. Each method hands the work to `inference`, which is imported on first use."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from shapedens.base.arrays import Seed
from shapedens.estimation.estimator import Estimate

if TYPE_CHECKING:
    import pandas as pd

    from shapedens.inference.bands.band import Band
    from shapedens.inference.modes.unimodality import UnimodalityTest
    from shapedens.inference.risk.comparison import MiseComparison


class TabulatedInferences(ABC):
    """Those that give a table, for one fit or for groups."""

    @abstractmethod
    def _tabulate(self, table_of: Callable[[Estimate], pd.DataFrame]) -> pd.DataFrame: ...

    def conf_int(
        self,
        *,
        quantile: ArrayLike = (),
        exceedance: ArrayLike = (),
        shortfall: ArrayLike = (),
        restricted_mean: ArrayLike = (),
        gini: bool = False,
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
        restricted_mean : array_like, optional
            Limits t, for the mean of min(X, t): a restricted mean survival time, or a limited expected value.
        gini : bool, optional
            Whether to give the Gini index.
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
            that holds the level, it is infinite or a declared bound, and `note` says why. Groups have a column for
            each factor first; to set them side by side, see `compare`.

        Examples
        --------
        >>> fit = sd.fit_shape_constrained(sd.datasets.load("rivers")["miles"])
        >>> table = fit.conf_int(quantile=[0.5, 0.999], exceedance=1000, rng=0)
        >>> np.isfinite(table["upper"]).tolist()
        [True, False, True]
        """
        from shapedens.inference.intervals.table import asked_for, figures_of, intervals, tabulated

        asked = asked_for(quantile, exceedance, shortfall, restricted_mean, gini)
        return self._tabulate(lambda fit: tabulated(asked, intervals(figures_of(fit, level, rng, n_jobs), asked)))


class Inferences(TabulatedInferences):
    """Those of one fit."""

    estimate: Estimate

    def _tabulate(self, table_of: Callable[[Estimate], pd.DataFrame]) -> pd.DataFrame:
        return table_of(self.estimate)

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
