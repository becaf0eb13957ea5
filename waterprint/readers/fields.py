"""Turns the atom lines of a frame into arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._kernels.columns import read_columns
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
        key = self.label if self.ids is None else self.ids
        slots = np.full(self.width, -1, np.intc)
        slots[list(self.xyz)] = range(3)
        if key is not None:
            slots[key] = 3
        table = np.empty((self.size, 4))
        word = self.label if self.ids is None and self.label is not None else -1
        done = read_columns(self.text, slots, word, self.exact, table)
        if done < self.size:
            line = [*self._lines(), b""][done]
            raise WaterprintError(
                f"atom line {done + 1} should have {self.width} fields between spaces, with plain decimal "
                f"numbers for the position, but reads {shown(line)}"
            )
        order: Any = slice(None)
        if self.ids is not None and not (table[1:, 3] > table[:-1, 3]).all():
            order, ids = _order_of(table[:, 3])
            return table.take(order, axis=0)[:, :3], ids, order
        return table[:, :3], None if key is None else table[:, 3], order

    def words(self, fields: Sequence[int | None]) -> list[Labels | None]:
        """The given fields of every atom, in the order of `read`."""
        order, lines = self.read()[2], self._lines()
        return [
            None if field is None else decoded(np.array([line.split()[field] for line in lines]))[order]
            for field in fields
        ]

    def sorted_ids(self) -> NDArray[np.int64] | None:
        return None if self.ids is None else np.array(self.read()[1], np.int64)

    def _lines(self) -> list[bytes]:
        return [line for line in self.text.split(b"\n") if line.strip()][: self.size]


def _order_of(ids: Floats) -> tuple[Any, Floats]:
    order = np.argsort(ids)
    ordered = ids[order]
    if not (repeated := ordered[1:] == ordered[:-1]).any():
        return order, ordered
    # Where every other line has its own number for an id, one damaged id can only be that too.
    lines = np.arange(len(ids))
    if np.count_nonzero(ids != lines + 1) == 1:
        return lines, (lines + 1).astype(float)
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
