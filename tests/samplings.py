"""Cluster samples and samples with delayed entry, with the distributions that they come from."""

import numpy as np
import pandas as pd
from scipy import stats

import shapedens as sd

MEAN_CLUSTER = 20


def clustered(truth, clusters, correlation, rng):
    """Sizes vary by 60% of their mean, and the correlation is that of the values' normal scores."""
    sizes = 1 + rng.gamma(2.5, MEAN_CLUSTER / 2.5, clusters).astype(int)
    cluster = np.arange(clusters).repeat(sizes)
    scores = correlation**0.5 * rng.normal(size=clusters)[cluster] + (1 - correlation) ** 0.5 * rng.normal(
        size=len(cluster)
    )
    between, within = cluster % 2, rng.integers(2, size=len(cluster))
    return pd.DataFrame(
        {"y": truth.ppf(stats.norm.cdf(scores)), "cluster": cluster, "between": between, "within": within}
    )


def paired(n, correlation, shift, rng):
    scores = correlation**0.5 * rng.normal(size=n) + (1 - correlation) ** 0.5 * rng.normal(size=(2, n))
    values = scores + np.array([[0], [shift]])
    return pd.DataFrame({"y": values.ravel(), "patient": np.tile(np.arange(n), 2), "visit": np.repeat([0, 1], n)})


def delayed(truth, n, rng):
    """Entries lie below the 60% quantile, a tenth of them at the start, and about 30% of the rows are censored."""
    levels, entries = rng.random(4 * n), rng.uniform(-0.07, 0.6, 4 * n).clip(0)
    levels, entries = (column[levels > entries][:n] for column in (levels, entries))
    limits = entries + (1 - entries) * rng.random(n) ** (3 / 7)
    return sd.Surv(truth.ppf(entries), truth.ppf(np.minimum(levels, limits)), levels <= limits)


def product_limit(entry, time, event):
    """The event times and the survival after each, by the textbook's loop."""
    times = np.unique(time[event])
    hazards = [np.sum((time == t) & event) / np.sum((entry < t) & (time >= t)) for t in times]
    return times, np.cumprod(1 - np.array(hazards))
