"""LAMMPS's data files, through ASE."""

import re
from io import StringIO
from pathlib import Path

import numpy as np

from ..errors import WaterprintError
from ..system.labels import Atoms
from .source import Snapshot, Source
from .text import IF_WHOLE, ends_whole, open_bytes

STYLES = rb"angle|atomic|bond|charge|full|molecular|hybrid|sphere|dipole|ellipsoid"


class Data(Source):
    def __init__(self, path: Path) -> None:
        from ase.io.lammpsdata import read_lammps_data

        super().__init__(path)
        with open_bytes(path) as stream:
            text = stream.read()
        last = text.rsplit(b"\n", 20)[1:]
        if (
            last
            and b"." in last[-1].rpartition(b" ")[2]
            and not ends_whole([line for line in last if line.strip()])
        ):
            raise WaterprintError(f"it is cut short{IF_WHOLE}")
        # ASE takes any comment after "Atoms" for the name of a style.
        text = re.sub(rb"(?m)^([ \t]*Atoms)[ \t]*#(?![ \t]*(%s)\b).*" % STYLES, rb"\1", text)
        try:
            self._system = read_lammps_data(StringIO(text.decode(errors="replace")), read_image_flags=False)
        except StopIteration:
            raise WaterprintError("its Atoms section is cut short") from None
        except ValueError as error:
            if "atom_style" in str(error):
                raise WaterprintError("its atom style is unclear: name it, as in 'Atoms # charge'") from error
            raise
        self.indexed([len(self._system)])

    def snapshot(self, index: int) -> Snapshot:
        return Snapshot(self._system.positions, self._system.cell.array)

    def atoms(self, index: int) -> Atoms:
        arrays = self._system.arrays
        # ASE lists each atom's bonds as "partner(type),partner(type)", or "_".
        bonds = [
            (atom, int(bond.partition("(")[0]))
            for atom, listed in enumerate(arrays.get("bonds", ()))
            if listed != "_"
            for bond in listed.split(",")
        ]
        return Atoms(
            len(self._system),
            types=arrays["type"].astype(str),
            masses=arrays.get("masses"),
            bonds=np.array(bonds, np.intc),
            ids=arrays["id"],
        )
