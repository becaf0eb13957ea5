"""Blocks of time. Neighbouring frames are correlated, so tests and errors rest on these."""

import numpy as np
from numpy.typing import NDArray

from waterprint.arrays import Floats

BLOCKS = 5


def block_of_frames(frames: int) -> NDArray[np.intp]:
    return np.arange(frames) * BLOCKS // frames


def error_of_mean(values: NDArray[np.floating]) -> Floats:
    """The standard error of the mean along the first axis. NaN with fewer frames than blocks."""
    if len(values) < BLOCKS:
        return np.full(values.shape[1:], np.nan)
    blocks = block_of_frames(len(values))
    means = [values[blocks == block].mean(axis=0, dtype=float) for block in range(BLOCKS)]
    return np.std(means, axis=0, ddof=1) / np.sqrt(BLOCKS)
