"""Measure by simulation whether bands, mode intervals and tests hold their stated levels.

    python -m tests.benchmarks.calibration [bands] [unseen] [settings] [tests] [methods] [--samples N]

Each study prints a Markdown table of docs/calibration.md, and takes two or three minutes on two cores.
"""

import argparse
import zlib
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from scipy import stats

import shapedens as sd
from shapedens.inference.ise import as_density
from shapedens.inference.replicate import replicate

N_BOOT = 300


class NormalMixture:
    def __init__(self, shares, means, scales):
        self.shares, self.means, self.scales = map(np.array, (shares, means, scales))

    def rvs(self, size, rng):
        parts = rng.choice(len(self.shares), size, p=self.shares)
        return self.means[parts] + self.scales[parts] * rng.standard_normal(size)


OTHERS = {
    "gamma(2)": stats.gamma(2),
    "beta(2, 5)": stats.beta(2, 5),
    "Laplace": stats.laplace(),
    "Gumbel": stats.gumbel_r(),
    "Cauchy": stats.cauchy(),
    "half-normal": stats.halfnorm(),
    "trapezoid": stats.trapezoid(0.2, 0.8),
    "logistic": stats.logistic(),
    "Weibull(2)": stats.weibull_min(2),
    "t5": stats.t(5),
    "inverse gamma(5)": stats.invgamma(5),
    "beta(1.2, 1.2)": stats.beta(1.2, 1.2),
    "0.6 N(0, 1) + 0.4 N(3.2, 0.8²)": NormalMixture([0.6, 0.4], [0, 3.2], [1, 0.8]),
    "½ N(0, 1) + ½ N(2.6, 0.5²)": NormalMixture([0.5, 0.5], [0, 2.6], [1, 0.5]),
    "N(±1, 1)": NormalMixture([0.5, 0.5], [-1, 1], [1, 1]),
    "N(±1.5, 1)": NormalMixture([0.5, 0.5], [-1.5, 1.5], [1, 1]),
    "¾ N(0, 1) + ¼ N(2.5, 0.4²)": NormalMixture([0.75, 0.25], [0, 2.5], [1, 0.4]),
}


@dataclass(frozen=True)
class Case:
    density: str
    n: int
    setting: str = ""
    options: dict = field(default_factory=dict)  # for fit_shape_constrained
    step: float = 0  # to which the data are rounded
    weighted: bool = False

    @property
    def truth(self):
        return OTHERS[self.density] if self.density in OTHERS else sd.datasets.distribution(self.density)

    def draw(self, rng):
        """A sample and its weights. A weighted one takes values above the median at a quarter of the rate."""
        truth = self.truth
        source = truth if isinstance(truth, NormalMixture) else as_density(truth)
        x, weights = source.rvs(self.n * (3 if self.weighted else 1), rng), None
        if self.weighted:
            weights = np.where(x > truth.ppf(0.5), 4.0, 1.0)
            kept = np.flatnonzero(rng.random(len(x)) < 1 / weights)[: self.n]
            x, weights = x[kept], weights[kept]
        return (np.round(x / self.step) * self.step if self.step else x), weights

    def simulate(self, task, samples, n_jobs):
        seed = zlib.crc32(f"{self.density} {self.n} {self.setting}".encode())
        draws = replicate(task, samples, rng=seed, n_jobs=n_jobs, label=self.density)
        assert not draws.failures, draws.failures
        return np.array(draws.results, dtype=float)


def debiased_widths(x, places, rng):
    """Mean widths of the baseline: the kernel (3 − u²) φ(u) / 2 at 0.8 SJ, bootstrapped on the root scale."""
    h = 0.8 * sd.select_bandwidth(x, "SJ")
    u = (places - x[:, None]) / h
    kernels = (3 - u**2) * np.exp(-(u**2) / 2) / (2 * np.sqrt(2 * np.pi) * h * len(x))
    root = np.sqrt(kernels.sum(axis=0).clip(0))
    counts = rng.multinomial(len(x), np.full(len(x), 1 / len(x)), N_BOOT)
    deviations = np.abs(np.sqrt((counts @ kernels).clip(0)) - root)
    margins = np.quantile(deviations.max(axis=1), 0.95), np.quantile(deviations, 0.95, axis=0)
    return [np.mean((root + margin) ** 2 - (root - margin).clip(0) ** 2) for margin in margins]


def one_band(case, places, heights, mode, compare, _, rng):
    x, weights = case.draw(rng)
    fit = sd.fit_shape_constrained(x, weights=weights, **case.options)
    bands = [
        fit.confidence_band(kind=kind, at=places, n_boot=N_BOOT, rng=rng) for kind in ("simultaneous", "pointwise")
    ]
    together, apart = ((band.lower <= heights) & (heights <= band.upper) for band in bands)
    widths = [np.mean((band.upper - band.lower)[1:]) for band in bands]
    low, high = fit.mode_interval(n_boot=N_BOOT, rng=rng) if np.isfinite(mode) else (np.nan, np.nan)
    baseline = debiased_widths(x, places[1:], rng) if compare else [np.nan, np.nan]
    return [together[1:].all(), bands[0].contradicted, low <= mode <= high, *widths, *baseline, *apart]


