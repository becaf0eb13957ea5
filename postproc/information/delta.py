"""The Information Imbalance between two spaces."""

from math import fsum

import numpy as np
from numpy.typing import ArrayLike

from waterprint.arrays import Floats

from .checks import checked_tables
from .products import map_row_blocks
from .space import Rows, Space


def imbalance(a: ArrayLike, b: ArrayLike) -> float:
    """Compute the Information Imbalance, Δ(a→b) = 2/N × the mean rank in b of each point's nearest in a.

    It is near 0 when a predicts b, and near 1 when it says nothing about it (Glielmo, Zeni, Cheng, Csányi and
    Laio, PNAS Nexus 1, pgac039, 2022). Equally near neighbours in a are averaged and ties in b take their
    mid-rank, so a constant a or b gives 1.

    Parameters
    ----------
    a, b : (N,) or (N, d) arrays
        They are taken as they are, under the Euclidean distance.

    Returns
    -------
    float

    Examples
    --------
    >>> imbalance(wp.describe(frame, ["d5"])["d5"], wp.Soap()(frame))
    """
    source, target = checked_tables(a=a, b=b)
    return between(Space(source), Space(target))


def imbalance_floor(b: ArrayLike) -> float:
    """Compute Δ(b→b), the least that any Δ(a→b) can be: 2/N, or more where b has ties.

    Parameters
    ----------
    b : (N,) or (N, d) array

    Returns
    -------
    float

    Examples
    --------
    >>> imbalance_floor(wp.describe(frame, ["n_hb"])["n_hb"])
    """
    return floor_of(Space(*checked_tables(b=b)))


def between(source: Space, target: Space) -> float:
    nearest, count = source.nearest, len(source)

    def whole_rows(rows: Rows) -> Floats:
        flags = source.nearest_flags(rows)
        return (target.ranks(rows) * flags).sum(axis=1) / np.count_nonzero(flags, axis=1)

    summed = np.bincount(nearest.first, target.pair_ranks(nearest.first, nearest.second), count)
    means = summed / np.maximum(np.bincount(nearest.first, minlength=count), 1)
    if len(nearest.crowded):
        means[nearest.crowded] = np.concatenate(map_row_blocks(whole_rows, nearest.crowded, count))
    return fsum(means.tolist()) / count**2


def floor_of(space: Space) -> float:
    """k equally near neighbours share the rank (k + 1) / 2, so they need only be counted."""
    nearest, count = space.nearest, len(space)
    crowds = map_row_blocks(lambda rows: np.count_nonzero(space.nearest_flags(rows)), nearest.crowded, count)
    return float(len(nearest.first) + sum(crowds) + count) / count**2
