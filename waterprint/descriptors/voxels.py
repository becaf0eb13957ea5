"""A grid over the occupied part of any cell, and sums of Gaussians on it."""

from dataclasses import dataclass, replace
from math import prod

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from .._kernels.field import deposit, interpolate
from ..arrays import Flags, Floats
from ..parallel.threads import thread_count
from ..system.lattice import Lattice

Field = NDArray[np.float32]
Planes = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Voxels:
    """Nodes along the cell's vectors, with the planes that lie deep in a vacuum left out.

    The planes that remain are stacked into one periodic array. Only vacuum meets at its seams, so it
    can be smoothed as if it were the cell. A *place* is a fractional index into that array; places are
    (3, n), and points are (n, 3) in the lattice's rotated frame.
    """

    steps: Floats  # between nodes, as rows; lower triangular
    periods: tuple[int, ...]  # planes in the whole cell; 0 along an open axis
    planes: tuple[Planes, ...]  # those kept, in ascending order

    @classmethod
    def whole(cls, lattice: Lattice, spacing: float) -> "Voxels":
        """Every plane of a fully periodic cell."""
        steps, periods = _divide(lattice, spacing)
        return cls(steps, periods, tuple(np.arange(period) for period in periods))

    @classmethod
    def around(cls, points: Floats, margin: float, lattice: Lattice, spacing: float) -> "Voxels":
        """The planes that lie within `margin` of a point."""
        steps, periods = _divide(lattice, spacing)
        inverse = np.linalg.inv(steps).T
        reaches = np.ceil(margin * np.linalg.norm(inverse, axis=1)).astype(int)
        return cls(steps, periods, tuple(map(_planes_near, inverse @ points.T, reaches, periods)))

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.planes))

    @property
    def count(self) -> int:
        return prod(self.shape)

    @property
    def volume(self) -> float:
        """Of one voxel."""
        return float(np.diagonal(self.steps).prod())

    def places(self, points: Floats) -> tuple[Floats, Flags]:
        """Where the points lie in the array, and whether each lies in it at all."""
        places = np.linalg.inv(self.steps).T @ points.T
        kept = np.ones(len(points), bool)
        for place, planes, period in zip(places, self.planes, self.periods, strict=True):
            if period:
                place -= period * np.floor(place / period)
            if len(planes) != period:
                below = np.minimum(np.floor(place), period - 1 if period else np.inf)
                index = np.searchsorted(planes[:-1], below)
                kept &= planes[index] == below
                place += index - below
        return places, kept

    def points(self, places: Floats) -> Floats:
        unstacked = []
        for place, planes in zip(places, self.planes, strict=True):
            index = np.minimum(place.astype(int), len(planes) - 1)
            unstacked.append(planes[index] + (place - index))
        return np.column_stack(unstacked) @ self.steps

    def centred_on(self, points: Floats) -> tuple["Voxels", Planes]:
        """The same planes in the image of the cell that holds the points, and the old index of its first."""
        places = np.linalg.inv(self.steps).T @ points.T
        starts = np.rint((places.min(axis=1) + places.max(axis=1) - self.periods) / 2).astype(np.int64)
        moved = [
            (planes - start) % period + start if period else planes
            for planes, start, period in zip(self.planes, starts, self.periods, strict=True)
        ]
        return replace(self, planes=tuple(map(np.sort, moved))), np.array([*map(np.argmin, moved)])

    def gaussians(self, centres: Floats, width: float) -> Field:
        """The sum of a normalised Gaussian on each centre, at the nodes, in Å⁻³."""
        places, kept = self.places(centres)
        counts = deposit(places if kept.all() else places.compress(kept, axis=1), self.shape)
        workers = thread_count() if self.count > 1 << 19 else 1
        waves = fft.rfftn(counts, workers=workers)
        waves *= self._filter(width)
        return fft.irfftn(waves, self.shape, overwrite_x=True, workers=workers)

    def sample(self, field: Field, points: Floats) -> tuple[Floats, Floats]:
        """A field's values and gradients at the points; both are zero in the vacuum that was left out."""
        places, kept = self.places(points)
        values, gradients = interpolate(field, places)
        return values * kept, (np.linalg.inv(self.steps) @ gradients * kept).T

    def _filter(self, width: float) -> Field:
        """The Gaussian's transform, over that of the spline which deposited the centres."""
        nx, ny, nz = self.shape
        cycles = np.ix_(fft.fftfreq(nx), fft.fftfreq(ny), fft.rfftfreq(nz))
        scale = 2 * np.pi * width * np.linalg.inv(self.steps)
        metric = scale.T @ scale
        x, y, z = (
            -0.5 * metric[axis, axis] * along**2 - 3 * np.log(np.sinc(along))
            for axis, along in enumerate(cycles)
        )
        # Summed from planes, so that only two operations run over the whole array.
        xy = x + y - metric[0, 1] * cycles[0] * cycles[1] - np.log(self.volume)
        xz = z - metric[0, 2] * cycles[0] * cycles[2]
        yz = -metric[1, 2] * cycles[1] * cycles[2]
        exponent = xy.astype(np.float32) + xz.astype(np.float32)
        exponent += yz.astype(np.float32)
        return np.exp(exponent, out=exponent)


def _divide(lattice: Lattice, spacing: float) -> tuple[Floats, tuple[int, ...]]:
    steps, periods = spacing * np.eye(3), [0, 0, 0]
    for axis, vector in enumerate(lattice.vectors):
        if vector.any():
            periods[axis] = fft.next_fast_len(int(np.ceil(np.linalg.norm(vector) / spacing)), real=True)
            steps[axis] = vector / periods[axis]
    return steps, tuple(periods)


def _planes_near(places: Floats, reach: int, period: int) -> Planes:
    def wrapped(planes: Planes) -> Planes:
        return np.unique(planes % period if period else planes)

    occupied = np.unique(np.rint(places).astype(np.int64))
    planes = wrapped(occupied[:, None] + np.arange(-reach, reach + 1))
    while missing := fft.next_fast_len(len(planes), real=True) - len(planes):
        planes = np.union1d(planes, np.setdiff1d(wrapped(planes + 1), planes)[:missing])
    return planes
