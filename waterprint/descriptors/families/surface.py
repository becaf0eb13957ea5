"""Where a water lies below the air–water surface, and how it is oriented to it."""

import numpy as np

from ...arrays import Floats
from ...errors import WaterprintError
from ..columns import Column
from ..contract import Setting, descriptor, family
from ..environment import SURFACE_SETTINGS, Environment, Values
from ..settings import Settings

LAYERS = ("vapour", "layer 1", "layer 2", "layer 3", "bulk")
EDGES = (
    Setting("vapour_depth", -3.0, -100.0, 100.0, "Depth at which layer 1 begins"),
    Setting("layer1_depth", 3.0, -100.0, 100.0, "Depth at which layer 1 ends"),
    Setting("layer2_depth", 6.5, -100.0, 100.0, "Depth at which layer 2 ends"),
    Setting("layer3_depth", 9.5, -100.0, 100.0, "Depth at which layer 3 ends and the bulk begins"),
)


def layer_edges(settings: Settings) -> tuple[float, ...]:
    edges = tuple(getattr(settings, edge.name) for edge in EDGES)
    if list(edges) != sorted(edges):
        raise WaterprintError(f"the depths that bound the layers must increase, unlike {edges}")
    return edges


def _depth_at(env: Environment, points: Floats) -> Floats:
    return env.surface.depth_of_rotated(points) if env.surface else np.full(len(points), np.nan)


@descriptor(unit="Å", is_place=True, settings=SURFACE_SETTINGS, needs_solutes=True, at_points=_depth_at)
def depth(env: Environment) -> Floats:
    """Depth below the surface."""
    return _depth_at(env, env.around.oxygens[env.rows])


@descriptor(
    classes=LAYERS, is_place=True, settings=(*SURFACE_SETTINGS, *EDGES), needs_solutes=True, check=layer_edges
)
def layer(env: Environment) -> Floats:
    """Layer below the surface."""
    # NaN sorts last, so with no surface all is bulk.
    return np.searchsorted(layer_edges(env.settings), env[depth], "right").astype(float)


@family(
    Column("cos_dipole", "Cosine of the dipole to the outward normal", symbol="cos θ_dipole"),
    Column("cos_oh_up", "Cosine of the upper O–H bond to the outward normal", symbol="cos θ_up"),
    Column("cos_oh_down", "Cosine of the lower O–H bond to the outward normal", symbol="cos θ_down"),
    settings=SURFACE_SETTINGS,
    needs_hydrogens=("cos_dipole", "cos_oh_up", "cos_oh_down"),
    needs_solutes=True,
)
def orientations(env: Environment) -> Values:
    bonds, normals = env.oh_vectors, env.normals
    cosines = np.vecdot(bonds, normals[:, None]) / np.linalg.norm(bonds, axis=2)
    return {
        "cos_dipole": np.vecdot(env.dipoles, normals),
        "cos_oh_up": cosines.max(axis=1),
        "cos_oh_down": cosines.min(axis=1),
    }
