"""Finds the water in a first frame: as told, by names and masses, or by geometry."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from ..arrays import Flags, Floats
from ..errors import WaterprintError
from ..readers.units import LENGTH_UNITS
from .elements import BEAD, OTHER, VIRTUAL
from .frame import Frame
from .geometry import SITE_REACH, elements_from_geometry
from .labels import Atoms, Labels, stated_elements
from .lattice import Lattice

OH_LENGTHS = (0.8, 1.3)  # Å
BEAD_SPACINGS = (2.0, 4.0)  # Å, to the nearest bead
CLOSEST_OXYGENS = 2.0  # Å; they keep 2.2 apart even in ice X
SAMPLED_ATOMS = 200


@dataclass(frozen=True)
class Clues:
    """Everything that bears on which atoms are water."""

    atoms: Atoms
    positions: Floats
    cell: Floats | None
    pbc: Flags
    oxygen: Sequence[str] = ()  # the types or names that the user gave
    hydrogen: Sequence[str] = ()

    def scaled(self, factor: float) -> "Clues":
        cell = None if self.cell is None else self.cell * factor
        return replace(self, positions=self.positions * factor, cell=cell)

    def frame(self, elements: Labels) -> Frame:
        return Frame(self.positions, self.cell, elements, self.pbc, bonds=self.atoms.bonds)

    def blank_frame(self) -> Frame:
        return self.frame(np.full(self.atoms.count, "O"))


def identify(clues: Clues, unit: float = 1.0) -> tuple[Frame, str]:
    """The frame with its water found, and how. `unit` is the Å that the file's unit was taken to be."""
    try:
        return _first_plausible(clues)
    except WaterprintError as error:
        for name, length in LENGTH_UNITS.items():
            if length != unit and _has_water(clues.scaled(length / unit)):
                raise WaterprintError(
                    f"the distances are water's only if the lengths are in {name}: convert them to Å, "
                    f"or give --length-unit {name}"
                ) from error
        raise


def require_fit(frame: Frame) -> None:
    """Refuse a cell that is too small for its molecules, which folds them into each other."""
    oxygens = frame.turned_positions[frame.water.oxygens]
    share = (_crowding(frame.lattice, oxygens, CLOSEST_OXYGENS) > 0).mean()
    if share > 0.05 and not frame.water.beads:
        raise WaterprintError(
            f"{share:.0%} of the waters lie within {CLOSEST_OXYGENS} Å of another, so the cell does not "
            "fit the atoms: give the right --cell or --pbc, or skip an unrelaxed first frame with --start 1"
        )


def _has_water(clues: Clues) -> bool:
    with suppress(WaterprintError):
        return bool(_first_plausible(clues))
    return False


def _first_plausible(clues: Clues) -> tuple[Frame, str]:
    blank = clues.blank_frame()
    _require_room(blank)
    errors = []
    for elements, how in _candidates(clues, blank):
        frame = clues.frame(elements)
        try:
            _require_water_distances(frame, named=bool(clues.oxygen))
        except WaterprintError as error:
            errors.append(error)
        else:
            return frame, how
    unclear = "no water found: the distances do not show which atoms are water"
    if (types := _type_labels(clues.atoms)) is None:
        raise WaterprintError(f"{unclear}, and it does not label them: give a --topology")
    cause = str(errors[0]) if errors else unclear
    raise WaterprintError(
        f"{cause}{'' if cause.endswith('?') else '.'} The atoms are labelled "
        f"{', '.join(np.unique(types)[:12])}: name the water's oxygen or bead with --oxygen, or give a "
        "matching --topology"
    )


def _candidates(clues: Clues, blank: Frame) -> Iterator[tuple[Labels, str]]:
    stated, is_told = stated_elements(clues.atoms), bool(clues.oxygen or clues.hydrogen)
    if stated is not None and not is_told:
        yield stated
    types, is_oxygen = _type_labels(clues.atoms), _labelled(clues.atoms, clues.oxygen, "oxygen")
    guessed = elements_from_geometry(types, blank, is_oxygen)
    if is_told:
        yield _as_told(clues, is_oxygen, guessed if stated is None else stated[0], guessed), "the options"
    elif (guessed == "O").any():
        which = "" if types is None else f" (oxygen is {', '.join(np.unique(types[guessed == 'O']))})"
        yield guessed, f"geometry{which}"
    elif types is None or ((types == types[0]).all() and (types[0].isdecimal() or types[0].upper() == "MW")):
        yield np.full(len(blank), BEAD), "geometry (all atoms alike, taken as beads)"


