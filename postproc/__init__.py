"""Analyses of a run: Information Imbalance and persistent homology. Each loads on first use."""

from typing import TYPE_CHECKING

from waterprint.on_demand import exports

if TYPE_CHECKING:
    from .information import Analyses as Analyses
    from .information import ImbalanceSelector as ImbalanceSelector
    from .information import Sampling as Sampling
    from .information import estimate_imbalance as estimate_imbalance
    from .information import imbalance as imbalance
    from .information import imbalance_floor as imbalance_floor
    from .information import sample_environments as sample_environments
    from .information import save_study as save_study
    from .information import select_features as select_features
    from .information import soap_of as soap_of
    from .information import study_imbalance as study_imbalance
    from .report import write_report as write_report
    from .surface_command import write_mesh as write_mesh
    from .surface_profile import depth_profile as depth_profile
    from .topology import L1NPI as L1NPI
    from .topology import ImageSeries as ImageSeries
    from .topology import TopologySettings as TopologySettings
    from .topology import compare_runs as compare_runs
    from .topology import diagrams as diagrams
    from .topology import l1npi as l1npi
    from .topology import persistence_image as persistence_image
    from .topology import run_diagrams as run_diagrams
    from .topology import run_images as run_images
    from .topology import shell_images as shell_images

__getattr__, __dir__ = exports(
    __name__,
    {
        "information": [
            "Analyses",
            "ImbalanceSelector",
            "Sampling",
            "estimate_imbalance",
            "imbalance",
            "imbalance_floor",
            "sample_environments",
            "save_study",
            "select_features",
            "soap_of",
            "study_imbalance",
        ],
        "report": ["write_report"],
        "surface_command": ["write_mesh"],
        "surface_profile": ["depth_profile"],
        "topology": [
            "ImageSeries",
            "L1NPI",
            "TopologySettings",
            "compare_runs",
            "diagrams",
            "l1npi",
            "persistence_image",
            "run_diagrams",
            "run_images",
            "shell_images",
        ],
    },
)
