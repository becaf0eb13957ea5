"""`waterprint profile` and `waterprint surface`."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import numpy as np
from cyclopts import Parameter

from waterprint.commands.options import WHOLE, Descriptors, Output, Scope
from waterprint.errors import WaterprintError
from waterprint.outputs import output_file, output_folder
from waterprint.parallel.frames import Parallel

if TYPE_CHECKING:
    from waterprint.descriptors.surface import Surface


def profile(
    file: Path,
    /,
    *,
    along: str = "z",
    output: Output = None,
    descriptors: Descriptors = (),
    bin_width: float | None = None,
    limits: Annotated[tuple[float, float] | None, Parameter(negative=())] = None,
    centre: Annotated[tuple[float, float, float] | None, Parameter(negative=())] = None,
    centred: Annotated[bool, Parameter(negative=())] = False,
    scope: Scope = WHOLE,
    parallel: Parallel | None = None,
) -> None:
    """Profile the density, each descriptor and each class's share, as means and as maps against time.

    Parameters
    ----------
    file
        A run.
    along
        x, y or z; radius; xy, xz or yz for the distance from a line; or a descriptor, such as ice_distance.
    output
        The folder for the results; by default, the file's name with -profile.
    bin_width
        By default 0.5 Å for a distance, and otherwise a fortieth of the range.
    limits
        The lowest and the highest coordinate.
    centre
        Of a radius, in Å. By default each frame's centre of the water.
    centred
        Measure x, y or z from each frame's centre of the water.
    """
    from .analysis import run_profile

    folder = output or file.with_name(f"{file.stem}-profile")
    with scope.pooled(file, descriptors) as run, output_folder(folder, "profile", [file]) as draft:
        found = run_profile(
            run, along, bin_width=bin_width, limits=limits, centre=centre, centred=centred, parallel=parallel
        )
        found.page.write(draft)
    found.page.announce(folder)


def surface(
    file: Path,
    /,
    *,
    output: Output = None,
    descriptors: Descriptors = (),
    bin_width: float = 0.25,
    max_depth: float = 20.0,
    max_frames: int = 1000,
    mesh_frame: int = -1,
    scope: Scope = WHOLE,
    parallel: Parallel | None = None,
) -> None:
    """Profile the density and each descriptor against depth, and write the surface as a mesh.

    Parameters
    ----------
    file
        A run with positions.
    output
        The folder for the results; by default, the file's name with -surface.
    bin_width
        In Å.
    max_depth
        In Å.
    max_frames
        A longer run is sampled evenly.
    mesh_frame
        The frame whose surface is written, from 0; negative numbers count from the end.
    """
    from .depth import depth_profile, surface_of

    folder = output or file.with_name(f"{file.stem}-surface")
    with scope.pooled(file, descriptors) as run, output_folder(folder, "surface", [file]) as draft:
        if not -len(run) <= mesh_frame < len(run):
            raise WaterprintError(f"{file} has {len(run)} frames, so there is no frame {mesh_frame}")
        page = depth_profile(run, bin_width, max_depth, max_frames, parallel).page
        page.write(draft)
        if (meshed := surface_of(run.frame(mesh_frame), run.settings)) is None:
            print(
                f"Frame {mesh_frame} has no surface, so there is no mesh: choose another with --mesh-frame."
            )
        else:
            write_mesh(draft / "surface.obj", meshed)
    page.announce(folder)


def write_mesh(path: str | PathLike[str], surface: "Surface") -> None:
    """Write a surface as Wavefront OBJ triangles, which OVITO, VMD and Blender read.

    Parameters
    ----------
    path : str or Path
        An existing file that differs is kept as a backup.
    surface : Surface
        From `waterprint.find_surface`. Its vertices are in Å, among the frame's own positions.

    Examples
    --------
    >>> write_mesh("surface.obj", wp.find_surface(frame))
    """
    vertices, faces = surface.mesh()
    with output_file(path) as draft, draft.open("w") as file:
        np.savetxt(file, vertices, "v %.3f %.3f %.3f")
        np.savetxt(file, faces + 1, "f %d %d %d")
