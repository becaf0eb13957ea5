"""Diagrams against GUDHI's plain simplex tree, and images against numerical integration."""

from itertools import product

import gudhi
import numpy as np
import pytest
import systems
from ase import Atoms
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import waterprint as wp
from waterprint._kernels.reduction import pair_cells
from waterprint.postproc import diagrams, l1npi
from waterprint.postproc.topology import L1NPI, TopologySettings, persistence_image

pytestmark = pytest.mark.filterwarnings("ignore:.*outlive the threshold")


def beads(points, cell=None):
    return wp.Frame(points, cell, ["mW"] * len(points), cell is not None)


def simplex_tree_diagrams(frame, threshold):
    """By minimum-image distances, so the cell must be wide."""
    points = frame.positions[frame.water.oxygens]
    shifts = (
        np.array(list(product(*[(-1, 0, 1) if periodic else (0,) for periodic in frame.pbc]))) @ frame.cell
    )
    points = points - np.floor(points @ np.linalg.pinv(frame.cell)) * frame.pbc @ frame.cell
    distances = np.min([cdist(points, points + shift) for shift in shifts], axis=0)
    tree = gudhi.SimplexTree.create_from_array(distances, max_filtration=threshold)
    tree.expansion(3)
    tree.compute_persistence(2, min_persistence=1e-9, persistence_dim_max=True)
    return [tree.persistence_intervals_in_dimension(degree).reshape(-1, 2) for degree in range(3)]


def assert_same(ours, theirs):
    for own, other in zip(ours, theirs, strict=True):
        own, other = (bars[np.lexsort(bars.round(7).T)] for bars in (own, other))
        np.testing.assert_allclose(own, other, rtol=0, atol=1e-9)


@pytest.mark.parametrize(
    ("system", "threshold", "copies"),
    [
        (systems.liquid, 6.1, (1, 1, 1)),
        (systems.slab, 6.1, (1, 1, 1)),
        (systems.film, 6.1, (1, 1, 1)),
        (systems.skewed, 6.1, (1, 1, 1)),
        (systems.cluster, 8, (1, 1, 1)),
        (systems.thin, 6.1, (1, 1, 5)),
        (systems.slab, 7, (2, 2, 1)),
    ],
)
def test_diagrams_equal_the_simplex_tree(system, threshold, copies):
    frame = system()
    found = diagrams(systems.scrambled(frame)[0], threshold)
    assert found.copies == np.prod(copies)
    assert_same(
        found,
        simplex_tree_diagrams(systems.replicated(frame, copies) if found.copies > 1 else frame, threshold),
    )


