"""Sums each correlation over the molecules, for every block of time origins and every lag."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

import numpy as np

from waterprint._kernels.correlations import Term, lagged_sums, run_lengths, survivors
from waterprint.arrays import Floats, Indices
from waterprint.parallel.threads import map_each

from .spool import Spool
from .tracks import FIRST_VALUE, GROUPS, ID, Followed

BLOCKS = 64
EVERY_LAG, GROWTH = 200, 1.03  # beyond so many frames, each lag is this much longer than the last
Sums = dict[tuple[str, str], Floats]  # by group and quantity: (sum or count, block, lag)


def lags_to(longest: int) -> Indices:
    growing = EVERY_LAG * GROWTH ** np.arange(np.log(longest / EVERY_LAG) / np.log(GROWTH))
    return np.unique([*range(min(longest, EVERY_LAG)), *growing.astype(int), longest]).astype(np.intc)


def summed(spool: Spool, followed: Followed, frames: int, lags: Indices) -> Sums:
    edges = np.linspace(0, frames, min(BLOCKS, frames) + 1).astype(np.intc)
    totals: Sums = defaultdict(lambda: np.zeros((2, len(edges) - 1, len(lags))))
    work = partial(_tile_sums, followed=followed, means=_means(spool, followed), lags=lags, edges=edges)
    for batch in spool.batches():
        for some in np.array_split(batch, -(-len(batch) // 16)):  # since each tile's sums take room
            for found in map_each(lambda tile: list(work(tile)), list(some)):
                for key, sums in found:
                    totals[key] += sums
    return dict(totals)


def _means(spool: Spool, followed: Followed) -> Floats:
    """(group, descriptor or state). A state's is over all molecules, since its curve levels off there."""
    sums = np.zeros((2, len(followed.groups), followed.first_position - FIRST_VALUE))
    for batch in spool.batches() if sums.size else ():
        is_present = batch[:, :, ID] >= 0
        for row in range(FIRST_VALUE, followed.first_position):
            is_state = row >= followed.first_state
            values = batch[:, :, row] == 0 if is_state else batch[:, :, row].view(np.float32)
            for bit in range(len(followed.groups)):
                known = is_present & np.isfinite(values) & (is_state | (batch[:, :, GROUPS] >> bit & 1 > 0))
                sums[:, bit, row - FIRST_VALUE] += values.sum(where=known, dtype=float), known.sum()
    return sums[0] / np.maximum(sums[1], 1)


def _tile_sums(
    tile: Indices, followed: Followed, means: Floats, lags: Indices, edges: Indices
) -> Iterator[tuple[tuple[str, str], Floats]]:
    def rows(first: int, count: int = 1) -> Indices:
        return np.ascontiguousarray(tile[:, first : first + count])

    def correlated(term: Term, series: np.ndarray, stays: Indices) -> Floats:
        return lagged_sums(term, series.view(np.float32), stays, lags, edges)

    present = run_lengths(rows(ID))[:, 0]
    for bit, group in enumerate(followed.groups):
        if not (stays := present * (tile[:, GROUPS] >> bit & 1)).any():
            continue
        if "msd" in followed.parts:
            for row, axis in enumerate("xyz", followed.first_position):
                yield (group, f"msd_{axis}"), correlated(Term.SQUARED_GAP, rows(row), stays)
        if "hbond" in followed.parts:
            used = np.count_nonzero((tile[:, followed.first_bond :] >= 0).any(axis=(0, 2)))
            bonds = rows(followed.first_bond, max(int(used), 1))
            yield (group, "hbond_continuous"), survivors(run_lengths(bonds), stays, lags, edges)
            yield (group, "hbond_intermittent"), correlated(Term.MATCHES, bonds, stays)
        if "reorientation" in followed.parts:
            first = followed.first_direction
            whole = np.minimum(stays, run_lengths(rows(first + 9))[:, 0])
            yield (group, "oh_c2"), correlated(Term.LEGENDRE, rows(first, 3), whole)
            yield (group, "oh_c2"), correlated(Term.LEGENDRE, rows(first + 3, 3), whole)
            yield (group, "dipole_c1"), correlated(Term.PRODUCT, rows(first + 6, 3), whole)
        for place, column in enumerate(followed.descriptors):
            deviations = rows(FIRST_VALUE + place).view(np.float32) - np.float32(means[bit, place])
            yield (group, f"acf_{column.name}"), correlated(Term.PRODUCT, deviations, stays)
        for number, row in enumerate(range(followed.first_state, followed.first_position), 1):
            codes, share = rows(row), means[bit, row - FIRST_VALUE]
            yield (group, f"state{number}_continuous"), survivors(run_lengths(codes), stays, lags, edges)
            found, count = correlated(Term.MATCHES, codes, stays)
            yield (
                (group, f"state{number}_intermittent"),
                np.array([found - share * count, (1 - share) * count]),
            )
