"""Reads a run's file, whether it is finished, still being written, or was killed."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from os import PathLike
from pathlib import Path
from shlex import quote
from typing import Any, Literal

import h5py
import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats
from ..descriptors.soap import Soap
from ..descriptors.table import DESCRIPTORS
from ..errors import WaterprintError
from ..locks import is_locked
from ..system.frame import Frame
from . import layout
from .condition import Condition
from .header import Header
from .lazy import LazyArray
from .reader import Reader, is_closed


@dataclass(frozen=True, eq=False)
class SoapSample:
    """The SOAP vectors that each frame keeps."""

    settings: Soap
    vectors: LazyArray  # (frames, sample, features)
    columns: LazyArray  # (frames, sample): each vector's water, as a column of `run[name]`
    labels: list[str]


class Run:
    """The frames that were whole when the file was opened, or last refreshed.

    `run[name]` is a lazy (frames, waters) array of a descriptor. `where` does not change it: it sets
    `selected`, which the means and every analysis honour.
    """

    def __init__(self, path: str | PathLike[str], where: str | None = None) -> None:
        self.path, self.where = Path(path).absolute(), where
        self._condition = None if where is None else Condition(where)
        self.path.stat()
        if not h5py.is_hdf5(self.path):
            raise WaterprintError(
                f"{path} is not an HDF5 file. `waterprint analyze` makes one from a trajectory"
            )
        try:
            self._reader = Reader(self.path)
            self.header = Header.read(self._reader.file)
            self._series = layout.series_of(self.header)
            self.refresh()
        except (OSError, KeyError, RuntimeError) as error:
            raise WaterprintError(f"{path} is damaged, or was copied only in part: {error}") from None
        self.names, self.settings, self.rows = self.header.names, self.header.plan.settings, self.header.rows
        self._template: Frame | None = None
        for name in self._condition.names if self._condition else ():
            self._require(name)

    def refresh(self) -> None:
        """Take in the frames that a live writer has finished since."""
        # The steps are counted first, as every other dataset is at least as long by then.
        self._reader.refresh(layout.STEP)
        self.steps: NDArray[np.int64] = self._reader.read(layout.STEP, slice(None))
        for name in [*self._series.keys() - {layout.STEP}, layout.FINAL_STEP]:
            self._reader.refresh(name)
        self.times: Floats = self.series(layout.TIME)[:]

    @property
    def state(self) -> Literal["closed", "live", "interrupted"]:
        # The lock is asked first, since a writer closes its file before it lets go.
        live = is_locked(self.path.resolve())
        return "closed" if is_closed(self.path) else "live" if live else "interrupted"

    def __len__(self) -> int:
        return len(self.steps)

    def __contains__(self, name: str) -> bool:
        return name in self.names

    def __getitem__(self, name: str) -> LazyArray:
        return self.series(layout.values_path(self._require(name)))

    def series(self, path: str) -> LazyArray:
        """The whole frames of any dataset of the layout."""
        series = self._series[path]
        return LazyArray((len(self), *series.shape), np.dtype(series.dtype), partial(self._reader.read, path))

    @property
    def final_step(self) -> int | None:
        """The step at which the simulation means to stop, if it said."""
        step = int(self._reader.read(layout.FINAL_STEP, 0))
        return None if step < 0 else step

    @property
    def cells(self) -> LazyArray:
        return self.series(layout.CELL)

    @property
    def has_positions(self) -> bool:
        return self.header.plan.positions

    @property
    def soap(self) -> SoapSample | None:
        if not self.header.plan.soap_sample:
            return None
        labels = self.settings.soap.labels(self.header.water.beads)
        return SoapSample(
            self.settings.soap, self.series(layout.SOAP), self.series(layout.SOAP_COLUMNS), labels
        )

    @property
    def selected(self) -> LazyArray:
        """Whether each water meets `where` in each frame."""
        shape, condition = (len(self), len(self.rows)), self._condition
        if condition is None:
            return LazyArray(shape, np.dtype(bool), lambda key: np.broadcast_to(True, shape)[key].copy())
        return LazyArray(shape, np.dtype(bool), lambda key: condition(lambda name: self[name][key]))

    def mean(self, name: str) -> Floats:
        """Each frame's mean over the selected waters, skipping NaN.

        For `ice` it is the fraction that is hexagonal or cubic, and for `ice_cluster` the largest size.
        """
        return self._summaries(name, layout.summary_path, 0)

    def skipped(self, name: str) -> NDArray[np.int64]:
        """How many NaN each of those means skipped."""
        return self._summaries(name, layout.skipped_path, 1).astype(np.int64)

    def _summaries(self, name: str, stored_at: Callable[[str], str], part: int) -> Floats:
        if self._condition is None:
            return self.series(stored_at(self._require(name)))[:]
        frames = zip(self[name], self.selected, strict=True)
        return np.array(
            [DESCRIPTORS[name].summarise(values[chosen])[part] for values, chosen in frames], float
        )

    def frame(self, index: int) -> Frame:
        """The atoms of one frame. `rows` gives each stored water's row in what `describe` returns for it."""
        if not self.has_positions:
            raise WaterprintError(f"{self.path} holds no positions: it was written with `positions no`")
        positions, cell, header = self.series(layout.POSITIONS)[index], self.cells[index], self.header
        if self._template is None:
            self._template = Frame(positions, cell, header.elements, header.pbc, water=header.water)
        time = float(self.times[index])
        return self._template.moved(positions, cell, int(self.steps[index]), None if np.isnan(time) else time)

    def frames(self) -> Iterator[Frame]:
        return map(self.frame, range(len(self)))

    def to_pandas(self, means: bool = False) -> Any:
        """A table with a row for each selected water in each frame or, with `means`, for each frame."""
        from ..export.table import to_pandas

        return to_pandas(self, means)

    def _require(self, name: str) -> str:
        if name in self.names:
            return name
        cure = ""
        if name in DESCRIPTORS and self.has_positions:
            words = f"{quote(str(self.path))} -o more.h5md -d {' '.join([*self.names, name])}"
            cure = f". To add it: waterprint analyze {words}"
        raise WaterprintError(f"{self.path} has no {name!r}; it has {' '.join(self.names)}{cure}")

    def close(self) -> None:
        self._reader.file.close()

    def __enter__(self) -> "Run":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[type, tuple[Path, str | None]]:
        return Run, (self.path, self.where)

    def __repr__(self) -> str:
        return (
            f"<Run {self.path.name}: {len(self)} frames of {len(self.rows)} waters; {' '.join(self.names)}>"
        )


def open(path: str | PathLike[str], where: str | None = None) -> Run:
    """Open a run's file. `where` selects molecules by stored values, as in "solute_distance < 3.5"."""
    return Run(path, where)
