"""Profiles along axes, radii and descriptors."""

import numpy as np
import pandas as pd
import pytest
import systems
from test_plumed import shaken

import waterprint as wp
from waterprint.analyze import Reading, analyze
from waterprint.postproc import run_profile

GRAMS = 18.015 / 0.602214


def stored(folder, frames, names=("d5",), **options):
    return wp.open(systems.write_run(folder / "run.h5md", frames, names, soap_sample=0), **options)


def scattered(frame, count):
    """The frame at random places in its cell, so that its mean density is uniform."""
    shifts = np.random.default_rng(0).random((count, 3)) @ frame.cell
    return [frame.moved(frame.positions + shift, frame.cell) for shift in shifts]


def front(height):
    """Ice up to a height, and a disordered liquid above."""
    ice = systems.replicated(systems.ice(), (1, 1, 3))
    oxygens = ice.wrapped(ice.positions[::3])
    oxygens += np.random.default_rng(0).normal(0, 0.8, oxygens.shape) * (oxygens[:, 2:] > height)
    return wp.Frame(oxygens, ice.cell, ["mW"] * len(oxygens))


def test_along_z_equals_a_histogram(small_run):
    with wp.open(small_run, "lsi < 0.1", descriptors=["q_tet", "ice"], frames=slice(5, 30, 3)) as run:
        found, chosen = run_profile(run, "z", bin_width=2.0), run.selected[:]
        table = pd.DataFrame({name: run[name][chosen] for name in ("z", "q_tet", "ice")}).astype(float)
        edge = run.cells[0][0, 0]
    bins = table.groupby(table.z // 2)
    np.testing.assert_allclose(found.centres, np.arange(1, 20, 2))
    np.testing.assert_allclose(found.descriptors["q_tet"].value, bins.q_tet.mean(), 1e-6)
    np.testing.assert_allclose(
        found.descriptors["ice_other"].value, bins.ice.agg(lambda own: np.mean(own == 0))
    )
    np.testing.assert_allclose(
        found.density.value, GRAMS * bins.size() / 9 / edge**2 / ([2] * 9 + [edge - 18])
    )


@pytest.mark.parametrize("along", ["x", "y", "z", "radius", "xy", "yz"])
def test_a_uniform_liquid_in_a_skewed_cell_has_a_level_density(tmp_path, along):
    frame = systems.skewed()
    beads = wp.Frame(frame.positions[::3], frame.cell, ["mW"] * 216)
    centre = None if along in "xyz" and len(along) == 1 else (1.0, 2.0, 3.0)
    found = run_profile(stored(tmp_path, scattered(beads, 100), []), along, bin_width=1.5, centre=centre)
    misses = found.density.value - GRAMS * 216 / np.linalg.det(frame.cell)
    assert (np.abs(misses) < 4 * found.density.error).all()
    assert np.median(np.abs(misses)) < 0.02


def test_centring_holds_a_drifting_slab_and_a_droplet_still(tmp_path):
    for along, options in (("z", {"centred": True}), ("radius", {})):
        whole = systems.cluster()
        body = systems.slab() if along == "z" else wp.Frame(whole.positions, [40] * 3, whole.elements)
        found = run_profile(stored(tmp_path, scattered(body, 4)), along, bin_width=2.0, **options)
        np.testing.assert_allclose(found.maps["density"], np.tile(found.density.value, (4, 1)))
        assert found.molecules.sum() == pytest.approx(len(body.water))


def test_along_a_descriptor_there_is_no_density(small_run):
    run = wp.open(small_run)
    found = run_profile(run, "n_hb")
    assert found.density is None
    for count in (3, 4):
        mean = run["q_tet"][run["n_hb"] == count].mean(dtype=float)
        assert found.descriptors["q_tet"].value[found.centres == count] == pytest.approx(mean)


def test_a_users_descriptor_may_be_called_density(tmp_path, liquid):
    table = run_profile(stored(tmp_path, [liquid], ["density=rho_voro"]), "z", bin_width=20).tables["profile"]
    assert (table.density[0], table.mass_density[0]) == pytest.approx((0.033, 0.975), 0.02)


def test_around_solutes_with_no_stored_distance(tmp_path):
    files, reading = [systems.DATA / "solution.xtc"], Reading(topology=systems.DATA / "solution.tpr")
    analyze(files, output=tmp_path / "a.h5md", descriptors=["d5"], reading=reading)
    run = wp.open(tmp_path / "a.h5md", where="d5 < 5")
    d5, distances = (run[name][run.selected] for name in ("d5", "solute_distance"))
    found = run_profile(run, "solute_distance", bin_width=0.25, limits=(0, 12))
    edges = np.append(found.centres - 0.125, found.centres[-1] + 0.125)
    counts, sums = (np.histogram(distances, edges, weights=by)[0] for by in (None, d5))
    np.testing.assert_allclose(found.molecules * found.frames, counts)
    assert np.nan_to_num(found.descriptors["d5"].value) * counts == pytest.approx(sums, 1e-4)


def test_the_density_around_a_solute_is_per_volume(tmp_path):
    beads, random = systems.beads(), np.random.default_rng(0)
    frames = [
        wp.Frame(
            np.vstack([beads.positions, random.random((2, 3)) @ beads.cell]),
            beads.cell,
            ["mW"] * 216 + ["Xe"] * 2,
        )
        for _ in range(60)
    ]
    found = run_profile(stored(tmp_path, frames), "solute_distance", bin_width=2.0, limits=(2, 10))
    np.testing.assert_allclose(found.density.value, GRAMS * 216 / np.linalg.det(beads.cell), 0.05)


def test_ice_distance_is_measured_from_the_crystals_edge():
    frame = front(30.0)
    values, heights = wp.describe(frame, ["ice_distance", "ice_cluster"]), frame.positions[:, 2]
    members = heights[values["ice_cluster"] == values["ice_cluster"].max()]
    middle, half = members.mean(), len(members) / len(frame) * frame.cell[2, 2] / 2
    offsets = np.abs((heights - middle + frame.cell[2, 2] / 2) % frame.cell[2, 2] - frame.cell[2, 2] / 2)
    np.testing.assert_allclose(values["ice_distance"], offsets - half, atol=2.0)
    assert values["ice_distance"].min() < -9
    rows = np.random.default_rng(0).permutation(len(frame))
    moved = wp.Frame(frame.positions[rows] + (rows % 3)[:, None] * frame.cell[2], frame.cell, frame.elements)
    np.testing.assert_allclose(
        wp.describe(moved, "ice_distance")["ice_distance"], values["ice_distance"][rows], atol=1e-3
    )
    for edgeless in (systems.ice(), systems.liquid()):
        assert np.isnan(wp.describe(edgeless, "ice_distance")["ice_distance"]).all()


def test_the_map_shows_a_front_move(tmp_path, command):
    heights = [15, 26, 37, 48]
    stored(tmp_path, [front(height) for height in heights], ["ice"])
    command("profile", "run.h5md", "--along", "z", "--bin-width", 3.7, "-j", 2)
    maps = pd.read_csv(tmp_path / "run-profile/maps.csv")
    np.testing.assert_allclose(maps[maps.ice > 0.5].groupby("time_ps").z.max() + 4, heights, atol=3.7)
    command("profile", "run.h5md", "--along", "ice_distance", "-o", "edge")
    table = pd.read_csv(tmp_path / "edge/profile.csv")
    assert table.ice_hexagonal_ice[table.ice_distance < -3].min() > 0.95
    assert table.ice[table.ice_distance > 4].max() < 0.05


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"along": "ice_distance"}, "value of ice_distance"),
        ({"along": "qtet"}, "Did you mean q_tet"),
        ({"limits": (5, 1)}, "must rise"),
        ({"bin_width": 1e-6}, "at most 5000 bins"),
        ({"limits": (100, 200)}, "no selected water"),
        ({"centre": (0, 0, 0)}, "goes with a radius"),
    ],
)
def test_mistakes(tmp_path, liquid, options, message):
    with pytest.raises(wp.WaterprintError, match=message):
        run_profile(stored(tmp_path, shaken(liquid, 2)), **options)
