"""Proton-disordered ice Ih."""

from itertools import product

import numpy as np

from waterprint.arrays import Floats, unit_vectors
from waterprint.system.lattice import Lattice

BOND = 2.75  # Å between oxygens, which gives 0.934 g/cm³
EDGES = BOND * np.array([(8 / 3) ** 0.5, 8**0.5, 8 / 3])  # of the rectangular cell; z is the c axis
_HALF = np.array([[0, 1 / 3, 1 / 16], [0, 1 / 3, 7 / 16], [0, 2 / 3, 9 / 16], [0, 2 / 3, 15 / 16]])
SITES = np.concatenate([_HALF, _HALF + np.array([0.5, 0.5, 0])]) % 1
# A rough molecule, about its bisector. SHAKE gives it the model's own shape.
ALONG, ACROSS = 0.586, 0.757


def cell_counts(molecules: int) -> tuple[int, ...]:
    """The cells along each axis of a nearly cubic crystal with about this many molecules."""
    ideal = (molecules / len(SITES) * EDGES.prod()) ** (1 / 3) / EDGES
    choices = product(*({max(int(count), 2), max(int(count) + 1, 2)} for count in ideal))
    return min(sorted(choices), key=lambda counts: abs(len(SITES) * int(np.prod(counts)) - molecules))


def ice_ih(counts: tuple[int, ...], seed: int) -> tuple[Floats, Floats]:
    """Positions (molecules, O H H, 3) that obey the ice rules with no net dipole, and the cell's edges."""
    from genice_core import ice_graph

    edges = EDGES * counts
    oxygens = ((np.indices(counts).reshape(3, -1).T[:, None] + SITES) * EDGES).reshape(-1, 3)
    lattice = Lattice.of(np.diag(edges), np.ones(3, bool))
    rows = np.arange(len(oxygens), dtype=np.intc)
    neighbours = lattice.grid(oxygens).pairs(rows, 1.1 * BOND)[1].reshape(-1, 4)
    bonds = ice_graph(
        np.sort(neighbours).tolist(),
        g_format="adjacency",
        vertex_positions=oxygens / edges,
        is_periodic_boundary=True,
        dipole_optimization_cycles=200,
        dipole_optimization_cycles2=200,
        return_edges=True,
        seed=seed,
    )
    donors, acceptors = np.array(sorted(bonds)).T
    first, second = lattice.shortest(oxygens[acceptors] - oxygens[donors]).reshape(-1, 2, 3).swapaxes(0, 1)
    middle, side = oxygens + ALONG * unit_vectors(first + second), ACROSS * unit_vectors(first - second)
    return np.stack([oxygens, middle + side, middle - side], axis=1), edges
