"""Delayed entry: a row is seen only because its value lies above its entry, such as an age or a deductible.

Let G(t) be the chance of having entered before t, as Lynden-Bell's product-limit estimate gives it. With each row
weighted by 1 / G(exit), Kaplan and Meier's estimate is the product-limit estimate for delayed entry. So every fit takes
these weights and nothing more. Only a variance needs the entries themselves.
"""

import numpy as np

from shapedens.base.arrays import Floats, Mask


def _at_risk(entry: Floats, exits: Floats, masses: Floats) -> tuple[Floats, Floats, Floats]:
    """The distinct entries, the mass that enters at each, and the mass that was there before and stays on."""
    places, at = np.unique(entry, return_inverse=True)
    entering = np.bincount(at, masses).astype(np.float64)
    leaving = np.bincount(np.searchsorted(places, exits), masses, len(places) + 1)[:-1]
    return places, entering, entering.cumsum() - entering - leaving.cumsum()


def entry_weights(entry: Floats, exits: Floats, masses: Floats) -> Floats:
    """1 / G(exit), for rows that are `connected`."""
    places, entering, staying = _at_risk(entry, exits, masses)
    steps = np.log1p(entering / np.maximum(staying, 1e-9 * masses.min()))
    return np.exp(np.append(steps[::-1].cumsum()[::-1], 0)[np.searchsorted(places, exits)].clip(max=300))


def connected(entry: Floats, exits: Floats) -> Mask:
    """The most rows over which someone is always at risk. Nothing links their survival to that of the others."""
    places, _, staying = _at_risk(entry, exits, np.ones(len(entry)))
    stretch = np.cumsum(staying < 0.5)[np.searchsorted(places, entry)]
    return stretch == np.bincount(stretch, minlength=1).argmax()
