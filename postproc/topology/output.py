"""The pages of a run's images, and of a comparison."""

from typing import TYPE_CHECKING

from waterprint.errors import WaterprintError
from waterprint.homology.diagrams import Diagrams

from ..page import Page
from . import tables
from .sections import comparison_sections, diagram_section, mean_section
from .series import ImageSeries
from .settings import TopologySettings

if TYPE_CHECKING:
    from .compare import Comparison

IMAGES = "images.npz"


def persistence_page(series: ImageSeries, first: Diagrams | None = None) -> Page:
    """`first` is the diagrams of the first frame."""
    if not series.degrees:
        raise WaterprintError(f"{series.name}: {series.why_undefined(0)}")
    parts, sheets = {"l1npi": mean_section(series)}, {"frames": tables.frame_table(series)}
    if first is not None:
        parts["diagrams"] = diagram_section(first, series.steps[0], series.settings.threshold)
        sheets["diagrams"] = tables.diagram_table(first)
    sheets |= {f"l1npi-degree-{degree}": tables.mean_table(series, degree) for degree in series.degrees}
    summary = f"{len(series)} frames of {series.waters.mean():.0f} waters. {_described(series.settings)}"
    return Page("topology", f"Persistence of {series.name}", summary, parts, sheets, series.notes())


def comparison_page(comparison: "Comparison") -> Page:
    parts = comparison_sections(comparison)
    sheets = {
        "scores": tables.score_table(comparison),
        "confusion": tables.confusion_table(comparison),
        "pca": tables.projection_table(comparison),
        "distances": tables.distance_table(comparison),
    }
    sheets |= {
        f"images-degree-{degree}": tables.image_table(comparison, degree) for degree in comparison.degrees
    }
    summary = _described(comparison.series[0].settings)
    return Page("topology", "Water networks compared", summary, parts, sheets, comparison.notes())


def _described(settings: TopologySettings) -> str:
    boundaries = "periodic" if settings.periodic else "open"
    name = "Rips" if settings.complex == "rips" else "alpha"
    return f"The oxygens' {name} complex up to {settings.threshold:g} Å, with {boundaries} boundaries."
