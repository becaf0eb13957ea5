"""The distance in SOAP space from each water to ice."""

from dataclasses import replace
from functools import lru_cache
from importlib.resources import files
from pathlib import Path

import numpy as np

from .._kernels.soap import Expansion
from ..arrays import Floats
from ..errors import WaterprintError
from ..system.frame import Frame
from .request import Request, Values
from .soap import Soap
from .surroundings import Surroundings


def ice_distance(request: Request, fade: float = 0.0) -> Values:
    around, settings = request.around, request.settings
    (name,) = request.names
    basis, grids = settings.soap.basis(fade), around.species_grids
    reference = reference_spectrum(settings.soap, fade, around.frame.water.beads, settings.ice_structure)
    return request.run(
        lambda rows, values, gradients: Expansion(basis, grids).distances(
            around.oxygens, rows, reference, values[name], gradients.get(name)
        ),
        smallest=32,
    )


def smooth_ice_distance(request: Request) -> Values:
    """The same, with atoms fading out at the edge of SOAP's sphere."""
    return ice_distance(request, request.settings.fade)


def ideal_ice() -> Frame:
    """Proton-disordered ice Ih at 0.934 g/cm³: 432 molecules with an O–H length of 0.9572 Å."""
    with (files(__package__) / "ice_ih.txt").open() as text:
        rows = np.loadtxt(text)
    return Frame(rows[1:], rows[0], ["O", "H", "H"] * (len(rows) // 3))


def reference_spectrum(soap: Soap, fade: float, beads: bool, structure: str | None) -> Floats:
    """The direction of the mean oxygen-centred spectrum of ideal ice, or of a file's first frame."""
    return _reference_spectrum(
        replace(soap, centres="O"), fade, beads, structure and (structure, Path(structure).stat().st_mtime_ns)
    )


@lru_cache(maxsize=16)
def _reference_spectrum(soap: Soap, fade: float, beads: bool, file: tuple[str, int] | None) -> Floats:
    if file:
        from ..readers.trajectory import read

        ice = next(iter(read(file[0])))
    else:
        ice = ideal_ice()
    if beads:
        ice = Frame(ice.positions[ice.water.oxygens], ice.cell, ["O"] * len(ice.water), ice.pbc)
    elif ice.water.beads:
        raise WaterprintError("ice_structure has no hydrogens, so it cannot stand for water that has")
    around = Surroundings(ice)
    pieces = np.array_split(around.checked_rows(), 1 + len(ice.water) // 4096)
    total = np.sum([soap.vectors(around, rows, fade).sum(axis=0) for rows in pieces], axis=0)
    return total / np.linalg.norm(total)
