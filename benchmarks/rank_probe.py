"""Loaded as `sitecustomize` into each rank. It records the last frame's time and bytes, and the memory."""

import importlib
import json
import re
from collections.abc import Callable
from pathlib import Path
from time import thread_time
from typing import Any

COSTS = {"seconds": 0.0, "writing": 0.0, "sent": 0.0}


def megabytes(field: str) -> float:
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1000


def clocked(owner: object, name: str, after: Callable[..., object]) -> None:
    """A thread's own clock is not misled by ranks that share a core."""
    method = getattr(owner, name)

    def timed(*arguments: Any, **keywords: Any) -> Any:
        start, result = thread_time(), method(*arguments, **keywords)
        after(thread_time() - start, *arguments)
        return result

    setattr(owner, name, timed)


def handled(seconds: float, monitor: Any, method: str, _: object) -> None:
    COSTS["seconds"] += seconds
    if method == "start_run":
        COSTS.update(dict.fromkeys(COSTS, 0.0))
    if method == "end_run":
        costs = COSTS | {"megabytes": megabytes("VmHWM") - BEFORE}
        Path(f"rank{monitor.ranks.rank}.json").write_text(json.dumps(costs))


def exchanged(seconds: float, _: object, own: bytes, *__: object) -> None:
    COSTS["seconds"] -= seconds
    COSTS["sent"] += len(own)


def written(seconds: float, *_: object) -> None:
    COSTS["seconds"] -= seconds
    COSTS["writing"] += seconds


def imported(_: float, name: str, *__: object) -> None:
    """Waterprint is not on the path until the plugin starts."""
    if name != ".lammps.fix":
        return
    from waterprint.plugin.monitor import Monitor
    from waterprint.plugin.mpi_ranks import MpiRanks
    from waterprint.store.recording import Recording

    clocked(Monitor, "handle", handled)
    clocked(MpiRanks, "_received", exchanged)
    clocked(MpiRanks, "_swapped", exchanged)
    clocked(Recording, "_write", written)


if __name__ == "sitecustomize":
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    BEFORE = megabytes("VmRSS")
    clocked(importlib, "import_module", imported)
