"""Each descriptor against the distance to the nearest solute atom, for the report."""

from dataclasses import dataclass

import numpy as np

from waterprint.arrays import Floats, spread
from waterprint.store.run import Run

from ..page import Section
from .binning import BLOCKS, Curve, mean_curves, profiled, selected_values, tally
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
    columns = profiled(run, DISTANCE)
    chosen = spread(len(run), min(MOST_FRAMES, 1 + MOST_WATERS // run.width)).tolist()
    sums = np.zeros((BLOCKS, 1 + 2 * len(columns), len(EDGES) - 1))
    for place, index in enumerate(chosen):
        distances, *values = selected_values(run, index, [run.column(DISTANCE), *columns])
        sums[place * BLOCKS // len(chosen)] += tally(distances, values, EDGES)
    return SoluteProfile((EDGES[1:] + EDGES[:-1]) / 2, sums[:, 0].sum(axis=0), mean_curves(columns, sums))


def sections(run: Run) -> list[Section]:
    """Empty if there is no solute, or no way to tell the distance to it."""
    has_solutes = any(len(run.atoms(index).water.other_heavy) for index in spread(len(run), 5).tolist())
    if not (has_solutes and (DISTANCE in run or run.has_positions)):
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
