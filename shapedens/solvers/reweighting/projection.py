"""Finding where the derivatives of the mixture that is closest to the KDE change sign.

With those places fixed the problem is convex. Each starts in a *gap*, a stretch where no sign is asked for, and the gap
closes in on where the solution changes sign.
"""

import numpy as np

from shapedens.base.arrays import Floats
from shapedens.solvers.reweighting.program import MixtureProgram
from shapedens.solvers.shapes.shape import Signs

_MAX_SOLVES = 30
_GAP = 0.75
_GAIN = 0.003  # of the ISE: sign changes that move on for less than this have settled
_HOPELESS = 1.3  # times the ISE of an earlier start


class Gaps:
    """The sign changes of one derivative, each with the gap around it."""

    def __init__(self, signs: Signs, sign_changes: Floats, places: Floats, overshoot: float) -> None:
        """Monotone tails are imposed `overshoot` farther in than they end."""
        self.signs, self.places = signs, places
        self.earliest, self.latest = np.reshape(signs.ranges, (-1, 2)).T.copy()
        self.is_given = self.earliest == self.latest
        room = np.minimum(overshoot, (self.latest - self.earliest) / 2)
        self.earliest, self.latest = self.earliest + room, self.latest - room
        self.sign_changes = sign_changes.clip(self.earliest, self.latest)
        # Noise hides where a higher derivative changes sign, so its gaps can start wide.
        gap = np.ptp(sign_changes) / (1.5 * signs.order) if signs.order > 1 and len(sign_changes) > 1 else _GAP
        self.gaps = np.where(self.is_given, 0.0, gap)

    def _gap_ends(self) -> tuple[Floats, Floats]:
        if self.signs.gapped:
            return self.earliest, self.latest
        low, high = self.sign_changes - self.gaps, self.sign_changes + self.gaps
        return np.maximum(low, self.earliest), np.minimum(high, self.latest)

    def required(self) -> Floats:
        """The sign for each row, or 0."""
        reached, passed = (np.searchsorted(np.sort(ends), self.places) for ends in self._gap_ends())
        return np.where(passed == reached, self.signs.first_sign * (-1.0) ** passed, 0.0)

    def close_in(self, values: Floats, negligible: float) -> tuple[bool, bool]:
        """Move each change to where least is wrong in its gap. Say if anything is, and if a gap held one back."""
        any_wrong, any_held, sign_changes = False, False, self.sign_changes
        edges = np.r_[self.places[0] - 1e-3, self.places, self.places[-1] + 1e-3]
        for k, (low, high) in enumerate(zip(*self._gap_ends(), strict=True)):
            before, after = np.concatenate(([-np.inf], sign_changes, [np.inf]))[[k, k + 2]]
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
            held = free_to_go and 0 < first + crossing < len(values) and np.abs(inside).max() > negligible
            self.gaps[k] *= 0.55 if wrong else 1.2 if held else 1.0
            any_wrong, any_held = any_wrong or bool(wrong), any_held or bool(held)
        return any_wrong, any_held


def project(
    program: MixtureProgram, patterns: np.ndarray, overshoot: float, to_beat: float
) -> tuple[Floats | None, bool]:
    """Masses whose sign changes are found from those of `patterns`, and whether they converged."""
    derivatives = [derivative for derivative, _ in program.signed]
    gaps = [
        Gaps(signs, pattern["sign_changes"][: pattern["count"]], derivative.places, overshoot)
        for signs, pattern, derivative in zip(program.shape.signs, patterns, derivatives, strict=True)
    ]
    best, least = None, np.inf
    for _ in range(_MAX_SOLVES):
        masses, converged = program.solve([each.required() for each in gaps])
        if masses is None or (distance := program.distance(masses)) > _HOPELESS * to_beat:
            break
        values = (derivative.times(masses) for derivative in derivatives)
        states = [each.close_in(found, 1e-12 * program.peak) for each, found in zip(gaps, values, strict=True)]
        is_wrong, is_held = np.any(states, axis=0)
        if not is_wrong:
            has_settled = not is_held or abs(distance / least - 1) < _GAIN
            best, least = (masses, distance) if distance < least else (best, least)
            if has_settled:
                return best, converged
    return best, False