def _label_columns(atoms: Atoms) -> list[Labels]:
    return [labels for labels in (atoms.types, atoms.names, atoms.elements) if labels is not None]


def _type_labels(atoms: Atoms) -> Labels | None:
    return next(iter(_label_columns(atoms)), None)


def _as_told(clues: Clues, is_oxygen: Flags, known: Labels, guessed: Labels) -> Labels:
    """Elements by the options. Other atoms keep what is known of them, short of being water."""
    elements = known.astype("U2")
    if clues.oxygen:
        elements[(elements == "O") | (elements == BEAD)] = OTHER
    if not (elements[~is_oxygen] == "H").any():
        elements[guessed == "H"] = "H"
    elements[guessed == VIRTUAL] = VIRTUAL
    elements[_labelled(clues.atoms, clues.hydrogen, "hydrogen")] = "H"
    elements[is_oxygen] = "O" if clues.hydrogen or (guessed[is_oxygen] == "O").any() else BEAD
    return elements


def _labelled(atoms: Atoms, wanted: Sequence[str], option: str) -> Flags:
    flags = np.zeros(atoms.count, bool)
    columns = _label_columns(atoms)
    for label in wanted:
        if not any((column == label).any() for column in columns):
            present = ", ".join(sorted({str(name) for column in columns for name in np.unique(column)})[:30])
            raise WaterprintError(
                f"--{option} {label}: the atoms' types and names are {present or 'not given'}"
            )
        flags |= np.any([column == label for column in columns], axis=0)
    return flags


def _sampled_pairs(lattice: Lattice, points: Floats, radius: float) -> tuple[np.ndarray, Floats]:
    sample = np.linspace(0, len(points) - 1, min(len(points), SAMPLED_ATOMS)).astype(np.intc)
    offsets, _, distances = lattice.grid(points).pairs(sample, radius)
    return offsets, distances


def _crowding(lattice: Lattice, points: Floats, radius: float) -> np.ndarray:
    return np.diff(_sampled_pairs(lattice, points, radius)[0])


def _require_room(frame: Frame) -> None:
    """Refuse atoms that lie on top of each other, before a search among them takes for ever."""
    if np.median(_crowding(frame.lattice, frame.turned_positions, 0.5)) > 3:
        raise WaterprintError("most atoms overlap several others: are the positions and the cell both in Å?")


def _require_water_distances(frame: Frame, named: bool) -> None:
    water = frame.water
    heavy = frame.turned_positions[np.concatenate([water.oxygens, water.other_heavy])]
    if len(water.other_heavy) and _crowding(frame.lattice, heavy, SITE_REACH).mean() > 0.25:
        raise WaterprintError("heavy atoms lie on top of each other: is one of them a virtual site?")
    if not water.beads:
        lengths = np.linalg.norm(frame.hydrogens.vectors, axis=1)
        if np.mean((lengths > OH_LENGTHS[0]) & (lengths < OH_LENGTHS[1])) < 0.9:
            raise WaterprintError(
                f"the O–H bonds are {lengths.min():.2f} to {lengths.max():.2f} Å long, which is not water: "
                "do the topology, the cell and the positions belong together?"
            )
    elif len(water) > 1 and not named:  # beads that the user named may be a vapour, or carbon
        least, most = BEAD_SPACINGS
        offsets, distances = _sampled_pairs(frame.lattice, frame.turned_positions[water.oxygens], most)
        nearest = [distances[start:end].min(initial=np.inf) for start, end in pairwise(offsets)]
        if not least < np.quantile(nearest, 0.25, method="lower") < most:
            raise WaterprintError(f"no water found: the would-be beads do not lie {least} to {most} Å apart")
