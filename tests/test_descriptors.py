"""Each descriptor against an independent reference, and under the changes that must leave it alone."""

import itertools
import re

import freud
import numpy as np
import pytest
import references
import systems
from scipy.spatial import ConvexHull, Voronoi
from scipy.spatial.transform import Rotation

import waterprint as wp
from waterprint.descriptors.families.soap_distance import ideal_ice
from waterprint.descriptors.registry import built_in

SHELL = ["q_tet", "s_k", "lsi", "d5", "cn", "n_hb", "zeta"]
LOCAL = [name for name in built_in() if not re.fullmatch("depth|layer|ice_cluster|[xyz]|cos_.*", name)]
OF_HYDROGENS = {"n_hb", "n_donated", "n_accepted", "zeta", "f4"}


def assert_same(ours, theirs, rows=slice(None), tolerance=1e-9):
    for name in theirs:
        np.testing.assert_allclose(ours[name], theirs[name][rows], tolerance, tolerance, err_msg=name)


@pytest.mark.parametrize("system", systems.ALL)
def test_shell_descriptors_match_brute_force(system):
    frame = systems.ALL[system]()
    scrambled, rows = systems.scrambled(frame)
    assert_same(wp.describe(scrambled, SHELL), references.shell_descriptors(frame), rows)


def test_settings_reach_the_kernel(liquid):
    settings = {"lsi_cutoff": 5.2, "cn_radius": 3.1, "hb_length": 4.9, "hb_angle": 100.0}
    assert_same(wp.describe(liquid, SHELL, **settings), references.shell_descriptors(liquid, **settings))


@pytest.mark.parametrize("system", systems.PERIODIC)
def test_voronoi_density_matches_freud(system):
    frame = systems.PERIODIC[system]()
    scrambled, rows = systems.scrambled(frame)
    volumes = 1 / wp.describe(scrambled, ["rho_voro"])["rho_voro"]
    np.testing.assert_allclose(
        volumes, references.voronoi_volumes(frame).reshape(-1, 3).sum(axis=1)[rows], 1e-4
    )
    assert volumes.sum() == pytest.approx(np.linalg.det(frame.cell), rel=1e-9)


def test_open_cells_match_qhull_and_unbounded_ones_give_zero():
    frame = systems.cluster()
    diagram = Voronoi(frame.positions)
    regions = [diagram.regions[region] for region in diagram.point_region]
    volumes = [np.inf if -1 in region else ConvexHull(diagram.vertices[region]).volume for region in regions]
    expected = 1 / np.reshape(volumes, (-1, 3)).sum(axis=1)
    assert 0 < np.count_nonzero(expected) < len(expected)
    np.testing.assert_allclose(wp.describe(frame, ["rho_voro"])["rho_voro"], expected, 1e-6)


@pytest.mark.parametrize(
    "basis", [[[0, 0, 0]], [[0, 0, 0], [0, 1, 1], [1, 0, 1], [1, 1, 0]]], ids=["cubic", "fcc"]
)
@pytest.mark.parametrize("noise", [0, 1e-12, 1e-9])
def test_voronoi_cells_of_degenerate_lattices(basis, noise):
    points = (2 * np.array(list(np.ndindex(3, 3, 3)))[:, None] + basis).reshape(-1, 3) * 2.1
    points += np.random.default_rng(0).normal(0, noise, points.shape)
    frame = wp.Frame(points, [12.6] * 3, ["O"] * len(points))
    np.testing.assert_allclose(wp.describe(frame, ["rho_voro"])["rho_voro"], len(points) / 12.6**3, 1e-7)


def test_solutes_take_room_but_are_no_neighbours(liquid):
    ions = liquid.positions[:9:3]
    frame = wp.Frame(
        np.vstack([liquid.positions[9:], ions]), liquid.cell, [*liquid.elements[9:], "Na", "Cl", "X"]
    )
    ours = wp.describe(frame, ["rho_voro", "solute_distance", *SHELL])
    water = wp.Frame(liquid.positions[9:], liquid.cell, liquid.elements[9:])
    assert_same(ours, wp.describe(water, SHELL))
    volumes = references.voronoi_volumes(frame)[:-3].reshape(-1, 3).sum(axis=1)
    np.testing.assert_allclose(ours["rho_voro"], 1 / volumes, 1e-4)
    images = (ions + references.shifts(frame, 20)[:, None]).reshape(-1, 3)
    nearest = np.linalg.norm(water.positions[::3, None] - images, axis=2).min(axis=1)
    np.testing.assert_allclose(ours["solute_distance"], nearest)
    assert np.isnan(wp.describe(water, ["solute_distance"])["solute_distance"]).all()


