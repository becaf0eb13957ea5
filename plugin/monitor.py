"""What the LAMMPS fix and the PLUMED action have in common: ranks, a log, a clock and a file."""

from pathlib import Path
from time import perf_counter
from typing import Any

from waterprint.locks import locked
from waterprint.parallel.ranks import Ranks
from waterprint.parallel.threads import default_threads
from waterprint.store import layout
from waterprint.store.header import Header
from waterprint.store.record import measure
from waterprint.store.recorder import Recorder
from waterprint.store.writer import Record
from waterprint.system.frame import Frame

from .mpi_ranks import MpiRanks, SharedError


class Monitor:
    """Every rank has one, and all are called alike. Only rank 0's has a recorder."""

    def __init__(self) -> None:
        self.ranks = Ranks()
        self.recorder: Recorder | None = None
        self.threads: int | None = None
        self.stride = 1
        self.busy_time = 0.0
        self._log: list[str] = []
        self._latest_step: int | None = None
        self._went_back = False

    def join_ranks(self, rank: int, size: int, world: int, gather: int) -> None:
        if size > 1:
            self.ranks, self.threads = MpiRanks(rank, size, world, gather), 1

    def prepare_file(self, path: Path, append: bool, segment: int = 0) -> None:
        """Nothing is written yet, but a path that will not do is refused at once."""
        if self.ranks.rank == 0:
            with locked(path):
                self.recorder = Recorder(path, append, self.say, segment)

    def handle(self, method: str, arguments: dict[str, Any]) -> Any:
        start = perf_counter()
        with default_threads(self.threads):
            result = getattr(self, method)(**arguments)
        # Every rank must write PLUMED's log. This is also the last chance to hear of another's failure.
        self._log = self.ranks.gather(self._log)[0]
        self.busy_time += perf_counter() - start
        return result

    def fail(self, failure: BaseException, message: str) -> str:
        """The message that all ranks will stop with. The host may then exit without closing anything."""
        self.close()
        if isinstance(self.ranks, MpiRanks) and not isinstance(failure, SharedError):
            return self.ranks.announce_failure(message)
        return message

    def close(self) -> None:
        if self.recorder:
            self.recorder.close()

    def say(self, line: str) -> None:
        self._log.append(f"Waterprint: {line}\n")

    def take_log(self) -> str:
        text, self._log = "".join(self._log), []
        return text

    def note_step(self, step: int) -> None:
        self._went_back |= self._latest_step is not None and step < self._latest_step
        self._latest_step = step

    def header_to_continue(self) -> Header | None:
        return self.ranks.gather(self.recorder and self.recorder.header_to_continue())[0]

    def measure(self, frame: Frame, header: Header, to_store: bool = True) -> Record:
        return measure(frame, header, self.ranks, with_soap=to_store and self._on_stride(frame))

    def store(self, frame: Frame, header: Header, record: Record) -> None:
        """A frame between strides is not stored, but it does settle which file the next one goes to."""
        self.note_step(int(record[layout.STEP]))
        if self.recorder:
            self.recorder.begin(header, frame, record, self._went_back)
            if self._on_stride(frame):
                self.recorder.add(record)
        self._went_back = False

    def _on_stride(self, frame: Frame) -> bool:
        return frame.step is not None and frame.step % self.stride == 0
