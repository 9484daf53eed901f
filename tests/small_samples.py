"""Samples of 3 to 60 rows in every kind of recording, each from a seed.

    python -m tests.small_samples [count]

fits 20,000 of them, and prints any that raise another error than `ShapedensError` or have a wild median.
"""

import collections
import faulthandler
import sys
import warnings

import numpy as np
from scipy import stats

import shapedens as sd
from tests.recordings import CENSORINGS, heaped, significant

TRUTHS = [stats.norm(), stats.gamma(2, scale=10), stats.lognorm(2), stats.cauchy(), stats.uniform()]


def current_status(x, visits):
    return sd.Surv(np.where(x <= visits, -np.inf, visits), np.where(x <= visits, visits, np.inf), type="interval2")


def _delayed(x, other, rng):
    return {"data": sd.Surv(np.minimum(x, other), np.maximum(x, other), rng.random(len(x)) < 0.7)}


# Each takes two samples from one truth, and gives the arguments of a fit.
KINDS = {
    "plain": lambda x, _, rng: {"data": x},
    "current status": lambda x, other, rng: {"data": current_status(x, other)},
    "delayed entry": _delayed,
    "rounded": lambda x, _, rng: {"data": (x / np.ptp(x) * rng.integers(2, 30)).round(), "discrete": False},
    "whole numbers": lambda x, _, rng: {"data": ((x - x.min()) / np.ptp(x) * rng.integers(1, 30)).round()},
    "heaped": lambda x, _, rng: {"data": heaped(x / np.ptp(x) * 60, rng, {5: 0.3, 10: 0.3})},
    "zeros": lambda x, _, rng: {"data": x * (rng.random(len(x)) < rng.random())},
    "counts": lambda x, _, rng: {"data": x, "counts": rng.integers(1, 10 ** rng.integers(1, 16), len(x))},
    "weights": lambda x, _, rng: {"data": x, "weights": rng.lognormal(0, 3, len(x))},
    "clusters": lambda x, _, rng: {"data": x, "cluster": rng.integers(rng.integers(3, 20), size=len(x))},
    "capped": lambda x, _, rng: {"data": rng.choice(x, len(x)).clip(max=np.quantile(x, 0.7))},
    "significant digits": lambda x, _, rng: {"data": significant(x, rng.integers(1, 3))},
}


def small_sample(seed):
    rng, truth = np.random.default_rng(seed), TRUTHS[seed % len(TRUTHS)]
    kind, size = [*KINDS, *CENSORINGS][seed // len(TRUTHS) % (len(KINDS) + len(CENSORINGS))], rng.integers(3, 61)
    if kind in CENSORINGS:
        return {"data": CENSORINGS[kind](truth, size, rng)}
    return KINDS[kind](*truth.ppf(rng.random((2, size))), rng)


def outcome(given):
    """ "refused", "wild" if the median lies more than ten ranges from the data, or else "fitted"."""
    data = given["data"]
    known = np.r_[data.low, data.high] if hasattr(data, "low") else data
    known = known[np.isfinite(known)]
    try:
        with warnings.catch_warnings(action="ignore", category=sd.ShapedensWarning):
            median = sd.fit_shape_constrained(**given).median()
    except sd.ShapedensError:
        return "refused"
    return "fitted" if known.min() - 10 * np.ptp(known) <= median <= known.max() + 10 * np.ptp(known) else "wild"


if __name__ == "__main__":
    tally = collections.Counter()
    for seed in range(int(sys.argv[1]) if len(sys.argv) > 1 else 20_000):
        faulthandler.dump_traceback_later(120, exit=True)  # a hang in compiled code ignores signals
        try:
            found = outcome(small_sample(seed))
        except Exception as error:
            found = repr(error)[:100]
        tally[found] += 1
        if found not in ("fitted", "refused") and tally[found] < 5:
            print(seed, found)
    print(dict(tally))
