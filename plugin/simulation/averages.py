"""The means of what a simulation measured."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from waterprint.tables import by_column
from waterprint.uncertainty import MeanWithError, mean_with_error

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
    """A mean over the recorded time."""

    name: str
    unit: str
    value: MeanWithError

    def __str__(self) -> str:
        return f"{self.name}: {self.value.numbers} {self.unit}" + f" ({self.value.caveat})" * bool(
            self.value.caveat
        )


def averages(series: Path) -> list[Average]:
    """The mean of each column of a run's `.series` file, over all restarts, and any melting point."""
    table = np.loadtxt(series, ndmin=2)[::-1]
    # A resumed run repeats the steps after its checkpoint, and the last repeat is the one that went on.
    table = table[table[:, 0] <= table[0, 0]]
    table = table[np.unique(table[:, 0], return_index=True)[1], 1:]
    with series.open() as file:
        names = next(line for line in file if line.startswith("# TimeStep")).split()[2:]
    columns = dict(zip(names, table.T, strict=True))
    found = [
        Average(*QUANTITIES.get(name, (name, "")), mean_with_error(values))
        for name, values in columns.items()
    ]
    if "v_ice" in columns:
        found.append(Average("Melting point", "K", mean_with_error(columns["v_temp"])))
    return found


def average_table(found: list[Average]) -> dict[str, list[object]]:
    rows = [
        (own.name, own.unit, own.value.mean, own.value.error, own.value.rough_error, own.value.caveat)
        for own in found
    ]
    return by_column(("name", "unit", "mean", "error", "rough_error", "caution"), rows)
