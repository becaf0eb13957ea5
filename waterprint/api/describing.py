"""Descriptors of one frame."""

from collections.abc import Iterable
from textwrap import indent
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Floats, Indices
from ..descriptors import soap
from ..descriptors.changes import States, keeps_state, with_changes
from ..descriptors.choices import Named, choose, listing
from ..descriptors.environment import Environment
from ..descriptors.evaluation import Evaluation, Mean
from ..descriptors.settings import default_settings
from ..readers.structures import load_structure
from ..system.cages import Cages
from ..system.frame import Frame
from ..system.neighbours import HydrogenBonds, Surroundings
from ..system.network import USUAL_LARGEST, Rings


def describe(
    system: Any,
    names: Named | Iterable[Named] | None = None,
    *,
    rows: ArrayLike | None = None,
    previous: Any = None,
    **settings: Any,
) -> dict[str, Floats]:
    """Compute descriptors for each water of a frame.

    Parameters
    ----------
    system : Frame, ase.Atoms or MDAnalysis.AtomGroup
        A group picks the waters whose oxygens it holds.
    names : list, optional
        Names from the list below, functions marked with `waterprint.descriptor`, or words such as
        "mine.py:d7" and "q6:q_neighbours=16". By default the first eight; beads have no n_hb.
    rows : array of indices or flags, optional
        The waters to describe. Their neighbours still come from the whole system.
    previous : optional
        The frame before, for a descriptor that compares frames. Without it, such a one is NaN.
    **settings
        Such as `lsi_cutoff=3.8` or `soap=Soap(sigma=1.0)`. Lengths are in Å and angles in degrees.

    Returns
    -------
    dict of (waters,) arrays
        By name, in the order of the oxygens. A value that does not exist is NaN.

    Examples
    --------
    >>> wp.describe(frame, ["q_tet", "lsi"], lsi_cutoff=3.8)["lsi"].mean()

    Notes
    -----
    The built-in descriptors are::

    """
    evaluation, group_rows = _evaluation(system, names, settings)
    picked = evaluation.around.checked_rows(group_rows, rows)
    if not keeps_state(evaluation.choices):
        return evaluation.values(picked)
    before = []
    if previous is not None:
        earlier = Evaluation(as_frame(previous)[0], evaluation.settings, evaluation.choices)
        before = [_states(earlier, earlier.around.checked_rows())]
    distinct, places = np.unique(picked, return_inverse=True)
    values = with_changes(evaluation.choices, before, _states(evaluation, distinct))
    return {name: column[places] for name, column in values.items()}


describe.__doc__ = (describe.__doc__ or "").rstrip(" ") + indent(listing(), " " * 8)


def gradients(
    system: Any, names: Named | Iterable[Named], *, rows: ArrayLike | None = None, **settings: Any
) -> dict[str, Mean]:
    """Compute each descriptor's mean over the waters, with the derivatives that a bias on it needs.

    s_k, d5, cn and the smooth forms have a gradient, and so has a descriptor of yours with a `pull_back`.

    Parameters
    ----------
    system, names, rows, **settings
        As for `describe`.

    Returns
    -------
    dict of Mean
        By name: the `value`, its `gradient` (atoms, 3) per Å, and its `virial` (3, 3), −Σ d ⊗ ∂s/∂d.

    Examples
    --------
    >>> forces = -kappa * wp.gradients(frame, ["q_tet_smooth"])["q_tet_smooth"].gradient
    """
    evaluation, group_rows = _evaluation(system, names, settings)
    picked = None if group_rows is None and rows is None else evaluation.around.checked_rows(group_rows, rows)
    return evaluation.means(picked, [choice.name for choice in evaluation.choices])


def hydrogen_bonds(system: Any, **settings: Any) -> HydrogenBonds:
    """List the hydrogen bonds between a frame's waters, which are those that `n_hb` counts.

    Parameters
    ----------
    system : Frame, ase.Atoms or MDAnalysis.Universe
    **settings
        `hb_length`, the longest O–O distance (3.5 Å), and `hb_angle`, the widest angle between the O–H bond
        and the line from the donor's oxygen to the acceptor's (30°).

    Returns
    -------
    HydrogenBonds
        With `donors` and `acceptors` (rows of the waters), `hydrogens`, `vectors` and image `shifts`,
        and the graphs `to_scipy()` and `to_networkx()`.

    Examples
    --------
    >>> graph = wp.hydrogen_bonds(frame).to_networkx()
    """
    chosen = default_settings().changed(settings)
    return Surroundings(as_frame(system)[0]).hydrogen_bonds(chosen.hb_length, chosen.hb_angle)


