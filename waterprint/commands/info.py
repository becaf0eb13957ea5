"""`waterprint info` and `waterprint repair`."""

from pathlib import Path

from ..api import opening
from ..readers.structures import load_structure
from ..store import files
from ..store.parts import each_part, parts_of
from ..store.summary import descriptor_table, facts
from ..tables import print_table
from .options import WHOLE, Descriptors, Scope


def info(
    path: Path,
    /,
    *,
    descriptors: Descriptors = (),
    settings: bool = False,
    scope: Scope = WHOLE,
) -> None:
    """Summarise a run, and each part that it went on in.

    Parameters
    ----------
    path
        The run's file.
    settings
        Also list every setting, and the source of any user's descriptor.
    """
    for own in each_part(path, scope.part):
        with opening.open(path, scope.where, part=own, descriptors=descriptors, frames=scope.frames) as run:
            listed = run.header.keywords() | dict(run.header.source) if settings else {}
            shown = ", ".join(str(path.with_name(file.path.name)) for file in run.files)
            lines, columns = {"File": shown} | facts(run) | listed, descriptor_table(run)
        del columns["Meaning"]  # too wide for a terminal
        print_table({"name": lines.keys(), "value": lines.values()}, headed=False)
        print_table(columns)
        for column in run.header.columns if settings else ():
            if column.source and not column.recipe:  # a model's is no text
                print_table(
                    {f"Source of {column.name}, SHA-256 {column.source_hash}": column.source.splitlines()}
                )


def repair(path: Path, /) -> None:
    """Make a killed or damaged run's files ordinary ones, which other tools can open.

    Parameters
    ----------
    path
        The run's file. It and each later part is replaced by a copy of all its intact frames, if need be.
    """
    for own in list(parts_of(path)) or [path]:
        print(f"{own} is an ordinary file of {files.repair(own, load_structure, print)} frames")
