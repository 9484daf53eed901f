"""What a kind of result must say about itself to have a summary, a plot and a report.

A presenter is made for one summary, plot or report, and keeps whatever it resamples for that long.
"""

from __future__ import annotations

import math
import platform
import tomllib
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property
from importlib.metadata import version
from typing import TYPE_CHECKING, Any, Generic

from shapedens.base.errors import ShapedensError
from shapedens.base.resources import data_folder
from shapedens.base.version import VERSION
from shapedens.data.sample import Sample
from shapedens.estimation.call import as_code
from shapedens.report.attempts import Attempts
from shapedens.report.blocks import Blocks, Items, Text, notes
from shapedens.report.sampling import design_cautions, design_effect, design_sentence, design_words
from shapedens.report.settings import PlotOptions, Settings
from shapedens.report.subject import F, Subject, named
from shapedens.report.tables import Finding, Summary, TextTable
from shapedens.report.wording import Ruler, counted, in_plain_words, joined

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Contents = Mapping[str, tuple[str, Callable[[], Blocks]]]  # from a section's name to its heading and its builder
_QUARTILES = (0.25, 0.5, 0.75)
_LIBRARIES = ("numpy", "scipy", "pandas", "numba", "statsmodels", "matplotlib")


class NotApplicable(Exception):
    """A section has nothing to say about this result. The message says why."""


@cache
def method_texts() -> dict[str, Any]:
    return tomllib.loads((data_folder("report_templates") / "methods.toml").read_text(encoding="utf-8"))


