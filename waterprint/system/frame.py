"""One configuration of atoms."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._kernels.wrapping import unwrap, wrap
from ..arrays import Flags, Floats, Indices
from ..errors import WaterprintError
from .elements import BEAD, VIRTUAL, labelled
from .lattice import Lattice
from .water import Hydrogens, Water, assign_hydrogens, find_water

FARTHEST = 1e8  # Å; a coordinate beyond this comes from a run that blew up
SYNONYMS = {"D": "H", "T": "H", "h": "H", "o": "O", "MW": VIRTUAL, "EP": VIRTUAL, "": VIRTUAL, "mw": BEAD}


class Frame:
    """Positions, a cell and elements. Arrays are copied, and cannot be changed afterwards.

    Parameters
    ----------
    positions : (n, 3) array
        In Å, wrapped or not.
    cell : (3, 3) or (3,) array, or None
        Its vectors as rows, or its edges, in Å; None if no axis is periodic.
    elements : sequence of str
        Symbols such as "O" and "H". "mW" is a one-bead water and "M" a virtual site.
    pbc : bool or three bools
        Whether the axes are periodic.
    bonds : (k, 2) array, optional
        Atom indices. A hydrogen without a bond belongs to the nearest heavy atom.
    step, time : optional
        The frame's place in its run. Time is in ps.
    origin : (3,) array, optional
        The cell's lowest corner, in Å.
    ids : (n,) array, optional
        Rising numbers that identify the atoms from frame to frame; by default 1, 2, 3 and so on.
    masses : (n,) array, optional
        In g/mol, for the record.
    water : Water, optional
        As found in an earlier frame of the run, which keeps the rows fixed.

    Examples
    --------
    >>> frame = wp.Frame(positions, [18.6, 18.6, 18.6], ["O", "H", "H"] * 216)
    >>> frame.positions[frame.water.oxygens]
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
        origin: ArrayLike | None = None,
        ids: ArrayLike | None = None,
        masses: ArrayLike | None = None,
        water: Water | None = None,
    ) -> None:
        self.elements = _checked_elements(elements)
        if np.shape(pbc) not in ((), (3,)):
            raise WaterprintError("pbc must be one flag, or one for each of the three axes")
        self.pbc: Flags = np.broadcast_to(np.array(pbc, bool), 3)
        self.bonds = None if bonds is None else _checked_bonds(bonds, len(self.elements))
        self.ids = _checked_ids(ids, len(self.elements))
        self.masses = None if masses is None else np.array(masses, float).reshape(len(self.elements))
        self._water = water
        self._place(_checked_positions(positions, len(self.elements)), step, time)
        self._take_cell(cell)
        self.origin = _checked_origin((0, 0, 0) if origin is None else origin)

    def moved(
        self,
        positions: ArrayLike,
        cell: ArrayLike | None,
        step: int | None = None,
        time: float | None = None,
        origin: ArrayLike | None = None,
    ) -> "Frame":
        """The same atoms and the same water, elsewhere: another frame of this run."""
        other = object.__new__(Frame)
        other.elements, other.pbc, other.bonds, other._water = self.elements, self.pbc, self.bonds, self.water
        other.ids, other.masses = self.ids, self.masses
        if isinstance(cell, np.ndarray) and cell.dtype == float and cell.tobytes() == self.cell.tobytes():
            other.cell, other.lattice = self.cell, self.lattice
        else:
            other._take_cell(cell)
        other.origin = self.origin if origin is None else _checked_origin(origin)
        other._place(_checked_positions(positions, len(self.elements)), step, time)
        return other

    def at(self, step: int | None, time: float | None) -> "Frame":
        """The same frame, at another place in a run."""
        other = object.__new__(Frame)
        vars(other).update(vars(self), step=step, time=time)
        return other

    def rounded(self) -> "Frame":
        """The frame as a file stores it: in single precision inside the cell, with counts of cell vectors."""
        if self.stored is not None:
            return self
        stored, other = (
            wrap(self.positions, self.origin, self.cell, self.duals),
            self.at(self.step, self.time),
        )
        other._place(unwrap(*stored, self.cell), self.step, self.time)
        other._water, other.stored = self.water, stored
        return other

    def wrapped(self, points: Floats) -> Floats:
        """The images of points that lie in the cell."""
        return points - np.floor((points - self.origin) @ self.duals.T) @ self.cell

    def oxygen_ids(self, rows: Indices) -> NDArray[np.int64]:
        """The ids that tell these waters from frame to frame."""
        return self.ids[self.water.oxygens[rows]]

    def has_atoms_of(self, other: "Frame") -> bool:
        """Whether both have the same atoms, and the same of them are water."""
        return self.water is other.water or (
            np.array_equal(self.ids, other.ids)
            and np.array_equal(self.elements, other.elements)
            and np.array_equal(self.water.oxygens, other.water.oxygens)
        )

    def _take_cell(self, cell: ArrayLike | None) -> None:
        self.cell = _checked_cell(cell, self.pbc)
        self.lattice = Lattice.of(self.cell, self.pbc)

    def _place(self, positions: Floats, step: int | None, time: float | None) -> None:
        positions.flags.writeable = False
        self.positions, self.step, self.time = positions, step, time
        vars(self).pop("rotated_positions", None)
        self.stored: tuple[NDArray[np.float32], Indices] | None = None  # wrapped positions and images
        self._hydrogens: Hydrogens | None = None

    def __getstate__(self) -> dict[str, Any]:
        """A rounded frame travels to a worker as it is stored, in about half the bytes."""
        state = {name: value for name, value in vars(self).items() if name != "rotated_positions"}
        if self.stored is None:
            return state
        wrapped, images = self.stored
        is_small = not images.size or -128 <= images.min() <= images.max() < 128
        return state | {
            "positions": None,
            "_hydrogens": None,
            "stored": (wrapped, images.astype(np.int8) if is_small else images),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if self.stored is not None:
            self.stored = self.stored[0], self.stored[1].astype(np.intc)
            self.positions = unwrap(*self.stored, self.cell)
        self.positions.flags.writeable = False

    def __len__(self) -> int:
        return len(self.positions)

    def __repr__(self) -> str:
        return f"<Frame of {len(self)} atoms{'' if self.step is None else f' at step {self.step}'}>"

    @cached_property
    def rotated_positions(self) -> Floats:
        """The positions in the frame of `lattice`."""
        return self.lattice.rotated(self.positions)

    @property
    def duals(self) -> Floats:
        """The rows that give a point's fractional coordinates; zero along an open axis."""
        return _duals(self.cell.tobytes(), self.pbc.tobytes())

    @property
    def water(self) -> Water:
        """Which atoms are water. `water.oxygens` gives the atom behind each row of a descriptor."""
        return self.find_water() if self._water is None else self._water

    def find_water(self, named: Sequence[Flags] = ()) -> Water:
        """Find the water anew. Each entry of `named` marks atoms that are said to be its oxygens."""
        self._water, self._hydrogens = find_water(
            self.elements, self.rotated_positions, self.lattice, self.bonds, named
        )
        return self._water

    @property
    def hydrogens(self) -> Hydrogens:
        """The hydrogens that each water holds in this frame."""
        water = self.water
        if self._hydrogens is None:
            self._hydrogens = assign_hydrogens(water, self.rotated_positions, self.lattice)
        return self._hydrogens

    @property
    def solutes(self) -> Indices:
        """The real atoms that are not part of a water in this frame."""
        mobile, held = self.water.hydrogens, self.hydrogens.atoms
        loose = mobile[:0] if len(held) == len(mobile) else np.setdiff1d(mobile, held, assume_unique=True)
        return np.concatenate([self.water.other_heavy, self.water.other_hydrogens, loose])


@lru_cache(maxsize=1)  # most runs keep their cell
def _duals(cell_bytes: bytes, pbc_bytes: bytes) -> Floats:
    cell, pbc = np.frombuffer(cell_bytes).reshape(3, 3), np.frombuffer(pbc_bytes, bool)[:, None]
    duals = np.ascontiguousarray((np.linalg.inv(cell) if pbc.all() else np.linalg.pinv(cell * pbc)).T * pbc)
    duals.flags.writeable = False
    return duals


def _checked_ids(ids: ArrayLike | None, count: int) -> NDArray[np.int64]:
    if ids is None:
        return np.arange(1, count + 1)
    numbers = np.array(ids, np.int64)
    if numbers.shape != (count,) or (np.diff(numbers) <= 0).any() or (numbers[:1] < 0).any():
        raise WaterprintError(
            f"ids must be {count} rising whole numbers, none negative: sort the atoms by id"
        )
    return numbers


def _checked_elements(elements: Sequence[str] | NDArray[np.str_]) -> NDArray[np.str_]:
    labels = np.array(elements) if np.size(elements) else np.empty(0, str)
    if labels.dtype.kind in "OS":
        labels = labels.astype(str)
    if labels.ndim != 1 or labels.dtype.kind != "U":
        raise WaterprintError('elements must be a list of symbols, such as ["O", "H", "H"]')
    labels = labels.astype(np.promote_types(labels.dtype, "U2"))
    unusual = np.flatnonzero(~(labelled(labels, "H") | labelled(labels, "O") | labelled(labels, BEAD)))
    if len(unusual):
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
    return points


def _checked_origin(origin: ArrayLike) -> Floats:
    corner = np.array(origin, float).reshape(3)
    corner.flags.writeable = False
    return corner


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
