"""The Information Imbalance: on any arrays, and as a study of a run's order parameters and SOAP."""

from .estimates import Estimate, estimate_imbalance
from .measure import imbalance, imbalance_floor
from .selection import Selection, select_features

__all__ = ["Estimate", "Selection", "estimate_imbalance", "imbalance", "imbalance_floor", "select_features"]
