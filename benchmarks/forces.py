"""Values with forces: in Python beside featomic, and under `plumed driver` beside PLUMED's own variables.

It needs `make hosts`. Conda-forge's PLUMED has no TETRA_ANGULAR; TETRA_PLUMED can name a program that has,
which adds that row.
"""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from ase import Atoms
from featomic import SoapPowerSpectrum

import waterprint as wp
from waterprint.plugin.plumed.build import plugin_for

from .frames import afresh, liquid
from .measure import Row, compare, wants_more
from .memory import Memory, of_program

PLUMED = Path(__file__).parent.parent / ".hosts/plumed-2.10/bin/plumed"


@dataclass(frozen=True)
class Drive:
    seconds: float  # for a step
    memory: Memory
    values: np.ndarray


def rows() -> Iterator[Row]:
    for copies in (1, 2):
        yield soap_gradient(liquid(copies))
    for copies in (1, 2, 3):
        with TemporaryDirectory() as folder:
            yield from plumed_rows(Path(folder), liquid(copies))


def soap_gradient(frame: wp.Frame) -> Row:
    from metatensor import Labels

    atoms = Atoms(frame.elements, frame.positions, cell=frame.cell, pbc=True)
    oxygens = Labels(["atom"], np.arange(0, len(frame), 3)[:, None])
    peer = SoapPowerSpectrum(
        cutoff={"radius": wp.Soap().basis(0.5).cutoff, "smoothing": {"type": "ShiftedCosine", "width": 0.5}},
        density={"type": "Gaussian", "width": 0.25},
        basis={"type": "TensorProduct", "max_angular": 6, "radial": {"type": "Gto", "max_radial": 9}},
    )
    move = 1e-6 * np.random.default_rng(0).normal(size=frame.positions.shape)
    ends = [
        wp.describe(frame.moved(frame.positions + side * move, frame.cell), ["d_ice_smooth"])
        for side in (1, -1)
    ]
    change = (ends[0]["d_ice_smooth"] - ends[1]["d_ice_smooth"]).mean() / 2
    return compare(
        "d_ice_smooth with forces",
        f"{len(frame) // 3} molecules",
        lambda: wp.gradients(afresh(frame), ["d_ice_smooth"])["d_ice_smooth"],
        "featomic",
        lambda: peer.compute(atoms, gradients=["positions"], selected_samples=oxygens),
        lambda ours, _: np.isclose((ours.gradient * move).sum(), change, rtol=1e-4, atol=0),
        30,
        "featomic's basis is another of the same size, so ours is checked by finite differences.",
    )


def plumed_rows(folder: Path, frame: wp.Frame) -> Iterator[Row]:
    count = len(frame.water)
    oxygens = f"1-{count}"
    rng = np.random.default_rng(0)
    with (folder / "frames.xyz").open("w") as file:
        for _ in range(40):
            file.write(f"{count}\n{' '.join(map(str, np.diag(frame.cell) / 10))}\n")
            np.savetxt(
                file, (frame.positions[::3] + rng.normal(0, 0.02, (count, 3))) / 10, "O %.6f %.6f %.6f"
            )

    def ours(name: str) -> str:
        action = f"WATERPRINT OXYGENS={oxygens} DESCRIPTORS={name}"
        return f"LOAD FILE={plugin_for(PLUMED)}\nw: {action}\ns: COMBINE ARG=w.* PERIODIC=NO"

    switch = "SWITCH={RATIONAL R_0=0.37 NN=12 MM=28 D_MAX=0.74 NOSTRETCH} NLIST NL_CUTOFF=0.8 NL_STRIDE=20"
    pairs = (
        f"c: COORDINATION GROUPA={oxygens} {switch}\ns: COMBINE ARG=c COEFFICIENTS={2 / count} PERIODIC=NO"
    )
    size, program = f"{count} molecules", os.environ.get("TETRA_PLUMED")
    own, peer = drive(folder, ours("cn")), drive(folder, pairs)
    np.testing.assert_allclose(own.values, peer.values, 1e-5)
    others = {name: drive(folder, ours(name)).seconds for name in ("q_tet_smooth", "crystallinity")}
    note = f"at {size}, " + " and ".join(f"{name} takes {1e3 * own:.2f} ms" for name, own in others.items())
    yield Row(
        "cn with forces, a step",
        size,
        "PLUMED's COORDINATION",
        own.seconds,
        peer.seconds,
        2 if count > 216 else 1.5,
        own.memory,
        note,
    )

    if program and count < 2000:
        tetra = f"t: TETRA_ANGULAR SPECIES={oxygens} CUTOFF=0.5\ns: MEAN ARG=t PERIODIC=NO"
        own, peer = drive(folder, ours("q_tet_smooth")), drive(folder, tetra, frames=4, program=Path(program))
        np.testing.assert_allclose(drive(folder, ours("q_tet"), biased=False).values[::10], peer.values, 1e-5)
        note = "PLUMED's is the sharp form, and is checked against q_tet."
        job = "q_tet_smooth with forces, a step"
        yield Row(job, size, "PLUMED's TETRA_ANGULAR", own.seconds, peer.seconds, 30, own.memory, note)


def drive(folder: Path, actions: str, biased: bool = True, frames: int = 40, program: Path = PLUMED) -> Drive:
    """A step's time by PLUMED's clock, but for the slowest, which has the start-up."""
    stride = 40 // frames
    bias = f"RESTRAINT ARG=s AT=0 KAPPA=1 STRIDE={stride}" if biased else ""
    (folder / "plumed.dat").write_text(
        f"{actions}\n{bias}\nPRINT ARG=s FILE=COLVAR FMT=%.9g STRIDE={stride}\n"
    )
    command = [program, "--no-mpi", "driver", "--ixyz", "frames.xyz"]
    environment = os.environ | {"PLUMED_NUM_THREADS": "1", "PLUMED_MAXBACKUP": "0"}
    times: list[float] = []
    while len(times) < 3 and wants_more(times):
        memory, log = of_program(command, folder, environment)
        clocks = np.array(re.findall(r"PLUMED: [145] \D+\d+ +(\S+) +\S+ +\S+ +(\S+)", log), float)
        times.append(clocks[:, 0].sum() - clocks[:, 1].sum())
    return Drive(min(times) / (frames - 1), memory, np.loadtxt(folder / "COLVAR")[:, 1])
