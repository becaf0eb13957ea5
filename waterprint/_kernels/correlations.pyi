from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Indices

LANES: int

class Term(IntEnum):
    SQUARED_GAP = 0
    PRODUCT = 1
    LEGENDRE = 2
    MATCHES = 3

def lagged_sums(
    term: Term, series: NDArray[np.float32], stays: Indices, lags: Indices, edges: Indices
) -> Floats: ...
def run_lengths(codes: Indices) -> Indices: ...
def survivors(lengths: Indices, stays: Indices, lags: Indices, edges: Indices) -> Floats: ...
