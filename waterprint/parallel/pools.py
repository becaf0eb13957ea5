"""Worker processes for the map over frames: on this machine, or on a Dask cluster."""

import os
import pickle
import signal
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from threading import Thread
from time import sleep
from typing import Any
from uuid import uuid4

from ..errors import WaterprintError

# Batches in flight for each worker, so that none waits for its next.
LOCAL_BATCHES, DASK_BATCHES = 2, 3
ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")

Task = Callable[[], Any]
_function = b""  # in a local worker, pickled


@dataclass(frozen=True)
class Pool:
    """Workers that have been sent a function once. Each batch gets a copy of its own."""

    submit: Callable[[Any], Task]  # starts it on a batch, and returns a way to wait for the result
    window: Callable[[], int]  # the batches to keep in flight; a cluster grows and shrinks


@contextmanager
def local_pool(workers: int, function: Callable[[Any], Any]) -> Iterator[Pool]:
    # Unlike multiprocessing, loky neither forks a threaded process nor runs the main script again.
    from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor
    from joblib.externals.loky.backend.reduction import dumps

    executor = ProcessPoolExecutor(
        workers, env=ONE_THREAD, initializer=_start_worker, initargs=(os.getpid(), bytes(dumps(function)))
    )
    newest: deque[Any] = deque(maxlen=1)

    def submit(batch: Any) -> Task:
        newest.append(executor.submit(_call_kept, batch))
        return newest[0].result

    try:
        yield Pool(submit, lambda: LOCAL_BATCHES * workers)
    except BrokenProcessPool as error:
        raise WaterprintError(
            "a worker process died, most likely for lack of memory: try fewer with --workers"
        ) from error
    finally:
        # Loky fails to kill its workers cleanly until it has queued every task; its queue holds our window.
        while newest and not (newest[0].running() or newest[0].done()):
            sleep(0.001)
        executor.shutdown(kill_workers=True)


def _call_kept(batch: Any) -> Any:
    return pickle.loads(_function)(batch)


def _start_worker(parent: int, function: bytes) -> None:
    """Leave Ctrl-C to the parent, and do not outlive it if it is killed."""
    global _function
    _function = function

    def watch() -> None:
        while os.getppid() == parent:
            sleep(1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=watch, daemon=True).start()


def _call_pickled(plugin: str, batch: bytes) -> bytes:
    from distributed import get_worker
    from distributed.protocol.pickle import dumps

    return dumps(pickle.loads(get_worker().plugins[plugin].function)(pickle.loads(batch)))


@contextmanager
def dask_pool(scheduler: Any, function: Callable[[Any], Any]) -> Iterator[Pool]:
    try:
        from distributed import Client, KilledWorker, WorkerPlugin
        from distributed.comm import resolve_address
        from distributed.protocol.pickle import dumps
    except ImportError:
        raise WaterprintError("a scheduler needs Dask: pip install 'waterprint[dask]'") from None

    try:
        client = scheduler
        if not isinstance(client, Client):
            resolve_address(scheduler)  # a Client that fails on its address leaves a traceback behind
            client = Client(scheduler, set_as_default=False)
    except (OSError, ValueError):
        raise WaterprintError(
            f"cannot reach a Dask scheduler at {scheduler}: is one running, at an address like tcp://node1:8786?"
        ) from None

    def submit(batch: Any) -> Task:
        # As plain bytes, which neither the scheduler nor the worker spends time looking into.
        future = client.submit(_call_pickled, name, dumps(batch), key=f"waterprint-{uuid4().hex}")
        return lambda: pickle.loads(future.result())

    # A plugin reaches every worker once, those that join later too.
    name, plugin = f"waterprint-{uuid4().hex}", WorkerPlugin()
    plugin.function = dumps(function)
    client.register_plugin(plugin, name)
    try:
        yield Pool(submit, lambda: DASK_BATCHES * (sum(client.nthreads().values()) or 1))
    except KilledWorker as error:
        raise WaterprintError(
            "several Dask workers died on the same frames, most likely for lack of memory: give each more"
        ) from error
    finally:
        with suppress(OSError, ValueError, KeyError):  # a worker may be gone, or only just joining
            client.unregister_worker_plugin(name)
        if client is not scheduler:
            client.close()
