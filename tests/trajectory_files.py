"""A small run whose truth is known, and that run written out as other programs write it."""

import struct

import numpy as np
from scipy.spatial.transform import Rotation

import waterprint as wp

BOX = np.diag([12.4, 12.4, 12.4])
TILTED = np.array([[12.4, 0, 0], [-4.0, 12.4, 0], [3.0, -5.0, 12.4]])
MOLECULE = np.array([[0, 0, 0], [0.757, 0, 0.586], [-0.757, 0, 0.586]])


def make_run(count=4, cell=BOX, seed=0, sites=(), side=4):
    """Frames of side³ waters in a cell that grows. `sites` are further places in the molecule's own frame."""
    random = np.random.default_rng(seed)
    grid = (np.indices((side,) * 3).reshape(3, -1).T + 0.5) / side
    molecule = np.vstack([MOLECULE, *sites])
    elements = (["O", "H", "H"] + ["M"] * len(sites)) * len(grid)
    frames = []
    for index in range(count):
        own_cell = cell * (1 + 0.002 * (index % 20))
        centres = grid @ own_cell + random.uniform(-0.15, 0.15, grid.shape)
        turns = Rotation.from_rotvec(random.uniform(-0.4, 0.4, grid.shape)).as_matrix()
        positions = centres[:, None] + np.einsum("mij,aj->mai", turns, molecule)
        frames.append(wp.Frame(positions.reshape(-1, 3), own_cell, elements, step=100 * index))
    return frames


def types_of(frame):
    """Hydrogen is type 1 and oxygen type 2, so that numbers taken for elements go wrong."""
    return [{"H": 1, "O": 2, "M": 3}.get(element, 4) for element in frame.elements]


def dump_text(frames, order=None, ids=True, types=None, boundary="pp pp pp", step_shift=0):
    lines = []
    for frame in frames:
        labels = types or types_of(frame)
        lines += ["ITEM: TIMESTEP", str(frame.step + step_shift), "ITEM: NUMBER OF ATOMS", str(len(frame))]
        lines += [f"ITEM: BOX BOUNDS {boundary}", *(f"0 {edge:.16e}" for edge in np.diagonal(frame.cell))]
        lines.append(f"ITEM: ATOMS {'id ' * ids}type x y z")
        for atom in range(len(frame)) if order is None else order(len(frame)):
            x, y, z = frame.positions[atom]
            lines.append(f"{f'{3 * atom + 5} ' * ids}{labels[atom]} {x:g} {y:g} {z:g}")
    return "\n".join(lines) + "\n"


def lattice_comment(frame):
    return f'Lattice="{" ".join(map(str, frame.cell.ravel()))}" step={frame.step}'


def xyz_text(frames, comment=lattice_comment, names=None, scale=1.0):
    lines = []
    for frame in frames:
        lines += [str(len(frame)), comment(frame)]
        for name, (x, y, z) in zip(names or frame.elements, frame.positions * scale, strict=True):
            lines.append(f"{name} {x:.6f} {y:.6f} {z:.6f}")
    return "\n".join(lines) + "\n"


def gro_text(frames, decimals=3):
    lines = []
    for frame in frames:
        lines += [f"water t= {frame.step * 0.002:.5f} step= {frame.step}", str(len(frame))]
        for atom, (element, position) in enumerate(zip(frame.elements, frame.positions / 10, strict=True)):
            numbers = "".join(f"{value:{decimals + 5}.{decimals}f}" for value in position)
            lines.append(f"{1:5d}SOL  {element + 'W':>5}{atom + 1:5d}{numbers}")
        lines.append(
            "".join(f"{value:10.5f}" for value in frame.cell.ravel()[[0, 4, 8, 1, 2, 3, 5, 6, 7]] / 10)
        )
    return "\n".join(lines) + "\n"


def universe_of(frames):
    import MDAnalysis
    from MDAnalysis.lib.mdamath import triclinic_box

    universe = MDAnalysis.Universe.empty(len(frames[0]), trajectory=True)
    universe.add_TopologyAttr("names", [f"{element}W" for element in frames[0].elements])
    return universe.load_new(
        np.array([frame.positions for frame in frames], np.float32),
        dimensions=np.array([triclinic_box(*frame.cell) for frame in frames]),
    )


def write_with_mdanalysis(path, frames):
    import MDAnalysis

    universe = universe_of(frames)
    options = {"lengthunit": "nm", "timeunit": "fs"} if path.suffix == ".h5md" else {}
    with MDAnalysis.Writer(str(path), len(frames[0]), multiframe=True, **options) as writer:
        for frame, moment in zip(frames, universe.trajectory, strict=True):
            moment.data["step"], moment.time = frame.step, frame.step * 0.002
            writer.write(universe.atoms)
    return path


def pdb_text(frames):
    from MDAnalysis.lib.mdamath import triclinic_box

    lines = []
    for frame in frames:
        lines.append(f"TITLE     water t= {frame.step * 0.002:.5f} step= {frame.step}")
        lines += [
            "CRYST1{:9.3f}{:9.3f}{:9.3f}{:7.2f}{:7.2f}{:7.2f} P 1".format(*triclinic_box(*frame.cell)),
            "MODEL",
        ]
        for atom, (element, (x, y, z)) in enumerate(zip(frame.elements, frame.positions, strict=True)):
            lines.append(f"ATOM  {atom + 1:5d}  {element}W  SOL     1    {x:8.3f}{y:8.3f}{z:8.3f}")
        lines.append("ENDMDL")
    return "\n".join(lines) + "\n"


def write_charmm_dcd(path, frames):
    """As CHARMM 36 does, with each frame rotated so that its cell is a symmetric matrix."""

    def record(data):
        return struct.pack("<i", len(data)) + data + struct.pack("<i", len(data))

    header = struct.pack("<4s9if10i", b"CORD", len(frames), 0, 100, *[0] * 6, 0.04090966, 1, *[0] * 8, 36)
    records = [header, struct.pack("<i80s", 1, b"* water"), struct.pack("<i", len(frames[0]))]
    for frame in frames:
        left, _, right = np.linalg.svd(frame.cell)
        turn = (left @ right).T
        records.append((frame.cell @ turn)[np.tril_indices(3)].tobytes())
        records += [axis.astype("<f4").tobytes() for axis in (frame.positions @ turn).T]
    path.write_bytes(b"".join(map(record, records)))
    return path


def saved(path, text):
    path.write_bytes(text.encode())
    return path


def assert_same_run(read, frames, tolerance=1e-3):
    """The same cells, water and positions, give or take a cell vector."""
    read = list(read)
    assert len(read) == len(frames)
    for found, frame in zip(read, frames, strict=True):
        np.testing.assert_allclose(found.cell, frame.cell, atol=2e-3)
        moves = (found.positions - frame.positions) @ np.linalg.inv(frame.cell)
        assert np.abs((moves - np.rint(moves)) @ frame.cell).max() < tolerance
        assert found.water is read[0].water
        np.testing.assert_array_equal(found.water.oxygens, frame.water.oxygens)
        np.testing.assert_array_equal(found.hydrogens.atoms, frame.hydrogens.atoms)
