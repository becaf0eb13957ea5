"""The imbalance and greedy selection, against brute force."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from waterprint import WaterprintError
from waterprint.postproc import (
    ImbalanceSelector,
    estimate_imbalance,
    imbalance,
    imbalance_floor,
    select_features,
)
from waterprint.postproc.information import products, selection


def distances_and_tolerance(values):
    points = np.asarray(values, float).reshape(len(values), -1)
    distances = cdist(points, points)
    tolerance = 1e-9 * np.linalg.norm(np.ptp(points, axis=0))
    np.fill_diagonal(distances, np.inf)
    return distances, tolerance


def brute_ranks(b):
    distances, tolerance = distances_and_tolerance(b)
    ranks = np.empty_like(distances)
    for row, rank in zip(distances, ranks, strict=True):
        ordered = np.sort(row)
        rank[:] = (
            ordered.searchsorted(row - tolerance) + 1 + ordered.searchsorted(row + tolerance, "right")
        ) / 2
    return ranks


def brute_imbalance(a, ranks):
    distances, tolerance = distances_and_tolerance(a)
    nearest = distances <= distances.min(axis=1, keepdims=True) + tolerance
    return 2 / len(a) * np.mean((ranks * nearest).sum(axis=1) / nearest.sum(axis=1))


def brute_selection(x, target, n):
    x, ranks = (x - x.mean(axis=0)) / x.std(axis=0), brute_ranks(target)
    chosen, values = [], []
    for _ in range(n):
        scores = [
            np.inf if k in chosen else brute_imbalance(x[:, [*chosen, k]], ranks) for k in range(x.shape[1])
        ]
        chosen.append(int(np.argmax(scores <= np.min(scores) + 1e-13)))
        values.append(scores[chosen[-1]])
    return chosen, values


def spaces(count=230, seed=0):
    """Related views of the same points, awkward in different ways."""
    rng = np.random.default_rng(seed)
    hidden = rng.normal(size=(count, 4))
    wide = np.tanh(hidden @ rng.normal(size=(4, 90))) + 0.1 * rng.normal(size=(count, 90))
    return {
        "line": hidden[:, 0],
        "plane": hidden[:, :2],
        "wide": wide,
        "fading": wide * 0.8 ** np.arange(90),
        "single precision": wide.astype(np.float32),
        "counts": np.rint(hidden[:, 0] + hidden[:, 1]).astype(int),
        "few ties": np.round(hidden[:, 1], 2),
        "lattice": np.rint(2 * hidden[:, :3]) * 0.1 + 7,
        "duplicates": wide[rng.integers(0, 30, count)],
        "far clusters": wide + 1e4 * (hidden[:, :1] > 0),
        "flags": hidden > 0,
        "constant": np.full((count, 2), 0.3),
    }


SPACES = spaces()


@pytest.fixture(autouse=True)
def small_tiles(monkeypatch):
    monkeypatch.setattr(products, "TILE", 57)
    monkeypatch.setattr(products, "BAND", 2)
    monkeypatch.setattr(products, "SINGLES_BYTES", 0)
    monkeypatch.setattr(selection, "LISTED_AT_ONCE", 100_000)


@pytest.mark.parametrize("target", SPACES)
def test_imbalance_equals_brute_force(target):
    b, ranks = SPACES[target], brute_ranks(SPACES[target])
    for name, a in SPACES.items():
        assert imbalance(a, b) == pytest.approx(brute_imbalance(a, ranks), abs=1e-12), name
    assert imbalance_floor(b) == pytest.approx(brute_imbalance(b, ranks), abs=1e-12)


def test_published_values(samples):
    points = np.load(samples / "dadapy_3d_gauss_small_z_var.npy")
    subsets = [points[:, columns] for columns in ([0], [1], [2], [0, 1])]
    assert [imbalance(points, part) for part in subsets] == pytest.approx([0.144, 0.15, 0.968, 0.02])
    assert [imbalance(part, points) for part in subsets] == pytest.approx([0.5978, 0.5128, 0.9696, 0.02])


@pytest.mark.parametrize("source", ["line", "wide", "counts", "few ties", "lattice", "duplicates"])
@pytest.mark.parametrize("target", ["plane", "wide", "counts", "lattice"])
def test_order_scale_and_threads_change_nothing(source, target, monkeypatch):
    a, b = SPACES[source], SPACES[target]
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    expected = imbalance(a, b)
    order = np.random.default_rng(1).permutation(len(a))
    assert imbalance(a[order], b[order]) == expected
    assert imbalance(0.37 * a - 11.1, 1e-3 * b + 0.7) == expected
    assert imbalance(1e140 * a, np.asfortranarray(1e-200 * b)) == expected
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    assert imbalance(a, b) == expected


def test_a_constant_says_nothing_and_a_constant_column_changes_nothing():
    line, plane = SPACES["line"], SPACES["plane"]
    assert imbalance(np.ones(len(line)), line) == imbalance(line, np.ones(len(line))) == 1
    assert imbalance(np.column_stack([line, np.full(len(line), 5.0)]), plane) == imbalance(line, plane)


def candidates(kind, count=150):
    rng = np.random.default_rng(2)
    x = rng.normal(size=(count, 37)) * rng.uniform(0.01, 100, 37)
    if kind == "heavy tails":
        x = x**5
    elif kind == "discrete":
        x = np.rint(x / x.std(axis=0)) * 0.1
    elif kind == "duplicates":
        x = x[rng.integers(0, count // 2, count)][:, rng.integers(0, 20, 37)]
    elif kind == "near ties":
        x = np.rint(2 * x / x.std(axis=0)) + 1e-7 * rng.integers(0, 3, x.shape) * np.sqrt(np.arange(2, 39))
    scaled = x / x.std(axis=0)
    return x, np.column_stack([scaled[:, 20] + scaled[:, 3], scaled[:, 36] ** 2])


@pytest.mark.parametrize("kind", ["smooth", "heavy tails", "discrete", "duplicates"])
@pytest.mark.parametrize("counted", [False, True])
def test_selection_equals_exhaustive_greedy(kind, counted):
    x, target = candidates(kind)
    target = np.rint(target[:, 0]) if counted else target
    features, values = brute_selection(x, target, 6)
    result = select_features(x, target, 6)
    assert result.features.tolist() == features
    assert result.imbalances == pytest.approx(values, abs=1e-10)


@pytest.mark.parametrize("kind", ["heavy tails", "near ties"])
def test_selection_reports_the_imbalance_of_its_columns(kind):
    x, target = candidates(kind, count=600)
    result = select_features(x, target, 5)
    scaled = (x / x.std(axis=0))[:, result.features]
    assert result.imbalances == pytest.approx(
        [imbalance(scaled[:, :k], target) for k in range(1, 6)], abs=1e-10
    )


@pytest.mark.parametrize("kind", ["smooth", "discrete"])
def test_selection_ignores_order_scale_and_threads(kind, monkeypatch):
    x, target = candidates(kind, count=600)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    expected = select_features(x, target, 4)
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    order = np.random.default_rng(3).permutation(len(x))
    result = select_features((x[order] + 3.3) * np.logspace(-170, 100, 37), 0.7 * target[order] - 2, 4)
    assert result.features.tolist() == expected.features.tolist()
    assert result.imbalances.tolist() == expected.imbalances.tolist()


def test_selection_leaves_constant_columns_out_and_lists_them():
    x, target = candidates("smooth")
    x[:, 0], x[:, 5] = 0, (0.1 + x[:, 6] / 1e3) - x[:, 6] / 1e3
    result = select_features(x, target, 35)
    assert result.constant.tolist() == [0, 5]
    assert sorted([*result.features, 0, 5]) == list(range(37))


@pytest.mark.parametrize("discrete", [False, True])
def test_the_error_matches_the_scatter_of_independent_samples(discrete):
    hidden = np.random.default_rng(4).normal(size=(60, 300, 2))
    results = [estimate_imbalance(np.rint(x) if discrete else x, x + y) for x, y in hidden.transpose(0, 2, 1)]
    scatter = np.std([result.imbalance for result in results])
    errors, values = np.array([(result.error, result.imbalance) for result in results]).T
    assert 1 < np.median(errors) / scatter < 1.5  # an error from ten blocks is widened
    assert np.mean(np.abs(values - values.mean()) < 2 * errors) > 0.92


def test_the_error_grows_when_the_relation_drifts_in_time():
    x, noise = np.random.default_rng(5).normal(size=(2, 2000))
    y = x + noise * np.linspace(0, 3, 2000)
    shuffled = np.random.default_rng(6).permutation(2000)
    assert estimate_imbalance(x, y).error > 2 * estimate_imbalance(x[shuffled], y[shuffled]).error


def test_the_transformer_follows_scikit_learn():
    check_estimator(ImbalanceSelector(), on_skip=None)
    x, target = candidates("smooth")
    pipeline = make_pipeline(ImbalanceSelector(3), KNeighborsRegressor()).fit(x, target)
    assert pipeline[0].features_.tolist() == select_features(x, target, 3).features.tolist()
    assert np.array_equal(pipeline[0].transform(x), x[:, [3, 20, 36]])
    assert ImbalanceSelector(2).fit(x).features_.tolist() == select_features(x, x, 2).features.tolist()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: imbalance([1, 2, np.nan, 4], [1, 2, 3, 4]), "a is NaN.* 1 of its 4 rows, first at row 2"),
        (lambda: imbalance([1, 2, 3], [[1, 1], [2, np.inf], [3, 3]]), "b is NaN.*row 1, column 1"),
        (lambda: imbalance(np.ma.masked_equal([1, 2, 3], 2), [1, 2, 3]), "a is NaN"),
        (lambda: imbalance([1, 2, 3], [1, 2, 3, 4]), "a has 3 and b has 4 rows"),
        (lambda: imbalance([1, 2], [1, 2]), "at least 3 points"),
        (lambda: imbalance(np.ones((4, 2, 2)), np.ones(4)), r"shape \(N,\) or \(N, d\)"),
        (lambda: imbalance(["x", "y", "z"], [1, 2, 3]), "real numbers"),
        (lambda: imbalance([[1], [1, 2], [3]], [1, 2, 3]), "real numbers"),
        (lambda: imbalance([1j, 2, 3], [1, 2, 3]), "real numbers"),
        (lambda: estimate_imbalance(range(20), range(20)), "at least 50 points"),
        (lambda: select_features(np.eye(4), [1, 2, 3, 4], 5), "from 1 to the 4 columns"),
        (lambda: select_features(np.eye(4), [1, 2, 3, 4], 1.5), "whole number"),
        (lambda: select_features(np.ones((4, 2)), [1, 2, 3, 4], 1), "2 more are constant"),
        (lambda: select_features(np.eye(4), np.ones(4), 1), "target is constant"),
        (lambda: select_features(np.arange(40_000), np.arange(40_000), 1), "at most 32000"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(WaterprintError, match=message):
        call()
