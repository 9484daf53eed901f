"""The technical sections of a report on one column. Each is written once, for a single fit and for groups."""

import math
from functools import partial
from typing import Any

import numpy as np

from shapedens.base.notes import Topic, topic_of
from shapedens.report.blocks import Blocks, Figure, Text, notes
from shapedens.report.column.analysis import Analysis
from shapedens.report.column.diagnostics import draw_changes, draw_probabilities, draw_quantiles
from shapedens.report.column.facts import MOVED
from shapedens.report.column.figures import draw_panels
from shapedens.report.drawing import label_axes, label_figure, panels
from shapedens.report.presenter import NotApplicable
from shapedens.report.settings import PlotOptions
from shapedens.report.tables import TextTable
from shapedens.report.wording import counted, joined, number, p_value, percent

# A figure takes little more than a third of a page, so that one which moves to the next page leaves no large gap.
_MOST_PANELS, _MOST_SMALL_PANELS = 12, 15


def fit_figures(analysis: Analysis) -> Blocks:
    subject = analysis.subject
    for page, which in subject.pages(_MOST_PANELS):
        columns = {1: 1, 2: 2, 4: 2, 3: 3, 5: 3, 6: 3}.get(len(analysis.fits), 4)
        caption = f"The estimate with the data and the ordinary kernel density estimate (KDE){which}."
        if analysis.is_discrete:
            caption = f"The estimate, with the sample's own shares as dots{which}."
            caption += " Each group has its simultaneous confidence band." * subject.several
        elif subject.several and not page[0]:
            caption += (
                f" With {percent(analysis.settings.level)} confidence, a group's true density lies inside its band "
                "over the central 98% of its data. Any paler part is only approximate."
            )
        draw = partial(draw_panels, analysis, page, PlotOptions(), analysis.bands if subject.several else {}, columns)
        yield Figure(draw, caption, 0.6 + {1: 1.7, 4: 0.95}.get(columns, 1.45) * math.ceil(len(page) / columns))


def band_notes(analysis: Analysis) -> Blocks:
    yield from analysis.failures("band", analysis.bands)
    remarks = [analysis.bands[j].notes if j in analysis.bands else () for j in analysis.subject.shown]
    own = [[note for note in each if topic_of(note) != Topic.TIES] for each in remarks]  # the test tells of ties
    yield from notes(analysis.subject.merged(own, "Band"))


def sharpening(analysis: Analysis) -> Blocks:
    if not analysis.imposes_shape:
        raise NotApplicable("No shape was imposed.")
    subject, first = analysis.subject, analysis.facts[0]
    movements = [fit.movement for fit in analysis.facts if fit.movement]
    moved = sum(movement.beyond(MOVED) for movement in movements)
    if movements:
        yield Text(
            "Sharpening shifts observations as little as it can until the sum of their kernels is "
            f"{analysis.shape}. Here {f'{moved:,}' if moved else 'none'} of the {subject.nobs:,}"
            f"{', over all groups,' * subject.several} moved by more than a hundredth of a bandwidth."
        )
    elif first.estimate.solution.kernel_weights is not None:
        weights = np.concatenate([fit.relative_weights for fit in analysis.facts])
        yield Text(
            f"This method moves no point. It changes their weights, here by factors from {weights.min():.2f} "
            f"to {weights.max():.2f}."
        )
    else:
        raise NotApplicable(f"The method {first.estimate.estimator.method!r} moves no points here.")
    if subject.several and moved:
        has_moved = [fit.movement and fit.movement.beyond(MOVED) for fit in analysis.facts]
        records = [cells if has_moved[j] else {} for j, cells in enumerate(analysis.records)]
        headings = ("n", "Moved", "Largest move", "Objective", "Converged")
        yield subject.table("The groups in which points moved, and the largest move in bandwidths", records, headings)
    elif not subject.several and (moved or not movements):
        yield Figure(lambda figure: draw_changes(figure.subplots(), first, analysis.name), "Each point's change.", 2.0)
        yield from _largest_moves(analysis)


