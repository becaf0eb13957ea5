"""Weights for the Information Imbalance."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import softmax
from scipy.stats import rankdata
from sklearn.utils.estimator_checks import check_estimator

import waterprint as wp
from waterprint.postproc import Analyses, ImbalanceWeighter, Sampling, fit_weights, imbalance, study_imbalance
from waterprint.postproc.information.descent import NEIGHBOURS, SOFTNESS, SoftImbalance
from waterprint.postproc.information.space import Space

PLANTED = np.array([1, 0.5, 0.3, 0.2, 0, 0, 0, 0])


def planted(count=1500):
    x = np.random.default_rng(0).normal(size=(count, len(PLANTED)))
    return x * 10.0 ** np.arange(-4, 4) + 5, x * PLANTED


def test_planted_weights_are_recovered_whatever_the_units():
    x, target = planted()
    found = fit_weights(x, target)
    np.testing.assert_allclose(found.weights, PLANTED, atol=0.04)
    unseen = np.arange(1500) * 20 // 1500 % 5 == 4
    assert found.weighted.imbalance == pytest.approx(
        imbalance((x / found.scales * found.weights)[unseen], target[unseen])
    )
    assert found.unweighted.imbalance == pytest.approx(imbalance((x / found.scales)[unseen], target[unseen]))
    assert found.weighted.imbalance < found.greedy.imbalance < found.unweighted.imbalance
    assert found.gains
    assert "gain nothing" not in str(found)


def test_elimination_keeps_the_columns_that_matter():
    x, target = planted(600)
    noise = np.random.default_rng(1).normal(size=(600, 92))
    found = fit_weights(np.column_stack([x, noise, np.ones(600)]), target, most_columns=3, held_out=0)
    assert np.flatnonzero(found.weights).tolist() == [0, 1, 2]
    assert "No rows were held out" in str(found)


def test_it_says_when_weights_gain_nothing():
    x = np.random.default_rng(2).normal(size=(1000, 3))
    assert "The weights gain nothing" in str(fit_weights(x, x))


@pytest.mark.parametrize(("count", "width"), [(20, 3), (301, 11), (150, 70)])
def test_the_loss_follows_its_definition_and_its_gradient_finite_differences(count, width):
    random = np.random.default_rng(3)
    x, logs = (
        random.normal(size=(count, width)).astype(np.float32).astype(float),
        random.normal(0, 0.3, width),
    )
    target = np.sin(x[:, :2])
    ranks = rankdata(cdist(target, target), axis=1) - 1
    near = np.argsort(cdist(*[x * np.exp(logs)] * 2), axis=1)[:, 1 : NEIGHBOURS + 1]

    def plain(logs):
        squares = np.take_along_axis(cdist(*[x * np.exp(logs)] * 2, "sqeuclidean"), near, 1)
        shares = softmax(-squares / (SOFTNESS * squares.std(axis=1, keepdims=True)), axis=1)
        return 2 * (shares * np.take_along_axis(ranks, near, 1)).sum() / count**2

    loss, gradient = SoftImbalance.of(x, Space(target).tabulate())(np.exp(logs), np.arange(count))
    differences = [(plain(logs + step) - plain(logs - step)) / 2e-5 for step in 1e-5 * np.eye(width)]
    assert loss == pytest.approx(plain(logs), rel=1e-5)
    np.testing.assert_allclose(gradient, differences, atol=1e-4 * np.abs(gradient).max())


def test_threads_change_nothing(monkeypatch):
    found = []
    for threads in "13":
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        found.append(fit_weights(*planted(700), held_out=0).weights)
    np.testing.assert_array_equal(*found)


def test_ties_and_duplicates_give_finite_weights():
    x = np.random.default_rng(4).integers(0, 3, (400, 3))
    weights = fit_weights(x, x[:, 1]).weights
    assert np.isfinite(weights).all()
    assert weights.argmax() == 1


def test_the_transformer_passes_scikit_learns_checks():
    check_estimator(ImbalanceWeighter(), on_skip=None)
    x, target = planted(400)
    fitted = ImbalanceWeighter(2).fit(x, target)
    assert fitted.get_feature_names_out().tolist() == ["x0", "x1"]
    np.testing.assert_allclose(fitted.transform(x).std(axis=0), fitted.weights_[:2])


def test_the_study_has_weights_topology_and_three_centres(small_run):
    with wp.open(small_run) as run:
        sampling, soap = (
            Sampling(n=150, descriptors=["cn", "q_tet"], gap=0.2),
            wp.Soap(n_max=4, centres="atoms"),
        )
        study = study_imbalance(
            run, sampling, Analyses(only=["from_soap", "weights", "topology"], components=4), soap
        )
        frame = run.frame(0)
    weights, curves = study.tables["weights"].set_index("target"), study.tables["from_soap"]
    assert weights.index.tolist() == ["SOAP", "cn", "q_tet"]
    assert weights["unweighted"]["cn"] == curves[curves["target"] == "cn"]["unseen"].iloc[-1]
    assert study.tables["weighted_columns"].groupby("target")["weight"].max().tolist() == [1, 1, 1]
    assert study.tables["topology"]["imbalance"].between(0.2, 1.1).sum() == 5
    assert "Local structure and topology" in study.page.html()
    oxygen, first, second = np.split(soap(frame), 3, axis=1)
    symmetric = np.hstack([oxygen, (first + second) / 2, np.abs(first - second)])
    np.testing.assert_allclose(wp.Soap(n_max=4, centres="molecule")(frame), symmetric, atol=1e-6)
    assert soap.labels()[-1].startswith("H2:")
