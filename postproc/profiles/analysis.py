"""The density, each descriptor and each class's share along any axis, as means and against time."""

import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from waterprint.api.opening import pooled
from waterprint.arrays import Floats, evenly_spaced
from waterprint.bounds import checked
from waterprint.descriptors.columns import Column
from waterprint.errors import WaterprintError
from waterprint.parallel.frames import Parallel
from waterprint.store.run import Run
from waterprint.store.summary import bin_edges
from waterprint.system.summary import GRAMS_PER_CM3
from waterprint.uncertainty import Blocks

from ..curves import Curve, bin_of, counted, middles
from ..results import Result
from ..streaming import Molecules, clock_of, map_molecules, molecules_in, sampled_frames
from .axes import Along, Axis, Radius, axis_of

BIN_WIDTH = 0.5  # Å
USUAL_BINS, MOST_BINS = 40, 5000
PROBED_FRAMES = 9  # that decide the range


class NoValuesError(WaterprintError):
    """No molecule has the coordinate."""


@dataclass(frozen=True, eq=False, repr=False)
class Profile(Result):
    """The result of `run_profile`. Each curve has a `value` and an `error` in each bin.

    Attributes
    ----------
    centres : (bins,) array
        Of the coordinate, which `along` describes.
    molecules : (bins,) array
        In each bin, per frame.
    density : Curve or None
        In g/cm³. None if the bins have no volume.
    descriptors : dict of Curve
        Means, and for a descriptor with classes also each one's share, as in "ice_cubic_ice".
    clock : (times,) array
        The time in ps, or else the step, of each row of the maps. There are at most 256.
    maps : dict of (times, bins) arrays
        The same quantities against time.
    frames, frames_without : int
        Those in which the coordinate exists, and the others.
    """

    drawn_by = "profiles.page:profile_page"

    name: str
    along: Column
    columns: list[Column]
    centres: Floats
    molecules: Floats
    density: Curve | None
    descriptors: dict[str, Curve]
    clock_name: str
    clock: Floats
    maps: dict[str, Floats]
    frames: int
    frames_without: int
    notes: list[str]


def run_profile(
    run: Run | str | Path,
    along: Any = "z",
    *,
    bin_width: float | None = None,
    limits: tuple[float, float] | None = None,
    centre: tuple[float, float, float] | None = None,
    centred: bool = False,
    max_frames: int | None = None,
    parallel: Parallel | None = None,
) -> Profile:
    """Profile the density, each descriptor and each class's share along an axis, a radius or a descriptor.

    Parameters
    ----------
    run : Run, str or Path
        Its `where` picks the waters, and its `names` the descriptors.
    along : str or Descriptor
        "x", "y" or "z"; "radius"; "xy", "xz" or "yz" for the distance from a line; or any descriptor.
    bin_width : float, optional
        By default 0.5 Å for a distance, and otherwise a fortieth of the range.
    limits : (float, float), optional
        By default the cell's, or the range of a few frames.
    centre : (float, float, float), optional
        Of a radius, in Å. By default each frame's centre of the water.
    centred : bool
        Measure x, y or z from each frame's centre of the water, which holds a drifting slab still.
    max_frames : int, optional
        A longer run is sampled evenly.
    parallel : Parallel, optional

    Returns
    -------
    Profile

    Examples
    --------
    >>> front = run_profile(wp.open("growth.h5md", descriptors=["ice", "q_tet"]), "z")
    >>> front.maps["ice"], front.descriptors["q_tet"].error
    """
    run = pooled(run).narrowed()
    axis = axis_of(run, along, centre, centred)
    frames = sampled_frames(run, max_frames)
    columns = [own for own in map(run.column, run.names) if own.name != axis.column.name]
    columns = [own for own in columns if own.can_be_averaged or own.classes]
    needed = [axis.column.name] if isinstance(axis, Along) else []
    with_atoms = axis.has_volumes or not isinstance(axis, Along)
    probes = (
        molecules_in(run, index, needed, with_atoms) for index in evenly_spaced(len(run), PROBED_FRAMES)
    )
    edges = _edges(axis, probes, bin_width, limits)

    blocks, work = Blocks(len(frames)), partial(_frame_terms, axis=axis, columns=columns, edges=edges)
    names = [*needed, *(column.name for column in columns)]
    for place, terms in enumerate(map_molecules(work, run, frames, names, parallel, "Profile", with_atoms)):
        blocks.add(place, terms)
    if "molecules" not in blocks.sums:
        raise NoValuesError(f"no frame of {run.path.name} has a value of {axis.column.name}")
    if not blocks.sums["molecules"].any():
        raise WaterprintError(f"no selected water has {axis.column.name} from {edges[0]:g} to {edges[-1]:g}")
    return _profile(run, axis, columns, edges, blocks, frames)


