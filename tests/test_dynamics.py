"""Correlations in time, against their plain definitions and analytic curves."""

import numpy as np
import pandas
import pytest
import systems
from scipy.spatial.transform import Rotation

import waterprint as wp
from waterprint.analyze import Reading
from waterprint.postproc import DynamicsSettings, run_dynamics
from waterprint.postproc.dynamics import spool
from waterprint.postproc.dynamics.constants import Resampled, correlation_time, decay_time

MOLECULES = systems.molecules_of(systems.liquid())
EDGE = systems.liquid().cell[0, 0]


def curves(source, group="all", descriptors=(), where=None, reading=None, **settings):
    found = run_dynamics(
        source, DynamicsSettings(**settings), descriptors=descriptors, where=where, reading=reading
    )
    return {name: curve.value for name, curve in found.groups[group].curves.items()}


def beads_at(paths, cells, **keywords):
    cells = np.broadcast_to(cells, (len(paths), *np.shape(cells)[-1:])) if np.ndim(cells) < 3 else cells
    return [
        wp.Frame(points, cell, ["mW"] * len(points), time=float(k), **keywords)
        for k, (points, cell) in enumerate(zip(paths, cells, strict=True))
    ]


def plain(frames, origins, lag):
    """Each curve at one lag. `origins` flags the molecules that count, in each frame."""
    bonds = [
        set(zip(own.donors, own.hydrogens, own.acceptors, strict=True))
        for own in map(wp.hydrogen_bonds, frames)
    ]
    molecules = np.array([systems.molecules_of(frame) for frame in frames])
    arms = (molecules[:, :, 1:] - molecules[:, :, :1] + EDGE / 2) % EDGE - EDGE / 2
    dipoles = arms.sum(axis=2) / np.linalg.norm(arms.sum(axis=2), axis=2, keepdims=True)
    arms /= np.linalg.norm(arms, axis=3, keepdims=True)
    steps = (np.diff(molecules[:, :, 0], axis=0, prepend=molecules[:1, :, 0]) + EDGE / 2) % EDGE - EDGE / 2
    paths, count = np.cumsum(steps - steps.mean(axis=1, keepdims=True), axis=0), len(frames) - lag
    first = [{bond for bond in bonds[t] if origins[t, bond[0]]} for t in range(count)]
    return {
        "hbond_intermittent": sum(len(own & bonds[t + lag]) for t, own in enumerate(first))
        / sum(map(len, first)),
        "hbond_continuous": sum(len(own.intersection(*bonds[t : t + lag + 1])) for t, own in enumerate(first))
        / sum(map(len, first)),
        "oh_c2": (1.5 * np.vecdot(arms[:count], arms[lag:]) ** 2 - 0.5)[origins[:count]].mean(),
        "dipole_c1": np.vecdot(dipoles[:count], dipoles[lag:])[origins[:count]].mean(),
        "msd": ((paths[lag:] - paths[:count]) ** 2).sum(axis=2)[origins[:count]].mean(),
    }


@pytest.mark.parametrize("where", [None, "q_tet > 0.7"])
def test_curves_follow_their_definitions(small_run, where, monkeypatch):
    if where:  # and in many pieces, through a file
        for name in "CHUNK_BYTES", "BATCH_BYTES", "MEMORY_BYTES":
            monkeypatch.setattr(spool, name, 200_000)
    with wp.open(small_run, where) as run:
        found = curves(run, descriptors=["d5"], state=["zeta > 0.5"])
        frames, origins, d5, inside = list(run.frames()), run.selected[:], run["d5"][:], run["zeta"][:] > 0.5
    d5 = d5 - d5[origins].mean(dtype=float)
    for lag in 0, 1, 7, 20:
        count = len(frames) - lag
        stayed = np.array([inside[t : t + lag + 1].all(axis=0) for t in range(count)])
        began = (inside & origins)[:count]
        expected = plain(frames, origins, lag) | {
            "acf_d5": (d5[:count] * d5[lag:])[origins[:count]].mean() / (d5[origins] ** 2).mean(),
            "state1_continuous": stayed[began].mean(),
            "state1_intermittent": (inside[lag:][began].mean() - inside.mean()) / (1 - inside.mean()),
        }
        assert {name: found[name][lag] for name in expected} == pytest.approx(expected, rel=2e-5, abs=2e-6)


