"""A value with an error in each bin, which is what most figures show."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from waterprint.arrays import Floats
from waterprint.uncertainty import MeanWithError
from waterprint.uncertainty import mean_with_error as mean_with_error  # public as postproc's

SHORT = "The run is short compared with its correlation time, so some or all errors are missing."


@dataclass(frozen=True, eq=False)
class Curve:
    """`value` is NaN where a bin is empty, and `error` also where the run is too short to give one."""

    value: Floats
    error: Floats

    @classmethod
    def of(cls, mean: MeanWithError, scale: Floats | float = 1.0) -> "Curve":
        return cls(mean.mean * scale, mean.error * scale)

    def __getitem__(self, bins: slice | NDArray) -> "Curve":
        return Curve(self.value[bins], self.error[bins])

    @property
    def notes(self) -> list[str]:
        filled = np.isfinite(self.value) & (self.value != 0)
        return [SHORT] if np.isnan(self.error[filled]).sum() > filled.sum() / 2 else []


def with_errors(curves: Mapping[str, Curve]) -> dict[str, Floats]:
    """The columns of a table."""
    pairs = ({name: curve.value, f"{name}_error": curve.error} for name, curve in curves.items())
    return {name: values for pair in pairs for name, values in pair.items()}


def bin_of(values: NDArray, edges: Floats) -> NDArray[np.intp]:
    """Among even bins. NaN and what lies outside get the place after the last."""
    places = (values.astype(float) - edges[0]) / (edges[1] - edges[0])
    return np.where((places >= 0) & (places < len(edges) - 1), places, len(edges) - 1).astype(np.intp)


def counted(places: NDArray[np.intp], bins: int, weights: NDArray | None = None) -> Floats:
    return np.bincount(places, weights, bins + 1)[:bins].astype(float)


def middles(edges: Floats) -> Floats:
    return ((edges[1:] + edges[:-1]) / 2).round(12)
