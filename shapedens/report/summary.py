"""The tables of a summary, which reports use too."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from shapedens.densities.base import weighted_moments
from shapedens.report.facts import group_row
from shapedens.report.findings import Findings
from shapedens.report.labels import dropped_text, mode_of, named, shape_of, shared_ruler
from shapedens.report.tables import Summary, Table
from shapedens.report.verdicts import Verdict, judge_unimodality
from shapedens.report.wording import Ruler, about, joined, number, p_value, percent
from shapedens.results.fit import SEED, Fit, log_likelihood
from shapedens.results.grouped import GroupedFit, fits_of, group_label

QUANTILES = (0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99)
Rows = Iterator[tuple[str, str]]


def summarise_fit(fit: Fit) -> Summary:
    [verdict] = judge_unimodality([fit], SEED)
    rows = [*data_rows(fit), *method_rows(fit), *solution_rows(fit), *mode_rows(fit), *movement_rows(fit)]
    if verdict.test:
        rows.append(("Test of unimodality", verdict_text(verdict)))
    tables = [
        Table("The fit", None, rows),
        column_table(fit) if fit.facts.is_joint else distribution_table(fit),
    ]
    findings = list(Findings(fit, fit.sample.name, [verdict]))
    notes = [*fit_notes([fit]), *verdict_notes([fit], [verdict])]
    return Summary(title_of(fit, fit.sample.name), fit.call.text(), tables, findings, notes)


def summarise_groups(groups: GroupedFit) -> Summary:
    fits, name = list(groups.values()), groups.first.sample.name
    verdicts = judge_unimodality(fits, SEED)
    tables = [
        Table("The fits", None, [*data_rows(groups), *method_rows(groups.first)]),
        group_table(groups, verdicts),
    ]
    notes = [*group_notes(groups), *fit_notes(fits), *verdict_notes(fits, verdicts)]
    return Summary(title_of(groups, name), groups.call.text(), tables, list(Findings(groups, name, verdicts)), notes)


def title_of(result: Fit | GroupedFit, name: str) -> str:
    title = f"{'Joint density' if fits_of(result)[0].facts.is_joint else 'Density'} of {name}"
    if isinstance(result, GroupedFit):
        return f"{title} by {result.by}"
    return title + ("" if result.call.group is None else f" in group {named(result.call.group)}")


def data_rows(result: Fit | GroupedFit) -> Rows:
    fits = fits_of(result)
    yield "Observations", f"{result.nobs:,}"
    yield "Rows dropped", dropped_text(result) or "0"
    if isinstance(result, GroupedFit):
        yield "Groups", f"{len(result):,}"
    if any(fit.sample.weights is not None for fit in fits):
        yield "Effective size with weights", f"{sum(fit.sample.n_effective for fit in fits):,.1f}"


def method_rows(fit: Fit) -> Rows:
    estimator = fit.estimate.estimator
    yield "Constraint", shape_of(fit)
    yield "Method", estimator.method
    if estimator.objective is not None:
        yield "Objective", estimator.objective.name


def solution_rows(fit: Fit) -> Rows:
    estimate = fit.estimate
    if estimate.bandwidth is not None:
        adjust = estimate.estimator.adjust
        origin = (f"rule: {estimate.bandwidth.rule}" if estimate.bandwidth.rule else "given") + (
            f", times {adjust:g}" if adjust != 1 else ""
        )
        yield (
            f"Bandwidth{' (log scale)' if estimate._working else ''}",
            f"{number(estimate.bandwidth.value)} ({origin})",
        )
    if fit.objective_value is not None:
        yield "Objective value", number(fit.objective_value)
    yield "Converged", "yes" if fit.converged else "no"
    for label, value in estimate.solution.details.items():
        yield label, number(value) if isinstance(value, float) else str(value)
    yield (
        "Log-likelihood",
        f"{_loglik(fit.loglik)} (KDE: {_loglik(log_likelihood(fit.unsharpened, fit.sample))})",
    )


def _loglik(value: float) -> str:
    return f"{value:.2f}" if abs(value) < 1e9 else number(value)


def mode_rows(fit: Fit) -> Rows:
    yield "Mode", mode_of(fit)
    if fit.facts.is_joint:
        return
    scales = [("Number of modes", fit.estimate), ("Modes on the log scale", fit.estimate._working)]
    for label, estimate in scales:
        if estimate is not None:
            yield label, f"{len(estimate.density.modes):,} (KDE: {len(estimate.unsharpened.modes):,})"


def movement_rows(fit: Fit) -> Rows:
    movement, write = fit.facts.movement, None if fit.facts.is_joint else fit.facts.ruler
    if movement is None or write is None:
        return
    yield "Points moved", f"{int(movement.moved.sum()):,} of {fit.nobs:,}"
    if movement.moved.any():
        distances = np.abs(movement.after - movement.before)
        for label, measure in (("Median move", np.median), ("Largest move", np.max)):
            distance, bandwidths = (float(measure(x[movement.moved])) for x in (distances, movement.bandwidths))
            yield label, f"{number(distance)} ({number(bandwidths, 2)} bandwidths)"


def distribution_table(fit: Fit) -> Table:
    facts, write, size = fit.facts, fit.facts.ruler, fit.sample.n_effective
    mean, deviation, *shape = weighted_moments(fit.sample.values, fit.sample.weights)
    observed = (mean, deviation * math.sqrt(size / (size - 1)) if size > 1 else math.nan, *shape)
    moments = zip(facts.density.moments(), facts.kde.moments(), observed, strict=True)
    ratio = Ruler(10.0)
    measures = [
        ("Mean", write),
        ("Standard deviation", write),
        ("Skewness", ratio),
        ("Excess kurtosis", ratio),
    ]
    rows = [[label, *map(form, values)] for (label, form), values in zip(measures, moments, strict=True)]
    quantiles = zip(fit.ppf(QUANTILES), facts.kde.ppf(QUANTILES), facts.sample.quantile(QUANTILES), strict=True)
    for level, values in zip(QUANTILES, quantiles, strict=True):
        rows.append(["Median" if level == 0.5 else f"{percent(level)} quantile", *map(write, values)])
    return Table("Moments and quantiles", ["", "Estimate", "KDE", "Sample"], rows)


def column_table(fit: Fit) -> Table:
    """The sample, a row for each of its columns."""
    rows = []
    for name, column in zip(fit.sample.names, fit.sample.values.reshape(fit.nobs, -1).T, strict=True):
        write = Ruler(float(column.std()), float(column.mean())) if fit.facts.is_joint else fit.facts.ruler
        places = fit.sample.with_values(column).quantile([0, 0.25, 0.5, 0.75, 1])
        rows.append([name, *map(write, places), write(np.average(column, weights=fit.sample.weights))])
    return Table("The sample", ["", "Minimum", "25%", "Median", "75%", "Maximum", "Mean"], rows)


def group_table(groups: GroupedFit, verdicts: Sequence[Verdict], headings: Sequence[str] | None = None) -> Table:
    """A row for each group, with those of `headings` that apply."""
    fits = list(groups.values())
    write = number if groups.first.facts.is_joint else shared_ruler(fits)
    records = []
    for fit, verdict in zip(fits, verdicts or [Verdict()] * len(fits), strict=True):
        row = group_row(fit)
        record = {"n": f"{fit.nobs:,}", "Dropped": f"{row['dropped']:,}"}
        record["Mode"] = mode_of(fit) if fit.facts.is_joint else write(fit.mode)
        places = {"Mean": "mean", "SD": "std", "25%": "q25", "Median": "median", "75%": "q75"}
        record |= {heading: write(row[name]) for heading, name in places.items() if name in row}
        sizes = {"Bandwidth": "bandwidth", "Kappa": "kappa", "Objective": "objective_value"}
        record |= {heading: number(row[name], 3) for heading, name in sizes.items() if name in row}
        counts = {"Modes": "modes", "KDE modes": "unsharpened_modes", "Moved": "moved"}
        record |= {heading: f"{row[name]:,}" for heading, name in counts.items() if name in row}
        if "largest_move" in row:
            record["Largest move"] = (
                f"{row['largest_move']:.2f}" if row["largest_move"] < 1e4 else number(row["largest_move"], 2)
            )
        record |= {"Log-likelihood": _loglik(fit.loglik), "Converged": "yes" if fit.converged else "no"}
        if verdict.test:
            record |= {"Dip": number(verdict.test.statistic, 3), "p": p_value(verdict.test.pvalue)}
            record["Holm p"] = p_value(verdict.adjusted)
        records.append(record)
    headings = headings or (
        "n",
        "Mode",
        "Median",
        "Mean",
        "SD",
        "Bandwidth",
        "Kappa",
        "KDE modes",
        "Moved",
        "Holm p",
    )
    shown = [heading for heading in headings if any(heading in record for record in records)]
    rows = [
        [group_label(key), *(record.get(heading, "n/a") for heading in shown)]
        for key, record in zip(groups, records, strict=True)
    ]
    return Table("The groups", [", ".join(groups.factors), *shown], rows)


def merged(notes: Iterable[tuple[Fit, Iterable[str]]], n_fits: int) -> list[str]:
    """Each fit's sentences. Those that differ only in their figures are given once, with their groups."""
    kinds: dict[str, list[tuple[Fit, str]]] = {}
    for fit, sentences in notes:
        for sentence in sentences:
            kinds.setdefault(re.sub(r"\d[\d.,e+-]*", "0", sentence), []).append((fit, sentence))
    result = []
    for cases in kinds.values():
        sentence, labels = cases[0][1], [named(fit.call.group) for fit, _ in cases]
        if any(other != sentence for _, other in cases):
            sentence = f"{sentence} (The figures are for group {labels[0]}; likewise for {joined(labels[1:])}.)"
        elif len(cases) < n_fits:
            sentence = f"{sentence} (Group{'s' * (len(cases) > 1)} {joined(labels)}.)"
        result.append(sentence)
    return result


