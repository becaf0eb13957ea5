"""Settles the elements and the water of a first frame, by one rule for every reader and engine.

The user's own words come first, then names and masses, and then the distances alone.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from ..arrays import Flags, Floats, Indices, indices_of
from ..errors import WaterprintError
from .bonding import USUAL_BOND, nearest_atoms
from .elements import BEAD, OTHER, VIRTUAL, Labels, labelled
from .frame import Frame
from .geometry import elements_from_geometry, share_of_kind
from .labels import WATER_RESIDUES, Atoms, stated_elements
from .lattice import LENGTH_UNITS
from .plausibility import require_bead_spacing, require_room, require_water_bonds
from .water import Water

CLOSEST_HEAVY_ATOM = 1.0  # Å from an oxygen. Anything nearer is a hydrogen or a virtual site.
HEAVY_OXYGEN_MASSES = (16.999, 17.999)


@dataclass(frozen=True)
class Interface:
    """How a user of one interface names the water, for messages. An engine knows its unit of length."""

    oxygen: str = "--oxygen"
    hydrogen: str = "--hydrogen"
    cure: str = "name the water's oxygen or bead with --oxygen, or give a matching --topology"
    is_engine: bool = False


@dataclass(frozen=True)
class Clues:
    """Everything that bears on which atoms are water."""

    atoms: Atoms
    positions: Floats
    cell: Floats | None
    pbc: Flags
    oxygen: Sequence[str] = ()  # the types or names that the user gave
    hydrogen: Sequence[str] = ()
    interface: Interface = field(default_factory=Interface)
    origin: Floats | None = None

    def scaled(self, factor: float) -> "Clues":
        cell = None if self.cell is None else self.cell * factor
        return replace(self, positions=self.positions * factor, cell=cell)

    def frame(self, elements: Labels, water: Water | None = None) -> Frame:
        atoms = self.atoms
        known = {"bonds": atoms.bonds, "ids": atoms.ids, "masses": atoms.masses, "origin": self.origin}
        return Frame(self.positions, self.cell, elements, self.pbc, water=water, **known)  # type: ignore[arg-type]


class WrongUnitError(WaterprintError):
    """The distances are water's in another unit of length."""

    def __init__(self, message: str, unit: str = "") -> None:
        super().__init__(message)
        self.unit = unit


def identify(clues: Clues, unit: float = 1.0) -> tuple[Frame, str]:
    """The frame with its water found, and how. `unit` is the Å that the file's unit was taken to be."""
    try:
        return _first_plausible(clues)
    except WaterprintError as error:
        for name, length in () if clues.interface.is_engine else LENGTH_UNITS.items():
            if length != unit and (water := _water_if_any(clues.scaled(length / unit))):
                advice = f"convert them to Å, or give --length-unit {name}"
                if water.beads and name == "bohr":  # as far apart as beads that stand for several molecules
                    advice += (
                        ". If they are in Å, and the beads coarser than mW, name their type with --oxygen"
                    )
                raise WrongUnitError(
                    f"the distances are water's only if the lengths are in {name}: {advice}",
                    name,
                ) from error
        raise


def named_oxygens(clues: Clues) -> list[Flags]:
    """The atoms of each label that the user gave, or else those of the residues that are called water."""
    if clues.oxygen or clues.atoms.residues is None:
        return [_named(clues.atoms, label, clues.interface.oxygen) for label in clues.oxygen]
    return [np.isin(clues.atoms.residues, WATER_RESIDUES)]


def _water_if_any(clues: Clues) -> Water | None:
    with suppress(WaterprintError):
        return _first_plausible(clues)[0].water
    return None


def _first_plausible(clues: Clues) -> tuple[Frame, str]:
    atoms, blank = clues.atoms, clues.frame(np.full(clues.atoms.count, "O"))
    if not len(blank):
        raise WaterprintError("there are no atoms")
    require_room(blank)
    named, errors = named_oxygens(clues), []
    for elements, how in _candidates(clues, blank):
        try:
            frame = clues.frame(elements)
            if frame.find_water(named).beads:
                _require_one_kind(clues, frame)
                require_bead_spacing(frame, is_certain=bool(clues.oxygen) or clues.interface.is_engine)
            require_water_bonds(frame)
        except WaterprintError as error:
            errors.append(str(error))
        else:
            return frame, how
    unclear = "no water found: the distances do not show which atoms are water"
    if atoms.kinds is None:
        raise WaterprintError(f"{unclear}, and it does not label them: give a --topology")
    cause = errors[0] if errors else unclear
    raise WaterprintError(
        f"{cause}{'' if cause.endswith('?') else '.'} The atoms are labelled "
        f"{', '.join(np.unique(atoms.kinds)[:12])}: {clues.interface.cure}"
    )


def _candidates(clues: Clues, blank: Frame) -> Iterator[tuple[Labels, str]]:
    """Lists of elements, the likeliest first, and what each rests on."""
    atoms, kinds = clues.atoms, clues.atoms.kinds
    stated, is_told = stated_elements(atoms), bool(clues.oxygen or clues.hydrogen)
    if stated is not None:
        stated = _with_odd_masses_settled(stated[0], clues, blank), stated[1]
        if not is_told:
            yield _with_sites_marked(stated[0], labelled(stated[0], "H"), kinds, blank), stated[1]
    is_oxygen = _any_named(atoms, clues.oxygen, clues.interface.oxygen)
    guessed = elements_from_geometry(kinds, blank, is_oxygen)
    if is_told:
        yield (
            _as_told(clues, blank, is_oxygen, guessed if stated is None else stated[0], guessed),
            "the options",
        )
    elif (guessed == "O").any():
        which = "" if kinds is None else f" (oxygen is {', '.join(np.unique(kinds[guessed == 'O']))})"
        yield guessed, f"geometry{which}"
    elif atoms.masses is None and (kinds is None or _could_name_beads(kinds)):
        yield np.full(len(blank), BEAD), "geometry (all atoms alike, taken as beads)"


