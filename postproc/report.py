"""`waterprint report`: one page about a run."""

from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from waterprint.commands.options import Descriptors, Output, Part, Where
from waterprint.errors import WaterprintError
from waterprint.outputs import output_file

if TYPE_CHECKING:
    from waterprint.store.run import Run

    from .page import Section


def report(
    path: Path,
    /,
    *,
    output: Output = None,
    where: Where = None,
    part: Part = None,
    descriptors: Descriptors = (),
) -> None:
    """Write one self-contained HTML page about a run, and each part that it went on in.

    Parameters
    ----------
    path
        The run's file.
    output
        The page to write; by default, the run's name with .html.
    """
    print(f"Wrote {write_report(path, output, where, part=part, descriptors=descriptors)}")


def write_report(
    path: Path | str,
    output: Path | str | None = None,
    where: str | None = None,
    *,
    part: int | str | None = None,
    descriptors: Iterable[Any] | None = None,
) -> Path:
    """Write one HTML page about a run, which needs no other file and no network.

    Parameters
    ----------
    path : str or Path
        The run's file.
    output : str or Path, optional
        The page; by default, the run's name with .html. An existing page that differs is kept as a backup.
    where, part, descriptors
        As for `waterprint.open`. By default each part of a run gets its own sections.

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
            stack.enter_context(opening.open(path, where, part=own, descriptors=descriptors))
            for own in each_part(Path(path), part)
        ]
        draft = stack.enter_context(output_file(page, [run.path for run in runs]))

        from .page import write_page  # takes a second to load, which a slip need not wait for

        sections, summaries = [], []
        for run in runs:
            prefix = f"{run.path.name}: " * (len(runs) > 1)
            sections += [replace(own, title=own.title and prefix + own.title) for own in _sections(run)]
            summaries.append(f"{prefix}{len(run)} frames of {run.width} water molecules")
        write_page(
            draft, runs[0].path.name, sections, "; ".join(summaries) + f", where {where}" * bool(where)
        )
    return page


def _sections(run: "Run") -> list["Section"]:
    from . import overview
    from .information import sections as information
    from .profiles import command as surface
    from .profiles import solutes
    from .topology import sections as topology

    parts = (overview, solutes, surface, information, topology) if len(run) else (overview,)
    return [section for part in parts for section in part.sections(run)]
