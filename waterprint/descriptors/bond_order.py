"""Steinhardt's order parameters, and the CHILL+ classes that rest on the same moments."""

import numpy as np

from .._kernels.bond_order import bond_moments
from .._kernels.grid import Grid
from ..arrays import Floats, Indices
from ..parallel.threads import map_slices
from .request import Request, Values

# Numbered as in OVITO.
ICE_CLASSES = ("other", "hexagonal ice", "cubic ice", "interfacial ice", "hydrate", "interfacial hydrate")
HEXAGONAL, CUBIC, INTERFACIAL, HYDRATE, INTERFACIAL_HYDRATE = range(1, 6)


def steinhardt(request: Request) -> Values:
    """q_l = √(4π / (2l + 1) Σ_m |q_lm|²); q6_avg first averages q_6m over a water and its neighbours."""
    grid, count = request.around.oxygen_grid, request.settings.q_neighbours
    moments, neighbours = _moments(grid, request.rows, (4, 6), count)
    fourth, sixth = moments[:, :9], moments[:, -13:]
    values = {"q4": _invariant(fourth), "q6": _invariant(sixth)}
    if "q6_avg" in request.names:
        everyone = _with_neighbours(grid, request.rows, sixth, neighbours, 6)
        total = sixth.copy()
        for column in neighbours.T:
            total += everyone.take(column, axis=0)
        values["q6_avg"] = _invariant(total) / (count + 1)
    return {name: values[name] for name in request.names}


def chill_plus(request: Request) -> Values:
    grid, cutoff = request.around.oxygen_grid, request.settings.ice_cutoff
    if "ice_cluster" not in request.names:
        return {"ice": _classes(grid, request.rows, cutoff)[0]}
    classes, neighbours = _classes(grid, np.arange(len(grid), dtype=np.intc), cutoff)
    values = {"ice": classes, "ice_cluster": _cluster_sizes(is_ice(classes), neighbours)}
    return {name: values[name][request.rows] for name in request.names}


def is_ice(classes: Floats) -> np.ndarray:
    return (classes == HEXAGONAL) | (classes == CUBIC)


def _classes(grid: Grid, rows: Indices, cutoff: float) -> tuple[Floats, Indices]:
    """Count staggered and eclipsed bonds (Nguyen and Molinero, J. Phys. Chem. B 119, 9369, 2015)."""
    moments, neighbours = _moments(grid, rows, (3,), 4, cutoff)
    everyone = _with_neighbours(grid, rows, moments, neighbours, 3, cutoff)
    with np.errstate(invalid="ignore", divide="ignore"):
        everyone /= np.linalg.norm(everyone, axis=1, keepdims=True)
    alignment = np.einsum("im,ikm->ik", everyone[rows], everyone[neighbours])
    staggered = (alignment < -0.8).sum(axis=1)
    eclipsed = ((alignment > -0.35) & (alignment < 0.25)).sum(axis=1)
    rules = {
        HYDRATE: eclipsed == 4,
        INTERFACIAL_HYDRATE: eclipsed == 3,
        CUBIC: staggered == 4,
        HEXAGONAL: (staggered == 3) & (eclipsed == 1),
        INTERFACIAL: staggered >= 2,
    }
    return np.select(list(rules.values()), list(rules)).astype(float), neighbours


def _cluster_sizes(members: np.ndarray, neighbours: Indices) -> Floats:
    """For each member, the size of its connected cluster; 0 for the rest."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    first, column = np.nonzero(members[:, None] & members[neighbours])
    links = coo_array((np.ones(len(first)), (first, neighbours[first, column])), shape=(len(members),) * 2)
    labels = connected_components(links, directed=False)[1]
    return np.where(members, np.bincount(labels)[labels], 0.0)


def _moments(
    grid: Grid, rows: Indices, degrees: tuple[int, ...], count: int, cutoff: float = 0.0
) -> tuple[Floats, Indices]:
    moments = np.empty((len(rows), sum(2 * degree + 1 for degree in degrees)))
    neighbours = np.empty((len(rows), count), np.intc)
    map_slices(
        lambda part: bond_moments(grid, rows[part], degrees, cutoff, moments[part], neighbours[part]),
        len(rows),
    )
    return moments, neighbours


def _with_neighbours(
    grid: Grid, rows: Indices, moments: Floats, neighbours: Indices, degree: int, cutoff: float = 0.0
) -> Floats:
    """The moments by row, filled in for the given rows and their neighbours. Row -1 is NaN."""
    missing = np.zeros(len(grid) + 1, bool)
    missing[neighbours] = True
    missing[rows] = False
    others = grid.order[missing[grid.order]]
    everyone = np.full((len(grid) + 1, 2 * degree + 1), np.nan)
    everyone[rows] = moments
    everyone[others] = _moments(grid, others, (degree,), neighbours.shape[1], cutoff)[0]
    return everyone


def _invariant(moments: Floats) -> Floats:
    return np.sqrt(4 * np.pi / moments.shape[1] * np.vecdot(moments, moments))
