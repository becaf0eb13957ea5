"""The parts of a system that are studied apart: the layers below a surface, and ice beside its liquid."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from waterprint.arrays import Floats
from waterprint.descriptors.families.surface import LAYERS
from waterprint.store.run import Run

from ..phases import PHASES, has_surface, is_in, phases_in
from .settings import BULK
from .space import Rows

NAMES = (*LAYERS, *PHASES)
LIQUID, ICE, NEITHER = NAMES.index("liquid"), NAMES.index("ice"), -1


@dataclass(frozen=True)
class Regions:
    is_layered: bool
    is_split: bool  # the bulk, into liquid and ice

    @classmethod
    def of(cls, run: Run) -> "Regions":
        return cls("layer" in run or has_surface(run), phases_in(run) == set(PHASES))

    def within(self, layers: Sequence[int] | None) -> list[int]:
        bulk = [LIQUID, ICE] if self.is_split else [BULK]
        return [
            own
            for layer in sorted(layers or range(1, BULK + 1))
            for own in (bulk if layer == BULK else [layer])
        ]

    def values(self, run: Run, index: int, columns: Rows, names: list[str]) -> tuple[Floats, Floats]:
        """Some molecules' descriptors, and each one's place in NAMES."""
        found = run.values(index, [*names, *["layer"] * self.is_layered, *["ice"] * self.is_split], columns)
        regions = found["layer"] if self.is_layered else np.full(len(columns), BULK)
        if self.is_split:
            phases = np.select([is_in(phase, found["ice"]) for phase in PHASES], [LIQUID, ICE], NEITHER)
            regions = np.where(regions == BULK, phases, regions)
        return np.column_stack([found[name] for name in names]).astype(float), regions
