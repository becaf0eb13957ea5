"""Water beside minerals, metals, ions and isotopes, each with the number of waters that it holds.

All start from the liquid of 216 molecules. A wall lies below it, in a cell that is longer along z.
"""

from dataclasses import dataclass, field, replace

import numpy as np
import systems
from ase.data import atomic_masses, atomic_numbers

EDGE = systems.liquid().cell[0, 0]
UP = np.array([0.0, 0, 1])


@dataclass
class Mixture:
    kinds: list  # an element, and perhaps a suffix that makes a type of its own
    positions: np.ndarray
    waters: int
    cell: np.ndarray = field(default_factory=lambda: np.full(3, EDGE))
    masses: dict = field(default_factory=dict)  # by kind, where they are not the element's
    bonds: list = field(default_factory=list)

    @property
    def elements(self):
        return [kind.partition("_")[0] for kind in self.kinds]

    @property
    def types(self):
        return np.unique(self.kinds, return_inverse=True)[1] + 1

    def plus(self, atoms, **changes):
        kinds, places = zip(*atoms, strict=True)
        return replace(
            self, kinds=[*self.kinds, *kinds], positions=np.vstack([self.positions, places]), **changes
        )

    def without(self, atoms, **changes):
        kinds = np.delete(self.kinds, atoms).tolist()
        return replace(self, kinds=kinds, positions=np.delete(self.positions, atoms, axis=0), **changes)

    def with_oh_bonds(self):
        frame = self.positions
        oxygens = np.flatnonzero(np.array(self.elements) == "O")
        bonds = [
            (oxygens[np.linalg.norm(frame[oxygens] - frame[atom], axis=1).argmin()], atom)
            for atom in np.flatnonzero(np.array(self.elements) == "H")
        ]
        return replace(self, bonds=bonds)

    def data_text(self):
        kinds = np.unique(self.kinds)
        masses = [
            self.masses.get(kind) or atomic_masses[atomic_numbers[kind.partition("_")[0]]] for kind in kinds
        ]
        lines = ["mixture", f"{len(self.kinds)} atoms", f"{len(self.bonds)} bonds"]
        lines += [f"{len(kinds)} atom types", "1 bond types"]
        lines += [f"0 {edge} {axis}lo {axis}hi" for edge, axis in zip(self.cell, "xyz", strict=True)]
        lines += ["\nMasses\n", *(f"{k} {mass}" for k, mass in enumerate(masses, 1)), "\nAtoms # full\n"]
        for number, (kind, (x, y, z)) in enumerate(zip(self.types, self.positions, strict=True), 1):
            lines.append(f"{number} 1 {kind} 0 {x:.5f} {y:.5f} {z:.5f}")
        if self.bonds:
            lines += ["\nBonds\n", *(f"{k} 1 {a + 1} {b + 1}" for k, (a, b) in enumerate(self.bonds, 1))]
        return "\n".join(lines) + "\n"

    def xyz_text(self):
        lattice = " ".join(map(str, np.diag(self.cell).ravel()))
        atoms = (f"{name} {x} {y} {z}" for name, (x, y, z) in zip(self.elements, self.positions, strict=True))
        return "\n".join([str(len(self.kinds)), f'Lattice="{lattice}"', *atoms, ""])


def liquid():
    return Mixture(["O", "H", "H"] * 216, systems.liquid().positions.copy(), 216)


def on_wall(motif, side=6, waters=216):
    """`motif` lists kinds and offsets, which repeat over a square net under the liquid."""
    net = np.array([(x, y, 0) for x, y in np.ndindex(side, side)]) * EDGE / side
    atoms = [(kind, site + offset) for site in net for kind, offset in motif]
    return liquid().plus(atoms, waters=waters, cell=np.array([EDGE, EDGE, 45]))


def with_ion(symbol, hydroxides=0, distance=2.3):
    """An ion in place of one molecule. Six waters move in and push others out, and some lose a proton."""
    mixture, centre = liquid(), 129
    molecules = mixture.positions.reshape(-1, 3, 3)
    place = molecules[centre, 0].copy()
    ways = molecules[:, 0] - place
    ways -= EDGE * np.rint(ways / EDGE)
    shell = np.argsort(np.linalg.norm(ways, axis=1))[1:7]
    for row, outward in zip(shell, np.vstack([np.eye(3), -np.eye(3)]), strict=True):
        side = np.roll(outward, 1)
        shape = [0 * side, 0.586 * outward + 0.757 * side, 0.586 * outward - 0.757 * side]
        molecules[row] = place + distance * outward + shape
    gaps = np.linalg.norm(molecules[:, None, 0] - molecules[shell, 0], axis=2).min(axis=1)
    gone = {centre, *np.flatnonzero(gaps < 2.6)} - {*shell}
    lost = [*(3 * row + atom for row in gone for atom in range(3)), *(3 * shell[:hydroxides] + 2)]
    return mixture.without(lost, waters=216 - len(gone)).plus([(symbol, place)])


