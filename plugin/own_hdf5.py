"""Imports h5py so that it uses the HDF5 that it came with.

A host that links another release, as for NetCDF output, would otherwise supply every function.
"""

import ctypes
import os
import sys
from importlib import import_module


def import_h5py() -> None:
    flags = sys.getdlopenflags()
    if hasattr(ctypes.CDLL(None), "H5open"):
        sys.setdlopenflags(flags | getattr(os, "RTLD_DEEPBIND", 0))
    try:
        import_module("h5py")
    finally:
        sys.setdlopenflags(flags)
