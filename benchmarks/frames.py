"""Water of any size for the benchmarks."""

from pathlib import Path

import numpy as np

import waterprint as wp


def liquid(copies: int, vacuum: float = 0.0, seed: int = 0) -> wp.Frame:
    """216 × copies³ whole molecules as O, H, H: TIP4P/2005 tiled, each molecule shaken to part the copies."""
    rows = np.loadtxt(Path(__file__).parent.parent / "tests" / "data" / "liquid216.txt")
    shifts = np.array(list(np.ndindex(copies, copies, copies))) * rows[0]
    molecules = (rows[1:] + shifts[:, None]).reshape(-1, 3, 3)
    molecules += np.random.default_rng(seed).normal(0, 0.05, (len(molecules), 1, 3))
    cell = rows[0] * copies + [0, 0, vacuum]
    return wp.Frame(molecules.reshape(-1, 3), cell, np.tile(["O", "H", "H"], len(molecules)))


def afresh(frame: wp.Frame) -> wp.Frame:
    """The same atoms with nothing worked out yet, so that a timing includes finding the water."""
    return wp.Frame(frame.positions, frame.cell, frame.elements, frame.pbc)
