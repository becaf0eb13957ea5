"""How to read a trajectory: the keywords of `read`, and the options of the commands."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from ..bounds import MOST_FRAMES, bounded, check_bounds
from ..errors import WaterprintError
from ..system.lattice import LENGTH_UNITS

Words = Annotated[Sequence[str], Parameter(consume_multiple=True, negative=(), show_default=False)]
Start = Annotated[int | None, Parameter(help="The first frame, counted from 0, or from the end if negative.")]
Stop = Annotated[int | None, Parameter(help="The frame to stop before.")]
Stride = Annotated[int, Parameter(help="Take every so many frames.")]


@Parameter(name="*", group="Reading")
@dataclass(frozen=True, kw_only=True)
class Reading:
    """How to read a trajectory.

    Parameters
    ----------
    topology
        A file that names the atoms: PSF, TPR, PRMTOP, LAMMPS data, or a structure such as GRO or PDB.
    format
        The format, where the file does not show it: xyz, lammps-dump, or any name in ASE or MDAnalysis.
    cell
        The cell in Å, as 1 or 3 lengths, 3 lengths and 3 angles, or 9 numbers; or a file of cells.
    pbc
        The periodic axes, such as xyz, xy or none. By default, what the file says, or else all.
    oxygen
        The types or names of the water's oxygen, or of its bead.
    hydrogen
        The types or names of the water's hydrogens.
    length_unit
        The unit of the lengths in a file that should hold Å but does not.
    timestep
        The ps in a step, for a file that has steps but no times.
    """

    topology: Path | None = None
    format: str | None = None
    start: Start = None
    stop: Stop = None
    stride: Stride = bounded(1, 1, MOST_FRAMES)
    cell: Words = ()
    pbc: str | None = None
    oxygen: Words = ()
    hydrogen: Words = ()
    length_unit: Literal["angstrom", "nm", "bohr"] = "angstrom"
    timestep: float | None = bounded(None, 1e-9, 1e9)

    def __post_init__(self) -> None:
        check_bounds(self)
        if self.length_unit not in LENGTH_UNITS:
            raise WaterprintError(f"length_unit must be one of {', '.join(LENGTH_UNITS)}")
        if self.cell is None:
            object.__setattr__(self, "cell", ())
        for name in ("oxygen", "hydrogen"):  # Python users give one label, and a type as a number
            labels = getattr(self, name)
            listed = labels if isinstance(labels, list | tuple) else [labels]
            object.__setattr__(self, name, tuple(map(str, listed)))
