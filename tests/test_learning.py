"""Phases, trained models, and biasing on them."""

import json
import pickle

import lammps_runs
import numpy as np
import pytest
import systems

import waterprint as wp
from waterprint import postproc
from waterprint.descriptors.evaluation import Evaluation
from waterprint.descriptors.families.phase import PHASES
from waterprint.descriptors.soap import Spectra
from waterprint.postproc.learning.training import features_in

CRYSTALS = PHASES[2:]


def shaken(frame, seed, size=0.08):
    random = np.random.default_rng(seed)
    moves = random.normal(0, size, (len(frame) // 3, 1, 3))
    return systems.of_molecules(systems.molecules_of(frame) + moves, frame.cell, frame.pbc)


def crystal(name, seed=0):
    return shaken(systems.replicated(systems.lattice(name), (2, 2, 2)), seed)


def oxygens(frame):
    return wp.Frame(frame.positions[frame.water.oxygens], frame.cell, ["mW"] * len(frame.water), frame.pbc)


@pytest.fixture(scope="module")
def trained(tmp_path_factory, small_run):
    """A folder with ice.h5md, and the models soap.npz and order.npz."""
    folder = tmp_path_factory.mktemp("models")
    frames = [shaken(systems.ice(), seed, 0.15) for seed in range(10)]
    runs = {"liquid": small_run, "ice": systems.write_run(folder / "ice.h5md", frames, ["x"], soap_sample=0)}
    for name, words in {"soap": [], "order": ["q_tet_smooth", "q6_avg_smooth:q_neighbours=16", "cn"]}.items():
        training = postproc.train_model(runs, words)
        assert training.accuracy > 0.98
        training.model.save(folder / f"{name}.npz")
    return folder


@pytest.mark.parametrize("name", CRYSTALS)
def test_each_lattice_has_its_phase(name):
    for frame in systems.lattice(name), crystal(name), oxygens(systems.scrambled(crystal(name))[0]):
        found = wp.describe(
            frame, ["phase", "phase_confidence", "phase_cluster", "none=phase_cluster:of=liquid"]
        )
        assert np.mean(found["phase"] == PHASES.index(name)) > 0.98
        assert np.median(found["phase_confidence"]) > 0.9
        assert found["phase_cluster"].max() >= len(frame.water) // (2 if name == "VI" else 1) * 0.98
        assert not found["none"].any()


@pytest.mark.parametrize("name", ["XII", "XVII", "sH", "steam", "lone"])
def test_what_resembles_nothing_is_unknown(name):
    molecules = systems.molecules_of(systems.liquid())
    others = {
        "steam": lambda: systems.of_molecules(molecules + 3 * molecules[:, :1], 4 * systems.liquid().cell),
        "lone": lambda: systems.of_molecules(molecules[:1], None, False),
    }
    frame = others.get(name, lambda: crystal(name))()
    assert np.mean(wp.describe(frame, ["phase"])["phase"] == 0) > 0.95


def test_a_liquid_and_its_surface_hold_no_crystal():
    assert (wp.describe(systems.liquid(), ["phase"])["phase"] == 1).all()
    for frame in systems.slab(), systems.cluster(), systems.thin(), crystal("IV"):
        assert wp.describe(frame, ["phase"])["phase"].max() <= 1


def test_public_files_have_their_phases(samples):
    def shares(*files):
        frame = next(wp.read(*(samples / name for name in files)))
        return np.bincount(wp.describe(frame, ["phase"])["phase"].astype(int), minlength=11) / len(
            frame.water
        )

    assert shares("dseams_clathrate_thf.lammpstrj")[10] > 0.99
    assert shares("dseams_mW_cubic.lammpstrj")[3] > 0.99
    assert shares("plumed_tip4p2005_ice_triclinic.pdb")[2] > 0.99
    assert shares("dseams_nanotube.lammpstrj")[0] == 1
    beside = shares("dynsight_tip4pice_coex.xtc", "dynsight_tip4pice_coex.gro")
    assert min(beside[1:3]) > 0.4
    assert beside[4:].sum() == 0


@pytest.mark.parametrize("ranks", [1, 2])
def test_shares_and_the_largest_crystal_reach_a_script(tmp_path, ranks, command):
    lammps_runs.prepare(tmp_path)
    lammps_runs.write_data(tmp_path / "beads.data", crystal("sI"), [18.015])
    script = """fix wp all waterprint 5 file run.h5md descriptors phase phase:of=Ih+Ic &
    phase:of=sI phase_cluster:of=sI
    thermo_style custom step f_wp[*]
    run 0"""
    output = lammps_runs.run(tmp_path, lammps_runs.MW + script, ranks=ranks)
    assert lammps_runs.thermo(output)[-1].tolist() == [0, 1, 0, 1, 368]
    assert "sI 100%" in command("watch", "run.h5md", "--once")
    with wp.open(tmp_path / "run.h5md") as run:
        assert run.choice("phase_Ih_Ic").column == run.column("phase_Ih_Ic")


def test_the_command_trains_on_selections(small_run, command, tmp_path):
    words = f"open={small_run}:d5 > 3.6", f"packed={small_run}:d5 < 3.2"
    printed = command("train", *words, "-d", "d5", "cn", "--average", 0, "-o", "my model.npz")
    assert "Accuracy on held-out blocks of time: 99" in printed or "100.0%" in printed
    command("analyze", small_run, "-d", "my model.npz", "d5", "-o", "out.h5md", "--stop", 3)
    (tmp_path / "my model.npz").unlink()
    command("analyze", "out.h5md", "-o", "again.h5md")  # from the model that the run holds
    with wp.open(tmp_path / "again.h5md") as run:
        assert run.names == ["my_model", "my_model_score", "d5"]
        assert run.column("my_model").classes == ("unknown", "open", "packed")
        assert np.mean(run["my_model"][:][run["d5"][:] < 3.2] == 2) > 0.99
        assert run["my_model_score"][:][run["d5"][:] > 3.6].max() < 0.5


def test_a_model_stands_wherever_a_descriptor_does(trained, small_run, monkeypatch):
    monkeypatch.chdir(trained)
    words = [
        "soap.npz",
        "soap.npz:count",
        "wet=soap.npz:score:of=liquid",
        "soap.npz:cluster",
        "order.npz:class",
    ]
    for frame, is_ice in (systems.liquid(), 0), (shaken(systems.ice(), 99, 0.15), 1):
        found = wp.describe(frame, words, cn_radius=3.0, q_neighbours=6)  # which must not reach the model
        assert min(np.mean(found[name] == 1 + is_ice) for name in ("soap", "order")) > 0.98
        assert found["soap_count"].sum() / len(frame.water) == pytest.approx(is_ice, abs=0.06)
        np.testing.assert_allclose(found["wet"] + found["soap_score"], 1)
        assert found["soap_cluster"].max() == pytest.approx(432 * is_ice, abs=8)
    assert (wp.describe(crystal("VII"), ["soap.npz"])["soap"] == 0).all()
    run = pickle.loads(
        pickle.dumps(wp.open(small_run, "soap.npz:score < 0.5 and soap.npz == 1", frames=slice(2)))
    )
    assert run.selected[:].mean() > 0.98


@pytest.mark.parametrize(
    "word", ["crystallinity", "soap.npz:score", "soap.npz:count:of=liquid", "order.npz:score"]
)
@pytest.mark.parametrize("make", [systems.skewed, systems.thin])
def test_forces_and_virial_match_finite_differences(trained, monkeypatch, word, make):
    monkeypatch.chdir(trained)
    frame, random = make(), np.random.default_rng(0)

    def mean(positions, cell):
        return wp.gradients(frame.moved(positions, cell), [f"s={word}"])["s"]

    found, step = mean(frame.positions, frame.cell), 1e-6
    move, strain = step * random.normal(size=frame.positions.shape), step * random.normal(size=(3, 3))
    moved = [mean(frame.positions + sign * move, frame.cell).value for sign in (1, -1)]
    strained = [
        mean(*(own + sign * own @ strain for own in (frame.positions, frame.cell))).value for sign in (1, -1)
    ]
    assert (moved[0] - moved[1]) / 2 == pytest.approx((found.gradient * move).sum(), rel=1e-4)
    assert (strained[0] - strained[1]) / 2 == pytest.approx(-(found.virial * strain).sum(), rel=1e-4)


def test_crystallinity_needs_no_settings():
    frames = systems.liquid(), shaken(systems.ice(), 0, 0.1), crystal("Ic"), crystal("III")
    means = [
        wp.describe(frame, ["crystallinity"], q_neighbours=16)["crystallinity"].mean() for frame in frames
    ]
    assert means == pytest.approx([0, 1.1, 1.3, 0.1], abs=0.2)


def test_a_model_refuses_what_it_does_not_fit(trained, tmp_path):
    with pytest.raises(wp.WaterprintError, match="trained on molecules, and this water is beads"):
        wp.describe(systems.beads(), [f"{trained}/soap.npz"])
    with pytest.raises(wp.WaterprintError, match="the score or the count"):
        wp.gradients(systems.liquid(), [f"{trained}/soap.npz:class"])
    whole = (trained / "order.npz").read_bytes()
    arrays = dict(np.load(trained / "order.npz"))
    header = json.loads(str(arrays.pop("header")))
    (tmp_path / "cut.npz").write_bytes(whole[: len(whole) // 2])
    np.savez(tmp_path / "other.npz", x=[1])
    np.savez(tmp_path / "shapes.npz", header=json.dumps(header), **arrays | {"limits": arrays["limits"][:0]})
    np.savez(
        tmp_path / "code.npz", header=json.dumps(header | {"words": ["cn", "d5", "mine.py:d7"]}), **arrays
    )
    np.savez(tmp_path / "newer.npz", header=json.dumps(header | {"model_format": 99}), **arrays)
    messages = {"code": "no descriptors", "newer": "newer Waterprint", "absent": "no model"}
    for name in "cut", "other", "shapes", *messages:
        with pytest.raises(wp.WaterprintError, match=messages.get(name, "not a whole model")):
            wp.describe(systems.liquid(), [f"{tmp_path}/{name}.npz"])


def test_a_model_on_a_users_descriptor_runs_no_code_by_itself(trained, small_run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(
        "import waterprint as wp\n@wp.descriptor\ndef d7(env):\n    return env.nearest(7).distances[:, 6]"
    )
    postproc.train_model({"liquid": small_run, "ice": trained / "ice.h5md"}, ["mine.py:d7"]).model.save(
        "m.npz"
    )
    assert np.mean(wp.describe(systems.liquid(), ["m.npz", "mine.py:d7"])["m"] == 1) > 0.9
    with pytest.raises(wp.WaterprintError, match="needs your descriptor d7"):
        wp.describe(systems.liquid(), ["m.npz"])


def test_a_model_of_format_1_opens():
    found = wp.describe(systems.liquid(), [f"m={systems.DATA}/model-format-1.npz"])
    assert np.mean(found["m"] == 1) > 0.98
    assert found["m_score"].mean() == pytest.approx(0.063604, abs=1e-4)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("a={run}", "from 2 to 30"),
        ("a={run} {run}", "NAME=RUN"),
        ("a={run} unknown={run}", "cannot be called"),
        ("a={run} b={run}:d5>9", "needs 30"),
        ("a={run} b={run} -d lens", "leave it out"),
        ("a={run} b={run} -o model.pkl", "end in .npz"),
    ],
)
def test_training_refuses(small_run, exit_of, tmp_path, monkeypatch, words, message):
    monkeypatch.chdir(tmp_path)
    assert message in exit_of("train --stop 5 " + words.format(run=small_run))
    assert not list(tmp_path.glob("*.*[zl]"))


@pytest.mark.parametrize("rounds", [0, 1, 3])
def test_a_few_molecules_get_the_features_that_they_have_among_all(rounds):
    evaluation, spectra = Evaluation(systems.liquid(), wp.Settings()), Spectra(wp.Soap(), 0.5, True)
    everyone, few = evaluation.around.checked_rows(), np.array([150, 3, 77], np.intc)
    whole = features_in(evaluation, everyone, spectra, rounds)
    np.testing.assert_allclose(features_in(evaluation, few, spectra, rounds), whole[:, few], atol=1e-14)
    assert (np.abs(whole[0] - whole[1]).max() > 1e-3) == (rounds > 0)
