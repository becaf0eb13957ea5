"""`waterprint simulate`: runs one of the inputs in a child LAMMPS, and reports what it measured."""

import os
import re
import subprocess
from collections import deque
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from waterprint.bounds import checked
from waterprint.commands.options import Output
from waterprint.errors import WaterprintError
from waterprint.outputs import output_file, working_folder
from waterprint.parallel.threads import thread_count
from waterprint.tables import write_csv

from ..lammps.launch import MOST_RANKS, lammps_command
from .averages import average_table, averages
from .settings import SCRIPT, Simulation, is_prepared, prepare, read_variables

MOLECULES_PER_RANK = 100  # with fewer, a rank mostly talks to its neighbours
PLAN = re.compile(r"Recording every \d+ steps of (\S+) fs, from step (\d+) to (\d+)")
THERMO = re.compile(r" *(\d+) +(\S+)(?: +[-+.\de]+){3} *$")


def simulate(
    simulation: Simulation | None = None,
    *,
    output: Output = None,
    resume: Annotated[bool, Parameter(negative=())] = False,
    ranks: int | None = None,
) -> None:
    """Run a water model as bulk, slab, ice or both phases, and record it to run.h5md in a new folder.

    Parameters
    ----------
    output
        The folder; by default, one named after the model and the system.
    resume
        Go on from the folder's checkpoint, if it has one. A longer --duration extends the run.
    ranks
        MPI ranks; by default, one for each idle core that the system is large enough to use.
    """
    given = (simulation or Simulation()).variables()
    if ranks is not None:
        checked("ranks", ranks, 1, MOST_RANKS)
    folder = output or Path(f"{given.get('model', 'tip4p-2005')}-{given.get('system', 'bulk')}")
    with working_folder(folder, is_prepared(folder)):
        begun = prepare(folder, given, resume)
        _run(folder, begun, ranks or _useful_ranks(folder))
    found = averages(folder / "run.series")
    with output_file(folder / "run.csv") as draft:
        write_csv(draft, average_table(found))
    print(*found, f"Frames are in {folder / 'run.h5md'}", sep="\n")


def _useful_ranks(folder: Path) -> int:
    settings = read_variables(folder / "parts/settings.in") | read_variables(folder / SCRIPT)
    ranks = min(thread_count(), int(settings["molecules"]) // MOLECULES_PER_RANK)
    # Ranks spin while they wait, so one that shares a core slows the run twentyfold.
    return max(min(ranks, _idle_cores()), 1) if ranks > 1 else 1


def _idle_cores() -> int:
    import psutil

    loads = psutil.cpu_percent(0.3, percpu=True)
    allowed = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else range(len(loads))
    return round(len(allowed) - sum(load for core, load in enumerate(loads) if core in allowed) / 100)


def _run(folder: Path, resume: bool, ranks: int) -> None:
    command, environment = lammps_command(ranks=ranks)
    arguments = ["-in", SCRIPT, "-log", "none", "-nonbuf", "-var", "resume", "yes" if resume else "no"]
    with subprocess.Popen(
        [*command, *arguments],
        cwd=folder,
        env=environment | {"OMP_NUM_THREADS": "1"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    ) as child:
        assert child.stdout is not None
        try:
            last_lines = _follow(child.stdout)
        except KeyboardInterrupt:
            child.terminate()
            raise WaterprintError("interrupted: add --resume to go on from the last checkpoint") from None
    if child.returncode:
        cause = next((line for line in last_lines if "ERROR" in line), f"exit status {child.returncode}")
        raise WaterprintError(f"LAMMPS stopped: {cause.strip()}\nIts log is {folder / 'run.log'}")


def _follow(output: Iterable[str]) -> deque[str]:
    """Turn LAMMPS's output into a progress bar, and return its last lines."""
    from rich.console import Console
    from rich.progress import Progress, TextColumn

    console = Console(stderr=True)
    columns = [*Progress.get_default_columns(), TextColumn("{task.fields[state]}")]
    last_lines: deque[str] = deque(maxlen=200)
    plan = None
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Preparing", total=None, state="")
        for line in output:
            last_lines.append(line)
            if plan is None:
                plan = PLAN.match(line)
            elif thermo := THERMO.match(line):
                step, (timestep, first, last) = int(thermo[1]), map(float, plan.groups())
                bar.update(
                    task,
                    description="Equilibrating" if step < first else "Recording",
                    completed=step,
                    total=last,
                    state=f"{step * timestep / 1000:.1f} ps, {float(thermo[2]):.0f} K",
                )
    return last_lines
