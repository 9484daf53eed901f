"""Finding the turns of the mixture that is closest to the KDE.

Each turn starts in a gap where nothing is asked, and the gap closes in on where the solution changes sign.
"""

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.solvers.reweighting.program import MassProgram
from shapedens.solvers.shapes.shape import Signs

_MAX_SOLVES = 30
_GAP = 0.75


class Turning:
    """The turns of one derivative, each with the gap around it."""

    def __init__(self, signs: Signs, sign_changes: Floats, places: Floats, overshoot: float, wide: bool) -> None:
        """Monotone tails are imposed `overshoot` farther in than they end."""
        self.signs, self.places = signs, places
        self.earliest, self.latest = np.reshape(signs.ranges, (-1, 2)).T.copy()
        self.is_given = self.earliest == self.latest
        room = np.minimum(overshoot, (self.latest - self.earliest) / 2)
        self.earliest, self.latest = self.earliest + room, self.latest - room
        self.sign_changes = sign_changes.clip(self.earliest, self.latest)
        # Noise hides where a higher derivative turns, so its gaps can start wide.
        gap = np.ptp(sign_changes) / (1.5 * signs.order) if wide and signs.order > 1 and len(sign_changes) > 1 else _GAP
        self.gaps = np.where(self.is_given, 0.0, gap)

    def _gap_ends(self) -> tuple[Floats, Floats]:
        if self.signs.gapped:
            return self.earliest, self.latest
        return np.maximum(self.sign_changes - self.gaps, self.earliest), np.minimum(
            self.sign_changes + self.gaps, self.latest
        )

    def required(self) -> Floats:
        """The sign for each row, or 0."""
        reached, passed = (np.searchsorted(np.sort(ends), self.places) for ends in self._gap_ends())
        return np.where(passed == reached, self.signs.first_sign * (-1.0) ** passed, 0.0)

    def close_in(self, values: Floats, negligible: float) -> bool:
        """Move each turn to where the least has the wrong sign in its gap. True if none has, and none is held back."""
        settled, sign_changes = True, self.sign_changes
        edges = np.r_[self.places[0] - 1e-3, self.places, self.places[-1] + 1e-3]
        for k, (low, high) in enumerate(zip(*self._gap_ends(), strict=True)):
            before, after = (
                sign_changes[k - 1] if k else -np.inf,
                sign_changes[k + 1] if k + 1 < len(sign_changes) else np.inf,
            )
            first, stop = np.searchsorted(self.places, (max(low, before), min(high, after)))
            if first >= stop or self.signs.gapped:
                continue
            inside = self.signs.first_sign * (-1) ** k * values[first:stop]
            crossing = int(np.r_[0, inside.cumsum()].argmax())
            sign_changes[k] = np.clip(
                edges[first + crossing : first + crossing + 2].mean(), self.earliest[k], self.latest[k]
            )
            wrong = min(inside[:crossing].min(initial=0), -inside[crossing:].max(initial=0)) < -negligible
            free_to_go = self.earliest[k] < low if crossing == 0 else crossing == stop - first and high < self.latest[k]
            if wrong or (free_to_go and 0 < first + crossing < len(values) and np.abs(inside).max() > negligible):
                self.gaps[k] *= 0.6 if wrong else 0.9
                settled = False
        return settled


def project(program: MassProgram, patterns: np.ndarray, overshoot: float, wide: bool) -> tuple[Floats | None, bool]:
    """Masses with the program's shape, whose turns are found from those of `patterns`, and whether they settled."""
    derivatives = [derivative for derivative, _ in program.signed]
    turnings = [
        Turning(signs, pattern["sign_changes"][: pattern["count"]], derivative.places, overshoot, wide)
        for signs, pattern, derivative in zip(program.shape.signs, patterns, derivatives, strict=True)
    ]
    masses = natural = program.basis.natural
    distance = mass_multiplier = raised = 0.0  # the multiplier keeps the total mass at 1
    program.restart([turning.required() for turning in turnings])
    for _ in range(_MAX_SOLVES):
        found = program.solve([turning.required() for turning in turnings], masses, mass_multiplier)
        if found is None or not 1e-9 < found.sum() < 10:
            return None, False
        response = (found.sum() - masses.sum()) / raised if raised else 0.0
        masses, missing = found, 1 - found.sum()
        last, distance = distance, program.distance(masses) - program.distance(natural)
        raised = missing / program.extent(masses, response)
        mass_multiplier += raised
        cost_of_missing = abs(missing) * (abs(missing) * program.peak + 2 * abs(mass_multiplier))
        settled = abs(distance - last) + cost_of_missing <= 0.002 * distance
        for turning, derivative in zip(turnings, derivatives, strict=True):
            settled &= turning.close_in(derivative.times(masses), 1e-7 * program.peak)
        if settled:
            break
    # A last, small projection without gaps or the ISE regains the digits that those cost.
    for turning in turnings:
        turning.gaps[:] = 0
    found = program.solve([turning.required() for turning in turnings], masses, None)
    return None if found is None else np.where(found > 1e-13 * natural.max(), found, 0.0), bool(settled)
