"""What the LAMMPS fix adds to a run, and how it uses two cores."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from .lammps_jobs import run_water
from .measure import Row

NO_FORCES = "kspace_style none\npair_style zero 2 nocoeff\npair_coeff * *\n"


def rows() -> Iterator[Row]:
    with TemporaryDirectory() as name:
        folder = Path(name)
        for copies, steps in ((1, 2000), (3, 200)):
            script = (
                f"fix move all nvt temp 300 300 100\nfix wp all waterprint 100 file run.h5md\nrun {steps}"
            )
            job = run_water(folder, "tip4p-2005", copies, script)
            yield Row(
                "Eight descriptors every 100 steps, written",
                f"{216 * copies**3} molecules, {steps} steps",
                "the rest of a TIP4P/2005 run",
                job.ours[0],
                job.loops[0] - job.ours[0],
                25,
                note="25× is 4% added.",
            )

        script = f"{NO_FORCES}fix wp all waterprint 1 file run.h5md\n" + "run 2 post no\n" * 4
        one, two_ranks, two_threads = (
            min(run_water(folder, "tip4p-2005", 6, script, ranks, threads).ours) / 2
            for ranks, threads in ((1, 1), (2, 1), (1, 2))
        )
        yield Row("A frame in the fix, two ranks", "46656 molecules", "one rank", two_ranks, one, 1.7)
        yield Row("A frame in the fix, two threads", "46656 molecules", "one thread", two_threads, one, 1.7)
