"""The persistence diagrams of one frame."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from waterprint.api.describing import as_frame
from waterprint.homology.cloud import Cloud
from waterprint.homology.diagrams import Diagrams, cloud_diagrams, threshold_of


def diagrams(
    frame: Any, threshold: float | None = None, periodic: bool = True, complex: str = "rips"
) -> Diagrams:
    """Compute the persistence diagrams of the water oxygens, over Z/2, in degrees 0 to 2.

    A periodic axis that is too narrow is replicated: up to three thresholds for the Rips complex, and two for
    the alpha complex. The result is then the exact diagram of that supercell, in which each local feature
    appears `copies` times. A warning tells of loops or voids that the threshold cuts off.

    Parameters
    ----------
    frame : Frame, ase.Atoms or MDAnalysis.AtomGroup
    threshold : float, optional
        The longest edge (8 Å) or, in the alpha complex, the widest empty sphere (10 Å).
    periodic : bool
        False takes the oxygens of one cell, with a slab or droplet whole, and ignores their images.
    complex : {"rips", "alpha"}
        The alpha complex's values are diameters, 2√(GUDHI's value).

    Returns
    -------
    Diagrams
        For each degree, a (bars, 2) array of births and deaths in Å, with each bar's molecules and place.

    Examples
    --------
    >>> components, loops, voids = diagrams(frame)
    >>> centres = diagrams(frame, complex="alpha").places[2]
    """
    own, rows = as_frame(frame)
    found = cloud_diagrams(Cloud.of(own, rows, periodic), threshold, complex, located=True)
    _, loops, voids = found.cut_off
    if loops or voids:
        warnings.warn(
            f"{loops} loops and {voids} voids outlive the threshold of {threshold_of(complex, threshold):g} "
            "Å, so they die at inf and stay out of images: raise it to include them",
            stacklevel=2,
        )
    found = replace(found, places=tuple(map(own.wrapped, found.places)))
    if rows is None:
        return found
    rows = np.append(rows, np.intc(-1))
    return replace(
        found,
        at_birth=tuple(rows[own] for own in found.at_birth),
        at_death=tuple(rows[own] for own in found.at_death),
    )
