import os
import subprocess
import sys

import numpy as np
import pytest
import systems

import waterprint as wp
from waterprint.descriptors.registry import built_in

DIFFERENTIABLE = [name for name, descriptor in built_in().items() if descriptor.has_gradient(name)]


def finite_difference(frame, name, moves, strain, **keywords):
    def mean(step):
        stretch = np.eye(3) + step * strain
        moved = frame.moved(frame.positions @ stretch + step * moves, frame.cell @ stretch)
        return np.nanmean(*wp.describe(moved, [name], **keywords).values())

    return (mean(1e-7) - mean(-1e-7)) / 2e-7


@pytest.mark.parametrize("name", DIFFERENTIABLE)
@pytest.mark.parametrize("system", ["skewed", "film", "thin", "cluster", "beads"])
def test_gradients_and_virials_match_finite_differences(name, system):
    frame, _ = systems.scrambled(getattr(systems, system)())
    keywords = {
        "rows": range(1, len(frame.water), 2),
        "soap": wp.Soap(sigma=0.25 if system != "film" else 0.7),
    }
    keywords["q_neighbours"] = 4 if system == "skewed" else 15
    mean = wp.gradients(frame, [name], **keywords)[name]
    assert mean.value == pytest.approx(np.nanmean(wp.describe(frame, [name], **keywords)[name]), 1e-12)
    random = np.random.default_rng(0)
    for _ in range(2):
        moves, strain = random.normal(size=(len(frame), 3)), random.normal(size=(3, 3))
        expected = finite_difference(frame, name, moves, 0 * strain, **keywords)
        assert (mean.gradient * moves).sum() == pytest.approx(expected, rel=1e-4, abs=2e-8)
        expected = finite_difference(frame, name, 0 * moves, strain, **keywords)
        assert -(mean.virial * strain).sum() == pytest.approx(expected, rel=1e-4, abs=2e-8)


@pytest.mark.parametrize("radius", [1.5, 3.7, 9.0])
@pytest.mark.parametrize("system", ["skewed", "film", "thin", "cluster", "beads", "ice"])
def test_cn_of_all_waters_meets_each_pair_once(system, radius):
    frame = getattr(systems, system)()
    count = len(frame.water)
    once = wp.gradients(frame, ["cn"], cn_radius=radius)["cn"]
    twice = wp.gradients(frame, ["cn"], rows=range(count), cn_radius=radius)["cn"]
    assert once.value == pytest.approx(wp.describe(frame, ["cn"], cn_radius=radius)["cn"].mean(), 1e-12)
    np.testing.assert_allclose(once.gradient, twice.gradient, atol=1e-12)
    np.testing.assert_allclose(once.virial, twice.virial, atol=1e-12 * once.value)


def test_cn_refuses_atoms_in_a_heap():
    heap = wp.Frame(np.random.default_rng(0).random((3000, 3)), [30, 30, 30], ["mW"] * 3000)
    with pytest.raises(wp.WaterprintError, match="far more densely"):
        wp.gradients(heap, ["cn"])


@pytest.mark.parametrize("name", ["q_tet", "q6", "q6_avg", "d_ice"])
def test_smooth_forms_follow_the_sharp_ones_without_their_jumps(liquid, name):
    smooth = f"{name}_smooth"
    values = wp.describe(liquid, [name, smooth])
    assert np.corrcoef(values[name], values[smooth])[0, 1] > 0.85
    path = np.random.default_rng(0).normal(size=liquid.positions.shape)
    steps = [
        wp.describe(liquid.moved(liquid.positions + t * path, liquid.cell), [name, smooth])
        for t in np.arange(30) * 1e-4
    ]
    bends = {
        form: np.abs(np.diff([step[form] for step in steps], 2, axis=0)).max() for form in (name, smooth)
    }
    assert bends[smooth] < bends[name] / 100


def test_smooth_forms_are_the_sharp_ones_where_shells_lie_apart():
    for name in ("q_tet", "q6", "q6_avg"):
        np.testing.assert_allclose(*wp.describe(systems.ice(), [name, f"{name}_smooth"]).values(), 1e-12)


def test_threads_change_no_gradient(monkeypatch):
    frame, results = systems.replicated(systems.skewed(), (2, 2, 1)), []
    for threads in "13":
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        results.append(wp.gradients(frame, DIFFERENTIABLE))
    for name in DIFFERENTIABLE:
        assert results[0][name].value == results[1][name].value
        np.testing.assert_allclose(results[0][name].gradient, results[1][name].gradient, atol=1e-15)


def test_threads_keep_only_their_own_part_of_a_gradient():
    program = """
import resource, systems, waterprint as wp
wp.gradients(systems.replicated(systems.beads(), (10, 10, 10)), ["q_tet_smooth"])
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""
    one, many = (
        int(
            subprocess.check_output(
                [sys.executable, "-c", program],
                cwd=systems.DATA.parent,
                env=os.environ | {"OMP_NUM_THREADS": threads},
            )
        )
        for threads in ("1", "64")
    )
    whole_gradient = 216_000 * 24 / 1024  # kB
    assert many - one < 16 * whole_gradient


@pytest.mark.parametrize(
    ("name", "message"), [("q_tet", "its continuous form, q_tet_smooth"), ("lsi", "These have one")]
)
def test_descriptors_that_jump_have_no_gradient(liquid, name, message):
    with pytest.raises(wp.WaterprintError, match=message):
        wp.gradients(liquid, [name])
