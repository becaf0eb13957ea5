"""Each rank describes its own molecules from a halo, and the file is that of one rank."""

import numpy as np
import pytest
import systems
from lammps_runs import MW, run, thermo, write_data
from test_lammps import FIX, contents

import waterprint as wp

NAMES = "q_tet lsi d5 cn n_hb rho_voro d_ice q6_avg zeta ice ice_cluster rings6 lens q_tet:average=4"
OWN = '''
import waterprint as wp

@wp.descriptor(reach=3.0)
def understated(env):
    """It looks much farther than it says."""
    return env.all["d5"][env.nearest(40).rows[:, -1]]

@wp.descriptor(reach=1.0)
def large_rings(env):
    rings = env.rings(12)
    return rings.per_water(rings.sizes > 9)[env.rows]

@wp.descriptor
def unbounded(env):
    return env["d5"] - env["d5"].mean()
'''
# Each system: its data file, what is done to it, and the descriptors that it has beside the usual.
CASES = {
    "bulk": ("bulk", "", "phase phase_cluster cages f4 own.py:understated own.py:unbounded"),
    "slab": ("slab", "", "depth"),
    "droplet": ("droplet", "", ""),
    "open": ("droplet", "change_box all boundary f f f", ""),
    "skewed": (
        "bulk",
        "change_box all triclinic xy final 9 xz final -6 yz final 5 remap",
        "own.py:large_rings",
    ),
    "reactive": ("loose", "", ""),
    "balanced": ("slab", "comm_style tiled\nbalance 1.0 rcb", ""),
    "ice": ("ice", "group few molecule 1:100\nset group few type 3", "phase"),
}


def script_of(case, ranks):
    data, changes, more = CASES[case]
    shake = 0.45 if case == "reactive" else 0.05  # enough for hydrogens to change their oxygen
    return f"""
clear
units real
atom_style full
read_data {data}.data extra/atom/types 1
mass 3 39.9
{changes}
pair_style zero 2
pair_coeff * *
bond_style zero
bond_coeff *
angle_style zero
angle_coeff *
fix wp all waterprint 1 file {case}{ranks}.h5md descriptors {NAMES} {more}
thermo_style custom step f_wp[1] f_wp[11]
variable dx atom step*{shake}*sin(id*1.7)+step*0.9
variable dy atom step*{shake}*sin(id*2.3)
variable dz atom step*{shake}*sin(id*3.1)
fix shift all move variable v_dx v_dy v_dz NULL NULL NULL
run 2
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("domains")
    bulk = systems.replicated(systems.liquid(), (3, 3, 2))
    molecules = systems.molecules_of(bulk).copy()
    ball = molecules[np.linalg.norm(molecules[:, 0] - [28, 28, 18], axis=1) < 17]
    molecules[6, :, 2] += 72 - molecules[6, 0, 2]
    write_data(folder / "bulk.data", bulk)
    write_data(folder / "loose.data", bulk, bonded=False)
    write_data(folder / "slab.data", systems.of_molecules(molecules, bulk.cell * [1, 1, 3]))
    write_data(folder / "droplet.data", systems.of_molecules(ball + 5, [90, 90, 90]))
    write_data(folder / "ice.data", systems.replicated(systems.ice(), (2, 2, 2)))
    (folder / "own.py").write_text(OWN)
    return folder


def run_cases(folder, ranks, conda_hosts):
    # Open MPI gives up the core while it waits, which more ranks than cores need.
    host, script = str(conda_hosts / "lammps/bin/lmp"), "".join(script_of(case, ranks) for case in CASES)
    return thermo(run(folder, script, ranks=ranks, host=host, env={"OMPI_MCA_mpi_yield_when_idle": "1"}))


@pytest.fixture(scope="module")
def serial(folder, conda_hosts):
    return run_cases(folder, 1, conda_hosts)


@pytest.mark.parametrize("ranks", [2, 8, 27])
def test_any_number_of_ranks_stores_the_same(folder, serial, conda_hosts, ranks):
    np.testing.assert_allclose(run_cases(folder, ranks, conda_hosts), serial, 1e-6)
    for case in CASES:
        with wp.open(folder / f"{case}{ranks}.h5md") as many, wp.open(folder / f"{case}1.h5md") as one:
            assert many.steps.tolist() == [0, 1, 2]
            np.testing.assert_array_equal(many.frame(-1).positions, one.frame(-1).positions)
            np.testing.assert_array_equal(many.soap.columns, one.soap.columns)
            np.testing.assert_allclose(many.soap.vectors, one.soap.vectors, atol=1e-5, err_msg=case)
            for name in one.names:
                np.testing.assert_allclose(many[name], one[name], 2e-6, 1e-6, err_msg=f"{case} {name}")


def test_the_cases_are_what_they_claim(folder, serial):
    def last(case):
        return wp.open(folder / f"{case}1.h5md")

    assert last("slab")["d5"][-1].max() > 25  # a molecule in the vapour, far beyond any halo
    assert (last("open")["rho_voro"][-1] == 0).any()
    assert len(set(np.diff(last("reactive").frame(-1).hydrogens.start))) > 1
    assert last("ice").mean("ice_cluster")[-1] > 2500
    assert len(last("ice").frame(0).solutes) == 300


@pytest.mark.parametrize("ranks", [1, 2])
def test_the_background_stores_the_same_and_its_means_are_current(tmp_path, ranks):
    rest = "\nthermo_style custom step f_wp[1]\nthermo 15\nrun 45\nrun 15"
    plain = run(tmp_path, MW + FIX.replace("run.", "plain.") + rest, ranks=ranks)
    behind = run(tmp_path, f"{MW}{FIX} background yes{rest}", ranks=ranks)
    np.testing.assert_array_equal(thermo(behind), thermo(plain))
    np.testing.assert_equal(contents(tmp_path / "run.h5md"), contents(tmp_path / "plain.h5md"))
    assert wp.open(tmp_path / "run.h5md").steps.tolist() == list(range(0, 61, 10))


@pytest.mark.parametrize("step", [10, 30])
def test_an_error_in_the_background_stops_the_run(tmp_path, step):
    code = f"@wp.descriptor\ndef late(env):\n    return env['d5'] * (1 // (env.frame.step != {step}))\n"
    (tmp_path / "own.py").write_text(f"import waterprint as wp\n{code}")
    error = run(tmp_path, f"{MW}{FIX} background yes descriptors own.py:late\nrun 30", fails=True)
    assert "ZeroDivisionError" in error
    assert wp.open(tmp_path / "run.h5md").steps.tolist() == list(range(0, step, 10))


def test_without_per_atom_values_lammps_refuses_to_dump_them(tmp_path):
    script = f"{MW}{FIX} per_atom no\ndump atoms all custom 10 atoms.dump id f_wp[1]\nrun 0"
    assert "per-atom" in run(tmp_path, script, fails=True)
