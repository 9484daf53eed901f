"""What a report on times to an event adds: the events, and the numbers still at risk."""

import numpy as np

from shapedens.report.blocks import Blocks
from shapedens.report.column.analysis import Analysis
from shapedens.report.column.facts import Facts
from shapedens.report.tables import TextTable
from shapedens.report.wording import as_recorded, round_places


def is_survival(analysis: Analysis) -> bool:
    """Whether some rows are right-censored or entered late, and none is censored otherwise."""
    rows = [fit.sample.rows for fit in analysis.facts]
    is_followed = any(not each.is_exact or each.entry is not None for each in rows)
    return is_followed and all(fit.unsmoothed_name == "Kaplan–Meier" for fit in analysis.facts)


def events(fit: Facts) -> int:
    return int(fit.counts @ np.equal(*fit.sample.rows.ends))


def _at_risk(fit: Facts, time: float) -> int:
    rows = fit.sample.rows
    return int(fit.counts @ ((rows.ends[0] >= time) & (rows.entry is None or rows.entry < time)))


def follow_up_table(analysis: Analysis) -> Blocks:
    if not is_survival(analysis):
        return
    fits, subject = analysis.facts[: len(analysis.subject.shown)], analysis.subject
    exits = np.concatenate([fit.sample.rows.ends[0] for fit in fits])
    times = round_places(0 if fits[0].sample.rows.entry is None else exits.min(), exits.max(), 6)
    rows = [
        [label if subject.factors else "All"]
        + [f"{count:,}" for count in (events(fit), fit.sample.nobs - events(fit), *(_at_risk(fit, t) for t in times))]
        for label, fit in zip(subject.labels, fits, strict=False)
    ]
    header = [", ".join(subject.factors), "Events", "Censored", *(f"At {as_recorded(time)}" for time in times)]
    yield TextTable(f"Events, and the numbers at risk over {analysis.name}", header, rows)
