"""How fits and groups are referred to in tables and sentences."""

from collections.abc import Sequence

from shapedens.report.wording import Ruler, joined
from shapedens.results.fit import Fit
from shapedens.results.grouped import GroupedFit, fits_of, group_label


def named(key: object) -> str:
    """A group in a sentence; brackets keep the levels of one cell together."""
    return f"({group_label(key)})" if isinstance(key, tuple) else group_label(key)


def shape_of(fit: Fit) -> str:
    return fit.estimate.estimator.constraint.description + (" on the log scale" if fit.estimate._working else "")


def shared_ruler(fits: Sequence[Fit]) -> Ruler:
    """The finest of the groups' rulers, so that a column has one number of decimals."""
    return min((fit.facts.ruler for fit in fits), key=lambda ruler: ruler.spread)


def mode_of(fit: Fit) -> str:
    """The highest peak, with a coordinate for each column of a joint density."""
    if not fit.facts.is_joint:
        return fit.facts.ruler(fit.mode)
    places = [
        Ruler(spread, place)(place) for spread, place in zip(fit.sample.values.std(axis=0), fit.mode, strict=True)
    ]
    return f"({', '.join(places)})"


def dropped_rows(result: Fit | GroupedFit) -> dict[str, int]:
    """How many rows were not used, under words that say why."""
    samples = [fit.sample for fit in fits_of(result)]
    counts = {
        "with a missing value": sum(sample.n_missing for sample in samples),
        "with weight 0": sum(sample.n_weightless for sample in samples),
    }
    if isinstance(result, GroupedFit):
        counts["with a missing value"] += result.n_unassigned
        counts["in groups too small to fit"] = result.n_rows - result.nobs - sum(counts.values())
    return {why: count for why, count in counts.items() if count}


def dropped_text(result: Fit | GroupedFit) -> str:
    return joined(f"{count:,} {why}" for why, count in dropped_rows(result).items())
