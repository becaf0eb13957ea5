"""The descriptors the slow, plain way, and from other programs. Frames list atoms as O, H, H, whole."""

from itertools import combinations, product

import freud
import numpy as np
from ase import Atoms
from dscribe.descriptors import SOAP


def shifts(frame, reach):
    """Enough lattice vectors to bring every image within reach of atoms that lie in or near the cell."""
    if not frame.pbc.any():
        return np.zeros((1, 3))
    counts = np.ceil(reach * np.linalg.norm(np.linalg.inv(frame.cell), axis=0) + 0.3).astype(int) * frame.pbc
    return np.array(list(product(*(range(-count, count + 1) for count in counts)))) @ frame.cell


def neighbours(frame, reach=20.0):
    """For each oxygen: the vectors to the nearest 150 others and images, their lengths, and their rows."""
    oxygens = frame.positions[frame.elements == "O"]
    images = (oxygens + shifts(frame, reach)[:, None]).reshape(-1, 3)
    for centre in oxygens:
        lengths = np.linalg.norm(images - centre, axis=1)
        order = np.argpartition(lengths, min(151, len(lengths) - 1))[:151]
        order = order[np.argsort(lengths[order])][1:]
        yield images[order] - centre, lengths[order], order % len(oxygens)


def shell_descriptors(frame, lsi_cutoff=3.7, cn_radius=3.7, hb_length=3.5, hb_angle=30.0):
    molecules = frame.positions.reshape(-1, 3, 3)
    arms = molecules[:, 1:] - molecules[:, :1]
    arms = arms / np.linalg.norm(arms, axis=2, keepdims=True)
    rows = []
    for row, (vectors, r, others) in enumerate(neighbours(frame)):
        units = vectors / r[:, None]
        gaps = np.diff(r[: np.sum(r < lsi_cutoff) + 1])
        s = r[r < 2 * cn_radius] / cn_radius
        donated = np.degrees(np.arccos(units @ arms[row].T)) < hb_angle
        accepted = np.degrees(np.arccos(-np.einsum("kx,khx->kh", units, arms[others]))) < hb_angle
        bonds = (donated.sum(axis=1) + accepted.sum(axis=1)) * (r < hb_length)
        rows.append(
            {
                "q_tet": 1 - 3 / 8 * sum((a @ b + 1 / 3) ** 2 for a, b in combinations(units[:4], 2)),
                "s_k": 1 - np.sum((r[:4] - r[:4].mean()) ** 2 / (4 * r[:4].mean() ** 2)) / 3,
                "lsi": gaps.var() if len(gaps) else np.nan,
                "d5": r[4],
                "cn": np.sum((1 - s**12) / (1 - s**28)),
                "n_hb": bonds.sum(),
                "zeta": r[bonds == 0].min() - r[bonds > 0].max() if bonds.any() else np.nan,
            }
        )
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def in_freud(frame, atoms=slice(None)):
    """freud wants the cell in LAMMPS's orientation, centred on the origin."""
    turn, triangle = np.linalg.qr(frame.cell.T)
    signs = np.sign(np.diag(triangle))
    box = freud.Box.from_matrix(triangle * signs[:, None])
    return box, box.wrap(frame.positions[atoms] @ (turn * signs))


def voronoi_volumes(frame):
    return freud.locality.Voronoi().compute(in_freud(frame)).volumes


def dscribe_soap(frame, centres, r_cut=3.7, n_max=10, l_max=6, sigma=0.25):
    atoms = Atoms(frame.elements, frame.positions, cell=frame.cell, pbc=frame.pbc)
    atoms.wrap()
    species = sorted(set(frame.elements))
    soap = SOAP(r_cut=r_cut, n_max=n_max, l_max=l_max, sigma=sigma, species=species, periodic=frame.pbc.any())
    return soap.create(atoms, atoms.positions[centres])
