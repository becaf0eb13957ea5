"""Reads stored trajectories into frames."""

from collections.abc import Iterator
from os import PathLike
from typing import Any
from warnings import warn

from ..frame import Frame


def read(trajectory: Any, topology: str | PathLike | None = None, **options: Any) -> Iterator[Frame]:
    """The frames of a run, one at a time. They share one `water`, so their rows match.

    trajectory: a file or a list of files, an MDAnalysis Universe, or one ASE Atoms or a list of them.
    topology: a file that names the atoms, where the trajectory's own labels and geometry do not do.
    options: start, stop, stride, cell, pbc, oxygen, hydrogen, length_unit and timestep; see `Reading`.

    Frames that are left out, because they are cut short or repeated, are reported as warnings.
    """
    from .options import Reading
    from .trajectory import Trajectory

    opened = Trajectory(trajectory, Reading(topology=topology, **options))  # type: ignore[arg-type]
    for note in opened.notes:
        warn(note, stacklevel=2)
    return iter(opened)
