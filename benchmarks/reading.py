"""Reading a dump and an XTC, and analysing a long trajectory on two workers."""

from collections.abc import Iterator
from contextlib import redirect_stderr
from functools import partial
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import waterprint as wp
from waterprint.analyze import analyze
from waterprint.arrays import Floats
from waterprint.parallel import Parallel
from waterprint.parallel.threads import default_threads

from .frames import liquid
from .measure import Row, compare, timed
from .memory import of_workers

SIZES = [(864, 500), (6912, 200)]  # molecules and frames
LONG_RUNS = [(1728, 600), (13824, 120)]


def water(molecules: int) -> wp.Frame:
    """The first layers of a tiled cube; 864, 1728 and 6912 molecules fill their cells."""
    copies = int(np.ceil((molecules / 216) ** (1 / 3) - 1e-9))
    cube = liquid(copies)
    edges = np.diagonal(cube.cell) * [3 * molecules / len(cube), 1, 1]
    return wp.Frame(cube.positions[: 3 * molecules], edges, cube.elements[: 3 * molecules])


def write_dump(path: Path, molecules: int, count: int) -> Path:
    """As `dump custom id type x y z` writes it, with the atoms in no order."""
    frame = water(molecules)
    order = np.random.default_rng(0).permutation(len(frame))
    table = np.column_stack([order + 1, 1 + (order % 3 > 0), frame.positions[order]])
    body = "%d %d %g %g %g\n" * len(frame) % tuple(table.ravel())
    box = "".join(f"{0:.16e} {edge:.16e}\n" for edge in np.diagonal(frame.cell))
    with path.open("w") as file:
        for step in range(count):
            file.write(f"ITEM: TIMESTEP\n{step}\nITEM: NUMBER OF ATOMS\n{len(frame)}\n")
            file.write(f"ITEM: BOX BOUNDS pp pp pp\n{box}ITEM: ATOMS id type x y z\n{body}")
    return path


def write_xtc(path: Path, molecules: int, count: int) -> Path:
    from MDAnalysis.lib.formats.libmdaxdr import XTCFile

    frame = water(molecules)
    with XTCFile(str(path), "w") as file:
        for step in range(count):
            file.write(frame.positions / 10, frame.cell / 10, step, step, 1000)
    return path


def ours(path: Path) -> list[Floats]:
    """Each side keeps a few atoms of every frame. Ours also indexes the file and finds the water."""
    return [frame.positions[:9].copy() for frame in wp.read(path)]


def with_chemfiles(path: Path) -> list[Floats]:
    import chemfiles

    with chemfiles.Trajectory(str(path)) as file:
        return [frame.positions[:9].copy() for frame in file]


def with_mdtraj(path: Path) -> list[Floats]:
    from mdtraj.formats import XTCTrajectoryFile

    with XTCTrajectoryFile(str(path)) as file:
        return list(file.read()[0][:, :9] * 10)


def reading_rows(folder: Path) -> Iterator[Row]:
    for job, name, write, peer, theirs in [
        ("Reading a dump", "a.lammpstrj", write_dump, "chemfiles", with_chemfiles),
        ("Reading an XTC", "a.xtc", write_xtc, "mdtraj", with_mdtraj),
    ]:
        for molecules, count in SIZES:
            path = write(folder / name, molecules, count)
            size = f"{molecules} molecules, {count} frames, {path.stat().st_size / 1e6:.0f} MB"
            agree = partial(np.allclose, atol=1e-4)
            with default_threads(1):
                row = compare(job, size, partial(ours, path), peer, partial(theirs, path), agree, 0.7)
            yield row


def analysed(path: Path, parallel: Parallel) -> Any:
    output = path.with_suffix(".h5md")
    output.unlink(missing_ok=True)
    with redirect_stderr(StringIO()), default_threads(1):
        analyze([path], output=output, parallel=parallel)
    with wp.open(output) as run:
        return [run[name][:] for name in run.names]


def scaling_rows(folder: Path, molecules: int, count: int) -> Iterator[Row]:
    """Local workers are timed with their start; a Dask cluster is already running."""
    from distributed import LocalCluster

    path, size = write_xtc(folder / "long.xtc", molecules, count), f"{molecules} molecules, {count} frames"
    warm_up = write_xtc(folder / "short.xtc", 216, 12)
    analysed(warm_up, Parallel(workers=1))
    serial, expected = timed(partial(analysed, path, Parallel(workers=1)))

    def row(job: str, parallel: Parallel) -> Row:
        memory, (seconds, values) = of_workers(lambda: timed(partial(analysed, path, parallel)))
        np.testing.assert_array_equal(values, expected)
        return Row(job, size, "one thread", seconds, serial, 1.7, memory)

    yield row("analyze, two local workers", Parallel(workers=2))
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        analysed(warm_up, Parallel(scheduler=cluster.scheduler_address))
        yield row("analyze, two Dask workers", Parallel(scheduler=cluster.scheduler_address))


def rows() -> Iterator[Row]:
    with TemporaryDirectory() as folder:
        yield from reading_rows(Path(folder))
        for molecules, count in LONG_RUNS:
            yield from scaling_rows(Path(folder), molecules, count)