@pytest.mark.parametrize("system", ["liquid", "ice", "skewed"])
@pytest.mark.parametrize("count", [4, 16])
def test_steinhardt_matches_freud(system, count):
    frame = systems.PERIODIC[system]()
    ours = wp.describe(frame, ["q4", "q6", "q6_avg"], q_neighbours=count)
    for name, degree, average in (("q4", 4, False), ("q6", 6, False), ("q6_avg", 6, True)):
        peer = freud.order.Steinhardt(degree, average=average)
        peer.compute(references.in_freud(frame, slice(None, None, 3)), {"num_neighbors": count})
        np.testing.assert_allclose(ours[name], peer.particle_order, atol=2e-5)


def test_ice_classes_and_clusters_match_ovito(ovito):
    from ovito.data import DataCollection
    from ovito.modifiers import ChillPlusModifier, ClusterAnalysisModifier

    ice = ideal_ice()
    diamond = np.array(
        [p for p in np.ndindex(12, 12, 12) if len({k % 2 for k in p}) == 1 and sum(p) % 4 in (0, 3)]
    )
    seen = set()
    for points, cell, noise in [
        (ice.positions[::3], ice.cell, 0.3),
        (diamond * 1.59, 19.08 * np.eye(3), 0.3),
        (systems.liquid().positions[::3], systems.liquid().cell, 0),
    ]:
        points = points + np.random.default_rng(2).normal(0, noise, points.shape)
        data = DataCollection()
        data.create_cell(np.column_stack([cell.T, np.zeros(3)]), pbc=(True, True, True))
        data.create_particles(count=len(points)).create_property("Position", data=points)
        data.apply(ChillPlusModifier(cutoff=3.5))
        classes = np.array(data.particles["Structure Type"])
        data.particles_.create_property("Selection", data=np.isin(classes, [1, 2]))
        data.apply(ClusterAnalysisModifier(cutoff=3.5, only_selected=True))
        labels = np.array(data.particles["Cluster"]) + 1
        ours = wp.describe(wp.Frame(points, cell, ["mW"] * len(points)), ["ice", "ice_cluster"])
        np.testing.assert_array_equal(ours["ice"], classes)
        np.testing.assert_array_equal(
            ours["ice_cluster"], np.isin(classes, [1, 2]) * np.bincount(labels)[labels]
        )
        seen |= set(classes)
    assert seen >= {0, 1, 2, 3, 5}


def test_ideal_ice():
    ice = ideal_ice()
    assert len(ice.water) * 18.015 / 0.602214 / np.linalg.det(ice.cell) == pytest.approx(0.934, abs=1e-3)
    np.testing.assert_allclose(np.linalg.norm(ice.hydrogens.vectors, axis=1), 0.9572, atol=2e-4)
    values = wp.describe(ice, ["q_tet", "n_hb", "ice"])
    assert values["q_tet"].min() > 0.999
    assert (values["n_hb"] == 4).all()
    assert (values["ice"] == 1).all()


def test_published_values_of_diamond(samples):
    lines = (samples / "plumed_diamond64.xyz").read_text().splitlines()
    published = (samples / "plumed_diamond64.peratom.reference").read_text().splitlines()
    for k, (q_tet, s_k) in enumerate([(1, 1), (0.8370, 0.9949), (0.7459, 0.9959), (0.5961, 0.9966)]):
        cell = np.array(lines[66 * k + 1].split(), float)
        points = np.loadtxt(lines[66 * k + 2 : 66 * k + 66], usecols=(1, 2, 3))
        ours = wp.describe(wp.Frame(points, cell.reshape(3, -1).squeeze(), ["mW"] * 64), ["s_k", "q_tet"])
        per_atom = np.loadtxt(published[66 * k + 2 : 66 * k + 66], usecols=(4, 5))
        np.testing.assert_allclose(np.column_stack(list(ours.values())), per_atom, atol=1e-4)
        assert (ours["q_tet"].mean(), ours["s_k"].mean()) == pytest.approx((q_tet, s_k), abs=1e-4)


