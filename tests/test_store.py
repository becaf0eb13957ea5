"""The file: reading it, and never losing one."""

import fcntl
import os
import pickle
import shlex
import shutil
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pytest
import systems

import waterprint as wp
from waterprint.locks import is_locked, locked
from waterprint.store import files
from waterprint.store.header import Header
from waterprint.store.plan import Plan
from waterprint.store.record import measure


@pytest.fixture
def run(small_run):
    with wp.open(small_run) as opened:
        yield opened


@pytest.mark.parametrize(
    "key",
    [
        -1,
        np.s_[5:30:7, 3],
        np.s_[::-3],
        np.s_[9:2],
        np.s_[[8, 1, 8]],
        np.s_[[8, 1], [0, 5]],
        np.s_[2:6, [7, 3]],
        np.s_[4, [7, 3]],
        np.s_[..., 2],
        np.arange(41) % 3 == 0,
        np.arange(41 * 216).reshape(41, 216) % 5 == 0,
    ],
)
def test_lazy_arrays_index_as_numpy(run, small_run, key):
    with h5py.File(small_run) as file:
        np.testing.assert_array_equal(run["lsi"][key], file["particles/water/lsi/value"][:][key], strict=True)


def test_selections(small_run, run):
    chosen = pickle.loads(
        pickle.dumps(wp.open(small_run, where="3 < d5 <= 3.5 and not (n_hb == 4 or lsi > .1)"))
    )
    d5, n_hb, lsi, q_tet = (run[name][:] for name in ("d5", "n_hb", "lsi", "q_tet"))
    expected = (d5 > 3) & (d5 <= 3.5) & ~((n_hb == 4) | (lsi > 0.1))
    np.testing.assert_array_equal(chosen.selected, expected)
    np.testing.assert_allclose(chosen.mean("q_tet"), q_tet.mean(axis=1, where=expected, dtype=float))


def test_a_missing_descriptor_comes_with_the_command_that_adds_it(tmp_path, command):
    with pytest.raises(wp.WaterprintError) as refusal:
        wp.open(shutil.copy(systems.DATA / "version1.h5md", tmp_path / "my run.h5md"), where="d5 > 0")
    command(*shlex.split(str(refusal.value).partition("To add it: waterprint")[2]))
    assert wp.open(tmp_path / "more.h5md", where="d5 > 0 and n_hb >= 0").selected[:].all()


@pytest.mark.parametrize(
    "where", ["", "1 < 2", "q_tet", "q_tet = 1", "q_tet < open('x')", "q_tet < 'a'", "-" * 5000]
)
def test_unreadable_selections(small_run, where):
    with pytest.raises(wp.WaterprintError, match="cannot read the selection"):
        wp.open(small_run, where)


def test_readers_in_one_process_follow_a_growing_file(tmp_path):
    path, frame = tmp_path / "run.h5md", systems.beads()
    header = Header.of(frame, Plan(("d5",)), {})
    records = [measure(frame.moved(frame.positions * (1 + k / 99), frame.cell, k), header) for k in range(9)]
    with locked(path), closing(files.start(path, header)) as writer:
        readers = []
        for record in records:
            writer.append(record)
            readers.append(wp.open(path))
            readers[0].refresh()
        assert [len(reader) for reader in readers] == [9, *range(2, 10)]
    expected = [record["particles/water/d5/value"] for record in records]
    for reader in (readers[0], wp.open(path), wp.open(path)):
        np.testing.assert_array_equal(reader["d5"], expected)


def test_a_reader_sees_a_writers_lock_without_the_right_to_write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tmp_path.chmod(0o755)
    path, user = Path("run.h5md"), os.geteuid()
    with locked(path):
        Path(".run.h5md.lock").chmod(0o444)
        os.seteuid(user or 65534)  # root may write anything
        try:
            assert is_locked(path)
        finally:
            os.seteuid(user)
    with Path(".run.h5md.lock").open() as another_reader:
        fcntl.flock(another_reader, fcntl.LOCK_SH)
        assert not is_locked(path)


