"""The surface. Our side also finds the water and every molecule's depth; pytim gives the surface alone."""

from collections.abc import Iterator

import MDAnalysis
import numpy as np
import pytim

import waterprint as wp
from waterprint.descriptors.surface import find_surface

from .frames import afresh, liquid
from .measure import Row, compare


def rows() -> Iterator[Row]:
    for copies in (2, 3):
        yield slab(liquid(copies, vacuum=100.0))


def slab(frame: wp.Frame) -> Row:
    universe = MDAnalysis.Universe.empty(len(frame), trajectory=True)
    universe.add_TopologyAttr("names", frame.elements)
    universe.add_TopologyAttr("ids", np.arange(len(frame)))
    universe.add_TopologyAttr("resids")
    universe.add_TopologyAttr("types", frame.elements)
    universe.add_TopologyAttr("radii", np.ones(len(frame)))
    universe.dimensions = [*np.diag(frame.cell), 90, 90, 90]
    universe.atoms.positions = frame.positions % np.diag(frame.cell)
    surface = find_surface(frame)
    assert surface is not None

    # pytim's Gaussians are not normalised, and end at 2.5 widths, which keeps 90% of each.
    level = 0.9 * (2 * np.pi * 2.4**2) ** 1.5 * 3 * surface.bulk_density / 2

    def with_pytim() -> pytim.WillardChandler:
        return pytim.WillardChandler(universe, alpha=2.4, mesh=1.0, density_cutoff=level)

    def agree(_: object, theirs: pytim.WillardChandler) -> bool:
        # It also moves its vertices by half a cell of its grid, and swaps the spacings along x and z.
        spacing = theirs.spacing
        vertices = (theirs.triangulated_surface[0] - spacing / 2) * spacing / spacing[::-1]
        return np.sqrt(np.mean(surface.depth(vertices) ** 2)) < 0.1

    return compare(
        "Surface and depth",
        f"{len(frame) // 3} molecules",
        lambda: wp.describe(afresh(frame), ["depth"]),
        "pytim, 1 Å mesh",
        with_pytim,
        agree,
        20,
    )
