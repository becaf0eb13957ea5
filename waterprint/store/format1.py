"""Reads the header of a file of format 1, which had fixed atoms, built-in descriptors and no checksums."""

from dataclasses import fields

import h5py
import numpy as np

from ..descriptors.choices import choose
from ..descriptors.contract import Loader
from ..system.summary import atom_summary
from ..system.water import Water
from .atoms import atom_arrays
from .header import Header
from .plan import Plan


def read_header(file: h5py.File, load: Loader | None) -> Header:
    """Its `ice_structure` is only a path, which `load` reads if the structure is ever needed."""
    group = file["parameters"]
    system = {name: dataset[()] for name, dataset in group["system"].items()}
    water = Water(**{part.name: system.get(part.name) for part in fields(Water)})  # type: ignore[arg-type]
    elements, plan = np.char.decode(system["elements"]), Plan.of(None, dict(group["settings"].attrs), load)
    return Header(
        tuple(choice.column for choice in choose(group.attrs["descriptors"].split())),
        plan,
        system["pbc"],
        water.beads,
        atom_arrays(system["ids"], elements, None, water, system["rows"]),
        len(elements),
        len(system["rows"]),
        dict(group["source"].attrs),
        atom_summary(water, elements, elements[water.other_heavy]),
        {str(reference): reference for reference in plan.references()},
        int(group.attrs["segment"]),
    )
