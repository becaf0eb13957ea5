"""Shares values among MPI ranks through the host, which owns the communicator."""

import ctypes
import pickle
from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import Any

import numpy as np

from waterprint.errors import WaterprintError
from waterprint.parallel.ranks import Ranks

FAILED = -1
LARGEST_MESSAGE = 2**31 - 1  # bytes; MPI counts in ints

_POINTER, _INT = ctypes.c_void_p, ctypes.c_int
_Gather = ctypes.CFUNCTYPE(None, _POINTER, ctypes.c_char_p, _INT, _POINTER, _POINTER, _POINTER, _INT)
_Swap = ctypes.CFUNCTYPE(None, _POINTER, ctypes.c_char_p, *[_POINTER] * 5)


class SharedError(WaterprintError):
    """An error that every rank already knows of."""


class MpiRanks(Ranks):
    """Every exchange starts with the sizes. A rank that fails joins whichever is next, to tell the others."""

    def __init__(self, rank: int, size: int, world: int, gather: int, swap: int = 0) -> None:
        self.rank, self.size = rank, size
        self._world, self._gather = world, _Gather(gather)
        self._swap = _Swap(swap) if swap else None

    def gather(self, value: Any) -> list[Any]:
        return self._exchange(value, everywhere=True)()

    def collect(self, value: Any) -> Callable[[], list[Any]]:
        return self._exchange(value, everywhere=False)

    def broadcast(self, value: Any) -> Any:
        own = b"" if self.rank else pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
        sizes = self._checked_sizes(len(own))
        return pickle.loads(self._received(own, sizes, everywhere=True).data)

    def deliver(self, parcels: Mapping[int, Any]) -> dict[int, Any]:
        if not self._swap:
            return super().deliver(parcels)
        packed = {rank: pickle.dumps(parcels[rank], pickle.HIGHEST_PROTOCOL) for rank in sorted(parcels)}
        sizes, eights = np.zeros(self.size, np.int64), np.full(self.size, 8)
        sizes[list(packed)] = list(map(len, packed.values()))
        own = b"".join(packed.values())
        self._checked_sizes(len(own), in_all=False)
        coming = self._swapped(sizes.tobytes(), eights, eights).view(np.int64)
        self._checked_sizes(int(coming.sum()), in_all=False)
        received, ends = self._swapped(own, sizes, coming).data, np.cumsum(coming)
        senders = np.flatnonzero(coming).tolist()
        return {rank: pickle.loads(received[ends[rank] - coming[rank] : ends[rank]]) for rank in senders}

    def announce_failure(self, message: str) -> str:
        """Tell the other ranks, and return the message that all of them will give."""
        self._sizes(FAILED)
        return self._first_message(message)

    def _first_message(self, message: str) -> str:
        return next(filter(None, self.gather(message)))

    def _checked_sizes(self, own: int, in_all: bool = True) -> np.ndarray:
        sizes = self._sizes(own)
        if FAILED in sizes:
            raise SharedError(self._first_message(""))
        if (sizes.sum() if in_all else sizes.max()) > LARGEST_MESSAGE:
            raise SharedError("a frame is over 2 GiB, which is more than the ranks can exchange")
        return sizes

    def _sizes(self, own: int) -> np.ndarray:
        return self._received(np.int64(own).tobytes(), np.full(self.size, 8), everywhere=True).view(np.int64)

    def _exchange(self, value: Any, everywhere: bool) -> Callable[[], list[Any]]:
        own = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
        sizes = self._checked_sizes(len(own))
        received = self._received(own, sizes, everywhere).data
        ends = [0, *sizes.cumsum().tolist()] if received else []
        return lambda: [pickle.loads(received[start:end]) for start, end in pairwise(ends)]

    def _received(self, own: bytes, sizes: np.ndarray, everywhere: bool) -> np.ndarray:
        received, layout = (
            np.empty(sizes.sum() if everywhere or not self.rank else 0, np.uint8),
            _layout(sizes),
        )
        self._gather(self._world, own, len(own), received.ctypes.data, *_addresses(layout), everywhere)
        return received

    def _swapped(self, own: bytes, going: np.ndarray, coming: np.ndarray) -> np.ndarray:
        assert self._swap is not None
        received, sent, taken = np.empty(coming.sum(), np.uint8), _layout(going), _layout(coming)
        self._swap(self._world, own, *_addresses(sent), received.ctypes.data, *_addresses(taken))
        return received


def _layout(sizes: np.ndarray) -> np.ndarray:
    """The counts and the offsets, as MPI takes them."""
    return np.array([sizes, np.cumsum(sizes) - sizes], np.intc)


def _addresses(rows: np.ndarray) -> list[int]:
    return [row.ctypes.data for row in rows]
