"""Every format gives back the run that another program wrote into it."""

import bz2
import gzip
import lzma
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import ase
import ase.io
import h5py
import numpy as np
import pytest
from trajectory_files import (
    TILTED,
    assert_same_run,
    dump_text,
    gro_text,
    make_run,
    pdb_text,
    saved,
    universe_of,
    write_charmm_dcd,
    write_with_mdanalysis,
    xyz_text,
)

import waterprint as wp
from waterprint._kernels.columns import read_columns
from waterprint.readers.formats import open_source

pytestmark = pytest.mark.filterwarnings("ignore::Warning:MDAnalysis")
RUN, TILTED_RUN = make_run(), make_run(cell=TILTED)
LISTED = ["q_tet", "lsi", "d5", "cn", "n_hb"]


@pytest.mark.parametrize(
    ("name", "options", "waters", "means"),
    [
        ("plumed_water64_unwrapped.xyz", {}, 64, [0.6283, 0.0354, 3.3412, 6.2195, 3.625]),
        ("plumed_IceIh.pdb", {}, 96, [1.0, 0.5647, 4.4876, 4.4396, 4]),
        ("plumed_tip4p2005_ice_triclinic.pdb", {}, 800, [0.9544, 0.2405, 4.1196, 4.4688, 3.995]),
        ("dseams_mW_cubic.lammpstrj", {}, 4096, [1.0, 0.5707, 4.5037, 4.3935]),
        ("dseams_nanotube.lammpstrj", {}, 250, [0.5702, 0.0691, 3.7183, 4.8393, 3.48]),
        ("dseams_clathrate_thf.lammpstrj", {}, 2176, [0.9867, 0.4647, 4.3948, 4.2859, 4]),
        ("dynsight_tip4pice_coex.xtc", {}, 2048, [0.8611, 0.1448, 3.8150, 5.0473, 3.9502]),
        ("dynsight_tip4pice_coex.xtc", {"topology": "dynsight_tip4pice_coex.gro"}, 2048, [0.8611, 0.1448]),
        (
            "cp2k_water_npt-pos-1.xyz",
            {"cell": "cp2k_water_npt-1.cell", "start": -1},
            58,
            [0.1239, 0.0539, 3.9555, 4.1594, 0.069],
        ),
        ("chemfiles_water.nc", {}, 99, [0.6373, 0.0447, 3.5485, 5.3055, 3.6566]),
    ],
)
def test_public_files_give_their_listed_values(samples, name, options, waters, means):
    options = {key: samples / value if isinstance(value, str) else value for key, value in options.items()}
    frame = next(wp.read(samples / name, **options))
    assert len(frame.water) == waters
    values = wp.describe(frame, LISTED[: len(means)])
    assert [np.nanmean(column) for column in values.values()] == pytest.approx(means, abs=6e-5)


def test_public_files_over_several_frames(samples):
    *_, last = wp.read(samples / "dseams_mW_cubic.lammpstrj")
    assert wp.describe(last, ["d5"])["d5"].mean() == pytest.approx(4.3706, abs=6e-5)
    diamond = wp.read(samples / "plumed_diamond64.xyz", oxygen="C")
    means = [wp.describe(frame, ["q_tet"])["q_tet"].mean() for frame in diamond]
    assert means == pytest.approx([1.0, 0.8370, 0.7459, 0.5961], abs=6e-5)


@pytest.fixture(scope="module")
def lammps_files(tmp_path_factory):
    """What LAMMPS itself writes of a tilted cell off the origin, with atoms out of order."""
    folder, frame = tmp_path_factory.mktemp("lammps"), TILTED_RUN[0]
    atoms = [
        f"{atom + 1} {atom // 3 + 1} {2 if atom % 3 == 0 else 1} 0 "
        + " ".join(map(str, frame.positions[atom]))
        for atom in np.random.default_rng(1).permutation(len(frame))
    ]
    bonds = [f"{k + 1} 1 {atom - atom % 3 + 1} {atom + 1}" for k, atom in enumerate(frame.hydrogens.atoms)]
    header = f"water\n\n{len(atoms)} atoms\n{len(bonds)} bonds\n2 atom types\n1 bond types\n"
    box = "-3 9.4 xlo xhi\n5 17.4 ylo yhi\n-20 -7.6 zlo zhi\n-4 3 -5 xy xz yz\n"
    sections = ["\nMasses\n\n2 15.9994\n1 1.008\n\nAtoms\n", *atoms, "\nBonds\n", *bonds, ""]
    saved(folder / "data.typed", header + box + "\n".join(sections))
    script = """
        units real
        atom_style full
        read_data data.typed
        pair_style zero 4
        pair_coeff * *
        bond_style zero
        bond_coeff *
        reset_timestep 500
        write_dump all atom dump.atom
        write_dump all custom dump.x id type x y z modify time yes units yes
        write_dump all custom dump.xu zu yu xu q type id
        write_dump all custom dump.xsu id mass xsu ysu zsu
        write_dump all custom dump.element id element x y z ix modify element H O
        write_dump all custom dump.carbon id type element x y z
        write_data data.written pair ij
    """
    lmp = Path(sys.executable).with_name("lmp")
    subprocess.run(
        [lmp, "-log", "none"], input=script, text=True, cwd=folder, check=True, capture_output=True
    )
    return folder


