"""The panel: 16 densities on which estimates are scored, and the scores. No constant is fitted to them."""

import numpy as np
from scipy.special import ndtr

from shapedens.datasets.distributions import DISTRIBUTIONS, NormalMixture, Textbook

PANEL = {
    "normal": DISTRIBUTIONS["normal"](),
    "t3": DISTRIBUTIONS["t3"](),
    "Cauchy": Textbook("cauchy", 0.0),
    "Laplace": Textbook("laplace", 0.0),
    "Gumbel": Textbook("gumbel_r", 0.0),
    "gamma(2)": Textbook("gamma", 1.0, 2),
    "lognormal": DISTRIBUTIONS["lognormal"](),
    "log-logistic(3)": Textbook("fisk", 0.5 ** (1 / 3), 3),
    "exponential": DISTRIBUTIONS["exponential"](),
    "beta(2, 5)": Textbook("beta", 0.2, 2, 5),
    "uniform": DISTRIBUTIONS["uniform"](),
    "mixture": DISTRIBUTIONS["mixture"](),
    **{f"Marron-Wand {k}": DISTRIBUTIONS[f"marron_wand_{k}"]() for k in (3, 4, 5)},
    "flat top": NormalMixture([(0.5, -1, 1), (0.5, 1, 1)]),
}
# Those with no jump, and no cusp at the peak.
SMOOTH = [name for name in PANEL if name not in ("Laplace", "exponential", "uniform")]


class Scorer:
    """Integrates errors against a truth, on a sinh-spaced grid that reaches beyond its 0.05% and 99.95% quantiles."""

    def __init__(self, truth, size=2000):
        low, first, median, third, high = truth.ppf(ndtr([-3.5, -0.3, 0, 0.3, 3.5]))
        spread, margin = third - first, np.ptp(truth.ppf([0.1, 0.9]))
        ends = np.arcsinh((np.array([low - margin, high + margin]) - median) / spread)
        edges = median + spread * np.sinh(np.linspace(*ends, size + 1))
        self.grid, self.lengths = (edges[1:] + edges[:-1]) / 2, np.diff(edges)
        self.heights = truth.pdf(self.grid)

    def errors(self, heights):
        """The integrated squared error and the squared Hellinger distance of a density with these heights."""
        squared = self.lengths @ (heights - self.heights) ** 2
        return squared, self.lengths @ (np.sqrt(np.maximum(heights, 0)) - np.sqrt(self.heights)) ** 2 / 2
