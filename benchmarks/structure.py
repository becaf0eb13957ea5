"""g(r) and S(q) of the oxygens against freud, from a stored run."""

from collections.abc import Iterator
from contextlib import redirect_stderr
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import freud
import numpy as np

import waterprint as wp
from waterprint.postproc import StructureSettings, run_structure

from .frames import liquid
from .measure import Row, compare

HERE = wp.Parallel(workers=1)


def stored(folder: str, copies: int, count: int) -> tuple[wp.Run, list[Any], str]:
    """A run, its oxygens as freud takes them, and its size in words."""
    path = Path(folder, f"{copies}-{count}.h5md")
    with redirect_stderr(StringIO()), wp.record(path, [], soap_sample=0) as output:
        for seed in range(count):
            output.append(liquid(copies, seed=seed))
    run = wp.open(path)
    box = freud.Box.from_matrix(run.cells[0].T)
    systems = [(box, box.wrap(frame.positions[::3])) for frame in run.frames()]
    return run, systems, f"{run.width} molecules, {count} frame{'s' * (count > 1)}"


def accumulated(peer: Any, systems: list[Any]) -> Any:
    for system in systems:
        peer.compute(system, reset=False)
    return peer


def rdf_row(run: wp.Run, systems: list[Any], size: str) -> Row:
    return compare(
        "g(r) of the oxygens to 10 Å",
        size,
        lambda: run_structure(run, StructureSettings(only=["oxygen_rdf"]), parallel=HERE).rdf["OO"].value,
        "freud",
        lambda: accumulated(freud.density.RDF(200, 10), systems).rdf,
        lambda ours, theirs: np.allclose(ours, theirs, atol=0.005),
        5,
        "ours includes reading the frames, and the errors.",
    )


def factor_row(run: wp.Run, systems: list[Any], size: str) -> Row:
    def agree(ours: Any, _: Any) -> bool:
        frame = run.frame(0)
        waves = 2 * np.pi * (np.array(list(np.ndindex(15, 15, 15))) - 7) @ frame.duals
        power = np.abs(np.exp(1j * waves @ frame.positions[::3].T).sum(axis=1)) ** 2 / run.width
        bins = (np.linalg.norm(waves, axis=1) / 0.2).astype(int)
        return np.allclose(ours[1:4], [power[bins == own].mean() for own in (1, 2, 3)], rtol=1e-5)

    wanted = StructureSettings(only=["sq"], q_width=0.2)
    return compare(
        "S(q) to 4 Å⁻¹",
        size,
        lambda: run_structure(run, wanted, parallel=HERE).structure_factor.value,
        "freud's direct sum",
        lambda: accumulated(freud.diffraction.StaticStructureFactorDirect(20, 4.0), systems).S_k,
        agree,
        20,
        "freud takes one octant of the wave vectors and we take all, so a direct sum checks ours.",
    )


def rows() -> Iterator[Row]:
    freud.parallel.set_num_threads(1)
    with TemporaryDirectory() as folder:
        yield rdf_row(*stored(folder, 2, 50))
        yield rdf_row(*stored(folder, 4, 10))
        yield factor_row(*stored(folder, 3, 1))