def test_a_trajectory_and_workers_give_the_same_as_the_run(small_run):
    with wp.open(small_run) as run:
        frames = [systems.scrambled(frame)[0].at(frame.step, frame.time) for frame in run.frames()]
    expected = curves(small_run, descriptors=["q_tet"])
    found = run_dynamics(frames, descriptors=["q_tet"], parallel=wp.Parallel(workers=2)).groups["all"]
    for name, values in expected.items():
        np.testing.assert_allclose(found.curves[name].value, values, atol=1e-5)


def test_rigid_rotation_gives_its_legendre_polynomials():
    arms = MOLECULES[:, 1:] - MOLECULES[:, :1]
    normals = np.cross(arms[:, 0], arms[:, 1])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    frames = []
    for time in range(40):
        turned = np.einsum("nij,nkj->nki", Rotation.from_rotvec(0.1 * time * normals).as_matrix(), arms)
        molecules = 3 * MOLECULES[:, :1] + np.pad(turned, [(0, 0), (1, 0), (0, 0)])
        frames.append(systems.of_molecules(molecules, [3 * EDGE] * 3).at(time, float(time)))
    found = run_dynamics(frames, DynamicsSettings(only=["reorientation"])).groups["all"]
    cosines = np.cos(0.1 * np.arange(21))
    np.testing.assert_allclose(found.curves["dipole_c1"].value, cosines, atol=1e-6)
    np.testing.assert_allclose(found.curves["oh_c2"].value, 1.5 * cosines**2 - 0.5, atol=1e-6)
    assert found.decay_times["dipole_c1"].value == pytest.approx(10 * np.arccos(1 / np.e), abs=0.02)


def test_free_flight_is_quadratic_and_has_no_coefficient():
    velocities = np.random.default_rng(0).normal(0.3, 0.4, (216, 3))
    paths = MOLECULES[:, 0] + np.arange(60)[:, None, None] * velocities
    found = run_dynamics(beads_at(paths % EDGE, [EDGE] * 3)).groups["all"]
    np.testing.assert_allclose(
        found.curves["msd"].value, velocities.var(axis=0).sum() * np.arange(31) ** 2, 1e-5
    )
    assert np.isnan(found.diffusion["msd"].value)
    assert "no linear stretch" in found.diffusion["msd"].remark


@pytest.mark.parametrize("is_unwrapped", [False, True])
def test_displacements_are_right_under_a_barostat(is_unwrapped):
    """Each step is the barostat's scaling inside the cell, and a random one. x + nL would add far more."""
    random = np.random.default_rng(1)
    cells = systems.skewed().cell * (1 + random.normal(0, 0.01, (400, 1, 1)))
    points, paths, steps = systems.skewed().positions[::3] @ np.linalg.inv(systems.skewed().cell) % 1, [], []
    images = random.integers(-30, 30, (216, 3)) * 1.0
    for before, cell in zip([cells[0], *cells], cells, strict=False):
        moved = points @ cell + random.normal(0, 0.7, (216, 3)) * bool(paths)
        steps.append(moved - points @ before)
        crossed, points = np.divmod(moved @ np.linalg.inv(cell), 1)
        images += crossed
        paths.append((points + images * is_unwrapped) @ cell)
    steps = np.array(steps)
    truth = np.cumsum(steps - steps.mean(axis=1, keepdims=True), axis=0)
    found = run_dynamics(beads_at(paths, cells)).groups["all"]
    for lag in 1, 30, 200:
        expected = ((truth[lag:] - truth[:-lag]) ** 2).sum(axis=2).mean()
        assert found.curves["msd"].value[lag] == pytest.approx(expected, rel=1e-5)
    coefficient = found.diffusion["msd"]
    assert 0 < coefficient.error < 0.005
    assert coefficient.value == pytest.approx(0.7**2 / 2, abs=3 * coefficient.error)


def test_a_film_has_coefficients_along_its_plane_only():
    steps = np.random.default_rng(2).normal(0, 0.7, (200, 216, 3)) * [1, 1, 0]
    steps[0] = 0
    found = run_dynamics(beads_at(MOLECULES[:, 0] + steps.cumsum(axis=0), [EDGE] * 3)).groups["all"].diffusion
    assert [found[name].value for name in found] == pytest.approx(
        [np.nan, 0.245, 0.245, np.nan], rel=0.06, nan_ok=True
    )