def _largest_moves(analysis: Analysis) -> Blocks:
    [fit], write = analysis.facts, analysis.ruler
    if fit.movement is None:
        return
    before, after, sizes = fit.movement.before, fit.movement.after, fit.movement.bandwidths
    labels = fit.sample.rows.labels()
    moved = np.flatnonzero(sizes > MOVED)
    moved = moved[np.argsort(-sizes[moved], kind="stable")]
    distinct = moved[np.sort(np.unique(before[moved], return_index=True)[1])]  # one row for tied values
    rows = [
        [str(labels[j]), *map(write, (before[j], after[j], after[j] - before[j])), number(sizes[j], 3)]
        for j in distinct[:5]
    ]
    header = [str(labels.name or "Row"), "Observed", "Sharpened", "Shift", "Bandwidths"]
    yield TextTable("The largest moves", header, rows)


def unimodality(analysis: Analysis) -> Blocks:
    if not analysis.has_curves:
        raise NotApplicable("Point masses have no density.")
    subject, verdicts = analysis.subject, analysis.verdicts
    rejections = len(verdicts.rejected)
    outcome = "rejects that" if rejections else "does not reject that"
    if subject.several:
        outcome += f" in {counted(rejections, 'group') if rejections else 'any group'}, after Holm's adjustment"
    text = "Modes are counted on the curves themselves."
    if verdicts.tests:
        text += (
            f" Whether the population has {analysis.on_scale('one mode')} is a separate question, and at the 5% level "
            f"the test {outcome}. The dip is the distance from the sample's distribution to the nearest unimodal one. "
            "A small p-value is evidence of more than one mode; a large one does not prove that there is only one."
        )
    yield Text(text + " These tests say nothing of differences between groups." * subject.several)
    records = []
    for j, fit in enumerate(analysis.facts):
        curves = {"Estimate": fit.density, "No shape imposed": fit.estimate.unsharpened, "Ordinary KDE": fit.kde}
        if analysis.is_discrete:
            curves = {"Estimate": fit.density, "Raw frequencies": fit.kde}
        record = {label: f"{len(curve.modes):,}" for label, curve in curves.items()}
        if test := verdicts.tests.get(j):
            record |= {"Dip": number(test.statistic, 3), "p, test of one mode": p_value(test.pvalue)}
        if subject.several:
            record |= {"Adjusted p, one mode": p_value(verdicts.adjusted[j])} if test else {}
        else:
            for label, curve in curves.items():
                record[label] += f" (at {joined(map(analysis.ruler, curve.modes), 6)})" * fit.has_curve
            if rejections:
                record["Least number of modes not rejected"] = str(analysis.peak_counts[j])
        records.append(record)
    yield subject.table("The number of modes of each curve, and the test of unimodality", records)
    yield from notes(analysis.test_notes())


def _draw_agreement(analysis: Analysis, page: range, columns: int, figure: Any) -> None:
    if analysis.subject.several:
        axes = panels(figure, analysis.subject.by, [analysis.subject.labels[j] for j in page], columns)
        label_figure(figure, "Quantile of the estimate", "Quantile of the data")
    else:
        *axes, beside = figure.subplots(1, 2)
        label_axes(axes[0], "Quantile of the estimate", "Quantile of the data")
        draw_probabilities(beside, analysis.facts[0])
    for ax, j in zip(axes, page, strict=True):
        draw_quantiles(ax, analysis.facts[j], 6 if columns == 2 else 4)
        if columns > 3:  # too small for numbers
            ax.set(xticks=[], yticks=[])
        elif columns == 3 and len(analysis.ruler(ax.get_ylim()[1])) > 7:  # they would repeat those below
            ax.set_yticks([])


def qq(analysis: Analysis) -> Blocks:
    several, count = analysis.subject.several, len(analysis.fits)
    for page, which in analysis.subject.pages(_MOST_SMALL_PANELS):
        columns, height = (2, 2.0) if count <= 2 else (3, 1.5) if count <= 6 else (5, 1.05)
        caption = (
            f"Q–Q plots{which}." if several else "The Q–Q plot (left) shows the tails, and the P–P plot the middle."
        )
        yield Figure(
            partial(_draw_agreement, analysis, page, columns),
            caption + " Points on the diagonal show agreement between the estimate and the data." * (not page[0]),
            0.45 + height * math.ceil(len(page) / columns),
        )
