"""Persistent homology of the water network. Names load on first use, since some need scikit-learn."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
