"""Greedy selection of the columns that best predict a target."""

from dataclasses import dataclass
from functools import partial
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike, NDArray

from waterprint._kernels import greedy as kernels
from waterprint._kernels.memory import aligned_zeros
from waterprint._kernels.ranks import TIE
from waterprint.arrays import Floats
from waterprint.errors import WaterprintError
from waterprint.parallel.threads import map_each, map_slices

from .checks import checked_tables, extremes
from .space import MOST_TABULATED, Rows, Space

# A column whose range is this small beside its size varies only by rounding.
CONSTANT = 1e-14
# Neighbours, at 12 bytes each. The more points walk together, the more use a block gets while in the cache.
LISTED_AT_ONCE = 2**24
SORTED_AT_ONCE = 8  # points


@dataclass(frozen=True, eq=False)
class Selection:
    """The outcome of `select_features`."""

    features: Rows  # column indices, in the order chosen
    imbalances: Floats  # Δ(the columns so far → target), after each round
    constant: Rows  # the columns that were left out because they do not vary


def select_features(x: ArrayLike, target: ArrayLike, n: int) -> Selection:
    """Choose `n` columns of `x`, adding in each round the one that lowers Δ(chosen → target) most.

    Every column is scored exactly in every round, and of equal scores the first column wins.

    Parameters
    ----------
    x : (N, d) array
        The candidates. Each column is standardised.
    target : (N,) or (N, k) array
        It is left as it is.
    n : int
        The number of columns to choose.

    Returns
    -------
    Selection
        With `features` in the order chosen, `imbalances` after each round, and the `constant` columns.

    Examples
    --------
    >>> select_features(wp.Soap()(frame), wp.describe(frame)["lsi"], 5).features
    """
    candidates, goal = checked_tables(x=x, target=target)
    checked_target(goal)
    return select(Candidates.of(candidates), Space(goal), n)


def checked_target(goal: NDArray[np.number]) -> None:
    if len(goal) > MOST_TABULATED:
        raise WaterprintError(
            f"this ranks all pairs of points, and takes at most {MOST_TABULATED}, not {len(goal)}: "
            "give it a random sample of the rows"
        )
    if not varying(goal).any():
        raise WaterprintError("the target is constant, so no column can predict it")


def varying(table: NDArray[np.number]) -> NDArray[np.bool_]:
    """Which columns are not constant."""
    low, high = np.array(extremes(table), float)
    return high - low > CONSTANT * np.maximum(-low, high)


@dataclass(frozen=True, eq=False)
class Candidates:
    """Standardised columns, laid out for the kernels."""

    indices: Rows  # where each came from
    constant: Rows
    columns: Floats  # (columns, N)
    blocks: NDArray[np.float32]  # (blocks, N, BLOCK)
    orders: NDArray[np.uint16]  # (columns, N): the points by rising value
    spans: Floats

    @classmethod
    def of(cls, table: NDArray[np.number]) -> "Candidates":
        varies = varying(table)
        indices = np.flatnonzero(varies)
        columns = np.empty((len(indices), len(table)))
        blocks = aligned_zeros((-(-len(indices) // kernels.BLOCK), len(table), kernels.BLOCK), np.float32)
        orders = np.empty(columns.shape, np.uint16)

        def standardise(number: int) -> None:
            part = slice(number * kernels.BLOCK, (number + 1) * kernels.BLOCK)
            values = columns[part]
            values[:] = table[:, indices[part]].T
            values -= values.mean(axis=1, keepdims=True)
            values /= np.ptp(values, axis=1, keepdims=True)  # or the squares of tiny values would vanish
            values /= values.std(axis=1, keepdims=True)
            blocks[number] = values.take(range(kernels.BLOCK), axis=0, mode="clip").T
            orders[part] = values.argsort(axis=1)

        map_each(standardise, range(len(blocks)))
        return cls(indices, np.flatnonzero(~varies), columns, blocks, orders, np.ptp(columns, axis=1))


def select(candidates: Candidates, target: Space, n: int) -> Selection:
    available = len(candidates.indices)
    if not isinstance(n, Integral) or not 1 <= n <= available:
        raise WaterprintError(
            f"cannot select {n!r} features: give a whole number from 1 to the {available} columns that vary "
            f"({len(candidates.constant)} more are constant)"
        )
    ranks = target.tabulate()
    chosen: list[int] = []
    scores, batches = [], -(-(len(ranks) ** 2) // LISTED_AT_ONCE)
    # Every round uses the same room, since fresh memory is slow to get.
    lists = np.empty((-(-len(ranks) // batches), len(ranks) + kernels.PADDING), kernels.NEIGHBOUR)
    for _ in range(n):
        totals = (
            _totals_added(candidates, chosen, ranks, lists) if chosen else _totals_alone(candidates, ranks)
        )
        totals[chosen] = np.iinfo(totals.dtype).max
        chosen.append(int(totals.argmin()))
        scores.append(totals.min() / kernels.WHOLE / len(target) ** 2)
    return Selection(candidates.indices[chosen], np.array(scores), candidates.constant)


def _totals_alone(candidates: Candidates, ranks: NDArray[np.uint16]) -> NDArray[np.int64]:
    def score(part: slice) -> list[int]:
        return [
            kernels.score_alone(candidates.columns[k], candidates.orders[k], TIE * candidates.spans[k], ranks)
            for k in range(part.start, part.stop)
        ]

    return np.concatenate(map_slices(score, len(candidates.columns), smallest=16))


def _totals_added(
    candidates: Candidates, chosen: list[int], ranks: NDArray[np.uint16], lists: NDArray
) -> NDArray[np.int64]:
    present = candidates.columns[chosen]
    ties = TIE * np.hypot(np.linalg.norm(candidates.spans[chosen]), candidates.spans)
    batches = np.array_split(candidates.orders[chosen[0]].astype(np.intp), -(-len(ranks) // len(lists)))

    def list_neighbours(rows: Rows, part: slice) -> None:
        for top in range(part.start, part.stop, SORTED_AT_ONCE):
            few = slice(top, min(top + SORTED_AT_ONCE, part.stop))
            kernels.list_neighbours(present, rows[few], ranks, lists[few])

    def score(rows: Rows, part: slice) -> NDArray[np.int64]:
        own = slice(part.start * kernels.BLOCK, part.stop * kernels.BLOCK)
        return kernels.score_added(
            candidates.blocks[part], candidates.columns[own], ties[own], present, rows, lists
        )

    totals = np.zeros(len(ties), np.int64)
    for rows in batches:
        map_slices(partial(list_neighbours, rows), len(rows), smallest=64)
        totals += np.concatenate(map_slices(partial(score, rows), len(candidates.blocks), smallest=1))
    return totals
