"""LAMMPS's data files.

ASE and MDAnalysis both refuse type labels and hybrid styles, and ASE reads a number that is cut short.
"""

import re
from pathlib import Path

import numpy as np

from ..arrays import Floats, Indices
from ..errors import WaterprintError
from ..system.labels import Atoms
from .fields import Table
from .source import Snapshot, Source
from .text import IF_WHOLE, Lines, ends_whole, numbers_of, open_bytes

SECTION = re.compile(rb"\n[ \t]*([A-Za-z][A-Za-z _]*?)[ \t\r]*(?:#[ \t]*(\w*).*)?(?=\n)")
# For each atom style, the fields that hold the type and x.
COLUMNS = {
    **dict.fromkeys([b"atomic", b"hybrid", b"spin"], (1, 2)),
    **dict.fromkeys([b"charge", b"dipole"], (1, 3)),
    **dict.fromkeys([b"sphere", b"ellipsoid", b"body", b"peri"], (1, 4)),
    **dict.fromkeys([b"bond", b"angle", b"molecular"], (2, 3)),
    **dict.fromkeys([b"full", b"amoeba", b"dielectric"], (2, 4)),
    b"electron": (1, 5),
    b"template": (4, 5),
}


class Data(Source):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        with open_bytes(path) as stream:
            lines = Lines(stream)
            lines.next()  # the title
            header, *parts = SECTION.split(b"\n" + lines.rest())
        self._header = re.sub(rb"#.*", b"", header)
        self._sections = {
            b" ".join(name.split()): re.sub(rb"#.*", b"", body)
            for name, body in zip(parts[::3], parts[2::3], strict=True)
        }
        rows = self._rows(b"Atoms", b"atoms")
        if not rows:
            raise WaterprintError("it holds no atoms")
        style = parts[parts[::3].index(b"Atoms") * 3 + 1]
        kind, x = COLUMNS.get(style) or _unnamed_style(rows)
        self._table = Table(self._sections[b"Atoms"], len(rows), x + 3, False, range(x, x + 3), 0, kind)
        self.indexed([len(rows)])

    def snapshot(self, index: int) -> Snapshot:
        corner = self._numbers(b"abc origin") or [
            low for axis in b"xyz" for low in self._numbers(b"%clo %chi" % (axis, axis))[:1]
        ]
        cell = self._cell()
        return Snapshot(
            self._table.read()[0], cell, origin=np.ravel(corner) if np.size(corner) == 3 else None
        )

    def atoms(self, index: int) -> Atoms:
        (words,), ids = self._table.words([self._table.label]), self._table.sorted_ids()
        assert words is not None and ids is not None
        # Wherever a type is listed, its label may stand for its number.
        labels = self._pairs(b"Atom Type Labels")
        numbers = {label: number for number, label in labels.items()}
        masses = {numbers.get(kind, kind): mass for kind, mass in self._pairs(b"Masses").items()}
        distinct, which = np.unique(words, return_inverse=True)
        types = [numbers.get(word, word) for word in distinct.tolist()]
        has_masses = set(types) <= masses.keys()
        return Atoms(
            len(ids),
            names=np.array([labels[kind] for kind in types])[which] if set(types) <= labels.keys() else None,
            types=np.array(types)[which],
            masses=np.array([masses[kind] for kind in types], float)[which] if has_masses else None,
            bonds=self._bonds(ids),
            ids=ids,
        )

    def _numbers(self, keyword: bytes) -> list[float]:
        """What a line of the header gives before this keyword."""
        found = re.search(
            rb"(?m)^([^\n]*?)[ \t]%s[ \t\r]*$" % keyword.replace(b" ", rb"[ \t]+"), self._header
        )
        return numbers_of(found[1], f"the numbers before {keyword.decode()!r}") if found else []

    def _rows(self, section: bytes, counted: bytes) -> list[bytes]:
        (count, *_), text = self._numbers(counted) or [0], self._sections.get(section, b"")
        rows = [row for row in text.split(b"\n") if row.strip()]
        if len(rows) != count:
            raise WaterprintError(
                f"its header says {count:.0f} {counted.decode()}, but its {section.decode()} section has "
                f"{len(rows)}{': is it cut short?' * (len(rows) < count)}"
            )
        if (
            rows
            and text.endswith(rows[-1])
            and text is [*self._sections.values()][-1]
            and not ends_whole(rows[-20:])
        ):
            raise WaterprintError(f"it is cut short{IF_WHOLE}")
        return rows

    def _pairs(self, section: bytes) -> dict[str, str]:
        rows = (row.split() for row in self._sections.get(section, b"").decode(errors="replace").splitlines())
        return {row[0]: row[1] for row in rows if len(row) > 1}

    def _cell(self) -> Floats:
        if self._numbers(b"avec"):
            return np.array([self._numbers(name) for name in (b"avec", b"bvec", b"cvec")])
        bounds = [self._numbers(b"%slo %shi" % (axis, axis)) for axis in (b"x", b"y", b"z")]
        if any(len(ends) != 2 for ends in bounds):
            raise WaterprintError("its header needs two numbers before each of xlo xhi, ylo yhi and zlo zhi")
        cell = np.diag([high - low for low, high in bounds])
        cell[[1, 2, 2], [0, 0, 1]] = self._numbers(b"xy xz yz") or 0
        return cell

    def _bonds(self, ids: np.ndarray) -> Indices | None:
        if not (rows := self._rows(b"Bonds", b"bonds")):
            return None
        ends = np.loadtxt(rows, np.int64, usecols=(2, 3), ndmin=2)
        if len(missing := np.setdiff1d(ends, ids)):
            raise WaterprintError(f"a bond names the atom {missing[0]}, which is not among its atoms")
        return np.searchsorted(ids, ends).astype(np.intc)


def _unnamed_style(rows: list[bytes]) -> tuple[int, int]:
    """The common styles differ in their number of fields, with or without three image flags."""
    width = len(rows[0].split())
    if width in (6, 9):  # a charge, unlike a type, is not a positive whole number throughout
        thirds = {row.split()[2] for row in rows if len(row.split()) > 2}
        return COLUMNS[
            b"bond" if all(re.fullmatch(rb"[1-9]\d*|[A-Za-z]\S*", word) for word in thirds) else b"charge"
        ]
    if width not in (5, 8, 7, 10):
        raise WaterprintError("its atom style is unclear: name it, as in 'Atoms # charge'")
    return COLUMNS[b"atomic" if width in (5, 8) else b"full"]
