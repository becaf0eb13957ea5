"""A molecule with its nearest neighbours, cut out of its frame.

Clusters are arrays of shape (clusters, molecules, 4, 3): the centre and then its neighbours by distance, each
as an oxygen and three hydrogens, relative to the central oxygen. An atom that does not exist is NaN.
"""

from itertools import product

import numpy as np

from waterprint.arrays import Floats, Indices, unit_vectors
from waterprint.descriptors.soap import Soap
from waterprint.errors import WaterprintError
from waterprint.system.frame import Frame
from waterprint.system.neighbours import Surroundings
from waterprint.system.water import Water

NEIGHBOURS = 8  # the first shell, and the molecules that intrude on it
SHIFTS = np.array(list(product((0, -1, 1), repeat=3)))


def cut_clusters(around: Surroundings, rows: Indices) -> Floats:
    lattice, hydrogens = around.frame.lattice, around.frame.hydrogens
    if len(around.oxygens) <= NEIGHBOURS and not around.frame.pbc.any():
        raise WaterprintError(f"an environment takes {NEIGHBOURS + 1} molecules, and the run has fewer")
    members = np.sort(np.column_stack([rows, around.nearest(rows, NEIGHBOURS).rows]), axis=1)
    vectors = lattice.shortest((around.oxygens[members] - around.oxygens[rows, None]).reshape(-1, 3))

    # In a thin cell several neighbours may be images of one molecule, so choose among all their images.
    shifts = np.unique(SHIFTS @ lattice.vectors, axis=0)
    images = (vectors[:, None] + shifts).reshape(len(rows), -1, 3)
    squared = np.einsum("ijk,ijk->ij", images, images)
    squared[(np.diff(members, prepend=-1) == 0).repeat(len(shifts), axis=1)] = np.inf
    cluster, nearest = np.arange(len(rows))[:, None], np.argsort(squared, axis=1)[:, : NEIGHBOURS + 1]
    molecules = members[cluster, nearest // len(shifts)]

    slots = hydrogens.start[molecules, None] + np.arange(3)
    held = slots < hydrogens.start[molecules + 1, None]
    atoms = np.full((*molecules.shape, 4, 3), np.nan)
    atoms[:, :, 0] = 0
    atoms[:, :, 1:][held] = hydrogens.vectors[slots[held]]
    return lattice.rotated_back(atoms + images[cluster, nearest][:, :, None])


def isolated_soap(clusters: Floats, soap: Soap) -> Floats:
    """The SOAP of each cluster's centre with nothing else around: all in one open frame, far apart."""
    spacing = 2 * np.nanmax(np.abs(clusters)) + soap.basis().cutoff + 2
    side = int(np.cbrt(len(clusters))) + 1
    sites = np.column_stack(np.unravel_index(np.arange(len(clusters)), (side, side, side))) * spacing
    atoms = (clusters + sites[:, None, None]).reshape(-1, 4, 3)
    molecule, slot = np.nonzero(~np.isnan(atoms[:, :, 0]))
    oxygens, hydrogens = (np.flatnonzero(kind).astype(np.intc) for kind in (slot == 0, slot > 0))
    water = Water(oxygens, hydrogens, molecule[hydrogens].astype(np.intc), oxygens[:0], oxygens[:0])
    frame = Frame(atoms[molecule, slot], None, np.where(slot == 0, "O", "H"), pbc=False, water=water)
    return soap(frame, np.arange(len(clusters)) * clusters.shape[1])


def facing(clusters: Floats) -> Floats:
    """Clusters, with any leading axes, rotated so that their two nearest neighbours lie alike."""
    one, two = (unit_vectors(clusters[..., place, 0, :]) for place in (1, 2))
    up = unit_vectors(one + two + 1e-9)
    out = unit_vectors(np.cross(one - two + [1e-9, 0, 0], up))
    across = np.cross(up, out)
    # Seen head on, the other two corners of a tetrahedron would hide each other.
    axes = np.stack([unit_vectors(across + 0.7 * out), up, unit_vectors(out - 0.7 * across)], axis=-2)
    return np.einsum("...ij,...maj->...mai", axes, clusters)
