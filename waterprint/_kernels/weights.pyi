import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats

PADDING: int

def nearest_rows(
    products: NDArray[np.float32], norms: NDArray[np.float32], rows: NDArray[np.intp], count: int
) -> NDArray[np.intp]: ...
def soft_loss(
    x: NDArray[np.float32],
    squares: NDArray[np.float32],
    rows: NDArray[np.intp],
    near: NDArray[np.intp],
    ranks: Floats,
    softness: float,
) -> tuple[float, NDArray[np.float32]]: ...
