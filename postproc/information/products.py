"""Runs over all pairs of points as blocks of a matrix product, on threads and in bounded memory."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache
from threading import Lock
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from waterprint.arrays import Floats
from waterprint.threads import map_slices

Result = TypeVar("Result")

TILE = 560  # points on a side; a power of two would make transposing slow
WIDE = 64  # columns from which turning a tile over is cheaper than multiplying again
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
    singles, bounds = _bracketed(points, norms)
    locks = {top: Lock() for top in singles}
    mirrored = points.shape[1] >= WIDE
    corners = [(top, left) for top in locks for left in locks if left >= top or not mirrored]

    def reduce(part: slice) -> None:
        for top, left in corners[part]:
            rows, columns = singles[top], singles[left]
            tile = rows @ (columns.T if mirrored else columns.T.copy())
            if top == left:
                np.fill_diagonal(tile, -np.inf)
            with locks[top]:
                kernel(tile, top, left, bounds, points, *state)
            if mirrored and top != left:
                tile = tile.T.copy()
                with locks[left]:
                    kernel(tile, left, top, bounds, points, *state)

    with _serial_blas():
        map_slices(reduce, len(corners), smallest=1 if mirrored else 4)


def _bracketed(points: Floats, norms: Floats) -> tuple[dict[int, NDArray[np.float32]], NDArray[np.float32]]:
    """The tiles' rows in single precision, and squared norms low and high enough to cover what that loses.

    Nearly half of SOAP's columns hardly vary. They are left out, since twice their product is at most the
    sum of their squares.
    """
    kept = np.arange(points.shape[1])
    if len(kept) >= WIDE:
        every = 1 + len(points) // 128
        shares = (points[::every] ** 2 / (norms[::every, None] + 1e-300)).mean(axis=0)
        order = shares.argsort()
        kept = np.sort(order[shares[order].cumsum() >= NEGLIGIBLE * shares.sum()])
    singles, kept_norms = {}, []
    for top in range(0, len(points), TILE):
        rows = points[top : top + TILE].take(kept, axis=1)
        singles[top] = rows.astype(np.float32)
        kept_norms.append(np.einsum("ij,ij->i", rows, rows))
    rounding = (len(kept) + 24) * 2.0**-24  # the worst case, whatever the order of summation
    lost = rounding * norms + (norms - np.concatenate(kept_norms))
    return singles, np.array([norms - lost, norms + lost], np.float32)
