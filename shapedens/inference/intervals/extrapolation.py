"""Whether a figure lies beyond the data, so that it rests on the estimate's tail and not on any observation."""

import numpy as np

from shapedens.base.arrays import Floats, Mask
from shapedens.base.notes import Note, Topic
from shapedens.data.sample import Sample


def is_beyond_ranks(levels: Floats | float, nobs: int) -> Mask:
    """The extremes of n values stand at 1 / (n + 1) and n / (n + 1)."""
    return np.asarray(np.round(np.minimum(levels, 1 - levels) * (nobs + 1), 9) < 1)


def extremes(sample: Sample) -> tuple[float, float]:
    ends = np.r_[sample.rows.cells.low, sample.rows.cells.high]
    return ends.min(where=np.isfinite(ends), initial=np.inf), ends.max(where=np.isfinite(ends), initial=-np.inf)


def is_beyond_values(sample: Sample, place: float) -> bool:
    (least, greatest), margin = extremes(sample), sample.recording.step / 2
    return not least - margin <= place <= greatest + margin


def is_extrapolated_quantile(sample: Sample, level: float, place: float) -> bool:
    is_atom = place in sample.recording.atoms.points
    return is_beyond_values(sample, place) or (bool(is_beyond_ranks(level, sample.nobs)) and not is_atom)


def extrapolation_note(sample: Sample) -> Note:
    least, greatest = extremes(sample)
    return Topic.EXTRAPOLATION.note(
        f"This is an extrapolation beyond the data, {sample.nobs:,} values from {least:.6g} to {greatest:.6g}."
    )
