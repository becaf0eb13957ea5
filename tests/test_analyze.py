import os
import pickle
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import replace

import ase.io
import lammps_runs
import numpy as np
import pytest
import systems
from trajectory_files import dump_text, make_run, saved, universe_of, xyz_text

import waterprint as wp
from waterprint.analyze import analyze
from waterprint.parallel import Parallel
from waterprint.readers.options import Reading
from waterprint.readers.trajectory import Trajectory
from waterprint.store.layout import series_of

RUN = make_run(6)
QUICK = {"descriptors": ["q_tet", "n_hb", "rho_voro"], "settings": ["soap_sample=0"]}


def assert_same_file(path, other):
    with wp.open(path) as one, wp.open(other) as two:
        assert one.header.difference(two.header) is None
        for name in series_of(one.header):
            np.testing.assert_array_equal(one.series(name)[:], two.series(name)[:], name)


def wait_for_frames(path, count):
    deadline = time.monotonic() + 60
    while time.monotonic() < deadline:
        if path.exists():
            with wp.open(path) as run:
                if len(run) >= count:
                    return
        time.sleep(0.01)
    raise TimeoutError(path)


@pytest.fixture
def dump(tmp_path):
    return saved(tmp_path / "a.dump", dump_text(RUN, order=np.random.default_rng(0).permutation))


@pytest.fixture(scope="module")
def long_run(tmp_path_factory):
    """A trajectory, its serial result, and descriptors that take 20 s while the file `brake` exists."""
    folder = tmp_path_factory.mktemp("long")
    path = saved(folder / "long.dump", dump_text(make_run(400)))
    brake = folder / "brake"
    (folder / "slow.py").write_text(
        "import os, time, waterprint\n@waterprint.descriptor\ndef slow(env):\n"
        f"    time.sleep(0.05 * os.path.exists({str(brake)!r}))\n    return env['d5']\n"
    )
    names = [*QUICK["descriptors"], f"{folder}/slow.py:slow"]
    options = QUICK | {"descriptors": names}
    analyze([path], output=folder / "serial.h5md", parallel=Parallel(workers=1), **options)
    return path, folder / "serial.h5md", names, brake


def command_line(*words, names=QUICK["descriptors"]):
    quick = ["-d", *names, "--set", *QUICK["settings"]]
    return [sys.executable, "-m", "waterprint", "analyze", *map(str, words), *quick]


def test_the_file_holds_what_describe_gives(dump, tmp_path, capsys):
    analyze([dump], output=tmp_path / "run.h5md", reading=Reading(start=1, stride=2, timestep=0.002))
    assert "64 water molecules among 192 atoms; no solutes; cell 12.42" in capsys.readouterr().err
    with wp.open(tmp_path / "run.h5md") as run:
        assert (run.steps.tolist(), run.times.tolist()) == ([100, 300, 500], [0.2, 0.6, 1.0])
        assert run.ids[0, :2].tolist() == [5, 14]
        assert len(run.names) == 8
        for name, values in wp.describe(RUN[3], run.names).items():
            assert run[name][1] == pytest.approx(values, abs=1e-3), name


def test_a_dump_gives_the_file_that_the_plugin_wrote(command, tmp_path):
    script = """
        fix wp all waterprint 10 file plugin.h5md
        dump all all custom 10 a.dump id type x y z
        dump_modify all format float %.17g time yes units yes
        run 30
    """
    lammps_runs.run(tmp_path, lammps_runs.WATER + script)
    command("analyze", "a.dump", "--topology", "water.data")
    with wp.open(tmp_path / "plugin.h5md") as live, wp.open(tmp_path / "run.h5md") as later:
        assert live.header.difference(replace(later.header, source=live.header.source)) is None
        assert len(live) == 4
        for name in series_of(live.header):
            np.testing.assert_allclose(later.series(name)[:], live.series(name)[:], 1e-6, 1e-6, err_msg=name)


def test_frames_with_no_steps_are_numbered(tmp_path):
    analyze(universe_of(RUN), output=tmp_path / "run.h5md", reading=Reading(start=2, stride=3), **QUICK)
    with wp.open(tmp_path / "run.h5md") as run:
        assert run.steps.tolist() == [2, 5]
        assert np.isnan(run.times).all()


def test_our_own_file_is_recomputed_with_other_settings(dump, tmp_path):
    first, second = tmp_path / "first.h5md", tmp_path / "second.h5md"
    analyze([dump], output=first, descriptors=["lsi", "cn"], settings=["cn_radius=3", "soap_sample=0"])
    analyze([first], output=second, settings=["lsi_cutoff=4.5"])
    with wp.open(first) as old, wp.open(second) as new:
        np.testing.assert_array_equal(new["cn"][:], old["cn"][:])
        np.testing.assert_array_equal(new.frame(0).ids, old.frame(0).ids)
        assert new["lsi"][2] == pytest.approx(wp.describe(old.frame(2), ["lsi"], lsi_cutoff=4.5)["lsi"])
        assert not np.allclose(new["lsi"][2], old["lsi"][2])


