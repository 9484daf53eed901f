"""The sections of a report on groups."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from shapedens.base.errors import ShapedensError
from shapedens.report import figures
from shapedens.report.analysis import Analysis
from shapedens.report.blocks import Block, Figure, Text
from shapedens.report.labels import named, shape_of, shared_ruler
from shapedens.report.plot_groups import shared_view
from shapedens.report.sections import MISE_MEANING, QQ_MEANING, TEST_MEANING, rows_used
from shapedens.report.summary import fit_notes, group_notes, group_table, verdict_notes
from shapedens.report.tables import Table
from shapedens.report.wording import counted, joined, number, percent
from shapedens.results.grouped import GroupedFit, group_label

MAX_OVERLAID = 7


def _groups(analysis: Analysis) -> GroupedFit:
    return cast(GroupedFit, analysis.result)


def _table(analysis: Analysis, caption: str, *headings: str) -> Table:
    verdicts = analysis.verdicts if "p" in headings else ()
    return replace(group_table(_groups(analysis), verdicts, headings), caption=caption)


def _pages(count: int, most: int) -> list[slice]:
    return [slice(start, start + most) for start in range(0, count, most)]


def _which(analysis: Analysis, page: slice) -> str:
    """Words such as ", groups 1 to 15 of 30", or nothing if the page has them all."""
    stop = min(page.stop, len(analysis.shown))
    return (
        ""
        if stop - page.start == len(analysis.fits)
        else f", groups {page.start + 1} to {stop} of {len(analysis.fits):,}"
    )


def _reasons(analysis: Analysis, outcomes: Sequence[object], what: str) -> Iterator[Block]:
    failed = [(fit, why) for fit, why in zip(analysis.shown, outcomes, strict=True) if isinstance(why, str)]
    if failed:
        where = "" if len(failed) == len(outcomes) else f" for {joined(named(fit.call.group) for fit, _ in failed)}"
        yield Text(f"There is no {what}{where}: {failed[0][1]}", "note")


def data(analysis: Analysis) -> Iterator[Block]:
    groups, sizes = _groups(analysis), [fit.nobs for fit in analysis.fits]
    size = f"{min(sizes):,}" if min(sizes) == max(sizes) else f"{min(sizes):,} to {max(sizes):,}"
    yield Text(
        f"{rows_used(analysis)} They fall into {counted(len(groups), 'group')} by {groups.by}, of {size} "
        "observations each."
    )
    if not groups.first.facts.is_joint:
        write = shared_ruler(analysis.fits)
        rows = [
            [
                group_label(key),
                f"{fit.nobs:,}",
                f"{fit.sample.n_missing + fit.sample.n_weightless:,}",
                *map(write, fit.facts.sample.quantile([0, 0.25, 0.5, 0.75, 1])),
            ]
            for key, fit in groups.items()
        ]
        header = [", ".join(groups.factors), "n", "Dropped", "Minimum", "25%", "Median", "75%", "Maximum"]
        yield Table(f"The samples of {analysis.name}", header, rows)
    yield from (Text(note, "note") for note in group_notes(groups)[:10])


def estimate(analysis: Analysis) -> Iterator[Block]:
    groups, name, shown = _groups(analysis), analysis.name, analysis.shown
    is_joint = groups.first.facts.is_joint
    if not is_joint and len(groups) <= MAX_OVERLAID:
        caption = f"The estimated densities of {name} by {groups.by}, each constrained to be {shape_of(groups.first)}."
        yield Figure(figures.overlay(groups, name), caption)
    elif not is_joint:
        caption = f"Where the estimated densities of {name} lie{_which(analysis, slice(0, len(shown)))}."
        yield Figure(figures.ranges(shown, groups.by, name), caption)
    if len(groups.first.sample.names) <= 2:
        view = None if is_joint else shared_view(shown)
        for page in _pages(len(shown), 6 if is_joint else 15):
            caption = f"Each group's estimate{_which(analysis, page)}."
            if is_joint:
                caption += " Dashed contours are the ordinary KDE's, and dots are the data."
            else:
                caption += (
                    f" With {percent(analysis.level)} confidence, a group's true density lies inside its "
                    "band over the central 90% of its data; the band is paler beyond. The estimate hides "
                    "the KDE where they agree."
                )
            yield Figure(figures.facets(shown[page], analysis.bands[page], groups.by, name, view), caption)
    table = _table(analysis, "The estimates", "Mode", "Median", "Mean", "SD", "Bandwidth", "Kappa", "Log-likelihood")
    yield _with_intervals(analysis, table)
    yield from _reasons(analysis, analysis.bands, "band")
    yield from (Text(note, "note") for note in fit_notes(analysis.fits))


def _with_intervals(analysis: Analysis, table: Table) -> Table:
    if len(analysis.shown) < len(analysis.fits) or all(isinstance(ends, str) for ends in analysis.intervals):
        return table
    write = shared_ruler(analysis.fits)
    cells = ["n/a" if isinstance(ends, str) else " to ".join(map(write, ends)) for ends in analysis.intervals]
    lines = [
        (table.header or (), f"{percent(analysis.level)} interval"),
        *zip(table.rows, cells, strict=True),
    ]
    header, *rows = [[*line[:2], cell, *line[2:]] for line, cell in lines]
    return Table("The estimates, with a confidence interval for each mode", header, rows)


def sharpening(analysis: Analysis) -> Iterator[Block]:
    first = analysis.fits[0]
    if first.facts.movement is None:
        raise ShapedensError(f"The method {first.estimate.estimator.method!r} moves no points.")
    yield Text(
        "Sharpening shifts observations as little as it can until their kernel estimate is "
        f"{shape_of(first)}. A point counts as moved if it shifts by more than a hundredth of a bandwidth."
    )
    caption = "Points moved in each group, and the largest move in bandwidths"
    yield _table(analysis, caption, "n", "Moved", "Largest move", "Objective", "Converged")


def unimodality(analysis: Analysis) -> Iterator[Block]:
    if analysis.fits[0].facts.is_joint:
        raise ShapedensError("The check and the test are for a density of one column.")
    tests = sum(verdict.test is not None for verdict in analysis.verdicts)
    rejections = sum(verdict.rejects for verdict in analysis.verdicts)
    yield Text(
        "The peaks were counted on the curves themselves, and each group's data were tested for more than "
        f"one. With Holm's adjustment for {counted(tests, 'test')}, unimodality is rejected at the 5% level "
        f"in {counted(rejections, 'group') if rejections else 'no group'}. {TEST_MEANING}"
    )
    yield _table(
        analysis,
        "Modes of the curves, and the tests of unimodality",
        "Modes",
        "KDE modes",
        "Dip",
        "p",
        "Holm p",
    )
    yield from (Text(note, "note") for note in verdict_notes(analysis.fits, analysis.verdicts))


def mise(analysis: Analysis) -> Iterator[Block]:
    done = [(fit, risk) for fit, risk in zip(analysis.shown, analysis.risks, strict=True) if not isinstance(risk, str)]
    if not done:
        raise ShapedensError(str(analysis.risks[0]))
    typical = np.exp(np.mean(np.log([risk.ratio for _, risk in done])))
    yield Text(
        f"{MISE_MEANING}Over {done[0][1].n_sim:,} simulated samples for each group, the estimate's MISE is "
        f"{typical:.3f} times the ordinary KDE's, as a geometric mean. The last two columns give the "
        "estimate's cross-validated risk less the KDE's."
    )
    rows = [
        [
            group_label(fit.call.group),
            *(f"{value:.2e}" for value in (risk.constrained, risk.unsharpened)),
            *(f"{value:.3f}" for value in (risk.ratio, risk.ratio_se)),
            *(
                "n/a" if value is None else f"{value:.1e}" if value else number(0)
                for value in (risk.cv_difference, risk.cv_se)
            ),
        ]
        for fit, risk in done
    ]
    header = [
        ", ".join(_groups(analysis).factors),
        "Estimate",
        "KDE",
        "Ratio",
        "Std. error",
        "CV difference",
        "Std. error",
    ]
    yield Table(f"MISE of the estimate and of the KDE{_which(analysis, slice(0, len(analysis.shown)))}", header, rows)
    yield Text(" ".join(done[0][1].notes), "note")
    yield from _reasons(analysis, analysis.risks, "comparison")


def qq(analysis: Analysis) -> Iterator[Block]:
    if analysis.fits[0].facts.is_joint:
        raise ShapedensError("A joint density has no quantiles.")
    for page in _pages(len(analysis.shown), 30):
        picture = figures.quantile_facets(analysis.shown[page], _groups(analysis).by, analysis.name)
        yield Figure(picture, f"Q–Q plots{_which(analysis, page)}. {QQ_MEANING}")
