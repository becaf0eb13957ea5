"""What a descriptor's function is given: some waters of a frame, and the means to look around them."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

import numpy as np

from .._kernels.accumulator import Accumulator
from ..arrays import Floats, Indices, unit_vectors
from ..errors import WaterprintError
from ..parallel.threads import map_slices
from ..system.cages import BONDS_ACROSS_CAGE, LARGEST_FACE, Cages
from ..system.frame import Frame
from ..system.neighbours import HydrogenBonds, Neighbours, Pairs, Surroundings
from ..system.network import USUAL_LARGEST, Network, Rings
from .contract import Setting
from .settings import Settings
from .soap import Spectra

if TYPE_CHECKING:
    from .surface import Surface

Values = dict[str, Floats]
Shared = TypeVar("Shared")

BOND_SETTINGS = (
    Setting("hb_length", 3.5, 1.0, 10.0, "Longest O–O distance of a hydrogen bond"),
    Setting("hb_angle", 30.0, 1.0, 180.0, "Widest H–O–O angle of a hydrogen bond"),
)
ICE_CUTOFF = Setting(
    "ice_cutoff", 3.5, 1.0, 10.0, "Radius of a bond in ice and ice_cluster, and between beads"
)
NETWORK_SETTINGS = (*BOND_SETTINGS, ICE_CUTOFF)
SURFACE_SETTINGS = (
    Setting("surface_width", 2.4, 1.5, 10.0, "Width of the Gaussians behind the surface"),
    Setting("bulk_density", None, 0.01, 0.2, "Molecules per Å³ in the liquid; else estimated"),
)
FADE = Setting("fade", 0.5, 0.05, 2.0, "Width over which neighbours fade out of the smooth forms")


@dataclass(frozen=True, eq=False)
class GradientSum:
    """The gradient of a sum over waters, with a row for each oxygen and then, if any, each hydrogen."""

    atoms: Floats
    virial: Floats
    weights: Floats | None = None  # of the environment's waters; None for ones


class Evaluator(Protocol):
    around: Surroundings
    choices: Sequence[Any]
    borrowed: float

    def lookup(self, named: Any, rows: Indices, settings: Settings) -> Floats: ...
    def shared(self, key: Hashable, make: Callable[[], Shared]) -> Shared: ...


@dataclass(frozen=True, eq=False)
class Environment:
    """The n waters that a descriptor is to give values for. Lengths are in Å.

    `env["q_tet"]` gives any other descriptor for the same waters. Whatever is asked for here is computed
    once in a frame, however many descriptors ask, so shared arrays are read-only.

    Attributes
    ----------
    rows : (n,) array
        Each water's row among all the frame's. With no stated reach, that is 0, 1, 2 and so on.
    settings : Settings
        The run's settings.
    """

    evaluator: Evaluator
    rows: Indices
    settings: Settings
    wanted: tuple[str, ...] = ()  # the columns to compute
    gradients: Mapping[str, GradientSum] = field(default_factory=dict)  # to add to, by column
    summed: bool = False  # whether only sums over all waters matter, of which these are a share

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, descriptor: Any) -> Floats:
        return self.evaluator.lookup(descriptor, self.rows, self.settings)

    @property
    def around(self) -> Surroundings:
        return self.evaluator.around

    @property
    def frame(self) -> Frame:
        """All the atoms, solutes too."""
        return self.around.frame

    @property
    def all(self) -> "Environment":
        """All the frame's waters, in order: `env.all["q_tet"][env.nearest(4).rows]` gives the neighbours'."""
        return Environment(self.evaluator, self.around.checked_rows(), self.settings)

    @property
    def positions(self) -> Floats:
        """(n, 3): the oxygens, wrapped into the cell."""
        return self.frame.wrapped(self.frame.positions[self.frame.water.oxygens[self.rows]])

    def nearest(self, count: int) -> Neighbours:
        """Each water's `count` nearest, however far: their `distances`, `vectors` and `rows`."""
        return self._shared(("nearest", count), lambda: self.around.nearest(self.rows, count))

    def within(self, radius: float) -> Pairs:
        """The waters within `radius` of each, as a list of pairs."""
        return self._shared(("within", radius), lambda: self.around.within(self.rows, radius))

    @property
    def oh_vectors(self) -> Floats:
        """(n, 2, 3): from each oxygen to its hydrogens. NaN for a water that does not hold two."""
        if self.frame.water.beads:
            raise WaterprintError("this water is beads with no hydrogens")
        hydrogens = self.frame.hydrogens
        first = hydrogens.start[self.rows]
        whole = hydrogens.start[self.rows + 1] - first == 2
        vectors = np.full((len(self), 2, 3), np.nan)
        vectors[whole] = hydrogens.vectors[first[whole, None] + np.arange(2)]
        return self.frame.lattice.rotated_back(vectors)

    @property
    def dipoles(self) -> Floats:
        """(n, 3): unit vectors along the sum of the two O–H vectors."""
        return unit_vectors(self.oh_vectors.sum(axis=1))

    @property
    def hydrogen_bonds(self) -> HydrogenBonds:
        """All those of the frame, as `n_hb` counts them."""
        limits = self.settings.hb_length, self.settings.hb_angle
        self.around.looked(self.settings.hb_length)
        return self.evaluator.shared(("bonds", limits), lambda: _frozen(self.around.hydrogen_bonds(*limits)))

    @property
    def network(self) -> Network:
        """The frame's hydrogen bonds with no direction or, between beads, the pairs within `ice_cutoff`."""
        limits = self.settings.hb_length, self.settings.hb_angle, self.settings.ice_cutoff
        self._followed(1)
        return self.evaluator.shared(("network", limits), lambda: Network.of(self.around, *limits))

    def rings(self, largest: int = USUAL_LARGEST) -> Rings:
        """All those of the frame, as `waterprint.rings` gives them."""
        self._followed(largest // 2)
        return self.evaluator.shared((self.network, "rings", largest), lambda: self.network.rings(largest))

    def cages(self, of_ice: bool = False) -> Cages:
        """All the frame's clathrate cages, or else those of ice."""
        self._followed(BONDS_ACROSS_CAGE)
        return self.evaluator.shared(
            (self.network, of_ice), lambda: Cages.of(self.rings(LARGEST_FACE), of_ice)
        )

    @property
    def soap(self) -> Floats:
        """(n, features): the SOAP vectors on the oxygens, at the run's settings."""
        return self.spectra(self.soap_form(0.0))

    @property
    def smooth_soap(self) -> Floats:
        """The same, with atoms fading out at the edge of the sphere. This form has a gradient."""
        return self.spectra(self.soap_form(self.settings.fade))

    @property
    def surface(self) -> "Surface | None":
        """The surface between the frame's water and its vapour, if there is one."""
        from .surface import find_surface  # brings in much of SciPy

        self.evaluator.borrowed = np.inf
        choices = self.settings.surface_width, self.settings.bulk_density
        return self.evaluator.shared(("surface", choices), lambda: find_surface(self.frame, *choices))

    @property
    def normals(self) -> Floats:
        """(n, 3): unit vectors toward the air, at the nearest point of the surface. NaN with no surface."""
        if (surface := self.surface) is None:
            return np.full((len(self), 3), np.nan)
        key = ("normals", self.settings.surface_width, self.settings.bulk_density)
        return self._shared(key, lambda: surface.normals(self.positions))

    def in_threads(
        self, kernel: Callable[[Indices, Values, dict[str, Accumulator]], object], smallest: int = 256
    ) -> Values:
        """Let threads call `kernel(rows, values, gradients)`, which fills a share of each wanted column."""
        values = {name: np.empty(len(self.rows)) for name in self.wanted}

        def share(part: slice) -> dict[str, Accumulator]:
            # The first share adds to the totals themselves, and the others follow in order.
            own = {
                name: Accumulator(
                    total.atoms,
                    None if total.weights is None else total.weights[part],
                    self._spatial_ranks(len(total.atoms))[0] if part.start else None,
                )
                for name, total in self.gradients.items()
            }
            kernel(self.rows[part], {name: column[part] for name, column in values.items()}, own)
            return own

        for place, own in enumerate(map_slices(share, len(self.rows), smallest)):
            for name, total in self.gradients.items():
                total.virial[:] += own[name].finish(
                    self._spatial_ranks(len(total.atoms))[1] if place else None
                )
        return values

    def _spatial_ranks(self, count: int) -> tuple[Indices, Indices]:
        """The rank in space of each row of a gradient, and the inverse."""

        def rank() -> tuple[Indices, Indices]:
            oxygens = self.around.oxygen_grid
            if count == len(oxygens):
                return oxygens.slots, oxygens.order
            hydrogens = self.around.species_grids[0]
            return (
                np.concatenate([oxygens.slots, len(oxygens) + hydrogens.slots]),
                np.concatenate([oxygens.order, len(oxygens) + hydrogens.order]),
            )

        return self.evaluator.shared(("ranks", count), rank)

    def soap_form(self, fade: float) -> Spectra:
        return Spectra(replace(self.settings.soap, centres="O"), fade)

    def spectra(self, form: Spectra) -> Floats:
        self.around.looked(form.soap.basis(form.fade).cutoff)
        return self._shared(form, lambda: form.vectors(self.around, self.rows))

    def _followed(self, bonds: int) -> None:
        self.around.looked(bonds * longest_bond(self.settings))

    def _shared(self, key: Hashable, make: Callable[[], Shared]) -> Shared:
        return self.evaluator.shared((key, self.rows.tobytes()), lambda: _frozen(make()))


def longest_bond(settings: Settings) -> float:
    """In the network of either molecules or beads, in Å."""
    return max(settings.hb_length, settings.ice_cutoff)


def _frozen(found: Shared) -> Shared:
    for array in [found] if isinstance(found, np.ndarray) else vars(found).values():
        if isinstance(array, np.ndarray):
            array.flags.writeable = False
    return found
