"""The presenters of a density of several columns: any such density, and the kernel estimate in the plane."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np

from shapedens.base.errors import ShapedensError, match_name
from shapedens.densities.joint_cells import Moments
from shapedens.report.blocks import Blocks, Figure
from shapedens.report.density import DensityPresenter
from shapedens.report.drawing import facet_figure, legend_above, panels
from shapedens.report.joint_facts import SHARES, JointFacts
from shapedens.report.presenter import Contents, method_texts
from shapedens.report.settings import PlotOptions
from shapedens.report.tables import Finding, TextTable
from shapedens.report.wording import counted, in_plain_words, joined, number, percent

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class JointPresenter(DensityPresenter):
    @cached_property
    def facts(self) -> list[JointFacts]:
        return [JointFacts(fit) for fit in self.fits]

    @property
    def columns(self) -> tuple[str, ...]:
        sample = self.fits[0].sample
        return sample.names if len(sample.names) > 1 else tuple(f"x{j + 1}" for j in range(sample.dim))

    @property
    def title(self) -> str:
        return self.subject.titled(f"Joint density of {self.name}")

    @property
    def contents(self) -> Contents:
        return {**super().contents, "estimate": ("The estimate", self._estimate_section)}

    def own_numbers(self, position: int) -> dict[str, Any]:
        facts = self.facts[position]
        by_column = {"mode": facts.density.mode, "mean": facts.moments.mean, "sd": facts.moments.sd}
        row = {f"{name}_{j + 1}": value for name, values in by_column.items() for j, value in enumerate(values)}
        return row | {"correlation": facts.moments.correlation[0, 1] if facts.sample.dim == 2 else None}

    def own_record(self, position: int) -> dict[str, str]:
        facts = self.facts[position]
        return {"Mode": facts.point(facts.density.mode)}

    def summary_tables(self) -> Sequence[TextTable]:
        return [*self.fit_tables(), *self._estimate_tables()]

    def _estimate_tables(self) -> Iterator[TextTable]:
        """A single fit is set against its data. Groups have a row each."""
        if self.subject.factors:
            yield self.subject.table("The estimates' moments", [self._moments_record(facts) for facts in self.facts])
            [(shown, which)] = self.subject.pages()
            areas = [{percent(each.share): number(each.area, 3) for each in self.facts[j].regions} for j in shown]
            yield self.subject.table(f"{self._size}s of the smallest regions that hold each probability{which}", areas)
            return
        [facts] = self.facts
        fitted, own = (self._moments_record(facts, moments) for moments in (facts.moments, facts.sample_moments))
        yield TextTable("Moments", ["", "Estimate", "Data"], [[name, fitted[name], own[name]] for name in fitted])
        rows = [
            [percent(region.share), number(region.area, 3), number(region.level, 3), percent(held)]
            for region, held in zip(facts.regions, facts.held, strict=True)
        ]
        header = ["Probability", self._size, "Density on the edge", "Data inside"]
        yield TextTable("The smallest regions that hold each probability", header, rows)

    @property
    def _size(self) -> str:
        return "Area" if len(self.columns) == 2 else "Volume"

    def _moments_record(self, facts: JointFacts, of: Moments | None = None) -> dict[str, str]:
        moments = of or facts.moments
        record: dict[str, str] = {}
        for name, write, mean, sd, skewness in zip(self.columns, facts.rulers, *moments[:3], strict=True):
            record |= {f"Mean of {name}": write(mean), f"SD of {name}": number(sd)}
            if not self.subject.factors:
                record[f"Skewness of {name}"] = _two_places(skewness)
        for (i, first), (j, second) in combinations(enumerate(self.columns), 2):
            pair = f" of {first} and {second}" * (len(self.columns) > 2)
            record[f"Correlation{pair}"] = f"{moments.correlation[i, j]:.3f}"
        return record

    def own_findings(self) -> Iterator[Finding]:
        first, subject = self.facts[0], self.subject
        opening = f"The joint density of {self.name}, from {subject.nobs:,} observations,"
        if subject.several:
            yield Finding(f"{opening} was estimated in {counted(len(self.fits), 'group')} by {subject.by}.")
        else:
            means = (
                f"{name} has mean {write(mean)} and standard deviation {number(sd)}"
                for name, write, mean, sd in zip(self.columns, first.rulers, *first.moments[:2], strict=True)
            )
            yield Finding(f"{opening} is highest at {self.records[0]['Mode']}. In the estimate, {'; '.join(means)}.")
        if len(self.columns) == 2:
            yield Finding(self._correlation_sentence())
        yield from self.shape_findings()

    def _correlation_sentence(self) -> str:
        values = [facts.moments.correlation[0, 1] for facts in self.facts]
        if not self.subject.several:
            facts = self.facts[0]
            return (
                f"Their correlation is {_two_places(facts.sample_moments.correlation[0, 1])} in the data, and "
                f"{_two_places(values[0])} in the estimate. The smallest region with {percent(SHARES[-1])} of "
                f"the estimated probability holds {percent(facts.held[-1])} of the observations."
            )
        least, most = (
            f"{_two_places(value)}{self.subject.where([values.index(value)])}" for value in (min(values), max(values))
        )
        return f"In the estimates, their correlation runs from {least} to {most}."

    def shape_findings(self) -> Iterator[Finding]:
        yield Finding(
            f"The estimate is {in_plain_words(self.shape)}, and zero outside the smallest convex region that holds "
            "the data."
        )

    def plot(self, ax: Axes | None, options: PlotOptions) -> Any:
        from shapedens.report.plot_joint import plot_joint

        if len(self.columns) > 2:
            raise ShapedensError(f"A density of {len(self.columns)} columns cannot be drawn; the limit is 2.")
        if not self.subject.factors:
            return plot_joint(self.facts[0], ax, options)
        match_name("kind", options.kind or "facet", ["facet"])
        return self._draw_panels(range(len(self.fits)), replace(options, kind=None), *facet_figure(len(self.fits), ax))

    def _draw_panels(self, page: range, options: PlotOptions, figure: Any, columns: int) -> Any:
        from shapedens.report.plot_joint import plot_joint, view_of

        axes = panels(figure, self.subject.by, [self.subject.labels[j] for j in page], columns)
        view = view_of(*(self.facts[j] for j in page))
        for ax, j in zip(axes, page, strict=True):
            plot_joint(self.facts[j], ax, options, view)
        if axes[0].get_legend() is None:
            legend_above(figure, max(axes, key=lambda ax: len(ax.lines)))
        return axes

    def _estimate_section(self) -> Blocks:
        for page, which in self.subject.pages(6) if len(self.columns) == 2 else ():
            yield Figure(
                partial(self._draw_panels, page, PlotOptions(), columns=3 if len(page) > 4 else min(len(page), 2)),
                f"The smallest regions that hold {joined(map(percent, SHARES))} of the estimated probability{which}.",
                3.0 if len(page) == 2 else 4.0,
            )
        yield from self._estimate_tables()


class BivariateKernelPresenter(JointPresenter):
    def own_record(self, position: int) -> dict[str, str]:
        facts, smoother = self.facts[position], self.fits[position].bandwidth
        assert smoother is not None
        return super().own_record(position) | {
            "Bandwidth": f"({', '.join(number(width, 3) for width in np.ravel(smoother.at_median))})",
            "Moved": f"{facts.observations(facts.moved):,}",
        }

    def solution_record(self) -> dict[str, str]:
        [fit], [cells] = self.fits, self.records
        times = f", times {fit.estimator.adjust:g}" * (fit.estimator.adjust != 1)
        return super().solution_record() | {
            "Bandwidth": f"{cells['Bandwidth']} at the medians (adaptive{times})",
            "Peaks with no shape imposed": str(len(fit.unsharpened.modes)),
            "Points moved": cells["Moved"],
        }

    def shape_findings(self) -> Iterator[Finding]:
        where, peaks = self.subject.where, [len(fit.unsharpened.modes) for fit in self.fits]
        several = [j for j, count in enumerate(peaks) if count > 1]
        has = f"has several peaks{where(several)}" if self.subject.several else f"has {peaks[0]} peaks"
        if self.fits[0].estimator.constraint.max_modes is None:
            caveat = f"{has}. Small ones, most of all around lone points, may be due to chance"
            yield Finding(f"No shape was imposed. The estimate {caveat if several else 'has one peak'}.")
        elif not several:
            yield Finding("The smoothed data have a single peak as they are, so no observation was moved.")
        else:
            moved = sum(facts.observations(facts.moved) for facts in self.facts)
            share = percent(max(round(max(facts.reshaping[0] for facts in self.facts), 3), 0.001))
            yield Finding(
                f"With no shape imposed the estimate {has}. Making it single-peaked moved "
                f"{counted(moved, 'observation')} visibly, and shifted {share} of the probability"
                f"{' or less in each group' * self.subject.several}."
            )
        if strained := [j for j in several if self.facts[j].bridges_a_gap]:
            yield Finding(
                f"A single peak suits the data poorly{where(strained)}: the estimate fills in gaps between "
                "separate clusters or outlying points. Compare it with one that imposes no shape.",
                caution=True,
                call=self.subject.call.text(constraint="none"),
            )

    def method_paragraphs(self) -> Sequence[str]:
        texts = method_texts()["plane"]
        return [texts["smoother"], *[texts["unimodal"]] * (self.fits[0].estimator.constraint.max_modes == 1)]


def _two_places(value: float) -> str:
    return f"{round(value, 2) + 0:.2f}"
