"""A fit for each group of a formula."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING

from shapedens.base.arrays import Seed
from shapedens.base.errors import AGAINST_A_MEASUREMENT
from shapedens.base.progress import progress_bar
from shapedens.estimation.estimator import Estimate
from shapedens.results.fit import Fit
from shapedens.results.groups import GroupedResults
from shapedens.results.inferences import TabulatedInferences

if TYPE_CHECKING:
    import pandas as pd

    from shapedens.inference.groups.contrasts import GroupComparison


class GroupedFit(TabulatedInferences, GroupedResults[Fit]):
    """A mapping from group to `Fit`, in the factors' order. With several factors, keys are tuples."""

    hint = f" {AGAINST_A_MEASUREMENT}"

    def _tabulate(self, table_of: Callable[[Estimate], pd.DataFrame]) -> pd.DataFrame:
        tables = []
        with progress_bar(len(self), "Intervals") as bar:
            for fit in self.values():
                tables.append(table_of(fit.estimate))
                bar.update(1)
        return self._stacked(tables)

    def compare(
        self, reference: Hashable = None, *, level: float = 0.95, rng: Seed = None, n_jobs: int | None = None
    ) -> GroupComparison:
        """Test whether the groups differ, in place, spread or shape, and show where each differs from a reference.

        Parameters
        ----------
        reference : optional
            The key of the group that the others are set against; by default the first.
        level : float
            The confidence level.
        rng : int or numpy.random.Generator, optional
            Repeats a result.
        n_jobs : int, optional
            Processes for resampling. The numbers do not depend on it.

        Returns
        -------
        GroupComparison
            With `pvalue` for all groups being alike, `to_frame`, `shifts` and `plot`.

        Examples
        --------
        >>> months = sd.fit_shape_constrained(sd.datasets.load("airquality"), formula="temp ~ month")
        >>> comparison = months.compare(reference=7, rng=0)
        >>> (comparison.to_frame()["pvalue"] < 0.05).tolist()
        [True, True, False, True]
        """
        from shapedens.inference.groups.comparison import compare

        return compare(self._subject().compared, reference, level=level, rng=rng, n_jobs=n_jobs)
