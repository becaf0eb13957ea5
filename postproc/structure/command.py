"""`waterprint structure`."""

from pathlib import Path

from waterprint.commands.options import WHOLE, Output, Scope
from waterprint.outputs import output_folder
from waterprint.parallel.frames import Parallel

from .settings import StructureSettings


def structure(
    file: Path,
    /,
    *,
    output: Output = None,
    settings: StructureSettings | None = None,
    scope: Scope = WHOLE,
    parallel: Parallel | None = None,
) -> None:
    """Compute g(r) with running coordination numbers, S(q), the O–O–O angles, rings and cages.

    Parameters
    ----------
    file
        A run with positions.
    output
        The folder for the results; by default, the file's name with -structure.
    """
    from .analysis import run_structure

    folder = output or file.with_name(f"{file.stem}-structure")
    with scope.pooled(file) as run, output_folder(folder, "structure", [file]) as draft:
        page = run_structure(run, settings, parallel=parallel).page
        page.write(draft)
    page.announce(folder)
