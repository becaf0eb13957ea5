"""Frames, and finding the water in them."""

import numpy as np
import pytest
import systems

import waterprint as wp

WATER = np.array([[0, 0, 0], [0.757, 0.586, 0], [-0.757, 0.586, 0]])
METHANOL = np.array(
    [[0, 0, 0], [0.96, 0, 0], [-0.45, 1.35, 0], [-1.5, 1.3, 0], [0, 1.9, 0.9], [0, 1.9, -0.9]]
)


def open_frame(elements, *parts, **keywords):
    return wp.Frame(np.vstack(parts), None, elements.split(), False, **keywords)


def test_hydroxyls_ions_and_sites_are_not_water():
    site, ion = [[0, 0.15, 0]], [[0, -2.0, 0]]
    frame = open_frame("O H C H H H O H H M Mg", METHANOL + 6, WATER, site, ion)
    assert frame.water.oxygens.tolist() == [6]
    assert frame.hydrogens.atoms.tolist() == [7, 8]
    assert sorted(frame.solutes) == [0, 1, 2, 3, 4, 5, 10]


def test_a_charge_site_with_a_hydrogens_mass_is_dropped(liquid):
    molecules = systems.molecules_of(liquid)
    sites = 0.74 * molecules[:, 0] + 0.13 * molecules[:, 1:].sum(axis=1)
    frame = wp.Frame(np.vstack([liquid.positions, sites]), liquid.cell, [*liquid.elements, *["H"] * 216])
    for name, values in wp.describe(frame).items():
        np.testing.assert_allclose(values, wp.describe(liquid)[name])


def test_peroxide_is_not_water_but_clashing_molecules_are():
    peroxide = np.array([[0, 0, 0], [1.47, 0, 0], [-0.2, 0.95, 0], [1.67, 0, 0.95]])
    frame = open_frame("O O H H O H H O H H", peroxide + 9, WATER, -WATER - [0, 1.6, 0])
    assert frame.water.oxygens.tolist() == [4, 7]


def test_the_topology_overrules_distance():
    bonds = [(0, 1), (0, 2), (1, 2), (3, 4), (3, 5), (5, 6), (5, 7), (5, 8)]
    frame = open_frame("O H H O H C H H H", WATER, METHANOL + np.array([1.2, 0.9, 0]), bonds=bonds)
    assert frame.water.oxygens.tolist() == [0]
    assert frame.hydrogens.atoms.tolist() == [1, 2]


def test_water_without_bonds_beside_a_solute_with_them():
    bonds = [(0, 1), (0, 2), (2, 3), (2, 4), (2, 5)]
    frame = open_frame("O H C H H H O H H", METHANOL + 6, WATER, bonds=bonds)
    assert frame.hydrogens.atoms.tolist() == [7, 8]


def test_bonds_change_no_value():
    frame, _ = systems.scrambled(systems.skewed())
    owners = np.repeat(frame.water.oxygens, 2)
    bonded = wp.Frame(
        frame.positions, frame.cell, frame.elements, bonds=np.stack([owners, frame.hydrogens.atoms], 1)
    )
    assert bonded.water.owners is not None
    for name, values in wp.describe(bonded).items():
        np.testing.assert_allclose(values, wp.describe(frame)[name])


def test_a_proton_that_hops_leaves_the_rows_in_place():
    frame = open_frame("O H H O H H", WATER, WATER + 2.6 * WATER[1] / 0.957)
    positions = frame.positions.copy()
    positions[1] *= 1.7
    hopped = frame.moved(positions, None)
    assert np.diff(frame.hydrogens.start).tolist() == [2, 2]
    assert np.diff(hopped.hydrogens.start).tolist() == [1, 3]
    assert np.isnan(wp.Soap(centres="molecule")(hopped)).all()
    assert np.isfinite(wp.Soap()(hopped)).all()
    assert wp.describe(hopped, ["n_hb"])["n_hb"].tolist() == [1, 1]


def test_beads_beside_a_solute_with_hydrogens():
    frame = open_frame("O H C H H H mW mW", METHANOL + 6, [[0, 0, 0], [2.8, 0, 0]])
    assert frame.water.beads
    assert frame.water.oxygens.tolist() == [6, 7]
    assert len(frame.solutes) == 6


def test_a_frame_keeps_its_own_copy():
    positions = WATER.copy()
    frame = wp.Frame(positions, [9, 9, 9], ["O", "D", "H "])
    positions += 1
    np.testing.assert_array_equal(frame.positions, WATER)
    assert len(frame.hydrogens.atoms) == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((WATER * [1, np.nan, 1], [9] * 3, "O H H"), "index 0 .* must be finite"),
        ((WATER * 1e300, [9] * 3, "O H H"), "index 1 .* must be finite"),
        ((WATER, [9] * 3, "O H"), r"shape \(2, 3\)"),
        ((WATER, None, "O H H"), "needs a cell"),
        ((WATER, [9, 9, np.inf], "O H H"), "three finite vectors"),
        ((WATER, [9, 9, 0], "O H H"), "0 Å thick"),
        ((WATER, [[9, 0, 0], [0, 9, 0], [9, 9, 0.01]], "O H H"), "0.01 Å thick"),
        ((WATER, [9] * 3, "N H H"), "none of the 3 atoms is an oxygen"),
        ((WATER * 10, [90] * 3, "O H H"), "Are the lengths in Å"),
    ],
)
def test_bad_frames(arguments, message):
    with pytest.raises(wp.WaterprintError, match=message):
        wp.describe(wp.Frame(*arguments[:2], arguments[2].split()))


def test_nanometres_are_refused(liquid):
    with pytest.raises(wp.WaterprintError, match="Å"):
        wp.describe(wp.Frame(liquid.positions / 10, liquid.cell / 10, liquid.elements))
