"""Writes the structure that a simulation starts from, as a LAMMPS data file."""

from pathlib import Path
from typing import TextIO

import numpy as np
from numpy.typing import NDArray

from waterprint.arrays import Floats
from waterprint.errors import WaterprintError
from waterprint.readers.options import Reading
from waterprint.readers.trajectory import Trajectory


def read_start(path: Path, beads: bool, vacuum: float = 0.0) -> tuple[Floats, Floats]:
    """The whole molecules (waters, atoms, 3) of a file's last frame, and its cell as LAMMPS orients one."""
    frame = Trajectory(path, Reading(start=-1)).first
    lattice, oxygens = frame.lattice, frame.wrapped(frame.positions[frame.water.oxygens])
    faults = {
        f"it holds {len(frame.solutes)} atoms that are not water, for which there is no force field": len(
            frame.solutes
        ),
        "it is not periodic along all three axes": not frame.pbc.all(),
        "it has no hydrogens, so only --model mw can start from it": frame.water.beads and not beads,
        "not all its molecules hold two hydrogens": not beads and (np.diff(frame.hydrogens.start) != 2).any(),
        "a slab needs a rectangular cell": vacuum and lattice.rotation is not None,
    }
    for fault, is_found in faults.items():
        if is_found:
            raise WaterprintError(f"cannot start from {path}: {fault}")
    molecules = lattice.rotated(oxygens - frame.origin)[:, None]
    if not beads:
        molecules = np.concatenate([molecules, molecules + frame.hydrogens.vectors.reshape(-1, 2, 3)], axis=1)
    gap = np.array([0, 0, vacuum])
    return molecules + gap / 2, lattice.vectors + np.diag(gap)


def write_data(path: Path, molecules: Floats, cell: Floats) -> None:
    """For `atom_style full`, from whole molecules and a lower triangle. The charges are left to the model."""
    count, size = molecules.shape[:2]
    atoms = np.arange(size * count)
    placed = np.column_stack([atoms // size + 1, 1 + (atoms % size > 0), molecules.reshape(-1, 3)])
    tilts = cell[np.tril_indices(3, -1)].round(6)
    with path.open("w") as file:
        file.write(f"Water\n\n{size * count} atoms\n{(size - 1) * count} bonds\n{size // 3 * count} angles\n")
        file.write("2 atom types\n1 bond types\n1 angle types\n\n")
        file.writelines(f"0 {cell[k, k]:.6f} {axis}lo {axis}hi\n" for k, axis in enumerate("xyz"))
        if tilts.any():
            file.write("{:.6f} {:.6f} {:.6f} xy xz yz\n".format(*tilts))
        _write_section(file, "Atoms # full", "%d %d 0 %.4f %.4f %.4f", placed)
        if size == 3:
            oxygen, first, second = atoms.reshape(-1, 3).T + 1
            bonded = np.stack([oxygen, first, oxygen, second], axis=1).reshape(-1, 2)
            _write_section(file, "Bonds", "1 %d %d", bonded)
            _write_section(file, "Angles", "1 %d %d %d", np.column_stack([first, oxygen, second]))


def _write_section(file: TextIO, title: str, row: str, table: NDArray) -> None:
    numbered = np.column_stack([np.arange(len(table)) + 1, table])
    np.savetxt(file, numbered, f"%d {row}", header=f"\n{title}\n", comments="")
