"""The water is found with no hints, or the message names the option that settles it."""

import numpy as np
import pytest
import systems
from trajectory_files import (
    assert_same_run,
    dump_text,
    make_run,
    saved,
    types_of,
    write_with_mdanalysis,
    xyz_text,
)

import waterprint as wp
from waterprint.system.labels import Atoms, stated_elements

pytestmark = pytest.mark.filterwarnings("ignore::Warning:MDAnalysis")
RUN = make_run(2)
TIP4P, TIP5P = [(0, 0, 0.15)], [(0, 0.571, -0.404), (0, -0.571, -0.404)]


@pytest.mark.parametrize("sites", [TIP4P, TIP5P])
def test_virtual_sites_by_geometry_alone(tmp_path, sites):
    run = make_run(2, sites=sites)
    for path in saved(tmp_path / "a", dump_text(run)), write_with_mdanalysis(tmp_path / "a.xtc", run):
        frames = list(wp.read(path))
        assert_same_run(frames, run, 0.006)
        assert len(frames[0].solutes) == 0


@pytest.mark.parametrize("site", ["MW", "OM", "EPW", "DW", "X", "O4", "Si", "H3"])
def test_a_virtual_site_by_any_name(tmp_path, site):
    run = make_run(2, sites=TIP4P)
    frames = list(wp.read(saved(tmp_path / "a", xyz_text(run, names=["OW", "HW1", "2HW", site] * 64))))
    assert_same_run(frames, run)
    assert len(frames[0].solutes) == 0


@pytest.mark.parametrize("sites", [TIP4P, TIP5P])
def test_a_virtual_site_with_a_mass_of_one(tmp_path, sites):
    run = make_run(1, sites=sites)
    masses = [15.999, 1.008, 1.008] + [1.0] * len(sites)
    text = dump_text(
        run, types=[f"{kind} {mass}" for kind, mass in zip(types_of(run[0]), masses * 64, strict=True)]
    )
    assert_same_run(wp.read(saved(tmp_path / "a", text.replace("type", "type mass"))), run)


def test_a_tpr_tells_water_from_solutes_and_sites():
    """GROMACS 2024 wrote these: a united-atom methanol, a sodium ion, and 30 TIP4P/2005 held by SETTLE."""
    trajectory = systems.DATA / "solution.xtc"
    with pytest.raises(wp.WaterprintError, match=r"distances do not show.*give a --topology"):
        wp.read(trajectory)
    frames = list(wp.read(trajectory, systems.DATA / "solution.tpr"))
    assert [frame.step for frame in frames] == [0, 10, 20]
    last = frames[-1]
    assert last.elements.tolist() == ["O", "H", "C", "Na", *["O", "H", "H", "M"] * 30]
    assert last.water.oxygens.tolist() == list(range(4, 124, 4))
    assert last.water.owners.tolist() == np.repeat(range(30), 2).tolist()  # from the bonds, not by distance
    assert sorted(last.solutes) == [0, 1, 2, 3]
    assert np.linalg.norm(last.hydrogens.vectors, axis=1) == pytest.approx(0.9572, abs=0.02)


def test_drude_particles_need_a_hint(tmp_path):
    run = make_run(1, sites=[(0.03, 0.05, 0)])
    path = saved(tmp_path / "a", dump_text(run))
    with pytest.raises(wp.WaterprintError, match=r"labelled 1, 2, 3.*--oxygen"):
        wp.read(path)
    assert_same_run(wp.read(path, oxygen=2), run)


