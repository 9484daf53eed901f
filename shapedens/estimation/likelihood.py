"""How likely a sample is under a density."""

from shapedens.data.sample import Sample
from shapedens.densities.base import Density


def log_likelihood(density: Density, sample: Sample) -> float:
    logs = density.logpdf(sample.values)
    return float(logs.sum() if sample.weights is None else logs @ sample.weights)
