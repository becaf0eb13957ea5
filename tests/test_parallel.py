import os
import subprocess
import sys
import time
from itertools import count, islice

import pytest

from waterprint import WaterprintError
from waterprint.parallel import Parallel, map_frames, pools
from waterprint.parallel import frames as parallel
from waterprint.parallel.threads import thread_count

pytestmark = pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")


def test_workers_keep_the_order_on_one_thread_each_and_read_little_ahead():
    items = count()
    results = map_frames(lambda item: (item, os.getpid(), thread_count()), items, Parallel(workers=2))
    numbers, processes, threads = zip(*islice(results, 2000), strict=True)
    results.close()
    assert list(numbers) == list(range(2000))
    assert os.getpid() not in processes
    assert set(threads) == {1}
    assert next(items) <= 2000 + 2 * pools.LOCAL_BATCHES * parallel.LARGEST_BATCH


def test_by_default_workers_start_only_where_they_pay(monkeypatch):
    monkeypatch.setattr(parallel, "core_count", lambda: 2)
    assert set(map_frames(lambda _: os.getpid(), range(10))) == {os.getpid()}
    results = map_frames(lambda item: time.sleep(0.01) or (item, os.getpid()), range(10**6))
    numbers, processes = zip(*islice(results, 6), strict=True)
    results.close()
    assert numbers == tuple(range(6))
    assert processes[0] == os.getpid() != processes[-1]


@pytest.mark.parametrize("in_items", [False, True])
def test_results_before_an_error_arrive(in_items):
    def checked(item):
        if item == 50:
            raise WaterprintError("bad frame")
        return item

    function, items = (abs, map(checked, count())) if in_items else (checked, count())
    done = []
    with pytest.raises(WaterprintError, match="bad frame"):
        done.extend(map_frames(function, items, Parallel(workers=2)))
    assert done == list(range(50))


def test_a_malformed_address_is_a_clear_error():
    with pytest.raises(WaterprintError, match="cannot reach a Dask scheduler"):
        list(map_frames(abs, [1], Parallel(scheduler="no-such-scheme://")))


def test_a_dead_local_worker_is_a_clear_error():
    with pytest.raises(WaterprintError, match="worker process died"):
        list(map_frames(os._exit, [1, 1], Parallel(workers=2)))


def test_a_script_needs_no_main_guard(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "from waterprint.parallel import Parallel, map_frames\n"
        "print('started')\n"
        "def double(item): return 2 * item\n"
        "print(list(map_frames(double, range(3), Parallel(workers=2))))\n"
    )
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == ("started\n[0, 2, 4]\n", "")


@pytest.mark.parametrize("options", [{"workers": 0}, {"workers": 2, "scheduler": "any"}])
def test_bad_options(options):
    with pytest.raises(WaterprintError, match="workers"):
        Parallel(**options)
