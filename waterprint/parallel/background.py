"""Lets one job at a time go on beside its caller."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context


class Background:
    """Unless it `is_on`, a job is done at once."""

    def __init__(self, is_on: bool = False) -> None:
        self._pool = ThreadPoolExecutor(1, "waterprint-background") if is_on else None
        self._job: Future | None = None

    def run(self, job: Callable[[], object]) -> None:
        self.wait()
        if self._pool:
            self._job = self._pool.submit(copy_context().run, job)
        else:
            job()

    def wait(self) -> None:
        """For the last job, whose error is raised here."""
        job, self._job = self._job, None
        if job:
            job.result()
