"""How to start a LAMMPS program with the plugin loaded."""

import os
import shutil
import sys
from pathlib import Path

from waterprint.bounds import checked
from waterprint.errors import WaterprintError

from .build import is_wheel, plugin_for, wheel_folder

MOST_RANKS = 1_000_000


def find_program(name: str, *first_look_in: Path) -> Path:
    """A program by path or name: in the given folders, on PATH, or in this Python's environment."""
    folders = [*map(str, first_look_in), os.environ.get("PATH", ""), str(Path(sys.prefix, "bin"))]
    if not (found := shutil.which(name, path=os.pathsep.join(folders))):
        raise WaterprintError(f"there is no program {name}: put it on PATH, or give its path with --host")
    return Path(found).absolute()


def lammps_command(
    host: str | None = None, ranks: int = 1, source: Path | None = None
) -> tuple[list[str], dict[str, str]]:
    """The start of the command line, and its environment. The default host is this environment's `lmp`."""
    program = find_program(host) if host else find_program("lmp", Path(sys.prefix, "bin"))
    checked("ranks", ranks, 1, MOST_RANKS)
    command = [str(find_program("mpiexec", program.parent)), "-n", str(ranks)] if ranks > 1 else []
    environment = dict(os.environ)
    _prepend(environment, "LAMMPS_PLUGIN_PATH", plugin_for(program, source).parent)
    if is_wheel(program):
        # Its script would stand between the caller and LAMMPS, and pass no signal on.
        program = wheel_folder() / "lmp"
        _prepend(environment, "LD_LIBRARY_PATH", Path(sys.prefix, "lib"))
    return [*command, str(program)], environment


def _prepend(environment: dict[str, str], name: str, folder: Path) -> None:
    others = [
        other for other in environment.get(name, "").split(os.pathsep) if other not in ("", str(folder))
    ]
    environment[name] = os.pathsep.join([str(folder), *others])
