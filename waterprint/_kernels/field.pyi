import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats

def deposit(places: Floats, shape: tuple[int, ...]) -> NDArray[np.float32]: ...
def interpolate(grid: NDArray[np.float32], places: Floats) -> tuple[Floats, Floats]: ...
