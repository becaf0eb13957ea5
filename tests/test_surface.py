"""The Willard–Chandler surface against analytic shapes and a direct sum of Gaussians."""

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation
from scipy.special import erf
from skimage.measure import marching_cubes, mesh_surface_area

import waterprint as wp
from waterprint.descriptors.surface import find_surface
from waterprint.errors import WaterprintError
from waterprint.plugin.simulation.ice import ice_ih

WIDTH, STEP = 2.4, 3.1


def cubic(*counts, step=STEP):
    return (np.indices(counts).reshape(3, -1).T + 0.5) * step


def beads(points, cell, pbc=True, solutes=()):
    solutes = np.reshape(solutes, (-1, 3))
    return wp.Frame(np.vstack([points, solutes]), cell, ["mW"] * len(points) + ["C"] * len(solutes), pbc)


def depths(frame, **settings):
    return find_surface(frame, **settings).depth(frame.positions[frame.water.oxygens])


def rough_film(seed=0):
    """Molecules, shaken and with a ragged top and bottom, and their cell."""
    rng = np.random.default_rng(seed)
    molecules, edges = ice_ih((5, 3, 4), seed + 1)
    molecules += rng.normal(0, 0.2, (len(molecules), 1, 3))
    x, _, z = molecules[:, 0].T
    kept = np.abs(z - edges[2] / 2) < 11 + 2 * np.sin(2 * np.pi * x / edges[0]) + rng.normal(0, 1, len(z))
    return molecules[kept].reshape(-1, 3), np.diag([edges[0], edges[1], 70])


