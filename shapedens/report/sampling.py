"""How the rows were sampled, in words."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from shapedens.data.sampling.clusters import ClusterDesign
from shapedens.report.subject import Subject
from shapedens.report.tables import Finding
from shapedens.report.wording import counted

_FEW_DEGREES = 9


def _designs(subject: Subject[Any]) -> list[ClusterDesign]:
    return [fit.sample.design for fit in subject.fits if isinstance(fit.sample.design, ClusterDesign)]


def design_words(subject: Subject[Any]) -> str:
    if not (designs := _designs(subject)):
        return "independent rows"
    units, is_used = designs[0].units, np.any([design.unit_shares for design in designs], axis=0)
    strata = len(np.unique(units.stratum[is_used]))
    words = counted(int(is_used.sum()), "cluster") if units.are_clusters else "independent rows"
    return words + f" in {strata:,} strata" * (strata > 1)


def design_effect(subject: Subject[Any]) -> str:
    """On the mean of the last column: a figure, its range over the groups, or nothing for independent rows."""
    columns = (fit.sample.rows.values.reshape(len(fit.sample), -1)[:, -1] for fit in subject.fits)
    effects = [design.effect_on_mean(column) for design, column in zip(_designs(subject), columns, strict=False)]
    return " to ".join(dict.fromkeys(f"{effect(effects):,.2f}" for effect in (min, max))) if effects else ""


def design_sentence(subject: Subject[Any]) -> str:
    if not (effect := design_effect(subject)):
        return "The rows were taken as independent."
    return (
        f"The sample is of {design_words(subject)}, and every interval and test allows for that. The mean has "
        f"{effect} times the variance that a simple random sample of this size would give it (the design effect)."
    )


def design_cautions(subject: Subject[Any]) -> Iterator[Finding]:
    designs = _designs(subject)
    if few := [j for j, design in enumerate(designs) if design.units.are_clusters and design.freedom < _FEW_DEGREES]:
        text = f"There are few clusters{subject.where(few)}, so intervals are wide and may not hold their level."
        yield Finding(text, caution=True)
