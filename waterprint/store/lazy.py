"""An array of frames that is read only where it is indexed."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import NDArray

BLOCK_VALUES = 2**18  # read at once in a loop over frames, since each read has a fixed cost


@dataclass(frozen=True, eq=False)
class LazyArray(NDArrayOperatorsMixin):
    """Acts as a NumPy array. Indexing reads only those frames; anything else reads them all."""

    shape: tuple[int, ...]
    dtype: np.dtype
    read: Callable[[tuple[int | slice, ...]], NDArray]  # takes whole numbers and forward slices

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return prod(self.shape)

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator[NDArray]:
        frames = max(BLOCK_VALUES // max(prod(self.shape[1:]), 1), 1)
        for first in range(0, len(self), frames):
            yield from self[first : first + frames]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray:
        return np.asarray(self[:], dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if "out" in options:  # as in `values += 1`, which leaves an array in memory
            options["out"] = tuple(map(_in_memory, options["out"]))
        options = {name: _in_memory(value) for name, value in options.items()}
        return getattr(ufunc, method)(*map(_in_memory, inputs), **options)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(f"an array of a run has no attribute {name!r}")
        return getattr(self[:], name)

    def __bool__(self) -> bool:
        return bool(self[:])

    def __contains__(self, value: Any) -> bool:
        return value in self[:]

    def __repr__(self) -> str:
        return f"<lazy array of shape {self.shape}, {self.dtype}>"

    def __getitem__(self, key: Any) -> Any:
        key = tuple(map(_in_memory, key if isinstance(key, tuple) else (key,)))
        first, *rest = key or (slice(None),)
        if _is_plain(first) and all(map(_is_plain, rest)):
            frames = range(len(self))[first]
            if isinstance(frames, range):
                return self.read((slice(frames.start, max(frames.start, frames.stop), frames.step), *rest))
            return self.read((frames, *rest))
        if (
            first is Ellipsis
            or first is None
            or (np.asarray(first).ndim > 1 and np.asarray(first).dtype == bool)
        ):
            return self[:][key]
        wanted = np.arange(len(self))[first]
        unique, places = np.unique(wanted, return_inverse=True)
        block = np.array([self.read((frame,)) for frame in unique], self.dtype).reshape(-1, *self.shape[1:])
        places = places.reshape(np.shape(wanted))
        return block[places][:, *rest] if isinstance(first, slice) else block[places, *rest]


def by_frames(shape: tuple[int, ...], dtype: Any, frame: Callable[[int], NDArray]) -> LazyArray:
    """An array whose frames a function gives one at a time."""

    def read(key: tuple[Any, ...]) -> NDArray:
        first, *rest = key
        if not isinstance(first, slice):
            return frame(first)[*rest]
        frames = [frame(index) for index in range(shape[0])[first]]
        return np.array(frames, dtype).reshape(len(frames), *shape[1:])[:, *rest]

    return LazyArray(shape, np.dtype(dtype), read)


def _in_memory(value: Any) -> Any:
    return value[:] if isinstance(value, LazyArray) else value


def _is_plain(index: Any) -> bool:
    return isinstance(index, int | np.integer) or (isinstance(index, slice) and (index.step or 1) > 0)
