"""Time the likelihood estimators beside cvxpy with Clarabel, and beside R's logcondens if it is installed.

Run as `python -m tests.benchmarks.likelihood`. Both sides start from the raw sample, so the peer's time
includes the triangulation and cvxpy's setting up. The last column is our log-likelihood less the peer's.
"""

import shutil
import subprocess
import time
import tracemalloc
import warnings
from functools import partial

import cvxpy
import numpy as np
from scipy import sparse
from scipy.spatial import Delaunay

import shapedens as sd

KAPPA = 1.5
LOGCONDENS = """
suppressMessages(library(logcondens))
x <- scan(file("stdin"), quiet = TRUE)
seconds <- system.time(fit <- activeSetLogCon(x))[["elapsed"]]
cat(seconds, format(sum(approx(fit$x, fit$phi, x)$y), digits = 15))
"""


def sample(size, dim):
    """A sum of two uniforms in each column."""
    return np.random.default_rng(size + dim).random((2, size, dim)).sum(axis=0).squeeze()


def timed(work, budget=1.0):
    """The least time of the runs that fit in the budget, and the result."""
    times = []
    while sum(times) < budget and len(times) < 200:
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def maximise(heights, constraints):
    problem = cvxpy.Problem(cvxpy.Maximize(cvxpy.sum(cvxpy.log(heights))), constraints)
    try:
        with warnings.catch_warnings(action="ignore"):
            problem.solve(solver=cvxpy.CLARABEL)
    except cvxpy.SolverError:
        return np.nan
    return problem.value


def peer_on_line(x, method):
    gaps = np.diff(np.sort(x))
    y = cvxpy.Variable(len(x))
    area = gaps @ (y[1:] + y[:-1]) / 2
    if method == "cones":
        apart = cvxpy.pos(KAPPA * gaps - y[1:] - y[:-1])
        area += (cvxpy.sum_squares(cvxpy.diff(y)) + cvxpy.sum_squares(apart)) / (4 * KAPPA)
        area -= KAPPA * gaps @ gaps / 4
    return maximise(y, [cvxpy.diff(y) <= KAPPA * gaps, cvxpy.diff(y) >= -KAPPA * gaps, area <= 1])


def peer_on_mesh(x):
    size, dim = x.shape
    simplices = Delaunay(x).simplices
    corners = np.concatenate((x[simplices], np.ones((len(simplices), dim + 1, 1))), axis=2)
    volumes = np.abs(np.linalg.det(corners)) / np.prod(np.arange(1, dim + 1))
    hats = np.bincount(simplices.ravel(), volumes.repeat(dim + 1)) / (dim + 1)
    places = np.arange(len(simplices)).repeat(dim + 1), simplices.ravel()
    gradients = np.linalg.inv(corners)
    y = cvxpy.Variable(size)
    slopes = cvxpy.vstack([sparse.csr_array((gradients[:, k].ravel(), places)) @ y for k in range(dim)])
    return maximise(y, [cvxpy.SOC(np.full(len(simplices), KAPPA), slopes, axis=0), hats @ y == 1])


def logcondens(x):
    """Seconds inside R, and the log-likelihood; None without R or the package."""
    if not shutil.which("Rscript"):
        return None
    text = "\n".join(map(repr, x.tolist()))
    run = subprocess.run(["Rscript", "-e", LOGCONDENS], input=text, capture_output=True, text=True)
    return None if run.returncode else tuple(map(float, run.stdout.split()))


def compare(label, x, constraint, method, peer, theirs):
    work = partial(sd.fit_shape_constrained, x, constraint, method)
    work()
    seconds, fit = timed(work)
    if theirs is None or np.isnan(theirs[1]):
        outcome = f"{'not installed' if theirs is None else 'fails'} | | "
    else:
        outcome = f"{theirs[0]:.3g} | {theirs[0] / seconds:.1f} | {fit.loglik - theirs[1]:+.0e}"
    print(f"| {label} | {len(x):,} | {seconds:.3g} | {peer} | {outcome} |", flush=True)


def against_peers():
    print("| Estimator | n | Seconds | Peer | Peer's seconds | Times faster | Log-likelihood gained |")
    print("|:--|--:|--:|:--|--:|--:|--:|")
    lipschitz = sd.Lipschitz(KAPPA)
    for method, size in [
        ("plmle", 1000),
        ("plmle", 10_000),
        ("plmle", 50_000),
        ("cones", 1000),
        ("cones", 10_000),
    ]:
        x = sample(size, 1)
        compare(f"{method}, 1-D", x, lipschitz, method, "Clarabel", timed(partial(peer_on_line, x, method)))
    for size, dim in [(2000, 2), (10_000, 2), (2000, 3)]:
        x = sample(size, dim)
        compare(f"plmle, {dim}-D", x, lipschitz, "plmle", "Clarabel", timed(partial(peer_on_mesh, x)))
    x = sample(10_000, 1)
    compare("log-concave", x, "log-concave", None, "logcondens", logcondens(x))


def growth():
    sizes = [1000, 10_000, 100_000, 1_000_000]
    print(f"\n| Seconds in one dimension | {' | '.join(f'n = {n:,}' for n in sizes)} | Peak MB at the last |")
    print("|:--|--:|--:|--:|--:|--:|")
    for label, constraint, method in [
        ("plmle, κ given", sd.Lipschitz(KAPPA), "plmle"),
        ("plmle, κ chosen", "lipschitz", "plmle"),
        ("cones, κ given", sd.Lipschitz(KAPPA), "cones"),
        ("cones, κ chosen", "lipschitz", "cones"),
        ("decreasing", "decreasing", None),
        ("log-concave", "log-concave", None),
        ("smooth, penalty chosen", "smooth", None),
    ]:
        works = [partial(sd.fit_shape_constrained, sample(n, 1), constraint, method) for n in sizes]
        works[0]()
        times = " | ".join(f"{timed(work, 0.3)[0]:.2g}" for work in works)
        tracemalloc.start()
        works[-1]()
        print(f"| {label} | {times} | {tracemalloc.get_traced_memory()[1] / 1e6:.0f} |", flush=True)
        tracemalloc.stop()


def joint():
    print("\n| Joint density | n | Seconds, κ given | Seconds, κ chosen |\n|:--|--:|--:|--:|")
    for method, dim, size in [("plmle", 2, 400), ("plmle", 2, 10_000), ("plmle", 3, 2000), ("cones", 2, 400)]:
        x = sample(size, dim)
        given = timed(partial(sd.fit_shape_constrained, x, sd.Lipschitz(KAPPA), method), 3.0)[0]
        chosen = timed(partial(sd.fit_shape_constrained, x, "lipschitz", method))[0]
        print(f"| {method}, {dim}-D | {size:,} | {given:.2g} | {chosen:.2g} |", flush=True)


if __name__ == "__main__":
    against_peers()
    growth()
    joint()
