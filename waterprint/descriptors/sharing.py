"""Evaluates descriptors where ranks share a frame, and gives each the exact values of its own waters."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import TypeVar

import numpy as np

from ..arrays import Floats, Ids, components
from ..parallel.ranks import Ranks
from ..system.bonding import pairs_within
from ..system.domains import Domain, Part
from ..system.neighbours import SHORTEST_SEARCH
from .changes import States
from .choices import Choice
from .columns import Tally
from .environment import Values
from .evaluation import Evaluation, Mean, Sums
from .settings import Settings

# Å. A search may start at a hydrogen, and a hydrogen that it finds belongs to an atom farther out.
HYDROGENS = 3.0
SPARE = 1.0  # Å, so that the next frame seldom needs a second try
Found = TypeVar("Found")


@dataclass
class Halo:
    """How far beyond the descriptors' reach a rank's last frame had to look, in Å."""

    beyond: float = 2.0

    def evaluated(
        self,
        domain: Domain,
        choices: Sequence[Choice],
        settings: Settings,
        work: Callable[[Evaluation, Part], Found],
        least: float = 0.0,
    ) -> tuple[Found, Evaluation, Part] | None:
        """The result of `work` in a halo that no search has outrun. None on a rank with no waters."""
        if domain.ranks.size == 1 and (part := domain.part(None)):
            evaluation = Evaluation(part.frame, settings, choices)
            return work(evaluation, part), evaluation, part
        margin = HYDROGENS * (not domain.beads)
        reach = max([least, *(choice.reach(settings) or 0 for choice in choices)]) + margin
        halo, result = reach + self.beyond if len(domain.ids) else None, None
        while True:
            if part := domain.part(halo):
                evaluation = Evaluation(part.frame, settings, choices)
                result, tried, halo = (work(evaluation, part), evaluation, part), halo or 0.0, None
                if part.depths is not None:
                    # A search from the halo's rim runs long only because nothing lies beyond.
                    needed = evaluation.halo_needed(part.depths <= tried - margin - SHORTEST_SEARCH) + margin
                    self.beyond = max(min(needed, 2 * tried) - reach + SPARE, 0)
                    if needed > tried:
                        halo = reach + self.beyond
            if not any(domain.ranks.gather(halo is not None)):
                return result


def shared_values(
    domain: Domain, choices: Sequence[Choice], settings: Settings, halo: Halo, least: float = 0.0
) -> tuple[Values, tuple[Evaluation, Part] | None]:
    """The columns for this rank's waters. What needs the whole frame is computed on the first rank alone."""
    ranks, values = domain.ranks, {choice.name: np.empty(0) for choice in choices}
    is_shared = ranks.size > 1
    whole = [choice for choice in choices if is_shared and choice.reach(settings) is None]
    clustered = [choice for choice in choices if is_shared and choice.descriptor.is_cluster]
    local = [_members(choice) if choice in clustered else choice for choice in choices if choice not in whole]
    found = halo.evaluated(
        domain, local, settings, lambda evaluation, part: evaluation.values(part.rows), least
    )
    values |= found[0] if found else {}
    for choice in clustered:
        cutoff = choice.applied_to(settings).ice_cutoff
        values[choice.name] = _cluster_sizes(domain, found and found[1:], values[choice.name] > 0, cutoff)
    if whole:
        held, wanted = domain.whole(), ranks.collect(domain.ids)()
        parcels = {}
        if not ranks.rank:
            (frame, rows), all_ids = held(), domain.all_ids
            evaluation = Evaluation(frame, settings, choices)
            everyone = evaluation.values(rows, whole)
            for rank, ids in enumerate(wanted):
                own = np.searchsorted(all_ids, ids)
                parcels[rank] = {name: column[own] for name, column in everyone.items()}
        values |= ranks.deliver(parcels)[0]
    return values, found and found[1:]


