"""Rips diagrams and persistence images. The peers start from the same array of oxygens."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from gudhi import SimplexTree
from gudhi.flag_filtration.edge_collapse import reduce_graph
from persim import PersistenceImager
from scipy.sparse import coo_matrix
from scipy.spatial import cKDTree

import waterprint as wp
from waterprint.arrays import Floats
from waterprint.postproc.topology import TopologySettings, diagrams, persistence_image

from .frames import afresh
from .measure import Row, compare

COLLAPSES = 3  # two or six are slower, and four no faster


def rows() -> Iterator[Row]:
    small, large, largest = (oxygens(copies) for copies in [(1, 1, 1), (2, 2, 2), (4, 4, 5)])
    yield rips(small)
    yield (reference := rips(large))
    row = rips(largest)
    growth = (row.ours / len(largest)) / (reference.ours / len(large))
    yield replace(
        row, note=f"our time for a molecule is {growth:.2f} times that at {len(large)}; at most 1.5"
    )
    yield from map(image, (small, large))


def oxygens(copies: tuple[int, int, int]) -> wp.Frame:
    """512 real oxygens, whose cell is wide enough for 8 Å, tiled and shaken to part the copies."""
    edges, *points = np.loadtxt(Path(__file__).parent.parent / "tests" / "data" / "oxygens512.txt")
    tiled = (np.array(points) + np.array(list(np.ndindex(copies)))[:, None] * edges).reshape(-1, 3)
    tiled += np.random.default_rng(0).normal(0, 0.05, tiled.shape)
    return wp.Frame(tiled % (edges * copies), edges * copies, ["O"] * len(tiled))


def rips(frame: wp.Frame) -> Row:
    return compare(
        "Rips diagrams, degrees 0–2, 8 Å",
        f"{len(frame)} molecules",
        lambda: diagrams(afresh(frame)).bars,
        "GUDHI, edge collapses and a simplex tree",
        lambda: gudhi_diagrams(frame.positions, np.diag(frame.cell)),
        same_diagrams,
        2,
    )


def gudhi_diagrams(points: Floats, edges: Floats) -> list[Floats]:
    count = len(points)
    pairs = cKDTree(points, boxsize=edges).query_pairs(8, output_type="ndarray")
    vectors = points[pairs[:, 0]] - points[pairs[:, 1]]
    lengths = np.linalg.norm(vectors - edges * np.rint(vectors / edges), axis=1)
    tree = SimplexTree()
    tree.insert_batch(np.arange(count)[None], np.zeros(count))
    tree.insert_edges_from_coo_matrix(reduce_graph(coo_matrix((lengths, pairs.T), (count, count)), COLLAPSES))
    tree.expansion(3)
    tree.compute_persistence(2, min_persistence=1e-9)
    return [tree.persistence_intervals_in_dimension(degree) for degree in range(3)]


def same_diagrams(ours: Sequence[Floats], theirs: Sequence[Floats]) -> bool:
    def ordered(bars: Floats) -> Floats:
        return bars[np.lexsort(bars.round(9).T)]

    return all(
        own.shape == other.shape and np.allclose(ordered(own), ordered(other), rtol=0, atol=1e-9)
        for own, other in zip(ours, theirs, strict=True)
    )


def image(frame: wp.Frame) -> Row:
    """On square pixels, the only ones that persim has."""
    loops = diagrams(frame)[1]
    loops = loops[np.isfinite(loops[:, 1])]
    settings = TopologySettings(birth=(2, 8.25), persistence=(0, 6.25))
    peer = PersistenceImager(
        settings.birth, settings.persistence, 0.125, kernel_params={"sigma": settings.sigma**2 * np.eye(2)}
    )
    return compare(
        "Persistence image, 50 × 50",
        f"{len(frame)} molecules, {len(loops)} loops",
        lambda: persistence_image(loops, 1, settings),
        "persim",
        lambda: peer.transform(loops),
        lambda ours, theirs: np.allclose(ours, theirs, rtol=0, atol=1e-9 * theirs.max()),
        20,
    )
