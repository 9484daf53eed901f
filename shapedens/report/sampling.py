"""How the rows were sampled, in words."""

from collections.abc import Iterator
from typing import Any

from shapedens.report.subject import Subject
from shapedens.report.tables import Finding
from shapedens.report.wording import counted


def design_words(subject: Subject[Any]) -> str:
    designs = [fit.sample.design for fit in subject.fits]
    clusters, strata = designs[0].extent(designs)
    return (counted(clusters, "cluster") if clusters else "independent rows") + f" in {strata:,} strata" * (strata > 1)


def design_effect(subject: Subject[Any]) -> str:
    """On the mean of the last column: a figure, its range over the groups, or nothing for independent rows."""
    samples = [fit.sample for fit in subject.fits]
    found = (each.design.effect_on_mean(each.rows.values.reshape(len(each), -1)[:, -1]) for each in samples)
    effects = [effect for effect in found if effect is not None]
    return " to ".join(dict.fromkeys(f"{effect(effects):,.2f}" for effect in (min, max))) if effects else ""


def design_sentence(subject: Subject[Any]) -> str:
    if not (effect := design_effect(subject)):
        return "The rows were taken as independent."
    return (
        f"The sample is of {design_words(subject)}, and every interval and test allows for that. The mean has "
        f"{effect} times the variance that a simple random sample of this size would give it (the design effect)."
    )


def design_cautions(subject: Subject[Any]) -> Iterator[Finding]:
    if few := [j for j, fit in enumerate(subject.fits) if fit.sample.design.has_few_clusters]:
        text = f"There are few clusters{subject.where(few)}, so intervals are wide and may not hold their level."
        yield Finding(text, caution=True)
