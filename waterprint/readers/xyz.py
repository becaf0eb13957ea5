"""XYZ, with what extended XYZ, PLUMED, CP2K, i-PI and LAMMPS put in its comment line."""

import re

import numpy as np

from ..arrays import Flags, Floats
from ..errors import WaterprintError
from ..system.labels import Atoms
from .fields import Table
from .source import Snapshot, cell_from_numbers
from .text import Heading, Lines, TextSource, numbers_of, shown, whole_number
from .units import BOHR, FS

STEP = re.compile(rb"(?:^|\s)(?:i|step|timestep)\s*[=:]\s*(\d{1,18})(?![\d.])", re.IGNORECASE)
CP2K_TIME = re.compile(rb"^\s*i\s*=\s*\d+,\s*time\s*=\s*(\d+\.\d*)")  # no other writer's unit is known
IPI_CELL = re.compile(rb"CELL[({]abcABC[)}]:((?:\s+\S+){6})")


class Xyz(TextSource):
    def scan(self, lines: Lines) -> Heading:
        size = whole_number(lines.whole(), "the number of atoms")
        comment = lines.whole()
        lines.skip_table(size)
        step, time = STEP.search(comment), CP2K_TIME.match(comment)
        return Heading(size, int(step[1]) if step else None, float(time[1]) * FS if time else None)

    def snapshot(self, index: int) -> Snapshot:
        comment, _, table = self._parts(index)
        positions, identity, _ = table.read()
        if b"positions{atomic_unit}" in comment:
            positions = positions * BOHR
        return Snapshot(positions, _cell(comment), _pbc(comment), identity)

    def atoms(self, index: int) -> Atoms:
        _, columns, table = self._parts(index)
        names, types = table.words([table.label, columns.get(b"type")])
        if names is None or names[0].isdecimal():
            return Atoms(table.size, types=types if names is None else names, ids=table.sorted_ids())
        return Atoms(table.size, names=names, residues=names, types=types, ids=table.sorted_ids())

    def _parts(self, index: int) -> tuple[bytes, dict[bytes, int], Table]:
        _, comment, body = self.text(index).split(b"\n", 2)
        properties = _value(comment, b"Properties")
        columns, width = {}, 0
        described = (properties or b"species:S:1:pos:R:3").lower().split(b":")
        for name, count in zip(described[::3], described[2::3], strict=False):
            columns[name] = width
            width += whole_number(count, "a count of columns in Properties")
        if b"pos" not in columns or width > 100_000:
            raise WaterprintError(
                f"Properties={shown(properties or b'')} should list the columns, with pos:R:3"
            )
        label = next((columns[name] for name in (b"species", b"z", b"type") if name in columns), None)
        xyz = range(columns[b"pos"], columns[b"pos"] + 3)
        size = int(self.sizes[index])
        return comment, columns, Table(body, size, width, bool(properties), xyz, columns.get(b"id"), label)


def _value(comment: bytes, key: bytes) -> bytes | None:
    """The value of a key of extended XYZ, without its quotes, brackets and commas."""
    pattern = rb"""(?:^|\s)%s\s*=\s*("[^"]*"|'[^']*'|\{[^}]*\}|\[[^=]*\]|\S+)""" % key
    found = re.search(pattern, comment, re.IGNORECASE)
    return found and re.sub(rb"""["'{}\[\],]""", b" ", found[1]).strip()


def _cell(comment: bytes) -> Floats | None:
    if lattice := _value(comment, b"Lattice"):
        return cell_from_numbers(numbers_of(lattice, "the numbers of a Lattice"))
    if found := IPI_CELL.search(comment):
        cell = cell_from_numbers(numbers_of(found[1], "a cell's lengths and angles"))
        return cell * BOHR if cell is not None and b"cell{atomic_unit}" in comment else cell
    try:
        numbers = [float(word) for word in comment.split()]
    except ValueError:
        return None
    # PLUMED's box is bare numbers. Three that are not all positive are something else, such as an energy.
    is_cell = len(numbers) == 9 or (len(numbers) in (3, 6) and min(numbers) > 0)
    return cell_from_numbers(numbers) if is_cell else None


def _pbc(comment: bytes) -> Flags | None:
    flags = (_value(comment, b"pbc") or b"").upper().split()
    if not flags:
        return None
    if len(flags) not in (1, 3) or not set(flags) <= {b"T", b"F", b"TRUE", b"FALSE", b"1", b"0"}:
        raise WaterprintError(f'pbc should read like "T T F", not {shown(b" ".join(flags))}')
    return np.broadcast_to([flag[:1] in b"T1" for flag in flags], 3)
