"""How likely a sample is under a density."""

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.data.observations import Observations
from shapedens.data.sample import Sample
from shapedens.densities.base import Density


def log_likelihood(density: Density, sample: Sample) -> float:
    """The sum over observations, with weights of mean 1. An atom or an interval counts by its probability."""
    rows = sample.rows
    if sample.recording.is_discrete:
        return float(density.logscore(rows.cells.low) @ rows.cells.masses)
    logs = row_log_likelihoods(density, rows)
    return float(logs.sum() if rows.weights is None else logs @ rows.weights) * (sample.nobs / len(sample))


def row_log_likelihoods(density: Density, rows: Observations) -> Floats:
    logs = density.logscore(rows.values)
    if not rows.is_exact:
        curve, wide = density.univariate("Censoring"), np.less(*rows.ends)
        logs[wide] = log_probabilities(*((curve.cdf(end[wide]), curve.sf(end[wide])) for end in rows.ends))
    return logs


def log_probabilities(low: tuple[Floats, Floats], high: tuple[Floats, Floats]) -> Floats:
    """Of intervals, from the shares below and above each end. The nearer tail keeps the digits."""
    with np.errstate(divide="ignore"):
        return np.log(np.where(high[0] < 0.5, high[0] - low[0], low[1] - high[1]).clip(0))
