"""Sampling, and the study of a run from Python and from the command."""

from itertools import combinations

import ase.io
import numpy as np
import pandas as pd
import pytest
import systems
from ase import Atoms
from ase.neighborlist import neighbor_list
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation
from test_information import brute_imbalance, brute_ranks, brute_selection

import waterprint as wp
from waterprint.postproc import (
    Analyses,
    Sampling,
    mean_with_error,
    sample_environments,
    soap_of,
    study_imbalance,
)
from waterprint.postproc.chapters import chapters
from waterprint.postproc.information.clusters import cut_clusters, isolated_soap
from waterprint.system.neighbours import Surroundings

MOLECULE = np.array([[0, 0, 0], [0.757, 0.586, 0], [-0.757, 0.586, 0]])
SMALL_SOAP = {"soap_n_max": "3", "soap_l_max": "2"}
NAMES = ["q_tet", "d5", "cn", "n_hb"]


def shaken(seed, shape=(4, 4, 4), vacuum=0.0, skew=0.0, beads=False, shake=0.25):
    """Randomly rotated molecules, shaken off a lattice at the liquid's density."""
    rng = np.random.default_rng(seed)
    axes = 3.1 * np.array([[1, 0, 0], [skew, 1, 0], [0, -skew, 1]])
    sites = np.indices(shape).reshape(3, -1).T @ axes
    sites += rng.uniform(-2 * shake, 2 * shake, sites.shape)
    cell = axes * np.array(shape)[:, None] + np.diag([0, 0, vacuum])
    if beads:
        return wp.Frame(sites, cell, ["O"] * len(sites))
    turns = Rotation.from_quat(rng.normal(size=(len(sites), 4))).as_matrix()
    bonds = [(3 * k, 3 * k + h) for k in range(len(sites)) for h in (1, 2)]
    atoms = (sites[:, None] + MOLECULE @ turns).reshape(-1, 3)
    return wp.Frame(atoms, cell, ["O", "H", "H"] * len(sites), bonds=bonds)


def sections(run):
    return list(dict(chapters(run, None, None))["imbalance-"].sections.values())


def written(path, frames, names=NAMES, interval=0.25, rows=None, where=None, **keywords):
    systems.write_run(path, frames, names, 100, interval, rows, **SMALL_SOAP | keywords)
    return wp.open(path, where)


@pytest.fixture(scope="module")
def frames():
    return [shaken(seed) for seed in range(20)]


@pytest.fixture(scope="module")
def bulk(frames, tmp_path_factory):
    return written(tmp_path_factory.mktemp("bulk") / "run.h5md", frames, soap_sample="all")


@pytest.fixture(scope="module")
def slab_frames():
    return [shaken(seed, (4, 4, 10), vacuum=25) for seed in range(12)]


@pytest.fixture(scope="module")
def slab(slab_frames, tmp_path_factory):
    return written(tmp_path_factory.mktemp("slab") / "run.h5md", slab_frames, [*NAMES, "layer"], interval=1)


@pytest.fixture(scope="module")
def study(bulk):
    only = ["pairs", "to_soap", "subsets", "from_soap", "four_nearest", "extremes"]
    return study_imbalance(bulk, Sampling(n=80), Analyses(only=only, components=3))


def places(drawn):
    return list(zip(drawn.frames.tolist(), drawn.columns.tolist(), strict=True))


def test_a_sample_is_seeded_spread_and_true_to_the_file(bulk):
    drawn = sample_environments(bulk, Sampling(n=100)).layers["bulk"]
    assert places(drawn) == places(sample_environments(bulk, Sampling(n=100)).layers["bulk"])
    assert places(drawn) != places(sample_environments(bulk, Sampling(n=100, seed=1)).layers["bulk"])
    assert len(set(places(drawn))) == 200
    assert set(drawn.frames) == set(range(20))
    for half in np.split(drawn.frames, 2):
        assert (np.diff(half) >= 0).all()
        assert np.ptp(half) >= 16
    for name, values in zip(NAMES, drawn.values.T, strict=True):
        assert np.array_equal(values, bulk[name][:][drawn.frames, drawn.columns])


