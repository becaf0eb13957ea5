"""The SOAP power spectrum of the water atoms around each molecule."""

from dataclasses import dataclass, fields
from itertools import combinations_with_replacement, product

import numpy as np
from numpy.typing import ArrayLike

from .._kernels.soap import Expansion
from ..arrays import Floats, Indices
from ..bounds import bounded, check_bounds
from ..errors import WaterprintError
from ..parallel.threads import map_slices
from ..system.frame import Frame
from ..system.neighbours import Surroundings
from .contract import Setting
from .radial_basis import RadialBasis, radial_basis

CENTRES = {"O": ("O",), "molecule": ("O", "Hmean", "Hdiff"), "atoms": ("O", "H1", "H2")}


@dataclass(frozen=True, eq=False)
class Soap:
    """SOAP's settings, and its vectors for a `Frame`. `waterprint.Soap` documents them, and takes more."""

    r_cut: float = bounded(3.7, 1.1, 15.0)
    n_max: int = bounded(10, 1, 24)
    l_max: int = bounded(6, 0, 20)
    sigma: float = bounded(0.25, 0.02, 3.0)
    centres: str = "O"

    def __post_init__(self) -> None:
        check_bounds(self)
        if self.centres not in CENTRES:
            raise WaterprintError(f'centres must be "O", "molecule" or "atoms", not {self.centres!r}')

    def __call__(self, frame: Frame, rows: ArrayLike | None = None) -> Floats:
        around = Surroundings(frame)
        return Spectra(self).vectors(around, around.checked_rows(rows))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Soap) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash(tuple(vars(self).values()))

    def size(self, beads: bool = False) -> int:
        """The number of columns. Beads have only the OO block."""
        radial = self.n_max * (1 if beads else 2)
        return (self.l_max + 1) * radial * (radial + 1) // 2 * len(CENTRES[self.centres])

    def labels(self, beads: bool = False) -> list[str]:
        """A name for each column, such as "O:HO(l=2,n=1,n'=4)": the centre, the species, and n from 1."""
        radial = range(1, self.n_max + 1)
        return [
            f"{centre}:{one}{other}(l={l},n={n},n'={k})"
            for centre in CENTRES[self.centres]
            for one, other in combinations_with_replacement("O" if beads else "HO", 2)
            for l, n, k in product(range(self.l_max + 1), radial, radial)
            if one != other or k >= n
        ]

    def basis(self, fade: float = 0.0) -> RadialBasis:
        return radial_basis(self.r_cut, self.n_max, self.l_max, self.sigma, fade)


@dataclass(frozen=True)
class Spectra:
    """One form of SOAP: with atoms fading out over `fade` Å, and perhaps blind to the hydrogens."""

    soap: Soap
    fade: float = 0.0
    oxygens_only: bool = False

    def expansion(self, around: Surroundings) -> Expansion:
        """For one thread."""
        grids = [around.oxygen_grid] if self.oxygens_only else around.species_grids
        return Expansion(self.soap.basis(self.fade), grids)

    def vectors(self, around: Surroundings, rows: Indices, in_threads: bool = True) -> Floats:
        frame, centres = around.frame, around.oxygens[rows][:, None]
        whole = np.ones(len(rows), bool)
        if self.soap.centres != "O":
            if frame.water.beads:
                raise WaterprintError('a water bead has no hydrogens to centre SOAP on: use centres="O"')
            first = frame.hydrogens.start[rows]
            whole = frame.hydrogens.start[rows + 1] - first == 2
            centres = centres.repeat(3, axis=1)
            centres[whole, 1:] += frame.hydrogens.vectors.take(np.add.outer(first[whole], (0, 1)), axis=0)
        out = np.empty((len(rows), self.soap.size(frame.water.beads or self.oxygens_only)))
        own = self.expansion(around)

        def fill(part: slice) -> None:
            points = centres[part].reshape(-1, 1, 3) if self.soap.centres == "atoms" else centres[part]
            if len(points):
                expansion = self.expansion(around) if part.start else own
                expansion.spectra(points, out[part].reshape(len(points), -1))

        map_slices(fill, len(rows), 32 if in_threads else len(rows) + 1)
        out[~whole] = np.nan
        return out


SOAP_SETTINGS = tuple(
    Setting(f"soap_{setting.name}", setting.default, *setting.metadata.get("bounds", ()))
    for setting in fields(Soap)
)
