"""An imbalance with its error and its floor."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from waterprint.errors import WaterprintError
from waterprint.uncertainty import mean_with_error

from .checks import checked_tables
from .delta import between, floor_of
from .space import Space

BLOCKS = 10
FEWEST_FOR_ERROR = 50


@dataclass(frozen=True)
class Estimate:
    imbalance: float
    error: float  # one standard error
    floor: float  # Δ(target → target)


class Series:
    """Points in order of time, as a whole and cut into blocks."""

    def __init__(self, values: NDArray[np.number]) -> None:
        table = values.reshape(len(values), -1)
        self.whole = Space(table)
        self.blocks = [Space(block) for block in np.array_split(table, BLOCKS)]

    @cached_property
    def floor(self) -> float:
        return floor_of(self.whole)

    def tabulated(self) -> "Series":
        """Itself, made ready to be the target of many estimates."""
        for space in (self.whole, *self.blocks):
            space.tabulate()
        return self


def estimate_imbalance(a: ArrayLike, b: ArrayLike) -> Estimate:
    """Compute Δ(a→b) as `imbalance` does, with its standard error over blocks of time, and its floor.

    Parameters
    ----------
    a, b : (N,) or (N, d) arrays
        Their rows must be in order of time.

    Returns
    -------
    Estimate

    Examples
    --------
    >>> estimate_imbalance(bulk.values, soap_of(sample, bulk)).error
    """
    source, target = checked_tables(a=a, b=b)
    if len(source) < FEWEST_FOR_ERROR:
        raise WaterprintError(f"an error takes at least {FEWEST_FOR_ERROR} points, not {len(source)}")
    return estimate(Series(source), Series(target))


def estimate(source: Series, target: Series) -> Estimate:
    """The error is that of the mean of Δ over the blocks.

    Each block finds its own neighbours. The scatter of single ranks would give too small an error, since
    near points are often each other's neighbours.
    """
    blocks = [between(*pair) for pair in zip(source.blocks, target.blocks, strict=True)]
    error = float(mean_with_error(blocks).rough_error)
    return Estimate(between(source.whole, target.whole), error, target.floor)
