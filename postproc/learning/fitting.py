"""Fits a model to labelled molecules: discriminant axes, a Gaussian for each cluster, and a smooth score."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import pdist
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from waterprint.arrays import Floats
from waterprint.descriptors.model import UNKNOWN, Model
from waterprint.descriptors.soap import Spectra

FEWEST_AXES = 6  # two classes have one discriminant, which alone would not show what resembles neither
# Of the covariance towards a sphere. A score needs more, or a bias would exploit features that barely vary.
LEAST_SHRINKAGE, SCORE_SHRINKAGE = 1e-8, 1e-3
JITTER = 1e-3  # of the variance within a class, so that a perfect lattice still has a width
INSIDE, MARGIN = 0.999, 1.2  # a cluster ends so far beyond the squared distance that holds this share
LOG_ODDS = 4.6  # at most, between two classes at either's mean. A steeper score would give no force


@dataclass(frozen=True, eq=False)
class Examples:
    """Molecules of one class: their features, those averaged over neighbours, and their blocks of time."""

    label: str
    own: NDArray
    averaged: NDArray
    blocks: NDArray
    waters: frozenset[str]

    def __getitem__(self, picked: NDArray) -> "Examples":
        return Examples(self.label, self.own[picked], self.averaged[picked], self.blocks[picked], self.waters)

    def __len__(self) -> int:
        return len(self.blocks)

    def __add__(self, other: "Examples") -> "Examples":
        arrays = (
            np.concatenate([getattr(self, name), getattr(other, name)])
            for name in ("own", "averaged", "blocks")
        )
        return Examples(self.label, *arrays, self.waters | other.waters)  # type: ignore[arg-type, call-arg]

    def points(self, axes: Floats, averaged: int) -> Floats:
        return np.hstack([self.averaged @ axes[:, :averaged], self.own @ axes[:, averaged:]])


def fitted(
    clusters: Sequence[Examples],
    spectra: Spectra | None,
    words: Sequence[str],
    rounds: int,
    interleaved: Sequence[str] = (),
    variants: Sequence[Examples] = (),
) -> Model:
    """Several clusters may have one label, which may be "unknown".

    Classes that are `interleaved` in space are also told apart by features that are not averaged.
    `variants` are further clusters, which have no say in the axes or the score.
    """
    classes = tuple(dict.fromkeys([UNKNOWN, *(own.label for own in clusters)]))
    labels = np.array([classes.index(own.label) for own in [*clusters, *variants]], np.intc)

    def pooled(label: str) -> NDArray:
        return np.concatenate([own.own for own in clusters if own.label == label])

    # SOAP's small components are mostly noise, so only descriptors are standardised.
    scale = 1.0 if spectra else np.concatenate([own.own for own in clusters]).std(axis=0) + 1e-12
    axes = _axes([own.averaged for own in clusters], scale)
    averaged = axes.shape[1]
    if interleaved:
        axes = np.hstack(
            [axes, _axes([pooled(name) for name in interleaved], scale)[:, : len(interleaved) - 1]]
        )

    means, whiteners, limits = [], [], []
    for cluster in [*clusters, *variants]:
        points = cluster.points(axes, averaged)
        means.append(points.mean(axis=0))
        covariance = np.atleast_2d(np.cov(points.T)) + JITTER * np.eye(axes.shape[1])
        whiteners.append(np.triu(np.linalg.inv(np.linalg.cholesky(covariance)).T))
        squares = ((points - means[-1]) @ whiteners[-1])[:, :averaged] ** 2
        limits.append(MARGIN * max(np.quantile(squares.sum(axis=1), INSIDE), 3 * averaged))

    discriminants = _axes([own.own for own in clusters], scale, SCORE_SHRINKAGE)[:, : len(clusters) - 1]
    centres = np.array([pooled(name).mean(axis=0, dtype=float) for name in classes[1:]]) @ discriminants
    softness = max(pdist(centres, "sqeuclidean").min() / 2 / LOG_ODDS, 1)
    score = discriminants @ centres.T / softness, -np.vecdot(centres, centres) / 2 / softness
    waters = tuple(sorted(frozenset().union(*(own.waters for own in clusters))))
    shapes = axes, np.array(means), np.array(whiteners), labels, np.array(limits)
    return Model(classes, spectra, tuple(words), waters, rounds, averaged, *shapes, *score)


def _axes(groups: list[NDArray], scale: Floats | float, shrinkage: float = LEAST_SHRINKAGE) -> Floats:
    """Fisher's discriminants and, if they are few, the main directions of the rest. All have variance 1."""
    features = np.concatenate(groups, dtype=float) / scale
    members = np.repeat(np.arange(len(groups)), list(map(len, groups)))
    # Noise far below any real spread keeps the covariance of perfect lattices from being singular.
    features += np.random.default_rng(0).normal(0, 1e-6, features.shape)
    shrinkage = np.clip((features.shape[1] / len(features)) ** 3, shrinkage, 0.5)  # more for few molecules
    analysis = LinearDiscriminantAnalysis(solver="eigen", shrinkage=shrinkage).fit(features, members)
    axes = analysis.scalings_[:, : len(groups) - 1]
    if (missing := min(FEWEST_AXES, features.shape[1]) - axes.shape[1]) > 0:
        within = features - analysis.means_[members]
        rest = PCA(missing, svd_solver="covariance_eigh").fit(within)
        axes = np.hstack([axes, rest.components_.T / np.sqrt(rest.explained_variance_)])
    return (axes.T / scale).T
