"""Whole runs: kept diagrams, comparisons, shells, and the commands."""

import csv
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import lammps_runs
import numpy as np
import pytest
import systems
from scipy.signal import lfilter
from scipy.spatial import cKDTree
from sklearn.decomposition import PCA

import waterprint as wp
from waterprint.homology.cloud import OPEN_SPACE, Cloud
from waterprint.parallel import Parallel
from waterprint.postproc import diagrams, l1npi
from waterprint.postproc.chapters import chapters
from waterprint.postproc.topology import (
    ImageSeries,
    TopologySettings,
    compare_runs,
    run_diagrams,
    run_images,
    shell_images,
)
from waterprint.postproc.topology import runs as topology_runs
from waterprint.postproc.topology.archive import key_of, open_archive
from waterprint.postproc.topology.classify import score_runs, split_in_time
from waterprint.postproc.topology.compare import separate
from waterprint.postproc.topology.shell import Region

HERE = Parallel(workers=1)
FEW = slice(0, 4)

# 512 Stillinger-Weber beads at constant volume.
BEADS = """
units real
region box block 0 24.85 0 24.85 0 24.85
create_box 1 box
create_atoms 1 random 512 {seed} box overlap 2.2 maxtry 1000
mass 1 18.015
print "W W W 6.189 2.3925 1.8 {strength} 1.2 -0.33333333 7.049556277 0.6022245584 4 0 0" file w.sw
pair_style sw
pair_coeff * * w.sw W
neighbor 1 bin
minimize 1e-4 1e-4 50 100
timestep 10
velocity all create 298 {seed}
fix move all nve
fix heat all langevin 298 298 500 {seed}
run 600
fix wp all waterprint 50 file {name}.h5md descriptors q_tet soap_sample 0
run 1500
"""


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """Two independent runs of mW, and a less tetrahedral liquid at the same density."""
    folder = tmp_path_factory.mktemp("beads")
    for name, seed, strength in [("a", 1, 23.15), ("b", 2, 23.15), ("weak", 3, 20)]:
        lammps_runs.run(folder, BEADS.format(name=name, seed=seed, strength=strength))
    return {path.stem: path for path in sorted(folder.glob("*.h5md"))}


@pytest.fixture(scope="module")
def images(runs):
    return {name: run_images(path, parallel=HERE) for name, path in runs.items()}


def stored(path, frames, positions=True):
    """A run made of these frames."""
    return systems.write_run(path, frames, ["q_tet"], soap_sample=0, positions=positions)


def sections(run):
    *_, (_, page) = chapters(run, None, HERE)
    return page.sections.values()


