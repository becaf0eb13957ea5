"""The fix in real LAMMPS: what it hands back and what it stores."""

import subprocess
import sys

import h5py
import MDAnalysis
import numpy as np
import pytest
import systems
from lammps_runs import MW, WATER, prepare, run, thermo, write_data

import waterprint as wp

FIX = "fix wp all waterprint 10 file run.h5md"


def assert_recomputes(path):
    with wp.open(path) as stored:
        for index, frame in enumerate(stored.frames()):
            bare = wp.Frame(frame.positions, frame.cell, frame.elements, frame.pbc)
            for name, values in wp.describe(
                bare, stored.names, rows=stored.rows, **vars(stored.settings)
            ).items():
                rounding = 3e-7 if name == "d_ice" else 1e-9  # SOAP is summed in single precision
                np.testing.assert_allclose(stored[name][index], values, 2e-7, rounding, err_msg=name)
                summary = {"ice": np.isin(values, (1, 2)).mean(), "ice_cluster": values.max()}.get(name)
                expected = np.nanmean(values) if summary is None else summary
                assert stored.mean(name)[index] == pytest.approx(expected, 1e-6), name
            if stored.soap:
                vectors = stored.soap.settings(bare, stored.rows[stored.soap.columns[index]])
                np.testing.assert_allclose(
                    stored.soap.vectors[index], vectors, atol=1e-6 * np.nanmax(vectors, initial=1)
                )


def contents(path):
    found = {}
    with h5py.File(path) as file:
        file.visititems(
            lambda name, item: found.update(
                {name: (dict(item.attrs), getattr(item, "shape", 0) and item[()])}
            )
        )
    return found


def test_stored_values_equal_recomputed_ones(small_run):
    assert_recomputes(small_run)
    with wp.open(small_run) as stored:
        assert stored.state == "closed"
        np.testing.assert_array_equal(stored.steps, np.arange(0, 1001, 25))
        np.testing.assert_allclose(stored.times, stored.steps * 0.002)
        assert stored.soap.vectors.shape == (41, 8, 4410)
        np.testing.assert_allclose(
            stored.frame(0).positions % 18.7836792, systems.liquid().positions % 18.7836792, atol=1e-3
        )


@pytest.mark.filterwarnings("ignore:there is no reference attributes")
def test_mdanalysis_opens_the_file(small_run):
    universe = MDAnalysis.Universe(str(small_run))
    with wp.open(small_run) as stored:
        assert len(universe.trajectory) == len(stored)
        step = universe.trajectory[7]
        np.testing.assert_array_equal(step.positions, stored.frame(7).stored[0])
        np.testing.assert_allclose(step.triclinic_dimensions, stored.cells[7], atol=1e-5)
        assert (step.time, step.data["q_tet"]) == (stored.times[7], stored.mean("q_tet")[7])


@pytest.mark.parametrize("ranks", [1, 2])
def test_values_reach_thermo_variables_averages_and_dumps(tmp_path, ranks):
    script = f"""{WATER}
        {FIX} descriptors lsi q_tet
        variable twice equal 2*f_wp[2]
        fix mean all ave/time 10 2 20 f_wp[2] file mean.txt format " %.12g"
        thermo_style custom step f_wp[1] f_wp[2] v_twice
        thermo_modify format float %.12g
        thermo 10
        dump atoms all custom 20 atoms.dump id f_wp[1] f_wp[2]
        dump_modify atoms sort id format float %.9g
        run 20
        write_restart shuffles.restart
        write_dump all custom again.dump id f_wp[1] f_wp[2] modify sort id format float %.9g
    """
    rows = thermo(run(tmp_path, script, ranks=ranks))
    stored = wp.open(tmp_path / "run.h5md")
    lsi, q_tet = stored.mean("lsi"), stored.mean("q_tet")
    np.testing.assert_allclose(rows, np.column_stack([stored.steps, lsi, q_tet, 2 * q_tet]))
    assert np.loadtxt(tmp_path / "mean.txt")[1] == pytest.approx(q_tet[1:].mean())
    for dump in ("atoms.dump", "again.dump"):
        atoms = np.loadtxt((tmp_path / dump).read_text().splitlines()[-648:]).reshape(216, 3, 3)
        np.testing.assert_allclose(atoms[:, 0, 1:].T, [stored["lsi"][-1], stored["q_tet"][-1]], 1e-7)
        assert not atoms[:, 1:, 1:].any()


