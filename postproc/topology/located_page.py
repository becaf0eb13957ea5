"""Draws located features, and writes them for OVITO."""

import numpy as np
from ase import Atoms
from ase.io import write
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from ..page import Page, Section, Table, stacked
from ..plotting import COLOURS, new_figure
from .locate import FrameFeatures, Located
from .series import FEATURES


def located_page(found: Located) -> Page:
    kind, last = FEATURES[found.degree], found.frames[-1]
    mean = np.mean([len(own.bars) for own in found.frames])
    summary = f"{mean:.4g} {kind} in a frame, over {len(found.frames)} frame{'s' * (len(found.frames) > 1)}."
    text = (
        f"Step {last.frame.step}. On the left, the chosen part of the diagram. On the right, where those "
        f"{kind} lie, with lines to the molecules that close them at their death. In features.xyz they are "
        "the atoms of type X, and the oxygens have the property Features."
    )
    page = Page("features", f"Where the {kind} of {found.name} lie", summary)
    page.sections["features"] = Section(f"The chosen {kind}", text, [_figure(found, last)])
    page.sheets["features"] = stacked(
        {str(own.frame.step): _sheet(own) for own in found.frames}, "step", always=True
    )
    page.extras["features.xyz"] = lambda path: write(
        path, list(map(_as_atoms, found.frames)), format="extxyz"
    )
    return page


def _sheet(own: FrameFeatures) -> Table:
    ids = own.frame.ids[own.frame.water.oxygens]
    sheet = dict(zip(("birth", "death", "x", "y", "z"), np.hstack([own.bars, own.places]).T, strict=True))
    for end, rows in ("birth", own.at_birth), ("death", own.at_death):
        sheet |= {f"{end}_oxygen_{number}": ids[column] for number, column in enumerate(rows.T, 1)}
    return sheet


def _as_atoms(own: FrameFeatures) -> Atoms:
    frame, count = own.frame, len(own.frame.water)
    points = np.vstack([frame.wrapped(frame.positions[frame.water.oxygens]), own.places]) - frame.origin
    atoms = Atoms(
        ["O"] * count + ["X"] * len(own.bars),
        points,
        cell=frame.cell,
        pbc=frame.pbc,
        info={"step": frame.step},
    )
    members = [row for rows in np.hstack([own.at_birth, own.at_death]).tolist() for row in set(rows)]
    atoms.new_array("Features", np.bincount(np.array(members, int), minlength=len(atoms)))
    for name, values in ("Birth", own.bars[:, 0]), ("Persistence", own.bars[:, 1] - own.bars[:, 0]):
        atoms.new_array(name, np.pad(values, (count, 0)))
    return atoms


def _figure(found: Located, own: FrameFeatures) -> Figure:
    figure, [[diagram, space]] = new_figure(1, 2, height=3.3)
    settings, frame = found.settings, own.frame
    for bars, colour in (own.others, "0.65"), (own.bars, COLOURS[1]):
        diagram.scatter(bars[:, 0], bars[:, 1] - bars[:, 0], 5, colour, linewidths=0, rasterized=True)
    shade = {"cmap": "Oranges", "vmin": 0, "vmax": 6, "zorder": 0}
    if found.pixels is not None:
        diagram.pcolormesh(
            settings.birth_edges, settings.persistence_edges, np.where(found.pixels, 1, np.nan).T, **shade
        )
    if found.region is not None:
        diagram.pcolormesh(*np.clip(np.reshape(found.region, (2, 2)), -100, 100), [[1]], **shade)
    diagram.set(xlabel="Birth (Å)", ylabel="Persistence (Å)", xlim=settings.birth, ylim=settings.persistence)

    oxygens, lattice = frame.wrapped(frame.positions[frame.water.oxygens]), frame.lattice
    shown = np.sort(np.argsort(np.ptp(oxygens, axis=0) * [1.1, 1.1, 1])[1:])
    centres = np.repeat(own.places, own.at_death.shape[1], axis=0)
    ends = centres + lattice.rotated_back(
        lattice.shortest(lattice.rotated(oxygens[own.at_death.ravel()] - centres))
    )
    space.scatter(*oxygens[:, shown].T, 6, "0.75", linewidths=0, rasterized=True)
    spokes = list(np.stack([centres, ends], axis=1)[:, :, shown])
    space.add_collection(LineCollection(spokes, colors=COLOURS[0], linewidths=0.5, rasterized=True))
    space.scatter(*own.places[:, shown].T, 18, COLOURS[1], linewidths=0, zorder=3, rasterized=True)
    space.set(xlabel=f"${'xyz'[shown[0]]}$ (Å)", ylabel=f"${'xyz'[shown[1]]}$ (Å)", aspect="equal")
    return figure
