"""Profiles against depth, from stored runs."""

import numpy as np
import pandas as pd
import pytest
import systems

import waterprint as wp
from waterprint.descriptors.surface import find_surface
from waterprint.postproc.chapters import chapters
from waterprint.postproc.profiles.depth import depth_profile


def store(path, frames, names=("cn", "lsi", "depth"), **plan):
    return systems.write_run(path, frames, names, soap_sample=0, **plan)


def films(count):
    """The liquid, cut open at another height each time."""
    molecules, edges = systems.molecules_of(systems.liquid()), np.diag(systems.liquid().cell)
    for shift in np.linspace(0, edges[2], count, endpoint=False):
        turns = np.floor((molecules[:, :1] + shift) / edges)
        yield systems.of_molecules(molecules + shift - turns * edges, edges * [1, 1, 3])


@pytest.fixture(scope="module")
def slab_run(tmp_path_factory):
    return store(tmp_path_factory.mktemp("slab") / "slab.h5md", list(films(10)))


def test_profiles_equal_a_histogram_of_the_stored_depths(slab_run):
    run = wp.open(slab_run, where="cn > 4")
    profile = depth_profile(run, bin_width=1.0)
    table = pd.DataFrame({name: run[name][:][run.selected[:]] for name in run.names}).astype(float)
    bins = table.groupby(np.floor(table.depth) + 0.5)
    expected = bins.mean().reindex(profile.depth)
    np.testing.assert_allclose(
        profile.molecules, bins.size().reindex(profile.depth).fillna(0) / 10, atol=0.21
    )
    assert list(profile.descriptors) == ["cn", "lsi"]
    for name, curve in profile.descriptors.items():
        np.testing.assert_allclose(curve.value, expected[name], rtol=0.02)


def test_density_is_level_inside_a_droplet_and_within_its_errors(tmp_path):
    edges, rng = np.diag(systems.liquid().cell), np.random.default_rng(0)
    tiled = systems.replicated(systems.beads(), (3, 3, 3)).positions % (3 * edges)
    frames = []
    for _ in range(20):
        points = (tiled + rng.uniform(0, edges)) % (3 * edges) - 1.5 * edges
        frames.append(wp.Frame(points[np.argsort((points**2).sum(axis=1))[:800]], None, ["O"] * 800, False))
    profile = depth_profile(wp.open(store(tmp_path / "drop.h5md", frames)), bin_width=1.0)
    bulk = 216 / edges.prod() * 18.015 / 0.602214
    inside = (profile.depth > 5) & (profile.depth < 13)
    misses = (profile.density.value - bulk)[inside]
    assert abs(misses).max() < 0.08
    assert 0.4 < np.sqrt(np.mean((misses / profile.density.error[inside]) ** 2)) < 2.5
    assert profile.density.value[0] == 0
    assert profile.bulk_density == pytest.approx(bulk, rel=0.02)


def test_workers_change_nothing(slab_run):
    one, two = (depth_profile(wp.open(slab_run), parallel=wp.Parallel(workers=n)) for n in (1, 2))
    np.testing.assert_array_equal(one.density.value, two.density.value)


def test_frames_without_a_surface_are_counted(tmp_path):
    profile = depth_profile(wp.open(store(tmp_path / "both.h5md", [systems.liquid(), *films(1)])))
    assert (profile.frames, profile.frames_without) == (1, 1)
    assert np.isnan(profile.density.error).all()


def test_command(slab_run, tmp_path, command):
    assert "10 of the 10 frames" in command("surface", slab_run, "-o", "out")
    names = {"profile.csv", "surface.obj", "density.pdf", "density.png", "descriptors.pdf", "descriptors.png"}
    assert {path.name for path in (tmp_path / "out").glob("[!.]*")} >= names
    table = pd.read_csv(tmp_path / "out/profile.csv")
    assert table.molecules.sum() == pytest.approx(216)
    rows = [line.split() for line in (tmp_path / "out/surface.obj").read_text().splitlines()]
    vertices, faces = (np.array([row[1:] for row in rows if row[0] == kind], float) for kind in "vf")
    assert (faces.min(), faces.max()) == (1, len(vertices))
    assert abs(find_surface(wp.open(slab_run).frame(-1)).depth(vertices)).max() < 0.1
    assert "no frame 10" in command("surface", slab_run, "--mesh-frame", 10, fails=True)


def test_runs_that_cannot_be_profiled(slab_run, tmp_path):
    def sections(run):
        return [
            stem for prefix, page in chapters(run, None, None) for stem in page.figures if "surface" in prefix
        ]

    assert sections(wp.open(slab_run)) == ["density", "descriptors"]
    bulk = wp.open(store(tmp_path / "bulk.h5md", [systems.liquid()]))
    bare = wp.open(store(tmp_path / "bare.h5md", list(films(1)), positions=False))
    assert sections(bulk) == sections(bare) == []
    for run, message in [
        (bulk, "borders on vapour"),
        (bare, "no positions"),
        (wp.open(slab_run, "cn > 99"), "no selected"),
    ]:
        with pytest.raises(wp.WaterprintError, match=message):
            depth_profile(run)
