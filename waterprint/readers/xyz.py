"""XYZ, with what extended XYZ, PLUMED, CP2K, i-PI, GPUMD and LAMMPS put in its comment line.

ASE and MDAnalysis drop the cell, the units and the clock of all of these but the first.
"""

import re

import numpy as np

from ..arrays import Flags, Floats
from ..errors import WaterprintError
from ..system.labels import Atoms
from . import ipi
from .fields import Table
from .source import Snapshot, cell_from_numbers
from .text import Heading, Lines, TextSource, numbers_of, shown, whole_number
from .units import BOHR, FS

STEP = re.compile(rb"(?:^|\s)(?:i|step|timestep)\s*[=:]\s*(\d{1,18})(?![\d.])", re.IGNORECASE)
# As CP2K, GPUMD and our own export write it. No other writer's unit is known.
TIME = re.compile(
    rb"(^\s*i\s*=\s*\d+,\s*time|(?:^|\s)Time|(?:^|\s)time_ps)\s*=\s*(\d+\.?\d*(?:[eE][-+]?\d+)?)"
)
VECTOR = re.compile(rb"\n\s*Vector\d(.*)")  # after the atoms, in Open Babel's and GenIce's .exyz
FILLED = 0.7  # of a cell's edge, which the atoms of a liquid span at least


class Xyz(TextSource):
    def scan(self, lines: Lines) -> Heading:
        size = whole_number(lines.whole(), "the number of atoms")
        comment = lines.whole()
        lines.skip_table(size)
        for _ in range(4 * comment.startswith(b"%PBC")):
            if lines.peek().lstrip().startswith((b"Vector", b"Offset")):
                lines.next()
        if b"CELL" in comment and ipi.CELL.search(comment) and not ipi.has_units(comment):
            self.assumed_unit = BOHR
        step, time = STEP.search(comment), TIME.search(comment)
        picoseconds = float(time[2]) * (1 if time[1].endswith(b"ps") else FS) if time else None
        return Heading(size, int(step[1]) if step else None, picoseconds)

    def snapshot(self, index: int) -> Snapshot:
        comment, _, table = self._parts(index)
        positions, identity, _ = table.read()
        if (cell := ipi.cell_of(comment)) is not None or ipi.has_units(comment):
            unit, cell_unit = ipi.units_of(comment, BOHR)
            return Snapshot(positions * unit, None if cell is None else cell * cell_unit, None, identity)
        vectors = b" ".join(VECTOR.findall(table.text)) if comment.startswith(b"%PBC") else None
        if vectors := vectors or _value(comment, b"Lattice"):
            cell = cell_from_numbers(numbers_of(vectors, "the numbers of the cell's vectors"))
        else:
            cell = _bare_cell(comment, positions)
        return Snapshot(positions, cell, _pbc(comment), identity)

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


def _bare_cell(comment: bytes, positions: Floats) -> Floats | None:
    """PLUMED's box is bare numbers, but so are a step, a time and an energy."""
    try:
        numbers = [float(word) for word in comment.split()]
    except ValueError:
        return None
    if len(numbers) == 9:
        return cell_from_numbers(numbers)
    lengths, angles = np.array(numbers[:3]), np.array(numbers[3:])
    if len(numbers) not in (3, 6) or lengths.min() <= 0 or (np.abs(angles - 90) > 70).any():
        return None
    # Unequal edges must be those that the atoms fill, but for one that holds a slab's vacuum.
    if len(set(lengths)) == 3 and np.count_nonzero(np.ptp(positions, axis=0) > FILLED * lengths) < 2:
        return None
    return cell_from_numbers(numbers)


def _pbc(comment: bytes) -> Flags | None:
    flags = (_value(comment, b"pbc") or b"").upper().split()
    if not flags:
        return None
    if len(flags) not in (1, 3) or not set(flags) <= {b"T", b"F", b"TRUE", b"FALSE", b"1", b"0"}:
        raise WaterprintError(f'pbc should read like "T T F", not {shown(b" ".join(flags))}')
    return np.broadcast_to([flag[:1] in b"T1" for flag in flags], 3)
