"""The action in real PLUMED: under its driver, its Python package, and LAMMPS's fix plumed."""

import os
import re
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import systems
from lammps_runs import MW, WATER, run, thermo
from test_gradients import DIFFERENTIABLE
from test_lammps import assert_recomputes

import waterprint as wp
from waterprint.descriptors.choices import choose
from waterprint.descriptors.registry import built_in
from waterprint.plugin.plumed import build
from waterprint.plugin.plumed.build import component_name
from waterprint.postproc import train_model

plugin_for = cache(build.plugin_for)
ATOMS = "OXYGENS=1-648:3 HYDROGENS=2-648:3,3-648:3"


BOTH_RELEASES = pytest.mark.parametrize(
    "plumed", ["lammps", "plumed-2.10"], ids=["2.9", "2.10"], indirect=True
)


@pytest.fixture
def plumed(request, conda_hosts):
    return conda_hosts / getattr(request, "param", "plumed-2.10") / "bin/plumed"


@pytest.fixture
def with_lammps(conda_hosts, tmp_path):
    """Runs a LAMMPS script in which PLUMED stands for the line that brings in these actions."""

    def run_both(script, actions, **options):
        (tmp_path / "plumed.dat").write_text(
            f"LOAD FILE={plugin_for(conda_hosts / 'lammps/bin/plumed')}\n{actions}\n"
        )
        line = "fix plumed all plumed plumedfile plumed.dat outfile plumed.log"
        return run(
            tmp_path, script.replace("PLUMED", line), host=str(conda_hosts / "lammps/bin/lmp"), **options
        )

    return run_both


def drive(plumed, folder, frames, actions, *options, fails=False):
    """`plumed driver` on frames, written in nm. Returns what it printed."""
    with (folder / "frames.xyz").open("w") as file:
        for frame in frames:
            print(len(frame), " ".join(map(str, frame.cell.ravel() / 10)), sep="\n", file=file)
            file.writelines(f"X {x} {y} {z}\n" for x, y, z in frame.positions / 10)
    (folder / "plumed.dat").write_text(f"LOAD FILE={plugin_for(plumed)}\n{actions}\n")
    command = [plumed, "--no-mpi", "driver", "--ixyz", "frames.xyz", "--timestep", "0.5", *options]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120)
    assert (done.returncode != 0) == fails, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done.stdout + done.stderr


def shaken(frame, count):
    random = np.random.default_rng(0)
    return [
        frame.moved(frame.positions + random.normal(0, 0.02, (len(frame), 3)), frame.cell)
        for _ in range(count)
    ]


@pytest.mark.parametrize(("units", "length"), [("", 0.1), ("UNITS LENGTH=A TIME=fs", 1.0)])
@BOTH_RELEASES
def test_every_mean_in_plumeds_units(plumed, tmp_path, units, length):
    frame, names = systems.slab(), [name for name in built_in() if name != "solute_distance"]
    action = (
        f"w: WATERPRINT {ATOMS} CENTRES=4-300:3 DESCRIPTORS={','.join(names)} LSI_CUTOFF=3.5 SOAP_SIGMA=0.5"
    )
    arguments = ",".join(f"w.{component_name(name)}" for name in names)
    drive(
        plumed,
        tmp_path,
        [frame],
        f"{units}\n{action}\nPRINT ARG={arguments} FILE=COLVAR FMT=%.12g",
        "--length-units",
        "nm",
    )
    values = wp.describe(frame, names, rows=range(1, 100), lsi_cutoff=3.5, soap=wp.Soap(sigma=0.5))
    expected = [
        choice.column.summarise(values[choice.name])[0] * length**choice.column.length_power
        for choice in choose(names)
    ]
    np.testing.assert_allclose(np.loadtxt(tmp_path / "COLVAR")[1:], expected, 1e-6, 1e-7)


@BOTH_RELEASES
def test_derivatives_match_plumeds_finite_differences_in_a_triclinic_cell(plumed, tmp_path):
    molecules = systems.molecules_of(systems.liquid())
    inside = molecules[(np.abs(molecules[:, 0] - 9) < 3.6).all(axis=1)]
    frame = systems.of_molecules(inside, [[8.5, 0.3, -0.4], [1.9, 8.7, 0.2], [-1.1, 2.3, 8.9]])
    atoms = ATOMS.replace("648", str(len(frame)))
    actions = "\n".join(
        f"{label}: WATERPRINT {atoms} DESCRIPTORS={','.join(DIFFERENTIABLE)} {flag}\n"
        f"DUMPDERIVATIVES ARG={label}.* FILE={label}.txt FMT=%.12g"
        for label, flag in (("analytic", ""), ("numeric", "NUMERICAL_DERIVATIVES"))
    )
    drive(plumed, tmp_path, [frame], actions)
    analytic, numeric = (np.loadtxt(tmp_path / f"{label}.txt")[:, 2:] for label in ("analytic", "numeric"))
    assert analytic.shape == (3 * len(frame) + 9, len(DIFFERENTIABLE))
    scale = np.abs(numeric).max(axis=0)
    np.testing.assert_allclose(analytic / scale, numeric / scale, atol=1e-4)


