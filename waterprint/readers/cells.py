"""Cells that come from outside the trajectory: from numbers, or from a side file."""

from contextlib import closing
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Flags, Floats
from ..errors import WaterprintError
from .formats import open_source
from .source import blamed_on, cell_from_numbers
from .text import Lines, numbers_of, open_bytes

# The fields in a line of CP2K (step, time, vectors, volume) and of NAMD (step, vectors, origin, strain).
CP2K_FIELDS, XST_FIELDS = (11, 12), (13, 19)


@dataclass(frozen=True)
class Cells:
    """One cell for the whole run, or one for each frame or step."""

    name: str
    rows: Floats
    steps: dict[int, int] | None = None  # the row of each step; after a restart, the last

    def of(self, place: int, count: int, step: int | None) -> Floats | None:
        """The cell of the frame at `place` among the `count` that the files hold."""
        if len(self.rows) == 1 and self.steps is None:
            place = 0
        elif self.steps is not None and step is not None:
            if step not in self.steps:
                raise WaterprintError(f"{self.name} has no cell for step {step}")
            place = self.steps[step]
        elif len(self.rows) != count:
            raise WaterprintError(f"{self.name} has {len(self.rows)} cells for {count} frames")
        return cell_from_numbers(self.rows[place])


def given_cells(cell: Any) -> Cells:
    """Cells from numbers, from the words of an option, or from a file."""
    words = [cell] if isinstance(cell, str | PathLike) else np.ravel(cell).tolist()
    try:
        numbers = np.array(" ".join(map(str, words)).replace(",", " ").split(), float)
    except ValueError:
        if len(words) > 1:
            raise WaterprintError(f"a cell is numbers or one file, not {' '.join(map(str, words))}") from None
        return _from_file(Path(words[0]))
    if cell_from_numbers(numbers) is None:
        raise WaterprintError("the cell has no size; for a system with no cell, give --pbc none")
    return Cells("the cell", numbers[None])


def _from_file(path: Path) -> Cells:
    with open_bytes(path) as stream, blamed_on(str(path), "table of cells"):
        lines, rows = Lines(stream), []
        while line := lines.next():
            if line := line.partition(b"#")[0].strip():
                try:
                    rows.append(numbers_of(line, "a cell's numbers"))
                except WaterprintError:
                    if len(rows) > 1 and len(rows[0]) > 1:
                        raise
                    rows = []
                    break
    if not rows:
        return _from_structure(path)
    width = len(rows[0])
    if len(rows[-1]) < width:  # a line cut short
        rows.pop()
    if any(len(row) != width for row in rows):
        raise WaterprintError(f"{path}: its lines should all have {width} numbers, as the first does")
    table = np.array(rows)
    if width in CP2K_FIELDS + XST_FIELDS:
        first = 2 if width in CP2K_FIELDS else 1
        steps = {int(step): row for row, step in enumerate(table[:, 0])}
        return Cells(str(path), table[:, first : first + 9], steps)
    # Three vectors have zeros or unequal lengths; three frames' edges are all positive and nearly alike.
    is_matrix = table.shape == (3, 3) and not (table > 0.5 * table.max(axis=0)).all()
    return Cells(str(path), table.reshape(1, 9) if is_matrix else table)


def _from_structure(path: Path) -> Cells:
    with closing(open_source(path)) as source, blamed_on(str(path)):
        cells = [source.snapshot(index).cell for index in range(len(source))]
    if not cells or any(cell is None for cell in cells):
        raise WaterprintError(f"{path} holds no cell")
    return Cells(str(path), np.reshape(np.array(cells), (-1, 9)))


def periodic_axes(pbc: Any) -> Flags:
    """Flags from axes such as "xy" or "none", or from one flag or three."""
    if not isinstance(pbc, str):
        if np.shape(pbc) in ((), (3,)):
            return np.broadcast_to(np.array(pbc, bool), 3)
    elif pbc.lower() == "none" or (pbc and set(pbc.lower()) <= set("xyz")):
        return np.array([axis in pbc.lower() for axis in "xyz"])
    raise WaterprintError(f"pbc names the periodic axes, such as xyz, xy or none, not {pbc!r}")