@pytest.mark.parametrize(("gap", "uses"), [(0, 20), (0.5, 10), (1.0, 5)])
def test_a_molecule_rests_between_uses(bulk, gap, uses):
    drawn = sample_environments(bulk, Sampling(gap=gap)).layers["bulk"]
    assert len(drawn) == 64 * uses
    for column in range(64):
        assert np.diff(np.sort(bulk.times[drawn.frames[drawn.columns == column]])).min() >= gap


def test_layers_are_sampled_at_equal_n_and_computed_if_not_stored(slab, slab_frames, tmp_path):
    sample = sample_environments(slab)
    computed = sample_environments(written(tmp_path / "run.h5md", slab_frames, interval=1))
    assert list(sample.layers) == ["layer 1", "layer 2", "layer 3", "bulk"]
    assert sample.n == np.bincount(slab["layer"][:].astype(int).ravel())[1:].min() // 2
    for number, (layer, drawn) in enumerate(sample.layers.items(), 1):
        assert len(drawn) == 2 * sample.n
        assert (slab["layer"][:][drawn.frames, drawn.columns] == number).all()
        assert places(drawn) == places(computed.layers[layer])


def test_a_thin_layer_is_left_out_unless_asked_for(slab):
    run = wp.open(slab.path, where="layer > 1 or cn > 5.5")
    sample = sample_environments(run)
    assert "layer 1" not in sample.layers
    assert any("Layer 1 is left out" in note for note in sample.notes)
    with pytest.raises(wp.WaterprintError, match="too few environments in layer 1"):
        sample_environments(run, Sampling(layers=[1, 4]))


def test_a_group_and_a_condition_pick_the_molecules(frames, tmp_path):
    run = written(tmp_path / "run.h5md", frames, rows=np.arange(1, 64, 2), where="n_hb < 2", interval=1)
    sample = sample_environments(run, Sampling(descriptors=["n_hb", "s_k"]))
    drawn = sample.layers["bulk"]
    assert drawn.values[:, 0].max() == 1
    vectors = soap_of(sample, drawn)
    for row in (0, 77):
        frame, water = frames[drawn.frames[row]], 2 * drawn.columns[row] + 1
        assert drawn.values[row, 1] == pytest.approx(wp.describe(frame)["s_k"][water])
        assert vectors[row] == pytest.approx(run.settings.soap(frame)[water], rel=1e-3, abs=1e-4)


def test_undefined_values_are_passed_over_and_counted(frames, tmp_path):
    run = written(tmp_path / "run.h5md", frames, ["lsi", "cn"], interval=1, lsi_cutoff="2.8")
    sample, undefined = sample_environments(run), np.isnan(run["lsi"][:]).sum()
    assert undefined > 0
    assert np.isfinite(sample.layers["bulk"].values).all()
    assert f"{undefined} environment(s) with an undefined value" in sample.notes[0]


@pytest.mark.parametrize("stored", [False, True])
def test_ions_have_no_molecular_soap_and_are_passed_over(tmp_path, stored):
    frames = []
    for seed in range(4):
        positions = (frame := shaken(seed, shake=0.05)).positions.copy()
        positions[1] = positions[3] + [0, 0, 1]
        frames.append(wp.Frame(positions, frame.cell, frame.elements))
    run = written(tmp_path / "run.h5md", frames, interval=1, soap_sample="all")
    sample = sample_environments(run, Sampling(stored_soap=stored))
    assert "8 environment(s) with an undefined value" in sample.notes[0]
    assert np.isfinite(soap_of(sample, sample.layers["bulk"])).all()


