"""The inputs in real LAMMPS, and the command that runs them."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time

import ase.io
import numpy as np
import pandas as pd
import pytest
import systems
from scipy.special import erfc

import waterprint as wp
from waterprint.descriptors.families.bond_order import ICE_CLASSES
from waterprint.descriptors.families.phase import PHASES
from waterprint.plugin.lammps.launch import lammps_command
from waterprint.plugin.simulation.averages import averages
from waterprint.plugin.simulation.command import THERMO, simulate
from waterprint.plugin.simulation.ice import cell_counts, ice_ih
from waterprint.plugin.simulation.settings import INPUTS, Simulation

# ε, σ, q_H, r_OH, HOH, r_OM
RIGID = {
    "TIP3P": (0.1521, 3.1507, 0.417, 0.9572, 104.52, 0),
    "SPC/E": (0.1553, 3.166, 0.4238, 1.0, 109.47, 0),
    "TIP4P/Ew": (0.16275, 3.16435, 0.52422, 0.9572, 104.52, 0.125),
    "TIP4P/2005": (0.1852, 3.1589, 0.5564, 0.9572, 104.52, 0.1546),
    "TIP4P/Ice": (0.21084, 3.1668, 0.5897, 0.9572, 104.52, 0.1577),
    "OPC": (0.2128, 3.16655, 0.679142, 0.87243, 103.6, 0.1594),
}
BRIEF = {"molecules": 64, "equilibration": 0, "duration": 0.1, "interval": 0.05}
BRIEF |= {"descriptors": ["q_tet"], "set": ["soap_sample=none"]}


def run(folder, resume=False, ranks=1, **settings):
    simulate(Simulation(**BRIEF | settings), output=folder, resume=resume, ranks=ranks)
    with wp.open(folder / "run.h5md") as stored:
        return list(stored.frames())


def plain_lammps(folder, script, **variables):
    command, environment = lammps_command()
    words = [word for name, value in variables.items() for word in ("-var", name, str(value))]
    options = {"cwd": folder, "env": environment, "capture_output": True, "text": True, "timeout": 120}
    return subprocess.run([*command, "-in", script, *words], **options)


def last_energy(folder):
    rows = [THERMO.match(line) for line in (folder / "run.log").read_text().splitlines()]
    return float([row for row in rows if row][-1][0].split()[3])


def all_vectors(points, edges, reach):
    """From each point to every image within reach of any point, itself excepted."""
    counts = np.ceil(reach / edges).astype(int)
    shifts = (np.indices(2 * counts + 1).reshape(3, -1).T - counts) * edges
    vectors = points - points[:, None]
    vectors = (vectors - edges * np.rint(vectors / edges))[:, :, None] + shifts
    lengths = np.linalg.norm(vectors, axis=-1)
    return vectors, np.where((lengths > 0) & (lengths < reach), lengths, np.inf)


def rigid_energy(frame, model):
    """An Ewald sum, and dispersion to 20 Å. Also the bond lengths and the angles."""
    epsilon, sigma, charge, _, _, r_om = RIGID[model]
    edges, molecules = np.diag(frame.cell), frame.positions.reshape(-1, 3, 3)
    arms = frame.lattice.shortest((molecules[:, 1:] - molecules[:, :1]).reshape(-1, 3)).reshape(-1, 2, 3)
    bisectors = arms.sum(axis=1, keepdims=True)
    to_m = r_om * bisectors / np.linalg.norm(bisectors, axis=2, keepdims=True)
    sites = molecules[:, :1] + np.concatenate([to_m, arms], axis=1)
    q, points, alpha = np.tile([-2, 1, 1], len(sites)) * charge, sites.reshape(-1, 3), 0.32

    r = all_vectors(points, edges, 11)[1]
    real = q @ (erfc(alpha * r) / r).sum(axis=2) @ q / 2
    counts = np.ceil(2.2 * edges / (2 * np.pi)).astype(int)
    k = (np.indices(2 * counts + 1).reshape(3, -1).T - counts) * 2 * np.pi / edges
    k = k[k.any(axis=1)]
    k2 = (k * k).sum(axis=1)
    waves = (
        2
        * np.pi
        / edges.prod()
        * (np.exp(-k2 / (4 * alpha**2)) / k2)
        @ abs(np.exp(1j * k @ points.T) @ q) ** 2
    )
    own = sum(
        (q[a] * q[b] / np.linalg.norm(sites[:, a] - sites[:, b], axis=1)).sum()
        for a, b in [(0, 1), (0, 2), (1, 2)]
    )
    sixth = (sigma / all_vectors(molecules[:, 0], edges, 20)[1]) ** 6
    energy = (
        332.06371 * (real + waves - alpha / np.sqrt(np.pi) * q @ q - own)
        + 2 * epsilon * (sixth**2 - sixth).sum()
    )
    lengths = np.linalg.norm(arms, axis=2)
    return (
        energy,
        lengths,
        np.degrees(np.arccos((arms[:, 0] * arms[:, 1]).sum(axis=1) / lengths.prod(axis=1))),
    )


@pytest.mark.parametrize(
    ("model", "system"),
    [*((model, "bulk") for model in RIGID), ("TIP3P", "slab"), ("TIP4P/2005", "slab"), ("OPC", "ice")],
)
def test_rigid_models_have_their_shape_and_energy(tmp_path, model, system):
    slab = {"vacuum": 20} if system == "slab" else {}
    frame = run(tmp_path, model=model, system=system, **slab)[-1]
    energy, lengths, angles = rigid_energy(frame, model)
    np.testing.assert_allclose(lengths, RIGID[model][3], atol=2e-3)
    np.testing.assert_allclose(angles, RIGID[model][4], atol=0.2)
    assert last_energy(tmp_path) == pytest.approx(energy, rel=1.5e-3)


@pytest.mark.parametrize(("system", "strength"), [("bulk", None), ("slab", 21.0), ("ice", 23.95)])
def test_stillinger_weber_energy(tmp_path, system, strength):
    frame = run(tmp_path, model="mW", system=system, lambda_=strength, molecules=100)[-1]
    assert len(frame) == (96 if system == "ice" else 100)
    sigma, energy = 2.3925, 0.0
    for vectors, r in zip(*all_vectors(frame.positions, np.diag(frame.cell), 1.8 * sigma), strict=True):
        vectors, r = vectors[r < np.inf], r[r < np.inf]
        fade, units = np.exp(sigma / (r - 1.8 * sigma)), vectors / r[:, None]
        energy += 7.049556277 * (0.6022245584 * (sigma / r) ** 4 - 1) @ fade / 2
        energy += (strength or 23.15) * np.triu(
            (units @ units.T + 1 / 3) ** 2 * np.outer(fade, fade) ** 1.2, 1
        ).sum()
    assert last_energy(tmp_path) == pytest.approx(6.189 * energy, rel=2e-4)


def test_ice_obeys_the_ice_rules_and_is_seeded():
    molecules, edges = ice_ih(cell_counts(400), seed=1)
    assert len(molecules) == pytest.approx(400, rel=0.15)
    found = wp.describe(
        wp.Frame(molecules.reshape(-1, 3), edges, ["O", "H", "H"] * len(molecules)), ["n_hb", "ice"]
    )
    assert (found["n_hb"] == 4).all()
    assert ICE_CLASSES[int(found["ice"].min())].startswith("hex")
    assert np.ptp(found["ice"]) == 0
    np.testing.assert_allclose((molecules[:, 1:] - molecules[:, :1]).sum(axis=(0, 1)), 0, atol=1e-6)
    np.testing.assert_array_equal(ice_ih(cell_counts(400), seed=1)[0], molecules)
    assert not np.allclose(ice_ih(cell_counts(400), seed=2)[0], molecules)


def test_a_seed_fixes_the_run(tmp_path):
    first, again, other = (
        run(tmp_path / str(k), model="mw", seed=seed)[-1] for k, seed in enumerate([5, 5, 6])
    )
    np.testing.assert_array_equal(first.positions, again.positions)
    assert not np.allclose(first.positions, other.positions, atol=0.5)


def test_an_extended_run_follows_an_unbroken_one(tmp_path):
    whole = run(tmp_path / "whole", model="mw", duration=0.3)
    run(tmp_path / "parts", model="mw")
    parts = run(tmp_path / "parts", resume=True, duration=0.3)
    assert [frame.step for frame in parts] == [frame.step for frame in whole] == list(range(0, 61, 10))
    np.testing.assert_allclose(parts[-1].positions, whole[-1].positions, atol=0.02)
    assert len(run(tmp_path / "parts", resume=True, duration=None)) == 7


def test_a_killed_run_resumes(tmp_path):
    arguments = "simulate --model mw -n 64 --equilibration 0.2 --duration 1e4 --checkpoint 1 -o ."
    command = [sys.executable, "-m", "waterprint", *arguments.split(), "--descriptors", "q_tet"]
    series = tmp_path / "run.series"
    with subprocess.Popen(command, cwd=tmp_path, start_new_session=True) as child:
        while child.poll() is None and not (series.exists() and len(series.read_text().splitlines()) > 15):
            time.sleep(0.01)
        os.killpg(child.pid, signal.SIGKILL)
    duration = 0.2 * len(series.read_text().splitlines())
    simulate(Simulation(duration=duration), output=tmp_path, resume=True)
    with wp.open(tmp_path / "run.h5md") as stored:
        np.testing.assert_allclose(stored.times, np.arange(0.2, duration + 0.3, 0.2))


def test_two_ranks(tmp_path):
    assert len(run(tmp_path, ranks=2, model="mw", system="slab")) == 3
    assert "on 2 procs" in (tmp_path / "run.log").read_text()


def test_plain_lammps_prints_the_tension_and_guards_its_checkpoint(tmp_path):
    folder = shutil.copytree(INPUTS, tmp_path / "inputs")
    output = plain_lammps(folder, "slab.in", model="mw", molecules=64, equilibration=0.2, duration=2).stdout
    tensions = np.loadtxt(folder / "run.series")[:, 4]
    mean, error = map(float, re.search(r"tension = (\S+) \+- (\S+) mN/m, from 10 blocks", output).groups())
    assert mean == pytest.approx(tensions.mean(), rel=1e-3)
    assert error == pytest.approx(tensions.std(ddof=1) / np.sqrt(10), rel=0.05)
    assert averages(folder / "run.series")[-1].value.mean == pytest.approx(mean, rel=1e-3)
    assert "run.restart exists" in plain_lammps(folder, "slab.in").stdout
    assert "resume this run with slab.in" in plain_lammps(folder, "bulk.in", resume="yes").stdout
    assert (
        plain_lammps(folder, "ice.in", name="ice", model="mw", equilibration=0, duration=0.2).returncode == 0
    )
    with wp.open(folder / "ice.h5md") as stored:
        assert len(stored.rows) == 768
        assert stored.mean("q_tet").min() > 0.9


def test_averages_drop_the_steps_that_a_resumed_run_repeated(tmp_path):
    series = tmp_path / "run.series"
    series.write_text(
        "# Data\n# TimeStep v_density\n1 1\n2 9\n3 9\n4 9\n# Data\n# TimeStep v_density\n2 2\n3 3\n"
    )
    assert [str(average) for average in averages(series)] == ["Density: 2 g/cm³ (too short for an error)"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model": "tip5p"}, "The models are: mw opc"),
        ({"temperature": -20}, "temperature must be"),
        ({"duration": float("nan")}, "duration must be"),
        ({"system": "coexistence"}, "needs 800 molecules"),
        ({"lambda_": 22}, "applies only to --model mw"),
        ({"system": "slab", "pressure": 2}, "applies only to bulk"),
        ({"model": "mw", "descriptors": ["n_hb"]}, "no hydrogens"),
        ({"descriptors": ["q_tet\nshell ls"]}, "unknown descriptor"),
        ({"set": ["soap_sigma=1\n"]}, "would misread"),
    ],
)
def test_bad_settings_are_refused(tmp_path, settings, message):
    with pytest.raises(wp.WaterprintError, match=message):
        run(tmp_path, **settings)


def test_nothing_is_overwritten(tmp_path, command):
    run(tmp_path / "beads", model="mw")
    assert "add --resume" in command("simulate", "-o", "beads", fails=True)
    assert "has temperature 300, not 250" in command(
        "simulate", "-o", "beads", "--resume", "-T", 250, fails=True
    )
    assert "holds other files" in command("simulate", "-o", ".", fails=True)


def test_an_error_in_lammps_is_passed_on(tmp_path):
    run(tmp_path, model="mw")
    (tmp_path / "run.restart").write_bytes(b"not a checkpoint" * 9)
    with pytest.raises(wp.WaterprintError, match=r"LAMMPS stopped: ERROR.*restart"):
        run(tmp_path, resume=True)


def test_coexistence_warms_toward_the_melting_point_as_ice_grows(tmp_path):
    settings = {"system": "coexistence", "model": "mw", "molecules": 864, "temperature": 245, "interval": 1}
    run(tmp_path, **settings, duration=10)
    frames = run(tmp_path, True, **settings, duration=40)
    _, temperature, _, energy, ice = np.loadtxt(tmp_path / "run.series").T
    enthalpy = energy / len(frames[0].water) + 1.5 * 0.0019872 * temperature
    assert np.ptp(enthalpy) < 0.02  # kcal/mol; melting takes 1.26
    assert temperature[-10:].mean() > temperature[:10].mean() + 3
    assert ice[-10:].mean() > ice[:3].mean()
    summary = pd.read_csv(tmp_path / "run.csv", index_col="name")
    assert summary.loc["Melting point", "mean"] == pytest.approx(temperature.mean(), abs=0.3)


def test_coexistence_gives_no_melting_point_once_a_phase_is_gone(tmp_path):
    with pytest.raises(wp.WaterprintError, match="ice_melted_so_start_colder"):
        run(tmp_path, system="coexistence", model="mw", molecules=864, temperature=380, duration=2)
    assert not (tmp_path / "run.csv").exists()


@pytest.mark.parametrize("model", ["mw", "spce"])
def test_a_run_starts_from_any_structure(tmp_path, model):
    hydrate = systems.replicated(systems.lattice("sI"), (2, 1, 1))
    ase.io.write(
        tmp_path / "sI.xyz", ase.Atoms(hydrate.elements, hydrate.positions, cell=hydrate.cell, pbc=True)
    )
    start = {"structure": tmp_path / "sI.xyz", "molecules": None, "temperature": 150}
    first = run(tmp_path / "run", model=model, system="ice", **start)[0]
    assert len(first.water) % 92 == 0
    assert np.mean(wp.describe(first, ["phase"])["phase"] == PHASES.index("sI")) > 0.9
