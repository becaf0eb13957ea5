"""Analyses of a run: its structure, dynamics, phases, Information Imbalance and topology."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
