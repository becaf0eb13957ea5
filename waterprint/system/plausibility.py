"""Refuses a first frame that cannot be water: one with the wrong cell, unit of length or atoms."""

from itertools import pairwise

import numpy as np

from ..arrays import Floats, evenly_spaced
from ..errors import WaterprintError
from .bonding import USUAL_BOND
from .frame import Frame
from .geometry import SITE_REACH
from .lattice import Lattice

OH_LENGTHS = (0.8, 1.3)  # Å
LONGEST_LISTED_BOND = 2.0  # Å; O–H in a topology, however strained
BEAD_SPACINGS = (2.0, 4.0)  # Å, to the nearest bead
TENFOLD_SPACINGS = (22.0, 32.0)  # the liquid's or the ice's, when Å are read as nm
CLOSEST_OXYGENS = 2.0  # Å; they keep 2.2 apart even in ice X
NARROWEST_GAP = 0.4  # Å; the atoms of a filled cell leave no empty layer this thick
SAMPLED_ATOMS = 200


def require_room(frame: Frame) -> None:
    """Refuse atoms that lie on top of each other, before a search among them takes for ever."""
    if np.median(_crowding(frame.lattice, frame.rotated_positions, 0.5)) > 3:
        raise WaterprintError("most atoms overlap several others: are the positions and the cell both in Å?")


def require_water_bonds(frame: Frame) -> None:
    """Refuse "molecules" whose distances are not water's."""
    water = frame.water
    heavy = frame.rotated_positions[np.concatenate([water.oxygens, water.other_heavy])]
    if _crowding(frame.lattice, heavy, SITE_REACH).mean() > 0.25:
        raise WaterprintError("heavy atoms lie on top of each other: is one of them a virtual site?")
    if water.beads:
        return
    if not len(lengths := np.linalg.norm(frame.hydrogens.vectors, axis=1)):
        raise WaterprintError("no water found: no hydrogen lies near an oxygen. Are the lengths in Å?")
    if len(lengths) > 3.5 * len(water):
        raise WaterprintError(
            f"the oxygens hold {len(lengths) / len(water):.0f} hydrogens each: are some virtual sites, "
            "or half-occupied places in a crystal?"
        )
    usual = (lengths > OH_LENGTHS[0]) & (lengths < OH_LENGTHS[1])
    if usual.mean() < 0.9 or lengths.max() > LONGEST_LISTED_BOND:
        raise WaterprintError(
            f"the O–H bonds are {lengths.min():.2f} to {lengths.max():.2f} Å long, which is not water: "
            "do the atoms' labels, the cell and the positions belong together?"
        )


def require_bead_spacing(frame: Frame, is_certain: bool) -> None:
    """Beads that are certain to be meant may be a vapour or another substance, but not in the wrong unit."""
    if len(frame.water) < 2:
        return
    least, most = TENFOLD_SPACINGS if is_certain else BEAD_SPACINGS
    beads = frame.rotated_positions[frame.water.oxygens]
    if is_certain and (_crowding(frame.lattice, beads, USUAL_BOND) > 0).mean() > 0.9:
        raise WaterprintError(f"the would-be beads form no water: most lie within {USUAL_BOND} Å of another")
    if is_certain and _crowding(frame.lattice, beads, BEAD_SPACINGS[1]).any():
        return
    offsets, distances = _sampled_pairs(frame.lattice, beads, most)
    nearest = [distances[start:end].min(initial=np.inf) for start, end in pairwise(offsets)]
    lower, upper = np.quantile(nearest, [0.25, 0.75], method="lower")
    if is_certain and least < lower <= upper < most:
        raise WaterprintError(
            f"the beads lie {lower:.0f} Å apart, ten times as far as in water: were Å read as nm?"
        )
    if not is_certain and not least < lower < most:
        raise WaterprintError(f"no water found: the would-be beads do not lie {least} to {most} Å apart")


def require_fit(frame: Frame, cure: str) -> None:
    """Refuse a cell that folds molecules into each other, or that tears them apart."""
    if frame.water.beads:
        return
    share = (
        _crowding(frame.lattice, frame.rotated_positions[frame.water.oxygens], CLOSEST_OXYGENS) > 0
    ).mean()
    if share > 0.05:
        raise WaterprintError(
            f"{share:.0%} of the waters lie within {CLOSEST_OXYGENS} Å of another, so the cell does not "
            f"fit the atoms, or they are not yet relaxed: {cure}"
        )
    if torn := _torn_hydrogens(frame):
        raise WaterprintError(
            f"the cell tears molecules apart: {torn} hydrogen(s) at the edge of the atoms have lost their "
            f"oxygen, so the atoms were wrapped into a smaller cell than this one: {cure}"
        )


def _torn_hydrogens(frame: Frame) -> int:
    """The lone hydrogens, if they line an empty layer of the cell. Those of a hot fluid lie anywhere."""
    lattice, points = frame.lattice, frame.rotated_positions
    loose = np.setdiff1d(frame.water.hydrogens, frame.hydrogens.atoms, assume_unique=True)
    if not len(loose):
        return 0
    real = points[frame.water.real_atoms]
    order = np.argsort(frame.water.real_atoms)
    places = order[np.searchsorted(frame.water.real_atoms, loose, sorter=order)].astype(np.intc)
    lone = loose[np.diff(lattice.grid(real).pairs(places, OH_LENGTHS[1] + 0.3)[0]) == 0]
    at_edge = np.zeros(len(lone), bool)
    # Along an open axis, the layer beyond the atoms is empty too.
    vectors = np.where(lattice.vectors.any(axis=1, keepdims=True), lattice.vectors, 1e9 * np.eye(3))
    for dual in np.linalg.inv(vectors).T:
        width = 1 / np.linalg.norm(dual)
        heights = np.sort(real @ dual % 1) * width
        gaps = np.diff(heights, append=heights[0] + width)
        if gaps.max() > NARROWEST_GAP:
            above = ((points[lone] @ dual % 1) * width - heights[gaps.argmax()] + OH_LENGTHS[1]) % width
            at_edge |= above < gaps.max() + 2 * OH_LENGTHS[1]
    return len(lone) if len(lone) and at_edge.mean() > 0.9 else 0


def _sampled_pairs(lattice: Lattice, points: Floats, radius: float) -> tuple[np.ndarray, Floats]:
    offsets, _, distances = lattice.grid(points).pairs(
        evenly_spaced(len(points), SAMPLED_ATOMS).astype(np.intc), radius
    )
    return offsets, distances


def _crowding(lattice: Lattice, points: Floats, radius: float) -> np.ndarray:
    return np.diff(_sampled_pairs(lattice, points, radius)[0])
