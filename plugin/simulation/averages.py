"""The means of what a simulation measured."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from waterprint.arrays import Floats

BLOCKS = 10
MELTING_BLOCKS = 4  # an interface wanders slowly
QUANTITIES = {
    "v_temp": ("Temperature", "K"),
    "v_press": ("Pressure", "atm"),
    "v_pe": ("Potential energy", "kcal/mol"),
    "v_density": ("Density", "g/cm³"),
    "v_tension": ("Surface tension", "mN/m"),
    "v_ice": ("Ice", "of the molecules"),
}


@dataclass(frozen=True)
class Average:
    """A mean over the recorded time, and its standard error from blocks of that time."""

    name: str
    unit: str
    mean: float
    error: float

    def __str__(self) -> str:
        digits = max(1 - int(np.floor(np.log10(self.error))), 0) if self.error > 0 else 4
        return f"{self.name}: {self.mean:.{digits}f} ± {self.error:.{digits}f} {self.unit}"


def averages(series: Path) -> list[Average]:
    """The mean of each column of a run's `.series` file, over all of its sittings, and any melting point."""
    table = np.loadtxt(series, ndmin=2)[::-1]
    # A resumed run repeats the steps after its checkpoint, and the last repeat is the one that went on.
    table = table[table[:, 0] <= table[0, 0]]
    table = table[np.unique(table[:, 0], return_index=True)[1], 1:]
    with series.open() as file:
        names = next(line for line in file if line.startswith("# TimeStep")).split()[2:]
    columns = dict(zip(names, table.T, strict=True))
    found = [_average(*QUANTITIES.get(name, (name, "")), values, BLOCKS) for name, values in columns.items()]
    if "v_ice" in columns:
        found.append(_average("Melting point", "K", columns["v_temp"], MELTING_BLOCKS))
    return found


def _average(name: str, unit: str, values: Floats, blocks: int) -> Average:
    means = [block.mean() for block in np.array_split(values, min(blocks, len(values)))]
    error = np.std(means, ddof=1) / np.sqrt(len(means)) if len(means) > 1 else np.nan
    return Average(name, unit, float(values.mean()), float(error))
