from .frames import Parallel as Parallel
from .frames import map_frames as map_frames
