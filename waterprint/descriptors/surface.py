"""The Willard–Chandler surface of a frame, and depths below it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage
from scipy.special import chdtrc

from .._kernels.field import interpolate
from .._kernels.tree import Tree
from ..arrays import Flags, Floats, components, unit_vectors
from ..bounds import checked
from ..errors import WaterprintError
from ..parallel.threads import map_slices
from ..system.frame import Frame
from ..system.lattice import Lattice
from .voxels import Field, Voxels

# In widths of the Gaussian.
SPACING = 0.5  # between nodes
MARGIN = 4.0  # of vacuum kept around the atoms
FACET = 0.4  # radius of the flat piece of surface that a crossing stands for

# Å. A large liquid always has a few cavities that dip below the level, but none as deeply as one this large.
SMALLEST_BUBBLE = 4.9  # its radius
# In bulk densities.
DENSEST_VAPOUR = 0.25
SURELY_FULL = 0.4  # the most that a grid of twice the spacing can show beside vapour

THINNEST_LIQUID = 0.01  # Å⁻³, about the critical density
WIDTHS, DENSITIES = (1.5, 10.0), (THINNEST_LIQUID, 0.2)
MOST_VOXELS = 1 << 29


@dataclass(frozen=True, eq=False)
class Surface:
    """Where the smoothed density is half the liquid's."""

    bulk_density: float  # Å⁻³
    width: float
    lattice: Lattice
    oxygens: Floats
    voxels: Voxels
    excess: Field  # the density of water and solutes, less the level
    water_lead: Field | None  # the water's density less the solutes'
    crossings: Tree  # of the surface with the grid's edges

    def depth(self, points: ArrayLike) -> Floats:
        """The distance to the surface in Å, positive in the liquid, for points of shape (n, 3)."""
        return self.depth_of_rotated(self._rotated(points))

    def normals(self, points: ArrayLike) -> Floats:
        """Unit vectors toward the air, at the surface's nearest point to each of the (n, 3) points."""
        rotated = self._rotated(points)
        inward = self.voxels.sample(self.excess, rotated + self.crossings.ways(rotated))[1]
        return self.lattice.rotated_back(-unit_vectors(inward))

    def depth_of_rotated(self, points: Floats) -> Floats:
        """As `depth`, for points along the axes of `Frame.rotated_positions`."""
        queries = np.ascontiguousarray(points)
        return np.concatenate(map_slices(lambda part: self._depth(queries[part]), len(queries), 1024))

    def _rotated(self, points: ArrayLike) -> Floats:
        queries = np.ascontiguousarray(points, float)
        if queries.shape[1:] != (3,) or not (np.abs(queries) < 1e9).all():
            raise WaterprintError("points must be finite, and of shape (n, 3)")
        return self.lattice.rotated(queries)

    def _depth(self, points: Floats) -> Floats:
        ways = self.crossings.ways(points)
        normals = self.voxels.sample(self.excess, points + ways)[1]
        whole = _dot(ways, ways)
        below = -_dot(ways, normals) / np.sqrt(_dot(normals, normals) + 1e-300)
        distances = np.sqrt(np.maximum(below**2, whole - (FACET * self.width) ** 2))
        # The facet tells the side best from close by, and the density from afar.
        near = whole < (SPACING * self.width) ** 2
        side = np.where(near, below, self.voxels.sample(self.excess, points)[0])
        return np.where(side > 0, distances, -distances)

    def mesh(self) -> tuple[Floats, NDArray[np.integer]]:
        """Vertices (n, 3) among the frame's own positions, and triangles that face the air."""
        from skimage.measure import marching_cubes

        voxels, first = self.voxels.centred_on(self.oxygens)
        excess = np.pad(np.roll(self.excess, -first, (0, 1, 2)), (0, 1), "wrap")
        places, faces, _, _ = marching_cubes(excess, 0, gradient_direction="ascent")
        faces = faces[_borders_water(self.water_lead, (places + first).T)[faces].all(axis=1)]
        used, corners = np.unique(faces, return_inverse=True)
        return self.lattice.rotated_back(voxels.points(places[used].T)), corners.reshape(-1, 3)


