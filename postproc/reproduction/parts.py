"""A part of a paper: the jobs that redo it, and how their results are set beside its claims."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from matplotlib.figure import Figure

from ..jobs import Job


@dataclass(frozen=True)
class Claim:
    figure: str  # the paper's
    quantity: str
    paper: str
    waterprint: str


@dataclass(frozen=True, eq=False)
class Part:
    """`claims` and `figures` take the reproduction's folder. The figures are by caption."""

    name: str  # for --only
    title: str
    runs: str  # their sizes and lengths
    jobs: Sequence[Job]
    claims: Callable[[Path], Iterable[Claim]]
    figures: Callable[[Path], Mapping[str, Sequence[Figure | Path]]]


def plus_minus(value: float, error: float, digits: int = 3) -> str:
    return f"{value:.{digits}f} ± {error:.{digits}f}"


def listed(values: Mapping[str, str]) -> str:
    return "\n".join(f"{name}: {value}" for name, value in values.items())
