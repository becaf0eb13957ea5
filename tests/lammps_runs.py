"""Runs real LAMMPS on small systems."""

import subprocess

import numpy as np
import systems

from waterprint.plugin.lammps.launch import lammps_command

# Rigid three-site water with a short range, for speed.
WATER = """
units real
atom_style full
read_data water.data
pair_style lj/cut/coul/dsf 0.25 6.0
pair_coeff * * 0 1
pair_coeff 1 1 0.1521 3.1507
bond_style harmonic
bond_coeff 1 450 0.9572
angle_style harmonic
angle_coeff 1 55 104.52
velocity all create 300 1 loop geom
timestep 2
fix shake all shake 1e-8 50 0 b 1 a 1
fix move all nve
"""

MW_FORCES = """
pair_style sw
pair_coeff * * mw.sw mW
timestep 5
fix move all nve
"""

MW = f"""
units real
atom_modify map yes
read_data beads.data
velocity all create 300 1 loop geom
{MW_FORCES}
"""


def write_data(path, frame, masses=(15.9994, 1.008), bonded=True):
    """A data file of O, H, H molecules or, given one mass, of their oxygens alone."""
    count, whole = len(frame) // 3, len(masses) > 1
    lines = ["water", f"{len(frame) if whole else count} atoms", f"{len(masses)} atom types"]
    if whole:
        lines += [f"{2 * count * bonded} bonds", f"{count * bonded} angles", "1 bond types", "1 angle types"]
    lines += [f"0 {edge} {axis}lo {axis}hi" for edge, axis in zip(np.diag(frame.cell), "xyz", strict=True)]
    lines += ["", "Masses", "", *(f"{k} {mass}" for k, mass in enumerate(masses, 1)), "", "Atoms", ""]
    for k, (x, y, z) in enumerate(frame.positions if whole else frame.positions[::3]):
        kind = f"{k // 3 + 1} {'2 0.417' if k % 3 else '1 -0.834'}" if whole else "1"
        lines.append(f"{k + 1} {kind} {x} {y} {z}")
    if whole and bonded:
        lines += [
            "",
            "Bonds",
            "",
            *(f"{k + 1} 1 {k // 2 * 3 + 1} {k // 2 * 3 + 2 + k % 2}" for k in range(2 * count)),
        ]
        lines += ["", "Angles", "", *(f"{k + 1} 1 {3 * k + 2} {3 * k + 1} {3 * k + 3}" for k in range(count))]
    path.write_text("\n".join(lines) + "\n")


def prepare(folder):
    write_data(folder / "water.data", systems.liquid())
    write_data(folder / "beads.data", systems.liquid(), [18.015])
    (folder / "mw.sw").write_text(
        "mW mW mW 6.189 2.3925 1.8 23.15 1.2 -0.333333333333 7.049556277 0.6022245584 4 0 0\n"
    )


def start(folder, script, ranks=1, host=None, arguments=(), name="in.test", **options):
    if not (folder / "water.data").exists():
        prepare(folder)
    (folder / name).write_text(script)
    command, environment = lammps_command(host, ranks)
    # Open MPI refuses root, and more ranks than cores.
    environment |= {
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    }
    environment |= options.pop("env", {})
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True} | options
    return subprocess.Popen(
        [*command, "-in", name, "-log", "none", *arguments], cwd=folder, env=environment, **options
    )


def run(folder, script, fails=False, **options):
    """What LAMMPS printed. If it `fails`, that is its one line of error."""
    with start(folder, script, **options) as process:
        try:
            output = process.communicate(timeout=240)[0]
        finally:
            process.terminate()
    assert process.returncode == (1 if fails else 0), output
    assert "Traceback" not in output, output
    if not fails:
        return output
    (error,) = [line for line in output.splitlines() if line.startswith("ERROR")]
    return error


def thermo(output):
    """Every row of numbers between a thermo heading and the loop's end."""
    rows, inside = [], False
    for line in output.splitlines():
        words = line.split()
        inside = inside and not line.startswith("Loop time")
        if inside and words and words[0].isdigit():
            rows.append([float(word) for word in words])
        inside = inside or words[:1] == ["Step"]
    return np.array(rows)
