"""`waterprint persistence` and `waterprint locate`, and the images that `waterprint compare` needs."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from waterprint.bounds import checked
from waterprint.commands.options import WHOLE, Output, Scope, Words
from waterprint.errors import WaterprintError
from waterprint.outputs import output_folder
from waterprint.parallel.frames import Parallel

from .settings import DEFAULTS, TopologySettings

if TYPE_CHECKING:
    from waterprint.store.run import Run

    from .series import ImageSeries

Settings = Annotated[TopologySettings | None, Parameter(name="*", group="Diagrams and images")]


def persistence(
    run: Path,
    *,
    output: Output = None,
    keep: Path | None = None,
    shell: float | None = None,
    solute: Words = (),
    bulk: Path | None = None,
    scope: Scope = WHOLE,
    settings: Settings = None,
    parallel: Parallel | None = None,
) -> None:
    """Compute a run's persistence diagrams and L1NPIs, or those of the water around a solute.

    Parameters
    ----------
    run
        A run's .h5md file, with positions.
    output
        The folder for tables, figures and the page. By default RUN-persistence or RUN-shell, beside the run.
    keep
        The file that keeps the diagrams, so that a job resumes or redraws. By default RUN.diagrams.
    shell
        Compare the water within this many Å of the solute (try 6) with bulk regions of the same shape.
    solute
        The elements of that solute. By default, every heavy atom that is not water.
    bulk
        A run of pure water to cut those regions from. By default they come from far away in the same cell.
    """
    if shell is None and (solute or bulk):
        raise WaterprintError("--solute and --bulk describe a shell: give its radius with --shell")
    settings = settings or DEFAULTS
    output = output or run.with_name(f"{run.stem}-{'persistence' if shell is None else 'shell'}")
    inputs = [path for path in (run, keep, bulk) if path]
    with (
        scope.pooled(run) as opened,
        output_folder(output, "persistence", inputs) as draft,
    ):
        from .output import IMAGES, persistence_page
        from .runs import run_diagrams, run_images

        keep = keep or _default_archive(run, output)
        if shell is None:
            series = run_images(opened, settings, keep=keep, parallel=parallel)
            page = persistence_page(
                series, next(run_diagrams(opened, settings, keep=keep, parallel=Parallel(workers=1)))
            )
            series.save(draft / IMAGES)
        else:
            from .compare import compare_runs
            from .shell import shell_images

            around, regions = shell_images(
                opened, shell, settings, solute=solute or None, bulk=bulk, keep=keep, parallel=parallel
            )
            page = replace(
                compare_runs([regions, around]).page,
                title=f"Water within {shell:g} Å of the solute in {run.name}",
            )
        page.write(draft)
    page.announce(output)


def locate(
    run: Path,
    *,
    degree: int = 1,
    region: tuple[float, float, float, float] | None = None,
    against: Path | None = None,
    max_frames: int = 20,
    output: Output = None,
    scope: Scope = WHOLE,
    settings: Settings = None,
    parallel: Parallel | None = None,
) -> None:
    """Show where the loops or voids of a part of the persistence image lie, and write them for OVITO.

    Parameters
    ----------
    run
        A run's .h5md file, with positions.
    degree
        1 for loops, or 2 for voids.
    region
        The least and the greatest birth, and the least and the greatest persistence, in Å.
    against
        In place of a region: another run. The pixels are then those that an SVM weighs most for this one.
    max_frames
        A longer run is sampled evenly.
    output
        The folder for the results. By default RUN-features, beside the run.
    """
    if (region is None) == (against is None):
        raise WaterprintError("choose the features with either --region or --against")
    checked("the degree", degree, 1, 2)
    output, settings = output or run.with_name(f"{run.stem}-features"), settings or DEFAULTS
    with scope.pooled(run) as opened, output_folder(output, "locate", [run, against or run]) as draft:
        from .locate import locate_features, telling_pixels

        pixels = None
        if against:
            with scope.pooled(against) as other:
                named, sources = {"run": run, "other": against}, {run: opened, against: other}
                own, others = images_of_runs(named, sources, settings, None, output, parallel)
            pixels = telling_pixels(own, others, degree)
        choices: dict[str, Any] = {"region": region, "pixels": pixels, "max_frames": max_frames}
        page = locate_features(opened, degree, settings, **choices, parallel=parallel).page
        page.write(draft)
    page.announce(output)


def images_of_runs(
    named: Mapping[str, Path],
    sources: "Mapping[Path, Run | ImageSeries]",
    settings: TopologySettings,
    keep: Path | None,
    output: Path,
    parallel: Parallel | None,
) -> "list[ImageSeries]":
    from .runs import run_images
    from .series import ImageSeries

    return [
        replace(source, name=name)
        if isinstance(source := sources[path], ImageSeries)
        else run_images(
            source, settings, name=name, keep=keep or _default_archive(path, output), parallel=parallel
        )
        for name, path in named.items()
    ]


def _default_archive(run: Path, output: Path) -> Path:
    """Beside the run, where both commands find it, unless that place is read-only."""
    beside = run.with_name(f"{run.stem}.diagrams")
    writable = os.access(run.parent, os.W_OK) and (not beside.exists() or os.access(beside, os.W_OK))
    return beside if writable else output / beside.name
