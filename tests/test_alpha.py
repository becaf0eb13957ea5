"""Alpha diagrams, where features lie, and the descriptors that rest on them."""

import ase.io
import gudhi
import numpy as np
import pandas
import pytest
import systems
from scipy.spatial.distance import pdist
from scipy.spatial.transform import Rotation

import waterprint as wp
from waterprint.postproc import L1NPI, TopologySettings, diagrams, l1npi, locate_features, run_diagrams

ALPHA = TopologySettings(complex="alpha")
NAMES = ["loop_persistence", "loop_size", "void_persistence", "void_size"]


def beads(points, cell, pbc=True):
    return wp.Frame(points, cell, ["mW"] * len(points), pbc)


def wide():
    rows = np.loadtxt(systems.DATA / "oxygens512.txt")
    return beads(rows[1:], rows[0])


def assert_same(found, expected):
    for own, other in zip(found, expected, strict=True):
        own, other = (np.sort(bars[bars[:, 1] - bars[:, 0] > 1e-4], axis=0) for bars in (own, other))
        np.testing.assert_allclose(own, other, atol=1e-5)


def apart(frame, points, others):
    gaps = (points[:, None] - others).reshape(-1, 3)
    return np.linalg.norm(frame.lattice.shortest(frame.lattice.rotated(gaps)), axis=1).reshape(
        len(points), -1
    )


def test_an_open_system_has_gudhis_diagrams():
    frame = systems.cluster()
    tree = gudhi.AlphaComplex(points=frame.positions[::3]).create_simplex_tree(25)
    tree.compute_persistence(2)
    expected = [2 * np.sqrt(tree.persistence_intervals_in_dimension(degree)) for degree in range(3)]
    assert_same(diagrams(frame, complex="alpha"), expected)


def test_a_shift_a_rotation_or_another_cell_changes_nothing():
    frame, random = wide(), np.random.default_rng(0)
    expected = diagrams(frame, complex="alpha")
    assert (expected.infinite, expected.copies) == ((1, 3, 3), 1)
    rotation, skew = Rotation.random(rng=random).as_matrix(), np.array([[1, 0, 0], [1, 1, 0], [-2, 3, 1]])
    moved = beads(
        (random.permutation(frame.positions) + 77 * random.random(3)) @ rotation, skew @ frame.cell @ rotation
    )
    assert_same(diagrams(moved, complex="alpha"), expected)


@pytest.mark.parametrize(("make", "infinite"), [(systems.skewed, (1, 3, 3)), (systems.film, (1, 2, 1))])
def test_the_torus_keeps_its_classes(make, infinite):
    assert diagrams(make(), complex="alpha").infinite == infinite


def test_a_cubic_lattice_has_its_squares_and_cubes():
    found = diagrams(beads(3.0 * np.indices((7, 7, 7)).reshape(3, -1).T, [21] * 3), complex="alpha")
    assert found.infinite == (1, 3, 3)
    for degree, count in (1, 2 * 343 - 2), (2, 343 - 1):
        finite = found[degree][np.isfinite(found[degree][:, 1])]
        np.testing.assert_allclose(finite, [3 * np.sqrt([degree, degree + 1])] * count, atol=1e-5)


@pytest.mark.parametrize("count", [1, 2, 3])
def test_a_few_points(count):
    found = diagrams(beads(3.0 * np.eye(3)[:count], None, False), complex="alpha")
    assert found.infinite == (1, 0, 0)
    assert [len(bars) for bars in found] == [count, count == 3, 0]


@pytest.mark.parametrize("complex", ["rips", "alpha"])
def test_each_bar_has_the_molecules_of_its_birth_and_death(complex):
    frame = systems.cluster()
    found, points = diagrams(frame, complex=complex), frame.positions[::3]
    for degree in range(3):
        for bar, born, dies, place in zip(
            *(own[degree] for own in (found, found.at_birth, found.at_death, found.places)), strict=True
        ):
            if np.isinf(bar[1]):
                assert np.isnan(place).all()
                assert (dies == -1).all()
            elif complex == "rips":
                assert [pdist(points[own]).max(initial=0) for own in (born, dies)] == pytest.approx(bar)
            else:
                distances = np.linalg.norm(points - place, axis=1)
                assert [*distances[dies], distances.min()] == pytest.approx(
                    [bar[1] / 2] * (degree + 3), abs=1e-4
                )


