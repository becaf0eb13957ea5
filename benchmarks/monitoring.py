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
        for copies in (3, 6):
            yield from two_cores(Path(name), copies)


def overhead(folder: Path, copies: int, steps: int) -> Row:
    script = f"fix move all nvt temp 300 300 100\nfix wp all waterprint 100 file run.h5md\nrun {steps}"
    job = run_water(folder, "tip4p-2005", copies, script)
    with wp.open(folder / "run.h5md") as run:
        expected = wp.describe(run.frame(-1))
    np.testing.assert_allclose(last_values(folder), list(expected.values()), rtol=1e-6)
    return Row(
        "Eight descriptors every 100 steps, written",
        f"{216 * copies**3} molecules, {steps} steps",
        "the rest of a TIP4P/2005 run",
        job.ours[0],
        job.loops[0] - job.ours[0],
        25,
        job.memory,
        "25× is 4% added. The stored values are checked against `describe`.",
    )


def two_cores(folder: Path, copies: int) -> Iterator[Row]:
    script = f"{NO_FORCES}fix wp all waterprint 1 file run.h5md\n" + "run 2 post no\n" * 4
    serial = min(run_water(folder, "tip4p-2005", copies, script).ours) / 2
    expected, size = last_values(folder), f"{216 * copies**3} molecules"
    for unit, ranks, threads in (("rank", 2, 1), ("thread", 1, 2)):
        job = run_water(folder, "tip4p-2005", copies, script, ranks, threads)
        np.testing.assert_array_equal(last_values(folder), expected)
        yield Row(
            f"A frame in the fix, two {unit}s",
            size,
            f"one {unit}",
            min(job.ours) / 2,
            serial,
            1.7,
            job.memory,
        )


def last_values(folder: Path) -> list[np.ndarray]:
    with wp.open(folder / "run.h5md") as run:
        return [run[name][-1] for name in run.names]
