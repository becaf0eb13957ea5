"""Finds the water again whenever a run's atoms change, as in evaporation or in a training set."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from ..arrays import indices_of
from ..errors import WaterprintError
from .elements import OTHER, VIRTUAL, Labels
from .frame import Frame
from .identify import Clues, identify, named_oxygens
from .labels import stated_elements
from .plausibility import require_water_bonds
from .water import Water


class WaterTracker:
    """A kind of atom keeps the element that it was given when first seen. A later frame may have no water."""

    def __init__(self) -> None:
        self._elements: dict[str, str] = {}
        self._beads: bool | None = None

    def find(self, clues: Clues, unit: float = 1.0) -> tuple[Frame, str]:
        """As `identify`, which it is for the first frame."""
        if self._beads is None:
            frame, how = identify(clues, unit)
            self._beads = frame.water.beads
        else:
            frame, how = self._find_again(_with_present_names(clues)), "the earlier frames"
        if (kinds := clues.atoms.kinds) is not None:
            distinct, first = np.unique(kinds, return_index=True)
            self._elements = (
                dict(zip(distinct.tolist(), frame.elements[first].tolist(), strict=True)) | self._elements
            )
        return frame, how

    def _find_again(self, clues: Clues) -> Frame:
        if clues.atoms.kinds is None:
            return identify(clues)[0]
        frame = clues.frame(self._elements_of(clues, clues.atoms.kinds))
        try:
            has_water = frame.find_water(named_oxygens(clues)).beads == self._beads
        except WaterprintError:
            has_water = False
        if has_water:
            require_water_bonds(frame)
            return frame
        is_hydrogen, nothing = frame.elements == "H", np.empty(0, np.intc)
        heavy = indices_of(~is_hydrogen & (frame.elements != VIRTUAL))
        return clues.frame(frame.elements, Water(nothing, nothing, None, heavy, indices_of(is_hydrogen)))

    def _elements_of(self, clues: Clues, kinds: Labels) -> Labels:
        distinct, which = np.unique(kinds, return_inverse=True)
        known = np.array([self._elements.get(kind, "") for kind in distinct.tolist()], "U2")[which]
        if (known != "").all():
            return known
        stated = stated_elements(clues.atoms)
        fresh = np.full(len(kinds), OTHER) if stated is None else stated[0]
        with suppress(WaterprintError):
            fresh = identify(clues)[0].elements
        return np.where(known == "", fresh, known)


def _with_present_names(clues: Clues) -> Clues:
    """A type that the user named may have left."""

    def present(labels: list[str]) -> list[str]:
        return [
            label for label in labels if any((column == label).any() for column in clues.atoms.label_columns)
        ]

    return replace(clues, oxygen=present(list(clues.oxygen)), hydrogen=present(list(clues.hydrogen)))
