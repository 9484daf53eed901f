"""A fit for each group of a formula."""

import os
import warnings
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from shapedens.base.arrays import Seed
from shapedens.base.errors import ShapedensError, ShapedensWarning, TooLittleData, suggest
from shapedens.base.progress import progress_bar
from shapedens.data.columns import listed
from shapedens.data.rows import Rows
from shapedens.data.sample import Sample
from shapedens.estimation.call import Call
from shapedens.results.fit import SEED, Fit

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from shapedens.data.groups import Cells
    from shapedens.report.tables import Summary


def group_label(key: Hashable) -> str:
    return ", ".join(map(str, key)) if isinstance(key, tuple) else str(key)


@dataclass(frozen=True, eq=False, repr=False)
class GroupedFit(Mapping[Any, Fit]):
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
        return f"<GroupedFit of {self.first.sample.name} by {self.by}: {listed(map(group_label, self), 6)}>"

    @property
    def first(self) -> Fit:
        """The first fit, which stands for what they all share."""
        return next(iter(self.fits.values()))

    @property
    def by(self) -> str:
        return " and ".join(self.factors)

    @property
    def nobs(self) -> int:
        """The number of rows used, over all groups."""
        return sum(fit.nobs for fit in self.fits.values())

    def to_frame(self) -> "pd.DataFrame":
        """A row for each group, indexed by the factors. For a row per observation, see each fit's own."""
        import pandas as pd

        from shapedens.report.facts import group_row

        if len(self.factors) > 1:
            index = pd.MultiIndex.from_tuples(list(self), names=self.factors)
        else:
            index = pd.Index(list(self), name=self.factors[0])
        return pd.DataFrame([group_row(fit) for fit in self.fits.values()], index=index)

    def summary(self) -> "Summary":
        """One table with a row for each group, and findings with Holm-adjusted p-values."""
        from shapedens.report.summary import summarise_groups

        return summarise_groups(self)

    def plot(self, ax: "Axes | None" = None, *, kind: str | None = None) -> Any:
        """Draw the groups on one axes (`kind="overlay"`) or on one each ("facet"); return the axes."""
        from shapedens.report.plot_groups import plot_groups

        return plot_groups(self, ax, kind)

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
        """Write one HTML or PDF report on all groups, by the suffix of `path`, and return the path."""
        from shapedens.report.writing import write_report

        return write_report(self, path, title, author, xlabel, sections, template, level, rng, n_jobs)


def fits_of(result: Fit | GroupedFit) -> list[Fit]:
    return list(result.values()) if isinstance(result, GroupedFit) else [result]


def fit_groups(rows: Rows, cells: "Cells", call: Call, fit: Callable[[Sample, Call], Fit]) -> GroupedFit:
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
