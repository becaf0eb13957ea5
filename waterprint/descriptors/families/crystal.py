"""Where a water lies from the edge of the largest crystal."""

import numpy as np

from ...arrays import Floats
from ...system.elements import BEAD
from ...system.frame import Frame
from ..contract import descriptor
from ..environment import ICE_CUTOFF, SURFACE_SETTINGS, Environment
from .bond_order import ice_cluster

ICE_DENSITY = 0.0312  # Å⁻³
WIDTH = SURFACE_SETTINGS[0]


def _distance_at(env: Environment, points: Floats) -> Floats:
    """The edge is the Willard–Chandler surface of the crystal's molecules, which closes over its defects."""
    from ..surface import Surface, find_surface  # brings in much of SciPy

    def edge() -> Surface | None:
        frame, sizes = env.frame, env.all[ice_cluster]
        members = frame.water.oxygens[(sizes == sizes.max(initial=0)) & (sizes > 0)]
        if not len(members):
            return None
        crystal = Frame(frame.positions[members], frame.cell, np.full(len(members), BEAD), frame.pbc)
        return find_surface(crystal, env.settings.surface_width, ICE_DENSITY)

    found = env.evaluator.shared(("crystal", env.settings), edge)
    return np.full(len(points), np.nan) if found is None else -found.depth_of_rotated(points)


@descriptor(unit="Å", is_place=True, settings=(ICE_CUTOFF, WIDTH), at_points=_distance_at)
def ice_distance(env: Environment) -> Floats:
    """Distance to the largest crystal's edge, negative inside."""
    return _distance_at(env, env.around.oxygens[env.rows])