def class_key(column: Column, label: str) -> str:
    return f"{column.name}_{re.sub(r'[^A-Za-z0-9]+', '_', label)}"


def _edges(axis: Axis, probes: Any, width: float | None, limits: tuple[float, float] | None) -> Floats:
    if width is not None:
        checked("the bin width", width, 1e-9, 1e9)
    elif axis.column.is_place and axis.column.unit == "Å":
        width = BIN_WIDTH
    if limits is None:
        found = [(axis.limits(own), axis.coordinates(own)) for own in probes]
        values = np.concatenate([ends or coordinates for ends, coordinates in found]).astype(float)
        if width is None or not len(values := values[np.isfinite(values)]):
            if not np.isfinite(values).any():
                raise NoValuesError(
                    f"no selected water has a value of {axis.column.name} in the frames that were probed"
                )
            return bin_edges(axis.column, values, USUAL_BINS)
        margin = 0.05 * np.ptp(values) + 2 * width  # for the frames between; empty bins are trimmed
        limits = width * np.floor((values.min() - margin) / width), values.max() + margin
    low, high = (checked("a limit", limit, -1e9, 1e9) for limit in limits)
    width = width or (high - low) / USUAL_BINS
    if not 0 < high - low <= MOST_BINS * width:
        raise WaterprintError(
            f"the limits must rise, and hold at most {MOST_BINS} bins, unlike {low:g} to {high:g} by "
            f"{width:g}: "
            "set --limits or --bin-width"
        )
    return low + width * np.arange(np.ceil((high - low) / width - 1e-9) + 1)


def _frame_terms(molecules: Molecules, axis: Axis, columns: list[Column], edges: Floats) -> dict[Any, Any]:
    coordinates, bins = axis.coordinates(molecules), len(edges) - 1
    if len(coordinates) and np.isnan(coordinates).all():
        return {}
    if isinstance(axis, Radius) and (ends := axis.limits(molecules)):
        coordinates[coordinates >= ends[1]] = np.nan
    places = bin_of(coordinates, edges)
    terms: dict[Any, Any] = {
        "frames": 1,
        "molecules": counted(places, bins),
        "all": np.isfinite(coordinates).sum(),
    }
    if axis.has_volumes:
        terms["volumes"] = axis.volumes(molecules, edges)
    for column in columns:
        values = molecules.values[column.name]
        known = np.where(np.isnan(values), bins, places)
        terms["known", column.name] = counted(known, bins)
        if column.can_be_averaged:
            terms["sum", column.name, column.name] = counted(known, bins, column.terms(values))
        for value, label in enumerate(column.classes):
            terms["sum", column.name, class_key(column, label)] = counted(known, bins, values == value)
    return terms


def _profile(
    run: Run, axis: Axis, columns: list[Column], edges: Floats, blocks: Blocks, frames: list[int]
) -> Profile:
    sums, used = blocks.sums, int(blocks.sums["frames"].sum())
    filled = np.flatnonzero((sums["molecules"] + sums.get("volumes", 0)).any(axis=0))
    bins = slice(filled[0], filled[-1] + 1)
    ratios = {key[2]: (key, ("known", key[1]), 1.0) for key in sums if key[0] == "sum"}
    first = ("molecules", "volumes", GRAMS_PER_CM3) if axis.has_volumes else ("molecules", "frames", 1.0)
    curves, maps = {}, {}
    for name, (above, below, scale) in ({"": first} | ratios).items():
        curves[name] = Curve.of(blocks.ratio(above, below), scale)[bins]
        bottom = sums[below].reshape(blocks.count, -1)
        maps[name] = (scale * sums[above] / np.where(bottom > 0, bottom, np.nan))[:, bins]
    amount = curves.pop("")
    density = "mass_density" if "density" in (axis.column.name, *curves) else "density"
    maps = {density if axis.has_volumes else "molecules": maps.pop("")} | maps
    notes = list({note for curve in (amount, *curves.values()) for note in curve.notes})
    if (outside := 1 - sums["molecules"].sum() / sums["all"].sum()) > 0.01:
        notes.append(f"{outside:.0%} of the molecules lie beyond the profile's limits.")
    if used < len(frames):
        notes.append(f"{axis.column.name} has no value in {len(frames) - used} of the {len(frames)} frames.")
    clock_name, clock = clock_of(run)
    return Profile(
        name=run.path.name,
        along=axis.column,
        columns=columns,
        centres=middles(edges)[bins],
        molecules=sums["molecules"].sum(axis=0)[bins] / used,
        density=amount if axis.has_volumes else None,
        descriptors=curves,
        clock_name=clock_name,
        clock=blocks.middles(clock[frames]),
        maps=maps,
        frames=used,
        frames_without=len(frames) - used,
        notes=notes,
    )
