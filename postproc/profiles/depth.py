"""The density and each descriptor against depth below the surface."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from waterprint.arrays import Floats, Indices, spread
from waterprint.bounds import MOST_FRAMES, checked
from waterprint.descriptors.families.surface import layer_edges
from waterprint.descriptors.settings import Settings
from waterprint.descriptors.surface import Surface, find_surface
from waterprint.errors import WaterprintError
from waterprint.parallel.frames import Parallel, map_frames
from waterprint.store.run import Run
from waterprint.system.frame import Frame
from waterprint.system.summary import GRAMS_PER_CM3

from .binning import BLOCKS, Curve, binned, mean_curves, profiled, ratio, selected_values, tally

SHALLOWEST = -3.0  # Å; the surface's grid covers this much vapour at any width
PROBES_PER_WATER, FEWEST_PROBES, MOST_PROBES = 8, 10_000, 200_000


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
    """Profile the density and each descriptor against the depth below each frame's own surface.

    Parameters
    ----------
    run : Run
        With positions. Its `where` picks the waters, and its `names` the descriptors.
    bin_width, max_depth : float
        In Å.
    max_frames : int
        A longer run is sampled evenly.
    parallel : Parallel, optional

    Returns
    -------
    DepthProfile
        With `depth` (the bins' centres), and a value and standard error in each bin for `density` (g/cm³)
        and each of `descriptors`.

    Examples
    --------
    >>> profile = depth_profile(wp.open("slab.h5md", descriptors=["q_tet", "cos_dipole"]))
    """
    run.require_chosen_part()
    checked("the bin width", bin_width, 0.01, 10.0)
    checked("the greatest depth", max_depth, 0.01, 1000.0)
    checked("the number of frames", max_frames, 1, MOST_FRAMES)
    edges = SHALLOWEST + bin_width * np.arange(np.ceil((max_depth - SHALLOWEST) / bin_width) + 1)
    columns = profiled(run, "depth")
    chosen = spread(len(run), max_frames).tolist()
    inputs = (
        (run.frame(k), run.rows_in(k)[run.selected[k]], selected_values(run, k, columns)) for k in chosen
    )
    work = partial(_tally_frame, settings=run.settings, edges=edges)

    sums = np.zeros((BLOCKS, 2 + 2 * len(columns), len(edges) - 1))
    bulk_densities = []
    for place, result in enumerate(map_frames(work, inputs, parallel, label="Surfaces", total=len(chosen))):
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
    volumes, counts = sums[:, 0, :used], sums[:, 1, :used]
    return DepthProfile(
        depth=edges[:used] + bin_width / 2,
        molecules=counts.sum(axis=0) / len(bulk_densities),
        density=ratio(GRAMS_PER_CM3 * counts, volumes),
        descriptors=mean_curves(columns, sums[:, 1:, :used]),
        bulk_density=GRAMS_PER_CM3 * float(np.mean(bulk_densities)),
        layer_edges=layer_edges(run.settings),
        frames=len(bulk_densities),
        frames_without=len(chosen) - len(bulk_densities),
    )


def _tally_frame(
    inputs: tuple[Frame, Indices, list[NDArray]], settings: Settings, edges: Floats
) -> tuple[Floats, float] | None:
    """By bin: the volume, and what `tally` gives. Also the bulk density."""
    frame, rows, columns = inputs
    surface = surface_of(frame, settings)
    if surface is None:
        return None

    # Random points measure the volume at each depth, whatever the surface's shape.
    voxels = surface.voxels
    count = int(np.clip(PROBES_PER_WATER * len(frame.water), FEWEST_PROBES, MOST_PROBES))
    places = np.random.default_rng(abs(frame.step or 0)).uniform(0, voxels.shape, (count, 3)).T
    volumes = binned(surface.depth(voxels.points(places)), edges) * (voxels.count * voxels.volume / count)
    depths = surface.depth(frame.rotated_positions[frame.water.oxygens[rows]])
    return np.array([volumes, *tally(depths, columns, edges)]), surface.bulk_density
