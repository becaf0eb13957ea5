"""From a region of the diagram, or the pixels that tell two runs apart, to the molecules behind it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from waterprint.api.opening import pooled
from waterprint.arrays import Flags, Floats, Ids
from waterprint.bounds import checked
from waterprint.errors import WaterprintError
from waterprint.homology.cloud import Cloud
from waterprint.homology.diagrams import cloud_diagrams
from waterprint.parallel.frames import Parallel
from waterprint.store.run import Run
from waterprint.system.frame import Frame

from ..results import Result
from ..streaming import Molecules, map_molecules, sampled_frames
from .compare import separate
from .series import ImageSeries
from .settings import DEFAULTS, TopologySettings

STRONG = 0.5  # of the largest weight


@dataclass(frozen=True, eq=False)
class FrameFeatures:
    """The chosen bars of one frame, with their places in Å and their waters' rows. `others` are the rest."""

    frame: Frame
    bars: Floats
    places: Floats
    at_birth: Ids
    at_death: Ids
    others: Floats


@dataclass(frozen=True, eq=False, repr=False)
class Located(Result):
    """The result of `locate_features`. Each of `frames` has `bars`, `places`, `at_birth` and `at_death`."""

    drawn_by = "topology.located_page:located_page"

    name: str
    degree: int
    settings: TopologySettings
    region: Sequence[float] | None
    pixels: Flags | None
    frames: list[FrameFeatures]


def telling_pixels(run: ImageSeries, other: ImageSeries, degree: int) -> Flags:
    """Where the SVM between two runs has over half its largest weight for the first."""
    for series in run, other:
        series.mean(degree)  # refuses a degree that has no image
    weights = separate([run.images(degree), other.images(degree)]).hyperplanes[0]
    return weights > STRONG * weights.max()


def locate_features(
    run: Run | str | Path,
    degree: int,
    settings: TopologySettings = DEFAULTS,
    *,
    region: Sequence[float] | None = None,
    pixels: ArrayLike | None = None,
    max_frames: int = 20,
    parallel: Parallel | None = None,
) -> Located:
    """Find the loops or voids that lie in a part of the persistence image, and where they are.

    Parameters
    ----------
    run : Run, str or Path
    degree : {1, 2}
    settings : TopologySettings
    region : four floats, optional
        The least and the greatest birth, and the least and the greatest persistence, in Å.
    pixels : (pixels, pixels) array of flags, optional
        In place of a region, such as `comparison.degrees[1].l1npi.hyperplanes[0] > 0.5`.
    max_frames : int
        A longer run is sampled evenly.
    parallel : Parallel, optional

    Returns
    -------
    Located
        Its `save(folder)` writes a picture, a table, and features.xyz for OVITO.

    Examples
    --------
    >>> locate_features("sI.h5md", 2, TopologySettings(complex="alpha"), region=(4, 6, 2, 4)).frames[0].places
    """
    checked("the degree", degree, 1, 2)
    flags = None if pixels is None else np.asarray(pixels, bool)
    if (region is None) == (flags is None) or (
        flags is not None and flags.shape != settings.image_shape(degree)
    ):
        raise WaterprintError("give either a region of the diagram, or a flag for each pixel of the image")
    if region is not None and not (len(region) == 4 and region[0] < region[1] and region[2] < region[3]):
        raise WaterprintError(
            "a region is the least and the greatest birth, and then the same for the persistence"
        )
    # A region is one large pixel.
    edges = (settings.birth_edges, settings.persistence_edges) if region is None else (region[:2], region[2:])
    table = np.pad(np.ones((1, 1), bool) if flags is None else flags, 1)

    def work(molecules: Molecules) -> FrameFeatures:
        frame, rows = molecules.frame, molecules.rows
        found = cloud_diagrams(
            Cloud.of(frame, rows, settings.periodic), settings.threshold, settings.complex, True
        )
        bars, is_finite = found[degree], np.isfinite(found[degree][:, 1])
        is_chosen = table[np.digitize(bars[:, 0], edges[0]), np.digitize(bars[:, 1] - bars[:, 0], edges[1])]
        chosen, places = np.flatnonzero(is_chosen & is_finite), frame.wrapped(found.places[degree])
        if found.copies > 1:  # each feature is there once for each copy of the cell
            waters = np.sort(found.at_death[degree][chosen], axis=1)
            chosen = chosen[
                np.unique(np.column_stack([waters, bars[chosen, 1].round(4)]), axis=0, return_index=True)[1]
            ]
        ends = (rows[own[degree][chosen]].astype(np.int64) for own in (found.at_birth, found.at_death))
        return FrameFeatures(
            frame, bars[chosen], places[chosen], next(ends), next(ends), bars[~is_chosen & is_finite]
        )

    run = pooled(run)
    frames = list(map_molecules(work, run, sampled_frames(run, max_frames), [], parallel, "Features", True))
    return Located(run.path.name, degree, settings, region, flags, frames)
