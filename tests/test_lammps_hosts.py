"""Building the plugin for other LAMMPS programs, and loading it into the wrong one."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from lammps_runs import MW, prepare, run
from test_lammps import FIX

import waterprint as wp
from waterprint.plugin.lammps.build import wheel_folder


@pytest.mark.parametrize("ranks", [1, 2])
def test_conda_forges_lammps_stores_the_same(tmp_path, conda_hosts, ranks):
    run(tmp_path, f"{MW}{FIX.replace('run.', 'wheel.')}\nrun 10")
    (tmp_path / "sitecustomize.py").write_text("import _ctypes, os; print(os.__file__, _ctypes, flush=True)")
    host, path = str(conda_hosts / "lammps/bin/lmp"), {"PYTHONPATH": str(tmp_path)}
    output = run(tmp_path, f"{MW}{FIX}\nrun 10", host=host, ranks=ranks, env=path)
    assert "<module '_ctypes'" in output
    assert f"{sys.base_prefix}/lib/python3" not in output  # its libpython must keep to its own modules
    assert "h5py is running against" not in output  # this host links an HDF5 of its own
    stored = wp.open(tmp_path / "run.h5md")
    assert stored.state == "closed"
    np.testing.assert_allclose(stored["d_ice"], wp.open(tmp_path / "wheel.h5md")["d_ice"], atol=1e-5)


def test_a_plugin_in_the_wrong_lammps_names_the_cure(tmp_path, conda_hosts, command):
    prepare(tmp_path)
    plugin = command("plugin-path", "lammps", "--host", f"{sys.prefix}/bin/lmp").strip()
    script = f"plugin load {plugin}\n{MW}{FIX}\n"
    done = subprocess.run(
        [conda_hosts / "lammps/bin/lmp"], input=script, cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 1
    assert "with MPICH and 32-bit ids, and this is LAMMPS 20250722 with Open MPI" in done.stderr
    assert "waterprint plugin-path lammps --host" in done.stderr


def test_building_against_a_source_tree(tmp_path, command):
    source = shutil.copytree(wheel_folder() / "include/lammps", tmp_path / "tree/src")
    arguments = ["plugin-path", "lammps", "--host", f"{sys.prefix}/bin/lmp", "--source", "tree"]
    assert "not a LAMMPS source tree" in command(*arguments, fails=True)
    (source / "version.h").write_text('#define LAMMPS_VERSION "2 Aug 2023"\n')
    assert "holds LAMMPS 20230802, but the program is 20250722" in command(*arguments, fails=True)
    (source / "version.h").write_text('#define LAMMPS_VERSION "22 Jul 2025"\n')
    run(tmp_path, f"plugin clear\nplugin load {command(*arguments).strip()}\n{MW}{FIX}\nrun 0")
    assert len(wp.open(tmp_path / "run.h5md")) == 1


def test_another_compiler_builds_anew_even_in_a_cache_with_a_colon(tmp_path, command, monkeypatch):
    prepare(tmp_path)
    (tmp_path / "in.test").write_text(f"{MW}{FIX}\nrun 0")
    (compiler := tmp_path / "compiler").write_text(f'#!/bin/sh\ntouch {tmp_path}/used; exec c++ "$@"')
    compiler.chmod(0o755)
    usual = Path(command("plugin-path", "lammps").strip())
    monkeypatch.setenv("WATERPRINT_CACHE", str(tmp_path / "a:b"))
    monkeypatch.setenv("CXX", str(compiler))
    command("run", "in.test")
    assert (len(wp.open(tmp_path / "run.h5md")), (tmp_path / "used").exists()) == (1, True)
    assert Path(command("plugin-path", "lammps").strip()).parent.name != usual.parent.name


def test_a_missing_compiler_leaves_other_runs_alone(tmp_path, command, monkeypatch):
    monkeypatch.setenv("WATERPRINT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("CXX", "no-such-compiler")
    done = subprocess.run(
        [f"{sys.prefix}/bin/lmp"], input="print $(6*7)\n", cwd=tmp_path, capture_output=True, text=True
    )
    assert (done.returncode, "\n42\n" in done.stdout) == (0, True)
    assert "needs the C++ compiler no-such-compiler" in done.stderr
    assert "does not answer as LAMMPS" in command("plugin-path", "lammps", "--host", "true", fails=True)
