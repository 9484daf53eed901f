"""A fit for each group of a formula."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from shapedens.base.arrays import Seed
from shapedens.base.errors import ShapedensError, ShapedensWarning, TooLittleData, suggest
from shapedens.base.progress import progress_bar
from shapedens.data.columns import listed
from shapedens.data.rows import Rows
from shapedens.data.sample import Sample
from shapedens.estimation.call import Call
from shapedens.report.settings import Settings
from shapedens.report.subject import Subject, group_label
from shapedens.results.fit import Fit
from shapedens.results.presented import Presented

if TYPE_CHECKING:
    import pandas as pd

    from shapedens.data.groups import Cells
    from shapedens.inference.contrasts import GroupComparison
    from shapedens.report.density import DensityPresenter


@dataclass(frozen=True, eq=False, repr=False)
class GroupedFit(Presented, Mapping[Any, Fit]):
    """A mapping from group to `Fit`, in the factors' order. With several factors, keys are tuples."""

    fits: dict[Hashable, Fit]
    factors: tuple[str, ...]
    call: Call
    skipped: dict[Hashable, str]  # each group that has too little data, and why
    unused: list[tuple[str, Any]]  # a factor's name, and a category of it that has no rows
    n_rows: int
    n_unassigned: int  # rows where a factor is missing

    def __getitem__(self, key: Any) -> Fit:
        if key in self.fits:
            return self.fits[key]
        why = self.skipped.get(key) or f"The groups are {listed(self.fits)}.{suggest(key, self.fits)}"
        raise KeyError(f"There is no fit for {key!r}. {why}")

    def __contains__(self, key: object) -> bool:
        return key in self.fits

    def __iter__(self) -> Iterator[Any]:
        return iter(self.fits)

    def __len__(self) -> int:
        return len(self.fits)

    def __repr__(self) -> str:
        name = next(iter(self.values())).sample.name
        return f"<GroupedFit of {name} by {' and '.join(self.factors)}: {listed(map(group_label, self), 6)}>"

    @property
    def nobs(self) -> int:
        """The number of rows used, over all groups."""
        return sum(fit.nobs for fit in self.fits.values())

    def to_frame(self) -> pd.DataFrame:
        """A row for each group. For a row per observation, see each fit's own.

        Returns
        -------
        DataFrame
            Indexed by the factors, with each group's size, bandwidth, mode, moments and quartiles.

        Examples
        --------
        >>> months = sd.fit_shape_constrained(sd.datasets.load("airquality"), formula="wind ~ month")
        >>> months.to_frame()["nobs"].tolist()
        [31, 30, 31, 31, 30]
        """
        import pandas as pd

        return pd.DataFrame(self._presenter(Settings()).numbers(), index=self._index())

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
        """Each group's confidence intervals, as `Fit.conf_int` gives them. To set groups side by side, see `compare`.

        Parameters
        ----------
        quantile, exceedance, shortfall : array_like, optional
            The figures wanted; by default the mean, the SD and the quartiles.
        level : float
            The confidence level.
        rng : int or numpy.random.Generator, optional
            Repeats a result.
        n_jobs : int, optional
            Processes for resampling. The numbers do not depend on it.

        Returns
        -------
        DataFrame
            A column for each factor, and then `statistic`, `at`, `estimate`, `lower`, `upper` and `note`.

        Examples
        --------
        >>> months = sd.fit_shape_constrained(sd.datasets.load("airquality"), formula="wind ~ month")
        >>> months.conf_int(quantile=0.5)["month"].tolist()
        [5, 6, 7, 8, 9]
        """
        import pandas as pd

        from shapedens.inference.intervals import conf_int

        tables = []
        with progress_bar(len(self), "Intervals") as bar:
            for fit in self.values():
                tables.append(conf_int(fit.estimate, quantile, exceedance, shortfall, level, rng, n_jobs))
                bar.update(1)
        factors = self._index().repeat(len(tables[0])).to_frame(index=False)
        factors.columns = [f"{name}_" if name in tables[0] else name for name in self.factors]
        return pd.concat([factors, pd.concat(tables, ignore_index=True)], axis=1)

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
        from shapedens.inference.comparison import compare

        estimates = {key: fit.estimate for key, fit in self.items()}
        return compare(estimates, reference, level=level, rng=rng, n_jobs=n_jobs)

    def _index(self) -> pd.Index:
        import pandas as pd

        if len(self.factors) > 1:
            return pd.MultiIndex.from_tuples(list(self), names=self.factors)
        return pd.Index(list(self), name=self.factors[0])

    def _presenter(self, settings: Settings) -> DensityPresenter:
        from shapedens.report.kinds import density_presenter

        estimates = [fit.estimate for fit in self.values()]
        losses = self.skipped, self.unused, self.n_rows, self.n_unassigned
        return density_presenter(Subject(self.call, estimates, list(self), self.factors, *losses), settings)


def fit_groups(rows: Rows, cells: Cells, call: Call, fit: Callable[[Sample, Call], Fit]) -> GroupedFit:
    """Fit every cell that has enough data, and warn of the rest."""
    fits: dict[Hashable, Fit] = {}
    skipped: dict[Hashable, str] = {}
    by = ", ".join(cells.names)
    with progress_bar(len(cells.rows), "Groups") as bar:
        for key, members in cells.rows.items():
            try:
                fits[key] = fit(rows.sample(members), replace(call, group=key))
            except TooLittleData as error:
                skipped[key] = str(error)
            except ShapedensError as error:
                raise ShapedensError(f"Where {by} is {group_label(key)!r}: {error}") from error
            bar.update(1)
    if not fits:
        why = next(iter(skipped.values()), f"There are no values in a row where {by} is known.")
        raise ShapedensError(f"No group of {by} has enough data to fit. {why}")
    if skipped:
        warnings.warn(
            f"Left out for too little data: {by} {listed(map(group_label, skipped))}. {next(iter(skipped.values()))}",
            ShapedensWarning,
            stacklevel=4,
        )
    return GroupedFit(fits, cells.names, call, skipped, cells.unused, len(rows.values), cells.n_unassigned)
