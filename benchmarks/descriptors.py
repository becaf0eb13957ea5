"""The descriptors and SOAP. Our side starts from bare arrays, so it includes finding the water."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import mdapy
import numpy as np
from ase import Atoms
from dscribe.descriptors import SOAP
from scipy.spatial import cKDTree
from sklearn.mixture import GaussianMixture
from sklearn.preprocessing import normalize

import waterprint as wp
from waterprint.descriptors.families.phase import shipped

from .frames import afresh, liquid
from .measure import Row, compare

SIX = ["q_tet", "s_k", "lsi", "d5", "cn", "n_hb"]


def rows() -> Iterator[Row]:
    for copies in (2, 4):
        frame = liquid(copies)
        yield from (soap(frame, sigma) for sigma in (0.25, 1.0))
        yield shells(frame)
        yield voronoi(frame, "bulk")
        yield voronoi(liquid(copies, vacuum=100.0), "slab")
        yield from (steinhardt(frame), chill_plus(frame), phase(frame))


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
        15,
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


def from_mdapy(frame: wp.Frame, every: int, method: str, columns: list[str], **options: Any) -> np.ndarray:
    system = mdapy.System(pos=frame.positions[::every] % np.diag(frame.cell), box=frame.cell.copy())
    getattr(system, method)(**options)
    return system.data[columns].to_numpy()


def voronoi(frame: wp.Frame, kind: str) -> Row:
    return compare(
        f"rho_voro, {kind}",
        size(frame),
        lambda: wp.describe(afresh(frame), ["rho_voro"])["rho_voro"],
        "mdapy",
        lambda: 1 / from_mdapy(frame, 1, "cal_voronoi_volume", ["volume"]).reshape(-1, 3).sum(axis=1),
        np.allclose,
        6,
    )


def oxygens_of(frame: wp.Frame) -> wp.Frame:
    """mdapy is given the oxygens alone, and so are we."""
    return wp.Frame(frame.positions[::3], frame.cell, np.full(len(frame) // 3, "mW"))


def steinhardt(frame: wp.Frame) -> Row:
    beads = oxygens_of(frame)
    return compare(
        "q4 and q6",
        size(frame),
        lambda: np.column_stack(list(wp.describe(afresh(beads), ["q4", "q6"]).values())),
        "mdapy",
        lambda: from_mdapy(beads, 1, "cal_steinhardt_bond_orientation", ["ql4", "ql6"], llist=[4, 6], nnn=4),
        np.allclose,
        4,
    )


def chill_plus(frame: wp.Frame) -> Row:
    beads = oxygens_of(frame)
    return compare(
        "CHILL+",
        size(frame),
        lambda: wp.describe(afresh(beads), ["ice"])["ice"],
        "mdapy",
        lambda: from_mdapy(beads, 1, "cal_chill_plus", ["chill_plus"])[:, 0],
        lambda ours, theirs: np.mean(ours == theirs) > 0.99,
        4,
    )


def phase(frame: wp.Frame) -> Row:
    """The peer has the shipped model's numbers. Its SOAP ends sharply, so a few labels differ."""
    model, beads = shipped("phase"), oxygens_of(frame)
    assert model.spectra is not None
    own, box = model.spectra.soap, np.diag(frame.cell)
    peer = SOAP(own.r_cut, own.n_max, own.l_max, own.sigma, species=["O"], periodic=True)
    clusters = GaussianMixture(len(model.means))
    clusters.means_, clusters.precisions_cholesky_ = model.means, model.whiteners
    clusters.weights_ = np.full(len(model.means), 1 / len(model.means))

    def theirs() -> np.ndarray:
        oxygens = beads.positions % box
        points = normalize(peer.create(Atoms(["O"] * len(beads), oxygens, cell=box, pbc=True))) @ model.axes
        nearest = cKDTree(oxygens, boxsize=box).query(oxygens, 5)[1]
        for _ in range(model.rounds):
            points[:, : model.averaged] = points[nearest, : model.averaged].mean(axis=1)
        return model.labels[clusters.predict(points)]

    return compare(
        "phase",
        size(frame),
        lambda: wp.describe(afresh(beads), ["phase"])["phase"],
        "DScribe and scikit-learn",
        theirs,
        lambda ours, theirs: np.mean(ours == theirs) > 0.99,
        10,
    )