def find_surface(frame: Frame, width: float = 2.4, bulk_density: float | None = None) -> Surface | None:
    """The instantaneous surface between a frame's water and its vapour.

    It is where a sum of Gaussians on the atoms equals half the liquid's density (Willard and Chandler,
    J. Phys. Chem. B 114, 1954, 2010). Solutes count as filled space.

    Parameters
    ----------
    frame : Frame
    width : float
        The standard deviation of each Gaussian, in Å.
    bulk_density : float, optional
        In molecules per Å³; by default, that of this frame's liquid away from its surface.

    Returns
    -------
    Surface or None
        None if the water borders on no vapour.

    Examples
    --------
    >>> vertices, triangles = wp.find_surface(frame).mesh()
    """
    checked("the surface's width", width, *WIDTHS)
    if bulk_density is not None:
        checked("the bulk density", bulk_density, *DENSITIES)
    oxygens = frame.rotated_positions.take(frame.water.oxygens, axis=0)
    solutes = frame.rotated_positions.take(frame.water.other_heavy, axis=0)
    heavy = np.concatenate([oxygens, solutes]) if len(solutes) else oxygens
    if not len(oxygens) or _is_full(heavy, frame.lattice, width, bulk_density):
        return None
    voxels = _cover(heavy, frame.lattice, width)
    if voxels is None:
        return None

    atoms = np.concatenate([oxygens, frame.rotated_positions.take(frame.hydrogens.atoms, axis=0)])
    density = voxels.gaussians(atoms, width)
    density *= len(oxygens) / len(atoms)
    water_lead = None
    if len(solutes):
        filling = voxels.gaussians(solutes, width)
        water_lead = density - filling
        density += filling
    bulk = bulk_density or _liquid_density(density, water_lead)
    # A hollow sphere's centre keeps the share of each Gaussian that lies beyond its radius.
    vapour = bulk * min(chdtrc(3, (SMALLEST_BUBBLE / width) ** 2), DENSEST_VAPOUR)
    if bulk < THINNEST_LIQUID or density.min() >= vapour:
        return None

    density[_cavities(density < bulk / 2, density < vapour)] = bulk
    density -= bulk / 2
    places = _crossings(density)
    places = places[:, _borders_water(water_lead, places)]
    if not places.size:
        return None
    crossings = Tree(voxels.points(places), frame.lattice.vectors)
    return Surface(bulk, width, frame.lattice, oxygens, voxels, density, water_lead, crossings)


def _is_full(heavy: Floats, lattice: Lattice, width: float, bulk_density: float | None) -> bool:
    """Whether a coarse look already rules out any vapour."""
    volume = np.diagonal(lattice.vectors).prod()
    if not 0 < volume < len(heavy) / THINNEST_LIQUID:
        return False
    density = Voxels.whole(lattice, 2 * SPACING * width).gaussians(heavy, width)
    return density.min() > SURELY_FULL * (bulk_density or len(heavy) / volume)


def _cover(heavy: Floats, lattice: Lattice, width: float) -> Voxels | None:
    """The grid for these atoms, or None if they are all far apart."""
    voxels = Voxels.around(heavy, MARGIN * width, lattice, SPACING * width)
    if voxels.count > (1 << 21) + 200 * len(heavy):
        # Lone molecules and pairs make no surface, so a thin vapour need not keep its planes.
        offsets = lattice.grid(heavy).pairs(np.arange(len(heavy), dtype=np.intc), 4.0)[0]
        condensed = heavy[np.diff(offsets) >= 2]
        if not len(condensed):
            return None
        voxels = Voxels.around(condensed, MARGIN * width, lattice, SPACING * width)
    if voxels.count > MOST_VOXELS:
        raise WaterprintError(
            f"the surface needs a grid of {voxels.count:.2g} points, and the limit is {MOST_VOXELS:.2g}: "
            "give it a larger width, or a smaller system"
        )
    return voxels


def _liquid_density(density: Field, water_lead: Field | None) -> float:
    """The mean density over the most deeply buried part of the liquid."""
    nodes = (slice(None, None, round(1 / SPACING)),) * 3
    values = density[nodes].astype(float)
    watery = np.ones(values.shape, bool) if water_lead is None else water_lead[nodes] > 0
    if not watery.any():
        return 0.0
    # Weighted by mass, so that the amount of vacuum does not matter.
    inside = watery & (values > 0.6 * np.average(values[watery], weights=values[watery]))
    buried = ndimage.gaussian_filter(inside.astype(np.float32), 1.2, mode="wrap", radius=3)
    return float(values[buried > 0.98 * buried.max()].mean())


def _cavities(void: Flags, vapour: Flags) -> Flags:
    """The parts of the void that are connected to no vapour."""
    labels, count = ndimage.label(void)
    faces = np.hstack([labels.take([0, -1], axis).swapaxes(0, axis).reshape(2, -1) for axis in range(3)])
    joined = faces[:, faces.all(axis=0) & (faces[0] != faces[1])]
    bodies = components(count + 1, *joined)
    closed = ~np.isin(bodies, bodies[np.flatnonzero(np.bincount(labels[vapour]))])
    closed[0] = False
    return closed[labels]


def _crossings(field: Field) -> Floats:
    """The places where the field passes through zero along an edge of the grid."""
    inside = field > 0
    found = []
    for axis in range(3):
        nodes = np.array(np.unravel_index(np.flatnonzero(inside != np.roll(inside, -1, axis)), field.shape))
        step = np.eye(3, dtype=int)[:, [axis]]
        here, there = field[tuple(nodes)], field.take(np.ravel_multi_index(nodes + step, field.shape, "wrap"))
        found.append(nodes + step * (here / (here - there)))
    return np.hstack(found)


def _borders_water(water_lead: Field | None, places: Floats) -> Flags:
    """False for the places where the air meets a solute or the back of a wall."""
    if water_lead is None:
        return np.ones(places.shape[1], bool)
    return interpolate(water_lead, np.ascontiguousarray(places))[0] > 0


def _dot(first: Floats, second: Floats) -> Floats:
    return np.einsum("ij,ij->i", first, second)
