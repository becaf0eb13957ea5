"""Peak resident memory, of a call or of other processes."""

import ctypes
import re
import subprocess
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from typing import Any

import psutil

# A child's peak starts from its parent's size, so a small parent stands between.
LAUNCHER = (
    "import resource, subprocess, sys; code = subprocess.call(sys.argv[1:]); "
    "print('\\n', resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss); sys.exit(code)"
)


@dataclass(frozen=True)
class Memory:
    megabytes: float
    added: bool = False  # to the benchmark's own process; otherwise it is all of the largest process

    def __str__(self) -> str:
        return f"{'+' if self.added else ''}{self.megabytes:.{int(self.megabytes < 10)}f} MB"


def added_by(call: Callable[[], Any]) -> tuple[Memory, Any]:
    """What a call adds to this process at its peak, and its result."""
    ctypes.CDLL(None).malloc_trim(0)  # or it would reuse pages that already count
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = _peak_of("self")
    result = call()
    return Memory(max(_peak_of("self") - before, 0), added=True), result


def of_workers(call: Callable[[], Any]) -> tuple[Memory, Any]:
    """The peak of the largest child process during a call, and its result."""
    done = Event()

    def watch() -> float:
        peak = 0.0
        while not done.wait(0.5):
            for child in psutil.Process().children(recursive=True):
                with suppress(OSError):
                    peak = max(peak, _peak_of(child.pid))
        return peak

    with ThreadPoolExecutor(1) as watcher:
        peak = watcher.submit(watch)
        try:
            result = call()
        finally:
            done.set()
    return Memory(peak.result()), result


def of_program(
    command: Sequence[str | Path], folder: Path, environment: dict[str, str]
) -> tuple[Memory, str]:
    """Run a program to its end. Returns the peak of its largest process, and what it printed."""
    done = subprocess.run(
        [sys.executable, "-I", "-S", "-c", LAUNCHER, *command],
        cwd=folder,
        env=environment,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise RuntimeError(done.stdout + done.stderr)
    return Memory(int(done.stdout.split()[-1]) * 1024 / 1e6), done.stdout


def _peak_of(process: int | str) -> float:
    """In MB; 0 for a process that has ended."""
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text())
    return int(found[1]) * 1024 / 1e6 if found else 0.0
