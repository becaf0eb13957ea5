"""Hydrogen bonds, their lifetimes, rings, cages and LENS, against MDAnalysis, d-SEAMS and dynsight."""

import sys
from collections.abc import Iterator
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import MDAnalysis
import numpy as np
import pydseams
from MDAnalysis.analysis.hydrogenbonds import HydrogenBondAnalysis

import waterprint as wp
from waterprint.postproc import DynamicsSettings, run_dynamics

from .frames import afresh, crystal, liquid, simulated
from .measure import Row, compare

HERE = wp.Parallel(workers=1)


def universe_of(frames: list[wp.Frame]) -> Any:
    count = len(frames[0]) // 3
    universe = MDAnalysis.Universe.empty(3 * count, count, atom_resindex=np.arange(count).repeat(3))
    universe.add_TopologyAttr("name", ["O", "H", "H"] * count)
    universe.add_TopologyAttr("bonds", [(3 * k, 3 * k + h) for k in range(count) for h in (1, 2)])
    boxes = np.array([[*frame.cell.diagonal(), 90, 90, 90] for frame in frames])
    return universe.load_new(np.array([frame.positions for frame in frames], np.float32), dimensions=boxes)


def their_bonds(universe: Any) -> Any:
    """An angle of 135° at the hydrogen is about 30° at the oxygen."""
    selections = {"hydrogens_sel": "name H", "acceptors_sel": "name O", "update_selections": False}
    return HydrogenBondAnalysis(universe, d_a_cutoff=3.5, d_h_a_angle_cutoff=135, **selections).run()


def bond_row(frame: wp.Frame) -> Row:
    universe = universe_of([frame])
    return compare(
        "Hydrogen bonds as pairs",
        f"{len(frame) // 3} molecules",
        lambda: wp.hydrogen_bonds(afresh(frame)),
        "MDAnalysis",
        lambda: their_bonds(universe).results.hbonds,
        lambda ours, theirs: abs(len(ours) / len(theirs) - 1) < 0.03,
        20,
        "MDAnalysis limits the angle at the hydrogen, so the two agree within 3%.",
    )


def time_rows(run: wp.Run) -> Iterator[Row]:
    frames, size = list(run.frames()), f"{run.width} molecules, {len(run)} frames"
    universe, lag = universe_of(frames), 50 * (run.times[1] - run.times[0])
    bonds, wanted = their_bonds(universe), DynamicsSettings(only=["hbond"], max_lag=lag)
    yield compare(
        "Hydrogen bonds' correlations, 50 lags",
        size,
        lambda: run_dynamics(run, wanted, parallel=HERE).groups["all"].curves["hbond_continuous"].value,
        "MDAnalysis's lifetime",
        lambda: bonds.lifetime(tau_max=50)[1],
        lambda ours, theirs: np.allclose(ours, theirs, atol=0.08),
        50,
        "ours includes reading the frames, finding the bonds, the intermittent curve and the errors.",
    )


def seams(frame: wp.Frame) -> Any:
    return pydseams.Frame.from_arrays(frame.wrapped(frame.positions).tolist(), frame.cell.diagonal().tolist())


def oxygens(frame: wp.Frame) -> wp.Frame:
    return wp.Frame(frame.positions[::3], frame.cell, ["mW"] * (len(frame) // 3))


def ring_row(beads: wp.Frame, kind: str) -> Row:
    clouds = [seams(beads) for _ in range(31)]  # each keeps its rings, and making one is not timed
    return compare(
        "Rings up to 6, with neighbours",
        f"{len(beads)} beads, {kind}",
        lambda: wp.rings(afresh(beads), 6),
        "d-SEAMS",
        lambda: clouds.pop().rings,
        lambda ours, theirs: abs(len(ours) / len(theirs) - 1) < 0.001,
        2,
    )


def cage_row(beads: wp.Frame, kind: str, signature: str) -> Row:
    clouds = [seams(beads) for _ in range(31)]
    return compare(
        "Cages",
        f"{len(beads)} beads, {kind}",
        lambda: wp.cages(afresh(beads)).counts,
        "d-SEAMS",
        lambda: clouds.pop().cages_by_signature(signature, 6),
        lambda ours, theirs: ours[{"hc": "hexagonal"}.get(signature, signature)] == len(theirs),
        2,
        "we look for every kind, and d-SEAMS for one.",
    )


def lens_row(before: wp.Frame, now: wp.Frame) -> Row:
    # The package's own start needs PyTorch.
    path = Path(find_spec("dynsight").origin).parent / "_internal/lens/lens.py"
    spec = spec_from_file_location("dynsight_lens", path)
    sys.modules[spec.name] = peer = module_from_spec(spec)
    spec.loader.exec_module(peer)
    universe = universe_of([own.moved(own.wrapped(own.positions), own.cell) for own in (before, now)])
    peer.compute_lens(universe, 4.0, centers="name O", selection="name O")  # compiles it
    return compare(
        "LENS at 10 Å, from two frames",
        f"{len(now) // 3} molecules",
        lambda: wp.describe(afresh(now), ["lens"], previous=afresh(before))["lens"],
        "dynsight",
        lambda: peer.compute_lens(universe, 10.0, centers="name O", selection="name O")[:, 0],
        lambda ours, theirs: np.isclose(ours, theirs).mean() > 0.99,  # it has single precision
        10,
    )


def rows() -> Iterator[Row]:
    yield from (bond_row(liquid(copies)) for copies in (2, 4))
    with TemporaryDirectory() as folder:
        yield from time_rows(simulated(Path(folder)))
    yield ring_row(oxygens(liquid(2)), "liquid")
    yield ring_row(oxygens(crystal("Ih", 10)), "ice Ih")
    yield cage_row(oxygens(crystal("Ih", 6)), "ice Ih", "hc")
    yield cage_row(oxygens(crystal("sI", 4)), "sI", "51262")
    yield from (lens_row(liquid(copies), liquid(copies, seed=1)) for copies in (2, 4))
