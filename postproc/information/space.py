"""Points under the Euclidean distance: their nearest neighbours and their ranks, exactly.

Ranks are doubled throughout, so that the mid-rank of a tie is a whole number.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from waterprint._kernels import ranks as kernels
from waterprint._kernels.ranks import TIE
from waterprint.arrays import Floats
from waterprint.parallel.threads import map_slices

from .checks import extremes
from .products import WIDE, all_products, map_row_blocks, map_rows, reduce_tiles

Rows = NDArray[np.intp]

MOST_LISTED = 8  # equally near neighbours; a point with more is handled a whole row at a time
MOST_TABULATED = 32_000  # points whose doubled ranks fit 16 bits
MOST_MULTIPLIED_WHOLE = 5000  # points, whose products take 200 MB


@dataclass(frozen=True, eq=False)
class Nearest:
    """Each point's nearest neighbours, as pairs in order of their first point."""

    first: Rows
    second: Rows
    crowded: Rows  # points with too many equally near neighbours to list


class Space:
    """Checked (N, d) values, centred and scaled to a range of 1, in which distances tie within TIE."""

    def __init__(self, values: NDArray[np.number]) -> None:
        low, high = extremes(values)
        span = np.hypot.reduce(np.subtract(high, low, dtype=float)) or 1.0
        # Products lose least around a centre that outliers do not move.
        centre = np.median(values[:: 1 + len(values) // 32].astype(float), axis=0)
        self.points: Floats = np.empty(values.shape)
        self.norms: Floats = np.empty(len(values))

        def place(part: slice) -> None:
            np.subtract(values[part], centre, self.points[part], dtype=float)
            kernels.shrink(self.points[part], span, self.norms[part])

        map_rows(place, values)
        self._table: NDArray[np.uint16] | None = None

    def __len__(self) -> int:
        return len(self.points)

    @property
    def is_line(self) -> bool:
        return self.points.shape[1] == 1

    def distances(self, rows: Rows, products: Floats | None = None) -> Floats:
        """From each of `rows` to every point; infinite to itself. Known `products` are overwritten."""
        if products is None:
            products = np.dot(self.points[rows], self.points.T)
        kernels.to_distances(products, rows, self.norms, self.points)
        return products

    def nearest_flags(self, rows: Rows) -> NDArray[np.bool_]:
        """For each of `rows`, which points are its nearest."""
        distances = self.distances(rows)
        return distances <= distances.min(axis=1, keepdims=True) + TIE

    @cached_property
    def nearest(self) -> Nearest:
        distances, indices = self._beside_on_line() if self.is_line else self._shortlists()
        tied = distances <= distances.min(axis=1, keepdims=True) + TIE
        crowded = np.flatnonzero(tied.sum(axis=1) > MOST_LISTED)
        tied[crowded] = False
        first, place = np.divmod(np.flatnonzero(tied), tied.shape[1])
        return Nearest(first, indices[first, place].astype(np.intp), crowded)

    def ranks(self, rows: Rows) -> NDArray[np.unsignedinteger]:
        """The rank of every point, seen from each of `rows`."""
        return kernels.mid_ranks(self.distances(rows)) if self._table is None else self._table[rows]

    def tabulate(self) -> NDArray[np.uint16]:
        """Rank all pairs once, in 2 N² bytes, after which ranks are looked up."""
        if self._table is None:
            assert len(self) <= MOST_TABULATED
            table = np.empty((len(self), len(self)), np.uint16)
            is_small_and_wide = len(self) <= MOST_MULTIPLIED_WHOLE and self.points.shape[1] >= WIDE
            products = all_products(self.points) if is_small_and_wide else None

            def rank(rows: Rows) -> None:
                own = None if products is None else products[rows[0] : rows[-1] + 1]
                table[rows] = kernels.mid_ranks(self.distances(rows, own))

            map_row_blocks(rank, np.arange(len(self)), len(self))
            self._table = table
        return self._table

    def pair_ranks(self, first: Rows, second: Rows) -> Rows:
        """The rank of each `second` point, seen from its `first`. `first` must not decrease."""
        if self._table is not None:
            return self._table[first, second].astype(np.intp)
        lengths = np.concatenate(
            map_slices(
                lambda part: kernels.pair_lengths(self.points, first[part], second[part]), len(first), 1024
            )
        )
        if self.is_line:
            return self._ranks_on_line(first, lengths)
        start, ranks = np.searchsorted(first, np.arange(len(self) + 1)), np.ones(len(first), np.intp)
        if len(first):
            reduce_tiles(kernels.count_nearer, self.points, self.norms, start, lengths, ranks)
        return ranks

    def _shortlists(self) -> tuple[Floats, NDArray[np.integer]]:
        distances = np.full((len(self), MOST_LISTED + 1), np.inf)
        indices = np.zeros(distances.shape, np.intc)
        reduce_tiles(kernels.keep_nearest, self.points, self.norms, distances, indices)
        return distances, indices

    def _beside_on_line(self) -> tuple[Floats, NDArray[np.integer]]:
        line, side = self.points[:, 0], MOST_LISTED + 1
        order = np.argsort(line)
        place = np.empty_like(order)
        place[order] = np.arange(len(order))
        ends = np.full(side, np.inf)
        distances = sliding_window_view(np.concatenate([ends, line[order], ends]), 2 * side + 1)[place]
        distances -= line[:, None]
        distances[:, side] = np.inf
        indices = sliding_window_view(np.pad(order.astype(np.intc), side), 2 * side + 1)[place]
        return np.abs(distances, out=distances), indices

    def _ranks_on_line(self, first: Rows, lengths: Floats) -> Rows:
        line, own = np.sort(self.points[:, 0]), self.points[first, 0]
        inner, outer = lengths - TIE, lengths + TIE
        nearer = line.searchsorted(own + inner, "left") - line.searchsorted(own - inner, "right")
        no_farther = line.searchsorted(own + outer, "right") - line.searchsorted(own - outer, "left")
        return np.maximum(nearer - 1, 0) + no_farther
