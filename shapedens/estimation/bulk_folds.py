"""The folds by which a likelihood estimator chooses its roughness."""

import numpy as np

from shapedens.data.folds import Fold, folds
from shapedens.data.sample import Sample
from shapedens.densities.joint.frame import WILD, Frame
from shapedens.solvers.likelihood.orientation import orientation


def bulk_folds(sample: Sample, count: int) -> list[Fold]:
    """Folds of the sample without its wild values, moved and mirrored in a way that no tuning constant notices."""
    near = sample.rows.take(sample.points.order)
    columns = near.values.reshape(len(near), -1)
    inner = near.take(np.abs(Frame.around(columns).inward(columns)).max(axis=1) < WILD)
    if len(inner.points.tally.points) > sample.dim:
        near = inner
    signs = orientation(near.points.ordered, near.points.ordered_weights)
    turned = Sample(sample.recording.of(near)).with_columns(
        values=(near.values - np.median(near.values, axis=0)) * signs
    )
    return folds(turned, count) if len(near) >= 2 * sample.dim + 3 else []
