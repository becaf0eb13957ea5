"""Turns the atom lines of a frame into arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._kernels.columns import read_columns, sorted_by_id
from ..arrays import Floats
from ..errors import WaterprintError
from ..system.elements import Labels
from .text import shown


@dataclass(frozen=True)
class Table:
    """Lines of atoms, in fields that white space separates."""

    text: bytes
    size: int
    width: int  # the fields of a line
    exact: bool  # whether any more are an error
    xyz: Sequence[int]
    ids: int | None
    label: int | None

    def read(self) -> tuple[Floats, Floats | None, Any]:
        """The positions in order of id, what identifies the atoms, and the lines that they came from."""
        keys = [field for field in (self.ids, self.label) if field is not None]
        slots = np.full(self.width, -1, np.intc)
        slots[[*self.xyz, *keys]] = range(3 + len(keys))
        table = np.empty((self.size, 3 + len(keys)))
        done = read_columns(self.text, slots, -1 if self.label is None else self.label, self.exact, table)
        if done < self.size:
            line = [*self._lines(), b""][done]
            raise WaterprintError(
                f"atom line {done + 1} should have {self.width} fields between spaces, with plain decimal "
                f"numbers for the position, but reads {shown(line)}"
            )
        order: Any = slice(None)
        if self.ids is not None and not (table[1:, 3] > table[:-1, 3]).all():
            table, order = sorted_by_id(table, 3) or _sorted(table)
        return table[:, :3], table[:, 3:] if keys else None, order

    def words(self, fields: Sequence[int | None]) -> list[Labels | None]:
        """The given fields of every atom, in the order of `read`."""
        order, lines = self.read()[2], self._lines()
        return [
            None if field is None else decoded(np.array([line.split()[field] for line in lines]))[order]
            for field in fields
        ]

    def sorted_ids(self) -> NDArray[np.int64] | None:
        identity = self.read()[1]
        return None if self.ids is None or identity is None else identity[:, 0].astype(np.int64)

    def _lines(self) -> list[bytes]:
        return [line for line in self.text.split(b"\n") if line.strip()][: self.size]


def _sorted(table: Floats) -> tuple[Floats, Any]:
    ids = table[:, 3]
    order = np.argsort(ids)
    ordered = ids[order]
    if not (repeated := ordered[1:] == ordered[:-1]).any():
        return table.take(order, axis=0), order
    # Where every other line has its own number for an id, one damaged id can only be that too.
    lines = np.arange(len(ids))
    if np.count_nonzero(ids != lines + 1) == 1:
        ids[:] = lines + 1
        return table, lines
    raise WaterprintError(f"two atoms have the id {ordered[repeated.argmax()]:.0f}")


def decoded(words: Any) -> Labels:
    distinct, which = np.unique(words, return_inverse=True)
    return np.array([word.decode(errors="replace").strip() for word in distinct], str)[which]


def fixed_fields(lines: Sequence[bytes], start: int, width: int, count: int = 1) -> Any:
    """Neighbouring fields of equal width from each line, as bytes."""
    end = start + width * count
    return np.array([line[start:end] for line in lines], f"S{end - start}").view(f"S{width}")


def fixed_positions(lines: Sequence[bytes], start: int, width: int) -> Floats:
    fields = fixed_fields(lines, start, width, 3)
    spaced = np.full((len(lines), 3, width + 1), ord(" "), np.uint8)
    spaced[..., :width] = fields.view(np.uint8).reshape(-1, 3, width)
    spaced[:, 2, width] = ord("\n")
    positions = np.empty((len(lines), 3))
    # A field that has slid sideways shows up as a number too many.
    done = read_columns(spaced.tobytes(), np.arange(3, dtype=np.intc), -1, True, positions)
    if done < len(lines):
        raise WaterprintError(
            f"atom line {done + 1} should have its position in columns {start + 1} to {start + 3 * width}, "
            f"but reads {shown(lines[done])}"
        )
    return positions
