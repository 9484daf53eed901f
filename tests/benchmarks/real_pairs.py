"""Joint fits to pairs of real columns: python -m tests.benchmarks.real_pairs [first | second] [picture.png]

The picture has the 24 fits that are furthest from their data, and then 24 at random.
"""

import sys
import time
import warnings
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

import shapedens as sd
from tests.benchmarks.plane import print_table
from tests.real_tables import pairs_of, table_names

PAIRS_PER_TABLE = 3


class Agreement(NamedTuple):
    """Of a fit with its sample."""

    sd_ratios: np.ndarray
    held: float  # the share of the rows in the 90% region
    correlation_error: float

    @classmethod
    def of(cls, fit, points):
        """The moments are those of draws from the fit, and so do not rest on the package's own integration."""
        draws = fit.rvs(100_000, rng=0)
        error = np.corrcoef(draws.T)[0, 1] - np.corrcoef(points.T)[0, 1]
        return cls(draws.std(axis=0) / points.std(axis=0), fit.hdr(0.9).contains(points).mean(), error)

    @property
    def strain(self):
        """Above 1 if a standard deviation is not within 0.6 to 1.6 of the sample's, or under 75% of rows are held."""
        logs = np.log(self.sd_ratios)
        return max(logs.min() / np.log(0.6), logs.max() / np.log(1.6), (0.9 - self.held) / 0.15)


class Trial(NamedTuple):
    name: str
    points: np.ndarray
    fit: object
    seconds: float
    agreement: Agreement


def trials_of(pairs):
    for name, points in pairs:
        started = time.process_time()
        try:
            fit = sd.fit_shape_constrained(points)
        except sd.ShapedensError as refusal:
            print(f"{name}: {refusal}")
        else:
            yield Trial(name, points, fit, time.process_time() - started, Agreement.of(fit, points))


def summarise(trials):
    ratios, held, errors = map(np.array, zip(*(trial.agreement for trial in trials), strict=True))
    counted = {
        "An SD is not within 0.6 to 1.6 of the sample's": ((ratios < 0.6) | (ratios > 1.6)).any(axis=1),
        "The 90% region holds under 75% of the rows": held < 0.75,
        "Either of those": [trial.agreement.strain > 1 for trial in trials],
        "An SD is not within 0.8 to 1.25 of the sample's": ((ratios < 0.8) | (ratios > 1.25)).any(axis=1),
        "The correlation is off by over 0.1": np.abs(errors) > 0.1,
        "Not converged": [not trial.fit.converged for trial in trials],
        "Not one peak": [len(trial.fit.modes) != 1 for trial in trials],
    }
    rows = [[what, f"{np.sum(which)}", f"{np.mean(which):.1%}"] for what, which in counted.items()]
    print_table([f"Of {len(trials):,} pairs", "Pairs", "Share"], rows)
    median, slow, slowest = np.quantile([trial.seconds for trial in trials], [0.5, 0.99, 1])
    print(f"\nCPU seconds: median {median:.3f}, 99% under {slow:.2f}, at most {slowest:.2f}")


def draw(trials, path):
    figure = Figure((24, 18), layout="constrained")
    for ax, (name, _, fit, _, (ratios, held, _)) in zip(figure.subplots(6, 8).flat, trials, strict=False):
        fit.plot(ax)
        ax.set(xlabel="", ylabel="")
        ax.set_title(f"{name[:44]}\nSDs {ratios[0]:.2f} and {ratios[1]:.2f}, holds {held:.0%}", fontsize=9)
    figure.savefig(path, dpi=80)


def main(half="second", picture=None):
    sd.fit_shape_constrained(sd.datasets.load("faithful"), formula="eruptions + waiting ~ 1")  # compiles
    trials = list(trials_of(pair for name in table_names(half) for pair in pairs_of(name, PAIRS_PER_TABLE)))
    summarise(trials)
    worst = sorted(trials, key=lambda trial: -trial.agreement.strain)[:24]
    for name, _, _, _, (ratios, held, _) in worst[:8]:
        print(f"{name}: SDs {ratios[0]:.2f} and {ratios[1]:.2f}, holds {held:.0%}")
    if picture:
        draw(worst + [trials[j] for j in np.random.default_rng(0).permutation(len(trials))[:24]], picture)


if __name__ == "__main__":
    warnings.simplefilter("ignore", sd.ShapedensWarning)
    main(*sys.argv[1:])
