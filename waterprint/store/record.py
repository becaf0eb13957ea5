"""Computes what a file stores of a frame."""

from collections.abc import Callable, Sequence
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
        return Record(_single(values), self.sample, self.soap), now


class Measurement:
    """One rank's share of a frame, under a fitted plan.

    The positions must be rounded as a file stores them, so that computing again from the file gives the very
    same values, even for a neighbour that lies on a cut-off.
    """

    def __init__(self, domain: Domain, plan: Plan, halo: Halo | None = None) -> None:
        self.domain, self.plan, choices = domain, plan, plan.choices or ()
        least = plan.settings.soap.basis().cutoff if plan.soap_sample and domain.ranks.size > 1 else 0.0
        found, self._local = shared_values(domain, choices, plan.settings, halo or Halo(), least)
        self.values = found | _single(
            {own.name: found[own.name] for own in choices if not own.descriptor.compare}
        )

    def collected(self, record: Record, with_soap: bool) -> Callable[[], tuple[Frame, Indices, Record]]:
        """All ranks must ask. The call then gives the first the frame, its waters to store, and one record.

        The SOAP sample is drawn from the seed and the step alone, so ranks, workers and restarts agree.
        """
        domain, ranks, whole, sample = self.domain, self.domain.ranks, self.domain.whole(), None
        sampled, is_drawn = None, with_soap and not ranks.rank
        if is_drawn and (size := self.plan.sample_size(len(domain.all_ids), domain.beads)):
            random = np.random.default_rng([self.plan.seed, (domain.step or 0) % 2**64])
            sample = np.sort(random.choice(len(domain.all_ids), size, replace=False)).astype(np.intc)
            sampled = domain.all_ids[sample]
        sampled = ranks.broadcast(sampled)
        if sampled is not None and self._local and len(own := _among(domain.ids, sampled)):
            evaluation, part = self._local
            vectors = Spectra(self.plan.settings.soap).vectors(evaluation.around, part.rows[own])
            record = replace(record, sample=own, soap=vectors.astype(np.float32))
        shares = ranks.collect((domain.ids, record))
        return lambda: (*whole(), _joined(shares(), sample))


def measure(frame: Frame, rows: Indices, plan: Plan, with_soap: bool = True) -> Record:
    measurement = Measurement(Domain(frame.rounded(), rows), plan)
    return measurement.collected(Record(measurement.values), with_soap)()[2]


def _joined(shares: list[tuple[Ids, Record]], sample: Indices | None) -> Record:
    """The ranks' records, in the order of their waters' ids."""
    if len(shares) == 1:
        return shares[0][1]
    order = np.argsort(np.concatenate([ids for ids, _ in shares]), kind="stable")
    values = {
        name: np.concatenate([own.values[name] for _, own in shares])[order] for name in shares[0][1].values
    }
    if having := [(ids[own.sample], own.soap) for ids, own in shares if own.soap is not None]:
        owners, soap = (np.concatenate(parts) for parts in zip(*having, strict=True))
        return Record(values, sample, soap[np.argsort(owners)])
    return Record(values)


def _among(ids: Ids, wanted: Ids) -> Indices:
    """The places among some rising ids of those wanted that are there."""
    places = np.minimum(np.searchsorted(ids, wanted), len(ids) - 1)
    return places[ids[places] == wanted].astype(np.intc)


def _single(values: Values) -> Values:
    with np.errstate(over="ignore"):
        return {name: column.astype(np.float32, copy=False) for name, column in values.items()}
