import numpy as np
import pytest
from scipy import integrate, special, stats

import shapedens as sd
from tests.generated import REFERENCE
from tests.shape_checks import assert_has_shape

X = np.array([0.0, -3.1, 0.4, 1.0, 6.0, 1.2])
Y = np.array([0.7, -1.5, 0.1, 1.0, 2.9, 1.9])
W = np.array([1.0, 2.0, 1.0, 0.5, 0.5, 1.0])
H = 0.6
NAMES = ["L1", sd.L(1.375), "L2", "tan", "RCs", "L1s", "L2s", sd.RC(scale=0.01), "ISE", "KL", "TV", "LIK"]


def log_kde(t, centers, weights):
    return special.logsumexp(stats.norm.logpdf(t, centers, H), b=weights / weights.sum())


@pytest.mark.parametrize("weights", [np.ones(6), W])
def test_values_match_their_definitions(weights):
    def integral(integrand):
        def at(t):
            return integrand(log_kde(t, Y, weights), log_kde(t, X, weights))

        return integrate.quad(at, -9, 12, limit=500, points=np.arange(-8, 12))[0]

    d = np.abs(Y - X)
    expected = {
        sd.L(1): weights @ d,
        sd.L(1.375): weights @ d**1.375,
        sd.RC(): weights @ (np.hypot(1, d / H) - 1),
        sd.RC(scale=1): weights @ (np.hypot(1, d) - 1),
        sd.Tan(): weights @ [integrate.quad(np.arctan, 0, each / H)[0] for each in d],
        sd.ISE(): integral(lambda f, f0: (np.exp(f) - np.exp(f0)) ** 2),
        sd.KL(): integral(lambda f, f0: np.exp(f) * (f - f0)),
        sd.TV(): integral(lambda f, f0: abs(np.exp(f) - np.exp(f0))) / 2,
        sd.LIK(): -weights @ [log_kde(x, Y, weights) for x in X],
    }
    for objective, value in expected.items():
        assert objective(Y, X, H, weights) == pytest.approx(value, rel=1e-6), objective


def test_sorted_forms_match_in_order():
    assert sd.L(2, sorted=True)(Y, X) == pytest.approx(((np.sort(Y) - np.sort(X)) ** 2).sum())
    assert sd.RC(sorted=True)(Y[::-1], X) == pytest.approx(sd.RC()(np.sort(Y), np.sort(X)))


@pytest.mark.filterwarnings("ignore:.*not converged")
@pytest.mark.parametrize("objective", NAMES, ids=str)
def test_each_fit_is_best_by_its_own_measure(objective):
    for case in REFERENCE[::9]:
        x, h = np.array(case["x"]), case["bandwidth"]
        rc = sd.fit_shape_constrained(x, bandwidth=h)
        fits = {m: sd.fit_shape_constrained(x, "unimodal", m, objective, bandwidth=h) for m in ("greedy", "sqp", None)}
        measure = fits[None].estimate.estimator.objective
        for fit in fits.values():
            assert_has_shape(fit)
            assert fit.objective_value == pytest.approx(measure(fit.sharpened, x, h))
        assert fits[None].objective_value <= fits["greedy"].objective_value
        assert fits[None].objective_value <= measure(rc.sharpened, x, h) + 1e-12


@pytest.mark.parametrize("objective", ["L1", "L2", "ISE", "KL", "TV", "LIK"])
def test_each_objective_really_leaves_the_rc_fit(objective):
    x, h = np.array(REFERENCE[0]["x"]), REFERENCE[0]["bandwidth"]
    fit = sd.fit_shape_constrained(x, objective=objective, bandwidth=h)
    measure = fit.estimate.estimator.objective
    assert fit.objective_value < 0.999 * measure(sd.fit_shape_constrained(x, bandwidth=h).sharpened, x, h)


def test_a_true_l1_leaves_most_points_exactly_at_home():
    x = sd.datasets.load("rivers")["miles"].to_numpy(float)
    assert np.mean(sd.fit_shape_constrained(x, objective="L1", bandwidth="shape").sharpened == x) > 0.75


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: sd.L(0.5), "from 1 to 2"),
        (lambda: sd.RC(scale=0), "positive"),
        (lambda: sd.RC()([1, 2], [1, 2, 3]), "same length"),
        (lambda: sd.TV()([1, np.nan], [1, 2]), "finite"),
        (lambda: sd.fit_shape_constrained(X, objective="LIKK"), "Did you mean 'LIK'"),
        (lambda: sd.fit_shape_constrained(X, objective=lambda y, x: 0), "population"),
        (lambda: sd.fit_shape_constrained(X, method="reweight", objective="L1"), "does not apply"),
    ],
)
def test_refusals(make, words):
    with pytest.raises(sd.ShapedensError, match=words):
        make()
