"""The sections of a report on one fit. A section that does not apply raises an error that says why."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from shapedens.base.errors import ShapedensError
from shapedens.inference.band import Band
from shapedens.inference.risk import MiseComparison
from shapedens.report import figures
from shapedens.report.analysis import Analysis
from shapedens.report.blocks import Block, Figure, Items, Text
from shapedens.report.findings import Findings
from shapedens.report.labels import dropped_rows, dropped_text, shape_of
from shapedens.report.summary import (
    column_table,
    distribution_table,
    fit_notes,
    method_rows,
    mode_rows,
    solution_rows,
    verdict_text,
)
from shapedens.report.tables import Finding, Table
from shapedens.report.wording import about, counted, joined, number, percent

MISE_MEANING = (
    "The mean integrated squared error (MISE) is the squared distance between an estimate and the true "
    "density, averaged over samples; lower is better. "
)
TEST_MEANING = (
    "The dip is the distance from the sample's distribution to the nearest unimodal one, and a small "
    "p-value is evidence of more than one mode. A large one does not prove that there is only one."
)
QQ_MEANING = "Points on the diagonal show agreement between the estimate and the data."


def findings(analysis: Analysis) -> Iterator[Block]:
    outside = [isinstance(band, Band) and band.contradicted for band in analysis.bands]
    items = list(Findings(analysis.result, analysis.name, analysis.verdicts, outside))
    if len(analysis.fits) == 1:
        [fit], [interval] = analysis.fits, analysis.intervals
        if not isinstance(interval, str) and len(fit.modes) == 1 and not (analysis.verdicts[0].rejects or outside[0]):
            low, high = map(fit.facts.ruler, interval)
            more = f" A {percent(analysis.level)} confidence interval for the peak runs from {low} to {high}."
            items[0] = replace(items[0], text=items[0].text + more)
        if "mise" in analysis.sections and not isinstance(risk := analysis.risks[0], str):
            items.append(Finding(_risk_finding(risk)))
    yield Items(items, "findings")


def _risk_finding(risk: MiseComparison) -> str:
    if abs(risk.ratio - 1) <= max(2 * risk.ratio_se, 0.005):
        comparison = "about the same as"
    else:
        comparison = f"{percent(abs(risk.ratio - 1))} {'lower' if risk.ratio < 1 else 'higher'} than"
    text = f"In simulations from the estimate, its mean integrated squared error is {comparison} the ordinary KDE's."
    if risk.cv_difference is not None and risk.cv_se is not None and risk.cv_difference > 2 * risk.cv_se:
        return f"{text} That assumes the constraint; cross-validation, which does not, favours the KDE."
    return f"{text} That assumes the constraint."


def rows_used(analysis: Analysis) -> str:
    result, dropped = analysis.result, dropped_rows(analysis.result)
    if dropped:
        losses = dropped_text(result)
        text = (
            f"The data have {result.nobs + sum(dropped.values()):,} rows, of which {result.nobs:,} were "
            f"used. Dropped: {losses}."
        )
    else:
        text = f"All {result.nobs:,} rows were used; none was dropped."
    if any(fit.sample.weights is not None for fit in analysis.fits):
        size = sum(fit.sample.n_effective for fit in analysis.fits)
        text += f" Sampling weights apply throughout, and give an effective sample size of {size:,.1f}."
    return text


def data(analysis: Analysis) -> Iterator[Block]:
    [fit] = analysis.fits
    distinct = len(np.unique(fit.sample.values, axis=0) if fit.facts.is_joint else np.unique(fit.sample.values))
    yield Text(
        rows_used(analysis)
        + (
            f" They hold {distinct:,} distinct {'points' if fit.facts.is_joint else 'values'}."
            if distinct < fit.nobs
            else ""
        )
    )
    table = column_table(fit)
    yield table if fit.facts.is_joint else replace(table, rows=[[analysis.name, *table.rows[0][1:]]])


def estimate(analysis: Analysis) -> Iterator[Block]:
    [fit], [band] = analysis.fits, analysis.bands
    if not fit.facts.is_joint:
        caption = (
            f"The estimated density of {analysis.name}, constrained to be {shape_of(fit)}, with the ordinary "
            "KDE and the data."
        )
        if isinstance(band, Band):
            low, high = map(fit.facts.ruler, band.calibrated)
            caption += (
                f" With {percent(band.level)} confidence, the whole true density from {low} to {high} lies "
                "inside the band. The band is paler beyond that range, where its level is not calibrated."
            )
        yield Figure(figures.estimate(fit, band, analysis.name), caption)
    elif len(fit.sample.names) == 2:
        yield Figure(figures.joint(fit, "contour"), f"Contours of the estimated density of {analysis.name}.")
    else:
        yield Text("A density of more than two columns cannot be drawn.", "note")
    yield Table("The fit", None, [*method_rows(fit), *solution_rows(fit), *list(mode_rows(fit))[:1]])
    if not fit.facts.is_joint:
        yield distribution_table(fit)
    band_notes = about("band", band.notes) if isinstance(band, Band) else [f"There is no band: {band}"]
    yield from (Text(note, "note") for note in (*fit_notes([fit]), *band_notes))


def sharpening(analysis: Analysis) -> Iterator[Block]:
    [fit] = analysis.fits
    movement = fit.facts.movement
    if movement is None and fit.estimate.solution.kernel_weights is not None:
        weights = fit.facts.relative_weights
        yield Text(
            f"This method moves no point. It changes their weights, here by factors from {weights.min():.2f} "
            f"to {weights.max():.2f}."
        )
        yield Figure(figures.reweighting(fit, analysis.name), "The weight of each point after reweighting.")
        return
    if movement is None:
        raise ShapedensError(f"The method {fit.estimate.estimator.method!r} moves no points.")
    if not movement.moved.any():
        yield Text(
            "No point moved by more than a hundredth of a bandwidth."
            if movement.bandwidths.any()
            else "No point was moved."
        )
        return
    write, count = fit.facts.ruler, int(movement.moved.sum())
    yield Text(
        f"Sharpening shifts observations as little as it can until their kernel estimate is {shape_of(fit)}. "
        f"Here {count:,} of {fit.nobs:,} ({percent(count / fit.nobs)}) moved by more than a hundredth of a "
        "bandwidth."
    )
    yield Figure(
        figures.moves(fit, analysis.name),
        "How far each point moved. A negative shift is towards lower values.",
    )
    largest = np.argsort(-movement.bandwidths, kind="stable")[: min(count, 5)]
    rows = [
        [str(label), write(before), write(after), write(after - before), number(bandwidths, 3)]
        for label, before, after, bandwidths in zip(
            fit.sample.labels()[largest],
            movement.before[largest],
            movement.after[largest],
            movement.bandwidths[largest],
            strict=True,
        )
    ]
    label = str(getattr(fit.sample.index, "name", None) or "Row")
    yield Table("The largest moves", [label, "Observed", "Sharpened", "Shift", "Bandwidths"], rows)


def unimodality(analysis: Analysis) -> Iterator[Block]:
    [fit], [verdict] = analysis.fits, analysis.verdicts
    if fit.facts.is_joint:
        raise ShapedensError("The check and the test are for a density of one column.")
    check = fit.check_unimodality()
    curves = (("Estimate", check.modes), ("Ordinary KDE", check.unsharpened_modes))
    rows = [
        [label, f"{counted(len(modes), 'mode')}, at {joined(map(fit.facts.ruler, modes), 7)}"]
        for label, modes in curves
    ]
    if verdict.test is None:
        yield Text(f"The peaks were counted on the curves themselves. The data were not tested. {verdict.reason}")
    else:
        rows.append(["Test of the logs" if fit.estimate._working else "Test", verdict_text(verdict)])
        yield Text(
            "The peaks were counted on the curves themselves. Whether the population has one peak is a "
            "separate question, and at the 5% level the test "
            f"{'rejects' if verdict.rejects else 'does not reject'} that it has. " + TEST_MEANING
        )
    yield Table("Modes of the curves, and the test of unimodality", None, rows)
    yield from (Text(note, "note") for note in about("test", verdict.test.notes if verdict.test else ()))


def mise(analysis: Analysis) -> Iterator[Block]:
    [fit], [risk] = analysis.fits, analysis.risks
    if isinstance(risk, str):
        raise ShapedensError(risk)
    text = (
        f"{MISE_MEANING}Over {risk.n_sim - risk.failures:,} simulated samples, the estimate's MISE is "
        f"{risk.ratio:.3f} times the ordinary KDE's (standard error {risk.ratio_se:.3f})."
    )
    if risk.cv_difference is not None and risk.cv_se is not None:
        text += (
            f" Cross-validated on the data, its risk less the KDE's is {number(risk.cv_difference, 2)} "
            f"(standard error {number(risk.cv_se, 2)})."
        )
    yield Text(text)
    rows = []
    for key, label in figures.risk_labels(risk).items():
        own = risk.risks[key]
        parts = (f"{part:.2e}" for part in (own.mise, own.se, own.squared_bias, own.variance))
        rows.append([label, "n/a" if own.bandwidth is None else number(own.bandwidth), *parts])
    yield Table("MISE and its parts", ["", "Bandwidth", "MISE", "Standard error", "Squared bias", "Variance"], rows)
    yield Text(" ".join(risk.notes), "note")
    if not fit.facts.is_joint:
        yield Figure(
            figures.errors(fit, risk, analysis.name),
            "Where the error lies. The area under a curve is its MISE.",
        )


def qq(analysis: Analysis) -> Iterator[Block]:
    [fit] = analysis.fits
    if fit.facts.is_joint:
        raise ShapedensError("A joint density has no quantiles.")
    caption = f"The Q–Q plot (left) shows the tails, and the P–P plot (right) the middle. {QQ_MEANING}"
    if fit.facts.moved_far:
        caption += " Where they leave it, sharpening has moved the data."
    yield Figure(figures.quantiles(fit, analysis.name), caption)
