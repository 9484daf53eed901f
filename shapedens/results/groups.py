"""A result for each group of a formula."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Protocol, Self, TypeVar

from shapedens.base.errors import ShapedensError, ShapedensWarning, TooLittleData, suggest
from shapedens.base.progress import progress_bar
from shapedens.data.columns import listed
from shapedens.data.rows import Rows
from shapedens.data.sample import Sample
from shapedens.estimation.call import Call
from shapedens.report.settings import Settings
from shapedens.report.subject import Subject, group_label
from shapedens.results.presented import Presented

if TYPE_CHECKING:
    import pandas as pd

    from shapedens.data.formula.groups import Grouping


class Result(Protocol):
    estimate: Any

    @property
    def _record(self) -> Any: ...

    @property
    def _subject_name(self) -> str: ...

    @property
    def nobs(self) -> int: ...


R = TypeVar("R", bound=Result)


@dataclass(frozen=True, eq=False, repr=False)
class GroupedResults(Presented, Mapping[Any, R], Generic[R]):
    """A mapping from group to result, in the factors' order. With several factors, keys are tuples."""

    hint: ClassVar[str] = ""  # for when every group is too small
    fits: dict[Hashable, R]
    factors: tuple[str, ...]
    call: Call
    skipped: dict[Hashable, TooLittleData] = field(default_factory=dict)
    unused: Sequence[tuple[str, Any]] = ()  # a factor's name, and a category of it that has no rows
    n_rows: int = 0
    n_unassigned: int = 0  # rows where a factor is missing
    samples: dict[Hashable, Sample] = field(default_factory=dict)  # of all that can be compared, fitted or not

    def __getitem__(self, key: Any) -> R:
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
        name = next(iter(self.values()))._subject_name
        return f"<{type(self).__name__} of {name} by {' and '.join(self.factors)}: {listed(map(group_label, self), 6)}>"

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

    def _index(self) -> pd.Index:
        import pandas as pd

        if len(self.factors) > 1:
            return pd.MultiIndex.from_tuples(list(self), names=self.factors)
        return pd.Index(list(self), name=self.factors[0])

    def _stacked(self, tables: list[pd.DataFrame]) -> pd.DataFrame:
        """The groups' tables as one, with the factors in front."""
        import pandas as pd

        factors = self._index().repeat(len(tables[0])).to_frame(index=False)
        factors.columns = [f"{name}_" if name in tables[0] else name for name in self.factors]
        return pd.concat([factors, pd.concat(tables, ignore_index=True)], axis=1)

    def _records(self) -> tuple[tuple[Any, ...], tuple[Any, ...], tuple[str, ...]]:
        return tuple(result._record for result in self.values()), tuple(self), self.factors

    def _subject(self) -> Subject:
        losses = self.skipped, self.unused, self.n_rows, self.n_unassigned, self.samples
        return Subject(self.call, [fit.estimate for fit in self.values()], list(self), self.factors, *losses)

    @classmethod
    def of(cls, rows: Rows, cells: Grouping, call: Call, fit: Callable[[Sample, Call], R]) -> Self:
        """Fit every group that has enough data, and warn of the rest."""
        fits: dict[Hashable, R] = {}
        skipped: dict[Hashable, TooLittleData] = {}
        samples: dict[Hashable, Sample] = {}
        by = ", ".join(cells.names)
        with progress_bar(len(cells.rows), "Groups") as bar:
            for key, members in cells.rows.items():
                if (sample := rows.unchecked(members)).nobs > 1:
                    samples[key] = sample
                try:
                    fits[key] = fit(rows.checked(sample), replace(call, group=key))
                except TooLittleData as error:
                    skipped[key] = error.with_traceback(None)  # which would keep the group's rows alive
                except ShapedensError as error:
                    raise ShapedensError(f"Where {by} is {group_label(key)!r}: {error}") from error
                bar.update(1)
        if not fits:
            why = next(iter(skipped.values()), f"There are no values in a row where {by} is known.")
            raise ShapedensError(f"No group of {by} has enough data to fit. {why}{cls.hint}")
        if skipped:
            warnings.warn(
                f"Left out for too little data: {by} {listed(map(group_label, skipped))}. "
                f"{next(iter(skipped.values()))}{cls.hint * (len(skipped) > 2)}",
                ShapedensWarning,
                stacklevel=4,
            )
        return cls(fits, cells.names, call, skipped, cells.unused, len(rows), cells.n_unassigned, samples)