def test_ice_equals_the_simplex_tree():
    frame = systems.ice()
    copies = (18 // np.diag(frame.cell) + 1).astype(int)
    found = diagrams(frame, 6)
    assert found.infinite == (1, 3, 3)
    assert_same(found, simplex_tree_diagrams(systems.replicated(frame, copies), 6))


def test_default_threshold_equals_the_simplex_tree():
    frame = beads(np.random.default_rng(0).random((400, 3)) * 24.5, [24.5] * 3)
    assert_same(diagrams(frame), simplex_tree_diagrams(frame, 8))


@pytest.mark.parametrize("seed", range(30))
def test_random_points_with_and_without_ties(seed):
    random = np.random.default_rng(seed)
    points = random.random((random.integers(1, 130), 3)) * 15
    if seed % 2:
        points = np.round(points / 2.5) * 2.5  # some coincide
    frame, threshold = (beads(points), random.uniform(4, 9)) if seed % 3 else (beads(points, [15] * 3), 4.9)
    assert_same(diagrams(frame, threshold), simplex_tree_diagrams(frame, threshold))


def test_repeated_entries_of_a_boundary_cancel():
    faces, cofaces = np.array([[1, 1, 1, 0], [0, 0, 1, 0]], np.intc)
    assert pair_cells(faces, cofaces, np.ones(2, bool)).tolist() == [0, 1]


def test_the_papers_hexagon():
    side, angles = 2.8, np.arange(6) * np.pi / 3
    components, loops, voids = diagrams(
        beads(side * np.column_stack([np.cos(angles), np.sin(angles), 0 * angles]))
    )
    np.testing.assert_allclose(components, [[0, side]] * 5 + [[0, np.inf]])
    np.testing.assert_allclose(loops, [[side, np.sqrt(3) * side]])
    np.testing.assert_allclose(voids, [[np.sqrt(3) * side, 2 * side]])


def test_rotation_threads_and_ase_change_nothing(liquid, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    expected = diagrams(liquid)
    turn = Rotation.random(random_state=1).as_matrix()
    assert_same(
        diagrams(wp.Frame(liquid.positions @ turn + 3, liquid.cell @ turn, liquid.elements)), expected
    )
    assert_same(diagrams(Atoms(liquid.elements, liquid.positions, cell=liquid.cell, pbc=True)), expected)
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    assert_same(diagrams(liquid), expected)


def test_a_small_cell_gives_its_supercells_bars_and_one_cells_image(liquid):
    small, large = diagrams(liquid), diagrams(systems.replicated(liquid, (2, 2, 2)))
    assert (small.copies, large.copies) == (8, 1)
    assert_same(small, large)
    np.testing.assert_allclose(8 * persistence_image(small), persistence_image(large), atol=1e-9)


def test_open_boundaries_keep_a_slab_whole_wherever_it_lies():
    frame = systems.slab()
    points = frame.positions[3::3] % np.diag(frame.cell)
    expected = simplex_tree_diagrams(beads(points), 6)
    assert_same(diagrams(beads(points - 9, frame.cell), 6, periodic=False), expected)
    across = (points - [0, 0, 9]) % np.diag(frame.cell)
    assert_same(diagrams(systems.scrambled(beads(across, frame.cell))[0], 6, periodic=False), expected)


def test_infinite_classes_are_told_from_those_cut_off(liquid):
    assert (diagrams(liquid).infinite, diagrams(liquid).cut_off) == ((1, 3, 3), (0, 0, 0))
    slab = diagrams(systems.slab())
    assert (slab.infinite, slab.cut_off) == ((5, 2, 1), (4, 0, 0))  # four copies of the vapour molecule
    births, deaths = diagrams(liquid, 6.1)[2].T
    alive = np.count_nonzero((births <= 5) & (deaths > 5))
    assert alive > 20
    with pytest.warns(UserWarning, match=f"{alive - 3} voids outlive"):
        assert diagrams(liquid, 5).cut_off[2] == alive - 3


@pytest.mark.parametrize("threshold", [25, 100, 1e9, np.inf, np.nan, 0, -1])
def test_a_hopeless_threshold_is_refused(liquid, threshold):
    with pytest.raises(wp.WaterprintError, match="threshold"):
        diagrams(liquid, threshold)


def integrated(centres, edges, sigma):
    """Each Gaussian's mass in each pixel, by Gauss-Legendre quadrature."""
    nodes, weights = np.polynomial.legendre.leggauss(16)
    half = (edges[1] - edges[0]) / 2
    x = (edges[:-1, None] + half * (1 + nodes))[None] - centres[:, None, None]
    return np.exp(-(x**2) / (2 * sigma**2)) @ weights * half / (sigma * np.sqrt(2 * np.pi))


@pytest.mark.parametrize("degree", [0, 1, 2])
def test_images_equal_numerical_integration(liquid, degree):
    bars = diagrams(liquid)[degree]
    births, deaths = bars[np.isfinite(bars[:, 1])].T
    spans = deaths - births
    if degree:
        along_birth = integrated(births, np.linspace(2, 8, 51), 0.1)
        expected = (spans * along_birth.T) @ integrated(spans, np.linspace(0, 4, 51), 0.1)
    else:
        expected = spans @ integrated(deaths, np.linspace(2, 8, 51), 0.1)
    np.testing.assert_allclose(persistence_image(bars, degree), expected, rtol=0, atol=1e-10 * expected.max())
    np.testing.assert_allclose(l1npi(bars, degree), expected / expected.sum(), rtol=0, atol=1e-11)


def test_another_window():
    settings = TopologySettings(birth=(0, 3), persistence=(0.5, 7), pixels=20, sigma=0.4)
    along_birth = integrated(np.array([0.2]), np.linspace(0, 3, 21), 0.4)
    expected = 6.8 * along_birth.T @ integrated(np.array([6.8]), np.linspace(0.5, 7, 21), 0.4)
    np.testing.assert_allclose(persistence_image([[0.2, 7.0]], 1, settings), expected, atol=1e-10)


@pytest.mark.parametrize("empty", [[], np.empty((0, 2)), [[3, np.inf]], [[3, 3]]])
def test_an_empty_diagram_has_a_blank_image_and_no_l1npi(empty):
    assert persistence_image(empty).tolist() == np.zeros((50, 50)).tolist()
    with pytest.raises(wp.WaterprintError, match="no finite bar"):
        l1npi(empty)


def test_over_a_hundredth_of_the_weight_outside_the_window_is_an_error():
    assert l1npi([[3, 4]] * 100 + [[1, 2]]).sum() == pytest.approx(1)
    with pytest.raises(wp.WaterprintError, match=r"2\.0% of the weight"):
        l1npi([[3, 4]] * 98 + [[1, 3]])


@pytest.mark.parametrize("bars", [[1, 2, 3], [[4, 3]], [[np.nan, 3]], [[3, np.nan]], [[[3, 4]], []], "ab"])
def test_what_is_no_diagram_is_refused(bars):
    with pytest.raises(wp.WaterprintError, match="birth"):
        l1npi(bars)


@pytest.mark.parametrize("wrong", [{"birth": (8, 2)}, {"pixels": 0}, {"pixels": 2.5}, {"sigma": np.nan}])
def test_wrong_settings_are_named(wrong):
    with pytest.raises(wp.WaterprintError, match=next(iter(wrong))):
        TopologySettings(**wrong)


def test_transformer_gives_flattened_l1npis(liquid):
    transformer = clone(L1NPI(degrees=(0, 2), sigma=0.2))
    found, settings = diagrams(liquid), TopologySettings(sigma=0.2)
    expected = np.concatenate([l1npi(found[0], 0, settings), l1npi(found[2], 2, settings).ravel()])
    np.testing.assert_allclose(transformer.fit_transform([liquid, found]), [expected, expected])
    assert transformer.get_feature_names_out()[[0, 51, -1]].tolist() == ["h0_0", "h2_0_1", "h2_49_49"]


def test_transformer_works_in_a_grid_search():
    random = np.random.default_rng(0)
    frames = [
        frame.moved(frame.positions + random.normal(0, 0.03, frame.positions.shape), frame.cell)
        for frame in [systems.liquid(), systems.ice()] * 4
    ]
    search = GridSearchCV(make_pipeline(L1NPI(threshold=5), SVC()), {"l1npi__sigma": [0.1, 0.2]}, cv=2)
    assert search.fit(frames, [0, 1] * 4).best_score_ == 1
