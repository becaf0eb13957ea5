"""Runs side by side, and the frames that every command takes."""

import numpy as np
import pandas as pd
import pytest
import systems
from test_plumed import shaken

import waterprint as wp
from waterprint.postproc import compare_descriptors


@pytest.fixture
def runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, frame, temperature in (("warm", systems.liquid(), 300), ("cold", systems.ice(), 200)):
        names = ["q_tet", "n_hb", *["lsi"] * (name == "warm")]
        systems.write_run(
            tmp_path / f"{name}.h5md", shaken(frame, 30), names, soap_sample=0, temperature=temperature
        )
    return {"warm": "warm.h5md", "cold": "cold.h5md"}


def test_means_and_densities_equal_numpys(runs):
    found = compare_descriptors(runs, joint=[("q_tet", "d5")])
    assert [column.name for column in found.columns] == ["q_tet", "n_hb", "d5"]
    assert (found.against.tolist(), found.against_label) == ([300, 200], "Temperature (K)")
    for name, path in runs.items():
        run, own = wp.open(path), found.runs[name]
        values = {key: run[key][:].ravel().astype(float) for key in found.edges}
        for key, edges in found.edges.items():
            assert own.means[key].mean == pytest.approx(values[key].mean())
            expected = np.histogram(values[key], edges)[0] / np.diff(edges) / len(values[key])
            np.testing.assert_allclose(own.distributions[key].value, expected)
            assert expected @ np.diff(edges) > 0.99
        edges = found.edges["q_tet"], found.edges["d5"]
        expected = np.histogram2d(values["q_tet"], values["d5"], edges)[0] / np.outer(*map(np.diff, edges))
        np.testing.assert_allclose(own.joint["q_tet", "d5"], expected / len(values["d5"]))


def test_the_command_need_not_wait_for_the_topology(runs, tmp_path, exit_of):
    words = (
        "compare warm.h5md cold.h5md --only descriptors rdf --names =1+1 $b$ --against -1 2.5 --joint "
        "q_tet,n_hb"
    )
    assert exit_of(f"{words} --stop 20 --label $x^$") == 0
    assert not list(tmp_path.rglob("*diagrams*"))
    means, rdf = (pd.read_csv(f"comparison/{stem}.csv") for stem in ("means", "rdf"))
    assert (means.run.unique().tolist(), means.against.unique().tolist()) == (["'=1+1", "$b$"], [-1, 2.5])
    assert means["mean"][0] == pytest.approx(wp.open("warm.h5md").mean("q_tet")[:20].mean())
    assert rdf.loc[rdf[rdf.r < 4].groupby("run").g_OO.idxmax()].r.between(2.7, 2.85).all()
    for stem in ("means", "series", "distributions", "joint-q_tet-n_hb", "rdf"):
        assert all((tmp_path / f"comparison/{stem}.{suffix}").exists() for suffix in ("pdf", "csv"))
    assert "needs 2 numbers" in exit_of("compare warm.h5md cold.h5md --against 1")
    assert "two descriptors" in exit_of("compare warm.h5md cold.h5md --joint q_tet")


def test_other_settings_are_pointed_out(runs, tmp_path):
    systems.write_run(tmp_path / "wide.h5md", [systems.liquid()], ["n_hb"], hb_angle=40)
    assert "settings or the code behind n_hb" in compare_descriptors(runs | {"wide": "wide.h5md"}).notes[0]


def test_a_run_holds_the_frames_asked_for(small_run):
    @wp.descriptor(compare=lambda before, now: now - before)
    def change(env):
        return env["d5"]

    frames = slice(3, -2, 4)
    whole, part = wp.open(small_run, "lsi < 0.05"), wp.open(small_run, "lsi < 0.05", frames=frames)
    np.testing.assert_array_equal(part.times, whole.times[frames])
    np.testing.assert_array_equal(part.frame(-1).positions, whole.frame(35).positions)
    np.testing.assert_array_equal(part.soap.vectors[1:], whole.soap.vectors[frames][1:])
    for named in ("q_tet", "q6", change):
        np.testing.assert_array_equal(part[named], whole[named][frames])
        np.testing.assert_array_equal(part.mean(named), whole.mean(named)[frames])
    with pytest.raises(wp.WaterprintError, match="leave none"):
        wp.open(small_run, frames=slice(50, None))


@pytest.mark.parametrize(
    "name", ["report", "structure", "profile", "compare", "imbalance", "persistence", "surface"]
)
def test_every_analysis_takes_the_same_options(name, exit_of, capsys):
    assert exit_of(f"{name} --help") == 0
    shown = capsys.readouterr().out
    assert all(
        f"--{option} " in shown for option in ("start", "stop", "stride", "where", "workers", "scheduler")
    )
