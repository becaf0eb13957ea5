"""One configuration of atoms."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..arrays import Flags, Floats, Indices
from ..errors import WaterprintError
from .elements import BEAD, VIRTUAL, labelled
from .lattice import Lattice
from .water import Hydrogens, Water, assign_hydrogens, find_water

FARTHEST = 1e8  # Å; a coordinate beyond this comes from a run that blew up
SYNONYMS = {"D": "H", "T": "H", "h": "H", "o": "O", "MW": VIRTUAL, "EP": VIRTUAL, "": VIRTUAL, "mw": BEAD}


class Frame:
    """Positions, a cell and elements. Arrays are copied, and cannot be changed afterwards.

    positions: (n, 3) in Å, wrapped or not.
    cell: its three vectors as rows, or three edge lengths; None if no axis is periodic.
    elements: symbols such as "O" and "H"; "mW" is a one-bead water and "M" a virtual site.
    pbc: whether the axes are periodic, as one flag or three.
    bonds: (k, 2) atom indices. Atoms without any are bonded by distance.
    step, time: the frame's place in its run, where known; time is in ps.
    water: the water as found in an earlier frame of the run, which keeps the rows fixed.
    """

    def __init__(
        self,
        positions: ArrayLike,
        cell: ArrayLike | None,
        elements: Sequence[str] | NDArray[np.str_],
        pbc: bool | Sequence[bool] | Flags = True,
        *,
        bonds: ArrayLike | None = None,
        step: int | None = None,
        time: float | None = None,
        water: Water | None = None,
    ) -> None:
        self.elements = _checked_elements(elements)
        if np.shape(pbc) not in ((), (3,)):
            raise WaterprintError("pbc must be one flag, or one for each of the three axes")
        self.pbc: Flags = np.broadcast_to(np.array(pbc, bool), 3)
        self.bonds = None if bonds is None else _checked_bonds(bonds, len(self.elements))
        self._water = water
        self._place(positions, cell, step, time)

    def moved(
        self, positions: ArrayLike, cell: ArrayLike | None, step: int | None = None, time: float | None = None
    ) -> "Frame":
        """The same atoms and the same water, elsewhere: another frame of this run."""
        other = object.__new__(Frame)
        other.elements, other.pbc, other.bonds, other._water = self.elements, self.pbc, self.bonds, self.water
        other._place(positions, cell, step, time)
        return other

    def rounded(self) -> "Frame":
        """The frame as a file stores it, in single precision."""
        if self._is_single():
            return self
        return self.moved(self.positions.astype(np.float32), self.cell, self.step, self.time)

    def _is_single(self) -> bool:
        return np.array_equal(self.positions.astype(np.float32), self.positions)

    def _place(
        self, positions: ArrayLike, cell: ArrayLike | None, step: int | None, time: float | None
    ) -> None:
        self.positions = _checked_positions(positions, len(self.elements))
        self.cell = _checked_cell(cell, self.pbc)
        self.lattice = Lattice.of(self.cell, self.pbc)
        self.step, self.time = step, time
        self._hydrogens: Hydrogens | None = None

    def __getstate__(self) -> dict[str, Any]:
        """Most files hold single precision, and then half the bytes need travel to a worker."""
        return vars(self) | ({"positions": self.positions.astype(np.float32)} if self._is_single() else {})

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, positions=_checked_positions(state["positions"], len(state["elements"])))

    def __len__(self) -> int:
        return len(self.positions)

    def __repr__(self) -> str:
        return f"<Frame of {len(self)} atoms{'' if self.step is None else f' at step {self.step}'}>"

    @cached_property
    def turned_positions(self) -> Floats:
        """The positions in the frame of `lattice`."""
        return self.lattice.turned(self.positions)

    @property
    def water(self) -> Water:
        """Which atoms are water. `water.oxygens` gives the atom behind each row of a descriptor."""
        return self._water or self.find_water()

    def find_water(self, named: Sequence[Flags] = ()) -> Water:
        """Find the water anew. Each entry of `named` marks atoms that are said to be its oxygens."""
        self._water, self._hydrogens = find_water(
            self.elements, self.turned_positions, self.lattice, self.bonds, named
        )
        return self._water

    @property
    def hydrogens(self) -> Hydrogens:
        """The hydrogens that each water holds in this frame."""
        water = self.water
        if self._hydrogens is None:
            self._hydrogens = assign_hydrogens(water, self.turned_positions, self.lattice)
        return self._hydrogens

    @property
    def solutes(self) -> Indices:
        """The real atoms that are not part of a water in this frame."""
        loose = np.setdiff1d(self.water.hydrogens, self.hydrogens.atoms, assume_unique=True)
        return np.concatenate([self.water.other_heavy, self.water.other_hydrogens, loose])


def as_frame(system: Any) -> tuple[Frame, Indices | None]:
    """A frame from whatever the public functions accept, and the rows of its water to report (None: all)."""
    if isinstance(system, Frame):
        return system, None
    from ..readers.objects import frame_from_object

    return frame_from_object(system)


def _checked_elements(elements: Sequence[str] | NDArray[np.str_]) -> NDArray[np.str_]:
    labels = np.array(elements)
    if labels.dtype.kind in "OS":
        labels = labels.astype(str)
    if labels.ndim != 1 or labels.dtype.kind != "U":
        raise WaterprintError('elements must be a list of symbols, such as ["O", "H", "H"]')
    labels = labels.astype(np.promote_types(labels.dtype, "U2"))
    unusual = np.flatnonzero(~(labelled(labels, "H") | labelled(labels, "O")))
    names, which = np.unique(labels[unusual], return_inverse=True)
    labels[unusual] = np.array([SYNONYMS.get(name.strip(), name.strip()) for name in names], str)[which]
    labels.flags.writeable = False
    return labels


def _checked_positions(positions: ArrayLike, count: int) -> Floats:
    points = np.array(positions, float, order="C")
    if points.shape != (count, 3):
        raise WaterprintError(f"{count} elements need positions of shape ({count}, 3), not {points.shape}")
    if count and not -FARTHEST < points.min() <= points.max() < FARTHEST:
        atom = int(np.argmin((np.abs(points) < FARTHEST).all(axis=1)))
        raise WaterprintError(
            f"the atom at index {atom} lies at {points[atom].tolist()}: coordinates must be finite and "
            f"within {FARTHEST:g} Å. Has the simulation blown up?"
        )
    points.flags.writeable = False
    return points


def _checked_cell(cell: ArrayLike | None, pbc: Flags) -> Floats:
    if cell is None and pbc.any():
        raise WaterprintError("a periodic frame needs a cell: give one, or set pbc=False")
    vectors = np.zeros((3, 3)) if cell is None else np.array(cell, float, order="C")
    if vectors.shape == (3,):
        vectors = np.diag(vectors)
    if vectors.shape != (3, 3) or not np.abs(vectors).max() < FARTHEST:
        raise WaterprintError("the cell must be three finite vectors as rows, or three edge lengths")
    vectors.flags.writeable = False
    return vectors


def _checked_bonds(bonds: ArrayLike, count: int) -> Indices | None:
    pairs = np.asarray(bonds)
    if not pairs.size:
        return None
    if pairs.shape[1:] != (2,) or pairs.dtype.kind not in "iu" or pairs.min() < 0 or pairs.max() >= count:
        raise WaterprintError(f"bonds must be pairs of atom indices from 0 to {count - 1}")
    return pairs.astype(np.intc)