@pytest.mark.parametrize(("complex", "persistence"), [("alpha", 2), ("rips", 1.5)])
def test_the_long_lived_voids_of_si_lie_at_the_centres_of_its_cages(complex, persistence):
    frame = systems.replicated(systems.lattice("sI"), (3, 3, 3))
    found = diagrams(frame, complex=complex)
    lasting = found.places[2][np.isfinite(found[2][:, 1]) & (found[2][:, 1] - found[2][:, 0] > persistence)]
    distances = apart(frame, lasting, wp.cages(frame).centres)
    assert len(set(distances.argmin(axis=1))) == len(lasting) >= 8 * 27 - 1
    assert distances.min(axis=1).max() < (0.6 if complex == "alpha" else 1.5)


def test_kept_diagrams_and_the_transformer_follow_the_complex(small_run, tmp_path):
    with wp.open(small_run, frames=slice(1)) as run:
        for complex in "rips", "alpha", "rips":
            settings = TopologySettings(complex=complex, threshold=8)
            (kept,) = run_diagrams(run, settings, keep=tmp_path / "kept")
            assert_same(kept, diagrams(run.frame(0), 8, complex=complex))
    (row,) = L1NPI(2, complex="alpha").fit_transform([wide()])
    np.testing.assert_allclose(row, l1npi(diagrams(wide(), complex="alpha"), 2).ravel())
    with pytest.raises(wp.WaterprintError, match="unknown complex"):
        diagrams(wide(), complex="cech")


def test_locate_writes_a_file_that_ovito_reads(tmp_path, command, ovito):
    from ovito.io import import_file

    frame = systems.replicated(systems.lattice("sI"), (2, 2, 2))
    systems.write_run(tmp_path / "sI.h5md", [frame], ["x"], soap_sample=0)
    command("locate", "sI.h5md", "--degree", 2, "--region", 4, 6, 2, 4, "--complex", "alpha")
    table = pandas.read_csv(tmp_path / "sI-features/features.csv")
    assert len(table) == 63
    assert apart(frame, table[["x", "y", "z"]].to_numpy(), wp.cages(frame).centres).min(axis=1).max() < 0.6
    particles = import_file(tmp_path / "sI-features/features.xyz").compute().particles
    assert particles.count == 368 + 63
    np.testing.assert_allclose(particles["Persistence"][368:], table["death"] - table["birth"], atol=1e-5)
    cell = systems.lattice("sI")  # which has to be replicated
    shaken = cell.moved(cell.positions + np.random.default_rng(0).normal(0, 0.03, (138, 3)), cell.cell)
    small = systems.write_run(tmp_path / "one.h5md", [shaken], ["x"], soap_sample=0)
    assert len(locate_features(small, 2, ALPHA, region=(4, 6, 2, 4)).frames[0].bars) == 8


def test_the_pixels_that_tell_ice_from_liquid_lie_in_the_ice(tmp_path, command):
    random = np.random.default_rng(0)
    for name, frame in ("ice", systems.replicated(systems.lattice("Ic"), (4, 4, 4))), ("liquid", wide()):
        points = frame.positions[frame.water.oxygens]
        frames = [beads(points + random.normal(0, 0.05, points.shape), frame.cell) for _ in range(4)]
        systems.write_run(tmp_path / f"{name}.h5md", frames, ["x"], soap_sample=0)
    command("locate", "ice.h5md", "--against", "liquid.h5md")
    table = pandas.read_csv(tmp_path / "ice-features/features.csv")
    assert len(table) > 4 * 200
    assert table["death"].mean() == pytest.approx(4.5, abs=0.15)  # across a ring of six
    assert len(ase.io.read(tmp_path / "ice-features/features.xyz", ":")) == 4
    assert "either --region or --against" in command("locate", "ice.h5md", fails=True)


def test_the_descriptors_sum_over_the_features_that_a_molecule_lines():
    frame = wide()
    found, values = diagrams(frame, complex="alpha"), wp.describe(frame, NAMES)
    for degree, kind in (1, "loop"), (2, "void"):
        is_finite = np.isfinite(found[degree][:, 1])
        births, deaths = found[degree][is_finite].T
        beyond = apart(frame, frame.positions, found.places[degree][is_finite]) - deaths / 2
        weights = np.clip(1 - beyond, 0, 1) * (deaths - births)
        np.testing.assert_allclose(values[f"{kind}_persistence"], weights.sum(axis=1), atol=1e-5)
        np.testing.assert_allclose(values[f"{kind}_size"], weights @ deaths / weights.sum(axis=1), atol=1e-5)
    hydrate = wp.describe(systems.lattice("sI"), NAMES)
    assert hydrate["void_size"].mean() > 7.5 > 5.8 > values["void_size"].mean()
