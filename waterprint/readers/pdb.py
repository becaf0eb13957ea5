"""PDB, with one model or many.

ASE and MDAnalysis ignore i-PI's units, and drop the clock of GROMACS's titles.
"""

from pathlib import Path

from ..arrays import Floats
from ..errors import WaterprintError
from ..system.labels import Atoms
from . import ipi
from .fields import decoded, fixed_fields, fixed_positions
from .gro import titled
from .source import Snapshot, cell_from_numbers
from .text import MOST_REMARKS, CutShortError, Heading, Lines, TextSource, numbers_of

ATOM_RECORDS = (b"ATOM", b"HETATM")
POSITIONS_END = 54


def _is_atom(line: bytes) -> bool:
    """Of an atom's alternative locations, the first stands for it."""
    return line.startswith(ATOM_RECORDS) and line[16:17] not in (b"B", b"C", b"D")


class Pdb(TextSource):
    def __init__(self, path: Path) -> None:
        self._cells: list[bytes] = []  # each frame's CRYST1 record
        self._cell, self._size, self._remarks = b"", 0, 0
        self._units: list[tuple[float, float]] = []  # of each frame's positions and cell, in Å
        super().__init__(path)
        first = self._cells[0].decode(errors="replace").split()[1:7] if self._cells else []
        if first and not all(self._cells):
            self.missing_cells = (
                "not every model has a CRYST1 record, and the volume may have changed. If it did not, give "
                f"--cell {' '.join(first)}; if it did, give --cell a file of cells"
            )

    def scan(self, lines: Lines) -> Heading | None:
        size, title, in_model = 0, b"", False
        while (line := lines.next()) and not (line.startswith(b"END") and size):
            self._remarks += 1
            if self._remarks > MOST_REMARKS + 2 * self._size:
                raise WaterprintError(f"over {MOST_REMARKS:,} lines in a row hold no atom")
            if _is_atom(line):
                self._remarks = 0
                if len(line) < POSITIONS_END and not line.endswith(b"\n"):
                    raise CutShortError
                size += 1
            elif line.startswith((b"MODEL", b"CRYST1", b"TITLE")) and size:
                lines.seek(lines.offset - len(line))
                break
            elif line.startswith(b"CRYST1"):
                self._cell = line
            elif line.startswith(b"MODEL"):
                in_model = True
            elif line.startswith(b"TITLE"):
                title = line
        # With no END, only an earlier model can vouch for the number of atoms.
        if not line and (size < self._size or not self._size) and (in_model or 0 < size < self._size):
            raise CutShortError
        if not size:
            return None
        self._size = size
        self._cells.append(self._cell)
        self._units.append(ipi.units_of(title, 1.0) if ipi.has_units(title) else (1.0, 1.0))
        self._cell = b""
        return titled(size, title)

    def snapshot(self, index: int) -> Snapshot:
        (unit, cell_unit), cell = self._units[index], _cell(self._cells[index])
        positions = fixed_positions(self._lines(index), 30, 8) * unit
        return Snapshot(positions, None if cell is None else cell * cell_unit)

    def atoms(self, index: int) -> Atoms:
        lines = self._lines(index)
        names, residues, elements = (
            decoded(fixed_fields(lines, *span)) for span in ((12, 4), (17, 4), (76, 2))
        )
        return Atoms(len(lines), names, residues, elements)

    def _lines(self, index: int) -> list[bytes]:
        return list(filter(_is_atom, self.text(index).split(b"\n")))


def _cell(record: bytes) -> Floats | None:
    if not record:
        return None
    numbers = numbers_of(b" ".join(record[6:].split()[:6]), "the lengths and angles of CRYST1")
    return None if numbers[:3] == [1, 1, 1] else cell_from_numbers(numbers)  # 1 Å stands for no cell
