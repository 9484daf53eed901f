"""What a summary or report is about: one fit, or a fit for each group, and the rows that were left out.

A single fit is a list of one. The words and the layout that differ between the two are chosen here, so that a
finding or a table is written once for both.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, Protocol, TypeVar

from shapedens.base.display import group_label
from shapedens.base.errors import AGAINST_A_MEASUREMENT, TooLittleData
from shapedens.base.notes import topic_of
from shapedens.data.sample import Sample
from shapedens.estimation.call import Call
from shapedens.report.tables import TextTable
from shapedens.report.wording import joined

MAX_SHOWN = 48  # groups with a panel, a band and a MISE comparison; the other tables and the tests cover all
_MANY_LEVELS = 12
_MOST_NOTES = 5  # on one topic, where groups each have their own
Record = Mapping[str, str]  # one fit's cells of a table, under their headings


class Fitted(Protocol):
    @property
    def sample(self) -> Sample: ...


F = TypeVar("F", bound=Fitted)


def named(key: Hashable) -> str:
    """A group in a sentence, where a comma would start the next."""
    return " / ".join(map(str, key)) if isinstance(key, tuple) else group_label(key)


@dataclass(frozen=True, eq=False)
class Subject(Generic[F]):
    call: Call
    fits: Sequence[F]
    keys: Sequence[Hashable] = (None,)  # of the fits' groups
    factors: tuple[str, ...] = ()
    skipped: Mapping[Hashable, TooLittleData] = field(default_factory=dict)
    unused: Sequence[tuple[str, Any]] = ()  # a factor's name, and a category of it that has no rows
    n_rows: int = 0  # in the input, where there are groups
    n_unassigned: int = 0  # rows where a factor is missing
    samples: Mapping[Hashable, Sample] = field(default_factory=dict)  # of the groups, fitted or not

    @property
    def compared(self) -> dict[Hashable, F | Sample]:
        """Each group's fit, or its sample if it has none."""
        return {**self.samples, **dict(zip(self.keys, self.fits, strict=True))}

    @property
    def by(self) -> str:
        return " and ".join(self.factors)

    @property
    def several(self) -> bool:
        return len(self.fits) > 1

    @cached_property
    def labels(self) -> list[str]:
        return list(map(group_label, self.keys))

    @cached_property
    def nobs(self) -> int:
        return sum(fit.sample.nobs for fit in self.fits)

    @property
    def n_rows_used(self) -> int:
        return sum(len(fit.sample) for fit in self.fits)

    @cached_property
    def dropped(self) -> dict[str, int]:
        """How many rows were not used, under words that say why."""
        counts = {
            "with a missing value": self.n_unassigned + sum(fit.sample.rows.origin.n_missing for fit in self.fits),
            "with weight 0": sum(fit.sample.rows.origin.n_weightless for fit in self.fits),
            "never at risk with the others": sum(fit.sample.rows.origin.n_unlinked for fit in self.fits),
        }
        counts["in groups that could not be fitted"] = self.n_rows - self.n_rows_used - sum(counts.values())
        return {why: count for why, count in counts.items() if count > 0}

    @property
    def dropped_text(self) -> str:
        return joined(f"{count:,} {why}" for why, count in self.dropped.items())

    @property
    def n_effective(self) -> float | None:
        """The effective sample size, if there are sampling weights."""
        weighted = any(fit.sample.rows.given_weights is not None for fit in self.fits)
        return sum(fit.sample.design.size for fit in self.fits) if weighted else None

    def titled(self, words: str) -> str:
        if self.factors:
            return f"{words} by {self.by}"
        return words if self.call.group is None else f"{words} in group {named(self.call.group)}"

    def where(self, positions: Sequence[int], details: Iterable[str] = ()) -> str:
        """Words such as " where month is 5 or 7" for the fits at `positions`, or nothing for a single fit."""
        if not self.several:
            return ""
        extras = [f" ({extra})" for extra in details]
        if not extras and len(positions) == len(self.fits) > 2:
            return " in every group"
        if len(positions) == 1 and isinstance(key := self.keys[positions[0]], tuple):
            levels = (f"{factor} is {level}" for factor, level in zip(self.factors, key, strict=True))
            return f" where {joined(levels)}{''.join(extras)}"
        labels = (
            named(self.keys[j]) + extra for j, extra in zip(positions, extras or [""] * len(positions), strict=True)
        )
        return f" where {' / '.join(self.factors)} is {joined(labels, last='or')}"

    @property
    def shown(self) -> dict[int, F]:
        """The fits that get figures and resampling, under their positions."""
        return dict(enumerate(self.fits[:MAX_SHOWN]))

    def pages(self, most: int = MAX_SHOWN) -> Iterator[tuple[range, str]]:
        """The fits that are shown, `most` at a time, with words such as ", groups 1 to 15 of 30" for a caption."""
        shown = range(len(self.shown))
        for page in (shown[start : start + most] for start in shown[::most]):
            which = f", groups {page[0] + 1} to {page[-1] + 1} of {len(self.fits):,}"
            yield page, which if len(page) < len(self.fits) else ""

    def table(self, caption: str, records: Sequence[Record], headings: Sequence[str] = ()) -> TextTable:
        """A row for each group with a record, or one fit's list of facts, under those `headings` that are used."""
        present = dict.fromkeys(heading for record in records for heading in record)
        shown = [heading for heading in headings or present if heading in present]
        cells = [[record.get(heading, "n/a") for heading in shown] for record in records]
        if not self.factors:
            return TextTable(caption, None, list(zip(shown, cells[0], strict=True)))
        rows = [[label, *row] for label, row, record in zip(self.labels, cells, records, strict=False) if record]
        return TextTable(caption, [", ".join(self.factors), *shown], rows)

    def merged(self, notes: Iterable[Iterable[str]], topic: str = "") -> list[str]:
        """Each fit's sentences, after their `topic`. One that groups share is given once, as is one topic."""
        kinds: dict[Hashable, dict[Hashable, str]] = {}
        each = list(notes)
        for key, sentences in zip(self.keys, each, strict=False):
            seen = Counter[Hashable]()  # one fit's own sentences are never merged
            for note in dict.fromkeys(sentences):
                seen[kind := topic_of(note)] += 1
                kinds.setdefault((kind, seen[kind]), {})[key] = note
        common = sorted(kinds.values(), key=len, reverse=True)
        most = _MOST_NOTES if self.several else len(common)
        result = []
        for cases in common[:most]:
            sentence, labels = next(iter(cases.values())), list(map(named, cases))
            if len(set(cases.values())) > 1:
                sentence = f"{sentence} (The figures are for group {labels[0]}; likewise for {joined(labels[1:])}.)"
            elif len(cases) < len(each):
                sentence = f"{sentence} (Group{'s' * (len(cases) > 1)} {joined(labels)}.)"
            result.append(sentence)
        if others := {key for cases in common[most:] for key in cases}:
            where = self.where([j for j, key in enumerate(self.keys) if key in others])
            result.append(f"There is more to note{where}; see a group's own report.")
        return [f"{topic}: {sentence}" if topic else sentence for sentence in result]

    @property
    def notes(self) -> list[str]:
        """On the groups that have no fit, and on a factor that looks like a measurement."""
        notes = [f"{self.by} {named(key)} was left out. {why}" for key, why in self.skipped.items()]
        if len(levels := [*self.keys, *self.skipped]) > _MANY_LEVELS and all(type(key) is int for key in levels):
            notes.insert(0, f"Each value of {self.by} has a fit of its own. {AGAINST_A_MEASUREMENT}")
        for factor in self.factors:
            if empty := [str(level) for name, level in self.unused if name == factor]:
                notes.append(f"No rows have {factor} {joined(empty)}.")
        return notes
