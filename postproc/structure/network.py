"""How many rings and cages a run has."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from waterprint.arrays import Floats
from waterprint.descriptors.environment import Environment
from waterprint.system.cages import KINDS
from waterprint.uncertainty import Blocks, MeanWithError

from ..streaming import Molecules

EMPTY = "empty"


@dataclass(frozen=True, eq=False)
class CageStatistics:
    """Means over the frames. `guests` has the share of the cages that hold each formula, or are "empty"."""

    count: MeanWithError
    per_molecule: MeanWithError
    guests: dict[str, MeanWithError]


def rings_per_size(molecules: Molecules, largest: int) -> Floats:
    """From size 3 on. A ring counts by the share of its waters that are selected."""
    rings = Environment(molecules.evaluation, molecules.rows, molecules.settings).rings(largest)
    return np.bincount(rings.sizes, rings.shares(molecules.rows), largest + 1)[3:].astype(float)


def cage_terms(molecules: Molecules) -> dict[Any, float]:
    env, terms = Environment(molecules.evaluation, molecules.rows, molecules.settings), Counter[Any]()
    of_ice, clathrate = env.cages(of_ice=True), env.cages()
    for cages in of_ice, clathrate:
        shares = cages.shares(molecules.rows)
        terms.update({("cages", kind): shares[cages.codes == KINDS[kind]].sum() for kind in cages.counts})
    for place, kind in enumerate(clathrate.kinds if len(molecules.frame.solutes) else ()):
        terms["guests", kind, clathrate.formula(place) or EMPTY] += shares[place]
    return dict(terms)


def cage_statistics(blocks: Blocks) -> dict[str, CageStatistics]:
    """By kind, the most frequent first."""
    keys = sorted(
        (key for key, sums in blocks.sums.items() if sums.any()), key=lambda key: -blocks.sums[key].sum()
    )
    return {
        key[1]: CageStatistics(
            blocks.ratio(key, "frames"),
            blocks.ratio(key, "waters"),
            {own[2]: blocks.ratio(own, key) for own in keys if own[:2] == ("guests", key[1])},
        )
        for key in keys
        if key[0] == "cages"
    }