def test_errors_of_time_constants_cover_the_truth():
    random, misses, lags = np.random.default_rng(3), [], np.arange(60.0)
    for _ in range(60):
        noise = random.normal(0, 1, (64, 1)) * 0.1 * lags / 10
        sums = np.array([np.exp(-lags / 10) * (1 + noise), np.ones((64, 60))])
        for function in decay_time, correlation_time:
            found = function(Resampled.of(sums), lags)
            misses.append((found.value - 10) / found.error)
    assert 0.7 < np.std(misses) < 1.2
    assert abs(np.mean(misses)) < 0.3


def test_molecules_that_come_and_go_are_followed_by_their_ids(tmp_path):
    velocities = np.random.default_rng(4).normal(0, 0.05, (108, 3))
    velocities = np.stack([velocities, -velocities], axis=1).reshape(-1, 3)  # pairs, so there is no drift
    present = np.random.default_rng(5).random((12, 108)).repeat(2, axis=1) < 0.8
    with wp.record(tmp_path / "run.h5md", ["x"], soap_sample=0) as output:
        for time, flags in enumerate(present):
            points = (MOLECULES[:, 0] + time * velocities)[flags]
            frame = wp.Frame(points, [EDGE] * 3, ["mW"] * len(points), ids=np.flatnonzero(flags))
            output.append(frame, step=time, time=time)
    found = curves(tmp_path / "run.h5md")["msd"]
    for lag in 1, 3:
        stayed = np.array([present[t : t + lag + 1].all(axis=0) for t in range(12 - lag)])
        assert found[lag] == pytest.approx(
            lag**2 * np.average((velocities**2).sum(axis=1), weights=stayed.sum(axis=0)), 1e-4
        )


def test_the_command_takes_molecules_apart(small_run, command, tmp_path):
    printed = command("dynamics", small_run, "--by", "x < 9", "x >= 9", "x < -5", "-d", "q_tet", "-o", "out")
    table = pandas.read_csv(tmp_path / "out/correlations.csv")
    assert list(table)[:7] == [
        "group",
        "lag_ps",
        "msd",
        "hbond_continuous",
        "hbond_intermittent",
        "oh_c2",
        "dipole_c1",
    ]
    assert table["group"].unique().tolist() == ["x < 9", "x >= 9"]
    np.testing.assert_allclose(table["oh_c2"][:21], curves(small_run, where="x < 9")["oh_c2"], 1e-5)
    assert "do not leave their neighbours" in printed
    assert list(run_dynamics(small_run, DynamicsSettings(by=["layer"])).groups) == ["bulk"]


def test_frames_too_far_apart_give_no_number():
    random = np.random.default_rng(6)
    frames = [
        systems.of_molecules(MOLECULES[random.permutation(216)], [EDGE] * 3).at(time, float(time))
        for time in range(8)
    ]
    found = run_dynamics(frames)
    own = found.groups["all"]
    assert np.isnan([*own.curves["msd"].value, *(time.value for time in own.decay_times.values())]).all()
    assert "too far apart" in own.decay_times["oh_c2"].remark
    assert "periodic image" in found.page.html()


@pytest.mark.parametrize(
    ("times", "options", "message"),
    [
        ([0, 1, 2, 4, 5], {}, "uneven: 2 ps lie between frames 2 and 3"),
        ([0], {}, "one frame"),
        ([None] * 3, {}, "--timestep"),
        ([0, 1, 2], {"only": ["hbond"]}, "no hydrogens"),
        ([0, 1, 2], {"by": ["q_tet"]}, "has no classes"),
        ([0, 1, 2], {"descriptors": ["layer"]}, "no autocorrelation"),
        ([0, 1, 2], {"where": "q_tet > 2"}, "no molecule"),
        ([0, 1, 2], {"max_lag": 0.5}, "spacing"),
    ],
)
def test_refusals(times, options, message):
    frames = [systems.beads().at(None, time) for time in times]
    with pytest.raises(wp.WaterprintError, match=message):
        curves(frames, **options)
    if times[0] is None:
        assert curves(frames, reading=Reading(timestep=0.1))["msd"].tolist() == [0, 0]
