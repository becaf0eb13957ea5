"""Recording from Python, OpenMM and ASE."""

import signal
import subprocess
import sys

import ase.io
import numpy as np
import openmm
import pytest
import systems
from ase import Atoms, units
from ase.calculators.tip3p import TIP3P
from ase.md.verlet import VelocityVerlet
from openmm import app, unit
from test_plumed import shaken

import waterprint as wp
from waterprint.analyze import Reading, analyze
from waterprint.plugin.ase import Observer
from waterprint.plugin.openmm import Reporter


def atoms_of(frame):
    return Atoms(frame.elements, frame.positions, cell=frame.cell, pbc=frame.pbc)


def assert_same_values(one, other, tolerance):
    assert one.names == other.names
    for name in one.names:
        # A neighbour may lie on a cut-off, and the trajectory's file rounds the positions.
        assert np.isclose(one[name], other[name], tolerance, tolerance).mean() > 0.998, name


def test_a_loop_stores_what_analyze_does(tmp_path):
    frames = shaken(systems.skewed(), 3)
    with wp.record(tmp_path / "run.h5md", title="A test", temperature=280, lsi_cutoff=3.8) as output:
        for index, frame in enumerate(frames):
            values = output.append(atoms_of(frame), time=0.5 * index)
    analyze(frames, output=tmp_path / "later.h5md", settings=["lsi_cutoff=3.8"])
    stored, later = wp.open(tmp_path / "run.h5md"), wp.open(tmp_path / "later.h5md")
    assert (stored.state, stored.steps.tolist(), stored.times.tolist()) == ("closed", [0, 1, 2], [0, 0.5, 1])
    assert stored.header.plan.about == {"title": "A test", "temperature": 280}
    np.testing.assert_array_equal(stored["lsi"][2], values["lsi"])
    np.testing.assert_array_equal(stored.soap.vectors, later.soap.vectors)
    assert_same_values(stored, later, 0)


def test_a_killed_loop_is_watched_and_continued(tmp_path, command, liquid):
    ase.io.write(tmp_path / "start.traj", atoms_of(liquid))
    program = """
import os, ase.io, waterprint as wp
output, atoms = wp.record("run.h5md", ["d5"], append=True), ase.io.read("start.traj")
output.expect(70)
for step in range(0, 50, 10):
    output.append(atoms, step)
os.kill(os.getpid(), 9)
"""
    assert subprocess.run([sys.executable, "-c", program], cwd=tmp_path).returncode == -signal.SIGKILL
    assert "40 of 70" in command("watch", "run.h5md", "--once")
    with wp.record(tmp_path / "run.h5md", ["d5"], append=True) as output:
        output.resume(liquid, 25)
        output.append(liquid, 30)
    assert wp.open(tmp_path / "run.h5md").steps.tolist() == [0, 10, 20, 30]
    assert wp.open(tmp_path / "run.after20-1.h5md").steps.tolist() == [30, 40]


def test_a_step_cannot_hold_two_frames(tmp_path, liquid):
    with wp.record(tmp_path / "run.h5md", ["d5"]) as output:
        output.append(liquid, 5)
        with pytest.raises(wp.WaterprintError, match="step 5 has come already"):
            output.append(shaken(liquid, 1)[0], 5)
    with pytest.raises(wp.WaterprintError, match="closed"):
        output.append(liquid, 6)


def test_ase_dynamics_store_what_analyze_does(tmp_path):
    molecules = systems.molecules_of(systems.cluster())
    atoms = Atoms("OH2" * len(molecules), molecules.reshape(-1, 3), calculator=TIP3P(rc=5))
    dynamics = VelocityVerlet(atoms, 0.25 * units.fs, trajectory=tmp_path / "md.traj", loginterval=2)
    dynamics.attach(observer := Observer(dynamics, tmp_path / "run.h5md"), interval=2)
    dynamics.run(6)
    observer.close()
    analyze([tmp_path / "md.traj"], output=tmp_path / "later.h5md")
    stored = wp.open(tmp_path / "run.h5md")
    assert (stored.steps.tolist(), stored.final_step) == ([0, 2, 4, 6], 6)
    np.testing.assert_allclose(stored.times, 0.00025 * stored.steps)
    assert_same_values(stored, wp.open(tmp_path / "later.h5md"), 0)


def salt_water():
    """Four-site water with two ion pairs, as OpenMM builds it."""
    field, model = app.ForceField("amber14/tip4pew.xml"), app.Modeller(app.Topology(), [])
    model.addSolvent(field, "tip4pew", openmm.Vec3(1.9, 1.9, 1.9), ionicStrength=0.5 * unit.molar)
    system = field.createSystem(model.topology, app.CutoffPeriodic, 0.8, app.HBonds)
    integrator = openmm.LangevinMiddleIntegrator(290, 5, 0.001)
    simulation = app.Simulation(model.topology, system, integrator, openmm.Platform.getPlatformByName("CPU"))
    simulation.context.setPositions(model.positions)
    simulation.context.computeVirtualSites()
    return simulation, model


def test_openmm_stores_what_analyze_does_and_restarts(tmp_path):
    (simulation, model), path = salt_water(), tmp_path / "run.h5md"
    app.PDBFile.writeFile(model.topology, model.positions, str(tmp_path / "start.pdb"))
    simulation.reporters = [reporter := Reporter(path, 10), app.DCDReporter(str(tmp_path / "md.dcd"), 10)]
    simulation.step(25)
    checkpoint = simulation.context.createCheckpoint()
    simulation.step(15)
    reporter.close()
    reading = Reading(topology=tmp_path / "start.pdb")
    analyze([tmp_path / "md.dcd"], output=tmp_path / "later.h5md", reading=reading)
    analyze([path], output=tmp_path / "tail.h5md", reading=Reading(start=1))
    assert_same_values(wp.open(tmp_path / "tail.h5md"), wp.open(tmp_path / "later.h5md"), 1e-3)

    simulation.context.loadCheckpoint(checkpoint)
    simulation.reporters = [reporter := Reporter(path, 10, append=True)]
    simulation.step(25)
    reporter.close()
    with wp.open(path) as stored:
        assert stored.steps.tolist() == list(range(0, 51, 10))
        np.testing.assert_allclose(stored.times, 0.001 * stored.steps)
        assert "2 Cl, 2 Na" in stored.header.found
        assert stored.header.plan.about["temperature"] == pytest.approx(290)
    assert wp.open(tmp_path / "run.after20-1.h5md").steps.tolist() == [30, 40]
