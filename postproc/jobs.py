"""Runs commands side by side, each after those that it needs, and remembers which are done."""

import shlex
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from contextlib import suppress
from dataclasses import dataclass
from graphlib import TopologicalSorter
from hashlib import sha256
from os import environ
from pathlib import Path

import psutil

from waterprint.errors import WaterprintError

RECORDS = "jobs"  # the folder of their logs, and of a mark for each that is done


@dataclass(frozen=True, eq=False)
class Job:
    """One `waterprint` command. Its `output` names it, and is relative to the folder that all jobs run in."""

    output: str
    words: Sequence[object]
    seconds: float  # expected, on one core
    megabytes: float = 5
    needs: Sequence["Job"] = ()
    most_cores: int = 1
    late_words: Callable[[Path], Sequence[object]] = lambda _: ()  # from the results of `needs`

    def command(self, folder: Path) -> list[str]:
        return [*map(str, [*self.words, *self.late_words(folder)]), "-o", self.output]

    def record(self, folder: Path, kind: str) -> Path:
        return folder / RECORDS / f"{self.output.replace('/', '-')}.{kind}"

    @property
    def fingerprint(self) -> str:
        """Changes with this command, or with any that it rests on."""
        return sha256(repr([self.words, [job.fingerprint for job in self.needs]]).encode()).hexdigest()

    def is_done(self, folder: Path) -> bool:
        mark = self.record(folder, "done")
        return mark.exists() and mark.read_text() == self.fingerprint and (folder / self.output).exists()


def with_needs(jobs: Iterable[Job]) -> list[Job]:
    """Each job once, after all that it needs."""
    return list({job.output: job for last in jobs for job in [*with_needs(last.needs), last]}.values())


def remaining(jobs: Iterable[Job], folder: Path) -> list[Job]:
    """Those that are not done, or that rest on one that is not."""
    return [job for job in with_needs(jobs) if not all(step.is_done(folder) for step in with_needs([job]))]


def cores_for(job: Job, jobs: Sequence[Job], cores: int) -> int:
    """A job's share of the cores is its share of the work."""
    return max(1, min(job.most_cores, int(cores * job.seconds / sum(other.seconds for other in jobs))))


def time_to_end(jobs: Sequence[Job], cores: int) -> dict[str, float]:
    """For each job, the seconds from its start to the end of the longest chain that waits for it."""
    chains: dict[str, float] = {}
    for job in reversed(jobs):
        after = [chains[other.output] for other in jobs if any(n.output == job.output for n in other.needs)]
        chains[job.output] = job.seconds / cores_for(job, jobs, cores) + max(after, default=0)
    return chains


def run_jobs(jobs: Sequence[Job], folder: Path, cores: int) -> None:
    """The longest chains start first. After a failure or an interrupt, nothing is left running."""
    chains, by_name = time_to_end(jobs, cores), {job.output: job for job in jobs}
    order = TopologicalSorter(
        {job.output: [n.output for n in job.needs if n.output in by_name] for job in jobs}
    )
    order.prepare()
    (folder / RECORDS).mkdir(exist_ok=True)
    for job in jobs:
        job.record(folder, "done").unlink(missing_ok=True)
    ready: list[str] = []
    running: dict[Future, tuple[Job, subprocess.Popen, float]] = {}
    with ThreadPoolExecutor(cores) as waiters:
        try:
            for number in range(1, len(jobs) + 1):
                ready = sorted([*ready, *order.get_ready()], key=lambda name: -chains[name])
                for job in [by_name[name] for name in ready]:
                    share = cores_for(job, jobs, cores)
                    if (
                        share + sum(cores_for(other, jobs, cores) for other, _, _ in running.values())
                        <= cores
                    ):
                        child = _start(job, folder, share)
                        running[waiters.submit(child.wait)] = job, child, time.monotonic()
                        ready.remove(job.output)
                job, child, started = running.pop(next(as_completed(running)))
                _finish(job, folder, child.returncode)
                order.done(job.output)
                print(
                    f"[{number}/{len(jobs)}] {job.output}, in {time.monotonic() - started:.0f} s", flush=True
                )
        finally:
            for _, child, _ in running.values():
                _stop(child)


def _start(job: Job, folder: Path, cores: int) -> subprocess.Popen:
    command = job.command(folder) + (["--ranks", str(cores)] if job.words[0] == "simulate" else [])
    with job.record(folder, "log").open("w") as log:
        print("waterprint", shlex.join(command), file=log, flush=True)
        return subprocess.Popen(
            [sys.executable, "-m", "waterprint", *command],
            cwd=folder,
            env=environ | {"OMP_NUM_THREADS": str(cores), "OPENBLAS_NUM_THREADS": str(cores)},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )


def _stop(child: subprocess.Popen) -> None:
    """With its own children, such as LAMMPS."""
    with suppress(psutil.NoSuchProcess):
        for process in psutil.Process(child.pid).children(recursive=True):
            process.terminate()
    child.terminate()
    child.wait()


def _finish(job: Job, folder: Path, status: int) -> None:
    if status:
        log = job.record(folder, "log")
        cause = log.read_text(errors="replace").partition("waterprint: error: ")[2].partition("\n")[0]
        raise WaterprintError(f"{job.output} failed: {cause or f'exit status {status}'}. Its log is {log}")
    job.record(folder, "done").write_text(job.fingerprint)
