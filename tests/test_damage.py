"""A file that was cut short or overwritten gives right values, or says what is lost."""

import shutil
import subprocess
import sys
import warnings

import h5py
import numpy as np
import pytest
import systems
from test_plumed import shaken

import waterprint as wp
from waterprint.analyze import analyze
from waterprint.store import files

FRAMES = 30


def everything(run):
    """By step, all that a frame holds."""
    return {
        step: b"".join(
            np.asarray(part).tobytes()
            for part in (
                *(run[name][index] for name in run.names),
                *(run.mean(name)[index] for name in run.names),
                run.soap.vectors[index],
                run.times[index],
                frame.positions,
                frame.cell,
                frame.ids,
            )
        )
        for index, (step, frame) in enumerate(zip(run.steps.tolist(), run.frames(), strict=True))
    }


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    """The bytes of a closed file, of the same as a kill would leave it, and what they hold."""
    path = tmp_path_factory.mktemp("damage") / "run.h5md"
    with wp.record(path, ["q_tet", "d5"], soap_sample=1) as output:
        for index, frame in enumerate(shaken(systems.liquid(), FRAMES)):
            output.append(frame, 10 * index, 0.1 * index)
        used = output.recording.recorder._writer._file.id.get_filesize()
        killed = path.read_bytes()[:used]
    with wp.open(path) as run:
        return {"closed": path.read_bytes(), "killed": killed}, everything(run)


def salvaged(path, verify):
    with warnings.catch_warnings(record=True) as notes, wp.open(path, verify=verify) as run:
        return everything(run), notes


@pytest.mark.parametrize("state", ["closed", "killed"])
@pytest.mark.parametrize("harm", ["cut", "zeroed"])
def test_harm_at_random_places(originals, tmp_path, state, harm):
    (contents, expected), random = originals, np.random.default_rng([len(state), len(harm), ord(state[0])])
    counts = []
    for trial in range(50):
        data, path = bytearray(contents[state]), tmp_path / f"{trial}.h5md"
        start = int(random.integers(len(data)))
        end = min(start + int(2 ** random.uniform(3, 17)), len(data))
        data[start:] = b"" if harm == "cut" else bytes(end - start) + data[end:]
        path.write_bytes(data)
        try:
            found, notes = salvaged(path, verify=trial % 2)
        except wp.WaterprintError as error:
            assert "damaged" in str(error)
            continue
        assert found.items() <= expected.items()
        assert bool(notes) == (len(found) < FRAMES)
        counts.append(len(found))
        if trial % 10 == 1:
            files.repair(path, None, lambda _: None)
            assert salvaged(path, verify=False) == (found, [])
    assert len(counts) > 15
    assert np.mean(counts) > FRAMES / 4


def test_commands_name_the_lost_frames_and_repair_keeps_the_original(originals, tmp_path, command):
    (contents, expected), path = originals, tmp_path / "run.h5md"
    data = bytearray(contents["closed"])
    data[len(data) // 2 : len(data) // 2 + 150_000] = bytes(150_000)
    path.write_bytes(data)
    words = [sys.executable, "-m", "waterprint", "export", "run.h5md", "-o", "table.csv"]
    done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "of its 30 frames are damaged or missing" in done.stderr
    table = np.loadtxt(tmp_path / "table.csv", delimiter=",", skiprows=1)
    assert table[:, -1].min() > 2
    assert "The damaged file is kept as run.bak1.h5md" in command("repair", path)
    found, notes = salvaged(path, verify=False)
    assert (found.items() < expected.items(), len(found), notes) == (True, len(table) // 216, [])
    assert (tmp_path / "run.bak1.h5md").read_bytes() == data


def test_losing_the_last_bytes_costs_only_the_last_frame(originals, tmp_path):
    (tmp_path / "run.h5md").write_bytes(originals[0]["closed"][:-3000])
    assert len(salvaged(tmp_path / "run.h5md", verify=False)[0]) == FRAMES - 1


def test_molecules_that_have_drifted_far_lose_no_precision(tmp_path):
    frame = systems.skewed()
    images = np.random.default_rng(0).integers(-500_000, 500_000, (216, 1, 3))
    far = frame.moved((systems.molecules_of(frame) + images @ frame.cell).reshape(-1, 3), frame.cell)
    analyze([far], output=tmp_path / "run.h5md")
    with wp.open(tmp_path / "run.h5md") as run:
        np.testing.assert_allclose(run["q_tet"][0], wp.describe(frame, "q_tet")["q_tet"], atol=1e-5)
        np.testing.assert_allclose(run.frame(0).positions, far.positions, 0, 1e-5)


def test_a_newer_format_is_not_read_as_foreign(small_run, tmp_path):
    with h5py.File(shutil.copy(small_run, tmp_path / "future.h5md"), "r+") as file:
        file["parameters"].attrs["format_version"] = 99
    with pytest.raises(wp.WaterprintError, match="needs a newer Waterprint"):
        wp.read(tmp_path / "future.h5md")
