"""Water of any size for the benchmarks."""

import subprocess
import sys
from pathlib import Path

import numpy as np

import waterprint as wp

DATA = Path(__file__).parent.parent / "tests" / "data"


def liquid(copies: int, vacuum: float = 0.0, seed: int = 0) -> wp.Frame:
    """216 × copies³ whole molecules as O, H, H: TIP4P/2005 tiled, each molecule shaken to part the copies."""
    rows = np.loadtxt(DATA / "liquid216.txt")
    shifts = np.array(list(np.ndindex(copies, copies, copies))) * rows[0]
    molecules = (rows[1:] + shifts[:, None]).reshape(-1, 3, 3)
    molecules += np.random.default_rng(seed).normal(0, 0.05, (len(molecules), 1, 3))
    cell = rows[0] * copies + [0, 0, vacuum]
    return wp.Frame(molecules.reshape(-1, 3), cell, np.tile(["O", "H", "H"], len(molecules)))


def crystal(name: str, copies: int) -> wp.Frame:
    """copies³ rectangular unit cells of Ih, Ic or sI, shaken."""
    rows = np.load(DATA / "lattices.npz")[name] / 1000
    molecules = (rows[3:] + (np.array(list(np.ndindex(*[copies] * 3))) @ rows[:3])[:, None]).reshape(-1, 3, 3)
    molecules += np.random.default_rng(0).normal(0, 0.05, (len(molecules), 1, 3))
    return wp.Frame(molecules.reshape(-1, 3), rows[:3] * copies, np.tile(["O", "H", "H"], len(molecules)))


def simulated(folder: Path) -> wp.Run:
    """301 frames of 512 SPC/E molecules, 0.02 ps apart."""
    options = "--model spce --equilibration 1 --duration 6 --interval 0.02 --descriptors q_tet --ranks 1"
    command = [sys.executable, "-m", "waterprint", "simulate", *options.split(), "-o", folder / "spce"]
    subprocess.run(command, check=True, capture_output=True)
    return wp.open(folder / "spce/run.h5md")


def afresh(frame: wp.Frame) -> wp.Frame:
    """The same atoms with nothing worked out yet, so that a timing includes finding the water."""
    return wp.Frame(frame.positions, frame.cell, frame.elements, frame.pbc)
