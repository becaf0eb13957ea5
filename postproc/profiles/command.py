"""`waterprint surface`, and the surface's part of the report."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from waterprint.commands.options import Descriptors, Output, Part, Where
from waterprint.errors import DamagedError, WaterprintError
from waterprint.outputs import output_file, output_folder
from waterprint.parallel.frames import Parallel
from waterprint.tables import write_csv

if TYPE_CHECKING:
    from waterprint.descriptors.surface import Surface
    from waterprint.store.run import Run

    from ..page import Section
    from .depth import DepthProfile

REPORT_FRAMES = 200


def surface(
    file: Path,
    /,
    *,
    output: Output = None,
    where: Where = None,
    part: Part = None,
    descriptors: Descriptors = (),
    bin_width: float = 0.25,
    max_depth: float = 20.0,
    max_frames: int = 1000,
    mesh_frame: int = -1,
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
    from waterprint.api import opening

    from .depth import depth_profile, surface_of

    folder = output or file.with_name(f"{file.stem}-surface")
    run = opening.open(file, where, part=part, descriptors=descriptors)
    with run.require_chosen_part(), output_folder(folder, "surface", [file]) as draft:
        if not -len(run) <= mesh_frame < len(run):
            raise WaterprintError(f"{file} has {len(run)} frames, so there is no frame {mesh_frame}")
        profile = depth_profile(run, bin_width, max_depth, max_frames, parallel)
        meshed = surface_of(run.frame(mesh_frame), run.settings)

        from ..plotting import save_figure
        from .figures import density_figure, descriptor_figure

        write_csv(draft / "profile.csv", _columns(profile))
        save_figure(density_figure(profile), draft / "density")
        if profile.descriptors:
            save_figure(descriptor_figure(profile), draft / "descriptors")
        print(_summary(profile))
        if meshed is None:
            print(
                f"Frame {mesh_frame} has no surface, so there is no mesh: choose another with --mesh-frame."
            )
        else:
            write_mesh(draft / "surface.obj", meshed)
    print(f"Results are in {folder}")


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


def sections(run: "Run") -> list["Section"]:
    """Empty if the run's first, middle and last frames have no surface, or it has no positions."""
    from ..page import Section
    from .depth import depth_profile, surface_of
    from .figures import density_figure, descriptor_figure

    if not (len(run) and run.has_positions):
        return []
    if not any(surface_of(run.frame(index), run.settings) for index in {0, len(run) // 2, len(run) - 1}):
        return []
    try:
        profile = depth_profile(run, max_frames=REPORT_FRAMES)
    except DamagedError:
        raise
    except WaterprintError as error:
        return [Section("Density below the surface", f"There is no profile, as {error}.")]
    found = [
        Section(
            "Density below the surface",
            "Depth is measured from each frame's own, rippled surface, so each peak is a layer of molecules. "
            f"Dotted lines bound the layers, and the band is one standard error. {_summary(profile)}",
            [density_figure(profile)],
        )
    ]
    if profile.descriptors:
        text = "Each descriptor's mean at each depth. Where it levels off, the surface is no longer felt."
        found.append(Section("Descriptors below the surface", text, [descriptor_figure(profile)]))
    return found


def _summary(profile: "DepthProfile") -> str:
    total = profile.frames + profile.frames_without
    return (
        f"{profile.frames} of the {total} frames examined have a surface. "
        f"The liquid below it has a density of {profile.bulk_density:.3f} g/cm³."
    )


def _columns(profile: "DepthProfile") -> dict[str, list[float]]:
    columns = {"depth": profile.depth.round(6), "molecules": profile.molecules}
    for name, curve in {"density": profile.density, **profile.descriptors}.items():
        columns |= {name: curve.value, f"{name}_error": curve.error}
    return {name: values.tolist() for name, values in columns.items()}
