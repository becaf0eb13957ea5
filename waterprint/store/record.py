"""Computes what a file stores of a frame."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ..arrays import Ids, Indices
from ..descriptors.changes import States, with_changes
from ..descriptors.environment import Values
from ..descriptors.sharing import Halo, shared_values
from ..descriptors.soap import Spectra
from ..system.domains import Domain
from ..system.frame import Frame
from .plan import Plan


@dataclass(frozen=True, eq=False)
class Record:
    """Each column's values for the stored waters, and the SOAP vectors of those at the places `sample`."""

    values: Values
    sample: Indices | None = None
    soap: NDArray[np.float32] | None = None

    def compared(self, plan: Plan, before: Sequence[States], ids: NDArray) -> tuple["Record", States]:
        """With the states of descriptors of change turned into values; and those states themselves."""
        now = States(ids, self.values)
        values = with_changes(plan.choices or (), before, now)
        return Record({name: _single(column) for name, column in values.items()}, self.sample, self.soap), now


class Measurement:
    """One rank's share of a frame, under a fitted plan.

    The positions must be rounded as a file stores them, so that computing again from the file gives the very
    same values, even for a neighbour that lies on a cut-off.
    """

    def __init__(self, domain: Domain, plan: Plan, halo: Halo | None = None) -> None:
        self.domain, self.plan, choices = domain, plan, plan.choices or ()
        least = plan.settings.soap.basis().cutoff if plan.soap_sample and domain.ranks.size > 1 else 0.0
        found, self._local = shared_values(domain, choices, plan.settings, halo or Halo(), least)
        self.values = {
            choice.name: found[choice.name] if choice.descriptor.compare else _single(found[choice.name])
            for choice in choices
        }

    def collected(self, record: Record, with_soap: bool) -> tuple[Frame, Indices, Record] | None:
        """On the first rank: the frame, its waters to store, and every rank's record in one.

        The SOAP sample is drawn from the seed and the step alone, so ranks, workers and restarts agree.
        """
        domain, ranks, held, sample = self.domain, self.domain.ranks, self.domain.whole(), None
        ids: Ids = held[0].oxygen_ids(held[1]) if held else domain.ids
        if held and with_soap and (size := self.plan.sample_size(len(ids), domain.beads)):
            random = np.random.default_rng([self.plan.seed, (domain.step or 0) % 2**64])
            sample = np.sort(random.choice(len(ids), size, replace=False)).astype(np.intc)
        sampled = ranks.broadcast(None if sample is None else ids[sample])
        if sampled is not None and self._local and len(own := _among(domain.ids, sampled)):
            vectors = Spectra(self.plan.settings.soap).vectors(
                self._local[0].around, self._local[1].rows[own]
            )
            record = replace(record, sample=own, soap=vectors.astype(np.float32))
        shares = ranks.gather((domain.ids, record), everywhere=False)
        if not held:
            return None
        if len(shares) > 1:
            order = np.argsort(np.concatenate([own for own, _ in shares]), kind="stable")
            values = {
                name: np.concatenate([own.values[name] for _, own in shares])[order] for name in record.values
            }
            record = Record(values)
            if having := [(theirs[own.sample], own.soap) for theirs, own in shares if own.soap is not None]:
                owners, soap = (np.concatenate(parts) for parts in zip(*having, strict=True))
                record = Record(values, sample, soap[np.argsort(owners)])
        return *held, record


def measure(frame: Frame, rows: Indices, plan: Plan, with_soap: bool = True) -> Record:
    measurement = Measurement(Domain(frame.rounded(), rows), plan)
    return measurement.collected(Record(measurement.values), with_soap)[2]  # type: ignore[index]


def _among(ids: Ids, wanted: Ids) -> Indices:
    """The places among some rising ids of those wanted that are there."""
    places = np.minimum(np.searchsorted(ids, wanted), len(ids) - 1)
    return places[ids[places] == wanted].astype(np.intc)


def _single(column: NDArray) -> NDArray:
    if column.dtype == np.float32:
        return column
    with np.errstate(over="ignore"):
        return column.astype(np.float32)
