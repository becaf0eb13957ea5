"""What `waterprint structure` can be asked for."""

from dataclasses import dataclass

from cyclopts import Parameter

from waterprint.bounds import bounded, check_bounds
from waterprint.errors import unknown
from waterprint.readers.options import Words

PARTS = ("rdf", "oxygen_rdf", "sq", "angles", "rings", "cages")


@Parameter(name="*", group="Structure")
@dataclass(frozen=True, kw_only=True)
class StructureSettings:
    """What is computed, and in which bins.

    Parameters
    ----------
    only
        Any of rdf, oxygen_rdf, sq, angles, rings and cages. By default, all.
    r_max
        The longest distance in g(r), in Å.
    bin_width
        Of g(r), in Å.
    q_max
        The longest wave vector in S(q), in Å⁻¹.
    q_width
        Of the bins of S(q), in Å⁻¹.
    largest_ring
        The most waters in a ring.
    """

    only: Words = ()
    r_max: float = bounded(10.0, 1.0, 50.0)
    bin_width: float = bounded(0.05, 0.002, 1.0)
    q_max: float = bounded(4.0, 0.1, 30.0)
    q_width: float = bounded(0.05, 0.002, 1.0)
    largest_ring: int = bounded(8, 3, 16)

    def __post_init__(self) -> None:
        check_bounds(self)
        object.__setattr__(self, "only", (self.only,) if isinstance(self.only, str) else tuple(self.only))
        for name in set(self.only) - set(PARTS):
            raise unknown("part", name, PARTS)

    def wants(self, part: str) -> bool:
        return not self.only or part in self.only
