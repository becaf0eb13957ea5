"""The topology's part of a page."""

from typing import TYPE_CHECKING

from waterprint.arrays import evenly_spaced
from waterprint.homology.diagrams import Diagrams
from waterprint.parallel.frames import Parallel
from waterprint.store.run import Run

from ..page import Section
from . import figures, tables
from .runs import measure_clouds, run_clouds
from .series import FEATURES, ImageSeries

if TYPE_CHECKING:
    from .compare import Comparison

TITLE = "Topology of the network"
# A report takes evenly spaced frames until they hold this many waters, which is a second or two of work.
REPORT_WATERS = 80_000
REPORT_FRAMES = 60


def sampled_images(run: Run, parallel: Parallel | None) -> ImageSeries:
    """Of some frames spread over the run, for `waterprint report`."""
    chosen = evenly_spaced(len(run), min(max(REPORT_WATERS // max(run.width, 1), 1), REPORT_FRAMES)).tolist()
    clouds = run_clouds(run, chosen, periodic=True)
    return measure_clouds(clouds, run.steps[chosen], run.path.stem, parallel=parallel)


def mean_section(series: ImageSeries) -> Section:
    if not series.degrees:
        return Section(TITLE, " ".join(series.notes()))
    text = (
        "Oxygens are joined as a distance grows. A loop or a void is born at the distance that closes it, "
        "and persists until the one that fills it in; degree 0 shows the distances at which separate pieces "
        f"merge. Each panel is the mean over {len(series)} frames of a persistence image scaled to sum to 1 "
        "(an L1NPI), so systems of different sizes compare. The higher in a panel, the longer a feature "
        "persists, which is not the same as order: the voids of ice persist less than the liquid's. Order "
        "shows as weight that gathers in a few sharp spots."
    )
    figure = figures.draw_means({degree: series.mean(degree) for degree in series.degrees}, series.settings)
    return Section(TITLE, " ".join([text, *series.notes()]), [figure], tables.summary_table(series))


def diagram_section(diagrams: Diagrams, step: int, threshold: float) -> Section:
    text = (
        "Each point is one feature. The farther above the diagonal, the longer it persists. Infinite "
        "classes, on the dotted line, stay out of the images: periodic bulk water has 1, 3 and 3, which "
        "belong to the cell."
    )
    return Section(f"The diagrams at step {step}", text, [figures.draw_diagrams(diagrams, threshold)])


def comparison_sections(comparison: "Comparison") -> dict[str, Section]:
    """Sections of at most one figure, by the name of that figure's file."""
    terms = (
        "A frame's persistence image shows at which distances its oxygens join into pieces (degree 0), loops "
        "(degree 1) and voids (degree 2), and how long those last. An L1NPI is that raw image scaled to sum "
        "to 1, and an SVM is a support vector machine, which learns to tell runs apart."
    )
    text = " ".join([terms, *comparison.notes()])
    parts = {"runs": Section("The runs", text, table=tables.run_table(comparison.series))}
    if comparison.scores:
        parts["scores"] = Section(
            "Can a frame be assigned to its run?",
            "Each run is cut into five blocks of time. A linear SVM is tested on each in turn, after "
            "training on the blocks that do not touch it. An interval that reaches the chance level shows "
            "no difference. Topology adds something only where an L1NPI beats the radial distribution "
            "function (RDF), the density and the counts of rings. Where runs differ only in size, raw "
            "images should tell them apart and L1NPIs should not.",
            [figures.draw_scores(comparison)],
            tables.score_table(comparison),
        )
        parts["confusion"] = Section(
            "Which runs are confused?",
            "Each row shows where the held-out frames of one run were assigned. The diagonal holds the right "
            "answers.",
            [figures.draw_confusions(comparison)],
        )
    parts["pca"] = Section(
        "Principal components",
        "Each dot is a frame. Raw images grow with the number of molecules, and L1NPIs remove that, though "
        "the frames of a larger system still lie closer together.",
        [figures.draw_projections(comparison)],
    )
    parts["distances"] = Section(
        "Distances between runs",
        "The L1 distance between mean L1NPIs runs from 0 (the same) to 2 (no overlap). The noise is the "
        "distance that sampling alone typically gives, so trust only distances of several times that. The "
        "spread is the mean distance of a run's frames from its own mean.",
        [figures.draw_distances(comparison)],
        tables.distance_table(comparison),
    )
    for degree in comparison.degrees:
        parts[f"images-degree-{degree}"] = Section(
            f"Degree {degree}: {FEATURES[degree]}",
            "Each run's mean L1NPI, its difference from the first run's, and the weights of the SVM that "
            "sets it against the others. Positive weights mark the features that speak for the run. They "
            "mean something only if this degree scores above chance.",
            [figures.draw_images(comparison, degree)],
        )
    return parts
