import numpy as np
import pytest
import references
import systems

import waterprint as wp
from waterprint.descriptors.families.soap_distance import ideal_ice

OXYGENS = slice(None, None, 3)


def assert_close(ours, theirs):
    assert ours.shape == theirs.shape
    assert (np.linalg.norm(ours - theirs, axis=1) / np.linalg.norm(theirs, axis=1)).max() < 1e-5


@pytest.mark.parametrize("system", [*systems.PERIODIC, "cluster"])
@pytest.mark.parametrize("sigma", [0.25, 1.0])
def test_matches_dscribe(system, sigma):
    frame = systems.ALL[system]()
    scrambled, rows = systems.scrambled(frame)
    assert_close(wp.Soap(sigma=sigma)(scrambled), references.dscribe_soap(frame, OXYGENS, sigma=sigma)[rows])


@pytest.mark.parametrize(
    "settings",
    [
        {"r_cut": 5.5, "n_max": 12, "l_max": 8, "sigma": 0.5},
        {"r_cut": 8.0, "n_max": 13, "l_max": 3, "sigma": 0.1},
        {"r_cut": 3.0, "n_max": 3, "l_max": 20, "sigma": 0.3},
        {"r_cut": 2.0, "n_max": 1, "l_max": 0, "sigma": 2.0},
    ],
)
def test_other_settings_match_dscribe(liquid, settings):
    theirs = references.dscribe_soap(liquid, slice(0, 60, 3), **settings)
    assert_close(wp.Soap(**settings)(liquid, rows=range(20)), theirs)


@pytest.mark.parametrize("n_max", [4, 10, 13])
def test_a_processor_without_avx512_gives_the_same(liquid, monkeypatch, n_max):
    soap = wp.Soap(r_cut=6.0, n_max=n_max)
    vectors, values = soap(liquid), wp.describe(liquid, ["d_ice", "d_ice_smooth"], soap=soap)
    monkeypatch.setattr("waterprint._kernels.soap.WIDE", False)
    assert_close(soap(liquid), vectors)
    for name, tolerance in ("d_ice", 1e-6), ("d_ice_smooth", 1e-12):
        np.testing.assert_allclose(wp.describe(liquid, [name], soap=soap)[name], values[name], atol=tolerance)


def test_the_whole_molecule():
    frame = systems.skewed()
    oxygen, one, other = references.dscribe_soap(frame, slice(None)).reshape(-1, 3, 1470).transpose(1, 0, 2)
    scrambled, rows = systems.scrambled(frame)
    expected = np.hstack([oxygen, (one + other) / 2, np.abs(one - other)])[rows]
    assert_close(wp.Soap(centres="molecule")(scrambled), expected)


def test_beads_have_the_oxygen_block_alone():
    assert_close(wp.Soap()(systems.beads()), references.dscribe_soap(systems.beads(), slice(None)))
    with pytest.raises(wp.WaterprintError, match="no hydrogens"):
        wp.Soap(centres="molecule")(systems.beads())


def test_labels_name_dscribes_columns():
    from dscribe.descriptors import SOAP

    labels = wp.Soap().labels()
    peer = SOAP(r_cut=3.7, n_max=10, l_max=6, species=["H", "O"])
    for pair in ("HH", "HO", "OO"):
        assert {label[2:4] for label in labels[peer.get_location(tuple(pair))]} == {pair}
    assert labels[385 + 2 * 100 + 3 * 10 + 1] == "O:HO(l=2,n=4,n'=2)"
    assert len(set(wp.Soap(centres="molecule").labels())) == 4410


@pytest.mark.parametrize("system", systems.PERIODIC)
@pytest.mark.parametrize(("beads", "sigma"), [(False, 0.25), (True, 1.0)])
def test_ice_distance_matches_dscribe(system, beads, sigma):
    def spectra(frame):
        if beads:
            frame = wp.Frame(frame.positions[::3], frame.cell, frame.elements[::3])
        return frame, references.dscribe_soap(frame, frame.elements == "O", sigma=sigma)

    frame, vectors = spectra(systems.PERIODIC[system]())
    ice = spectra(ideal_ice())[1].mean(axis=0)
    expected = np.sqrt(1 - vectors @ ice / np.linalg.norm(vectors, axis=1) / np.linalg.norm(ice))
    scrambled, rows = systems.scrambled(frame)
    ours = wp.describe(scrambled, ["d_ice"], soap=wp.Soap(sigma=sigma))["d_ice"]
    np.testing.assert_allclose(ours, expected[rows], atol=1e-6)


def test_another_reference_structure(liquid, tmp_path):
    from ase import Atoms

    Atoms(liquid.elements, liquid.positions, cell=liquid.cell, pbc=True).write(tmp_path / "liquid.extxyz")
    vectors = references.dscribe_soap(liquid, OXYGENS)
    mean = vectors.mean(axis=0)
    expected = np.sqrt(1 - vectors @ mean / np.linalg.norm(vectors, axis=1) / np.linalg.norm(mean))
    ours = wp.describe(liquid, ["d_ice"], ice_structure=tmp_path / "liquid.extxyz")["d_ice"]
    np.testing.assert_allclose(ours, expected, atol=1e-6)


def test_the_kept_basis_is_dscribes(tmp_path, monkeypatch):
    from waterprint.descriptors.radial_basis import radial_basis

    monkeypatch.setenv("WATERPRINT_CACHE", str(tmp_path))
    fresh = radial_basis.__wrapped__(4.1, 5, 2, 0.3).table
    (kept,) = (tmp_path / "bases").iterdir()
    np.testing.assert_allclose(radial_basis.__wrapped__(4.1, 5, 2, 0.3).table, fresh, atol=1e-12)
    kept.write_bytes(b"")
    np.testing.assert_array_equal(radial_basis.__wrapped__(4.1, 5, 2, 0.3).table, fresh)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"sigma": 0}, "sigma"),
        ({"n_max": 2.5}, "n_max"),
        ({"centres": "H"}, "centres"),
        ({"n_max": 24}, "too alike"),
    ],
)
def test_bad_settings(liquid, settings, message):
    with pytest.raises(wp.WaterprintError, match=message):
        wp.Soap(**settings)(liquid)
