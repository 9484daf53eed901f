"""Published measurements, and densities whose truth is known, for examples and simulations."""

import pandas as pd

from shapedens.base.errors import match_name
from shapedens.base.resources import data_folder
from shapedens.datasets.distributions import DISTRIBUTIONS, Truth

__all__ = ["catalog", "distribution", "load"]


def _read(name: str) -> pd.DataFrame:
    return pd.read_csv(data_folder("datasets") / f"{name}.csv")


def catalog() -> pd.DataFrame:
    """List the datasets that come with the package.

    Returns
    -------
    DataFrame
        A row for each dataset: its `name`, `rows`, `columns`, `description`, the `source` to credit and the
        `licence` under which that source distributes it.

    Examples
    --------
    >>> sd.datasets.catalog().set_index("name").loc["lung", "columns"]
    'days, died, sex'
    """
    table = _read("catalog")
    frames = [_read(name) for name in table["name"]]
    table.insert(1, "rows", [len(frame) for frame in frames])
    table.insert(2, "columns", [", ".join(frame.columns) for frame in frames])
    return table


def load(name: str) -> pd.DataFrame:
    """Load a dataset that comes with the package.

    Parameters
    ----------
    name : str
        One of the names in `catalog()`.

    Returns
    -------
    DataFrame
        A fresh copy, whose `attrs` hold its `description`, `source` and `licence`.

    Examples
    --------
    >>> sd.datasets.load("rivers").shape
    (141, 1)
    """
    table = _read("catalog").set_index("name")
    name = match_name("name", name, table.index)
    frame = _read(name)
    frame.attrs.update(table.loc[name].to_dict())
    return frame


def distribution(name: str) -> Truth:
    """Get a known density, against which to score estimates.

    Parameters
    ----------
    name : str
        On the line: "t3" and "mixture" (Wolters 2009), "marron_wand_1" to "marron_wand_15" (Marron and Wand
        1992), and the standard "normal", "lognormal", "exponential" and "uniform". In the plane: "cone",
        "uniform_square" and "sum_of_uniforms" (Carando, Fraiman and Groisman 2007).

    Returns
    -------
    Truth
        A density with `pdf`, `logpdf`, `rvs(size, rng=)` and `modes`, and on the line `cdf` and `ppf`.

    Examples
    --------
    >>> len(sd.datasets.distribution("marron_wand_10").modes)
    5
    """
    name = match_name("distribution", name, DISTRIBUTIONS)
    truth = DISTRIBUTIONS[name]()
    truth.name = name
    return truth
