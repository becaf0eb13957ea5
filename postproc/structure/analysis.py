"""Averages g(r), S(q), the O–O–O angles, and the rings and cages over a run."""

from dataclasses import dataclass
from functools import partial
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np

from waterprint.api.opening import pooled
from waterprint.arrays import Floats
from waterprint.errors import WaterprintError
from waterprint.parallel.frames import Parallel
from waterprint.store.run import Run
from waterprint.system.neighbours import Surroundings
from waterprint.uncertainty import Blocks

from ..curves import Curve, bin_of, counted, middles
from ..phases import has_surface
from ..results import Result
from ..streaming import Molecules, map_molecules, sampled_frames
from .network import CageStatistics, cage_statistics, cage_terms, rings_per_size
from .pairs import count_pairs
from .settings import StructureSettings

ANGLE_EDGES: Floats = np.linspace(0, 180 + 1e-9, 91, dtype=float)  # degrees
SELECTION = (
    "The centres are the molecules with {}, and g(r) counts all the water around them, over the density of "
    "all the water. S(q), and g(r) around a solute, count the selected ones alone. A ring or a cage counts "
    "by the share of its molecules that are selected."
)


@dataclass(frozen=True, eq=False, repr=False)
class Structure(Result):
    """The result of `run_structure`. Each curve has a `value` and an `error`; those not asked for are empty.

    Attributes
    ----------
    r : array
        The bins' centres, in Å.
    rdf, coordination : dict of Curve
        By pair, such as "OO" and "Na_O": g(r), and the partners within each bin's outer edge.
    q : array
        The mean length of the wave vectors in each bin that has any, in Å⁻¹.
    structure_factor : Curve
    angles : array
        The bins' centres, in degrees.
    angle_density : Curve
        The probability per degree.
    ring_sizes : array
    rings : Curve
        The rings of each size, over the number of molecules.
    cages : dict of CageStatistics, or None
        By kind, as in `waterprint.cages`: the `count` in a frame, that `per_molecule`, and the `guests`.
    """

    drawn_by = "structure.page:structure_page"

    name: str
    frames: int
    r: Floats
    rdf: dict[str, Curve]
    coordination: dict[str, Curve]
    q: Floats
    structure_factor: Curve
    angles: Floats
    angle_density: Curve
    ring_sizes: Floats
    rings: Curve
    cages: dict[str, CageStatistics] | None
    notes: list[str]
    selection: str  # what the selection means for g(r)


