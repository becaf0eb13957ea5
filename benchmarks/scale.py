"""The fix on very large systems and very long runs. The ratios here are limits on growth, not gains."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from .lammps_jobs import run_water
from .measure import Row
from .monitoring import NO_FORCES

FIX = "fix wp all waterprint 1 file run.h5md"
TWO_FRAMES = "run 0 post no\nrun 1 post no\n"  # the second, which is timed, has no start-up


def rows() -> Iterator[Row]:
    with TemporaryDirectory() as name:
        yield from (job(Path(name)) for job in (large_frames, long_run))


def large_frames(folder: Path) -> Row:
    times, sizes = [], []
    for copies in (8, 17):
        count = 216 * copies**3
        bare = run_water(folder, "mw", copies, NO_FORCES + TWO_FRAMES)
        job = run_water(folder, "mw", copies, f"{NO_FORCES}{FIX}\n{TWO_FRAMES}")
        times.append(job.ours[-1] / count * 1e5)
        sizes.append((job.memory.megabytes - bare.memory.megabytes) * 1e6 / count)
    if sizes[1] > 1.5 * sizes[0]:
        raise AssertionError(f"memory grew from {sizes[0]:.0f} to {sizes[1]:.0f} bytes a bead")
    note = f"the fix adds {sizes[0]:.0f} and {sizes[1]:.0f} bytes a bead to the peak memory."
    return Row(
        "The fix, for each 100,000 beads",
        "1061208 beads",
        "at 110592",
        times[1],
        times[0],
        1 / 1.5,
        job.memory,
        note,
    )


def long_run(folder: Path) -> Row:
    """Memory is what the process has allocated. Its share of the libraries' pages comes and goes."""
    setup = f"{NO_FORCES}group few id 1:8\n{FIX.replace('all', 'few')} soap_sample 1\n"
    measure = 'shell "grep RssAnon /proc/$PPID/status >> allocated.txt"\n'
    job = run_water(folder, "mw", 1, f"{setup}run 10000\n{measure}run 90000\n{measure}")
    before, after = np.loadtxt(folder / "allocated.txt", usecols=1) * 1024 / 1e6
    if after > before + 5:
        raise AssertionError(f"memory grew from {before:.0f} to {after:.0f} MB")
    note = f"it has allocated {before:.1f} MB after 10,000 frames and {after:.1f} MB after 100,000."
    times = job.ours[1] / 90_000, job.ours[0] / 10_000
    return Row("A frame of a long run", "100000 frames", "the first 10000", *times, 1 / 1.5, job.memory, note)
