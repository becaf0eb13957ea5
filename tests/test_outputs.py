"""No command loses a file, and a run in several files is never taken for its first."""

import errno
import shutil
import signal
import subprocess
import sys

import h5py
import lammps_runs
import numpy as np
import pytest
import systems
from lammps_runs import MW
from test_lammps import FIX
from test_lammps_restarts import frame_count, wait_for
from test_plumed import shaken

import waterprint as wp
from waterprint.locks import locked
from waterprint.outputs import output_file, output_folder

WRITERS = {
    "export": "-o out/table.csv",
    "report": "-o out/page.html --no-figures",
    "persistence": "-o out -j 1",
    "compare": "other.h5md -o out --only descriptors rdf",
    "imbalance": "-o out --only pairs --gap 0",
    "surface": "-o out",
    "structure": "-o out --only sq",
    "profile": "-o out -d d5",
}


@pytest.fixture(scope="module")
def films(tmp_path_factory):
    folder = tmp_path_factory.mktemp("films")
    frames = shaken(systems.slab(), 24)
    for name, own in {"run": frames[:12], "other": frames[12:]}.items():
        systems.write_run(folder / f"{name}.h5md", own, ["q_tet", "d5"], soap_sample=0)
    return folder


@pytest.mark.parametrize("name", WRITERS)
def test_a_command_keeps_what_is_in_its_way(films, exit_of, tmp_path, monkeypatch, name):
    monkeypatch.chdir(shutil.copytree(films, tmp_path / "work"))
    words, out = f"{name} run.h5md {WRITERS[name]}", tmp_path / "work/out"
    out.write_text("a file")
    with monkeypatch.context() as patch:
        patch.setattr(wp.Run, "frame", None)  # so that any work fails
        assert "cannot" in exit_of(words)
    out.unlink()
    out.mkdir()
    assert not exit_of(words)
    written = sorted(out.glob("[!.]*"))
    for path in [*written, out / "notes.txt"]:
        path.write_text(f"my {path.name}")
    assert not exit_of(words)
    kept = [path.read_bytes() for path in out.rglob("[!.]*") if path.is_file()]
    assert all(f"my {path.name}".encode() in kept for path in written)
    assert not any(path.read_bytes().startswith(b"my ") for path in written)
    assert (out / "notes.txt").read_text() == "my notes.txt"


def test_a_failure_leaves_the_earlier_results_and_nothing_else(tmp_path):
    for attempt in ("first", "second"):
        try:
            with output_file(tmp_path / "a.csv") as file, output_folder(tmp_path / "out", "kind") as folder:
                file.write_text(attempt)
                (folder / f"{attempt}.csv").write_text(attempt)
                if attempt == "second":
                    raise KeyboardInterrupt
        except KeyboardInterrupt:
            pass
    left = {path.name: path.read_text() for path in tmp_path.rglob("*") if path.is_file()}
    assert left == {"a.csv": "first", "first.csv": "first", ".kind.files": "first.csv"}


def test_results_of_other_options_do_not_mix_and_the_same_make_no_backup(tmp_path):
    for names in (["a", "b"], ["a"], ["a"]):
        with output_folder(tmp_path, "kind") as folder:
            for name in names:
                (folder / name).write_text(name)
    found = sorted(str(path.relative_to(tmp_path)) for path in tmp_path.rglob("[!.]*"))
    assert found == ["a", "bak1", "bak1/a", "bak1/b"]


@pytest.mark.parametrize("words", ["analyze RUN -o link.h5md", "export RUN -o link.csv"])
def test_a_second_writer_is_refused_through_a_link(small_run, tmp_path, command, words):
    (tmp_path / words.split()[-1]).symlink_to("real")
    with locked(tmp_path / "real"):
        assert "being written by another run" in command(
            *words.replace("RUN", str(small_run)).split(), fails=True
        )
    assert not (tmp_path / "real").exists()


@pytest.mark.parametrize("number", [errno.ENOSYS, errno.ENOLCK, 524])
def test_a_file_system_with_no_flock(small_run, tmp_path, command, monkeypatch, number):
    (tmp_path / "no.cpp").write_text(
        f'#include <cerrno>\nextern "C" int flock(int, int) {{ errno = {number}; return -1; }}'
    )
    subprocess.run(["c++", "-shared", "-fPIC", "no.cpp", "-o", "no.so"], cwd=tmp_path, check=True)
    monkeypatch.setenv("LD_PRELOAD", str(tmp_path / "no.so"))
    if number == errno.ENOLCK:  # the plugin and SOAP's basis are built there too
        monkeypatch.setenv("WATERPRINT_CACHE", str(tmp_path / "cache"))
        lammps_runs.run(tmp_path, f"{MW}{FIX}\nrun 10")
    program = """
import pytest, waterprint as wp, waterprint.locks
from waterprint.postproc.topology import run_images
waterprint.locks.LEASE = 1.0
with wp.record("out.h5md", ["d5"], soap_sample=0) as output:
    output.append(next(wp.read(sys.argv[1])))
    assert wp.open("out.h5md").state == "live"
    with pytest.raises(wp.WaterprintError, match="being written by another run"):
        wp.record("out.h5md")
assert (wp.open("out.h5md").state, len(wp.open("out.h5md"))) == ("closed", 1)
run_images("out.h5md")
"""
    subprocess.run([sys.executable, "-c", f"import sys{program}", small_run], cwd=tmp_path, check=True)


def test_a_run_in_parts(tmp_path, command, exit_of, monkeypatch):
    script = f"{MW}{FIX}\nrun 20\nreset_timestep 0\nrun 100000000"
    with lammps_runs.start(tmp_path, script) as process:
        wait_for(lambda: (tmp_path / "run.2.h5md").exists() and frame_count(tmp_path / "run.2.h5md") > 5)
        process.send_signal(signal.SIGKILL)
    first, second = (wp.open(tmp_path / name)["d5"][:] for name in ("run.h5md", "run.2.h5md"))
    assert "run.2.h5md" in command("info", "run.h5md")
    assert f"run.2.h5md is an ordinary file of {len(second)} frames" in command("repair", "run.h5md")
    h5py.File(tmp_path / "run.2.h5md").close()
    command("report", "run.h5md", "-o", "page.html", "-d", "d5", "--no-figures", "--stop", 3)
    assert "run.2.h5md" in (tmp_path / "page.html").read_text()
    monkeypatch.chdir(tmp_path)
    for name in ("imbalance", "persistence", "surface", "compare run.2.h5md", "export -o a.csv"):
        words = f"{name} run.h5md"
        assert "--part" in exit_of(words)
    np.testing.assert_array_equal(wp.open(tmp_path / "run.h5md", part=2)["d5"], second)
    with wp.open(tmp_path / "run.h5md", part="all") as pooled:
        np.testing.assert_array_equal(pooled["d5"], np.vstack([first, second]))
        assert (np.diff(pooled.steps) == 10).all()
