"""Order parameters and SOAP vectors of simulated water.

Names load on first use, so that the command and the LAMMPS entry point start quickly.
"""

import lazy_loader

__version__ = "0.1.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__all__.remove("open")  # a star import must not hide Python's own
