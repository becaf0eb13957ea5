"""`waterprint dynamics`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from waterprint.commands.options import Output, Words
from waterprint.outputs import output_folder
from waterprint.parallel.frames import Parallel
from waterprint.readers.options import Reading

from .settings import DynamicsSettings


def dynamics(
    files: list[Path],
    /,
    *,
    output: Output = None,
    descriptors: Annotated[Words, Parameter(alias="-d")] = (),
    where: str | None = None,
    part: str | None = None,
    settings: DynamicsSettings | None = None,
    reading: Reading | None = None,
    parallel: Parallel | None = None,
) -> None:
    """Compute diffusion, the lifetimes of hydrogen bonds, reorientation, autocorrelations and residence.

    Parameters
    ----------
    files
        A run, or the files of a trajectory. The frames must be evenly spaced in time.
    output
        The folder for the results; by default, the file's name with -dynamics.
    descriptors
        Those whose autocorrelation is wanted.
    where
        Take only the molecules that meet this at the time origin, such as "solute_distance < 3.5".
    part
        Of a run in several files: a part's number, or all to join them.
    """
    from .analysis import run_dynamics

    folder = output or files[0].with_name(f"{files[0].stem}-dynamics")
    with output_folder(folder, "dynamics", files) as draft:
        page = run_dynamics(
            files,
            settings,
            descriptors=descriptors,
            where=where,
            part=part,
            reading=reading,
            parallel=parallel,
        ).page
        page.write(draft)
    page.announce(folder)
