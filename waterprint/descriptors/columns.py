"""What is known of a descriptor's values. A file stores this, so reading one needs no descriptor's code."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import isnan
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..errors import WaterprintError, unknown

SUMMARIES = ("mean", "sum", "count", "largest", "share")
RESERVED = ("step", "time_ps", "id", "molecules", "box", "pos", "species")  # in files and tables
SUPERSCRIPTS = str.maketrans("⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "-0123456789")
LENGTH = re.compile(r"(/?)\s*(?:Å|Angstrom)\^?([-+]?\d+)?")


def class_numbers(classes: Sequence[str], word: str) -> tuple[int, ...]:
    """Of the classes that a word such as Ih+Ic names. An underscore stands for a space."""
    known = {label.replace(" ", "_"): number for number, label in enumerate(classes)}
    for name in set(word.split("+")) - known.keys():
        raise unknown("class name", name, known)
    return tuple(dict.fromkeys(known[name] for name in word.split("+")))


class Tally(NamedTuple):
    """What a summary needs of some values. Those of several parts, such as MPI ranks, merge."""

    total: float
    largest: float
    known: int
    skipped: int  # NaN

    @classmethod
    def merged(cls, parts: "Sequence[tuple[float, float, int, int]]") -> "Tally":
        totals, largest, counts, skipped = zip(*parts, strict=True)
        return cls(sum(totals), max(largest), sum(counts), sum(skipped))


@dataclass(frozen=True)
class Column:
    """One number for each water.

    Attributes
    ----------
    name, meaning, unit, symbol : str
        `unit` is such as "Å" or "Å⁻³", and `symbol` as a paper would print it, with _ before a subscript.
    classes : tuple of str
        What the values 0, 1, 2 and so on stand for, if they are labels.
    summary : {"mean", "sum", "count", "largest", "share"}
        How a frame's one number is formed. A count is a sum that is rounded to a whole number. A share
        is that of the waters whose class is in `counted`.
    is_place : bool
        Whether it says where a water is, and not how it is ordered. The imbalance study leaves those out.
    recipe : str
        The word that computes it again with no user's code, such as "q6:q_neighbours=16"; else empty.
    source, source_hash : str
        A user's code and its SHA-256, as a record. It is never run.
    """

    name: str
    meaning: str = ""
    unit: str = ""
    symbol: str = ""
    classes: tuple[str, ...] = ()
    summary: str = "mean"
    counted: tuple[int, ...] = ()
    is_place: bool = False
    recipe: str = ""
    source: str = ""
    source_hash: str = ""

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[A-Za-z]\w*", self.name, re.ASCII) or self.name in RESERVED:
            raise WaterprintError(
                f"a descriptor cannot be called {self.name!r}: use ASCII letters, digits and _, start with a "
                f"letter, and avoid {', '.join(RESERVED)}"
            )
        if self.summary not in SUMMARIES:
            raise unknown("kind of summary", self.summary, SUMMARIES)
        if (self.summary == "share") != bool(self.counted):
            raise WaterprintError(f'{self.name}: summary="share" and the classes in `counted` go together')
        object.__setattr__(self, "classes", tuple(map(str, self.classes)))
        object.__setattr__(self, "counted", tuple(map(int, self.counted)))

    @cached_property
    def length_power(self) -> int:
        """The power of Å in the unit."""
        found = LENGTH.findall(self.unit.translate(SUPERSCRIPTS))
        return sum((-1 if divides else 1) * int(power or 1) for divides, power in found)

    @property
    def label(self) -> str:
        """The name and the unit, for an axis or a table."""
        return f"{self.name} class" if self.classes else self.name + f" ({self.unit})" * bool(self.unit)

    @property
    def summary_label(self) -> str:
        """What a frame's one number is called."""
        special = {
            "share": f"{self.name} fraction",
            "largest": f"largest {self.name}",
            "sum": f"total {self.label}",
        }
        return special.get(self.summary, self.label)

    @property
    def is_order_parameter(self) -> bool:
        return self.summary == "mean" and not (self.is_place or self.classes)

    @property
    def can_be_averaged(self) -> bool:
        """Whether a mean of its `terms` over any set of waters has a meaning."""
        return self.summary == "share" or (self.summary != "largest" and not self.classes)

    def terms(self, values: NDArray[np.floating]) -> NDArray[np.floating]:
        """What a summary adds up: the values or, for a share, 1 and 0."""
        if self.summary != "share":
            return values
        return np.where(np.isnan(values), np.nan, np.isin(values, self.counted))

    def tally(self, values: NDArray[np.floating]) -> Tally:
        known = self.terms(values)
        if isnan(total := float(np.add.reduce(known, dtype=float))):
            known = known[~np.isnan(known)]
            total = float(known.sum(dtype=float))
        largest = float(known.max(initial=-np.inf)) if self.summary == "largest" else -np.inf
        return Tally(total, largest, len(known), len(values) - len(known))

    def summary_of(self, tally: Tally) -> float:
        if self.summary in ("sum", "count"):
            return tally.total if self.summary == "sum" else float(round(tally.total))
        if not tally.known:
            return np.nan
        return tally.largest if self.summary == "largest" else tally.total / tally.known

    def summarise(self, values: NDArray[np.floating]) -> tuple[float, int]:
        """A frame's one number, and how many NaN it skipped."""
        tally = self.tally(values)
        return self.summary_of(tally), tally.skipped