@pytest.mark.parametrize("system", ["slab", "skewed", "film"])
def test_rotation_and_translation_change_nothing(system):
    frame = systems.ALL[system]()
    turn = Rotation.random(random_state=3).as_matrix()
    moved = wp.Frame(
        frame.positions @ turn + [101.3, -57.9, 8.1], frame.cell @ turn, frame.elements, frame.pbc
    )
    assert_same(wp.describe(moved, LOCAL), wp.describe(frame, LOCAL), tolerance=1e-7)


def test_any_basis_of_the_lattice_gives_the_same(liquid):
    basis = np.array([[1, 0, 0], [7, 1, 0], [-40, 13, 1]]) @ np.array([[1, 5, -2], [0, 0, 1], [0, 1, 3]])
    other = wp.Frame(liquid.positions, basis @ liquid.cell, liquid.elements)
    assert_same(wp.describe(other, LOCAL), wp.describe(liquid, LOCAL), tolerance=1e-7)


@pytest.mark.parametrize("system", ["skewed", "slab"])
def test_replication_and_threads_change_nothing(system, monkeypatch):
    frame = systems.ALL[system]()
    large = systems.replicated(frame, (2, 1, 3))
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    serial = wp.describe(large, LOCAL)
    # Which loop a given triangle kills can depend on the whole cell, however large.
    local = [name for name in LOCAL if not name.startswith(("loop_", "void_"))]
    assert_same(serial, wp.describe(frame, local), np.tile(np.arange(216), 6), 1e-7)
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    assert_same(wp.describe(large, LOCAL), serial, tolerance=0)


def test_rows_pick_molecules_but_not_neighbours():
    frame, rows = systems.slab(), [200, 3, 0, 3]
    assert_same(wp.describe(frame, built_in(), rows=rows), wp.describe(frame, built_in()), rows)
    assert wp.describe(frame, rows=[])["q_tet"].shape == (0,)


