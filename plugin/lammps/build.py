"""Works out how to compile the fix for a LAMMPS program."""

import os
import re
import subprocess
import sys
from dataclasses import dataclass, replace
from datetime import datetime
from importlib.metadata import distribution
from pathlib import Path

from waterprint.errors import WaterprintError

from ..compiler import Build, built

PLUGIN = "waterprintplugin.so"  # LAMMPS loads a file by itself only if its name ends so
SERIAL_MPI = "#pragma once\n#define MPI_STUBS\ntypedef int MPI_Comm;\n"


@dataclass(frozen=True)
class Lammps:
    """What a plugin must share with its host."""

    version: int  # such as 20250722
    mpi: str = "MPICH"  # or "Open MPI", or "no MPI"
    id_bytes: int = 4


def wheel_folder() -> Path:
    return Path(str(distribution("lammps").locate_file("lammps")))


def wheel() -> Lammps:
    year, month, day = map(int, distribution("lammps").version.split(".")[:3])
    return Lammps(10000 * year + 100 * month + day)


def is_wheel(program: Path) -> bool:
    """Whether a program is the wheel's LAMMPS, or the script that starts it."""
    binary = wheel_folder() / "lmp"
    return binary.exists() and program.resolve() in (
        binary.resolve(),
        Path(sys.prefix, "bin", "lmp").resolve(),
    )


def wheel_plugin() -> Path:
    includes = [wheel_folder() / "include" / "lammps", Path(sys.prefix) / "include"]
    return built(_build(wheel(), includes, distribution("lammps").version)) / PLUGIN


def plugin_for(program: Path, source: Path | None = None) -> Path:
    """The plugin for any LAMMPS: against its source tree if given, else against the wheel's headers."""
    if source is None and is_wheel(program):
        return wheel_plugin()
    host = _ask(program)
    headers = _headers(host, source)
    build = _build(host, [headers], f"{program.resolve()} {program.stat().st_mtime_ns}")
    beside = program.resolve().parent.parent / "include"
    if host.mpi == "no MPI":
        build = replace(build, headers={"mpi.h": SERIAL_MPI})
    elif (beside / "mpi.h").exists() or is_wheel(program):
        # Conda's mpicxx names a compiler that is seldom installed.
        build = replace(
            build, flags=[*build.flags, f"-I{Path(sys.prefix, 'include') if is_wheel(program) else beside}"]
        )
    else:
        build = replace(build, compiler=[os.environ.get("MPICXX", "mpicxx")])
    return built(build) / PLUGIN


def _build(host: Lammps, includes: list[Path], stamp: str) -> Build:
    return Build(
        f"lammps-{host.version}",
        {"fix.so": "lammps_fix.cpp", PLUGIN: "lammps_loader.cpp"},
        {
            "HOST_VERSION": host.version,
            "HOST_MPI": host.mpi,
            "HOST_HAS_OPEN_MPI": int(host.mpi == "Open MPI"),
            "HOST_ID_BYTES": host.id_bytes,
        },
        [
            *(f"-I{folder}" for folder in includes),
            "-DOMPI_SKIP_MPICXX",
            "-DMPICH_SKIP_MPICXX",
            "-DLAMMPS_BIGBIG" if host.id_bytes == 8 else "-DLAMMPS_SMALLBIG",
        ],
        stamp=stamp,
    )


def _ask(program: Path) -> Lammps:
    text = subprocess.run([program, "-h"], capture_output=True, text=True, errors="replace", input="").stdout
    release = re.search(r"Massively Parallel Simulator - (\d+ \w+ \d{4})", text)
    if not release:
        raise WaterprintError(f"`{program} -h` does not answer as LAMMPS does")
    if not re.search(r"\bPLUGIN\b", text):
        raise WaterprintError(f"{program} cannot load plugins: build it with -D PKG_PLUGIN=yes")
    mpi = "no MPI" if "MPI STUBS" in text else "Open MPI" if "Open MPI" in text else "MPICH"
    return Lammps(_number(release[1]), mpi, 8 if "-DLAMMPS_BIGBIG" in text else 4)


def _headers(host: Lammps, source: Path | None) -> Path:
    if source is None:
        folder = wheel_folder() / "include" / "lammps"
        if not folder.is_dir() or host.version != wheel().version:
            raise WaterprintError(
                f"this LAMMPS is release {host.version}, whose headers are not at hand: "
                "name its source tree with --source"
            )
        return folder
    folder = (source / "src" if (source / "src").is_dir() else source).resolve()
    release = (folder / "version.h").is_file() and re.search(
        r'"(\d+ \w+ \d{4})"', (folder / "version.h").read_text()
    )
    if not release:
        raise WaterprintError(f"{source} is not a LAMMPS source tree: it has no src/version.h")
    if _number(release[1]) != host.version:
        raise WaterprintError(
            f"{source} holds LAMMPS {_number(release[1])}, but the program is {host.version}"
        )
    return folder


def _number(release: str) -> int:
    day, month, year = release.split()
    return int(datetime.strptime(f"{day} {month[:3]} {year}", "%d %b %Y").strftime("%Y%m%d"))
