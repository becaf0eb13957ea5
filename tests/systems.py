"""Small frames of each awkward kind. Atoms come as O, H, H unless `scrambled`."""

from contextlib import closing
from functools import cache
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

import waterprint as wp
from waterprint.descriptors.families.soap_distance import ideal_ice
from waterprint.store.plan import Plan
from waterprint.store.recording import Recording

DATA = Path(__file__).parent / "data"


def of_molecules(molecules, cell, pbc=True):
    return wp.Frame(np.reshape(molecules, (-1, 3)), cell, ["O", "H", "H"] * len(molecules), pbc)


def molecules_of(frame):
    return frame.positions.reshape(-1, 3, 3)


@cache
def liquid():
    """216 whole molecules of TIP4P/2005 at 300 K."""
    rows = np.loadtxt(DATA / "liquid216.txt")
    return of_molecules(rows[1:].reshape(-1, 3, 3), rows[0])


def beads():
    return wp.Frame(liquid().positions[::3], liquid().cell, ["O"] * 216)


def ice():
    """Ice Ih, shaken a little."""
    frame = ideal_ice()
    noise = np.random.default_rng(1).normal(0, 0.05, frame.positions.shape)
    return wp.Frame(frame.positions + noise, frame.cell, frame.elements)


@cache
def lattice(name):
    """One unit cell from GenIce: Ih, Ic, II to VII, XII, XVII, sI, sII or sH."""
    rows = np.load(DATA / "lattices.npz")[name] / 1000
    return of_molecules(rows[3:].reshape(-1, 3, 3), rows[:3])


def slab():
    """The liquid with vacuum along z, and one molecule in the vapour."""
    molecules = molecules_of(liquid()).copy()
    molecules[0, :, 2] += 36 - molecules[0, 0, 2]
    return of_molecules(molecules, liquid().cell * [1, 1, 3])


def skewed():
    """The liquid sheared into a triclinic cell that lies along no axis."""
    shear = np.array([[1, 0, 0], [0.35, 1, 0], [-0.25, 0.3, 1]])
    molecules = molecules_of(liquid())
    molecules = molecules + molecules[:, :1] @ (shear - np.eye(3))
    turn = Rotation.from_rotvec([0.3, -1.1, 0.6]).as_matrix()
    return of_molecules(molecules @ turn, liquid().cell @ shear @ turn)


def thin():
    """A cell thinner than the cut-offs, in which each molecule is its own neighbour."""
    molecules = molecules_of(liquid())
    layer = molecules[(molecules[:, 0, 2] > 5) & (molecules[:, 0, 2] < 9)]
    return of_molecules(layer, [*np.diag(liquid().cell)[:2], 4.55])


def cluster():
    return of_molecules(
        molecules_of(liquid())[np.linalg.norm(liquid().positions[::3] - 9, axis=1) < 7], None, False
    )


def film():
    """Periodic along y and z only."""
    return of_molecules(molecules_of(liquid()), liquid().cell, [False, True, True])


PERIODIC = {"liquid": liquid, "ice": ice, "slab": slab, "skewed": skewed, "thin": thin}
ALL = PERIODIC | {"cluster": cluster, "film": film}


def scrambled(frame, seed=0):
    """The atoms shuffled and each moved to a random image; and for each row of the result, its row before."""
    random = np.random.default_rng(seed)
    order = random.permutation(len(frame))
    images = random.integers(-3, 4, (len(frame), 3)) * frame.pbc
    moved = wp.Frame(
        (frame.positions + images @ frame.cell)[order], frame.cell, frame.elements[order], frame.pbc
    )
    return moved, np.searchsorted(frame.water.oxygens, order[frame.elements[order] == "O"])


def write_run(path, frames, names, steps=1, interval=1.0, rows=None, **keywords):
    """A run of these frames, `steps` and `interval` ps apart. All have the first one's water."""
    rows = np.asarray(range(len(frames[0].water)) if rows is None else rows, np.intc)
    with closing(Recording(Plan.of(names, keywords), path, False, lambda _: None)) as recording:
        for index, frame in enumerate(frames):
            recording.describe(
                frames[0].moved(frame.positions, frame.cell, steps * index, interval * index), rows
            )
            recording.store()
    return path


def replicated(frame, copies):
    shifts = np.array(list(np.ndindex(*copies))) @ frame.cell
    positions = (frame.positions + shifts[:, None]).reshape(-1, 3)
    return wp.Frame(positions, frame.cell * np.array(copies)[:, None], np.tile(frame.elements, len(shifts)))
