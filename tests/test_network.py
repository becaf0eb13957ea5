"""Rings, cages, and the descriptors that rest on the network."""

from collections import Counter
from fractions import Fraction

import lammps_runs
import networkx
import numpy as np
import pandas
import pytest
import systems
from scipy.spatial import KDTree

import waterprint as wp
from waterprint import postproc

RINGS = {
    "Ih": {6: "2"},
    "Ic": {6: "2"},
    "VII": {6: "2"},
    "II": {6: "7/6", 8: "3/2"},
    "III": {5: "2/3", 7: "2/3", 8: "2/3"},
    "V": {4: "2/7", 5: "3/7", 6: "2/7", 8: "3/7"},
    "VI": {4: "1", 8: "9/5"},
    "sI": {5: "24/23", 6: "3/23"},
    "sII": {5: "18/17", 6: "2/17"},
}
CAGES = {
    "Ih": {"hexagonal": 8},
    "Ic": {"double_diamond": 16},
    "III": {},
    "sI": {"512": 2, "51262": 6},
    "sII": {"512": 16, "51264": 8},
    "sH": {"512": 6, "435663": 4, "51268": 2},
}


def open_graph(frame):
    """The network of a cluster, by the plain criterion."""
    oxygens = frame.positions[frame.water.oxygens]
    graph = networkx.empty_graph(len(oxygens))
    for pair in KDTree(oxygens).query_pairs(3.5):
        for donor, acceptor in pair, pair[::-1]:
            arms = (
                np.eye(3)[:0]
                if frame.water.beads
                else systems.molecules_of(frame)[donor, 1:] - oxygens[donor]
            )
            axis = oxygens[acceptor] - oxygens[donor]
            cosines = arms @ axis / np.linalg.norm(arms, axis=1) / np.linalg.norm(axis)
            if frame.water.beads or cosines.max() > np.cos(np.radians(30)):
                graph.add_edge(*pair)
    return graph


