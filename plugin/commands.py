"""`waterprint run` and `waterprint plugin-path`."""

import os
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from waterprint.errors import WaterprintError

from .lammps import build as lammps_build
from .lammps.launch import find_program, lammps_command


def run(
    script: Path,
    /,
    *arguments: Annotated[str, Parameter(allow_leading_hyphen=True)],
    ranks: int = 1,
    host: str | None = None,
    source: Path | None = None,
) -> None:
    """Run a LAMMPS script with the plugin loaded.

    Parameters
    ----------
    script
        The LAMMPS input.
    arguments
        Passed on to LAMMPS, such as -var temperature 280.
    ranks
        The number of MPI ranks.
    host
        The LAMMPS program; by default, the one installed with Waterprint.
    source
        That program's source tree, if it is another release.
    """
    if not script.is_file():
        raise WaterprintError(f"there is no script {script}")
    command, environment = lammps_command(host, ranks, source)
    os.execve(command[0], [*command, "-in", str(script), *arguments], environment)


def plugin_path(
    kind: Literal["lammps", "plumed"], /, *, host: str | None = None, source: Path | None = None
) -> None:
    """Build a plugin if need be, and print its path.

    Parameters
    ----------
    kind
        The program that will load it.
    host
        That program's name or path; by default, the lmp or plumed on PATH.
    source
        The source tree of a LAMMPS that you built yourself.
    """
    if kind == "lammps":
        print(lammps_build.plugin_for(find_program(host or "lmp"), source))
        return
    from .plumed import build as plumed_build  # reads the table of descriptors, which takes a while to import

    if source:
        raise WaterprintError("--source is for LAMMPS: PLUMED installs its own headers")
    print(plumed_build.plugin_for(find_program(host or "plumed")))
