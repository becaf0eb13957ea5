"""Order parameters and SOAP vectors of simulated water.

Names load on first use, so that the command and the LAMMPS entry point start quickly.
"""

from typing import TYPE_CHECKING

from .on_demand import exports

if TYPE_CHECKING:
    from .descriptors.compute import describe as describe
    from .descriptors.gradients import gradients as gradients
    from .descriptors.settings import Settings as Settings
    from .descriptors.soap import Soap as Soap
    from .errors import WaterprintError as WaterprintError
    from .frame import Frame as Frame
    from .parallel import Parallel as Parallel
    from .readers import read as read
    from .store.run import Run as Run
    from .store.run import open as open
    from .surface import find_surface as find_surface

__version__ = "0.1.0"

__getattr__, __dir__ = exports(
    __name__,
    {
        "descriptors.compute": ["describe"],
        "descriptors.gradients": ["gradients"],
        "descriptors.settings": ["Settings"],
        "descriptors.soap": ["Soap"],
        "errors": ["WaterprintError"],
        "frame": ["Frame"],
        "parallel": ["Parallel"],
        "readers": ["read"],
        "store.run": ["Run", "open"],
        "surface": ["find_surface"],
    },
)
