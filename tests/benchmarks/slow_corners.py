"""The longest that any kernel fit of 10,000 awkward points takes, by constraint and method.

python -m tests.benchmarks.slow_corners [adaptive | shape | SJ] [n]
"""

import sys
import time
import warnings

import numpy as np

import shapedens as sd
from tests.generated import SAMPLERS

KINDS = {name: SAMPLERS[name] for name in ("lognormal", "cauchy")} | {
    "two peaks": lambda rng, n: rng.normal(size=n) + 6 * (rng.random(n) < 0.4)
}
METHODS = ["greedy+sqp", "greedy", "adjusted", "reweight"]
CONSTRAINTS = {
    '"unimodal"': lambda x: "unimodal",
    "Modes(2, at=...)": lambda x: sd.Modes(2, at=np.quantile(x, [0.3, 0.8])),
    '"bell"': lambda x: "bell",
    "Bell(strict=True)": lambda x: sd.Bell(strict=True),
    '["symmetric", "unimodal"]': lambda x: ["symmetric", "unimodal"],
    "MonotoneTails()": lambda x: sd.MonotoneTails(),
}


def timed(x, constraint, method, bandwidth):
    """Seconds of processor time, and a mark: * if the fit did not converge, † if it was refused."""
    began = time.process_time()
    try:
        with warnings.catch_warnings(action="ignore", category=sd.ShapedensWarning):
            mark = "" if sd.fit_shape_constrained(x, constraint, method, bandwidth=bandwidth).converged else "*"
    except sd.ShapedensError:
        mark = "†"
    return time.process_time() - began, mark


def main(rule="adaptive", n=10_000):
    bandwidth = None if rule == "adaptive" else rule
    samples = [draw(np.random.default_rng(0), int(n)) for draw in KINDS.values()]
    for method in METHODS:  # compile
        timed(np.arange(2000.0) ** 3, "unimodal", method, "SJ")
    print(f"Seconds for {', '.join(KINDS)}\n\n| Constraint | {' | '.join(METHODS)} |\n|---|--:|--:|--:|--:|")
    for label, make in CONSTRAINTS.items():
        cells = [", ".join("{:.2f}{}".format(*timed(x, make(x), m, bandwidth)) for x in samples) for m in METHODS]
        print(f"| `{label}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
