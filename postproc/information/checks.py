"""Turns users' arrays into tables of finite numbers, or says why it cannot."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from waterprint.errors import WaterprintError

from .products import map_rows

FEWEST_POINTS = 3
LARGEST_VALUE = 1e150  # its square is finite


def checked_tables(**arrays: ArrayLike) -> list[NDArray[np.number]]:
    """Each array as (N, d), with one N for all. The keywords are the names that messages use."""
    tables = [_checked_table(name, values) for name, values in arrays.items()]
    if len({len(table) for table in tables}) > 1:
        lengths = " and ".join(f"{name} has {len(table)}" for name, table in zip(arrays, tables, strict=True))
        raise WaterprintError(f"the arrays must have one row for each of the same points, but {lengths} rows")
    return tables


def extremes(table: NDArray[np.number]) -> tuple[NDArray[np.number], NDArray[np.number]]:
    """Each column's least and greatest value."""
    parts = np.concatenate(map_rows(lambda part: (table[part].min(axis=0), table[part].max(axis=0)), table))
    return parts.min(axis=0), parts.max(axis=0)


def _checked_table(name: str, values: ArrayLike) -> NDArray[np.number]:
    try:
        table = np.asarray(values)
        if table.dtype.kind in "Ob":
            table = table.astype(float)
    except (TypeError, ValueError):
        raise WaterprintError(f"{name} must be an array of real numbers, with rows of equal length") from None
    if table.dtype.kind not in "iuf":
        raise WaterprintError(f"{name} must hold real numbers, not {table.dtype.name}")
    if np.ma.is_masked(values):
        table = np.where(np.ma.asarray(values).mask, np.nan, table)
    if table.ndim not in (1, 2) or not table.size or len(table) < FEWEST_POINTS:
        raise WaterprintError(
            f"{name} must have shape (N,) or (N, d), with a row for each of at least {FEWEST_POINTS} points, "
            f"not {table.shape}"
        )
    table = table.reshape(len(table), -1)
    low, high = extremes(table)
    if not -LARGEST_VALUE < float(low.min()) <= float(high.max()) < LARGEST_VALUE:
        bad = ~(np.abs(table, dtype=float) < LARGEST_VALUE)
        row, column = np.unravel_index(bad.argmax(), bad.shape)
        raise WaterprintError(
            f"{name} is NaN, infinite or beyond {LARGEST_VALUE:g} in {bad.any(axis=1).sum()} of its "
            f"{len(table)} rows, first at row {row}, column {column}: leave those rows out of both arrays"
        )
    return table