class Presenter(ABC, Generic[F]):
    can_answer: Collection[str] = ()  # the statistics that a report can be asked for

    def __init__(self, subject: Subject[F], settings: Settings) -> None:
        for name in (name for name, _ in settings.asked if name not in self.can_answer):
            raise ShapedensError(f"{name}{'s' * (name == 'quantile')} applies only to a density of one column.")
        self.subject, self.settings, self.fits = subject, settings, subject.fits
        self.name = self.fits[0].sample.name if settings.xlabel is None else str(settings.xlabel)

    @property
    @abstractmethod
    def title(self) -> str: ...

    @property
    @abstractmethod
    def shape(self) -> str:
        """Words that complete "the estimate is ..."."""

    @property
    @abstractmethod
    def imposes_shape(self) -> bool: ...

    @property
    def subtitle(self) -> str:
        assuming = f"and assumed to be {in_plain_words(self.shape)}" if self.imposes_shape else "with no shape assumed"
        return f"Estimated from {self.extent}, {assuming}"

    @property
    def extent(self) -> str:
        return f"{self.subject.nobs:,} observations"

    @abstractmethod
    def findings(self) -> Iterable[Finding]:
        """What opens a report, in words for a reader who does not know the method."""

    @cached_property
    def all_findings(self) -> list[Finding]:
        return [*self.findings(), *design_cautions(self.subject), *self._losses()]

    @abstractmethod
    def numbers(self) -> Iterable[dict[str, Any]]:
        """Each fit as a row of numbers."""

    @abstractmethod
    def summary_tables(self) -> Sequence[TextTable]: ...

    @abstractmethod
    def summary_notes(self) -> Sequence[str]: ...

    @abstractmethod
    def method_paragraphs(self) -> Sequence[str]:
        """The method in words. A source in methods.toml is listed if its key appears in them."""

    @abstractmethod
    def plot(self, ax: Axes | None, options: PlotOptions) -> Any: ...

    @property
    def contents(self) -> Contents:
        """The sections that every kind has. A subclass adds its own."""
        return {
            "findings": ("Findings", self._findings_section),
            "data": ("The data", self._data_section),
            "method": ("Method", self._method_section),
        }

    def summary(self) -> Summary:
        remarks = [*self.subject.notes, *self.summary_notes()]
        return Summary(self.title, self.subject.call.text(), self.summary_tables(), self.all_findings, remarks)

    def includes(self, *sections: str) -> bool:
        """Whether the report was not asked to leave out all of these."""
        return not set(sections).isdisjoint(self.settings.wanted_sections)

    def finest(self, rulers: Iterable[Ruler]) -> Ruler:
        """One ruler for all groups, so that a column has one number of decimals."""
        return min(rulers, key=lambda ruler: ruler.margin)

    def failures(self, what: str, attempts: Attempts[Any]) -> Blocks:
        if failed := list(attempts.errors):
            text = f"The {what} could not be made{self.subject.where(failed)}. {attempts.errors[failed[0]]}"
            yield Text(text, "failure")

    def overview(self) -> dict[str, str]:
        """The first lines of a summary."""
        subject = self.subject
        record = {"Observations": f"{subject.nobs:,}", "Rows dropped": subject.dropped_text or "0"}
        if subject.factors:
            record["Groups"] = f"{len(self.fits):,}"
        record["Sampling"] = design_words(subject)
        if effect := design_effect(subject):
            record["Design effect on the mean"] = effect
        if subject.n_effective is not None:
            record["Effective size with weights"] = f"{subject.n_effective:,.1f}"
        return record | {"Constraint": self.shape}

    def sample_table(self) -> TextTable:
        """The quartiles of each column of each group."""
        samples, rows = [fit.sample for fit in self.fits], []
        for j, name in enumerate(samples[0].names if samples[0].dim > 1 else [self.name]):
            columns = [sample.margins[j] if sample.dim > 1 else sample for sample in samples]
            write = self.finest(map(Ruler.of_sample, columns)).closely
            for label, column in zip(self.subject.labels, columns, strict=True):
                stub = ": ".join([label] * bool(self.subject.factors) + [name] * (samples[0].dim > 1)) or name
                rows.append([stub, f"{column.nobs:,}", *_five_numbers(column, write)])
        header = [", ".join(self.subject.factors), "n", "Minimum", "25%", "Median", "75%", "Maximum"]
        return TextTable(f"The values of {self.name} as recorded, without smoothing", header, rows)

    def _losses(self) -> Iterator[Finding]:
        subject = self.subject
        if dropped := sum(subject.dropped.values()):
            verb = "was" if dropped == 1 else "were"
            yield Finding(f"Of {subject.n_rows_used + dropped:,} rows, {subject.dropped_text} {verb} dropped.")
        if subject.skipped:
            names = joined(map(named, subject.skipped))
            text = f"The data are too few, or vary too little, for an estimate where {subject.by} is {names}."
            yield Finding(text, caution=True)

    def _findings_section(self) -> Blocks:
        yield Items(self.all_findings, "findings")

    def _data_section(self) -> Blocks:
        subject, used = self.subject, self.subject.n_rows_used
        text = f"All {used:,} rows were used."
        if dropped := sum(subject.dropped.values()):
            text = f"Of {used + dropped:,} rows, {used:,} were used. Dropped: {subject.dropped_text}."
        if subject.nobs != used:
            text += f" By their counts they stand for {subject.nobs:,} observations."
        if subject.factors:
            text += f" They fall into {counted(len(self.fits), 'group')} by {subject.by}."
        if subject.n_effective is not None:
            text += f" Sampling weights apply throughout; the effective sample size is {subject.n_effective:,.1f}."
        yield Text(f"{text} {design_sentence(subject)}")
        yield self.sample_table()
        yield from notes(subject.notes[:10])

    def _method_section(self) -> Blocks:
        paragraphs, call = self.method_paragraphs(), self.subject.call
        yield from map(Text, paragraphs)
        yield Text("To reproduce", "subheading")
        yield Text(call.legend, "lead-in")
        yield Text(call.text(), "code")
        findings = self.all_findings if self.includes("findings") else ()
        for better in filter(None, (finding.call for finding in findings)):
            yield Text("The fit that the findings suggest:", "lead-in")
            yield Text(better, "code")
        libraries = ", ".join(f"{name} {version(name)}" for name in _LIBRARIES)
        yield Text(
            f"The report's resampling used the seed {self.settings.seed} and the level "
            f"{as_code(self.settings.level)}. Software: shapedens {VERSION}, "
            f"Python {platform.python_version()}, {libraries}."
        )
        cited = sorted(source for key, source in method_texts()["references"].items() if key in " ".join(paragraphs))
        if cited:
            yield Text("References", "subheading")
            yield Items(cited, "references")


def _five_numbers(column: Sample, write: Callable[[float], str]) -> list[str]:
    """The extremes and the quartiles. One that censoring hides is given by its limit."""
    (low, high), (first, last) = column.rows.ends, column.rows.observed_range
    least = write(low.min()) if math.isfinite(low.min()) else f"below {write(high[low == -math.inf].min())}"
    greatest = write(high.max()) if math.isfinite(high.max()) else f"above {write(low[high == math.inf].max())}"
    hidden = [
        f"below {write(first)}" if level < column.rows.cdf(first) else f"above {write(last)}" for level in _QUARTILES
    ]
    quartiles = zip(column.rows.quantile(_QUARTILES), hidden, strict=True)
    return [least, *(write(value) if math.isfinite(value) else limit for value, limit in quartiles), greatest]
