"""What a profile runs along: each water's coordinate, and the volume of each bin."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from waterprint.arrays import Floats
from waterprint.descriptors.choices import Choice
from waterprint.descriptors.columns import Column
from waterprint.descriptors.environment import Environment
from waterprint.descriptors.voxels import Voxels
from waterprint.errors import WaterprintError
from waterprint.store.run import Run
from waterprint.system.frame import Frame

from ..curves import bin_of, counted
from ..streaming import Molecules

RADII = {"radius": "xyz", "r": "xyz", "xy": "xy", "xz": "xz", "yz": "yz"}
PROBES_PER_WATER, FEWEST_PROBES, MOST_PROBES = 8, 10_000, 200_000
PROBE_SPACING, CLOSE = 1.2, 6.0  # Å


class Axis(Protocol):
    @property
    def column(self) -> Column: ...
    @property
    def has_volumes(self) -> bool: ...
    def coordinates(self, molecules: Molecules) -> Floats: ...
    def volumes(self, molecules: Molecules, edges: Floats) -> Floats: ...
    def limits(self, molecules: Molecules) -> tuple[float, float] | None:
        """Where the coordinate ends, if the cell decides that."""


def axis_of(run: Run, along: str, centre: tuple[float, ...] | None, centred: bool) -> Axis:
    is_named = isinstance(along, str)
    if is_named and along in RADII:
        return Radius(
            RADII[along],
            centre,
            bool(run.header.pbc[["xyz".index(a) for a in "xyz" if a not in RADII[along]]].all()),
        )
    if centre is not None:
        raise WaterprintError("a centre goes with a radius: profile along radius, xy, xz or yz")
    if is_named and along in ("x", "y", "z"):
        place = "xyz".index(along)
        return Height(place, centred, bool(np.delete(run.header.pbc, place).all()))
    if centred:
        raise WaterprintError("only a profile along x, y or z can be centred on the water")
    column = run.column(along)
    return Along(column, run.choice(column.name) if run.has_positions else None)


def water_centre(frame: Frame) -> Floats:
    """The mean of the oxygens. Along a periodic axis it is the mean around that circle (Bai and Breen)."""
    oxygens = frame.positions[frame.water.oxygens]
    if not len(oxygens):
        return frame.origin
    turns = np.angle(np.exp(2j * np.pi * oxygens @ frame.duals.T).sum(axis=0)) / (2 * np.pi)
    guess = turns @ frame.cell
    return guess + _from(guess, oxygens, frame).mean(axis=0)


def _from(centre: Floats, points: Floats, frame: Frame) -> Floats:
    vectors = points - centre
    return vectors - np.rint(vectors @ frame.duals.T) @ frame.cell


def _oxygens(molecules: Molecules) -> Floats:
    return molecules.frame.positions[molecules.frame.water.oxygens[molecules.rows]]


@dataclass(frozen=True)
class Height:
    """Perpendicular to the plane of the other two cell vectors, so that every bin is a whole slice."""

    place: int
    centred: bool
    has_volumes: bool

    @property
    def column(self) -> Column:
        return Column("xyz"[self.place], unit="Å", symbol="xyz"[self.place], is_place=True)

    def coordinates(self, molecules: Molecules) -> Floats:
        frame, normal = molecules.frame, self._normal(molecules.frame)
        if self.centred:
            return _from(water_centre(frame), _oxygens(molecules), frame) @ normal
        return frame.wrapped(_oxygens(molecules)) @ normal

    def limits(self, molecules: Molecules) -> tuple[float, float] | None:
        frame, normal = molecules.frame, self._normal(molecules.frame)
        width = frame.cell[self.place] @ normal
        low = -width / 2 if self.centred else frame.origin @ normal
        return (float(low), float(low + width)) if frame.pbc[self.place] else None

    def volumes(self, molecules: Molecules, edges: Floats) -> Floats:
        area = np.linalg.norm(np.cross(*np.delete(molecules.frame.cell, self.place, axis=0)))
        return area * np.diff(edges.clip(*self.limits(molecules) or (-np.inf, np.inf)))

    def _normal(self, frame: Frame) -> Floats:
        if frame.pbc[self.place]:
            normal = frame.duals[self.place]
        else:
            normal = np.eye(3)[self.place] - frame.cell[:, self.place] @ frame.duals
        return normal / np.linalg.norm(normal)


@dataclass(frozen=True)
class Radius:
    """From a point or, with two `axes`, from a line along the third cell vector."""

    axes: str
    centre: tuple[float, ...] | None
    has_volumes: bool

    @property
    def column(self) -> Column:
        return Column("radius", unit="Å", symbol="r", is_place=True)

    def coordinates(self, molecules: Molecules) -> Floats:
        frame = molecules.frame
        centre = water_centre(frame) if self.centre is None else np.array(self.centre)
        vectors = _from(centre, _oxygens(molecules), frame)
        if len(self.axes) == 2:
            line = self._line(frame) / np.linalg.norm(self._line(frame))
            vectors -= np.outer(vectors @ line, line)
        return np.linalg.norm(vectors, axis=1)

    def limits(self, molecules: Molecules) -> tuple[float, float] | None:
        """Beyond half the cell's width, a shell would meet its own image."""
        longest = np.linalg.norm(
            molecules.frame.duals[["xyz".index(axis) for axis in self.axes]], axis=1
        ).max()
        return (0.0, 0.5 / longest) if longest else None

    def volumes(self, molecules: Molecules, edges: Floats) -> Floats:
        radii = edges.clip(*self.limits(molecules) or (0, np.inf))
        if len(self.axes) == 3:
            return 4 / 3 * np.pi * np.diff(radii**3)
        return np.pi * np.diff(radii**2) * np.linalg.norm(self._line(molecules.frame))

    def _line(self, frame: Frame) -> Floats:
        (place,) = (place for place, axis in enumerate("xyz") if axis not in self.axes)
        return frame.cell[place] if frame.pbc[place] else np.eye(3)[place]


