"""A sample: its observations, how they were recorded, how they were sampled, and the points that solvers see.

Nothing that is derived from a sample depends on the order of its rows.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from shapedens.base.arrays import ANYWHERE, Floats, Range
from shapedens.data.observations import Observations
from shapedens.data.points import WeightedPoints
from shapedens.data.recording.dispersion import Dispersion, measure_dispersion
from shapedens.data.recording.recording import Recording
from shapedens.data.recording.ties import UntiedSample
from shapedens.data.sampling.design import SamplingDesign
from shapedens.data.sampling.totals import Totals

_MOST_REPEATS = 20_000  # that are written out one by one
_BLOCKS = 1000  # that stand for more repeats than that


@dataclass(frozen=True, eq=False)
class Sample:
    """Finite values that vary, in arrays of their own."""

    recording: Recording

    @classmethod
    def of(cls, values: Floats, weights: Floats | None = None) -> Sample:
        """Exact values, with weights of mean 1."""
        return cls(Recording(Observations(values, weights)))

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def rows(self) -> Observations:
        return self.recording.rows

    @property
    def design(self) -> SamplingDesign:
        return self.rows.design

    @property
    def points(self) -> WeightedPoints:
        return self.rows.points

    @property
    def names(self) -> tuple[str, ...]:
        return self.rows.names

    @property
    def name(self) -> str:
        return " and ".join(self.names)

    @property
    def dim(self) -> int:
        return self.points.dim

    @property
    def nobs(self) -> int:
        """The number of observations, counting repeats."""
        return self.design.nobs

    def with_columns(self, **columns: Any) -> Sample:
        return Sample(replace(self.recording, rows=replace(self.rows, **columns)))

    def mapped(self, increasing: Callable[[Floats], Floats]) -> Sample:
        return Sample(self.recording.mapped(increasing))

    @property
    def continuous(self) -> Sample | None:
        """The rows that are not at atoms; None if there are no others."""
        if (rest := self.recording.continuous) is None:
            return None
        return self if rest is self.recording else Sample(rest)

    @cached_property
    def margins(self) -> list[Sample]:
        """Each column as a sample of its own."""
        names, columns = self.names * (self.dim // len(self.names)), self.rows.values.reshape(len(self), -1).T
        return [
            Sample(Recording(replace(self.rows, values=column.copy(), names=(name,))))
            for name, column in zip(names, columns, strict=True)
        ]

    def without_round_off(self) -> Sample:
        """With the values that stand for one recorded value made equal."""
        if self.dim == 1:
            return Sample(self.recording.without_round_off())
        before = [margin.recording for margin in self.margins]
        after = [recording.without_round_off() for recording in before]
        if all(map(operator.is_, before, after)):
            return self
        return self.with_columns(values=np.column_stack([recording.rows.values for recording in after]))

    @cached_property
    def repeated(self) -> Sample:
        """A row for each observation, whose position is that of the row of this sample that it repeats.

        Of very many observations, each row's are divided into equal blocks, and those keep their counts.
        """
        rows = replace(self.rows, positions=None)
        if rows.counts is not None:
            is_few = self.nobs <= _MOST_REPEATS + 2 * len(self)
            blocks = np.ceil(rows.counts if is_few else rows.counts * (_BLOCKS / self.nobs)).astype(np.int64)
            is_even = is_few and self.design.sampling_weights is None
            weights = None if is_even else (1.0 if rows.weights is None else rows.weights) / blocks
            rows = replace(rows, weights=weights, counts=None if is_few else rows.counts / blocks)
            rows = rows.take(np.arange(len(self)).repeat(blocks))
        return Sample(self.recording.of(rows))

    def untied(self, bounds: Range = ANYWHERE) -> UntiedSample:
        """The `repeated` rows of an exact sample, spread over their rounding cells, which end at `bounds`."""
        rounding = self.recording.rounding
        if self.rows.counts is None:
            return rounding.untie(self.recording.runs, self.points.ordered_weights, bounds)
        # The runs are this sample's own: what counts as a tie depends on the number of rows, which repeats change.
        points = self.repeated.points
        runs = np.diff(np.searchsorted(points.ordered, rounding.values, "right"), prepend=0)
        return rounding.untie(runs, points.ordered_weights, bounds)

    @cached_property
    def unexplained_dispersion(self) -> Dispersion:
        """The overdispersion that is left once heaps that were found are spread over their cells."""
        recording = self.recording
        if recording.dispersion == Dispersion() or not recording.heaping:
            return recording.dispersion
        untied = self.untied()
        totals = Totals.of_weights(untied.weights)
        totals = totals.overdispersed(totals.size / self.design.size)
        return measure_dispersion(untied.values, totals, recording.location_and_scale, recording.step)
