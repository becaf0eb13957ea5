"""Kills, restarts, second writers and full disks."""

import os
import resource
import shutil
import signal
import subprocess
import time
from functools import partial

import h5py
import numpy as np
import pytest
import systems
from lammps_runs import MW, MW_FORCES, WATER, run, start, write_data
from test_lammps import FIX, assert_recomputes
from test_lammps_scripts import steps_by_file

import waterprint as wp
from waterprint.store.layout import POSITIONS

RESTART = f"read_restart saved.restart\n{MW_FORCES}"
KILLS = int(os.environ.get("WATERPRINT_KILLS", 5))


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def frame_count(path):
    with wp.open(path) as stored:
        return len(stored)


@pytest.mark.parametrize("checkpoint", [20, 25])
@pytest.mark.parametrize("options", ["", "positions no"])
def test_append_sets_later_frames_aside(tmp_path, checkpoint, options):
    run(tmp_path, f"{MW}{FIX} {options}\nrun {checkpoint}\nwrite_restart saved.restart\nrun 50 upto")
    before = wp.open(tmp_path / "run.h5md")["d5"][:]
    output = run(tmp_path, f"{RESTART}{FIX} {options} append yes\nrun 70 upto", ranks=2)
    assert steps_by_file(tmp_path) == {"run.h5md": list(range(0, 71, 10)), "run.after20-1.h5md": [30, 40, 50]}
    assert "kept in run.after20-1.h5md" in output
    after = wp.open(tmp_path / "run.h5md")
    np.testing.assert_array_equal(after["d5"][:3], before[:3])
    np.testing.assert_array_equal(wp.open(tmp_path / "run.after20-1.h5md")["d5"], before[3:])
    np.testing.assert_allclose(after.times, 0.005 * after.steps)


def test_a_kill_between_the_two_renames_doubles_nothing(tmp_path):
    run(tmp_path, f"{MW}{FIX}\nrun 10\nwrite_restart saved.restart\nrun 20")
    before = (tmp_path / "run.h5md").read_bytes()
    for _ in range(2):
        (tmp_path / "run.h5md").write_bytes(before)
        run(tmp_path, f"{RESTART}{FIX} append yes\nrun 0")
    assert steps_by_file(tmp_path) == {"run.h5md": [0, 10], "run.after10-1.h5md": [20, 30]}


def test_append_goes_on_in_the_segment_that_the_run_had_reached(tmp_path):
    run(tmp_path, f"{MW}{FIX} append yes\nrun 30\nreset_timestep 0\nrun 20\nwrite_restart saved.restart")
    run(tmp_path, f"{RESTART}{FIX} append yes\nrun 10")
    assert steps_by_file(tmp_path) == {"run.h5md": [0, 10, 20, 30], "run.2.h5md": [0, 10, 20, 30]}


@pytest.mark.parametrize(
    ("script", "message"),
    [
        (RESTART + f"{FIX} append yes lsi_cutoff 3.5", "it has lsi_cutoff 3.7, not 3.5"),
        (RESTART + f"{FIX} append yes descriptors cn", "it has descriptors q_tet"),
        (RESTART + f"{FIX.replace('10', '5')} append yes", "it has stride 10, not 5"),
        (WATER + f"{FIX} append yes", "its water is beads"),
        (MW + f"{FIX} append yes", "it starts at step 10, after this run's step 0"),
        (MW + f"reset_timestep 20\n{FIX} append yes", "its step 20 has other positions"),
    ],
)
def test_appending_another_run_is_refused(tmp_path, script, message):
    run(tmp_path, f"{MW}run 10\n{FIX}\nrun 10\nwrite_restart saved.restart")
    before = (tmp_path / "run.h5md").read_bytes()
    assert message in run(tmp_path, script + "\nrun 10", fails=True)
    assert (tmp_path / "run.h5md").read_bytes() == before


def test_an_edited_reference_structure_is_refused(tmp_path):
    fix = f"{FIX} append yes descriptors d_ice ice_structure ice.data"
    write_data(tmp_path / "ice.data", systems.ice(), [18.015])
    run(tmp_path, f"{MW}{fix}\nrun 10\nwrite_restart saved.restart")
    write_data(tmp_path / "ice.data", systems.liquid(), [18.015])
    assert "it has ice_structure of hash" in run(tmp_path, f"{RESTART}{fix}\nrun 10", fails=True)
    (tmp_path / "ice.data").unlink()
    with wp.open(tmp_path / "run.h5md") as stored:
        np.testing.assert_allclose(stored["again=d_ice"], stored["d_ice"], 1e-6)


def test_a_file_of_format_1_is_appended_to(tmp_path):
    old = wp.open(systems.DATA / "version1.h5md")
    shutil.copy(old.path, tmp_path / "run.h5md")
    write_data(tmp_path / "last.data", old.frame(-1))
    script = f"""{WATER.replace("water.data", "last.data")}
        reset_timestep 20 time 40
        group few id 13:27
        fix wp few waterprint 10 file run.h5md append yes descriptors {" ".join(old.names)} &
            hb_angle 35 soap_n_max 3 soap_l_max 2 soap_sample 2
        run 20
    """
    run(tmp_path, script)
    with wp.open(tmp_path / "run.h5md", verify=True) as new:
        assert new.steps.tolist() == [0, 10, 20, 30, 40]
        np.testing.assert_allclose(new.times, 0.002 * new.steps)
        for name in old.names:
            np.testing.assert_array_equal(new[name][:3], old[name])
        np.testing.assert_array_equal(new.soap.vectors[:3], old.soap.vectors)
        np.testing.assert_array_equal(new.frame(1).positions, old.frame(1).positions)
    assert_recomputes(tmp_path / "run.h5md")


