"""The Information Imbalance: on any arrays, and as a study of a run's order parameters and SOAP."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
