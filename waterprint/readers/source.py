"""What every format provides: an index of its frames, and any one of them on request."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any
from warnings import catch_warnings
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from ..arrays import Flags, Floats, Indices
from ..errors import DamagedError, WaterprintError
from ..system.frame import Frame
from ..system.labels import Atoms

if TYPE_CHECKING:
    from ..store.header import Header

CUT_SHORT = "the last frame is cut short, and is left out"


@dataclass(frozen=True)
class Snapshot:
    """One frame as stored, in Å. Whatever the file leaves out is None."""

    positions: Floats
    cell: Floats | None
    pbc: Flags | None = None
    identity: NDArray | None = None  # differs between frames whose atoms, or their order, differ
    origin: Floats | None = None
    template: Frame | None = None  # the same atoms, with their water found already
    rows: Indices | None = None  # the waters that a file of ours stored

    @classmethod
    def of(cls, frame: Frame, rows: Indices | None = None) -> "Snapshot":
        cell = cell_from_numbers(frame.cell)
        return cls(frame.positions, cell, frame.pbc, frame.ids, frame.origin, frame, rows)


class Source(ABC):
    """The whole frames of one file. It holds the file open only from a read until `close`."""

    is_portable = False  # whether it can be pickled, and then reads any frame with no work on the others
    _sent: tuple[int, int] | None = None  # the file's size and fingerprint, where it was pickled

    def __init__(self, name: object) -> None:
        self.name = str(name)
        self._file: Any = None
        self.notes: list[str] = []
        self.header: Header | None = None  # of a file of ours
        self.missing_cells: str | None = None  # what to say if it is known to lack some frames' cells
        self.assumed_unit: float | None = None  # the Å that its unit was taken to be, if it states none

    def indexed(
        self,
        sizes: Sequence[int] | NDArray,
        steps: Sequence[int] | NDArray = (),
        times: Sequence[float] | NDArray = (),
    ) -> None:
        """Record each frame's atom count, step and time in ps. A clock with gaps, or stopped, is dropped."""
        self.sizes = np.array(sizes, np.int64)
        self.steps, self.times = (
            np.array(clock, kind)
            if len(clock) == len(sizes) and (len(clock) < 3 or np.ptp(clock) > 0)
            else None
            for clock, kind in ((steps, np.int64), (times, float))
        )

    def __len__(self) -> int:
        return len(self.sizes)

    def atoms(self, index: int) -> Atoms:
        """What the file says about the atoms of a frame."""
        return Atoms(int(self.sizes[index]))

    @abstractmethod
    def snapshot(self, index: int) -> Snapshot: ...

    def open(self) -> Any:
        """The object that reads the file. It has a `close`."""
        return Path(self.name).open("rb")

    @property
    def file(self) -> Any:
        if self._file is None:
            self._file = self.open()
        return self._file

    def close(self) -> None:
        if self._file is not None:
            self._file.close()
            self._file = None

    def __getstate__(self) -> dict[str, Any]:
        path = Path(self.name).absolute()
        size = path.stat().st_size
        state = {name: own for name, own in vars(self).items() if name != "is_in_sight"}
        return state | {"name": str(path), "_file": None, "_sent": (size, _fingerprint(path, size))}

    @cached_property
    def is_in_sight(self) -> bool:
        """On another machine its path may lead nowhere, or to another file."""
        with suppress(OSError):
            return self._sent is None or _fingerprint(Path(self.name), self._sent[0]) == self._sent[1]
        return False


def _fingerprint(path: Path, size: int) -> int:
    """Of the start and the end of a file's first `size` bytes, since it may be growing."""
    with path.open("rb") as file:
        start = file.read(min(size, 4096))
        file.seek(max(size - 4096, 0))
        return crc32(start + file.read(min(size, 4096)))


class blamed_on:
    """Says where an error arose. The libraries raise all sorts on a damaged file, which is bad input too."""

    def __init__(self, place: str, kind: str = "trajectory") -> None:
        self.place, self.kind = place, kind

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if isinstance(error, DamagedError):
            return
        if isinstance(error, WaterprintError):
            raise WaterprintError(f"{self.place}: {error}") from error
        if isinstance(error, PermissionError):
            raise WaterprintError(f"{self.place}: there is no permission to read it") from error
        if isinstance(error, ImportError):
            needed = f"the package {error.name}" if error.name else "an optional package of its library"
            raise WaterprintError(f"{self.place}: reading a {self.kind} needs {needed}") from error
        if isinstance(error, Exception) and not isinstance(error, MemoryError):
            raise WaterprintError(f"{self.place}: damaged, cut short, or not a valid {self.kind}") from error


def quietly() -> catch_warnings:
    """Silence a library's remarks on what a file leaves out."""
    return catch_warnings(action="ignore")


def cell_from_numbers(numbers: Sequence[float] | Floats) -> Floats | None:
    """A cell from one edge, three edges, three edges and three angles, or three vectors. None if all zero."""
    values = np.asarray(numbers, float).ravel()
    if len(values) not in (1, 3, 6, 9):
        raise WaterprintError(
            f"a cell is 1 or 3 lengths, 3 lengths and 3 angles, or 3 vectors, not {len(values)} numbers"
        )
    if not values[: 9 if len(values) == 9 else 3].any():
        return None
    if len(values) == 9:
        return values.reshape(3, 3)
    if len(values) < 6 or (values[3:] == 90).all():
        return np.diag(np.broadcast_to(values[:3], 3))
    alpha, beta, gamma = np.cos(np.radians(values[3:]))
    try:
        directions = np.linalg.cholesky([[1, gamma, beta], [gamma, 1, alpha], [beta, alpha, 1]])
    except np.linalg.LinAlgError:
        raise WaterprintError(f"no cell has the angles {values[3:].tolist()}") from None
    return values[:3, None] * directions