def test_a_relative_ice_structure_serves_in_another_folder_and_may_move(dump, tmp_path, monkeypatch, capsys):
    (job := tmp_path / "job").mkdir()
    saved(job / "ice.xyz", xyz_text(RUN[:1]))
    options = {"descriptors": ["d_ice"], "settings": ["ice_structure=ice.xyz", "soap_sample=0"]}
    monkeypatch.chdir(job)
    analyze([dump], reading=Reading(stop=2), **options)
    monkeypatch.chdir(tmp_path)
    analyze([job / "run.h5md"], output="again.h5md")
    np.testing.assert_array_equal(wp.open("again.h5md")["d_ice"], wp.open(job / "run.h5md")["d_ice"])

    for name, frames, outcome in ("same", RUN[:1], "after its 2"), ("other", RUN[1:2], "has ice_structure"):
        monkeypatch.chdir(shutil.copytree(job, tmp_path / name))
        saved(tmp_path / name / "ice.xyz", xyz_text(frames))
        analyze([dump], **options)
        assert outcome in capsys.readouterr().err


def test_an_input_is_never_the_output(dump, tmp_path):
    text = dump.read_text()
    (tmp_path / "link").symlink_to(dump)
    with pytest.raises(wp.WaterprintError, match="displace the input"):
        analyze([dump], output=tmp_path / "link")
    assert dump.read_text() == text


def test_only_the_same_analysis_is_continued(dump, tmp_path, capsys):
    output = tmp_path / "run.h5md"
    analyze([dump], output=tmp_path / "whole.h5md", **QUICK)
    analyze([dump], output=output, reading=Reading(stop=4), **QUICK)
    analyze([dump], output=output, **QUICK)
    assert "after its 4 frames" in capsys.readouterr().err
    assert_same_file(output, tmp_path / "whole.h5md")

    analyze([saved(dump, dump_text(make_run(6, seed=1)))], output=output, **QUICK)
    assert "frame 0 differs" in capsys.readouterr().err
    assert_same_file(tmp_path / "run.bak1.h5md", tmp_path / "whole.h5md")
    analyze([dump], output=output, descriptors=["cn"], settings=["soap_sample=0"])
    assert "kept as run.bak2.h5md" in capsys.readouterr().err


@pytest.mark.parametrize(("how", "workers"), [(signal.SIGKILL, 1), (signal.SIGINT, 2)])
def test_an_interrupted_analysis_resumes(long_run, tmp_path, how, workers):
    (path, serial, names, brake), output = long_run, tmp_path / "run.h5md"
    words = command_line(path, "-o", output, "-j", workers, names=names)
    brake.touch()
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as process:
        wait_for_frames(output, 5)
        process.send_signal(how)
        assert "Traceback" not in process.communicate(timeout=60)[1]
    brake.unlink()
    with wp.open(output) as run:
        assert 5 <= len(run) < 400
    done = subprocess.run(words, capture_output=True, text=True, check=True)
    assert "continuing" in done.stderr
    assert_same_file(output, serial)


def test_a_bad_frame_is_one_error_and_keeps_the_frames_before(tmp_path):
    broken = xyz_text(RUN[3:]).replace("\nO ", "\nO nan ", 1)
    path, output = saved(tmp_path / "a.xyz", xyz_text(RUN[:3]) + broken), tmp_path / "run.h5md"
    done = subprocess.run(command_line(path, "-o", output), capture_output=True, text=True)
    assert done.returncode == 1
    assert "a.xyz, frame 3: atom line 1" in done.stderr.splitlines()[-1]
    assert "Traceback" not in done.stderr
    with wp.open(output) as run:
        assert len(run) == 3


def test_a_dask_cluster_gives_the_serial_result_even_with_a_worker_killed(long_run, tmp_path):
    import distributed

    path, serial, names, brake = long_run
    options = QUICK | {"descriptors": names}
    cluster = distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, silence_logs=50
    )
    with cluster, distributed.Client(cluster, set_as_default=False) as client:
        analyze([path], output=tmp_path / "client.h5md", parallel=Parallel(scheduler=client), **options)
        assert_same_file(tmp_path / "client.h5md", serial)
        assert min(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) > 0

        victim, output = min(client.run(os.getpid).values()), tmp_path / "killed.h5md"
        brake.touch()
        with subprocess.Popen(
            command_line(path, "-o", output, "--scheduler", cluster.scheduler_address, names=names)
        ) as process:
            wait_for_frames(output, 5)
            os.kill(victim, signal.SIGKILL)
            with wp.open(output) as run:
                assert len(run) < 400
            brake.unlink()
            assert process.wait(timeout=120) == 0
        assert_same_file(output, serial)


def test_workers_read_their_own_frames_unless_they_see_another_file(tmp_path):
    frames = [
        wp.Frame(systems.liquid().positions + k, systems.liquid().cell, ["O", "H", "H"] * 216) for k in (0, 1)
    ]
    for name, own in ("ours.xyz", frames), ("other.xyz", frames[::-1]):
        ase.io.write(
            tmp_path / name, [ase.Atoms(f.elements, f.positions, cell=f.cell, pbc=True) for f in own]
        )
    trajectory = Trajectory(tmp_path / "ours.xyz", Reading())
    sent = pickle.dumps(trajectory)
    assert trajectory.is_portable
    np.testing.assert_allclose(pickle.loads(sent).with_rows_if_plain(1)[0].positions, frames[1].positions)
    (tmp_path / "other.xyz").replace(tmp_path / "ours.xyz")
    assert pickle.loads(sent).with_rows_if_plain(1) is None
    (tmp_path / "ours.xyz").unlink()
    assert pickle.loads(sent).with_rows_if_plain(1) is None
