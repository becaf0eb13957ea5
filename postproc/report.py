"""`waterprint report`: one page about a run."""

from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from waterprint.commands.options import WHOLE, Descriptors, Output, Scope
from waterprint.errors import WaterprintError
from waterprint.outputs import output_file, output_folder
from waterprint.parallel.frames import Parallel


def report(
    path: Path,
    /,
    *,
    output: Output = None,
    descriptors: Descriptors = (),
    colour: str | None = None,
    figures: bool = True,
    scope: Scope = WHOLE,
    parallel: Parallel | None = None,
) -> None:
    """Write one self-contained HTML page about a run, and each part that it went on in.

    Parameters
    ----------
    path
        The run's file.
    output
        The page to write; by default, the run's name with .html.
    colour
        The descriptor that colours the picture. By default the class of any crystal, or else the first.
    figures
        Also write each figure as PDF and CSV, in a folder with the page's name and -figures.
    """
    options: dict[str, Any] = {"part": scope.part, "frames": scope.frames, "descriptors": descriptors}
    page = write_report(
        path, output, scope.where, colour=colour, figures=figures, parallel=parallel, **options
    )
    print(f"Wrote {page}")


def write_report(
    path: Path | str,
    output: Path | str | None = None,
    where: str | None = None,
    *,
    part: int | str | None = None,
    frames: slice = slice(None),
    descriptors: Iterable[Any] | None = None,
    colour: str | None = None,
    figures: bool = True,
    parallel: Parallel | None = None,
) -> Path:
    """Write one HTML page about a run, which needs no other file and no network.

    Parameters
    ----------
    path : str or Path
        The run's file.
    output : str or Path, optional
        The page; by default, the run's name with .html. An existing page that differs is kept as a backup.
    where, part, frames, descriptors
        As for `waterprint.open`. By default each part of a run gets its own sections.
    colour : str, optional
        The descriptor that colours the picture.
    figures : bool
        Also write each figure as PDF and CSV, in a folder with the page's name and -figures.
    parallel : Parallel, optional

    Returns
    -------
    Path
        That of the page.

    Examples
    --------
    >>> write_report("run.h5md", where="solute_distance < 3.5")
    """
    from waterprint.api import opening
    from waterprint.store.parts import each_part

    page = Path(output or Path(path).with_suffix(".html"))
    if page.suffix.lower() not in (".html", ".htm"):
        raise WaterprintError(f"the report needs a name of its own that ends in .html, not {page}")
    with ExitStack() as stack:
        runs = [
            stack.enter_context(opening.open(path, where, part=own, descriptors=descriptors, frames=frames))
            for own in each_part(Path(path), part)
        ]
        inputs = [run.path for run in runs]
        draft = stack.enter_context(output_file(page, inputs))
        folder = page.with_name(f"{page.stem}-figures")
        drafts = stack.enter_context(output_folder(folder, "report", inputs)) if figures else None

        from .chapters import chapters  # these take a second to load, which a slip need not wait for
        from .page import Page

        whole, summaries = Page("report", runs[0].path.name), []
        for place, run in enumerate(runs, 1):
            prefix, heading = (f"part{place}-", f"{run.path.name}: ") if len(runs) > 1 else ("", "")
            for stem, chapter in chapters(run, colour, parallel):
                whole.add(chapter, prefix + stem, heading)
            summaries.append(
                f"{heading}{len(run)} frame{'s' * (len(run) != 1)} of {run.width} water molecules"
            )
        whole.summary = "; ".join(summaries) + f", where {where}" * bool(where)
        (whole.with_files(drafts) if drafts else whole).write_html(draft)
    return page
