"""The sections of a report on densities of one column. Each is written once, for a single fit and for groups."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from shapedens.inference.band import Band
from shapedens.report.blocks import Blocks, Figure, Text, notes
from shapedens.report.column.analysis import Analysis
from shapedens.report.column.diagnostics import draw_changes, draw_probabilities, draw_quantiles
from shapedens.report.column.plot import beyond_view, draw_fit, draw_overlay, draw_ranges, shared_view, view_of
from shapedens.report.drawing import label_axes, label_figure, legend_above, panels
from shapedens.report.presenter import NotApplicable
from shapedens.report.tables import Table
from shapedens.report.wording import about, counted, joined, number, p_value, percent

_MOST_OVERLAID = 7


def draw_panels(analysis: Analysis, page: range, bands: Sequence[Band | str], columns: int, figure: Any) -> Any:
    fits = [analysis.facts[j] for j in page]
    view, labels = shared_view(fits), [analysis.subject.labels[j] for j in page]
    axes = panels(figure, analysis.subject.by, labels, columns, shared=view is not None)
    for ax, fit, j in zip(axes, fits, page, strict=True):
        draw_fit(ax, fit, view or view_of([fit]), bands[j] if bands else None)
        ax.locator_params(nbins=max(9 // columns, 4))
    label_figure(figure, analysis.name + (beyond_view(fits, view) if view else ""))
    legend_above(figure, axes[0])
    return axes


def _draw_groups(analysis: Analysis, page: range, figure: Any) -> None:
    ax, subject = figure.subplots(), analysis.subject
    draw = draw_overlay if len(page) <= _MOST_OVERLAID else draw_ranges
    draw(ax, analysis.facts[: page.stop], subject.labels[: page.stop], subject.by, analysis.name)
    if ax.get_legend() is None:
        legend_above(figure, ax)


def estimate(analysis: Analysis) -> Blocks:
    subject, level = analysis.subject, percent(analysis.settings.level)
    about_all = f"The estimated density of {analysis.name}, constrained to be {analysis.shape}"
    if subject.several:
        [(page, which)] = subject.pages()
        height = 3.0 if len(page) <= _MOST_OVERLAID else 0.9 + min(0.22 * len(page), 7.3)
        yield Figure(partial(_draw_groups, analysis, page), f"{about_all}, by {subject.by}{which}.", height)
    for page, which in subject.pages(15):
        columns = 2 if len(page) == 4 else min(len(page), 3)
        yield Figure(
            partial(draw_panels, analysis, page, analysis.bands, columns),
            f"{about_all}, with the ordinary KDE and the data{which}. With {level} confidence, the true density "
            "lies inside the band over the central 90% of the data; the band is paler beyond.",
            0.55 + 1.6 * math.ceil(len(page) / columns) if subject.several else 3.0,
        )
    records = [{"Mode": cells["Mode"]} for cells in analysis.cells]
    for record, ends in zip(records, analysis.intervals, strict=False):
        if not isinstance(ends, str):
            record[f"{level} interval for the mode"] = " to ".join(map(analysis.ruler, ends))
    yield subject.table("The highest peak", records)
    yield from analysis.summary_tables()
    yield from analysis.failures("band", analysis.bands)
    bands = [about("band", band.notes) if isinstance(band, Band) else () for band in analysis.bands]
    yield from notes([*analysis.solver_notes(), *subject.merged(bands)])


def sharpening(analysis: Analysis) -> Blocks:
    subject, first = analysis.subject, analysis.facts[0]
    movements = [fit.movement for fit in analysis.facts if fit.movement]
    moved = sum(int(movement.moved.sum()) for movement in movements)
    if movements:
        yield Text(
            f"Sharpening shifts observations as little as it can until their kernel estimate is {analysis.shape}. "
            f"Here {moved:,} of {subject.nobs:,} moved by more than a hundredth of a bandwidth."
        )
    elif first.estimate.solution.kernel_weights is not None:
        weights = np.concatenate([fit.relative_weights for fit in analysis.facts])
        yield Text(
            f"This method moves no point. It changes their weights, here by factors from {weights.min():.2f} "
            f"to {weights.max():.2f}."
        )
    else:
        raise NotApplicable(f"The method {first.estimate.estimator.method!r} moves no points.")
    if subject.several:
        headings = ("n", "Moved", "Largest move", "Objective", "Converged")
        yield subject.table("Points moved, and the largest move in bandwidths", analysis.cells, headings)
    elif moved or not movements:
        yield Figure(lambda figure: draw_changes(figure.subplots(), first, analysis.name), "Each point's change.", 2.4)
    if moved and not subject.several:
        before, after, sizes, write = movements[0].before, movements[0].after, movements[0].bandwidths, analysis.ruler
        rows = [
            [
                str(first.sample.labels()[j]),
                *map(write, (before[j], after[j], after[j] - before[j])),
                number(sizes[j], 3),
            ]
            for j in np.argsort(-sizes, kind="stable")[: min(moved, 5)]
        ]
        label = str(getattr(first.sample.index, "name", None) or "Row")
        yield Table("The largest moves", [label, "Observed", "Sharpened", "Shift", "Bandwidths"], rows)


def unimodality(analysis: Analysis) -> Blocks:
    subject, rejections = analysis.subject, sum(verdict.rejects for verdict in analysis.verdicts)
    outcome = "rejects that" if rejections else "does not reject that"
    if subject.several:
        outcome += f" in {counted(rejections, 'group') if rejections else 'any group'}, with Holm's adjustment"
    yield Text(
        f"The peaks were counted on the curves themselves. Whether the population has {analysis.on_scale('one peak')} "
        f"is a separate question, and at the 5% level the test {outcome}. The dip is the distance from the sample's "
        "distribution to the nearest unimodal one, and a small p-value is evidence of more than one mode. A large "
        "one does not prove that there is only one."
    )
    records = []
    for fit, verdict in zip(analysis.facts, analysis.verdicts, strict=True):
        record = {"Modes": f"{len(fit.density.modes):,}", "KDE modes": f"{len(fit.kde.modes):,}"}
        if not subject.several:
            record["KDE's peaks"] = joined(map(analysis.ruler, fit.kde.modes), 7)
        if verdict.test:
            record |= {"Dip": number(verdict.test.statistic, 3), "p for one mode": p_value(verdict.test.pvalue)}
            record |= {"Holm-adjusted": p_value(verdict.adjusted)} if subject.several else {}
        records.append(record)
    yield subject.table("Modes of the curves, and the test of unimodality", records)
    yield from notes(analysis.test_notes())


def _draw_agreement(analysis: Analysis, page: range, columns: int, figure: Any) -> None:
    if analysis.subject.several:
        axes = panels(figure, analysis.subject.by, [analysis.subject.labels[j] for j in page], columns)
        label_figure(figure, "Quantile of the estimate", f"Observed {analysis.name}")
    else:
        *axes, beside = figure.subplots(1, 2)
        label_axes(axes[0], "Quantile of the estimate", f"Observed {analysis.name}")
        draw_probabilities(beside, analysis.facts[0])
    for ax, j in zip(axes, page, strict=True):
        draw_quantiles(ax, analysis.facts[j])


def qq(analysis: Analysis) -> Blocks:
    for page, which in analysis.subject.pages(30):
        columns, height = (3, 1.75) if len(page) <= 6 else (5, 1.2)
        yield Figure(
            partial(_draw_agreement, analysis, page, columns),
            (f"Q–Q plots{which}." if analysis.subject.several else "The Q–Q plot (left) and the P–P plot (right).")
            + " Points on the diagonal show agreement between the estimate and the data.",
            0.55 + height * math.ceil(len(page) / columns) if analysis.subject.several else 3.0,
        )
