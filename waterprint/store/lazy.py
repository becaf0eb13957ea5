"""An array of frames that is read only where it is indexed."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

BLOCK_VALUES = 2**18  # read at once in a loop over frames, since each read has a fixed cost


@dataclass(frozen=True, eq=False)
class LazyArray:
    """Index it as a NumPy array, or read it whole with `np.asarray` or `[:]`."""

    shape: tuple[int, ...]
    dtype: np.dtype
    read: Callable[[tuple[int | slice, ...]], NDArray]  # takes whole numbers and forward slices

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator[NDArray]:
        frames = max(BLOCK_VALUES // prod(self.shape[1:]), 1)
        for first in range(0, len(self), frames):
            yield from self[first : first + frames]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray:
        return np.asarray(self[:], dtype)

    def __repr__(self) -> str:
        return f"<lazy array of shape {self.shape}, {self.dtype}>"

    def __getitem__(self, key: Any) -> Any:
        first, *rest = (key or (slice(None),)) if isinstance(key, tuple) else (key,)
        if _is_plain(first) and all(map(_is_plain, rest)):
            frames = range(len(self))[first]
            if isinstance(frames, range):
                return self.read((slice(frames.start, max(frames.start, frames.stop), frames.step), *rest))
            return self.read((frames, *rest))
        if first is Ellipsis or first is None or (np.ndim(first) > 1 and np.asarray(first).dtype == bool):
            return self[:][key]
        wanted = np.arange(len(self))[first]
        unique, places = np.unique(wanted, return_inverse=True)
        block = np.array([self.read((frame,)) for frame in unique], self.dtype).reshape(-1, *self.shape[1:])
        places = places.reshape(np.shape(wanted))
        return block[places][:, *rest] if isinstance(first, slice) else block[places, *rest]


def _is_plain(index: Any) -> bool:
    return isinstance(index, int | np.integer) or (isinstance(index, slice) and (index.step or 1) > 0)
