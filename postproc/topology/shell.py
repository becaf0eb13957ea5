"""The water around a solute, against regions of the same shape cut from the bulk.

A thin shell has fewer and shorter-lived features than the bulk, and a hole where the solute sits, whatever
its water does. Cutting the same shape from the bulk leaves only what the solute does to the network.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from waterprint._kernels.tree import Tree
from waterprint.api.opening import pooled
from waterprint.arrays import Flags, Floats, evenly_spaced
from waterprint.bounds import checked, chosen_frames
from waterprint.descriptors.surface import find_surface
from waterprint.errors import WaterprintError
from waterprint.homology.cloud import OPEN_SPACE, Cloud, images_between, in_one_cell
from waterprint.parallel.frames import Parallel
from waterprint.store.run import Run
from waterprint.system.frame import Frame
from waterprint.system.lattice import Lattice

from .runs import ALL_FRAMES, inside_window, measure_clouds
from .series import ImageSeries
from .settings import DEFAULTS, TopologySettings

RADIUS = 6.0  # Å; a small solute's first layer of water, and part of the second
LARGEST_RADIUS = 30.0  # Å
CONTACT = 4.5  # Å; waters nearer than this to an atom tell how near any comes
CONTACT_QUANTILE = 0.01
CONTACT_FRAMES = 50
PLACEMENTS = 500


@dataclass(frozen=True, eq=False)
class Region:
    """The space within `radius` of some `centres`, less the room that the heavy atoms of all solutes take.

    obstacles: for each element, its atoms (periodic in `lattice`) and how near an oxygen comes to one.
    """

    centres: Floats
    radius: float
    lattice: Lattice
    obstacles: list[tuple[Floats, float]]

    def holds(self, points: Floats) -> Flags:
        inside = np.isfinite(KDTree(self.centres).query(points, distance_upper_bound=self.radius)[0])
        for atoms, contact in self.obstacles:
            inside[inside] = _distances(points[inside], atoms, self.lattice) >= contact
        return inside

    def cut_from(self, frame: Frame, shift: Floats) -> Floats:
        """The oxygens, over all images, that the region holds after it is moved by `shift`."""
        low, high = self.centres.min(axis=0) - self.radius, self.centres.max(axis=0) + self.radius
        oxygens = frame.rotated_positions[frame.water.oxygens] - shift
        points = images_between(oxygens, frame.lattice, low, high)[0]
        return points[self.holds(points)]


def shell_images(
    run: Run | str | Path,
    radius: float = RADIUS,
    settings: TopologySettings = DEFAULTS,
    *,
    solute: Sequence[str] | Sequence[int] | None = None,
    bulk: Run | str | Path | None = None,
    frames: slice = ALL_FRAMES,
    seed: int = 0,
    keep: str | Path | None = None,
    parallel: Parallel | None = None,
) -> tuple[ImageSeries, ImageSeries]:
    """Compute the images of a solute's shell, and of bulk regions of the same shape.

    Both are cut out with open boundaries, and their `density` is their number of waters.

    Parameters
    ----------
    run, settings, frames, keep, parallel
        As for `run_images`.
    radius : float
        The shell holds the oxygens within this many Å of a heavy atom of the solute.
    solute : sequence of str or of int, optional
        Its elements, or its atoms' indices; by default, every heavy atom that is not water.
    bulk : Run, str or Path, optional
        A run of pure water to cut the regions from. By default they come from the same frames, at a random
        place where no water of the region lies within `radius` of any solute.
    seed : int
        Of those places.

    Returns
    -------
    shell, regions : ImageSeries

    Examples
    --------
    >>> comparison = compare_runs(shell_images("ion.h5md", 6.0, solute=["Na"]))
    """
    checked("the shell's radius", radius, 0.1, LARGEST_RADIUS)
    run, source = pooled(run), None if bulk is None else pooled(bulk)
    if run.where or (source is not None and source.where):
        raise WaterprintError("a shell holds all the water within its radius, so it takes no `where`")
    chosen = list(chosen_frames(len(run), frames))
    bulk_frames = chosen if source is None else chosen_frames(len(source), ALL_FRAMES)
    _solute_atoms(run.frame(chosen[0]), solute)
    contacts = _contact_distances([run.frame(k) for k in chosen[:: 1 + len(chosen) // CONTACT_FRAMES]])
    _require_bulk(source or run, bulk_frames[0], pure=source is not None)

    def region_in(frame: Frame) -> Region:
        points, vectors = frame.rotated_positions, frame.lattice.vectors
        centres = _solute_atoms(frame, solute)
        atoms = {element: _atoms_of(frame, element) for element in contacts}
        obstacles = [(points[own], contacts[element]) for element, own in atoms.items() if len(own)]
        return Region(
            in_one_cell(points[centres], vectors[vectors.any(axis=1)]), radius, frame.lattice, obstacles
        )

    def clouds(indices: list[int], in_bulk: bool) -> Iterator[Cloud]:
        for place, index in enumerate(indices):
            frame = run.frame(index)
            region, shift = region_in(frame), np.zeros(3)
            if in_bulk:
                frame = source.frame(place * len(source) // len(indices)) if source else frame
                shift = _clear_shift(region, frame, np.random.default_rng([seed, index]))
            points = region.cut_from(frame, shift)
            yield Cloud(points, OPEN_SPACE, len(points))

    def measured(name: str, indices: list[int], in_bulk: bool) -> ImageSeries:
        cut_out = replace(settings, periodic=False)
        return inside_window(
            measure_clouds(clouds(indices, in_bulk), run.steps[indices], name, cut_out, keep, parallel)
        )

    # A frame of a shorter bulk run serves once, since a repeat would count as new evidence.
    regions = measured(
        "bulk regions", [chosen[k] for k in evenly_spaced(len(chosen), len(bulk_frames))], True
    )
    return measured("shell", chosen, False), regions


def _atoms_of(frame: Frame, element: str) -> NDArray[np.intc]:
    heavy = frame.water.other_heavy
    return heavy[frame.elements[heavy] == element]


def _solute_atoms(frame: Frame, solute: Sequence[str] | Sequence[int] | None) -> NDArray[np.intc]:
    heavy = frame.water.other_heavy
    if not len(heavy):
        raise WaterprintError("the run has no solute: all its heavy atoms are water")
    if solute is None:
        return heavy
    wanted = np.atleast_1d(solute)
    elements = frame.elements[heavy]
    by_element = wanted.dtype.kind == "U"
    atoms = heavy[np.isin(elements if by_element else heavy, wanted)]
    if not len(atoms) or (by_element and not np.isin(wanted, [*elements, "H"]).all()):
        raise WaterprintError(
            f"the solute {' '.join(map(str, wanted[:10]))} is not among the heavy atoms beside the water, "
            f"whose elements are {' '.join(np.unique(elements))}"
        )
    return atoms


def _contact_distances(frames: list[Frame]) -> dict[str, float]:
    """For each element of the solutes, the distance within which hardly any oxygen comes."""
    contacts = {}
    for element in np.unique(np.concatenate([frame.elements[frame.water.other_heavy] for frame in frames])):
        holding = (frame for frame in frames if len(_atoms_of(frame, element)))
        distances = np.concatenate([_distances_to(frame, element) for frame in holding])
        touching = distances[distances < CONTACT]
        contacts[element] = float(np.quantile(touching, CONTACT_QUANTILE)) if len(touching) else CONTACT
    return contacts


def _distances_to(frame: Frame, element: str) -> Floats:
    points = frame.rotated_positions
    return _distances(points[frame.water.oxygens], points[_atoms_of(frame, element)], frame.lattice)


def _require_bulk(run: Run, index: int, pure: bool) -> None:
    frame = run.frame(index)
    if pure and len(frame.water.other_heavy):
        raise WaterprintError(f"{run.path} holds solutes: bulk must be a run of pure water")
    if not frame.pbc.all() or find_surface(frame) is not None:
        raise WaterprintError(
            f"{run.path} has a surface, so a region placed at random may miss the liquid: "
            "give a periodic run of pure water as bulk"
        )


def _clear_shift(region: Region, frame: Frame, random: np.random.Generator) -> Floats:
    """A random move that takes all of the region a radius away from the frame's solutes."""
    shifts = random.random((PLACEMENTS, 3)) @ frame.lattice.vectors
    if not len(solutes := frame.water.other_heavy):
        return shifts[0]
    tree = Tree(frame.rotated_positions[solutes], frame.lattice.vectors)
    distances = np.empty(len(region.centres))
    for shift in shifts:
        tree.distances(region.centres + shift, distances)
        if distances.min() >= 2 * region.radius:
            return shift
    raise WaterprintError(
        f"at step {frame.step} the cell has no room for a copy of the shell that is {region.radius:g} Å "
        "clear of every solute: give a run of pure water as bulk"
    )


def _distances(points: Floats, atoms: Floats, lattice: Lattice) -> Floats:
    """From each point to the nearest image of any of the atoms."""
    distances = np.empty(len(points))
    Tree(atoms, lattice.vectors).distances(points, distances)
    return distances
