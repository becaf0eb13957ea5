"""Persistent homology of the water network."""

from .images import ImageSettings, l1npi, persistence_image
from .rips import Diagrams, diagrams

__all__ = ["Diagrams", "ImageSettings", "diagrams", "l1npi", "persistence_image"]