def _could_name_beads(kinds: Labels) -> bool:
    return bool((kinds == kinds[0]).all() and (kinds[0].isdecimal() or kinds[0].upper() == "MW"))


def _hydrogens_held(elements: Labels, is_hydrogen: Flags, blank: Frame) -> Indices:
    """For each atom, the hydrogens within a bond's length that have it as their nearest heavy atom."""
    heavy, points = (
        indices_of(~(labelled(elements, "H") | labelled(elements, VIRTUAL))),
        blank.rotated_positions,
    )
    nearest = nearest_atoms(blank.lattice.grid(points[heavy]), points[is_hydrogen], USUAL_BOND + 0.15)[0]
    return np.bincount(heavy[nearest[nearest >= 0]], minlength=len(elements)).astype(np.intc)


def _with_odd_masses_settled(elements: Labels, clues: Clues, blank: Frame) -> Labels:
    """An atom of unusual mass is an oxygen if it holds hydrogens as one does. Beads hold none."""
    masses, is_bead = clues.atoms.masses, labelled(elements, BEAD)
    is_odd, is_hydrogen = is_bead | labelled(elements, OTHER), labelled(elements, "H")
    if masses is None or not (is_odd.any() and is_hydrogen.any()):
        return elements
    is_isotope = np.isclose(masses[:, None], HEAVY_OXYGEN_MASSES, atol=0.02).any(axis=1)
    is_isotope &= share_of_kind(masses, _hydrogens_held(elements, is_hydrogen, blank) > 0) > 0.5
    is_molecule = np.zeros(len(elements), bool)
    with suppress(WaterprintError):
        trial = clues.frame(np.where(is_odd, "O", elements))
        is_molecule[trial.water.oxygens[np.diff(trial.hydrogens.start) == 2]] = True
    is_oxygen = is_odd & (is_isotope | (share_of_kind(masses, is_molecule) > 0.5))
    # Beside whole molecules, a particle of mass 18 is a solute.
    return np.select([is_oxygen, is_bead & is_molecule.any()], ["O", OTHER], elements)


def _with_sites_marked(elements: Labels, is_hydrogen: Flags, kinds: Labels | None, blank: Frame) -> Labels:
    """A kind of atom that sits inside whole molecules is a virtual site, whatever its label."""
    is_oxygen = labelled(elements, "O")
    is_other = ~(is_oxygen | is_hydrogen | labelled(elements, VIRTUAL))
    if kinds is None or not (is_other.any() and is_hydrogen.any()):
        return elements
    is_whole = _hydrogens_held(np.where(is_oxygen, "O", VIRTUAL), is_hydrogen, blank) >= 2
    points, is_inside = blank.rotated_positions, np.zeros(len(elements), bool)
    grid = blank.lattice.grid(points[is_whole])
    is_inside[is_other] = nearest_atoms(grid, points[is_other], CLOSEST_HEAVY_ATOM)[0] >= 0
    return np.where(is_inside & (share_of_kind(kinds, is_inside) > 0.5), VIRTUAL, elements)


def _as_told(clues: Clues, blank: Frame, is_oxygen: Flags, known: Labels, guessed: Labels) -> Labels:
    """Elements by the options. Other atoms keep what is known of them, short of being water."""
    is_hydrogen = _any_named(clues.atoms, clues.hydrogen, clues.interface.hydrogen)
    if (is_oxygen & is_hydrogen).any():
        raise WaterprintError("the same atoms are named as the water's oxygens and as its hydrogens")
    elements = known.astype("U2")
    if clues.oxygen:
        elements[(elements == "O") | (elements == BEAD)] = OTHER
    if not (elements[~is_oxygen] == "H").any():
        elements[guessed == "H"] = "H"
    elements[guessed == VIRTUAL] = VIRTUAL
    elements[is_hydrogen], elements[is_oxygen] = "H", "O"
    elements = _with_sites_marked(
        elements, is_hydrogen if clues.hydrogen else elements == "H", clues.atoms.kinds, blank
    )
    if not (clues.hydrogen or _hydrogens_held(elements, elements == "H", blank)[is_oxygen].any()):
        elements[is_oxygen] = BEAD
    return elements


def _require_one_kind(clues: Clues, frame: Frame) -> None:
    """Walls are often made of beads like the water's, so only the user can say which types count."""
    if clues.atoms.types is not None and not clues.oxygen:
        types = np.unique(clues.atoms.types[frame.water.oxygens])
        if len(types) > 1:
            raise WaterprintError(f"the types {', '.join(types[:12])} could all be water beads")


def _any_named(atoms: Atoms, labels: Sequence[str], option: str) -> Flags:
    return np.any([np.zeros(atoms.count, bool), *(_named(atoms, label, option) for label in labels)], axis=0)


def _named(atoms: Atoms, label: str, option: str) -> Flags:
    flags = np.any(
        [np.zeros(atoms.count, bool), *(column == label for column in atoms.label_columns)], axis=0
    )
    if not flags.any():
        present = sorted({str(name) for column in atoms.label_columns for name in np.unique(column)})
        raise WaterprintError(
            f"{option} {label}: the atoms' types and names are {', '.join(present[:30]) or 'not given'}"
        )
    return flags