def run_structure(
    run: Run | str | Path,
    settings: StructureSettings | None = None,
    *,
    max_frames: int | None = None,
    parallel: Parallel | None = None,
) -> Structure:
    """Compute a run's g(r), structure factor, O–O–O angles, rings and cages, with their errors.

    g(r) counts every periodic image, leaves out pairs inside one molecule, and is normalised with each
    frame's own volume. S(q) = ``|Σ exp(i q·r)|² / N`` over the oxygens, on the cell's own wave vectors. The
    angles are those between each oxygen's four nearest, as in `q_tet`.

    Parameters
    ----------
    run : Run, str or Path
        With positions. Its `where` picks the central molecules.
    settings : StructureSettings, optional
    max_frames : int, optional
        A longer run is sampled evenly.
    parallel : Parallel, optional

    Returns
    -------
    Structure

    Examples
    --------
    >>> found = run_structure("run.h5md")
    >>> found.r[found.rdf["OO"].value.argmax()], found.tables["rdf"]
    """
    run, settings = pooled(run), settings or StructureSettings()
    frames = sampled_frames(run, max_frames)
    blocks, work = Blocks(len(frames)), partial(_frame_terms, settings=settings)
    for place, terms in enumerate(map_molecules(work, run, frames, [], parallel, "Structure", True)):
        blocks.add(place, terms)
    if not blocks.sums["waters"].any():
        raise WaterprintError(f"no molecule of {run.path.name} meets {run.where!r}")

    edges = settings.bin_width * np.arange(_bins(settings.r_max, settings.bin_width) + 1, dtype=float)
    shells = 4 / 3 * np.pi * np.diff(edges**3)
    pairs = [key[1] for key in blocks.sums if key[0] == "g"]
    rdf = {pair: Curve.of(blocks.ratio(("g", pair), ("centres", pair)), 1 / shells) for pair in pairs}
    coordination = {pair: Curve.of(blocks.ratio(("n", pair), ("centres", pair))) for pair in pairs}
    nothing = Curve(np.empty(0), np.empty(0))
    q, factor, angles, angle_density = nothing.value, nothing, nothing.value, nothing
    if "waves" in blocks.sums:
        q = blocks.ratio("q", "waves").mean
        q, factor = q[np.isfinite(q)], Curve.of(blocks.ratio("S", "waves"))[np.isfinite(q)]
    if "angles" in blocks.sums:
        angles = middles(ANGLE_EDGES).round(6)
        angle_density = Curve.of(blocks.ratio("angles", "all angles"), 1 / ANGLE_EDGES[1])
    rings = Curve.of(blocks.ratio("rings", "waters")) if "rings" in blocks.sums else nothing
    notes = _notes(run) if rdf or len(q) else []
    notes += next(
        (own for own in [*rdf.values(), factor, angle_density, rings] if len(own.value)), nothing
    ).notes
    sizes = np.arange(3.0, 3 + len(rings.value))
    cages = cage_statistics(blocks) if settings.wants("cages") else None
    curves = middles(edges), rdf, coordination, q, factor, angles, angle_density, sizes, rings
    return Structure(
        run.path.name, len(frames), *curves, cages, notes, SELECTION.format(run.where) * bool(run.where)
    )


def _bins(largest: float, width: float) -> int:
    return ceil(largest / width - 1e-9)


def _frame_terms(molecules: Molecules, settings: StructureSettings) -> dict[Any, Any]:
    frame, rows = molecules.frame, molecules.rows
    terms: dict[Any, Any] = {"waters": len(rows), "frames": 1}
    if settings.wants("rdf") or settings.wants("oxygen_rdf"):
        bins, oxygens_only = _bins(settings.r_max, settings.bin_width), not settings.wants("rdf")
        for pair, found in count_pairs(frame, rows, settings.bin_width, bins, oxygens_only).items():
            terms["g", pair], terms["n", pair] = found.counts / (found.density or 1), np.cumsum(found.counts)
            terms["centres", pair] = found.centres
    if settings.wants("sq"):
        from .waves import wave_sums

        oxygens, bins = (
            frame.rotated_positions[frame.water.oxygens[rows]],
            _bins(settings.q_max, settings.q_width),
        )
        terms["S"], terms["q"], terms["waves"] = wave_sums(oxygens, frame.lattice, settings.q_width, bins)
    if settings.wants("angles"):
        near, (first, second) = Surroundings(frame).nearest(rows, 4), np.triu_indices(4, 1)
        directions = near.vectors / near.distances[:, :, None]
        cosines = np.einsum("nik,nik->ni", directions[:, first], directions[:, second]).ravel()
        places = bin_of(np.degrees(np.arccos(cosines.clip(-1, 1))), ANGLE_EDGES)
        terms["angles"] = counted(places, len(ANGLE_EDGES) - 1)
        terms["all angles"] = terms["angles"].sum()
    if settings.wants("rings"):
        terms["rings"] = rings_per_size(molecules, settings.largest_ring)
    return terms | (cage_terms(molecules) if settings.wants("cages") else {})


def _notes(run: Run) -> list[str]:
    """What g(r) was divided by, where the water is not uniform."""
    notes = []
    if not run.header.pbc.all():
        notes.append("An open system has no volume, so g(r) is divided by the density of water at 1 g/cm³.")
    elif has_surface(run):
        notes.append(
            "The water has a surface. g(r) is divided by its mean density over the whole cell, vapour "
            "included, so it does not level off at 1. S(q) at low q shows the shape of the liquid."
        )
    return notes
