"""What the LAMMPS fix adds to a run, and how it uses two cores."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import waterprint as wp

from .lammps_jobs import run_water
from .measure import Row

NO_FORCES = "kspace_style none\npair_style zero 2 nocoeff\npair_coeff * *\n"


def rows() -> Iterator[Row]:
    with TemporaryDirectory() as name:
        yield from (overhead(Path(name), copies, steps) for copies, steps in ((1, 2000), (3, 200)))
        yield overhead(Path(name), 2, 500, "phase phase_cluster")
        yield in_background(Path(name))
        yield from beside_computes(Path(name))
        for copies in (3, 6):
            yield from two_cores(Path(name), copies)


def overhead(folder: Path, copies: int, steps: int, names: str = "") -> Row:
    fix = "fix wp all waterprint 100 file run.h5md" + f" descriptors {names}" * bool(names)
    script = f"fix move all nvt temp 300 300 100\n{fix}\nrun {steps}"
    job = run_water(folder, "tip4p-2005", copies, script)
    with wp.open(folder / "run.h5md") as run:
        expected = wp.describe(run.frame(-1), run.names)
    np.testing.assert_allclose(last_values(folder), list(expected.values()), rtol=1e-6)
    return Row(
        f"{' and '.join(names.split()) or 'Eight descriptors'} every 100 steps, written",
        f"{216 * copies**3} molecules, {steps} steps",
        "the rest of a TIP4P/2005 run",
        job.ours[0],
        job.loops[0] - job.ours[0],
        25,
        job.memory,
        "25× is 4% added. The stored values are checked against `describe`.",
    )


def in_background(folder: Path) -> Row:
    fix = "fix wp all waterprint 100 file run.h5md background yes"
    job = run_water(folder, "mw", 3, f"fix move all nve\n{fix}\nrun 100\nrun 1500")
    size, rest = "5832 beads, 1500 steps", job.loops[1] - job.ours[1]
    return Row(
        "Seven descriptors in the background",
        size,
        "the rest of an mW run",
        job.ours[1],
        rest,
        99,
        job.memory,
    )


def beside_computes(folder: Path) -> Iterator[Row]:
    """Each side's cost is what it adds to a run with no forces."""
    average = "fix mean all ave/time 1 1 1 {} file means.txt format ' %.12g'\nrun 1 post no\nrun 20 post no"
    start = "pair_style zero 2 nocoeff\npair_coeff * *\ncomm_modify cutoff 9\n"
    bare = run_water(folder, "mw", 3, f"{start}variable one equal 1\n{average.format('v_one')}").loops[1]
    peers = {
        "q4 q6": ("orientorder/atom degrees 2 4 6 nnn 4 cutoff 4.5", "c_peer[2]"),
        "rho_voro": ("voronoi/atom", "1/c_peer[1]"),
    }
    for names, (compute, value) in peers.items():
        fix = f"fix wp all waterprint 1 descriptors {names}\n{average.format(f'f_wp[{len(names.split())}]')}"
        ours = run_water(folder, "mw", 3, start + fix)
        mean = np.loadtxt(folder / "means.txt")[-1, 1]
        script = f"compute peer all {compute}\nvariable own atom {value}\ncompute mean all reduce ave v_own\n"
        theirs = run_water(
            folder, "mw", 3, start.replace("zero 2", "zero 4.5") + script + average.format("c_mean")
        )
        np.testing.assert_allclose(mean, np.loadtxt(folder / "means.txt")[-1, 1], rtol=1e-4)
        times = ((job.loops[1] - bare) / 20 for job in (ours, theirs))
        peer = f"LAMMPS's {compute.split()[0]}"
        yield Row(f"{' and '.join(names.split())} in a run", "5832 beads", peer, *times, 2, ours.memory)


def two_cores(folder: Path, copies: int) -> Iterator[Row]:
    script = f"{NO_FORCES}fix wp all waterprint 1 file run.h5md\n" + "run 2 post no\n" * 4
    serial = min(run_water(folder, "tip4p-2005", copies, script).ours) / 2
    expected, size = last_values(folder), f"{216 * copies**3} molecules"
    for unit, ranks, threads in (("rank", 2, 1), ("thread", 1, 2)):
        job = run_water(folder, "tip4p-2005", copies, script, ranks=ranks, threads=threads)
        np.testing.assert_array_equal(last_values(folder), expected)
        yield Row(
            f"A frame in the fix, two {unit}s",
            size,
            f"one {unit}",
            min(job.ours) / 2,
            serial,
            1.6 if unit == "thread" and copies == 3 else 1.7,
            job.memory,
        )


def last_values(folder: Path) -> list[np.ndarray]:
    with wp.open(folder / "run.h5md") as run:
        return [run[name][-1] for name in run.names]
