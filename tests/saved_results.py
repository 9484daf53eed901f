"""A result of every kind, and the numbers that it must give again once it is loaded.

`python -m tests.saved_results` writes the file of any kind that has none in reference/saved, beside the numbers of the
original. Those files stand for what users have kept, so they are never written again.
"""

import json
import warnings
from collections.abc import Mapping
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import shapedens as sd

FOLDER = Path(__file__).parent / "reference" / "saved"


def table(n=80, seed=0):
    rng = np.random.default_rng(seed)
    x, y, limit = rng.uniform(1, 9, n), rng.gamma(3, 2, n), rng.uniform(4, 14, n)
    columns = {"x": x, "y": y, "z": x + rng.normal(size=n), "count": rng.poisson(2.5, n), "g": np.resize(["a", "b"], n)}
    columns |= {"spent": y * (rng.random(n) < 0.6), "time": np.minimum(y, limit), "event": y < limit}
    return pd.DataFrame(columns | {"two": 7.5 * (x > 4), "dead": rng.random(n) < x / 10})


def density(formula, constraint="unimodal", **options):
    return partial(sd.fit_shape_constrained, constraint=constraint, formula=formula, **options)


KINDS = {
    "default": density("y"),
    "combined": density("z", ["symmetric", "bell"]),
    "modes": density("x", [sd.Modes(2), sd.Bounded(0, 10)]),
    "tails": density("y", sd.MonotoneTails(0.2, None)),
    "log": density("y", "none", transform="log"),
    "fixed-bandwidth": density("y", bandwidth=0.9),
    "reflected": density("x", sd.Bounded(1, 9), bandwidth=1.5),
    "zeros": density("spent"),
    "point-masses": density("two"),
    "censored": density("Surv(time, event)"),
    "count": density("count"),
    "count-bell": density("count", "bell"),
    "count-fixed": density("count", bandwidth=1),
    "count-smooth": density("count", sd.Smooth()),
    "decreasing": density("y", "decreasing"),
    "increasing": density("y", sd.Increasing(40)),
    "log-concave": density("y", "log-concave"),
    "smooth": density("y", sd.Smooth()),
    "lipschitz": density("y", sd.Lipschitz(0.05)),
    "joint": density("x + z"),
    "joint-simplices": density("x + z", sd.Lipschitz(0.02)),
    "joint-cones": density("x + z", sd.Lipschitz(0.02), method="cones"),
    "groups": density("scale(y) ~ g + qcut(x, 2)"),
    "curve": partial(sd.fit_shape_regression, formula="z ~ x"),
    "curves": partial(sd.fit_shape_regression, formula="dead ~ log(x) | g"),
    "chart": partial(sd.fit_shape_centiles, formula="spent ~ center(x)"),
    "charts": partial(sd.fit_shape_centiles, formula="z ~ x | g"),
}


def numbers(result):
    """Under the name of each verb, as flat lists."""
    if isinstance(result, Mapping):
        return {f"{key}: {verb}": found for key, each in result.items() for verb, found in numbers(each).items()}
    t, q = np.array([-3, 0, 0.5, 1, 2, 3.3, 7.5, 12, 30]), np.array([1e-6, 0.03, 0.5, 0.9, 0.9999])
    if hasattr(result, "predict"):
        found = {"predict": result.predict(t), "derivative": result.derivative(t), "edf": result.edf}
    elif hasattr(result, "zscore"):
        found = {verb: getattr(result, verb)(t[:, None], t) for verb in ("cdf", "sf", "logpdf", "zscore")}
        found |= {"ppf": result.ppf(q[:, None], t), "rvs": result.rvs(t, rng=0)}
    elif np.ndim(result.mode):
        places = np.column_stack((t, t[:] + 0.3))
        found = {"logscore": result.logscore(places), "modes": result.modes, "rvs": result.rvs(4, rng=0)}
    else:
        found = {verb: getattr(result, verb)(t) for verb in ("pdf", "cdf", "sf", "logscore")}
        found |= {"ppf": result.ppf(q), "isf": result.isf(q), "modes": result.modes, "rvs": result.rvs(4, rng=0)}
        found |= {"stats": result.stats("mvsk"), "support": result.support(), "atoms": result.atoms}
        found |= {"loglik": result.loglik, "mode": result.mode}
    return {verb: np.ravel(values).tolist() for verb, values in (found | {"nobs": result.nobs}).items()}


def saved(result, path):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "A Lipschitz estimate has a corner")
        return result.save(path)


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for name, fit in KINDS.items():
        if not (FOLDER / f"{name}.json").exists():
            saved(result := fit(table()), FOLDER / f"{name}.json")
            (FOLDER / f"{name}.numbers").write_text(json.dumps(numbers(result)) + "\n")
