"""LAMMPS's text dumps.

ASE takes type numbers for elements. Neither it nor MDAnalysis reads on after a restart that was appended to
a cut frame, and both take five times as long or more, which bounds `analyze` on many workers.
"""

import re
from functools import lru_cache
from pathlib import Path

import numpy as np

from ..arrays import Flags, Floats
from ..errors import WaterprintError
from ..system.labels import Atoms
from .fields import Table
from .source import Snapshot
from .text import CutShortError, Heading, Lines, TextSource, numbers_of, shown, whole_number
from .units import FS

FRAME_START = re.compile(rb"ITEM:\s+(TIME|UNITS)")
BOX_AND_COLUMNS = re.compile(rb"ITEM:\s+BOX(.*)" + rb"\n\s*(\S.*)" * 3 + rb"\n\s*ITEM:\s+ATOMS(.*)")
PS_PER_UNIT = {b"real": FS, b"metal": 1.0}
STYLES = ("", "u", "s", "su")  # x, xu, xs and xsu


class Dump(TextSource):
    def __init__(self, path: Path) -> None:
        self._ps_per_unit: float | None = None
        super().__init__(path)

    def scan(self, lines: Lines) -> Heading | None:
        items = _header(lines)
        size = whole_number(items[b"NUMBER"], "the number of atoms")
        step = whole_number(items[b"TIMESTEP"], "a step")
        start = lines.offset
        cut = None
        try:
            lines.skip_table(size)
        except CutShortError as error:
            cut = error
        end = lines.offset
        following = lines.after_comments()
        if cut or (following.endswith(b"\n") and not FRAME_START.match(following.lstrip())):
            lines.seek(start)
            _pass_cut_frame(lines, size, cut)
            self.notes.append(f"the frame of step {step} is cut short, and is left out")
            return None
        lines.seek(end)
        if b"UNITS" in items:
            self._ps_per_unit = PS_PER_UNIT.get(items[b"UNITS"].strip())
        if b"TIME" in items and self._ps_per_unit:
            return Heading(size, step, numbers_of(items[b"TIME"], "a time")[0] * self._ps_per_unit)
        return Heading(size, step)

    def snapshot(self, index: int) -> Snapshot:
        box, columns, table = self._parts(index)
        cell, origin, pbc = _box(box)
        positions, identity, _ = table.read()
        if "s" in columns[table.xyz[0]]:
            positions = positions @ cell + origin
        return Snapshot(positions, cell, pbc, identity, origin)

    def atoms(self, index: int) -> Atoms:
        _, columns, table = self._parts(index)
        wanted = [_place(columns, name) for name in ("type", "typelabel", "element", "mass")]
        types, names, elements, masses = table.words(wanted)
        if table.ids is None and len(self) > 1:
            self.notes.append("it has no id column, so the atoms are taken to keep their order")
        if names is None and types is not None and not np.char.isdecimal(types[:1]).all():
            names = types
        return Atoms(
            table.size,
            names=names,
            elements=elements,
            types=types,
            masses=None if masses is None else masses.astype(float),
            ids=table.sorted_ids(),
        )

    def _parts(self, index: int) -> tuple[list[bytes], list[str], Table]:
        """The lines of a frame's box, the names of its columns, and its atoms."""
        text = self.text(index)
        found = BOX_AND_COLUMNS.search(text)
        if not found:
            raise WaterprintError("ITEM: BOX BOUNDS should come just before ITEM: ATOMS")
        *box, names = found.groups()
        columns, xyz, ids, types = _columns(names)
        return (
            box,
            columns,
            Table(text[found.end() :], int(self.sizes[index]), len(columns), True, xyz, ids, types),
        )


@lru_cache(maxsize=8)
def _columns(names: bytes) -> tuple[list[str], list[int], int | None, int | None]:
    """The names, and where among them the position, the id and the type are."""
    columns = names.decode(errors="replace").split()
    for style in STYLES:
        if all(axis + style in columns for axis in "xyz"):
            xyz = [columns.index(axis + style) for axis in "xyz"]
            return columns, xyz, _place(columns, "id"), _place(columns, "type")
    raise WaterprintError(f"the columns ({' '.join(columns)}) hold no positions: dump x y z too")


def _place(columns: list[str], name: str) -> int | None:
    return columns.index(name) if name in columns else None


def _header(lines: Lines) -> dict[bytes, bytes]:
    """The first line of each item before the atoms, under the item's first word."""
    items: dict[bytes, bytes] = {}
    while b"ATOMS" not in items:
        line = lines.filled()
        words = line.split()
        if len(words) < 2 or words[0] != b"ITEM:" or words[1] in items:
            raise WaterprintError(f"expected the next ITEM: line of a dump, but found {shown(line)}")
        items[words[1]] = lines.filled() if words[1] != b"ATOMS" else b""
        if words[1] == b"BOX":
            lines.skip(2)
    for name in (b"TIMESTEP", b"NUMBER", b"BOX"):
        if name not in items:
            raise WaterprintError(f"the dump has no ITEM: {name.decode()} before its atoms")
    return items


def _pass_cut_frame(lines: Lines, size: int, cut: CutShortError | None) -> None:
    """Move to the frame that a restarted run appended, maybe in the middle of a killed run's last line."""
    for _ in range(size):
        lines.peek()
        line = lines.next()
        if cut and not line.endswith(b"\n"):
            raise cut
        if found := FRAME_START.search(line):
            lines.seek(lines.offset - len(line) + found.start())
            return
    raise WaterprintError(f"expected a new frame after {size} atom lines, but found {shown(lines.peek())}")


def _box(item: list[bytes]) -> tuple[Floats, Floats, Flags]:
    """The cell, its origin and its periodic axes."""
    words = item[0].split()
    width = 4 if b"abc" in words else 3 if b"xy" in words else 2
    rows = [numbers_of(line, "the box's bounds") for line in item[1:]]
    if any(len(row) != width for row in rows):
        raise WaterprintError(f"each line under ITEM: BOX BOUNDS should have {width} numbers")
    kinds = [word == b"pp" for word in words if len(word) == 2 and not word.strip(b"pfsm")]
    pbc = np.array(kinds if len(kinds) == 3 else [True] * 3)
    if width == 4:
        return np.array(rows)[:, :3], np.array(rows)[:, 3], pbc
    # A tilted cell is stored as the box that bounds it.
    (x_low, x_high, xy), (y_low, y_high, xz), (z_low, z_high, yz) = ([*row, 0][:3] for row in rows)
    x_low, x_high = x_low - min(0, xy, xz, xy + xz), x_high - max(0, xy, xz, xy + xz)
    y_low, y_high = y_low - min(0, yz), y_high - max(0, yz)
    cell = np.array([[x_high - x_low, 0, 0], [xy, y_high - y_low, 0], [xz, yz, z_high - z_low]])
    return cell, np.array([x_low, y_low, z_low]), pbc