def test_a_mean_between_strides_is_current(tmp_path):
    script = f"{MW}{FIX} descriptors d5\nfix each all waterprint 1 file each.h5md descriptors d5\n"
    rows = thermo(run(tmp_path, script + "thermo_style custom step f_wp[1]\nthermo 4\nrun 15"))
    assert wp.open(tmp_path / "run.h5md").steps.tolist() == [0, 10]
    np.testing.assert_allclose(
        rows[:, 1], wp.open(tmp_path / "each.h5md").mean("d5")[[0, 4, 8, 12, 15]], 1e-7
    )


def test_fix_halt_stops_on_a_value(tmp_path):
    script = f"""{MW}{FIX} descriptors q_tet
        variable order equal f_wp[1]
        fix heat all temp/rescale 1 300 900 1 1
        fix stop all halt 10 v_order < 0.6 error continue
        run 1000
    """
    run(tmp_path, script)
    means = wp.open(tmp_path / "run.h5md").mean("q_tet")
    assert len(means) > 2
    assert means[-1] < 0.6 <= means[1:-1].min()


def test_the_trajectory_is_unchanged(tmp_path):
    ending = "\nrun 60\nwrite_dump all custom {} id x y z vx modify sort id format float %.17g"
    run(tmp_path, WATER + ending.format("bare.dump"))
    run(tmp_path, WATER + FIX + ending.format("watched.dump"))
    assert (tmp_path / "bare.dump").read_text() == (tmp_path / "watched.dump").read_text()


def test_metal_units(tmp_path):
    run(tmp_path, MW.replace("real", "metal").replace("timestep 5", "timestep 0.001") + f"{FIX}\nrun 20")
    stored = wp.open(tmp_path / "run.h5md")
    np.testing.assert_allclose(stored.times, [0, 0.01, 0.02])
    assert "n_hb" not in stored.names
    assert_recomputes(stored.path)


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_group_picks_the_rows_only(tmp_path, ranks):
    script = f"{WATER}group some molecule 5:9\n{FIX}\nfix part some waterprint 10 file part.h5md\nrun 10"
    run(tmp_path, script, ranks=ranks)
    whole, part = wp.open(tmp_path / "run.h5md"), wp.open(tmp_path / "part.h5md")
    assert part.ids[0].tolist() == [13, 16, 19, 22, 25]
    for name in whole.names:
        np.testing.assert_array_equal(part[name], whole[name][:, 4:9])


@pytest.mark.parametrize(
    ("masses", "types"), [((1, 1), "types 1 2"), ((12, 1.008), "types 1"), ((28,), "types 1")]
)
def test_masses_that_are_not_waters(tmp_path, masses, types):
    prepare(tmp_path)
    write_data(tmp_path / "odd.data", systems.liquid(), masses, bonded=False)
    script = f"units real\natom_style {'full' if masses[1:] else 'atomic'}\nread_data odd.data\n"
    run(tmp_path, f"{script}{FIX} {types}\nrun 0")
    unaided = run(tmp_path, f"{script}{FIX.replace('run.', 'unaided.')}\nrun 0", fails=not masses[1:])
    assert ("found 216 water molecules" if masses[1:] else "types") in unaided
    expected = wp.describe(systems.liquid() if masses[1:] else systems.beads())
    for name, values in expected.items():
        np.testing.assert_allclose(wp.open(tmp_path / "run.h5md")[name][0], values, atol=1e-4)


def test_users_choose_what_is_stored(tmp_path):
    keywords = "descriptors cn d_ice cn_radius 3.2 soap_sigma 1 soap_centres O soap_sample all"
    least = "fix b all waterprint 1 file bare.h5md positions no soap_sample none"
    output = run(tmp_path, f"{WATER}{FIX} {keywords}\n{least}\nrun 20")
    stored, bare = wp.open(tmp_path / "run.h5md"), wp.open(tmp_path / "bare.h5md")
    assert (stored.settings.cn_radius, stored.settings.soap) == (3.2, wp.Soap(sigma=1.0))
    assert stored.soap.vectors.shape == (3, 216, 1470)
    assert_recomputes(stored.path)
    assert bare.soap is None
    with pytest.raises(wp.WaterprintError, match="no positions"):
        bare.frame(0)
    assert "found 216 water molecules among 648 atoms" in output
    assert f"bare.h5md, {8 * (216 * 4 + 24) + 128} bytes a frame" in output
    assert "% of this run" in output


