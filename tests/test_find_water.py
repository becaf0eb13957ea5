"""One rule finds the water in files and in engines, and refuses what cannot be water."""

from dataclasses import replace

import mixtures
import numpy as np
import pytest
import systems
from lammps_runs import run
from mixtures import EDGE, MIXTURES, Mixture
from trajectory_files import dump_text, gro_text, saved, xyz_text

import waterprint as wp
from waterprint.analyze import analyze
from waterprint.system.summary import frame_summary

START = "units real\natom_style full\nread_data {}.data\n"
FIX = "fix wp all waterprint 1 file {}.h5md descriptors q_tet soap_sample none"


@pytest.fixture(scope="module")
def stored_by_the_fix(tmp_path_factory):
    folder, script = tmp_path_factory.mktemp("mixtures"), ""
    for number, make in enumerate(MIXTURES.values()):
        saved(folder / f"{number}.data", make().data_text())
        script += f"clear\n{START.format(number)}{FIX.format(number)}\nrun 0\n"
    run(folder, script)
    return folder


@pytest.mark.parametrize("name", MIXTURES)
def test_the_fix_and_analyze_find_the_same_water(name, stored_by_the_fix, tmp_path):
    mixture, stem = MIXTURES[name](), stored_by_the_fix / str(list(MIXTURES).index(name))
    live = wp.open(stem.with_suffix(".h5md"))
    assert live["q_tet"].shape == (1, mixture.waters)
    for path in stem.with_suffix(".data"), saved(tmp_path / "a.xyz", mixture.xyz_text()):
        analyze([path], output=tmp_path / "a.h5md", descriptors=["q_tet"], settings=["soap_sample=0"])
        with wp.open(tmp_path / "a.h5md") as later:
            np.testing.assert_array_equal(later.ids[0], live.ids[0])
            # Neighbours tie for the fourth place around an ion, in ice X and on a wall.
            assert np.median(np.abs(later["q_tet"][0] - live["q_tet"][0])) < 1e-4


@pytest.mark.parametrize("name", MIXTURES)
def test_order_and_wrapping_change_nothing(name):
    mixture = MIXTURES[name]()
    frame = wp.Frame(mixture.positions, mixture.cell, mixture.elements)
    random = np.random.default_rng(0)
    order, images = random.permutation(len(frame)), random.integers(-2, 3, (len(frame), 3))
    moved = wp.Frame((frame.positions + images * mixture.cell)[order], frame.cell, frame.elements[order])
    assert len(frame.water) == mixture.waters
    assert sorted(order[moved.water.oxygens]) == frame.water.oxygens.tolist()


@pytest.mark.parametrize("name", ["titania", "brucite", "water on platinum", "NaOH", "methanol"])
def test_type_numbers_alone_suffice(name, tmp_path):
    mixture = MIXTURES[name]()
    frame = wp.Frame(mixture.positions, mixture.cell, mixture.elements, step=0)
    (found,) = wp.read(saved(tmp_path / "a", dump_text([frame], types=mixture.types.tolist())))
    assert len(found.water) == mixture.waters


def test_the_summary_names_what_was_found():
    mixture = mixtures.ionised().plus([("Na", [9.0, 9.0, 25.0])], cell=[EDGE, EDGE, 2 * EDGE])
    assert frame_summary(wp.Frame(mixture.positions, mixture.cell, mixture.elements)) == (
        "216 water molecules among 649 atoms; 2 of them do not hold two hydrogens; solute atoms: 1 Na; "
        "cell 18.78 × 18.78 × 37.57 Å; 0.487 g/cm³ of water"
    )


def test_named_atoms_overrule_the_chemistry(tmp_path):
    wall = mixtures.on_wall([("Si", [0, 0, -4.75]), ("O_s", [0, 0, -3.1]), ("H", [0.8, 0, -2.55])])
    path = saved(tmp_path / "a.data", wall.data_text())
    counts = [len(next(wp.read(path, oxygen=types)).water) for types in ([], [2], [2, 3])]
    assert counts == [216, 216, 252]
    assert "252 water molecules" in run(tmp_path, f"{START.format('a')}{FIX.format('a')} types 2,3 1\nrun 0")
    # One type for the water and the oxide names an element.
    shared = saved(tmp_path / "a.xyz", MIXTURES["titania"]().xyz_text())
    assert len(next(wp.read(shared, oxygen="O", hydrogen="H")).water) == 216


