"""The adaptor for everything that ASE, MDAnalysis and dpdata read: their objects, and their formats."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Floats
from ..errors import WaterprintError
from ..system.elements import VIRTUAL
from ..system.labels import Atoms
from .dcd import Dcd
from .source import CUT_SHORT, Snapshot, Source, cell_from_numbers, quietly
from .text import IF_WHOLE, ends_whole, open_bytes
from .units import BOHR

Structure = tuple[Snapshot, Atoms]


class Structures(Source):
    """Frames that a library gives one after another. Going back starts it again."""

    def __init__(self, name: object, start: Callable[[], Iterable[Structure]]) -> None:
        super().__init__(name)
        self._start, self._index = start, -1
        sizes: list[int] = []
        with quietly():
            try:
                sizes.extend(atoms.count for _, atoms in start())
            except Exception:
                if not sizes:
                    raise
                self.notes.append(
                    f"what follows frame {len(sizes) - 1} is cut short or damaged, and is left out"
                )
        if isinstance(name, Path) and not self.notes and _ends_inside_number(name):
            self.notes.append(CUT_SHORT + IF_WHOLE)
            sizes = sizes[:-1]
        self.indexed(sizes)

    def open(self) -> Iterator[Structure]:
        yield from self._start()

    def close(self) -> None:
        super().close()
        self._index = -1

    def _structure(self, index: int) -> Structure:
        if index < self._index:
            self.close()
        with quietly():
            while self._index < index:
                self._latest, self._index = next(self.file), self._index + 1
        return self._latest

    def snapshot(self, index: int) -> Snapshot:
        return self._structure(index)[0]

    def atoms(self, index: int) -> Atoms:
        return self._structure(index)[1]


class Universe(Source):
    def __init__(self, name: object, universe: Any) -> None:
        super().__init__(name)
        self._universe = universe
        # Its clock is not taken, since MDAnalysis makes one up where a file has none.
        self.indexed(np.full(len(universe.trajectory), len(universe.atoms)))

    def snapshot(self, index: int) -> Snapshot:
        with quietly():
            self._universe.trajectory[index]
        return Snapshot(self._universe.atoms.positions, universe_cell(self._universe))

    def atoms(self, index: int) -> Atoms:
        return universe_atoms(self._universe)


def library_readers(path: Path, kind: str | None, atom_count: int | None) -> dict[str, Callable[[], Source]]:
    """The ways to open a file as the format `kind` or, for None, as its name suggests; by their names."""
    library, _, kind = (kind or "").rpartition(":")
    readers: dict[str, Callable[[], Source]] = {}
    if library == "dpdata" or kind.startswith("deepmd") or (not kind and any(path.glob("**/type.raw"))):
        return {"DeePMD set": partial(Structures, path, partial(_dpdata_structures, path, kind or "deepmd"))}
    if library in ("", "ase") and (name := _ase_format(path, kind)):
        readers[f"{name} file"] = partial(_open_with_ase, path, name)
    if library in ("", "mdanalysis") and (name := _mdanalysis_format(path, kind)):
        readers.setdefault(f"{name} file", partial(_open_with_mdanalysis, path, name, atom_count))
    return readers


def _ase_format(path: Path, kind: str) -> str | None:
    from ase.io.formats import UnknownFileTypeError, filetype, ioformats

    with suppress(UnknownFileTypeError):
        name = kind or filetype(str(path.absolute()))
        return name if name in ioformats and ioformats[name].can_read else None
    return None


def _open_with_ase(path: Path, kind: str) -> Source:
    from ase.io import iread

    def start() -> Iterator[Structure]:
        return map(
            ase_structure, iread(path.absolute(), ":", kind, parallel=False, do_not_split_by_at_sign=True)
        )

    source = Structures(path, start)
    if kind == "runnerdata":  # n2p2's sets state no unit
        source.assumed_unit = BOHR
    return source


def _mdanalysis_format(path: Path, kind: str) -> str | None:
    from MDAnalysis.coordinates.core import get_reader_for
    from MDAnalysis.lib.util import guess_format

    with suppress(ValueError, TypeError):
        name = kind.upper() or guess_format(str(path))
        return name if get_reader_for(str(path), name) else None
    return None


def _open_with_mdanalysis(path: Path, kind: str, atom_count: int | None) -> Source:
    import MDAnalysis

    with quietly():
        if atom_count is not None:
            return Universe(path, MDAnalysis.Universe.empty(atom_count).load_new(str(path), format=kind))
        if kind in ("MDCRD", "CRDBOX", "TRJ", "TRZ"):
            raise WaterprintError("it does not say how many atoms it has: give a --topology")
        return Universe(path, MDAnalysis.Universe(str(path), format=kind, to_guess=()))


def read_mdanalysis_topology(path: Path, kind: str | None) -> Atoms:
    import MDAnalysis

    with quietly():
        return universe_atoms(MDAnalysis.Universe(str(path), topology_format=kind, to_guess=()))


def _dpdata_structures(path: Path, kind: str) -> Iterator[Structure]:
    try:
        import dpdata
    except ImportError:
        raise WaterprintError("DeePMD's sets need dpdata: pip install 'waterprint[deepmd]'") from None

    for folder in sorted(found.parent for found in path.glob("**/type.raw")) or [path]:
        is_binary = kind == "deepmd" and any(folder.glob("set.*"))
        system = dpdata.System(str(folder), fmt="deepmd/npy" if is_binary else kind)
        names, types = np.array(system["atom_names"])[system["atom_types"]], system["atom_types"].astype(str)
        atoms = (
            Atoms(len(names), types=types)
            if names[0].startswith("Type_")
            else Atoms(len(names), elements=names)
        )
        for positions, cell in zip(system["coords"], system["cells"], strict=True):
            yield (
                Snapshot(positions, None if system.nopbc else cell, np.full(3, not system.nopbc), names),
                atoms,
            )


def open_mmcif(path: Path) -> Source:
    """PDBx/mmCIF, as OpenMM writes it. ASE parses it, but makes structures only of crystallographic CIF."""
    from ase.io.cif import parse_cif

    with open_bytes(path) as stream, quietly():
        block = next(parse_cif(stream))

    def column(name: str) -> Any:
        return np.array(block[f"_atom_site.{name}"]) if f"_atom_site.{name}" in block else None

    def start() -> Iterator[Structure]:
        edges = [f"length_{axis}" for axis in "abc"] + [
            f"angle_{name}" for name in ("alpha", "beta", "gamma")
        ]
        cell = cell_from_numbers([block.get(f"_cell.{name}", 0) for name in edges])
        positions = np.column_stack([column(f"cartn_{axis}") for axis in "xyz"]).astype(float)
        labels = [column(name) for name in ("label_atom_id", "label_comp_id", "type_symbol")]
        models = column("pdbx_pdb_model_num")
        starts: Any = [] if models is None else np.flatnonzero(models[1:] != models[:-1]) + 1
        for rows in np.split(np.arange(len(positions)), starts):
            own: Any = (None if words is None else words[rows].astype(str) for words in labels)
            yield Snapshot(positions[rows], cell), Atoms(len(rows), *own)

    return Structures(path, start)


def _ends_inside_number(path: Path) -> bool:
    """Libraries read what is left of a text file's last number."""
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        stream.seek(max(path.stat().st_size - 2000, 0))
        tail = stream.read()
    lines = [line for line in tail.split(b"\n")[1:] if line.strip()]
    if not (tail.isascii() and re.search(rb"\s[-+]?\d[.\d]*\Z", tail)) or len(lines) < 2:
        return False
    alike = [line for line in lines if len(line.split()) == len(lines[-1].split())]
    return len(lines[-2].split()) == len(lines[-1].split()) and not ends_whole(alike)


