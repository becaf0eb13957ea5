"""The file: reading it, and never losing one."""

import fcntl
import os
import pickle
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import h5py
import numpy as np
import pytest
import systems

import waterprint as wp
from waterprint.locks import is_locked, locked
from waterprint.postproc import mean_with_error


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


def test_a_descriptor_that_is_not_stored_is_computed():
    with wp.open(systems.DATA / "version1.h5md", where="d5 > 0 and n_hb >= 0") as run:
        assert run.selected[:].all()
        expected = wp.describe(run.frame(2), ["d5", "q6:q_neighbours=6"], rows=run.rows)
        np.testing.assert_allclose(run["d5"][2], expected["d5"], 1e-6)
        np.testing.assert_allclose(run["q6:q_neighbours=6"][2], expected["q6_6"], 1e-6)


@pytest.mark.parametrize(
    "where", ["", "1 < 2", "q_tet", "q_tet = 1", "q_tet < open('x')", "q_tet < 'a'", "-" * 5000]
)
def test_unreadable_selections(small_run, where):
    with pytest.raises(wp.WaterprintError, match="cannot read the selection"):
        wp.open(small_run, where)


def test_readers_in_one_process_follow_a_growing_file(tmp_path):
    path, frame = tmp_path / "run.h5md", systems.beads()
    with wp.record(path, ["d5"]) as output:
        readers, expected = [], []
        for k in range(9):
            expected.append(output.append(frame.moved(frame.positions * (1 + k / 99), frame.cell, k))["d5"])
            readers.append(wp.open(path))
            readers[0].refresh()
        assert [len(reader) for reader in readers] == [9, *range(2, 10)]
    for reader in (readers[0], wp.open(path), wp.open(path)):
        np.testing.assert_array_equal(reader["d5"], expected)


def test_a_reader_sees_a_writers_lock_without_the_right_to_write(request, monkeypatch):
    folder = TemporaryDirectory()  # only its owner can reach tmp_path
    request.addfinalizer(folder.cleanup)
    monkeypatch.chdir(folder.name)
    Path().chmod(0o755)
    path, user = Path("run.h5md"), os.geteuid()
    with locked(path):
        Path(".run.h5md.lock").chmod(0o444)
        os.seteuid(user or 65534)  # root may write anything
        try:
            assert is_locked(path)
        finally:
            os.seteuid(user)
    with Path(".run.h5md.lock").open("w") as another_reader:
        fcntl.flock(another_reader, fcntl.LOCK_SH)
        assert not is_locked(path)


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
    systems.write_run(path, [frame], ["lsi"])
    lsi = wp.describe(frame, ["lsi"])["lsi"]
    assert wp.open(path).skipped("lsi")[0] == np.isnan(lsi).sum() > 0
    assert wp.open(path).mean("lsi")[0] == pytest.approx(np.nanmean(lsi), 1e-5)


def test_a_file_of_format_version_1_opens_whole():
    with wp.open(systems.DATA / "version1.h5md") as run:
        assert run.steps.tolist() == [0, 10, 20]
        assert run.times.tolist() == [0, 0.02, 0.04]
        assert run.names == ["q_tet", "n_hb", "rho_voro", "d_ice"]
        assert run.settings == wp.Settings(hb_angle=35, soap=wp.Soap(n_max=3, l_max=2, centres="molecule"))
        assert run.ids[0].tolist() == [13, 16, 19, 22, 25]
        for index, frame in enumerate(run.frames()):
            for name, values in wp.describe(frame, run.names, rows=run.rows, **vars(run.settings)).items():
                np.testing.assert_allclose(run[name][index], values, 1e-5)
                assert run.mean(name)[index] == pytest.approx(values.mean(), 1e-5)
            vectors = run.soap.settings(frame, run.rows[run.soap.columns[index]])
            np.testing.assert_allclose(run.soap.vectors[index], vectors, 1e-5, 1e-6)


def test_a_file_of_format_version_2_opens_whole():
    """A user's descriptor, a reference structure, drifted molecules, and three that go and one that comes."""
    with wp.open(systems.DATA / "version2.h5md", verify=True) as run:
        assert (run.steps.tolist(), run.times.tolist()) == ([0, 10, 20], [0, 0.02, 0.04])
        assert run.names == ["q_tet", "q6_6", "d_ice", "d7"]
        assert run.selected.sum(axis=1).tolist() == [30, 27, 28]
        assert run.header.plan.about == {"title": "Format 2", "temperature": 300}
        assert (run.column("d7").unit, "nearest(7)" in run.column("d7").source) == ("Å", True)
        assert run.frame(1).positions.min() > 100
        for name, word in {"q_tet": "q_tet", "q6_6": "q6:q_neighbours=6", "d_ice": "d_ice"}.items():
            np.testing.assert_allclose(run[name], run[f"again={word}"], 1e-6, 1e-6)
        assert (run["d7"] > run["d5"]).sum() == 85
        vectors = run.soap.settings(run.frame(2), run.rows_in(2)[run.soap.columns[2]])
        np.testing.assert_allclose(run.soap.vectors[2], vectors, 1e-5, 1e-6)


def test_other_readers_get_what_h5md_asks(small_run):
    with h5py.File(small_run) as file:
        atoms = file["particles/trajectory"]
        assert atoms["species"][:3].tolist() == [8, 1, 1]
        np.testing.assert_allclose(atoms["mass"][:3], [15.9994, 1.008, 1.008], 1e-6)
        assert file["h5md/modules/units"].attrs["system"] == b"SI"
        assert file["particles/water/rho_voro/value"].attrs["unit"] == "Angstrom-3"
        assert file["parameters/simulation"].attrs["model"] == "pair_style lj/cut/coul/dsf"
        cell, wrapped = atoms["box/edges/value"][-1], atoms["position/value"][-1]
        assert 0 <= wrapped.min() < wrapped.max() <= cell.max()
        whole = wrapped + atoms["image/value"][-1] @ cell
    np.testing.assert_allclose(wp.open(small_run).frame(-1).positions, whole)


@pytest.mark.parametrize(
    "use",
    [
        lambda a, b: np.mean(a == 4),
        lambda a, b: b[a == 3],
        lambda a, b: (a > 3) & ~(b < 0.5),
        lambda a, b: 1 - a * b / 2,
        lambda a, b: (a.mean(axis=0), b.T[3], b.max()),
        lambda a, b: np.where(a != 4, b, np.nan),
        lambda a, b: np.mean(b, where=a == 4),
        lambda a, b: np.concatenate([a, b]),
        lambda a, b: np.histogram(b)[0],
    ],
)
def test_lazy_arrays_act_as_numpy(run, use):
    np.testing.assert_equal(use(run["n_hb"], run["q_tet"]), use(run["n_hb"][:], run["q_tet"][:]))


def test_star_imports_bring_the_public_names_alone():
    names = {}
    exec("from waterprint import *; from waterprint.postproc import *", names)
    assert {"describe", "imbalance", "diagrams"} <= set(names)
    assert not {"TYPE_CHECKING", "exports", "open", "lazy_loader"} & set(names)


def test_info(small_run, run, command):
    shown = command("info", small_run, "--settings")
    assert "41, steps 0 to 1000, 0 to 2 ps" in shown
    assert mean_with_error(run.mean("q_tet")).numbers in shown
    assert "lsi_cutoff" in shown


def test_files_that_are_no_run_get_one_error(small_run, tmp_path, command):
    (tmp_path / "empty.h5md").touch()
    h5py.File(tmp_path / "foreign.h5md", "w").close()
    (tmp_path / "cut.h5md").write_bytes(small_run.read_bytes()[:3000])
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
