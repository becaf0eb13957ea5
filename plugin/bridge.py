"""Receives the calls of native/bridge.h, and turns them into method calls with NumPy arrays."""

import ctypes
import os
import traceback
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from waterprint._kernels.arguments import read_arguments
from waterprint.errors import WaterprintError

from .own_hdf5 import import_h5py

if TYPE_CHECKING:
    from .monitor import Monitor

CLASSES = {"LammpsFix": "lammps.fix", "PlumedAction": "plumed.action"}


class Reply(ctypes.Structure):
    _fields_ = (("result", ctypes.c_char_p), ("log", ctypes.c_char_p), ("error", ctypes.c_char_p))


_monitors: dict[int, "Monitor"] = {}
_latest = Reply()


@ctypes.CFUNCTYPE(
    None, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_size_t, ctypes.c_int, ctypes.POINTER(Reply)
)
def _entry(owner: int, method: bytes, fields: int, count: int, reply: Any) -> None:
    """ctypes would swallow an exception and let the run go on, so each becomes the reply's error."""
    name, result, error = method.decode(), None, ""
    try:
        arguments = read_arguments(fields, count)
        if name in CLASSES:
            import_h5py()
            _monitors[owner] = getattr(import_module(f".{CLASSES[name]}", __package__), name)()
            name = "configure"
        if name == "close":
            _monitors.pop(owner).close()
        else:
            result = _monitors[owner].handle(name, arguments)
    except BaseException as failure:
        error = _explain(failure)
        if owner in _monitors:
            error = _monitors[owner].fail(failure, error)
    log = _monitors[owner].take_log() if owner in _monitors else ""
    # ctypes keeps the texts alive for as long as their structure.
    _latest.result, _latest.log, _latest.error = map(
        os.fsencode, ("" if result is None else str(result), log, error)
    )
    reply[0] = _latest


def connect(address: int) -> None:
    """Store the entry point where the host asks for it."""
    ctypes.c_void_p.from_address(address).value = ctypes.cast(_entry, ctypes.c_void_p).value


def _explain(failure: BaseException) -> str:
    if isinstance(failure, WaterprintError | OSError):
        return str(failure)
    place = traceback.extract_tb(failure.__traceback__)[-1]
    return f"{type(failure).__name__} in Python: {failure} ({Path(place.filename).name}, line {place.lineno})"