def test_plain_lmp_and_waterprint_run(tmp_path, command):
    prepare(tmp_path)
    (tmp_path / "in.mw").write_text(MW + "fix wp all waterprint 10 file ${name}.h5md\nrun 10")
    subprocess.run(
        [f"{sys.prefix}/bin/lmp", "-in", "in.mw", "-var", "name", "plain"], cwd=tmp_path, check=True
    )
    command("run", "in.mw", "--ranks", 2, "-var", "name", "ours")
    np.testing.assert_allclose(
        *(wp.open(tmp_path / f"{name}.h5md")["q_tet"] for name in ("plain", "ours")), atol=1e-4
    )


def test_the_python_module(tmp_path):
    prepare(tmp_path)
    program = f"""
from lammps import LMP_STYLE_GLOBAL, LMP_TYPE_VECTOR, lammps
import waterprint as wp
for _ in range(2):
    lmp = lammps()
    lmp.commands_string({MW + FIX!r})
    lmp.command("run 20")
    with wp.open("run.h5md") as live:
        assert live.state == "live" and len(live) == 3
        assert lmp.extract_fix("wp", LMP_STYLE_GLOBAL, LMP_TYPE_VECTOR, 0) == live.mean("q_tet")[-1]
    lmp.close()
lmp = lammps()
lmp.commands_string({MW + FIX.replace("run.", "unclosed.")!r})
lmp.command("run 10")
"""
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
    assert sorted(path.name for path in tmp_path.glob("run*")) == ["run.bak1.h5md", "run.h5md"]
    assert wp.open(tmp_path / "unclosed.h5md").state == "closed"


@pytest.mark.parametrize(
    ("script", "message", "ranks"),
    [
        (MW + f"{FIX} descriptors q_tet lsj", "unknown descriptor 'lsj'. Did you mean lsi?", 2),
        (MW + f"{FIX} descriptors n_hb", "beads with no hydrogens", 1),
        (MW + f"{FIX} sigma 1", "Did you mean soap_sigma?", 1),
        (MW + f"{FIX} soap_sample many", "soap_sample takes a count, all or none", 1),
        (MW + "fix wp all waterprint file run.h5md", "the stride must be", 1),
        (MW + f"mass 1 39.95\n{FIX}", "no water found", 2),
        (MW + f"group nobody id 999\n{FIX.replace('all', 'nobody')}", "group holds none", 1),
        (MW + "fix wp all waterprint 10 file missing/run.h5md", "there is no folder", 2),
        (MW + "fix wp all waterprint 10 file /proc/run.h5md", "cannot write /proc/run.h5md", 1),
        (MW + f"{FIX}\n{FIX.replace('wp', 'twin', 1)}", "being written by another run", 2),
        (MW.replace("real", "lj") + FIX, "units real or metal", 1),
    ],
)
def test_mistakes_stop_lammps_with_one_message(tmp_path, script, message, ranks):
    assert message in run(tmp_path, script + "\nrun 10", fails=True, ranks=ranks)


def test_an_error_in_python_on_one_rank_stops_all(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("""
import os
if os.environ.get("PMI_RANK") == "1":
    from waterprint.descriptors import sharing
    real, calls = sharing.Evaluation, [1, 1, 0]
    sharing.Evaluation = lambda *arguments: 1 / calls.pop(0) and real(*arguments)
""")
    error = run(tmp_path, f"{MW}{FIX}\nrun 100", fails=True, ranks=2, env={"PYTHONPATH": str(tmp_path)})
    assert "ZeroDivisionError in Python" in error
    stored = wp.open(tmp_path / "run.h5md")
    assert (stored.state, stored.steps.tolist()) == ("closed", [0, 10])


@pytest.mark.parametrize("ending", ["quit 1", "no_such_command"])
def test_a_script_that_ends_abruptly_leaves_an_ordinary_file(tmp_path, ending):
    run(
        tmp_path,
        f"{MW}{FIX}\nrun 10\nprint ERROR\n{ending}".replace(
            "print ERROR", "print ERROR" * ("quit" in ending)
        ),
        fails=True,
    )
    assert wp.open(tmp_path / "run.h5md").state == "closed"
