"""GROMACS's GRO, at any precision. Of several frames, MDAnalysis reads only the first, and ASE none."""

import re
from pathlib import Path

import numpy as np

from ..errors import WaterprintError
from ..system.labels import Atoms
from .fields import decoded, fixed_fields, fixed_positions
from .source import Snapshot, cell_from_numbers
from .text import CutShortError, Heading, Lines, TextSource, numbers_of, shown, whole_number
from .units import NM

TIME = re.compile(rb"\bt=\s*(-?\d+\.?\d*)")
STEP = re.compile(rb"\b(?:step=|Step:)\s*(\d{1,18})")
BOX_ORDER = [0, 3, 4, 5, 1, 6, 7, 8, 2]  # the diagonal comes first


def titled(size: int, title: bytes) -> Heading:
    """A heading with the step and the time that GROMACS or i-PI writes into a title."""
    step, time = STEP.search(title), TIME.search(title)
    return Heading(size, int(step[1]) if step else None, float(time[1]) if time else None)


class Gro(TextSource):
    def __init__(self, path: Path) -> None:
        self._box_lengths = (3, 9)
        super().__init__(path)

    def at_frame(self, lines: Lines) -> bool:
        start = lines.offset
        first = lines.peek()
        if first.strip().isdigit() and lines.offset > start:  # a blank title
            lines.seek(lines.offset - 1)
        return bool(first)

    def scan(self, lines: Lines) -> Heading:
        title = lines.whole()
        size = whole_number(lines.whole(), "the number of atoms")
        lines.skip(size)
        lines.peek()
        line = lines.next()
        box = line.split()
        decimals = {len(number.partition(b".")[2]) for number in box}
        if not line.endswith(b"\n") and (len(box) not in self._box_lengths or len(decimals) != 1):
            raise CutShortError
        if len(numbers_of(line, f"the box after {size} atom lines")) not in (3, 9):
            raise WaterprintError(f"the box should be 3 or 9 numbers, not {shown(line)}")
        self._box_lengths = (len(box), 9)
        return titled(size, title)

    def snapshot(self, index: int) -> Snapshot:
        *atoms, box = self._lines(index)
        # The fields are as wide as their decimal points are apart.
        spacing = re.match(rb".{20}[^.]*\.([^.]*\.)", atoms[0])
        positions = fixed_positions(atoms, 20, len(spacing[1]) if spacing else 8)
        numbers = np.array(numbers_of(box, "the box")) * NM
        return Snapshot(
            positions * NM, cell_from_numbers(numbers[BOX_ORDER] if len(numbers) == 9 else numbers)
        )

    def atoms(self, index: int) -> Atoms:
        atoms = self._lines(index)[:-1]
        return Atoms(len(atoms), decoded(fixed_fields(atoms, 10, 5)), decoded(fixed_fields(atoms, 5, 5)))

    def _lines(self, index: int) -> list[bytes]:
        return [line for line in self.text(index).split(b"\n")[2:] if line and not line.isspace()]
