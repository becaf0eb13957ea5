import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Indices

TIE: float

def shrink(points: Floats, span: float, norms: Floats) -> None: ...
def to_singles(points: Floats, columns: NDArray[np.intp]) -> NDArray[np.float32]: ...
def summed_squares(points: Floats, columns: NDArray[np.intp]) -> Floats: ...
def keep_nearest(
    tile: NDArray[np.float32],
    top: int,
    left: int,
    norms: NDArray[np.float32],
    points: Floats,
    distances: Floats,
    indices: Indices,
) -> None: ...
def count_nearer(
    tile: NDArray[np.float32],
    top: int,
    left: int,
    norms: NDArray[np.float32],
    points: Floats,
    start: NDArray[np.intp],
    lengths: Floats,
    ranks: NDArray[np.intp],
) -> None: ...
def pair_lengths(points: Floats, first: NDArray[np.intp], second: NDArray[np.intp]) -> Floats: ...
def to_distances(products: Floats, rows: NDArray[np.intp], norms: Floats, points: Floats) -> None: ...
def mid_ranks(distances: Floats) -> NDArray[np.uint32]: ...