@dataclass(frozen=True)
class Along:
    """Any descriptor. Only a distance that every point has gives its bins a volume."""

    column: Column
    choice: Choice | None

    @property
    def has_volumes(self) -> bool:
        return bool(self.choice and self.choice.descriptor.at_points)

    def coordinates(self, molecules: Molecules) -> Floats:
        return molecules.values[self.column.name]

    def limits(self, molecules: Molecules) -> None:
        return None

    def volumes(self, molecules: Molecules, edges: Floats) -> Floats:
        """Random points measure them, whatever their shape."""
        assert self.choice and self.choice.descriptor.at_points
        frame = molecules.frame
        heavy = frame.rotated_positions[np.concatenate([frame.water.oxygens, frame.water.other_heavy])]
        at_points, bins = self.choice.descriptor.at_points, len(edges) - 1
        env = Environment(molecules.evaluation, molecules.rows, self.choice.applied_to(molecules.settings))
        random = np.random.default_rng(abs(frame.step or 0))

        def probed(voxels: Voxels, count: int) -> tuple[Floats, NDArray[np.intp]]:
            points = np.ascontiguousarray(voxels.points(random.uniform(0, voxels.shape, (count, 3)).T))
            return points, bin_of(at_points(env, points), edges)

        # Most bins lie close to the atoms, and probes in the vacuum beyond would be wasted.
        margins = CLOSE, max(np.abs(edges).max(), CLOSE)
        near, far = (Voxels.around(heavy, margin, frame.lattice, PROBE_SPACING) for margin in margins)
        if far.count > near.count:
            points, places = probed(far, FEWEST_PROBES // 5)
            near = near if near.places(points[places < bins])[1].all() else far
        count = int(np.clip(PROBES_PER_WATER * len(frame.water), FEWEST_PROBES, MOST_PROBES))
        return counted(probed(near, count)[1], bins) * (near.count * near.volume / count)