@pytest.mark.parametrize("options", [{}, {"oxygen": "OW", "hydrogen": "HW"}])
def test_six_site_water(tmp_path, options):
    oxygens, first, second = systems.molecules_of(systems.liquid()).swapaxes(0, 1)
    middle, normal = (first + second) / 2 - oxygens, np.cross(first - oxygens, second - oxygens)
    sites = [oxygens + 0.39 * middle, *(oxygens - 0.86 * middle + side * normal for side in (0.82, -0.82))]
    positions = np.stack([oxygens, first, second, *sites], axis=1).reshape(-1, 3)
    frame = wp.Frame(positions, [EDGE] * 3, ["O", "H", "H", "M", "L", "L"] * 216, step=0)
    (found,) = wp.read(saved(tmp_path / "a.gro", gro_text([frame])), **options)
    assert (len(found.water), len(found.hydrogens.atoms), len(found.solutes)) == (216, 432, 0)


def test_coarse_beads_get_no_advice_on_units(tmp_path):
    beads = Mixture(["W"] * 216, systems.beads().positions * 1.587, 216, np.full(3, 1.587 * EDGE), {"W": 72})
    path = saved(tmp_path / "a.data", beads.data_text())
    with pytest.raises(wp.WaterprintError, match=r"^(?!.*bohr).*--oxygen"):
        wp.read(path)
    assert len(next(wp.read(path, oxygen=1)).water) == 216


def test_beads_beside_a_wall_of_their_own_mass_are_ambiguous(tmp_path):
    kinds = ["W_a"] * 200 + ["W_b"] * 16
    beads = Mixture(kinds, systems.beads().positions, 200, masses={"W_a": 18.015, "W_b": 18.015})
    with pytest.raises(wp.WaterprintError, match=r"types 1, 2 could all be.*--oxygen"):
        wp.read(saved(tmp_path / "a.data", beads.data_text()))
    script = START.format("a") + FIX.format("a")
    assert "`types O_TYPE" in run(tmp_path, f"{script}\nrun 0", fails=True)
    assert "200 water beads" in run(tmp_path, f"{script} types 1\nrun 0")


def test_a_vapour_of_beads_is_water_in_an_engine(tmp_path):
    beads = Mixture(["W"] * 216, systems.beads().positions * 4, 216, np.full(3, 4 * EDGE), {"W": 18.015})
    saved(tmp_path / "a.data", beads.data_text())
    assert "216 water beads" in run(tmp_path, f"{START.format('a')}{FIX.format('a')}\nrun 0")


@pytest.mark.parametrize("scale", [10, 1.1, [1, 1, 1.2]])
@pytest.mark.parametrize("bonded", [False, True])
def test_a_cell_that_tears_molecules_is_refused(tmp_path, scale, bonded):
    whole = mixtures.liquid().with_oh_bonds() if bonded else mixtures.liquid()
    wrapped = replace(whole, positions=whole.positions % EDGE, cell=whole.cell * scale)
    with pytest.raises(wp.WaterprintError, match=r"tears molecules apart|O–H bonds are"):
        wp.read(saved(tmp_path / "a.data", wrapped.data_text()))
    # With whole molecules, the same cell may hold a real vacuum.
    (frame,) = wp.read(saved(tmp_path / "a.data", replace(whole, cell=wrapped.cell).data_text()))
    assert len(frame.water) == 216


def test_free_hydrogens_in_a_hot_fluid_are_no_torn_molecules(tmp_path):
    mixture = mixtures.liquid()
    points = np.random.default_rng(0).uniform(0, EDGE, (5000, 3))
    ways = (points[:, None] - mixture.positions + EDGE / 2) % EDGE - EDGE / 2
    voids = points[np.linalg.norm(ways, axis=2).min(axis=1) > 1.9][:3]
    mixture.positions[[1, 31, 61]] = voids
    (frame,) = wp.read(
        saved(tmp_path / "a.xyz", replace(mixture, positions=mixture.positions % EDGE).xyz_text())
    )
    assert (len(frame.water), sorted(frame.solutes)) == (216, [1, 31, 61])


def test_half_occupied_hydrogen_sites_are_refused(tmp_path):
    ice = systems.ice()
    oxygens, first, second = systems.molecules_of(ice).swapaxes(0, 1)
    normal, back = np.cross(first - oxygens, second - oxygens) * 0.85, 2 * oxygens - (first + second) / 2
    doubled = np.vstack([ice.positions, back + normal, back - normal])
    frame = wp.Frame(doubled, ice.cell, [*ice.elements, *["H"] * 864], step=0)
    with pytest.raises(wp.WaterprintError, match="hold 4 hydrogens each"):
        wp.read(saved(tmp_path / "a.xyz", xyz_text([frame])))