@BOTH_RELEASES
def test_a_file_alone_is_stored_every_stride_and_follows_restart(plumed, tmp_path):
    frames, action = shaken(systems.skewed(), 9), f"WATERPRINT {ATOMS} FILE=run.h5md STRIDE=2"
    drive(plumed, tmp_path, frames[:7], action)
    with wp.open(tmp_path / "run.h5md") as stored:
        assert (stored.state, stored.steps.tolist(), stored.times.tolist()) == (
            "closed",
            [0, 2, 4, 6],
            [0, 1, 2, 3],
        )
        np.testing.assert_allclose(stored.frame(1).positions, frames[2].positions, atol=1e-5)
    drive(plumed, tmp_path, frames[3:], f"RESTART\n{action}", "--initial-step", "3")
    assert wp.open(tmp_path / "run.h5md").steps.tolist() == [0, 2, 4, 6, 8]
    assert wp.open(tmp_path / "run.after2-1.h5md").steps.tolist() == [4, 6]
    assert_recomputes(tmp_path / "run.h5md")


def test_solutes(plumed, tmp_path, liquid):
    action = "w: WATERPRINT OXYGENS=4-648:3 HYDROGENS=5-648:3,6-648:3 DESCRIPTORS=rho_voro,solute_distance"
    assert "3 atoms are not listed" in drive(plumed, tmp_path, [liquid], action, fails=True)
    drive(plumed, tmp_path, [liquid], f"{action} SOLUTES=1-3\nPRINT ARG=w.* FILE=COLVAR FMT=%.12g")
    volumes, (_, density, distance) = (
        wp.describe(liquid, ["rho_voro"])["rho_voro"],
        np.loadtxt(tmp_path / "COLVAR"),
    )
    assert density == pytest.approx(1000 * volumes[1:].mean())
    assert 0.5 < distance < 1
    drive(plumed, tmp_path, [liquid], f"{action} SOLUTES=none\nPRINT ARG=w.rhovoro FILE=COLVAR")
    assert np.loadtxt(tmp_path / "COLVAR")[1] < density


@pytest.mark.parametrize(
    ("actions", "message"),
    [
        (
            f"w: WATERPRINT {ATOMS}\nRESTRAINT ARG=w.qtet AT=0 KAPPA=1",
            "Use its continuous form, q_tet_smooth",
        ),
        (
            f"w: WATERPRINT {ATOMS}\nc: COMBINE ARG=w.cn,w.lsi PERIODIC=NO\nUPPER_WALLS ARG=c AT=99 KAPPA=1",
            "lsi jumps",
        ),
        (f"WATERPRINT {ATOMS} DESCRIPTORS=qtet", "Did you mean q_tet?"),
        ("WATERPRINT OXYGENS=1-648:3 HYDROGENS=1-648", "atom 1 is listed twice"),
        ("WATERPRINT OXYGENS=1-999:3 DESCRIPTORS=cn", "the system has only 648"),
        ("WATERPRINT OXYGENS=1-648 FILE=run.h5md", "form no water"),
        ("WATERPRINT OXYGENS=2-648:3 HYDROGENS=1-648:3,3-648:3 FILE=run.h5md", "Check OXYGENS and HYDROGENS"),
        (
            "WATERPRINT OXYGENS=1-645:3 HYDROGENS=2-648:3,3-648:3 SOLUTES=none FILE=a.h5md",
            "atom 647 is not part",
        ),
        (f"WATERPRINT {ATOMS} CENTRES=2", "not among OXYGENS"),
        (f"WATERPRINT {ATOMS} FILE=missing/run.h5md", "there is no folder"),
    ],
)
def test_mistakes_stop_plumed_with_their_cause(plumed, tmp_path, liquid, actions, message):
    assert message in drive(plumed, tmp_path, [liquid], actions, fails=True)


def test_beads_in_the_wrong_unit_are_refused(plumed, tmp_path):
    beads = systems.beads()
    tenfold = beads.moved(10 * beads.positions, 10 * beads.cell)
    assert "were Å read as nm" in drive(
        plumed, tmp_path, [tenfold], "WATERPRINT OXYGENS=1-216 FILE=a.h5md", fails=True
    )


