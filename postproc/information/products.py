"""Runs over all pairs of points as blocks of a matrix product, on threads and in bounded memory."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache, lru_cache
from threading import Lock
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from waterprint.arrays import Flags, Floats
from waterprint.threads import map_slices

Result = TypeVar("Result")

TILE = 560  # points on a side; a power of two would make transposing slow
WIDE = 64  # columns from which turning a tile over is cheaper than multiplying again
BAND = 8  # rows of tiles that advance together, so that a column is converted once for them all
SINGLES_BYTES = 2**28  # of points kept in single precision
BLOCK_ENTRIES = 2**20
NEGLIGIBLE = 3e-4  # share of the variance that is cheaper to bound than to multiply


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()


def _serial_blas() -> AbstractContextManager[Any]:
    """Our threads each multiply a block, so the library must not start more."""
    return _libraries().limit(limits=1, user_api="blas")


def map_row_blocks(
    function: Callable[[NDArray[np.intp]], Result], rows: NDArray[np.intp], row_length: int
) -> list[Result]:
    """Call `function` on blocks of `rows`, cut the same way for any number of threads."""
    height = min(max(BLOCK_ENTRIES // row_length, 48), 256)
    blocks = [rows[top : top + height] for top in range(0, len(rows), height)]
    with _serial_blas():
        parts = map_slices(lambda part: [function(block) for block in blocks[part]], len(blocks), smallest=1)
    return [result for part in parts for result in part]


def reduce_tiles(kernel: Callable[..., None], points: Floats, norms: Floats, *state: Any) -> None:
    """Show `kernel` every tile of the points' products in single precision, one at a time for each row."""
    wide = points.shape[1] >= WIDE
    left_out = _negligible(points, norms) if wide else np.zeros(points.shape[1], bool)
    bounds, kept = _bounds(points, norms, left_out), np.flatnonzero(~left_out)
    locks = {top: Lock() for top in range(0, len(points), TILE)}
    corners = [(top, left) for top in locks for left in locks if left >= top or not wide]
    corners.sort(key=lambda corner: (corner[0] // (BAND * TILE), corner[1]))

    @lru_cache(max(SINGLES_BYTES // (4 * TILE * len(kept)), BAND + 2))
    def singles(top: int) -> NDArray[np.float32]:
        return points[top : top + TILE].take(kept, axis=1).astype(np.float32)

    def reduce(part: slice) -> None:
        for top, left in corners[part]:
            tile = singles(top) @ (singles(left).T if wide else singles(left).T.copy())
            if top == left:
                np.fill_diagonal(tile, -np.inf)
            with locks[top]:
                kernel(tile, top, left, bounds, points, *state)
            if wide and top != left:
                tile = tile.T.copy()
                with locks[left]:
                    kernel(tile, left, top, bounds, points, *state)

    with _serial_blas():
        map_slices(reduce, len(corners), smallest=1 if wide else 4)


def _negligible(points: Floats, norms: Floats) -> Flags:
    """The columns that hardly vary, as nearly half of SOAP's do."""
    every = 1 + len(points) // 128
    shares = (points[::every] ** 2 / (norms[::every, None] + 1e-300)).mean(axis=0)
    order = shares.argsort()
    return (shares[order].cumsum() < NEGLIGIBLE * shares.sum())[order.argsort()]


def _bounds(points: Floats, norms: Floats, left_out: Flags) -> NDArray[np.float32]:
    """Squared norms low and high enough to cover what a product loses, to rounding and to columns left out.

    Twice the product of those columns is at most the sum of their squares.
    """
    rounding = (points.shape[1] + 24) * 2.0**-24  # the worst case, whatever the order of summation
    lost = rounding * norms + np.einsum("ij,ij,j->i", points, points, left_out.astype(float))
    return np.array([norms - lost, norms + lost], np.float32)