def molecular(positions, cell, pbc=True):
    return wp.Frame(positions, cell, ["O", "H", "H"] * (len(positions) // 3), pbc)


def smoothed_radius(radius):
    """Where a uniform ball, blurred by the Gaussian, has half its density."""

    def density(r):
        near, far = (radius - r) / WIDTH, (radius + r) / WIDTH
        tails = WIDTH / (r * np.sqrt(2 * np.pi)) * (np.exp(-(near**2) / 2) - np.exp(-(far**2) / 2))
        return (erf(near / np.sqrt(2)) + erf(far / np.sqrt(2))) / 2 - tails

    return brentq(lambda r: density(r) - 0.5, 1, 2 * radius)


def direct_depths(positions, edges, level, points, step=0.4):
    """Unsigned depths from a plain sum over atoms and images, on a fine grid in a rectangular cell."""
    tables = []
    for along, edge in zip(positions.T, edges, strict=True):
        nodes = np.linspace(0, edge, int(edge / step) + 1)
        gaps = nodes[:, None, None] - along[:, None] % edge - edge * np.arange(-1, 2)
        tables.append(np.exp(-0.5 * (gaps / WIDTH) ** 2).sum(axis=2) / (WIDTH * np.sqrt(2 * np.pi)))
    density = np.array([(row * tables[1]) @ tables[2].T for row in tables[0]]) / 3
    vertices = marching_cubes(density, level)[0] * edges / (np.array(density.shape) - 1)
    return cKDTree(vertices % edges % edges, boxsize=edges).query(points % edges % edges)[0]


@pytest.mark.parametrize("axis", range(3))
@pytest.mark.parametrize("shift", [0.0, 20.7, 71.3])
def test_plane_along_any_axis_and_across_the_boundary(axis, shift):
    film = cubic(8, 8, 10) + np.array([0, 0, shift])
    probes = np.random.default_rng(1).uniform(-100, 200, (2000, 3))
    expected = 15.5 - np.abs((probes[:, 2] - shift - 15.5 + 45) % 90 - 45)
    surface = find_surface(beads(np.roll(film, axis, 1), np.roll([24.8, 24.8, 90], axis)))
    assert surface.bulk_density == pytest.approx(STEP**-3, rel=0.005)
    np.testing.assert_allclose(surface.depth(np.roll(probes, axis, 1)), expected, atol=0.05)


def test_several_slabs_in_a_skewed_cell():
    film = cubic(8, 8, 8)
    cell = [[24.8, 0, 0], [4 * STEP, 24.8, 0], [37.0, -11.0, 160]]
    points = np.vstack([film, film + np.array([1, 2, 70])])
    np.testing.assert_allclose(
        depths(beads(points, cell)), np.tile(12.4 - abs(film[:, 2] - 12.4), 2), atol=0.06
    )


@pytest.mark.parametrize("radius", [10, 16])
@pytest.mark.parametrize("kind", ["droplet", "open droplet", "skewed droplet", "bubble"])
def test_sphere(radius, kind):
    fine = cubic(72, 72, 72, step=2 / 3) - 24.13
    inside = np.linalg.norm(fine, axis=1) < radius
    expected_radius = smoothed_radius(2 / 3 * (inside.sum() * 3 / (4 * np.pi)) ** (1 / 3))
    cell = [[60, 0, 0], [29, 55, 0], [-25, 20, 58]] if kind == "skewed droplet" else [48, 48, 48]
    surface = find_surface(beads(fine[inside != (kind == "bubble")], cell, kind != "open droplet"))
    probes = np.random.default_rng(2).uniform(-13, 13, (3000, 3))
    expected = (expected_radius - np.linalg.norm(probes, axis=1)) * (-1 if kind == "bubble" else 1)
    np.testing.assert_allclose(surface.depth(probes), expected, atol=0.1)
    assert mesh_surface_area(*surface.mesh()) == pytest.approx(4 * np.pi * expected_radius**2, rel=0.025)


def test_rough_film_against_a_direct_sum():
    positions, cell = rough_film()
    expected = direct_depths(positions, np.diagonal(cell), 0.934 * 0.602214 / 18.015 / 2, positions[::3])
    errors = np.abs(depths(molecular(positions, cell))) - expected
    assert np.sqrt(np.mean(errors**2)) < 0.06


def test_depth_is_unchanged_by_rotation_order_wrapping_and_replication():
    rng = np.random.default_rng(3)
    positions, cell = rough_film()
    expected = depths(molecular(positions, cell))
    order = rng.permutation(len(expected))
    turn = Rotation.random(None, rng).as_matrix()
    moved = (
        positions.reshape(-1, 3, 3)[order].reshape(-1, 3) + rng.integers(-3, 4, positions.shape) @ cell + 7.7
    )
    sheared = np.array([[1, 0, 0], [3, 1, 0], [-2, 1, 1]]) @ cell
    np.testing.assert_allclose(depths(molecular(moved @ turn, sheared @ turn)), expected[order], atol=0.2)
    doubled = molecular(np.vstack([positions, positions + cell[0]]), cell * [[2], [1], [1]])
    np.testing.assert_allclose(depths(doubled), np.tile(expected, 2), atol=0.2)
    np.testing.assert_allclose(depths(molecular(positions, cell, [True, True, False])), expected, atol=0.2)


def test_depth_is_unchanged_by_subset_and_threads(monkeypatch):
    surface = find_surface(molecular(*rough_film()))
    probes = np.random.default_rng(4).uniform(0, 70, (5000, 3))
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    expected = surface.depth(probes)
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    np.testing.assert_array_equal(surface.depth(probes), expected)
    for subset in (slice(7, None, 13), slice(5, 6), slice(0)):
        np.testing.assert_array_equal(surface.depth(probes[subset]), expected[subset])


@pytest.mark.parametrize("pbc", [True, False])
def test_thin_vapour_in_a_vast_cell_needs_no_vast_grid(pbc):
    droplet = cubic(8, 8, 8)
    vapour = np.random.default_rng(5).uniform(100, 1e5, (2000, 3))
    frame = beads(np.vstack([droplet, vapour]), [1e5] * 3, pbc)
    assert find_surface(frame).voxels.count < 1e6
    np.testing.assert_allclose(depths(frame)[:512], depths(beads(droplet, None, False)), atol=0.2)
    assert (depths(frame)[512:] < -50).all()


def test_bulk_ice_and_gas_have_no_surface():
    molecules, edges = ice_ih((3, 2, 2), 1)
    for width in (1.5, 2.4, 5):
        assert find_surface(molecular(molecules.reshape(-1, 3), edges), width) is None
    assert find_surface(beads(np.random.default_rng(6).uniform(0, 60, (200, 3)), [60] * 3)) is None
    assert find_surface(beads([[0, 0, 0]], None, False)) is None


@pytest.mark.parametrize("centre", [0.0, 15.5])
def test_a_cavity_is_no_surface_but_a_bubble_is(centre):
    points = cubic(10, 10, 10)
    distances = np.linalg.norm((points - centre + 15.5) % 31 - 15.5, axis=1)
    assert find_surface(beads(points[distances > 3], [31] * 3)) is None
    assert find_surface(beads(points[distances > 7], [31] * 3)).depth([[centre] * 3]) < -4


def test_a_cavity_inside_a_slab_is_filled():
    points = cubic(10, 10, 14)
    for centre in ([0, 15.5, 21.7], [31, 15.5, 21.7]):
        points = points[np.linalg.norm(points - centre, axis=1) > 3]
    np.testing.assert_allclose(depths(beads(points, [31, 31, 90])), 21.7 - abs(points[:, 2] - 21.7), atol=0.3)


def test_solutes_and_walls_are_filled_space():
    points = cubic(10, 10, 10)
    protein = cubic(12, 12, 12, step=2.6)
    protein = protein[np.linalg.norm(protein - 15.5, axis=1) < 8]
    around = points[np.linalg.norm(points - 15.5, axis=1) > 9.5]
    assert find_surface(beads(around, [31] * 3)) is not None
    assert find_surface(beads(around, [31] * 3, solutes=protein)) is None

    sheet = cubic(19, 19, 1, step=31 / 19) * [1, 1, 0]
    floor, ceiling = sheet - [0, 0, 1.7], sheet + np.array([0, 0, 32.7])
    assert find_surface(beads(points, [31, 31, 90], solutes=[floor, ceiling])) is None
    supported = beads(points, [31, 31, 120], solutes=floor)
    np.testing.assert_allclose(depths(supported), 31 - points[:, 2], atol=0.1)
    np.testing.assert_allclose(find_surface(supported).mesh()[0][:, 2], 31, atol=0.1)


def test_mesh_lies_on_the_surface_and_faces_the_air():
    turn = Rotation.random(None, 7).as_matrix()
    frame = beads((cubic(8, 8, 8) - 100) @ turn, 45 * turn)
    surface = find_surface(frame)
    vertices, faces = surface.mesh()
    assert np.abs(surface.depth(vertices)).max() < 0.05
    np.testing.assert_allclose(vertices.mean(axis=0), frame.positions.mean(axis=0), atol=0.5)
    enclosed = np.linalg.det(vertices[faces]).sum() / 6
    assert 0.8 < enclosed / (8 * STEP) ** 3 < 1


def test_a_given_bulk_density_sets_the_level():
    frame = beads(cubic(8, 8, 10), [24.8, 24.8, 90])
    shift = depths(frame, bulk_density=0.02) - depths(frame)
    assert shift == pytest.approx(
        WIDTH * brentq(lambda x: 1 - erf(x / 2**0.5) - 0.02 * STEP**3, 0, 3), abs=0.1
    )


def test_bad_input_is_refused():
    frame = beads(cubic(4, 4, 4), None, False)
    with pytest.raises(WaterprintError, match="width"):
        find_surface(frame, 0.24)
    with pytest.raises(WaterprintError, match="bulk density must be"):
        find_surface(frame, bulk_density=1.0)
    with pytest.raises(WaterprintError, match="finite"):
        find_surface(frame).depth([[0, 0, np.nan]])
