"""The list of descriptors. The plugins, the commands, the store and the docs all read it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from ..errors import WaterprintError, unknown
from .bond_order import ICE_CLASSES, chill_plus, is_ice, steinhardt
from .ice_distance import ice_distance, smooth_ice_distance
from .request import Request, Values
from .shell import shell_descriptors
from .smooth import smooth_averaged_order, smooth_orders
from .space import LAYERS, depth_and_layer, solute_distance, voronoi_density


@dataclass(frozen=True)
class Descriptor:
    """One value for each water. Descriptors that share a `function` are computed in one call."""

    name: str
    meaning: str
    function: Callable[[Request], Values]
    length_power: int = 0  # its unit is Å to this power
    default: bool = False
    needs_hydrogens: bool = False
    needs_solutes: bool = False
    has_gradient: bool = False
    moves_hydrogens: bool = False  # its gradient reaches them
    classes: tuple[str, ...] = ()  # what each whole value stands for, if it is a label
    summary: Literal["mean", "ice fraction", "largest"] = "mean"  # a frame's one number

    @property
    def unit(self) -> str:
        return {0: "", 1: "Å", 2: "Å²", -3: "Å⁻³"}[self.length_power]

    @property
    def smooth_form(self) -> str | None:
        """What to bias in its place."""
        return f"{self.name}_smooth" if f"{self.name}_smooth" in DESCRIPTORS else None

    @property
    def label(self) -> str:
        """The name and the unit, for an axis or a column."""
        return f"{self.name} ({self.unit})" if self.unit else self.name

    def summarise(self, values: NDArray[np.floating]) -> tuple[float, int]:
        """A frame's one number, and how many NaN it skipped."""
        known = values[~np.isnan(values)]
        skipped = len(values) - len(known)
        if not len(known):
            return np.nan, skipped
        if self.summary == "largest":
            return float(known.max()), skipped
        terms = is_ice(known) if self.summary == "ice fraction" else known
        return float(terms.sum(dtype=float)) / len(known), skipped


_TABLE = [
    Descriptor("q_tet", "Orientational tetrahedral order", shell_descriptors, default=True),
    Descriptor("s_k", "Translational tetrahedral order", shell_descriptors, default=True, has_gradient=True),
    Descriptor("lsi", "Local structure index", shell_descriptors, 2, default=True),
    Descriptor(
        "d5", "Distance to the fifth neighbour", shell_descriptors, 1, default=True, has_gradient=True
    ),
    Descriptor("cn", "Smooth coordination number", shell_descriptors, default=True, has_gradient=True),
    Descriptor("n_hb", "Hydrogen bonds", shell_descriptors, default=True, needs_hydrogens=True),
    Descriptor("rho_voro", "Voronoi density", voronoi_density, -3, default=True, needs_solutes=True),
    Descriptor("d_ice", "SOAP distance to ice Ih", ice_distance, default=True),
    Descriptor("depth", "Depth below the surface", depth_and_layer, 1, needs_solutes=True),
    Descriptor("layer", "Layer below the surface", depth_and_layer, needs_solutes=True, classes=LAYERS),
    Descriptor("q4", "Steinhardt order of degree 4", steinhardt),
    Descriptor("q6", "Steinhardt order of degree 6", steinhardt),
    Descriptor("q6_avg", "Neighbour-averaged q6", steinhardt),
    Descriptor("zeta", "Gap between bonded and other neighbours", shell_descriptors, 1, needs_hydrogens=True),
    Descriptor("ice", "CHILL+ class", chill_plus, classes=ICE_CLASSES, summary="ice fraction"),
    Descriptor("ice_cluster", "Size of the molecule's ice cluster", chill_plus, summary="largest"),
    Descriptor(
        "solute_distance", "Distance to the nearest solute atom", solute_distance, 1, needs_solutes=True
    ),
    Descriptor("q_tet_smooth", "Continuous q_tet", smooth_orders, has_gradient=True),
    Descriptor("q6_smooth", "Continuous q6", smooth_orders, has_gradient=True),
    Descriptor("q6_avg_smooth", "Continuous q6_avg", smooth_averaged_order, has_gradient=True),
    Descriptor(
        "d_ice_smooth", "Continuous d_ice", smooth_ice_distance, has_gradient=True, moves_hydrogens=True
    ),
]
DESCRIPTORS = {descriptor.name: descriptor for descriptor in _TABLE}


def look_up(name: str) -> Descriptor:
    if name not in DESCRIPTORS:
        raise unknown("descriptor", name, DESCRIPTORS)
    return DESCRIPTORS[name]


def choose(names: Iterable[str] | None, beads: bool) -> list[str]:
    """Check the names, or else give the default ones that this kind of water has."""
    if names is None:
        return [entry.name for entry in _TABLE if entry.default and not (beads and entry.needs_hydrogens)]
    chosen = [names] if isinstance(names, str) else list(names)
    for name in chosen:
        if look_up(name).needs_hydrogens and beads:
            raise WaterprintError(
                f"{name} rests on hydrogen bonds, and this water is beads with no hydrogens"
            )
        if chosen.count(name) > 1:
            raise WaterprintError(f"{name} is asked for more than once")
    return chosen
