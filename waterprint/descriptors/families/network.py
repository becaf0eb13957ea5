"""Descriptors of the network of bonds: a water's own, its rings and its cages."""

import numpy as np

from ...arrays import Flags, Floats, unit_vectors
from ...errors import WaterprintError
from ...system.cages import BONDS_ACROSS_CAGE, ICE_KINDS, KINDS, Cages
from ...system.network import USUAL_LARGEST
from ..columns import Column
from ..contract import Setting, descriptor, family
from ..environment import BOND_SETTINGS, NETWORK_SETTINGS, Environment, Values, longest_bond
from ..settings import Settings

PSI_BONDS = 4
SIZES = {f"rings{size}": size for size in range(3, USUAL_LARGEST + 1)}


def _cage_kind(word: str) -> str:
    if word != "clathrate" and word not in KINDS:
        raise WaterprintError(
            f"no cage is of kind {word!r}: give clathrate, hexagonal, double_diamond, or the faces of a "
            "clathrate cage, such as 512, 51262 or 435663"
        )
    return word


KIND = Setting("kind", "clathrate", parse=_cage_kind)


@family(
    Column("n_donated", "Hydrogen bonds donated", symbol="N_donated"),
    Column("n_accepted", "Hydrogen bonds accepted", symbol="N_accepted"),
    settings=BOND_SETTINGS,
    reach=longest_bond,
    needs_hydrogens=("n_donated", "n_accepted"),
)
def bond_counts(env: Environment) -> Values:
    ends = {"n_donated": env.hydrogen_bonds.donors, "n_accepted": env.hydrogen_bonds.acceptors}
    return {
        name: np.bincount(ends[name], minlength=len(env.frame.water))[env.rows].astype(float)
        for name in env.wanted
    }


@family(
    *(Column(name, f"Rings of {size} through the molecule") for name, size in SIZES.items()),
    settings=NETWORK_SETTINGS,
    reach=lambda settings: USUAL_LARGEST // 2 * longest_bond(settings),
)
def ring_counts(env: Environment) -> Values:
    rings = env.rings(max(SIZES[name] for name in env.wanted))
    return {name: rings.per_water(rings.sizes == SIZES[name])[env.rows] for name in env.wanted}


def _cages_of(env: Environment, kind: str) -> tuple[Cages, Flags]:
    found = env.cages(of_ice=kind in ICE_KINDS)
    return found, found.is_clathrate if kind == "clathrate" else found.codes == KINDS[kind]


def _cage_reach(settings: Settings) -> float:
    return BONDS_ACROSS_CAGE * longest_bond(settings)


@descriptor(settings=NETWORK_SETTINGS, reach=_cage_reach)
def cages(env: Environment, kind: str = KIND) -> Floats:  # type: ignore[assignment]
    """Cages that the molecule is part of."""
    found, chosen = _cages_of(env, kind)
    return found.per_water(chosen)[env.rows]


@descriptor(summary="count", settings=NETWORK_SETTINGS, reach=_cage_reach)
def cage_count(env: Environment, kind: str = KIND) -> Floats:  # type: ignore[assignment]
    """The molecule's share of its cages, which sums to their number."""
    found, chosen = _cages_of(env, kind)
    return found.per_water(chosen / found.sizes)[env.rows]


@descriptor(symbol="F_4", settings=BOND_SETTINGS, reach=longest_bond, needs_hydrogens=("f4",))
def f4(env: Environment) -> Floats:
    """Mean cos 3φ of the H–O···O–H torsions."""
    places, partners, axes = env.network.bonds_of(env.rows)
    axes = unit_vectors(axes)
    bonds, arms = env.all.oh_vectors, []
    for rows, side in (env.rows[places], 1), (partners, -1):
        both = bonds.take(rows, axis=0)
        along = np.einsum("ijk,ik->ij", both, axes)
        outer = np.arange(len(rows)), np.argmin(side * along, axis=1)
        arms.append(both[outer] - along[outer][:, None] * axes)
    with np.errstate(invalid="ignore", divide="ignore"):
        cosines = np.vecdot(*arms) / np.sqrt(np.vecdot(arms[0], arms[0]) * np.vecdot(arms[1], arms[1]))
        known = np.isfinite(cosines)
        terms = (cosines * (4 * cosines**2 - 3))[known]
        return np.bincount(places[known], terms, len(env)) / np.bincount(places[known], minlength=len(env))


@descriptor(unit="Å", symbol="Ψ", settings=NETWORK_SETTINGS, reach=lambda own: PSI_BONDS * longest_bond(own))
def psi(env: Environment) -> Floats:
    """Least distance to a molecule four bonds away."""
    return env.network.nearest_at(env.rows, PSI_BONDS)