def shared_means(
    domain: Domain, choices: Sequence[Choice], settings: Settings, halo: Halo, differentiated: Sequence[str]
) -> dict[str, Mean]:
    """Each column's summary, and the derivatives of those so named, where every rank holds the frame."""
    frame, ranks = domain.frame, domain.ranks
    if ranks.size == 1:
        rows = None if len(domain.rows) == len(frame.water) else domain.rows
        return Evaluation(frame, settings, choices).means(rows, differentiated)
    forced = [choice for choice in choices if choice.name in differentiated]
    others = [choice for choice in choices if choice not in forced]
    values = shared_values(domain, others, settings, halo)[0] if others else {}
    least = np.inf if any(choice.reach(settings) is None for choice in forced) else 0.0
    found = halo.evaluated(
        domain, forced, settings, lambda own, part: own.sums(part.rows, differentiated), least
    )
    own = {choice.name: Sums(choice.column.tally(values[choice.name])) for choice in others}
    if found:
        places = found[2].places
        own |= {
            name: sums if places is None else replace(sums, atoms=places[sums.atoms])
            for name, sums in found[0].items()
        }
    shares = ranks.gather(own)
    return {
        choice.name: Sums.mean(
            [own[choice.name] for own in shares if choice.name in own], choice.column, frame
        )
        for choice in choices
    }


def summaries(choices: Sequence[Choice], values: Values, ranks: Ranks) -> list[float]:
    """Each column's one number for the frame, from every rank's values."""
    shares = ranks.gather([tuple(choice.column.tally(values[choice.name])) for choice in choices])
    tallies = (Tally.merged(list(parts)) for parts in zip(*shares, strict=True))
    return [choice.column.summary_of(tally) for choice, tally in zip(choices, tallies, strict=True)]


def earlier_states(before: States | None, ids: Ids, names: Sequence[str], ranks: Ranks) -> list[States]:
    """Those of this rank's waters, from whichever ranks had them in the last frame."""
    asked = ranks.gather(ids if before is None else np.setdiff1d(ids, before.ids, assume_unique=True))
    parcels = {}
    if before is not None and ranks.size > 1:
        wanted, askers = np.concatenate(asked), np.repeat(np.arange(ranks.size), list(map(len, asked)))
        _, held, places = np.intersect1d(before.ids, wanted, assume_unique=True, return_indices=True)
        for rank in np.unique(askers[places]).tolist():
            own = held[askers[places] == rank]
            parcels[rank] = States(before.ids[own], {name: before.found[name][own] for name in names})
    return [*[before] * (before is not None), *ranks.deliver(parcels).values()]  # type: ignore[list-item]


@cache
def _members(choice: Choice) -> Choice:
    return replace(choice, descriptor=replace(choice.descriptor, is_cluster=False))


def _cluster_sizes(
    domain: Domain, found: tuple[Evaluation, Part] | None, is_member: np.ndarray, cutoff: float
) -> Floats:
    """Each rank joins its own members into pieces. The first joins the pieces, by the bonds between ranks."""
    pieces, sizes, crossing = np.empty(0, int), np.empty(0, int), np.empty((3, 0), np.int64)
    if found:
        around, members = found[0].around, found[1].rows[is_member]
        ids, places = around.frame.oxygen_ids(around.checked_rows()), np.full(len(around.oxygens), -1)
        places[found[1].rows] = -2
        places[members] = np.arange(len(members))
        first, second, _ = pairs_within(around.oxygen_grid, members, cutoff)
        pieces = components(
            len(members), places[first[places[second] >= 0]], places[second[places[second] >= 0]]
        )
        first, second = first[places[second] == -1], second[places[second] == -1]
        sizes, crossing = np.bincount(pieces), np.array([pieces[places[first]], ids[first], ids[second]])
    parcels = {}
    if shares := domain.ranks.collect((sizes, crossing))():
        starts = np.cumsum([0, *(len(own) for own, _ in shares)])
        piece, inner, outer = np.hstack(
            [own + start * np.eye(3, 1, dtype=int) for (_, own), start in zip(shares, starts, strict=False)]
        )
        order, is_joined = np.argsort(inner), np.isin(outer, inner)
        labels = components(
            starts[-1], piece[is_joined], piece[order[np.searchsorted(inner[order], outer[is_joined])]]
        )
        totals = np.bincount(labels, np.concatenate([own for own, _ in shares]))[labels]
        parcels = dict(enumerate(np.split(totals, starts[1:-1])))
    result = np.zeros(len(is_member))
    result[is_member] = domain.ranks.deliver(parcels)[0][pieces]
    return result
