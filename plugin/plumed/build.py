"""Works out how to compile the action for a PLUMED installation."""

import re
import shlex
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

from waterprint.errors import WaterprintError
from waterprint.store.plan import keywords

from ..compiler import Build, built

PLUGIN = "libwaterprint.so"  # Python would import a waterprint.so in place of the package
OLDEST = (2, 9)


def component_name(descriptor: str) -> str:
    """PLUMED reserves the underscore."""
    return descriptor.replace("_", "")


def plugin_for(program: Path) -> Path:
    version = _ask(program, "--version")
    if not re.fullmatch(r"2\.\d+", version):
        raise WaterprintError(f"`{program} info --version` does not answer as PLUMED does")
    if tuple(map(int, version.split("."))) < OLDEST:
        raise WaterprintError(f"{program} is PLUMED {version}; the action needs 2.9 or later")
    configuration = dict(re.findall(r"^(\w+)=(.*)$", _ask(program, "--configuration"), re.MULTILINE))
    # An installed PLUMED's root is LIBDIR/plumed.
    includes, libraries = Path(_ask(program, "--include-dir")), Path(_ask(program, "--root")).parent
    name = configuration.get("program_name") or "plumed"
    if not (includes / name / "core").is_dir():
        raise WaterprintError(f"{program} has no headers in {includes}: install it with `make install`")
    build = Build(
        f"plumed-{version}",
        {PLUGIN: "plumed_action.cpp"},
        {"TEXT_KEYWORDS": " ".join(["file", "descriptors", *keywords()]).upper()},
        [
            # These decide the layout of PLUMED's classes.
            *re.findall(
                r"-D(?:__PLUMED_HAS_\w+|NDEBUG|_GLIBCXX\w+)(?:=\d+)?", configuration.get("CPPFLAGS", "")
            ),
            *("-DOMPI_SKIP_MPICXX", "-DMPICH_SKIP_MPICXX", "-w", f"-I{includes / name}", f"-I{includes}"),
            *(f"-L{libraries}", f"-l{name}Kernel", "-Xlinker", f"-rpath={libraries}"),
        ],
        stamp=str(program.stat().st_mtime_ns),
    )
    # Conda's mpicxx names a compiler that is seldom installed, and its mpi.h lies beside PLUMED's headers.
    compiler = shlex.split(configuration.get("CXX", ""))
    if compiler and shutil.which(compiler[0]) and not (includes / "mpi.h").exists():
        build = replace(build, compiler=compiler)
    return built(build) / PLUGIN


def _ask(program: Path, option: str) -> str:
    command = [str(program), "--no-mpi", "info", option]
    return subprocess.run(command, capture_output=True, text=True, errors="replace", input="").stdout.strip()
