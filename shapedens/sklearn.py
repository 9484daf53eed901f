"""`fit_shape_constrained` as an estimator for scikit-learn, which is the extra `shapedens[sklearn]`."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, DensityMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from shapedens.base.arrays import Floats
from shapedens.fitting import fit_shape_constrained


class ShapeConstrainedDensity(DensityMixin, BaseEstimator):
    """A density with a shape, with the methods of scikit-learn's `KernelDensity`.

    Parameters
    ----------
    constraint, method, objective, atoms, discrete, transform, bandwidth, adjust
        As for `fit_shape_constrained`.
    random_state : int, optional
        A seed, for a method that is random.

    Attributes
    ----------
    fit_ : Fit
        With the summary, intervals and reports.
    """

    def __init__(
        self,
        constraint: Any = "unimodal",
        method: str | None = None,
        objective: Any = None,
        *,
        atoms: Any = None,
        discrete: bool | None = None,
        transform: str | None = None,
        bandwidth: float | str | None = None,
        adjust: float = 1.0,
        random_state: int | None = None,
    ) -> None:
        self.constraint, self.method, self.objective = constraint, method, objective
        self.atoms, self.discrete, self.transform = atoms, discrete, transform
        self.bandwidth, self.adjust, self.random_state = bandwidth, adjust, random_state

    def _places(self, X: Any, reset: bool) -> Floats:
        X = validate_data(self, X, reset=reset, dtype=np.float64)
        return X[:, 0] if X.shape[1] == 1 else X

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Fit the rows of X, of shape (n, d). y is ignored."""
        options = self.get_params(deep=False)
        options["rng"] = options.pop("random_state")
        self.fit_: Any = fit_shape_constrained(self._places(X, reset=True), weights=sample_weight, **options)
        return self

    def score_samples(self, X: Any) -> Floats:
        """The log-likelihood of each row."""
        check_is_fitted(self)
        return self.fit_.logscore(self._places(X, reset=False))

    def score(self, X: Any, y: Any = None) -> float:
        """The log-likelihood of all the rows."""
        return float(self.score_samples(X).sum())

    def sample(self, n_samples: int = 1, random_state: Any = None) -> Floats:
        """Random rows, of shape (n_samples, d)."""
        check_is_fitted(self)
        return self.fit_.rvs(n_samples, random_state=random_state).reshape(n_samples, self.n_features_in_)
