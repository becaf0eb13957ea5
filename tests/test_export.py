import gzip
import json

import ase.io
import numpy as np
import pandas as pd
import pytest
from trajectory_files import TILTED, make_run, saved, xyz_text

import waterprint as wp
from waterprint.analyze import analyze
from waterprint.commands.export import export
from waterprint.commands.options import Scope

NAMES = ["q_tet", "d5", "solute_distance"]
SHELL = "solute_distance < 4.5"


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    """Four-site water in a thin, tilted cell, with its atoms scattered over images, around an ion."""
    folder, random = tmp_path_factory.mktemp("export"), np.random.default_rng(0)
    frames = []
    for frame in make_run(4, TILTED * 0.75, sites=[(0, 0, 0.15)], side=3):
        positions = frame.positions[3:] + random.integers(-2, 3, (len(frame) - 3, 3)) @ frame.cell
        frames.append(wp.Frame(positions, frame.cell, ["Na", *frame.elements[4:]], step=frame.step))
    trajectory = saved(folder / "a.xyz", xyz_text(frames))
    analyze([trajectory], output=folder / "run.h5md", descriptors=NAMES, settings=["soap_sample=0"])
    return folder / "run.h5md"


def test_tables_hold_the_selected_molecules_exactly(path, tmp_path):
    run = wp.open(path, where=SHELL)
    table, chosen = run.to_pandas(), run["solute_distance"][:] < 4.5
    assert list(table) == ["step", "time_ps", "id", *NAMES]
    assert 0 < len(table) == chosen.sum() < chosen.size
    np.testing.assert_array_equal(table.q_tet, run["q_tet"][:][chosen])
    assert table.id[table.step == 200].tolist() == (2 + 4 * np.flatnonzero(chosen[2])).tolist()

    export(path, output=tmp_path / "a.csv.gz", scope=Scope(where=SHELL))
    pd.testing.assert_frame_equal(
        pd.read_csv(tmp_path / "a.csv.gz").astype(table.dtypes), table, check_exact=True
    )
    assert b"nan" not in gzip.decompress((tmp_path / "a.csv.gz").read_bytes())

    export(path, output=tmp_path / "means.csv", means=True, scope=Scope(where=SHELL, start=1, stride=2))
    means, groups = pd.read_csv(tmp_path / "means.csv"), table.groupby("step")
    assert means.molecules.tolist() == groups.size()[[100, 300]].tolist()
    assert means.d5.to_numpy() == pytest.approx(groups.d5.mean()[[100, 300]].to_numpy())


def test_extended_xyz_has_whole_molecules_in_the_cell(path, tmp_path):
    export(path, output=tmp_path / "a.extxyz")
    atoms, run = ase.io.read(tmp_path / "a.extxyz", 2), wp.open(path)
    assert (atoms.get_chemical_formula(), atoms.info["step"]) == ("H52NaO26", 200)
    np.testing.assert_array_equal(atoms.arrays["d5"].astype("f4"), [np.nan, *np.repeat(run["d5"][2], 3)])
    assert np.linalg.norm(atoms.positions[1::3] - atoms.positions[2::3], axis=1) == pytest.approx(
        0.957, abs=1e-3
    )
    assert (np.floor(atoms.get_scaled_positions(wrap=False)[1::3]) == 0).all()
    assert wp.describe(atoms, ["d5"])["d5"] == pytest.approx(run["d5"][2], abs=1e-5)


def test_ovito_loads_extended_xyz(path, tmp_path, ovito):
    from ovito.io import import_file

    export(path, output=tmp_path / "a.xyz", scope=Scope(where=SHELL))
    pipeline, run = import_file(tmp_path / "a.xyz"), wp.open(path, where=SHELL)
    data = pipeline.compute(3)
    assert pipeline.num_frames == 4
    np.testing.assert_allclose(data.cell[:, :3].T, run.cells[3], atol=1e-6)
    np.testing.assert_allclose(data.particles["q_tet"][1::3], run["q_tet"][3][run.selected[3]], atol=1e-6)


def test_chemiscope_loads_environments_that_give_back_their_values(path, tmp_path):
    import chemiscope

    export(path, output=tmp_path / "a.json.gz", scope=Scope(where=SHELL), sample=20)
    data = json.loads(chemiscope.show_input(str(tmp_path / "a.json.gz"), cache_structures=False).value)
    assert len(data["environments"]) == len(data["structures"]) == 20
    values = {name: data["properties"][name]["values"] for name in data["properties"]}
    assert len(set(zip(values["step"], values["id"], strict=True))) == 20
    for structure, d5, to_ion in zip(
        data["structures"], values["d5"], values["solute_distance"], strict=True
    ):
        distances, names = (
            np.linalg.norm([structure[axis] for axis in "xyz"], axis=0),
            np.array(structure["names"]),
        )
        assert (names == "H").sum() == 2 * (names == "O").sum()
        assert np.sort(distances[names == "O"])[[0, 5]] == pytest.approx([0, d5], abs=2e-3)
        assert distances[names == "Na"].min() == pytest.approx(to_ion, abs=2e-3)


def test_an_existing_file_is_kept(path, tmp_path):
    export(path, output=saved(tmp_path / "a.xyz", "a trajectory"))
    assert (tmp_path / "a.bak1.xyz").read_text() == "a trajectory"


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("a.txt", {}, "must end in"),
        ("a.xyz", {"means": True}, "for --means"),
        ("a.csv", {"scope": Scope(start=9)}, "none of the 4 frames"),
        ("a.json", {"scope": Scope(where="d5 < 0")}, "no molecule meets"),
        ("a.json", {"sample": 10**9}, "sample must be"),
        ("absent/a.csv", {}, "no folder"),
    ],
)
def test_a_refused_export_leaves_nothing(path, tmp_path, name, options, message):
    with pytest.raises(wp.WaterprintError, match=message):
        export(path, output=tmp_path / name, **options)
    assert not list(tmp_path.iterdir())
