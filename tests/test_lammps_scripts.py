"""Scripts as people write them: each must give the right frames and times."""

import re

import numpy as np
import pytest
import systems
from lammps_runs import MW, WATER, prepare, run, thermo, write_data
from test_lammps import FIX, assert_recomputes

import waterprint as wp
from waterprint.plugin.lammps.build import wheel_folder


def steps_by_file(folder):
    return {path.name: wp.open(path).steps.tolist() for path in folder.glob("*.h5md")}


@pytest.mark.parametrize(
    ("commands", "expected"),
    [
        ("run 15\nrun 5\nrun 0\nrun 10 pre no\nrun 20 every 7 NULL", {"run": [0, 10, 20, 30, 40, 50]}),
        ("minimize 0 0 13 999\nrun 20", {"run": [20, 30]}),
        ("run 10\nminimize 0 0 20 999\nrun 10", {"run": [0, 10, 30, 40]}),
        ("run 20\nreset_timestep 0\nrun 10", {"run": [0, 10, 20], "run.2": [0, 10]}),
        ("run 5\nreset_timestep 0\nrun 10", {"run": [0], "run.2": [0, 10]}),
        ("run 10\nreset_timestep 0\nminimize 0 0 20 999\nrun 0", {"run": [0, 10], "run.2": [20]}),
        ("run 10\nreset_timestep 1000\nrun 10", {"run": [0, 10, 1000, 1010]}),
        (f"run 10\nunfix wp\nrun 20\n{FIX}\nrun 10", {"run": [0, 10], "run.2": [30, 40]}),
        (f"run 10\nunfix wp\nrun 20\n{FIX} append yes\nrun 10", {"run": [0, 10, 30, 40]}),
        (f"run 10\nclear\n{MW}{FIX}\nrun 20", {"run": [0, 10], "run.2": [0, 10, 20]}),
        (f"run 10\nclear\n{MW}{FIX} append yes\nrun 20", {"run": [0, 10], "run.2": [0, 10, 20]}),
        ("run 15\ngroup gone id 7\ndelete_atoms group gone\nrun 15", {"run": [0, 10, 20, 30]}),
        (
            "region all block INF INF INF INF INF INF\nfix dry all evaporate 15 1 all 1\nrun 25",
            {"run": [0, 10, 20]},
        ),
    ],
)
def test_which_steps_go_where(tmp_path, commands, expected):
    output = run(tmp_path, f"{MW}{FIX}\n{commands}")
    assert steps_by_file(tmp_path) == {f"{name}.h5md": steps for name, steps in expected.items()}
    assert ("closed run.h5md, because" in output) == (len(expected) > 1)


def test_time_accumulates_across_timesteps(tmp_path):
    run(tmp_path, f"{MW}{FIX}\nrun 15\ntimestep 2\nrun 15")
    np.testing.assert_allclose(wp.open(tmp_path / "run.h5md").times, [0, 0.05, 0.085, 0.105])


def test_a_minimisation_shows_current_values(tmp_path):
    script = f"""{MW}{FIX} descriptors q_tet
        thermo_style custom step f_wp[1]
        dump atoms all custom 10 atoms.dump id f_wp[1]
        minimize 0 0 10 999
        undump atoms
        run 0
    """
    rows = thermo(run(tmp_path, script))
    final = wp.open(tmp_path / "run.h5md").mean("q_tet")
    assert rows[0, 1] < rows[1, 1] == pytest.approx(final[0])
    assert np.loadtxt((tmp_path / "atoms.dump").read_text().splitlines()[-216:])[
        :, 1
    ].mean() == pytest.approx(final[0])


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_mean_follows_atoms_that_move_within_a_step(tmp_path, ranks):
    script = f"""{MW}{FIX} descriptors q_tet
        run 20
        displace_atoms all random 1 1 1 5
        print "MEAN $(f_wp[1])"
        write_dump all custom moved.dump id type x y z modify format float %.12g
    """
    (mean,) = re.findall(r"^MEAN (.*)", run(tmp_path, script, ranks=ranks), re.MULTILINE)
    moved = next(wp.read(tmp_path / "moved.dump", oxygen=["1"]))
    assert float(mean) == pytest.approx(wp.describe(moved, "q_tet")["q_tet"].mean(), 1e-5)
    assert float(mean) < wp.open(tmp_path / "run.h5md").mean("q_tet")[-1] - 0.1


def test_per_atom_values_are_current_in_a_minimisation_with_no_dump(tmp_path):
    script = f"""{MW}fix wp all waterprint 2 descriptors q_tet
        compute mean all reduce ave f_wp[1]
        thermo_style custom step c_mean f_wp[1]
        thermo 2
        minimize 0 0 10 999
    """
    _, reduced, mean = thermo(run(tmp_path, script)).T
    assert np.ptp(mean) > 0.05
    np.testing.assert_allclose(reduced, mean, 1e-6)


