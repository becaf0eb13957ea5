"""Takes a run's frames to diagrams and images, in parallel and through the archive."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, nullcontext, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from waterprint.api.opening import pooled
from waterprint.arrays import Floats
from waterprint.bounds import chosen_frames
from waterprint.errors import WaterprintError
from waterprint.homology.cloud import Cloud
from waterprint.homology.diagrams import DEGREES, Diagrams, cloud_diagrams
from waterprint.parallel.frames import Parallel, map_frames
from waterprint.store.run import ALL_FRAMES, Run

from ..streaming import molecules_in
from ..structure.network import rings_per_size
from ..structure.pairs import Sites
from .archive import key_of, open_archive
from .images import image_and_loss
from .series import RING_SIZES, ImageSeries
from .settings import DEFAULTS, TopologySettings

MOST_BYTES = 4e9  # of images in memory: 200,000 frames at the default size
Result = TypeVar("Result")


def run_images(
    run: Run | str | Path,
    settings: TopologySettings = DEFAULTS,
    *,
    frames: slice = ALL_FRAMES,
    name: str | None = None,
    keep: str | Path | None = None,
    parallel: Parallel | None = None,
) -> ImageSeries:
    """Compute the L1NPIs of each frame of a run, with what `compare_runs` needs beside them.

    It is an error if bars outside the window carry, on average over the frames, over 1% of the weight.

    Parameters
    ----------
    run : Run, str or Path
        The `where` of a run from `waterprint.open` picks the waters.
    settings : TopologySettings
    frames : slice
    name : str, optional
        For tables and figures; by default, the file's.
    keep : str or Path, optional
        A file in which diagrams are kept, so that they need not be computed again.
    parallel : Parallel, optional

    Returns
    -------
    ImageSeries

    Examples
    --------
    >>> loops = run_images("run.h5md", frames=slice(None, None, 10)).mean(1)
    """
    run = pooled(run)
    chosen = chosen_frames(len(run), frames)
    clouds = run_clouds(run, chosen, settings.periodic)
    series = measure_clouds(clouds, run.steps[frames], name or run.path.stem, settings, keep, parallel)
    return inside_window(series)


def run_diagrams(
    run: Run | str | Path,
    settings: TopologySettings = DEFAULTS,
    *,
    frames: slice = ALL_FRAMES,
    keep: str | Path | None = None,
    parallel: Parallel | None = None,
) -> Iterator[Diagrams]:
    """Compute the persistence diagrams of each frame of a run.

    Parameters
    ----------
    run, settings, frames, keep, parallel
        As for `run_images`.

    Returns
    -------
    iterator of Diagrams
        In the order of the frames.

    Examples
    --------
    >>> voids = [len(found[2]) for found in run_diagrams("run.h5md")]
    """
    run = pooled(run)
    chosen = chosen_frames(len(run), frames)
    clouds = run_clouds(run, chosen, settings.periodic)
    return _map_diagrams(lambda _, diagrams: diagrams, clouds, len(chosen), settings, keep, parallel)


def run_clouds(run: Run, frames: Iterable[int], periodic: bool) -> Iterator[Cloud]:
    for index in frames:
        molecules = molecules_in(run, index, [], with_atoms=True)
        yield replace(Cloud.of(molecules.frame, molecules.rows, periodic), source=molecules)


def inside_window(series: ImageSeries) -> ImageSeries:
    for degree in DEGREES:
        if reason := series.why_outside(degree):
            raise WaterprintError(f"{series.name}: {reason}")
    return series


def measure_clouds(
    clouds: Iterable[Cloud],
    steps: Sequence[int] | np.ndarray,
    name: str,
    settings: TopologySettings = DEFAULTS,
    keep: str | Path | None = None,
    parallel: Parallel | None = None,
) -> ImageSeries:
    """The series of one cloud for each step."""
    count = len(steps)
    if (size := count * 8 * settings.pixels**2) > MOST_BYTES:
        raise WaterprintError(
            f"the images of {count} frames would take {size / 1e9:.1f} GB, over the limit of "
            f"{MOST_BYTES / 1e9:g}: take fewer frames with a stride"
        )
    l1npis = tuple(np.empty((count, *settings.image_shape(k)), np.float32) for k in DEGREES)
    rows = []
    results = _map_diagrams(partial(_measure, settings=settings), clouds, count, settings, keep, parallel)
    with closing(results):
        for index, (images, row) in enumerate(results):
            for degree in DEGREES:
                l1npis[degree][index] = images[degree]
            rows.append(row)
    columns = {column: np.array([row[column] for row in rows]) for column in rows[0]}
    return ImageSeries(name, settings, l1npis, np.array(steps, np.int64), **columns)


def radial_density(cloud: Cloud, edges: Floats) -> Floats:
    """ρ g(r): the mean density of oxygens at each distance from one. Unlike g, it needs no volume."""
    count = len(cloud.points)
    sites = Sites(cloud.points, np.arange(count, dtype=np.intc), np.zeros((count, 3)))
    counts = sites.pairs_with(sites, cloud.lattice.grid(cloud.points), edges[1], len(edges) - 1)
    return counts / (4 / 3 * np.pi * np.diff(edges**3) * max(count, 1))


def ring_baseline(cloud: Cloud) -> Floats:
    with suppress(WaterprintError):  # too dense a network has none, and still has its images
        if cloud.source:
            return rings_per_size(cloud.source, RING_SIZES + 2) / max(len(cloud.points), 1)
    return np.full(RING_SIZES, np.nan)


def _map_diagrams(
    use: Callable[[Cloud, Diagrams], Result],
    clouds: Iterable[Cloud],
    count: int,
    settings: TopologySettings,
    keep: str | Path | None,
    parallel: Parallel | None,
) -> Generator[Result, None, None]:
    """Yield `use` of each cloud and its diagrams. Workers compute; only this process touches the archive."""

    def work(job: tuple[Cloud, bytes, Diagrams | None]) -> tuple[bytes, Diagrams | None, Result]:
        cloud, key, kept = job
        diagrams = kept or cloud_diagrams(cloud, settings.threshold, settings.complex)
        return key, None if kept else diagrams, use(cloud, diagrams)

    with open_archive(Path(keep)) if keep else nullcontext() as archive:
        keyed = ((cloud, key_of(cloud, settings.threshold, settings.complex)) for cloud in clouds)
        jobs = ((cloud, key, archive.find(key) if archive else None) for cloud, key in keyed)
        with closing(map_frames(work, jobs, parallel, label="Diagrams", total=count)) as results:
            for key, computed, result in results:
                if archive and computed:
                    archive.add(key, computed)
                yield result


def _measure(
    cloud: Cloud, diagrams: Diagrams, settings: TopologySettings
) -> tuple[list[Floats], dict[str, Any]]:
    """A frame's L1NPIs, and its row of the series' other arrays."""
    images, lost = zip(*(image_and_loss(diagrams, degree, settings) for degree in DEGREES), strict=True)
    weights = [image.sum() for image in images]
    row = {
        "waters": len(cloud.points),
        "copies": diagrams.copies,
        "infinite": diagrams.infinite,
        "cut_off": diagrams.cut_off,
        "weights": weights,
        "lost": lost,
        "rdf": radial_density(cloud, settings.rdf_edges),
        "density": cloud.density,
        "rings": ring_baseline(cloud),
    }
    l1npis = [image / (weight or np.nan) for image, weight in zip(images, weights, strict=True)]
    return l1npis, row