def fit_notes(fits: Sequence[Fit]) -> list[str]:
    """What the bandwidth rule and the solver have to say."""

    def notes(fit: Fit) -> tuple[str, ...]:
        bandwidth = fit.estimate.bandwidth
        return (*(bandwidth.notes if bandwidth else ()), *fit.estimate.solution.notes)

    return merged(((fit, notes(fit)) for fit in fits), len(fits))


def group_notes(groups: GroupedFit) -> list[str]:
    notes = [f"{groups.by} {named(key)} was left out. {why}" for key, why in groups.skipped.items()]
    for factor in groups.factors:
        if empty := [str(level) for name, level in groups.unused if name == factor]:
            notes.append(f"No rows have {factor} {joined(empty)}.")
    return notes


def verdict_text(verdict: Verdict) -> str:
    test = verdict.test
    return f"p = {p_value(test.pvalue)} (dip {number(test.statistic, 3)}, {test.n_boot:,} resamples)"


def verdict_notes(fits: Sequence[Fit], verdicts: Sequence[Verdict]) -> list[str]:
    def notes(verdict: Verdict) -> list[str]:
        if verdict.test is None:
            return [f"Unimodality was not tested. {verdict.reason}"]
        return about("test", verdict.test.notes)

    return merged(zip(fits, map(notes, verdicts), strict=True), len(fits))
