"""Each descriptor against the distance to the nearest solute atom, for the report."""

from dataclasses import dataclass

import numpy as np

from waterprint.arrays import Floats, spread
from waterprint.descriptors.compute import describe
from waterprint.store.run import Run

from ..page import Section
from .binning import BLOCKS, UNPROFILED, Curve, mean_curves, selected_values, tally
from .figures import curves_figure

DISTANCE = "solute_distance"
EDGES = np.linspace(0, 12, 49)  # Å; four layers of water
MOST_FRAMES, MOST_WATERS = 200, 2_000_000


@dataclass(frozen=True, eq=False)
class SoluteProfile:
    distance: Floats  # the bins' centres
    samples: Floats  # the waters in each bin, over all the frames
    descriptors: dict[str, Curve]


def solute_profile(run: Run) -> SoluteProfile:
    """Of the selected waters, in frames spread over the run."""
    names = [name for name in run.names if name not in (*UNPROFILED, DISTANCE)]
    chosen = spread(len(run), min(MOST_FRAMES, 1 + MOST_WATERS // len(run.rows))).tolist()
    sums = np.zeros((BLOCKS, 1 + 2 * len(names), len(EDGES) - 1))
    for place, index in enumerate(chosen):
        columns = selected_values(run, index, names)
        sums[place * BLOCKS // len(chosen)] += tally(_distances(run, index), columns, EDGES)
    return SoluteProfile((EDGES[1:] + EDGES[:-1]) / 2, sums[:, 0].sum(axis=0), mean_curves(names, sums))


def sections(run: Run) -> list[Section]:
    """Empty if there is no solute, or no way to tell the distance to it."""
    if not (len(run.header.water.other_heavy) and (DISTANCE in run or run.has_positions)):
        return []
    profile = solute_profile(run)
    if not (profile.descriptors and profile.samples.any()):
        return []
    text = (
        "Each descriptor's mean against the distance from a water's oxygen to the nearest solute atom, with "
        "a band of one standard error. Where it levels off, the solute is no longer felt. Only waters count "
        "as neighbours and as partners in hydrogen bonds, so a solute's room alone changes values beside it."
    )
    figure = curves_figure(profile.distance, "distance (Å)", profile.descriptors, profile.samples)
    return [Section("Around the solutes", text, [figure])]


def _distances(run: Run, index: int) -> Floats:
    if DISTANCE in run:
        return selected_values(run, index, [DISTANCE])[0]
    return describe(run.frame(index), [DISTANCE], rows=run.rows[run.selected[index]])[DISTANCE]
