"""Computes what a file stores of a frame."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..arrays import Indices
from ..descriptors.changes import States, with_changes
from ..descriptors.environment import Values
from ..descriptors.evaluation import Evaluation
from ..descriptors.soap import Spectra
from ..parallel.ranks import Ranks
from ..system.frame import Frame
from .plan import Plan


@dataclass(frozen=True, eq=False)
class Record:
    """Each column's values for the stored waters, and the SOAP vectors of those at the places `sample`."""

    values: Values
    sample: Indices | None = None
    soap: NDArray[np.float32] | None = None

    def compared(self, plan: Plan, before: States | None, ids: NDArray) -> tuple["Record", States]:
        """With the states of descriptors of change turned into values; and those states themselves."""
        now = States(ids, self.values)
        values = with_changes(plan.choices or (), before, now)
        return Record({name: _single(column) for name, column in values.items()}, self.sample, self.soap), now


class Measurement:
    """One frame under a fitted plan. Each rank takes a share, and only rank 0 gets the SOAP sample.

    Positions are first rounded as a file stores them, so that computing again from the file gives the very
    same values, even for a neighbour that lies on a cut-off.
    """

    def __init__(self, frame: Frame, rows: Indices, plan: Plan, ranks: Ranks | None = None) -> None:
        self.frame, self.rows, self.plan, self.ranks = frame.rounded(), rows, plan, ranks or Ranks()
        self._evaluation = Evaluation(self.frame, plan.settings, plan.choices or ())
        found = self._evaluation.values(rows, ranks)
        self.values = {
            choice.name: found[choice.name] if choice.descriptor.compare else _single(found[choice.name])
            for choice in plan.choices or ()
        }

    def with_soap(self, record: Record) -> Record:
        """The sample is drawn from the seed and the step alone, so ranks, workers and restarts agree."""
        if not (size := self.plan.sample_size(len(self.rows), self.frame.water.beads)):
            return record
        random = np.random.default_rng([self.plan.seed, (self.frame.step or 0) % 2**64])
        sample = np.sort(random.choice(len(self.rows), size, replace=False)).astype(np.intc)
        own = self.rows[sample[self.ranks.share(size)]]
        vectors = Spectra(self.plan.settings.soap).vectors(self._evaluation.around, own).astype(np.float32)
        parts = self.ranks.gather(vectors, everywhere=False)
        return Record(record.values, sample, np.concatenate(parts) if parts else None)


def measure(frame: Frame, rows: Indices, plan: Plan) -> Record:
    measurement = Measurement(frame, rows, plan)
    return measurement.with_soap(Record(measurement.values))


def _single(column: NDArray) -> NDArray:
    if column.dtype == np.float32:
        return column
    with np.errstate(over="ignore"):
        return column.astype(np.float32)
