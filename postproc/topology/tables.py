"""Results as tables, by column."""

from collections.abc import Sequence
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np

from waterprint.homology.diagrams import DEGREES, Diagrams
from waterprint.tables import Table, by_column

from .series import FEATURES, ImageSeries

if TYPE_CHECKING:
    from .compare import Comparison


def diagram_table(diagrams: Diagrams) -> Table:
    births, deaths = np.concatenate(diagrams.bars).T
    return {"degree": np.repeat(DEGREES, [len(bars) for bars in diagrams]), "birth": births, "death": deaths}


def frame_table(series: ImageSeries) -> Table:
    table: Table = {"step": series.steps, "waters": series.waters, "copies": series.copies}
    for name in ("weights", "lost", "infinite", "cut_off"):
        table |= {f"{name}_{degree}": getattr(series, name)[:, degree] for degree in DEGREES}
    return table


def mean_table(series: ImageSeries, degree: int) -> Table:
    errors = series.error(degree).error
    return series.settings.pixel_centres(degree) | {
        "l1npi": series.mean(degree).ravel(),
        "error": errors.ravel(),
    }


def summary_table(series: ImageSeries) -> Table:
    """Where each mean L1NPI has its centre of mass, and what it leaves out."""
    rows = []
    for degree in series.degrees:
        centres, mean = series.settings.pixel_centres(degree), series.mean(degree).ravel()
        birth = mean @ centres["birth"] if degree else 0.0
        death = birth + mean @ centres["persistence" if degree else "death"]
        infinite = series.infinite[:, degree].mean()
        rows.append((degree, FEATURES[degree], *np.round([birth, death, infinite], 3)))
    return by_column(["degree", "features", "mean birth (Å)", "mean death (Å)", "infinite in a frame"], rows)


def run_table(runs: Sequence[ImageSeries]) -> Table:
    rows = [(run.name, len(run), round(run.waters.mean())) for run in runs]
    return by_column(["run", "frames", "waters"], rows)


def score_table(comparison: "Comparison") -> Table:
    rows = [
        (
            label,
            *np.round([score.accuracy, score.error, score.chance], 3),
            "yes" if score.beats_chance else "no",
        )
        for label, score in comparison.scores.items()
    ]
    return by_column(["description", "accuracy", "error (95%)", "chance", "above chance"], rows)


def confusion_table(comparison: "Comparison") -> Table:
    names = comparison.names
    rows = [
        (label, names[run], names[assigned], share)
        for label, score in comparison.scores.items()
        for (run, assigned), share in np.ndenumerate(score.confusion)
    ]
    return by_column(["description", "run", "assigned to", "share"], rows)


def projection_table(comparison: "Comparison") -> Table:
    rows = [
        (kind, degree, series.name, step, *point)
        for degree, result in comparison.degrees.items()
        for kind, separation in (("L1NPI", result.l1npi), ("raw image", result.raw))
        for series, points in zip(comparison.series, separation.projections, strict=True)
        for step, point in zip(series.steps[series.has_image(degree)], points, strict=True)
    ]
    return by_column(["description", "degree", "run", "step", "pc1", "pc2"], rows)


def distance_table(comparison: "Comparison") -> Table:
    names = comparison.names
    rows = [
        (degree, names[a], names[b], result.distances[a, b], result.noise[a, b], *result.spreads[[a, b]])
        for degree, result in comparison.degrees.items()
        for a, b in combinations(range(len(names)), 2)
    ]
    return by_column(["degree", "a", "b", "distance", "noise", "spread of a", "spread of b"], rows)


def image_table(comparison: "Comparison", degree: int) -> Table:
    result, runs = comparison.degrees[degree], len(comparison.names)
    centres = comparison.series[0].settings.pixel_centres(degree)
    return {
        "run": [name for name in comparison.names for _ in range(result.means[0].size)],
        **{axis: np.tile(values, runs) for axis, values in centres.items()},
        "l1npi": result.means.ravel(),
        "difference": result.differences.ravel(),
        "hyperplane": result.l1npi.hyperplanes.ravel(),
    }
