"""The persistence diagrams of a cloud of points, and where each feature lies."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import comb

import numpy as np

from ..arrays import Floats, Indices
from ..bounds import checked
from ..errors import WaterprintError, unknown
from .alpha import alpha_bars
from .cloud import Cloud
from .rips import SHORTEST_BAR, rips_bars

DEGREES = (0, 1, 2)
# Å. Beyond these, the voids of a clathrate have died too.
USUAL_THRESHOLDS = {"rips": 8.0, "alpha": 10.0}
THRESHOLDS = (0.01, 100.0)  # Å
# The work for each water grows as the square of its neighbours. The liquid has this many within 19 Å.
MOST_NEIGHBOURS = 1000
MOST_POINTS = 4_000_000  # at 3 kB each
MOST_EDGES = 100_000_000  # nearly three million waters at the default threshold


@dataclass(frozen=True, eq=False)
class Diagrams:
    """A frame's diagrams in degrees 0, 1 and 2. Index or unpack it as three (k, 2) arrays.

    Attributes
    ----------
    bars : tuple of (k, 2) arrays
        Birth and death in Å, in order of birth. A class that outlives the threshold dies at inf.
    copies : int
        How many copies of the cell the bars describe; above 1 if the cell had to be replicated.
    periodic_axes : int
    at_birth, at_death : tuple of (k, degree + 1) and (k, degree + 2) arrays
        The rows of the waters whose edge, triangle or tetrahedron makes and ends each feature; -1 for none.
    places : tuple of (k, 3) arrays
        The centre of the sphere through the waters at death, in Å. NaN for a class that never dies. Diagrams
        of a whole run come without these three.
    """

    bars: tuple[Floats, ...]
    copies: int = 1
    periodic_axes: int = 0
    at_birth: tuple[Indices, ...] = ()
    at_death: tuple[Indices, ...] = ()
    places: tuple[Floats, ...] = ()

    def __getitem__(self, degree: int) -> Floats:
        return self.bars[degree]

    def __iter__(self) -> Iterator[Floats]:
        return iter(self.bars)

    def __len__(self) -> int:
        return len(self.bars)

    @property
    def infinite(self) -> tuple[int, ...]:
        """The number of classes in each degree that never die."""
        return tuple(int(np.isinf(bars[:, 1]).sum()) for bars in self.bars)

    @property
    def cut_off(self) -> tuple[int, ...]:
        """The infinite classes that one body of water, wrapped around the periodic axes, does not explain.

        A body that wraps around r axes keeps C(r, degree) classes: (1, 3, 3) in bulk and (1, 2, 1) as a slab.
        """
        infinite = self.infinite
        for wrapped in range(self.periodic_axes, -1, -1):
            excess = tuple(infinite[degree] - comb(wrapped, degree) for degree in DEGREES)
            if min(excess) >= 0:
                return excess
        return infinite


def threshold_of(complex: str, threshold: float | None) -> float:
    if complex not in USUAL_THRESHOLDS:
        raise unknown("complex name", complex, USUAL_THRESHOLDS)
    return checked("threshold", USUAL_THRESHOLDS[complex] if threshold is None else threshold, *THRESHOLDS)


def cloud_diagrams(
    cloud: Cloud, threshold: float | None, complex: str = "rips", located: bool = False
) -> Diagrams:
    threshold, widths, count = (
        threshold_of(complex, threshold),
        np.diagonal(cloud.lattice.vectors),
        len(cloud.points),
    )
    # In a narrower cell three edges could close a triangle around the torus, or two join the same points.
    narrowest = (3 if complex == "rips" else 2) * (threshold + SHORTEST_BAR)
    repeats = [int(narrowest / width) + 1 if width else 1 for width in widths]
    copies = int(np.prod(repeats))
    if complex == "rips":
        _check_work(cloud, threshold, copies)
    elif count * copies * np.prod([1 + 2 * threshold / own for own in widths * repeats if own]) > MOST_POINTS:
        raise WaterprintError(
            f"the alpha complex takes {MOST_POINTS:,} points with their images: lower the threshold"
        )
    whole = cloud.replicated(repeats)
    bars = (rips_bars if complex == "rips" else alpha_bars)(whole, threshold)
    found = Diagrams(tuple(own.lengths for own in bars), copies, int(np.count_nonzero(widths)))
    if not located:
        return found
    rows = np.append(np.tile(np.arange(count, dtype=np.intc), copies), np.intc(-1))
    return replace(
        found,
        at_birth=tuple(rows[own.at_birth] for own in bars),
        at_death=tuple(rows[own.at_death] for own in bars),
        places=tuple(_places(whole, own.at_death, own.lengths[:, 1]) for own in bars),
    )


def _places(cloud: Cloud, simplices: Indices, deaths: Floats) -> Floats:
    """Each simplex's circumcentre, or its centroid if that is far away, as for a flat one of Rips's."""
    places, is_finite = np.full((len(deaths), 3), np.nan), np.isfinite(deaths)
    corners = cloud.points[simplices[is_finite]]
    sides = corners[:, 1:] - corners[:, :1]
    sides = cloud.lattice.shortest(sides.reshape(-1, 3)).reshape(sides.shape)
    products = sides @ sides.mT
    ridge = 1e-13 * np.eye(products.shape[1])
    offsets = (np.linalg.solve(products + ridge, products.diagonal(0, 1, 2)[..., None] / 2).mT @ sides)[:, 0]
    is_near = np.linalg.norm(offsets, axis=1, keepdims=True) < 0.75 * deaths[is_finite, None]
    places[is_finite] = corners[:, 0] + np.where(is_near, offsets, sides.sum(axis=1) / corners.shape[1])
    return cloud.lattice.rotated_back(places)


def _check_work(cloud: Cloud, threshold: float, copies: int) -> None:
    """Refuse, from a sample of the points, a complex that would take hours or exhaust the memory."""
    count = len(cloud.points)
    sample = np.arange(0, count, 1 + count // 16, dtype=np.intc)
    neighbours = len(cloud.lattice.grid(cloud.points).pairs(sample, threshold)[1]) / max(len(sample), 1)
    edges = neighbours * count * copies / 2
    if neighbours > MOST_NEIGHBOURS or edges > MOST_EDGES:
        raise WaterprintError(
            f"a threshold of {threshold:g} Å gives each water {neighbours:.0f} neighbours and the frame "
            f"{edges:.2g} edges; the limits are {MOST_NEIGHBOURS} and {MOST_EDGES:.0e}. Lower the threshold: "
            f"in liquid water and ice, every feature has died by {USUAL_THRESHOLDS['rips']:g} Å"
        )