def measure_bands(case, samples, n_jobs=1, compare=True):
    """Coverage of 95% bands at 100 places over the central 90% of the mass, and at a lower bound."""
    truth = case.truth
    bound = truth.ppf(0 if np.isfinite(truth.ppf(0)) else 0.05)
    places = np.r_[bound, np.linspace(*truth.ppf([0.05, 0.95]), 100)]
    quantiles = truth.ppf(np.linspace(1e-9, 0.999, 10_000))
    heights = truth.pdf(quantiles)
    has_mode = np.ptp(heights) > 0 and case.options.get("constraint") != "decreasing"
    mode = quantiles[heights.argmax()] if has_mode else np.nan
    task = partial(one_band, case, places, truth.pdf(places), mode, compare)
    means = case.simulate(task, samples, n_jobs).mean(axis=0)
    return {
        "Simultaneous": means[0],
        "Pointwise, mean": means[8:].mean(),
        "Pointwise, worst": means[8:].min(),
        "Width, simultaneous": means[3] / means[5],
        "Width, pointwise": means[4] / means[6],
        "At the bound": means[7] if case.setting.startswith(("Bounded", "decreasing")) else np.nan,
        "Mode interval": means[2] if has_mode else np.nan,
        "Contradicted": means[1],
    }


def one_test(case, method, _, rng):
    x, weights = case.draw(rng)
    return sd.unimodality_test(x, method, weights=weights, n_boot=199, rng=rng).pvalue


def rejection_rate(case, samples, n_jobs=1, method="sharpened"):
    return np.mean(case.simulate(partial(one_test, case, method), samples, n_jobs) <= 0.05)


CORE = [Case(name, n) for name in ("normal", "t3", "mixture", "lognormal") for n in (100, 500)]
UNSEEN = [
    Case("gamma(2)", 30),
    Case("gamma(2)", 250),
    Case("beta(2, 5)", 50),
    Case("Gumbel", 2000),
    Case("Laplace", 200),
    Case("half-normal", 150),
    Case("Cauchy", 300),
    Case("marron_wand_2", 70),
    Case("marron_wand_3", 200),
    Case("marron_wand_5", 200),
    Case("normal", 20_000),
]
BOUNDED = {"constraint": ["unimodal", sd.Bounded(lower=0)]}
SETTINGS = [
    Case("mixture", 200, "adjust=3", {"adjust": 3}),
    Case("normal", 100, "adjust=0.3", {"adjust": 0.3}),
    Case("lognormal", 200, 'transform="log"', {"transform": "log"}),
    Case("normal", 300, "weights of 1 and 4", weighted=True),
    Case("normal", 2000, "rounded to 0.5", step=0.5),
    Case("exponential", 100, "Bounded(lower=0)", BOUNDED),
    Case("exponential", 500, "Bounded(lower=0)", BOUNDED),
    Case("uniform", 200, "Bounded(0, 1)", {"constraint": sd.Bounded(0, 1)}),
    Case("t3", 200, "unimodal and symmetric", {"constraint": ["unimodal", "symmetric"]}),
    Case("marron_wand_8", 200, "bimodal", {"constraint": "bimodal"}),
    Case("exponential", 200, "decreasing", {"constraint": "decreasing"}),
    Case("gamma(2)", 200, "log-concave", {"constraint": "log-concave"}),
    Case("normal", 200, "Lipschitz(0.25)", {"constraint": sd.Lipschitz(0.25)}),
]
NULLS = [
    *CORE,
    *(Case(name, n) for name in ("uniform", "exponential") for n in (100, 500)),
    *(Case("normal", n, f"rounded to {step}", step=step) for step in (0.1, 0.5) for n in (100, 500)),
    Case("normal", 10_000, "rounded to 0.5", step=0.5),
    Case("normal", 300, "weights of 1 and 4", weighted=True),
    Case("gamma(2)", 30),
    Case("beta(2, 5)", 250),
    Case("Laplace", 200),
    Case("Gumbel", 5000),
    Case("N(±1, 1)", 200),
    Case("trapezoid", 200),
]
ALTERNATIVES = [Case("N(±1.5, 1)", 200), Case("¾ N(0, 1) + ¼ N(2.5, 0.4²)", 200)]
COMPARED = [Case(name, 200) for name in ("normal", "t3", "mixture", "lognormal", "uniform")] + ALTERNATIVES
METHODS = ("sharpened", "dip", "silverman", "hall-york")

# Each study's cases, what it measures on one, and its number of samples.
STUDIES = {
    "bands": (CORE, measure_bands, 600),
    "unseen": (UNSEEN, partial(measure_bands, compare=False), 300),
    "settings": (SETTINGS, partial(measure_bands, compare=False), 300),
    "tests": (NULLS + ALTERNATIVES, lambda *run: {"Rejected at 5%": rejection_rate(*run)}, 1000),
    "methods": (COMPARED, lambda *run: {method: rejection_rate(*run, method) for method in METHODS}, 400),
}


def print_table(cases, rows):
    columns = [name for name in rows[0] if any(np.isfinite(row[name]) for row in rows)]
    print("| Density | n | " + " | ".join(columns) + " |")
    print("|---|--:|" + "--:|" * len(columns))
    for case, row in zip(cases, rows, strict=True):
        label = case.density + f", {case.setting}" * bool(case.setting)
        figures = [f"{row[name]:.3f}" if np.isfinite(row[name]) else "" for name in columns]
        print(f"| {label} | {case.n:,} | " + " | ".join(figures) + " |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("studies", nargs="*", default=["bands"], metavar="study", help=", ".join(STUDIES))
    parser.add_argument("--samples", type=int, help="samples for each row")
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()
    for name in options.studies:
        cases, measure, samples = STUDIES[name]
        samples = options.samples or samples
        print(f"\n{name}: {samples} samples a row\n")
        print_table(cases, [measure(case, samples, options.jobs) for case in cases])


if __name__ == "__main__":
    main()