@pytest.mark.parametrize("system", ["skewed", "thin", "film"])
def test_hydrogen_bonds_are_those_of_a_search_over_all_images(system):
    frame = systems.scrambled(getattr(systems, system)())[0]
    found, oxygens = wp.hydrogen_bonds(frame, hb_angle=35), frame.positions[frame.water.oxygens]
    np.testing.assert_allclose(
        oxygens[found.acceptors] + found.shifts @ frame.cell - oxygens[found.donors], found.vectors, atol=1e-9
    )
    whole = getattr(systems, system)()
    molecules, expected = systems.molecules_of(whole), []
    for shift in itertools.product(*((-2, -1, 0, 1, 2) if axis else (0,) for axis in whole.pbc)):
        vectors = molecules[None, :, 0] + np.array(shift) @ whole.cell - molecules[:, None, 0]
        lengths = np.linalg.norm(vectors, axis=2)
        for bond in (molecules[:, 1:] - molecules[:, :1]).transpose(1, 0, 2):
            limit = np.cos(np.radians(35)) * lengths * np.linalg.norm(bond, axis=1)[:, None]
            is_bond = (np.vecdot(vectors, bond[:, None]) > limit) & (lengths < 3.5)
            expected += [(*pair, *shift) for pair in np.argwhere(is_bond).tolist()]
    direct = wp.hydrogen_bonds(whole, hb_angle=35)
    assert sorted(map(tuple, np.c_[direct.donors, direct.acceptors, direct.shifts].tolist())) == sorted(
        expected
    )
    assert (len(found), (direct.hydrogens // 3).tolist()) == (len(expected), direct.donors.tolist())


def test_orientations_at_a_flat_surface():
    ice = systems.replicated(systems.ice(), (1, 1, 2))
    molecules = systems.molecules_of(ice)
    molecules = molecules - np.rint((molecules - molecules[:, :1]) @ ice.duals.T) @ ice.cell
    frame = systems.of_molecules(molecules, ice.cell * [1, 1, 2])
    values = wp.describe(frame, ["cos_dipole", "cos_oh_up", "cos_oh_down", "layer", "z"])
    heights = molecules[:, 0, 2]
    np.testing.assert_allclose(values["z"], heights % frame.cell[2, 2])
    bonds, top = molecules[:, 1:] - molecules[:, :1], values["layer"] == 1
    outward = np.sign(heights - heights.mean())
    cosines = outward[:, None] * bonds[:, :, 2] / np.linalg.norm(bonds, axis=2)
    dipoles = outward * bonds.sum(axis=1)[:, 2] / np.linalg.norm(bonds.sum(axis=1), axis=1)
    assert top.sum() > 50
    expected = {"cos_dipole": dipoles, "cos_oh_up": cosines.max(axis=1), "cos_oh_down": cosines.min(axis=1)}
    for name, cosine in expected.items():
        np.testing.assert_allclose(values[name][top], cosine[top], atol=0.2)  # the surface is not quite flat


def test_values_that_do_not_exist_are_nan():
    three = systems.of_molecules(
        systems.molecules_of(systems.liquid())[:1] + np.array([0, 10, 1e6])[:, None, None], None, False
    )
    values = wp.describe(three, built_in())
    for name in ("q_tet", "s_k", "lsi", "d5", "zeta", "q4", "q6_avg"):
        assert np.isnan(values[name]).all(), name
    for name in ("cn", "n_hb", "rho_voro", "ice"):
        assert not values[name].any(), name


def test_a_far_molecule_finds_its_fifth_neighbour():
    points = np.vstack([systems.replicated(systems.beads(), (2, 2, 2)).positions, [[5e4, -3e4, 10]]])
    d5 = wp.describe(wp.Frame(points, None, ["O"] * len(points), False), ["d5"])["d5"]
    assert d5[-1] == pytest.approx(np.sort(np.linalg.norm(points - points[-1], axis=1))[5], rel=1e-12)


@pytest.mark.parametrize("noise", [0, 1e-9, 1e-7, 1e-6, 1e-5, 1e-4, 1e-3])
@pytest.mark.parametrize("lattice", ["Ic", "VII", "sI"])
def test_voronoi_cells_fill_a_nearly_perfect_lattice(lattice, noise):
    """Four bisectors nearly meet in each corner, where single precision cannot tell which comes first."""
    crystal = systems.replicated(systems.lattice(lattice), (2, 2, 2))
    points = crystal.positions[::3] + np.random.default_rng(0).normal(0, noise, (len(crystal) // 3, 3))
    volumes = 1 / wp.describe(wp.Frame(points, crystal.cell, ["mW"] * len(points)), ["rho_voro"])["rho_voro"]
    assert volumes.sum() == pytest.approx(np.linalg.det(crystal.cell), rel=1e-10)


def test_coincident_atoms_share_their_cell():
    points = np.vstack([systems.beads().positions, systems.beads().positions[:5]])
    values = wp.describe(wp.Frame(points, systems.beads().cell, ["mW"] * 221), set(LOCAL) - OF_HYDROGENS)
    assert np.isnan(values["q_tet"][:5]).all()
    assert (1 / values["rho_voro"]).sum() == pytest.approx(np.linalg.det(systems.beads().cell))


@pytest.mark.parametrize("name", ["q_tet", "cn", "rho_voro", "d_ice", "q6", "ice"])
def test_a_heap_of_coincident_atoms_is_refused(name):
    with pytest.raises(wp.WaterprintError, match="on top of each other"):
        wp.describe(wp.Frame(np.ones((50_000, 3)), [30] * 3, ["mW"] * 50_000), [name])


@pytest.mark.parametrize(
    ("names", "keywords", "message"),
    [
        (["qtet"], {}, "Did you mean q_tet"),
        (["cn", "cn"], {}, "more than once"),
        (["n_hb"], {}, "beads with no hydrogens"),
        (None, {"lsi_cutof": 3}, "Did you mean lsi_cutoff"),
        (None, {"cn_radius": float("nan")}, "cn_radius must be a number"),
        (None, {"q_neighbours": 4.5}, "whole number"),
        (None, {"rows": [999]}, "among the 216 waters"),
    ],
)
def test_bad_requests(names, keywords, message):
    with pytest.raises(wp.WaterprintError, match=message):
        wp.describe(systems.beads(), names, **keywords)


def test_default_descriptors(liquid):
    eight = ["q_tet", "s_k", "lsi", "d5", "cn", "n_hb", "rho_voro", "d_ice"]
    assert list(wp.describe(liquid)) == eight
    assert list(wp.describe(systems.beads())) == [name for name in eight if name != "n_hb"]
