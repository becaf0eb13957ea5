import os
import signal
import subprocess
import sys
import warnings
from pathlib import Path

import lammps_runs
import pytest
import systems

from waterprint.commands.main import main

# A shell ignores Ctrl-C for its background jobs, and the programs that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
# Each of the hundreds of programs that tests start would spend 0.1 s on OpenBLAS's idle threads.
os.environ["OPENBLAS_NUM_THREADS"] = "1"


def folder_from(variable, reason):
    if not os.environ.get(variable):
        pytest.skip(f"{variable} does not name {reason}")
    return Path(os.environ[variable]).absolute()


@pytest.fixture(scope="session")
def samples():
    return folder_from("WATERPRINT_SAMPLES", "the folder of public sample files")


@pytest.fixture(scope="session")
def conda_hosts():
    return folder_from("WATERPRINT_HOSTS", "the conda-forge LAMMPS and PLUMED that `make hosts` installs")


@pytest.fixture
def ovito():
    pytest.importorskip("ovito", reason="OVITO needs the system's OpenGL libraries", exc_type=ImportError)


@pytest.fixture
def liquid():
    return systems.liquid()


@pytest.fixture(scope="session")
def small_run(tmp_path_factory):
    """The path of a real run, not to be changed: 216 molecules, 41 frames 0.05 ps apart, default settings."""
    folder = tmp_path_factory.mktemp("small_run")
    lammps_runs.run(folder, lammps_runs.WATER + "fix wp all waterprint 25 file run.h5md\nrun 1000")
    return folder / "run.h5md"


@pytest.fixture
def command(tmp_path):
    """Runs `waterprint` in tmp_path, and returns what it printed. If it `fails`, that is its one error."""

    def run(*arguments, fails=False):
        done = subprocess.run(
            [sys.executable, "-m", "waterprint", *map(str, arguments)],
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=300,
            env=os.environ | {"COLUMNS": "200"},
        )
        assert (done.returncode != 0) == fails, done.stdout + done.stderr
        assert "Traceback" not in done.stderr, done.stderr
        return done.stderr if fails else done.stdout

    return run


@pytest.fixture
def exit_of(monkeypatch):
    """Runs `waterprint` in this process, which spares the imports, and returns its error or 0."""

    def run(words):
        monkeypatch.setattr("sys.argv", ["waterprint", *words.split()])
        monkeypatch.setattr("warnings.formatwarning", warnings.formatwarning)
        with pytest.raises(SystemExit) as end:
            main()
        return end.value.code or 0

    return run


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="count a skipped test as a failure")


def pytest_collection_modifyitems(items):
    """The longest file starts first, so that the workers finish together."""
    items.sort(key=lambda item: item.path.name != "test_reproduction.py")


def pytest_sessionfinish(session):
    skipped = session.config.pluginmanager.get_plugin("terminalreporter").stats.get("skipped")
    if skipped and session.config.getoption("--no-skips"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
