"""Descriptors against a distance, such as the depth: what every such profile shares."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from waterprint.arrays import Floats
from waterprint.descriptors.columns import Column
from waterprint.store.run import Run

BLOCKS = 10


@dataclass(frozen=True, eq=False)
class Curve:
    """A value in each bin and its standard error, from blocks of time. NaN where a bin is empty."""

    value: Floats
    error: Floats
    label: str = ""


def profiled(run: Run, axis: str) -> list[Column]:
    """The run's descriptors that have a mean in each bin along an axis."""
    return [column for column in map(run.column, run.names) if column.can_be_averaged and column.name != axis]


def selected_values(run: Run, index: int, columns: list[Column]) -> list[NDArray]:
    """Each descriptor of a frame's selected waters, as what is to be averaged."""
    values = run.values(index, [column.name for column in columns], run.selected[index])
    return [column.terms(values[column.name]) for column in columns]


def binned(distances: Floats, edges: Floats, weights: NDArray | None = None) -> Floats:
    return np.histogram(distances, len(edges) - 1, (edges[0], edges[-1]), weights=weights)[0]


def tally(distances: Floats, columns: list[NDArray], edges: Floats) -> list[Floats]:
    """By bin: the number of waters, and then each column's sum and count."""
    sums = [binned(distances, edges)]
    for values in columns:
        known = ~np.isnan(values)
        sums += [
            binned(distances[known], edges, values[known].astype(float)),
            binned(distances[known], edges),
        ]
    return sums


def mean_curves(columns: list[Column], sums: Floats) -> dict[str, Curve]:
    """From the sums of `tally` in each block."""
    labels = [column.summary_label if column.summary == "share" else column.label for column in columns]
    return {
        column.name: replace(ratio(sums[:, 2 * k + 1], sums[:, 2 * k + 2]), label=labels[k])
        for k, column in enumerate(columns)
    }


def ratio(above: Floats, below: Floats) -> Curve:
    """The ratio of two sums over blocks, with the error that their scatter implies."""
    blocks, total = np.count_nonzero(below, axis=0), below.sum(axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        value = np.where(blocks > 0, above.sum(axis=0) / total, np.nan)
        error = np.sqrt(((above - value * below) ** 2).sum(axis=0) * blocks / (blocks - 1)) / total
    return Curve(value, np.where(blocks > 1, error, np.nan))
