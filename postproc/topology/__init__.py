"""Persistent homology of the water network. Names load on first use, since some need scikit-learn."""

from typing import TYPE_CHECKING

from waterprint.on_demand import exports

if TYPE_CHECKING:
    from .compare import Comparison as Comparison
    from .compare import compare_runs as compare_runs
    from .images import l1npi as l1npi
    from .images import persistence_image as persistence_image
    from .measure import run_diagrams as run_diagrams
    from .measure import run_images as run_images
    from .rips import Diagrams as Diagrams
    from .rips import diagrams as diagrams
    from .series import ImageSeries as ImageSeries
    from .settings import TopologySettings as TopologySettings
    from .shell import shell_images as shell_images
    from .transformer import L1NPI as L1NPI

__getattr__, __dir__ = exports(
    __name__,
    {
        "compare": ["Comparison", "compare_runs"],
        "images": ["l1npi", "persistence_image"],
        "measure": ["run_diagrams", "run_images"],
        "rips": ["Diagrams", "diagrams"],
        "series": ["ImageSeries"],
        "settings": ["TopologySettings"],
        "shell": ["shell_images"],
        "transformer": ["L1NPI"],
    },
)
