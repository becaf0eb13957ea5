"""A stored run: its frames and values, whether it is finished, still being written, or was killed."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Literal
from warnings import warn

import numpy as np
from numpy.typing import NDArray

from ..arrays import Flags, Floats, Indices
from ..bounds import chosen_frames
from ..descriptors.changes import States, keeps_state, with_changes
from ..descriptors.choices import Choice, Named, choose, stored_choice
from ..descriptors.columns import Column
from ..descriptors.contract import Loader
from ..descriptors.evaluation import Evaluation
from ..descriptors.registry import UnknownDescriptorError
from ..descriptors.soap import Soap
from ..errors import WaterprintError
from ..system.frame import Frame
from . import layout
from .atoms import WATER_ID, StoredAtoms
from .condition import Condition
from .file import RunFile
from .header import Header
from .joined import JoinedFiles
from .lazy import LazyArray, by_frames
from .parts import parts_of

ALL_FRAMES = slice(None)


@dataclass(frozen=True, eq=False)
class SoapSample:
    """The SOAP vectors that each frame keeps."""

    settings: Soap
    vectors: LazyArray  # (frames, sample, features)
    columns: LazyArray  # (frames, sample): each vector's water, as a column of `run[name]`; -1 for none
    labels: list[str]


class Run:
    """The frames of a run that were whole when it was opened, or last refreshed. `waterprint.open` makes one.

    `run[name]` is a (frames, waters) array of any descriptor: read if it is stored, and otherwise computed
    from the positions. Each column is one molecule for as long as that is there, and NaN while it is empty.

    Attributes
    ----------
    names : list of str
        The stored descriptors, or those that it was opened with.
    steps, times : (frames,) arrays
        Times are in ps, and NaN where unknown.
    settings : Settings
    """

    def __init__(
        self,
        path: str | PathLike[str],
        where: str | None = None,
        part: int | str | None = None,
        descriptors: Iterable[Named] | None = None,
        verify: bool = False,
        load: Loader | None = None,
        frames: slice = ALL_FRAMES,
    ) -> None:
        self.part, self._load, self._frames = part, load, frames
        self._files = JoinedFiles(Path(path), part, load, verify)
        self.path = self._files.first.path
        if frames != ALL_FRAMES:
            chosen_frames(len(self._files.steps), frames)
        self._opened_as = Path(path).absolute()
        self.settings, self.beads = self.header.plan.settings, self.header.beads
        self._stored = {column.name: column for column in self.header.columns}
        self._computed: dict[str, Choice] = {}
        self._evaluations: dict[int, Evaluation] = {}
        self.names = [self.column(named).name for named in descriptors or self._stored]
        self._select(where)
        for file in self._files.files:
            if file.loss:
                warn(f"in {file.path}, {file.loss}. They are left out", stacklevel=3)

    def narrowed(self, where: str | None = None, descriptors: Iterable[Named] | None = None) -> "Run":
        """A view of the same open files, with a further condition or other descriptors."""
        other = object.__new__(Run)
        vars(other).update(vars(self), _computed=dict(self._computed), _evaluations={})
        if descriptors is not None:
            other.names = [other.column(named).name for named in descriptors]
        if where:
            other._select(f"({self.where}) and ({where})" if self.where else where)
        return other

    def unselected(self) -> "Run":
        """A view of the same open files, with every molecule."""
        other = self.narrowed()
        other._select(None)
        return other

    def _select(self, where: str | None) -> None:
        self.where, self._condition = where, None if where is None else Condition(where)
        words = self._condition.words if self._condition else ()
        self._operands = {word: self.column(word).name for word in words}

    def refresh(self) -> None:
        """Take in the frames that a live writer has finished since."""
        self._files.refresh()

    @property
    def state(self) -> Literal["closed", "live", "interrupted"]:
        return self._files.files[-1].state

    @property
    def header(self) -> Header:
        return self._files.first.header

    @property
    def files(self) -> list[RunFile]:
        return self._files.files

    @property
    def steps(self) -> NDArray[np.int64]:
        return self._files.steps[self._frames]

    @property
    def times(self) -> Floats:
        return self._files.times[self._frames]

    @property
    def width(self) -> int:
        """The columns of `run[name]`: the most waters that a frame stores."""
        return self._files.width

    def __len__(self) -> int:
        return len(self.steps)

    def __contains__(self, name: str) -> bool:
        """Whether a descriptor's values are read from the file."""
        return name in self._stored and name not in self._computed

    def column(self, named: Named) -> Column:
        """What is known of a descriptor. From then on, its column's name stands for it in this run."""
        if isinstance(named, str) and (named in self._computed or named in self._stored):
            return self._computed[named].column if named in self._computed else self._stored[named]
        try:
            choice = choose([named], self.beads, self._load)[0]
        except UnknownDescriptorError as error:
            raise WaterprintError(f"{error}. {self.path.name} holds: {' '.join(self._stored)}") from None
        column, stored = choice.column, self._stored.get(choice.name)
        if stored and (stored.recipe, stored.source_hash) == (column.recipe, column.source_hash):
            self._computed.pop(choice.name, None)
            return stored
        if not self.has_positions:
            raise WaterprintError(
                f"{self.path} holds neither {choice.name} nor the positions to compute it from; "
                f"it has {' '.join(self._stored)}"
            )
        self._computed[choice.name] = choice
        return column

    def choice(self, name: str) -> Choice | None:
        """How to compute a column of this run. None for a user's that is only stored."""
        return self._computed.get(name) or stored_choice(self._stored[name], self.header.structure)

    def __getitem__(self, named: Named) -> LazyArray:
        name = self.column(named).name
        if name in self:
            return self.series(layout.values_path(name))
        return by_frames((len(self), self.width), np.float32, lambda index: self.values(index, [name])[name])

    def values(self, index: int, names: Sequence[str], columns: Any = slice(None)) -> dict[str, NDArray]:
        """Several descriptors of one frame, for some of its columns. Only those are computed."""
        found = {name: self[name][index][columns] for name in names if self.column(name).name in self}
        if choices := [self._computed[name] for name in names if name not in found]:
            found |= self._compute(self._chosen[index], choices, columns)
        return {name: found[name] for name in names}

    def series(self, path: str) -> LazyArray:
        """Any dataset of the layout, over the frames."""
        whole, chosen = self._files.series(path), self._chosen
        if self._frames == ALL_FRAMES:
            return whole

        def read(key: tuple[Any, ...]) -> NDArray:
            own = chosen[key[0]]
            return whole[slice(own.start, own.stop, own.step) if isinstance(own, range) else own, *key[1:]]

        return LazyArray((len(chosen), *whole.shape[1:]), whole.dtype, read)

    @property
    def final_step(self) -> int | None:
        """The step at which the simulation means to stop, if it said."""
        return self._files.files[-1].final_step

    @property
    def cells(self) -> LazyArray:
        return self.series(layout.CELL)

    @property
    def has_positions(self) -> bool:
        return self.header.plan.positions

    @property
    def soap(self) -> SoapSample | None:
        if not self.header.sample_size:
            return None
        vectors, columns = self.series(layout.SOAP), self.series(layout.SOAP_COLUMNS)
        return SoapSample(self.settings.soap, vectors, columns, self.settings.soap.labels(self.beads))

    @property
    def ids(self) -> LazyArray:
        """The id of each column's oxygen in each frame, or -1 while the column is empty."""
        return self.series(layout.atoms_path(WATER_ID))

    @property
    def rows(self) -> Indices:
        """Each column's row in what `describe` returns for a frame, in a run whose molecules stay."""
        if not self._files.has_fixed_atoms:
            raise WaterprintError(f"the molecules of {self.path.name} come and go: use rows_in(frame index)")
        return self.atoms(0).rows

    def rows_in(self, index: int) -> Indices:
        """Each column's row in what `describe` returns for one frame, or -1 if it is empty then."""
        return self._rows(self._chosen[index])

    def atoms(self, index: int) -> StoredAtoms:
        """The ids, the elements and the water of one frame, which need no positions."""
        return self._files.atoms(self._chosen[index])

    @property
    def selected(self) -> LazyArray:
        """Whether each column holds a water, in each frame, and that meets `where`."""

        def read(key: tuple[Any, ...]) -> Flags:
            present = self.ids[key] >= 0
            if self._condition is None:
                return present
            return present & self._condition(lambda word: self[self._operands[word]][key])

        return LazyArray((len(self), self.width), np.dtype(bool), read)

    def mean(self, named: Named) -> Floats:
        """Each frame's summary of the selected waters, skipping NaN: for most descriptors, their mean.

        For `ice` it is the fraction that is hexagonal or cubic, and for `ice_cluster` the largest size.
        """
        return self._summaries(named, layout.summary_path, 0)

    def skipped(self, named: Named) -> NDArray[np.int64]:
        """How many NaN each of those means skipped. An absent molecule is not one."""
        return self._summaries(named, layout.skipped_path, 1).astype(np.int64)

    def frame(self, index: int) -> Frame:
        """The atoms of one frame."""
        return self._files.frame(self._chosen[index])

    def frames(self) -> Iterator[Frame]:
        return map(self.frame, range(len(self)))

    def table(self, frames: slice = slice(None), means: bool = False) -> dict[str, NDArray]:
        """The columns of `to_pandas`, for some frames."""
        if means:
            chosen = range(len(self))[frames]
            counts = np.array([np.count_nonzero(self.selected[index]) for index in chosen], np.int64)
            clock = {"step": self.steps[frames], "time_ps": self.times[frames], "molecules": counts}
            return clock | {name: self.mean(name)[frames] for name in self.names}
        selected = self.selected[frames]
        counts = selected.sum(axis=1)
        clock = {
            "step": np.repeat(self.steps[frames], counts),
            "time_ps": np.repeat(self.times[frames], counts),
        }
        clock["id"] = self.ids[frames][selected]
        return clock | {name: self[name][frames][selected] for name in self.names}

    def to_pandas(self, means: bool = False) -> Any:
        """A table with a row for each selected water in each frame or, with `means`, for each frame.

        The columns are step, time_ps, id (the oxygen's) and the descriptors. With `means`, the number of
        selected molecules stands in place of the id.
        """
        import pandas

        return pandas.DataFrame(self.table(means=means), copy=False)

    def require_chosen_part(self) -> "Run":
        """Refuse to pool the first file of several, often the equilibration, unless it was chosen."""
        if self.part is None and self.header.segment == 1 and len(paths := list(parts_of(self.path))) > 1:
            raise WaterprintError(
                f"{self.path.name} is the first of {len(paths)} parts of a run, which goes on to "
                f"{paths[-1].name}. Choose one, as with --part {len(paths)}, or pool them with --part all "
                "(in Python, open it with part=)"
            )
        return self

    def close(self) -> None:
        self._files.close()

    def __enter__(self) -> "Run":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> Any:
        named = [self._computed.get(name, name) for name in self.names]
        verify = self._files.first.is_verified
        return Run, (self._opened_as, self.where, self.part, named, verify, self._load, self._frames)

    def __repr__(self) -> str:
        return f"<Run {self.path.name}: {len(self)} frames of {self.width} waters; {' '.join(self.names)}>"

    @property
    def _chosen(self) -> range:
        """This run's frames among all that its files hold. `_rows` and `_compute` count the latter."""
        return range(len(self._files.steps))[self._frames]

    def _summaries(self, named: Named, stored_at: Callable[[str], str], part: int) -> Floats:
        column = self.column(named)
        if self._condition is None and column.name in self:
            return self.series(stored_at(column.name))[:]
        if column.name in self:
            chosen = (values[flags] for values, flags in zip(self[column.name], self.selected, strict=True))
        else:
            chosen = (self.values(k, [column.name], self.selected[k])[column.name] for k in range(len(self)))
        return np.array([column.summarise(values)[part] for values in chosen], float)

    def _rows(self, index: int) -> Indices:
        rows = self._files.atoms(index).rows[: self.width]
        if len(rows) == self.width:
            return rows
        return np.pad(rows, (0, self.width - len(rows)), constant_values=-1)

    def _compute(self, index: int, choices: list[Choice], columns: Any) -> dict[str, NDArray]:
        rows = self._rows(index)[columns]
        wanted, places = np.unique(rows[rows >= 0], return_inverse=True)
        before = []
        if keeps_state(choices) and self._files.follows(index):
            earlier = self._rows(index - 1)
            stateful = [choice for choice in choices if choice.descriptor.compare]
            before = [self._states(index - 1, stateful, np.sort(earlier[earlier >= 0]))]
        values = {}
        for name, found in with_changes(choices, before, self._states(index, choices, wanted)).items():
            values[name] = np.full(len(rows), np.nan, np.float32)
            values[name][rows >= 0] = found[places]
        return values

    def _states(self, index: int, choices: list[Choice], rows: Indices) -> States:
        """The last two frames' evaluations are kept, so that a selection and several columns share work."""
        if index not in self._evaluations:
            latest = dict([*self._evaluations.items()][-1:])
            self._evaluations = latest | {index: Evaluation(self._files.frame(index), self.settings)}
        evaluation = self._evaluations[index]
        evaluation.choices = choices
        return States(evaluation.around.frame.oxygen_ids(rows), evaluation.values(rows))
