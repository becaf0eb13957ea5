"""Analyses of a run: Information Imbalance and persistent homology. Each loads on first use."""

from typing import TYPE_CHECKING

from waterprint.on_demand import exports

if TYPE_CHECKING:
    from .information import imbalance as imbalance
    from .information import select_features as select_features
    from .topology import diagrams as diagrams
    from .topology import l1npi as l1npi

__getattr__, __dir__ = exports(
    __name__,
    {
        "information": ["imbalance", "select_features"],
        "topology": ["diagrams", "l1npi"],
    },
)