def test_a_live_file_is_read_watched_and_guarded_and_then_survives_a_kill(tmp_path, command):
    path = tmp_path / "run.h5md"
    with start(tmp_path, f"{MW}{FIX}\nrun 10000000", stdout=subprocess.DEVNULL) as writer:
        try:
            wait_for(lambda: path.exists() and frame_count(path) > 2)
            with wp.open(path) as live:
                seen = live["d5"][:]
                wait_for(lambda: frame_count(path) > len(seen))
                live.refresh()
                assert (live.state, len(live) > len(seen)) == ("live", True)
                np.testing.assert_array_equal(live["d5"][: len(seen)], seen)
            writer.send_signal(signal.SIGSTOP)  # keeps the run short
            assert "being written" in command("watch", path, "--once")
            assert "being written by another run" in run(
                tmp_path, f"{MW}{FIX}\nrun 0", fails=True, name="in.second"
            )
            assert "being written by another run" in command("repair", path, fails=True)
        finally:
            writer.kill()
    assert "waterprint repair" in command("info", path)
    assert "of 10000000" in command("watch", path)
    with pytest.raises(OSError, match="already open for write"):
        h5py.File(path)
    with wp.open(path) as killed:
        values = killed["d5"][:]
    command("repair", path)
    with h5py.File(path) as file:
        np.testing.assert_array_equal(file["particles/water/d5/value"], values)


def test_kills_at_random_moments_lose_nothing(tmp_path):
    """Every frame that LAMMPS reported, or a reader saw, must be in the file or a side file, just once."""
    random, path = np.random.default_rng(0), tmp_path / "run.h5md"
    run(tmp_path, f"{MW}write_restart saved.restart")
    script = f"""{RESTART}
        fix wp all waterprint 1 file run.h5md append yes descriptors q_tet d5 soap_sample 2
        variable jolt equal 0.5*normal(0,1,${{seed}})
        fix jolt all addforce v_jolt 0 0
        fix told all print 1 "$(step) $(f_wp[1]:%.17g)" append told.txt screen no title "#"
        run 1000000 post no every 17 "write_restart new.restart" "shell mv new.restart saved.restart"
    """
    told, finished = tmp_path / "told.txt", set()
    for kill in range(KILLS):
        told.unlink(missing_ok=True)
        with start(tmp_path, script, arguments=["-var", "seed", str(kill + 1), "-nonbuf"]) as process:
            try:
                # One time in three, the kill comes while the file is being taken over.
                early = kill % 3 == 2
                wait_for(
                    lambda early=early: (
                        (early and any(tmp_path.glob(".draft.*")))
                        or (told.exists() and told.stat().st_size > 90)
                    )
                )
                time.sleep(random.uniform(0, 0.03 if early else 0.15))
                assert process.poll() is None, process.stdout.read()
            finally:
                process.kill()
        lines = (
            [line.split() for line in told.read_text().split("\n")[:-1] if line != "#"]
            if told.exists()
            else []
        )
        # A run's set-up prints its step again, after wrapping the atoms.
        first_told = {int(step): float(mean) for step, mean in reversed(lines)}
        finished |= set(sorted(first_told.items())[1:])
        stored, atoms = [], []
        for name in tmp_path.glob("run*.h5md"):
            with wp.open(name) as part:
                stored += zip(part.steps.tolist(), part.mean("q_tet").tolist(), strict=True)
                atoms += [frame.tobytes() for frame in part.series(POSITIONS)[:]]
                assert name != path or part.steps.tolist() == list(range(len(part)))
        assert len(atoms) == len(set(atoms))
        assert len(finished - set(stored)) == 0
        finished |= set(stored)
    assert len(finished) > 2 * KILLS
    for name in tmp_path.glob("run*.h5md"):
        assert_recomputes(name)


def test_kills_lose_no_frame_that_the_background_has_finished(tmp_path):
    """LAMMPS hands over a frame only once the one before it is stored."""
    random, path, told = np.random.default_rng(0), tmp_path / "run.h5md", tmp_path / "told.txt"
    fixes = (
        'fix wp all waterprint 2 file run.h5md background yes\nfix told all print 2 "$(step)" file told.txt'
    )
    for _ in range(KILLS):
        told.unlink(missing_ok=True)
        path.unlink(missing_ok=True)
        with start(tmp_path, f"{MW}{fixes} screen no\nrun 1000000") as process:
            try:
                wait_for(lambda: told.exists() and told.read_text().count("\n") > 4)
                time.sleep(random.uniform(0, 0.05))
            finally:
                process.kill()
        handed_over = int(told.read_text().split("\n")[-2])
        with wp.open(path, verify=True) as stored:
            assert stored.steps.tolist() == list(range(0, 2 * len(stored), 2))
            assert stored.steps[-1] >= handed_over - 2
    assert_recomputes(path)


@pytest.mark.parametrize("has_fallocate", [True, False])
def test_running_out_of_room_stops_the_run_and_leaves_the_file_readable(tmp_path, has_fallocate):
    (tmp_path / "sitecustomize.py").write_text("" if has_fallocate else "import os\ndel os.posix_fallocate")
    ignore = partial(signal.signal, signal.SIGXFSZ, signal.SIG_IGN)
    with start(
        tmp_path, f"{MW}{FIX}\nrun 50000", preexec_fn=ignore, env={"PYTHONPATH": str(tmp_path)}
    ) as process:
        wait_for((tmp_path / "run.h5md").exists)
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (1_200_000, 1_200_000))
        error = process.communicate(timeout=120)[0]
    assert process.returncode == 1, error
    frames = frame_count(tmp_path / "run.h5md")
    assert frames > 5
    assert wp.open(tmp_path / "run.h5md").state == "closed"
    assert f"after {frames} frames" in error
    assert_recomputes(tmp_path / "run.h5md")