def test_existing_files_are_kept_as_backups(tmp_path):
    run(tmp_path, f"{MW}{FIX}\nrun 10\nreset_timestep 0\nrun 20")
    run(tmp_path, f"{MW}{FIX}\nrun 30")
    run(tmp_path, f"{MW}{FIX}\nrun 0")
    assert steps_by_file(tmp_path) == {
        "run.bak1.h5md": [0, 10],
        "run.2.bak1.h5md": [0, 10, 20],
        "run.bak2.h5md": [0, 10, 20, 30],
        "run.h5md": [0],
    }


@pytest.mark.parametrize(
    "change",
    [
        "unfix move\nfix move all npt temp 300 300 100 iso 1 1 200",
        "change_box all triclinic\nfix tilt all deform 1 xy final 14 remap x",
        "change_box all z final -15 35 boundary p p f",
        "change_box all boundary s s s",
    ],
    ids=["npt", "tilting", "walls", "open"],
)
def test_cells_and_boundaries(tmp_path, change):
    script = f"""{MW}{change}
        {FIX}
        dump atoms all custom 10 atoms.dump x y z
        dump_modify atoms sort id format float %.10g
        thermo_style custom step lx ly lz xy
        thermo 10
        run 40
    """
    rows = thermo(run(tmp_path, script, ranks=2))
    stored = wp.open(tmp_path / "run.h5md")
    assert_recomputes(stored.path)
    np.testing.assert_allclose(stored.cells[:][:, [0, 1, 2, 1], [0, 1, 2, 0]], rows[:, 1:], 1e-6, 1e-6)
    dumped = np.loadtxt((tmp_path / "atoms.dump").read_text().splitlines()[-216:])
    np.testing.assert_allclose(stored.frame(-1).positions, dumped, atol=1e-5)
    assert stored.header.pbc.tolist() == [
        word == "pp" for word in (tmp_path / "atoms.dump").read_text().splitlines()[4].split()[-3:]
    ]


def test_solutes(tmp_path):
    script = """
        units real
        read_data beads.data extra/atom/types 1
        mass 2 16.04
        set atom 1*3 type 2
        fix wp all waterprint 1 file run.h5md descriptors solute_distance rho_voro q_tet
        run 0
    """
    assert "213 water beads among 216 atoms; solute atoms: 3" in run(tmp_path, script)
    assert_recomputes(tmp_path / "run.h5md")
    assert 2.4 < wp.open(tmp_path / "run.h5md")["solute_distance"][0].min() < 3


def test_a_reactive_force_field(tmp_path):
    """A proton is handed over before the run, and the rows stay as they were."""
    prepare(tmp_path)
    write_data(tmp_path / "loose.data", systems.liquid(), bonded=False)
    molecules = systems.molecules_of(systems.liquid())
    acceptor = np.argsort(np.linalg.norm(molecules[:, 0] - molecules[100, 1], axis=1))[1]
    x, y, z = 0.45 * molecules[acceptor, 0] + 0.55 * molecules[100, 1]
    script = f"""
        units real
        atom_style full
        read_data loose.data
        pair_style reaxff NULL
        pair_coeff * * {next(wheel_folder().rglob("ffield.reax.cho"))} O H
        fix charges all qeq/reaxff 1 0 10 1e-4 reaxff
        fix move all nve
        timestep 0.1
        fix wp all waterprint 1 file run.h5md soap_sample all
        run 1
        set atom 302 x {x} y {y} z {z}
        run 1
    """
    run(tmp_path, script)
    stored = wp.open(tmp_path / "run.h5md")
    assert stored["n_hb"].shape == (3, 216)
    assert np.isfinite(stored.soap.vectors[1]).all()
    assert np.flatnonzero(np.isnan(stored.soap.vectors[2, :, 0])).tolist() == sorted([100, acceptor])
    assert_recomputes(stored.path)


def test_rerun_gives_the_runs_own_frames(tmp_path):
    run(
        tmp_path,
        f"{WATER}{FIX}\ndump a all custom 5 a.dump id x y z\ndump_modify a format float %.17g\nrun 30",
    )
    run(
        tmp_path,
        WATER.split("fix shake")[0] + "fix wp all waterprint 10 file again.h5md\nrerun a.dump dump x y z",
    )
    first, again = wp.open(tmp_path / "run.h5md"), wp.open(tmp_path / "again.h5md")
    np.testing.assert_array_equal(again.steps, first.steps)
    np.testing.assert_allclose(again.times, first.times)
    np.testing.assert_allclose(again["d_ice"], first["d_ice"], atol=1e-5)


def test_each_partition_gets_a_file(tmp_path):
    script = f"variable steps world 10 20\n{MW}{FIX}\nrun ${{steps}}"
    run(tmp_path, script, ranks=2, arguments=["-partition", "2x1"])
    assert steps_by_file(tmp_path) == {"run.p0.h5md": [0, 10], "run.p1.h5md": [0, 10, 20]}
