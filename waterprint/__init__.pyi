from .api.describing import Soap as Soap
from .api.describing import cages as cages
from .api.describing import describe as describe
from .api.describing import gradients as gradients
from .api.describing import hydrogen_bonds as hydrogen_bonds
from .api.describing import rings as rings
from .api.opening import open as open
from .api.recording import record as record
from .descriptors.contract import descriptor as descriptor
from .descriptors.environment import Environment as Environment
from .descriptors.settings import Settings as Settings
from .descriptors.surface import find_surface as find_surface
from .errors import WaterprintError as WaterprintError
from .parallel.frames import Parallel as Parallel
from .readers.trajectory import read as read
from .store.run import Run as Run
from .system.frame import Frame as Frame

__version__: str