def relabelled(masses, every=1):
    mixture = liquid()
    mixture.kinds[: 648 : 3 * every] = ["O_odd"] * len(mixture.kinds[: 648 : 3 * every])
    return replace(mixture, masses=masses)


def ionised():
    """One proton has moved to a neighbour, which leaves OH⁻ and H₃O⁺."""
    mixture = liquid()
    molecules = mixture.positions.reshape(-1, 3, 3)
    acceptor = np.argsort(np.linalg.norm(molecules[:, 0] - molecules[100, 1], axis=1))[1]
    molecules[100, 1] = 0.45 * molecules[acceptor, 0] + 0.55 * molecules[100, 1]
    return mixture


def ice_x():
    """Two diamond nets of oxygens, 2.34 Å apart, with each proton about midway."""
    edge, corners = 2.7, np.array([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]])
    net = np.array(list(np.ndindex(4, 4, 4))) * edge
    protons = (net[:, None] + corners * edge / 4).reshape(-1, 3)
    positions = np.vstack([net, net + edge / 2, protons])
    positions += np.random.default_rng(0).normal(0, 0.03, positions.shape)
    return Mixture(["O"] * 128 + ["H"] * 256, positions, 128, np.full(3, 4 * edge))


def clashing():
    mixture = liquid()
    mixture.positions[3:6] += mixture.positions[0] - mixture.positions[3] + [0.27, -1.36, 0.92]
    return mixture


HYDROXYL = [("O", -3.1 * UP), ("H", [0.8, 0, -2.55])]
ADSORBED = [("O", -3.3 * UP), ("H", [0.76, 0, -2.71]), ("H", [-0.76, 0, -2.71])]
METHANOL = [("O_m", -3 * UP), ("H_m", [0.9, 0, -2.7]), ("C", -4.43 * UP)] + [
    ("H_c", [np.cos(angle), np.sin(angle), -4.83]) for angle in (0, 2.094, 4.189)
]
BRUCITE = [("Mg", -5 * UP), ("O", [1.56, 0.9, -3.95]), ("H", [1.56, 0.9, -3])]

MIXTURES = {
    "titania": lambda: on_wall([("Ti", -5 * UP), *HYDROXYL]),
    "sparse titania": lambda: on_wall([("Ti", -5 * UP), *HYDROXYL], side=3),
    "silanols, O-H bonds only": lambda: on_wall([("Si", -4.75 * UP), *HYDROXYL]).with_oh_bonds(),
    "alumina, O-H bonds only": lambda: on_wall([("Al", -5 * UP), *HYDROXYL]).with_oh_bonds(),
    "brucite": lambda: on_wall(BRUCITE),
    "portlandite": lambda: on_wall([("Ca", -5.45 * UP), *HYDROXYL], side=5),
    "oxide with bare oxygens": lambda: on_wall([("Co", -5 * UP), ("O", [1.56, 0, -3.9])]),
    "water on platinum": lambda: on_wall([("Pt", -5.4 * UP), *ADSORBED], waters=252),
    "hydroxyls on platinum": lambda: on_wall([("Pt", -5.1 * UP), *HYDROXYL]),
    "methanol": lambda: on_wall(METHANOL, side=4),
    "NaOH": lambda: with_ion("Na", hydroxides=2),
    "CaOH+": lambda: with_ion("Ca", hydroxides=1),
    "Al(H2O)6": lambda: with_ion("Al", distance=1.9),
    "Be2+": lambda: with_ion("Be", distance=1.7),
    "H3O+ and OH-": ionised,
    "ice X": ice_x,
    "a clash": clashing,
    "18O": lambda: relabelled({"O_odd": 17.9992}),
    "18O tracers": lambda: relabelled({"O_odd": 17.9992}, every=20).with_oh_bonds(),
    "17O tracers": lambda: relabelled({"O_odd": 16.9991}, every=20),
    "tritium": lambda: replace(liquid(), masses={"H": 3.016}),
    "repartitioned masses": lambda: replace(liquid(), masses={"H": 4.032, "O": 9.951}),
    "a solute of mass 18": lambda: replace(with_ion("Ne", distance=2.6), masses={"Ne": 18.0}),
}
