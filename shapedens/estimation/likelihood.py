"""How likely a sample is under a density."""

import numpy as np

from shapedens.data.sample import Sample
from shapedens.densities.base import Density


def log_likelihood(density: Density, sample: Sample) -> float:
    """The sum over observations, with weights of mean 1. An atom or an interval counts by its probability."""
    rows = sample.rows
    if sample.recording.is_discrete:
        return float(density.logscore(rows.cells.low) @ rows.cells.masses)
    with np.errstate(divide="ignore"):
        logs = density.logscore(rows.values)
        if not rows.is_exact:
            curve, wide = density.univariate("Censoring"), np.less(*rows.ends)
            low, high = (end[wide] for end in rows.ends)
            below = curve.cdf(high)
            logs[wide] = np.log(np.where(below < 0.5, below - curve.cdf(low), curve.sf(low) - curve.sf(high)).clip(0))
    return float(logs.sum() if rows.weights is None else logs @ rows.weights) * (sample.nobs / len(sample))
