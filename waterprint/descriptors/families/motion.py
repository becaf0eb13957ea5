"""How much a water's surroundings have changed since the last stored frame."""

import numpy as np
from numpy.typing import NDArray

from ..._kernels.neighbour_sets import id_sets, set_changes
from ...arrays import Floats, Ids, unit_vectors
from ...parallel.threads import map_slices
from ..contract import Setting, descriptor
from ..environment import Environment
from ..soap import SOAP_SETTINGS

LENS_CUTOFF = Setting("lens_cutoff", 10.0, 1.0, 20.0, "Radius of the neighbours that lens follows")


def _changed_share(before: Ids, now: Ids) -> Floats:
    out = np.empty(len(now))
    map_slices(lambda part: set_changes(before[part], now[part], out[part]), len(now))
    return out


@descriptor(symbol="LENS", settings=(LENS_CUTOFF,), reach=lambda own: own.lens_cutoff, compare=_changed_share)
def lens(env: Environment) -> Ids:
    """Share of the neighbours that have come or gone."""
    offsets, rows, _ = env.around.oxygen_grid.pairs(env.rows, env.settings.lens_cutoff)
    return id_sets(offsets, rows, env.rows, env.frame.ids[env.frame.water.oxygens])


def _distance(before: NDArray, now: NDArray) -> Floats:
    """√(2 − 2 cosine) is the distance between the unit vectors, which keeps small values exact."""
    gaps = now - before
    return np.sqrt(np.vecdot(gaps, gaps), dtype=float)


@descriptor(settings=SOAP_SETTINGS, reach=lambda own: own.soap.basis().cutoff, compare=_distance)
def time_soap(env: Environment) -> NDArray[np.float32]:
    """Distance that the SOAP vector has moved."""
    return unit_vectors(env.soap).astype(np.float32)
