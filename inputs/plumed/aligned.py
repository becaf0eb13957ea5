"""A variable that grows cubic ice along the cell's axes, where it fits the cell with no defect."""

import numpy as np

import waterprint as wp

INNER, OUTER = 3.0, 3.8  # Å, between which a bond fades out
LIQUID = 27 / 105  # the mean of 27 (x y z)² over all directions


def bond_terms(env: wp.Environment) -> tuple[np.ndarray, np.ndarray]:
    """Each bond's term, and its derivative with respect to the bond's vector."""
    pairs = env.within(OUTER)
    lengths = pairs.distances[:, None]
    units = pairs.vectors / lengths
    product = units.prod(axis=1, keepdims=True)
    shape = (27 * product**2 - LIQUID) / (4 * (1 - LIQUID))
    by_unit = 54 * product * np.roll(units, 1, axis=1) * np.roll(units, 2, axis=1) / (4 * (1 - LIQUID))
    left = np.minimum((OUTER - lengths) / (OUTER - INNER), 1)
    weight, rate = left**2 * (3 - 2 * left), -6 * left * (1 - left) / (OUTER - INNER)
    sideways = (by_unit - units * np.vecdot(units, by_unit)[:, None]) / lengths
    return (weight * shape)[:, 0], rate * shape * units + weight * sideways


@wp.descriptor(reach=OUTER)
def aligned(env: wp.Environment) -> np.ndarray:
    """How well the bonds follow the cube's diagonals: 0 in the liquid, and 1 in ideal cubic ice."""
    return env.within(OUTER).sum(bond_terms(env)[0])


@aligned.pull_back
def _(env: wp.Environment, weights: np.ndarray) -> dict:
    pairs = env.within(OUTER)
    return {pairs: weights[pairs.centres, None] * bond_terms(env)[1]}