def read_csv(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def computed(monkeypatch):
    """A list that grows with each diagram computed in this process."""
    calls, original = [], topology_runs.cloud_diagrams
    monkeypatch.setattr(topology_runs, "cloud_diagrams", lambda *job: calls.append(job) or original(*job))
    return calls


def test_a_run_is_the_mean_of_its_l1npis(runs, images):
    with wp.open(runs["a"]) as run:
        each = [diagrams(frame) for frame in run.frames()]
    for degree in range(3):
        expected = np.mean([l1npi(found[degree], degree) for found in each], axis=0)
        np.testing.assert_allclose(images["a"].mean(degree), expected, atol=1e-7)
    assert images["a"].notes() == []


def test_a_cell_of_512_and_its_replica_agree():
    edges, *oxygens = np.loadtxt(systems.DATA / "oxygens512.txt")
    frame = wp.Frame(oxygens, edges, ["O"] * 512)
    cell, replica = diagrams(frame), diagrams(systems.replicated(frame, (2, 2, 2)))
    assert (cell.copies, len(cell[0]), len(replica[0])) == (1, 512, 4096)
    for degree in range(3):
        assert np.abs(l1npi(cell, degree) - l1npi(replica, degree)).sum() < 0.05


def test_the_rdf_counts_pairs(runs, images):
    frame, edges = wp.open(runs["a"]).frame(0), np.linspace(0, 8, 81)
    tree = cKDTree(frame.positions % 24.85, boxsize=24.85)
    expected = np.diff(tree.count_neighbors(tree, edges)) / 512 / (4 / 3 * np.pi * np.diff(edges**3))
    np.testing.assert_allclose(images["a"].rdf[0], expected)
    assert images["a"].density[0] == pytest.approx(512 / 24.85**3)


def test_where_picks_the_waters(runs):
    run = wp.open(runs["a"], where="q_tet > 0.5")
    frame, chosen = run.frame(0), run["q_tet"][0] > 0.5
    expected = diagrams(wp.Frame(frame.positions[chosen], frame.cell, ["mW"] * chosen.sum()))
    assert 0 < chosen.sum() < 512
    np.testing.assert_allclose(next(run_diagrams(run))[1], expected[1])
    nothing = run_images(wp.open(runs["a"], where="q_tet > 2"), frames=FEW)
    with pytest.raises(wp.WaterprintError, match="no finite bar"):
        nothing.mean(1)


@pytest.mark.parametrize("backend", ["workers", "dask"])
def test_workers_change_nothing(runs, images, tmp_path, backend):
    def run(parallel):
        return run_images(runs["a"], frames=FEW, keep=tmp_path / "kept", parallel=parallel)

    if backend == "workers":
        series = run(Parallel(workers=2))
    else:
        distributed = pytest.importorskip("distributed")
        with distributed.Client(processes=False, n_workers=2, dashboard_address=None) as client:
            series = run(Parallel(scheduler=client))
    np.testing.assert_array_equal(series.l1npis[1], images["a"].l1npis[1][FEW])


def test_an_interrupted_job_resumes_and_images_are_redrawn(runs, images, tmp_path, computed):
    options = {"frames": slice(0, 8), "keep": tmp_path / "kept", "parallel": HERE}
    with closing(run_diagrams(runs["a"], **options)) as job:
        for _ in range(3):
            next(job)
    resumed = run_images(runs["a"], **options)
    assert len(computed) == 8
    np.testing.assert_array_equal(resumed.l1npis[2], images["a"].l1npis[2][:8])
    assert run_images(runs["a"], TopologySettings(pixels=20), **options).mean(1).shape == (20, 20)
    assert len(computed) == 8


def test_kept_diagrams_never_stand_in_for_others(runs, tmp_path, computed):
    options = {"frames": slice(0, 1), "keep": tmp_path / "kept", "parallel": HERE}
    run_images(runs["a"], **options)
    run_images(runs["b"], **options)
    run_images(runs["a"], TopologySettings(threshold=7), **options)
    run_images(runs["a"], TopologySettings(periodic=False), **options)
    assert len(computed) == 4


def test_files_of_format_1_are_read(tmp_path):
    square = Cloud(np.array([[0.0, 0, 0], [3, 0, 0], [3, 4, 0], [0, 4, 0]]), OPEN_SPACE, np.nan)
    with open_archive(Path(shutil.copy(systems.DATA / "diagrams-format-1.diagrams", tmp_path))) as archive:
        assert archive.find(key_of(square, 8.0, "rips"))[1].tolist() == [[4, 5]]
    series = ImageSeries.load(systems.DATA / "diagrams-format-1.npz")
    assert series.settings == TopologySettings(pixels=5)
    np.testing.assert_allclose(series.mean(1), l1npi([[4, 5]], 1, series.settings), atol=1e-7)
    assert np.isnan(series.rings).all()


def test_images_of_format_2_open():
    series, settings = (
        ImageSeries.load(systems.DATA / "images-format-2.npz"),
        TopologySettings(complex="alpha", pixels=8),
    )
    assert series.settings == settings
    np.testing.assert_allclose(
        series.mean(2), l1npi(diagrams(systems.beads(), complex="alpha"), 2, settings), atol=1e-5
    )
    np.testing.assert_allclose(series.rings[0], np.bincount(wp.rings(systems.beads()).sizes)[3:] / 216)


def test_other_files_are_left_alone(runs, tmp_path):
    newer = shutil.copy(systems.DATA / "diagrams-format-1.diagrams", tmp_path)
    for path, statement in [(newer, "PRAGMA user_version = 99"), (tmp_path / "theirs", "CREATE TABLE t (x)")]:
        with closing(sqlite3.connect(path)) as database:
            database.execute(statement)
    before = runs["a"].read_bytes()
    for keep, message in [
        (newer, "format 99"),
        (tmp_path / "theirs", "not a file of kept"),
        (runs["a"], "cannot keep"),
    ]:
        with pytest.raises(wp.WaterprintError, match=message):
            run_images(runs["a"], frames=FEW, keep=keep)
    assert runs["a"].read_bytes() == before
    with pytest.raises(wp.WaterprintError, match="not a whole file of images"):
        ImageSeries.load(runs["a"])


def test_a_low_threshold_and_a_narrow_window_are_told(runs):
    series = run_images(runs["a"], TopologySettings(threshold=5), frames=FEW)
    assert any("voids are left out" in note for note in series.notes())
    with pytest.raises(wp.WaterprintError, match="outside the image's window"):
        run_images(runs["a"], TopologySettings(persistence=(0, 1)), frames=FEW)


def test_independent_runs_of_one_model_score_at_chance(images):
    comparison = compare_runs([images["a"], images["b"]])
    assert len(comparison.scores) == 9
    misses = {label: abs(score.accuracy - 0.5) / score.error for label, score in comparison.scores.items()}
    assert misses["L1NPI, degree 1"] <= 1
    # Another processor gives other runs, and among nine 95% intervals one may miss narrowly.
    assert max(misses.values()) < 1.5
    assert max(score.error for score in comparison.scores.values()) < 0.5


def test_another_model_is_told_apart_though_its_density_is_the_same(images):
    comparison = compare_runs([images["a"], images["weak"]])
    assert comparison.scores["L1NPI, degree 1"].accuracy > 0.95
    assert comparison.scores["density"].accuracy == 0.5
    loops = comparison.degrees[1]
    assert loops.distances[0, 1] == pytest.approx(np.abs(images["a"].mean() - images["weak"].mean()).sum())
    assert loops.distances[0, 1] > 5 * loops.noise[0, 1]
    assert np.sum(loops.l1npi.hyperplanes[1] * loops.differences[1]) > 0


def test_raw_images_give_the_size_away_and_l1npis_do_not(runs, images, tmp_path):
    doubled = [systems.replicated(frame, (2, 1, 1)) for frame in wp.open(runs["b"]).frames()]
    scores = compare_runs([images["a"], run_images(stored(tmp_path / "large.h5md", doubled))]).scores
    assert scores["raw image, degree 1"].accuracy == 1
    assert not scores["L1NPI, degree 1"].beats_chance


@pytest.mark.parametrize("frames", [20, 900])
def test_principal_components_equal_scikit_learns(frames):
    random = np.random.default_rng(0)
    runs = [random.normal(shift, np.linspace(3, 0, 60), (frames, 60)) for shift in (0, 1)]
    separation, reference = separate(runs), PCA(2, svd_solver="full").fit(np.concatenate(runs))
    np.testing.assert_allclose(separation.explained, reference.explained_variance_ratio_)
    np.testing.assert_allclose(separation.projections[1], reference.transform(runs[1]), atol=1e-8)


def test_training_keeps_clear_of_the_test_block():
    splits = [split_in_time(103, block) for block in range(5)]
    assert np.sum([test for _, test in splits], axis=0).tolist() == [1] * 103
    for train, test in splits:
        assert np.abs(np.flatnonzero(train)[:, None] - np.flatnonzero(test)).min() > 20


def test_the_interval_covers_chance_for_correlated_runs_of_unequal_length():
    random = np.random.default_rng(0)
    scores = [
        score_runs([lfilter([1], [1, -0.8], random.normal(size=(n, 30)), axis=0) for n in (60, 200)])
        for _ in range(60)
    ]
    assert np.mean([score.accuracy for score in scores]) == pytest.approx(0.5, abs=0.04)
    assert np.mean([abs(score.accuracy - 0.5) <= score.error for score in scores]) >= 0.9


def test_a_drifting_run_is_pointed_out(images):
    drifting = replace(images["b"], density=np.linspace(0.03, 0.04, len(images["b"])))
    assert any(
        "correlated" in note and "density" in note for note in compare_runs([images["a"], drifting]).notes()
    )


def test_the_middle_of_a_series_is_found():
    random = np.random.default_rng(0)
    score = score_runs([random.normal(place, 0.05, (30, 1)) for place in (0, 1, 2, 1000)])
    assert (score.chance, score.confusion.tolist()) == (0.25, np.eye(4).tolist())
    assert score.error > 0


def test_short_runs_get_distances_but_no_scores(runs):
    comparison = compare_runs([run_images(runs[name], frames=slice(0, 1)) for name in ("a", "weak")])
    assert comparison.scores == {}
    assert comparison.degrees[1].distances[0, 1] > 0.1
    assert any("needs 10 frames" in note for note in comparison.notes())


def test_images_of_different_settings_are_refused(images):
    other = replace(images["b"], settings=TopologySettings(sigma=0.2))
    with pytest.raises(wp.WaterprintError, match=r"sigma 0\.1 against 0\.2"):
        compare_runs([images["a"], other])


def with_solute(path, folder, move):
    """The run with a carbon at a corner of its cell, in a hole that `move` makes, or does not."""
    frames = []
    for frame in wp.open(path).frames():
        vectors = (frame.positions + 12.425) % 24.85 - 12.425
        distances = np.linalg.norm(vectors, axis=1, keepdims=True)
        points = np.vstack([vectors * move(distances) / distances, [0, 0, 0]])
        frames.append(wp.Frame(points, frame.cell, ["mW"] * 512 + ["C"]))
    return stored(folder / "solution.h5md", frames)


def test_a_region_is_cut_from_all_images():
    frame = systems.skewed()
    centres, shift = np.array([[0.0, 0, 0], [14, 3, -2]]), np.array([40.0, -3, 7])
    found = Region(centres, 9.0, OPEN_SPACE, [(centres, 3.0)]).cut_from(frame, shift)
    images = (np.array(list(np.ndindex(13, 9, 9))) - [6, 4, 4]) @ frame.lattice.vectors
    points = (frame.rotated_positions[::3] + images[:, None]).reshape(-1, 3) - shift
    distances = cKDTree(centres).query(points)[0]
    np.testing.assert_allclose(
        np.sort(found, axis=0), np.sort(points[(distances >= 3) & (distances < 9)], axis=0)
    )


@pytest.mark.parametrize("bulk", [None, "b"])
def test_a_shell_of_undisturbed_water_equals_the_bulk(runs, tmp_path, bulk):
    # The waters in the solute's way are moved out of its shell, and the rest stay.
    run = with_solute(runs["a"], tmp_path, lambda r: np.where(r < 3, 6.5, r))
    shell, regions = shell_images(run, 6, bulk=bulk and runs[bulk])
    assert regions.waters.mean() == pytest.approx(shell.waters.mean(), rel=0.08)
    assert not compare_runs([regions, shell]).scores["L1NPI, degree 1"].beats_chance


def test_a_disturbed_shell_differs_from_the_bulk(runs, tmp_path, command):
    run = with_solute(runs["a"], tmp_path, lambda r: np.where(r < 6, 4.0, r))
    command("persistence", run, "--shell", 6, "--solute", "C", "--birth", 0, 8, "--persistence", 0, 6)
    scores = {row["description"]: row for row in read_csv(tmp_path / "solution-shell" / "scores.csv")}
    assert scores["L1NPI, degree 0"]["above chance"] == "yes"
    for options, message in [
        ({"radius": 12}, "no room"),
        ({"solute": ["N"]}, "whose elements are C"),
        ({"bulk": run}, "pure water"),
        ({"bulk": stored(tmp_path / "slab.h5md", [systems.slab()])}, "has a surface"),
    ]:
        with pytest.raises(wp.WaterprintError, match=message):
            shell_images(run, **options)
    with pytest.raises(wp.WaterprintError, match="takes no `where`"):
        shell_images(wp.open(run, where="q_tet > 0"))
    with pytest.raises(wp.WaterprintError, match="no solute"):
        shell_images(runs["a"])


def test_a_note_is_given_once_for_all_the_runs_that_it_concerns(images):
    runs = [replace(images["a"], name=name, copies=images["a"].copies * 8) for name in "xy"]
    for others, start in ([], "The cell"), ([images["a"]], "x, y: The cell"):
        [note] = [note for note in compare_runs(runs + others).notes() if "8 copies" in note]
        assert note.startswith(start)


def test_report_sections_show_images_or_say_why_not(runs, tmp_path):
    [section] = sections(wp.open(runs["a"]))
    assert len(section.figures) == 1
    assert section.table["infinite in a frame"] == [1, 3, 3]
    [section] = sections(wp.open(stored(tmp_path / "bare.h5md", [systems.liquid()], positions=False)))
    assert "holds no positions" in section.text
    pair = wp.Frame([[0, 0, 0], [3, 0, 0]], None, ["mW"] * 2, False)
    [section] = sections(wp.open(stored(tmp_path / "pair.h5md", [pair])))
    assert section.table["degree"] == [0]
    assert "No image of loops" in section.text


def test_the_commands(runs, images, tmp_path, command):
    shutil.copy(runs["a"], tmp_path)
    shutil.copy(runs["weak"], tmp_path)
    assert "31 frames of 512 waters" in command("persistence", "a.h5md")
    pixels = read_csv(tmp_path / "a-persistence" / "l1npi-degree-1.csv")
    np.testing.assert_allclose([float(row["l1npi"]) for row in pixels], images["a"].mean(1).ravel())
    assert (float(pixels[1]["birth"]), float(pixels[1]["persistence"])) == (2.06, 0.12)
    assert (tmp_path / "a.diagrams").exists()

    saved, odd_name = "a-persistence/images.npz", r"=<b>$\x$[/b]"
    assert "different settings" in command("compare", saved, "weak.h5md", "--sigma", 0.2, fails=True)
    assert odd_name in command("compare", saved, "weak.h5md", "--names", "_mW", odd_name)
    folder = tmp_path / "comparison"
    for stem in ("scores", "confusion", "pca", "distances", "images-degree-0", "images-degree-2"):
        assert {path.suffix for path in folder.glob(f"{stem}.*")} == {".csv", ".pdf", ".png"}
    assert read_csv(folder / "distances.csv")[0]["b"] == f"'{odd_name}"
    assert "=&lt;b&gt;" in (folder / "topology.html").read_text(encoding="utf-8")