def test_soap_from_the_file_equals_soap_from_the_positions(frames, tmp_path):
    bare = written(tmp_path / "bare.h5md", frames, positions="no", soap_sample="16")
    sample = sample_environments(bare)
    drawn = sample.layers["bulk"]
    expected = np.array([bare.settings.soap(frames[frame], [column])[0] for frame, column in places(drawn)])
    assert soap_of(sample, drawn) == pytest.approx(expected, rel=1e-3, abs=1e-4)

    result = study_imbalance(bare, wanted=Analyses(components=1))
    assert "extremes" in result.tables
    assert "scan cannot be run, as the run holds no positions" in " ".join(result.notes)
    with pytest.raises(wp.WaterprintError, match="no positions"):
        study_imbalance(bare, soap=wp.Soap(sigma=1))
    with pytest.raises(wp.WaterprintError, match="no positions"):
        study_imbalance(bare, wanted=Analyses(only=["pairs", "scan"]))


@pytest.mark.parametrize(
    "system", [{}, {"skew": 0.7}, {"shape": (2, 2, 1), "skew": 0.3}, {"vacuum": 30}, {"beads": True}]
)
def test_clusters_hold_the_nearest_molecules(system):
    frame = shaken(1, **system)
    oxygens = Atoms(positions=frame.positions[frame.water.oxygens], cell=frame.cell, pbc=True)
    first, second, vectors = neighbor_list("ijD", oxygens, 7.0)
    clusters = cut_clusters(Surroundings(frame), np.arange(len(oxygens), dtype=np.intc))
    for centre, cluster in enumerate(clusters):
        lengths = np.linalg.norm(vectors[first == centre], axis=1)
        assert np.linalg.norm(cluster[:, 0], axis=1) == pytest.approx([0, *np.sort(lengths)[:8]])
        for molecule in cluster[1:]:
            match = np.linalg.norm(vectors - molecule[0], axis=1) + (first != centre)
            assert match.min() < 1e-9
            if not frame.water.beads:
                atoms = frame.positions.reshape(-1, 3, 3)[second[match.argmin()]]
                assert molecule[:3] - molecule[0] == pytest.approx(atoms - atoms[0])


def test_isolated_soap_equals_that_of_each_cluster_alone(frames):
    clusters = cut_clusters(Surroundings(frames[0]), np.arange(30, dtype=np.intc))[:, :5]
    soap, bonds = wp.Soap(sigma=1, n_max=4, centres="molecule"), frames[0].bonds[:10]
    alone = [
        wp.Frame(c[:, :3].reshape(-1, 3), None, ["O", "H", "H"] * 5, False, bonds=bonds) for c in clusters
    ]
    expected = np.array([soap(frame)[0] for frame in alone])
    assert isolated_soap(clusters, soap) == pytest.approx(expected, abs=1e-6 * expected.max())


def halves(study):
    drawn = study.sample.layers["bulk"]
    return *np.split(drawn.values, 2), *np.split(soap_of(study.sample, drawn), 2)


def test_pairs_equal_brute_force(study):
    order = dict(zip(NAMES, halves(study)[0].T, strict=True))
    assert len(study.tables["pairs"]) == 12
    for row in study.tables["pairs"].itertuples():
        a, b = order[row.source], order[row.target]
        assert row.imbalance == pytest.approx(brute_imbalance(a, brute_ranks(b)))
        assert row.floor == pytest.approx(brute_imbalance(b, brute_ranks(b)))
        blocks = [brute_imbalance(a[k : k + 8], brute_ranks(b[k : k + 8])) for k in range(0, 80, 8)]
        assert row.error == pytest.approx(mean_with_error(blocks).rough_error)


def test_order_parameters_to_soap_equal_brute_force(study):
    order, unseen_order, soap, unseen_soap = halves(study)
    chosen, values = brute_selection(order, soap, 4)
    curve, scales = study.tables["to_soap"], order.std(axis=0)
    assert curve["added"].tolist() == [NAMES[column] for column in chosen]
    assert curve["imbalance"].tolist() == pytest.approx(values)
    unseen = [
        brute_imbalance((unseen_order / scales)[:, chosen[:k]], brute_ranks(unseen_soap)) for k in range(1, 5)
    ]
    assert curve["unseen"].tolist() == pytest.approx(unseen)

    subsets = study.tables["subsets"]
    assert len(subsets) == 15
    for row in subsets[subsets["best"]].itertuples():
        every = map(list, combinations(range(4), row.count))
        assert row.imbalance == pytest.approx(
            min(brute_imbalance((order / scales)[:, s], brute_ranks(soap)) for s in every)
        )


