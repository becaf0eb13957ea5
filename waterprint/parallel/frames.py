"""The map over frames: in this process, on local workers, or on a Dask cluster."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sized
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import islice
from time import perf_counter, process_time
from typing import Annotated, Any, TypeVar

from cyclopts import Parameter

from ..bounds import bounded, check_bounds
from ..errors import WaterprintError
from .pools import Pool, dask_pool, local_pool
from .threads import core_count, default_threads

Item = TypeVar("Item")
Result = TypeVar("Result")

WORKER_START = 0.7  # s, to start a Python process and import the package
LONGEST_WARM_UP = 3.0  # s that a first call may spend on imports and tables
BATCH_SECONDS = 2.0  # long beside a task's overhead, short beside a run
LARGEST_BATCH = 48


@Parameter(name="*", group="Parallel work")
@dataclass(frozen=True, kw_only=True)
class Parallel:
    """Where the work on frames is done. In Python, `scheduler` may also be a Client.

    Parameters
    ----------
    workers
        Local worker processes; 1 works in this process. By default, one for each core if that saves time.
    scheduler
        A Dask scheduler's address, such as `tcp://node1:8786`.
    progress
        Show a progress bar on a terminal.
    """

    workers: Annotated[int | None, Parameter(alias="-j")] = bounded(None, 1, 4096)
    scheduler: str | None = None
    progress: bool = True

    def __post_init__(self) -> None:
        check_bounds(self)
        if self.workers is not None and self.scheduler is not None:
            raise WaterprintError("give workers or a scheduler, not both: a Dask cluster has its own workers")


def map_frames(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    parallel: Parallel | None = None,
    *,
    label: str = "Frames",
    total: int | None = None,
) -> Generator[Result, None, None]:
    """Apply a function to each frame, here or on workers, holding only a few frames and results at a time.

    Parameters
    ----------
    function, items
        Both travel to workers by cloudpickle, so a script needs no `__main__` guard.
    parallel : Parallel, optional
        By default the work starts in this process, and moves to local workers if that will save time.
    label : str
        For the progress bar.
    total : int, optional
        The number of items, where they have no length.

    Yields
    ------
    result
        `function(item)`, in order. The results before a WaterprintError come before it is raised.

    Examples
    --------
    >>> list(map_frames(lambda frame: wp.describe(frame, ["lsi"])["lsi"].max(), wp.read("md.xtc")))
    """
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    parallel = parallel or Parallel()
    if total is None and isinstance(items, Sized):
        total = len(items)
    console = Console(stderr=True)
    bar = Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=not (parallel.progress and (console.is_terminal or console.is_jupyter)),
    )
    with bar, closing(_results(function, iter(items), parallel, total)) as results:
        task = bar.add_task(label, total=total)
        for result in results:
            bar.advance(task)
            yield result


def _results(
    function: Callable[[Item], Result], items: Iterator[Item], parallel: Parallel, total: int | None
) -> Generator[Result, None, None]:
    if parallel.scheduler is not None:
        pool = dask_pool(parallel.scheduler, partial(_work, function))
    else:
        workers = parallel.workers or core_count()
        if workers == 1:
            yield from map(function, items)
            return
        if parallel.workers is None:
            done = yield from _until_workers_pay(function, items, workers, total)
            if done is None:
                return
            total = total and total - done
        pool = local_pool(min(workers, total or workers), partial(_work, function))
    with pool as started:
        yield from _in_batches(items, started, total)


def _until_workers_pay(
    function: Callable[[Item], Result], items: Iterator[Item], workers: int, total: int | None
) -> Generator[Result, None, int | None]:
    """Work here, where kernels use threads. Returns the count done once workers would be faster, or None."""
    warm_up = gain = 0.0
    for done, item in enumerate(items, 1):
        wall, cpu = perf_counter(), process_time()
        result = function(item)
        wall, cpu = perf_counter() - wall, process_time() - cpu
        yield result
        left = done if total is None else total - done
        if done == 1:  # every worker pays for its own imports and tables
            warm_up = min(wall, LONGEST_WARM_UP)
            wall, cpu = wall - warm_up, max(cpu - warm_up, 0)
        gain += wall - cpu / workers
        if left > 1 and gain / max(done - 1, 1) * left > 2 * (WORKER_START + warm_up):
            return done
    return None


def _in_batches(items: Iterator[Item], pool: Pool, left: int | None) -> Iterator[Any]:
    pending: deque[Callable[[], Any]] = deque()
    size, unreadable = 1, None
    try:
        while True:
            window = pool.window()
            while len(pending) < window and unreadable is None:
                # Batches shrink towards the end, so that the workers finish together.
                count = size if left is None else min(size, max(left // window, 1))
                batch, unreadable = _until_error(islice(items, count))
                if not batch:
                    break
                pending.append(pool.submit(batch))
                left = left and left - len(batch)
            if not pending:
                break
            results, error, seconds = pending.popleft()()
            yield from results
            if error is not None:
                raise error
            size = min(round(BATCH_SECONDS * len(results) / (seconds + 1e-6)) or 1, LARGEST_BATCH)
    finally:
        # Dask drops a task once nothing refers to it. Cancelling would hang loky's shutdown.
        pending.clear()
    if unreadable is not None:
        raise unreadable


def _until_error(values: Iterator[Item]) -> tuple[list[Item], WaterprintError | None]:
    taken: list[Item] = []
    try:
        for value in values:
            taken.append(value)
    except WaterprintError as error:
        return taken, error
    return taken, None


def _work(
    function: Callable[[Item], Result], batch: list[Item]
) -> tuple[list[Result], WaterprintError | None, float]:
    start = perf_counter()
    with default_threads(1):
        results, error = _until_error(map(function, batch))
    return results, error, perf_counter() - start
