"""Runs over all pairs of points as blocks of a matrix product, on threads and in bounded memory."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache, lru_cache
from threading import Lock
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from waterprint._kernels import ranks as kernels
from waterprint.arrays import Flags, Floats
from waterprint.parallel.threads import map_each, map_slices, thread_count

Result = TypeVar("Result")

TILE = 560  # the most points on a side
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


def map_rows(function: Callable[[slice], Result], table: NDArray[np.number]) -> list[Result]:
    """As `map_slices`, for one pass over the rows of a table."""
    return map_slices(function, len(table), smallest=1 + BLOCK_ENTRIES // (4 * table.shape[1]))


def map_row_blocks(
    function: Callable[[NDArray[np.intp]], Result], rows: NDArray[np.intp], row_length: int
) -> list[Result]:
    """Call `function` on blocks of `rows`, cut the same way for any number of threads."""
    height = min(max(BLOCK_ENTRIES // row_length, 48), 256)
    blocks = [rows[top : top + height] for top in range(0, len(rows), height)]
    with _serial_blas():
        return map_each(function, blocks)


def all_products(points: Floats) -> Floats:
    """points @ points.T, of which only one half is multiplied."""
    products = np.empty((len(points), len(points)))

    def fill(top: int) -> None:
        rows = slice(top, top + TILE // 2)
        products[rows, top:] = points[rows] @ points[top:].T
        products[rows.stop :, rows] = products[rows, rows.stop :].T

    with _serial_blas():
        map_each(fill, range(0, len(points), TILE // 2))
    return products


def reduce_tiles(kernel: Callable[..., None], points: Floats, norms: Floats, *state: Any) -> None:
    """Show `kernel` every tile of the points' products in single precision, one at a time for each row."""
    wide = points.shape[1] >= WIDE
    left_out = _negligible(points, norms) if wide else np.zeros(points.shape[1], bool)
    bounds, kept = _bounds(points, norms, left_out), np.flatnonzero(~left_out)
    side = _tile_side(len(points))
    locks = {top: Lock() for top in range(0, len(points), side)}
    corners = [(top, left) for top in locks for left in locks if left >= top or not wide]
    corners.sort(key=lambda corner: (corner[0] // (BAND * side), corner[1]))

    held = max(SINGLES_BYTES // (4 * side * len(kept)), BAND + 2)
    waiting = iter(corners)

    @lru_cache(held)
    def singles(top: int) -> NDArray[np.float32]:
        return kernels.to_singles(points[top : top + side], kept)

    def take_tiles(_: int) -> None:
        room = np.empty((2, side * side), np.float32)  # reused, since fresh pages make threads wait
        for top, left in waiting:
            rows, columns = singles(top), singles(left).T
            tile, rotated = room[:, : len(rows) * columns.shape[1]]
            tile = np.matmul(rows, columns if wide else columns.copy(), tile.reshape(len(rows), -1))
            if top == left:
                np.fill_diagonal(tile, -np.inf)
            with locks[top]:
                kernel(tile, top, left, bounds, points, *state)
            if wide and top != left:
                rotated = rotated.reshape(tile.T.shape)
                rotated[:] = tile.T
                with locks[left]:
                    kernel(rotated, left, top, bounds, points, *state)

    if wide:
        map_each(singles, list(locks)[:held])  # or threads that meet at a new column would each convert it
    with _serial_blas():
        map_each(take_tiles, range(min(thread_count(), len(corners))))


def _tile_side(count: int) -> int:
    """Tiles of one size let threads finish together. A power of two would make transposing slow."""
    rows = -(-count // TILE)
    return min(16 * (-(-count // (16 * rows)) | 1), TILE)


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
    dropped = np.flatnonzero(left_out)
    squares = map_rows(lambda part: kernels.summed_squares(points[part], dropped), points)
    lost = rounding * norms + np.concatenate(squares)
    return np.array([norms - lost, norms + lost], np.float32)