def ase_structure(image: Any) -> Structure:
    """A copy, since the caller may go on to move the same Atoms."""
    from ase.data import chemical_symbols

    symbols = np.array([VIRTUAL, *chemical_symbols[1:]])[image.numbers]
    types = image.arrays.get("type")  # ASE takes LAMMPS's type numbers for atomic numbers
    cell = cell_from_numbers(image.cell.array.copy())
    snapshot = Snapshot(image.positions.copy(), cell, image.pbc.copy(), image.numbers.copy())
    return snapshot, Atoms(len(image), elements=symbols, types=None if types is None else types.astype(str))


def universe_atoms(universe: Any) -> Atoms:
    from MDAnalysis.guesser import DefaultGuesser

    atoms = universe.atoms

    def labels(name: str) -> Any:
        return getattr(atoms, name).astype(str) if hasattr(atoms, name) else None

    names, types, masses = labels("names"), labels("types"), getattr(atoms, "masses", None)
    if names is not None and types is not None and masses is not None:
        # MDAnalysis guesses missing masses from the names, and gives 0 to a real atom that it does not know.
        distinct, which = np.unique(types, return_inverse=True)
        with quietly():
            guessed = DefaultGuesser(None).guess_masses(distinct)[which]
        masses = None if np.array_equal(guessed, masses, equal_nan=True) else masses
    return Atoms(
        len(atoms),
        names=names,
        residues=labels("resnames"),
        elements=labels("elements"),
        types=types if names is None else None,
        masses=masses,
        bonds=atoms.bonds.indices if hasattr(atoms, "bonds") else None,
    )


def universe_cell(universe: Any) -> Floats | None:
    if universe.dimensions is None:
        return None
    reader = getattr(universe.trajectory, "active_reader", universe.trajectory)
    if reader.format == "DCD" and not reader.transformations:
        # MDAnalysis rebuilds CHARMM's cell from lengths and angles, which turns it against the atoms.
        with closing(Dcd(Path(reader.filename))) as file:
            if file.has_symmetric_cell:
                return file.snapshot(reader.frame).cell
    return cell_from_numbers(universe.dimensions)
