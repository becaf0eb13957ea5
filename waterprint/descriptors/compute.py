"""Computes descriptors by name."""

from collections.abc import Iterable
from dataclasses import fields
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Indices
from ..errors import unknown
from ..system.frame import as_frame
from .request import Request, Values
from .settings import Settings
from .surroundings import Surroundings
from .table import DESCRIPTORS, choose

_DEFAULTS = Settings()


def describe(
    system: Any, names: Iterable[str] | None = None, *, rows: ArrayLike | None = None, **settings: Any
) -> Values:
    """Each named descriptor as an array with a row per water, in the order of the oxygens.

    system: a Frame, an ASE Atoms or an MDAnalysis AtomGroup.
    names: by default q_tet, s_k, lsi, d5, cn, n_hb, rho_voro and d_ice; beads have no n_hb.
    rows: the waters to describe, as indices or flags. Their neighbours still come from the whole system.
    settings: any fields of `Settings`, such as `soap=Soap(sigma=1.0)`.
    """
    frame, group_rows = as_frame(system)
    around = Surroundings(frame)
    chosen = choose(names, frame.water.beads)
    return compute(around, around.checked_rows(group_rows, rows), chosen, settings_from(settings))


def settings_from(keywords: dict[str, Any]) -> Settings:
    if not keywords:
        return _DEFAULTS
    known = [setting.name for setting in fields(Settings)]
    if strangers := keywords.keys() - set(known):
        raise unknown("setting", min(strangers), known)
    return Settings(**keywords)


def compute(around: Surroundings, rows: Indices, names: list[str], settings: Settings) -> Values:
    """As `describe`, for arguments that are already checked."""
    order = around.spatial_order(rows)
    values = {name: np.empty(len(rows)) for name in names}
    for name, column in fulfil(Request(around, rows.take(order), names, settings, {})).items():
        values[name].put(order, column)
    return values


def fulfil(request: Request) -> Values:
    """Hand each function its own names. Rows that are in spatial order take the least time."""
    around, rows, names, settings, gradients, summed = request
    if not len(rows):
        return {name: np.empty(0) for name in names}
    values: Values = {}
    for function in dict.fromkeys(DESCRIPTORS[name].function for name in names):
        family = [name for name in names if DESCRIPTORS[name].function is function]
        sums = {name: gradients[name] for name in family if name in gradients}
        values |= function(Request(around, rows, family, settings, sums, summed))
    return values
