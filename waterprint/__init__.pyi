from .descriptors.compute import describe as describe
from .descriptors.gradients import gradients as gradients
from .descriptors.settings import Settings as Settings
from .descriptors.soap import Soap as Soap
from .descriptors.surface import find_surface as find_surface
from .errors import WaterprintError as WaterprintError
from .parallel.frames import Parallel as Parallel
from .readers.trajectory import read as read
from .store.run import Run as Run
from .store.run import open as open
from .system.frame import Frame as Frame

__version__: str
