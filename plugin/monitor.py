"""What the LAMMPS fix and the PLUMED action have in common: ranks, a log, a clock and a recording."""

from contextlib import suppress
from pathlib import Path
from time import perf_counter
from typing import Any

from waterprint.parallel.background import Background
from waterprint.parallel.ranks import Ranks
from waterprint.parallel.threads import default_threads
from waterprint.store.plan import Plan
from waterprint.store.recording import Recording

from .mpi_ranks import MpiRanks, SharedError


class Monitor:
    """Every rank has one, and all are called alike."""

    recording: Recording

    def __init__(self) -> None:
        self.ranks = Ranks()
        self.threads: int | None = None
        self.busy_time, self.background = 0.0, Background()
        self._log: list[str] = []

    def join_ranks(self, rank: int, size: int, world: int, gather: int, swap: int = 0) -> None:
        if size > 1:
            self.ranks, self.threads = MpiRanks(rank, size, world, gather, swap), 1

    def start(self, plan: Plan, path: Path | None, append: bool, stride: int, segment: int = 0) -> None:
        writing = self.background if self.ranks.size > 1 else None  # alone, the whole frame is one job
        self.recording = Recording(plan, path, append, self.say, stride, self.ranks, segment, writing)

    def handle(self, method: str, arguments: dict[str, Any]) -> Any:
        start = perf_counter()
        with default_threads(self.threads):
            self.background.wait()
            result = getattr(self, method)(**arguments)
        # Every rank must write PLUMED's log. This is also the last chance to hear of another's failure.
        log = self.ranks.broadcast(list(self._log))
        if self.ranks.rank:
            self._log = log
        self.busy_time += perf_counter() - start
        return result

    def fail(self, failure: BaseException, message: str) -> str:
        """The message that all ranks will stop with. The host may then exit without closing anything."""
        with suppress(Exception):
            self.close()
        if isinstance(self.ranks, MpiRanks) and not isinstance(failure, SharedError):
            return self.ranks.announce_failure(message)
        return message

    def close(self) -> None:
        try:
            self.background.wait()
        finally:
            if hasattr(self, "recording"):
                self.recording.close()

    def say(self, line: str) -> None:
        self._log.append(f"Waterprint: {line}\n")

    def take_log(self) -> str:
        return "".join([self._log.pop(0) for _ in range(len(self._log))])  # a job may be adding to it
