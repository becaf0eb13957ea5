"""The distance in SOAP space from each water to ice."""

from dataclasses import replace
from functools import lru_cache
from importlib.resources import files

import numpy as np

from ..._kernels.soap import Expansion
from ...arrays import Floats
from ...errors import WaterprintError
from ...system.frame import Frame
from ...system.neighbours import Surroundings
from ..contract import Reference, Setting, descriptor
from ..environment import FADE, Environment, Values
from ..settings import Settings
from ..soap import SOAP_SETTINGS, Soap, Spectra

STRUCTURE = Setting(
    "ice_structure", None, meaning="The structure that d_ice is measured from", is_structure=True
)


def _reach(settings: Settings) -> float:
    return settings.soap.basis(settings.fade).cutoff


@descriptor(symbol="d_ice", settings=(STRUCTURE, *SOAP_SETTINGS), reach=_reach, defaults={"d_ice": 7})
def d_ice(env: Environment) -> Values:
    """SOAP distance to a reference, by default ice Ih."""
    return _distances(env, 0.0)


@descriptor(
    symbol="smooth d_ice",
    settings=(STRUCTURE, FADE, *SOAP_SETTINGS),
    reach=_reach,
    differentiable=("d_ice_smooth",),
)
def d_ice_smooth(env: Environment) -> Values:
    """Continuous d_ice."""
    return _distances(env, env.settings.fade)


def ideal_ice() -> Frame:
    """Proton-disordered ice Ih at 0.934 g/cm³: 432 molecules with an O–H length of 0.9572 Å."""
    with (files(__package__) / "ice_ih.txt").open() as text:
        rows = np.loadtxt(text)
    return Frame(rows[1:], rows[0], ["O", "H", "H"] * (len(rows) // 3))


def _distances(env: Environment, fade: float) -> Values:
    around, soap, structure, (name,) = env.around, env.settings.soap, env.settings.ice_structure, env.wanted
    basis, grids = soap.basis(fade), around.species_grids
    reference = _spectrum(soap, fade, env.frame.water.beads, structure, structure and structure.digest)
    return env.in_threads(
        lambda rows, values, gradients: Expansion(basis, grids).distances(
            around.oxygens, rows, reference, values[name], gradients.get(name)
        ),
        smallest=32,
    )


@lru_cache(maxsize=16)
def _spectrum(
    soap: Soap, fade: float, beads: bool, structure: Reference | None, digest: str | None
) -> Floats:
    """The direction of the mean oxygen-centred spectrum. The digest tells two files of one name apart."""
    ice = structure.frame if structure else ideal_ice()
    if beads:
        ice = Frame(ice.positions[ice.water.oxygens], ice.cell, ["mW"] * len(ice.water), ice.pbc)
    elif ice.water.beads:
        raise WaterprintError("ice_structure has no hydrogens, so it cannot stand for water that has")
    around, centred = Surroundings(ice), Spectra(replace(soap, centres="O"), fade)
    pieces = np.array_split(around.checked_rows(), 1 + len(ice.water) // 4096)
    total = np.sum([centred.vectors(around, rows).sum(axis=0) for rows in pieces], axis=0)
    return total / np.linalg.norm(total)
