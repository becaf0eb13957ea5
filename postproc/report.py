"""`waterprint report`: one page about a run."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from waterprint.errors import WaterprintError


def report(
    path: Path, /, *, output: Annotated[Path | None, Parameter(alias="-o")] = None, where: str | None = None
) -> None:
    """Write one self-contained HTML page about a run.

    Parameters
    ----------
    path
        The run's file.
    output
        The page to write; by default, the run's name with .html.
    where
        Report only on these molecules, as in "solute_distance < 3.5".
    """
    print(f"Wrote {write_report(path, output, where)}")


def write_report(path: Path | str, output: Path | str | None = None, where: str | None = None) -> Path:
    """Write the page, and return its path."""
    from waterprint.store.run import Run

    from . import overview, surface_command
    from .information import sections as information
    from .page import write_page
    from .topology import sections as topology

    with Run(path, where) as run:
        page = Path(output or Path(path).with_suffix(".html"))
        if page.suffix.lower() not in (".html", ".htm") or (page.exists() and page.samefile(path)):
            raise WaterprintError(f"the report needs a name of its own that ends in .html, not {page}")
        if not page.parent.is_dir():
            raise WaterprintError(f"cannot write {page}: there is no folder {page.parent}")
        parts = (overview, surface_command, information, topology) if len(run) else (overview,)
        sections = [section for part in parts for section in part.sections(run)]
        write_page(page, run.path.name, sections, f"{len(run)} frames of {len(run.rows)} water molecules")
    return page
