import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats

BLOCK: int
PADDING: int
WHOLE: int
NEIGHBOUR: np.dtype[np.void]

def score_alone(column: Floats, order: NDArray[np.uint16], tie: float, ranks: NDArray[np.uint16]) -> int: ...
def list_neighbours(
    chosen: Floats, rows: NDArray[np.intp], ranks: NDArray[np.uint16], neighbours: NDArray[np.void]
) -> None: ...
def score_added(
    blocks: NDArray[np.float32],
    columns: Floats,
    ties: Floats,
    chosen: Floats,
    rows: NDArray[np.intp],
    neighbours: NDArray[np.void],
) -> NDArray[np.int64]: ...
