"""The mean of a descriptor, with the derivatives that a bias on it needs."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Floats, Indices
from ..errors import WaterprintError
from ..parallel.ranks import Ranks
from ..system.frame import as_frame
from .compute import fulfil, settings_from
from .request import Request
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
    picked = None if group_rows is None and rows is None else around.checked_rows(group_rows, rows)
    return means(around, picked, chosen, chosen, settings_from(settings), Ranks())


def means(
    around: Surroundings,
    rows: Indices | None,
    names: list[str],
    sloped: list[str],
    settings: Settings,
    ranks: Ranks,
) -> dict[str, Mean]:
    """The means of `names` over `rows` (None: all), with derivatives for `sloped`. Ranks share the work."""
    for name in sloped:
        _require_gradient(name)
    frame = around.frame
    atoms = frame.water.oxygens
    if any(DESCRIPTORS[name].moves_hydrogens for name in sloped):
        atoms = np.concatenate([atoms, frame.hydrogens.atoms])
    sums = {name: np.zeros((3 + len(atoms), 3)) for name in sloped}
    ordered = around.oxygen_grid.order if rows is None else rows[around.spatial_order(rows)]
    values = fulfil(Request(around, ordered[ranks.share(len(ordered))], names, settings, sums, rows is None))
    if ranks.size > 1:
        shares = ranks.gather((values, sums))
        values = {name: np.concatenate([theirs[name] for theirs, _ in shares]) for name in names}
        sums = {name: np.sum([theirs[name] for _, theirs in shares], axis=0) for name in sloped}
    results = {}
    for name in names:
        value, skipped = DESCRIPTORS[name].summarise(values[name])
        if name in sloped:
            total = frame.lattice.turned_back(sums[name] / max(len(ordered) - skipped, 1))
            results[name] = Mean(
                value, _spread(total[3:], atoms, len(frame)), frame.lattice.turned_back(total[:3].T).T
            )
        else:
            results[name] = Mean(value)
    return results


def _spread(vectors: Floats, atoms: Indices, count: int) -> Floats:
    """`vectors` in the rows of `atoms`, and zero elsewhere. NumPy moves whole items faster than rows."""
    spread = np.zeros((count, 3))
    spread.view("V24").put(atoms, vectors.view("V24"))
    return spread


def _require_gradient(name: str) -> None:
    if not DESCRIPTORS[name].has_gradient:
        smooth = DESCRIPTORS[name].smooth_form
        others = ", ".join(other for other, entry in DESCRIPTORS.items() if entry.has_gradient)
        cure = f"Use its continuous form, {smooth}" if smooth else f"These have one: {others}"
        raise WaterprintError(
            f"{name} jumps or has no gradient, so a bias on it would sample the wrong ensemble. {cure}"
        )
