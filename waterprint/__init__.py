"""Order parameters and SOAP vectors of simulated water.

Names load on first use, so that the command and the LAMMPS entry point start quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .descriptors.compute import describe as describe
    from .descriptors.settings import Settings as Settings
    from .descriptors.soap import Soap as Soap
    from .errors import WaterprintError as WaterprintError
    from .frame import Frame as Frame
    from .readers import read as read
    from .store.run import Run as Run
    from .store.run import open as open

__version__ = "0.1.0"

_HOMES = {
    "Frame": "frame",
    "Run": "store.run",
    "Settings": "descriptors.settings",
    "Soap": "descriptors.soap",
    "WaterprintError": "errors",
    "describe": "descriptors.compute",
    "open": "store.run",
    "read": "readers",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return sorted([*_HOMES, "__version__"])
