"""LAMMPS's text dumps."""

import re
from io import BytesIO
from pathlib import Path

import numpy as np

from ..arrays import Flags, Floats
from ..errors import WaterprintError
from .atoms import Atoms
from .fields import Table
from .source import Snapshot
from .text import CutShortError, Heading, Lines, TextSource, numbers_of, shown, whole_number
from .units import FS

FRAME_START = re.compile(rb"ITEM:\s+(TIME|UNITS)")
PS_PER_UNIT = {b"real": FS, b"metal": 1.0}
STYLES = ("", "u", "s", "su")  # x, xu, xs and xsu

Items = dict[bytes, list[bytes]]


class Dump(TextSource):
    def __init__(self, path: Path) -> None:
        self._ps_per_unit: float | None = None
        super().__init__(path)

    def scan(self, lines: Lines) -> Heading | None:
        items = _header(lines)
        size = whole_number(items[b"NUMBER"][1], "the number of atoms")
        step = whole_number(items[b"TIMESTEP"][1], "a step")
        start = lines.offset
        cut = None
        try:
            lines.skip_table(size)
        except CutShortError as error:
            cut = error
        following = lines.peek()
        if cut or (following.endswith(b"\n") and not FRAME_START.match(following.lstrip())):
            lines.seek(start)
            _pass_cut_frame(lines, size, cut)
            self.notes.append(f"the frame of step {step} is cut short, and is left out")
            return None
        if b"UNITS" in items:
            self._ps_per_unit = PS_PER_UNIT.get(items[b"UNITS"][1].strip())
        if b"TIME" in items and self._ps_per_unit:
            return Heading(size, step, numbers_of(items[b"TIME"][1], "a time")[0] * self._ps_per_unit)
        return Heading(size, step)

    def snapshot(self, index: int) -> Snapshot:
        items, columns, table = self._parts(index)
        cell, origin, pbc = _box(items[b"BOX"])
        positions, identity, _ = table.read()
        if "s" in columns[table.xyz[0]]:
            positions = positions @ cell + origin
        return Snapshot(positions, cell, pbc, identity)

    def atoms(self, index: int) -> Atoms:
        _, columns, table = self._parts(index)
        wanted = [_place(columns, name) for name in ("type", "typelabel", "element", "mass")]
        types, names, elements, masses = table.words(wanted)
        if table.ids is None and len(self) > 1:
            self.notes.append("it has no id column, so the atoms are taken to keep their order")
        if names is None and types is not None and not types[0].isdecimal():
            names = types
        return Atoms(
            table.size,
            names=names,
            elements=elements,
            types=types,
            masses=None if masses is None else masses.astype(float),
            ids=table.sorted_ids(),
        )

    def _parts(self, index: int) -> tuple[Items, list[str], Table]:
        text = self.text(index)
        lines = Lines(BytesIO(text), chunk=1024)
        items = _header(lines)
        columns = items[b"ATOMS"][0].decode(errors="replace").split()[2:]
        for style in STYLES:
            if all(axis + style in columns for axis in "xyz"):
                xyz = [columns.index(axis + style) for axis in "xyz"]
                ids, types = _place(columns, "id"), _place(columns, "type")
                size = int(self.sizes[index])
                return items, columns, Table(text[lines.offset :], size, len(columns), True, xyz, ids, types)
        raise WaterprintError(f"the columns ({' '.join(columns)}) hold no positions: dump x y z too")


def _place(columns: list[str], name: str) -> int | None:
    return columns.index(name) if name in columns else None


def _header(lines: Lines) -> Items:
    """The lines of each item before the atoms, under the item's first word."""
    items: Items = {}
    while b"ATOMS" not in items:
        lines.peek()
        line = lines.whole()
        words = line.split()
        if len(words) < 2 or words[0] != b"ITEM:" or words[1] in items:
            raise WaterprintError(f"expected the next ITEM: line of a dump, but found {shown(line)}")
        items[words[1]] = [line]
        for _ in range({b"BOX": 3, b"ATOMS": 0}.get(words[1], 1)):
            lines.peek()
            items[words[1]].append(lines.whole())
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
    words = item[0].split()[3:]
    width = 4 if b"abc" in words else 3 if b"xy" in words else 2
    rows = [numbers_of(line, "the box's bounds") for line in item[1:]]
    if any(len(row) != width for row in rows):
        raise WaterprintError(f"each line under {shown(item[0])} should have {width} numbers")
    bounds = np.array(rows)
    kinds = [word for word in words if re.fullmatch(b"[pfsm]{2}", word)]
    pbc = np.array([kind == b"pp" for kind in kinds] if len(kinds) == 3 else [True] * 3)
    if width == 4:
        return bounds[:, :3], bounds[:, 3], pbc
    # A tilted cell is stored as the box that bounds it.
    xy, xz, yz = bounds[:, 2] if width == 3 else (0, 0, 0)
    low = bounds[:, 0] - (min(0, xy, xz, xy + xz), min(0, yz), 0)
    high = bounds[:, 1] - (max(0, xy, xz, xy + xz), max(0, yz), 0)
    a, b, c = high - low
    return np.array([[a, 0, 0], [xy, b, 0], [xz, yz, c]]), low, pbc
