"""The density and each descriptor against depth below the surface."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from waterprint.arrays import Floats, Indices
from waterprint.descriptors.bond_order import is_ice
from waterprint.descriptors.settings import Settings
from waterprint.descriptors.table import DESCRIPTORS
from waterprint.errors import WaterprintError
from waterprint.frame import Frame
from waterprint.parallel import Parallel, map_frames
from waterprint.store.run import Run
from waterprint.surface import Surface, find_surface

BLOCKS = 10
SHALLOWEST = -3.0  # Å; the surface's grid covers this much vapour at any width
PROBES_PER_WATER, FEWEST_PROBES, MOST_PROBES = 8, 10_000, 200_000
GRAMS_PER_CM3 = 18.015 / 0.602214  # for one molecule in each Å³
UNPROFILED = ("depth", "layer", "ice_cluster")


@dataclass(frozen=True, eq=False)
class Curve:
    """A value in each bin and its standard error, from blocks of time. NaN where a bin is empty."""

    value: Floats
    error: Floats


@dataclass(frozen=True, eq=False)
class DepthProfile:
    depth: Floats  # the bins' centres, in Å
    molecules: Floats  # in each bin, per frame
    density: Curve  # g/cm³
    descriptors: dict[str, Curve]
    bulk_density: float  # g/cm³; twice the surface's level
    layer_edges: tuple[float, ...]
    frames: int  # that have a surface
    frames_without: int


def surface_of(frame: Frame, settings: Settings) -> Surface | None:
    return find_surface(frame, settings.surface_width, settings.bulk_density)


def depth_profile(
    run: Run,
    bin_width: float = 0.25,
    max_depth: float = 20.0,
    max_frames: int = 1000,
    parallel: Parallel | None = None,
) -> DepthProfile:
    """Profile the run's selected waters, over at most `max_frames` evenly spaced frames. Lengths are in Å."""
    if not (0.01 <= bin_width <= 10 and 0 < max_depth <= 1000 and max_frames >= 1):
        raise WaterprintError(
            "the bin width must be from 0.01 to 10 Å, the greatest depth from 0 to 1000 Å, "
            "and the number of frames at least 1"
        )
    edges = SHALLOWEST + bin_width * np.arange(np.ceil((max_depth - SHALLOWEST) / bin_width) + 1)
    names = [name for name in run.names if name not in UNPROFILED]
    chosen = np.unique(np.linspace(0, len(run) - 1, min(max_frames, len(run))).round().astype(int))
    inputs = (_inputs_of(run, index, names) for index in chosen.tolist())
    tally = partial(_tally, settings=run.settings, edges=edges)

    sums = np.zeros((BLOCKS, 2 + 2 * len(names), len(edges) - 1))
    bulk_densities = []
    for place, result in enumerate(map_frames(tally, inputs, parallel, label="Surfaces", total=len(chosen))):
        if result is not None:
            sums[place * BLOCKS // len(chosen)] += result[0]
            bulk_densities.append(result[1])
    if not bulk_densities:
        raise WaterprintError(
            f"no frame of {run.path.name} has a surface: depth needs water that borders on vapour, "
            "as in a slab, a droplet or a bubble"
        )
    if not sums[:, 1].any():
        raise WaterprintError(f"no selected water lies within {max_depth:g} Å of the surface")

    used = np.flatnonzero(sums[:, 0].any(axis=0))[-1] + 1  # a thin film has no deeper bins
    volumes, counts, *totals = sums[..., :used].swapaxes(0, 1)
    return DepthProfile(
        depth=edges[:used] + bin_width / 2,
        molecules=counts.sum(axis=0) / len(bulk_densities),
        density=_ratio(GRAMS_PER_CM3 * counts, volumes),
        descriptors={name: _ratio(totals[2 * k], totals[2 * k + 1]) for k, name in enumerate(names)},
        bulk_density=GRAMS_PER_CM3 * float(np.mean(bulk_densities)),
        layer_edges=run.settings.layer_edges,
        frames=len(bulk_densities),
        frames_without=len(chosen) - len(bulk_densities),
    )


def _inputs_of(run: Run, index: int, names: list[str]) -> tuple[Frame, Indices, list[NDArray]]:
    selected = run.selected[index]
    columns = [run[name][index][selected] for name in names]
    for k, name in enumerate(names):
        if DESCRIPTORS[name].summary == "ice fraction":
            columns[k] = np.where(np.isnan(columns[k]), np.nan, is_ice(columns[k]))
    return run.frame(index), run.rows[selected], columns


def _tally(
    inputs: tuple[Frame, Indices, list[NDArray]], settings: Settings, edges: Floats
) -> tuple[Floats, float] | None:
    """By bin: the volume, the waters, and each column's sum and count. Also the bulk density."""
    frame, rows, columns = inputs
    surface = surface_of(frame, settings)
    if surface is None:
        return None

    def binned(depths: Floats, weights: NDArray | None = None) -> Floats:
        return np.histogram(depths, len(edges) - 1, (edges[0], edges[-1]), weights=weights)[0]

    # Random points measure the volume at each depth, whatever the surface's shape.
    voxels = surface.voxels
    count = int(np.clip(PROBES_PER_WATER * len(frame.water), FEWEST_PROBES, MOST_PROBES))
    places = np.random.default_rng(abs(frame.step or 0)).uniform(0, voxels.shape, (count, 3)).T
    sums = [binned(surface.depth(voxels.points(places))) * (voxels.count * voxels.volume / count)]

    depths = surface.depth(frame.turned_positions[frame.water.oxygens[rows]])
    sums.append(binned(depths))
    for values in columns:
        known = ~np.isnan(values)
        sums += [binned(depths[known], values[known].astype(float)), binned(depths[known])]
    return np.array(sums), surface.bulk_density


def _ratio(above: Floats, below: Floats) -> Curve:
    """The ratio of two sums over blocks, with the error that their scatter implies."""
    blocks, total = np.count_nonzero(below, axis=0), below.sum(axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        value = np.where(blocks > 0, above.sum(axis=0) / total, np.nan)
        error = np.sqrt(((above - value * below) ** 2).sum(axis=0) * blocks / (blocks - 1)) / total
    return Curve(value, np.where(blocks > 1, error, np.nan))
