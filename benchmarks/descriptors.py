"""The descriptors and SOAP. Our side starts from bare arrays, so it includes finding the water."""

from collections.abc import Iterator
from itertools import combinations

import freud
import numpy as np
from ase import Atoms
from dscribe.descriptors import SOAP
from scipy.spatial import cKDTree

import waterprint as wp

from .frames import afresh, liquid
from .measure import Row, compare

SIX = ["q_tet", "s_k", "lsi", "d5", "cn", "n_hb"]


def rows() -> Iterator[Row]:
    freud.parallel.set_num_threads(1)
    for copies in (2, 4):
        frame = liquid(copies)
        yield from (soap(frame, sigma) for sigma in (0.25, 1.0))
        yield shells(frame)
        yield voronoi(frame, "bulk")
        yield voronoi(liquid(copies, vacuum=100.0), "slab")
        yield steinhardt(frame)


def size(frame: wp.Frame) -> str:
    return f"{len(frame) // 3} molecules"


def soap(frame: wp.Frame, sigma: float) -> Row:
    atoms = Atoms(frame.elements, frame.positions, cell=frame.cell, pbc=True)
    atoms.wrap()
    peer = SOAP(r_cut=3.7, n_max=10, l_max=6, sigma=sigma, species=["H", "O"], periodic=True)
    return compare(
        f"SOAP, σ {sigma:g}",
        size(frame),
        lambda: wp.Soap(sigma=sigma)(afresh(frame)),
        "DScribe",
        lambda: peer.create(atoms, atoms.positions[::3]),
        lambda ours, theirs: (
            np.linalg.norm(ours - theirs, axis=1) < 1e-5 * np.linalg.norm(theirs, axis=1)
        ).all(),
        5,
    )


def shells(frame: wp.Frame) -> Row:
    return compare(
        "Six neighbour descriptors",
        size(frame),
        lambda: wp.describe(afresh(frame), SIX),
        "SciPy and NumPy",
        lambda: shells_with_scipy(frame),
        lambda ours, theirs: all(np.allclose(ours[name], theirs[name], equal_nan=True) for name in SIX),
        4,
    )


def shells_with_scipy(frame: wp.Frame) -> dict[str, np.ndarray]:
    """Fully vectorised, and told the order of the atoms."""
    box, molecules = np.diag(frame.cell), frame.positions.reshape(-1, 3, 3)
    oxygens, count = molecules[:, 0] % box, len(molecules)

    def between(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        vectors = oxygens[second] - oxygens[first]
        return vectors - box * np.rint(vectors / box)

    tree = cKDTree(oxygens, boxsize=box)
    r, nearest = (array[:, 1:] for array in tree.query(oxygens, 13))
    units = between(np.arange(count)[:, None], nearest[:, :4]) / r[:, :4, None]
    cosines = np.stack(
        [np.einsum("ij,ij->i", units[:, a], units[:, b]) for a, b in combinations(range(4), 2)]
    )
    gaps, inside = np.diff(r), r[:, :-1] < 3.7
    first, second = tree.query_pairs(7.4, output_type="ndarray").T
    vectors = between(first, second)
    r2 = np.einsum("ij,ij->i", vectors, vectors)
    t = (r2 / 3.7**2) ** 2
    cube = t * t * t
    terms = (1 - cube) / (1 - cube * cube * t)
    close = r2 < 3.5**2
    arms = molecules[:, 1:] - molecules[:, :1]
    arms /= np.linalg.norm(arms, axis=2, keepdims=True)
    along = vectors[close] / np.sqrt(r2[close, None])
    bonds = sum(
        (sign * np.einsum("phx,px->ph", arms[donors[close]], along) > np.cos(np.pi / 6)).sum(axis=1)
        for sign, donors in ((1, first), (-1, second))
    )
    return {
        "q_tet": 1 - 3 / 8 * ((cosines + 1 / 3) ** 2).sum(axis=0),
        "s_k": 1 - r[:, :4].var(axis=1) / (3 * r[:, :4].mean(axis=1) ** 2),
        "lsi": gaps.var(axis=1, where=inside),
        "d5": r[:, 4],
        "cn": np.bincount(first, terms, count) + np.bincount(second, terms, count),
        "n_hb": np.bincount(first[close], bonds, count) + np.bincount(second[close], bonds, count),
    }


def voronoi(frame: wp.Frame, kind: str) -> Row:
    def with_freud() -> np.ndarray:
        box = freud.Box.from_matrix(frame.cell)
        return freud.locality.Voronoi().compute((box, box.wrap(frame.positions))).volumes

    def with_ovito() -> np.ndarray:
        data = DataCollection()
        data.create_cell(np.column_stack([frame.cell.T, np.zeros(3)]), pbc=(True, True, True))
        data.create_particles(count=len(frame)).create_property("Position", data=frame.positions)
        data.apply(VoronoiAnalysisModifier())
        return np.asarray(data.particles["Atomic Volume"])

    try:
        from ovito.data import DataCollection
        from ovito.modifiers import VoronoiAnalysisModifier

        peer, volumes, tolerance, target = "OVITO (Voro++)", with_ovito, 1e-5, 2.0
    except ImportError:  # it needs the system's graphics libraries, even with no screen
        peer, volumes, tolerance, target = "freud (Voro++), as OVITO cannot load", with_freud, 1e-3, 2.5
    return compare(
        f"rho_voro, {kind}",
        size(frame),
        lambda: wp.describe(afresh(frame), ["rho_voro"])["rho_voro"],
        peer,
        lambda: 1 / volumes().reshape(-1, 3).sum(axis=1),
        lambda ours, theirs: np.allclose(ours, theirs, rtol=tolerance),
        target,
    )


def steinhardt(frame: wp.Frame) -> Row:
    box = freud.Box.from_matrix(frame.cell)
    points = box.wrap(frame.positions[::3])
    return compare(
        "q4 and q6",
        size(frame),
        lambda: wp.describe(afresh(frame), ["q4", "q6"]),
        "freud",
        lambda: freud.order.Steinhardt([4, 6]).compute((box, points), {"num_neighbors": 4}).particle_order,
        # freud's single precision swaps the last neighbour of a few molecules.
        lambda ours, theirs: (
            np.isclose(np.stack([ours["q4"], ours["q6"]], 1), theirs, atol=1e-4).mean() > 0.999
        ),
        3,
    )