def test_soap_to_an_order_parameter_equals_brute_force(study):
    order, _, soap, _ = halves(study)
    chosen, values = brute_selection(soap, order[:, 2], 3)
    curves = study.tables["from_soap"]
    assert curves.query("target == 'cn'")["added"].tolist() == [study.soap.labels()[k] for k in chosen]
    assert curves.query("target == 'cn'")["imbalance"].tolist() == pytest.approx(values)
    whole = study.tables["whole_soap"].set_index("target")["imbalance"]
    assert whole["cn"] == pytest.approx(brute_imbalance(soap, brute_ranks(order[:, 2])))
    # The best of many candidates flatters itself.
    assert (curves["unseen"] - curves["imbalance"]).mean() > 0.05


def test_four_neighbours_alone_predict_q_tet_better(tmp_path):
    run = written(tmp_path / "run.h5md", [shaken(seed, beads=True) for seed in range(10)], ["q_tet", "cn"], 1)
    table = study_imbalance(
        run, None, Analyses(only=["four_nearest"], components=4), wp.Soap(r_cut=4.5)
    ).tables
    best = table["four_nearest"].groupby("neighbours")["unseen"].min()
    assert best["four nearest"] < best["all"] - 0.2


def test_extreme_pairs_are_nearest_in_one_space_and_far_in_the_other(study, bulk):
    order, _, soap, _ = halves(study)
    spaces = {"SOAP": soap} | {name: order[:, [k]] for k, name in enumerate(NAMES)}
    for row, pair in zip(study.tables["extremes"].itertuples(), study.structures, strict=True):
        distances = cdist(spaces[row.close_in], spaces[row.close_in])[row.first]
        assert distances[row.second] <= np.sort(distances)[1] + 1e-9
        ranks = brute_ranks(spaces[row.far_in])
        assert row.rank == min(ranks[row.first, row.second], ranks[row.second, row.first]) > 40
        d5 = bulk["d5"][row.second_step // 100, (row.second_oxygen - 1) // 3]
        assert np.linalg.norm(pair[1, 5, 0]) == pytest.approx(d5)


def test_the_scan_changes_one_setting_at_a_time(bulk, monkeypatch):
    monkeypatch.setattr(
        "waterprint.postproc.information.study.SCANNED", {"sigma": (0.25, 1.0), "l_max": (1,)}
    )
    sampling = Sampling(n=60, descriptors=["d_ice", "cn"])
    scan = study_imbalance(bulk, sampling, Analyses(only=["scan"], components=2)).tables["scan_from_soap"]
    assert set(zip(scan["sigma"], scan["l_max"], strict=True)) == {(0.25, 2), (1.0, 2), (0.25, 1)}
    wide = wp.Soap(n_max=3, l_max=2, sigma=1, centres="molecule")
    direct = study_imbalance(bulk, sampling, Analyses(only=["from_soap"], components=2), wide).tables[
        "from_soap"
    ]
    assert scan.query("sigma == 1")["unseen"].tolist() == direct["unseen"].tolist()


def test_other_soap_settings_give_what_a_run_at_those_settings_gives(frames, tmp_path):
    usual = written(tmp_path / "usual.h5md", frames[:6], ["cn", "d_ice"])
    wide = written(tmp_path / "wide.h5md", frames[:6], ["cn", "d_ice"], soap_sigma="1")
    wanted = Analyses(only=["to_soap"])
    recomputed = study_imbalance(usual, None, wanted, wide.settings.soap).tables["to_soap"]
    pd.testing.assert_frame_equal(recomputed, study_imbalance(wide, None, wanted).tables["to_soap"])


def test_a_constant_order_parameter_is_left_out_with_a_note(frames, tmp_path):
    run = written(tmp_path / "run.h5md", frames, hb_length="1.0")
    result = study_imbalance(run, Sampling(n=50), Analyses(only=["pairs"]))
    assert set(result.tables["pairs"]["source"]) == {"q_tet", "d5", "cn"}
    assert "constant and are left out: n_hb" in result.notes[-1]


def test_the_report_has_a_panel_for_each_layer(slab):
    overview, pairs, to_soap = sections(slab)
    assert f"N = {sample_environments(slab).n}" in overview.text
    assert to_soap.table["layer"] == ["layer 1", "layer 2", "layer 3", "bulk"]
    assert len(to_soap.figures[0].axes) == 4
    assert set(pairs.table["source"]) <= set(NAMES)


@pytest.mark.parametrize("held", [1, 8])
def test_the_gap_follows_the_runs_own_correlation_time(tmp_path, held):
    """The molecules stand still for some frames, 0.25 ps apart, and then move at random."""
    frames = [shaken(index // held, beads=True) for index in range(64)]
    assert (
        0.1 * held
        < sample_environments(written(tmp_path / "run.h5md", frames, ["q_tet", "d5"])).gap
        <= 0.25 * held
    )
    with pytest.raises(wp.WaterprintError, match=r"at most every 15\.8 ps"):
        sample_environments(written(tmp_path / "frozen.h5md", frames[:1] * 64, ["q_tet", "d5"]))


def test_the_report_says_what_a_run_lacks(frames, tmp_path):
    (short,) = sections(written(tmp_path / "short.h5md", frames[:1]))
    assert "too few environments" in short.text
    overview, _ = sections(written(tmp_path / "bare.h5md", frames, positions="no", soap_sample="none"))
    assert "neither SOAP vectors nor positions" in overview.text
    overview, *rest = sections(written(tmp_path / "untimed.h5md", frames, interval=np.nan))
    assert "no times" in overview.text
    assert len(rest) == 2


def test_the_command_writes_every_result(command, tmp_path):
    frames = [shaken(seed, beads=True) for seed in range(4)]
    run = written(tmp_path / "run.h5md", frames, ["q_tet", "cn"], interval=1)
    printed = command("imbalance", run.path, "--n", 50, "--components", 2, "--sigma", 0.5)
    folder = tmp_path / "run-imbalance"
    for name in ("pairs", "to_soap", "from_soap", "four_nearest", "scan", "extremes_bulk"):
        assert (folder / f"{name}.pdf").read_bytes().startswith(b"%PDF")
        assert (folder / f"{name}.png").read_bytes().startswith(b"\x89PNG")
    soap = wp.Soap(n_max=3, l_max=2, sigma=0.5)
    expected = study_imbalance(run, Sampling(n=50), Analyses(only=["to_soap"]), soap).tables["to_soap"]
    pd.testing.assert_frame_equal(pd.read_csv(folder / "to_soap.csv"), expected)
    assert f"{expected['imbalance'].min():.3f}" in printed
    assert len(ase.io.read(folder / "extremes.xyz", ":")) == 2 * len(pd.read_csv(folder / "extremes.csv"))
    assert (folder / "imbalance.html").read_text().count("<img") == 6


def test_the_command_names_a_shortage(command, bulk):
    assert "Set n to at most 320" in command(
        "imbalance", bulk.path, "--n", 5000, "--gap", 0.5, "-o", "out", fails=True
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda run: Sampling(n=5), "n must be a whole number from 50"),
        (lambda run: Sampling(layers=[0]), "layers are from 1"),
        (lambda run: Analyses(only=["pair"]), "Did you mean pairs"),
        (lambda run: sample_environments(run, Sampling(descriptors=["qtet"])), "Did you mean q_tet"),
        (lambda run: sample_environments(run, Sampling(layers=[1])), "layer 1.*gives 0"),
        (lambda run: sample_environments(wp.open(run.path, "cn > 99")), "0 that meet 'cn > 99'"),
    ],
)
def test_bad_requests_are_named(bulk, call, message):
    with pytest.raises(wp.WaterprintError, match=message):
        call(bulk)
