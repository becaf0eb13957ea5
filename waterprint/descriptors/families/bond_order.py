"""Steinhardt's order parameters, and the CHILL+ classes that rest on the same moments."""

import numpy as np

from ..._kernels.bond_order import bond_moments
from ..._kernels.grid import Grid
from ...arrays import Flags, Floats, Indices, unit_vectors
from ...parallel.threads import map_slices
from ...system.neighbours import shell_radius
from ..columns import Column
from ..contract import Setting, descriptor, family
from ..environment import ICE_CUTOFF, Environment, Values

# Numbered as in OVITO.
ICE_CLASSES = ("other", "hexagonal ice", "cubic ice", "interfacial ice", "hydrate", "interfacial hydrate")
HEXAGONAL, CUBIC, INTERFACIAL, HYDRATE, INTERFACIAL_HYDRATE = range(1, 6)
Q_NEIGHBOURS = Setting("q_neighbours", 4, 1, 100, "Nearest neighbours in the forms of q4 and q6")


@family(
    Column("q4", "Steinhardt order of degree 4", symbol="q_4"),
    Column("q6", "Steinhardt order of degree 6", symbol="q_6"),
    Column("q4_avg", "Neighbour-averaged q4", symbol="⟨q_4⟩"),
    Column("q6_avg", "Neighbour-averaged q6", symbol="⟨q_6⟩"),
    settings=(Q_NEIGHBOURS,),
    reach=lambda settings: 2 * shell_radius(settings.q_neighbours),
)
def steinhardt(env: Environment) -> Values:
    """q_l = √(4π / (2l + 1) Σ_m |q_lm|²). The averaged forms first average q_lm with the neighbours'."""
    grid, count = env.around.oxygen_grid, env.settings.q_neighbours
    moments, neighbours = _moments(grid, env.rows, (4, 6), count)
    values = {}
    for degree, own in (4, moments[:, :9]), (6, moments[:, -13:]):
        values[f"q{degree}"] = _invariant(own)
        if f"q{degree}_avg" in env.wanted:
            everyone, total = _with_neighbours(grid, env.rows, own, neighbours, degree), own.copy()
            for column in neighbours.T:
                total += everyone.take(column, axis=0)
            values[f"q{degree}_avg"] = _invariant(total) / (count + 1)
    return values


@descriptor(
    classes=ICE_CLASSES,
    summary="share",
    counted=(HEXAGONAL, CUBIC),
    settings=(ICE_CUTOFF,),
    reach=lambda settings: 2 * settings.ice_cutoff,
)
def ice(env: Environment) -> Floats:
    """CHILL+ class, of which the ice fraction counts hexagonal and cubic.

    It counts staggered and eclipsed bonds (Nguyen and Molinero, J. Phys. Chem. B 119, 9369, 2015).
    """
    grid, rows, cutoff = env.around.oxygen_grid, env.rows, env.settings.ice_cutoff
    moments, neighbours = _moments(grid, rows, (3,), 4, cutoff)
    everyone = _with_neighbours(grid, rows, moments, neighbours, 3, cutoff)
    with np.errstate(invalid="ignore", divide="ignore"):
        everyone = unit_vectors(everyone)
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
    return np.select(list(rules.values()), list(rules)).astype(float)


@descriptor(summary="largest", settings=(ICE_CUTOFF,), reach=ice.reach, is_cluster=True)
def ice_cluster(env: Environment) -> Flags:
    """Size of the molecule's ice cluster."""
    return np.isin(env[ice], (HEXAGONAL, CUBIC))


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
    return np.sqrt(4 * np.pi / moments.shape[1] * np.einsum("ij,ij->i", moments, moments))
