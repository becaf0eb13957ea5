"""Tells whether a run holds ice beside its liquid, or has a surface, since such parts must not be pooled."""

import numpy as np
from numpy.typing import NDArray

from waterprint.arrays import Flags, evenly_spaced
from waterprint.descriptors.families.bond_order import CUBIC, HEXAGONAL, INTERFACIAL
from waterprint.descriptors.families.phase import PHASES as NAMES
from waterprint.descriptors.families.surface import LAYERS
from waterprint.store.condition import Condition
from waterprint.store.run import Run

LEAST_SHARE = 0.05  # of the molecules, in some frame
PROBED_FRAMES = 5
PHASES = {
    "liquid": f"ice != {HEXAGONAL} and ice != {CUBIC} and ice != {INTERFACIAL}",
    "ice": f"ice == {HEXAGONAL} or ice == {CUBIC}",
}
SPLIT = (
    "The run holds ice and liquid, which are taken apart by their CHILL+ classes. Ice is hexagonal or cubic. "
    "The class “interfacial ice” is in neither, since besides a crystal's edge it takes in some of a "
    "cold liquid. Other ices and hydrates count as liquid here."
)


def is_in(phase: str, ice_classes: NDArray) -> Flags:
    return Condition(PHASES[phase])(lambda _: ice_classes)


def phases_in(run: Run) -> set[str]:
    """Those that a few frames show among the selected molecules. Empty if the run cannot tell."""
    probes = probed(run, "ice")
    return {phase for phase in PHASES for own in probes if is_in(phase, own).sum() > LEAST_SHARE * len(own)}


def has_other_crystal(run: Run) -> bool:
    """One that CHILL+ cannot name."""
    return any(np.sum(own > NAMES.index("Ic")) > LEAST_SHARE * len(own) for own in probed(run, "phase", 2))


def has_surface(run: Run) -> bool:
    return any(np.any(layers < LAYERS.index("bulk")) for layers in probed(run.unselected(), "layer"))


def probed(run: Run, name: str, most: int = PROBED_FRAMES) -> list[NDArray]:
    """A descriptor of the selected molecules in a few frames, if the run has it or can compute it."""
    frames = evenly_spaced(len(run), most).tolist() if name in run or run.has_positions else []
    return [run.values(index, [name], run.selected[index])[name] for index in frames]
