"""The entry point that the LAMMPS wheel calls each time it starts or is imported."""

import ctypes
import sys
from contextlib import suppress
from pathlib import Path


def plugin_folder() -> str:
    """The plugin's folder, built if need be. A failure must not break a run that has no use for it."""
    _load_mpi()
    try:
        from .build import wheel_plugin

        return str(wheel_plugin().parent)
    except Exception as error:
        print(f"The Waterprint plugin is not available: {error}", file=sys.stderr)
        return str(Path(__file__).parent.parent / "native")


def _load_mpi() -> None:
    """The wheel's Python module does not find the MPI library that was installed with it."""
    for library in ("libmpi.so.12", Path(sys.prefix, "lib", "libmpi.so.12")):
        with suppress(OSError):
            ctypes.CDLL(str(library), ctypes.RTLD_GLOBAL)
            return
