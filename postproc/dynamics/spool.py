"""Takes rows frame by frame, and gives them back molecule by molecule, in bounded memory."""

from collections.abc import Iterator
from tempfile import SpooledTemporaryFile

import numpy as np

from waterprint._kernels.correlations import LANES
from waterprint.arrays import Indices

CHUNK_BYTES, BATCH_BYTES, MEMORY_BYTES = 2**23, 2**27, 2**28


class Spool:
    """Beyond a size, it moves to a temporary file."""

    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(MEMORY_BYTES)  # noqa: SIM115
        self._waiting: list[Indices] = []
        self._chunks: list[tuple[int, tuple[int, ...]]] = []  # where each starts, and its shape

    def append(self, table: Indices) -> None:
        self._waiting.append(table)
        if len(self._waiting) * table.nbytes > CHUNK_BYTES:
            self._flush()

    def batches(self) -> Iterator[Indices]:
        """Each is (tiles, frames, rows, LANES), with -1 for what a frame did not have."""
        self._flush()
        shapes = np.array([shape for _, shape in self._chunks])
        tiles, frames, rows = shapes[:, 0].max(), shapes[:, 1].sum(), shapes[:, 2].max()
        size = max(BATCH_BYTES // (frames * rows * LANES * 4), 1)
        for first in range(0, tiles, size):
            batch, done = np.full((min(size, tiles - first), frames, rows, LANES), -1, np.intc), 0
            for start, (own_tiles, length, own_rows, _) in self._chunks:
                count, tile_bytes = np.clip(own_tiles - first, 0, size), length * own_rows * LANES * 4
                self._file.seek(start + first * tile_bytes)
                read = np.frombuffer(self._file.read(count * tile_bytes), np.intc)
                batch[:count, done : done + length, :own_rows] = read.reshape(count, length, own_rows, LANES)
                done += length
            yield batch

    def close(self) -> None:
        self._file.close()

    def _flush(self) -> None:
        if not self._waiting:
            return
        rows, width = np.max([table.shape for table in self._waiting], axis=0)
        chunk = np.full((len(self._waiting), rows, -(-width // LANES) * LANES), -1, np.intc)
        for own, table in zip(chunk, self._waiting, strict=True):
            own[: table.shape[0], : table.shape[1]] = table
        tiled = chunk.reshape(len(chunk), rows, chunk.shape[2] // LANES, LANES).transpose(2, 0, 1, 3)
        self._chunks.append((self._file.tell(), tiled.shape))
        self._file.write(tiled.tobytes())
        self._waiting = []