@pytest.mark.parametrize(
    "name",
    [
        "dump.atom",
        "dump.x",
        "dump.xu",
        "dump.xsu",
        "dump.element",
        "dump.carbon",
        "data.typed",
        "data.written",
    ],
)
def test_files_that_lammps_wrote(lammps_files, name):
    assert_same_run(wp.read(lammps_files / name), TILTED_RUN[:1])


def test_a_data_file_is_a_topology(lammps_files):
    frame = next(wp.read(lammps_files / "dump.atom", topology=lammps_files / "data.written"))
    assert (frame.step, len(frame.bonds)) == (500, 128)
    assert_same_run([frame], TILTED_RUN[:1])


def test_a_dump_in_a_general_cell_with_its_time(tmp_path):
    frame, cell = TILTED_RUN[0], TILTED[:, [1, 2, 0]]
    head = f"ITEM: UNITS\nreal\nITEM: TIME\n250\nITEM: TIMESTEP\n125\nITEM: NUMBER OF ATOMS\n{len(frame)}\n"
    box = "ITEM: BOX BOUNDS abc origin pp pp pp\n" + "".join(f"{x} {y} {z} 0\n" for x, y, z in cell)
    atoms = xyz_text([wp.Frame(frame.positions[:, [1, 2, 0]], cell, frame.elements)]).split("\n", 2)[2]
    (found,) = wp.read(saved(tmp_path / "a", f"{head}{box}ITEM: ATOMS element x y z\n{atoms}"))
    assert (found.step, found.time) == (125, 0.25)
    assert wp.describe(found, ["cn"])["cn"] == pytest.approx(wp.describe(frame, ["cn"])["cn"], abs=1e-4)


def test_ids_fix_the_rows_whatever_the_order_of_lines(tmp_path):
    path = saved(tmp_path / "a.dump", dump_text(RUN, order=np.random.default_rng(0).permutation))
    assert_same_run(wp.read(path), RUN)
    assert [frame.step for frame in wp.read(path, start=1, stride=2)] == [100, 300]
    assert [frame.time for frame in wp.read(path, start=-2, timestep=0.002)] == [0.4, 0.6]


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compressed_text(tmp_path, suffix, module):
    path = tmp_path / f"a.lammpstrj.{suffix}"
    path.write_bytes(module.compress(dump_text(RUN).encode()))
    assert_same_run(wp.read(path, stride=2), RUN[::2])


@pytest.mark.parametrize("suffix", ["xtc", "trr", "dcd", "ncdf", "h5md"])
def test_files_that_mdanalysis_wrote(tmp_path, suffix):
    path = write_with_mdanalysis(tmp_path / f"a.{suffix}", TILTED_RUN)
    frames = list(wp.read(path))
    assert_same_run(frames, TILTED_RUN, 0.006)
    if suffix in ("xtc", "trr", "h5md"):
        assert (frames[2].step, frames[2].time) == (200, pytest.approx(0.4))


def test_pdb_models_need_a_cell_each(tmp_path):
    assert_same_run(wp.read(saved(tmp_path / "a.pdb", pdb_text(TILTED_RUN))), TILTED_RUN)
    path = write_with_mdanalysis(tmp_path / "b.pdb", RUN)  # which keeps only the first cell
    with pytest.raises(wp.WaterprintError, match=r"not every model.*--cell 12.400 12.400 12.400 90.00"):
        wp.read(path)
    assert_same_run(wp.read(path, stop=1), RUN[:1])
    assert_same_run(wp.read(path, cell=saved(tmp_path / "cells.gro", gro_text(RUN))), RUN)


def test_a_trr_may_hold_frames_with_no_positions(tmp_path):
    from MDAnalysis.lib.formats.libmdaxdr import TRRFile

    with TRRFile(str(tmp_path / "a.trr"), "w") as file:
        for frame in RUN:
            file.write(None, frame.positions, None, frame.cell / 10, frame.step, 0, 0, len(frame))
            file.write(frame.positions / 10, None, None, frame.cell / 10, frame.step + 50, 0, 0, len(frame))
    assert_same_run(wp.read(tmp_path / "a.trr"), RUN)


