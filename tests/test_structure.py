"""g(r), S(q) and the angles, against brute force and freud."""

import itertools
import tracemalloc

import freud
import numpy as np
import pandas as pd
import pytest
import systems
from test_plumed import shaken

import waterprint as wp
from waterprint.postproc import StructureSettings, run_structure

HERE = wp.Parallel(workers=1)


def structure_of(folder, frames, where=None, **settings):
    path = systems.write_run(folder / "run.h5md", frames, ["d5"], soap_sample=0)
    with wp.open(path, where) as run:
        return run_structure(run, StructureSettings(**settings), parallel=HERE), list(run.frames())


def brute_counts(frame, centres, partners, edges):
    """Centres and partners are (atom, molecule), in a frame of whole molecules."""
    counts, reach = 0, np.ceil(edges[-1] * np.linalg.norm(frame.duals, axis=1)).astype(int) + frame.pbc
    vectors = frame.positions[partners[0]] - frame.positions[centres[0], None]
    for shift in itertools.product(*(range(-most, most + 1) for most in reach)):
        is_other = (centres[1][:, None] != partners[1]) | any(shift)
        counts += np.histogram(np.linalg.norm(vectors + shift @ frame.cell, axis=2)[is_other], edges)[0]
    return counts


@pytest.mark.parametrize("system", ["skewed", "thin", "film", "cluster"])
def test_rdf_equals_brute_force_as_the_cell_breathes(tmp_path, system):
    first = getattr(systems, system)()
    swollen = first.moved(1.03 * first.positions, 1.03 * first.cell)
    found, frames = structure_of(tmp_path, [first, swollen], only="rdf", r_max=6)
    atoms, edges = np.arange(len(first)), np.arange(121) * 0.05
    kinds = {"O": (atoms[::3], atoms[::3] // 3), "H": (atoms[atoms % 3 > 0], atoms[atoms % 3 > 0] // 3)}
    np.testing.assert_allclose(found.r, edges[1:] - 0.025)
    for pair in ("OO", "OH", "HH"):
        centres, partners = kinds[pair[0]], kinds[pair[1]]
        counts = np.array([brute_counts(frame, centres, partners, edges) for frame in frames]) / len(
            centres[0]
        )
        volumes = [
            abs(np.linalg.det(own.cell)) if own.pbc.all() else len(own.water) / 0.03343 for own in frames
        ]
        expected = volumes @ counts / 2 / len(partners[0]) / (4 / 3 * np.pi * np.diff(edges**3))
        np.testing.assert_allclose(found.rdf[pair].value, expected, 1e-9)
        np.testing.assert_allclose(found.coordination[pair].value, counts.mean(axis=0).cumsum())
    assert ("open system" in " ".join(found.notes)) == (not first.pbc.all())


def test_rdf_is_unchanged_by_order_wrapping_replication_and_threads(tmp_path, monkeypatch):
    plain = structure_of(tmp_path, [systems.skewed()], only="rdf")[0]
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    other = systems.scrambled(systems.replicated(systems.skewed(), (2, 1, 2)))[0]
    for pair, curve in structure_of(tmp_path, [other], only="rdf")[0].coordination.items():
        np.testing.assert_allclose(curve.value, plain.coordination[pair].value, atol=0.03)


def test_rdf_and_structure_factor_equal_freuds(small_run):
    """freud sums S(q) over one octant of the wave vectors, so the two differ by their noise."""
    run = wp.open(small_run)
    found = run_structure(run, StructureSettings(r_max=9, q_width=0.2), parallel=HERE)
    rdf, factor = freud.density.RDF(180, 9), freud.diffraction.StaticStructureFactorDirect(20, 4.0)
    for frame in run.frames():
        box = freud.Box.from_matrix(frame.cell.T)
        for peer in (rdf, factor):
            peer.compute((box, box.wrap(frame.positions[::3])), reset=False)
    np.testing.assert_allclose(found.rdf["OO"].value, rdf.rdf, atol=5e-3)  # one pair in single precision
    np.testing.assert_allclose(found.structure_factor.value[-8:], factor.S_k[-8:], 0.1)


@pytest.mark.parametrize("system", ["skewed", "thin", "film"])
def test_structure_factor_equals_the_direct_sum(tmp_path, system):
    first = getattr(systems, system)()
    found, frames = structure_of(
        tmp_path, [first, first.moved(1.03 * first.positions, 1.03 * first.cell)], only="sq", q_max=2.5
    )
    indices = np.array(list(itertools.product(*(range(-10, 11) if axis else [0] for axis in first.pbc))))
    tables = []
    for frame in frames:
        waves = 2 * np.pi * indices @ frame.duals
        power = np.abs(np.exp(1j * waves @ frame.positions[::3].T).sum(axis=1)) ** 2 / len(frame.water)
        tables.append(pd.DataFrame({"q": np.linalg.norm(waves, axis=1), "S": power}).query("0 < q < 2.5"))
    table = pd.concat(tables)
    expected = table.groupby((table.q / 0.05).to_numpy().astype(int)).mean()
    np.testing.assert_allclose(np.c_[found.q, found.structure_factor.value], expected, 1e-5)


def test_angles_give_back_q_tet_and_peak_where_ice_does(tmp_path, liquid):
    found = structure_of(tmp_path, [liquid], only="angles")[0]
    weights = 2 * found.angle_density.value
    assert weights.sum() == pytest.approx(1)
    assert 1 - 9 / 4 * weights @ (np.cos(np.radians(found.angles)) + 1 / 3) ** 2 == pytest.approx(
        0.6426, abs=2e-3
    )
    ice = structure_of(tmp_path, [systems.ice()], only="angles")[0]
    assert ice.angles[ice.angle_density.value.argmax()] == 109


def test_solutes_and_selections(tmp_path, liquid):
    kept = np.r_[0, 3, 6:648]
    frame = wp.Frame(liquid.positions[kept], liquid.cell, ["Na", "Cl", *liquid.elements[6:]])
    found, (frame,) = structure_of(tmp_path, [frame], where="d5 > 3.4", only="rdf", r_max=6)
    assert list(found.rdf) == ["OO", "OH", "HH", "Cl_O", "Na_O", "Cl_H", "Na_H"]
    oxygens, edges = frame.water.oxygens, np.arange(121) * 0.05
    chosen = oxygens[wp.describe(frame, "d5")["d5"] > 3.4]
    around = brute_counts(frame, (chosen, chosen), (oxygens, oxygens), edges)
    np.testing.assert_allclose(found.coordination["OO"].value, around.cumsum() / len(chosen))
    sodium = brute_counts(frame, (np.array([0]), np.array([0])), (chosen, chosen), edges)
    np.testing.assert_allclose(found.coordination["Na_O"].value, sodium.cumsum())
    assert "d5 > 3.4" in " ".join(found.page.notes)


def test_memory_does_not_grow_with_the_frames(tmp_path):
    beads = systems.beads()
    few = wp.Frame(beads.positions[:30], beads.cell, ["mW"] * 30)
    path, peaks = systems.write_run(tmp_path / "run.h5md", shaken(few, 1200), [], soap_sample=0), []
    for frames in (2, 300, 1200):
        tracemalloc.start()
        run_structure(wp.open(path, frames=slice(frames)), StructureSettings(only="rdf"), parallel=HERE)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.1 * peaks[1]


def test_the_command_and_a_notebook(small_run, tmp_path, command):
    command("structure", small_run, "-o", "out", "--start", 10, "--stride", 2, "-j", 2)
    table = pd.read_csv(tmp_path / "out/rdf.csv")
    assert list(table)[:4] == ["r", "g_OO", "g_OH", "g_HH"]
    found = run_structure(wp.open(small_run, frames=slice(10, None, 2)), parallel=HERE)
    pd.testing.assert_frame_equal(table, found.tables["rdf"])
    assert (found.frames, list(found.figures)) == (16, ["rdf", "coordination", "sq", "angles", "rings"])
    assert all((tmp_path / f"out/{stem}.pdf").exists() for stem in found.figures)
    assert "Structure factor" in found._repr_html_()
    assert "r_max must be" in command("structure", small_run, "--r-max", 1e6, fails=True)
