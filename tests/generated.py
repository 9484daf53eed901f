"""Seeded problems of the kinds that break density estimators."""

import json
from pathlib import Path

import numpy as np

import shapedens as sd
from shapedens.spec.constraints import as_constraint

REFERENCE = [json.loads(line) for line in (Path(__file__).parent / "reference/sharpening.jsonl").open()]

SAMPLERS = {
    "normal": lambda rng, n: rng.normal(size=n),
    "t3": lambda rng, n: rng.standard_t(3, n),
    "cauchy": lambda rng, n: rng.standard_cauchy(n),
    "lognormal": lambda rng, n: rng.lognormal(size=n),
    "pareto": lambda rng, n: rng.pareto(1, n),
    "uniform": lambda rng, n: rng.random(n),
    "ties": lambda rng, n: np.r_[0, 1, rng.poisson(4, n - 2)].astype(float),
    "clusters": lambda rng, n: rng.normal(size=n) + 10 ** rng.uniform(0.5, 3) * (rng.random(n) < rng.random()),
    "mirrored": lambda rng, n: np.r_[(half := rng.exponential(size=n // 2)), -half],
    "lattice": lambda rng, n: np.arange(n) * 1.0,
    "outlier": lambda rng, n: np.r_[rng.normal(size=n - 1), 10 ** rng.uniform(1, 12)],
}


def problem(seed, largest=300):
    """A sample of 2 to `largest` points at any scale, and a bandwidth of 0.05 to 5 times the usual one."""
    rng = np.random.default_rng(seed)
    sampler = list(SAMPLERS.values())[seed % len(SAMPLERS)]
    x = sampler(rng, round(2 * (largest / 2) ** rng.random()))
    x = rng.permutation(x) * rng.choice([-1, 1]) * 10 ** rng.uniform(-6, 6)
    return x, sd.select_bandwidth(x, "SJ") * 0.05 * 100 ** rng.random()


def shape(seed, x, bandwidth):
    """One of the kernel constraints or their combinations, with any places taken from the data."""
    rng = np.random.default_rng([seed, 1])
    low, high = x.min() - bandwidth * rng.choice([0, 0.5, 3]), x.max() + bandwidth * rng.choice([0, 0.5, 3])
    first, second = np.sort(np.quantile(x, rng.uniform(0.1, 0.9, 2)))
    second = max(second, first + 4 * bandwidth)
    choices = [
        "unimodal",
        sd.Unimodal(first),
        "bimodal",
        sd.Modes(3),
        sd.Modes(2, at=(first, second)),
        "bell",
        sd.Bell(strict=True),
        sd.Bell(inflections=(first, first + bandwidth * min(1.5 + len(x) / 4, 8))),
        "symmetric",
        ["symmetric", "unimodal"],
        [sd.Symmetric(first), "bimodal"],
        ["symmetric", sd.Modes(3)],
        ["symmetric", "bell"],
        ["symmetric", sd.Bounded(lower=low), "unimodal"],
        sd.MonotoneTails(),
        sd.MonotoneTails(left=None, right=0.6),
        [sd.MonotoneTails(0.25, 0.75), "bimodal"],
        [sd.MonotoneTails(), "symmetric"],
        [sd.MonotoneTails(), sd.Bounded(lower=low)],
        ["unimodal", sd.Bounded(lower=low)],
        ["unimodal", sd.Bounded(low, high)],
        [sd.Unimodal(high), sd.Bounded(upper=high)],
        ["bimodal", sd.Bounded(low, high)],
        ["bell", sd.Bounded(lower=low)],
        [sd.Bell(strict=True), sd.Bounded(upper=high)],
        ["bell", sd.Unimodal(first)],
    ]
    return choices[rng.integers(len(choices))]


def places_are_given(constraint):
    """Then weights alone may be unable to reach the shape: a mode cannot stand where there are no data."""
    parts = as_constraint(constraint).parts
    is_tied_to_a_bound = len({type(part) for part in parts} & {sd.Symmetric, sd.Bounded}) == 2
    options = ("mode", "at", "inflections", "center")
    return is_tied_to_a_bound or any(getattr(part, name, None) is not None for part in parts for name in options)