def rings(system: Any, largest: int = USUAL_LARGEST, **settings: Any) -> Rings:
    """Find the rings of the hydrogen-bond network: closed paths that have no shortcut through it.

    Directions are ignored (Franzblau, Phys. Rev. B 44, 4925, 1991). A ring closes in space, so a path around
    the periodic cell is none, and a thin cell has as many rings for each molecule as its replicas.

    Parameters
    ----------
    system : Frame, ase.Atoms or MDAnalysis.Universe
    largest : int
        The most waters in a ring, from 3 to 16.
    **settings
        `hb_length` and `hb_angle`. Beads are joined within `ice_cutoff` (3.5 Å).

    Returns
    -------
    Rings
        A sequence of arrays of water rows, in their order round each ring, with `sizes` and `positions(k)`.

    Examples
    --------
    >>> hexagons = [ring for ring in wp.rings(frame, largest=6) if len(ring) == 6]
    """
    return _environment(system, settings).rings(largest)


def cages(system: Any, **settings: Any) -> Cages:
    """Find the cages of clathrates, with their guests, and the hexagonal and double-diamond cages of ice.

    A clathrate cage is a closed polyhedron of rings of 4 to 6, in which three meet at each water. Those of
    ice are as in Haji-Akbari and Debenedetti, PNAS 112, 10582, 2015.

    Parameters
    ----------
    system, **settings
        As for `rings`.

    Returns
    -------
    Cages
        A sequence of arrays of water rows, with `kinds`, `counts`, `centres`, `guests` and `formula(k)`.

    Examples
    --------
    >>> wp.cages(hydrate).counts
    {'512': 16, '51264': 8}
    """
    env = _environment(system, settings)
    return env.cages() + env.cages(of_ice=True)


class Soap(soap.Soap):
    """The SOAP power spectrum of the water atoms around each molecule. Call it on a frame.

    p(n, n′, l) = π √(8 / (2l + 1)) Σ_m c(n, l, m) c′(n′, l, m), with DScribe's Gaussian-type radial basis
    and in DScribe's order (Bartók, Kondor and Csányi, Phys. Rev. B 87, 184115, 2013).

    Parameters
    ----------
    r_cut, sigma : float
        The reach of the radial basis, and the width of each atom's Gaussian, in Å.
    n_max, l_max : int
        The number of radial functions, and the highest degree of the spherical harmonics.
    centres : {"O", "molecule", "atoms"}
        "O" gives the oxygen's spectrum. "molecule" adds the mean of the two hydrogens' spectra and their
        absolute difference, and is NaN for a molecule that does not hold two. "atoms" sets the three
        atoms' spectra side by side, so it depends on which hydrogen is listed first.

    Examples
    --------
    >>> wp.Soap(sigma=1.0)(frame).shape
    (216, 1470)
    """

    def __call__(self, system: Any, rows: ArrayLike | None = None) -> Floats:
        """The (waters, features) vectors of a Frame, ASE Atoms or MDAnalysis AtomGroup, or of `rows`."""
        frame, group_rows = as_frame(system)
        around = Surroundings(frame)
        return soap.Spectra(self).vectors(around, around.checked_rows(group_rows, rows))


def as_frame(system: Any) -> tuple[Frame, Indices | None]:
    """A frame from whatever the public functions accept, and the rows of its water to report (None: all)."""
    if isinstance(system, Frame):
        return system, None
    from ..readers.objects import frame_from_object

    return frame_from_object(system)


def _evaluation(system: Any, names: Any, settings: dict[str, Any]) -> tuple[Evaluation, Indices | None]:
    frame, group_rows = as_frame(system)
    choices = choose(names, frame.water.beads and len(frame.water) > 0, load_structure)
    return Evaluation(frame, default_settings().changed(settings, load_structure), choices), group_rows


def _environment(system: Any, settings: dict[str, Any]) -> Environment:
    evaluation = _evaluation(system, [], settings)[0]
    return Environment(evaluation, evaluation.around.checked_rows(), evaluation.settings)


def _states(evaluation: Evaluation, rows: Indices) -> States:
    frame = evaluation.around.frame
    return States(frame.oxygen_ids(rows), evaluation.values(rows))