def with_guests(frame):
    """The frame, in a taller cell, under a methanol, a methane, a CO2, an ammonia and a sodium ion."""
    legs = np.array([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]]) / 3**0.5
    guests = [
        [("C", 3, 0), ("O", 4, 1.43 * legs[0]), ("H", 1, 1.43 * legs[0] - 0.96 * legs[1])]
        + [("H", 5, 1.09 * leg) for leg in legs[1:]],
        [("C", 6, 0)] + [("H", 5, 1.09 * leg) for leg in legs],
        [("C", 7, 0), ("O", 8, 1.16 * legs[0]), ("O", 8, -1.16 * legs[0])],
        [("N", 9, 0)] + [("H", 10, 1.01 * leg) for leg in legs[1:]],
        [("Na", 11, 0)],
    ]
    places = [(2, 2, 16), (8, 2, 16), (2, 8, 16), (8, 8, 16), (5, 5, 20)]
    atoms = [
        (element, kind, np.add(place, offset))
        for guest, place in zip(guests, places, strict=True)
        for element, kind, offset in guest
    ]
    elements, types, positions = zip(*atoms, strict=True)
    whole = wp.Frame([*positions, *frame.positions], [12.4, 12.4, 24], [*elements, *frame.elements], step=0)
    return whole, [*types, *types_of(frame)]


def test_water_among_guests_with_only_type_numbers(tmp_path):
    frame, types = with_guests(RUN[0])
    (found,) = wp.read(saved(tmp_path / "a", dump_text([frame], types=types)))
    assert len(frame.water) == 64
    assert_same_run([found], [frame])
    np.testing.assert_array_equal(found.elements == "H", frame.elements == "H")
    with pytest.raises(wp.WaterprintError, match="give a --topology"):
        wp.read(write_with_mdanalysis(tmp_path / "a.xtc", [frame]))


def test_beads_of_several_types_need_a_hint(tmp_path):
    beads = wp.Frame(RUN[0].positions[::3], RUN[0].cell, ["O"] * 64, step=0)
    assert len(next(wp.read(saved(tmp_path / "a", dump_text([beads])))).water) == 64
    path = saved(tmp_path / "b", dump_text([beads], types=[1] * 4 + [2] * 60))
    with pytest.raises(wp.WaterprintError, match=r"labelled 1, 2.*--oxygen"):
        wp.read(path)
    (frame,) = wp.read(path, oxygen=2)
    assert (len(frame.water), frame.solutes.tolist()) == (60, [0, 1, 2, 3])
    with pytest.raises(wp.WaterprintError, match="types and names are 1, 2"):
        wp.read(path, oxygen="OW")


def test_names_and_masses_correct_each_other():
    table = [
        ("OW", "SOL", 9.95, "O"),  # with heavy hydrogens
        ("HW1", "SOL", 4.03, "H"),
        ("OM", "TIP4", 0.0, "M"),
        ("HG", "SER", 1.008, "H"),
        ("HG", "HG", 200.6, "Hg"),
        ("HE", "HE", 4.003, "He"),
        ("CA", "ALA", 12.01, "C"),
        ("CA", "CA", 40.08, "Ca"),
        ("DOH2", "SWM4", 0.4, "M"),
        ("W", "W", 18.015, "mW"),
    ]
    names, residues, masses, expected = map(np.array, zip(*table, strict=True))
    elements, _ = stated_elements(Atoms(len(table), names, residues, masses=masses))
    assert elements.tolist() == expected.tolist()


@pytest.mark.parametrize("beads", [False, True])
@pytest.mark.parametrize(("unit", "length"), [("nm", 10), ("bohr", 0.529177)])
def test_lengths_in_another_unit(tmp_path, unit, length, beads):
    run = [wp.Frame(frame.positions[::3], frame.cell, ["O"] * 64) for frame in RUN] if beads else RUN
    text = xyz_text(run, lambda frame: f"{frame.cell[0, 0] / length} " * 3, scale=1 / length)
    path = saved(tmp_path / "a.xyz", text)
    with pytest.raises(wp.WaterprintError, match=f"--length-unit {unit}"):
        wp.read(path)
    assert_same_run(wp.read(path, length_unit=unit), run)


def test_a_topology_that_does_not_match(tmp_path):
    path = write_with_mdanalysis(tmp_path / "a.xtc", RUN)
    with pytest.raises(wp.WaterprintError, match=r"192 atoms, but the topology .* has 81"):
        wp.read(path, saved(tmp_path / "small.xyz", xyz_text(make_run(1, side=3))))
    with pytest.raises(wp.WaterprintError, match="matching --topology"):
        wp.read(path, saved(tmp_path / "shifted.xyz", xyz_text(RUN, names=["H", "H", "O"] * 63 + ["O"] * 3)))
