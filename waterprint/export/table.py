"""A run as a table: for pandas, or as CSV."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ..store.run import Run

if TYPE_CHECKING:
    import pandas

Columns = Mapping[str, NDArray]
# Enough digits to give back a stored value; steps and ids in full.
FORMATS = {"i": "%d", "f": "%.9g", "U": "%s"}


def to_pandas(run: Run, means: bool = False) -> "pandas.DataFrame":
    """A row for each selected molecule in each frame or, with `means`, a row for each frame.

    The columns are step, time_ps, id (the oxygen's) and the descriptors. With `means`, the number of
    selected molecules stands in place of the id.
    """
    import pandas

    columns = mean_columns(run, range(len(run))) if means else molecule_columns(run, slice(None))
    return pandas.DataFrame(columns, copy=False)


def molecule_columns(run: Run, frames: slice) -> Columns:
    selected = run.selected[frames]
    counts = selected.sum(axis=1)
    return {
        "step": np.repeat(run.steps[frames], counts),
        "time_ps": np.repeat(run.times[frames], counts),
        "id": np.broadcast_to(run.header.oxygen_ids, selected.shape)[selected],
        **{name: run[name][frames][selected] for name in run.names},
    }


def mean_columns(run: Run, frames: Sequence[int]) -> Columns:
    return {
        "step": run.steps[frames],
        "time_ps": run.times[frames],
        "molecules": np.array([run.selected[frame].sum() for frame in frames], np.int64),
        **{name: run.mean(name)[frames] for name in run.names},
    }


def lines_of(columns: Sequence[NDArray], separator: str) -> str:
    """Rows of text, by one call of % for them all, which is several times as fast as a call for each."""
    line = separator.join(FORMATS[column.dtype.kind] for column in columns) + "\n"
    cells = np.empty((len(columns[0]), len(columns)), object)
    for place, column in enumerate(columns):
        cells[:, place] = column
    return line * len(cells) % tuple(cells.ravel().tolist())


def csv_heading(columns: Columns) -> str:
    return ",".join(columns) + "\n"


def csv_lines(columns: Columns) -> str:
    """A value that does not exist is an empty cell."""
    return lines_of(list(columns.values()), ",").replace("nan", "")
