"""`waterprint compare`."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from waterprint.commands.options import WHOLE, Descriptors, Output, Scope, Words
from waterprint.errors import WaterprintError, unknown
from waterprint.outputs import output_folder
from waterprint.parallel.frames import Parallel

from ..topology.commands import Settings, images_of_runs
from ..topology.settings import DEFAULTS

PARTS = ("descriptors", "rdf", "rings", "topology")


def compare(
    *runs: Path,
    output: Output = None,
    names: Words = (),
    only: Words = (),
    descriptors: Descriptors = (),
    joint: Words = (),
    against: Annotated[
        Sequence[float], Parameter(consume_multiple=True, negative=(), show_default=False)
    ] = (),
    label: Annotated[str, Parameter(show_default=False)] = "",
    keep: Path | None = None,
    scope: Scope = WHOLE,
    settings: Settings = None,
    parallel: Parallel | None = None,
) -> None:
    """Compare runs of any sizes: their means, distributions, g(r), rings, and the topology of their networks.

    Parameters
    ----------
    runs
        Two or more .h5md files. For the topology, images.npz files from `waterprint persistence` serve too.
    output
        The folder for tables, figures and pages. By default, comparison.
    names
        A name for each run. By default they come from the files.
    only
        Any of descriptors, rdf, rings (with cages) and topology. By default, all that the runs allow.
    joint
        Pairs of descriptors whose joint distribution is wanted, each written as q_tet,d5.
    against
        A number for each run, to plot the means against. By default the temperature, if the runs state it.
    label
        What that number is, such as "Pressure (atm)".
    keep
        The file that keeps the diagrams. By default each run has its own, RUN.diagrams.
    """
    from ..topology.series import ImageSeries, check_run_count, check_same_settings

    check_run_count(len(runs))
    if names and not len(names) == len(set(names)) == len(runs):
        raise WaterprintError(f"--names needs {len(runs)} different names, one for each run")
    for part in set(only) - set(PARTS):
        raise unknown("part", part, PARTS)
    output = output or Path("comparison")
    # Everything is opened and checked before the first long computation.
    saved = {path: ImageSeries.load(path) for path in runs if path.suffix == ".npz"}
    if saved and (scope != WHOLE or set(only) - {"topology"} or descriptors or joint or against):
        raise WaterprintError(
            "the options cannot change saved images, which hold only the topology: give the .h5md files, or "
            "pass --where, --start, --stop and --stride to `waterprint persistence`"
        )
    names = names or _distinct_names(
        [saved[path].name if path in saved else path.stem for path in runs], runs
    )
    with ExitStack() as stack:
        opened = {
            path: stack.enter_context(scope.pooled(path, descriptors)) for path in runs if path not in saved
        }
        asked = [("this command", settings or DEFAULTS)] if opened or settings else []
        check_same_settings([(str(path), images.settings) for path, images in saved.items()] + asked)
        draft = stack.enter_context(output_folder(output, "compare", [*runs, keep or runs[0]]))
        has_positions = all(run.has_positions for run in opened.values())
        parts = ["topology"] if saved else only or PARTS[: None if has_positions else 1]

        from ..page import Page
        from ..structure.analysis import run_structure
        from ..structure.page import structures_page
        from ..structure.settings import StructureSettings
        from .survey import compare_descriptors

        named, pages = dict(zip(names, runs, strict=True)), []
        page = Page("comparison", "Runs compared", ", ".join(names))
        if "descriptors" in parts:
            by_name, pairs = (
                {name: opened[path] for name, path in named.items()},
                [pair.split(",") for pair in joint],
            )
            page.add(
                compare_descriptors(
                    by_name, joint=pairs, against=against, label=label, parallel=parallel
                ).page
            )
        if structures := ["rdf"] * ("rdf" in parts) + ["rings", "cages"] * ("rings" in parts):
            wanted = StructureSettings(only=structures)
            page.add(
                structures_page(
                    {
                        name: run_structure(opened[path], wanted, parallel=parallel)
                        for name, path in named.items()
                    }
                )
            )
        if "topology" in parts:
            from ..topology.compare import compare_runs

            series = images_of_runs(named, opened | saved, settings or DEFAULTS, keep, output, parallel)
            pages.append(compare_runs(series).page)
        if not (has_positions or only):
            page.notes.append(
                "g(r), the rings and the topology are left out, since a run holds no positions."
            )
        pages = [page] * bool(page.sections) + pages
        for own in pages:
            own.write(draft)
    for own in pages or [page]:
        own.announce(output)


def _distinct_names(stems: list[str], paths: tuple[Path, ...]) -> list[str]:
    """The runs' names, or where they clash their folders', or both, or at last their places in the list."""
    folders = [path.absolute().parent.name for path in paths]
    for names in (stems, folders, [f"{folder}/{stem}" for folder, stem in zip(folders, stems, strict=True)]):
        if len(set(names)) == len(names):
            return names
    return [f"{stem} ({place})" for place, stem in enumerate(stems, 1)]
