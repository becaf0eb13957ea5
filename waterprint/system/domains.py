"""A frame as ranks share it: each has its own waters, and a halo of the atoms around them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from ..arrays import Floats, Ids, Indices, indices_of
from ..parallel.ranks import Ranks
from .frame import Frame
from .roles import Roles
from .water import Water

_ROLES: WeakKeyDictionary[Water, Roles] = WeakKeyDictionary()  # the frames of a run share their water


@dataclass(frozen=True, eq=False)
class Boxes:
    """Boxes along a cell's axes, in its fractional coordinates, as their middles and half widths."""

    cell: Floats
    pbc: np.ndarray

    @cached_property
    def duals(self) -> Floats:
        """An open axis takes any direction that is at right angles to the periodic ones."""
        others = np.linalg.svd(self.cell * self.pbc[:, None])[2][self.pbc.sum() :]
        vectors = self.cell.copy()
        vectors[~self.pbc] = others
        return np.linalg.inv(vectors).astype(float)

    def fractions(self, points: Floats) -> Floats:
        """(3, points)."""
        return self.duals.T @ points.T

    def around(self, fractions: Floats) -> Floats:
        """The box that holds some points as they lie. With no points, one that nothing is near."""
        if not fractions.size:
            return np.array([[0.0] * 3, [-np.inf] * 3])
        low, high = fractions.min(axis=1), fractions.max(axis=1)
        return np.array([(low + high) / 2, (high - low) / 2])

    def distances(self, fractions: Floats, box: Floats, halves: Floats | float = 0.0) -> Floats:
        """A lower bound on the distance from a box to points, or to other boxes."""
        gaps = fractions - box[0, :, None]
        gaps -= np.rint(gaps) * self.pbc[:, None]
        return ((np.abs(gaps) - box[1, :, None] - halves) / np.linalg.norm(self.duals, axis=0)[:, None]).max(
            axis=0
        )


@dataclass(frozen=True, eq=False)
class Part:
    """A rank's atoms and halo as a frame, with its own waters to describe and each atom's place in the whole.

    `depths` says how far out in the halo each water is. It is None where the frame is the whole one.
    """

    frame: Frame
    rows: Indices
    places: Indices | None = None
    depths: Floats | None = None

    @classmethod
    def of(
        cls, roles: Roles, places: Indices, positions: Floats, own: Indices, like: Frame, box: Floats
    ) -> "Part":
        """`own` are the places of the rank's own oxygens. Both lists rise."""
        frame, boxes = roles.frame(places, positions, like), Boxes(like.cell, like.pbc)
        rows = np.searchsorted(places[frame.water.oxygens], own).astype(np.intc)
        if len(places) == roles.count:
            return cls(frame, rows)
        return cls(
            frame, rows, places, boxes.distances(boxes.fractions(frame.positions[frame.water.oxygens]), box)
        )


class Domain:
    """A frame that every rank holds whole. Each takes a compact, equal share of the waters in `rows`."""

    def __init__(self, frame: Frame, rows: Indices, ranks: Ranks | None = None) -> None:
        self.frame, self.rows, self.ranks = frame, rows, ranks or Ranks()
        self.step, self.beads, self.has_water = frame.step, frame.water.beads, len(frame.water) > 0

    @cached_property
    def ids(self) -> Ids:
        """Of this rank's waters' oxygens, rising."""
        return self.all_ids if self.ranks.size == 1 else self.frame.oxygen_ids(self._share[0])

    def part(self, halo: float | None) -> Part | None:
        """With the atoms within `halo` Å of this rank's waters, unless that is None. All ranks must ask."""
        if self.ranks.size == 1:
            return Part(self.frame, self.rows)
        if halo is None:
            return None
        frame, (rows, box), boxes = self.frame, self._share, Boxes(self.frame.cell, self.frame.pbc)
        places = indices_of(boxes.distances(boxes.fractions(frame.positions), box) <= halo)
        if frame.water not in _ROLES:
            _ROLES[frame.water] = Roles.of(frame, rows[:0])
        roles = _ROLES[frame.water]
        return Part.of(roles, places, frame.positions[places], frame.water.oxygens[rows], frame, box)

    @cached_property
    def all_ids(self) -> Ids:
        """Of all the waters to describe. Only the first rank may ask."""
        return self.frame.oxygen_ids(self.rows)

    def whole(self) -> Callable[[], tuple[Frame, Indices]]:
        """All ranks must ask. The call then gives the first the frame, and all the waters to describe."""
        return lambda: (self.frame, self.rows)

    @cached_property
    def _share(self) -> tuple[Indices, Floats]:
        """The waters are halved along their widest extent, as often as the ranks are."""
        frame, rows, first, count = self.frame, self.rows, 0, self.ranks.size
        boxes = Boxes(frame.cell, frame.pbc)
        fractions = boxes.fractions(frame.wrapped(frame.positions[frame.water.oxygens[rows]]))
        while count > 1 and len(rows):
            axis = np.argmax(np.ptp(fractions, axis=1) / np.linalg.norm(boxes.duals, axis=0))
            half = count // 2
            lower, upper = np.split(
                np.argpartition(fractions[axis], len(rows) * half // count), [len(rows) * half // count]
            )
            kept, first, count = (
                (lower, first, half)
                if self.ranks.rank < first + half
                else (upper, first + half, count - half)
            )
            rows, fractions = rows[kept], fractions[:, kept]
        return np.sort(rows), boxes.around(fractions)