def test_a_run_in_parts_says_where_it_goes_on(tmp_path, capsys, command):
    path, header = tmp_path / "run.h5md", Header.of(systems.beads(), Plan(("d5",)), {})
    for segment in (1, 2, 3):
        files.start(path, replace(header, segment=segment)).close()
    shutil.copy(tmp_path / "run.2.h5md", tmp_path / "copy.h5md")
    for name, goes_on in {"run": True, "run.2": True, "run.3": False, "copy": False}.items():
        files.open_with_note(tmp_path / f"{name}.h5md").close()
        assert ("goes on in run.3.h5md" in capsys.readouterr().err) == goes_on
    assert "run.2.h5md, run.3.h5md" in command("info", path)


def test_a_loop_over_frames_crosses_blocks(run, monkeypatch):
    monkeypatch.setattr("waterprint.store.lazy.BLOCK_VALUES", 216 * 6)
    np.testing.assert_array_equal(list(run["lsi"]), run["lsi"][:])


def test_opening_a_file_twice_gives_the_same(small_run):
    first = wp.open(small_run)
    before = first.frame(3).positions
    np.testing.assert_array_equal(wp.open(small_run).frame(3).positions, before)
    np.testing.assert_array_equal(first.frame(3).positions, before)


def test_means_skip_nan_and_say_so(tmp_path):
    path, frame = tmp_path / "run.h5md", systems.slab()
    header = Header.of(frame, Plan(("lsi",)), {})
    with closing(files.start(path, header)) as writer:
        writer.append(measure(frame.moved(frame.positions, frame.cell, 0), header))
    lsi = wp.describe(frame, ["lsi"])["lsi"]
    assert wp.open(path).skipped("lsi")[0] == np.isnan(lsi).sum() > 0
    assert wp.open(path).mean("lsi")[0] == pytest.approx(np.nanmean(lsi), 1e-5)


def test_a_file_of_format_version_1_opens_whole():
    with wp.open(systems.DATA / "version1.h5md") as run:
        assert run.steps.tolist() == [0, 10, 20]
        assert run.times.tolist() == [0, 0.02, 0.04]
        assert run.names == ["q_tet", "n_hb", "rho_voro", "d_ice"]
        assert run.settings == wp.Settings(hb_angle=35, soap=wp.Soap(n_max=3, l_max=2, centres="molecule"))
        assert run.header.oxygen_ids.tolist() == [13, 16, 19, 22, 25]
        for index, frame in enumerate(run.frames()):
            for name, values in wp.describe(frame, run.names, rows=run.rows, **vars(run.settings)).items():
                np.testing.assert_allclose(run[name][index], values, 1e-5)
                assert run.mean(name)[index] == pytest.approx(values.mean(), 1e-5)
            vectors = run.soap.settings(frame, run.rows[run.soap.columns[index]])
            np.testing.assert_allclose(run.soap.vectors[index], vectors, 1e-5, 1e-6)


def test_info(small_run, run, command):
    shown = command("info", small_run, "--settings")
    assert "41, steps 0 to 1000, 0 to 2 ps" in shown
    assert f"{run.mean('q_tet').mean():.5g}" in shown
    assert "lsi_cutoff" in shown


def test_files_that_are_no_run_get_one_error(small_run, tmp_path, command):
    (tmp_path / "empty.h5md").touch()
    h5py.File(tmp_path / "foreign.h5md", "w").close()
    (tmp_path / "cut.h5md").write_bytes(small_run.read_bytes()[:500_000])
    with h5py.File(shutil.copy(small_run, tmp_path / "future.h5md"), "r+") as file:
        file["parameters"].attrs["format_version"] = 99
    for name, message in {
        "missing": "No such file",
        "empty": "not an HDF5 file",
        "foreign": "not written by Waterprint",
        "cut": "copied only in part",
        "future": "needs a newer Waterprint",
    }.items():
        (line,) = command("info", f"{name}.h5md", fails=True).splitlines()
        assert message in line
