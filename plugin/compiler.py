"""Compiles a plugin once for each host and Python, and keeps it in the cache."""

import hashlib
import json
import os
import shlex
import subprocess
import sys
import sysconfig
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from platformdirs import user_cache_path

from waterprint import __version__
from waterprint.cache import cache_folder
from waterprint.errors import WaterprintError
from waterprint.locks import has_flock

SOURCES = Path(__file__).parent / "native"
# Python may hold a pointer into the library for as long as the process lives.
LINKING = ["-Wl,-z,nodelete", "-ldl"]


@dataclass(frozen=True)
class Build:
    host: str  # names the folder
    libraries: Mapping[str, str]  # the source of each file to make
    macros: Mapping[str, str | int]
    flags: Sequence[str] = ()
    compiler: Sequence[str] = field(default_factory=lambda: shlex.split(os.environ.get("CXX") or "c++"))
    headers: Mapping[str, str] = field(default_factory=dict)  # further ones to write, by name
    stamp: str = ""  # changes when the host is replaced in place


def built(build: Build) -> Path:
    """The folder that holds the build's libraries. Several ranks may ask at once."""
    macros = {**build.macros, **_python_macros(), "WATERPRINT_VERSION": __version__}
    sources = [path.read_bytes() for path in sorted(SOURCES.iterdir())]
    digest = hashlib.sha256(
        repr((build.compiler, build.flags, build.stamp, macros, sources)).encode()
    ).hexdigest()[:12]
    folder = cache_folder() / "plugins" / f"{build.host}-{digest}"
    if not folder.is_dir():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with _one_at_a_time(folder), TemporaryDirectory(dir=folder.parent) as scratch:
            if not folder.is_dir():
                draft = _compile(build, macros, Path(scratch) / "draft")
                with suppress(OSError):  # another process was quicker
                    draft.rename(folder)
    return _with_no_colon(folder)


def _one_at_a_time(folder: Path) -> AbstractContextManager:
    """This only saves work, so where there are no locks, every rank compiles."""
    from filelock import FileLock

    lock_file = Path(f"{folder}.lock")
    lock_file.touch()
    return FileLock(lock_file) if has_flock(lock_file) else nullcontext()


def _with_no_colon(folder: Path) -> Path:
    """LAMMPS splits its list of plugin folders at each colon, so such a folder is reached through a link."""
    if os.pathsep not in str(folder):
        return folder
    link = user_cache_path("waterprint") / "links" / hashlib.sha256(os.fsencode(folder)).hexdigest()[:12]
    if os.pathsep in str(link):
        raise WaterprintError(
            f"LAMMPS cannot load from {folder}: set WATERPRINT_CACHE to a path with no colon"
        )
    link.parent.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):
        link.symlink_to(folder)
    return link


def _compile(build: Build, macros: Mapping[str, str | int], folder: Path) -> Path:
    folder.mkdir()
    defines = "".join(
        f"#define {name} {json.dumps(value, ensure_ascii=False)}\n" for name, value in macros.items()
    )
    for name, text in {**build.headers, "built_for.h": defines}.items():
        (folder / name).write_bytes(os.fsencode(text))
    for library, source in build.libraries.items():
        command = [*build.compiler, "-std=c++17", "-O1", "-fPIC", "-shared", f"-I{folder}"]
        try:
            done = subprocess.run(
                [*command, str(SOURCES / source), *build.flags, *LINKING, "-o", str(folder / library)],
                capture_output=True,
                text=True,
                errors="replace",
            )
        except FileNotFoundError:
            raise WaterprintError(
                f"building the plugin needs the C++ compiler {build.compiler[0]}: "
                "install it, or name another in CXX"
            ) from None
        if done.returncode:
            lines = done.stderr.splitlines()
            cause = next((line for line in lines if "error" in line), " ".join(lines[-2:]))
            raise WaterprintError(f"{build.compiler[0]} could not build the plugin: {cause}")
    return folder


def _python_macros() -> dict[str, str]:
    version = sysconfig.get_python_version()
    # Conda's sysconfig names a static library, though the shared one is there.
    pattern = f"libpython{version}{sys.abiflags}.so*"
    folders = [sysconfig.get_config_var("LIBDIR"), Path(sys.base_prefix) / "lib"]
    libraries = [str(path) for folder in folders for path in sorted(Path(folder).glob(pattern))]
    # A host may have started an interpreter of its own, which knows nothing of this environment.
    site = sysconfig.get_path("purelib")
    bridge = f"__import__('{__package__}.bridge', fromlist='_')"
    return {
        "PYTHON_PROGRAM": sys.executable,
        "PYTHON_VERSION": version,
        "PYTHON_LIBRARY": libraries[0] if libraries else "",
        "PYTHON_SITE": ascii(site),
        "PYTHON_IMPORT": f"__import__('site').addsitedir({site!a}); {bridge}",
    }
