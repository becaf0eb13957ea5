"""The loops and voids of the alpha complex that a water lines."""

import numpy as np

from ...arrays import indices_of
from ...homology.cloud import Cloud
from ...homology.diagrams import cloud_diagrams
from ..columns import Column
from ..contract import family
from ..environment import Environment, Values

LINING = 1.0  # Å beyond a feature's empty sphere, over which a water's part in it falls from 1 to 0
COLUMNS = (
    Column("loop_persistence", "Summed persistence of the loops that the molecule lines", "Å"),
    Column("loop_size", "Mean diameter of the loops that the molecule lines", "Å"),
    Column("void_persistence", "Summed persistence of the voids that the molecule lines", "Å"),
    Column("void_size", "Mean diameter of the voids that the molecule lines", "Å"),
)


@family(*COLUMNS)
def lined_features(env: Environment) -> Values:
    """A feature dies when an empty sphere fills it. Sizes are those spheres', weighted by persistence."""
    cloud, values = Cloud.of(env.frame), {}
    found = env.evaluator.shared("alpha", lambda: cloud_diagrams(cloud, None, "alpha", located=True))
    for degree, kind in (1, "loop"), (2, "void"):
        is_finite = np.isfinite(found[degree][:, 1])
        births, deaths = found[degree][is_finite].T
        centres = cloud.lattice.rotated(found.places[degree][is_finite])
        grid, sums = env.around.oxygen_grid, np.zeros((2, len(env)))
        for size in np.unique(np.ceil(deaths)):  # so that small features need no wide search
            own = indices_of(np.ceil(deaths) == size)
            offsets, rows, distances = grid.pairs(own, size / 2 + LINING, points=centres)
            bars = np.repeat(own, np.diff(offsets))
            weights = np.clip(1 - (distances - deaths[bars] / 2) / LINING, 0, 1) * (deaths - births)[bars]
            sums += [np.bincount(rows, terms, len(env)) for terms in (weights, weights * deaths[bars])]
        values[f"{kind}_persistence"] = sums[0] / found.copies
        values[f"{kind}_size"] = sums[1] / np.where(sums[0], sums[0], 1)
    return values