def plain_rings(graph, largest):
    apart = dict(networkx.all_pairs_shortest_path_length(graph, largest // 2))
    return [
        ring
        for ring in networkx.chordless_cycles(graph, largest)
        if all(
            apart[ring[i]][ring[j]] == min(i - j, len(ring) - i + j)
            for i in range(len(ring))
            for j in range(i)
        )
    ]


def opened(frame):
    return wp.Frame(frame.positions, None, frame.elements, False)


@pytest.mark.parametrize("name", RINGS)
@pytest.mark.parametrize("copies", [(1, 1, 1), (2, 1, 3)])
def test_ideal_lattices_have_their_rings(name, copies):
    frame = systems.scrambled(systems.replicated(systems.lattice(name), copies))[0]
    counts = Counter(map(len, wp.rings(frame)))
    assert {size: str(Fraction(count, len(frame.water))) for size, count in counts.items()} == RINGS[name]
    for size in range(3, 9):
        through = wp.describe(frame, [f"rings{size}"])[f"rings{size}"]
        assert through.sum() == size * counts[size]


@pytest.mark.parametrize("name", CAGES)
def test_ideal_lattices_have_their_cages(name):
    frame = systems.lattice(name)
    assert wp.cages(frame).counts == CAGES[name]
    larger = systems.scrambled(systems.replicated(frame, (2, 3, 1)))[0]
    assert wp.cages(larger).counts == {kind: 6 * count for kind, count in CAGES[name].items()}
    for kind, count in CAGES[name].items():
        found = wp.describe(frame, [f"n=cage_count:kind={kind}", f"own=cages:kind={kind}"])
        size = next(
            len(cage)
            for cage, own in zip(*(lambda c: (c, c.kinds))(wp.cages(frame)), strict=True)
            if own == kind
        )
        assert found["n"].sum() == pytest.approx(count)
        assert found["own"].sum() == count * size


@pytest.mark.parametrize(("make", "largest"), [(systems.liquid, 10), (systems.beads, 7), (systems.liquid, 3)])
def test_a_liquid_has_the_rings_of_brute_force(make, largest):
    frame = opened(make())
    graph, found = open_graph(frame), wp.rings(frame, largest)
    assert sorted(sorted(ring.tolist()) for ring in found) == sorted(map(sorted, plain_rings(graph, largest)))
    assert all(graph.has_edge(a, b) for ring in found for a, b in zip(ring, np.roll(ring, 1), strict=True))
    assert networkx.utils.edges_equal(found.network.to_networkx().edges, graph.edges)


@pytest.mark.parametrize("make", [systems.thin, systems.skewed])
def test_periodic_rings_are_those_in_the_middle_of_a_large_block(make):
    frame, copies = make(), (3, 3, 9 if make is systems.thin else 3)
    block, waters = opened(systems.replicated(frame, copies)), len(frame.water)
    middle = np.arange(waters) + np.prod(copies) // 2 * waters
    names = ["rings4", "rings5", "rings6", "rings7", "psi", "f4", "n_donated", "n_accepted", "cn:average=6"]
    np.testing.assert_equal(*(list(own) for own in (wp.describe(frame, names), wp.describe(block, names))))
    for own, other in zip(
        wp.describe(frame, names).values(), wp.describe(block, names, rows=middle).values(), strict=True
    ):
        np.testing.assert_allclose(own, other, atol=1e-9)
    found = wp.rings(frame)
    for index in range(len(found)):
        points = found.positions(index)
        assert np.linalg.norm(points - np.roll(points, 1, axis=0), axis=1).max() < 3.5


def test_threads_change_nothing(monkeypatch):
    frame, found = systems.replicated(systems.lattice("sII"), (3, 3, 2)), []
    for threads in "13":
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        found.append([wp.rings(frame).rows, wp.cages(frame).rows])
    np.testing.assert_equal(*found)


def test_descriptors_follow_their_definitions():
    frame = opened(systems.liquid())
    graph, molecules = open_graph(frame), systems.molecules_of(frame)
    found = wp.describe(frame, ["psi", "f4", "n_donated", "n_accepted", "n_hb", "lsi", "lsi:average=4"])
    np.testing.assert_array_equal(found["n_donated"] + found["n_accepted"], found["n_hb"])
    np.testing.assert_array_equal(found["n_donated"], wp.hydrogen_bonds(frame).to_scipy().sum(axis=1))
    assert dict(wp.hydrogen_bonds(frame).to_networkx().in_degree) == dict(enumerate(found["n_accepted"]))
    nearest = KDTree(molecules[:, 0]).query(molecules[:, 0], 5)[1]
    np.testing.assert_allclose(found["lsi_average4"], np.nanmean(found["lsi"][nearest], axis=1))
    for row, own in enumerate(molecules):
        far = [
            np.linalg.norm(molecules[k, 0] - own[0]) for k in networkx.descendants_at_distance(graph, row, 4)
        ]
        torsions = []
        for other in molecules[list(graph[row])]:
            first, last = (
                max(a[1:], key=lambda h, b=b: np.linalg.norm(h - b[0]))
                for a, b in [(own, other), (other, own)]
            )
            one, two = (
                np.cross(first - own[0], other[0] - own[0]),
                np.cross(last - other[0], other[0] - own[0]),
            )
            torsions.append(np.cos(3 * np.arccos(one @ two / np.linalg.norm(one) / np.linalg.norm(two))))
        expected = [min(far, default=np.nan), np.mean(torsions) if torsions else np.nan]
        np.testing.assert_allclose([found["psi"][row], found["f4"][row]], expected, atol=1e-7)


def test_f4_tells_ice_from_hydrate():
    means = [wp.describe(systems.lattice(name), ["f4"])["f4"].mean() for name in ("Ih", "sI")]
    assert means == pytest.approx([-0.5, 0.9], abs=0.03)


def test_thf_fills_the_large_cages(samples, command, tmp_path):
    path = samples / "dseams_clathrate_thf.lammpstrj"
    frame = next(wp.read(path))
    found = wp.cages(frame)
    assert Counter(zip(found.kinds, map(len, found.guests), strict=True)) == {
        ("512", 0): 256,
        ("51264", 5): 128,
    }
    np.testing.assert_array_equal(np.sort(np.concatenate(found.guests)), np.sort(frame.solutes))
    command("analyze", path, "--stop", 1, "-d", "cage_count")
    assert "5¹²6⁴" in command("structure", "run.h5md", "--only", "cages", "rings")
    table = pandas.read_csv(tmp_path / "run-structure/guests.csv", dtype=str)
    assert table[["kind", "guest"]].to_numpy().tolist() == [["512", "empty"], ["51264", "X5"]]
    assert wp.open(tmp_path / "run.h5md").mean("cage_count").tolist() == [384]


def test_structure_and_compare_count_rings(tmp_path, command):
    for name in "Ih", "sI":
        systems.write_run(tmp_path / f"{name}.h5md", [systems.lattice(name)] * 10, ["x"], soap_sample=0)
    found = postproc.run_structure(tmp_path / "sI.h5md", postproc.StructureSettings(only=["rings", "cages"]))
    np.testing.assert_allclose(found.rings.value, [0, 0, 24 / 23, 3 / 23, 0, 0])
    assert {kind: own.count.mean for kind, own in found.cages.items()} == {"51262": 6, "512": 2}
    half = postproc.run_structure(
        wp.open(tmp_path / "Ih.h5md", "x < 3"), postproc.StructureSettings(only=["rings"])
    )
    np.testing.assert_allclose(half.rings.value, [0, 0, 0, 2, 0, 0])
    command("compare", "Ih.h5md", "sI.h5md", "--only", "rings", "topology", "--threshold", 7, "--no-periodic")
    scores = pandas.read_csv(tmp_path / "comparison/scores.csv", index_col="description")
    assert scores["accuracy"]["ring counts"] == 1
    assert set(pandas.read_csv(tmp_path / "comparison/cages.csv", dtype=str)["kind"]) == {
        "hexagonal",
        "512",
        "51262",
    }


@pytest.mark.parametrize(("ranks", "goal", "end"), [(1, 49, 20), (2, 48, 0)])
def test_a_script_halts_on_a_count_of_cages(tmp_path, ranks, goal, end):
    lammps_runs.prepare(tmp_path)
    lammps_runs.write_data(
        tmp_path / "beads.data", systems.replicated(systems.lattice("sI"), (2, 2, 2)), [18.015]
    )
    script = f"""fix wp all waterprint 5 descriptors cage_count:kind=51262 rings5
    variable cages equal f_wp[1]
    fix stop all halt 5 v_cages >= {goal} error continue
    thermo_style custom step f_wp[1]
    run 20"""
    output = lammps_runs.run(tmp_path, lammps_runs.MW + script, ranks=ranks)
    assert lammps_runs.thermo(output)[-1].tolist() == [end, 48]


def test_lens_and_time_soap_follow_their_definitions(small_run):
    with wp.open(small_run) as run:
        before, now = run.frame(0), run.frame(20)
    found = wp.describe(now, ["lens", "near=lens:lens_cutoff=4", "time_soap"], previous=before)
    edges = now.cell.diagonal()
    for name, cutoff in ("lens", 10), ("near", 4):
        trees = (KDTree(frame.positions[::3] % edges, boxsize=edges) for frame in (before, now))
        lists = zip(*(tree.query_ball_point(tree.data, cutoff) for tree in trees), strict=True)
        np.testing.assert_allclose(found[name], [len({*a} ^ {*b}) / (len(a) + len(b) - 2) for a, b in lists])
    a, b = (own / np.linalg.norm(own, axis=1, keepdims=True) for own in map(wp.Soap(), (before, now)))
    np.testing.assert_allclose(found["time_soap"], np.sqrt(2 - 2 * np.vecdot(a, b)), atol=1e-6)


def test_changes_are_the_same_from_the_fix_after_a_kill_and_from_workers(tmp_path, command):
    fix = "fix wp all waterprint 10 file run.h5md append yes descriptors lens time_soap\n"
    first = lammps_runs.MW + fix + "run 35\nwrite_restart saved\nrun 20\nprint ready\nrun 10000000"
    with lammps_runs.start(tmp_path, first, arguments=["-nonbuf"]) as process:
        assert any(line.startswith("ready") for line in process.stdout)
        process.kill()
    lammps_runs.run(tmp_path, f"read_restart saved\n{lammps_runs.MW_FORCES}{fix}run 90 upto", ranks=2)
    with wp.open(tmp_path / "run.h5md") as run:
        assert run.steps.tolist() == list(range(0, 91, 10))
        assert (run.mean("lens")[1:] > 0).all()
        for workers in 1, 2:
            command("analyze", "run.h5md", "-j", workers, "-o", f"{workers}.h5md")
            with wp.open(tmp_path / f"{workers}.h5md") as again:
                for name in "lens", "time_soap":
                    np.testing.assert_allclose(again[name][:], run[name][:], atol=1e-6)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: wp.rings(systems.liquid(), 40), "from 3 to 16"),
        (lambda: wp.rings(systems.beads(), 16, ice_cutoff=5), "too many paths"),
        (lambda: wp.rings(systems.beads(), ice_cutoff=9), "bonds on average"),
        (lambda: wp.describe(systems.liquid(), ["cages:kind=513"]), "no cage is of kind"),
        (lambda: wp.describe(systems.liquid(), ["layer:average=4"]), "cannot be averaged"),
        (lambda: wp.describe(systems.beads(), ["f4"]), "needs hydrogens"),
        (lambda: wp.gradients(systems.liquid(), ["cn:average=4"]), "no gradient"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(wp.WaterprintError, match=message):
        call()


def test_a_lone_molecule_has_no_ring_or_cage():
    frame = systems.of_molecules(systems.molecules_of(systems.liquid())[:1], None, False)
    assert list(wp.rings(frame)) == list(wp.cages(frame)) == wp.cages(frame).guests == []
    found = wp.describe(frame, ["psi", "f4", "cages", "lens"], previous=frame)
    np.testing.assert_equal([own[0] for own in found.values()], [np.nan, np.nan, 0, 0])
