"""`waterprint report`: one page about a run."""

from pathlib import Path

from waterprint.commands.options import Output, Where
from waterprint.errors import WaterprintError, require_folder


def report(path: Path, /, *, output: Output = None, where: Where = None) -> None:
    """Write one self-contained HTML page about a run.

    Parameters
    ----------
    path
        The run's file.
    output
        The page to write; by default, the run's name with .html.
    """
    print(f"Wrote {write_report(path, output, where)}")


def write_report(path: Path | str, output: Path | str | None = None, where: str | None = None) -> Path:
    """Write the page, and return its path."""
    from waterprint.store.files import open_with_note

    with open_with_note(Path(path), where) as run:
        page = Path(output or Path(path).with_suffix(".html"))
        if page.suffix.lower() not in (".html", ".htm") or (page.exists() and page.samefile(path)):
            raise WaterprintError(f"the report needs a name of its own that ends in .html, not {page}")
        require_folder(page)

        # These take a second to load, which a slip need not wait for.
        from . import overview
        from .information import sections as information
        from .page import write_page
        from .profiles import command as surface_command
        from .profiles import solutes as solute_profile
        from .topology import sections as topology

        parts = (
            (overview, solute_profile, surface_command, information, topology) if len(run) else (overview,)
        )
        sections = [section for part in parts for section in part.sections(run)]
        summary = f"{len(run)} frames of {len(run.rows)} water molecules"
        write_page(page, run.path.name, sections, f"{summary}, where {where}" if where else summary)
    return page
