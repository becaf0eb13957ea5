"""The density and each descriptor against depth below the surface."""

from dataclasses import dataclass, fields

import numpy as np

from waterprint.arrays import Floats, evenly_spaced
from waterprint.bounds import checked
from waterprint.descriptors.families.surface import layer_edges
from waterprint.descriptors.settings import Settings
from waterprint.descriptors.surface import Surface, find_surface
from waterprint.errors import WaterprintError
from waterprint.parallel.frames import Parallel
from waterprint.store.run import Run
from waterprint.system.frame import Frame
from waterprint.system.summary import GRAMS_PER_CM3

from .analysis import PROBED_FRAMES, NoValuesError, Profile, run_profile

SHALLOWEST = -3.0  # Å, where the vapour begins


@dataclass(frozen=True, eq=False, repr=False)
class DepthProfile(Profile):
    """A profile along `depth`, with the layers and the liquid's density in g/cm³."""

    drawn_by = "profiles.page:depth_page"

    bulk_density: float
    layer_edges: tuple[float, ...]

    @property
    def depth(self) -> Floats:
        return self.centres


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
    limits = SHALLOWEST, checked("the greatest depth", max_depth, 0.01, 1000.0)
    run.frame(0)  # says so if there are no positions
    try:
        found = run_profile(
            run, "depth", bin_width=bin_width, limits=limits, max_frames=max_frames, parallel=parallel
        )
    except NoValuesError:
        raise WaterprintError(
            f"no frame of {run.path.name} has a surface: depth needs water that borders on vapour, "
            "as in a slab, a droplet or a bubble"
        ) from None
    surfaces = (
        surface_of(run.frame(index), run.settings) for index in evenly_spaced(len(run), PROBED_FRAMES)
    )
    densities = [surface.bulk_density for surface in surfaces if surface] or [np.nan]
    return DepthProfile(
        **{field.name: getattr(found, field.name) for field in fields(found)},
        bulk_density=GRAMS_PER_CM3 * float(np.mean(densities)),
        layer_edges=layer_edges(run.settings),
    )
