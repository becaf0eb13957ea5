"""A user's descriptor, through every interface."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import systems
from lammps_runs import MW, MW_FORCES, WATER, run
from scipy.spatial import cKDTree
from test_gradients import finite_difference
from test_plumed import ATOMS, BOTH_RELEASES, drive, plumed  # noqa: F401

import waterprint as wp
from waterprint.analyze import analyze

MINE = '''import numpy as np
import waterprint as wp

@wp.descriptor(unit="Å")
def d7(env):
    """Distance to the seventh neighbour."""
    return env.nearest(7).distances[:, 6]

@wp.descriptor(unit="Å", reach=8.0)
def dk(env, k=3):
    return env.nearest(k).distances[:, -1]

@dk.pull_back
def _(env, weights, k=3):
    near = env.nearest(k)
    derivatives = np.zeros_like(near.vectors)
    derivatives[:, -1] = near.vectors[:, -1] * (weights / near.distances[:, -1])[:, None]
    return {near: derivatives}

@wp.descriptor(compare=lambda before, now: now - before)
def change(env):
    return env["d5"]

@wp.descriptor(reach=5.0)
def unlucky(env):
    return np.full(len(env), 1 / int(env.frame.step != 20 or 100 not in env.rows))
'''
UNLUCKY = "mine.py, line 26: ZeroDivisionError"


@pytest.fixture
def mine(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(MINE)
    return tmp_path / "mine.py"


def kth_distance(frame, k):
    box = np.diag(frame.cell)
    oxygens = frame.positions[frame.water.oxygens] % box
    return cKDTree(oxygens, boxsize=box).query(oxygens, k + 1)[0][:, k]


@pytest.mark.parametrize("system", ["skewed", "thin", "film", "cluster"])
def test_what_the_environment_offers_gives_the_built_in_values(system):
    @wp.descriptor
    def tetrahedral(env):
        near = env.nearest(4)
        directions = near.vectors / near.distances[:, :, None]
        first, second = np.triu_indices(4, 1)
        return 1 - 3 / 8 * ((np.vecdot(directions[:, first], directions[:, second]) + 1 / 3) ** 2).sum(axis=1)

    @wp.descriptor(reach=7.4)
    def crowd(env):
        pairs = env.within(7.4)
        return pairs.sum((1 - (pairs.distances / 3.7) ** 12) / (1 - (pairs.distances / 3.7) ** 28))

    @wp.descriptor
    def bonds(env):
        found = env.hydrogen_bonds
        return np.bincount(np.concatenate([found.donors, found.acceptors]), minlength=len(env))

    frame, rows = systems.scrambled(getattr(systems, system)())[0], [7, 2, 2, 11]
    for own, name in ((tetrahedral, "q_tet"), (crowd, "cn"), (bonds, "n_hb")):
        np.testing.assert_allclose(*wp.describe(frame, [own, name]).values(), atol=1e-7)
        np.testing.assert_allclose(*wp.describe(frame, [own, name], rows=rows).values(), atol=1e-7)


def test_vectors_are_in_the_frames_own_axes():
    frame, seen = systems.skewed(), {}

    @wp.descriptor
    def look(env):
        seen.update(near=env.nearest(3), bonds=env.oh_vectors, dipoles=env.dipoles, soap=env.soap)
        return env.all["d5"][env.nearest(3).rows].mean(axis=1)

    values, molecules = wp.describe(frame, [look, "d5"]), systems.molecules_of(frame)
    np.testing.assert_allclose(values["look"], values["d5"][seen["near"].rows].mean(axis=1))
    images = (molecules[:, :1] + seen["near"].vectors - molecules[seen["near"].rows, 0]) @ frame.duals.T
    np.testing.assert_allclose(images, np.rint(images), atol=1e-9)
    bonds = molecules[:, 1:] - molecules[:, :1]
    np.testing.assert_allclose(seen["bonds"].sum(axis=1), bonds.sum(axis=1), atol=1e-9)
    np.testing.assert_allclose(np.cross(seen["dipoles"], bonds.sum(axis=1)), 0, atol=1e-9)
    np.testing.assert_allclose(seen["soap"], wp.Soap()(frame))


def test_a_descriptor_that_others_use_is_computed_once(liquid):
    calls = []

    @wp.descriptor
    def base(env):
        calls.append(len(env))
        return env["d5"]

    @wp.descriptor
    def double(env):
        return 2 * env[base]

    values = wp.describe(liquid, [double, base])
    np.testing.assert_array_equal(values["double"], 2 * values["base"])
    assert calls == [216]


@pytest.mark.parametrize("system", ["skewed", "thin", "cluster", "beads"])
def test_gradients_chain_through_descriptors_vectors_and_soap(system, mine):
    @wp.descriptor
    def product(env):
        return env["q6_avg_smooth"] * env["cn"] ** 2 * env["d_ice_smooth"]

    @product.pull_back
    def _(env, weights):
        whole = env[product] * weights
        return {name: power * whole / env[name] for name, power in powers.items()}

    @wp.descriptor(reach=6.0)
    def bell(env):
        return (pairs := env.within(6.0)).sum((6 - pairs.distances) ** 2)

    @bell.pull_back
    def _(env, weights):
        pairs = env.within(6.0)
        return {pairs: pairs.vectors * (weights[pairs.centres] * (2 - 12 / pairs.distances))[:, None]}

    @wp.descriptor
    def neuron(env):
        return np.tanh(env.smooth_soap @ direction(env))

    @neuron.pull_back
    def _(env, weights):
        return {"smooth_soap": np.outer(weights * (1 - env[neuron] ** 2), direction(env))}

    def direction(env):
        return np.random.default_rng(1).normal(0, 0.02, env.smooth_soap.shape[1])

    powers, random = {"q6_avg_smooth": 1, "cn": 2, "d_ice_smooth": 1}, np.random.default_rng(0)
    frame = systems.scrambled(getattr(systems, system)())[0]
    moves, strain = random.normal(size=(len(frame), 3)), random.normal(size=(3, 3))
    for named in (product, bell, neuron, "mine.py:dk:k=6"):
        for rows in (None, range(1, len(frame.water), 3)):
            (mean,) = wp.gradients(frame, [named], rows=rows).values()
            expected = finite_difference(frame, named, moves, 0 * strain, rows=rows)
            assert (mean.gradient * moves).sum() == pytest.approx(expected, rel=1e-4, abs=1e-7)
            expected = finite_difference(frame, named, 0 * moves, strain, rows=rows)
            assert -(mean.virial * strain).sum() == pytest.approx(expected, rel=1e-4, abs=1e-7)


def test_words_with_settings_and_new_names(liquid, mine):
    values = wp.describe(liquid, ["q6", "q6:q_neighbours=16", "mine.py:dk:k=7", "far=mine.py:dk:k=9"])
    assert list(values) == ["q6", "q6_16", "dk_7", "far"]
    np.testing.assert_array_equal(values["q6_16"], wp.describe(liquid, ["q6"], q_neighbours=16)["q6"])
    np.testing.assert_allclose(values["dk_7"], kth_distance(liquid, 7))
    np.testing.assert_allclose(values["far"], kth_distance(liquid, 9))


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return env.nearest(4).distances", "in FILE, line 2, returned an array of shape (216, 4)"),
        ("env.nearest(4)", "in FILE, line 2, returned nothing"),
        ("return 1.0", "returned an array of shape ()"),
        ("return env['qtet']", "in FILE, line 4: unknown descriptor 'qtet'. Did you mean q_tet?"),
        ("return env.nearest(4).distances[:, 4]", "in FILE, line 4: IndexError"),
        ("return env['bad']", "in FILE, line 4: RecursionError"),
        ("env.nearest(4).distances[:] = 0", "in FILE, line 4: ValueError"),
        ("raise SystemExit", "in FILE, line 4: SystemExit"),
        ("return (", "in FILE, line 4: SyntaxError"),
    ],
)
def test_a_mistake_gives_the_file_and_line(liquid, tmp_path, body, message):
    path = tmp_path / "bad.py"
    path.write_text(f"import waterprint as wp\n@wp.descriptor\ndef bad(env):\n    {body}\n")
    with pytest.raises(wp.WaterprintError, match=re.escape(message.replace("FILE", str(path)))):
        wp.describe(liquid, [f"{path}:bad"])


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("mine.py:d8", "It has: d7 dk"),
        ("other.py:d7", "there is no file"),
        ("mine.py:dk:k=x", "k takes a whole number"),
        ("q6:lsi_cutoff=3", "unknown setting"),
        ("lsi=mine.py:d7", "built-in descriptor's name"),
        ("step=q6", "cannot be called"),
    ],
)
def test_a_wrong_word_says_why(liquid, mine, word, message):
    with pytest.raises(wp.WaterprintError, match=message):
        wp.describe(liquid, [word])


def test_from_two_ranks_to_the_study_on_a_machine_without_the_code(tmp_path, mine, command):
    names = "q_tet d5 mine.py:d7 mine.py:dk:k=5"
    run(tmp_path, f"{WATER}fix wp all waterprint 20 file run.h5md descriptors {names}\nrun 400", ranks=2)
    mine.unlink()
    with wp.open("run.h5md") as stored:
        np.testing.assert_allclose(stored["d7"][-1], kth_distance(stored.frame(-1), 7), 1e-6)
        np.testing.assert_allclose(stored["dk_5"], stored["d5"], 1e-6)
        column = stored.column("d7")
    assert (column.unit, column.meaning, column.source) == ("Å", "Distance to the seventh neighbour", MINE)
    command(
        "imbalance", "run.h5md", "-o", "study", "--gap", "0.05", "--n", "500", "--only", "pairs", "to_soap"
    )
    assert "d7" in (tmp_path / "study/pairs.csv").read_text()
    command("analyze", "run.h5md", "-o", "again.h5md", "--stop", "1")
    assert wp.open("again.h5md").names == ["q_tet", "d5"]


def test_a_file_never_runs_the_code_that_it_names(tmp_path, mine, command, liquid):
    mine.write_text(MINE + "open('ran', 'w').close()\n")
    systems.write_run(tmp_path / "run.h5md", [liquid], ["mine.py:d7", "q_tet"])
    Path("ran").unlink()
    assert "nearest(7)" in command("info", "run.h5md", "--settings", "--where", "d7 > 3")
    command("analyze", "run.h5md", "-o", "again.h5md")
    assert not Path("ran").exists()


def test_analyses_compute_what_is_not_stored(small_run, tmp_path, mine, command):
    words = ["-d", "mine.py:d7", "z", "--where", "mine.py:dk:k=7 > 3.9 and z < 9", "--stop", "1"]
    command("export", small_run, "-o", "table.csv", *words)
    frame, table = wp.open(small_run).frame(0), pd.read_csv("table.csv")
    d7, z = kth_distance(frame, 7), frame.positions[::3, 2] % frame.cell[2, 2]
    np.testing.assert_allclose(table[["d7", "z"]], np.c_[d7, z][(d7 > 3.9) & (z < 9)], 1e-5)


@pytest.mark.parametrize("where", ["workers", "dask"])
def test_workers_need_no_copy_of_the_file(small_run, mine, where):
    from distributed import Client

    names = ["mine.py:d7", "mine.py:change"]
    if where == "workers":
        analyze([small_run], output="out.h5md", descriptors=names, parallel=wp.Parallel(workers=2))
    else:
        with Client(n_workers=1, dashboard_address=None, host="127.0.0.1") as client:
            analyze([small_run], output="out.h5md", descriptors=names, parallel=wp.Parallel(scheduler=client))
    with wp.open("out.h5md") as out:
        np.testing.assert_allclose(out["d7"][5], kth_distance(out.frame(5), 7), 1e-6)
        np.testing.assert_allclose(out["change"][1:], np.diff(wp.open(small_run)["d5"], axis=0), atol=1e-5)
        assert np.isnan(out["change"][0]).all()


def test_an_error_in_a_worker_is_one_line(tmp_path, mine, command, liquid):
    systems.write_run(tmp_path / "run.h5md", [liquid] * 4, ["d5"], steps=10)
    error = command("analyze", "run.h5md", "-o", "out.h5md", "-j", "2", "-d", "mine.py:unlucky", fails=True)
    assert UNLUCKY in error.splitlines()[-1]


def test_an_error_on_one_rank_stops_all(tmp_path, mine):
    script = f"{MW}fix wp all waterprint 10 file run.h5md descriptors mine.py:unlucky\nrun 100"
    assert UNLUCKY in run(tmp_path, script, fails=True, ranks=2)
    assert wp.open("run.h5md").steps.tolist() == [0, 10]


def test_a_change_is_between_stored_frames_and_survives_a_restart(tmp_path, mine):
    fix = "fix wp all waterprint 10 file run.h5md append yes descriptors d5 mine.py:change\n"
    fix += "thermo_style custom step f_wp[2]\nthermo 3\n"
    run(tmp_path, f"{MW}{fix}run 25\nwrite_restart saved.restart\nrun 20")
    run(tmp_path, f"read_restart saved.restart\n{MW_FORCES}{fix}run 15\nrun 20", ranks=2)
    with wp.open("run.h5md") as stored:
        assert stored.steps.tolist() == list(range(0, 61, 10))
        np.testing.assert_allclose(stored["change"][1:], np.diff(stored["d5"], axis=0), atol=1e-5)
        np.testing.assert_allclose(stored["later=mine.py:change"], stored["change"], atol=1e-6)
    mine.write_text(MINE.replace("now - before", "before - now"))
    script = f"read_restart saved.restart\n{MW_FORCES}{fix}run 10"
    assert "another definition of change" in run(tmp_path, script, fails=True)


def test_describe_takes_the_frame_before(mine):
    before, now = systems.liquid(), systems.skewed()
    expected = wp.describe(now, "d5")["d5"] - wp.describe(before, "d5")["d5"]
    found = wp.describe(now, "mine.py:change", previous=before, rows=[5, 1])["change"]
    np.testing.assert_allclose(found, expected[[5, 1]])


@BOTH_RELEASES
def test_plumed_takes_new_names_and_biases_them(plumed, tmp_path, mine, liquid):  # noqa: F811
    actions = f"""
        w: WATERPRINT {ATOMS} DESCRIPTORS=mine.py:d7,mine.py:dk:k=5,d5 FILE=run.h5md
        PRINT ARG=w.d7,w.dk5 FILE=COLVAR FMT=%.12g
        DUMPDERIVATIVES ARG=w.dk5,w.d5 FILE=derivatives FMT=%.12g
    """
    drive(plumed, tmp_path, [liquid], actions)
    expected = [kth_distance(liquid, k).mean() / 10 for k in (7, 5)]
    np.testing.assert_allclose(np.loadtxt("COLVAR")[1:], expected, 1e-6)
    own, built_in = np.loadtxt("derivatives")[:, 2:].T
    assert np.abs(built_in).max() > 1e-3
    np.testing.assert_allclose(own, built_in, atol=1e-10)
    biased = f"w: WATERPRINT {ATOMS} DESCRIPTORS=mine.py:d7\nBIASVALUE ARG=w.d7"
    assert "@d7.pull_back" in drive(plumed, tmp_path, [liquid], biased, fails=True)


def test_a_package_registers_a_descriptor(small_run, tmp_path, mine, command, monkeypatch):
    (tmp_path / "site/mine-1.dist-info").mkdir(parents=True)
    shutil.move(mine, "site")
    Path("site/mine-1.dist-info/METADATA").write_text("Name: mine\nVersion: 1\n")
    Path("site/mine-1.dist-info/entry_points.txt").write_text("[waterprint.descriptors]\nd7 = mine:d7\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    command("analyze", small_run, "-o", "out.h5md", "-j", "2", "--stop", "3", "-d", "d7")
    with wp.open("out.h5md") as out:
        np.testing.assert_allclose(out["d7"][2], kth_distance(out.frame(2), 7), 1e-6)


def test_one_new_file_adds_a_built_in_descriptor_with_its_setting(small_run, tmp_path):
    (tmp_path / "added.py").write_text(
        "from ..contract import Setting, descriptor\n"
        "@descriptor(settings=(Setting('rank', 7, 1, 99),))\n"
        "def added(env):\n"
        "    return env.nearest(env.settings.rank).distances[:, -1]\n"
    )
    program = (
        "import waterprint.descriptors.families as families; families.__path__.append('.')\n"
        "from waterprint.commands.main import main; main()"
    )
    words = ["analyze", small_run, "--stop", "1", "-d", "added", "d5", "--set", "rank=5"]
    subprocess.run([sys.executable, "-c", program, *words], cwd=tmp_path, check=True)
    with wp.open(tmp_path / "run.h5md") as stored:  # here, as in an older release, the name is unknown
        np.testing.assert_allclose(stored["added"], stored["d5"], 1e-6)


def test_help_lists_the_descriptors_and_groups_the_commands(command):
    assert "Local structure index" in wp.describe.__doc__
    assert "Local structure index" in command("analyze", "--help")
    assert re.search("Simulating.*demo.*Analyses.*imbalance", command("--help"), re.DOTALL)
