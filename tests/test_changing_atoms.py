"""Runs in which molecules come and go."""

import ase.io
import MDAnalysis
import numpy as np
import pandas as pd
import pytest
import systems
from lammps_runs import MW, MW_FORCES, WATER, run
from test_record import atoms_of

import waterprint as wp
from waterprint.analyze import analyze

BOX = "region box block 0 18.7 0 18.7 0 18.7\n"
FIX = "fix wp all waterprint 10 file run.h5md append yes\n"
DUMP = "dump d all custom 10 atoms.dump id type x y z\ndump_modify d format float %.12g\n"
SCRIPTS = {
    "evaporate": f"{WATER}unfix shake\ntimestep 0.5\n{BOX}fix out all evaporate 10 3 box 1 molecule yes\n",
    "deposit": f"""{MW}change_box all z final -5 50
        region above block 0 18 0 18 25 45
        fix in all deposit 200 1 1 7 region above near 2.5 vz -0.01 -0.01
    """,
    "gcmc": f"""{MW}pair_style lj/cut 6
        pair_coeff 1 1 0.5 2.6
        fix mc all gcmc 5 20 0 1 9 1000 -9 0.1
    """,
}


def assert_follows_its_molecules(stored):
    for index, frame in enumerate(stored.frames()):
        ids, present = stored.ids[index], stored.selected[index]
        bare = wp.Frame(frame.positions, frame.cell, frame.elements, frame.pbc)
        rows = np.searchsorted(frame.ids[bare.water.oxygens], ids[present])
        assert sorted(rows) == list(range(len(bare.water)))
        for name, values in wp.describe(bare, ["q_tet", "d5", "q6"], rows=rows).items():
            np.testing.assert_allclose(stored[name][index][present], values, 1e-6, 1e-7)
            assert np.isnan(stored[name][index][~present]).all()
    np.testing.assert_allclose(stored.mean("d5"), np.nanmean(stored["d5"], axis=1), 1e-6)
    assert not stored.skipped("d5").any()


@pytest.fixture(params=[*SCRIPTS, "training set"])
def changing(request, tmp_path):
    if request.param in SCRIPTS:
        run(
            tmp_path, f"{SCRIPTS[request.param]}{FIX}{DUMP}run 100", ranks=1 if request.param == "gcmc" else 2
        )
        analyze([tmp_path / "atoms.dump"], output=tmp_path / "later.h5")
    else:
        kinds = [systems.thin(), systems.liquid(), systems.ice(), systems.skewed()] * 3
        ase.io.write(tmp_path / "set.xyz", [atoms_of(frame) for frame in kinds])
        analyze([tmp_path / "set.xyz"], output=tmp_path / "run.h5md")
    return tmp_path / "run.h5md"


def test_one_file_that_every_command_takes(changing, tmp_path, monkeypatch, exit_of, request):
    assert list(tmp_path.glob("*.h5md")) == [changing]
    with wp.open(changing) as stored:
        counts = stored.selected.sum(axis=1)
        assert np.ptp(counts) > 5
        assert_follows_its_molecules(stored)
        if (tmp_path / "later.h5").exists():
            later = wp.open(tmp_path / "later.h5")
            np.testing.assert_array_equal(later.selected.sum(axis=1), counts)
            np.testing.assert_allclose(later.mean("d_ice"), stored.mean("d_ice"), atol=1e-5)
        atoms = MDAnalysis.Universe(str(changing)).trajectory[-1].positions
        assert np.isfinite(atoms[:, 0]).sum() == len(stored.frame(-1))
    if "deposit" in request.node.name:  # the commands meet new molecules under gcmc too
        return
    monkeypatch.chdir(tmp_path)
    for words in (
        "info",
        "watch --once",
        "repair",
        "analyze -o again.h5md -j 1",
        "export -o table.csv",
        "export -o means.csv --means",
        "export -o atoms.xyz",
        "export -o sample.json --sample 20",
        "persistence -o images --stride 5 -j 1",
        "compare again.h5md -o compared --stride 2 -j 1 --only topology",
        "imbalance -o study --n 300 --only to_soap --centres O --n-max 3 --gap 0",
        "structure -o structure --only rdf",
        "profile -o profile -d d5",
        "report -o page.html --no-figures",
    ):
        name, _, options = words.partition(" ")
        assert exit_of(f"{name} run.h5md {options}") == 0
    np.testing.assert_array_equal(pd.read_csv("means.csv").molecules, counts)
    assert len(pd.read_csv("table.csv")) == counts.sum()
    assert [len(atoms) for atoms in ase.io.read("atoms.xyz", ":")] == [
        len(frame) for frame in wp.read("again.h5md")
    ]


def test_a_molecule_keeps_its_column_and_a_restart_goes_on(tmp_path):
    drying = f"{BOX}fix out all evaporate 7 2 box 1\n{FIX}"
    run(tmp_path, f"{MW}{drying}run 35\nwrite_restart saved.restart\nrun 20")
    run(tmp_path, f"read_restart saved.restart\n{MW_FORCES}{drying}run 35", ranks=2)
    with wp.open(tmp_path / "run.h5md") as stored:
        assert stored.steps.tolist() == list(range(0, 71, 10))
        assert_follows_its_molecules(stored)
        assert ((stored.ids == stored.ids[0]) | (stored.ids == -1)).all()


def test_a_reader_follows_a_file_that_outgrows_its_room(tmp_path):
    beads, sizes = systems.beads(), [20, 20, 25, 60, 216, 7]
    with wp.record(tmp_path / "run.h5md", ["d5"]) as output:
        for index, size in enumerate(sizes):
            output.append(wp.Frame(beads.positions[:size], beads.cell, ["mW"] * size))
            if not index:
                reader = wp.open(tmp_path / "run.h5md")
            reader.refresh()
            assert reader.selected.sum(axis=1).tolist() == sizes[: index + 1]
    np.testing.assert_allclose(reader["d5"][4], wp.describe(beads, "d5")["d5"], 1e-5)


def test_all_the_water_may_go(tmp_path):
    run(
        tmp_path,
        f"{MW}{FIX}{DUMP}region all block INF INF INF INF INF INF\nfix out all evaporate 9 108 all 1\nrun 30",
    )
    analyze([tmp_path / "atoms.dump"], output=tmp_path / "later.h5md")
    for stored in (wp.open(tmp_path / "run.h5md"), wp.open(tmp_path / "later.h5md")):
        assert stored.selected.sum(axis=1).tolist() == [216, 108, 0, 0]
        assert np.isnan(stored.mean("cn")).tolist() == [False, False, True, True]
