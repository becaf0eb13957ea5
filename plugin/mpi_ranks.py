"""Shares values among MPI ranks through the host, which owns the communicator."""

import ctypes
import pickle
from typing import Any

import numpy as np

from waterprint.errors import WaterprintError
from waterprint.parallel.ranks import Ranks

FAILED = -1
LARGEST_MESSAGE = 2**31 - 1  # bytes; MPI counts in ints

_POINTER, _INT = ctypes.c_void_p, ctypes.c_int
_Gather = ctypes.CFUNCTYPE(None, _POINTER, ctypes.c_char_p, _INT, _POINTER, _POINTER, _POINTER, _INT)


class SharedError(WaterprintError):
    """An error that every rank already knows of."""


class MpiRanks(Ranks):
    """Every exchange starts with the sizes. A rank that fails joins whichever is next, to tell the others."""

    def __init__(self, rank: int, size: int, world: int, gather: int) -> None:
        self.rank, self.size = rank, size
        self._world, self._gather = world, _Gather(gather)

    def gather(self, value: Any, everywhere: bool = True) -> list[Any]:
        own = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
        sizes = self._sizes(len(own))
        if FAILED in sizes:
            raise SharedError(self._first_message(""))
        if sizes.sum() > LARGEST_MESSAGE:
            raise SharedError("a frame is over 2 GiB, which is more than the ranks can exchange")
        parts = self._exchange(own, sizes, everywhere)
        return [value if rank == self.rank else pickle.loads(part) for rank, part in enumerate(parts)]

    def announce_failure(self, message: str) -> str:
        """Tell the other ranks, and return the message that all of them will give."""
        self._sizes(FAILED)
        return self._first_message(message)

    def _first_message(self, message: str) -> str:
        return next(filter(None, self.gather(message)))

    def _sizes(self, own: int) -> np.ndarray:
        parts = self._exchange(np.int64(own).tobytes(), np.full(self.size, 8), everywhere=True)
        return np.concatenate(parts).view(np.int64)

    def _exchange(self, own: bytes, sizes: np.ndarray, everywhere: bool) -> list[Any]:
        counts, offsets = sizes.astype(np.intc), (np.cumsum(sizes) - sizes).astype(np.intc)
        receives = everywhere or self.rank == 0
        received = np.empty(sizes.sum() if receives else 0, np.uint8)
        self._gather(
            self._world,
            own,
            len(own),
            received.ctypes.data,
            counts.ctypes.data,
            offsets.ctypes.data,
            everywhere,
        )
        return np.split(received, offsets[1:]) if receives else []
