"""Runs LAMMPS for the benchmarks, with this project's own force fields."""

import re
import shutil
from dataclasses import dataclass
from importlib.resources import as_file, files
from pathlib import Path
from typing import Any

from waterprint.plugin.lammps.launch import lammps_command

from .memory import Memory, of_program

CONDA_LAMMPS = str(Path(".hosts/lammps/bin/lmp").absolute())


@dataclass(frozen=True)
class Job:
    loops: list[float]  # s, for each run
    ours: list[float]  # s that the fix says it took
    memory: Memory


def run_water(folder: Path, model: str, copies: int, commands: str, **options: Any) -> Job:
    """Melt 216 molecules, tile them `copies` times along each axis, and go on with `commands`."""
    with as_file(files("waterprint.inputs")) as inputs:
        shutil.copytree(inputs, folder, dirs_exist_ok=True)
    start = "variable system string bulk\ninclude parts/settings.in\n"
    if not (folder / f"{model}.liquid").exists():
        melt = "include parts/liquid.in\ninclude parts/${family}.in\ninclude parts/start.in\n"
        _run(
            folder,
            model,
            f"{start}{melt}fix heat all nvt temp 300 300 100\nrun 1500\nwrite_restart {model}.liquid",
        )
    tiled = f"read_restart {model}.liquid\nreplicate {copies} {copies} {copies}\nreset_timestep 0\n"
    return _run(folder, model, f"{start}{tiled}include parts/${{family}}.in\n{commands}", **options)


def _run(folder: Path, model: str, script: str, ranks: int = 1, threads: int = 1, **variables: str) -> Job:
    """With `variables` for its environment, it is conda-forge's LAMMPS, whose ranks can share a core."""
    (folder / "job.in").write_text(script + "\n")
    command, environment = lammps_command(CONDA_LAMMPS if variables else None, ranks)
    environment |= variables
    arguments = ["-in", "job.in", "-var", "model", model, "-var", "molecules", "216"]
    environment["OMP_NUM_THREADS"] = str(threads)
    for output in folder.glob("*.h5md"):
        output.unlink()
    memory, log = of_program([*command, *arguments], folder, environment)
    loops, ours = (
        list(map(float, re.findall(rf"{words} (\S+)", log))) for words in ("Loop time of", "Waterprint: took")
    )
    return Job(loops, ours, memory)
