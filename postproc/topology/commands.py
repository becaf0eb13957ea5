"""`waterprint persistence` and `waterprint compare`."""

import os
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from waterprint.commands.options import Output, Part, Start, Stop, Stride, Where, Words
from waterprint.errors import WaterprintError
from waterprint.outputs import output_folder
from waterprint.parallel.frames import Parallel

from .settings import DEFAULTS, TopologySettings

Settings = Annotated[TopologySettings | None, Parameter(name="*", group="Diagrams and images")]


def persistence(
    run: Path,
    *,
    output: Output = None,
    where: Where = None,
    part: Part = None,
    start: Start = None,
    stop: Stop = None,
    stride: Stride = 1,
    keep: Path | None = None,
    shell: float | None = None,
    solute: Words = (),
    bulk: Path | None = None,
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
    from waterprint.api import opening

    if shell is None and (solute or bulk):
        raise WaterprintError("--solute and --bulk describe a shell: give its radius with --shell")
    settings, frames = settings or DEFAULTS, slice(start, stop, stride)
    output = output or run.with_name(f"{run.stem}-{'persistence' if shell is None else 'shell'}")
    inputs = [path for path in (run, keep, bulk) if path]
    with (
        opening.open(run, where, part=part).require_chosen_part() as opened,
        output_folder(output, "persistence", inputs) as draft,
    ):
        from .output import PAGE, write_comparison, write_persistence
        from .runs import run_diagrams, run_images

        keep = keep or _default_archive(run, output)
        if shell is None:
            series = run_images(opened, settings, frames=frames, keep=keep, parallel=parallel)
            first = next(
                run_diagrams(opened, settings, frames=frames, keep=keep, parallel=Parallel(workers=1))
            )
            write_persistence(series, first, draft)
        else:
            from .compare import compare_runs
            from .shell import shell_images

            around, regions = shell_images(
                opened,
                shell,
                settings,
                solute=solute or None,
                bulk=bulk,
                frames=frames,
                keep=keep,
                parallel=parallel,
            )
            title = f"Water within {shell:g} Å of the solute in {run.name}"
            write_comparison(compare_runs([regions, around]), title, draft)
    print(f"Wrote {output / PAGE}, with its tables and figures.")


def compare(
    *runs: Path,
    output: Output = None,
    names: Words = (),
    where: Where = None,
    part: Part = None,
    start: Start = None,
    stop: Stop = None,
    stride: Stride = 1,
    keep: Path | None = None,
    settings: Settings = None,
    parallel: Parallel | None = None,
) -> None:
    """Compare runs of any sizes by the topology of their networks.

    Parameters
    ----------
    runs
        Two or more .h5md files, or images.npz files from `waterprint persistence`.
    output
        The folder for tables, figures and the page. By default, comparison.
    names
        A name for each run. By default they come from the files.
    keep
        The file that keeps the diagrams. By default each run has its own, RUN.diagrams.
    """
    from waterprint.api import opening

    from .runs import run_images
    from .series import ImageSeries, check_run_count, check_same_settings

    check_run_count(len(runs))
    if names and not len(names) == len(set(names)) == len(runs):
        raise WaterprintError(f"--names needs {len(runs)} different names, one for each run")
    output, frames = output or Path("comparison"), slice(start, stop, stride)
    # Everything is opened and checked before the first long computation.
    saved = {path: ImageSeries.load(path) for path in runs if path.suffix == ".npz"}
    if saved and (where or frames != slice(None, None, 1)):
        raise WaterprintError(
            "--where, --start, --stop and --stride cannot change saved images: give the .h5md files, or pass "
            "those options to `waterprint persistence`"
        )
    with ExitStack() as stack:
        opened = {
            path: stack.enter_context(opening.open(path, where, part=part).require_chosen_part())
            for path in runs
            if path not in saved
        }
        asked = [("this command", settings or DEFAULTS)] if opened or settings else []
        check_same_settings([(str(path), images.settings) for path, images in saved.items()] + asked)
        draft = stack.enter_context(output_folder(output, "compare", [*runs, keep or runs[0]]))

        def images(path: Path, name: str) -> ImageSeries:
            if path in saved:
                return replace(saved[path], name=name)
            archive = keep or _default_archive(path, output)
            return run_images(
                opened[path], settings or DEFAULTS, frames=frames, name=name, keep=archive, parallel=parallel
            )

        stems = [saved[path].name if path in saved else path.stem for path in runs]
        series = list(map(images, runs, names or _distinct_names(stems, runs)))

        from .compare import compare_runs
        from .output import PAGE, write_comparison

        write_comparison(compare_runs(series), "Water networks compared", draft)
    print(f"Wrote {output / PAGE}, with its tables and figures.")


def _default_archive(run: Path, output: Path) -> Path:
    """Beside the run, where both commands find it, unless that place is read-only."""
    beside = run.with_name(f"{run.stem}.diagrams")
    writable = os.access(run.parent, os.W_OK) and (not beside.exists() or os.access(beside, os.W_OK))
    return beside if writable else output / beside.name


def _distinct_names(stems: list[str], paths: tuple[Path, ...]) -> list[str]:
    """The runs' names, or where they clash their folders', or both, or at last their places in the list."""
    folders = [path.absolute().parent.name for path in paths]
    for names in (stems, folders, [f"{folder}/{stem}" for folder, stem in zip(folders, stems, strict=True)]):
        if len(set(names)) == len(names):
            return names
    return [f"{stem} ({place})" for place, stem in enumerate(stems, 1)]
