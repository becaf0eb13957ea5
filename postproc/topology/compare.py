"""Compares runs by their images, as Steinberg, Russo and Frey do, beside three baselines."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.decomposition import PCA

from waterprint.arrays import Floats
from waterprint.errors import WaterprintError
from waterprint.homology.diagrams import DEGREES

from ..results import Result
from .classify import FEWEST_FRAMES, Score, autocorrelation, hyperplane, score_runs
from .series import ImageSeries, check_run_count, check_same_settings

# The share of the largest variance below which a pixel, or a principal axis, holds nothing.
NEGLIGIBLE = 1e-8
NOTABLE_CORRELATION = 0.4


@dataclass(frozen=True, eq=False)
class Separation:
    """How one description of a frame, such as its L1NPI in one degree, tells the runs apart.

    projections: for each run, (frames, 2) on the first two principal components of all the frames.
    explained: those components' shares of the variance.
    score: of a linear SVM on held-out blocks of time; None if a run has too few frames.
    hyperplanes: for each run, the weights, shaped as the description and largest at ±1, of the SVM that
        sets it against the rest. Positive weights speak for the run.
    correlation: the largest, among the runs, between frames a quarter of a block apart.
    """

    projections: list[Floats]
    explained: Floats
    score: Score | None
    hyperplanes: Floats
    correlation: float


@dataclass(frozen=True, eq=False)
class DegreeComparison:
    """The runs in one degree. All distances are L1, from 0 to 2.

    means: each run's mean L1NPI.
    distances: (runs, runs), between the means.
    noise: (runs, runs), the distance that sampling alone would put between the means of one substance.
    spreads: for each run, the mean distance of its frames from its mean.
    l1npi, raw: the separation by L1NPIs, and by images that were not normalised.
    """

    means: Floats
    distances: Floats
    noise: Floats
    spreads: Floats
    l1npi: Separation
    raw: Separation

    @property
    def differences(self) -> Floats:
        """Each run's mean minus the first run's."""
        return self.means - self.means[0]


@dataclass(frozen=True, eq=False)
class Comparison(Result):
    """The result of `compare_runs`. `degrees` lacks a degree in which some run has no image."""

    drawn_by = "topology.output:comparison_page"

    series: list[ImageSeries]
    degrees: dict[int, DegreeComparison]
    rdf: Separation
    density: Separation | None
    rings: Separation | None

    @property
    def names(self) -> list[str]:
        return [series.name for series in self.series]

    @property
    def separations(self) -> dict[str, Separation]:
        """Each description by its label: L1NPIs, raw images, then the baselines."""
        labelled = {f"L1NPI, degree {degree}": result.l1npi for degree, result in self.degrees.items()}
        labelled |= {f"raw image, degree {degree}": result.raw for degree, result in self.degrees.items()}
        baselines = {"RDF": self.rdf, "density": self.density, "ring counts": self.rings}
        return labelled | {label: own for label, own in baselines.items() if own}

    @property
    def scores(self) -> dict[str, Score]:
        return {label: result.score for label, result in self.separations.items() if result.score}

    def notes(self) -> list[str]:
        concerned = defaultdict[str, list[str]](list)
        for series in self.series:
            for note in series.notes():
                concerned[note].append(series.name)
        notes = [
            note if len(names) == len(self.series) else f"{', '.join(names)}: {note}"
            for note, names in concerned.items()
        ]
        if unscored := [label for label, result in self.separations.items() if not result.score]:
            which = "; ".join(unscored) if self.scores else "any description"
            notes.append(f"No score for {which}: each run needs {FEWEST_FRAMES} frames with an image.")
        if self.density is None:
            notes.append("No density baseline: a run has an open axis, and so no volume.")
        if self.rings is None:
            notes.append("No baseline of ring counts: a run's images come without them.")
        label, slowest = max(self.separations.items(), key=lambda item: item[1].correlation)
        if slowest.correlation > NOTABLE_CORRELATION:
            notes.append(
                f"Frames a twentieth of a run apart are still correlated, by {slowest.correlation:.2f} "
                f"({label}): a run is short compared with its correlation time, or drifts. Scores may then "
                "tell runs of one substance apart."
            )
        return notes


def compare_runs(series: Sequence[ImageSeries]) -> Comparison:
    """Compare runs of any sizes by their images: principal components, distances and an SVM's accuracy.

    Parameters
    ----------
    series : sequence of ImageSeries
        From 2 to 30 results of `run_images`, made with the same settings.

    Returns
    -------
    Comparison
        With `scores` on held-out blocks of time, and each degree's mean images and distances in `degrees`.

    Examples
    --------
    >>> compare_runs([run_images("tip3p.h5md"), run_images("opc.h5md")]).scores["L1NPI, degree 1"]
    """
    check_run_count(len(series))
    check_same_settings((run.name, run.settings) for run in series)
    degrees = {
        degree: _compare_degree(series, degree)
        for degree in DEGREES
        if all(degree in run.degrees for run in series)
    }
    if not degrees:
        reasons = (f"{run.name}: {why}" for k in DEGREES for run in series if (why := run.why_undefined(k)))
        raise WaterprintError(next(reasons))
    density, rings = (
        separate(own) if all(np.isfinite(frames).all() for frames in own) else None
        for own in ([run.density[:, None] for run in series], [run.rings for run in series])
    )
    return Comparison(list(series), degrees, separate([run.rdf for run in series]), density, rings)


def separate(descriptions: Sequence[NDArray[np.floating]]) -> Separation:
    """Each run gives an array with a row, of any shape, for each frame."""
    shape = descriptions[0].shape[1:]
    flat = [frames.reshape(len(frames), -1) for frames in descriptions]
    # Turning to the principal axes changes no linear SVM, and shrinks 2500 pixels to some hundred numbers.
    features, axes, shares = _principal_components(flat)
    scored = min(map(len, flat)) >= FEWEST_FRAMES
    planes = np.array(
        [
            axes @ hyperplane(own, np.concatenate(features[:run] + features[run + 1 :]))[0]
            for run, own in enumerate(features)
        ]
    )
    largest = np.abs(planes).max(axis=1, keepdims=True)
    return Separation(
        projections=[np.pad(frames[:, :2], [(0, 0), (0, 1)])[:, :2] for frames in features],
        explained=np.append(shares, 0)[:2],
        score=score_runs(features) if scored else None,
        hyperplanes=(planes / np.where(largest, largest, 1)).reshape(-1, *shape),
        correlation=max(map(autocorrelation, features)) if scored else 0.0,
    )


def _principal_components(runs: list[NDArray[np.floating]]) -> tuple[list[Floats], Floats, Floats]:
    """Each run on the principal axes of all frames, those axes as columns, and their shares of variance."""
    ranges = np.ptp([extreme(frames, axis=0) for frames in runs for extreme in (np.min, np.max)], axis=0)
    # Rounding alone, as in the density at constant volume.
    if ranges.max() <= 1e-6 * np.abs(runs[0][0]).max():
        return [np.zeros((len(frames), 1)) for frames in runs], np.zeros((len(ranges), 1)), np.zeros(1)
    varying = ranges**2 > NEGLIGIBLE * ranges.max() ** 2
    pooled = np.concatenate([frames[:, varying] for frames in runs], dtype=float)
    # The covariance matrix is the quicker way, unless there are far fewer frames than pixels.
    solver = "covariance_eigh" if 4 * len(pooled) > pooled.shape[1] else "full"
    pooled -= pooled.mean(axis=0)
    pca = PCA(svd_solver=solver).fit(pooled)
    kept = pca.explained_variance_ > NEGLIGIBLE * pca.explained_variance_[0]
    axes = np.zeros((len(ranges), kept.sum()))
    axes[varying] = pca.components_[kept].T
    features = np.split(pooled @ axes[varying], np.cumsum([len(frames) for frames in runs[:-1]]))
    return features, axes, pca.explained_variance_ratio_[kept]


def _compare_degree(series: Sequence[ImageSeries], degree: int) -> DegreeComparison:
    l1npis = [run.images(degree) for run in series]
    means = np.array([run.mean(degree) for run in series])
    flat = means.reshape(len(means), -1)
    errors = np.array([run.error(degree).rough_error.ravel() for run in series])
    spreads = [np.abs(images - mean).sum() / len(images) for images, mean in zip(l1npis, means, strict=True)]
    return DegreeComparison(
        means=means,
        distances=np.abs(flat[:, None] - flat).sum(axis=2),
        noise=np.sqrt(2 / np.pi) * np.hypot(errors[:, None], errors).sum(axis=2),
        spreads=np.array(spreads),
        l1npi=separate(l1npis),
        raw=separate([run.images(degree, normalised=False) for run in series]),
    )
