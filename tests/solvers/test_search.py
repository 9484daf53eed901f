"""The search loop, and inputs on which a search can go astray."""

from dataclasses import dataclass

import numpy as np
import pytest

import shapedens as sd
from shapedens.solvers.search import Search, Start, find_best
from shapedens.solvers.shapes.shape import Shape
from shapedens.solvers.sharpening import methods, starts
from shapedens.solvers.sharpening.multistart import MultiStart
from tests.benchmarks import sweep
from tests.generated import problem
from tests.shape_checks import assert_has_shape

fit = sd.fit_shape_constrained
may_not_converge = pytest.mark.filterwarnings("ignore:.*not converged")


@dataclass
class Fake:
    cost: float
    converged: bool = True
    has_shape: bool = True

    def certify(self, shape):
        return {} if self.has_shape else None


def best_of(*starts):
    return find_best(Search, [Shape(())], Fake(0, has_shape=False), starts)[0]


def start(*candidates, always=False):
    return Start(lambda search: candidates, lambda search, guess: [guess], always)


def test_the_loop_keeps_the_cheapest_certified_candidate_and_stops_once_it_has_converged():
    assert best_of(start(Fake(5), Fake(1, has_shape=False), Fake(3), Fake(4)), start(Fake(2))) == Fake(3)
    assert best_of(start(Fake(3)), start(Fake(2), always=True)) == Fake(2)
    assert best_of(start(Fake(3, converged=False)), start(Fake(2))) == Fake(2)
    assert best_of(start(Fake(3, converged=False)), start(Fake(4))) == Fake(3, converged=False)


def test_a_small_sweep_finds_no_fault():
    seen = {seed: sweep.examine(seed, largest=30) for seed in range(80)}
    assert {seed: faults for seed, faults in seen.items() if set(faults) & set(sweep.FAULTS)} == {}


def test_a_fit_that_says_it_converged_cannot_be_improved_from_where_it_is():
    again = Start(starts.unfinished, MultiStart.polish, always=True)
    hops = 0
    for seed in range(150):
        x, h = problem(seed, largest=60)
        first = fit(x, bandwidth=h).estimate
        options = {"bandwidth": h, "objective": sd.RC()}
        second = methods.sharpen(
            (*methods.GREEDY_THEN_SQP, again, again), first.sample.points, sd.Unimodal(), **options
        )
        assert first.solution.converged
        if first.solution.objective_value > 1.01 * second.objective_value + 1e-6:
            hops += 1  # a restart's first step reaches another local minimum in about one problem of 400
            assert np.abs(np.sort(first.solution.sharpened) - np.sort(second.sharpened)).max() > h, seed
    assert hops <= 1


@pytest.mark.parametrize("bandwidth", ["shape", None])
def test_a_bell_at_a_bound_stays_close_to_skewed_data(bandwidth):
    x = 1 + np.random.default_rng(2).pareto(1.2, 1000)
    assert fit(x, ["bell", sd.Bounded(lower=1)], bandwidth=bandwidth).ppf(0.5) == pytest.approx(np.median(x), abs=0.1)


@may_not_converge
@pytest.mark.parametrize("bandwidth", ["shape", None])
def test_a_bell_stays_close_to_a_large_skewed_sample(bandwidth):
    x, levels = np.random.default_rng(0).lognormal(size=6000), [0.25, 0.5, 0.75]
    assert fit(x, "bell", bandwidth=bandwidth).ppf(levels) == pytest.approx(np.quantile(x, levels), rel=0.15)


@may_not_converge
@pytest.mark.parametrize("bandwidth", ["shape", None])
def test_the_likelihood_objective_is_the_same_in_any_units(bandwidth):
    x = np.random.default_rng(0).lognormal(0, 1.5, 100)
    medians = [fit(scale * x, objective="LIK", bandwidth=bandwidth).ppf(0.5) / scale for scale in (1, 1e3, 0.007)]
    assert medians == pytest.approx([medians[0]] * 3, rel=1e-3)


@pytest.mark.parametrize("seed", range(5))
def test_tied_rows_with_unequal_weights_can_be_shuffled(seed):
    rng = np.random.default_rng(seed)
    x, weights, order = rng.poisson(6, 80), rng.lognormal(size=80), rng.permutation(80)
    first, second = (fit(x[rows], sd.Modes(3), weights=weights[rows], bandwidth=0.2) for rows in (slice(None), order))
    assert first.cdf(x) == pytest.approx(second.cdf(x), abs=1e-12)


@may_not_converge
@pytest.mark.parametrize("bandwidth", ["shape", None])
def test_many_weighted_cauchy_values_between_bounds(bandwidth):
    rng, levels = np.random.default_rng(0), [0.25, 0.5, 0.75]
    x, weights = rng.standard_cauchy(50_000), rng.uniform(0.5, 2, 50_000)
    result = fit(x, ["unimodal", sd.Bounded(x.min(), x.max())], weights=weights, bandwidth=bandwidth)
    assert len(result.modes) == 1
    assert result.ppf(levels) == pytest.approx([-1, 0, 1], abs=0.1)


def test_a_search_that_runs_out_of_work_says_so_and_keeps_the_shape(monkeypatch):
    monkeypatch.setattr("shapedens.solvers.sharpening.multistart.MAX_WORK", 0)
    x = np.random.default_rng(0).standard_cauchy(2000)
    with pytest.warns(sd.ShapedensWarning, match="not converged"):
        result = fit(x, bandwidth="shape")
    assert_has_shape(result)
    assert result.ppf([0.25, 0.75]) == pytest.approx(np.quantile(x, [0.25, 0.75]), abs=0.15)


@pytest.mark.parametrize("seed", range(12))
def test_a_fits_constraint_can_be_passed_back_under_cross_validation(seed):
    x, constraint = np.random.default_rng(seed).standard_t(3, 10), ["unimodal", "bimodal", "bell"][seed % 3]
    first = fit(x, constraint, bandwidth="cv")
    assert fit(x, first.constraint, bandwidth="cv").pdf(x) == pytest.approx(first.pdf(x))


@pytest.mark.parametrize("method", ["greedy+sqp", "adjusted", "reweight"])
def test_a_mode_beyond_all_reach_is_refused(method):
    with pytest.raises(sd.ShapedensError, match="within 1e15 bandwidths"):
        fit([0, 1, 3, 7], sd.Unimodal(1e20), method, bandwidth=1)
