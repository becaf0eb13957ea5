"""The mean of a descriptor, with the derivatives that a bias on it needs."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Floats, Indices
from ..errors import WaterprintError
from ..frame import as_frame
from ..ranks import Ranks
from .compute import compute, settings_from
from .settings import Settings
from .surroundings import Surroundings
from .table import DESCRIPTORS, choose


@dataclass(frozen=True, eq=False)
class Mean:
    value: float
    gradient: Floats | None = None  # (atoms, 3), per Å
    virial: Floats | None = None  # (3, 3): −Σ d ⊗ ∂s/∂d over pair vectors, or minus the slope under strain


def gradients(
    system: Any, names: Iterable[str], *, rows: ArrayLike | None = None, **settings: Any
) -> dict[str, Mean]:
    """Each named descriptor's mean over the waters, with its gradient and virial.

    The arguments are as for `describe`. s_k, d5, cn and the smooth forms have a gradient.
    """
    frame, group_rows = as_frame(system)
    around, chosen = Surroundings(frame), choose(names, frame.water.beads)
    return means(
        around, around.checked_rows(group_rows, rows), chosen, chosen, settings_from(settings), Ranks()
    )


def means(
    around: Surroundings, rows: Indices, names: list[str], sloped: list[str], settings: Settings, ranks: Ranks
) -> dict[str, Mean]:
    """The means of `names`, with derivatives for those in `sloped`. Each rank computes a share."""
    for name in sloped:
        _require_gradient(name)
    frame = around.frame
    atoms = frame.water.oxygens
    if any(DESCRIPTORS[name].moves_hydrogens for name in sloped):
        atoms = np.concatenate([atoms, frame.hydrogens.atoms])
    sums = {name: np.zeros((3 + len(atoms), 3)) for name in sloped}
    own = rows if ranks.size == 1 else rows[around.spatial_order(rows)[ranks.share(len(rows))]]
    shares = ranks.gather((compute(around, own, names, settings, sums), sums))
    results = {}
    for name in names:
        value, skipped = DESCRIPTORS[name].summarise(np.concatenate([values[name] for values, _ in shares]))
        results[name] = Mean(value)
        if name in sloped:
            total = np.sum([theirs[name] for _, theirs in shares], axis=0) / max(len(rows) - skipped, 1)
            total = frame.lattice.turned_back(total)
            gradient = np.zeros((len(frame), 3))
            gradient[atoms] = total[3:]
            results[name] = Mean(value, gradient, frame.lattice.turned_back(total[:3].T).T)
    return results


def _require_gradient(name: str) -> None:
    if not DESCRIPTORS[name].has_gradient:
        smooth = DESCRIPTORS[name].smooth_form
        others = ", ".join(other for other, entry in DESCRIPTORS.items() if entry.has_gradient)
        cure = f"Use its continuous form, {smooth}" if smooth else f"These have one: {others}"
        raise WaterprintError(
            f"{name} jumps or has no gradient, so a bias on it would sample the wrong ensemble. {cure}"
        )