def test_h5md_with_a_fixed_box_no_units_and_an_interval_of_steps(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        group = file.create_group("particles/all")
        group["position/value"] = [RUN[0].positions, RUN[0].positions + 1]
        group["position/step"], group["box/edges"], group["species"] = 50, [12.4] * 3, [2, 1, 1] * 64
    frames = list(wp.read(tmp_path / "a.h5"))
    assert [(frame.step, frame.time) for frame in frames] == [(0, None), (50, None)]
    assert_same_run(frames[:1], RUN[:1])


@pytest.mark.parametrize("decimals", [3, 5])
def test_gro_at_any_precision(tmp_path, decimals):
    frames = list(wp.read(saved(tmp_path / "a.gro", gro_text(TILTED_RUN, decimals))))
    assert_same_run(frames, TILTED_RUN, 6 * 10**-decimals)
    assert (frames[1].step, frames[1].time) == (100, 0.2)


def test_the_symmetric_cell_of_charmm(tmp_path):
    import MDAnalysis

    path = write_charmm_dcd(tmp_path / "a.dcd", TILTED_RUN)
    universe = MDAnalysis.Universe(saved(tmp_path / "a.gro", gro_text(RUN[:1])), path)
    for found, _, frame in zip(wp.read(path), universe.trajectory, TILTED_RUN, strict=True):
        assert (found.step, found.time) == (frame.step, pytest.approx(frame.step * 0.002))
        expected = pytest.approx(wp.describe(frame, ["cn"])["cn"], abs=1e-4)
        assert wp.describe(found, ["cn"])["cn"] == expected
        assert wp.describe(universe, ["cn"])["cn"] == expected


def images_of(frames, pbc=True):
    return [ase.Atoms(frame.elements, frame.positions, cell=frame.cell, pbc=pbc) for frame in frames]


def test_extended_xyz_that_ase_wrote(tmp_path):
    images = images_of(TILTED_RUN, pbc=[True, False, True])
    for image in images:
        image.set_momenta(image.positions[::-1])
    ase.io.write(tmp_path / "a.extxyz", images)
    frames = list(wp.read(tmp_path / "a.extxyz"))
    assert_same_run(frames, TILTED_RUN)
    assert frames[-1].pbc.tolist() == [True, False, True]


@pytest.mark.parametrize(
    "comment",
    [
        "{0} {0} {0}",
        "{0} 0 0 0 {0} 0 0 0 {0}",
        "lattice = [[{0}, 0, 0], [0, {0}, 0], [0, 0, {0}]] note='a b'",
        "# CELL(abcABC): {1} {1} {1} 90 90 90 Step: 0 Bead: 0 positions{{angstrom}} cell{{atomic_unit}}",
    ],
)
def test_cells_in_the_comment_of_an_xyz(tmp_path, comment):
    text = xyz_text(RUN, lambda frame: comment.format(frame.cell[0, 0], frame.cell[0, 0] / 0.529177))
    assert_same_run(wp.read(saved(tmp_path / "a.xyz", text)), RUN)


def test_psf_as_a_topology(tmp_path):
    kinds = [("OH2", "OT", 15.9994), ("H1", "HT", 1.008), ("H2", "HT", 1.008)] * 64
    atoms = [
        f"{k + 1:8d} WAT  {k // 3 + 1:<4d} TIP3 {name:<4} {kind:<4} {0:14.6f}{mass:14.4f}{0:8d}"
        for k, (name, kind, mass) in enumerate(kinds)
    ]
    pairs = np.array([(atom - atom % 3 + 1, atom + 1) for atom in RUN[0].hydrogens.atoms]).reshape(-1, 8)
    bonds = ["".join(f"{atom:8d}" for atom in line) for line in pairs]
    lines = [
        "PSF",
        "",
        "       1 !NTITLE",
        " REMARKS",
        "",
        "     192 !NATOM",
        *atoms,
        "",
        "     128 !NBOND",
        *bonds,
    ]
    topology = saved(tmp_path / "a.psf", "\n".join(lines) + "\n")
    frames = list(wp.read(write_with_mdanalysis(tmp_path / "a.dcd", RUN), topology))
    assert_same_run(frames, RUN)
    assert len(frames[0].bonds) == 128
    with pytest.raises(wp.WaterprintError, match="holds no frames"):
        wp.read(topology)


def test_prmtop_as_a_topology(tmp_path):
    def section(flag, form, words, width):
        lines = ["".join(words[first : first + width]) for first in range(0, len(words), width)]
        return "\n".join([f"%FLAG {flag}", f"%FORMAT({form})", *lines, ""])

    unused = [
        f"{term}_{part}_HYDROGEN" for term in ("BONDS", "ANGLES", "DIHEDRALS") for part in ("INC", "WITHOUT")
    ][1:]
    counts = [192, 2, 128] + [0] * 8 + [64] + [0] * 19
    bonds = np.ravel([(3 * (atom - atom % 3), 3 * atom, 1) for atom in RUN[0].hydrogens.atoms])
    topology = "%VERSION  VERSION_STAMP = V0001.000\n" + "".join(
        [
            section("TITLE", "20a4", ["water"], 20),
            section("POINTERS", "10I8", [f"{count:8d}" for count in counts], 10),
            section("ATOM_NAME", "20a4", ["O   ", "H1  ", "H2  "] * 64, 20),
            section("MASS", "5E16.8", [f"{mass:16.8E}" for mass in (11.968, 3.024, 3.024) * 64], 5),
            section("RESIDUE_LABEL", "20a4", ["WAT "] * 64, 20),
            section("BONDS_INC_HYDROGEN", "10I8", [f"{word:8d}" for word in bonds], 10),
            *(section(flag, "10I8", [], 10) for flag in unused),
            section("RESIDUE_POINTER", "10I8", [f"{atom:8d}" for atom in range(1, 192, 3)], 10),
        ]
    )
    frames = list(
        wp.read(write_with_mdanalysis(tmp_path / "a.ncdf", RUN), saved(tmp_path / "a.top", topology))
    )
    assert_same_run(frames, RUN)
    assert len(frames[0].bonds) == 128


def test_objects_of_ase_and_mdanalysis():
    assert_same_run(wp.read(images_of(TILTED_RUN)), TILTED_RUN)
    assert_same_run(wp.read(universe_of(TILTED_RUN), stop=3), TILTED_RUN[:3])
    expected = wp.describe(RUN[0], ["d5"])["d5"]
    assert wp.describe(images_of(RUN)[0], ["d5"])["d5"] == pytest.approx(expected)
    group = universe_of(RUN).atoms[[30, 31, 6, 10]]
    assert wp.describe(group, ["d5"])["d5"] == pytest.approx(expected[[2, 10]], abs=1e-4)
    with pytest.raises(wp.WaterprintError, match="no water oxygen"):
        wp.describe(group[[1]], ["d5"])
    with pytest.raises(wp.WaterprintError, match="group's universe"):
        wp.read(group)


@pytest.mark.parametrize("count", [3, 10, 600])
@pytest.mark.parametrize(("width", "precision"), [(2, 100), (5, 1e3), (300, 1e3), (1000, 1e4), (40, 1e6)])
def test_xtc_is_unpacked_as_mdanalysis_unpacks_it(tmp_path, count, width, precision):
    from MDAnalysis.lib.formats.libmdaxdr import XTCFile

    random, path = np.random.default_rng(count), tmp_path / "a.xtc"
    with XTCFile(str(path), "w") as file:
        for step, stride in enumerate(np.geomspace(0.003, 0.3, 12)):  # chains, whose steps grow
            walk = random.normal(0, stride, (count, 3)) + random.uniform(-width, width, (count, 3)) * (
                random.random((count, 1)) < 0.2
            )
            file.write(walk.cumsum(axis=0) % width - 1, np.eye(3), step, step, precision)
    with XTCFile(str(path)) as file, closing(open_source(path)) as source:
        assert len(source) == 12
        for index, frame in enumerate(file):
            np.testing.assert_allclose(source.snapshot(index).positions, frame.x * 10, rtol=3e-7)


def test_numbers_are_read_as_python_reads_them():
    random = np.random.default_rng(0)
    values = random.normal(size=2000) * 10.0 ** random.integers(-30, 8, 2000)
    slots, table = np.zeros(1, np.intc), np.empty((len(values), 1))
    for form, tolerance in [("%.6f", 0), ("%g", 3e-16), ("%+.16E", 5e-16), ("%.25f", 5e-16)]:
        words = [form % value for value in values]
        assert read_columns("\r\n".join(words).encode(), slots, -1, True, table) == len(values)
        np.testing.assert_allclose(table[:, 0], [float(word) for word in words], rtol=tolerance)
    for word in ["", "-", ".", "1e", "1e+", "1,5", "1.2.3", "nan", "0x10", "1-2", "\0"]:
        assert read_columns(word.encode(), slots, -1, True, table) == 0
