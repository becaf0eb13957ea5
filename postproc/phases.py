"""Tells whether a run holds ice beside its liquid, since the two must not be pooled."""

import numpy as np

from waterprint.arrays import spread
from waterprint.descriptors.families.bond_order import CUBIC, HEXAGONAL, INTERFACIAL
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
    "cold liquid. Other ices and hydrates are not told from the liquid."
)


def phases_in(run: Run) -> set[str]:
    """Those that a few frames show among the selected molecules. Empty if the run cannot tell."""
    if not len(run) or not ("ice" in run or run.has_positions):
        return set()
    found = set()
    for index in spread(len(run), PROBED_FRAMES).tolist():
        classes = run.values(index, ["ice"], run.selected[index])["ice"]
        is_ice = np.isin(classes, (HEXAGONAL, CUBIC))
        shares = {"ice": is_ice.sum(), "liquid": (~is_ice & (classes != INTERFACIAL)).sum()}
        found |= {phase for phase, count in shares.items() if count > LEAST_SHARE * len(classes)}
    return found