def test_the_documented_link_does_not_hide_the_python_package(plumed, tmp_path):
    (name,) = set(
        re.findall(r"\w*waterprint\.so", (Path(__file__).parents[1] / "docs/plumed.md").read_text())
    )
    (tmp_path / name).symlink_to(plugin_for(plumed))
    subprocess.run([sys.executable, "-c", "from waterprint import describe"], cwd=tmp_path, check=True)


def test_a_minimisation_under_lammps_is_not_stored(with_lammps, tmp_path):
    with_lammps(f"{MW}PLUMED\nminimize 0 0 10 99\nrun 10", "WATERPRINT OXYGENS=1-216 FILE=run.h5md STRIDE=5")
    assert [path.name for path in tmp_path.glob("*.h5md")] == ["run.h5md"]
    assert wp.open(tmp_path / "run.h5md").steps.tolist() == [10, 15, 20]


def test_a_host_may_step_from_a_second_thread(conda_hosts, tmp_path):
    prefix = conda_hosts / "plumed-2.10"
    np.savetxt(tmp_path / "beads.txt", systems.beads().positions / 10)
    (tmp_path / "host.cpp").write_text(f"""
        #include <plumed/wrapper/Plumed.h>
        #include <fstream>
        #include <thread>
        int main() {{
          double x[648], forces[648] = {{}}, virial[9] = {{}}, masses[216] = {{}}, timestep = 1;
          double box[9] = {{1.878368, 0, 0, 0, 1.878368, 0, 0, 0, 1.878368}};
          std::ifstream file("beads.txt");
          for (double &value : x) file >> value;
          PLMD::Plumed p;
          p.cmd("setNatoms", 216); p.cmd("setTimestep", &timestep); p.cmd("init");
          p.cmd("readInputLine", "LOAD FILE={plugin_for(prefix / "bin/plumed")}");
          p.cmd("readInputLine", "WATERPRINT OXYGENS=1-216 FILE=run.h5md");
          for (int step = 0; step < 3; step++) std::thread([&] {{
            p.cmd("setStep", step); p.cmd("setBox", &box[0]); p.cmd("setPositions", &x[0]);
            p.cmd("setMasses", &masses[0]); p.cmd("setForces", &forces[0]); p.cmd("setVirial", &virial[0]);
            p.cmd("calc");
          }}).join();
        }}
    """)
    flags = [f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-lplumed", "-pthread"]
    subprocess.run(["c++", "host.cpp", "-o", "host", *flags], cwd=tmp_path, check=True)
    subprocess.run(["./host"], cwd=tmp_path, check=True, timeout=60)
    with wp.open(tmp_path / "run.h5md") as stored:
        assert (stored.state, stored.steps.tolist()) == ("closed", [0, 1, 2])


def test_a_missing_box(plumed, tmp_path):
    frame = systems.of_molecules(systems.molecules_of(systems.liquid()), None, False)
    action = f"w: WATERPRINT {ATOMS} DESCRIPTORS=cn {{}}\nPRINT ARG=w.cn FILE=COLVAR"
    assert "there is no box" in drive(plumed, tmp_path, [frame], action.format(""), fails=True)
    drive(plumed, tmp_path, [frame], action.format("NOPBC"))
    assert np.loadtxt(tmp_path / "COLVAR")[1] == pytest.approx(wp.describe(frame, ["cn"])["cn"].mean())


@BOTH_RELEASES
def test_an_error_in_python(plumed, tmp_path, liquid, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(
        "from waterprint.descriptors import sharing\nsharing.Evaluation = None"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert "TypeError in Python" in drive(
        plumed, tmp_path, [liquid], f"WATERPRINT {ATOMS} FILE=a.h5md", fails=True
    )


def test_the_python_package(conda_hosts, tmp_path):
    prefix = conda_hosts / "plumed-2.10"
    frame = systems.skewed()
    np.savez(tmp_path / "frame.npz", positions=frame.positions / 10, box=frame.cell / 10)
    program = f"""
import ctypes
ctypes.CDLL("{prefix}/lib/libstdc++.so.6", ctypes.RTLD_GLOBAL)
import numpy as np, plumed
positions, box = np.load("frame.npz").values()
forces, virial, masses = np.zeros_like(positions), np.zeros((3, 3)), np.ones(len(positions))
p = plumed.Plumed(kernel="{prefix}/lib/libplumedKernel.so")
p.cmd("setNatoms", len(positions)); p.cmd("setTimestep", 1.0); p.cmd("init")
p.cmd("readInputLine", "LOAD FILE={plugin_for(prefix / "bin/plumed")}")
p.cmd("readInputLine", "w: WATERPRINT {ATOMS} DESCRIPTORS=q_tet,d_ice_smooth")
p.cmd("readInputLine", "BIASVALUE ARG=w.dicesmooth")
p.cmd("setStep", 0)
for name, array in dict(Box=box, Positions=positions, Masses=masses, Forces=forces, Virial=virial).items():
    p.cmd("set" + name, array)
p.cmd("calc")
np.savez("out.npz", forces=forces, virial=virial)
"""
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
    forces, virial = np.load(tmp_path / "out.npz").values()
    mean = wp.gradients(frame, ["d_ice_smooth"])["d_ice_smooth"]
    np.testing.assert_allclose(forces, -10 * mean.gradient, atol=1e-9)
    np.testing.assert_allclose(virial, -mean.virial, atol=1e-9)


@pytest.mark.parametrize("ranks", [1, 2])
def test_under_lammps_it_stores_what_the_fix_stores(with_lammps, tmp_path, ranks):
    script = f"{WATER}PLUMED\nfix wp all waterprint 10 file fix.h5md\nrun 20"
    with_lammps(
        script,
        f"w: WATERPRINT {ATOMS} FILE=action.h5md STRIDE=10\nPRINT ARG=w.qtet FILE=COLVAR STRIDE=5",
        ranks=ranks,
    )
    fix, action = wp.open(tmp_path / "fix.h5md"), wp.open(tmp_path / "action.h5md")
    np.testing.assert_allclose(action.times, fix.times)
    for name in fix.names:
        np.testing.assert_allclose(action[name], fix[name], atol=1e-5)
    np.testing.assert_allclose(action.soap.vectors, fix.soap.vectors, atol=1e-4)
    np.testing.assert_allclose(np.loadtxt(tmp_path / "COLVAR")[::2, 1], fix.mean("q_tet"), atol=1e-6)


def test_a_trained_model_is_biased_and_conserves_energy(with_lammps, tmp_path):
    """WATERPRINT_STEPS=10000 makes it the long run that the manual quotes."""
    steps, beads = int(os.environ.get("WATERPRINT_STEPS", 200)), systems.beads()
    script = f"{MW}fix wp all waterprint 20 file run.h5md descriptors q_tet\nrun 600"
    run(tmp_path, script)
    selections = {"loose": "q_tet < 0.6", "ordered": "q_tet > 0.8"}
    runs = {name: wp.open(tmp_path / "run.h5md", where=where) for name, where in selections.items()}
    train_model(runs, soap=wp.Soap(4.5, 4, 4, 0.5), average=0).model.save(tmp_path / "own.npz")
    start = wp.describe(beads, [f"{tmp_path}/own.npz:score"])["own_score"].mean()

    def energies(kappa):
        actions = f"""
            UNITS ENERGY=kcal/mol
            w: WATERPRINT OXYGENS=1-216 DESCRIPTORS=own.npz:score
            hold: RESTRAINT ARG=w.ownscore AT={start + 0.3} KAPPA={kappa}
            PRINT ARG=hold.bias,w.ownscore FILE=COLVAR STRIDE=5
        """
        rest = "timestep 2\nPLUMED\nfix_modify plumed energy no\n"
        rest += f"thermo_style custom step etotal\nthermo 5\nrun {steps}"
        own = thermo(with_lammps(MW + rest, actions))[:, 1]
        _, bias, score = np.loadtxt(tmp_path / "COLVAR").T
        assert score[0] == pytest.approx(start, abs=1e-4)
        return own + bias, bias

    (free, _), (held, bias) = energies(0), energies(1000)
    print(f"The energy varies by {held.std():.4f} kcal/mol, and by {free.std():.4f} when free")
    assert np.ptp(bias) > 100 * np.ptp(held)
    assert held.std() < 2 * free.std()


def test_a_restraint_conserves_energy_on_any_number_of_ranks(with_lammps, tmp_path):
    def energies(kappa, ranks=1):
        """LAMMPS's own record of the bias is a step late, so it is taken from PLUMED."""
        actions = f"""
            UNITS ENERGY=kcal/mol
            w: WATERPRINT OXYGENS=1-216 DESCRIPTORS=d_ice_smooth,q6_smooth,q_tet_smooth
            hold: RESTRAINT ARG=w.* AT=0.24,0.52,0.7 KAPPA={kappa},{kappa},{kappa}
            PRINT ARG=hold.bias FILE=COLVAR STRIDE=5
        """
        script = f"{MW}timestep 2\nPLUMED\nfix_modify plumed energy no\n"
        script += "thermo_style custom step etotal\nthermo 5\nrun 200"
        own = thermo(with_lammps(script, actions, ranks=ranks))[:, 1]
        bias = np.loadtxt(tmp_path / "COLVAR")[:, 1]
        return own + bias, bias

    (free, _), (held, bias) = energies(0), energies(10000)
    assert np.ptp(bias) > 100 * np.ptp(held)
    assert np.ptp(held) < 3 * np.ptp(free)
    np.testing.assert_allclose(energies(10000, ranks=2)[1], bias, 1e-4)
